//! A file of named arrays, each with the axes that its author saw.
#![allow(dead_code, reason = "`--instance` does not use it yet")]

use super::array::unreadable;
use super::conventions::Conventions;
use crate::error::{Error, Result, require};
use hdf5::{Hyperslab, SliceOrIndex};

/// Names are paths without the leading slash, such as `instance/design`. In a MATLAB file a struct is a group.
/// Every error names the file and the array.
pub struct Container {
    file: hdf5::File,
    name: String,
}

impl Container {
    pub fn open(name: &str) -> Result<Self> {
        std::fs::metadata(name).map_err(|error| unreadable(error).at(name))?;
        let unreadable = |error| Error::input(format!("cannot read {name} as HDF5: {error}"));
        Ok(Self { file: hdf5::File::open(name).map_err(unreadable)?, name: name.into() })
    }

    pub fn has(&self, array: &str) -> bool {
        self.file.link_exists(array)
    }

    /// The arrays of the file, for a message.
    pub fn names(&self) -> Vec<String> {
        self.file.member_names().unwrap_or_default()
    }

    fn dataset(&self, array: &str) -> Result<(hdf5::Dataset, Conventions)> {
        let dataset = self.file.dataset(array).map_err(|_| Error::input(format!("{} has no /{array}", self.name)))?;
        let conventions = Conventions::of(&dataset).map_err(|error| error.at(&self.name))?;
        Ok((dataset, conventions))
    }

    /// MATLAB has no fewer than two axes, so its vectors have one of length 1.
    pub fn shape(&self, array: &str) -> Result<Vec<usize>> {
        let (dataset, conventions) = self.dataset(array)?;
        Ok(if conventions.is_matlab { dataset.shape().into_iter().rev().collect() } else { dataset.shape() })
    }

    /// What was done to the stored numbers, in phrases such as "with MATLAB's order of axes".
    pub fn conventions(&self, array: &str) -> Result<Vec<String>> {
        Ok(self.dataset(array)?.1.describe())
    }

    /// The whole array, or the slice at one `index` of its first axis, with the last axis running fastest.
    /// Booleans are 0 and 1. NaN and the infinities are left to the caller.
    pub fn read(&self, array: &str, index: Option<usize>) -> Result<Vec<f64>> {
        let (dataset, conventions) = self.dataset(array)?;
        let unreadable = |error| Error::input(format!("{}: cannot read /{array} as numbers: {error}", self.name));
        let mut values: ndarray::ArrayD<f64> = if let Some(index) = index {
            require!(dataset.ndim() > 0, "{}: /{array} is a scalar", self.name);
            let mut slab = vec![SliceOrIndex::from(..); dataset.ndim()];
            slab[if conventions.is_matlab { dataset.ndim() - 1 } else { 0 }] = (index..index + 1).into();
            dataset.read_slice(Hyperslab::from(slab)).map_err(unreadable)?
        } else {
            dataset.read_dyn().map_err(unreadable)?
        };
        if conventions.is_matlab {
            values = values.reversed_axes();
        }
        let mut values: Vec<f64> = values.into_iter().collect();
        conventions.unpack(&mut values).map_err(|error| error.at(format!("{}:/{array}", self.name)))?;
        Ok(values)
    }
}
