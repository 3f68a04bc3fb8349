//! Datasets that gain one row at a time, written in blocks so that memory stays constant.

use super::writer::{Rows, Writer};
use crate::error::Result;
use crate::quantity::{Axis, Quantity, Record};
use std::collections::BTreeMap;

/// Values that a dataset holds back, unless one row has more.
const BLOCK: usize = 1 << 12;

struct Column {
    rows: Rows,
    width: usize,
    /// The value of rows that are left out.
    blank: f64,
    first: usize,
    held: Vec<f64>,
}

impl Column {
    fn flush(&mut self) -> Result<()> {
        self.rows.write_numbers(self.first, &self.held)?;
        self.held.clear();
        Ok(())
    }
}

/// Datasets with a common leading axis, made when they are first used. Rows come by rising index.
pub struct Columns<'a> {
    writer: &'a mut Writer,
    leading: Axis,
    columns: BTreeMap<String, Column>,
}

impl<'a> Columns<'a> {
    pub fn new(writer: &'a mut Writer, leading: Axis) -> Self {
        Self { writer, leading, columns: BTreeMap::new() }
    }

    /// Makes a dataset of one whole number a row, which is `blank` where none is put.
    pub fn declare_whole_numbers(&mut self, Quantity { path, description, .. }: &Quantity, blank: i64) -> Result<()> {
        let rows = self.writer.numbers(path, description, std::slice::from_ref(&self.leading), blank)?;
        let column = Column { rows, width: 1, blank: blank as f64, first: 0, held: Vec::new() };
        self.columns.insert(path.to_string(), column);
        Ok(())
    }

    pub fn put_number(&mut self, row: usize, quantity: &Quantity, value: f64) -> Result<()> {
        self.put(row, &quantity.path, &quantity.description, &[], &[value])
    }

    fn put(&mut self, row: usize, path: &str, description: &str, axes: &[Axis], values: &[f64]) -> Result<()> {
        if !self.columns.contains_key(path) {
            let axes = [std::slice::from_ref(&self.leading), axes].concat();
            let rows = self.writer.numbers(path, description, &axes, f64::NAN)?;
            let column = Column { rows, width: values.len(), blank: f64::NAN, first: row, held: Vec::new() };
            self.columns.insert(path.into(), column);
        }
        let column = self.columns.get_mut(path).expect("the dataset has been made");
        assert_eq!(values.len(), column.width, "{path} changes its shape");
        if (row - column.first) * column.width >= BLOCK {
            column.flush()?;
            column.first = row;
        }
        column.held.resize((row - column.first) * column.width, column.blank);
        column.held.extend_from_slice(values);
        Ok(())
    }

    pub fn put_record(&mut self, row: usize, record: &Record) -> Result<()> {
        record.iter().try_for_each(|(path, array)| self.put(row, path, &array.description, &array.axes, &array.values))
    }

    pub fn finish(mut self) -> Result<()> {
        self.columns.values_mut().try_for_each(Column::flush)
    }
}

/// Writes a dataset of texts, one for each index of the axis.
pub fn put_texts(
    writer: &mut Writer,
    quantity: &Quantity,
    axis: &Axis,
    mut text: impl FnMut(usize) -> Result<String>,
) -> Result<()> {
    let rows = writer.texts(&quantity.path, &quantity.description, axis)?;
    for first in (0..axis.len).step_by(BLOCK) {
        rows.write_texts(first, &(first..axis.len.min(first + BLOCK)).map(&mut text).collect::<Result<Vec<_>>>()?)?;
    }
    Ok(())
}
