//! The look-ups as shuffles of AVX-512. They add in the order of the plain ones, and so give the same bits.
#![allow(unsafe_code, reason = "one instruction is written out")]

use super::look_up::{Nibbles, sum_of_eight};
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
        let halves =
            [_mm512_permutex2var_epi32(first, halves[0], second), _mm512_permutex2var_epi32(first, halves[1], second)];
        let quarters = [halves[0], _mm512_srli_epi32::<16>(halves[0]), halves[1], _mm512_srli_epi32::<16>(halves[1])];
        let nibble = |k: usize| {
            let bits =
                if k.is_multiple_of(4) { quarters[k / 4] } else { high_products(quarters[k / 4], shifts[k % 4 - 1]) };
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
