//! The table that ends a run of `--onsager self-consistent` or `adaptive`.

use super::advice::is_beyond_at_line;
use super::observables_report::{add_beside, add_correlations, add_truth};
use super::quantities::{ENTROPY, INVERSIONS, MARGINAL, ONSAGER_SPREAD, OPPOSITE_STATE, RETRIEVAL_OVERLAP};
use super::spec::TapSpec;
use crate::job::semirandom::quantities::*;
use crate::quantity::{Quantity, Record};
use crate::runner::Report;
use crate::runner::report::significant;

/// An error of this size in m, or in V, draws a warning.
const LARGE_ERROR: f64 = 0.1;
/// An entropy per site below this is no rounding error.
const NEGATIVE_ENTROPY: f64 = -1e-3;

pub fn fill(report: &mut Report, spec: &TapSpec, summary: &Record) {
    add_beside(report, summary, &Q, &Q_STAR);
    add_beside(report, summary, &MEAN_MAGNETIZATION, &PREDICTED_MAGNETIZATION);
    report.add(summary, &RETRIEVAL_OVERLAP);
    add_beside(report, summary, &FREE_ENERGY, &PREDICTED_FREE_ENERGY);
    add_correlations(report, spec, summary);
    for quantity in [&ITERATIONS, &INVERSIONS, &TAP_RESIDUAL, &CURVATURE] {
        report.add(summary, quantity);
    }
    add_truth(report, spec, summary);
    add_doubts_of_state(report, spec, summary);
    add_doubts_of_approximation(report, summary);
    add_phase(report, spec, summary);
}

/// Whether the solution is the model's only state.
fn add_doubts_of_state(report: &mut Report, spec: &TapSpec, summary: &Record) {
    let has_start = spec.search.has_start();
    if let Some(solutions) = solutions_that_have(summary, &MARGINAL) {
        report.warnings.push(format!(
            "{solutions} a curvature below N^(-2/3), so the model is at or past a phase transition, where TAP's values \
             can be far off; a stronger --theta or a --start chooses one ordered state, and --truth checks it"
        ));
    }
    if let Some(solutions) = solutions_that_have(summary, &OPPOSITE_STATE) {
        let remark = format!(
            "{solutions} an opposite state of comparable or greater weight, so m is that of one ordered state, \
             and not the true ⟨σ⟩"
        );
        match has_start {
            true => report.notes.push(format!("From this start, {remark}.")),
            false => report.warnings.push(remark),
        }
    }
    if has_start && spec.search.anneal_from.is_some() {
        report
            .notes
            .push("The --start is for the first β of the annealing, where a model that is too hot forgets it.".into());
    }
}

/// Whether TAP describes that state.
fn add_doubts_of_approximation(report: &mut Report, summary: &Record) {
    if let Some(spread) = summary.find_mean(&ONSAGER_SPREAD).filter(|&spread| spread > LARGE_ERROR) {
        report.warnings.push(format!(
            "the rows of J are uneven, so one Onsager term for all sites is off by about {}; use --onsager adaptive",
            significant(spread, 2)
        ));
    }
    if let Some(entropy) = summary.find_mean(&ENTROPY).filter(|&entropy| entropy < NEGATIVE_ENTROPY) {
        let entropy = significant(entropy, 2);
        report.warnings.push(format!(
            "the entropy is {entropy}, and no true one is negative, so TAP does not describe this model"
        ));
    }
    let distance = summary.find_mean(&DISTANCE_TO_TRUTH).map(f64::sqrt);
    if let Some(distance) = distance.filter(|&distance| distance > LARGE_ERROR) {
        report.warnings.push(format!(
            "m is {} from the true ⟨σ⟩ in root mean square: the model has other states, which --anneal-from or a \
             --start may find, or it is too small or too strongly coupled for TAP",
            significant(distance, 2)
        ));
    }
}

/// What the replica-symmetric theory says of the phase.
fn add_phase(report: &mut Report, spec: &TapSpec, summary: &Record) {
    let Some(rate) = summary.find_number(&RATE) else { return };
    let beyond = is_beyond_at_line(spec, rate).then(|| significant(rate, 6));
    if spec.matrix.is_signed() {
        report.warnings.extend(beyond.map(|rate| {
            format!(
                "β is beyond the de Almeida-Thouless (AT) line, as the rate is {rate} > 1: the TAP equations have many \
                 solutions there, and neither one of them nor the replica-symmetric values are the true ones"
            )
        }));
    } else {
        let note = "The predicted values are those of a random matrix with the spectrum of J. The measured ones do not rest on them.";
        report.notes.push(note.into());
        report.notes.extend(beyond.map(|_| {
            "If your couplings are frustrated, the model may be a spin glass at this β, as that random matrix is. \
             Another --start then gives another solution."
                .into()
        }));
    }
}

/// The start of a sentence on the samples whose `flag` is 1, if there are any.
fn solutions_that_have(summary: &Record, flag: &Quantity) -> Option<String> {
    let share = summary.find_mean(flag).filter(|&share| share > 0.0)?;
    Some(if share < 1.0 {
        format!("{}% of the solutions have", (100.0 * share).ceil())
    } else {
        "the solution has".into()
    })
}
