//! The deviations from the local law against N.

use super::runs::{Request, means, series_in_n};
use crate::error::Result;
use crate::figure::{Mark, Panel, Scale, Series};
use crate::job::semirandom::quantities::{
    RESOLVENT_DEVIATION, SIZE, SQUARE_DEVIATION, TYPICAL_RESOLVENT, TYPICAL_SQUARE,
};

/// How far the lines reach beyond the sizes measured.
const OVERHANG: f64 = 2.0;

pub fn deviations(request: &Request) -> Result<Vec<Panel>> {
    let runs = request.holding(&RESOLVENT_DEVIATION.average());
    let deviations = [(&RESOLVENT_DEVIATION, &TYPICAL_RESOLVENT), (&SQUARE_DEVIATION, &TYPICAL_SQUARE)];
    let lines = [Mark::Line, Mark::Dashed];
    let mut panel = Panel::new("Local law", Scale::doubling("N"), Scale::log("largest entry"));
    let groups = series_in_n(&runs);
    for (index, (label, group)) in groups.iter().enumerate() {
        // Where each file is a group, it keeps the colour that it has in the other panels.
        let colour = if groups.len() == runs.len() { group[0].colour } else { index };
        let sizes = group.iter().map(|run| run.summary.number(&SIZE)).collect::<Result<Vec<_>>>()?;
        let last = group.len() - 1;
        for (marker, (deviation, typical)) in deviations.into_iter().enumerate() {
            let expected = expectation(sizes[0], sizes[last], group[last].summary.number(typical)?);
            panel.add(Series::new(lines[marker], expected).colour(colour));
            panel.add(means(Mark::Points, group, sizes.clone(), deviation).colour(colour).marker(marker));
        }
        panel.add(Series::key(Mark::Histogram, label).colour(colour));
    }
    for (marker, formula) in ["R − G(λ) I", "R² + G′(λ) I"].into_iter().enumerate() {
        panel.add(Series::key(Mark::Points, formula).marker(marker));
        panel.add(Series::key(lines[marker], "expected, ∝ √(ln N/N)"));
    }
    Ok(vec![panel])
}

/// The largest of N² Gaussian entries, which is `expected` at N = `largest`.
fn expectation(smallest: f64, largest: f64, expected: f64) -> impl Iterator<Item = (f64, f64)> {
    let (first, last, shape) = (smallest / OVERHANG, largest * OVERHANG, |n: f64| (n.ln() / n).sqrt());
    let sizes = (0..=32).map(move |k| first * (last / first).powf(f64::from(k) / 32.0));
    sizes.map(move |n| (n, expected * shape(n) / shape(largest)))
}
