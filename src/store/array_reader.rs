//! Reads a finished sample's streamed arrays back, wherever they are.

use super::arrays::{Location, Piece, SpoolHeader, SpoolRange, VALUE_BYTES};
use super::files::reading;
use super::journal::FinishedSample;
use super::requested_run::RequestedRun;
use super::result_file::ResultFile;
use super::row_reader::RowReader;
use crate::error::{Error, Result};
use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// Bytes that are read at a time.
const BLOCK: usize = 1 << 20;

/// A group may have more spool files than a process has descriptors.
const MOST_OPEN_FILES: usize = 128;

/// Receives a piece with its bytes.
pub type Take<'a> = &'a mut dyn FnMut(Piece, &[u8]) -> Result<()>;

pub struct ArrayReader<'a> {
    pub run: &'a RequestedRun,
    files: HashMap<PathBuf, File>,
    /// The result file that was last read, with a reader for each array.
    result: PathBuf,
    in_result: Vec<RowReader>,
    buffer: Vec<u8>,
}

impl<'a> ArrayReader<'a> {
    pub fn new(run: &'a RequestedRun) -> Self {
        Self { run, files: HashMap::new(), result: PathBuf::new(), in_result: Vec::new(), buffer: Vec::new() }
    }

    /// Whether the sample's arrays can be read, and have its checksum.
    pub fn is_intact(&mut self, finished: &FinishedSample) -> bool {
        let (arrays, mut checksum) = (&self.run.arrays, 0);
        let read = self.read(finished.row, &finished.location, &mut |piece, bytes| {
            checksum ^= arrays.contribution(piece, bytes);
            Ok(())
        });
        read.is_ok() && checksum == finished.checksum
    }

    /// Passes on all pieces of a sample, in no particular order.
    pub fn read(&mut self, sample: usize, location: &Location, take: Take) -> Result<()> {
        let arrays = &self.run.arrays;
        match location {
            Location::InPlace { file, offsets } => arrays
                .whole()
                .try_for_each(|piece| self.pass_on(file, arrays.offset(offsets, sample, piece), piece, take)),
            Location::Spooled(ranges) => ranges.iter().try_for_each(|range| self.read_spool(range, take)),
            Location::InResult { file, row } => self.read_result(file, *row, take),
        }
    }

    fn bytes_at(&mut self, name: &Path, offset: usize, length: usize) -> Result<&[u8]> {
        let path = || self.run.workspace.folder.join(name);
        if !self.files.contains_key(name) {
            if self.files.len() == MOST_OPEN_FILES {
                self.files.clear();
            }
            self.files.insert(name.into(), File::open(path()).map_err(reading(&path()))?);
        }
        self.buffer.resize(self.buffer.len().max(length), 0);
        let bytes = &mut self.buffer[..length];
        self.files[name].read_exact_at(bytes, offset as u64).map_err(|error| reading(&path())(error))?;
        Ok(bytes)
    }

    fn pass_on(&mut self, file: &Path, offset: usize, piece: Piece, take: Take) -> Result<()> {
        piece
            .cut(BLOCK)
            .try_for_each(|part| take(part, self.bytes_at(file, offset + part.start - piece.start, part.length)?))
    }

    fn read_spool(&mut self, SpoolRange { file, bytes }: &SpoolRange, take: Take) -> Result<()> {
        let mut offset = bytes.start;
        while offset < bytes.end {
            let header = self.bytes_at(file, offset, size_of::<SpoolHeader>())?;
            let piece = Piece::from_header(bytemuck::pod_read_unaligned(header));
            if piece.length == 0 || !self.run.arrays.holds(piece) {
                let path = self.run.workspace.folder.join(file);
                return Err(Error::system(format!("{} is damaged", path.display())));
            }
            offset += size_of::<SpoolHeader>();
            self.pass_on(file, offset, piece, take)?;
            offset += piece.length;
        }
        Ok(())
    }

    fn read_result(&mut self, path: &Path, row: usize, take: Take) -> Result<()> {
        let arrays = &self.run.arrays;
        if self.result != path {
            let file = ResultFile::open(path)?;
            self.in_result = arrays.list.iter().map(|array| file.rows(&array.path)).collect::<Result<_>>()?;
            self.result = path.into();
        }
        for (array, rows) in self.in_result.iter_mut().enumerate() {
            let mut start = 0;
            rows.scan(row, &mut |values| {
                let piece = Piece { array, start, length: VALUE_BYTES * values.len() };
                start += piece.length;
                if !arrays.holds(piece) {
                    return Err(Error::system(format!("/{} has changed its shape", arrays.list[array].path)));
                }
                take(piece, bytemuck::cast_slice(values))
            })?;
        }
        Ok(())
    }
}
