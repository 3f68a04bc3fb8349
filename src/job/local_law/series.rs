//! The powers of N in the deviations at complex z, over runs that differ in N.

use super::quantities::*;
use super::report::{compared, shown_points};
use crate::ensemble::Parameter;
use crate::error::Result;
use crate::job::semirandom::matrix_settings::MatrixSettings;
use crate::job::semirandom::quantities::CHECKED_COLUMNS;
use crate::local_law::prediction::TheoremSlopes;
use crate::local_law::{MeanDeviation, deviation_exponent};
use crate::numeric::fit::{PowerLaw, power_law};
use crate::numeric::statistics::Estimate;
use crate::quantity::Record;
use crate::runner::report::columns;
use crate::runner::{Comparison, Report, SizedSummary};

/// A larger grid is shown in part.
const MOST_POINTS: usize = 8;

/// Of one deviation at one point of the grid. NaN where there is none.
struct Slopes {
    measured: PowerLaw,
    theorem: f64,
    /// Over the same N. Its terms of higher order fade slowly.
    prediction: f64,
}

impl Slopes {
    fn fit(runs: &[SizedSummary], kind: &DeviationKind, index: usize, theorem: TheoremSlopes) -> Self {
        let fit = |value: fn(Comparison) -> Estimate| {
            let points =
                runs.iter().map(|run| (run, value(compared(&run.summary, kind.deviation, kind.prediction, index))));
            let fitted = if kind.is_maximum {
                deviation_exponent(points.filter_map(|(run, Estimate { value, stderr })| {
                    let columns = run.summary.find_number(&CHECKED_COLUMNS)?;
                    Some(MeanDeviation { n: run.n as f64, columns, mean: value, stderr })
                }))
            } else {
                power_law(points.map(|(run, estimate)| (run.n as f64, estimate)))
            };
            fitted.unwrap_or(PowerLaw { slope: f64::NAN, half_width: f64::NAN })
        };
        Self {
            measured: fit(|Comparison { measured, stderr, .. }| Estimate { value: measured, stderr }),
            theorem: (kind.theorem_slope)(theorem),
            prediction: fit(|comparison| Estimate::exact(comparison.predicted)).slope,
        }
    }
}

/// The theorems' slopes are for entries of the order 1/√N, with all moments.
fn has_theorem(matrix: &MatrixSettings) -> bool {
    let is_sparse = matrix.structure.band.is_some() || matrix.structure.degree.is_some();
    !(matrix.has_heavy_tails() || (is_sparse && matrix.uses(Parameter::Variances)))
}

pub fn slopes(matrix: &MatrixSettings, runs: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
    let [first, .., last] = runs else { return Ok(None) };
    let (first_grid, grid) = (grid_of(&first.summary)?, grid_of(&last.summary)?);
    let gamma = |index: usize| grid.eta_exponent(index, &first_grid, last.n as f64 / first.n as f64);
    let theorem = |index: usize| match last.summary.entry(&DENSITY_EXPONENT, index) {
        Ok(exponent) if has_theorem(matrix) && !exponent.is_nan() => TheoremSlopes::new(gamma(index), exponent),
        _ => TheoremSlopes::UNKNOWN,
    };
    let fitted = DEVIATIONS
        .each_ref()
        .map(|kind| Vec::from_iter((0..grid.len()).map(|index| Slopes::fit(runs, kind, index, theorem(index)))));
    let mut record = Record::default();
    for (DeviationKind { slope, .. }, slopes) in DEVIATIONS.iter().zip(&fitted) {
        record.store(slope, &grid.table(slopes.iter().map(|slopes| slopes.measured.slope)));
        let mut store_beside = |suffix: &str, description: &str, of: fn(&Slopes) -> f64| {
            record.store(&slope.with_suffix(suffix).described(description.into()), &grid.table(slopes.iter().map(of)));
        };
        store_beside("_half_width", "half the width of the slope's 95% interval", |slopes| slopes.measured.half_width);
        store_beside("_theorem", "the slope as N grows, by the local law", |slopes| slopes.theorem);
        store_beside("_prediction", "the slope of the prediction over the same N", |slopes| slopes.prediction);
    }
    let mut lines = vec![["", "E", "η", "slope", "± (95%)", "theorem", "prediction"].map(String::from).to_vec()];
    let (shown, rest) = shown_points(&grid, MOST_POINTS, 2);
    for index in shown {
        let [energy, eta] = grid.cells_in_series(index, gamma(index));
        for (kind, slopes) in DEVIATIONS.iter().zip(&fitted) {
            let Slopes { measured, theorem, prediction } = slopes[index];
            let cell = |value: f64| if value.is_nan() { String::new() } else { format!("{value:.3}") };
            let numbers = [measured.slope, measured.half_width, theorem, prediction].map(cell);
            if !(measured.slope.is_nan() && prediction.is_nan()) {
                lines.push([kind.name.into(), energy.clone(), eta.clone()].into_iter().chain(numbers).collect());
            }
        }
    }
    let mut report = Report::new("Slopes of the deviations against N, with √ln N taken out of the first two".into());
    report.notes.extend((lines.len() > 1).then(|| format!("{}{rest}", columns(&lines)).trim_end().into()));
    if !has_theorem(matrix) {
        report.notes.push("The theorems give no slope at a fixed band width or degree, nor for heavy tails.".into());
    }
    Ok(Some((report, grid.with_coordinates(&record))))
}
