//! What is stored of one sample: small arrays in a record, and large ones streamed piece by piece.

use crate::buffer::Buffer;
use crate::quantity::{Axis, Quantity, Record};
use std::sync::Arc;

/// A per-sample array too large for a [`Record`], which the ranks write piece by piece.
#[derive(Clone, Debug)]
pub struct Streamed {
    pub path: String,
    pub description: String,
    /// Without the leading `sample`. A row is one run along the last axis.
    pub axes: Vec<Axis>,
}

impl Streamed {
    /// With this shape in each sample.
    pub fn of(quantity: &Quantity, shape: &[usize]) -> Self {
        Self::new(quantity, quantity.axes_of(shape))
    }

    /// For a quantity whose axes are named after the model's own parts.
    pub fn new(quantity: &Quantity, axes: Vec<Axis>) -> Self {
        Self { path: quantity.path.to_string(), description: quantity.description.to_string(), axes }
    }

    /// The size of one sample's part.
    pub fn bytes(&self) -> f64 {
        self.axes.iter().map(|axis| axis.len as f64).product::<f64>() * size_of::<f64>() as f64
    }
}

/// One instance's results, alike on every rank of its group. In the file, each array gains a
/// leading `sample` axis; one that a sample leaves out is NaN there.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub record: Record,
    /// The cause, if the sample failed numerically.
    pub failure: Option<String>,
}

/// Takes the pieces of one sample's streamed arrays. Not collective.
///
/// Between them, the ranks write a row whole or not at all; rows left out read as NaN. A write
/// that fails is reported by the runner when the sample ends.
pub trait Sink {
    /// Stores `values` from `column` on, in the row that counts over all axes but the last.
    fn write(&self, path: &str, row: usize, column: usize, values: &[f64]);

    /// As [`Self::write`], but it may return at once and write while the caller computes.
    fn write_behind(&self, path: &str, row: usize, column: usize, values: Arc<Buffer>) {
        self.write(path, row, column, &values);
    }

    /// The time spent writing so far, which counts towards no phase.
    fn seconds(&self) -> f64 {
        0.0
    }
}
