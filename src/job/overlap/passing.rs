//! What AMP and VAMP share: the plan of a run, and its record.

use super::quantities::{AMP_RUN, CHANGE, OBSERVABLES, OVERLAP_BY_STEP, START_STEPS, of_factor, record_factors};
use super::spec::{AmpSettings, OverlapSpec};
use crate::bayes::amp_observables::{change_by_step, overlap_by_step};
use crate::bayes::message_passing::{AmpPlan, AmpRun, StopReason};
use crate::bayes::observables::Observables;
use crate::bayes::replica::branches::AmpStart;
use crate::error::{Result, require};
use crate::model::Model;
use crate::quantity::Record;
use std::ops::Range;

const DEFAULT_STEPS: usize = 200;
const DEFAULT_TOLERANCE: f64 = 1e-6;
/// Parameters that are learned swing unless the steps keep this share.
pub const LEARNING_DAMPING: f64 = 0.3;
/// The mean of a prior that is below this counts as 0.
const CENTRED: f64 = 1e-12;
/// The entries of Q that one instance may keep over all its steps.
const MOST_KEPT: usize = 1 << 22;

pub fn steps(settings: &AmpSettings) -> usize {
    settings.iterations.unwrap_or(DEFAULT_STEPS)
}

/// Checks the settings that no model bears on, and fills in their defaults. VAMP keeps `least_damping` if it adapts.
pub fn checked_plan(settings: &AmpSettings, is_vamp: bool, least_damping: f64, most_steps: usize) -> Result<AmpPlan> {
    let steps = steps(settings);
    require!(steps <= most_steps, "--iterations can be at most {most_steps} here");
    let damping = settings.damping.unwrap_or(least_damping);
    require!((0.0..1.0).contains(&damping), "--damping must be at least 0 and below 1, not {damping}");
    let tolerance = settings.tolerance.unwrap_or(DEFAULT_TOLERANCE);
    require!(tolerance > 0.0 && tolerance.is_finite(), "--tolerance must be above 0, not {tolerance}");
    let adapts = is_vamp && settings.damping.is_none();
    Ok(AmpPlan { is_vamp, start: AmpStart::Prior, steps, damping, adapts, tolerance })
}

/// That of AMP or of VAMP.
pub fn plan(spec: &OverlapSpec, model: &Model, has_side_channel: bool) -> Result<AmpPlan> {
    let most_steps = MOST_KEPT / (model.components().pow(2) * model.ratios.len()).max(64);
    let least_damping = if spec.is_vamp() && !spec.amp.learn.is_empty() { LEARNING_DAMPING } else { 0.0 };
    let plan = checked_plan(&spec.amp, spec.is_vamp(), least_damping, most_steps)?;
    let is_matrix = model.tensor().is_some_and(|tensor| tensor.order == 2);
    let stays_at_zero = model.has_even_channel()
        && model.hidden.is_empty()
        && model.priors[0].mean().iter().all(|mean| mean.abs() < CENTRED);
    let needs_a_start = (is_matrix || stays_at_zero) && !has_side_channel;
    let start = match spec.amp.start.unwrap_or(if needs_a_start { AmpStart::Spectral } else { AmpStart::Prior }) {
        // OAMP has the outlier in every step.
        AmpStart::Spectral if is_matrix && spec.is_vamp() => AmpStart::Prior,
        start => start,
    };
    require!(
        is_matrix || needs_a_start || start != AmpStart::Spectral,
        "--start spectral needs a spiked matrix: a tensor of order 2; or an even channel, a centred prior and no side channel"
    );
    Ok(AmpPlan { start, ..plan })
}

/// That of one instance.
pub fn plan_for(spec: &OverlapSpec, model: &Model, has_side_channel: bool, has_signal: bool) -> Result<AmpPlan> {
    let plan = plan(spec, model, has_side_channel)?;
    require!(
        has_signal || plan.start != AmpStart::Informed,
        "--start informed needs the signal, which the instance lacks"
    );
    Ok(plan)
}

/// How a run has ended, if that fails it. `tolerance` is the one that was given, and `is_lost` says that it had to settle.
pub fn ending(run: &AmpRun, plan: AmpPlan, tolerance: Option<f64>, is_lost: bool) -> Option<String> {
    match (run.status, tolerance) {
        (StopReason::Diverged, _) => {
            Some(format!("diverged at step {}, and the iterate before it is kept", run.changes.len() + 1))
        }
        (StopReason::OutOfSteps, Some(tolerance)) => {
            Some(format!("did not reach --tolerance {tolerance:e} in {} steps", plan.steps))
        }
        _ => is_lost.then(|| format!("did not settle in {} steps", plan.steps)),
    }
}

/// What AMP and VAMP both store of a run, whose studied `blocks` have these `observables`.
pub fn record(
    run: &AmpRun,
    observables: &[Observables],
    blocks: Range<usize>,
    start_steps: usize,
    plan: AmpPlan,
) -> Record {
    let mut record = record_factors(&OBSERVABLES, observables);
    record.merge(AMP_RUN.record(run));
    record.store(&START_STEPS, &start_steps);
    record.store(&CHANGE, &change_by_step(run, plan.steps));
    for (factor, block) in blocks.enumerate() {
        record.store(&of_factor(&OVERLAP_BY_STEP, factor), &overlap_by_step(run, block, plan.steps));
    }
    record
}
