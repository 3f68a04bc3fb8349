//! The files in which a group lists its finished samples: a header, then a frame for each batch.

use super::arrays::Location;
use super::files::{self, Stamp, writing};
use super::frames::{self, FrameReader};
use super::identity::Identity;
use super::quantities::Timing;
use super::sample::Sample;
use crate::error::{Result, require};
use crate::quantity::Record;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The layout of work folders. That of the first release counts as 1.
const WORK_FORMAT: u32 = 2;

/// A finished sample.
pub struct Entry {
    pub index: usize,
    pub sample: Sample,
    pub timings: Vec<Timing>,
    /// Of the streamed arrays.
    pub location: Location,
    /// Of the streamed arrays.
    pub checksum: u32,
}

/// Says whose samples a journal holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    pub identity: Identity,
    /// The file under the result's name that `--force` allowed this run to replace.
    pub replaces: Option<Stamp>,
}

/// A sample's record in a journal.
#[derive(Serialize, Deserialize)]
pub enum StoredRecord {
    Described(Record),
    /// The values alone, of the arrays that were last described.
    Alike(Vec<f64>),
}

impl StoredRecord {
    /// Turns the record of the sample before into this one.
    pub fn update(self, record: &mut Record) {
        match self {
            Self::Described(described) => *record = described,
            Self::Alike(values) => record.refill(&values),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredEntry {
    index: usize,
    record: StoredRecord,
    failure: Option<String>,
    timings: Vec<Timing>,
    location: Location,
    checksum: u32,
}

fn alike(a: &Record, b: &Record) -> bool {
    let form = |record| Record::iter(record).map(|(path, array)| (path, &array.description, &array.axes));
    form(a).eq(form(b))
}

/// Entries that enter a journal together. The first describes its record, so a reader can start at any batch.
#[derive(Default)]
pub struct Batch {
    entries: Vec<StoredEntry>,
    described: Record,
    values: usize,
}

impl Batch {
    pub fn push(&mut self, Entry { index, sample, timings, location, checksum }: Entry) {
        self.values += sample.record.iter().map(|(_, array)| array.values.len()).sum::<usize>();
        let record = if !self.entries.is_empty() && alike(&sample.record, &self.described) {
            StoredRecord::Alike(sample.record.iter().flat_map(|(_, array)| &array.values).copied().collect())
        } else {
            self.described = sample.record.clone();
            StoredRecord::Described(sample.record)
        };
        self.entries.push(StoredEntry { index, record, failure: sample.failure, timings, location, checksum });
    }

    /// The numbers in its records.
    pub fn values(&self) -> usize {
        self.values
    }
}

/// The writing end of a journal. The file exists from the first batch on.
pub struct Journal {
    pub path: PathBuf,
    pub header: Header,
}

impl Journal {
    /// Returns once the batch is on the disk.
    pub fn append(&self, batch: &Batch) -> Result<()> {
        if batch.entries.is_empty() {
            return Ok(());
        }
        let mut file = File::options().append(true).create(true).open(&self.path).map_err(writing(&self.path))?;
        let is_new = file.metadata().map_err(writing(&self.path))?.len() == 0;
        let mut bytes =
            if is_new { [frames::encode(&WORK_FORMAT), frames::encode(&self.header)].concat() } else { Vec::new() };
        bytes.extend(frames::encode(&batch.entries));
        file.write_all(&bytes).and_then(|()| file.sync_data()).map_err(writing(&self.path))?;
        if is_new { files::folders_above(&self.path).into_iter().try_for_each(files::sync_folder) } else { Ok(()) }
    }
}

pub struct JournalReader {
    frames: FrameReader,
    batch: std::vec::IntoIter<StoredEntry>,
    /// Where the batch of the last entry starts.
    batch_offset: u64,
    record: Record,
}

impl JournalReader {
    /// Starts at the first batch. `None` if the header is damaged.
    pub fn open(path: &Path) -> Result<Option<(Header, Self)>> {
        let mut frames = FrameReader::open(path)?;
        let Some(format) = frames.next::<u32>()? else { return Ok(None) };
        require!(format == WORK_FORMAT, "{} was written by a later semiamp; --force starts afresh", path.display());
        Ok(frames.next()?.map(|header| (header, Self::over(frames))))
    }

    /// Starts at the batch that [`Self::batch_offset`] named.
    pub fn open_at(path: &Path, batch_offset: u64) -> Result<Self> {
        let mut frames = FrameReader::open(path)?;
        frames.seek(batch_offset)?;
        Ok(Self::over(frames))
    }

    fn over(frames: FrameReader) -> Self {
        Self { frames, batch: Vec::new().into_iter(), batch_offset: 0, record: Record::default() }
    }

    pub fn batch_offset(&self) -> u64 {
        self.batch_offset
    }

    /// After the last entry: whether the file ends there, and not in damage.
    pub fn is_at_end(&self) -> bool {
        self.frames.is_at_end()
    }

    pub fn next(&mut self) -> Result<Option<Entry>> {
        if self.batch.len() == 0 {
            self.batch_offset = self.frames.offset();
            self.batch = self.frames.next::<Vec<StoredEntry>>()?.unwrap_or_default().into_iter();
        }
        Ok(self.batch.next().map(|StoredEntry { index, record, failure, timings, location, checksum }| {
            record.update(&mut self.record);
            Entry { index, sample: Sample { record: self.record.clone(), failure }, timings, location, checksum }
        }))
    }
}
