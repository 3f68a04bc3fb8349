//! A long FFT over any number of ranks, as FFTs of the columns and then the rows of a matrix.

use super::strips::Strips;
use crate::operator::buffer::Buffer;
use crate::operator::vector::{map_on_threads, pieces};
use crate::operator::{Shape, Sites};
use crate::parallel::Layout;
use crate::simd::vectorised;
use num_complex::Complex64;
use rustfft::{Fft, FftPlanner};
use std::f64::consts::TAU;
use std::sync::Arc;

/// Columns in a strip.
pub const WIDTH: usize = 16;

/// exp(2πi·numerator/denominator), with the angle reduced in integers.
pub fn turn(numerator: u128, denominator: usize) -> Complex64 {
    Complex64::cis(TAU * ((numerator % denominator as u128) as u64 as f64 / denominator as f64))
}

/// Of a matrix that holds a cyclic convolution of n values without wrapping.
pub fn convolution_shape(n: usize) -> Shape {
    let columns = (2 * n).isqrt().next_power_of_two().max(WIDTH);
    let least = (2 * n - 1).div_ceil(columns);
    let rows = [1, 3, 9].map(|odd| odd * least.div_ceil(odd).next_power_of_two());
    Shape { rows: rows.into_iter().fold(usize::MAX, usize::min), columns }
}

/// valuesₖ ← valuesₖ·f(factorsₖ).
#[inline(always)]
pub fn multiply(values: &mut [Complex64], factors: &[Complex64], f: impl Fn(Complex64) -> Complex64) {
    vectorised(
        #[inline(always)]
        move || values.iter_mut().zip(factors).for_each(|(value, &factor)| *value *= f(factor)),
    );
}

fn fine_len(columns: usize) -> usize {
    columns.isqrt().next_power_of_two()
}

/// The four-step FFT of a matrix whose rows are shared out. The spectrum stays in transposed order.
pub struct Fourier<'a> {
    shape: Shape,
    /// For each of this rank's rows, the twiddles of the first few columns and then of every multiple
    /// of that many. Any other is the product of two.
    twiddles: Vec<Vec<Complex64>>,
    matrix: Buffer<Complex64>,
    strips: Strips<'a, Complex64>,
    strip: Buffer<Complex64>,
    /// The strip with each column contiguous, and padded so that columns use different cache sets.
    transposed: Buffer<Complex64>,
    /// Forward and inverse.
    column_ffts: [Arc<dyn Fft<f64>>; 2],
    row_ffts: [Arc<dyn Fft<f64>>; 2],
}

impl<'a> Fourier<'a> {
    const PADDING: usize = 4;

    pub fn new(sites: Sites<'a>, rows: usize, columns: usize) -> Self {
        let layout = Layout::new(rows, sites.comm);
        let mut planner = FftPlanner::new();
        let mut plan = |len: usize| [planner.plan_fft_forward(len), planner.plan_fft_inverse(len)];
        let stored = (0..fine_len(columns)).chain((0..columns).step_by(fine_len(columns)));
        let twiddles_of =
            |row: usize| stored.clone().map(|column| turn((row * column) as u128, rows * columns).conj()).collect();
        Self {
            shape: Shape { rows, columns },
            twiddles: map_on_threads(layout.local(), twiddles_of),
            matrix: Buffer::zeros(layout.local().len() * columns),
            strips: Strips::new(sites.comm, |rank| layout.share(rank).start.min(rows) * columns, columns, WIDTH),
            strip: Buffer::zeros(rows * WIDTH),
            transposed: Buffer::zeros((rows + Self::PADDING) * WIDTH),
            column_ffts: plan(rows),
            row_ffts: plan(columns),
        }
    }

    /// This rank's rows as they stand. Zeros take their place.
    pub fn take_matrix(&mut self) -> Buffer<Complex64> {
        let zeros = Buffer::zeros(self.matrix.len());
        std::mem::replace(&mut self.matrix, zeros)
    }

    fn transform_columns(&mut self, direction: usize) {
        let (rows, fft) = (self.shape.rows, &self.column_ffts[direction]);
        let per_thread = WIDTH.div_ceil(rayon::current_num_threads());
        map_on_threads(self.transposed.chunks_mut(per_thread * (rows + Self::PADDING)), |columns| {
            let mut scratch = vec![Complex64::ZERO; fft.get_inplace_scratch_len()];
            columns
                .chunks_mut(rows + Self::PADDING)
                .for_each(|column| fft.process_with_scratch(&mut column[..rows], &mut scratch));
        });
    }

    /// Transforms a round's strip, whose first rows are `entry(row·WIDTH + column)` and whose others
    /// are zero, into the matrix. Collective.
    pub fn columns_forward(&mut self, round: usize, filled_rows: usize, entry: impl Fn(usize) -> Complex64) {
        let stride = self.shape.rows + Self::PADDING;
        let transposed = &mut self.transposed[..];
        (0..filled_rows * WIDTH).for_each(|k| transposed[k % WIDTH * stride + k / WIDTH] = entry(k));
        transposed.chunks_mut(stride).for_each(|column| column[filled_rows..].fill(Complex64::ZERO));
        self.transform_columns(0);
        let transposed = &self.transposed[..];
        self.strip.iter_mut().enumerate().for_each(|(k, z)| *z = transposed[k % WIDTH * stride + k / WIDTH]);
        self.strips.scatter(round, &mut self.strip, &mut self.matrix);
    }

    /// The inverse of [`Self::columns_forward`], up to a factor. Collective.
    pub fn columns_backward(&mut self, round: usize, wanted_rows: usize, mut take: impl FnMut(usize, Complex64)) {
        let stride = self.shape.rows + Self::PADDING;
        self.strips.gather(round, &self.matrix, &mut self.strip);
        let transposed = &mut self.transposed[..];
        self.strip.iter().enumerate().for_each(|(k, &z)| transposed[k % WIDTH * stride + k / WIDTH] = z);
        self.transform_columns(1);
        let transposed = &self.transposed[..];
        (0..wanted_rows * WIDTH).for_each(|k| take(k, transposed[k % WIDTH * stride + k / WIDTH]));
    }

    /// Twiddles and transforms each row, calls `work` with its local number, and undoes both steps
    /// if that returns true.
    pub fn for_each_row(&mut self, work: impl Fn(usize, &mut [Complex64]) -> bool + Sync) {
        const ROWS_PER_TASK: usize = 16;
        let (columns, twiddles, [forward, inverse]) = (self.shape.columns, &self.twiddles, &self.row_ffts);
        let fine_len = fine_len(columns);
        let tasks = pieces(0..twiddles.len(), ROWS_PER_TASK).zip(self.matrix.chunks_mut(ROWS_PER_TASK * columns));
        map_on_threads(tasks, |(task, values)| {
            let mut scratch =
                vec![Complex64::ZERO; forward.get_inplace_scratch_len().max(inverse.get_inplace_scratch_len())];
            for (row, values) in task.zip(values.chunks_mut(columns)) {
                let (fine, coarse) = twiddles[row].split_at(fine_len);
                values
                    .chunks_mut(fine_len)
                    .zip(coarse)
                    .for_each(|(run, &coarse)| multiply(run, fine, move |fine| fine * coarse));
                forward.process_with_scratch(values, &mut scratch);
                if work(row, values) {
                    inverse.process_with_scratch(values, &mut scratch);
                    let undo = |(run, &coarse): (&mut [Complex64], _)| {
                        multiply(run, fine, move |fine| (fine * coarse as Complex64).conj())
                    };
                    values.chunks_mut(fine_len).zip(coarse).for_each(undo);
                }
            }
        });
    }
}
