//! Users' symmetric matrices and vectors, from the formats that they come in.
//!
//! A format is told by its content. Every reader streams the whole file and checks every number,
//! whichever rows are wanted; only symmetry is checked for the wanted rows alone.

mod array;
pub mod container;
mod conventions;
mod coordinate;
mod hdf5_dataset;
mod lines;
mod market;
mod npy;
mod symmetric;
mod table;
#[cfg(test)]
mod tests;

use crate::error::{Error, Result, require};
use array::{Dense, Order, describe, require_size, side, unreadable};
use coordinate::{Coordinates, Storage};
use ndarray::{Array2, ShapeBuilder};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use table::TextTable;

/// How the formats start that cannot be read, and what to do.
const FOREIGN: [(&[u8], &str); 3] = [
    (b"\x1f\x8b", "the file is compressed: unpack it with gunzip"),
    (b"PK\x03\x04", "this is a zip archive, such as .npz or .xlsx: save the array as .npy, Matrix Market or CSV"),
    (b"MATLAB 5", "this MATLAB file is not HDF5: save it with -v7.3, or use writematrix"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Wanted {
    Square,
    Table,
    Vector,
}

/// A square matrix in a file, of which only the shape has been read.
pub struct MatrixFile {
    name: String,
    n: usize,
    storage: Storage,
}

/// Some rows of a lower triangle, in the form that their file has.
pub enum LowerRows {
    /// The entries 0..=i of each wanted row i. The other rows are empty.
    Dense(Vec<Vec<f64>>),
    /// The non-zero entries (i, j, value) with j ≤ i, sorted.
    Sparse(Vec<(usize, usize, f64)>),
}

impl MatrixFile {
    /// Opens `FILE` or `FILE:/dataset`.
    pub fn open(spec: &str) -> Result<Self> {
        let storage = open(spec, Wanted::Square).map_err(|error| error.at(spec))?;
        let n = match &storage {
            Storage::Dense(dense) => side(&dense.shape),
            Storage::Sparse(sparse) => side(&[sparse.n; 2]),
        };
        Ok(Self { name: spec.into(), n: n.map_err(|error| error.at(spec))?, storage })
    }

    pub fn n(&self) -> usize {
        self.n
    }

    /// For a sparse format, the entries listed: no fewer than the lower triangle has.
    pub fn sparse_entries(&self) -> Option<usize> {
        if let Storage::Sparse(sparse) = &self.storage { Some(sparse.entries) } else { None }
    }

    pub fn read_rows(&self, wanted: &dyn Fn(usize) -> bool) -> Result<LowerRows> {
        let rows = match &self.storage {
            Storage::Dense(dense) => symmetric::rows(dense, self.n, wanted).map(LowerRows::Dense),
            Storage::Sparse(sparse) => symmetric::entries(sparse, wanted).map(LowerRows::Sparse),
        };
        rows.map_err(|error| error.at(&self.name))
    }
}

/// The finite numbers of one row or one column, from `FILE` or `FILE:/dataset`.
pub fn read_vector(spec: &str) -> Result<Vec<f64>> {
    Ok(read_whole(spec, Wanted::Vector).map_err(|error| error.at(spec))?.into_raw_vec_and_offset().0)
}

/// A small rectangular table of finite numbers.
pub fn read_table(spec: &str) -> Result<Array2<f64>> {
    read_whole(spec, Wanted::Table).map_err(|error| error.at(spec))
}

/// A vector comes as one column.
fn read_whole(spec: &str, wanted: Wanted) -> Result<Array2<f64>> {
    let Storage::Dense(Dense { shape, order, scan }) = open(spec, wanted)? else {
        return Err(Error::input("this is a sparse matrix, but a list of numbers is needed"));
    };
    let is_table = wanted == Wanted::Table;
    require!(!is_table || shape.len() == 2, "a table has two axes, but this array has {}", shape.len());
    require!(
        is_table || shape.iter().filter(|&&length| length > 1).count() <= 1,
        "one row or one column of numbers is needed, but the shape is {} (in text, a comma separates columns)",
        describe(&shape)
    );
    let (count, mut values) = (shape.iter().copied().fold(1, usize::saturating_mul), Vec::new());
    require!(count > 0, "the array is empty");
    require_size(count)?;
    scan(&mut |piece| {
        values.extend_from_slice(piece);
        Ok(())
    })?;
    if let Some(at) = values.iter().position(|value| !value.is_finite()) {
        return Err(Error::input(format!("entry {} (from 1) is {}, which is not finite", at + 1, values[at])));
    }
    require!(!is_table || order != Order::UpperTriangle, "a table must be stored whole, not as a triangle");
    let sides = if is_table { (shape[0], shape[1]) } else { (values.len(), 1) };
    let array = Array2::from_shape_vec(sides.set_f(order == Order::Columns), values);
    array.map_err(|_| Error::input("the file changed while it was read"))
}

/// The file and the dataset of `FILE` or `FILE:/dataset`.
fn split_name(spec: &str) -> (&Path, Option<&str>) {
    let split = spec.rsplit_once(':').filter(|(file, _)| !Path::new(spec).exists() && Path::new(file).exists());
    split.map_or((Path::new(spec), None), |(file, dataset)| (Path::new(file), Some(dataset)))
}

/// The file that `FILE` or `FILE:/dataset` is read from.
pub fn file_named_in(spec: &str) -> &Path {
    split_name(spec).0
}

/// The other file that holds the numbers, if `FILE:/dataset` is an external link of HDF5.
pub fn file_linked_in(spec: &str) -> Option<PathBuf> {
    let (path, dataset) = split_name(spec);
    hdf5_dataset::linked_file(path, dataset?)
}

fn open(spec: &str, wanted: Wanted) -> Result<Storage> {
    let (path, dataset) = split_name(spec);
    let metadata = path.metadata().map_err(unreadable)?;
    require!(metadata.is_file(), "this is not a regular file");
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start)).map_err(unreadable)?;
    if hdf5_dataset::recognises(&start) {
        let axes = if wanted == Wanted::Vector { 1 } else { 2 };
        return Ok(Storage::Dense(hdf5_dataset::open(path, dataset, axes)?));
    }
    require!(dataset.is_none(), "only an HDF5 file has datasets, and this is none");
    if start.starts_with(npy::MAGIC) {
        return Ok(Storage::Dense(npy::open(path, &start, metadata.len())?));
    }
    for (magic, advice) in FOREIGN {
        require!(!start.starts_with(magic), "{advice}");
    }
    if let Some(storage) = market::open(path)? {
        return Ok(storage);
    }
    let is_square = wanted == Wanted::Square;
    if is_square && let Some(edges) = Coordinates::edge_list(path)? {
        return Ok(Storage::Sparse(edges));
    }
    TextTable::open(path, is_square).map(Storage::Dense)
}
