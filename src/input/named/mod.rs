//! The formats that hold several arrays by name.

mod conventions;
mod format;
mod hdf5_file;
mod matlab;
mod npz;
mod sparse;

use super::source::{Packing, Source};
use crate::error::{Result, require};
pub use format::{Member, NamedArrays};
pub use hdf5_file::linked_file;

/// `None` if the file is in none of these formats.
pub fn open(source: &Source) -> Result<Option<Box<dyn NamedArrays>>> {
    let open: fn(&Source) -> Result<Box<dyn NamedArrays>> = match &source.start()? {
        start if hdf5_file::recognises(start) => |source| Ok(Box::new(hdf5_file::Hdf5File::open(&source.path)?)),
        start if matlab::recognises(start) => |source| Ok(Box::new(matlab::MatFile::open(source)?)),
        start if npz::recognises(start) => |source| Ok(Box::new(npz::NpzFile::open(source)?)),
        _ => return Ok(None),
    };
    require!(source.packing == Packing::None, "HDF5, .mat and .npz files cannot be read through gzip: use gunzip");
    open(source).map(Some)
}
