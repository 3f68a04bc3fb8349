//! Sparse matrices as SciPy and MATLAB store them: arrays of indices beside an array of values.

use crate::error::{Error, Result, require};
use crate::input::array::{EntryReceiver, Mirror, Order, Sparse};
use crate::input::binary::Binary;

/// Where the values lie in the matrix.
pub enum Positions {
    Coordinates {
        rows: Binary,
        columns: Binary,
    },
    /// Run k is a row or a column, and has the entries from `starts[k]` up to `starts[k + 1]`. In SciPy's BSR an
    /// entry is a block, whose shape is in the last two axes of the values.
    Compressed {
        runs: Order,
        starts: Binary,
        indices: Binary,
    },
    /// Value (k, j) lies in column j, `offsets[k]` above the diagonal.
    Diagonals {
        offsets: Binary,
    },
}

/// Receives a row and a column, as stored, and a value.
type Take<'a> = &'a mut dyn FnMut(f64, f64, f64) -> Result<()>;

pub fn open(shape: [usize; 2], positions: Positions, values: Binary) -> Result<Sparse> {
    require!(values.shape.len() == 1 || values.order == Order::Rows, "the sparse matrix is not stored in C order");
    let entries = values.count();
    let scan = move |receive: EntryReceiver| {
        positions.scan(shape, &values, &mut |i, j, value| {
            let is_within = |index: f64, length: usize| index.fract() == 0.0 && (0.0..length as f64).contains(&index);
            if !is_within(i, shape[0]) || !is_within(j, shape[1]) {
                return Err(damaged(&format!("row {i}, column {j} (counted from 0) lies outside it")));
            }
            let (row, column) = (i + 1.0, j + 1.0);
            require!(
                value.is_finite(),
                "row {row}, column {column} (counted from 1) holds {value}, which is not finite"
            );
            receive(i as usize, j as usize, value);
            Ok(())
        })?;
        Ok(values.rounding)
    };
    Sparse::new(shape, entries, Mirror::Stored, Box::new(scan))
}

impl Positions {
    fn scan(&self, shape: [usize; 2], values: &Binary, take: Take) -> Result<()> {
        let mut numbers = values.numbers()?;
        match self {
            Self::Coordinates { rows, columns } => {
                require!([rows.count(), columns.count()] == [values.count(); 2], "{}", damaged(UNEQUAL));
                let mut pairs = rows.numbers()?.zip(columns.numbers()?);
                pairs.try_for_each(|(i, j)| take(i?, j?, next(&mut numbers)?))?;
            }
            Self::Compressed { runs, starts, indices } => {
                let block = if let [_, height, width] = values.shape[..] { [height, width] } else { [1, 1] };
                let length = if *runs == Order::Rows { shape[0] / block[0].max(1) } else { shape[1] };
                require!(starts.count() == length + 1 && !block.contains(&0), "{}", damaged(UNEQUAL));
                scan_runs(starts, indices, &mut |run, index| {
                    let (i, j) = runs.place(run, index);
                    let [height, width] = block;
                    (0..height * width).try_for_each(|at| {
                        let (row, column) = ((at / width) as f64, (at % width) as f64);
                        take(i * height as f64 + row, j * width as f64 + column, next(&mut numbers)?)
                    })
                })?;
            }
            Self::Diagonals { offsets } => {
                require!(values.shape.len() == 2 && values.shape[0] == offsets.count(), "{}", damaged(UNEQUAL));
                for offset in offsets.numbers()? {
                    let offset = offset?;
                    for j in 0..values.shape[1] {
                        let (i, value) = (j as f64 - offset, next(&mut numbers)?);
                        if j < shape[1] && (0.0..shape[0] as f64).contains(&i) {
                            take(i, j as f64, value)?;
                        }
                    }
                }
            }
        }
        // MATLAB may keep spare room after the entries, and a checksum comes last.
        numbers.try_for_each(|spare| spare.map(drop))
    }
}

/// Visits each entry with its run and its index in the run.
fn scan_runs(starts: &Binary, indices: &Binary, visit: &mut dyn FnMut(f64, f64) -> Result<()>) -> Result<()> {
    let (mut starts, mut indices) = (starts.numbers()?, indices.numbers()?);
    let mut start = next(&mut starts)?;
    require!(start == 0.0, "{}", damaged("its first pointer is not 0"));
    for (run, end) in starts.enumerate() {
        let end = end?;
        require!(end >= start && end.fract() == 0.0, "{}", damaged("its pointers do not rise"));
        (start as usize..end as usize).try_for_each(|_| visit(run as f64, next(&mut indices)?))?;
        start = end;
    }
    indices.try_for_each(|spare| spare.map(drop))
}

const UNEQUAL: &str = "the lengths of its arrays do not fit each other";

fn next(numbers: &mut impl Iterator<Item = Result<f64>>) -> Result<f64> {
    numbers.next().unwrap_or_else(|| Err(damaged(UNEQUAL)))
}

fn damaged(fault: &str) -> Error {
    Error::input(format!("the sparse matrix is damaged: {fault}"))
}
