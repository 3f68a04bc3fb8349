//! The deviations from the local law against N, and the histogram of a resolvent's entries.

use super::complex_law::{self, picked_points, with_grids};
use super::names::{joined, setting_on_axis};
use super::runs::{Request, Run, means, series_in_n};
use crate::error::Result;
use crate::figure::{Mark, Panel, Scale, Series};
use crate::job::local_law::quantities::COMPLEX_HISTOGRAM;
use crate::job::semirandom::quantities::{
    ENTRY_HISTOGRAM, LAMBDA, RESOLVENT_DEVIATION, SIZE, SQUARE_DEVIATION, TYPICAL_RESOLVENT, TYPICAL_SQUARE,
};
use crate::numeric::normal;
use crate::operator::histogram::{BINS, bin_centres};

/// How far the lines reach beyond the sizes measured.
const OVERHANG: f64 = 2.0;

pub fn deviations(request: &Request) -> Result<Vec<Panel>> {
    let mut runs = request.holding(&RESOLVENT_DEVIATION.average());
    // A sweep draws those as `curves`.
    runs.retain(|run| run.command != "sweep");
    Ok(std::iter::once(at_real_lambda(&runs)?).chain(complex_law::against_n(request)?).collect())
}

fn at_real_lambda(runs: &[&Run]) -> Result<Panel> {
    let deviations = [(&RESOLVENT_DEVIATION, &TYPICAL_RESOLVENT), (&SQUARE_DEVIATION, &TYPICAL_SQUARE)];
    let lines = [Mark::Line, Mark::Dashed];
    let mut panel = Panel::new("Local law", Scale::doubling(setting_on_axis("n")), Scale::log("largest entry"));
    let groups = series_in_n(runs);
    for (index, (label, group)) in groups.iter().enumerate() {
        // Where each file is a group, it keeps the colour that it has in the other panels.
        let colour = if groups.len() == runs.len() { group[0].colour } else { index };
        let sizes = group.iter().map(|run| run.summary.number(&SIZE)).collect::<Result<Vec<_>>>()?;
        let last = group.len() - 1;
        for (marker, (deviation, typical)) in deviations.into_iter().enumerate() {
            let name = joined(label, deviation.label);
            let expected = expectation(sizes[0], sizes[last], group[last].summary.number(typical)?);
            panel.add(Series::new(lines[marker], expected).colour(colour).named(joined(&name, "expected")));
            let points = means(Mark::Points, group, sizes.clone(), deviation);
            panel.add(points.colour(colour).marker(marker).named(joined(&name, "measured")));
        }
        panel.add(Series::key(Mark::Histogram, label).colour(colour));
    }
    for (marker, formula) in ["X − G(λ) I", "X² + G′(λ) I"].into_iter().enumerate() {
        panel.add(Series::key(Mark::Points, formula).marker(marker));
        panel.add(Series::key(lines[marker], "expected, ∝ √(ln N/N)"));
    }
    Ok(panel)
}

/// The largest of N² Gaussian entries, which is `expected` at N = `largest`.
fn expectation(smallest: f64, largest: f64, expected: f64) -> impl Iterator<Item = (f64, f64)> {
    let (first, last, shape) = (smallest / OVERHANG, largest * OVERHANG, |n: f64| (n.ln() / n).sqrt());
    let sizes = (0..=32).map(move |k| first * (last / first).powf(f64::from(k) / 32.0));
    sizes.map(move |n| (n, expected * shape(n) / shape(largest)))
}

/// On a log scale, as the tails are what differs from a Gaussian.
pub fn entries(request: &Request) -> Result<Vec<Panel>> {
    let at_real_lambda = request.holding(&ENTRY_HISTOGRAM.average()).into_iter().filter(|run| run.holds(&LAMBDA));
    let mut histograms =
        Vec::from_iter(at_real_lambda.map(|run| (run.label.clone(), run.values(&ENTRY_HISTOGRAM.average()))));
    for (run, grid) in with_grids(request).filter(|(run, _)| run.holds(&COMPLEX_HISTOGRAM.average())) {
        for index in picked_points(request, &grid) {
            let densities = run.values(&COMPLEX_HISTOGRAM.average()).chunks(BINS).nth(index).unwrap_or_default();
            histograms
                .push((joined(&run.label, &if grid.len() > 1 { grid.label(index) } else { String::new() }), densities));
        }
    }
    let mut panel = Panel::new(
        "Entries off the diagonal",
        Scale::linear("entry over its standard deviation"),
        Scale::log("density"),
    );
    for (colour, (label, densities)) in histograms.iter().enumerate() {
        let points = Series::new(Mark::Points, bin_centres().into_iter().zip(densities.iter().copied()));
        panel.add(points.colour(colour).size(0.7).label(if label.is_empty() { "measured" } else { label }));
    }
    if !panel.is_empty() {
        panel
            .add(Series::new(Mark::Line, bin_centres().into_iter().map(|u| (u, normal::density(u)))).label("Gaussian"));
    }
    Ok(vec![panel])
}
