//! The means over samples, and the reading of them for a report.

use crate::record::{Averages, Record};
use crate::runner::report::Report;
use crate::store::sample::Sample;

/// The means over samples of the statistics, the checks and the comparison with the truth.
pub fn averages(samples: &mut dyn Iterator<Item = Sample>) -> Record {
    let mut averages = Averages::default();
    for sample in samples {
        averages.add(&sample.record, "statistics");
        averages.add(&sample.record, "local_law");
        averages.add(&truth_scalars(&sample.record), "truth");
    }
    averages.into_record()
}

/// The mean and standard error of `average/NAME` at a flat index; NaN where there is none.
pub fn average(summary: &Record, name: &str, index: usize) -> (f64, f64) {
    let at = |suffix: &str| summary.values(&format!("average/{name}{suffix}")).get(index).copied().unwrap_or(f64::NAN);
    (at(""), at("_stderr"))
}

/// Adds a row for `average/NAME` beside `theory/NAME`, unless it was not measured.
pub fn add_row(report: &mut Report, summary: &Record, label: &str, name: &str) {
    let ((measured, stderr), predicted) = (average(summary, name, 0), summary.scalar(&format!("theory/{name}")));
    if !(measured.is_nan() && predicted.is_nan()) {
        report.row(label, measured, stderr, predicted);
    }
}

/// A sample's scalars of the truth, as `truth/truth_NAME`, so that their means do not clash with TAP's.
fn truth_scalars(record: &Record) -> Record {
    let mut renamed = Record::default();
    for (path, array) in record.iter().filter(|(path, array)| array.axes.is_empty() && !path.ends_with("_stderr")) {
        if let Some(name) = path.strip_prefix("truth/") {
            renamed.put_scalar(&format!("truth/truth_{name}"), &array.description, array.values[0]);
        }
    }
    renamed
}
