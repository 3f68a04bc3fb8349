//! The local-law checks, as arrays and as a report.

use super::matrix_settings::MatrixSettings;
use super::summary::{add_row, average};
use crate::ensemble::ResolventMoments;
use crate::ensemble::user::{SPECTRUM_PROBES, SPECTRUM_STEPS};
use crate::local_law::{Deviations, LARGEST_RATIO, LARGEST_SHARE, LocalLaw, MeanDeviation, deviation_exponent};
use crate::numeric::fit::Line;
use crate::record::Record;
use crate::runner::job::SizedSummary;
use crate::runner::report::{Report, significant};

/// What the checks are compared with.
pub fn theory(moments: &ResolventMoments, n: usize, columns: usize) -> Record {
    let mut record = Record::default();
    let Deviations { resolvent, square } = Deviations::typical(moments, n, columns);
    record.put_scalar("theory/resolvent_deviation", "the resolvent deviation expected of Gaussian entries", resolvent);
    record.put_scalar("theory/square_deviation", "the square deviation expected of Gaussian entries", square);
    record.put_scalar("theory/checked_columns", "the columns of M that the checks see", columns as f64);
    record.put_scalar("theory/n", "N", n as f64);
    record
}

pub fn put(law: &LocalLaw, record: &mut Record) {
    let values = [
        (
            "resolvent_deviation",
            "largest entry of X − G(λ)I, where X is the resolvent, or J without λ",
            law.deviations.resolvent,
        ),
        ("square_deviation", "largest entry of X² + G′(λ)I", law.deviations.square),
        ("resolvent_ratio", "resolvent deviation over that of Gaussian entries", law.ratios.resolvent),
        ("square_ratio", "square deviation over that of Gaussian entries", law.ratios.square),
        ("max_entry", "condition (a): largest entry of M", law.max_entry),
        ("operator_norm", "condition (b): operator norm of M", law.operator_norm),
        ("gram_off_diagonal", "condition (c): largest off-diagonal entry of M²", law.gram_off_diagonal),
        ("gram_diagonal", "condition (d): largest distance of a diagonal entry of M² from σ_ψ²", law.gram_diagonal),
        ("top_share", "share of Tr M² that the largest eigenvalue carries", law.top_share),
        ("passed", "1 if both ratios are at most 2.5 and the top share at most 1/4, else 0", f64::from(law.passed())),
    ];
    values
        .into_iter()
        .for_each(|(name, description, value)| record.put_scalar(&format!("local_law/{name}"), description, value));
}

pub fn add_deviation_rows(report: &mut Report, summary: &Record) {
    add_row(report, summary, "resolvent deviation", "resolvent_deviation");
    add_row(report, summary, "square deviation", "square_deviation");
}

/// The verdict of the checks, and what else the user should know of the matrix. `has_random_field`
/// says whether a random field stands in for the matrix's signs.
pub fn add_verdict(report: &mut Report, summary: &Record, settings: &MatrixSettings, has_random_field: bool) {
    let unused = settings.unused();
    if !unused.is_empty() {
        report.warnings.push(format!("{} has no use for {}", settings.describe(), unused.join(", ")));
    }
    if !settings.is_signed() && !has_random_field {
        let cure = if settings.matrix.is_some() { "add --random-signs" } else { "leave out --no-signs" };
        report.warnings.push(format!(
            "the theorem needs J to carry random signs, which no check can see; unless it has them already, \
             {cure}, or use tap with --field random"
        ));
    }
    if summary.scalar("theory/centre_stderr") > 0.0 {
        report.notes.push(format!(
            "The spectral law is estimated from {SPECTRUM_PROBES} Lanczos runs of {SPECTRUM_STEPS} steps: the centre is {} ± {}.",
            significant(summary.scalar("theory/centre"), 6),
            significant(summary.scalar("theory/centre_stderr"), 2)
        ));
    }
    let mean = |name: &str| average(summary, name, 0).0;
    let (columns, n) = (summary.scalar("theory/checked_columns"), summary.scalar("theory/n"));
    let seen = if columns < n { format!("{columns} probed columns") } else { "all entries".into() };
    let ratios = ["resolvent_ratio", "square_ratio"]
        .map(mean)
        .map(|ratio| if ratio.is_nan() { "–".into() } else { format!("{ratio:.2}") });
    let figures =
        format!("on {seen}, the deviations are {} and {} times those of Gaussian entries", ratios[0], ratios[1]);
    match mean("passed") {
        1.0 => report.notes.push(format!("The local-law check passes: {figures}.")),
        passed if passed < 1.0 => {
            let share =
                if passed > 0.0 { format!(" in {:.0}% of the samples", 100.0 * (1.0 - passed)) } else { String::new() };
            report.warnings.push(format!("the local-law check fails{share}: {figures}"));
            report.warnings.extend(diagnosis(summary, n));
        }
        _ => {}
    }
}

/// Which condition fails, and what that means for the prediction.
fn diagnosis(summary: &Record, n: f64) -> Vec<String> {
    let mean = |name: &str| average(summary, name, 0).0;
    let near_edge = summary.scalar("theory/lambda") - summary.scalar("theory/edge") < 0.1;
    let findings = [
        (
            mean("top_share") > LARGEST_SHARE,
            "condition (b) fails: one outlying eigenvalue carries over a quarter of Tr M², so the iterates can \
             grow along its eigenvector and state evolution does not apply",
        ),
        (
            mean("resolvent_ratio") > LARGEST_RATIO,
            "condition (a) fails: M has localised entries, far above N^(-1/2), so an iterate is a sum of few terms \
             and need not be Gaussian",
        ),
        (
            mean("square_ratio") > LARGEST_RATIO,
            "condition (c) or (d) fails: the rows of M are not nearly orthogonal and equally long, so the sites \
             are correlated or differ in variance",
        ),
        (n < 256.0 || near_edge, "this check is unreliable for N below 256, or λ within 0.1 of the spectrum"),
    ];
    findings.into_iter().filter(|finding| finding.0).map(|finding| finding.1.to_string()).collect()
}

/// The exponents of the deviations, over runs that differ in N.
pub fn series(points: &[SizedSummary]) -> Option<(Report, Record)> {
    let title = "Slopes of the local-law deviations over √ln N, against N".into();
    let (mut report, mut record) = (Report { title, ..Report::default() }, Record::default());
    for name in ["resolvent", "square"] {
        let means = points.iter().map(|SizedSummary { n, summary }| {
            let (mean, stderr) = average(summary, &format!("{name}_deviation"), 0);
            MeanDeviation { n: *n as f64, columns: summary.scalar("theory/checked_columns"), mean, stderr }
        });
        let Line { slope, half_width } = deviation_exponent(means)?;
        record.put_scalar(
            &format!("{name}_slope"),
            &format!("slope of ln({name} deviation/√ln N) against ln N"),
            slope,
        );
        record.put_scalar(
            &format!("{name}_slope_half_width"),
            "half the width of the slope's 95% interval",
            half_width,
        );
        report.row(format!("{name} deviation"), slope, half_width / 2.0, -0.5);
    }
    Some((report, record))
}
