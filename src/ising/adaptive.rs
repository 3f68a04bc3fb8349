//! Adaptive TAP: one Vᵢ a site, such that Cᵢᵢ = vᵢ (Opper and Winther, Phys. Rev. E 64, 056131).
//!
//! A round inverts at some precisions Λ, solves for m with the [first-order term](super::cavity_term) that this gives, and
//! sets Λ from that m. This is Newton's method, so three or four inversions suffice away from a phase transition.
//!
//! At given v the right Λ minimises the convex function φ(Λ) = Λ·v − ln det(Λ − K). If the new Λ does not lower φ, or Λ − K
//! is not positive definite, the round goes back and takes Newton's step on φ, then half of it, and so on.

use super::cavity_term::CavityCouplings;
use super::covariance::{Covariance, DenseCoupling, InversionRun};
use super::descent::{Descended, Descent, Goal, Iterate};
use super::model::{IsingModel, OnsagerCorrection};
use super::onsager::{OnsagerTerm, SelfConsistent};
use crate::checkpoint::{Checkpoint, StateReader, StateWriter};
use crate::error::Collective;
use crate::operator::vector::update;
use crate::operator::{Accuracy, Buffer, Diagonal, Outcome, Sites};
use serde::{Deserialize, Serialize};

pub const MOST_INVERSIONS: usize = 100;
/// The self-consistent solution is only a start.
const FIRST_GOAL: Goal = Goal { tolerance: 1e-3, steps: 300 };
const STEPS_PER_ROUND: usize = 200;
/// A round lowers the error of m by a factor between these.
const GAINS: [f64; 2] = [1e-6, 1e-2];
/// While v is further from the diagonal of C, in root mean square, the first-order term is not trusted to move m.
const FAR: f64 = 0.05;
/// While it is further than this, a round that has had to go back is followed by Newton's step on φ.
const NEAR: f64 = 1e-3;

/// Their name in a checkpoint.
const TRIAL_VECTORS: &str = "vectors of the adaptive trial";

/// An iterate under the V of an inversion.
pub struct AdaptiveIterate {
    pub iterate: Iterate,
    pub correction: OnsagerCorrection,
    /// That of the iterate or, if it is larger, the root mean square of vᵢ/Cᵢᵢ − 1.
    pub error: f64,
}

pub struct Adapted {
    pub best: AdaptiveIterate,
    /// `None` unless the tolerance was reached.
    pub covariance: Option<Covariance>,
    pub counts: Counts,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    /// An inversion counts as a step too.
    pub steps: usize,
    pub inversions: usize,
}

/// Where a round can go back to.
struct LineSearch {
    /// Λ of the last good inversion.
    origin: Buffer,
    log_determinant: f64,
    /// Newton's step on φ from there.
    direction: Buffer,
    /// The share of it that is tried next.
    share: f64,
}

impl LineSearch {
    fn next_precisions(&mut self) -> Buffer {
        let (mut precisions, share) = (Buffer::copy_of(&self.origin), self.share);
        update(&mut precisions, &self.direction, move |origin, direction| origin + share * direction);
        self.share /= 2.0;
        precisions
    }

    /// Whether φ is no higher than at the origin, but for rounding. Collective.
    fn accepts(&self, sites: Sites, covariance: &Covariance, variances: &[f64]) -> bool {
        let (new, old) = (&covariance.precisions, &self.origin);
        let of_sites = sites.mean(&sites.vector(|i| (new[i] - old[i]) * variances[i] - (new[i] / old[i]).ln()));
        of_sites - (covariance.log_determinant - self.log_determinant) / sites.n() as f64 <= 1e-13
    }
}

/// What the next inversion is to test.
struct Trial {
    iterate: Iterate,
    precisions: Buffer,
    /// `None` before the first good inversion.
    line: Option<LineSearch>,
    counts: Counts,
}

/// Methods are collective.
pub struct Adaptive<'a> {
    pub model: IsingModel<'a>,
    pub dense: &'a DenseCoupling<'a>,
    pub first_term: &'a SelfConsistent<'a>,
    pub goal: Goal,
    pub checkpoint: Checkpoint<'a>,
    /// Tells its parts of a checkpoint from those of the sample's other searches.
    pub name: &'a str,
}

impl Adaptive<'_> {
    /// From the cavity field `z`, and the `precisions` of a solution nearby if there is one.
    pub fn run(&self, z: Buffer, precisions: Option<Buffer>) -> Outcome<Adapted> {
        let Self { model: IsingModel { sites, .. }, goal, checkpoint, .. } = *self;
        let restored = checkpoint.restore(&self.part(), |state| self.restore(state))?;
        let mut is_resumed = restored.is_some();
        let mut trial = restored.unwrap_or_else(|| self.first_trial(z, precisions))?;
        let correction = self.first_term.correction(&trial.iterate.variances);
        let mut best = AdaptiveIterate { iterate: trial.iterate.clone(), correction, error: f64::INFINITY };
        while trial.counts.steps < goal.steps && trial.counts.inversions < MOST_INVERSIONS {
            // The first V is seldom right to more than a few digits.
            let is_rough = trial.line.is_none() && self.dense.suits_rough(&trial.precisions);
            let accuracy = if is_rough { Accuracy::Rough } else { Accuracy::Exact };
            let covariance = checkpoint.holding(&|state| self.save(&trial, state), |checkpoint| {
                let run = InversionRun { accuracy, checkpoint, is_resumed: std::mem::take(&mut is_resumed) };
                self.dense.covariance(trial.precisions.clone(), run)
            })?;
            trial.counts = Counts { steps: trial.counts.steps + 1, inversions: trial.counts.inversions + 1 };
            let is_good = |new: &Covariance| {
                trial.line.as_ref().is_none_or(|line| line.accepts(sites, new, &trial.iterate.variances))
            };
            let Some(covariance) = covariance.filter(is_good) else {
                // Large enough precisions make Λ − K positive definite.
                let doubled = || sites.vector(|i| 2.0 * trial.precisions[i]);
                trial.precisions = trial.line.as_mut().map_or_else(doubled, LineSearch::next_precisions);
                continue;
            };
            let tested = self.test(trial.iterate.clone(), &covariance);
            let error = tested.error;
            let is_solved = error < goal.tolerance && !is_rough;
            best = if is_solved || error < best.error { tested } else { best };
            if is_solved {
                return Ok(Adapted { best, covariance: Some(covariance), counts: trial.counts });
            }
            // A rough φ is no measure for the next one.
            let log_determinant = if is_rough { f64::NEG_INFINITY } else { covariance.log_determinant };
            trial = self.next_trial(trial, Covariance { log_determinant, ..covariance }, error)?;
        }
        Ok(Adapted { best, covariance: None, counts: trial.counts })
    }

    fn first_trial(&self, z: Buffer, precisions: Option<Buffer>) -> Outcome<Trial> {
        let Self { model, first_term: term, checkpoint, name, .. } = *self;
        let steps = if precisions.is_some() { 0 } else { FIRST_GOAL.steps.min(self.goal.steps / 2) };
        let Descended { last: iterate, steps, .. } =
            Descent { model, term, goal: Goal { steps, ..FIRST_GOAL }, checkpoint, name }.run(z)?;
        let precisions = precisions.unwrap_or_else(|| self.precisions(&iterate));
        Ok(Trial { iterate, precisions, line: None, counts: Counts { steps, inversions: 0 } })
    }

    /// Λ of an iterate. The true Vᵢ − βJᵢᵢ is a variance, so it is not let below 0.
    fn precisions(&self, Iterate { onsager, variances, .. }: &Iterate) -> Buffer {
        let mut precisions = self.dense.precisions(onsager, variances);
        update(&mut precisions, variances, |precision, variance| precision.max(variance.recip()));
        precisions
    }

    fn test(&self, iterate: Iterate, covariance: &Covariance) -> AdaptiveIterate {
        let IsingModel { sites, beta, .. } = self.model;
        let Covariance { variances: diagonal, onsager, precisions, log_determinant, .. } = covariance;
        let iterate = iterate.under(self.model, Diagonal::General(Buffer::copy_of(onsager)));
        let (variances, self_coupling) = (&iterate.variances, &self.dense.diagonal);
        let mismatch = sites.mean(&sites.vector(|i| (variances[i] / diagonal[i] - 1.0).powi(2))).sqrt();
        // ρ = Σ Vᵢvᵢ + ln det C − Σ ln vᵢ, in the form that is stationary in Λ.
        let of_site = |i: usize| {
            let product = precisions[i] * variances[i];
            product - 1.0 - product.ln() + self_coupling[i] * variances[i]
        };
        let correction = OnsagerCorrection {
            pressure: (sites.mean(&sites.vector(of_site)) - log_determinant / sites.n() as f64) / 2.0,
            energy: -sites.dot(onsager, variances) / sites.n() as f64 / (2.0 * beta),
        };
        let error = if mismatch.is_nan() { f64::INFINITY } else { mismatch.max(iterate.error) };
        AdaptiveIterate { iterate, correction, error }
    }

    /// After a good inversion that has left this `error`.
    fn next_trial(&self, trial: Trial, covariance: Covariance, error: f64) -> Outcome<Trial> {
        let Self { model, goal, name, .. } = *self;
        let Trial { iterate, precisions: origin, line, counts } = trial;
        let (sites, log_determinant) = (model.sites, covariance.log_determinant);
        let couplings = CavityCouplings::new(sites, covariance);
        let (diagonal, exact_onsager) = (&couplings.variances, &couplings.onsager);
        let distance = sites.mean(&sites.vector(|i| (iterate.variances[i] - diagonal[i]).powi(2))).sqrt();
        // The first-order term errs by less than the square of the error, so m need be no better than that.
        let gain = (error / 100.0).clamp(GAINS[0], GAINS[1]);
        let goal = Goal {
            tolerance: (gain * error.min(1.0)).max(goal.tolerance / 8.0),
            steps: if distance > FAR { 0 } else { STEPS_PER_ROUND.min((goal.steps - counts.steps) / 2) },
        };
        let term: &dyn OnsagerTerm = &couplings.term(gain / 10.0);
        let Descended { last: iterate, steps, .. } =
            Descent { model, term, goal, checkpoint: Checkpoint::NONE, name }.run(iterate.z)?;
        let mut direction = sites.vector(|i| {
            let (variance, diagonal) = (iterate.variances[i], diagonal[i]);
            // The tangent of 1/v would take Λᵢ far below 0 where a spin leaves saturation.
            let of_reciprocal = (diagonal - variance) / (diagonal * diagonal.max(variance / 2.0));
            of_reciprocal - exact_onsager[i]
        });
        iterate.onsager.combine(0, &mut direction, |rest, onsager| rest + onsager);
        let has_gone_back = line.is_some_and(|line| line.share < 1.0);
        let mut line = LineSearch { origin, log_determinant, direction, share: 1.0 };
        let precisions =
            if has_gone_back && distance > NEAR { line.next_precisions() } else { self.precisions(&iterate) };
        Ok(Trial { iterate, precisions, line: Some(line), counts: Counts { steps: counts.steps + steps, ..counts } })
    }

    fn part(&self) -> String {
        format!("adaptive trial of the {}", self.name)
    }

    fn save(&self, Trial { iterate, precisions, line, counts }: &Trial, state: &mut StateWriter) {
        state.value(&self.part(), &(counts, line.as_ref().map(|line| (line.log_determinant, line.share))));
        let of_line = line.iter().flat_map(|line| [&line.origin, &line.direction]);
        self.model.sites.save(state, TRIAL_VECTORS, [&iterate.z, precisions].into_iter().chain(of_line));
    }

    fn restore(&self, state: &StateReader) -> Collective<Outcome<Trial>> {
        let sites = self.model.sites;
        let (counts, line): (Counts, Option<(f64, f64)>) = state.value(&self.part())?;
        let mut vectors = sites.restore(state, TRIAL_VECTORS)?.into_iter();
        let mut next = || vectors.next().expect("the list is as it was saved");
        let (iterate, precisions) = (Iterate::new(self.model, self.first_term, next()), next());
        let line = line.map(|(log_determinant, share)| LineSearch {
            origin: next(),
            direction: next(),
            log_determinant,
            share,
        });
        Ok(iterate.map(|iterate| Trial { iterate, precisions, line, counts }))
    }
}
