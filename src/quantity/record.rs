//! Named arrays with named axes: what a job produces and a result file stores.

use super::declaration::{COUNT, Quantity, STDERR};
use crate::error::{Error, Result};
use ndarray::{ArrayD, arr0, arr1};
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

impl Quantity {
    /// Its axes, with these lengths.
    pub fn axes_of(&self, shape: &[usize]) -> Vec<Axis> {
        assert_eq!(shape.len(), self.axes.len(), "the number of axes of {}", self.path);
        let sized = self.axes.iter().zip(shape).map(|(axis, &len)| Axis {
            name: axis.name.into(),
            len,
            coordinates: axis.coordinates.map(|coordinates| coordinates()),
        });
        sized.collect()
    }
}

/// A result that can be stored as an array of doubles, or left out.
pub trait Storable {
    fn to_array(&self) -> Option<ArrayD<f64>>;
}

impl Storable for f64 {
    fn to_array(&self) -> Option<ArrayD<f64>> {
        Some(arr0(*self).into_dyn())
    }
}

impl Storable for bool {
    fn to_array(&self) -> Option<ArrayD<f64>> {
        f64::from(*self).to_array()
    }
}

impl Storable for usize {
    fn to_array(&self) -> Option<ArrayD<f64>> {
        (*self as f64).to_array()
    }
}

impl Storable for Vec<f64> {
    fn to_array(&self) -> Option<ArrayD<f64>> {
        Some(arr1(self).into_dyn())
    }
}

impl<D: ndarray::Dimension> Storable for ndarray::Array<f64, D> {
    fn to_array(&self) -> Option<ArrayD<f64>> {
        Some(self.clone().into_dyn())
    }
}

impl<T: Storable> Storable for Option<T> {
    fn to_array(&self) -> Option<ArrayD<f64>> {
        self.as_ref()?.to_array()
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
    /// `None` stores nothing.
    pub fn store(&mut self, quantity: &Quantity, values: &impl Storable) {
        if let Some(array) = values.to_array() {
            self.store_over(quantity, quantity.axes_of(array.shape()), array.flatten().to_vec());
        }
    }

    /// For a quantity whose axes are known in full, or are named after the model's own parts.
    pub fn store_over(&mut self, quantity: &Quantity, axes: Vec<Axis>, values: Vec<f64>) {
        self.insert(&quantity.path, Array { description: quantity.description.to_string(), axes, values });
    }

    /// For a quantity that a run may well lack, such as any average under `--theory-only`.
    pub fn find(&self, quantity: &Quantity) -> Option<&Array> {
        self.arrays.get(&*quantity.path)
    }

    /// As [`Self::find`], for a scalar.
    pub fn find_number(&self, quantity: &Quantity) -> Option<f64> {
        self.find(quantity)?.values.first().copied()
    }

    /// The mean of a scalar over the samples, if any had it.
    pub fn find_mean(&self, quantity: &Quantity) -> Option<f64> {
        self.find_number(&quantity.average()).filter(|mean| !mean.is_nan())
    }

    /// For a quantity that must be there.
    pub fn read(&self, quantity: &Quantity) -> Result<&Array> {
        let array = self.find(quantity).filter(|array| !array.values.is_empty());
        array.ok_or_else(|| Error::input(format!("the result lacks /{}", quantity.path)))
    }

    /// As [`Self::read`], for the entry with this flat index.
    pub fn entry(&self, quantity: &Quantity, index: usize) -> Result<f64> {
        let entry = self.read(quantity)?.values.get(index).copied();
        entry.ok_or_else(|| Error::input(format!("the result's /{} is too short", quantity.path)))
    }

    /// As [`Self::read`], for a scalar.
    pub fn number(&self, quantity: &Quantity) -> Result<f64> {
        self.entry(quantity, 0)
    }

    /// The suffix and the array of each stored `group.with_suffix(…)`, but for the standard errors and counts.
    pub fn members<'a>(&'a self, group: &'a Quantity) -> impl Iterator<Item = (&'a str, &'a Array)> {
        let members = self.iter().filter_map(|(path, array)| Some((path.strip_prefix(&*group.path)?, array)));
        members.filter(|(suffix, _)| !suffix.ends_with(STDERR) && !suffix.ends_with(COUNT))
    }

    /// For the code that moves arrays between files, whatever they are.
    pub fn insert(&mut self, path: &str, array: Array) {
        assert_eq!(array.values.len(), array.axes.iter().map(|axis| axis.len).product::<usize>(), "shape of {path}");
        self.arrays.insert(path.into(), array);
    }

    /// Replaces all values, which come array after array in the order of [`Self::iter`].
    pub fn refill(&mut self, values: &[f64]) {
        let slots = self.arrays.values_mut().flat_map(|array| &mut array.values);
        slots.zip(values).for_each(|(slot, value)| *slot = *value);
    }

    pub fn merge(&mut self, other: Self) {
        self.arrays.extend(other.arrays);
    }

    pub fn at(&self, path: &str) -> Option<&Array> {
        self.arrays.get(path)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.arrays.iter().map(|(path, array)| (path.as_str(), array))
    }
}
