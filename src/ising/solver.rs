//! The three solvers of the TAP equations, with what each predicts and needs.

use super::anderson::{self, AndersonSearch};
use super::convergence::Convergence;
use super::equations::{CURVATURE_STEPS, TapEquations};
use super::theory::TapTheory;
use super::{at_line, bolthausen, mixer};
use crate::ensemble::{CentredResolvent, Demand, Products, ResolventMethod};
use crate::error::Result;
use crate::memory_free::iteration::gaussian_start;
use crate::memory_free::trajectory::Trajectory;
use crate::operator::{Buffer, Outcome};
use crate::parallel::CheckStop;
use crate::random::Key;
use crate::setting::choices;

choices! {
    pub enum TapSolver {
        /// The iteration that state evolution describes; it need not converge at finite N
        MemoryFree = "memory-free",
        /// Anderson mixing, which converges to an exact solution
        Anderson = "anderson",
        /// Bolthausen's iteration, for sk; it needs no resolvent
        Bolthausen = "bolthausen",
    }
}

impl TapSolver {
    /// What so many steps towards `tolerance` ask of the matrix, if the user has chosen `method`.
    pub fn demand(self, steps: usize, tolerance: Option<f64>, mut method: ResolventMethod) -> Demand {
        if let (ResolventMethod::Iterative { tolerance: of_a_solve }, Some(goal)) = (&mut method, tolerance) {
            *of_a_solve = of_a_solve.min(goal / 100.0);
        }
        let once_a_step = Demand::new(method, steps + 1);
        match self {
            Self::MemoryFree => once_a_step,
            Self::Anderson => {
                Demand { products: 2 * steps + CURVATURE_STEPS + 2, coupling_products: Products::Many, ..once_a_step }
            }
            Self::Bolthausen => {
                // M is never applied, and an iterative one costs nothing until it is.
                let method = ResolventMethod::Iterative { tolerance: 0.0 };
                Demand { method, has_lambda: false, coupling_products: Products::Many, local_law: false, ..once_a_step }
            }
        }
    }

    /// The vectors that it holds beside the iterates.
    pub fn working_vectors(self) -> f64 {
        match self {
            Self::MemoryFree => 0.0,
            Self::Anderson => 2.0 * mixer::MEMORY as f64 + 8.0,
            Self::Bolthausen => 3.0,
        }
    }

    /// State evolution's Δ₀…Δ_T. It says nothing of Anderson mixing.
    pub fn predicted_deltas(self, theory: &TapTheory, iterations: usize, check_stop: CheckStop) -> Result<Vec<f64>> {
        match self {
            Self::MemoryFree => theory.memory_free_deltas(iterations, check_stop),
            Self::Anderson => Ok(vec![f64::NAN; iterations + 1]),
            Self::Bolthausen => theory.bolthausen_deltas(iterations, check_stop),
        }
    }

    /// Roughly, for σ* ≤ 1 and so many distinct fields: the solution for q*, and state evolution.
    pub fn theory_flops(self, iterations: usize, fields: f64, at_line: bool) -> f64 {
        // A Gaussian rule has some 80 nodes, and a solution takes some 120 pairs of averages.
        let solutions = 1.0 + if at_line { at_line::TYPICAL_STEPS } else { 0.0 };
        let steps = if self == Self::Anderson { 0.0 } else { iterations as f64 };
        fields * 80.0 * (solutions * 120.0 * 200.0 + steps * 80.0 * 20.0)
    }

    /// Whether it gives up on a sample that has no resolvent at λ*. With q* = 0, every iterate is 0 whatever M is.
    pub fn needs_resolvent(self, theory: &TapTheory) -> bool {
        self == Self::MemoryFree && theory.q > 0.0
    }

    /// What the `tolerance` bounds. Neither measure is damped or mixed.
    pub fn convergence(self, tolerance: Option<f64>) -> Convergence {
        Convergence::new(if self == Self::MemoryFree { "the step √Δ" } else { "the TAP residual" }, tolerance)
    }

    /// z⁰. Collective.
    pub fn start(self, equations: &TapEquations, key: Key) -> Outcome<Buffer> {
        let TapEquations { model, theory } = *equations;
        match self {
            Self::MemoryFree | Self::Anderson => {
                Ok(gaussian_start(model.sites, key.stream("start"), theory.sigma2.sqrt(), model.field))
            }
            Self::Bolthausen => bolthausen::start(equations),
        }
    }

    /// Runs to the tolerance or to the end of the trajectory. Only Anderson mixing fills `search`. Collective.
    pub fn iterate(
        self,
        equations: &TapEquations,
        resolvent: &dyn CentredResolvent,
        trajectory: &mut Trajectory,
        convergence: &mut Convergence,
        key: Key,
        search: &mut AndersonSearch,
    ) -> Outcome<()> {
        convergence.restore(trajectory)?;
        match self {
            Self::MemoryFree => iterate_memory_free(equations, resolvent, trajectory, convergence),
            Self::Anderson => anderson::iterate(equations, resolvent, trajectory, convergence, key, search),
            Self::Bolthausen => bolthausen::iterate(equations, trajectory, convergence),
        }
    }
}

/// The iteration of Çakmak and Opper, zᵗ⁺¹ = M·g(zᵗ), until √Δₜ is below the tolerance. Collective.
fn iterate_memory_free(
    equations: &TapEquations,
    resolvent: &dyn CentredResolvent,
    trajectory: &mut Trajectory,
    convergence: &mut Convergence,
) -> Outcome<()> {
    while trajectory.steps_left() > 0 {
        let step = trajectory.advance(|z, next| {
            equations.divergence_free(z, next);
            match resolvent.apply_in_place(next) {
                Err(_) if !TapSolver::MemoryFree.needs_resolvent(equations.theory) => next.fill(0.0),
                outcome => outcome?,
            }
            Ok(())
        })?;
        if convergence.is_reached_by(step.sqrt()) {
            return Ok(());
        }
        trajectory.offer_checkpoint(&|state| convergence.save(state))?;
    }
    convergence.out_of_steps(trajectory.t())
}
