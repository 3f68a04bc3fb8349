//! A user's rectangular table, of which each rank keeps a block.

use super::array::{Array, Mirror, Order, Storage, describe};
use super::file::{self, Account};
use super::hints::{Hints, Wanted};
use super::limits::require_size;
use crate::error::{Error, Result, require};
use std::ops::Range;

/// A table in a file, of which only the shape has been read.
pub struct TableFile {
    name: String,
    array: Array,
    hints: Hints,
    pub rows: usize,
    pub columns: usize,
}

impl TableFile {
    /// Opens `FILE` or `FILE:/dataset`. An array of one axis is one column.
    pub fn open(name: &str, hints: Hints) -> Result<Self> {
        let open = || {
            let array = file::open(name, Wanted::Table, &hints)?;
            let (rows, columns) = match *array.shape() {
                [rows] => (rows, 1),
                [rows, columns] | [1, rows, columns] => (rows, columns),
                ref shape => {
                    return Err(Error::input(format!("a table has two axes, but this is {}", describe(shape))));
                }
            };
            require!(rows > 0 && columns > 0, "the table is empty");
            require_size(rows.max(columns))?;
            Ok(Self { name: name.into(), array, hints, rows, columns })
        };
        open().map_err(|error: Error| error.at(name))
    }

    /// Empty unless a header names every column.
    pub fn column_names(&self) -> &[String] {
        &self.array.column_names
    }

    pub fn account(&self) -> Account {
        let size = format!("{} row(s) of {} number(s)", self.rows, self.columns);
        Account::new(&self.name, &self.hints, &self.array.phrases, &size, &self.array.doubts)
    }

    /// Adds these `rows` and `columns` to `block`, row by row. It checks every number of the table.
    pub fn read_block(&self, rows: Range<usize>, columns: Range<usize>, block: &mut [f64]) -> Result<()> {
        let (width, first) = (columns.len(), columns.start);
        // It takes the values of a row from a column on.
        let mut keep = |row: usize, column: usize, values: &[f64]| {
            let (start, end) = (column.max(first), columns.end.min(column + values.len()));
            if rows.contains(&row) && start < end {
                let kept = &mut block[(row - rows.start) * width + start - first..][..end - start];
                kept.iter_mut().zip(&values[start - column..]).for_each(|(sum, value)| *sum += value);
            }
        };
        let scanned = match &self.array.storage {
            Storage::Sparse(sparse) => (sparse.scan)(&mut |row, column, value| {
                keep(row, column, &[value]);
                if sparse.mirror != Mirror::Stored && row != column {
                    keep(column, row, &[value]);
                }
            }),
            Storage::Dense(dense) if dense.order == Order::UpperTriangle => self
                .array
                .values()
                .and_then(|values| self.scan_runs(Order::Rows, &values, &mut 0, &mut keep).map(|()| 0.0)),
            Storage::Dense(dense) => {
                let mut position = 0;
                (dense.scan)(&mut |piece| self.scan_runs(dense.order, piece, &mut position, &mut keep)).and_then(
                    |done| {
                        require!(position == self.rows * self.columns, "the file changed while it was read");
                        Ok(done)
                    },
                )
            }
        };
        scanned.map(drop).map_err(|error| error.at(&self.name))
    }

    /// Gives `keep` the values of a `piece` that starts at this `position` in the file's order.
    fn scan_runs(
        &self,
        order: Order,
        mut piece: &[f64],
        position: &mut usize,
        keep: &mut impl FnMut(usize, usize, &[f64]),
    ) -> Result<()> {
        let length = if order == Order::Rows { self.columns } else { self.rows };
        while !piece.is_empty() {
            let (run, start) = (*position / length, *position % length);
            let values = piece.split_off(..piece.len().min(length - start)).expect("within the piece");
            if let Some((within, value)) = (start..).zip(values).find(|(_, value)| !value.is_finite()) {
                let (row, column) = order.place(run, within);
                let place = format!("row {}, column {} (from 1)", row + 1, column + 1);
                return Err(Error::input(format!("{place} is {value}, which is not finite")));
            }
            match order {
                Order::Rows => keep(run, start, values),
                _ => (start..).zip(values).for_each(|(row, &value)| keep(row, run, &[value])),
            }
            *position += values.len();
        }
        Ok(())
    }
}
