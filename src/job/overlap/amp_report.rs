//! The report's rows and notes on AMP. Its advice follows from how the instances' runs ended.

use super::model_settings::ModelName;
use super::quantities::*;
use super::spec::OverlapSpec;
use crate::error::Result;
use crate::quantity::{Quantity, Record};
use crate::runner::report::significant;
use crate::runner::{Comparison, Report};

pub const FOR_A_FLAWED_DESIGN: &str = "use --method vamp or mcmc, which take any design, or centre and whiten it";
pub const FOR_ROUNDING: &str = "only rounding errors move it, so raise --tolerance";
pub const FOR_A_REAL_DESIGN: &str = "VAMP takes the singular vectors for random ones, so standardise the columns";

/// For a run that is still on its way.
pub fn for_an_approach(damping: f64) -> &'static str {
    if damping > 0.5 { "raise --iterations, or lower --damping" } else { "raise --iterations" }
}

/// For a run that oscillates or blows up. The share that a step takes in is halved.
pub fn for_an_oscillation(damping: f64) -> String {
    format!("try --damping {}", significant(0.5 + 0.5 * damping, 3).trim_end_matches('0'))
}

/// For a run whose residuals belie its variances.
pub fn for_a_misfit(spec: &OverlapSpec) -> &'static str {
    match (spec.is_matched(), &spec.instance, spec.model.model) {
        (false, ..) => "--student-snr is not the snr of the data",
        _ if spec.chooses_noise() && spec.noise.nu.is_some_and(|nu| nu <= 4.0) => {
            "entries with --nu up to 4 give the noise outliers of its own"
        }
        (true, None, _) => "that is an accident of a finite size, which a larger -n makes rarer",
        (true, Some(_), ModelName::Spiked | ModelName::Asymmetric) => "check --snr and --prior against the data",
        (true, Some(_), ModelName::Committee) => "check --rank and --prior against the data",
        (true, Some(_), _) => "check --noise, --snr and --prior against the data",
    }
}

/// What follows "AMP did so and so" for this share of the instances.
fn in_share(share: f64) -> String {
    if share == 1.0 { String::new() } else { format!(" in {}% of the instances", significant(100.0 * share, 2)) }
}

/// The damping that was given, or that VAMP has chosen on average.
pub fn damping(results: &Record, spec: &OverlapSpec) -> f64 {
    spec.amp.damping.or(results.find_mean(&DAMPING)).unwrap_or(0.0)
}

/// How the runs ended. A result of the first release tells only whether they converged.
fn add_endings(report: &mut Report, results: &Record, spec: &OverlapSpec) -> Result<()> {
    let share = |quantity: &Quantity| results.find_mean(quantity).filter(|&share| share > 0.0);
    let (name, damping) = (spec.algorithm(), damping(results, spec));
    let moving = 1.0 - results.number(&CONVERGED.average())?;
    if let Some(flawed) = share(&FLAWED_DESIGN) {
        let unsettled =
            if moving > 0.0 { format!(", and it did not settle{}", in_share(moving)) } else { String::new() };
        report.warnings.push(format!(
            "the design's mean or conditioning makes AMP's estimate and variance doubtful{}{unsettled}; {FOR_A_FLAWED_DESIGN}",
            in_share(flawed)
        ));
        if flawed == 1.0 {
            return Ok(());
        }
    }
    if moving > 0.0 && results.find_mean(&APPROACHING).is_none() {
        report.notes.push(format!("{name} was still moving at the last step{}.", in_share(moving)));
    }
    if let Some(share) = share(&APPROACHING) {
        let advice = for_an_approach(spec.amp.damping.unwrap_or(0.0));
        report
            .notes
            .push(format!("{name} was still on its way at the last step{}; {advice} to settle it.", in_share(share)));
    }
    if let Some(oscillating) = share(&OSCILLATING) {
        // Damping does not mend a model that is wrong.
        let may_be_wrong = spec.instance.is_some() || !spec.is_matched();
        let is_misfit = results.find_number(&DATA_MISFIT) == Some(1.0)
            || (may_be_wrong && share(&OVERCONFIDENT).is_some_and(|misfits| misfits >= oscillating));
        let advice = if is_misfit { String::new() } else { format!("; {}", for_an_oscillation(damping)) };
        report.warnings.push(format!(
            "{name} oscillated to the end{}, so its last iterate is no fixed point{advice}",
            in_share(oscillating)
        ));
    }
    for (quantity, size) in [(&OVERCONFIDENT, "larger"), (&UNDERCONFIDENT, "smaller")] {
        report.warnings.extend(share(quantity).map(|share| {
            format!(
                "{name}'s residuals are far {size} than its own variances claim{} (see /{}), so its estimate and variance \
                 are doubtful; {}",
                in_share(share),
                RESIDUAL_RATIO.path,
                for_a_misfit(spec)
            )
        }));
    }
    if let Some(added) = share(&ADDED_NOISE) {
        report.notes.push(format!(
            "To keep an estimate that was nearly exact, AMP added the noise that its residuals showed: a variance of {} \
             on top of --noise.",
            significant(added, 2)
        ));
    }
    Ok(())
}

/// `None` if state evolution predicts each step of the run.
pub fn why_only_the_end_is_predicted(results: &Record, spec: &OverlapSpec) -> Option<&'static str> {
    let aligned = results.find_mean(&ALIGNED).unwrap_or(0.0);
    if damping(results, spec) > 0.0 {
        Some("Damping slows the path, so state evolution predicts only where it ends.")
    } else if spec.model.is_regression() && aligned == 1.0 {
        Some("The estimate grew from a random start, so state evolution predicts only where it ends.")
    } else if spec.model.model == ModelName::Committee && aligned > 0.0 {
        Some("The step at which alike columns specialise is random, so only the end is predicted.")
    } else {
        None
    }
}

/// Nothing unless AMP has finished an instance.
pub fn add_amp(report: &mut Report, results: &Record, spec: &OverlapSpec) -> Result<()> {
    let Some(measured) = results.find(&OVERLAP_BY_STEP.average()).map(traces) else { return Ok(()) };
    let predicted = results.find(&PREDICTED_OVERLAP_BY_STEP).map(traces).unwrap_or_default();
    if let (Some(&last), Some(&expected)) = (measured.last(), predicted.last()) {
        report.row(format!("Tr Q, {} and state evolution", spec.algorithm()), last, f64::NAN, expected);
    }
    report.compare(format!("{} steps", spec.algorithm()), Comparison::of(results, &STEPS, 0));
    let gap = measured.iter().zip(&predicted).map(|(a, b)| (a - b).abs()).fold(f64::NAN, f64::max);
    let aligned = results.number(&ALIGNED.average())? > 0.0;
    if damping(results, spec) > 0.0 && spec.amp.damping.is_none() {
        let share = significant(damping(results, spec), 2);
        let only_the_end = if gap.is_nan() { "" } else { ", so state evolution predicts only where the path ends" };
        report.notes.push(format!("The damping adapted by itself, up to {share} on average{only_the_end}."));
    } else if let Some(reason) = why_only_the_end_is_predicted(results, spec) {
        report.notes.push(reason.into());
    } else if !gap.is_nan() {
        report.notes.push(format!("Over all steps, Tr Q stays within {} of state evolution.", significant(gap, 2)));
    }
    if aligned {
        report.notes.push(
            "A symmetry hides the signal, so the overlap and the MMSE are those of the aligned estimate: its \
             columns are permuted, flipped or rotated to fit the signal best."
                .into(),
        );
    }
    if spec.model.order > 2 && results.read(&REPLICA_OVERLAP.average())?.values.iter().all(|&entry| entry == 0.0) {
        report.notes.push(
            "A tensor of order 3 or more gives AMP nothing to start from: use --side or --start informed.".into(),
        );
    }
    add_endings(report, results, spec)
}
