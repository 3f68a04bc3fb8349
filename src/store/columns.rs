//! Datasets that gain one row at a time, written in blocks so that memory stays constant.

use crate::error::Result;
use crate::record::{Axis, Record};
use crate::store::writer::{Rows, Writer};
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
    pub fn declare_whole_numbers(&mut self, path: &str, description: &str, blank: i64) -> Result<()> {
        let rows = self.writer.numbers(path, description, std::slice::from_ref(&self.leading), blank)?;
        self.columns.insert(path.into(), Column { rows, width: 1, blank: blank as f64, first: 0, held: Vec::new() });
        Ok(())
    }

    pub fn put(&mut self, row: usize, path: &str, description: &str, axes: &[Axis], values: &[f64]) -> Result<()> {
        if !self.columns.contains_key(path) {
            let (axes, blank) = ([std::slice::from_ref(&self.leading), axes].concat(), f64::NAN);
            let rows = self.writer.numbers(path, description, &axes, blank)?;
            self.columns.insert(path.into(), Column { rows, width: values.len(), blank, first: row, held: Vec::new() });
        }
        self.put_declared(row, path, values)
    }

    /// Adds a row to a dataset that exists.
    pub fn put_declared(&mut self, row: usize, path: &str, values: &[f64]) -> Result<()> {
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
    path: &str,
    description: &str,
    axis: &Axis,
    mut text: impl FnMut(usize) -> Result<String>,
) -> Result<()> {
    let rows = writer.texts(path, description, axis)?;
    for first in (0..axis.len).step_by(BLOCK) {
        rows.write_texts(first, &(first..axis.len.min(first + BLOCK)).map(&mut text).collect::<Result<Vec<_>>>()?)?;
    }
    Ok(())
}
