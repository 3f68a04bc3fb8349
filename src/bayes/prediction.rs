//! The replica-symmetric prediction of the observables, averaged over λ.

use super::lambda_rule::LambdaRule;
use super::message_passing::AmpPlan;
use super::observables::Errors;
use super::replica::branches::{Branch, Branches, ReplicaProblem, STARTS};
use super::replica::thresholds::Phase;
use super::vamp;
use crate::error::Result;
use crate::model::Model;
use crate::numeric::small::{Matrix, inner};
use crate::numeric::statistics::Mean;
use crate::progress::Progress;
use ndarray::{Array, Array3, Dimension, arr0};

pub struct Prediction {
    /// The branch of least Φ at each λ.
    pub optimal: PredictedBranch,
    /// In the order of [`STARTS`]. One that does not exist is all NaN.
    pub branches: Vec<PredictedBranch>,
    /// f = Φ + E H(X)/n, on the optimal branch.
    pub free_energy: f64,
    /// For each studied block, state evolution's Q at t = 0, 1, …; empty unless AMP runs.
    pub overlaps_by_step: Vec<Array3<f64>>,
    /// The fixed point that a symmetry keeps, and whether it is stable; all NaN and `None` if there is none.
    pub symmetric: PredictedBranch,
    pub symmetric_is_stable: Option<bool>,
    /// The error of the mean of the optimal Q over λ: 0 if λ is fixed, and NaN if the centre of D_K stands in for it.
    pub averaging_error: f64,
    /// Whether state evolution came to rest from every start, at every λ.
    pub settled: bool,
    /// The most that a branch may still be from its fixed point, in units of Ω.
    pub iteration_error: f64,
    /// This and the following are taken at the central λ alone.
    pub integration_error: f64,
    pub coexisting: bool,
    pub optimal_branch: usize,
    pub phase: usize,
}

pub struct PredictedBranch {
    /// The potential Φ.
    pub mutual_information: f64,
    /// Only if a layer is observed.
    pub generalisation_error: Option<f64>,
    /// The studied blocks.
    pub blocks: Vec<PredictedBlock>,
}

pub struct PredictedBlock {
    pub overlap: Matrix,
    pub errors: Errors,
}

/// The replica-symmetric solution at one λ.
struct ReplicaSolution {
    branches: Branches,
    /// Each block's Q at t = 0, 1, …; empty unless AMP runs.
    trajectory: Vec<Vec<Matrix>>,
}

/// The solutions at the points of a [`LambdaRule`].
struct ReplicaSolutions {
    centre: ReplicaSolution,
    nodes: Vec<ReplicaSolution>,
}

impl ReplicaSolutions {
    /// Entry by entry, over the nodes at which it is not NaN.
    fn mean<D: Dimension>(&self, quantity: impl Fn(&ReplicaSolution) -> Array<f64, D>) -> Array<f64, D> {
        let central = quantity(&self.centre);
        // An infinite Φ has no running mean, and is infinite at the centre too.
        if self.nodes.is_empty() || central.iter().any(|value| !value.is_finite()) {
            return central;
        }
        let mut means = central.map(|_| Mean::default());
        for node in &self.nodes {
            means.zip_mut_with(&quantity(node), |mean, &value| mean.add(value));
        }
        means.map(Mean::value)
    }

    fn all(&self) -> impl Iterator<Item = &Branches> {
        std::iter::once(&self.centre).chain(&self.nodes).map(|solution| &solution.branches)
    }

    /// How far the mean of the optimal Q is from that by Simpson's rule between the `corners` of D_K. The
    /// two part where a transition crosses D_K.
    fn averaging_error(&self, model: &Model, corners: &[Vec<Matrix>; 2]) -> Result<f64> {
        if self.nodes.is_empty() {
            return Ok(f64::NAN);
        }
        let at_corner = |lambdas: &[Matrix]| ReplicaProblem::new(model, lambdas)?.branches(0);
        let (least, greatest) = (at_corner(&corners[0])?, at_corner(&corners[1])?);
        let differences = model.studied().flat_map(|block| {
            let overlap = |branches: &Branches| branches.best().overlaps[block].clone();
            let simpson = (overlap(&least) + overlap(&self.centre.branches) * 4.0 + overlap(&greatest)) / 6.0;
            simpson - self.mean(|at| overlap(&at.branches))
        });
        Ok(differences.map(f64::abs).fold(0.0, f64::max))
    }

    /// The branch that `pick` finds at each λ.
    fn branch(&self, model: &Model, subset: &[usize], pick: impl Fn(&Branches) -> Option<&Branch>) -> PredictedBranch {
        let number = |of: &dyn Fn(&Branch) -> f64| self.mean(|at| arr0(pick(&at.branches).map_or(f64::NAN, of)))[()];
        let of_block = |block: usize| {
            let moment = &self.centre.branches.moments[block];
            let overlap = |at: &ReplicaSolution| {
                pick(&at.branches).map_or(moment * f64::NAN, |branch| branch.overlaps[block].clone())
            };
            let matrix_mmse =
                number(&|branch| inner(moment, moment) - inner(&branch.overlaps[block], &branch.overlaps[block]));
            let errors = Errors::new(self.mean(|at| moment - overlap(at)), matrix_mmse, subset);
            PredictedBlock { overlap: self.mean(overlap), errors }
        };
        let generalises = !self.centre.branches.best().generalisation_error.is_nan();
        PredictedBranch {
            mutual_information: number(&|branch| branch.information),
            generalisation_error: generalises.then(|| number(&|branch| branch.generalisation_error)),
            blocks: model.studied().map(of_block).collect(),
        }
    }
}

/// `subset` is that of [`Errors`], and `amp` says how AMP runs, if it does. Fails with the reason
/// if the model is out of reach.
pub fn predict(model: &Model, rule: &LambdaRule, subset: &[usize], amp: Option<AmpPlan>) -> Result<Prediction> {
    let problem = ReplicaProblem::new(model, &rule.centre)?;
    // The last part is the estimate of the errors.
    let (mut progress, mut done) = (Progress::new("prediction", rule.nodes.len() + 2), 0);
    let mut solve = |problem: &ReplicaProblem, lambdas: &[Matrix]| -> Result<_> {
        let branches = problem.branches(0)?;
        let trajectory = match amp {
            Some(plan) if plan.is_vamp => {
                let errors = vamp::evolution::errors(model, lambdas[0][[0, 0]], plan.start, plan.steps)?;
                errors.into_iter().map(|error| vec![&branches.moments[0] - error]).collect()
            }
            Some(plan) => problem.trajectory(plan.start, plan.steps)?,
            None => Vec::new(),
        };
        done += 1;
        progress.reach(done);
        Ok(ReplicaSolution { branches, trajectory })
    };
    let centre = solve(&problem, &rule.centre)?;
    let nodes = rule.nodes.iter().map(|lambdas| solve(&ReplicaProblem::new(model, lambdas)?, lambdas));
    let solutions = ReplicaSolutions { centre, nodes: nodes.collect::<Result<_>>()? };
    let branches = &solutions.centre.branches;
    let from_start = |start: usize| solutions.branch(model, subset, |branches| branches.found.get(start));
    let by_step = |block: usize| {
        let shape = amp.map(|plan| (plan.steps + 1, model.components(), model.components()))?;
        Some(solutions.mean(|at| Array3::from_shape_fn(shape, |(t, k, l)| at.trajectory[t][block][[k, l]])))
    };
    Ok(Prediction {
        optimal: solutions.branch(model, subset, |branches| Some(branches.best())),
        branches: (0..STARTS.len()).map(from_start).collect(),
        free_energy: solutions.mean(|at| arr0(at.branches.best().information + at.branches.signal_energy))[()],
        overlaps_by_step: model.studied().filter_map(by_step).collect(),
        integration_error: problem.integration_error(branches.best())?,
        symmetric: solutions.branch(model, subset, |branches| Some(&branches.symmetric.as_ref()?.branch)),
        symmetric_is_stable: branches.symmetric.as_ref().map(|symmetric| symmetric.is_stable),
        averaging_error: rule.corners.as_ref().map_or(Ok(0.0), |corners| solutions.averaging_error(model, corners))?,
        settled: solutions.all().all(Branches::are_settled),
        iteration_error: solutions.all().map(Branches::iteration_error).fold(0.0, f64::max),
        coexisting: branches.coexist(),
        optimal_branch: branches.optimal,
        phase: Phase::new(model, branches.clone()).index(),
    })
}

/// An estimate of the work of [`predict`]. Checking the quadrature counts as one more λ.
pub fn flops(model: &Model, rule: &LambdaRule) -> Result<f64> {
    let corners = if rule.nodes.is_empty() { 0 } else { 2 };
    Ok((2 + rule.nodes.len() + corners) as f64 * ReplicaProblem::new(model, &rule.centre)?.flops()?)
}
