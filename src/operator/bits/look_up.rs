//! Products of 64 values with rows of 64 signs, from tables of partial sums. Both versions add in
//! the same order, and so give the same bits.
#![allow(unsafe_code, reason = "the compiler does not turn a table into a shuffle by itself")]

use crate::simd::vectorise;

/// Table k holds Σ ±x over the k-th four values, for each four bits of signs.
type Nibbles = [[f64; 16]; 16];

/// yᵢ ← yᵢ + Σⱼ ±xⱼ, with a minus where bit j of `wordsᵢ` is set.
pub fn add_signed_sums(x: &[f64; 64], words: &[u64], y: &mut [f64]) {
    let signed = |k: usize, bits: usize, j: usize| if bits >> j & 1 == 0 { x[4 * k + j] } else { -x[4 * k + j] };
    let sum = |k, bits| (signed(k, bits, 0) + signed(k, bits, 1)) + (signed(k, bits, 2) + signed(k, bits, 3));
    let nibbles: Nibbles = std::array::from_fn(|k| std::array::from_fn(|bits| sum(k, bits)));
    #[cfg(target_arch = "x86_64")]
    if crate::simd::InstructionSet::current().has_avx512() {
        // SAFETY: this set is chosen only on a processor that has it.
        return unsafe { avx512::by_nibbles(&nibbles, words, y) };
    }
    by_bytes(&nibbles, words, y);
}

#[inline(always)]
fn sum_of_eight<T>(term: impl Fn(usize) -> T, add: impl Fn(T, T) -> T) -> T {
    add(add(add(term(0), term(1)), add(term(2), term(3))), add(add(term(4), term(5)), add(term(6), term(7))))
}

/// Scalar on purpose: gather instructions are slower than plain loads on most processors.
fn by_bytes(nibbles: &Nibbles, words: &[u64], y: &mut [f64]) {
    let mut tables = [[0.0; 256]; 8];
    vectorise!(for (table, [low, high]) in tables.iter_mut().zip(nibbles.as_chunks::<2>().0) {
        for (entries, high) in table.as_chunks_mut::<16>().0.iter_mut().zip(high) {
            *entries = low.map(|low| low + high);
        }
    });
    for (word, y) in words.iter().zip(y) {
        *y += sum_of_eight(|k| tables[k][usize::from((word >> (8 * k)) as u8)], |a, b| a + b);
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use super::{Nibbles, sum_of_eight};
    use bytemuck::cast;
    use std::arch::x86_64::{__m512d, _mm512_add_pd, _mm512_permutex2var_pd, _mm512_set1_epi64, _mm512_srlv_epi64};

    /// A table fills two registers, from which one shuffle serves eight rows.
    #[target_feature(enable = "avx512f")]
    pub fn by_nibbles(nibbles: &Nibbles, words: &[u64], y: &mut [f64]) {
        let tables: [[__m512d; 2]; 16] = cast(*nibbles);
        let add_eight_rows = |words: [u64; 8], y: [f64; 8]| -> [f64; 8] {
            let nibble = |k: usize| {
                let bits = _mm512_srlv_epi64(cast(words), _mm512_set1_epi64(4 * k as i64));
                _mm512_permutex2var_pd(tables[k][0], bits, tables[k][1])
            };
            let add = |a, b| _mm512_add_pd(a, b);
            cast(add(cast(y), sum_of_eight(|k| add(nibble(2 * k), nibble(2 * k + 1)), add)))
        };
        let ((groups, last_words), (sums, last_sums)) = (words.as_chunks::<8>(), y.as_chunks_mut::<8>());
        for (words, y) in groups.iter().zip(sums) {
            *y = add_eight_rows(*words, *y);
        }
        for (&word, y) in last_words.iter().zip(last_sums) {
            *y = add_eight_rows([word; 8], [*y; 8])[0];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::test_vector;

    #[test]
    fn every_instruction_set_gives_the_same_bits() {
        let x: [f64; 64] = test_vector(64, 1).try_into().unwrap();
        let words: Vec<u64> = test_vector(27, 2).iter().map(|value| value.to_bits()).collect();
        let mut results = Vec::new();
        crate::simd::on_each_instruction_set(|| {
            let mut y = vec![1.0; words.len()];
            add_signed_sums(&x, &words, &mut y);
            results.push(y);
        });
        assert!(results.iter().all(|y| *y == results[0] && y[0] != y[26]));
    }
}
