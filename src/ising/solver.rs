//! The three solvers of the TAP equations, with what each predicts and needs.

use super::anderson::{self, AndersonSearch};
use super::bolthausen;
use super::equations::{CURVATURE_STEPS, TapEquations, out_of_steps, reached};
use super::theory::TapTheory;
use crate::ensemble::{CentredResolvent, Demand, Products, ResolventMethod};
use crate::memory_free::iteration::gaussian_start;
use crate::memory_free::trajectory::Trajectory;
use crate::operator::{Buffer, Outcome};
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
            Self::Anderson => 2.0 * anderson::MEMORY as f64 + 8.0,
            Self::Bolthausen => 3.0,
        }
    }

    /// State evolution's Δ₀…Δ_T. It says nothing of Anderson mixing.
    pub fn predicted_deltas(self, theory: &TapTheory, iterations: usize) -> Vec<f64> {
        match self {
            Self::MemoryFree => theory.memory_free_deltas(iterations),
            Self::Anderson => vec![f64::NAN; iterations + 1],
            Self::Bolthausen => theory.bolthausen_deltas(iterations),
        }
    }

    /// z⁰. Collective.
    pub fn start(self, equations: &TapEquations, key: Key) -> Outcome<Buffer> {
        let TapEquations { sites, theory, field, .. } = *equations;
        match self {
            Self::MemoryFree | Self::Anderson => {
                Ok(gaussian_start(sites, key.stream("start"), theory.sigma2.sqrt(), field))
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
        tolerance: Option<f64>,
        key: Key,
        search: &mut AndersonSearch,
    ) -> Outcome<()> {
        match self {
            Self::MemoryFree => iterate_memory_free(equations, resolvent, trajectory, tolerance),
            Self::Anderson => anderson::iterate(equations, resolvent, trajectory, tolerance, key, search),
            Self::Bolthausen => bolthausen::iterate(equations, trajectory, tolerance),
        }
    }
}

/// The iteration of Çakmak and Opper, zᵗ⁺¹ = M·g(zᵗ), until √Δₜ is below the tolerance. Collective.
fn iterate_memory_free(
    equations: &TapEquations,
    resolvent: &dyn CentredResolvent,
    trajectory: &mut Trajectory,
    tolerance: Option<f64>,
) -> Outcome<()> {
    let mut step = f64::NAN;
    while trajectory.steps_left() > 0 {
        step = trajectory.advance(|z, next| {
            equations.divergence_free(z, next);
            resolvent.apply_in_place(next)
        })?;
        if reached(step.sqrt(), tolerance) {
            return Ok(());
        }
    }
    out_of_steps("the step √Δ", step.sqrt(), tolerance, trajectory)
}
