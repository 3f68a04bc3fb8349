//! Writes a checkpoint's state. Each rank puts its pieces of the arrays into a file of its own.

use super::contents::{Contents, Extent, PartialChecksum, SavedArray, file_of};
use crate::error::{Collective, Error};
use crate::parallel::Comm;
use bytemuck::Pod;
use serde::Serialize;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// Short pieces are joined into writes of so many bytes.
const BUFFER: usize = 1 << 20;

/// An error shows in [`Self::finish`]. No other method is collective.
pub struct StateWriter<'a> {
    comm: &'a Comm,
    path: PathBuf,
    file: io::Result<BufWriter<File>>,
    file_end: usize,
    /// The arrays as far as this rank has them.
    own: Contents,
}

impl<'a> StateWriter<'a> {
    /// The `folder` exists, and is this checkpoint's alone.
    pub fn new(comm: &'a Comm, folder: &Path) -> Self {
        let path = file_of(folder, comm.rank());
        let file = File::create(&path).map(|file| BufWriter::with_capacity(BUFFER, file));
        Self { comm, path, file, file_end: 0, own: Contents::default() }
    }

    /// A small value that all ranks hold alike.
    pub fn value(&mut self, name: &str, value: &impl Serialize) {
        if self.comm.is_root() {
            self.own.values.insert(name.into(), postcard::to_stdvec(value).expect("plain data can be serialised"));
        }
    }

    /// This rank's `pieces` of an array of `len` entries, each with the index at which it starts. Between them,
    /// the ranks give each entry once.
    pub fn array<'v, T: Pod>(&mut self, name: &str, len: usize, pieces: impl Iterator<Item = (usize, &'v [T])>) {
        let (mut extents, mut checksum) = (Vec::<Extent>::new(), PartialChecksum::new(len * size_of::<T>()));
        for (first, values) in pieces.filter(|(_, values)| !values.is_empty()) {
            let (start, bytes) = (first * size_of::<T>(), bytemuck::cast_slice(values));
            let end = start + bytes.len();
            match extents.last_mut() {
                Some(last) if last.bytes.end == start => last.bytes.end = end,
                _ => extents.push(Extent { bytes: start..end, rank: self.comm.rank(), file_offset: self.file_end }),
            }
            checksum.add(start, bytes);
            self.append(bytes);
        }
        self.own.arrays.insert(name.into(), SavedArray { checksum: checksum.value(), extents });
    }

    fn append(&mut self, bytes: &[u8]) {
        self.file_end += bytes.len();
        if let Ok(Err(error)) = self.file.as_mut().map(|file| file.write_all(bytes)) {
            self.file = Err(error);
        }
    }

    /// Waits until all files are on the disk, and gives the root what they hold. Collective.
    pub fn finish(self) -> Collective<Contents> {
        let Self { comm, path, file, own, .. } = self;
        let synced = file.and_then(|file| file.into_inner()?.sync_all());
        comm.agree(synced.map_err(|error| Error::system(format!("cannot write {}: {error}", path.display()))))?;
        let mut whole = Contents::default();
        for Contents { values, arrays } in comm.gather(own) {
            whole.values.extend(values);
            for (name, part) in arrays {
                let array = whole.arrays.entry(name).or_default();
                array.checksum ^= part.checksum;
                array.extents.extend(part.extents);
            }
        }
        whole.arrays.values_mut().for_each(|array| array.extents.sort_by_key(|extent| extent.bytes.start));
        Ok(whole)
    }
}
