//! What a run of `tap` costs and stores, and which sampler it gets.

use super::quantities::{ONSAGER, SPIN_COVARIANCE, TRUE_COVARIANCE};
use super::search_settings::{OnsagerName, Start};
use super::setup::TapSetup;
use super::spec::TapSpec;
use super::{correlations, own_term, predicted_term};
use crate::ensemble::{Demand, MatrixCost, Parameter, Products};
use crate::error::Collective;
use crate::ising::search::{ADAPTIVE_VECTORS, WORKING_VECTORS};
use crate::ising::solver::TapSolver;
use crate::job::semirandom::matrices::Loaded;
use crate::job::semirandom::quantities::{FIELD, LAST_ITERATE, MAGNETIZATION};
use crate::operator::Blocks;
use crate::parallel::Comm;
use crate::quantity::Quantity;
use crate::runner::{Cost, Job, MemorySaving, Phase, Prepared};
use crate::store::Streamed;

/// Of an adaptive search at one β, away from a phase transition.
const USUAL_INVERSIONS: usize = 4;
/// The vectors of a solve for the linear response.
const RESPONSE_VECTORS: f64 = 12.0;

impl TapSetup {
    /// Of the solver and its vectors, if it asks this of the matrix.
    fn solver_cost(&self, ranks: usize, demand: Demand) -> Cost {
        let TapSpec { solver, iteration, correlations, .. } = self.spec;
        // Every rank holds all of a vector that comes from a file.
        let files = [self.field.given().is_some() || self.plan.has_field(), matches!(self.start, Start::Given(_))];
        let inputs = files.into_iter().filter(|&is_given| is_given).count() as f64 * (1.0 + 2.0 * ranks as f64);
        let cost = |vectors: f64| self.plan.cost_of(demand, ranks, vectors + inputs);
        match self.spec.search.onsager {
            OnsagerName::Theory => {
                let working = solver.working_vectors().max(if correlations { RESPONSE_VECTORS } else { 0.0 });
                iteration.cost(self.plan.n, |held| cost(held + working))
            }
            OnsagerName::SelfConsistent => cost(WORKING_VECTORS),
            OnsagerName::Adaptive => cost(WORKING_VECTORS + ADAPTIVE_VECTORS),
        }
    }

    /// The same, with a dense J and its inversions.
    fn cost_with_inversions(&self, ranks: usize) -> Cost {
        let (TapSpec { search, matrix, beta, correlations, .. }, n, demand) =
            (&self.spec, self.plan.n, self.plan.demand);
        let is_adaptive = search.onsager == OnsagerName::Adaptive;
        let inversions = if is_adaptive { USUAL_INVERSIONS * search.stages(*beta) } else { 1 };
        let dense = MatrixCost::of_inversions(n, ranks, inversions);
        let visits_rows = demand.visits_rows || !matrix.uses(Parameter::ResolventMethod);
        let mut cost = self.solver_cost(ranks, Demand { visits_rows, ..demand }).plus_memory(dense.memory);
        cost.savings.iter_mut().for_each(|saving| saving.shared_memory += dense.shared_memory);
        cost.phases.push(match is_adaptive {
            true => Phase {
                steps: inversions * n.div_ceil(Blocks::new(n, ranks, 0).panel_width()),
                ..self.plan.dense_phase(own_term::ADAPTIVE_PHASE, dense.resolvent_flops)
            },
            false => self.plan.dense_phase(correlations::PHASE, dense.resolvent_flops),
        });
        if search.has_own_term() {
            let flags = match (is_adaptive, *correlations) {
                (true, true) => "--onsager self-consistent --resolvent iterative",
                (true, false) => "--onsager self-consistent",
                (false, _) => "--resolvent iterative",
            };
            let Cost { memory, shared_memory, .. } =
                self.solver_cost(ranks, Demand { coupling_products: Products::Many, ..demand });
            cost.savings = vec![MemorySaving { flags, memory, shared_memory }];
        }
        Cost {
            shared_memory: cost.shared_memory + dense.shared_memory,
            flops: cost.flops + dense.resolvent_flops,
            traffic: cost.traffic + dense.traffic,
            node_traffic: cost.node_traffic + dense.node_traffic,
            messages: cost.messages + dense.messages,
            checkpoint: cost.checkpoint.map(|bytes| bytes + if is_adaptive { dense.checkpoint } else { 0.0 }),
            ..cost
        }
    }
}

impl Job for TapSetup {
    fn size(&self) -> usize {
        self.plan.n
    }

    fn cost(&self, ranks: usize) -> Cost {
        let mut cost =
            if self.inverts() { self.cost_with_inversions(ranks) } else { self.solver_cost(ranks, self.plan.demand) };
        let method = self.spec.truth.method();
        let truth = method.map(|method| method.cost(self.plan.n, self.spec.correlations)).unwrap_or_default();
        let most_cores = method.map_or(1, |method| method.most_cores());
        cost.phases.push(Phase { most_cores, ..Phase::new("truth", truth.flops) });
        Cost { flops: cost.flops + truth.flops, ..cost }.plus_memory(8.0 * truth.memory)
    }

    fn theory_flops(&self) -> f64 {
        let TapSpec { solver, iteration, at_line, .. } = self.spec;
        // State evolution says nothing of either search.
        let solver = if self.spec.search.has_own_term() { TapSolver::Anderson } else { solver };
        let fields = self.field.magnitude_law(self.theta).nodes.len();
        self.plan.law_cost().flops + solver.theory_flops(iteration.iterations, fields as f64, at_line)
    }

    fn theory_memory(&self) -> f64 {
        self.plan.law_cost().memory
    }

    fn usable_ranks(&self, available: usize) -> usize {
        self.plan.usable_ranks(available)
    }

    fn streamed(&self) -> Vec<Streamed> {
        let (TapSpec { search, iteration, correlations, truth, .. }, n) = (&self.spec, self.plan.n);
        let mut arrays = Vec::new();
        if self.saves_arrays() {
            let vector = |quantity: &Quantity| Streamed::of(quantity, &[n]);
            let square = |quantity: &Quantity| Streamed::of(quantity, &[n, n]);
            if search.has_own_term() {
                arrays.extend([Streamed::of(&LAST_ITERATE, &[1, n]), vector(&ONSAGER)]);
            } else {
                arrays.extend(iteration.streamed(n));
            }
            arrays.extend([vector(&MAGNETIZATION), vector(&FIELD)]);
            if *correlations && self.inverts() {
                arrays.push(square(&SPIN_COVARIANCE));
            }
            if *correlations && truth.method().is_some() {
                arrays.extend([square(&TRUE_COVARIANCE), square(&TRUE_COVARIANCE.stderr())]);
            }
        }
        arrays.into_iter().chain(self.plan.streamed()).collect()
    }

    fn prepare(mut self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let Loaded { ensemble, field, mut remarks } = self.plan.load(true, comm)?;
        remarks.extend(self.remarks.clone());
        if let Some(diagonal) = field {
            self.field = comm.agree(self.spec.field_from_diagonal(diagonal))?;
        }
        let has_own_term = self.spec.search.has_own_term();
        let lambdas = if has_own_term { own_term::lambdas } else { Self::lambdas };
        let ensemble =
            self.plan.with_law(ensemble, &|law| comm.stoppable(|check_stop| lambdas(&self, law, check_stop)), comm)?;
        let prepare = if has_own_term { own_term::prepare } else { predicted_term::prepare };
        comm.stoppable(|check_stop| prepare(*self, ensemble, remarks, check_stop))
    }
}
