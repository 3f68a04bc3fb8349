//! The bytes of a file or of one member of an archive, unpacked as they are read.

use super::limits::{describe_memory_limit, memory_limit};
use crate::error::{Error, Result, require};
use flate2::CrcReader;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    /// Where the packed bytes lie in the file.
    pub range: Range<u64>,
    pub packing: Packing,
    /// Of the unpacked bytes. To read past it is an error.
    pub length: u64,
    /// Their CRC-32, if the packing does not hold a checksum itself.
    pub checksum: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    None,
    Gzip,
    Zlib,
    Deflate,
}

impl Source {
    /// A whole file. If it is gzipped, it is unpacked once to find its length, which gzip does not store in full.
    pub fn open(path: &Path) -> Result<Self> {
        let metadata = path.metadata().map_err(unreadable)?;
        require!(metadata.is_file(), "this is not a regular file");
        let length = metadata.len();
        let plain = Self { path: path.into(), range: 0..length, packing: Packing::None, length, checksum: None };
        if !plain.start()?.starts_with(b"\x1f\x8b") {
            return Ok(plain);
        }
        let (packed, limit) = (Self { packing: Packing::Gzip, length: u64::MAX, ..plain }, memory_limit() as u64);
        let length = io::copy(&mut packed.reader(0)?.take(limit), &mut io::sink()).map_err(unreadable)?;
        require!(
            length < limit,
            "the file unpacks to more than {}; if that is meant, use gunzip",
            describe_memory_limit()
        );
        Ok(Self { length, ..packed })
    }

    /// The first bytes, which tell the format.
    pub fn start(&self) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.reader(0)?.take(4096).read_to_end(&mut start).map_err(unreadable)?;
        Ok(start)
    }

    /// Whether reading to the end verifies the bytes.
    pub fn has_checksum(&self) -> bool {
        self.packing != Packing::None || self.checksum.is_some()
    }

    /// The unpacked bytes from `offset` on.
    pub fn reader(&self, offset: u64) -> Result<Box<dyn Read>> {
        let first = if self.has_checksum() { self.range.start } else { self.range.start + offset };
        let mut file = File::open(&self.path).map_err(unreadable)?;
        file.seek(SeekFrom::Start(first)).map_err(unreadable)?;
        let packed = file.take(self.range.end.saturating_sub(first));
        let unpacked: Box<dyn Read> = match self.packing {
            Packing::None if self.checksum.is_none() => return Ok(Box::new(packed)),
            Packing::None => Box::new(packed),
            Packing::Gzip => Box::new(MultiGzDecoder::new(packed)),
            Packing::Zlib => Box::new(ZlibDecoder::new(packed)),
            Packing::Deflate => Box::new(DeflateDecoder::new(packed)),
        };
        let mut reader = Verified { reader: CrcReader::new(unpacked), left: self.length, checksum: self.checksum };
        io::copy(&mut (&mut reader).take(offset), &mut io::sink()).map_err(unreadable)?;
        Ok(Box::new(reader))
    }
}

/// Holds an archive to the length and the checksum that it declares.
struct Verified {
    reader: CrcReader<Box<dyn Read>>,
    left: u64,
    checksum: Option<u32>,
}

impl Read for Verified {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let left = self.left.checked_sub(count as u64);
        self.left = left.ok_or_else(|| io::Error::other("it unpacks to more bytes than it declares"))?;
        let has_ended = count == 0 && !buffer.is_empty();
        if has_ended && self.checksum.is_some_and(|checksum| checksum != self.reader.crc().sum()) {
            return Err(io::Error::other("its checksum is wrong, so it is damaged"));
        }
        Ok(count)
    }
}

pub fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::input("the file is truncated"),
        _ => Error::input(format!("cannot read the file: {error}")),
    }
}
