//! Where the streamed arrays of a sample lie.
//!
//! Ranks that share a node write them in place, into a data file that becomes the result. Ranks on
//! several nodes cannot: a network file system writes back whole cached pages, so two nodes that
//! write different bytes of one page destroy each other's data. Each of them appends its pieces to
//! a spool file of its own, and the rank that writes the result copies them from there.

use super::files::{reading, writing};
use super::sample::Streamed;
use super::sample_numbers::SampleNumbers;
use super::writer::{Writer, without_locks};
use crate::checksum;
use crate::error::Result;
use crate::quantity::Axis;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub const VALUE_BYTES: usize = size_of::<f64>();

/// A run's streamed arrays. Laid end to end, one sample's parts of them have one checksum.
pub struct StreamedArrays {
    pub numbers: SampleNumbers,
    /// Their count.
    pub samples: usize,
    pub list: Vec<Streamed>,
    /// The bytes that each array takes in that sequence.
    pub spans: Vec<Range<usize>>,
}

/// Adjacent bytes of one array, counted from the start of the sample's part of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Piece {
    pub array: usize,
    pub start: usize,
    pub length: usize,
}

/// What stands before a piece's bytes in a spool file: the fields of [`Piece`], in order.
pub type SpoolHeader = [u64; 3];

impl Piece {
    pub fn header(&self) -> SpoolHeader {
        [self.array, self.start, self.length].map(|field| field as u64)
    }

    pub fn from_header(header: SpoolHeader) -> Self {
        let [array, start, length] = header.map(|field| field as usize);
        Self { array, start, length }
    }

    /// The same bytes in pieces of at most `longest`.
    pub fn cut(self, longest: usize) -> impl Iterator<Item = Self> {
        let end = self.start + self.length;
        (self.start..end).step_by(longest).map(move |start| Self { start, length: longest.min(end - start), ..self })
    }
}

impl StreamedArrays {
    pub fn new(numbers: SampleNumbers, list: Vec<Streamed>) -> Self {
        let mut arrays = Self { samples: numbers.count(), numbers, list, spans: Vec::new() };
        for array in &arrays.list {
            arrays.spans.push(arrays.bytes()..arrays.bytes() + array.bytes() as usize);
        }
        arrays
    }

    /// The size of one sample.
    pub fn bytes(&self) -> usize {
        self.spans.last().map_or(0, |span| span.end)
    }

    /// One piece for each array.
    pub fn whole(&self) -> impl Iterator<Item = Piece> {
        self.spans.iter().enumerate().map(|(array, span)| Piece { array, start: 0, length: span.len() })
    }

    pub fn holds(&self, piece: Piece) -> bool {
        self.spans.get(piece.array).is_some_and(|span| piece.start.saturating_add(piece.length) <= span.len())
    }

    /// An array's axes in a file, after a leading `sample`.
    pub fn axes(&self, array: &Streamed) -> Vec<Axis> {
        [&[self.numbers.axis()], &array.axes[..]].concat()
    }

    /// A data file begins as room for the arrays, into which plain writes put them, so that serial HDF5 suffices.
    pub fn create_data_file(&self, path: &Path) -> Result<()> {
        let writer = Writer::create(path).map_err(writing(path))?;
        let reserved = self.list.iter().try_for_each(|array| writer.reserve(&array.path, &self.axes(array)));
        reserved.and_then(|()| writer.close()).map_err(writing(path))
    }

    /// Where each array starts in a data file.
    pub fn offsets_in(&self, path: &Path) -> Result<Vec<usize>> {
        let offsets = || -> Result<_> {
            let file = without_locks().open(path)?;
            self.list.iter().map(|array| Ok(file.dataset(&array.path)?.offset().unwrap_or(0) as usize)).collect()
        };
        offsets().map_err(reading(path))
    }

    /// A piece's offset in a data file, where each array starts at its entry of `offsets`.
    pub fn offset(&self, offsets: &[usize], sample: usize, piece: Piece) -> usize {
        offsets[piece.array] + sample * self.spans[piece.array].len() + piece.start
    }

    /// What a piece's bytes contribute to the sample's checksum.
    pub fn contribution(&self, piece: Piece, bytes: &[u8]) -> u32 {
        checksum::contribution(bytes, self.bytes() - self.spans[piece.array].start - piece.start - piece.length)
    }
}

/// Where one sample's streamed arrays are. Paths start at the work folder, so that it can be moved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Location {
    /// In a data file, where each array starts at its entry of `offsets`.
    InPlace { file: PathBuf, offsets: Vec<usize> },
    /// In the spool files of the ranks that computed it.
    Spooled(Vec<SpoolRange>),
    /// In a row of a result file, whose path is as the user gave it. No journal holds this.
    InResult { file: PathBuf, row: usize },
}

/// The pieces that one rank wrote of one sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpoolRange {
    pub file: PathBuf,
    pub bytes: Range<usize>,
}
