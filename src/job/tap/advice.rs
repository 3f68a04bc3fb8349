//! What to do about a solver that has not converged, judged from how it went.

use super::spec::TapSpec;
use crate::ensemble::{Parameter, ResolventMethod};
use crate::ising::convergence::{Convergence, rounding_advice};
use crate::ising::solver::TapSolver;
use crate::memory_free::trajectory::MOST_ITERATIONS;

/// No error falls much below this in single precision.
const SINGLE_ROUNDING: f64 = 1e-5;

/// A rate on the line itself may be off by rounding.
pub fn is_beyond_at_line(spec: &TapSpec, rate: f64) -> bool {
    spec.beta.is_some() && rate > 1.0 + 1e-9
}

/// With the flags that the run does not have yet.
pub fn use_anderson(spec: &TapSpec) -> String {
    let tolerance = if spec.tolerance.is_none() { " --tolerance 1e-10" } else { "" };
    let iterations = if spec.iteration.iterations < 500 { " --iterations 500" } else { "" };
    format!("for a solution use --solver anderson{tolerance}{iterations}")
}

/// How one sample's solver failed.
pub struct FailedSearch<'a> {
    pub convergence: &'a Convergence,
    pub steps: usize,
    pub restarts: usize,
    /// The predicted one.
    pub rate: f64,
}

pub fn for_failed_sample(spec: &TapSpec, FailedSearch { convergence, steps, restarts, rate }: FailedSearch) -> String {
    let is_anderson = spec.solver == TapSolver::Anderson;
    let is_beyond = is_beyond_at_line(spec, rate);
    if convergence.ran_out {
        let is_single = spec.solver != TapSolver::Bolthausen
            && spec.matrix.uses(Parameter::ResolventMethod)
            && spec.matrix.method() == ResolventMethod::DenseSingle;
        if let Some(advice) = rounding_advice(convergence.least()) {
            return advice.into();
        }
        if is_single && convergence.least() < SINGLE_ROUNDING {
            return "single precision allows little less, so use --precision double".into();
        }
        // Beyond the line the first steps of the two iterations shrink too, before they level off.
        let may_go_on = if is_anderson { restarts == 0 } else { !is_beyond };
        match convergence.steps_to_go().map(|to_go| steps as f64 + to_go.ceil()) {
            None if may_go_on => return "raise --iterations".into(),
            Some(needed) if may_go_on && needed <= MOST_ITERATIONS as f64 => {
                return format!("it is still falling, and at this pace needs about {needed} --iterations");
            }
            _ => {}
        }
    }
    if is_beyond {
        "beyond the AT line, no solver can be expected to converge at large N".into()
    } else if !is_anderson && steps == 0 {
        format!("Anderson mixing can do without M, so {}", use_anderson(spec))
    } else if !is_anderson {
        format!("this iteration need not converge at finite N, so {}", use_anderson(spec))
    } else if steps < MOST_ITERATIONS {
        "more --iterations allow more fresh starts".into()
    } else {
        format!("none of {} starts found a solution, and this sample may have none", restarts + 1)
    }
}
