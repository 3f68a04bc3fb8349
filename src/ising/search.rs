//! The search for a stable solution of one model's TAP equations, under an Onsager term that follows m.

use super::adaptive::{Adapted, Adaptive, MOST_INVERSIONS, TestedIterate};
use super::convergence::rounding_advice;
use super::covariance::{Covariance, DenseCoupling};
use super::descent::{Descended, Descent, Goal, Iterate};
use super::mixer;
use super::model::{IsingModel, OnsagerCorrection};
use super::onsager::SelfConsistent;
use super::validity::better_opposite;
use crate::checkpoint::Checkpoint;
use crate::ensemble::SpectralLaw;
use crate::operator::conjugate_gradient::REMEMBERED;
use crate::operator::vector::add_scaled;
use crate::operator::{Buffer, Failure, Outcome, SymmetricMatrix};
use crate::random::Key;
use serde::{Deserialize, Serialize};

/// The vectors that a search holds: the mixer's, two iterates and the best one; and what the adaptive term adds, mostly the
/// earlier solutions for its derivative.
pub const WORKING_VECTORS: f64 = 2.0 * mixer::MEMORY as f64 + 18.0;
pub const ADAPTIVE_VECTORS: f64 = 2.0 * REMEMBERED as f64 + 24.0;

/// The solutions on the way to the last β need be no better.
const ANNEALING_TOLERANCE: f64 = 1e-6;
/// An unstable solution is left so many times, by adding noise of this size to z.
const MOST_KICKS: usize = 3;
const KICK: f64 = 0.5;

/// Its part of a checkpoint.
const POSITION: &str = "position of the search";

/// Methods are collective.
pub struct Search<'a> {
    /// At the last β.
    pub model: IsingModel<'a>,
    pub law: &'a SpectralLaw,
    /// J, for the adaptive term. The term is self-consistent without it.
    pub adapts_to: Option<&'a SymmetricMatrix<f64>>,
    /// Those at which to solve first, each from the solution before it.
    pub earlier_betas: &'a [f64],
    pub tolerance: f64,
    /// At each β.
    pub most_steps: usize,
    /// Whether an adaptive solution must come with its C.
    pub needs_covariance: bool,
    /// Whether the start is the user's choice of a state, whose valley the search is to keep to.
    pub keeps_to_start: bool,
    pub key: Key,
}

/// How far a search has come.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Position {
    /// The number of βs that are done.
    stage: usize,
    /// The kicks at the present β, and the steps before the last of them.
    kicks: usize,
    steps_at_beta: usize,
    /// Whether it has gone on from the opposite of a solution at the last β.
    has_turned: bool,
    /// At all βs.
    pub steps: usize,
    pub inversions: usize,
}

/// A solution, or else the best iterate.
pub struct Found {
    pub iterate: Iterate,
    pub correction: OnsagerCorrection,
    pub curvature: f64,
    /// Λ of an adaptive solution, and its C if that has been formed.
    precisions: Option<Buffer>,
    pub covariance: Option<Covariance>,
    /// Whether the opposite of a solution has the lower free energy.
    pub is_outweighed: bool,
    pub failure: Option<Failure>,
}

impl Search<'_> {
    /// From the cavity field `z`.
    pub fn run(&self, mut z: Buffer, checkpoint: Checkpoint) -> Outcome<(Found, Position)> {
        let mut position: Position = checkpoint.restore(POSITION, |state| state.value(POSITION))?.unwrap_or_default();
        let (betas, mut precisions) = ([self.earlier_betas, &[self.model.beta]].concat(), None);
        loop {
            let is_last = position.stage + 1 == betas.len();
            let model = IsingModel { beta: betas[position.stage], ..self.model };
            let tolerance = if is_last { self.tolerance } else { self.tolerance.max(ANNEALING_TOLERANCE) };
            let goal = Goal { tolerance, steps: self.most_steps };
            let found = match self.adapts_to {
                None => self.solve_self_consistent(model, goal, z, &mut position, checkpoint)?,
                Some(matrix) => self.solve_adaptive(
                    &DenseCoupling::new(model, matrix),
                    goal,
                    (z, precisions),
                    &mut position,
                    checkpoint,
                )?,
            };
            if is_last {
                let opposite = if found.failure.is_none() { better_opposite(model, &found.iterate)? } else { None };
                let (is_outweighed, may_turn) = (opposite.is_some(), !self.keeps_to_start && !position.has_turned);
                let Some(opposite) = opposite.filter(|_| may_turn) else {
                    return Ok((Found { is_outweighed, ..found }, position));
                };
                (z, precisions) = (opposite, None);
                position = Position { has_turned: true, kicks: 0, steps_at_beta: 0, ..position };
                continue;
            }
            position = Position { stage: position.stage + 1, kicks: 0, steps_at_beta: 0, ..position };
            // Λ − K stays positive definite if Λ grows as K does.
            let growth = betas[position.stage] / model.beta;
            precisions = found.precisions.map(|precisions| model.sites.vector(|i| growth * precisions[i]));
            z = found.iterate.z;
        }
    }

    fn solve_self_consistent(
        &self,
        model: IsingModel,
        goal: Goal,
        mut z: Buffer,
        position: &mut Position,
        checkpoint: Checkpoint,
    ) -> Outcome<Found> {
        let term = &SelfConsistent { sites: model.sites, law: self.law, beta: model.beta };
        loop {
            let remaining = Goal { steps: goal.steps - position.steps_at_beta, ..goal };
            let Descended { last, best, steps } = position.hold(checkpoint, |checkpoint, name| {
                Descent { model, term, goal: remaining, checkpoint, name }.run(z)
            })?;
            (position.steps, position.steps_at_beta) = (position.steps + steps, position.steps_at_beta + steps);
            let iterate = best.map_or(Ok(last), |z| Iterate::new(model, term, z))?;
            let curvature = iterate.curvature(model, self.key);
            let instability = match (term.holds_at(&iterate.variances), curvature > 0.0) {
                (false, _) => Some("has β(1 − q) above G(edge), where the self-consistent term does not hold"),
                (true, false) => Some("is a saddle of the TAP free energy"),
                (true, true) => None,
            };
            let has_converged = iterate.error < goal.tolerance;
            if has_converged
                && instability.is_some()
                && position.kicks < MOST_KICKS
                && position.steps_at_beta < goal.steps
            {
                position.kicks += 1;
                z = iterate.z;
                add_scaled(&mut z, KICK, &model.sites.normals(self.key.stream("kick").lane(position.kicks)));
                continue;
            }
            let failure = match instability {
                _ if !has_converged => Some(not_converged(iterate.error, goal, OUT_OF_STEPS)),
                Some(fault) => {
                    Some(Failure(format!("{NO_SOLUTION}: the one that was reached {fault}; try --onsager adaptive")))
                }
                None => None,
            };
            let correction = term.correction(&iterate.variances);
            return Ok(Found {
                iterate,
                correction,
                curvature,
                precisions: None,
                covariance: None,
                is_outweighed: false,
                failure,
            });
        }
    }

    /// From z, and from Λ if the β before has given one.
    fn solve_adaptive(
        &self,
        dense: &DenseCoupling,
        goal: Goal,
        (z, precisions): (Buffer, Option<Buffer>),
        position: &mut Position,
        checkpoint: Checkpoint,
    ) -> Outcome<Found> {
        let (model, key) = (dense.model, self.key);
        let first_term = &SelfConsistent { sites: model.sites, law: self.law, beta: model.beta };
        let needs_covariance = self.needs_covariance && position.stage == self.earlier_betas.len();
        let relaxes_first = position.stage == 0 && !position.has_turned && !self.keeps_to_start;
        let Adapted { best, precisions, covariance, counts } = position.hold(checkpoint, |checkpoint, name| {
            Adaptive { dense, first_term, goal, needs_covariance, relaxes_first, key, checkpoint, name }
                .run(z, precisions)
        })?;
        position.steps += counts.steps;
        position.inversions += counts.inversions;
        let TestedIterate { iterate, correction, error, curvature } = best;
        let limit = if counts.inversions == MOST_INVERSIONS { OUT_OF_INVERSIONS } else { OUT_OF_STEPS };
        let failure = precisions.is_none().then(|| not_converged(error, goal, limit));
        let curvature = curvature.unwrap_or_else(|| iterate.curvature(model, key));
        Ok(Found { iterate, correction, curvature, precisions, covariance, is_outweighed: false, failure })
    }
}

impl Position {
    /// Runs `work` with a checkpoint that holds this position, and a name that no other position has.
    fn hold<R>(self, checkpoint: Checkpoint, work: impl FnOnce(Checkpoint, &str) -> R) -> R {
        let name = format!("stage {} after {} kicks, turned: {}", self.stage, self.kicks, self.has_turned);
        checkpoint.holding(&|state| state.value(POSITION, &self), |checkpoint| work(checkpoint, &name))
    }
}

const NO_SOLUTION: &str = "no stable solution was found";
const OUT_OF_STEPS: &str = "the steps have run out, so raise --iterations, or try --anneal-from with a smaller β";
const OUT_OF_INVERSIONS: &str = "the inversions do not settle, as can happen deep in an ordered or glassy phase; try --anneal-from with a smaller β, or another --start";

fn not_converged(error: f64, Goal { tolerance, .. }: Goal, limit: &str) -> Failure {
    let advice = rounding_advice(error).unwrap_or(limit);
    Failure(format!(
        "{NO_SOLUTION}: the best iterate has an error of {error:.2e}, above the tolerance {tolerance:e}; {advice}"
    ))
}
