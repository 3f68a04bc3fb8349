//! Reads the work folders of the first release, so that its interrupted runs can be resumed.
//!
//! Such a folder holds a `manifest`, journals with one sample a frame, and a `data.h5` with the
//! streamed arrays in place. It has no checksums of those, and that release could lose them: a cut
//! file or a write from another node left zeros. So a sample with a row of zeros is not trusted.

use super::array_reader::ArrayReader;
use super::arrays::{Location, StreamedArrays, VALUE_BYTES};
use super::files::reading;
use super::first_release_files::{DATA, MANIFEST};
use super::frames::FrameReader;
use super::journal::{FinishedSample, JournalEntry, StoredRecord};
use super::quantities::Timing;
use super::ranges;
use super::requested_run::{Identity, RequestedRun};
use crate::error::{Error, Result};
use crate::quantity::Record;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;

/// So many zeros in succession count as a lost write. True zeros only cost the time to compute them again.
const SUSPECT_ZEROS: usize = 8;

/// A sample's streamed arrays as they are now.
pub struct UncheckedArrays {
    pub checksum: u32,
    /// Whether they are whole, and not suspect.
    pub is_trusted: bool,
}

pub fn examine(reader: &mut ArrayReader, row: usize, location: &Location) -> UncheckedArrays {
    let arrays = &reader.run.arrays;
    let (mut checksum, mut zeros, mut most_zeros) = (0, 0, 0);
    let read = reader.read(row, location, &mut |piece, bytes| {
        checksum ^= arrays.contribution(piece, bytes);
        for value in bytes.chunks_exact(VALUE_BYTES) {
            zeros = if value == [0; VALUE_BYTES] { zeros + 1 } else { 0 };
            most_zeros = most_zeros.max(zeros);
        }
        Ok(())
    });
    UncheckedArrays { checksum, is_trusted: read.is_ok() && most_zeros < SUSPECT_ZEROS }
}

#[derive(Deserialize)]
pub struct Manifest {
    version: String,
    pub identity: Identity,
    /// Where each streamed array starts in the data file.
    offsets: Vec<usize>,
    /// The data file as it was made: its length, and the bytes around the arrays with their offsets.
    length: usize,
    skeleton: Vec<(usize, Vec<u8>)>,
}

fn damaged(folder: &Path) -> Error {
    Error::input(format!("{} is damaged; --force starts afresh", folder.join(MANIFEST).display()))
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let manifest = postcard::from_bytes::<Self>(&fs::read(&path).map_err(reading(&path))?).ok();
        manifest.filter(|manifest| manifest.version == "0.1.0").ok_or_else(|| damaged(folder))
    }

    /// The manifest has no checksum, but its arrays of so many `samples` and its skeleton must fill the data file between them.
    pub fn check_offsets(&self, folder: &Path, arrays: &StreamedArrays, samples: usize) -> Result<()> {
        let rooms = self.offsets.iter().zip(arrays.whole());
        let rooms = rooms.map(|(&offset, piece)| offset..offset.saturating_add(samples * piece.length));
        let skeleton = self.skeleton.iter().map(|(offset, bytes)| *offset..offset.saturating_add(bytes.len()));
        let fits = self.offsets.len() == arrays.list.len() && skeleton.eq(ranges::gaps(0..self.length, rooms));
        if fits { Ok(()) } else { Err(damaged(folder)) }
    }
}

#[derive(Deserialize)]
struct Frame {
    row: usize,
    failure: Option<String>,
    timings: Vec<Timing>,
    record: StoredRecord,
}

/// The offsets of a sample's frame, and of the last frame before it that describes its record.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    frame: u64,
    description: u64,
}

pub struct FirstReleaseJournal<'a> {
    run: &'a RequestedRun,
    frames: FrameReader,
    location: Location,
    record: Record,
    /// That of the last sample read, and whether its streamed arrays are whole and not suspect.
    pub position: Position,
    pub is_trusted: bool,
}

impl<'a> FirstReleaseJournal<'a> {
    pub fn open(run: &'a RequestedRun, journal: &Path, position: Position) -> Result<Self> {
        let path = run.workspace.folder.join(journal);
        let record = match FrameReader::open(&path, position.description)?.next()? {
            Some(Frame { record: StoredRecord::Described(record), .. }) => record,
            _ => Record::default(),
        };
        let frames = FrameReader::open(&path, position.frame)?;
        let location = Location::InPlace { file: DATA.into(), offsets: Manifest::read(&run.workspace.folder)?.offsets };
        Ok(Self { run, frames, location, record, position, is_trusted: false })
    }

    /// The checksum is that of the sample's streamed arrays as they are now.
    pub fn next(&mut self) -> Result<Option<FinishedSample>> {
        self.position.frame = self.frames.offset;
        let Some(Frame { row, failure, timings, record }) = self.frames.next()? else { return Ok(None) };
        if matches!(record, StoredRecord::Described(_)) {
            self.position.description = self.position.frame;
        }
        let UncheckedArrays { checksum, is_trusted } = examine(&mut ArrayReader::new(self.run), row, &self.location);
        self.is_trusted = is_trusted;
        let entry = JournalEntry { row, record, failure, timings, location: self.location.clone(), checksum };
        Ok(Some(entry.restore(&mut self.record)))
    }
}
