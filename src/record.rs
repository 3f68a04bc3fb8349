//! Named arrays with named axes: what a job produces and a result file stores.

use crate::numeric::statistics::Mean;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A named dimension. Within one file, a name always means the same axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    pub name: String,
    pub len: usize,
    /// The coordinate of each index; `None` counts from 0.
    pub coordinates: Option<Vec<f64>>,
}

impl Axis {
    pub fn counting(name: &str, len: usize) -> Self {
        Self { name: name.into(), len, coordinates: None }
    }

    pub fn at(name: &str, coordinates: Vec<f64>) -> Self {
        Self { name: name.into(), len: coordinates.len(), coordinates: Some(coordinates) }
    }
}

/// Values in row-major order over the axes. NaN stands for undefined or not reached.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Array {
    pub description: String,
    pub axes: Vec<Axis>,
    pub values: Vec<f64>,
}

/// Arrays by their path in the file, such as `theory/q`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    arrays: BTreeMap<String, Array>,
}

impl Record {
    pub fn put(&mut self, path: &str, description: &str, axes: &[Axis], values: Vec<f64>) {
        assert_eq!(values.len(), axes.iter().map(|axis| axis.len).product::<usize>(), "shape of {path}");
        self.arrays.insert(path.into(), Array { description: description.into(), axes: axes.to_vec(), values });
    }

    pub fn put_scalar(&mut self, path: &str, description: &str, value: f64) {
        self.put(path, description, &[], vec![value]);
    }

    /// Stores the means under `path`, and their standard errors under `path_stderr`.
    pub fn put_means(&mut self, path: &str, description: &str, axes: &[Axis], means: &[Mean]) {
        self.put(path, description, axes, means.iter().map(Mean::value).collect());
        let errors = means.iter().map(Mean::stderr).collect();
        self.put(&format!("{path}_stderr"), &format!("standard error of /{path}"), axes, errors);
    }

    /// Replaces all values, which come array after array in the order of [`Self::iter`].
    pub fn refill(&mut self, values: &[f64]) {
        let slots = self.arrays.values_mut().flat_map(|array| &mut array.values);
        slots.zip(values).for_each(|(slot, value)| *slot = *value);
    }

    pub fn merge(&mut self, other: Self) {
        self.arrays.extend(other.arrays);
    }

    pub fn get(&self, path: &str) -> Option<&Array> {
        self.arrays.get(path)
    }

    /// Empty if the array is absent.
    pub fn values(&self, path: &str) -> &[f64] {
        self.get(path).map_or(&[], |array| &array.values)
    }

    /// NaN if the array is absent.
    pub fn scalar(&self, path: &str) -> f64 {
        self.values(path).first().copied().unwrap_or(f64::NAN)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.arrays.iter().map(|(path, array)| (path.as_str(), array))
    }
}

/// Running means, entry by entry, of the arrays of many records.
#[derive(Default)]
pub struct Averages {
    arrays: BTreeMap<String, (Array, Vec<Mean>)>,
}

impl Averages {
    /// Counts the arrays of `group`, such as `statistics`.
    pub fn add(&mut self, record: &Record, group: &str) {
        for (path, array) in record.iter() {
            if let Some(name) = path.strip_prefix(group).and_then(|rest| rest.strip_prefix('/')) {
                let fresh = || (array.clone(), vec![Mean::default(); array.values.len()]);
                let (_, means) = self.arrays.entry(name.into()).or_insert_with(fresh);
                means.iter_mut().zip(&array.values).for_each(|(mean, &value)| mean.add(value));
            }
        }
    }

    /// `average/NAME` and `average/NAME_stderr` for each array `GROUP/NAME` that was counted.
    pub fn into_record(self) -> Record {
        let mut record = Record::default();
        for (name, (array, means)) in self.arrays {
            let description = format!("mean over samples: {}", array.description);
            record.put_means(&format!("average/{name}"), &description, &array.axes, &means);
        }
        record
    }
}
