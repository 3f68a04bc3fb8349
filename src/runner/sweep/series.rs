//! What the points that differ only in N say together.

use super::quantities::EXPONENT;
use crate::error::Result;
use crate::numeric::fit::{PowerLaw, power_law};
use crate::numeric::statistics::Estimate;
use crate::quantity::{AVERAGES, Record};
use crate::runner::job::{SizedSummary, Spec};
use crate::runner::report::{columns, significant};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct SeriesAnalysis {
    /// The exponent of each mean, and the job's own arrays.
    pub record: Record,
    /// What presents them.
    pub text: String,
}

/// `doubtful` lists the sizes whose points have warnings or failed samples.
pub fn analyse(spec: &dyn Spec, label: &str, points: &[SizedSummary], doubtful: &[usize]) -> Result<SeriesAnalysis> {
    let mut record = Record::default();
    let mut lines = vec![["", "exponent", "95% from", "to"].map(String::from).to_vec()];
    let averages = points.iter().flat_map(|point| point.summary.members(&AVERAGES));
    let scalars: BTreeSet<_> = averages.filter(|(_, array)| array.axes.is_empty()).map(|(name, _)| name).collect();
    let power_laws = spec.power_laws();
    for name in scalars {
        let mean = AVERAGES.with_suffix(name);
        let measured = points.iter().filter_map(|SizedSummary { n, summary }| {
            Some((
                *n as f64,
                Estimate { value: summary.find_number(&mean)?, stderr: summary.find_number(&mean.stderr())? },
            ))
        });
        let should_have_one = power_laws.iter().any(|quantity| quantity.average().path == mean.path);
        let fit = if should_have_one { power_law(measured) } else { None };
        let PowerLaw { slope, half_width } = fit.unwrap_or(PowerLaw { slope: f64::NAN, half_width: f64::NAN });
        let (low, high) = (slope - half_width, slope + half_width);
        let exponent = EXPONENT.with_suffix(name);
        record.store(&exponent.described(format!("slope of ln |{}| against ln N", mean.path)), &slope);
        record.store(&exponent.with_suffix("_low").described("lower end of the exponent's 95% interval".into()), &low);
        record
            .store(&exponent.with_suffix("_high").described("upper end of the exponent's 95% interval".into()), &high);
        if fit.is_some() {
            lines.push(vec![name.into(), significant(slope, 3), significant(low, 3), significant(high, 3)]);
        }
    }
    let mut text = if lines.len() > 1 { format!("Powers of N {label}\n{}", columns(&lines)) } else { String::new() };
    if let Some((report, own)) = if points.is_empty() { None } else { spec.series(points)? } {
        if text.is_empty() && !label.is_empty() {
            text = format!("Series {label}\n");
        }
        text += &report.to_string();
        text.extend(report.warnings.iter().map(|warning| format!("warning: {warning}\n")));
        record.merge(own);
    }
    if !text.is_empty() && !doubtful.is_empty() {
        let sizes = doubtful.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        text += &format!("warning: these slopes rest on points with warnings or failed samples, at N = {sizes}\n");
    }
    Ok(SeriesAnalysis { record, text })
}
