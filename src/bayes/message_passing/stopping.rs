//! When a run of AMP ends, and what it was doing if its steps ran out.

use super::iteration::{AmpState, AmpStep};
use crate::numeric::small::{inner, trace};
use crate::progress::Progress;

/// An estimate whose mean square is this many times the signal's has diverged.
pub const BLOW_UP: f64 = 1e6;
/// An estimate that grows by steps of this share of its own size is leaving an unstable fixed point.
const TAKE_OFF: f64 = 0.1;
/// A run of fewer undamped steps than this shows no trend.
const FEWEST_STEPS: f64 = 12.0;
/// Changes below this are rounding errors.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    Converged,
    OutOfSteps,
    /// The last step was not finite, blew up or had a product that failed, and was dropped.
    Diverged,
}

/// How far the blocks moved in a step.
pub struct Movement {
    /// The largest root mean square change of a block, relative to its signal.
    pub change: f64,
    /// The largest change of a block that grew, relative to that block itself.
    pub growth: f64,
}

impl Movement {
    /// Whether a step that is `stretch` times as long would end a run.
    pub fn is_within(&self, tolerance: f64, stretch: f64) -> bool {
        stretch * self.change < tolerance && stretch * self.growth < TAKE_OFF
    }
}

/// Takes one step from `before`. `None` if it diverges. Collective.
fn attempt(step: AmpStep, before: &AmpState) -> Option<(AmpState, Movement)> {
    let mut state = before.clone();
    let (mut movement, mut sound) = (Movement { change: 0.0, growth: 0.0 }, step.advance(&mut state).is_ok());
    for ((block, old), moment) in state.blocks.iter().zip(&before.blocks).zip(&step.denoisers.second_moments) {
        let (scale, difference) = (block.mean.nrows() as f64 * trace(moment), &block.mean - &old.mean);
        let (moved, square) = (inner(&difference, &difference), inner(&block.mean, &block.mean));
        movement.change = movement.change.max((moved / scale).sqrt());
        if square > inner(&old.mean, &old.mean) {
            movement.growth = movement.growth.max((moved / square).sqrt());
        }
        sound &= square < BLOW_UP * scale && block.variance.sum().is_finite();
    }
    (!step.data.comm.any(!sound)).then_some((state, movement))
}

/// Whether the undamped step is within the tolerance. Damping shortens a step by 1 − δ only where the denoisers are
/// linear, so a step that seems short enough is followed by an undamped trial. Collective.
fn is_at_rest(step: AmpStep, state: &AmpState, movement: &Movement, tolerance: f64) -> bool {
    let comm = step.data.comm;
    let trial = || attempt(AmpStep { damping: 0.0, ..step }, state);
    comm.any(movement.is_within(tolerance, (1.0 - step.damping).recip()))
        && (step.damping == 0.0 || trial().is_some_and(|(_, movement)| comm.any(movement.is_within(tolerance, 1.0))))
}

/// Shows every good iterate and its change to `observe`, and ends with the last good one. Collective.
pub fn iterate(
    step: AmpStep,
    most_steps: usize,
    tolerance: f64,
    state: &mut AmpState,
    mut observe: impl FnMut(&AmpState, f64),
) -> StopReason {
    let mut progress = Progress::new("message passing", most_steps);
    for count in 1..=most_steps {
        let Some((next, movement)) = attempt(step, state) else { return StopReason::Diverged };
        *state = next;
        observe(state, movement.change);
        progress.reach(count);
        if is_at_rest(step, state, &movement, tolerance) {
            return StopReason::Converged;
        }
    }
    StopReason::OutOfSteps
}

/// What a run was doing when its steps ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    /// It was on its way, or too short to tell.
    Approaching,
    /// Its steps were not getting shorter.
    Oscillating,
    /// Only rounding errors moved it.
    Rounding,
}

impl Trend {
    /// From the change in each step, and the variance that each step left.
    pub fn of(changes: &[f64], variances: &[f64], damping: f64) -> Self {
        let quarter = changes.len() / 4;
        let largest = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
        let ends_falling = |values: &[f64]| values[3 * quarter..].is_sorted_by(|earlier, later| earlier > later);
        if changes.last().is_some_and(|&change| change < ROUNDING * (1.0 - damping)) {
            Self::Rounding
        } else if changes.len() as f64 * (1.0 - damping) < FEWEST_STEPS
            || largest(&changes[3 * quarter..]) < 0.5 * largest(&changes[2 * quarter..3 * quarter])
            || (ends_falling(variances) && variances[variances.len() - 1] < 0.999 * variances[3 * quarter])
            || (ends_falling(changes) && changes[changes.len() - 1] < 0.9 * changes[3 * quarter])
        {
            Self::Approaching
        } else {
            Self::Oscillating
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trend_tells_a_slow_approach_from_a_cycle() {
        let trend = |change: fn(f64) -> f64, variance: fn(f64) -> f64, damping| {
            let [changes, variances] = [change, variance].map(|at| Vec::from_iter((1..=100).map(|t| at(t.into()))));
            Trend::of(&changes, &variances, damping)
        };
        assert_eq!(trend(f64::recip, |_| 1.0, 0.0), Trend::Approaching);
        assert_eq!(trend(|t| (-0.1 * t).exp() * (2.0 + t.sin()), f64::cos, 0.0), Trend::Approaching);
        assert_eq!(trend(|t| 1e-4 * t, |t| 1.0 - 1e-3 * t, 0.0), Trend::Approaching);
        assert_eq!(trend(|t| 2.0 + t.sin(), f64::cos, 0.99), Trend::Approaching);
        assert_eq!(trend(|t| 2.0 + t.sin(), f64::cos, 0.0), Trend::Oscillating);
        assert_eq!(trend(|t| 1.0 + 1e-3 / t, |_| 1.0, 0.0), Trend::Oscillating);
        assert_eq!(trend(|_| 1e-16, |_| 1.0, 0.0), Trend::Rounding);
        assert_eq!(Trend::of(&[], &[], 0.0), Trend::Approaching);
    }
}
