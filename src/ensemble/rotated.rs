//! `hadamard` and `haar`: J = FΛFᵀ for an orthogonal F, so that a function of J acts on Λ alone.

use super::instance::Instance;
use super::law::Law;
use super::profile::Profile;
use crate::operator::Outcome;
use crate::operator::diagonal::Diagonal;
use crate::operator::fast::haar::LazyHaar;
use crate::operator::fast::hadamard::Hadamard;
use crate::operator::vector::{BLOCK, Space, pieces, sum_of};
use crate::random::{Key, Stream};

/// How Λ is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Eigenvalues {
    /// Independent fair signs.
    Signs,
    /// The law's quantiles at (k + ½)/N, in random order.
    Quantiles,
}

type Conjugation<'a> = Box<dyn FnMut(&Diagonal, &mut [f64]) + 'a>;

pub struct Rotated<'a> {
    /// x ← F·D·Fᵀ·x.
    conjugate: Conjugation<'a>,
    eigenvalues: Diagonal,
    /// The eigenvalues of M.
    centred: Diagonal,
    centring_error: f64,
    operator_norm: f64,
}

impl<'a> Rotated<'a> {
    /// F = SH/√N. Collective.
    pub fn hadamard(
        space: Space<'a>,
        profile: Profile,
        law: &Law,
        draw: Eigenvalues,
        key: Key,
        signs: Diagonal,
    ) -> Self {
        let (mut hadamard, stream) = (Hadamard::new(space, signs), key.stream("eigenvalues"));
        let (eigenvalues, len) = match draw {
            Eigenvalues::Signs => hadamard.arrange_signs(stream),
            Eigenvalues::Quantiles => hadamard.arrange(shuffled_quantiles(law, space.n(), stream)),
        };
        Self::new(space, profile, eigenvalues, len, Box::new(move |diagonal, x| hadamard.conjugate(diagonal, x)))
    }

    /// F is Haar distributed. Collective.
    pub fn haar(space: Space<'a>, profile: Profile, law: &Law, draw: Eigenvalues, key: Key) -> Self {
        let (sites, stream) = (space.sites(), key.stream("eigenvalues"));
        let eigenvalues = match draw {
            Eigenvalues::Signs => Diagonal::signs(stream, sites.clone()),
            Eigenvalues::Quantiles => {
                let quantile = shuffled_quantiles(law, space.n(), stream);
                Diagonal::from_fn(sites.len(), |index| quantile(sites.start + index))
            }
        };
        let mut haar = LazyHaar::new(space, key.stream("rotation"));
        Self::new(space, profile, eigenvalues, sites.len(), Box::new(move |diagonal, x| haar.conjugate(diagonal, x)))
    }

    /// This rank holds `len` of the eigenvalues.
    fn new(space: Space, profile: Profile, eigenvalues: Diagonal, len: usize, conjugate: Conjugation<'a>) -> Self {
        let (mut sum, mut buffer, excess) = (0.0, [0.0; BLOCK], eigenvalues.map(|x| profile.excess(x)));
        for block in pieces(0..len, BLOCK) {
            let values = &mut buffer[..block.len()];
            excess.fill(block.start, values);
            sum += sum_of(values, values, |value, _| value);
        }
        let mean_excess = space.comm.sum(sum) / space.n() as f64;
        let centred = excess.map(|value| value - mean_excess);
        let operator_norm = space.comm.max(centred.largest_magnitude());
        Self { conjugate, eigenvalues, centred, centring_error: mean_excess - profile.mean_excess, operator_norm }
    }
}

impl Instance for Rotated<'_> {
    fn couple(&mut self, x: &mut [f64]) {
        (self.conjugate)(&self.eigenvalues, x);
    }

    fn apply(&mut self, x: &mut [f64]) -> Outcome<()> {
        (self.conjugate)(&self.centred, x);
        Ok(())
    }

    fn centring_error(&self) -> f64 {
        self.centring_error
    }

    fn operator_norm(&mut self) -> f64 {
        self.operator_norm
    }
}

fn shuffled_quantiles(law: &Law, n: usize, stream: Stream) -> impl Fn(usize) -> f64 + Sync {
    let shuffle = shuffle(n, stream);
    move |index| law.quantile((shuffle(index) as f64 + 0.5) / n as f64)
}

/// A pseudo-random permutation of `0..n` that needs no table: a Feistel network on the next power
/// of four, repeated until the index is in range again.
fn shuffle(n: usize, stream: Stream) -> impl Fn(usize) -> usize + Sync {
    let mut keys = [0; 8];
    stream.words(0, &mut keys);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shuffle_is_a_permutation_that_forgets_the_order() {
        for n in [1, 5, 64, 10_000] {
            let shuffle = shuffle(n, Key { seed: 1, sample: 0 }.stream("test"));
            let mut places: Vec<usize> = (0..n).map(shuffle).collect();
            // In a uniform permutation the rises have mean (n − 1)/2 and variance (n + 1)/12.
            let rises = places.windows(2).filter(|pair| pair[0] < pair[1]).count() as f64;
            assert!((rises - (n - 1) as f64 / 2.0).abs() <= 4.0 * ((n + 1) as f64 / 12.0).sqrt());
            places.sort_unstable();
            assert!(places.into_iter().eq(0..n));
        }
    }
}
