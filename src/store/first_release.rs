//! Reads the work folders of the first release, so that its interrupted runs can be resumed.
//!
//! Such a folder holds a `manifest`, journals with one sample a frame, and a `data.h5` with the
//! streamed arrays in place. It has no checksums of those, and that release could lose them: a cut
//! file or a write from another node left zeros. So a sample with a row of zeros is not trusted.

use super::array_reader::ArrayReader;
use super::arrays::{Arrays, Location, VALUE_BYTES};
use super::files::reading;
use super::first_release_files::{DATA, MANIFEST};
use super::frames::FrameReader;
use super::identity::Identity;
use super::journal::{Entry, StoredRecord};
use super::quantities::Timing;
use super::ranges;
use super::sample::Sample;
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::quantity::Record;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;

/// So many zeros in succession count as a lost write. True zeros only cost the time to compute them again.
const SUSPECT_ZEROS: usize = 8;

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

    /// The manifest has no checksum, but its arrays and its skeleton must fill the data file between them.
    pub fn check_offsets(&self, folder: &Path, samples: usize, arrays: &Arrays) -> Result<()> {
        let rooms = self.offsets.iter().zip(arrays.whole());
        let rooms = rooms.map(|(&offset, piece)| offset..offset.saturating_add(samples * piece.length));
        let skeleton = self.skeleton.iter().map(|(offset, bytes)| *offset..offset.saturating_add(bytes.len()));
        let fits = self.offsets.len() == arrays.list().len() && skeleton.eq(ranges::gaps(0..self.length, rooms));
        if fits { Ok(()) } else { Err(damaged(folder)) }
    }
}

#[derive(Deserialize)]
struct Frame {
    index: usize,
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

/// A sample that a journal lists.
pub struct Listed {
    pub index: usize,
    pub position: Position,
    /// `None` if its streamed arrays are cut short or suspect.
    pub entry: Option<Entry>,
}

pub struct JournalReader {
    frames: FrameReader,
    location: Location,
    description: u64,
    record: Record,
}

impl JournalReader {
    pub fn open_at(folder: &Path, journal: &Path, position: Position) -> Result<Self> {
        let (mut frames, mut record) = (FrameReader::open(&folder.join(journal))?, Record::default());
        frames.seek(position.description)?;
        frames.next::<Frame>()?.into_iter().for_each(|frame| frame.record.update(&mut record));
        frames.seek(position.frame)?;
        let location = Location::InPlace { file: DATA.into(), offsets: Manifest::read(folder)?.offsets };
        Ok(Self { frames, location, description: position.description, record })
    }

    pub fn next(&mut self, workspace: &Workspace, arrays: &Arrays) -> Result<Option<Listed>> {
        let offset = self.frames.offset();
        let Some(Frame { index, failure, timings, record }) = self.frames.next()? else { return Ok(None) };
        if matches!(record, StoredRecord::Described(_)) {
            self.description = offset;
        }
        record.update(&mut self.record);
        let entry = self.checksum(workspace, arrays, index).map(|checksum| Entry {
            index,
            sample: Sample { record: self.record.clone(), failure },
            timings,
            location: self.location.clone(),
            checksum,
        });
        Ok(Some(Listed { index, position: Position { frame: offset, description: self.description }, entry }))
    }

    /// The checksum of a sample's streamed arrays as they are now, unless they are cut short or suspect.
    fn checksum(&self, workspace: &Workspace, arrays: &Arrays, sample: usize) -> Option<u32> {
        let (mut checksum, mut zeros, mut most_zeros) = (0, 0, 0);
        let read = ArrayReader::new(workspace, arrays).read(sample, &self.location, &mut |piece, bytes| {
            checksum ^= arrays.contribution(piece, bytes);
            for value in bytes.chunks_exact(VALUE_BYTES) {
                zeros = if value == [0; VALUE_BYTES] { zeros + 1 } else { 0 };
                most_zeros = most_zeros.max(zeros);
            }
            Ok(())
        });
        (read.is_ok() && most_zeros < SUSPECT_ZEROS).then_some(checksum)
    }
}
