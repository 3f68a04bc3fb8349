//! The HDF5 file that becomes a result. It begins as room for the streamed arrays, into which
//! plain writes put them, so that serial HDF5 suffices.

use super::arrays::Arrays;
use super::files::{reading, writing};
use super::writer::Writer;
use crate::error::Result;
use crate::quantity::Axis;
use std::path::Path;

/// `axes` after a leading `sample`.
pub fn per_sample(samples: usize, axes: &[Axis]) -> Vec<Axis> {
    [&[Axis::counting("sample", samples)], axes].concat()
}

pub fn create(path: &Path, samples: usize, arrays: &Arrays) -> Result<()> {
    let reserve = || {
        let writer = Writer::create(path)?;
        arrays.list().iter().try_for_each(|array| writer.reserve(&array.path, &per_sample(samples, &array.axes)))?;
        writer.close()
    };
    reserve().map_err(writing(path))
}

/// Where each array starts.
pub fn offsets(path: &Path, arrays: &Arrays) -> Result<Vec<usize>> {
    crate::store::writer::offsets(path, arrays.list().iter().map(|array| array.path.as_str())).map_err(reading(path))
}
