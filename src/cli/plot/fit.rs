//! The coefficients of `fit`.

use super::runs::{Request, Run};
use crate::error::Result;
use crate::figure::{Mark, Panel, Scale, Series};
use crate::job::fit::quantities::{COEFFICIENT, COEFFICIENT_VARIANCE, column_names};

/// The axis has no room for more names.
const MOST_NAMES: usize = 12;
/// More markers than these are drawn smaller.
const MANY_MARKERS: usize = 40;

/// Each with a bar of one posterior standard deviation.
pub fn coefficients(request: &Request) -> Result<Vec<Panel>> {
    let names = column_names(&request.runs[0].summary);
    let has_same_names = |run: &&Run| column_names(&run.summary) == names;
    let x = match (1..=MOST_NAMES).contains(&names.len()) && request.runs.iter().all(has_same_names) {
        true => Scale::of_names("column", names.iter().map(|&name| name.into()).collect()),
        false => Scale::whole("column, counted from 0"),
    };
    let mut panel = Panel::new("Coefficients", x, Scale::linear("posterior mean ± standard deviation"));
    for run in &request.runs {
        let means = run.values(&COEFFICIENT.average());
        let deviations = run.values(&COEFFICIENT_VARIANCE.average()).iter().map(|variance| variance.sqrt());
        let points = Series::new(Mark::Points, (0..).map(f64::from).zip(means.iter().copied())).errors(deviations);
        let size = if means.len() > MANY_MARKERS { 0.5 } else { 1.0 };
        panel.add(run.styled(points).size(size).label(&run.label).named(run.name_of(COEFFICIENT.label)));
    }
    Ok(vec![panel])
}
