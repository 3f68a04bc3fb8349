//! The jobs on semi-random matrices: `tap`, `amp` and `local-law`.

mod amp;
mod checks;
mod field;
mod flags;
mod iterates;
mod local_law;
mod matrices;
mod tap;
mod tap_report;
mod truth;

pub use amp::AMP;
pub use local_law::LOCAL_LAW;
pub use tap::TAP;

use crate::record::{Averages, Record};
use crate::store::sample::Sample;

/// The means over samples of the statistics, the checks and the comparison with the truth.
fn averages(samples: &mut dyn Iterator<Item = Sample>) -> Record {
    let mut averages = Averages::default();
    for sample in samples {
        averages.add(&sample.record, "statistics");
        averages.add(&sample.record, "local_law");
        averages.add(&truth::scalars(&sample.record), "truth");
    }
    averages.into_record()
}

/// The mean and standard error of `average/NAME` at a flat index; NaN where there is none.
fn average(summary: &Record, name: &str, index: usize) -> (f64, f64) {
    let at = |suffix: &str| summary.values(&format!("average/{name}{suffix}")).get(index).copied().unwrap_or(f64::NAN);
    (at(""), at("_stderr"))
}

/// Adds a row for `average/NAME` beside `theory/NAME`, unless it was not measured.
fn add_row(report: &mut crate::runner::report::Report, summary: &Record, label: &str, name: &str) {
    let ((measured, stderr), predicted) = (average(summary, name, 0), summary.scalar(&format!("theory/{name}")));
    if !(measured.is_nan() && predicted.is_nan()) {
        report.row(label, measured, stderr, predicted);
    }
}

/// Such as "TAP on sk (gaussian entries): N = 1024, β = 1, 8 samples".
fn title(
    job: &str,
    matrix: &flags::MatrixSettings,
    sampling: &crate::runner::job::Sampling,
    parameters: &str,
) -> String {
    let size = sampling.n.map_or(String::new(), |n| format!("N = {n}, "));
    let samples = if sampling.samples > 1 && !sampling.theory_only {
        format!(", {} samples", sampling.samples)
    } else {
        String::new()
    };
    format!("{job} on {}: {size}{parameters}{samples}", matrix.describe())
}
