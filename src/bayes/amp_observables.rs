//! The observables of a run of AMP, whose last good iterate m takes the place of the posterior mean.

use super::message_passing::{AmpRun, IterateMoments, StopReason};
use super::observables::{Errors, Observables};
use crate::numeric::small::{Matrix, inner, trace};
use ndarray::Array3;

/// Rounding can make the square error of an exact estimate negative. NaN stays.
fn at_least_zero(error: f64) -> f64 {
    if error < 0.0 { 0.0 } else { error }
}

/// `subset` is that of [`Errors`].
pub fn last_iterate(run: &AmpRun, lambda: &Matrix, block: usize, subset: &[usize]) -> Observables {
    let IterateMoments { overlap, square, variance } = &run.history[run.changes.len()][block];
    let signal_square = &run.signal_squares[block];
    let mut mmse_matrix = signal_square - overlap - overlap.t() + square;
    mmse_matrix.diag_mut().mapv_inplace(at_least_zero);
    let matrix_mmse = inner(signal_square, signal_square) - 2.0 * inner(overlap, overlap) + inner(square, square);
    Observables {
        lambda: lambda.clone(),
        mean: run.means.get(block).into_iter().flatten().copied().collect(),
        overlap: overlap.clone(),
        replica_overlap: square.clone(),
        variance: trace(variance),
        errors: Errors::new(mmse_matrix, at_least_zero(matrix_mmse), subset),
    }
}

/// Xᵀmᵗ/n at t = 0…`steps`. A run at rest stays where it is, while one that diverged has no later iterates.
pub fn overlap_by_step(run: &AmpRun, block: usize, steps: usize) -> Array3<f64> {
    let last = &run.history[run.changes.len()][block].overlap;
    Array3::from_shape_fn((steps + 1, last.nrows(), last.ncols()), |(t, k, l)| match run.history.get(t) {
        Some(blocks) => blocks[block].overlap[[k, l]],
        None if run.status == StopReason::Diverged => f64::NAN,
        None => last[[k, l]],
    })
}

/// The change that led to each of t = 0…`steps`; NaN where no step was taken.
pub fn change_by_step(run: &AmpRun, steps: usize) -> Vec<f64> {
    let mut changes = [&[f64::NAN], &run.changes[..]].concat();
    changes.resize(steps + 1, f64::NAN);
    changes
}
