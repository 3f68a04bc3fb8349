//! What the formats share: how a whole array is streamed, its precision, and the checks of its shape.

use crate::error::{Error, Result, require};

/// The most rows of a matrix, and the most entries of a vector.
const MAX_SIZE: usize = 1 << 30;
/// Values read at a time.
pub const BLOCK: usize = 1 << 17;

/// Receives an array's values in the order of the file, in pieces of any length.
pub type Receiver<'a> = &'a mut dyn FnMut(&[f64]) -> Result<()>;

/// Streams the values, and returns the asymmetry that their rounding explains, as a share of the largest entry.
type Reader = dyn Fn(Receiver) -> Result<f64> + Send + Sync;

/// A file that stores every entry of an array.
pub struct Dense {
    pub shape: Vec<usize>,
    pub order: Order,
    pub scan: Box<Reader>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Rows,
    Columns,
    /// By rows, with nothing but padding left of the diagonal.
    UpperTriangle,
}

impl Order {
    /// The row and column of a value, from its run and its place in the run.
    pub fn place(self, run: usize, within: usize) -> (usize, usize) {
        if self == Self::Rows { (run, within) } else { (within, run) }
    }
}

/// The asymmetry, as a share of the largest entry, that arithmetic in double precision can leave.
pub const DOUBLE_ROUNDING: f64 = 1e-10;

/// The same for binary floats of any width.
pub fn float_rounding(bytes: usize) -> f64 {
    match bytes {
        2 => 2e-3,
        4 => 1e-5,
        _ => DOUBLE_ROUNDING,
    }
}

/// The side of a square shape, which may have leading axes of length 1.
pub fn side(shape: &[usize]) -> Result<usize> {
    require!(!shape.contains(&0), "the matrix is empty");
    match shape {
        [1, rest @ ..] if rest.len() >= 2 => side(rest),
        &[rows, columns] if rows == columns => require_size(rows).map(|()| rows),
        [_, _] => Err(Error::input(format!("the matrix is {}, which is not square", describe(shape)))),
        _ => Err(Error::input(format!("a square matrix has two axes, but this array has {}", shape.len()))),
    }
}

pub fn require_size(size: usize) -> Result<()> {
    require!(size <= MAX_SIZE, "the size {size} is too large: the limit is {MAX_SIZE}");
    Ok(())
}

pub fn describe(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
}

pub fn unreadable(error: std::io::Error) -> Error {
    Error::input(format!("cannot read the file: {error}"))
}

pub fn complex() -> Error {
    Error::input("the entries are complex, and only real ones can be used")
}
