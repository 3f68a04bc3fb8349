//! Reads a checkpoint's state on any number of ranks, and verifies the very bytes that they have read.

use super::contents::{Contents, PartialChecksum, SavedArray, file_of};
use crate::error::{Collective, Error, Result};
use crate::parallel::Comm;
use bytemuck::Pod;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// An input error means that the checkpoint is damaged, and a system error that it cannot be read now.
pub struct StateReader<'a> {
    pub comm: &'a Comm,
    pub folder: PathBuf,
    pub contents: Contents,
}

/// The file that was last read, and the rank that wrote it.
type OpenFile = Option<(usize, File)>;

fn lacks(name: &str) -> Error {
    Error::input(format!("it lacks some of the {name}"))
}

impl StateReader<'_> {
    pub fn value<T: DeserializeOwned>(&self, name: &str) -> Collective<T> {
        let value = self.contents.values.get(name).and_then(|bytes| postcard::from_bytes(bytes).ok());
        value.ok_or_else(|| lacks(name).on_every_rank())
    }

    /// Fills this rank's `pieces` of an array, which are given as to [`super::StateWriter::array`]. Collective.
    pub fn array<'v, T: Pod>(
        &self,
        name: &str,
        len: usize,
        mut pieces: impl Iterator<Item = (usize, &'v mut [T])>,
    ) -> Collective<()> {
        let array = self.contents.arrays.get(name).ok_or_else(|| lacks(name).on_every_rank())?;
        let (mut checksum, mut open) = (PartialChecksum::new(len * size_of::<T>()), None);
        self.comm.agree(pieces.try_for_each(|(first, values)| {
            let (start, bytes) = (first * size_of::<T>(), bytemuck::cast_slice_mut(values));
            self.read(name, array, start, bytes, &mut open).map(|()| checksum.add(start, bytes))
        }))?;
        let found = self.comm.gather_on_all(checksum.value()).into_iter().fold(0, |sum, part| sum ^ part);
        if found != array.checksum {
            return Err(Error::input(format!("the {name} differs from its checksum")).on_every_rank());
        }
        Ok(())
    }

    /// Fills `bytes` with those of the array from `start` on.
    fn read(
        &self,
        name: &str,
        array: &SavedArray,
        mut start: usize,
        mut bytes: &mut [u8],
        open: &mut OpenFile,
    ) -> Result<()> {
        while !bytes.is_empty() {
            let extent = array.extents.get(array.extents.partition_point(|extent| extent.bytes.end <= start));
            let extent = extent.filter(|extent| extent.bytes.contains(&start)).ok_or_else(|| lacks(name))?;
            let path = || file_of(&self.folder, extent.rank);
            let unreadable = |error: io::Error| match error.kind() {
                io::ErrorKind::NotFound => Error::input(format!("{} is missing", path().display())),
                io::ErrorKind::UnexpectedEof => Error::input(format!("{} is cut short", path().display())),
                _ => Error::system(format!("cannot read {}: {error}", path().display())),
            };
            let file = match open.take().filter(|(rank, _)| *rank == extent.rank) {
                Some((_, file)) => file,
                None => File::open(path()).map_err(unreadable)?,
            };
            let (part, rest) = bytes.split_at_mut(bytes.len().min(extent.bytes.end - start));
            file.read_exact_at(part, (extent.file_offset + start - extent.bytes.start) as u64).map_err(unreadable)?;
            (start, bytes, *open) = (start + part.len(), rest, Some((extent.rank, file)));
        }
        Ok(())
    }
}
