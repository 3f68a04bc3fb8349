//! What a checkpoint holds, and where. Arrays go by their global indices, so any number of ranks can read them.

use crate::checksum;
use crc32fast::Hasher;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Contents {
    /// The small values, in postcard's encoding.
    pub(super) values: BTreeMap<String, Vec<u8>>,
    pub(super) arrays: BTreeMap<String, SavedArray>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SavedArray {
    /// The CRC-32 of the whole.
    pub checksum: u32,
    /// In the order of the array.
    pub extents: Vec<Extent>,
}

/// Adjacent bytes of an array, in the file of the rank that wrote them.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Extent {
    pub bytes: Range<usize>,
    pub rank: usize,
    pub file_offset: usize,
}

impl Contents {
    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// The size of the arrays.
    pub fn bytes(&self) -> usize {
        self.arrays.values().flat_map(|array| &array.extents).map(|extent| extent.bytes.len()).sum()
    }
}

pub(super) fn file_of(folder: &Path, rank: usize) -> PathBuf {
    folder.join(format!("rank-{rank}"))
}

/// What one rank's pieces of an array contribute to its checksum.
pub(super) struct PartialChecksum {
    array_bytes: usize,
    earlier_runs: u32,
    /// Of the latest run of adjacent pieces, and where that ends.
    run: Hasher,
    run_end: usize,
}

impl PartialChecksum {
    pub fn new(array_bytes: usize) -> Self {
        Self { array_bytes, earlier_runs: 0, run: Hasher::new(), run_end: 0 }
    }

    pub fn add(&mut self, start: usize, bytes: &[u8]) {
        if start != self.run_end {
            self.earlier_runs = self.value();
            self.run.reset();
        }
        self.run.update(bytes);
        self.run_end = start + bytes.len();
    }

    pub fn value(&self) -> u32 {
        self.earlier_runs ^ checksum::shift(self.run.clone().finalize(), self.array_bytes - self.run_end)
    }
}
