//! What the points that differ only in N say together.

use crate::error::Result;
use crate::numeric::fit::{Line, power_law};
use crate::record::Record;
use crate::runner::job::{SizedSummary, Spec};
use crate::runner::report::{columns, significant};

/// The exponent of each mean and the job's own arrays, with the text that presents them.
pub fn analyse(spec: &dyn Spec, label: &str, points: &[SizedSummary]) -> Result<(Record, String)> {
    let mut record = Record::default();
    let mut lines = vec![["", "exponent", "95% from", "to"].map(String::from).to_vec()];
    let averages = points.iter().flat_map(|point| point.summary.iter()).filter(|(_, array)| array.axes.is_empty());
    let names =
        averages.filter_map(|(path, _)| path.strip_prefix("average/")).filter(|name| !name.ends_with("_stderr"));
    for name in names.collect::<std::collections::BTreeSet<_>>() {
        let (mean, stderr) = (format!("average/{name}"), format!("average/{name}_stderr"));
        let measured = points
            .iter()
            .map(|SizedSummary { n, summary: record }| (*n as f64, record.scalar(&mean), record.scalar(&stderr)));
        let Some(Line { slope, half_width }) = power_law(measured) else { continue };
        let (low, high) = (slope - half_width, slope + half_width);
        record.put_scalar(&format!("exponent/{name}"), &format!("slope of ln |{mean}| against ln N"), slope);
        record.put_scalar(&format!("exponent/{name}_low"), "lower end of the exponent's 95% interval", low);
        record.put_scalar(&format!("exponent/{name}_high"), "upper end of the exponent's 95% interval", high);
        if slope != 0.0 {
            lines.push(vec![name.into(), significant(slope, 3), significant(low, 3), significant(high, 3)]);
        }
    }
    let mut text = if lines.len() > 1 { format!("Powers of N {label}\n{}", columns(&lines)) } else { String::new() };
    if let Some((report, own)) = if points.is_empty() { None } else { spec.series(points)? } {
        text += &report.to_string();
        text.extend(report.warnings.iter().map(|warning| format!("warning: {warning}\n")));
        for (path, array) in own.iter() {
            let path = format!("series/{}", path.trim_start_matches("series/"));
            record.put(&path, &array.description, &array.axes, array.values.clone());
        }
    }
    Ok((record, text))
}
