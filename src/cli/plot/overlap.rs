//! The fluctuations of the overlap against n, and its distribution.

use super::names::joined;
use super::runs::{Request, Run, means, series_in_n};
use crate::error::Result;
use crate::figure::{Mark, Panel, Scale, Series};
use crate::job::overlap::quantities::{DRAWN_OVERLAP, THERMAL, THERMAL_CONJUGATE, TOTAL, TOTAL_CONJUGATE};
use crate::job::overlap::series::bound_on;
use crate::quantity::Quantity;

/// Bins over the range that all the histograms of a panel cover.
const BINS: f64 = 60.0;

/// What legends call a [`bound_line`].
pub const BOUND: &str = "slope of the upper bound";

/// A power law with a bound's slope. The bound's constant is not known, so it starts at the first measured point.
pub fn bound_line(measured: &[(f64, f64)], slope: f64) -> Option<Series> {
    let shown = Vec::from_iter(measured.iter().copied().filter(|&(_, fluctuation)| fluctuation > 0.0));
    let [(first_n, first), _, ..] = shown[..] else { return None };
    let line = shown.iter().map(|&(n, _)| (n, first * (n / first_n).powf(slope)));
    slope.is_finite().then(|| Series::new(Mark::Dotted, line))
}

fn fluctuation_panel(request: &Request, matrix: &str, thermal: &Quantity, total: &Quantity) -> Panel {
    let groups = series_in_n(&request.runs);
    let mut panel = Panel::new(format!("Fluctuations of {matrix}"), Scale::doubling("size n"), Scale::log("variance"));
    let kinds = [(thermal, format!("thermal, about ⟨{matrix}⟩")), (total, format!("total, about E⟨{matrix}⟩"))];
    let mut keys =
        Vec::from_iter((0..).zip(&kinds).map(|(marker, (_, kind))| Series::key(Mark::Points, kind).marker(marker)));
    for (colour, (label, group)) in groups.iter().enumerate().filter(|(_, (_, group))| group.len() > 1) {
        for (marker, (quantity, _)) in kinds.iter().enumerate() {
            let name = joined(label, quantity.label);
            let measured = means(Mark::Joined, group, group.iter().map(|run| run.number("n")), quantity);
            let points = Vec::from_iter(measured.points.iter().map(|point| (point.x, point.y)));
            let slope =
                bound_on(quantity).map(|own| own.slope(group[0].number("side"), group[0].number("side-exponent")));
            if let Some(bound) = slope.and_then(|slope| bound_line(&points, slope)) {
                panel.add(bound.colour(colour).named(joined(&name, BOUND)));
                keys.push(Series::key(Mark::Dotted, BOUND));
            }
            panel.add(measured.colour(colour).marker(marker).named(name));
        }
        if group.iter().any(|run| run.holds(&thermal.average()) || run.holds(&total.average())) {
            panel.add(Series::key(Mark::Histogram, label).colour(colour));
        }
    }
    panel.series.extend(keys);
    panel
}

pub fn fluctuations(request: &Request) -> Result<Vec<Panel>> {
    let matrices = [("Q", &THERMAL, &TOTAL), ("L", &THERMAL_CONJUGATE, &TOTAL_CONJUGATE)];
    Ok(matrices.map(|(matrix, thermal, total)| fluctuation_panel(request, matrix, thermal, total)).into())
}

/// The density at the centre of each bin. A finite prior puts Q on a lattice, and bins that held
/// unequal numbers of its points would draw a comb.
fn density(mut values: Vec<f64>, least_width: f64) -> Vec<(f64, f64)> {
    values.sort_by(f64::total_cmp);
    let gaps = values.windows(2).map(|pair| pair[1] - pair[0]).filter(|gap| *gap > 1e-6 * least_width);
    let spacing = gaps.reduce(f64::min).unwrap_or(least_width);
    let (start, width) = (values[0] - spacing / 2.0, spacing * (least_width / spacing).ceil());
    let bin = |value: f64| ((value - start) / width) as usize;
    let mut heights = vec![0.0; bin(values[values.len() - 1]) + 1];
    values.iter().for_each(|&value| heights[bin(value)] += 1.0 / (values.len() as f64 * width));
    (0..).zip(heights).map(|(bin, height)| (start + width * (f64::from(bin) + 0.5), height)).collect()
}

/// The finite entries of the stored draws of Q, on its diagonal or off it.
fn entries(run: &Run, diagonal: bool) -> Result<Vec<f64>> {
    let Ok(shape) = run.file.shape(&DRAWN_OVERLAP.path) else { return Ok(Vec::new()) };
    let components = shape.last().copied().unwrap_or(1);
    let is_diagonal = |entry: usize| entry / components % components == entry % components;
    let values = run.file.values(&DRAWN_OVERLAP.path)?.into_iter().enumerate();
    let chosen = values.filter(|(entry, value)| is_diagonal(*entry) == diagonal && value.is_finite());
    Ok(chosen.map(|(_, value)| value).collect())
}

pub fn distribution(request: &Request) -> Result<Vec<Panel>> {
    let groups = series_in_n(&request.runs);
    let panel = |(title, symbol, diagonal): (&str, &str, bool)| {
        let mut panel = Panel::new(title, Scale::linear(symbol), Scale::linear("density").from(0.0));
        let largest = groups.iter().map(|(_, group)| group[group.len() - 1]);
        let samples = largest.clone().map(|run| entries(run, diagonal)).collect::<Result<Vec<_>>>()?;
        let extreme = |pick: fn(f64, f64) -> f64| samples.iter().flatten().copied().fold(0.0, pick);
        let least_width = (extreme(f64::max) - extreme(f64::min)).max(1e-9) / BINS;
        for (colour, (run, values)) in largest.zip(samples).enumerate().filter(|(_, (_, values))| !values.is_empty()) {
            let label = if run.label.is_empty() { DRAWN_OVERLAP.label } else { &run.label };
            panel.add(Series::new(Mark::Histogram, density(values, least_width)).colour(colour).label(label));
        }
        Ok(panel)
    };
    [("Diagonal of Q", "overlap Qₖₖ", true), ("Off the diagonal", "overlap Qₖₗ", false)]
        .into_iter()
        .map(panel)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flat_lattice_gives_a_flat_histogram() {
        let bars = density((0..30).map(|k| f64::from(k) / 10.0).collect(), 0.25);
        assert_eq!(bars.len(), 10);
        assert!(bars.iter().all(|(_, height)| (height - 1.0 / 3.0).abs() < 1e-12));
    }
}
