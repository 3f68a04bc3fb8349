//! Stores the samples that a group computes: first their streamed arrays, then a sync, and only
//! then the journal entries that vouch for them. Short samples share one sync.

use super::array_writer::ArrayWriter;
use super::files::{self, FileStamp, writing};
use super::journal::{self, Batch, FinishedSample, JournalHeader};
use super::quantities::Timing;
use super::requested_run::RequestedRun;
use super::sample::{Sample, Sink};
use super::workspace::LaunchFiles;
use crate::error::{Collective, Result};
use crate::parallel::Comm;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// The most work that waits for a sync, and that a kill can therefore undo.
const LONGEST_BATCH: Duration = Duration::from_secs(1);

/// The most numbers that wait in memory for a sync.
const LARGEST_BATCH: usize = 1 << 18;

pub struct Recorder<'a> {
    group: &'a Comm,
    arrays: ArrayWriter,
    /// Only the group's root writes it.
    journal: PathBuf,
    header: JournalHeader,
    batch: Batch,
    launched: Instant,
    committed: Instant,
}

impl<'a> Recorder<'a> {
    /// Makes the launch's folder. The streamed arrays go `in_place` into its data file, or else to spool
    /// files. See [`JournalHeader`] for what it `replaces`. Collective.
    pub fn open(
        group: &'a Comm,
        run: &RequestedRun,
        launch: &LaunchFiles,
        rank: usize,
        in_place: bool,
        replaces: Option<FileStamp>,
        launched: Instant,
    ) -> Collective<Self> {
        let workspace = &run.workspace;
        let arrays = if in_place {
            let offsets = group.on_root(|| workspace.begin_with_data(launch, rank, &run.arrays))?;
            ArrayWriter::new(run, launch.data(), Some(offsets))
        } else {
            let folder = workspace.folder_of(launch);
            group.on_root(|| std::fs::create_dir_all(&folder).map_err(writing(&folder)))?;
            // This node may have looked for the work folder in vain before.
            group.agree(files::wait_for(&folder).map_err(writing(&folder)))?;
            ArrayWriter::new(run, launch.spool(rank), None)
        };
        let journal = workspace.folder.join(launch.journal(rank));
        let header = JournalHeader { identity: run.identity(), replaces };
        Ok(Self { group, arrays, journal, header, batch: Batch::default(), launched, committed: Instant::now() })
    }

    /// Collective.
    pub fn begin(&mut self, row: usize) -> Collective<()> {
        self.arrays.sample_row = row;
        self.group.agree(if self.group.is_root() { self.arrays.allocate() } else { Ok(()) })
    }

    /// For the streamed arrays of the sample that was begun.
    pub fn sink(&self) -> &dyn Sink {
        &self.arrays
    }

    /// Puts on the disk whose work this launch does, so that no run with other settings takes its
    /// checkpoints for foreign ones and removes them. For the group's root.
    pub fn begin_journal(&self) -> Result<()> {
        journal::append(&self.journal, &self.header, &[])
    }

    /// Forgets the sample that was begun. Not collective.
    pub fn abandon(&mut self) {
        self.arrays.finish().ok();
    }

    /// Takes the rest of the sample that was begun. Collective.
    pub fn finish(&mut self, sample: Sample, timings: Vec<Timing>) -> Collective<()> {
        let group = self.group;
        let written = group.gather(group.agree(self.arrays.finish())?);
        let add_to_batch = || -> Result<bool> {
            let (location, checksum) = self.arrays.complete(written)?;
            self.batch.push(FinishedSample { row: self.arrays.sample_row, sample, timings, location, checksum });
            Ok(self.is_due())
        };
        if group.on_root(add_to_batch)? { self.commit() } else { Ok(()) }
    }

    /// Early in a launch the batches are shorter, so that a short run does not lose most of its work.
    fn is_due(&self) -> bool {
        let longest = LONGEST_BATCH.min(self.launched.elapsed() / 4);
        self.committed.elapsed() >= longest || self.batch.values >= LARGEST_BATCH
    }

    /// Makes the finished samples count. Collective.
    pub fn commit(&mut self) -> Collective<()> {
        // A failed sync is not tried again: the system reports a lost write only once.
        let batch = std::mem::take(&mut self.batch);
        self.group.agree(self.arrays.sync())?;
        self.group.agree(batch.append_to(&self.journal, &self.header))?;
        self.committed = Instant::now();
        Ok(())
    }
}
