//! The columns of a summary: the arrays of all its points, padded to common shapes.

use crate::quantity::{AVERAGES, Array, Axis, CHECKS, GRIDS, PREDICTIONS, Quantity, Record};
use ndarray::{ArrayD, Dimension, indices};
use std::collections::{BTreeMap, BTreeSet};

/// A larger array stays in its point's file.
pub const LARGEST_ARRAY: usize = 4096;

/// A larger array stays out of the CSV file.
pub const LARGEST_IN_CSV: usize = 16;

/// The arrays of a point's file that enter the summary. One along `t` also gives its last value, as `NAME_last`.
/// A prediction gives that at the last t of its average, since a run may come to rest early.
pub fn selection(summary: &Record) -> Record {
    let mut selected = Record::default();
    for group in [&AVERAGES, &CHECKS, &PREDICTIONS] {
        for (name, array) in summary.members(group) {
            let quantity = group.with_suffix(name);
            let at_last = quantity.with_suffix("_last");
            let is_along_t = matches!(&array.axes[..], [axis] if axis.name == "t");
            let reached = summary.find(&AVERAGES.with_suffix(name)).unwrap_or(array);
            let last = reached.values.iter().rposition(|value| !value.is_nan()).filter(|_| is_along_t);
            let with_its_own = |of: Quantity| [of.stderr(), of.count(), of];
            for (whole, at_last) in with_its_own(quantity).into_iter().zip(with_its_own(at_last)) {
                let Some(array) = summary.find(&whole) else { continue };
                if array.values.len() <= LARGEST_ARRAY {
                    selected.insert(&whole.path, array.clone());
                }
                let description = format!("{}, at the last t reached", array.description);
                selected.store(&at_last.described(description), &last.and_then(|t| array.values.get(t).copied()));
            }
        }
    }
    selected
}

/// The name under which a summary has one number of a quantity: of one along `t`, that is its last value.
pub fn in_summary(quantity: &Quantity) -> Quantity {
    quantity.with_suffix(if quantity.axes.is_empty() { "" } else { "_last" })
}

fn names(array: &Array) -> impl Iterator<Item = &String> {
    array.axes.iter().map(|axis| &axis.name)
}

fn lengths(axes: &[Axis]) -> Vec<usize> {
    axes.iter().map(|axis| axis.len).collect()
}

#[derive(Default)]
pub struct SummaryShape {
    /// The first array that was seen at each path, for its description and the names of its axes.
    arrays: BTreeMap<String, Array>,
    /// The longest form of each axis; `None` if its coordinates differ between points.
    axes: BTreeMap<String, Option<Axis>>,
    /// The axes whose coordinates are a column too. Where they differ, such an axis counts from 0.
    with_grid: BTreeSet<String>,
}

impl SummaryShape {
    /// No arrays yet, for others in the same file.
    pub fn axes_alone(&self) -> Self {
        Self { arrays: BTreeMap::new(), axes: self.axes.clone(), with_grid: self.with_grid.clone() }
    }

    pub fn include(&mut self, record: &Record) {
        self.with_grid.extend(record.members(&GRIDS).map(|(name, _)| name.to_owned()));
        for (path, array) in record.iter() {
            self.arrays.entry(path.into()).or_insert_with(|| array.clone());
            for axis in &array.axes {
                let known = self.axes.entry(axis.name.clone()).or_insert_with(|| Some(axis.clone()));
                let agreeing = known.take().and_then(|known| match known.coordinates == axis.coordinates {
                    true => Some(known),
                    false => self.with_grid.contains(&axis.name).then(|| Axis::counting(&axis.name, known.len)),
                });
                *known = agreeing.map(|known| Axis { len: known.len.max(axis.len), ..known });
            }
        }
    }

    /// Every column, with this record's values and NaN where it has none.
    pub fn pad(&self, record: &Record) -> Record {
        let mut padded = Record::default();
        for (path, first) in &self.arrays {
            let axes: Option<Vec<_>> = names(first).map(|name| self.axes[name].clone()).collect();
            let Some(axes) = axes else { continue };
            let mut values = ArrayD::from_elem(lengths(&axes), f64::NAN);
            if let Some(array) = record.at(path).filter(|array| names(array).eq(names(first))) {
                for (index, value) in indices(lengths(&array.axes)).into_iter().zip(&array.values) {
                    values[index] = *value;
                }
            }
            let (values, _) = values.into_raw_vec_and_offset();
            padded.insert(path, Array { description: first.description.clone(), axes, values });
        }
        padded
    }
}

/// Such as `theory/overlap[0][1]`, in row-major order.
pub fn entry_names(path: &str, axes: &[Axis]) -> impl Iterator<Item = String> {
    indices(lengths(axes)).into_iter().map(move |index| {
        let subscripts: String = index.slice().iter().map(|index| format!("[{index}]")).collect();
        format!("{path}{subscripts}")
    })
}

/// A CSV cell with all digits of a number. NaN leaves it empty.
pub fn exact(value: f64) -> String {
    if value.is_nan() { String::new() } else { format!("{value:?}") }
}

/// The heading and the text of each CSV cell that a padded record gives.
pub fn cells(padded: &Record) -> impl Iterator<Item = (String, String)> {
    let small = padded.iter().filter(|(_, array)| array.values.len() <= LARGEST_IN_CSV);
    small.flat_map(|(path, array)| entry_names(path, &array.axes).zip(array.values.iter().copied().map(exact)))
}

/// Marks text that a spreadsheet would evaluate, such as the formula `-x^2`, as text.
pub fn inert(text: String) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text }
}
