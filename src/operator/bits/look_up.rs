//! Products of 64 values with rows of 64 signs, from tables of partial sums.
#![allow(unsafe_code, reason = "the compiler does not turn a table into a shuffle by itself")]

use crate::operator::Real;
use crate::simd::{InstructionSet, vectorise};

/// A step is at most 64/2¹⁵ of the values' root mean square. Sixteen look-ups err by 1/√12 steps each, in a sum of 64 values.
const ROUNDED_TABLE_ERROR: f64 = 2.8e-4;

/// Table k holds Σ ±x over the k-th four values, for each four bits of signs.
pub type Nibbles<T> = [[T; 16]; 16];

pub fn nibbles<T: Real>(x: &[f64; 64]) -> Nibbles<T> {
    let mut tables = [[T::zero(); 16]; 16];
    vectorise!(for (table, &[a, b, c, d]) in tables.iter_mut().zip(x.as_chunks::<4>().0) {
        let (low, high) = ([a + b, b - a, a - b, -a - b], [c + d, d - c, c - d, -c - d]);
        *table = std::array::from_fn(|bits| T::round_from(low[bits % 4] + high[bits / 4]));
    });
    tables
}

/// yᵢ ← yᵢ + Σⱼ ±xⱼ, with a minus where bit j of `wordsᵢ` is set.
pub fn add_signed_sums(x: &[f64; 64], words: &[u64], y: &mut [f64]) {
    #[cfg(target_arch = "x86_64")]
    if InstructionSet::current().has_avx512() {
        // SAFETY: this set is chosen only on a processor that has it.
        return unsafe { super::avx512::by_nibbles(&nibbles(x), words, y) };
    }
    by_bytes(&nibbles(x), words, y);
}

/// The same in single precision, or in 16 bits where only that is fast.
pub fn add_rough_signed_sums(x: &[f64; 64], words: &[u64], y: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    if InstructionSet::current().has_avx512() {
        // SAFETY: as above.
        return unsafe { super::avx512::by_single_nibbles(&nibbles(x), words, y) };
    } else if InstructionSet::current().has_avx2() {
        // SAFETY: as above.
        return unsafe { super::avx2::by_rounded_nibbles(x, words, y) };
    }
    by_bytes(&nibbles(x), words, y);
}

/// The usual relative error of rough sums over so many words. That of single precision adds up at random.
pub fn rough_error(words: f64) -> f64 {
    let of_tables = if InstructionSet::current() == InstructionSet::Avx2 { ROUNDED_TABLE_ERROR } else { 0.0 };
    of_tables + f64::from(f32::EPSILON) * (1.0 + words).sqrt() / 2.0
}

#[inline(always)]
pub fn sum_of_eight<T>(term: impl Fn(usize) -> T, add: impl Fn(T, T) -> T) -> T {
    add(add(add(term(0), term(1)), add(term(2), term(3))), add(add(term(4), term(5)), add(term(6), term(7))))
}

/// Scalar on purpose: gather instructions are slower than plain loads on most processors.
fn by_bytes<T: Real>(nibbles: &Nibbles<T>, words: &[u64], y: &mut [T]) {
    let mut tables = [[T::zero(); 256]; 8];
    vectorise!(for (table, [low, high]) in tables.iter_mut().zip(nibbles.as_chunks::<2>().0) {
        for (entries, &high) in table.as_chunks_mut::<16>().0.iter_mut().zip(high) {
            *entries = low.map(|low| low + high);
        }
    });
    for (word, y) in words.iter().zip(y) {
        *y = *y + sum_of_eight(|k| tables[k][usize::from((word >> (8 * k)) as u8)], |a, b| a + b);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::{assert_near, test_vector};

    #[test]
    fn every_instruction_set_gives_the_same_bits() {
        let x: [f64; 64] = test_vector(64, 1).try_into().unwrap();
        let words: Vec<u64> = test_vector(27, 2).iter().map(|value| value.to_bits()).collect();
        let (mut results, mut in_single) = (Vec::new(), Vec::new());
        crate::simd::on_each_instruction_set(|| {
            let mut y = vec![1.0; words.len()];
            add_signed_sums(&x, &words, &mut y);
            results.push(y);
            // AVX2 alone rounds its rough tables to 16 bits.
            if InstructionSet::current() != InstructionSet::Avx2 {
                let mut rough = vec![1.0; words.len()];
                add_rough_signed_sums(&x, &words, &mut rough);
                in_single.push(rough);
            }
        });
        assert!(results.iter().all(|y| *y == results[0] && y[0] != y[26]));
        assert!(in_single.iter().all(|y| *y == in_single[0] && y[0] != y[26]));
    }

    #[test]
    fn a_rough_sum_errs_by_half_a_step_a_look_up_at_most() {
        let normals: [f64; 64] = test_vector(64, 1).try_into().unwrap();
        // The first two words give the largest sums that values of one sign can have.
        let mut words = vec![0, u64::MAX];
        words.extend(test_vector(75, 2).iter().map(|value| value.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15)));
        for x in [normals, normals.map(f64::abs), [1.0; 64], [0.0; 64], normals.map(|x| x.powi(9) / 1e6)] {
            let sum = |word: &u64| (0..64).map(|j| if word >> j & 1 == 1 { -x[j] } else { x[j] }).sum::<f64>();
            let (want, size): (Vec<f64>, f64) = (words.iter().map(sum).collect(), x.iter().map(|x| x.abs()).sum());
            crate::simd::on_each_instruction_set(|| {
                let mut rough = vec![0.0; words.len()];
                add_rough_signed_sums(&x, &words, &mut rough);
                let is_rounded = InstructionSet::current() == InstructionSet::Avx2;
                let step = size * if is_rounded { 1.0 / 32750.0 } else { f64::from(f32::EPSILON) };
                assert_near(&rough.into_iter().map(f64::from).collect::<Vec<_>>(), &want, 8.0 * step);
            });
        }
    }
}
