//! Keyed random streams. Every value is a function of (seed, sample, purpose, lane, index), so an
//! instance depends on no rank count, thread count or block size.
//!
//! The mapping from bits to values is part of the promise that a seed keeps its instance.

use crate::elementary::{LANES, lanes, ln, ln_lanes, sin_cos_lanes};
use crate::simd::{keep_iterations_apart, vectorise};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2};

/// Words drawn at a time: few enough to stay in the first-level cache.
const BATCH: usize = 256;

/// One sample's source of streams.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub seed: u64,
    pub sample: u64,
}

impl Key {
    /// The stream for a purpose, named in at most 16 bytes.
    pub fn stream(self, purpose: &'static str) -> Stream {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.seed.to_le_bytes());
        key[8..16].copy_from_slice(&self.sample.to_le_bytes());
        key[16..16 + purpose.len()].copy_from_slice(purpose.as_bytes());
        Stream { key, lane: 0 }
    }
}

/// An endless ChaCha8 sequence with random access. Read each stream through one law only.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    key: [u8; 32],
    lane: u64,
}

impl Stream {
    /// An independent sequence of the same purpose: a row's, a chain's or a step's.
    pub fn lane(self, lane: usize) -> Self {
        Self { lane: lane as u64, ..self }
    }

    /// A sequential generator that starts at the 64-bit word `first`.
    fn generator(self, first: usize) -> ChaCha8Rng {
        let mut generator = ChaCha8Rng::from_seed(self.key);
        generator.set_stream(self.lane);
        if first > 0 {
            generator.set_word_pos(2 * first as u128);
        }
        generator
    }

    pub fn words(self, first: usize, out: &mut [u64]) {
        self.generator(first).fill(out);
    }

    /// Writes the values `first..` of a law that makes a group of `VALUES` from each `WORDS` words.
    #[inline(always)]
    fn values<const WORDS: usize, const VALUES: usize>(
        self,
        first: usize,
        mut out: &mut [f64],
        law: impl Fn([u64; WORDS]) -> [f64; VALUES],
    ) {
        let mut generator = self.generator(first / VALUES * WORDS);
        let mut fill = |groups: &mut [[f64; VALUES]]| {
            let mut words = [0u64; BATCH];
            for batch in groups.chunks_mut(BATCH / WORDS) {
                generator.fill(&mut words[..batch.len() * WORDS]);
                vectorise!(for (group, &words) in batch.iter_mut().zip(words.as_chunks().0) {
                    if WORDS > 1 {
                        keep_iterations_apart();
                    }
                    *group = law(words);
                });
            }
        };
        let (skip, mut partial) = (first % VALUES, [[0.0; VALUES]]);
        if skip > 0 {
            let head = out.split_off_mut(..out.len().min(VALUES - skip)).expect("within the length");
            fill(&mut partial);
            head.copy_from_slice(&partial[0][skip..skip + head.len()]);
        }
        let (groups, tail) = out.as_chunks_mut::<VALUES>();
        fill(groups);
        if !tail.is_empty() {
            fill(&mut partial);
            tail.copy_from_slice(&partial[0][..tail.len()]);
        }
    }

    /// Uniform on the open interval (0, 1).
    pub fn uniforms(self, first: usize, out: &mut [f64]) {
        self.values(first, out, |[word]| [unit::<52>(word)]);
    }

    /// N(0, 1), two to a word.
    pub fn normals(self, first: usize, out: &mut [f64]) {
        #[allow(clippy::redundant_closure, reason = "only a closure can be made to inline here")]
        self.values(
            first,
            out,
            #[inline(always)]
            |words| normal_pairs(words),
        );
    }

    /// ±1: value i is −1 where bit i mod 64 of word i/64 is set.
    pub fn signs(self, first: usize, out: &mut [f64]) {
        self.values(
            first,
            out,
            #[inline(always)]
            |[word]| lanes::<64>(|bit| flip(1.0, word >> bit)),
        );
    }

    /// A pseudo-random permutation of `0..n` that needs no table: a Feistel network on the next power
    /// of four, repeated until the index is in range again.
    pub fn permutation(self, n: usize) -> impl Fn(usize) -> usize + Sync {
        let mut keys = [0; 8];
        self.words(0, &mut keys);
        let half_bits = n.next_power_of_two().ilog2().div_ceil(2).max(3);
        let scramble = |x: u64| (x ^ x >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let round = move |index: u64, key: &u64| {
            let (high, low) = (index >> half_bits, index & ((1 << half_bits) - 1));
            low << half_bits | (high ^ scramble(scramble(low ^ key)) >> (64 - half_bits))
        };
        move |mut index| loop {
            index = keys.iter().fold(index as u64, round) as usize;
            if index < n {
                return index;
            }
        }
    }

    /// The Laplace law with variance 1.
    pub fn laplace(self, first: usize, out: &mut [f64]) {
        self.values(
            first,
            out,
            #[inline(always)]
            |[word]| [flip(FRAC_1_SQRT_2 * ln(unit::<52>(word)), word)],
        );
    }

    /// Student's law with ν > 2 degrees of freedom, scaled to variance 1, by the polar form of Bailey (Math. Comp. 62, 779).
    pub fn student(self, nu: f64, first: usize, out: &mut [f64]) {
        self.values(first, out, |[radius, angle]| {
            let squared_radius = (nu - 2.0) * libm::expm1(-2.0 / nu * ln(unit::<52>(radius)));
            [flip(squared_radius.sqrt() * libm::cos(FRAC_PI_2 * unit::<52>(angle)), angle)]
        });
    }
}

/// −x if the lowest bit is set, else x.
#[inline(always)]
pub fn flip(x: f64, bit: u64) -> f64 {
    f64::from_bits(x.to_bits() ^ (bit << 63))
}

/// The middle of the cell of (0, 1) that the highest `BITS` ≤ 52 bits select.
#[inline(always)]
fn unit<const BITS: u32>(word: u64) -> f64 {
    let in_one_two = f64::from_bits(1f64.to_bits() | (word >> (64 - BITS) << (52 - BITS)));
    (in_one_two - 1.0) + 0.5 / (1u64 << BITS) as f64
}

/// Box-Muller, with 40 bits for the radius (which reaches 7.5) and 24 for the angle.
#[inline(always)]
fn normal_pairs(words: [u64; LANES]) -> [f64; 2 * LANES] {
    let logarithm = ln_lanes::<LANES>(lanes(|i| unit::<40>(words[i])));
    let radius: [f64; LANES] = lanes(|i| flip((-2.0 * logarithm[i]).sqrt(), words[i]));
    let (sin, cos) = sin_cos_lanes::<LANES>(lanes(|i| FRAC_PI_2 * (unit::<22>(words[i] << 40) - 0.5)));
    // Bit 1 exchanges the two, by flipping the bits in which they differ.
    let exchange = |i: usize| (sin[i].to_bits() ^ cos[i].to_bits()) & (words[i] >> 1 & 1).wrapping_neg();
    let first: [f64; LANES] = lanes(|i| radius[i] * f64::from_bits(cos[i].to_bits() ^ exchange(i)));
    let second: [f64; LANES] = lanes(|i| radius[i] * f64::from_bits(sin[i].to_bits() ^ exchange(i)));
    // Without the barrier the compiler interleaves all of the above, lane by lane.
    let (first, second) = std::hint::black_box((first, second));
    lanes(|k| if k % 2 == 0 { first[k / 2] } else { second[k / 2] })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::statistics::Mean;

    type Fill = fn(Stream, usize, &mut [f64]);

    /// Its fourth moment is 3(ν − 2)/(ν − 4).
    const STUDENT: Fill = |stream, first, out| stream.student(12.0, first, out);

    fn draw(law: Fill, first: usize, len: usize) -> Vec<f64> {
        let mut values = vec![0.0; len];
        law(Key { seed: 1, sample: 2 }.stream("test").lane(3), first, &mut values);
        values
    }

    #[test]
    fn a_value_depends_on_its_index_alone() {
        for law in [Stream::uniforms as Fill, Stream::normals, Stream::signs, Stream::laplace, STUDENT] {
            let whole = draw(law, 0, 2000);
            crate::simd::on_each_instruction_set(|| {
                for (first, len) in [(0, 1), (1, 0), (3, 5), (63, 130), (701, 1299)] {
                    assert_eq!(draw(law, first, len), whole[first..first + len]);
                }
            });
        }
    }

    #[test]
    fn laws_have_their_moments() {
        let laws = [(Stream::normals as Fill, 3.0), (Stream::signs, 1.0), (Stream::laplace, 6.0), (STUDENT, 3.75)];
        for (law, fourth) in laws {
            let values = draw(law, 0, 400_000);
            for (power, moment) in [(1, 0.0), (2, 1.0), (3, 0.0), (4, fourth)] {
                let mean: Mean = values.iter().map(|x| x.powi(power)).collect();
                assert!((mean.value() - moment).abs() <= 4.0 * mean.stderr(), "moment {power}");
            }
            let neighbours: Mean = values.chunks(2).map(|pair| (pair[0] * pair[1]).powi(2)).collect();
            assert!((neighbours.value() - 1.0).abs() <= 4.0 * neighbours.stderr());
        }
    }

    #[test]
    fn a_permutation_forgets_the_order() {
        for n in [1, 5, 64, 10_000] {
            let shuffle = Key { seed: 1, sample: 0 }.stream("test").permutation(n);
            let mut places: Vec<usize> = (0..n).map(shuffle).collect();
            // In a uniform permutation the rises have mean (n − 1)/2 and variance (n + 1)/12.
            let rises = places.windows(2).filter(|pair| pair[0] < pair[1]).count() as f64;
            assert!((rises - (n - 1) as f64 / 2.0).abs() <= 4.0 * ((n + 1) as f64 / 12.0).sqrt());
            places.sort_unstable();
            assert!(places.into_iter().eq(0..n));
        }
    }
}
