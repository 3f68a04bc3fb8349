//! What every reader gives: an array that can be streamed, with an account of how its file was understood.

use super::limits::{require_memory, require_size};
use crate::error::{Error, Result, require};
use ndarray::{ArrayD, ShapeBuilder};

/// Values read at a time.
pub const BLOCK: usize = 1 << 17;

/// An array in a file, of which only the shape has been read.
pub struct Array {
    pub storage: Storage,
    /// What it was read as, such as "text", "with the header on line 1".
    pub phrases: Vec<String>,
    /// What else the file could mean, each with the flag that decides.
    pub doubts: Vec<String>,
    /// Empty unless a header names every column.
    pub column_names: Vec<String>,
}

/// A file stores every entry, or lists some by their coordinates.
pub enum Storage {
    Dense(Dense),
    Sparse(Sparse),
}

/// Receives an array's values in the order of the file, in pieces of any length.
pub type Receiver<'a> = &'a mut dyn FnMut(&[f64]) -> Result<()>;

/// Receives the row and the column of an entry, counted from 0, and its value.
pub type EntryReceiver<'a> = &'a mut dyn FnMut(usize, usize, f64);

/// Streams the values, and returns the asymmetry that their rounding explains, as a share of the largest entry.
type Scan = dyn Fn(Receiver) -> Result<f64> + Send + Sync;
type EntryScan = dyn Fn(EntryReceiver) -> Result<f64> + Send + Sync;

pub struct Dense {
    pub shape: Vec<usize>,
    pub order: Order,
    pub scan: Box<Scan>,
}

/// Its entries are finite, and lie within the shape.
pub struct Sparse {
    pub shape: [usize; 2],
    /// No fewer than are listed.
    pub entries: usize,
    pub mirror: Mirror,
    /// Whether the format says that `i i h` is a field.
    pub diagonal_is_field: bool,
    /// Whether only the largest index told the shape.
    pub size_is_inferred: bool,
    pub scan: Box<EntryScan>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last axis runs fastest.
    Rows,
    /// The first axis runs fastest.
    Columns,
    /// By rows, with nothing but padding left of the diagonal.
    UpperTriangle,
}

/// What an entry (i, j) says of (j, i).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mirror {
    /// Nothing: the file holds both.
    Stored,
    /// It stands for both. If the file holds both, they must agree.
    Implied,
    /// It stands for both. If the file holds both, they add up.
    Added,
}

/// The part of an array at one index of one axis.
#[derive(Clone, Copy)]
pub struct Slice {
    pub axis: usize,
    pub index: usize,
}

impl Array {
    pub fn new(storage: Storage, phrase: impl Into<String>) -> Self {
        Self { storage, phrases: vec![phrase.into()], doubts: Vec::new(), column_names: Vec::new() }
    }

    pub fn shape(&self) -> &[usize] {
        match &self.storage {
            Storage::Dense(dense) => &dense.shape,
            Storage::Sparse(sparse) => &sparse.shape,
        }
    }

    /// All values, with the last axis running fastest.
    pub fn values(&self) -> Result<Vec<f64>> {
        let count = entry_count(self.shape());
        // The values may be transposed, and whoever asks for them makes a copy or two.
        require_memory(3.0 * 8.0 * count as f64, &format!("reading an array of {}", describe(self.shape())))?;
        let mut values = Vec::new();
        values.try_reserve_exact(count).map_err(Error::system)?;
        match &self.storage {
            Storage::Dense(dense) => dense.fill(values, count),
            Storage::Sparse(sparse) => sparse.fill(values),
        }
    }
}

impl Dense {
    fn fill(&self, mut values: Vec<f64>, count: usize) -> Result<Vec<f64>> {
        (self.scan)(&mut |piece| {
            require!(values.len() + piece.len() <= count, "the file grew while it was read");
            values.extend_from_slice(piece);
            Ok(())
        })?;
        require!(values.len() == count, "the file shrank while it was read");
        if self.order == Order::Rows {
            return Ok(values);
        }
        let by_columns = ArrayD::from_shape_vec(self.shape.clone().f(), values).map_err(Error::input)?;
        Ok(match self.order {
            Order::UpperTriangle => {
                by_columns.indexed_iter().map(|(at, _)| by_columns[[at[0].max(at[1]), at[0].min(at[1])]]).collect()
            }
            _ => by_columns.into_iter().collect(),
        })
    }

    /// For a format that cannot skip: all values are streamed, and those of the slice are passed on.
    pub fn slice(self, Slice { axis, index }: Slice) -> Self {
        let Self { mut shape, order, scan } = self;
        let length = shape.remove(axis);
        let faster_axes = if order == Order::Columns { &shape[..axis] } else { &shape[axis..] };
        let run: usize = faster_axes.iter().product();
        let scan = move |receive: Receiver| {
            let mut position = 0;
            scan(&mut |piece| {
                let kept = (position..).zip(piece).filter(|(at, _)| at / run % length == index);
                position += piece.len();
                receive(&kept.map(|(_, &value)| value).collect::<Vec<_>>())
            })
        };
        Self { shape, order, scan: Box::new(scan) }
    }
}

impl Sparse {
    pub fn new(shape: [usize; 2], entries: usize, mirror: Mirror, scan: Box<EntryScan>) -> Result<Self> {
        require_size(shape[0].max(shape[1]))?;
        Ok(Self { shape, entries, mirror, diagonal_is_field: false, size_is_inferred: false, scan })
    }

    fn fill(&self, mut values: Vec<f64>) -> Result<Vec<f64>> {
        let [rows, columns] = self.shape;
        values.resize(rows * columns, 0.0);
        (self.scan)(&mut |i, j, value| {
            values[i * columns + j] += value;
            if self.mirror != Mirror::Stored && i != j {
                values[j * columns + i] += value;
            }
        })?;
        Ok(values)
    }
}

impl Order {
    /// The row and column of a value, from its run and its place in the run.
    pub fn place<T>(self, run: T, within: T) -> (T, T) {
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

/// It saturates, since a file may declare any shape.
pub fn entry_count(shape: &[usize]) -> usize {
    shape.iter().copied().fold(1, usize::saturating_mul)
}

/// How many axes are longer than 1.
pub fn long_axes(shape: &[usize]) -> usize {
    shape.iter().filter(|&&length| length > 1).count()
}

pub fn describe(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
}

pub fn complex() -> Error {
    Error::input("the entries are complex, and only real ones can be used")
}
