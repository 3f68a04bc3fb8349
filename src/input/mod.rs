//! Users' symmetric matrices and vectors, from the formats that they come in.
//!
//! A format is told by its content. Every reader streams the whole file and checks every number,
//! whichever rows are wanted; only symmetry is checked for the wanted rows alone.

mod array;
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
use coordinate::{Coordinates, Source};
use ndarray::{Array2, ShapeBuilder};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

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
    source: Source,
}

impl MatrixFile {
    /// Opens `FILE` or `FILE:/dataset`.
    pub fn open(spec: &str) -> Result<Self> {
        let open = || {
            let source = open_source(spec, Wanted::Square)?;
            let n = match &source {
                Source::Dense(dense) => side(&dense.shape)?,
                Source::Sparse(sparse) => side(&[sparse.n; 2])?,
            };
            Ok(Self { name: spec.into(), n, source })
        };
        open().map_err(|error: Error| error.at(spec))
    }

    pub fn n(&self) -> usize {
        self.n
    }

    /// For a sparse format, the entries listed: no fewer than the lower triangle has.
    pub fn sparse_entries(&self) -> Option<usize> {
        match &self.source {
            Source::Dense(_) => None,
            Source::Sparse(sparse) => Some(sparse.entries),
        }
    }

    /// The entries 0..=i of each wanted row i. The other rows are empty.
    pub fn read_dense(&self, wanted: &dyn Fn(usize) -> bool) -> Result<Vec<Vec<f64>>> {
        match &self.source {
            Source::Dense(dense) => symmetric::rows(dense, self.n, wanted).map_err(|e| e.at(&self.name)),
            Source::Sparse(_) => {
                let entries = self.read_sparse(wanted)?;
                let mut rows = symmetric::zero_rows(self.n, wanted);
                entries.into_iter().for_each(|(i, j, value)| rows[i][j] = value);
                Ok(rows)
            }
        }
    }

    /// The non-zero entries (i, j, value) with j ≤ i of the wanted rows i, sorted.
    pub fn read_sparse(&self, wanted: &dyn Fn(usize) -> bool) -> Result<Vec<(usize, usize, f64)>> {
        let mut entries = match &self.source {
            Source::Sparse(sparse) => symmetric::entries(sparse, wanted).map_err(|error| error.at(&self.name))?,
            Source::Dense(_) => (self.read_dense(wanted)?.into_iter().enumerate())
                .flat_map(|(i, row)| row.into_iter().enumerate().map(move |(j, value)| (i, j, value)))
                .collect(),
        };
        entries.retain(|entry| entry.2 != 0.0);
        Ok(entries)
    }
}

/// The finite numbers of one row or one column, from `FILE` or `FILE:/dataset`.
pub fn read_vector(spec: &str) -> Result<Vec<f64>> {
    let read = || {
        let dense = open_dense(spec, Wanted::Vector)?;
        require!(
            dense.shape.iter().filter(|&&length| length > 1).count() <= 1,
            "one row or one column of numbers is needed, but the shape is {} (in text, a comma separates columns)",
            describe(&dense.shape)
        );
        read_whole(&dense)
    };
    read().map_err(|error| error.at(spec))
}

/// A small rectangular table of finite numbers.
pub fn read_table(spec: &str) -> Result<Array2<f64>> {
    let read = || {
        let dense = open_dense(spec, Wanted::Table)?;
        let [rows, columns] = dense.shape[..] else {
            return Err(Error::input(format!("a table has two axes, but this array has {}", dense.shape.len())));
        };
        let values = read_whole(&dense)?;
        require!(dense.order != Order::UpperTriangle, "a table must be stored whole, not as a triangle");
        let shape = (rows, columns).set_f(dense.order == Order::Columns);
        Array2::from_shape_vec(shape, values).map_err(|_| Error::input("the file changed while it was read"))
    };
    read().map_err(|error| error.at(spec))
}

fn open_dense(spec: &str, wanted: Wanted) -> Result<Dense> {
    match open_source(spec, wanted)? {
        Source::Dense(dense) => Ok(dense),
        Source::Sparse(_) => Err(Error::input("this is a sparse matrix, but a list of numbers is needed")),
    }
}

fn read_whole(dense: &Dense) -> Result<Vec<f64>> {
    let (count, mut values) = (dense.shape.iter().copied().fold(1, usize::saturating_mul), Vec::new());
    require!(count > 0, "the array is empty");
    require_size(count)?;
    (dense.scan)(&mut |piece| {
        values.extend_from_slice(piece);
        Ok(())
    })?;
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => Err(Error::input(format!("entry {} (from 1) is {}, which is not finite", at + 1, values[at]))),
        None => Ok(values),
    }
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

fn open_source(spec: &str, wanted: Wanted) -> Result<Source> {
    let (path, dataset) = split_name(spec);
    let metadata = path.metadata().map_err(unreadable)?;
    require!(metadata.is_file(), "this is not a regular file");
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start)).map_err(unreadable)?;
    if hdf5_dataset::recognises(&start) {
        let axes = if wanted == Wanted::Vector { 1 } else { 2 };
        return Ok(Source::Dense(hdf5_dataset::open(path, dataset, axes)?));
    }
    require!(dataset.is_none(), "only an HDF5 file has datasets, and this is none");
    if start.starts_with(npy::MAGIC) {
        return Ok(Source::Dense(npy::open(path, &start, metadata.len())?));
    }
    for (magic, advice) in FOREIGN {
        require!(!start.starts_with(magic), "{advice}");
    }
    if let Some(source) = market::open(path)? {
        return Ok(source);
    }
    let is_square = wanted == Wanted::Square;
    if is_square && let Some(edges) = Coordinates::edge_list(path)? {
        return Ok(Source::Sparse(edges));
    }
    table::Table::open(path, is_square).map(Source::Dense)
}
