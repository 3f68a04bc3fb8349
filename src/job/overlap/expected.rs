//! What the theory expects of a run's overlap and errors. The report, the verdict and a sweep all take it from here.
//!
//! A posterior follows the optimal branch, but message passing ends where its own state evolution does. `results`
//! holds the arrays without a sample axis. Those of a point in a sweep's summary may be padded with NaN.

use super::amp_report::damping;
use super::quantities::*;
use super::spec::OverlapSpec;
use crate::bayes::replica::branches::{AmpStart, STARTS};
use crate::quantity::{PREDICTIONS, Quantity, Record};

/// A side channel tells the symmetric copies of a signal apart once nλₖₖ is this large, which is about sₙn = 5.
const SYMMETRY_BREAKING: f64 = 12.0;
/// A path has reached the optimal branch if their traces differ by at most this share of Tr Ω.
const ARRIVED: f64 = 1e-6;

/// For one studied block.
pub struct Expected {
    /// K×K, by rows.
    overlap: Vec<f64>,
    pub mmse: f64,
    pub matrix_mmse: f64,
    /// Tr Ω and ‖Ω‖², which are those two errors without any data.
    pub moment: f64,
    pub square_moment: f64,
    /// The stored `mmse_matrix` and `subset_mmse` are those of the optimal branch alone.
    is_optimal: bool,
}

fn trace(matrix: &[f64]) -> f64 {
    matrix.iter().step_by(matrix.len().isqrt() + 1).filter(|entry| !entry.is_nan()).sum()
}

fn square_norm(matrix: &[f64]) -> f64 {
    matrix.iter().filter(|entry| !entry.is_nan()).map(|entry| entry * entry).sum()
}

/// The last of the matrices of so many `entries` that a quantity has.
fn last_matrix<'a>(results: &'a Record, quantity: &Quantity, entries: usize) -> Option<&'a [f64]> {
    results.find(quantity)?.values.rchunks_exact(entries).find(|matrix| !matrix[0].is_nan())
}

/// Where message passing ends: at the last step of its path or, if that is not stored, on the branch of its start.
fn final_overlap<'a>(spec: &OverlapSpec, results: &'a Record, factor: usize, entries: usize) -> Option<&'a [f64]> {
    let last = |quantity: &Quantity| last_matrix(results, &of_factor(quantity, factor), entries);
    let [uninformed, informed, _] = STARTS;
    last(&PREDICTED_OVERLAP_BY_STEP).or_else(|| match spec.amp.start {
        Some(AmpStart::Informed) => last(&on_branch(&PREDICTED_OVERLAP, informed)),
        // It may never leave the symmetric fixed point.
        Some(AmpStart::Prior) if spec.model.has_symmetric_copies() && !spec.has_side_channel() => None,
        _ => last(&on_branch(&PREDICTED_OVERLAP, uninformed)),
    })
}

/// Whether the run has passed messages. Under `--theory-only` it has not, whatever its method.
pub fn has_passed_messages(spec: &OverlapSpec) -> bool {
    spec.passes_messages() && !spec.sampling.theory_only
}

impl Expected {
    /// `None` if there is no prediction.
    pub fn of(spec: &OverlapSpec, results: &Record, factor: usize) -> Option<Self> {
        results.find_number(&AVAILABLE).filter(|&available| available == 1.0)?;
        let own = |quantity| of_factor(quantity, factor);
        let optimal = &results.read(&own(&PREDICTED_OVERLAP)).ok()?.values[..];
        let overlap =
            if has_passed_messages(spec) { final_overlap(spec, results, factor, optimal.len())? } else { optimal };
        let least_mmse = results.find_number(&own(&PREDICTED_MMSE))?;
        let least_matrix_mmse = results.find_number(&own(&PREDICTED_MATRIX_MMSE))?;
        let (moment, shortfall) = (least_mmse + trace(optimal), trace(optimal) - trace(overlap));
        Some(Self {
            overlap: overlap.to_vec(),
            mmse: (least_mmse + shortfall).clamp(0.0, f64::INFINITY),
            matrix_mmse: (least_matrix_mmse + (square_norm(optimal) - square_norm(overlap))).clamp(0.0, f64::INFINITY),
            moment,
            square_moment: least_matrix_mmse + square_norm(optimal),
            is_optimal: shortfall.abs() <= ARRIVED * moment,
        })
    }

    /// For the entry with this flat index of one of [`ERRORS`]. `None` for any other quantity.
    pub fn entry(&self, results: &Record, measured: &Quantity, factor: usize, index: usize) -> Option<f64> {
        let stored = |predicted| results.entry(&of_factor(predicted, factor), index).ok().filter(|_| self.is_optimal);
        match measured.name() {
            name if name == OVERLAP.name() => self.overlap.get(index).copied(),
            name if name == MMSE.name() || name == VARIANCE.name() => Some(self.mmse),
            name if name == MATRIX_MMSE.name() => Some(self.matrix_mmse),
            name if name == MMSE_MATRIX.name() => stored(&PREDICTED_MMSE_MATRIX),
            name if name == SUBSET_MMSE.name() => stored(&PREDICTED_SUBSET_MMSE),
            _ => None,
        }
    }
}

/// The measured quantities that follow from the overlap.
static ERRORS: [&Quantity; 6] = [&OVERLAP, &MMSE, &VARIANCE, &MATRIX_MMSE, &MMSE_MATRIX, &SUBSET_MMSE];

/// Whether the MMSE is taken against the signal itself, and not against a mix of its symmetric copies. Even an informed
/// start does not ensure that, as a finite system can drift to another copy.
fn symmetry_is_broken(spec: &OverlapSpec, results: &Record, factor: usize) -> bool {
    let n = results.find_number(&SIZE).or(spec.sampling.n.map(|n| n as f64)).unwrap_or(0.0);
    let lambda = results.find(&of_factor(&LAMBDA, factor).average());
    let is_weak = lambda.into_iter().flat_map(diagonals).flatten().any(|strength| n * strength < SYMMETRY_BREAKING);
    !spec.model.has_symmetric_copies() || !is_weak || results.find_mean(&ALIGNED) == Some(1.0)
}

/// State evolution is that of undamped steps, so it predicts only where a damped run ends.
pub fn is_damped_and_moving(spec: &OverlapSpec, results: &Record) -> bool {
    damping(results, spec) > 0.0 && results.find_mean(&CONVERGED).is_some_and(|share| share < 1.0)
}

/// Whether the mean of one of [`ERRORS`] should be near its expected value.
pub fn applies(spec: &OverlapSpec, results: &Record, measured: &Quantity, factor: usize) -> bool {
    let ignores_symmetry =
        measured.path == MATRIX_MMSE.path || (measured.path == VARIANCE.path && spec.passes_messages());
    !is_damped_and_moving(spec, results) && (ignores_symmetry || symmetry_is_broken(spec, results, factor))
}

/// What the average of this name should be near, if it is one number.
pub fn of_average(spec: &OverlapSpec, results: &Record, average: &str) -> Option<f64> {
    let mut of_blocks = (0..spec.factors()).flat_map(|factor| ERRORS.map(|measured| (measured, factor)));
    let Some((measured, factor)) = of_blocks.find(|&(measured, factor)| of_factor(measured, factor).name() == average)
    else {
        return results.find_number(&PREDICTIONS.with_suffix(average));
    };
    let expected = Expected::of(spec, results, factor).filter(|_| applies(spec, results, measured, factor))?;
    expected.entry(results, measured, factor, 0)
}
