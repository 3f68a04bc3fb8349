//! How a solver's error falls towards its tolerance.

use crate::checkpoint::{Halt, StateWriter};
use crate::memory_free::trajectory::Trajectory;
use crate::operator::{Failure, Outcome};

/// Their name in a checkpoint.
const ERRORS: &str = "errors of the steps";

/// No error falls much below this.
const ROUNDING: f64 = 1e-14;

/// For a solver that has missed its tolerance, if its least `error` is down to rounding.
pub fn rounding_advice(error: f64) -> Option<&'static str> {
    (error < ROUNDING).then_some("rounding errors allow no less, so raise the --tolerance")
}

pub struct Convergence {
    /// What the error is, for messages.
    measure: &'static str,
    pub tolerance: Option<f64>,
    /// One for each step.
    errors: Vec<f64>,
    /// Whether the solver used all its steps without reaching the tolerance.
    pub ran_out: bool,
}

impl Convergence {
    pub fn new(measure: &'static str, tolerance: Option<f64>) -> Self {
        Self { measure, tolerance, errors: Vec::new(), ran_out: false }
    }

    pub fn save(&self, state: &mut StateWriter) {
        state.value(ERRORS, &self.errors);
    }

    /// Takes up the errors of an earlier launch, if the trajectory goes on from one. Collective.
    pub fn restore(&mut self, trajectory: &Trajectory) -> Result<(), Halt> {
        self.errors = trajectory.restore_solver(|state| state.value(ERRORS))?.unwrap_or_default();
        Ok(())
    }

    /// Notes the error of the next iterate, and tells whether it is below the tolerance.
    pub fn is_reached_by(&mut self, error: f64) -> bool {
        self.errors.push(error);
        self.tolerance.is_some_and(|tolerance| error < tolerance)
    }

    /// The smallest error so far.
    pub fn least(&self) -> f64 {
        self.errors.iter().copied().fold(f64::INFINITY, f64::min)
    }

    /// The end of a run that used all its `steps`: a failure if it had a tolerance to reach.
    pub fn out_of_steps(&mut self, steps: usize) -> Outcome<()> {
        let Some(tolerance) = self.tolerance else { return Ok(()) };
        self.ran_out = true;
        let (measure, error) = (self.measure, self.errors.last().copied().unwrap_or(f64::NAN));
        Err(Failure(format!(
            "not converged: {measure} is {error:.2e} after {steps} --iterations, above the tolerance {tolerance:e}"
        )))
    }

    /// How many more steps reach the tolerance at the pace of the last quarter of the run. It is infinite if
    /// the error does not fall, and `None` if there is no pace yet.
    pub fn steps_to_go(&self) -> Option<f64> {
        let last = self.errors.len().checked_sub(1).filter(|&last| last > 0)?;
        // An even span is not misled by an error that alternates.
        let span = (last / 4).next_multiple_of(2).max(2).min(last);
        let pace = (self.errors[last - span] / self.errors[last]).ln() / span as f64;
        Some(if pace > 0.0 { (self.errors[last] / self.tolerance?).ln() / pace } else { f64::INFINITY })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_falling_error_is_extrapolated_and_a_stalled_one_is_not() {
        let to_go = |error: fn(i32) -> f64| {
            let mut convergence = Convergence::new("error", Some(0.5f64.powi(50)));
            assert!((0..=20).all(|t| !convergence.is_reached_by(error(t))));
            convergence.steps_to_go().unwrap()
        };
        assert!((to_go(|t| 0.5f64.powi(t)) - 30.0).abs() < 1e-9);
        assert_eq!(to_go(|t| 0.5f64.powi(t.min(10)) * f64::from(2 - t % 2)), f64::INFINITY);
    }
}
