//! A long FFT over any number of ranks, as FFTs of the columns and then the rows of a matrix.

use super::strips::Strips;
use crate::buffer::Buffer;
use crate::operator::vector::pieces;
use crate::operator::{Shape, Sites};
use crate::parallel::Layout;
use crate::parallel::tasks::map_on_threads;
use crate::simd::vectorise;
use num_complex::Complex64;
use rustfft::{Fft, FftPlanner};
use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

/// Columns in a strip.
pub const WIDTH: usize = 16;
/// Keeps the columns of a transposed strip in different cache sets.
const PADDING: usize = 4;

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
fn multiply(values: &mut [Complex64], factors: &[Complex64], f: impl Fn(Complex64) -> Complex64) {
    vectorise!(values.iter_mut().zip(factors).for_each(move |(value, &factor)| *value *= f(factor)));
}

fn fine_len(columns: usize) -> usize {
    columns.isqrt().next_power_of_two()
}

/// The four-step FFT of a matrix whose rows are shared out. The spectrum stays in transposed order.
pub struct Fourier<'a> {
    rows: usize,
    columns: usize,
    /// For each of this rank's rows, the twiddles of the first few columns and then of every multiple
    /// of that many. Any other is the product of two.
    twiddles: Vec<Vec<Complex64>>,
    matrix: Buffer<Complex64>,
    strips: Strips<'a, Complex64>,
    /// Each strip of a batch, with its columns contiguous and padded.
    transposed: Buffer<Complex64>,
    column_fft: Arc<dyn Fft<f64>>,
    column_inverse_fft: Arc<dyn Fft<f64>>,
    row_fft: Arc<dyn Fft<f64>>,
    row_inverse_fft: Arc<dyn Fft<f64>>,
}

impl<'a> Fourier<'a> {
    /// Collective.
    pub fn new(sites: Sites<'a>, rows: usize, columns: usize) -> Self {
        let layout = Layout::new(rows, sites.comm);
        let mut planner = FftPlanner::new();
        let stored = (0..fine_len(columns)).chain((0..columns).step_by(fine_len(columns)));
        let twiddles_of =
            |row: usize| stored.clone().map(|column| turn((row * column) as u128, rows * columns).conj()).collect();
        let mut strips = Strips::new(sites.comm, |rank| layout.share(rank).start.min(rows) * columns, columns, WIDTH);
        Self {
            rows,
            columns,
            twiddles: map_on_threads(layout.local(), twiddles_of),
            matrix: Buffer::zeros(layout.local().len() * columns),
            transposed: Buffer::zeros(strips.strips_mut().len() * (rows + PADDING) * WIDTH),
            strips,
            column_fft: planner.plan_fft_forward(rows),
            column_inverse_fft: planner.plan_fft_inverse(rows),
            row_fft: planner.plan_fft_forward(columns),
            row_inverse_fft: planner.plan_fft_inverse(columns),
        }
    }

    /// This rank's rows as they stand. Zeros take their place.
    pub fn take_matrix(&mut self) -> Buffer<Complex64> {
        let zeros = Buffer::zeros(self.matrix.len());
        std::mem::replace(&mut self.matrix, zeros)
    }

    /// Transforms the strips of a batch of rounds into the matrix. Each has one of the `sources`, which gives the
    /// entry row·WIDTH + column of its first rows; its other rows are zero. Collective.
    pub fn columns_forward(
        &mut self,
        rounds: Range<usize>,
        filled_rows: usize,
        sources: impl Iterator<Item = impl Fn(usize) -> Complex64 + Send>,
    ) {
        let (stride, fft) = (self.rows + PADDING, &*self.column_fft);
        let buffers = self.strips.strips_mut().zip(self.transposed.chunks_mut(stride * WIDTH));
        map_on_threads(sources.zip(buffers), |(entry, (strip, transposed))| {
            (0..filled_rows * WIDTH).for_each(|k| transposed[k % WIDTH * stride + k / WIDTH] = entry(k));
            transposed.chunks_mut(stride).for_each(|column| column[filled_rows..].fill(Complex64::ZERO));
            transform_columns(fft, transposed);
            strip.iter_mut().enumerate().for_each(|(k, z)| *z = transposed[k % WIDTH * stride + k / WIDTH]);
        });
        self.strips.scatter(rounds, &mut self.matrix);
    }

    /// The inverse of [`Self::columns_forward`], up to a factor. Collective.
    pub fn columns_backward(
        &mut self,
        rounds: Range<usize>,
        wanted_rows: usize,
        takers: impl Iterator<Item = impl FnMut(usize, Complex64) + Send>,
    ) {
        let (stride, fft) = (self.rows + PADDING, &*self.column_inverse_fft);
        self.strips.gather(rounds, &self.matrix);
        let buffers = self.strips.strips_mut().zip(self.transposed.chunks_mut(stride * WIDTH));
        map_on_threads(takers.zip(buffers), |(mut take, (strip, transposed))| {
            strip.iter().enumerate().for_each(|(k, &z)| transposed[k % WIDTH * stride + k / WIDTH] = z);
            transform_columns(fft, transposed);
            (0..wanted_rows * WIDTH).for_each(|k| take(k, transposed[k % WIDTH * stride + k / WIDTH]));
        });
    }

    /// Twiddles and transforms each row. Given this rank's rows of a kernel's spectrum, it then
    /// multiplies by them and undoes both steps.
    pub fn transform_rows(&mut self, kernel: Option<&[Complex64]>) {
        const ROWS_PER_TASK: usize = 16;
        let columns = self.columns;
        let (forward, inverse) = (&self.row_fft, &self.row_inverse_fft);
        let scratch_len = forward.get_inplace_scratch_len().max(inverse.get_inplace_scratch_len());
        let fine_len = fine_len(columns);
        let tasks = pieces(0..self.twiddles.len(), ROWS_PER_TASK).zip(self.matrix.chunks_mut(ROWS_PER_TASK * columns));
        map_on_threads(tasks, |(task, values)| {
            let mut scratch = vec![Complex64::ZERO; scratch_len];
            for (row, values) in task.zip(values.chunks_mut(columns)) {
                let (fine, coarse) = self.twiddles[row].split_at(fine_len);
                for (run, &coarse) in values.chunks_mut(fine_len).zip(coarse) {
                    multiply(run, fine, move |fine| fine * coarse);
                }
                forward.process_with_scratch(values, &mut scratch);
                let Some(kernel) = kernel else { continue };
                multiply(values, &kernel[row * columns..], |z| z);
                inverse.process_with_scratch(values, &mut scratch);
                for (run, &coarse) in values.chunks_mut(fine_len).zip(coarse) {
                    multiply(run, fine, move |fine| (fine * coarse).conj());
                }
            }
        });
    }
}

fn transform_columns(fft: &dyn Fft<f64>, transposed: &mut [Complex64]) {
    let mut scratch = vec![Complex64::ZERO; fft.get_inplace_scratch_len()];
    for column in transposed.chunks_mut(fft.len() + PADDING) {
        fft.process_with_scratch(&mut column[..fft.len()], &mut scratch);
    }
}
