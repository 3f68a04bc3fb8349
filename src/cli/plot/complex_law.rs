//! The local law at complex z: the density, the ratios over the plane, and the deviations against η and N.

use super::axes::{heat_map, levels, scale_for};
use super::names::{joined, setting_on_axis};
use super::runs::{Request, Run, series_in_n};
use super::summary;
use crate::error::Result;
use crate::figure::{Mark, Panel, Scale, Series, Shading};
use crate::job::local_law::grid::{Grid, evenly_spread};
use crate::job::local_law::quantities::*;
use crate::job::semirandom::quantities::SIZE;
use crate::quantity::{Quantity, Record};
use crate::runner::Comparison;
use crate::setting::NumberList;

/// Of a larger grid, so many energies and values of η are drawn unasked.
const MOST_ENERGIES: usize = 3;
const MOST_ETAS: usize = 3;
/// More markers than these along one curve are drawn smaller.
const MANY_MARKERS: usize = 40;

/// The indices of the `values` that are nearest to the `chosen` ones, or else of the `most` that are evenly spread.
/// They come by rising value.
fn picked(values: &[f64], chosen: Option<&NumberList>, most: usize) -> Vec<usize> {
    let nearest = |wanted: f64| {
        (0..values.len()).min_by(|&a, &b| (values[a] - wanted).abs().total_cmp(&(values[b] - wanted).abs()))
    };
    let mut indices = match chosen {
        Some(chosen) => chosen.numbers().into_iter().filter_map(nearest).collect(),
        None => evenly_spread(values, most),
    };
    indices.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    indices.dedup();
    indices
}

/// The points of a grid that the request asks for, or else a few energies at the largest η.
pub fn picked_points(request: &Request, grid: &Grid) -> Vec<usize> {
    let energies = picked(&grid.energies, request.options.energy.as_ref(), MOST_ENERGIES);
    let etas = picked(&grid.etas, request.options.eta.as_ref(), 1);
    grid.indices(&energies, &etas)
}

/// The runs at complex z.
pub fn with_grids<'a>(request: &Request<'a>) -> impl Iterator<Item = (&'a Run, Grid)> {
    request.runs.iter().filter_map(|&run| Some((run, grid_of(&run.summary).ok()?)))
}

/// One point of one grid, at its place on the horizontal axis.
struct Abscissa<'a> {
    x: f64,
    summary: &'a Record,
    index: usize,
}

/// The prediction along a curve, and the means beside it.
fn curve(name: &str, points: &mut [Abscissa], measured: &Quantity, predicted: &Quantity) -> [Series; 2] {
    points.sort_by(|a, b| a.x.total_cmp(&b.x));
    let theory = points.iter().map(|point| (point.x, point.summary.entry(predicted, point.index).unwrap_or(f64::NAN)));
    let means = Vec::from_iter(points.iter().map(|point| Comparison::of(point.summary, measured, point.index)));
    let markers = Series::new(Mark::Points, points.iter().zip(&means).map(|(point, mean)| (point.x, mean.measured)));
    let size = if points.len() > MANY_MARKERS { 0.5 } else { 1.0 };
    let markers = markers.errors(means.iter().map(|mean| mean.stderr)).size(size).named(joined(name, "measured"));
    [Series::new(Mark::Line, theory).named(joined(name, "theory")), markers]
}

pub fn density(request: &Request) -> Result<Vec<Panel>> {
    let mut panel = Panel::new(
        "Density of eigenvalues",
        Scale::linear(setting_on_axis("energy")),
        Scale::linear("density −Im Tr G/(πN)").from(0.0),
    );
    let mut colours = 0..;
    for (run, grid) in with_grids(request).filter(|(_, grid)| grid.energies.len() > 1) {
        for (eta, colour) in picked(&grid.etas, request.options.eta.as_ref(), MOST_ETAS).into_iter().zip(&mut colours) {
            let at = |(energy, &x)| Abscissa { x, summary: &run.summary, index: grid.index(energy, eta) };
            let mut points = Vec::from_iter(grid.energies.iter().enumerate().map(at));
            let label = run.name_of(&format!("η = {}", grid.cells(eta)[1]));
            let [law, means] = curve(&label, &mut points, &DENSITY, &PREDICTED_DENSITY);
            let means = means.against(law.points.iter().map(|point| point.y));
            let key = Series::key(Mark::Histogram, label);
            panel.series.extend([law, means, key].map(|series| series.colour(colour)));
        }
    }
    panel.add(Series::key(Mark::Line, "−Im m/π"));
    Ok(vec![panel])
}

pub fn ratios(request: &Request) -> Result<Vec<Panel>> {
    let mut panels = Vec::new();
    for (run, grid) in
        with_grids(request).filter(|(_, grid)| levels(grid.energies.clone()).len() > 1 && grid.etas.len() > 1)
    {
        for ratio in DEVIATIONS.iter().map(|kind| kind.ratio).filter(|ratio| run.holds(&ratio.average())) {
            let values = run.values(&ratio.average());
            let cells = Vec::from_iter(grid.points().map(|z| (z.re, z.im)).zip(values.iter().copied()));
            let mut panel = Panel::new(
                joined(ratio.label, &run.label),
                Scale::linear(setting_on_axis("energy")),
                Scale::log(setting_on_axis("eta")),
            );
            panel.heat = Some(heat_map(&cells, Shading::Bar(scale_for("deviation/prediction", values))));
            panels.push(panel);
        }
    }
    Ok(panels)
}

/// All four deviations along one curve.
fn deviations_along(title: String, x: Scale, points: &mut [Abscissa]) -> Panel {
    let mut panel = Panel::new(title, x, Scale::log("deviation"));
    for (colour, kind) in DEVIATIONS.iter().enumerate() {
        let has = |quantity: &Quantity| {
            points.iter().any(|point| point.summary.entry(quantity, point.index).is_ok_and(f64::is_finite))
        };
        let (is_measured, is_predicted) = (has(&kind.deviation.average()), has(kind.prediction));
        let [prediction, means] = curve(kind.name, points, kind.deviation, kind.prediction);
        // The diagonal deviation shares the entrywise prediction.
        if is_predicted && kind.deviation.path != DIAGONAL.path {
            panel.add(prediction.colour(colour).label(if is_measured { "" } else { kind.name }));
        }
        if is_measured {
            panel.add(means.colour(colour).label(kind.name));
        }
    }
    panel.add(Series::key(Mark::Line, "predicted"));
    panel
}

pub fn against_eta(request: &Request) -> Result<Vec<Panel>> {
    let mut panels = Vec::new();
    for (run, grid) in with_grids(request).filter(|(_, grid)| grid.etas.len() > 1) {
        for energy in picked(&grid.energies, request.options.energy.as_ref(), MOST_ENERGIES) {
            let at = |(eta, &x)| Abscissa { x, summary: &run.summary, index: grid.index(energy, eta) };
            let title = joined(&format!("E = {}", grid.cells(grid.index(energy, 0))[0]), &run.label);
            panels.push(deviations_along(
                title,
                Scale::log(setting_on_axis("eta")),
                &mut Vec::from_iter(grid.etas.iter().enumerate().map(at)),
            ));
        }
    }
    Ok(panels)
}

/// From files that differ by N alone, or from a sweep's summary.
pub fn against_n(request: &Request) -> Result<Vec<Panel>> {
    let (sweeps, files): (Vec<&Run>, Vec<&Run>) =
        request.holding(&GRID_ENERGY).into_iter().partition(|run| run.command == "sweep");
    let summaries =
        |(label, runs): (String, Vec<&Run>)| (label, Vec::from_iter(runs.iter().map(|run| run.summary.clone())));
    let mut all_series = Vec::from_iter(series_in_n(&files).into_iter().map(summaries));
    for run in sweeps {
        all_series.extend(summary::series_in_n(run)?);
    }
    let mut panels = Vec::new();
    for (label, summaries) in &all_series {
        // A point of a sweep that has not run has no N.
        let sized = summaries
            .iter()
            .filter_map(|summary| Some((summary.find_number(&SIZE).filter(|n| n.is_finite())?, summary)));
        let sized: Vec<(f64, &Record)> = sized.collect();
        let [(first_n, first), .., (last_n, last)] = sized[..] else { continue };
        let (first_grid, grid) = (grid_of(first)?, grid_of(last)?);
        for index in picked_points(request, &grid).into_iter().filter(|_| first_n != last_n) {
            let [energy, eta] = grid.cells_in_series(index, grid.eta_exponent(index, &first_grid, last_n / first_n));
            let mut points = Vec::from_iter(sized.iter().map(|&(x, summary)| Abscissa { x, summary, index }));
            panels.push(deviations_along(
                joined(&format!("E = {energy}, η = {eta}"), label),
                Scale::doubling(setting_on_axis("n")),
                &mut points,
            ));
        }
    }
    Ok(panels)
}
