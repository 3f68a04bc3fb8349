//! Turns a work folder into a result file.

use super::columns::{Columns, put_texts};
use super::files::{self, writing};
use super::journal::Entry;
use super::workspace::{Manifest, Workspace, per_sample};
use crate::error::{Error, Result};
use crate::io::writer::Writer;
use crate::record::{Axis, Record};
use crate::study::job::{Job, Streamed};
use crate::study::session::Session;
use std::path::Path;

/// The groups that hold a phase's four measurements.
const TIMINGS: [(&str, &str); 4] = [
    ("timing", "seconds in this phase, on the slowest rank"),
    ("communication", "seconds of this phase spent inside MPI, averaged over the ranks"),
    ("traffic", "bytes received in this phase, by the rank that received most"),
    ("flops", "floating-point operations of this phase, summed over the ranks"),
];

pub const COMPLETE: &str = "complete";
pub const FAILED: &str = "failed";
pub const INTERRUPTED: &str = "interrupted";

/// What goes into a result file beside the journals. None of its methods is collective.
pub struct Publication<'a> {
    pub session: &'a Session<'a>,
    pub workspace: &'a Workspace,
    pub manifest: &'a Manifest,
    pub command: &'static str,
    pub job: &'a dyn Job,
    pub theory: &'a Record,
    pub streamed: &'a [Streamed],
    pub samples: usize,
    pub group_size: usize,
}

fn put_entry(columns: &mut Columns, Entry { index, sample, timings }: &Entry) -> Result<()> {
    let failed = f64::from(sample.failure.is_some());
    columns.put(*index, "samples/failed", "1 if the sample failed, 0 if not, NaN if it has not run", &[], &[failed])?;
    for (phase, values) in timings {
        for ((group, description), value) in TIMINGS.into_iter().zip(values) {
            columns.put(*index, &[group, phase].join("/"), description, &[], &[*value])?;
        }
    }
    columns.put_record(*index, &sample.record)
}

impl Publication<'_> {
    /// Completes the data file and gives it the final name. It can be repeated after a kill at any point.
    pub fn finish(&self) -> Result<()> {
        let (data, output) = (self.workspace.data(), &self.workspace.output);
        self.workspace.restore(self.manifest)?;
        let complete = || {
            let mut writer = Writer::reopen(&data)?;
            let finished = self.write(&mut writer)?;
            if finished < self.samples {
                return Err(Error::system(format!("its journals hold only {finished} of {} samples", self.samples)));
            }
            writer.close()
        };
        complete().map_err(writing(output))?;
        std::fs::rename(&data, output).map_err(writing(output))?;
        // The result stands. A network file system may hold on to files that other ranks have open.
        self.workspace.clear().ok();
        Ok(())
    }

    /// Writes what there is so far. The streamed arrays stay in the work folder, and show through.
    pub fn interrupt(&self) -> Result<()> {
        let (data, output) = (self.workspace.data(), &self.workspace.output);
        self.workspace.restore(self.manifest)?;
        let source = data.strip_prefix(output.parent().unwrap_or(Path::new(""))).unwrap_or(&data);
        let finished = self.workspace.finished()?;
        files::replace(output, |draft| {
            let mut writer = Writer::create(draft)?;
            for array in self.streamed {
                let axes = per_sample(self.samples, &array.axes);
                writer.mirror(&array.path, &axes, &source.to_string_lossy(), &finished)?;
            }
            self.write(&mut writer)?;
            writer.close()
        })
    }

    /// Returns the number of finished samples.
    fn write(&self, writer: &mut Writer) -> Result<usize> {
        writer.put_record(self.theory)?;
        for array in self.streamed {
            writer.describe(&array.path, &array.description, &per_sample(self.samples, &array.axes))?;
        }
        let (finished, failed) = self.write_samples(writer)?;
        if failed > 0 {
            self.write_failures(writer)?;
        }
        let status = if finished < self.samples {
            INTERRUPTED
        } else if failed > 0 {
            FAILED
        } else {
            COMPLETE
        };
        self.session.stamp(writer, self.command, status, &self.manifest.identity.config)?;
        writer.set_text("inputs", &self.manifest.identity.inputs)?;
        writer.set_count("group_size", self.group_size)?;
        writer.set_count("samples_finished", finished)?;
        writer.set_count("samples_failed", failed)?;
        Ok(finished)
    }

    /// One pass over the journals serves the per-sample datasets and the job's averages.
    fn write_samples(&self, writer: &mut Writer) -> Result<(usize, usize)> {
        let mut columns = Columns::new(writer, Axis::counting("sample", self.samples));
        let (mut finished, mut failed, mut outcome) = (0, 0, Ok(()));
        let stored = self.workspace.entries()?.map_while(|entry| {
            let entry = entry.and_then(|entry| put_entry(&mut columns, &entry).map(|()| entry));
            let sample = entry.map_err(|error| outcome = Err(error)).ok()?.sample;
            finished += 1;
            failed += usize::from(sample.failure.is_some());
            Some(sample)
        });
        let mut stored = stored.fuse().peekable();
        let averages = if stored.peek().is_some() { self.job.summarise(&mut stored) } else { Record::default() };
        stored.for_each(drop);
        outcome?;
        columns.finish()?;
        writer.put_record(&averages)?;
        Ok((finished, failed))
    }

    fn write_failures(&self, writer: &mut Writer) -> Result<()> {
        let mut entries = self.workspace.entries()?.peekable();
        let cause = |index| {
            let entry = entries.next_if(|entry| entry.as_ref().map_or(true, |entry| entry.index == index));
            Ok(entry.transpose()?.and_then(|entry| entry.sample.failure).unwrap_or_default())
        };
        let axis = Axis::counting("sample", self.samples);
        put_texts(writer, "samples/failure", "why the sample failed; empty if it did not", &axis, cause)
    }
}
