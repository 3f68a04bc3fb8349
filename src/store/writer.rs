//! Writes HDF5 files in which every axis has a dimension scale and every dataset a description.
#![allow(unsafe_code, reason = "the hdf5 crate does not wrap dimension scales")]

use super::writeback::PAGE;
use crate::error::{Error, Result};
use crate::quantity::{Axis, Quantity, Record};
use hdf5::dataset::{AllocTime, FillTime};
use hdf5::types::VarLenUnicode;
use hdf5::{Dataset, File, FileBuilder, H5Type, Hyperslab, Location, SliceOrIndex};
use hdf5_sys::{h5::herr_t, h5i::hid_t};
use ndarray::ArrayViewD;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_uint};
use std::ops::Range;
use std::path::Path;
use std::slice;

unsafe extern "C" {
    fn H5DSset_scale(scale: hid_t, name: *const c_char) -> herr_t;
    fn H5DSattach_scale(dataset: hid_t, scale: hid_t, axis: c_uint) -> herr_t;
    fn H5DSset_label(dataset: hid_t, axis: c_uint, label: *const c_char) -> herr_t;
}

/// The group for reserved datasets that are written only in part.
pub const RESERVED: &str = "reserved";

/// Indices of a counting scale, and texts, that are held in memory at a time.
const SCALE_BLOCK: usize = 1 << 16;
const TEXT_BLOCK: usize = 1 << 12;

impl From<hdf5::Error> for Error {
    fn from(error: hdf5::Error) -> Self {
        let text = error.to_string();
        // A failed system call comes with a line of addresses and offsets around its cause.
        let cause = text.split("error message = '").nth(1).and_then(|rest| rest.split('\'').next());
        Self::system(cause.unwrap_or(&text))
    }
}

/// HDF5 locks the files that it opens, and fails where the file system has no locks. Our files need
/// none: they have one writer, and get their names only when they are whole.
pub(super) fn without_locks() -> FileBuilder {
    let mut builder = File::with_options();
    // Large arrays begin on a page, so that they can be written past the file cache.
    builder.with_fapl(|access| access.alignment(1 << 20, PAGE as u64));
    #[cfg(hdf5_locking_switch)]
    builder.with_fapl(|access| access.file_locking(false));
    builder
}

fn unicode(text: &str) -> VarLenUnicode {
    text.replace('\0', " ").parse().expect("the text has no NUL")
}

fn attach<T: H5Type>(to: &Location, name: &str, value: &T) -> Result<()> {
    Ok(to.new_attr::<T>().create(name)?.write_scalar(value)?)
}

fn checked(call: impl FnOnce() -> herr_t) -> Result<()> {
    hdf5::sync::sync(|| hdf5::h5check(call()))?;
    Ok(())
}

fn shape(axes: &[Axis]) -> Vec<usize> {
    axes.iter().map(|axis| axis.len).collect()
}

/// The given entries of the first axis, and all of the others.
fn leading(entries: Range<usize>, axes: usize) -> Hyperslab {
    let rest = std::iter::repeat_n(SliceOrIndex::from(..), axes - 1);
    std::iter::once(entries.into()).chain(rest).collect::<Vec<_>>().into()
}

/// Fills a dataset from the index `first` of its first axis on.
pub fn write_rows<T: H5Type>(dataset: &Dataset, first: usize, values: &[T]) -> Result<()> {
    if values.is_empty() {
        return Ok(());
    }
    let mut shape = dataset.shape();
    shape[0] = values.len() / shape[1..].iter().product::<usize>();
    let selection = leading(first..first + shape[0], shape.len());
    Ok(dataset.write_slice(ArrayViewD::from_shape(shape, values).expect("whole rows"), selection)?)
}

/// An HDF5 file open for writing. Only [`Self::close`] tells whether everything reached it.
pub struct Writer {
    file: File,
    /// The axes that have a dimension scale so far, by name.
    pub scales: BTreeMap<String, Axis>,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { file: without_locks().create(path)?, scales: BTreeMap::new() })
    }

    /// Goes on with a file that holds reserved datasets only.
    pub fn reopen(path: &Path) -> Result<Self> {
        Ok(Self { file: without_locks().open_rw(path)?, scales: BTreeMap::new() })
    }

    pub fn close(self) -> Result<()> {
        self.file.flush()?;
        Ok(self.file.close()?)
    }

    pub fn set_text(&self, name: &str, text: &str) -> Result<()> {
        attach(&self.file, name, &unicode(text))
    }

    pub fn set_count(&self, name: &str, count: usize) -> Result<()> {
        attach(&self.file, name, &(count as i64))
    }

    fn dataset<T: H5Type>(&mut self, path: &str, description: &str, axes: &[Axis]) -> Result<Dataset> {
        let dataset = self.file.new_dataset::<T>().shape(shape(axes)).create(path)?;
        self.annotate(&dataset, description, axes)?;
        Ok(dataset)
    }

    pub fn put_record(&mut self, record: &Record) -> Result<()> {
        for (path, array) in record.iter() {
            self.dataset::<f64>(path, &array.description, &array.axes)?.write_raw(&array.values)?;
        }
        Ok(())
    }

    /// Writes a dataset of texts, one for each index of the axis.
    pub fn put_texts(
        &mut self,
        quantity: &Quantity,
        axis: &Axis,
        mut text: impl FnMut(usize) -> Result<String>,
    ) -> Result<()> {
        let dataset = self.dataset::<VarLenUnicode>(&quantity.path, &quantity.description, slice::from_ref(axis))?;
        for first in (0..axis.len).step_by(TEXT_BLOCK) {
            let texts = (first..axis.len.min(first + TEXT_BLOCK)).map(|index| Ok(unicode(&text(index)?)));
            write_rows(&dataset, first, &texts.collect::<Result<Vec<_>>>()?)?;
        }
        Ok(())
    }

    /// Numbers of the type of `blank`, which they equal until they are written.
    pub fn numbers<T: H5Type>(&mut self, path: &str, description: &str, axes: &[Axis], blank: T) -> Result<Dataset> {
        let dataset = self.file.new_dataset::<T>().fill_value(blank).shape(shape(axes)).create(path)?;
        self.annotate(&dataset, description, axes)?;
        Ok(dataset)
    }

    /// Sets aside contiguous room without touching it.
    pub fn reserve(&self, path: &str, axes: &[Axis]) -> Result<()> {
        let untouched = self.file.new_dataset::<f64>().alloc_time(Some(AllocTime::Early)).fill_time(FillTime::Never);
        untouched.no_chunk().shape(shape(axes)).create(path)?;
        Ok(())
    }

    /// Completes a reserved dataset.
    pub fn describe(&mut self, path: &str, description: &str, axes: &[Axis]) -> Result<()> {
        self.annotate(&self.file.dataset(path)?, description, axes)
    }

    /// Makes a reserved dataset read as NaN outside the `written` ranges of its first axis, without
    /// filling it. It moves to another group, and a virtual dataset shows those ranges in its place.
    pub fn mask(&mut self, path: &str, axes: &[Axis], written: &[Range<usize>]) -> Result<()> {
        const THIS_FILE: &str = ".";
        let (shape, moved) = (shape(axes), format!("{RESERVED}/{}", path.replace('/', "_")));
        if !self.file.link_exists(RESERVED) {
            self.file.create_group(RESERVED)?;
        }
        self.file.relink(path, &moved)?;
        let description = format!("room for /{path}, where unfinished samples are not NaN; read that instead");
        self.describe(&moved, &description, axes)?;
        let mut builder = self.file.new_dataset::<f64>().fill_value(f64::NAN);
        for range in written {
            let part = || leading(range.clone(), shape.len());
            builder = builder.virtual_map(THIS_FILE, &moved, &shape, part(), &shape, part());
        }
        builder.shape(&shape).create(path)?;
        Ok(())
    }

    fn annotate(&mut self, dataset: &Dataset, description: &str, axes: &[Axis]) -> Result<()> {
        attach(dataset, "description", &unicode(description))?;
        for (index, axis) in (0..).zip(axes) {
            let name = CString::new(axis.name.as_str()).expect("axis names have no NUL");
            if !self.scales.contains_key(&axis.name) {
                let scale = self.write_scale(axis)?;
                // SAFETY: the dataset is open, and the name outlives the call.
                checked(|| unsafe { H5DSset_scale(scale.id(), name.as_ptr()) })?;
                self.scales.insert(axis.name.clone(), axis.clone());
            }
            let scale = self.file.dataset(&axis.name)?;
            assert_eq!(scale.size(), axis.len, "two lengths for the axis {}", axis.name);
            // SAFETY: both datasets are open, and `index` is below the dataset's number of axes.
            checked(|| unsafe { H5DSattach_scale(dataset.id(), scale.id(), index) })?;
            // SAFETY: as above, and the name outlives the call.
            checked(|| unsafe { H5DSset_label(dataset.id(), index, name.as_ptr()) })?;
        }
        Ok(())
    }

    fn write_scale(&self, axis: &Axis) -> Result<Dataset> {
        let scale = match &axis.coordinates {
            Some(coordinates) => self.file.new_dataset_builder().with_data(coordinates).create(axis.name.as_str())?,
            None if i32::try_from(axis.len).is_ok() => self.write_indices(axis, |index| index as i32)?,
            None => self.write_indices(axis, |index| index as i64)?,
        };
        attach(&scale, "description", &unicode(&format!("coordinate of the axis {}", axis.name)))?;
        Ok(scale)
    }

    fn write_indices<T: H5Type>(&self, axis: &Axis, narrow: impl Fn(usize) -> T) -> Result<Dataset> {
        let scale = self.file.new_dataset::<T>().shape(axis.len).create(axis.name.as_str())?;
        for first in (0..axis.len).step_by(SCALE_BLOCK) {
            write_rows(&scale, first, &(first..axis.len.min(first + SCALE_BLOCK)).map(&narrow).collect::<Vec<_>>())?;
        }
        Ok(scale)
    }
}

/// The HDF5 library's version.
pub fn library() -> String {
    let (major, minor, release) = hdf5::library_version();
    format!("HDF5 {major}.{minor}.{release}")
}
