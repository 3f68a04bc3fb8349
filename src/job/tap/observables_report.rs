//! The rows on the correlations and on the truth, which the reports of all Onsager terms share.

use super::quantities::*;
use super::spec::TapSpec;
use crate::job::semirandom::quantities::{
    DISTANCE_TO_TRUTH, PREDICTED_FREE_ENERGY, PREDICTED_MAGNETIZATION, Q_STAR, R_HAT, TRUE_FREE_ENERGY, TRUE_Q,
};
use crate::quantity::{PREDICTIONS, Quantity, Record};
use crate::runner::report::significant;
use crate::runner::{Comparison, Report};

/// Two susceptibilities that differ by less than this share are shown as one.
const NOTICEABLE: f64 = 1e-5;

/// A scalar's mean beside its prediction, as far as the run has either.
pub fn compared(summary: &Record, measured: &Quantity, predicted: &Quantity) -> Comparison {
    Comparison { predicted: summary.find_number(predicted).unwrap_or(f64::NAN), ..Comparison::of(summary, measured, 0) }
}

pub fn add_beside(report: &mut Report, summary: &Record, measured: &Quantity, predicted: &Quantity) {
    report.compare(measured.label, compared(summary, measured, predicted));
}

/// Whether θh is 0 at every site.
pub fn is_fieldless(summary: &Record) -> bool {
    summary.find_number(&PREDICTED_MAGNETIZATION) == Some(0.0)
}

/// Whether q* describes one of two opposite states.
pub fn breaks_symmetry(summary: &Record) -> bool {
    is_fieldless(summary) && summary.find_number(&Q_STAR) > Some(0.0)
}

fn susceptibilities_differ(summary: &Record) -> bool {
    let [fixed, full] = [&SUSCEPTIBILITY, &FULL_SUSCEPTIBILITY].map(|quantity| summary.find_mean(quantity));
    fixed.zip(full).is_some_and(|(fixed, full)| (fixed - full).abs() > NOTICEABLE * fixed.abs())
}

/// What the report sets beside the average of this name. A true value shares the prediction of TAP's.
pub fn prediction_for(summary: &Record, average: &str) -> Option<f64> {
    let is = |quantity: &Quantity| average == quantity.average().name();
    if (is(&TRUE_Q) && breaks_symmetry(summary)) || (is(&SUSCEPTIBILITY) && susceptibilities_differ(summary)) {
        None
    } else if is(&FULL_SUSCEPTIBILITY) {
        summary.find_number(&PREDICTED_SUSCEPTIBILITY)
    } else {
        summary.find_number(&PREDICTIONS.with_suffix(average.trim_start_matches("truth_")))
    }
}

pub fn add_correlations(report: &mut Report, spec: &TapSpec, summary: &Record) {
    if !spec.correlations {
        return;
    }
    add_beside(report, summary, &ENERGY, &PREDICTED_ENERGY);
    add_beside(report, summary, &ENTROPY, &PREDICTED_ENTROPY);
    let note =
        "χ sums the covariance, in which the Onsager term stays fixed. In a field of one sign that term answers too";
    if susceptibilities_differ(summary) {
        report.add(summary, &SUSCEPTIBILITY);
        add_beside(report, summary, &FULL_SUSCEPTIBILITY, &PREDICTED_SUSCEPTIBILITY);
        report.notes.push(format!("{note}, and the full susceptibility includes that."));
    } else {
        add_beside(report, summary, &SUSCEPTIBILITY, &PREDICTED_SUSCEPTIBILITY);
    }
    if summary.find_mean(&SUSCEPTIBILITY).is_some() && !spec.search.has_own_term() && !is_fieldless(summary) {
        report.notes.push(format!("{note}, as the prediction and --onsager self-consistent take into account."));
    }
    add_beside(report, summary, &SPIN_GLASS_SUSCEPTIBILITY, &PREDICTED_SPIN_GLASS_SUSCEPTIBILITY);
    if let Some(error) = summary.find_mean(&PROBE_ERROR).filter(|&error| error > 0.0) {
        let error = significant(error, 2);
        report.notes.push(format!(
            "The covariance is not stored. Probes give each sample's spin-glass susceptibility to ± {error}."
        ));
    }
}

pub fn add_truth(report: &mut Report, spec: &TapSpec, summary: &Record) {
    if spec.truth.method().is_none() {
        return;
    }
    if breaks_symmetry(summary) {
        report.add(summary, &TRUE_Q);
        let note = "Without a field the true ⟨σ⟩ is 0 by symmetry, whereas q* and TAP's m describe one of two opposite states.";
        report.notes.push(note.into());
    } else {
        add_beside(report, summary, &TRUE_Q, &Q_STAR);
    }
    add_beside(report, summary, &TRUE_FREE_ENERGY, &PREDICTED_FREE_ENERGY);
    add_beside(report, summary, &TRUE_ENERGY, &PREDICTED_ENERGY);
    add_beside(report, summary, &TRUE_ENTROPY, &PREDICTED_ENTROPY);
    add_beside(report, summary, &TRUE_SUSCEPTIBILITY, &PREDICTED_SUSCEPTIBILITY);
    add_beside(report, summary, &TRUE_SPIN_GLASS_SUSCEPTIBILITY, &PREDICTED_SPIN_GLASS_SUSCEPTIBILITY);
    report.add(summary, &Q_SQUARED);
    let pooled = |quantity: &Quantity| summary.find_number(quantity).unwrap_or(f64::NAN);
    let [stderr, count] = [POOLED_BINDER.stderr(), POOLED_BINDER.count()].map(|beside| pooled(&beside));
    report.compare(BINDER.label, Comparison { measured: pooled(&POOLED_BINDER), stderr, count, predicted: f64::NAN });
    report.add(summary, &DISTANCE_TO_TRUTH);
    report.add(summary, &R_HAT);
    report.warnings.extend(spec.truth.mixing_warning(summary));
}
