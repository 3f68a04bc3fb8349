//! Tests of the statements of Barbier (arXiv:1904.02808) that hold at every n: the Nishimori
//! identities, the mean of L, and Lemma 3.

use super::instance_averages::Pairing;
use crate::numeric::small::Matrix;
use crate::numeric::statistics::{Estimate, score_limit};
use crate::numeric::student::normal_score;

/// The fewest observations whose spread means anything.
const FEWEST_OBSERVATIONS: usize = 4;
const ROUNDING: f64 = 1e-12;

/// Both are NaN if the statement was not measured, or on too few instances.
pub struct Check {
    /// The largest deviation, as a normal deviate.
    pub score: f64,
    /// 1 or 0.
    pub passed: f64,
}

impl Check {
    /// Each of `deviations` is in standard errors, and follows Student's law if the statement holds.
    pub fn new(deviations: &[f64], pairing: &Pairing) -> Self {
        let observations = pairing.observations();
        let scores = deviations.iter().map(|&t| normal_score(t, observations as f64 - 1.0));
        let score = if observations >= FEWEST_OBSERVATIONS { scores.fold(f64::NAN, f64::max) } else { f64::NAN };
        Self { score, passed: if score.is_nan() { f64::NAN } else { f64::from(score < score_limit(deviations.len())) } }
    }
}

/// ⟨L⟩ + ⟨Q⟩, with half of ⟨Q⟩ on the diagonal. Its mean over instances vanishes.
pub fn conjugate_gap(conjugate: &Matrix, overlap: &Matrix) -> Matrix {
    conjugate + (overlap - Matrix::from_diag(&overlap.diag()) / 2.0)
}

/// How far each entry of the mean `gap` between two sides of an identity is from 0. `size` is of the size of a side.
pub fn identity_deviations(gap: &[Estimate], size: &[Estimate], pairing: &Pairing) -> Vec<f64> {
    let largest = size.iter().fold(0.0, |most, entry| entry.value.abs().max(most));
    // An event too rare to have been seen could still shift the mean by about this much.
    let unseen = largest / (2.0 * pairing.instances as f64) + ROUNDING;
    gap.iter().map(|entry| entry.value / entry.stderr.hypot(unseen)).collect()
}

/// How far `shift` = f(0) − f(λ) lies outside the range from 0 to `side_energy` = ½Tr λΩ, which implies Lemma 3.
pub fn lemma_3_deviation(shift: Estimate, side_energy: Estimate) -> f64 {
    let excess = shift.value - shift.value.max(0.0).min(side_energy.value);
    excess / (shift.stderr.hypot(side_energy.stderr) + ROUNDING)
}
