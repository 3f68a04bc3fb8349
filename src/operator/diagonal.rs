//! Diagonal matrices, stored as compactly as their values allow.

use super::vector::{BLOCK, from_fn, largest_of, pieces, sum_of, update};
use crate::buffer::Buffer;
use crate::random::Stream;
use crate::simd::vectorise;
use std::ops::Range;

/// One value per index, counted from 0 on this rank.
#[derive(Clone)]
pub enum Diagonal {
    Constant(f64),
    /// `values[bit]`, where index i has bit `skip + i` of the words.
    Binary {
        words: Vec<u64>,
        skip: usize,
        values: [f64; 2],
    },
    General(Buffer),
}

impl Diagonal {
    /// The fair signs that `stream` gives to `indices`.
    pub fn signs(stream: Stream, indices: Range<usize>) -> Self {
        let mut words = vec![0; indices.end.div_ceil(64) - indices.start / 64];
        stream.words(indices.start / 64, &mut words);
        Self::Binary { words, skip: indices.start % 64, values: [1.0, -1.0] }
    }

    pub fn from_fn(len: usize, value: impl Fn(usize) -> f64 + Sync) -> Self {
        Self::General(from_fn(len, value))
    }

    pub fn map(&self, f: impl Fn(f64) -> f64 + Sync) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(f(*value)),
            Self::Binary { words, skip, values } => {
                Self::Binary { words: words.clone(), skip: *skip, values: values.map(f) }
            }
            Self::General(values) => Self::from_fn(values.len(), |index| f(values[index])),
        }
    }

    /// What `summarise` makes of each block of the first `len` values.
    pub fn by_blocks<R>(&self, len: usize, summarise: impl Fn(&[f64]) -> R) -> impl Iterator<Item = R> {
        let mut buffer = [0.0; BLOCK];
        pieces(0..len, BLOCK).map(move |block| {
            let values = &mut buffer[..block.len()];
            self.fill(block.start, values);
            summarise(values)
        })
    }

    /// Of the first `len` values.
    pub fn sum(&self, len: usize) -> f64 {
        self.by_blocks(len, |values| sum_of(values, values, |value, _| value)).sum()
    }

    pub fn largest_magnitude(&self) -> f64 {
        let values = match self {
            Self::Constant(value) => std::slice::from_ref(value),
            Self::Binary { values, .. } => values,
            Self::General(values) => &values[..],
        };
        largest_of(values, values, |value, _| value)
    }

    /// xᵢ ← f(xᵢ, d at `first + i`).
    #[inline(always)]
    pub fn combine(&self, first: usize, x: &mut [f64], f: impl Fn(f64, f64) -> f64) {
        match self {
            &Self::Constant(value) => vectorise!(x.iter_mut().for_each(move |x| *x = f(*x, value))),
            Self::General(values) => update(x, &values[first..first + x.len()], f),
            Self::Binary { words, skip, values } => {
                // Four bits select four values at once.
                let table: [[f64; 4]; 16] = std::array::from_fn(|bits| std::array::from_fn(|k| values[bits >> k & 1]));
                let (start, len) = (skip + first, x.len());
                let single = |x: &mut f64, bit: usize| *x = f(*x, values[(words[bit / 64] >> (bit % 64) & 1) as usize]);
                let (head, rest) = x.split_at_mut((start.next_multiple_of(64) - start).min(len));
                let (groups, tail) = rest.as_chunks_mut::<64>();
                head.iter_mut().zip(start..).for_each(|(x, bit)| single(x, bit));
                tail.iter_mut().rev().zip((start..start + len).rev()).for_each(|(x, bit)| single(x, bit));
                vectorise!(for (group, word) in groups.iter_mut().zip(&words[start.div_ceil(64)..]) {
                    for (k, four) in group.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                        let (x, d) = (*four, table[(word >> (4 * k) & 15) as usize]);
                        *four = [f(x[0], d[0]), f(x[1], d[1]), f(x[2], d[2]), f(x[3], d[3])];
                    }
                });
            }
        }
    }

    /// Multiplies `x` by the values from `first` on.
    pub fn multiply(&self, first: usize, x: &mut [f64]) {
        if !matches!(self, Self::Constant(1.0)) {
            self.combine(first, x, |x, d| x * d);
        }
    }

    /// Writes the values from `first` on.
    pub fn fill(&self, first: usize, out: &mut [f64]) {
        self.combine(first, out, |_, d| d);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Key;

    #[test]
    fn packed_signs_are_the_streams_signs_at_any_offset() {
        let stream = Key { seed: 3, sample: 0 }.stream("test");
        let mut want = [0.0; 1000];
        stream.signs(0, &mut want);
        crate::simd::on_each_instruction_set(|| {
            for (start, first, len) in [(0, 0, 1000), (70, 0, 3), (70, 5, 700), (64, 64, 128), (999, 1, 0)] {
                let mut got = vec![0.0; len];
                Diagonal::signs(stream, start..1000).fill(first, &mut got);
                assert_eq!(got, want[start + first..][..len]);
            }
        });
    }
}
