//! Users' symmetric matrices, vectors and tables, from the formats that they come in.
//!
//! [`file`] tells a format by its content, and has [`text`], [`npy`] or [`named`] open an [`array::Array`]. Every reader
//! streams the whole array and checks every number, whichever rows are wanted; only symmetry is checked for the
//! wanted rows alone. Each file comes with an [`Account`] of how it was understood.

mod array;
mod binary;
pub mod container;
mod file;
mod hints;
mod limits;
mod matrix;
mod named;
mod npy;
mod source;
mod symmetric;
mod table;
#[cfg(test)]
mod tests;
mod text;
pub mod virtual_sources;

use crate::error::{Error, Result, require};
use array::{describe, entry_count, long_axes};
pub use file::{Account, file_linked_in, file_named_in};
use hints::Wanted;
pub use hints::{Hints, Labels, MatrixFormat};
pub use matrix::MatrixFile;
use ndarray::Array2;
pub use symmetric::{Contents, Findings, LowerRows};
pub use table::TableFile;

/// The finite numbers of one row or one column, from `FILE` or `FILE:/dataset`.
pub fn read_vector(name: &str, hints: Hints) -> Result<(Vec<f64>, Account)> {
    let (column, account) = read_whole(name, Wanted::Vector, &hints).map_err(|error| error.at(name))?;
    Ok((column.into_raw_vec_and_offset().0, account))
}

/// A small rectangular table of finite numbers.
pub fn read_table(name: &str, hints: Hints) -> Result<(Array2<f64>, Account)> {
    read_whole(name, Wanted::Table, &hints).map_err(|error| error.at(name))
}

/// A vector comes as one column.
fn read_whole(name: &str, wanted: Wanted, hints: &Hints) -> Result<(Array2<f64>, Account)> {
    let array = file::open(name, wanted, hints)?;
    let shape = array.shape();
    let count = entry_count(shape);
    let (sides, size) = if wanted == Wanted::Table {
        require!(shape.len() == 2, "a table has two axes, but this array has {}", shape.len());
        ([shape[0], shape[1]], format!("{} row(s) of {} number(s)", shape[0], shape[1]))
    } else {
        require!(
            long_axes(shape) <= 1,
            "one row or one column of numbers is needed, but the shape is {}",
            describe(shape)
        );
        ([count, 1], format!("{count} number(s)"))
    };
    require!(count > 0, "the array is empty");
    limits::require_size(count)?;
    let values = array.values()?;
    if let Some(at) = values.iter().position(|value| !value.is_finite()) {
        return Err(Error::input(format!("entry {} (from 1) is {}, which is not finite", at + 1, values[at])));
    }
    let table = Array2::from_shape_vec(sides, values).expect("as many values as the shape has");
    Ok((table, Account::new(name, hints, &array.phrases, &size, &array.doubts)))
}
