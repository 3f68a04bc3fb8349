//! A sweep's summary as its figures read it: columns, axes, and the slices through its grid.

use super::axes::scale_of_grid;
use super::names::{as_number, describe, legend_places, quantity_on_axis, setting_on_axis, value_text};
use super::runs::Run;
use crate::error::{Error, Result, require};
use crate::figure::Scale;
use crate::job::JOBS;
use crate::job::local_law::quantities::WORST_RATIO;
use crate::job::overlap::quantities::{FREE_ENERGY, MMSE, MUTUAL_INFORMATION, THERMAL, TOTAL};
use crate::job::semirandom::quantities::{CONVERGED, RATE, RESOLVENT_DEVIATION, SQUARE_DEVIATION, STEP, TAP_RESIDUAL};
use crate::quantity::{AVERAGES, Array, PREDICTIONS, Quantity, Record};
use crate::runner::sweep::grid::GridAxis;
use crate::runner::sweep::quantities::{SAMPLES_FAILED, SAMPLES_FINISHED};
use crate::runner::sweep::table::in_summary;
use crate::runner::{Grid, JobKind};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use toml::Value;

/// What is drawn unasked, where a summary has a column of that name; failing these, its first quantities.
static USUAL: &[&[&Quantity]] = &[
    &[&STEP, &RATE, &CONVERGED, &TAP_RESIDUAL, &RESOLVENT_DEVIATION, &SQUARE_DEVIATION, &WORST_RATIO],
    &[&MMSE, &THERMAL, &TOTAL, &FREE_ENERGY, &MUTUAL_INFORMATION],
];
const MOST_PANELS: usize = 4;

/// An axis of the grid, and each point's place on it.
pub struct Coordinate {
    pub key: String,
    pub places: Vec<f64>,
    /// What the places 0, 1, … stand for, unless the axis is one of numbers.
    pub names: Vec<String>,
}

fn numbers_on(axis: &GridAxis) -> Option<Vec<f64>> {
    axis.values.iter().map(as_number).collect()
}

impl Coordinate {
    pub fn scale(&self) -> Scale {
        let label = setting_on_axis(&self.key);
        match &*self.key {
            _ if !self.names.is_empty() => Scale::of_names(label, self.names.clone()),
            "n" => Scale::doubling(label),
            _ => scale_of_grid(&label, self.places.iter().copied()),
        }
    }

    /// Puts the `names` of another summary first, so that both can share an axis.
    pub fn after(mut self, mut names: Vec<String>) -> Self {
        names.extend(Vec::from_iter(self.names.iter().filter(|name| !names.contains(name)).cloned()));
        for place in self.places.iter_mut().filter(|_| !self.names.is_empty()) {
            *place = names.iter().take_while(|name| **name != self.names[*place as usize]).count() as f64;
        }
        Self { names, ..self }
    }
}

pub struct Summary<'a> {
    pub run: &'a Run,
    pub grid: Grid,
    job: &'static JobKind,
}

impl<'a> Summary<'a> {
    pub fn of(run: &'a Run) -> Result<Self> {
        let grid = Grid::of(&run.file, JOBS)?;
        Ok(Self { run, job: JobKind::of(&grid.fixed, JOBS)?, grid })
    }

    /// What an axis says of the column of this name.
    pub fn label(&self, name: &str) -> String {
        quantity_on_axis(self.job, name)
    }

    /// One number for each point; empty if the summary has no such column.
    pub fn column(&self, quantity: &Quantity) -> &'a [f64] {
        let is_column = |array: &&Array| array.axes.iter().skip(1).all(|axis| axis.len == 1);
        let array = self.run.summary.find(quantity).filter(is_column);
        array.filter(|array| array.values.len() == self.grid.points()).map_or(&[], |array| &array.values)
    }

    /// The axes of the grid: the chosen one first, and then those of numbers, by falling length.
    pub fn coordinates(&self, chosen: Option<&str>) -> Result<Vec<Coordinate>> {
        let chosen = chosen.map(|key| key.replace('_', "-"));
        let mut axes = Vec::from_iter(self.grid.axes.iter().enumerate());
        axes.sort_by_cached_key(|(_, axis)| {
            let is_chosen = chosen.as_ref() == Some(&axis.key);
            (
                !is_chosen,
                axis.values.len() == 1,
                numbers_on(axis).is_none(),
                Reverse(axis.values.len()),
                axis.key != "n",
            )
        });
        let keys: Vec<_> = axes.iter().map(|(_, axis)| axis.key.as_str()).collect();
        require!(!keys.is_empty(), "this sweep has no axis to draw along");
        require!(chosen.is_none_or(|key| key == keys[0]), "--x must be an axis of the sweep: {}", keys.join(", "));
        let coordinate = |(number, axis): (usize, &GridAxis)| {
            let numbers = numbers_on(axis);
            let indices = (0..self.grid.points()).filter_map(|point| self.grid.indices(point).nth(number));
            Coordinate {
                key: axis.key.clone(),
                places: indices.map(|index| numbers.as_ref().map_or(index as f64, |numbers| numbers[index])).collect(),
                names: axis.values.iter().filter(|_| numbers.is_none()).map(value_text).collect(),
            }
        };
        Ok(axes.into_iter().map(coordinate).collect())
    }

    /// The points in groups that differ only on the `drawn` axes, each with its label, in the order of a legend.
    pub fn slices(&self, drawn: &[&str]) -> Vec<(String, Vec<usize>)> {
        let axes = &self.grid.axes;
        let is_other = |&(axis, _): &(usize, usize)| !drawn.contains(&&*axes[axis].key);
        let mut slices = BTreeMap::<Vec<(usize, usize)>, Vec<usize>>::new();
        for point in 0..self.grid.points() {
            slices.entry(self.grid.indices(point).enumerate().filter(is_other).collect()).or_default().push(point);
        }
        let places =
            Vec::from_iter(axes.iter().map(|axis| legend_places(&Vec::from_iter(axis.values.iter().map(Some)))));
        let order =
            |indices: &[(usize, usize)]| Vec::from_iter(indices.iter().map(|&(axis, index)| places[axis][index]));
        let mut slices = Vec::from_iter(slices);
        slices.sort_by(|(a, _), (b, _)| order(a).partial_cmp(&order(b)).unwrap_or(std::cmp::Ordering::Equal));
        let setting =
            |&(axis, index): &(usize, usize)| -> (&str, &Value) { (&axes[axis].key, &axes[axis].values[index]) };
        let label = |indices: &[(usize, usize)]| match describe(indices.iter().map(setting)) {
            label if label.is_empty() && !indices.is_empty() => "default".into(),
            label => label,
        };
        slices.into_iter().map(|(indices, points)| (label(&indices), points)).collect()
    }

    /// Whether each of the point's samples failed, or ended without coming to rest.
    pub fn has_no_converged_sample(&self, point: usize) -> bool {
        let at = |quantity: &Quantity| self.column(quantity).get(point).copied();
        let all_failed =
            at(&SAMPLES_FAILED).is_some_and(|failed| failed > 0.0 && Some(failed) == at(&SAMPLES_FINISHED));
        all_failed || at(&CONVERGED.average()) == Some(0.0)
    }

    /// The names of the `chosen` columns, or else of the usual ones.
    pub fn quantities(&self, chosen: &[String]) -> Result<Vec<String>> {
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
        let find = |usual| known.iter().copied().find(|&name| name == in_summary(usual).name());
        let usual: Vec<_> = USUAL.concat().into_iter().filter_map(find).collect();
        let limit = if chosen.is_empty() { MOST_PANELS } else { usize::MAX };
        let names = [chosen, usual, known].into_iter().find(|names| !names.is_empty()).unwrap_or_default();
        Ok(names.into_iter().take(limit).map(String::from).collect())
    }
}

/// The points that differ by N alone, in groups with their labels.
pub fn series_in_n(run: &Run) -> Result<Vec<(String, Vec<Record>)>> {
    let summary = Summary::of(run)?;
    let records =
        |points: Vec<usize>| points.into_iter().map(|point| summary.grid.record_of(&run.summary, point)).collect();
    Ok(summary.slices(&["n"]).into_iter().map(|(label, points)| (label, records(points))).collect())
}
