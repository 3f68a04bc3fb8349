//! Tests of the statements of Barbier (arXiv:1904.02808) that hold at every n: the Nishimori
//! identities, the mean of L, and Lemma 3.

use super::instance_averages::Pairing;
use crate::numeric::statistics::Estimate;
use crate::numeric::student::normal_score;

/// A check of one number fails at this many standard errors: by chance, once in 16000 times.
const SCORE_LIMIT: f64 = 4.0;
/// The fewest observations whose spread means anything.
const FEWEST_OBSERVATIONS: usize = 4;
const ROUNDING: f64 = 1e-12;

/// An identity between matrices, averaged over the instances, entry by entry. Empty if it was not measured.
pub struct Identity {
    /// The difference of its two sides.
    pub gap: Vec<Estimate>,
    /// A matrix of the size of either side.
    pub size: Vec<Estimate>,
}

/// Both are NaN if the statement was not measured, or on too few instances.
pub struct Check {
    /// The largest deviation, as a normal deviate.
    pub score: f64,
    /// 1 or 0.
    pub passed: f64,
}

impl Check {
    /// Each of `deviations` is in standard errors, and follows Student's law if the statement holds.
    fn new(deviations: &[f64], pairing: &Pairing) -> Self {
        let observations = pairing.observations();
        let scores = deviations.iter().map(|&t| normal_score(t, observations as f64 - 1.0));
        let score = if observations >= FEWEST_OBSERVATIONS { scores.fold(f64::NAN, f64::max) } else { f64::NAN };
        // The largest of m normal scores passes this no more often than a single one passes the limit.
        let limit = (SCORE_LIMIT.powi(2) + 2.0 * (deviations.len() as f64).ln()).sqrt();
        Self { score, passed: if score.is_nan() { f64::NAN } else { f64::from(score < limit) } }
    }

    /// Whether all the gaps vanish.
    pub fn of_identities(identities: &[Identity], pairing: &Pairing) -> Self {
        let mut deviations = Vec::new();
        for Identity { gap, size } in identities {
            let largest = size.iter().fold(0.0, |most, entry| entry.value.abs().max(most));
            // An event too rare to have been seen could still shift the mean by about this much.
            let unseen = largest / (2.0 * pairing.instances as f64) + ROUNDING;
            deviations.extend(gap.iter().map(|entry| entry.value / entry.stderr.hypot(unseen)));
        }
        Self::new(&deviations, pairing)
    }

    /// Whether 0 ≤ f(0) − f(λ) ≤ ½Tr λΩ, which implies Lemma 3. `shift` is the middle term and `side_energy` the last.
    pub fn of_lemma_3(shift: Estimate, side_energy: Estimate, pairing: &Pairing) -> Self {
        let excess = shift.value - shift.value.max(0.0).min(side_energy.value);
        Self::new(&[excess / (shift.stderr.hypot(side_energy.stderr) + ROUNDING)], pairing)
    }
}
