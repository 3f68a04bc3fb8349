//! Datasets that gain one row at a time, written in blocks so that memory stays constant.

use super::writer::{Writer, write_rows};
use crate::error::Result;
use crate::quantity::{Axis, Quantity, Record};
use std::collections::BTreeMap;

/// Values that a dataset holds back, unless one row has more.
const BLOCK: usize = 1 << 12;

struct BufferedDataset {
    dataset: hdf5::Dataset,
    width: usize,
    /// The value of rows that are left out.
    blank: f64,
    /// The row at which the values that are held back begin.
    first: usize,
    held: Vec<f64>,
}

impl BufferedDataset {
    fn flush(&mut self) -> Result<()> {
        write_rows(&self.dataset, self.first, &self.held)?;
        self.held.clear();
        Ok(())
    }
}

/// Datasets with a common leading axis, made when they are first used. Rows come by rising index.
pub struct RowWriter<'a> {
    writer: &'a mut Writer,
    leading: Axis,
    datasets: BTreeMap<String, BufferedDataset>,
}

impl<'a> RowWriter<'a> {
    pub fn new(writer: &'a mut Writer, leading: Axis) -> Self {
        Self { writer, leading, datasets: BTreeMap::new() }
    }

    /// Makes a dataset of one whole number a row, which is `blank` where none is put.
    pub fn declare_whole_numbers(&mut self, Quantity { path, description, .. }: &Quantity, blank: i64) -> Result<()> {
        let dataset = self.writer.numbers(path, description, std::slice::from_ref(&self.leading), blank)?;
        let buffered = BufferedDataset { dataset, width: 1, blank: blank as f64, first: 0, held: Vec::new() };
        self.datasets.insert(path.to_string(), buffered);
        Ok(())
    }

    pub fn put_number(&mut self, row: usize, quantity: &Quantity, value: f64) -> Result<()> {
        self.put(row, &quantity.path, &quantity.description, &[], &[value])
    }

    fn put(&mut self, row: usize, path: &str, description: &str, axes: &[Axis], values: &[f64]) -> Result<()> {
        if !self.datasets.contains_key(path) {
            let axes = [std::slice::from_ref(&self.leading), axes].concat();
            let dataset = self.writer.numbers(path, description, &axes, f64::NAN)?;
            let buffered =
                BufferedDataset { dataset, width: values.len(), blank: f64::NAN, first: row, held: Vec::new() };
            self.datasets.insert(path.into(), buffered);
        }
        let buffered = self.datasets.get_mut(path).expect("the dataset has been made");
        assert_eq!(values.len(), buffered.width, "{path} changes its shape");
        if (row - buffered.first) * buffered.width >= BLOCK {
            buffered.flush()?;
            buffered.first = row;
        }
        buffered.held.resize((row - buffered.first) * buffered.width, buffered.blank);
        buffered.held.extend_from_slice(values);
        Ok(())
    }

    pub fn put_record(&mut self, row: usize, record: &Record) -> Result<()> {
        record.iter().try_for_each(|(path, array)| self.put(row, path, &array.description, &array.axes, &array.values))
    }

    pub fn finish(mut self) -> Result<()> {
        self.datasets.values_mut().try_for_each(BufferedDataset::flush)
    }
}
