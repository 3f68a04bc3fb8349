//! What a report says of the local-law checks.

use super::matrix_settings::MatrixSettings;
use super::quantities::*;
use crate::error::Result;
use crate::local_law::{LARGEST_RATIO, LARGEST_SHARE, MeanDeviation, deviation_exponent};
use crate::numeric::fit::PowerLaw;
use crate::quantity::{Quantity, Record};
use crate::runner::report::significant;
use crate::runner::{Comparison, Report, SizedSummary};

/// The check is a rule of thumb from this N on,
const LEAST_RELIABLE_N: f64 = 256.0;
/// and from this (λ − edge)·G(λ) on, which for the semicircle is λ = 2.1.
const LEAST_RELIABLE_GAP: f64 = 0.07;

/// What the field does for a matrix without random signs.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldSigns {
    /// The job has no field.
    Absent,
    /// A random one would stand in for the signs.
    Fixed,
    /// It is random or 0, so by a gauge transformation the signs make no difference.
    Symmetric,
}

/// It adds none if the run makes no checks.
pub fn add_deviation_rows(report: &mut Report, summary: &Record) -> Result<()> {
    if summary.find(&CHECKED_COLUMNS).is_none() {
        return Ok(());
    }
    report.add_against(summary, &RESOLVENT_DEVIATION, &TYPICAL_RESOLVENT)?;
    report.add_against(summary, &SQUARE_DEVIATION, &TYPICAL_SQUARE)
}

/// The verdict of the checks, and what else the user should know of the matrix.
pub fn add_verdict(report: &mut Report, summary: &Record, settings: &MatrixSettings, field: FieldSigns) -> Result<()> {
    if !settings.is_signed() && field != FieldSigns::Symmetric {
        let cure = if settings.matrix.is_some() {
            "unless it has them already, add --random-signs"
        } else {
            "leave out --no-signs"
        };
        let other_cure = match field {
            FieldSigns::Fixed => {
                ", or use --field random. Either changes the physical model, which --onsager adaptive solves as it is"
            }
            _ => "",
        };
        report
            .warnings
            .push(format!("the theorem needs J to carry random signs, which no check can see; {cure}{other_cure}"));
    }
    add_spike(report, summary, settings, field);
    if summary.find(&LAW_IS_SAMPLED).is_some() {
        report.notes.push("The eigenvalues of sample 0 stand in for this ensemble's spectral law.".into());
    }
    report.notes.extend(estimated_law(summary)?);
    let Some(passed) = summary.find_mean(&PASSED) else { return Ok(()) };
    let columns = summary.number(&CHECKED_COLUMNS)?;
    let seen =
        if columns < summary.number(&SIZE)? { format!("{columns} probed columns") } else { "all entries".into() };
    let figures = match [&RESOLVENT_RATIO, &SQUARE_RATIO].map(|ratio| summary.find_mean(ratio)) {
        [Some(resolvent), Some(square)] => {
            format!("on {seen}, the deviations are {resolvent:.2} and {square:.2} times those of Gaussian entries")
        }
        [Some(resolvent), None] => {
            format!("on {seen}, the resolvent deviation is {resolvent:.2} times that of Gaussian entries")
        }
        [None, _] => format!("on {seen}, the deviations cannot be compared with those of Gaussian entries"),
    };
    if passed == 1.0 {
        report.notes.push(format!("The local-law check passes: {figures}."));
    } else {
        let share = if passed > 0.0 { format!(" in {:.0}% of the samples", 100.0 * (1.0 - passed)) } else { "".into() };
        let top = summary.find_mean(&TOP_SHARE).map_or(String::new(), |top| {
            format!(", and one eigenvalue carries {}% of Tr M²", significant(100.0 * top, 2))
        });
        let limits = format!("the limits are {LARGEST_RATIO} times and {}%", 100.0 * LARGEST_SHARE);
        report.warnings.push(format!("the local-law check fails{share}: {figures}{top}; {limits}"));
        report.warnings.extend(diagnosis(summary)?);
    }
    Ok(())
}

/// The theory leaves a spike out. This says where that goes wrong.
fn add_spike(report: &mut Report, summary: &Record, settings: &MatrixSettings, field: FieldSigns) {
    let Some((outlier, overlap)) = summary.find_number(&OUTLIER).zip(summary.find_number(&OUTLIER_OVERLAP)) else {
        return;
    };
    if overlap > 0.0 {
        let [place, overlap] = [outlier, overlap].map(|value| significant(value, 6));
        report.notes.push(format!("The spike puts an outlier at {place}, with the squared overlap {overlap}."));
    }
    if let Some(lambda) = summary.find_number(&LAMBDA).filter(|&lambda| overlap > 0.0 && lambda <= outlier) {
        let lambda = significant(lambda, 6);
        report.warnings.push(format!("λ = {lambda} is not above the spike's outlier, so the theory does not apply"));
    }
    if settings.structure.has_flat_spike() && field != FieldSigns::Symmetric {
        let cure = "--spike-direction random gives it such signs";
        report.warnings.push(format!("the theorem needs J to carry random signs, which a flat spike lacks; {cure}"));
    }
}

/// What is known of the errors of a spectral law, if it is estimated.
fn estimated_law(summary: &Record) -> Result<Option<String>> {
    let stderr = summary.number(&CENTRE.stderr())?;
    if stderr == 0.0 {
        return Ok(None);
    }
    let with_error = |value: f64, error: f64| format!("{} ± {}", significant(value, 6), significant(error, 2));
    let centre = with_error(summary.number(&CENTRE)?, stderr);
    let Some((steps, edge_error)) = summary.find_number(&LANCZOS_STEPS).zip(summary.find_number(&EDGE_ERROR)) else {
        return Ok(Some(format!(
            "The spectral law is estimated from Lanczos runs of a fixed length: the centre is {centre}."
        )));
    };
    let edge = with_error(summary.number(&EDGE)?, edge_error);
    Ok(Some(format!(
        "The spectral law is estimated from Lanczos runs, which settled in {steps} steps: the centre is {centre}, and the edge {edge}."
    )))
}

/// Which condition fails on average, and what that means for the prediction; or why the check means little.
fn diagnosis(summary: &Record) -> Result<Vec<String>> {
    if summary.number(&SIZE)? < LEAST_RELIABLE_N {
        return Ok(vec![format!(
            "this check is unreliable for N below {LEAST_RELIABLE_N}, where semi-random matrices fail it too"
        )]);
    }
    if (summary.number(&LAMBDA)? - summary.number(&EDGE)?) * summary.number(&CENTRE)? < LEAST_RELIABLE_GAP {
        return Ok(vec![
            "this check is unreliable with λ so close to the spectrum, where the top eigenvalues dominate M".into(),
        ]);
    }
    let exceeds = |quantity: &Quantity, limit: f64| summary.find_mean(quantity).is_some_and(|mean| mean > limit);
    let findings = [
        (
            exceeds(&TOP_SHARE, LARGEST_SHARE),
            "condition (b) fails: one outlying eigenvalue carries over a quarter of Tr M², so the iterates can \
             grow along its eigenvector and state evolution does not apply",
        ),
        (summary.find_mean(&OPERATOR_NORM).is_none(), "condition (b) is untested: the operator norm has not settled"),
        (
            exceeds(&RESOLVENT_RATIO, LARGEST_RATIO),
            "condition (a) fails: M has localised entries, far above N^(-1/2), so an iterate is a sum of few terms \
             and need not be Gaussian",
        ),
        (
            exceeds(&SQUARE_RATIO, LARGEST_RATIO),
            "condition (c) or (d) fails: the rows of M are not nearly orthogonal and equally long, so the sites \
             are correlated or differ in variance",
        ),
    ];
    Ok(findings.into_iter().filter(|(holds, _)| *holds).map(|(_, finding)| finding.into()).collect())
}

/// The exponents of the deviations, over runs that differ in N.
pub fn series(points: &[SizedSummary]) -> Option<(Report, Record)> {
    let mut report = Report::new("Slopes of the local-law deviations over √ln N, against N".into());
    let mut record = Record::default();
    for (deviation, exponent) in [(&RESOLVENT_DEVIATION, &RESOLVENT_SLOPE), (&SQUARE_DEVIATION, &SQUARE_SLOPE)] {
        let means = points.iter().filter_map(|SizedSummary { n, summary }| {
            let Comparison { measured, stderr, .. } = Comparison::of(summary, deviation, 0);
            Some(MeanDeviation {
                n: *n as f64,
                columns: summary.find_number(&CHECKED_COLUMNS)?,
                mean: measured,
                stderr,
            })
        });
        let PowerLaw { slope, half_width } = deviation_exponent(means)?;
        record.store(exponent, &slope);
        let description = "half the width of the slope's 95% interval".into();
        record.store(&exponent.with_suffix("_half_width").described(description), &half_width);
        report.row(exponent.label, slope, half_width / 2.0, -0.5);
    }
    Some((report, record))
}
