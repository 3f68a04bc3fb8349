//! The formats that round a panel to whole numbers, which a processor multiplies faster than any others.

use super::blocks::WIDEST;
use super::format::Format;
use super::kernel::{self, Kernel};
use super::sliver::{Line, SLIVER};
use crate::simd::vectorise;
use ndarray::{Array2, ArrayView2};

/// Each row of a sliver as a step times whole numbers of so many `BITS`, with as many columns to a word as fit.
/// Two more lines follow: the steps, as `f32`, and the sums of the whole numbers.
pub struct Integers<const BITS: usize>;

pub type Bytes = Integers<8>;
pub type Shorts = Integers<16>;

impl<const BITS: usize> Integers<BITS> {
    /// The most steps in an entry. Shorts leave some bits unused, so that a slab's sum of products fits in a word.
    pub const LARGEST: f64 = if BITS == 8 { 127.0 } else { (i32::MAX as usize / WIDEST).isqrt() as f64 };
}

impl<const BITS: usize> Format for Integers<BITS> {
    type Word = i32;
    type Sum = f32;
    const COLUMNS_PER_LINE: usize = 32 / BITS;
    const TRAILING_LINES: usize = 2;

    fn pack(exact: &[Line<f64>], sliver: &mut [Line<i32>]) -> Line<f64> {
        /// Adding this leaves the nearest integer in the low bits of the mantissa.
        const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
        let (lines, [step_line, sum_line]) = sliver.split_last_chunk_mut().expect("`lines` counts these two");
        let (mut largest, mut errors, mut sums) = ([0.0f64; SLIVER], [0.0; SLIVER], [0.0; SLIVER]);
        vectorise!(for line in exact {
            crate::simd::keep_iterations_apart();
            for row in 0..SLIVER {
                largest[row] = if line[row].abs() > largest[row] { line[row].abs() } else { largest[row] };
            }
        });
        // A normal number, so that rounding it cannot take an entry past the most steps.
        let steps = largest.map(|largest| ((largest / Self::LARGEST) as f32).max(f32::MIN_POSITIVE));
        let (step, per_step) = (steps.map(f64::from), steps.map(|step| f64::from(step).recip()));
        vectorise!(for (words, columns) in lines.iter_mut().zip(exact.chunks(Self::COLUMNS_PER_LINE)) {
            let mut packed = [0u64; SLIVER];
            for (place, line) in columns.iter().enumerate() {
                crate::simd::keep_iterations_apart();
                for row in 0..SLIVER {
                    let shifted = line[row] * per_step[row] + ROUNDER;
                    let whole = shifted - ROUNDER;
                    let error = line[row] - whole * step[row];
                    errors[row] += error * error;
                    sums[row] += whole;
                    packed[row] |= (shifted.to_bits() % (1 << BITS)) << (BITS * place);
                }
            }
            *words = packed.map(|word| word as i32);
        });
        (*step_line, *sum_line) = (bytemuck::cast(steps), sums.map(|sum| sum as i32));
        errors
    }

    fn unpack(rows: ArrayView2<i32>) -> Array2<f32> {
        let (lines, per_line) = (rows.ncols() - Self::TRAILING_LINES, Self::COLUMNS_PER_LINE);
        Array2::from_shape_fn((rows.nrows(), per_line * lines), |(row, column)| {
            let at_the_top = rows[[row, column / per_line]] << (32 - BITS * (1 + column % per_line));
            (at_the_top >> (32 - BITS)) as f32 * bytemuck::cast::<_, f32>(rows[[row, lines]])
        })
    }

    fn kernel() -> Option<Kernel<Self::Word, Self::Sum>> {
        if BITS == 8 { kernel::in_bytes() } else { kernel::in_shorts() }
    }
}
