//! The number formats in which panels are multiplied.

use super::kernel::{self, Kernel};
use super::sliver::{Line, SLIVER};
use crate::simd::{InstructionSet, vectorise};
use bytemuck::Pod;
use ndarray::{Array2, ArrayView2, LinalgScalar};

/// `f32` or `f64`.
pub trait Real: LinalgScalar + Pod + Into<f64> + Format<Word = Self, Sum = Self> {
    const EPSILON: f64;
    const MIN_POSITIVE: f64;

    fn round_from(value: f64) -> Self;
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;
    const MIN_POSITIVE: f64 = f64::MIN_POSITIVE;

    #[inline(always)]
    fn round_from(value: f64) -> Self {
        value
    }
}

impl Real for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    const MIN_POSITIVE: f64 = f32::MIN_POSITIVE as f64;

    #[inline(always)]
    fn round_from(value: f64) -> Self {
        value as f32
    }
}

pub trait Format: Send + Sync + Sized + 'static {
    /// What a line holds of one row.
    type Word: Pod + Send + Sync;
    /// The type in which products are added up.
    type Sum: Real;

    /// Those that share a word.
    const COLUMNS_PER_LINE: usize = 1;
    /// Those at the end of a sliver that hold no entries.
    const TRAILING_LINES: usize = 0;

    /// The lines of a sliver with so many columns.
    fn lines(columns: usize) -> usize {
        columns.div_ceil(Self::COLUMNS_PER_LINE) + Self::TRAILING_LINES
    }

    /// Rounds the `exact` columns into a `sliver`, and returns each row's sum of squared rounding errors.
    fn pack(exact: &[Line<f64>], sliver: &mut [Line<Self::Word>]) -> Line<f64>;

    /// The entries of some rows, given as their words, and perhaps some columns of zeros.
    fn unpack(rows: ArrayView2<Self::Word>) -> Array2<Self::Sum>;

    /// `None` where BLAS has to multiply.
    fn kernel() -> Option<Kernel<Self::Word, Self::Sum>>;
}

impl Format for f64 {
    type Word = Self;
    type Sum = Self;

    fn pack(exact: &[Line<f64>], sliver: &mut [Line<f64>]) -> Line<f64> {
        sliver.copy_from_slice(exact);
        [0.0; SLIVER]
    }

    fn unpack(rows: ArrayView2<f64>) -> Array2<f64> {
        rows.to_owned()
    }

    fn kernel() -> Option<Kernel<Self::Word, Self::Sum>> {
        kernel::in_double()
    }
}

impl Format for f32 {
    type Word = Self;
    type Sum = Self;

    fn pack(exact: &[Line<f64>], sliver: &mut [Line<f32>]) -> Line<f64> {
        let mut errors = [0.0; SLIVER];
        vectorise!(for (line, &exact) in sliver.iter_mut().zip(exact) {
            crate::simd::keep_iterations_apart();
            for row in 0..SLIVER {
                line[row] = exact[row] as f32;
                let error = exact[row] - f64::from(line[row]);
                errors[row] += error * error;
            }
        });
        errors
    }

    fn unpack(rows: ArrayView2<f32>) -> Array2<f32> {
        rows.to_owned()
    }

    fn kernel() -> Option<Kernel<Self::Word, Self::Sum>> {
        kernel::in_single()
    }
}

/// Each row of a sliver as a step times whole numbers from −127 to 127, with four columns to a word.
/// Two more lines follow: the steps, as `f32`, and the sums of the whole numbers.
pub struct Bytes;

impl Bytes {
    const LARGEST: f64 = 127.0;

    /// About how many times faster than `f32` this processor multiplies them.
    pub fn speed_up() -> f64 {
        match InstructionSet::current() {
            InstructionSet::Avx512Vnni => 3.5,
            InstructionSet::Avx2 => 1.5,
            InstructionSet::Avx512 | InstructionSet::Portable => 1.0,
        }
    }
}

impl Format for Bytes {
    type Word = i32;
    type Sum = f32;
    const COLUMNS_PER_LINE: usize = 4;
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
        // A normal number, so that rounding it cannot take an entry past 127 steps.
        let steps = largest.map(|largest| ((largest / Self::LARGEST) as f32).max(f32::MIN_POSITIVE));
        let (step, per_step) = (steps.map(f64::from), steps.map(|step| f64::from(step).recip()));
        vectorise!(for (words, four) in lines.iter_mut().zip(exact.chunks(4)) {
            let mut packed = [0u64; SLIVER];
            for (byte, line) in four.iter().enumerate() {
                crate::simd::keep_iterations_apart();
                for row in 0..SLIVER {
                    let shifted = line[row] * per_step[row] + ROUNDER;
                    let whole = shifted - ROUNDER;
                    let error = line[row] - whole * step[row];
                    errors[row] += error * error;
                    sums[row] += whole;
                    packed[row] |= (shifted.to_bits() & 0xff) << (8 * byte);
                }
            }
            *words = packed.map(|word| word as i32);
        });
        (*step_line, *sum_line) = (bytemuck::cast(steps), sums.map(|sum| sum as i32));
        errors
    }

    fn unpack(rows: ArrayView2<i32>) -> Array2<f32> {
        let lines = rows.ncols() - 2;
        Array2::from_shape_fn((rows.nrows(), 4 * lines), |(row, column)| {
            let whole = rows[[row, column / 4]].to_le_bytes()[column % 4] as i8;
            f32::from(whole) * bytemuck::cast::<_, f32>(rows[[row, lines]])
        })
    }

    fn kernel() -> Option<Kernel<Self::Word, Self::Sum>> {
        kernel::in_bytes()
    }
}
