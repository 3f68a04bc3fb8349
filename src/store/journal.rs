//! The files in which a group lists its finished samples: a header, then a frame for each batch.

use super::arrays::Location;
use super::files::{self, FileStamp, writing};
use super::frames::{FrameReader, encode};
use super::quantities::Timing;
use super::requested_run::Identity;
use super::sample::Sample;
use crate::error::{Result, require};
use crate::quantity::Record;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Write;
use std::path::Path;

/// The layout of work folders. That of the first release counts as 1.
const WORK_FORMAT: u32 = 2;

pub struct FinishedSample {
    pub row: usize,
    pub sample: Sample,
    pub timings: Vec<Timing>,
    /// Where the streamed arrays are, and their checksum.
    pub location: Location,
    pub checksum: u32,
}

/// Says whose samples a journal holds.
#[derive(Serialize, Deserialize)]
pub struct JournalHeader {
    pub identity: Identity,
    /// The file under the result's name that `--force` allowed this run to replace.
    pub replaces: Option<FileStamp>,
}

/// A sample's record in a journal.
#[derive(Serialize, Deserialize)]
pub enum StoredRecord {
    Described(Record),
    /// The values alone, of the arrays that were last described.
    Alike(Vec<f64>),
}

#[derive(Serialize, Deserialize)]
pub struct JournalEntry {
    pub row: usize,
    pub record: StoredRecord,
    pub failure: Option<String>,
    pub timings: Vec<Timing>,
    pub location: Location,
    pub checksum: u32,
}

impl JournalEntry {
    /// Turns `record`, which is that of the sample before, into this one's.
    pub fn restore(self, record: &mut Record) -> FinishedSample {
        let Self { row, record: stored, failure, timings, location, checksum } = self;
        match stored {
            StoredRecord::Described(described) => *record = described,
            StoredRecord::Alike(values) => record.refill(&values),
        }
        FinishedSample { row, sample: Sample { record: record.clone(), failure }, timings, location, checksum }
    }
}

fn alike(a: &Record, b: &Record) -> bool {
    let form = |record| Record::iter(record).map(|(path, array)| (path, &array.description, &array.axes));
    form(a).eq(form(b))
}

/// Entries that enter a journal together. The first describes its record, so a reader can start at any batch.
#[derive(Default)]
pub struct Batch {
    entries: Vec<JournalEntry>,
    described: Record,
    /// The numbers in its records.
    pub values: usize,
}

impl Batch {
    pub fn push(&mut self, FinishedSample { row, sample, timings, location, checksum }: FinishedSample) {
        self.values += sample.record.iter().map(|(_, array)| array.values.len()).sum::<usize>();
        let record = if !self.entries.is_empty() && alike(&sample.record, &self.described) {
            StoredRecord::Alike(sample.record.iter().flat_map(|(_, array)| &array.values).copied().collect())
        } else {
            self.described = sample.record.clone();
            StoredRecord::Described(sample.record)
        };
        self.entries.push(JournalEntry { row, record, failure: sample.failure, timings, location, checksum });
    }

    /// Returns once the batch is on the disk.
    pub fn append_to(&self, journal: &Path, header: &JournalHeader) -> Result<()> {
        if self.entries.is_empty() { Ok(()) } else { append(journal, header, &encode(&self.entries)) }
    }
}

/// Appends some frames, and syncs them. A journal exists from its first batch or checkpoint on.
pub fn append(journal: &Path, header: &JournalHeader, frames: &[u8]) -> Result<()> {
    let mut file = File::options().append(true).create(true).open(journal).map_err(writing(journal))?;
    let is_new = file.metadata().map_err(writing(journal))?.len() == 0;
    let mut bytes = if is_new { [encode(&WORK_FORMAT), encode(header)].concat() } else { Vec::new() };
    bytes.extend(frames);
    file.write_all(&bytes).and_then(|()| file.sync_data()).map_err(writing(journal))?;
    if is_new { files::folders_above(journal).into_iter().try_for_each(files::sync_folder) } else { Ok(()) }
}

pub struct JournalReader {
    pub frames: FrameReader,
    batch: std::vec::IntoIter<JournalEntry>,
    /// Where the batch of the last entry starts.
    pub batch_offset: u64,
    record: Record,
}

impl JournalReader {
    /// Starts at the first batch. `None` if the header is damaged.
    pub fn open(path: &Path) -> Result<Option<(JournalHeader, Self)>> {
        let mut frames = FrameReader::open(path, 0)?;
        let Some(format) = frames.next::<u32>()? else { return Ok(None) };
        require!(format == WORK_FORMAT, "{} was written by a later semiamp; --force starts afresh", path.display());
        Ok(frames.next()?.map(|header| (header, Self::over(frames))))
    }

    /// Starts at the batch to which `frames` has come.
    pub fn over(frames: FrameReader) -> Self {
        Self { frames, batch: Vec::new().into_iter(), batch_offset: 0, record: Record::default() }
    }

    pub fn next(&mut self) -> Result<Option<FinishedSample>> {
        if self.batch.len() == 0 {
            self.batch_offset = self.frames.offset;
            self.batch = self.frames.next::<Vec<JournalEntry>>()?.unwrap_or_default().into_iter();
        }
        Ok(self.batch.next().map(|entry| entry.restore(&mut self.record)))
    }
}
