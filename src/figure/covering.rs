//! Finds the lines that later ones would hide, so that they can be drawn wider and show on both sides.

use super::series::{Series, Viewport};

/// Lines that are closer than this on the page hide each other.
const TOUCHING: f64 = 0.8;
/// A line is probed at about so many places.
const PROBES: usize = 24;
/// Lines that only cross touch at a smaller share of the probes.
const COVERED_SHARE: f64 = 0.25;
/// A line gets no wider for more lines on top of it.
const MOST_LAYERS: usize = 3;
/// Among more lines than this, widths would only add to the clutter.
const MOST_LINES: usize = 48;

type Place = (f64, f64);

fn distance_to_segment((x, y): Place, [(x0, y0), (x1, y1)]: [Place; 2]) -> f64 {
    let (dx, dy) = (x1 - x0, y1 - y0);
    let along = (((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    (x - x0 - along * dx).hypot(y - y0 - along * dy)
}

fn is_covered(lower: &[[Place; 2]], upper: &[[Place; 2]]) -> bool {
    let probes = lower.iter().step_by(lower.len().div_ceil(PROBES).max(1));
    let probes = Vec::from_iter(probes.map(|[from, to]| (from.0.midpoint(to.0), from.1.midpoint(to.1))));
    let touches = |probe: &&Place| upper.iter().any(|&segment| distance_to_segment(**probe, segment) < TOUCHING);
    probes.iter().filter(touches).count() as f64 > COVERED_SHARE * probes.len() as f64
}

/// For each series, the number of lines of another look that are stacked on its own.
pub fn layers_above(series: &[Series], view: &Viewport) -> Vec<usize> {
    let segments = |own: &Series| {
        let stretches = if own.mark.is_line() { own.stretches(view) } else { Vec::new() };
        Vec::from_iter(stretches.iter().flat_map(|stretch| stretch.windows(2).map(|ends| [ends[0], ends[1]])))
    };
    let segments = Vec::from_iter(series.iter().map(segments));
    let lines = Vec::from_iter((0..series.len()).filter(|&index| !segments[index].is_empty()));
    let mut layers = vec![0; series.len()];
    for (place, &lower) in lines.iter().enumerate().rev().filter(|_| lines.len() <= MOST_LINES) {
        let others = lines[place + 1..].iter().filter(|&&upper| !series[lower].looks_like(&series[upper]));
        let above = others.filter(|&&upper| is_covered(&segments[lower], &segments[upper]));
        layers[lower] = above.map(|&upper| layers[upper] + 1).max().unwrap_or(0).min(MOST_LAYERS);
    }
    layers
}
