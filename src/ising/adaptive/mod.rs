//! Adaptive TAP: one Vᵢ a site, such that Cᵢᵢ = vᵢ (Opper and Winther, Phys. Rev. E 64, 056131).
//!
//! A round inverts at some precisions Λ, solves for m with the [first-order term](cavity_term) that this gives, and
//! sets Λ from that m. This is Newton's method, so two to four inversions suffice away from a phase transition.
//!
//! At given v the right Λ minimises the convex function φ(Λ) = Λ·v − ln det(Λ − K). If the new Λ does not lower φ, or Λ − K
//! is not positive definite, the round goes back and takes Newton's step on φ, then half of it, and so on.

pub mod cavity_term;
mod trial;

use super::covariance::{Covariance, DenseCoupling, InversionRun};
use super::descent::{Descended, Descent, Goal, Iterate};
use super::model::{IsingModel, OnsagerCorrection};
use super::onsager::SelfConsistent;
use crate::checkpoint::Checkpoint;
use crate::operator::vector::{largest_of, update};
use crate::operator::{Accuracy, Buffer, Diagonal, Outcome, Sites};
use crate::random::Key;
use cavity_term::CavityCouplings;
use trial::{Counts, LineSearch, Trial};

pub const MOST_INVERSIONS: usize = 100;
/// The self-consistent solution is only a start.
const FIRST_GOAL: Goal = Goal { tolerance: 1e-3, steps: 300 };
const STEPS_PER_ROUND: usize = 200;
/// A round lowers the error of m by a factor between these.
const LEAST_GAIN: f64 = 1e-2;
const MOST_GAIN: f64 = 1e-6;
/// While v is further from the diagonal of C, in root mean square, the first-order term is not trusted to move m.
const FAR: f64 = 0.05;
/// While it is further than this, a round that has had to go back, or has not halved that distance, is
/// followed by Newton's step on φ.
const NEAR: f64 = 1e-3;

/// An iterate whose V an inversion vouches for.
pub struct TestedIterate {
    pub iterate: Iterate,
    pub correction: OnsagerCorrection,
    /// That of the iterate or, if it is larger, the root mean square of vᵢ/Cᵢᵢ − 1 or a bound on that.
    pub error: f64,
    /// If the test has found it.
    pub curvature: Option<f64>,
}

pub struct Adapted {
    pub best: TestedIterate,
    /// Λ of the last inversion, if the tolerance was reached.
    pub precisions: Option<Buffer>,
    /// If that inversion was at the solution.
    pub covariance: Option<Covariance>,
    pub counts: Counts,
}

/// Methods are collective.
pub struct Adaptive<'a> {
    pub dense: &'a DenseCoupling<'a>,
    pub first_term: &'a SelfConsistent<'a>,
    pub goal: Goal,
    /// Whether a solution must come with its C.
    pub needs_covariance: bool,
    /// Whether to solve under the first term before the first inversion. That may leave the valley of the start.
    pub relaxes_first: bool,
    pub key: Key,
    pub checkpoint: Checkpoint<'a>,
    /// Tells its parts of a checkpoint from those of the sample's other searches.
    pub name: &'a str,
}

impl Adaptive<'_> {
    /// From the cavity field `z`, and the `precisions` of a solution nearby if there is one.
    pub fn run(&self, z: Buffer, precisions: Option<Buffer>) -> Outcome<Adapted> {
        let Self { dense, first_term, goal, checkpoint, name, .. } = *self;
        let (model, sites, part) = (dense.model, dense.model.sites, format!("adaptive trial of the {name}"));
        let restored = checkpoint
            .restore(&part, |state| Trial::restore(sites, &part, state, |z| Iterate::new(model, first_term, z)))?;
        let mut is_resumed = restored.is_some();
        let mut trial = restored.unwrap_or_else(|| self.first_trial(z, precisions))?;
        let correction = first_term.correction(&trial.iterate.variances);
        let mut best =
            TestedIterate { iterate: trial.iterate.clone(), correction, error: f64::INFINITY, curvature: None };
        while trial.counts.steps < goal.steps && trial.counts.inversions < MOST_INVERSIONS {
            // The first V is seldom right to more than a few digits.
            let is_rough = trial.line.is_none() && dense.suits_rough(&trial.precisions);
            let accuracy = if is_rough { Accuracy::Rough } else { Accuracy::Exact };
            let covariance = checkpoint.holding(&|state| trial.save(sites, &part, state), |checkpoint| {
                let run = InversionRun { accuracy, checkpoint, is_resumed: std::mem::take(&mut is_resumed) };
                dense.covariance(trial.precisions.clone(), run)
            })?;
            trial.counts = Counts { steps: trial.counts.steps + 1, inversions: trial.counts.inversions + 1 };
            let Some(covariance) = covariance.filter(|covariance| trial.accepts(sites, covariance)) else {
                trial.go_back();
                continue;
            };
            let tested = self.test(trial.iterate.clone(), &covariance);
            let error = tested.error;
            if error < goal.tolerance && !is_rough {
                let (precisions, covariance) = (Some(trial.precisions), Some(covariance));
                return Ok(Adapted { best: tested, precisions, covariance, counts: trial.counts });
            }
            best = if error < best.error { tested } else { best };
            let log_determinant = if is_rough { f64::NEG_INFINITY } else { covariance.log_determinant };
            trial = self.next_trial(trial, Covariance { log_determinant, ..covariance }, error)?;
            if let Some(best) = (!is_rough && !self.needs_covariance).then(|| self.accept_by_estimate(&trial)).flatten()
            {
                return Ok(Adapted {
                    best,
                    precisions: trial.line.map(|line| line.origin),
                    covariance: None,
                    counts: trial.counts,
                });
            }
        }
        Ok(Adapted { best, precisions: None, covariance: None, counts: trial.counts })
    }

    fn first_trial(&self, z: Buffer, precisions: Option<Buffer>) -> Outcome<Trial> {
        let Self { dense, first_term: term, checkpoint, name, .. } = *self;
        let steps = if self.relaxes_first { FIRST_GOAL.steps.min(self.goal.steps / 2) } else { 0 };
        let Descended { last: iterate, steps, .. } =
            Descent { model: dense.model, term, goal: Goal { steps, ..FIRST_GOAL }, checkpoint, name }.run(z)?;
        let precisions = precisions.unwrap_or_else(|| self.precisions(&iterate));
        Ok(Trial { iterate, precisions, line: None, counts: Counts { steps, inversions: 0 } })
    }

    /// Λ of an iterate. The true Vᵢ − βJᵢᵢ is a variance, so it is not let below 0.
    fn precisions(&self, Iterate { onsager, variances, .. }: &Iterate) -> Buffer {
        let mut precisions = self.dense.precisions(onsager, variances);
        update(&mut precisions, variances, |precision, variance| precision.max(variance.recip()));
        precisions
    }

    /// Puts the iterate under the V of an inversion.
    fn test(&self, iterate: Iterate, covariance: &Covariance) -> TestedIterate {
        let (model, sites) = (self.dense.model, self.dense.model.sites);
        let Covariance { variances: diagonal, onsager, precisions, log_determinant, .. } = covariance;
        let iterate = iterate.under(model, Diagonal::General(onsager.clone()));
        let mismatch = sites.mean(&sites.vector(|i| (iterate.variances[i] / diagonal[i] - 1.0).powi(2))).sqrt();
        let error = if mismatch.is_nan() { f64::INFINITY } else { mismatch.max(iterate.error) };
        TestedIterate {
            correction: self.correction(&iterate, precisions, *log_determinant),
            iterate,
            error,
            curvature: None,
        }
    }

    /// The trial, if it is a solution by an estimate that needs no further inversion. The first-order term leaves out a
    /// few times x² of each Cᵢᵢ, where x = ‖C^½·δΛ·C^½‖ is at most the largest |vᵢ·δΛᵢ| over the lowest curvature.
    fn accept_by_estimate(&self, Trial { iterate, line, .. }: &Trial) -> Option<TestedIterate> {
        let (model, line, tolerance) = (self.dense.model, line.as_ref()?, self.goal.tolerance);
        let mut change = self.dense.precisions(&iterate.onsager, &iterate.variances);
        update(&mut change, &line.origin, |new, old| new - old);
        let largest =
            model.sites.comm.max(largest_of(&change, &iterate.variances, |change, variance| change * variance));
        let bound = |curvature: f64| 4.0 * (largest / curvature.min(1.0)).powi(2);
        let is_hopeful = iterate.error < tolerance && bound(1.0) < tolerance;
        let curvature = is_hopeful.then(|| iterate.curvature(model, self.key))?;
        (curvature > 0.0 && bound(curvature) < tolerance).then(|| TestedIterate {
            iterate: iterate.clone(),
            correction: self.correction(iterate, &line.origin, line.log_determinant),
            error: iterate.error.max(bound(curvature)),
            curvature: Some(curvature),
        })
    }

    /// ρ = Σ Vᵢvᵢ + ln det C − Σ ln vᵢ, in a form that is stationary in the `precisions` of the inversion.
    fn correction(&self, iterate: &Iterate, precisions: &[f64], log_determinant: f64) -> OnsagerCorrection {
        let IsingModel { sites, beta, .. } = self.dense.model;
        let (variances, self_coupling) = (&iterate.variances, &self.dense.diagonal);
        let of_site = |i: usize| {
            let product = precisions[i] * variances[i];
            product - 1.0 - product.ln() + self_coupling[i] * variances[i]
        };
        let mut reactions = variances.clone();
        iterate.onsager.multiply(0, &mut reactions);
        OnsagerCorrection {
            pressure: (sites.mean(&sites.vector(of_site)) - log_determinant / sites.n() as f64) / 2.0,
            energy: -sites.mean(&reactions) / (2.0 * beta),
        }
    }

    /// After a good inversion that has left this `error`.
    fn next_trial(&self, trial: Trial, covariance: Covariance, error: f64) -> Outcome<Trial> {
        let Self { dense, goal, name, .. } = *self;
        let Trial { iterate, precisions: origin, line, counts } = trial;
        let (model, sites, log_determinant) = (dense.model, dense.model.sites, covariance.log_determinant);
        let couplings = CavityCouplings::new(sites, covariance);
        let diagonal = &couplings.variances;
        let distance = sites.mean(&sites.vector(|i| (iterate.variances[i] - diagonal[i]).powi(2))).sqrt();
        // The first-order term errs by less than the square of the error, so m need be no better than that.
        let gain = (error / 100.0).clamp(MOST_GAIN, LEAST_GAIN);
        let goal = Goal {
            tolerance: (gain * error.min(1.0)).max(goal.tolerance / 8.0),
            steps: if distance > FAR { 0 } else { STEPS_PER_ROUND.min((goal.steps - counts.steps) / 2) },
        };
        let term = &couplings.term(gain / 10.0);
        let Descended { last: iterate, steps, .. } =
            Descent { model, term, goal, checkpoint: Checkpoint::NONE, name }.run(iterate.z)?;
        let is_struggling = line.is_some_and(|line| line.share < 1.0 || distance > line.distance / 2.0);
        let direction = newton_step(sites, &iterate, &couplings);
        let mut line = LineSearch { origin, log_determinant, distance, direction, share: 1.0 };
        let precisions =
            if is_struggling && distance > NEAR { line.next_precisions() } else { self.precisions(&iterate) };
        Ok(Trial { iterate, precisions, line: Some(line), counts: Counts { steps: counts.steps + steps, ..counts } })
    }
}

/// On φ at the iterate's v, it is δΛ = δV − (v − c)/c².
fn newton_step(sites: Sites, Iterate { variances, onsager, .. }: &Iterate, couplings: &CavityCouplings) -> Buffer {
    let (diagonal, exact_onsager) = (&couplings.variances, &couplings.onsager);
    let mut step = sites.vector(|i| (diagonal[i] - variances[i]) / diagonal[i].powi(2) - exact_onsager[i]);
    onsager.combine(0, &mut step, |rest, onsager| rest + onsager);
    step
}
