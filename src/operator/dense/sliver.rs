//! The packed form of a panel. A *sliver* is 16 of its rows, stored column after column, so that a kernel reads it in order.

use ndarray::ArrayView2;

pub const SLIVER: usize = 16;

/// One column of a sliver.
pub type Line<T> = [T; SLIVER];

/// With a row for each of its rows, and a column for each line.
pub fn as_rows<T>(sliver: &[Line<T>]) -> ArrayView2<'_, T> {
    ArrayView2::from(sliver).reversed_axes()
}
