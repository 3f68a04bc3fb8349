//! A study file: fixed settings, and the axes of a grid.

use crate::error::{Error, Result, require};
use crate::runner::job::{JobKind, Spec};
use crate::setting::{Setting, ValueKind, table};
use serde::Deserialize;
use toml::{Table, Value};

const MOST_POINTS: usize = 1_000_000;

/// Values from `from` to `to`, by one of `count`, `step` and `factor`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AxisRange {
    from: f64,
    to: f64,
    count: Option<usize>,
    step: Option<f64>,
    factor: Option<f64>,
    #[serde(default)]
    geometric: bool,
}

impl AxisRange {
    fn values(&self) -> Result<Vec<f64>> {
        let geometric = self.geometric || self.factor.is_some();
        let scale = |value: f64| if geometric { value.ln() } else { value };
        let (from, length) = (scale(self.from), scale(self.to) - scale(self.from));
        require!(length.is_finite(), "`from` and `to` must be finite, and positive in a geometric range");
        let (steps, stride) = match (self.count, self.step, self.factor) {
            (Some(count), None, None) => (count as f64 - 1.0, length / (count as f64 - 1.0).max(1.0)),
            (None, Some(step), None) if !geometric => (length / step + 1e-9, step),
            (None, None, Some(factor)) => (length / factor.ln() + 1e-9, factor.ln()),
            _ => return Err(Error::input("a range takes one of `count`, `step` (linear) and `factor` (geometric)")),
        };
        let leads_there = stride.is_finite() && (0.0..MOST_POINTS as f64).contains(&steps);
        require!(leads_there, "a range must lead from `from` to `to` in 1 to {MOST_POINTS} values");
        let value = |index: usize| {
            let value = from + index as f64 * stride;
            let is_zero = !geometric && value.abs() < 1e-9 * stride.abs();
            let value = if geometric { value.exp() } else { value };
            // Twelve digits, so that 0.1 + 0.2 is the same point as a 0.3 in a list.
            if is_zero { 0.0 } else { format!("{value:.11e}").parse().expect("a number") }
        };
        Ok((0..=steps as usize).map(value).collect())
    }
}

fn axis_values(setting: &Setting, axis: Value) -> Result<Vec<Value>> {
    let whole = matches!(setting.kind, ValueKind::Count);
    let mut values = match axis {
        Value::Array(values) => values,
        Value::Table(range) => {
            let range: AxisRange = range.try_into().map_err(|error: toml::de::Error| Error::input(error.message()))?;
            let typed = |value: f64| if whole { (value.round() as i64).into() } else { value.into() };
            range.values()?.into_iter().map(typed).collect()
        }
        _ => return Err(Error::input("an axis is a list, or a range such as { from = 1, to = 2, count = 5 }")),
    };
    require!(!values.is_empty(), "an axis needs at least one value");
    let mut seen = std::collections::BTreeSet::new();
    values.retain(|value| seen.insert(table::plain(value)));
    Ok(values)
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
        let mut axes = Vec::new();
        for (key, axis) in sweep {
            require!(!fixed.contains_key(&key), "`{key}` is both fixed and an axis");
            let values = axis_values(table::setting(&settings, &key)?, axis);
            axes.push(GridAxis { values: values.map_err(|error| error.at(format!("the axis `{key}`")))?, key });
        }
        axes.sort_by_key(|axis| axis.key == "n");
        let points: f64 = axes.iter().map(|axis| axis.values.len() as f64).product();
        require!(points <= MOST_POINTS as f64, "the grid has {points} points, and the limit is {MOST_POINTS}");
        Ok(Self { text: text.into(), jobs, fixed, axes })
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

    pub fn spec(&self, point: usize) -> Result<Box<dyn Spec>> {
        let settings = self.fixed.iter().chain(self.coordinates(point));
        let table: Table = settings.map(|(key, value)| (key.clone(), value.clone())).collect();
        JobKind::of(&table, self.jobs)?.spec(&table)
    }

    /// Such as `beta=0.5 n=64`, from the first `axes` axes.
    pub fn label(&self, point: usize, axes: usize) -> String {
        let parts = self.coordinates(point).take(axes).map(|(key, value)| format!("{key}={}", table::plain(value)));
        parts.collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(line: &str) -> Result<String> {
        let grid = Grid::parse(&format!("command = 'tap'\n[sweep]\n{line}"), crate::job::JOBS)?;
        Ok(grid.axes[0].values.iter().map(table::plain).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn ranges_give_the_values_that_one_would_list() {
        assert_eq!(axis("theta = { from = -0.3, to = 0.3, step = 0.1 }").unwrap(), "-0.3 -0.2 -0.1 0 0.1 0.2 0.3");
        assert_eq!(axis("beta = { from = 1, to = 2, count = 3 }").unwrap(), "1 1.5 2");
        assert_eq!(axis("n = { from = 64, to = 300, factor = 2 }").unwrap(), "64 128 256");
        assert_eq!(axis("n = { from = 10, to = 100, count = 3, geometric = true }").unwrap(), "10 32 100");
        for bad in ["step = 0", "step = -1", "count = 0", "factor = 1", "step = 1e-9", "count = 2, step = 1", "by = 1"]
        {
            assert!(axis(&format!("beta = {{ from = 1, to = 2, {bad} }}")).is_err(), "{bad}");
        }
    }
}
