//! Append-only files of values. A frame is a length, a CRC-32 and a postcard payload, and a file
//! ends at the first frame that a kill, a full disk or any other damage has left incomplete.

use super::files::reading;
use crate::error::Result;
use serde::{Serialize, de::DeserializeOwned};
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

const HEADER: usize = size_of::<u64>() + size_of::<u32>();

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(value, vec![0; HEADER]).expect("plain data can be serialised");
    let (header, payload) = bytes.split_at_mut(HEADER);
    let (length, checksum) = header.split_at_mut(size_of::<u64>());
    length.copy_from_slice(&(payload.len() as u64).to_le_bytes());
    checksum.copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
    bytes
}

pub struct FrameReader {
    source: BufReader<File>,
    path: PathBuf,
    /// Where the next frame starts.
    pub offset: u64,
}

impl FrameReader {
    /// Begins with the frame that starts at `offset`.
    pub fn open(path: &Path, offset: u64) -> Result<Self> {
        let mut file = File::open(path).map_err(reading(path))?;
        file.seek(SeekFrom::Start(offset)).map_err(reading(path))?;
        Ok(Self { source: BufReader::new(file), path: path.into(), offset })
    }

    /// Whether the frames read so far are the whole file.
    pub fn is_at_end(&self) -> bool {
        self.source.get_ref().metadata().is_ok_and(|metadata| metadata.len() == self.offset)
    }

    /// So many bytes, or all that are left.
    fn bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count.min(1 << 16) as usize);
        self.source.by_ref().take(count).read_to_end(&mut bytes).map_err(reading(&self.path))?;
        Ok(bytes)
    }

    pub fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let header = self.bytes(HEADER as u64)?;
        let Some((length, checksum)) = header.split_first_chunk() else { return Ok(None) };
        let length = u64::from_le_bytes(*length);
        let payload = self.bytes(length)?;
        let is_whole = payload.len() as u64 == length && crc32fast::hash(&payload).to_le_bytes() == checksum;
        let Some(value) = is_whole.then(|| postcard::from_bytes(&payload).ok()).flatten() else { return Ok(None) };
        self.offset += HEADER as u64 + length;
        Ok(Some(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_ends_at_any_damage() {
        let (file, words) = (tempfile::NamedTempFile::new().unwrap(), ["one", "two", "three"].map(String::from));
        let read = |bytes: &[u8]| {
            std::fs::write(&file, bytes).unwrap();
            let mut reader = FrameReader::open(file.path(), 0).unwrap();
            let found: Vec<String> = std::iter::from_fn(|| reader.next().unwrap()).collect();
            (found, reader.is_at_end())
        };
        let whole: Vec<u8> = words.iter().flat_map(encode).collect();
        assert_eq!(read(&whole), (words.to_vec(), true));
        for position in 0..whole.len() {
            let before = &words[..(position / encode(&words[0]).len()).min(2)];
            let mut flipped = whole.clone();
            flipped[position] ^= 0x40;
            assert_eq!(read(&flipped), (before.to_vec(), false));
            assert_eq!(read(&whole[..position]).0, before);
        }
    }
}
