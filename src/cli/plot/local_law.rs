//! The deviations from the local law against N.

use super::runs::{Request, Run, series_in_n};
use crate::error::Result;
use crate::figure::{Mark, Panel, Scale, Series};

/// The two deviations: their name in the file, their formula, and the line of their expectation.
const DEVIATIONS: [(&str, &str, Mark); 2] =
    [("resolvent", "R − G(λ) I", Mark::Line), ("square", "R² + G′(λ) I", Mark::Dashed)];
/// How far the lines reach beyond the sizes measured.
const OVERHANG: f64 = 2.0;

pub fn deviations(request: &Request) -> Result<Vec<Panel>> {
    let runs: Vec<_> = request.runs.iter().copied().filter(|run| run.holds("average/resolvent_deviation")).collect();
    let mut panel = Panel::new("Local law", Scale::doubling("N"), Scale::log("largest entry"));
    let groups = series_in_n(&runs);
    for (index, (label, group)) in groups.iter().enumerate() {
        // Where each file is a group, it keeps the colour that it has in the other panels.
        let colour = if groups.len() == runs.len() { group[0].colour } else { index };
        for (marker, (name, _, line)) in DEVIATIONS.into_iter().enumerate() {
            let average = |run: &Run, suffix| run.summary.scalar(&format!("average/{name}_deviation{suffix}"));
            let largest = group[group.len() - 1];
            let expected = largest.summary.scalar(&format!("theory/{name}_deviation"));
            panel.add(Series::new(line, expectation(size(group[0]), size(largest), expected)).colour(colour));
            let points = Series::new(Mark::Points, group.iter().map(|run| (size(run), average(run, ""))));
            let errors = group.iter().map(|run| average(run, "_stderr"));
            panel.add(points.errors(errors).colour(colour).marker(marker));
        }
        panel.add(Series::key(Mark::Histogram, label).colour(colour));
    }
    for (marker, (_, formula, line)) in DEVIATIONS.into_iter().enumerate() {
        panel.add(Series::key(Mark::Points, formula).marker(marker));
        panel.add(Series::key(line, "expected, ∝ √(ln N/N)"));
    }
    Ok(vec![panel])
}

fn size(run: &Run) -> f64 {
    run.summary.scalar("theory/n")
}

/// The largest of N² Gaussian entries, which is `expected` at N = `largest`.
fn expectation(smallest: f64, largest: f64, expected: f64) -> impl Iterator<Item = (f64, f64)> {
    let (first, last, shape) = (smallest / OVERHANG, largest * OVERHANG, |n: f64| (n.ln() / n).sqrt());
    (0..=32)
        .map(move |k| first * (last / first).powf(f64::from(k) / 32.0))
        .map(move |n| (n, expected * shape(n) / shape(largest)))
}
