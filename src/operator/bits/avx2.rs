//! The rough look-ups as shuffles of AVX2, whose tables hold bytes. So a partial sum is rounded to 16 bits, and
//! its two bytes are looked up apart.

use super::look_up::nibbles;
use bytemuck::cast;
use std::arch::x86_64::*;

/// The rows that one shuffle serves.
const ROWS: usize = 32;
/// The most steps in a sum, which leaves room for sixteen roundings.
const LARGEST: f64 = i16::MAX as f64 - 9.0;

/// The low and the high bytes of a table, each in both halves of a register.
#[derive(Clone, Copy)]
struct Table {
    low: __m256i,
    high: __m256i,
}

/// As [`super::look_up::add_rough_signed_sums`].
#[target_feature(enable = "avx2,fma")]
pub fn by_rounded_nibbles(x: &[f64; 64], words: &[u64], y: &mut [f32]) {
    let step = x.iter().map(|x| x.abs()).sum::<f64>() / LARGEST + f64::MIN_POSITIVE;
    let (mut in_steps, mut tables) = (*x, [rounded_table([0.0; 16]); 16]);
    in_steps.iter_mut().for_each(|x| *x *= step.recip());
    for (table, sums) in tables.iter_mut().zip(nibbles(&in_steps)) {
        *table = rounded_table(sums);
    }
    let add_rows = |words: &[u64; ROWS], y: &mut [f32]| {
        let sums = signed_sums(&tables, words);
        y.iter_mut().zip(sums).for_each(|(y, sum)| *y = f32::from(sum).mul_add(step as f32, *y));
    };
    let ((groups, last_words), (sums, last_sums)) = (words.as_chunks::<ROWS>(), y.as_chunks_mut::<ROWS>());
    for (words, y) in groups.iter().zip(sums) {
        add_rows(words, y);
    }
    if !last_words.is_empty() {
        add_rows(&std::array::from_fn(|row| last_words.get(row).copied().unwrap_or(0)), last_sums);
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn rounded_table(sums: [f32; 16]) -> Table {
    let [first, second]: [__m256; 2] = cast(sums);
    let whole: [i32; 16] = cast([_mm256_cvtps_epi32(first), _mm256_cvtps_epi32(second)]);
    let (mut low, mut high) = ([0; 16], [0; 16]);
    for k in 0..16 {
        [low[k], high[k]] = (whole[k] as i16).to_le_bytes();
    }
    Table { low: cast([low; 2]), high: cast([high; 2]) }
}

/// Puts byte k of all rows into register k, by four perfect shuffles within the halves of the registers. Of each four
/// rows, the first two are then in the lower half and the others in the upper one.
#[inline]
#[target_feature(enable = "avx2")]
fn transposed(words: &[u64; ROWS]) -> [__m256i; 8] {
    let mut bytes: [__m256i; 8] = cast(*words);
    for _ in 0..4 {
        let before = bytes;
        for k in 0..4 {
            bytes[2 * k] = _mm256_unpacklo_epi8(before[k], before[k + 4]);
            bytes[2 * k + 1] = _mm256_unpackhi_epi8(before[k], before[k + 4]);
        }
    }
    bytes
}

/// In steps.
#[inline]
#[target_feature(enable = "avx2")]
fn signed_sums(tables: &[Table; 16], words: &[u64; ROWS]) -> [i16; ROWS] {
    let (mut first, mut second) = (_mm256_setzero_si256(), _mm256_setzero_si256());
    for (bytes, tables) in transposed(words).into_iter().zip(tables.as_chunks::<2>().0) {
        for (bits, table) in [bytes, _mm256_srli_epi16::<4>(bytes)].into_iter().zip(tables) {
            let nibbles = _mm256_and_si256(bits, _mm256_set1_epi8(0xf));
            let (low, high) = (_mm256_shuffle_epi8(table.low, nibbles), _mm256_shuffle_epi8(table.high, nibbles));
            first = _mm256_add_epi16(first, _mm256_unpacklo_epi8(low, high));
            second = _mm256_add_epi16(second, _mm256_unpackhi_epi8(low, high));
        }
    }
    let pairs_in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    cast([_mm256_permutevar8x32_epi32(first, pairs_in_order), _mm256_permutevar8x32_epi32(second, pairs_in_order)])
}
