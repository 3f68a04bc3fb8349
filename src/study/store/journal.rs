//! Append-only files of finished samples. A frame is a length, a checksum and a postcard payload;
//! a journal ends at the first frame that a kill or a full disk left incomplete.

use super::files::{reading, writing};
use crate::error::Result;
use crate::record::Record;
use crate::study::job::Sample;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const HEADER: usize = 12;

/// A phase's name, with its seconds, seconds in MPI, bytes received and operations.
pub type Timing = (String, [f64; 4]);

pub struct Entry {
    pub index: usize,
    pub sample: Sample,
    pub timings: Vec<Timing>,
}

#[derive(Serialize, Deserialize)]
struct Frame {
    index: usize,
    failure: Option<String>,
    timings: Vec<Timing>,
    arrays: Arrays,
}

#[derive(Serialize, Deserialize)]
enum Arrays {
    Described(Record),
    /// The values alone, of the arrays that were last described.
    Alike(Vec<f64>),
}

fn alike(a: &Record, b: &Record) -> bool {
    let form = |record| Record::iter(record).map(|(path, array)| (path, &array.description, &array.axes));
    form(a).eq(form(b))
}

/// Takes entries by rising index.
pub struct Journal {
    file: File,
    path: PathBuf,
    described: Record,
}

impl Journal {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { file: File::create(path).map_err(writing(path))?, path: path.into(), described: Record::default() })
    }

    pub fn append(&mut self, Entry { index, sample, timings }: Entry) -> Result<()> {
        let arrays = if alike(&sample.record, &self.described) {
            Arrays::Alike(sample.record.iter().flat_map(|(_, array)| &array.values).copied().collect())
        } else {
            self.described = sample.record.clone();
            Arrays::Described(sample.record)
        };
        let frame = Frame { index, failure: sample.failure, timings, arrays };
        let mut bytes = postcard::to_extend(&frame, vec![0; HEADER]).expect("plain data can be serialised");
        let (header, payload) = bytes.split_at_mut(HEADER);
        header[..8].copy_from_slice(&(payload.len() as u64).to_le_bytes());
        header[8..].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        self.file.write_all(&bytes).map_err(writing(&self.path))
    }
}

/// A file that is open only while it is read, since there may be more journals than descriptors.
struct Reopened {
    path: PathBuf,
    offset: u64,
}

impl Read for Reopened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = File::open(&self.path)?.read_at(buffer, self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}

struct Reader {
    source: BufReader<Reopened>,
    described: Record,
}

impl Reader {
    fn bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count.min(1 << 16) as usize);
        let read = self.source.by_ref().take(count).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(reading(&self.source.get_ref().path))
    }

    fn next(&mut self) -> Result<Option<Entry>> {
        let header = self.bytes(HEADER as u64)?;
        let Some((length, checksum)) = header.split_first_chunk() else { return Ok(None) };
        let length = u64::from_le_bytes(*length);
        let payload = self.bytes(length)?;
        let whole = payload.len() as u64 == length && crc32fast::hash(&payload).to_le_bytes() == checksum;
        let Some(frame) = postcard::from_bytes::<Frame>(&payload).ok().filter(|_| whole) else { return Ok(None) };
        match frame.arrays {
            Arrays::Described(record) => self.described = record,
            Arrays::Alike(values) => self.described.refill(&values),
        }
        let sample = Sample { record: self.described.clone(), failure: frame.failure };
        Ok(Some(Entry { index: frame.index, sample, timings: frame.timings }))
    }
}

/// The entries of several journals by rising index, each index once.
#[derive(Default)]
pub struct Merged {
    readers: Vec<(Reader, Option<Entry>)>,
    /// Each waiting entry's index, and its reader.
    order: BinaryHeap<Reverse<(usize, usize)>>,
    last: Option<usize>,
}

impl Merged {
    pub fn open(paths: impl IntoIterator<Item = PathBuf>) -> Result<Self> {
        let mut merged = Self::default();
        for path in paths {
            let source = BufReader::with_capacity(1 << 16, Reopened { path, offset: 0 });
            merged.readers.push((Reader { source, described: Record::default() }, None));
            merged.advance(merged.readers.len() - 1)?;
        }
        Ok(merged)
    }

    /// Returns the entry that was waiting in this reader.
    fn advance(&mut self, position: usize) -> Result<Option<Entry>> {
        let (reader, waiting) = &mut self.readers[position];
        let next = reader.next()?;
        self.order.extend(next.as_ref().map(|entry| Reverse((entry.index, position))));
        Ok(std::mem::replace(waiting, next))
    }
}

impl Iterator for Merged {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let Reverse((index, position)) = self.order.pop()?;
            let entry = self.advance(position);
            if self.last.replace(index) != Some(index) || entry.is_err() {
                return entry.transpose();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, indices: &[usize]) {
        let mut journal = Journal::create(path).unwrap();
        for &index in indices {
            let mut sample = Sample::default();
            sample.record.put_scalar(if index < 4 { "early" } else { "late" }, "a number", index as f64);
            journal.append(Entry { index, sample, timings: Vec::new() }).unwrap();
        }
    }

    fn read(paths: &[PathBuf]) -> Vec<usize> {
        let entries = Merged::open(paths.to_vec()).unwrap().map(Result::unwrap);
        let checked = entries.inspect(|Entry { index, sample, .. }| {
            assert_eq!(sample.record.scalar(if *index < 4 { "early" } else { "late" }), *index as f64);
        });
        checked.map(|entry| entry.index).collect()
    }

    #[test]
    fn journals_merge_in_order_and_end_at_any_damage() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["a", "b"].map(|name| folder.path().join(name));
        write(&paths[0], &[0, 2, 3, 5, 6]);
        write(&paths[1], &[1, 3, 4]);
        assert_eq!(read(&paths), [0, 1, 2, 3, 4, 5, 6]);
        let whole = std::fs::read(&paths[0]).unwrap();
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 0x40;
            for damaged in [&whole[..position], &flipped] {
                std::fs::write(&paths[0], damaged).unwrap();
                let kept = read(&paths[..1]);
                assert!([0, 2, 3, 5].starts_with(&kept) && (kept.len() == 4 || position + HEADER < whole.len()));
            }
        }
    }
}
