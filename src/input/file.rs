//! From `FILE` or `FILE:/dataset` to an array, by the reader that the content calls for.

use super::array::{Array, Storage};
use super::hints::{Hints, Wanted};
use super::source::{Packing, Source};
use super::{container, named, npy, text};
use crate::error::{Result, require};
use std::path::{Path, PathBuf};

/// How the formats start that cannot be read, and what to do.
const FOREIGN: [(&[u8], &str); 12] = [
    (b"\x1f\x8b", "the file is gzipped twice: unpack it with gunzip"),
    (b"BZh91AY", "the file is packed with bzip2: unpack it, or use gzip"),
    (b"\xfd7zXZ", "the file is packed with xz: unpack it, or use gzip"),
    (b"\x28\xb5\x2f\xfd", "the file is packed with zstd: unpack it, or use gzip"),
    (b"MATLAB 5", "the MATLAB file is truncated or damaged"),
    (b"CDF\x01", "this is classic netCDF: convert it with `nccopy -k nc4`"),
    (b"CDF\x02", "this is classic netCDF: convert it with `nccopy -k nc4`"),
    (b"CDF\x05", "this is classic netCDF: convert it with `nccopy -k nc4`"),
    (b"\x80\x04\x95", "this is a Python pickle: save the array with numpy.save"),
    (b"\x80\x05\x95", "this is a Python pickle: save the array with numpy.save"),
    (b"PAR1\x15", "this is a Parquet file: save the table as CSV"),
    (b"\xd0\xcf\x11\xe0", "this is an Excel file: save the sheet as CSV"),
];

/// How a file was understood.
#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    /// A whole sentence.
    pub note: String,
    /// What else the file could mean, each with the flag that decides.
    pub doubts: Vec<String>,
}

impl Account {
    pub(super) fn new(name: &str, hints: &Hints, phrases: &[String], size: &str, doubts: &[String]) -> Self {
        let file = format!("--{} {name}", hints.setting);
        Self {
            note: format!("Read {file} as {}: {size}.", phrases.join(", ")),
            doubts: doubts.iter().map(|doubt| format!("{file}: {doubt}")).collect(),
        }
    }
}

/// The file and the dataset of `FILE` or `FILE:/dataset`.
fn split_name(name: &str) -> (&Path, Option<&str>) {
    let split = name.rsplit_once(':').filter(|(file, _)| !Path::new(name).exists() && Path::new(file).exists());
    split.map_or((Path::new(name), None), |(file, dataset)| (Path::new(file), Some(dataset)))
}

/// The file that `FILE` or `FILE:/dataset` is read from.
pub fn file_named_in(name: &str) -> &Path {
    split_name(name).0
}

/// The other file that holds the numbers, if `FILE:/dataset` is an external link of HDF5.
pub fn file_linked_in(name: &str) -> Option<PathBuf> {
    let (path, dataset) = split_name(name);
    named::linked_file(path, container::split_index(dataset?).0)
}

pub fn open(name: &str, wanted: Wanted, hints: &Hints) -> Result<Array> {
    let (path, dataset) = split_name(name);
    let source = Source::open(path)?;
    if let Some(arrays) = named::open(&source)? {
        return container::choose(&*arrays, dataset, wanted);
    }
    require!(dataset.is_none(), "only HDF5, .npz and .mat files have datasets, and this is none");
    let start = source.start()?;
    for (magic, advice) in FOREIGN {
        require!(!start.starts_with(magic), "{advice}");
    }
    require!(
        start.get(257..263) != Some(b"ustar\0") && start.get(257..265) != Some(b"ustar  \0"),
        "this is a tar archive: unpack it"
    );
    let mut array = if start.starts_with(npy::MAGIC) {
        Array::new(Storage::Dense(npy::open(&source)?.into_dense()), "NumPy's .npy")
    } else {
        text::open(&source, wanted, hints)?
    };
    if source.packing == Packing::Gzip {
        array.phrases.insert(1, "gzipped".into());
    }
    Ok(array)
}
