//! Stores the samples that a group computes: first their streamed arrays, then a sync, and only
//! then the journal entries that vouch for them. Short samples share one sync.

use super::array_writer::ArrayWriter;
use super::journal::{Batch, Entry, Journal};
use super::quantities::Timing;
use super::sample::Sample;
use super::sample::Sink;
use crate::error::{Collective, Result};
use crate::parallel::Comm;
use std::time::{Duration, Instant};

/// The most work that waits for a sync, and that a kill can therefore undo.
const LONGEST_BATCH: Duration = Duration::from_secs(1);

/// The most numbers that wait in memory for a sync.
const LARGEST_BATCH: usize = 1 << 18;

pub struct Recorder<'a> {
    group: &'a Comm,
    arrays: ArrayWriter,
    /// Only the group's root writes it.
    journal: Journal,
    batch: Batch,
    launched: Instant,
    committed: Instant,
}

impl<'a> Recorder<'a> {
    pub fn new(group: &'a Comm, arrays: ArrayWriter, journal: Journal, launched: Instant) -> Self {
        Self { group, arrays, journal, batch: Batch::default(), launched, committed: Instant::now() }
    }

    /// Returns the sink for this sample's streamed arrays. Collective.
    pub fn begin(&mut self, index: usize) -> Collective<&dyn Sink> {
        self.arrays.begin(index);
        self.group.agree(if self.group.is_root() { self.arrays.allocate() } else { Ok(()) })?;
        Ok(&self.arrays)
    }

    /// Takes the rest of the sample that was begun. Collective.
    pub fn finish(&mut self, index: usize, sample: Sample, timings: Vec<Timing>) -> Collective<()> {
        let group = self.group;
        let mut parts = group.gather(group.agree(self.arrays.finish())?);
        let add_to_batch = || -> Result<bool> {
            parts.push(self.arrays.fill_around(&parts)?);
            let bytes: usize = parts.iter().map(|part| part.bytes).sum();
            assert_eq!(bytes, self.arrays.sample_bytes(), "the ranks write each value of a row once");
            let checksum = parts.iter().fold(0, |sum, part| sum ^ part.checksum);
            self.batch.push(Entry { index, sample, timings, location: self.arrays.location(parts), checksum });
            Ok(self.is_due())
        };
        if group.on_root(add_to_batch)? { self.commit() } else { Ok(()) }
    }

    /// Early in a launch the batches are shorter, so that a short run does not lose most of its work.
    fn is_due(&self) -> bool {
        let longest = LONGEST_BATCH.min(self.launched.elapsed() / 4);
        self.committed.elapsed() >= longest || self.batch.values() >= LARGEST_BATCH
    }

    /// Makes the finished samples count. Collective.
    pub fn commit(&mut self) -> Collective<()> {
        // A failed sync is not tried again: the system reports a lost write only once.
        let batch = std::mem::take(&mut self.batch);
        self.group.agree(self.arrays.sync())?;
        self.group.agree(self.journal.append(&batch))?;
        self.committed = Instant::now();
        Ok(())
    }
}
