//! A dataset of an HDF5 file, or one sample of it: `/name` or `/name[k]`.

use super::array::{BLOCK, Dense, Order, Receiver, complex, describe, float_rounding};
use crate::error::{Error, Result, require};
use hdf5::types::TypeDescriptor;
use hdf5::{Hyperslab, SliceOrIndex};
use std::path::{Path, PathBuf};

/// Where a result file keeps its matrix.
const SAVED_MATRIX: &str = "/matrix/coupling";
/// Links can form cycles, so the search for datasets ends at this depth.
const SEARCH_DEPTH: usize = 3;
/// The most values read at a time to avoid unpacking a chunk twice.
const LARGEST_BLOCK: usize = 1 << 23;

/// The signature may follow a user block, as it does in MATLAB's files.
pub fn recognises(start: &[u8]) -> bool {
    [0, 512, 1024, 2048].iter().any(|&at| start.get(at..).is_some_and(|rest| rest.starts_with(b"\x89HDF\r\n\x1a\n")))
}

/// Splits `/name[k]` into the dataset's name and the indices on its leading axes.
fn split_index(name: &str) -> (&str, Vec<usize>) {
    let indexed = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    indexed.and_then(|(name, index)| Some((name, vec![index.parse().ok()?]))).unwrap_or((name, Vec::new()))
}

/// The file in which the dataset lies, if that is not the one at `path`.
pub fn linked_file(path: &Path, name: &str) -> Option<PathBuf> {
    let file = hdf5::File::open(path).ok()?;
    let holder = file.dataset(split_index(name).0).ok()?.filename();
    (holder != file.filename()).then(|| holder.into())
}

/// Without a name, takes the only dataset that could be an array of that many `axes`.
pub fn open(path: &Path, name: Option<&str>, axes: usize) -> Result<Dense> {
    let file = hdf5::File::open(path).map_err(damaged)?;
    let name = name.map_or_else(|| only_candidate(&file, axes), |name| Ok(name.into()))?;
    let (name, mut leading) = split_index(&name);
    let missing = |_| Error::input(format!("there is no dataset {name}; {}", suggest(&candidates(&file, axes))));
    let dataset = file.dataset(name).map_err(missing)?;
    let mut shape = dataset.shape();
    require!(!shape.is_empty(), "{name} is a scalar or empty");
    if let Some(&index) = leading.first() {
        let has_sample = shape.len() > 1 && index < shape[0];
        require!(has_sample, "{name} is {}, so it has no sample {index}", describe(&shape));
        shape.remove(0);
    }
    while shape.len() > axes && shape[0] == 1 {
        shape.remove(0);
        leading.push(0);
    }
    require!(
        shape.len() != axes + 1 || !leading.is_empty() || shape[axes] == 1,
        "{name} is {}: choose one along its first axis, as in FILE:{name}[0]",
        describe(&shape)
    );
    let rounding = rounding(&dataset)?;
    let (path, name, sides) = (path.to_owned(), name.to_owned(), shape.clone());
    let scan = move |receive: Receiver| scan(&path, &name, &leading, &sides, receive).map(|()| rounding);
    Ok(Dense { shape, order: Order::Rows, scan: Box::new(scan) })
}

/// `leading` has the indices on the axes before those of `shape`.
fn scan(path: &Path, name: &str, leading: &[usize], shape: &[usize], receive: Receiver) -> Result<()> {
    let dataset = hdf5::File::open(path).and_then(|file| file.dataset(name)).map_err(damaged)?;
    let (rows, row_length) = (shape[0], shape[1..].iter().product::<usize>());
    let chunk_rows = dataset.chunk().map_or(1, |chunk| chunk[leading.len()]);
    let block = BLOCK.div_ceil(row_length).next_multiple_of(chunk_rows).min(LARGEST_BLOCK.div_ceil(row_length));
    for first in (0..rows).step_by(block) {
        let mut slab: Vec<SliceOrIndex> = leading.iter().map(|&index| index.into()).collect();
        slab.push((first..rows.min(first + block)).into());
        slab.resize(leading.len() + shape.len(), (..).into());
        let values: ndarray::ArrayD<f64> = dataset.read_slice(Hyperslab::from(slab)).map_err(damaged)?;
        receive(&values.into_raw_vec_and_offset().0)?;
    }
    Ok(())
}

fn rounding(dataset: &hdf5::Dataset) -> Result<f64> {
    let datatype = dataset.dtype().map_err(damaged)?;
    match datatype.to_descriptor() {
        Ok(TypeDescriptor::Compound(compound)) if compound.fields.len() == 2 => Err(complex()),
        _ if datatype.conv_to::<f64>().is_none() => Err(Error::input("the dataset holds no numbers")),
        // Half and extended precision have no descriptor.
        Ok(TypeDescriptor::Float(_)) | Err(_) => Ok(float_rounding(datatype.size())),
        Ok(_) => Ok(0.0),
    }
}

fn only_candidate(file: &hdf5::File, axes: usize) -> Result<String> {
    match &candidates(file, axes)[..] {
        names if names.iter().any(|name| name == SAVED_MATRIX) => Ok(SAVED_MATRIX.into()),
        [only] => Ok(only.clone()),
        names => Err(Error::input(format!("name the dataset, as in FILE:/dataset; {}", suggest(names)))),
    }
}

/// The datasets with that many axes longer than 1, or one more for samples.
fn candidates(file: &hdf5::File, axes: usize) -> Vec<String> {
    let (mut groups, mut names) = (vec![hdf5::Group::clone(file)], Vec::new());
    for _ in 0..SEARCH_DEPTH {
        for dataset in groups.iter().flat_map(|group| group.datasets().unwrap_or_default()) {
            let long_axes = dataset.shape().iter().filter(|&&length| length > 1).count();
            if long_axes == axes || (axes == 2 && dataset.ndim() == 3) {
                names.push(dataset.name());
            }
        }
        groups = groups.iter().flat_map(|group| group.groups().unwrap_or_default()).collect();
    }
    names
}

fn suggest(names: &[String]) -> String {
    match names.len() {
        0 => "none in the file has a fitting shape (a run stores its matrix only with --save-matrix)".into(),
        1..=8 => format!("the file has {}", names.join(", ")),
        count => format!("the file has {} and {} more", names[..8].join(", "), count - 8),
    }
}

fn damaged(error: hdf5::Error) -> Error {
    Error::input(format!("cannot read the HDF5 file: {error}"))
}
