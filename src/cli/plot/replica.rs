//! Figures of the replica theory: state evolution, its branches, phase diagrams and the potential.
//!
//! Theory and measurements may come from different files, such as the points of a `--theory-only`
//! sweep and those of a coarser one with `--method amp`.

use super::axes::{heat_map, levels, scale_of_grid};
use super::names::{joined, quantity_on_axis, setting_on_axis};
use super::runs::{Request, Run, add_keys, differing_keys, grouped, means};
use crate::bayes::replica::branches::{PotentialCurve, STARTS, SYMMETRIC};
use crate::bayes::replica::thresholds::PHASES;
use crate::error::{Error, Result, require};
use crate::figure::{Mark, Panel, Scale, Series, Shading};
use crate::job::overlap::amp_report::why_only_the_end_is_predicted;
use crate::job::overlap::quantities::*;
use crate::job::overlap::spec::{Method, OverlapSpec};
use crate::job::overlap::{OVERLAP, potential};
use crate::job::spec;
use crate::quantity::{AVERAGES, PREDICTIONS, Quantity};
use crate::runner::Comparison;
use crate::setting::Choice;
use toml::Value;

/// The settings on which the theory depends smoothly, and those that tell its curves apart.
const PARAMETERS: [&str; 5] = ["snr", "alpha", "noise", "density", "side"];
const STRUCTURE: [&str; 13] = [
    "model",
    "prior",
    "rank",
    "order",
    "channel",
    "layer",
    "design",
    "singular-values",
    "condition",
    "ensemble",
    "spectrum",
    "phi",
    "matrix",
];
/// A measured error within this share of the signal's power, plus three standard errors, is optimal.
const CLOSE: f64 = 0.05;

/// A parameter's value; of a list, the last.
fn parameter(run: &Run, key: &str) -> f64 {
    let last = run.settings.get(key).and_then(Value::as_array).and_then(|values| values.last());
    last.and_then(Value::as_float).unwrap_or(run.number(key))
}

/// The parameter along which a run looked for thresholds.
fn searched(run: &Run) -> Option<&str> {
    run.settings.get("thresholds").and_then(Value::as_str)
}

/// The number of values that a parameter takes.
fn count(runs: &[&Run], key: &str) -> usize {
    levels(runs.iter().map(|run| parameter(run, key))).len()
}

/// The axis of a parameter. Its searched values follow no grid.
fn scale(runs: &[&Run], key: &str) -> Scale {
    let on_grid = runs.iter().filter(|run| searched(run) != Some(key));
    scale_of_grid(&setting_on_axis(key), on_grid.map(|run| parameter(run, key)))
}

/// The parameters that vary or are searched: `--x` first, and then by their number of values.
fn axes<'a>(request: &'a Request) -> Result<Vec<&'a str>> {
    let runs = &request.runs;
    let chosen = request.options.x.as_deref();
    require!(chosen.is_none_or(|x| PARAMETERS.contains(&x)), "--x must be one of {} here", PARAMETERS.join(", "));
    let mut keys = PARAMETERS.to_vec();
    keys.retain(|key| count(runs, key) > 1 || runs.iter().any(|run| searched(run) == Some(key)));
    keys.sort_by_key(|key| (chosen != Some(key), std::cmp::Reverse(count(runs, key))));
    Ok(keys)
}

/// A scalar against a parameter, over the runs that have it.
fn curve(runs: &[&Run], key: &str, quantity: &Quantity) -> Vec<(f64, f64)> {
    let point = |run: &&Run| Some((parameter(run, key), run.summary.find_number(quantity)?));
    let mut points: Vec<_> = runs.iter().filter_map(point).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    points
}

/// The trace of each K×K matrix of a quantity; none if the run lacks it.
fn traces_of(run: &Run, quantity: &Quantity) -> Vec<f64> {
    run.summary.find(quantity).map(traces).unwrap_or_default()
}

/// AMP's overlap step by step, beside state evolution.
pub fn state_evolution(request: &Request) -> Result<Vec<Panel>> {
    const MOST_RUNS: usize = 8;
    let mut panel = Panel::new("AMP and state evolution", Scale::whole("step t"), Scale::linear("overlap Tr Q"));
    let mut runs = request.runs.clone();
    let average = OVERLAP_BY_STEP.average();
    runs.retain(|run| run.holds(&PREDICTED_OVERLAP_BY_STEP) || run.holds(&average));
    if runs.len() > MOST_RUNS && request.options.kind.is_empty() {
        return Ok(Vec::new());
    }
    let paths = |run: &Run| [traces_of(run, &average), traces_of(run, &PREDICTED_OVERLAP_BY_STEP)];
    // The flat end of a path says nothing.
    let moving =
        |path: Vec<f64>| path.iter().rposition(|q| (q - path[path.len() - 1]).abs() > 2e-3 * q.abs()).unwrap_or(0);
    let shown = runs.iter().flat_map(|run| paths(run)).map(moving).max().unwrap_or(0) + 5;
    for run in &runs {
        let [measured, predicted] = paths(run).map(|path| (0..shown).map(|t| t as f64).zip(path));
        let entry_errors = run.summary.find(&average.stderr()).into_iter().flat_map(diagonals);
        let errors = entry_errors.map(|diagonal| diagonal.map(|error| error * error).sum::<f64>().sqrt());
        let spec: OverlapSpec = run.settings.clone().try_into().map_err(Error::input)?;
        let is_held_to_it = why_only_the_end_is_predicted(&run.summary, &spec).is_none();
        let expected = predicted.clone().map(|(_, q)| q).filter(|_| is_held_to_it);
        let points = Series::new(Mark::Points, measured).errors(errors).against(expected);
        let line = Series::new(Mark::Line, predicted).colour(run.colour);
        panel.add(line.named(run.name_of(PREDICTED_OVERLAP_BY_STEP.label)));
        panel.add(run.styled(points).named(run.name_of("measured")));
    }
    add_keys(&mut panel, &runs);
    panel.add(Series::key(Mark::Line, PREDICTED_OVERLAP_BY_STEP.label));
    Ok(vec![panel])
}

/// The prediction to which one run's average `name` is held.
fn expected(run: &Run, name: &str) -> f64 {
    spec(&run.settings).ok().and_then(|spec| spec.prediction_for(&run.summary, name)).unwrap_or(f64::NAN)
}

/// Draws the prediction and the average that are called `name`, for the runs that have this `label`.
fn add_branches(panel: &mut Panel, (label, runs): &(String, Vec<&Run>), key: &str, name: &str, colour: usize) {
    let (optimal, measured) = (&PREDICTIONS.with_suffix(name), &AVERAGES.with_suffix(name));
    let styled = |series: Series, what: &str| series.colour(colour).named(joined(label, what));
    panel.add(styled(Series::new(Mark::Line, curve(runs, key, optimal)), "optimal"));
    for (mark, start) in [Mark::Dashed, Mark::Dotted].into_iter().zip(STARTS) {
        panel.add(styled(Series::new(mark, curve(runs, key, &on_branch(optimal, start))), start));
    }
    // Where the symmetric branch is stable, it is the uninformed one.
    let mut unstable = curve(runs, key, &on_branch(optimal, SYMMETRIC));
    for ((_, value), (_, stable)) in unstable.iter_mut().zip(curve(runs, key, &SYMMETRIC_STABLE)) {
        *value = if stable == 0.0 { *value } else { f64::NAN };
    }
    panel.add(styled(Series::new(Mark::DashDotted, unstable), "unstable"));
    for (marker, method) in
        [Method::Amp, Method::Mcmc, Method::Exact, Method::Vamp].map(Method::name).into_iter().enumerate()
    {
        let mut own = runs.to_vec();
        own.retain(|run| run.has("method", method) && run.holds(measured));
        if !own.is_empty() {
            let points = means(Mark::Points, &own, own.iter().map(|run| parameter(run, key)), measured);
            panel.add(styled(points.against(own.iter().map(|run| expected(run, name))), method).marker(marker));
            panel.add(Series::key(Mark::Points, method).marker(marker));
        }
    }
}

/// The branches along one parameter, with the measurements on top.
pub fn branches(request: &Request) -> Result<Vec<Panel>> {
    const MOST_CURVES: usize = 6;
    let (keys, runs) = (axes(request)?, &request.runs);
    let Some(&key) = keys.first().filter(|key| count(runs, key) > 2) else { return Ok(Vec::new()) };
    let differing = differing_keys(runs);
    let others = STRUCTURE.into_iter().chain(PARAMETERS).filter(|other| *other != key && differing.contains(other));
    let groups = grouped(runs, &Vec::from_iter(others), |run| parameter(run, key));
    if groups.len() > MOST_CURVES && request.options.kind.is_empty() {
        return Ok(Vec::new());
    }
    let panel_of = |name: &String| {
        let y = Scale::linear(quantity_on_axis(&OVERLAP, name));
        let mut panel = Panel::new("Branches of state evolution", scale(runs, key), y);
        for (colour, group) in groups.iter().enumerate() {
            add_branches(&mut panel, group, key, name, colour);
            panel.add(Series::key(Mark::Histogram, &group.0).colour(colour));
        }
        for (mark, label) in [(Mark::Line, "optimal"), (Mark::Dashed, "uninformed"), (Mark::Dotted, "informed")] {
            panel.add(Series::key(mark, label));
        }
        if runs.iter().any(|run| run.summary.find_number(&SYMMETRIC_STABLE) == Some(0.0)) {
            panel.add(Series::key(Mark::DashDotted, "unstable"));
        }
        panel
    };
    let names = if request.options.y.is_empty() { &vec![MMSE.name().into()] } else { &request.options.y };
    Ok(names.iter().map(panel_of).collect())
}

fn reaches_the_optimum(run: &Run) -> bool {
    let Ok(mmse) = Comparison::of(&run.summary, &MMSE, 0).against(&run.summary, &PREDICTED_MMSE, 0) else {
        return false;
    };
    let power = mmse.predicted + traces_of(run, &PREDICTED_OVERLAP).iter().sum::<f64>();
    mmse.measured <= mmse.predicted + CLOSE * power + 3.0 * mmse.stderr.max(0.0)
}

/// Phases and threshold lines in the plane of two parameters, with the measurements on top.
pub fn phase_diagram(request: &Request) -> Result<Vec<Panel>> {
    let (&[x, y, ..], runs) = (&axes(request)?[..], &request.runs) else { return Ok(Vec::new()) };
    let mut panel = Panel::new("Phase diagram", scale(runs, x), scale(runs, y));
    let place = |run: &Run| (parameter(run, x), parameter(run, y));
    // The runs without measurements give the phases, if they fill a grid.
    let unmeasured = runs.iter().filter(|run| !run.holds(&MMSE.average()) && searched(run).is_none());
    let cells: Vec<_> = unmeasured.filter_map(|run| Some((place(run), run.summary.find_number(&PHASE)?))).collect();
    let phases = heat_map(&cells, Shading::Phases(PHASES.map(String::from).to_vec()));
    panel.heat = (phases.x.len() > 1 && phases.y.len() > 1).then_some(phases);
    let mut drawn = Vec::new();
    let thresholds = THRESHOLDS.quantities;
    // The spinodal comes last, so that it gives way to any threshold that coincides with it.
    for (colour, threshold) in thresholds.iter().enumerate().cycle().skip(1).take(thresholds.len()) {
        for (along, across) in [(y, x), (x, y)] {
            let own: Vec<_> = runs.iter().copied().filter(|run| searched(run) == Some(along)).collect();
            let mut line = curve(&own, across, threshold);
            line.iter_mut().filter(|_| along == x).for_each(|point| *point = (point.1, point.0));
            // Two kinds of threshold are often the same transition.
            if line.iter().any(|point| (point.0 + point.1).is_finite() && !drawn.contains(point)) {
                drawn.extend(line.clone());
                panel.add(Series::new(Mark::Line, line).colour(colour).label(threshold.label));
            }
        }
    }
    let measured = runs.iter().filter(|run| run.holds(&MMSE.average()) && run.holds(&PREDICTED_MMSE));
    let (good, bad): (Vec<&Run>, Vec<_>) = measured.partition(|run| reaches_the_optimum(run));
    let points = |runs: &[&Run]| Series::new(Mark::Points, runs.iter().map(|run| place(run)));
    if !good.is_empty() {
        panel.add(points(&good).marker(0).label("measured: optimal error"));
    }
    if !bad.is_empty() {
        panel.add(points(&bad).colour(3).marker(1).label("measured: larger error"));
    }
    Ok(vec![panel])
}

/// Φ against the overlap, with the branches at its minima.
pub fn potential(request: &Request) -> Result<Vec<Panel>> {
    const MOST_RUNS: usize = 6;
    let (runs, is_asked) = (&request.runs, !request.options.kind.is_empty());
    let is_plain_theory = |run: &&Run| run.has("theory-only", "true") && searched(run).is_none();
    if !is_asked && (runs.len() > MOST_RUNS || !runs.iter().all(is_plain_theory)) {
        return Ok(Vec::new());
    }
    let mut panel =
        Panel::new("Replica-symmetric potential", Scale::linear("overlap Tr Q"), Scale::linear("potential Φ"));
    for (colour, run) in runs.iter().enumerate() {
        let PotentialCurve { points, minima } = match potential::curve(&run.settings) {
            Err(_) if !is_asked => return Ok(Vec::new()),
            curve => curve.map_err(|error| error.at(run.file.path.display()))?,
        };
        panel.add(Series::new(Mark::Line, points).colour(colour).label(&run.label).named(run.name_of("potential")));
        panel.add(Series::new(Mark::Points, minima).colour(colour).marker(0).named(run.name_of("branches")));
    }
    panel.add(Series::key(Mark::Points, "stable branch"));
    Ok(vec![panel])
}
