//! The number formats in which panels are multiplied.

use super::kernel::{self, Kernel};
use super::sliver::{Line, SLIVER};
use crate::simd::vectorise;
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

    /// What a sliver with so many columns holds of one row.
    fn bytes_per_row(columns: usize) -> usize {
        Self::lines(columns) * size_of::<Self::Word>()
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
