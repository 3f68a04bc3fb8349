//! The values of one axis of a grid: a list, or a range.

use crate::error::{Error, Result, require};
use crate::setting::{Setting, ValueKind, table};
use serde::Deserialize;
use toml::Value;

pub const MOST_POINTS: usize = 1_000_000;

/// A range's values keep so many digits, so that 0.1 + 0.2 is the same point as a 0.3 in a list.
const DIGITS: f64 = 12.0;
/// But they keep at least so many digits of the distance between neighbours.
const DIGITS_OF_A_STEP: f64 = 4.0;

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

/// A range of whole numbers in equal steps, which doubles would round if they are long seeds.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WholeRange {
    from: i64,
    to: i64,
    count: Option<i64>,
    step: Option<i64>,
}

fn no_way_there() -> Error {
    Error::input(format!("a range must lead from `from` to `to` in 1 to {MOST_POINTS} values"))
}

impl WholeRange {
    /// `None` unless it has one of `count` and `step`.
    fn values(&self) -> Option<Result<Vec<Value>>> {
        let (from, length) = (i128::from(self.from), i128::from(self.to) - i128::from(self.from));
        // The stride is the fraction rise/run.
        let (steps, rise, run) = match (self.count.map(i128::from), self.step.map(i128::from)) {
            (Some(count), None) => (count - 1, length, (count - 1).max(1)),
            (None, Some(step)) if step == 0 || length * step < 0 => return Some(Err(no_way_there())),
            (None, Some(step)) => (length / step, step, 1),
            _ => return None,
        };
        let nearest = |index: i128| Value::from((from + (2 * index * rise + run).div_euclid(2 * run)) as i64);
        let fits = (0..MOST_POINTS as i128).contains(&steps);
        Some(if fits { Ok((0..=steps).map(nearest).collect()) } else { Err(no_way_there()) })
    }
}

impl AxisRange {
    /// They are rounded to whole numbers if they `are_counts`.
    fn values(&self, are_counts: bool) -> Result<Vec<Value>> {
        let geometric = self.geometric || self.factor.is_some();
        let scale = |value: f64| if geometric { value.ln() } else { value };
        let length = scale(self.to) - scale(self.from);
        require!(length.is_finite(), "`from` and `to` must be finite, and positive in a geometric range");
        let (steps, stride) = match (self.count, self.step, self.factor) {
            (Some(count), None, None) => (count as f64 - 1.0, length / (count as f64 - 1.0).max(1.0)),
            (None, Some(step), None) if !geometric => (length / step, step),
            (None, None, Some(factor)) => (length / factor.ln(), factor.ln()),
            _ => return Err(Error::input("a range takes one of `count`, `step` (linear) and `factor` (geometric)")),
        };
        // The largest value, in units of the distance between neighbours.
        let resolution = if geometric { 1.0 } else { self.from.abs().max(self.to.abs()) } / stride.abs();
        // `to` is reached even if rounding has made the range a little short.
        let steps = if self.count.is_some() { steps } else { steps + 1e-9 + 2.0 * f64::EPSILON * resolution };
        require!(
            length == 0.0 || stride == 0.0 || resolution < 1e14,
            "the steps of this range are too fine for doubles; list the values, or give whole numbers"
        );
        if !(stride.is_finite() && (0.0..MOST_POINTS as f64).contains(&steps)) {
            return Err(no_way_there());
        }
        let needed = if length == 0.0 { 0.0 } else { resolution.log10().ceil() + DIGITS_OF_A_STEP };
        let value = |index: usize| {
            let value = match self.factor {
                Some(factor) => self.from * factor.powi(index as i32),
                None if geometric => self.from * (index as f64 * stride).exp(),
                None => self.from + index as f64 * stride,
            };
            let is_zero = !geometric && value.abs() < 1e-9 * stride.abs();
            let of_a_count = if are_counts { value.abs().log10().ceil() + 1.0 } else { 0.0 };
            let decimals = DIGITS.max(needed.min(15.0)).max(of_a_count) as usize - 1;
            let value: f64 = if is_zero { 0.0 } else { format!("{value:.decimals$e}").parse().expect("a number") };
            if are_counts { (value.round() as i64).into() } else { value.into() }
        };
        Ok((0..=steps as usize).map(value).collect())
    }
}

/// The distinct values that a study gives for a setting.
pub fn values(setting: &Setting, axis: Value) -> Result<Vec<Value>> {
    let are_counts = matches!(setting.kind, ValueKind::Count);
    let mut values = match axis {
        Value::Array(values) => values,
        Value::Table(range) => {
            let whole = range.clone().try_into::<WholeRange>().ok().filter(|_| are_counts);
            let range: AxisRange = range.try_into().map_err(|error: toml::de::Error| Error::input(error.message()))?;
            whole.and_then(|whole| whole.values()).unwrap_or_else(|| range.values(are_counts))?
        }
        _ => return Err(Error::input("an axis is a list, or a range such as { from = 1, to = 2, count = 5 }")),
    };
    require!(!values.is_empty(), "an axis needs at least one value");
    let mut seen = std::collections::BTreeSet::new();
    values.retain(|value| seen.insert(table::plain(value)));
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(kind: ValueKind, range: &str) -> Result<String> {
        let range = table::parse(&format!("range = {{ {range} }}")).unwrap().remove("range").unwrap();
        Ok(values(&Setting { kind, ..Setting::default() }, range)?
            .iter()
            .map(table::plain)
            .collect::<Vec<_>>()
            .join(" "))
    }

    #[test]
    fn ranges_give_the_values_that_one_would_list() {
        use ValueKind::{Count, Number};
        for (kind, range, values) in [
            (Number, "from = -0.3, to = 0.3, step = 0.1", "-0.3 -0.2 -0.1 0 0.1 0.2 0.3"),
            (Number, "from = 1, to = 2, count = 3", "1 1.5 2"),
            (Number, "from = 0.5, to = 0.5, count = 1", "0.5"),
            (Number, "from = 1, to = 1.0000000000002, step = 1e-13", "1 1.0000000000001 1.0000000000002"),
            (Count, "from = 64, to = 300, factor = 2", "64 128 256"),
            (Count, "from = 10, to = 100, count = 3, geometric = true", "10 32 100"),
            (Count, "from = 5, to = 0, count = 3", "5 3 0"),
            (Count, "from = 9, to = 2, step = -3", "9 6 3"),
            (Count, "from = 549755813888, to = 2199023255552, factor = 2", "549755813888 1099511627776 2199023255552"),
            (
                Count,
                "from = 9223372036854775806, to = 9223372036854775807, step = 1",
                "9223372036854775806 9223372036854775807",
            ),
        ] {
            assert_eq!(axis(kind, range).unwrap(), values);
        }
        for bad in ["step = 0", "step = -1", "count = 0", "factor = 1", "step = 1e-9", "count = 2, step = 1", "by = 1"]
        {
            for kind in [Number, Count] {
                assert!(axis(kind, &format!("from = 1, to = 2, {bad}")).is_err(), "{bad}");
            }
        }
        assert!(axis(Count, "from = 1e18, to = 1.000000000000001e18, step = 1.0").is_err());
    }
}
