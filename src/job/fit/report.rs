//! What `fit` prints: the learned parameters, the coefficients, and the first predictions.

use super::quantities::*;
use super::spec::FitSpec;
use crate::error::Result;
use crate::job::overlap::quantities::{APPROACHING, LEARNED_DENSITY, LEARNED_NOISE, LEARNED_SNR, OVERCONFIDENT, STEPS};
use crate::quantity::{Quantity, Record};
use crate::runner::report::{columns, significant};
use crate::runner::{Comparison, Report};

/// Of more coefficients than these, the ones that stand out most are printed.
const MOST_COEFFICIENTS: usize = 40;
const MOST_PREDICTIONS: usize = 10;
/// Below this density, the coefficients are far from equally uncertain, as VAMP takes them to be.
const SPARSE: f64 = 0.7;

fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let lines: Vec<Vec<String>> =
        [headings.iter().map(ToString::to_string).collect()].into_iter().chain(rows).collect();
    columns(&lines).trim_end().into()
}

fn coefficients(results: &Record) -> Result<Vec<String>> {
    let values = |quantity: &Quantity| results.read(&quantity.average()).map(|array| &array.values);
    let (means, variances, inclusions) = (values(&COEFFICIENT)?, values(&COEFFICIENT_VARIANCE)?, values(&INCLUSION)?);
    let names = column_names(results);
    let varying = &results.read(&VARYING)?.values;
    let mut shown: Vec<usize> = (0..means.len()).filter(|&column| varying[column] == 1.0).collect();
    let (fitted, prominence) = (shown.len(), |column: usize| means[column].powi(2) / variances[column]);
    shown.sort_by(|&a, &b| prominence(b).total_cmp(&prominence(a)));
    shown.truncate(MOST_COEFFICIENTS);
    shown.sort_unstable();
    let row = |name: String, mean: f64, variance: f64, inclusion: String| {
        vec![name, significant(mean, 5), significant(variance.sqrt(), 2), inclusion]
    };
    let intercept = row("intercept".into(), values(&INTERCEPT)?[0], values(&INTERCEPT_VARIANCE)?[0], String::new());
    let rows = shown.iter().map(|&column| {
        let name = names.get(column).map_or(format!("column {}", column + 1), ToString::to_string);
        row(name, means[column], variances[column], format!("{:.3}", inclusions[column]))
    });
    let mut notes =
        vec![table(&["", "coefficient", "std. deviation", "P(not 0)"], [intercept].into_iter().chain(rows))];
    if shown.len() < fitted {
        notes.push(format!(
            "These {} of {fitted} stand out most; -o FILE stores all, in /{}.",
            shown.len(),
            COEFFICIENT.path
        ));
    }
    Ok(notes)
}

fn predictions(results: &Record) -> Vec<String> {
    let [Some(means), Some(variances)] =
        [&PREDICTION, &PREDICTION_VARIANCE].map(|quantity| results.find(&quantity.average()))
    else {
        return Vec::new();
    };
    let is_label = results.find(&LARGER_LABEL).is_some();
    let rows = means.values.iter().zip(&variances.values).zip(1..=MOST_PREDICTIONS).map(|((&mean, variance), row)| {
        vec![
            format!("new row {row}"),
            significant(mean, 5),
            if is_label { String::new() } else { significant(variance.sqrt(), 3) },
        ]
    });
    let mut notes = vec![table(&["", if is_label { "probability" } else { "prediction" }, "std. deviation"], rows)];
    if means.values.len() > MOST_PREDICTIONS {
        notes.push(format!(
            "These are the first of {}; -o FILE stores all, in /{}.",
            means.values.len(),
            PREDICTION.path
        ));
    }
    notes
}

/// `results` holds the arrays without a sample axis.
pub fn report(spec: &FitSpec, results: &Record) -> Result<Report> {
    let (rows, columns) = (results.number(&ROWS)?, results.read(&VARYING)?.values.len());
    let mut report = Report::new(format!("fit: {rows} rows, {columns} columns, prior {}", spec.prior));
    // Two labels fix the noise at 1, and a channel that is random by itself has none.
    if results.find(&LARGER_LABEL).is_none() && results.find_mean(&LEARNED_NOISE) != Some(0.0) {
        report.add(results, &LEARNED_NOISE);
    }
    for quantity in [&LEARNED_SNR, &LEARNED_DENSITY, &LOG_EVIDENCE] {
        report.add(results, quantity);
    }
    report.compare("VAMP steps", Comparison::of(results, &STEPS, 0));
    report.notes.extend(coefficients(results)?.into_iter().chain(predictions(results)));
    if results.find_mean(&LEARNED_DENSITY).is_some_and(|density| density < SPARSE) {
        report.notes.push(
            "The fit is sparse, so the standard deviations may be too small if the columns that matter are correlated, or if the \
             labels are nearly separable; --prior gaussian gives safer ones."
                .into(),
        );
    }
    let warnings = [
        (&APPROACHING, "VAMP was still on its way at the last step; raise --iterations to settle it"),
        (&OVERCONFIDENT, "the residuals are far larger than the channel allows, so the uncertainties are too small"),
        (
            &SEPARABLE,
            "a plane separates the two labels, so the size of the coefficients rests on the prior more than on the data",
        ),
    ];
    let held = warnings.into_iter().filter(|(quantity, _)| results.find_mean(quantity) == Some(1.0));
    report.warnings.extend(held.map(|(_, warning)| warning.into()));
    Ok(report)
}
