//! The sources of an HDF5 virtual dataset. HDF5 overflows its stack if they form a cycle, and reads a missing one
//! as fill values.
#![allow(unsafe_code, reason = "the hdf5 crate lists no sources if one of them is selected whole")]

use hdf5::Dataset;
use hdf5::dataset::Layout;
use hdf5_sys::h5i::hid_t;
use hdf5_sys::h5p::{H5Pget_virtual_count, H5Pget_virtual_dsetname, H5Pget_virtual_filename};
use std::collections::BTreeSet;
use std::ffi::c_char;
use std::path::{Path, PathBuf};

/// Sources of sources are followed this far.
const DEEPEST: usize = 8;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct VirtualSource {
    /// `.` is the file of the virtual dataset itself.
    file: String,
    dataset: String,
}

type GetName = unsafe extern "C" fn(hid_t, usize, *mut c_char, usize) -> isize;

/// None for a dataset that is not virtual.
fn sources(dataset: &Dataset) -> hdf5::Result<BTreeSet<VirtualSource>> {
    let (properties, mut count) = (dataset.dcpl()?, 0);
    if properties.layout() == Layout::Virtual {
        // SAFETY: the property list is open, and `count` outlives the call.
        hdf5::sync::sync(|| unsafe { H5Pget_virtual_count(properties.id(), &raw mut count) });
    }
    let name = |get: GetName, index: usize| {
        let mut bytes = [0u8; 4096];
        // SAFETY: `index` is below the count, and HDF5 writes no more than the length given.
        hdf5::sync::sync(|| unsafe { get(properties.id(), index, bytes.as_mut_ptr().cast(), bytes.len()) });
        String::from_utf8_lossy(&bytes).split('\0').next().unwrap_or_default().to_owned()
    };
    let source = |index| VirtualSource {
        file: name(H5Pget_virtual_filename, index),
        dataset: name(H5Pget_virtual_dsetname, index),
    };
    Ok((0..count).map(source).collect())
}

impl VirtualSource {
    /// Looks where HDF5 does by default: under the name as it is, and beside the file of the virtual dataset.
    fn open(&self, virtual_dataset: &Dataset) -> Option<Dataset> {
        if self.file == "." {
            return virtual_dataset.file().ok()?.dataset(&self.dataset).ok();
        }
        let (named, holder) = (Path::new(&self.file), PathBuf::from(virtual_dataset.filename()));
        let bare = if named.is_absolute() { Path::new(named.file_name()?) } else { named };
        let places = [holder.with_file_name(named), holder.with_file_name(bare), bare.into()];
        hdf5::File::open(places.iter().find(|place| place.is_file())?).ok()?.dataset(&self.dataset).ok()
    }

    /// Whether only HDF5 can tell where it is: by a pattern in its name, or by a prefix from the environment.
    fn is_indirect(&self) -> bool {
        self.file.contains('%') || self.dataset.contains('%') || std::env::var_os("HDF5_VDS_PREFIX").is_some()
    }
}

fn search(dataset: &Dataset, depth: usize) -> hdf5::Result<Option<String>> {
    let mut missing = None;
    for source in sources(dataset)? {
        if depth == DEEPEST {
            return Err(format!("the sources of this virtual dataset form a cycle, or nest over {DEEPEST} deep").into());
        }
        missing = missing.or(match source.open(dataset) {
            Some(inner) => search(&inner, depth + 1)?,
            None => (!source.is_indirect()).then(|| format!("{}:{}", source.file, source.dataset)),
        });
    }
    Ok(missing)
}

/// The name of a source that cannot be opened, if there is one. A cycle is an error.
pub fn missing_source(dataset: &Dataset) -> hdf5::Result<Option<String>> {
    search(dataset, 0)
}
