//! Products of 64 values with rows of 64 signs, from tables of partial sums. Both versions add in
//! the same order, and so give the same bits.
#![allow(unsafe_code, reason = "the compiler does not turn a table into a shuffle by itself")]

use crate::operator::Real;
use crate::simd::vectorise;

/// Table k holds Σ ±x over the k-th four values, for each four bits of signs.
type Nibbles<T> = [[T; 16]; 16];

fn nibbles<T: Real>(x: &[f64; 64]) -> Nibbles<T> {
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
    if crate::simd::InstructionSet::current().has_avx512() {
        // SAFETY: this set is chosen only on a processor that has it.
        return unsafe { avx512::by_nibbles(&nibbles(x), words, y) };
    }
    by_bytes(&nibbles(x), words, y);
}

/// The same in single precision.
pub fn add_rough_signed_sums(x: &[f64; 64], words: &[u64], y: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    if crate::simd::InstructionSet::current().has_avx512() {
        // SAFETY: as above.
        return unsafe { avx512::by_single_nibbles(&nibbles(x), words, y) };
    }
    by_bytes(&nibbles(x), words, y);
}

#[inline(always)]
fn sum_of_eight<T>(term: impl Fn(usize) -> T, add: impl Fn(T, T) -> T) -> T {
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

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use super::{Nibbles, sum_of_eight};
    use bytemuck::cast;
    use std::arch::x86_64::*;

    /// A table fills two registers, from which one shuffle serves eight rows.
    #[target_feature(enable = "avx512f")]
    pub fn by_nibbles(nibbles: &Nibbles<f64>, words: &[u64], y: &mut [f64]) {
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

    /// `_mm512_mulhi_epu16`, which the compiler would take apart.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw")]
    fn high_products(a: __m512i, b: __m512i) -> __m512i {
        let products;
        // SAFETY: one instruction of this function's set, on registers alone.
        unsafe {
            std::arch::asm!("vpmulhuw {}, {}, {}", lateout(zmm_reg) products, in(zmm_reg) a, in(zmm_reg) b, options(pure, nomem, nostack));
        }
        products
    }

    /// A table fills one register, and a shuffle serves sixteen rows.
    #[target_feature(enable = "avx512f,avx512bw")]
    pub fn by_single_nibbles(nibbles: &Nibbles<f32>, words: &[u64], y: &mut [f32]) {
        let tables: [__m512; 16] = cast(*nibbles);
        let halves = [0, 1].map(|half| cast(std::array::from_fn::<i32, 16, _>(|row| 2 * row as i32 + half)));
        // Shifts would compete with the shuffles, so they are multiplications.
        let shifts: [__m512i; 3] = cast([[1u16 << 12; 32], [1 << 8; 32], [1 << 4; 32]]);
        let add_sixteen_rows = |words: [u64; 16], y: [f32; 16]| -> [f32; 16] {
            let [first, second]: [__m512i; 2] = cast(words);
            let halves = [
                _mm512_permutex2var_epi32(first, halves[0], second),
                _mm512_permutex2var_epi32(first, halves[1], second),
            ];
            let quarters =
                [halves[0], _mm512_srli_epi32::<16>(halves[0]), halves[1], _mm512_srli_epi32::<16>(halves[1])];
            let nibble = |k: usize| {
                let bits = if k.is_multiple_of(4) {
                    quarters[k / 4]
                } else {
                    high_products(quarters[k / 4], shifts[k % 4 - 1])
                };
                _mm512_permutexvar_ps(bits, tables[k])
            };
            let add = |a, b| _mm512_add_ps(a, b);
            cast(add(cast(y), sum_of_eight(|k| add(nibble(2 * k), nibble(2 * k + 1)), add)))
        };
        let ((groups, last_words), (sums, last_sums)) = (words.as_chunks::<16>(), y.as_chunks_mut::<16>());
        for (words, y) in groups.iter().zip(sums) {
            *y = add_sixteen_rows(*words, *y);
        }
        for (&word, y) in last_words.iter().zip(last_sums) {
            *y = add_sixteen_rows([word; 16], [*y; 16])[0];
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
            let (mut y, mut rough) = (vec![1.0; words.len()], vec![1.0; words.len()]);
            add_signed_sums(&x, &words, &mut y);
            add_rough_signed_sums(&x, &words, &mut rough);
            results.push((y, rough));
        });
        assert!(results.iter().all(|both| *both == results[0] && both.0[0] != both.0[26] && both.1[0] != both.1[26]));
    }
}
