//! Figures of a sweep's summary: curves along one axis, and maps over two.

use super::axes::{heat_map, levels, scale_for};
use super::names::{joined, title_from};
use super::overlap::{BOUND, bound_line};
use super::runs::{Request, agree};
use super::summary::{Coordinate, Summary};
use crate::error::{Result, require};
use crate::figure::{Mark, Panel, Scale, Series, Shading};
use crate::job::overlap::quantities::BOUND_SLOPE;
use crate::job::semirandom::quantities::{CONVERGED, RATE};
use crate::quantity::{AVERAGES, PREDICTIONS};

/// Along an axis of names, the series stand side by side within this share of a name's room.
const SIDE_BY_SIDE: f64 = 0.6;

/// The points of one summary that differ only along the horizontal axis.
struct Curve<'a> {
    summary: &'a Summary<'a>,
    /// That of its summary among those of the figure.
    number: usize,
    label: String,
    /// In the order of their places.
    points: Vec<usize>,
    places: Vec<f64>,
}

impl Curve<'_> {
    /// Its own entries of a column; none of an empty one.
    fn values(&self, column: &[f64]) -> Vec<f64> {
        self.points.iter().filter_map(|&point| column.get(point).copied()).collect()
    }

    fn pairs(&self, column: &[f64]) -> Vec<(f64, f64)> {
        self.places.iter().copied().zip(self.values(column)).collect()
    }

    /// The slope of the bound on a fluctuation, if this is a series in N.
    fn bound_slope(&self, name: &str) -> Option<f64> {
        let slopes = self.summary.run.values(&BOUND_SLOPE.with_prefix(&format!("{name}_")));
        slopes.get(self.points[0] / self.summary.grid.sizes()?).copied()
    }
}

/// The curves of all summaries, and the axis that they share.
fn curves_along<'a>(summaries: &'a [Summary], chosen: Option<&str>) -> Result<(Coordinate, Vec<Curve<'a>>)> {
    let (mut along, mut curves) = (summaries[0].coordinates(chosen)?.swap_remove(0), Vec::new());
    for (number, summary) in summaries.iter().enumerate() {
        let has_axis = summary.grid.axes.iter().any(|axis| axis.key == along.key);
        require!(
            has_axis,
            "{} has no axis {}; --x names one that all sweeps have",
            summary.run.file.path.display(),
            along.key
        );
        let own = summary.coordinates(Some(&along.key))?.swap_remove(0);
        let is_alike = own.names.is_empty() == along.names.is_empty();
        require!(is_alike, "the axis {} has numbers in one sweep and names in another", own.key);
        let own = own.after(along.names);
        for (label, mut points) in summary.slices(&[&own.key]) {
            points.sort_by(|&a, &b| own.places[a].total_cmp(&own.places[b]));
            let places = points.iter().map(|&point| own.places[point]).collect();
            curves.push(Curve { summary, number, label: joined(&summary.run.label, &label), points, places });
        }
        along = Coordinate { names: own.names, ..along };
    }
    let count = curves.len() as f64;
    for (index, curve) in curves.iter_mut().enumerate().filter(|_| !along.names.is_empty()) {
        curve.places.iter_mut().for_each(|place| *place += SIDE_BY_SIDE * ((index as f64 + 0.5) / count - 0.5));
    }
    Ok((along, curves))
}

/// Each quantity along one axis: means as points and theory as a line, for each value of the other axes.
pub fn curves(request: &Request) -> Result<Vec<Panel>> {
    let summaries = request.runs.iter().map(|run| Summary::of(run)).collect::<Result<Vec<_>>>()?;
    let (along, curves) = curves_along(&summaries, request.options.x.as_deref())?;
    let (first, is_named) = (&summaries[0], !along.names.is_empty());
    let mut panels = Vec::new();
    for name in first.quantities(&request.options.y)? {
        let (mean, label) = (AVERAGES.with_suffix(&name), first.label(&name));
        let theories = summaries.iter().map(|own| own.grid.predictions(&own.run.summary, &name, own.grid.points()));
        let theories = theories.collect::<Result<Vec<_>>>()?;
        let drawn = [first.column(&mean), &theories[0]].concat();
        let power_law = along.key == "n" && !drawn.iter().any(|&value| value <= 0.0);
        let y = if power_law { Scale::log(&label) } else { scale_for(&label, &drawn) };
        let (mut panel, mut keys) = (Panel::new(title_from(&label), along.scale(), y), Vec::new());
        // Means that share their prediction share one black line.
        let lines = Vec::from_iter(curves.iter().map(|curve| curve.values(&theories[curve.number])));
        let is_shared = curves.len() > 1
            && curves.iter().all(|curve| curve.places == curves[0].places)
            && lines.iter().all(|line| lines.iter().all(|other| agree(line, other)));
        for (colour, curve) in curves.iter().enumerate() {
            let theory = &theories[curve.number];
            let (measured, predicted) = (curve.pairs(curve.summary.column(&mean)), curve.pairs(theory));
            let (is_measured, is_predicted) = (!measured.is_empty(), !predicted.is_empty());
            let line = Series::new(if is_named { Mark::Levels } else { Mark::Line }, predicted);
            let line = line.label(if is_measured { "" } else { &curve.label });
            let line = if is_shared && is_measured { line } else { line.colour(colour) };
            panel.add(line.named(joined(&curve.label, "theory")));
            let slope = curve.bound_slope(&name).filter(|_| along.key == "n");
            if let Some(bound) = slope.and_then(|slope| bound_line(&measured, slope)) {
                panel.add(bound.colour(colour).named(joined(&curve.label, BOUND)));
                keys.push(Series::key(Mark::Dotted, BOUND));
            }
            let means = Series::new(if is_predicted || is_named { Mark::Points } else { Mark::Joined }, measured);
            let means = means
                .errors(curve.values(curve.summary.column(&mean.stderr())))
                .against(curve.values(theory))
                .colour(colour);
            panel.add(means.clone().named(joined(&curve.label, "measured")));
            if is_measured {
                panel.add(means.as_key().label(if curve.label.is_empty() { "measured" } else { &curve.label }));
            }
            keys.extend(
                (is_predicted && (is_measured || curve.label.is_empty())).then(|| Series::key(Mark::Line, "theory")),
            );
        }
        panel.series.extend(keys);
        panels.push(panel);
    }
    Ok(panels)
}

/// Each quantity over two axes, measured if it was and else predicted, for each value of the other axes.
pub fn maps(request: &Request) -> Result<Vec<Panel>> {
    let mut panels = Vec::new();
    for run in &request.runs {
        let summary = Summary::of(run)?;
        let mut axes = summary.coordinates(request.options.x.as_deref())?;
        // Sizes and names make curves, and a map only on request.
        let makes_curves = |axis: &Coordinate| axis.key == "n" || !axis.names.is_empty();
        if request.options.kind.is_empty() {
            let is_along_names = request.options.x.is_some() && !axes[0].names.is_empty();
            axes.retain(|axis| !makes_curves(axis) && !is_along_names);
        }
        let Some(plane @ [across, up]) = axes.first_chunk() else { continue };
        for name in summary.quantities(&request.options.y)? {
            let is_measured = !summary.column(&AVERAGES.with_suffix(&name)).is_empty();
            let column = summary.column(&if is_measured { &AVERAGES } else { &PREDICTIONS }.with_suffix(&name));
            for (label, points) in summary.slices(&[&across.key, &up.key]) {
                let cell = |&point: &usize| ((across.places[point], up.places[point]), column[point]);
                let cells: Vec<_> = points.iter().map(cell).collect();
                let source = if is_measured { "" } else { " (theory)" };
                let title = joined(&(title_from(&summary.label(&name)) + source), &label);
                let mut panel = Panel::new(title, across.scale(), up.scale());
                let scale = scale_for(&summary.label(&name), cells.iter().map(|(_, value)| value));
                panel.heat = Some(heat_map(&cells, Shading::Bar(scale)));
                // A map of the share that converged says so itself.
                if is_measured && name != CONVERGED.name() {
                    let unconverged = points.iter().filter(|&&point| summary.has_no_converged_sample(point));
                    let places: Vec<_> = unconverged.map(|point| cell(point).0).collect();
                    let crosses = (!places.is_empty()).then(|| Series::new(Mark::Crosses, places));
                    panel.series.extend(crosses.map(|crosses| crosses.label("no sample converged")));
                }
                panel.series.extend(at_line(summary.column(&RATE), plane, &points));
                panels.push(panel);
            }
        }
    }
    Ok(panels)
}

/// Where the rate of `tap` passes 1, interpolated along the first axis for each level of the second.
fn at_line(rates: &[f64], [across, up]: &[Coordinate; 2], points: &[usize]) -> Option<Series> {
    let crossing = |level: f64| {
        let row = points.iter().filter(|&&point| up.places[point] == level);
        let mut row: Vec<(f64, f64)> =
            row.filter_map(|&point| Some((across.places[point], *rates.get(point)?))).collect();
        row.sort_by(|a, b| a.0.total_cmp(&b.0));
        let pair = row.windows(2).find(|pair| (pair[0].1 - 1.0) * (pair[1].1 - 1.0) <= 0.0)?;
        Some((pair[0].0 + (pair[1].0 - pair[0].0) * (1.0 - pair[0].1) / (pair[1].1 - pair[0].1), level))
    };
    let line: Vec<_> = levels(up.places.iter().copied()).into_iter().filter_map(crossing).collect();
    (line.len() > 1 && across.names.is_empty() && up.names.is_empty())
        .then(|| Series::new(Mark::Line, line).colour(1).label("AT line"))
}
