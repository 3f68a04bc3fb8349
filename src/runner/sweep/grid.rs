//! A study file: fixed settings, and the axes of a grid.

use super::axis::{self, MOST_POINTS};
use crate::error::{Error, Result, require};
use crate::quantity::{AVERAGES, Array, PREDICTIONS, Record};
use crate::runner::job::{JobKind, Spec};
use crate::setting::table;
use crate::store::ResultFile;
use toml::{Table, Value};

/// The key with which a study asks for other random numbers at each point.
pub const INDEPENDENT: &str = "independent";

/// FNV-1a. It names files and gives seeds, so unlike the standard library's hash it must never change.
pub fn digest(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

pub struct GridAxis {
    pub key: String,
    pub values: Vec<Value>,
}

pub struct Grid {
    pub text: String,
    /// Those that a study can name.
    pub jobs: &'static [&'static JobKind],
    pub fixed: Table,
    /// Whether each point has a seed of its own. Otherwise the points share their random numbers.
    pub is_independent: bool,
    /// The last varies fastest. That is `n` if it is an axis, so that a series in N is a run of points.
    pub axes: Vec<GridAxis>,
}

impl Grid {
    pub fn parse(text: &str, jobs: &'static [&'static JobKind]) -> Result<Self> {
        let mut fixed = table::parse(text)?;
        let settings = JobKind::of(&fixed, jobs)?.settings();
        let Value::Table(sweep) = fixed.remove("sweep").unwrap_or(Table::new().into()) else {
            return Err(Error::input("`sweep` must be a table of axes"));
        };
        let Value::Boolean(is_independent) = fixed.remove(INDEPENDENT).unwrap_or(false.into()) else {
            return Err(Error::input(format!("`{INDEPENDENT}` must be true or false")));
        };
        let mut axes = Vec::new();
        for (key, axis) in sweep {
            require!(!fixed.contains_key(&key), "`{key}` is both fixed and an axis");
            let values = axis::values(table::setting(&settings, &key)?, axis);
            axes.push(GridAxis { values: values.map_err(|error| error.at(format!("the axis `{key}`")))?, key });
        }
        axes.sort_by_key(|axis| axis.key == "n");
        let points: f64 = axes.iter().map(|axis| axis.values.len() as f64).product();
        require!(points <= MOST_POINTS as f64, "the grid has {points} points, and the limit is {MOST_POINTS}");
        Ok(Self { text: text.into(), jobs, fixed, is_independent, axes })
    }

    /// That of a sweep's summary.
    pub fn of(summary: &ResultFile, jobs: &'static [&'static JobKind]) -> Result<Self> {
        Self::parse(&summary.attribute("config").unwrap_or_default(), jobs)
    }

    pub fn points(&self) -> usize {
        self.axes.iter().map(|axis| axis.values.len()).product()
    }

    /// The number of sizes in a series, if `n` is an axis.
    pub fn sizes(&self) -> Option<usize> {
        self.axes.last().filter(|axis| axis.key == "n").map(|axis| axis.values.len())
    }

    /// The index of a point's value on each axis, in the axes' order.
    pub fn indices(&self, point: usize) -> impl Iterator<Item = usize> {
        self.axes.iter().scan(self.points(), move |stride, GridAxis { values, .. }| {
            *stride /= values.len();
            Some(point / *stride % values.len())
        })
    }

    /// The point that differs from this one in having the value with the index `to` on one axis.
    pub fn moved(&self, point: usize, axis: usize, to: usize) -> usize {
        let indices = self.indices(point).enumerate().map(|(own, index)| if own == axis { to } else { index });
        indices.zip(&self.axes).fold(0, |moved, (index, axis)| moved * axis.values.len() + index)
    }

    /// A point's value on each axis, in the axes' order.
    pub fn coordinates(&self, point: usize) -> impl Iterator<Item = (&String, &Value)> {
        self.axes.iter().zip(self.indices(point)).map(|(axis, index)| (&axis.key, &axis.values[index]))
    }

    /// A point's settings as the study gives them, before it gets a seed of its own.
    pub fn given_spec(&self, point: usize) -> Result<Box<dyn Spec>> {
        let settings = self.fixed.iter().chain(self.coordinates(point));
        let table: Table = settings.map(|(key, value)| (key.clone(), value.clone())).collect();
        JobKind::of(&table, self.jobs)?.spec(&table)
    }

    pub fn spec(&self, point: usize) -> Result<Box<dyn Spec>> {
        let given = self.given_spec(point)?;
        if !self.is_independent {
            return Ok(given);
        }
        // The seed follows from the point's coordinates and not from its index, so that it stays when an axis grows.
        let mut config = given.config()?;
        let mut place = config.clone();
        place.retain(|key, _| key == "seed" || self.axes.iter().any(|axis| axis.key == key));
        // It has 53 bits, which the summary's doubles hold.
        let seed = digest(&place.to_string()) % (1 << f64::MANTISSA_DIGITS);
        config.insert("seed".into(), (seed as i64).into());
        given.kind().spec(&config)
    }

    /// The predictions and the averages of one point, from the arrays of the `summary`. They keep their padding.
    pub fn record_of(&self, summary: &Record, point: usize) -> Record {
        let is_wanted = |path: &str| [&AVERAGES, &PREDICTIONS].iter().any(|group| path.starts_with(&*group.path));
        let mut record = Record::default();
        for (path, Array { description, axes, values }) in summary.iter().filter(|(path, _)| is_wanted(path)) {
            let own = values.chunks((values.len() / self.points()).max(1)).nth(point).unwrap_or_default();
            let axes = axes.iter().skip(1).cloned().collect();
            record.insert(path, Array { description: description.clone(), axes, values: own.into() });
        }
        record
    }

    /// What theory says of the number `name` at the first `points`, from the arrays of their `summary`. If it is
    /// measured, that is the prediction to which each point's average is held. Empty if no point has one.
    pub fn predictions(&self, summary: &Record, name: &str, points: usize) -> Result<Vec<f64>> {
        let is_measured = summary.find(&AVERAGES.with_suffix(name)).is_some();
        let stored = summary.find(&PREDICTIONS.with_suffix(name)).filter(|column| column.values.len() == self.points());
        let at = |point: usize| match is_measured {
            true => Ok(self.given_spec(point)?.prediction_for(&self.record_of(summary, point), name)),
            false => Ok(stored.map(|column| column.values[point])),
        };
        let found = (0..points).map(at).collect::<Result<Vec<_>>>()?;
        let has_any = found.iter().any(Option::is_some);
        Ok(found.into_iter().filter(|_| has_any).map(|value| value.unwrap_or(f64::NAN)).collect())
    }

    /// Such as `beta=0.5 n=64`, from the first `axes` axes.
    pub fn label(&self, point: usize, axes: usize) -> String {
        let parts = self.coordinates(point).take(axes).map(|(key, value)| format!("{key}={}", table::plain(value)));
        parts.collect::<Vec<_>>().join(" ")
    }
}
