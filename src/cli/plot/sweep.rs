//! Figures of a sweep's summary: curves along one axis, and maps over two.

use super::runs::{Request, Run, heat_map, levels, scale_for, symbol};
use crate::error::{Error, Result, require};
use crate::figure::{Mark, Panel, Scale, Series, Shading};
use crate::job::JOBS;
use crate::job::local_law::quantities::WORST_RATIO;
use crate::job::overlap::quantities::{FREE_ENERGY, MMSE, MUTUAL_INFORMATION, THERMAL, TOTAL};
use crate::job::semirandom::quantities::{CONVERGED, RATE, RESOLVENT_DEVIATION, SQUARE_DEVIATION, STEP, TAP_RESIDUAL};
use crate::job::tap::quantities::{FULL_SUSCEPTIBILITY, PREDICTED_SUSCEPTIBILITY, SUSCEPTIBILITY};
use crate::quantity::{AVERAGES, Array, PREDICTIONS, Quantity, Record};
use crate::runner::Grid;
use crate::runner::sweep::quantities::{SAMPLES_FAILED, SAMPLES_FINISHED, SETTING};
use crate::setting::table::plain;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// What is drawn unasked, where a summary has a column of that name; failing these, its first quantities.
static USUAL: &[&[&Quantity]] = &[
    &[&STEP, &RATE, &CONVERGED, &TAP_RESIDUAL, &RESOLVENT_DEVIATION, &SQUARE_DEVIATION, &WORST_RATIO],
    &[&MMSE, &THERMAL, &TOTAL, &FREE_ENERGY, &MUTUAL_INFORMATION],
];
const MOST_PANELS: usize = 4;

/// An axis of the grid, and each point's value on it.
struct Coordinate<'a> {
    key: String,
    values: &'a [f64],
}

impl Coordinate<'_> {
    fn scale(&self) -> Scale {
        let label = Some(symbol(&self.key)).filter(|symbol| !symbol.is_empty()).unwrap_or(&self.key);
        if self.key == "n" { Scale::doubling(label) } else { scale_for(label, self.values) }
    }
}

struct Summary<'a> {
    run: &'a Run,
    grid: Grid,
}

impl<'a> Summary<'a> {
    fn of(run: &'a Run) -> Result<Self> {
        Ok(Self { run, grid: Grid::parse(&run.file.attribute("config").unwrap_or_default(), JOBS)? })
    }

    /// One number for each point; empty if the summary has no such column.
    fn column(&self, quantity: &Quantity) -> &'a [f64] {
        let is_column = |array: &&Array| array.axes.iter().skip(1).all(|axis| axis.len == 1);
        let array = self.run.summary.find(quantity).filter(is_column);
        array.filter(|array| array.values.len() == self.grid.points()).map_or(&[], |array| &array.values)
    }

    /// The predictions and the averages of one point.
    fn of_point(&self, point: usize) -> Record {
        let mut record = Record::default();
        for group in [&AVERAGES, &PREDICTIONS] {
            for (name, Array { description, axes, values }) in self.run.summary.members(group) {
                let own = values.chunks((values.len() / self.grid.points()).max(1)).nth(point).unwrap_or_default();
                let array = Array {
                    description: description.clone(),
                    axes: axes.iter().skip(1).cloned().collect(),
                    values: own.into(),
                };
                record.insert(&group.with_suffix(name).path, array);
            }
        }
        record
    }

    /// The numeric axes: the chosen one first, else `n`, and then by falling length.
    fn coordinates(&self, chosen: Option<&str>) -> Result<Vec<Coordinate<'a>>> {
        let column = |key: &str| self.column(&SETTING.with_suffix(key));
        let mut axes: Vec<_> = self.grid.axes.iter().filter(|axis| !column(&axis.key).is_empty()).collect();
        axes.sort_by_key(|axis| (Some(&*axis.key) != chosen, Reverse(axis.values.len()), axis.key != "n"));
        let keys: Vec<_> = axes.iter().map(|axis| axis.key.as_str()).collect();
        require!(!keys.is_empty(), "this sweep has no numeric axis to draw along");
        let is_known = chosen.is_none_or(|key| key == keys[0]);
        require!(is_known, "--x must be a numeric axis of the sweep: {}", keys.join(", "));
        Ok(keys.into_iter().map(|key| Coordinate { key: key.into(), values: column(key) }).collect())
    }

    /// The points, by their settings on the axes that are not drawn, in the order of the study.
    fn slices(&self, drawn: &[Coordinate]) -> Vec<(String, Vec<usize>)> {
        let mut slices = BTreeMap::<_, Vec<_>>::new();
        for point in 0..self.grid.points() {
            let others = self.grid.coordinates(point).filter(|(key, _)| drawn.iter().all(|axis| axis.key != **key));
            let parts: Vec<_> = others.map(|(key, value)| format!("{key} = {}", plain(value))).collect();
            slices.entry(parts.join(", ")).or_default().push(point);
        }
        let mut slices = Vec::from_iter(slices);
        slices.sort_by_key(|(_, points)| points[0]);
        slices
    }

    /// Whether each of the point's samples failed, or ended without coming to rest.
    fn has_no_converged_sample(&self, point: usize) -> bool {
        let at = |quantity: &Quantity| self.column(quantity).get(point).copied();
        let all_failed =
            at(&SAMPLES_FAILED).is_some_and(|failed| failed > 0.0 && Some(failed) == at(&SAMPLES_FINISHED));
        all_failed || at(&CONVERGED.average()) == Some(0.0)
    }

    fn quantities(&self, chosen: &[String]) -> Result<Vec<String>> {
        let mut known = BTreeSet::new();
        for group in [&AVERAGES, &PREDICTIONS] {
            let names = self.run.summary.members(group).map(|(name, _)| name);
            known.extend(names.filter(|name| !self.column(&group.with_suffix(name)).is_empty()));
        }
        let known = Vec::from_iter(known);
        let chosen: Vec<_> = chosen.iter().map(|path| path.rsplit('/').next().unwrap_or(path)).collect();
        if let Some(name) = chosen.iter().find(|name| !known.contains(name)) {
            return Err(Error::input(format!("the summary has no quantity `{name}`; it has {}", known.join(", "))));
        }
        // The column of a quantity along t is its last value.
        let column_of = |usual: &Quantity| usual.with_suffix(if usual.axes.is_empty() { "" } else { "_last" });
        let find = |usual| known.iter().copied().find(|&name| name == column_of(usual).name());
        let usual: Vec<_> = USUAL.concat().into_iter().filter_map(find).collect();
        let limit = if chosen.is_empty() { MOST_PANELS } else { usize::MAX };
        let names = [chosen, usual, known].into_iter().find(|names| !names.is_empty()).unwrap_or_default();
        Ok(names.into_iter().take(limit).map(String::from).collect())
    }
}

/// The points that differ by N alone, in groups with their labels.
pub fn series_in_n(run: &Run) -> Result<Vec<(String, Vec<Record>)>> {
    let summary = Summary::of(run)?;
    let slices = summary.slices(&[Coordinate { key: "n".into(), values: &[] }]).into_iter();
    Ok(slices
        .map(|(label, points)| (label, points.into_iter().map(|point| summary.of_point(point)).collect()))
        .collect())
}

/// The name of the prediction for an average. The true value shares that of TAP's, and the predicted χ is the full one.
fn predicted_name(name: &str, is_measured: bool) -> &str {
    match name {
        _ if name == FULL_SUSCEPTIBILITY.name() => PREDICTED_SUSCEPTIBILITY.name(),
        _ if name == SUSCEPTIBILITY.name() && is_measured => "",
        _ => name.trim_start_matches("truth_"),
    }
}

/// Each quantity along one axis: means as points and theory as a line, for each value of the other axes.
pub fn curves(request: &Request) -> Result<Vec<Panel>> {
    let summaries = request.runs.iter().map(|run| Summary::of(run)).collect::<Result<Vec<_>>>()?;
    let along = summaries[0].coordinates(request.options.x.as_deref())?.swap_remove(0);
    let mut panels = Vec::new();
    for name in summaries[0].quantities(&request.options.y)? {
        let mean = AVERAGES.with_suffix(&name);
        let theory = PREDICTIONS.with_suffix(predicted_name(&name, !summaries[0].column(&mean).is_empty()));
        let drawn = [summaries[0].column(&mean), summaries[0].column(&theory)].concat();
        let power_law = along.key == "n" && !drawn.iter().any(|&value| value <= 0.0);
        let y = if power_law { Scale::log(&name) } else { scale_for(&name, &drawn) };
        let (mut panel, mut colours) = (Panel::new(name.replace('_', " "), along.scale(), y), 0..);
        for summary in &summaries {
            let axes = summary.coordinates(Some(&along.key))?;
            for ((label, mut points), colour) in summary.slices(&axes[..1]).into_iter().zip(&mut colours) {
                points.sort_by(|&a, &b| axes[0].values[a].total_cmp(&axes[0].values[b]));
                let pick = |column: &[f64]| Vec::from_iter(points.iter().filter_map(|&at| column.get(at).copied()));
                let pairs = |quantity: &Quantity| pick(axes[0].values).into_iter().zip(pick(summary.column(quantity)));
                let label = format!("{} {label}", if summaries.len() > 1 { &summary.run.label } else { "" });
                let (line_label, means_label) =
                    if pairs(&mean).len() > 0 { ("", label.trim()) } else { (label.trim(), "") };
                panel.add(Series::new(Mark::Line, pairs(&theory)).colour(colour).label(line_label));
                let means =
                    Series::new(if pairs(&theory).len() > 0 { Mark::Points } else { Mark::Joined }, pairs(&mean));
                panel.add(means.errors(pick(summary.column(&mean.stderr()))).colour(colour).label(means_label));
            }
        }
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
        // Sizes make curves, and a map only on request.
        axes.retain(|axis| axis.key != "n" || !request.options.kind.is_empty());
        let Some(plane @ [across, up]) = axes.first_chunk() else { continue };
        for name in summary.quantities(&request.options.y)? {
            let is_measured = !summary.column(&AVERAGES.with_suffix(&name)).is_empty();
            let column = summary.column(&if is_measured { &AVERAGES } else { &PREDICTIONS }.with_suffix(&name));
            for (label, points) in summary.slices(plane) {
                let cell = |&point: &usize| ((across.values[point], up.values[point]), column[point]);
                let cells: Vec<_> = points.iter().map(cell).collect();
                let source = if is_measured { "" } else { " (theory)" };
                let title = format!("{}{source}, {label}", name.replace('_', " "));
                let mut panel = Panel::new(title.trim_end_matches(", "), across.scale(), up.scale());
                let scale = scale_for(&name, cells.iter().map(|(_, value)| value));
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
        let row = points.iter().filter(|&&point| up.values[point] == level);
        let mut row: Vec<(f64, f64)> =
            row.filter_map(|&point| Some((across.values[point], *rates.get(point)?))).collect();
        row.sort_by(|a, b| a.0.total_cmp(&b.0));
        let pair = row.windows(2).find(|pair| (pair[0].1 - 1.0) * (pair[1].1 - 1.0) <= 0.0)?;
        Some((pair[0].0 + (pair[1].0 - pair[0].0) * (1.0 - pair[0].1) / (pair[1].1 - pair[0].1), level))
    };
    let line: Vec<_> = levels(up.values.iter().copied()).into_iter().filter_map(crossing).collect();
    (line.len() > 1).then(|| Series::new(Mark::Line, line).colour(1).label("AT line"))
}
