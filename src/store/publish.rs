//! Joins the finished samples of a run into its result file, which needs no other file beside it.

use super::array_reader::ArrayReader;
use super::arrays::Location;
use super::files::{self, FileStamp, writing};
use super::journal::{FinishedSample, JournalReader};
use super::published::{self, NOT_RUN};
use super::quantities::{CHECKSUM, FAILED_SAMPLES, FAILURE, TIMINGS};
use super::remarks::Remarks;
use super::requested_run::{Identity, RequestedRun};
use super::result_file::Status;
use super::row_writer::RowWriter;
use super::sample::Sample;
use super::shared_claim::SharedClaim;
use super::stretch::{self, FoundSamples, Origin, Stretch};
use super::survey::EarlierWork;
use super::workspace::LaunchFiles;
use super::writer::Writer;
use super::{array_writer, ranges};
use crate::error::{Error, Result};
use crate::quantity::Record;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

/// Turns all finished samples, in order, into their averages.
type Summarise<'a> = dyn Fn(&mut dyn Iterator<Item = Sample>) -> Result<Record> + 'a;

/// What goes into a result file beside the samples. None of its methods is collective.
pub struct Publication<'a> {
    pub launch: LaunchFiles,
    pub claim: &'a SharedClaim,
    pub run: &'a RequestedRun,
    pub identity: Identity,
    pub earlier: &'a EarlierWork,
    /// Writes the root attributes that say who made the file, with this status and `config`.
    pub write_provenance: &'a dyn Fn(&Writer, Status, &str) -> Result<()>,
    pub summarise: &'a Summarise<'a>,
    /// Gives the verdict, from the predictions and averages and the number of failed samples.
    pub judge: &'a dyn Fn(&Record, usize) -> Result<Record>,
    pub theory: &'a Record,
    pub remarks: &'a Remarks,
    pub group_size: usize,
    /// What the user is told if the file cannot be written.
    pub advice: &'static str,
}

/// The small per-sample datasets by path, each with a row of NaN for the samples that leave it out.
type BlankRows = BTreeMap<String, Vec<f64>>;

impl Publication<'_> {
    /// Writes the result, which is interrupted if samples are missing, and clears the work folder.
    /// If `all_have_run`, a missing sample is an error. A finished file that is being extended stays until none is missing.
    pub fn publish(&self, all_have_run: bool) -> Result<()> {
        let RequestedRun { workspace, arrays, .. } = self.run;
        let (output, in_place) = (&workspace.output, workspace.folder.join(self.launch.data()));
        let draft = if in_place.exists() { &in_place } else { &self.claim.draft() };
        let builds_on_result = self.earlier.kept.iter().any(|kept| matches!(kept.origin, Origin::EarlierResult));
        if builds_on_result && FileStamp::of(output) != self.earlier.result {
            let cause = "that file held the earlier samples, and has been moved or changed meanwhile";
            return Err(writing(output)(cause).with_advice("with it in its place, --resume finishes this run"));
        }
        let advise = |error: Error| writing(output)(error).with_advice(self.advice);
        let stretches = self.stretches().map_err(advise)?;
        let finished = stretch::count(&stretches);
        if self.earlier.is_extended && !all_have_run && finished < arrays.samples {
            return Ok(());
        }
        let write = || {
            if all_have_run && finished < arrays.samples {
                return Err(Error::system(format!("its journals hold only {finished} of {} samples", arrays.samples)));
            }
            if *draft != in_place {
                arrays.create_data_file(draft)?;
            }
            let blank_rows = self.gather_arrays(draft, &stretches)?;
            let mut writer = Writer::reopen(draft)?;
            self.write(&mut writer, &stretches, &blank_rows)?;
            writer.close()?;
            files::sync_file(draft).map_err(Error::system)
        };
        write().map_err(advise)?;
        self.claim.check()?;
        let is_foreign = FileStamp::of(output).is_some_and(|found| Some(found) != self.earlier.result);
        if is_foreign && !self.earlier.is_forced {
            let cause = "something else has made that file meanwhile; move it away, and --resume finishes this run";
            return Err(writing(output)(cause));
        }
        files::rename(draft, output)?;
        // The result stands, and the next launch clears whatever stays.
        workspace
            .clear_but_checkpoints(|row| {
                row < arrays.samples && !stretches.iter().any(|stretch| stretch.rows.contains(&row))
            })
            .ok();
        Ok(())
    }

    /// The samples of this launch and those that it kept, in order.
    fn stretches(&self) -> Result<Vec<Stretch>> {
        let mut stretches = self.earlier.kept.clone();
        for file in self.run.workspace.journals_of(&self.launch)? {
            if let Some((_, mut journal)) = JournalReader::open(&self.run.workspace.folder.join(&file))? {
                stretches.extend(FoundSamples::in_journal(&file, &mut journal, |_| true)?.intact);
            }
        }
        Ok(stretch::disjoint(stretches))
    }

    /// Copies into the draft the streamed arrays that were not written there, and verifies them on
    /// the way. The same pass finds the small datasets.
    fn gather_arrays(&self, draft: &Path, stretches: &[Stretch]) -> Result<BlankRows> {
        let (arrays, in_place) = (&self.run.arrays, &self.launch.data());
        let offsets = arrays.offsets_in(draft)?;
        let file = File::options().write(true).open(draft).map_err(Error::system)?;
        let mut reader = ArrayReader::new(self.run);
        let mut blank_rows = BlankRows::new();
        for finished in stretch::read(self.run, stretches) {
            let FinishedSample { row, sample, location, checksum, .. } = finished?;
            for (path, array) in sample.record.iter() {
                if !blank_rows.contains_key(path) {
                    blank_rows.insert(path.into(), vec![f64::NAN; array.values.len()]);
                }
            }
            if matches!(&location, Location::InPlace { file, .. } if file == in_place) {
                continue;
            }
            let mut copied = 0;
            reader.read(row, &location, &mut |piece, bytes| {
                let offset = arrays.offset(&offsets, row, piece);
                copied ^= array_writer::store(&file, offset, arrays, piece, bytes).map_err(Error::system)?;
                Ok(())
            })?;
            if copied != checksum {
                return Err(Error::system(format!(
                    "sample {} was damaged after it had been stored",
                    arrays.numbers.in_row(row)
                )));
            }
        }
        file.sync_data().map_err(Error::system)?;
        Ok(blank_rows)
    }

    fn write(&self, writer: &mut Writer, stretches: &[Stretch], blank_rows: &BlankRows) -> Result<()> {
        let (arrays, identity) = (&self.run.arrays, &self.identity);
        let mut finished = Vec::new();
        stretches.iter().for_each(|stretch| ranges::extend(&mut finished, stretch.rows.clone()));
        let is_interrupted = ranges::count(&finished) < arrays.samples;
        for array in &arrays.list {
            if is_interrupted {
                writer.mask(&array.path, &arrays.axes(array), &finished)?;
            }
            writer.describe(&array.path, &array.description, &arrays.axes(array))?;
        }
        let mut summary = self.theory.clone();
        let failed =
            if finished.is_empty() { 0 } else { self.write_samples(writer, stretches, blank_rows, &mut summary)? };
        writer.put_record(&summary)?;
        let streamed: Vec<_> = arrays.list.iter().map(|array| array.path.as_str()).collect();
        writer.set_text(published::STREAMED_DATASETS, &streamed.join(" "))?;
        let small = std::iter::once(&*FAILED_SAMPLES.path).chain(blank_rows.keys().map(String::as_str));
        published::write_attributes(writer, identity, &small.chain(streamed).collect::<Vec<_>>(), &summary)?;
        let if_finished = if failed > 0 { Status::Failed } else { Status::Complete };
        let status = if is_interrupted { Status::Interrupted } else { if_finished };
        (self.write_provenance)(writer, status, &identity.config)?;
        writer.set_text("inputs", &identity.inputs)?;
        self.remarks.write(writer)?;
        writer.set_count("group_size", self.group_size)?;
        writer.set_count("samples_finished", ranges::count(&finished))?;
        writer.set_count("samples_failed", failed)
    }

    /// One pass serves the per-sample datasets and the job's averages, which join the `summary`.
    /// Returns the number of samples that failed.
    fn write_samples(
        &self,
        writer: &mut Writer,
        stretches: &[Stretch],
        blank_rows: &BlankRows,
        summary: &mut Record,
    ) -> Result<usize> {
        let axis = self.run.arrays.numbers.axis();
        let mut rows = RowWriter::new(writer, axis.clone());
        rows.declare_whole_numbers(&CHECKSUM, NOT_RUN)?;
        let (mut failed, mut outcome) = (0, Ok(()));
        let stored = stretch::read(self.run, stretches).map_while(|finished| {
            let sample = finished.and_then(|finished| self.put_sample(&mut rows, finished, blank_rows));
            let sample = sample.map_err(|error| outcome = Err(error)).ok()?;
            failed += usize::from(sample.failure.is_some());
            Some(sample)
        });
        let mut stored = stored.fuse();
        let averages = (self.summarise)(&mut stored);
        stored.for_each(drop);
        outcome?;
        rows.finish()?;
        summary.merge(averages?);
        summary.merge((self.judge)(summary, failed)?);
        if failed > 0 {
            let mut samples = stretch::read(self.run, stretches).peekable();
            writer.put_texts(&FAILURE, &axis, |row| {
                let finished = samples.next_if(|next| next.as_ref().map_or(true, |next| next.row == row));
                Ok(finished.transpose()?.and_then(|finished| finished.sample.failure).unwrap_or_default())
            })?;
        }
        Ok(failed)
    }

    fn put_sample(&self, rows: &mut RowWriter, finished: FinishedSample, blank_rows: &BlankRows) -> Result<Sample> {
        let FinishedSample { row, sample, timings, checksum, .. } = finished;
        let failed = [f64::from(sample.failure.is_some())];
        rows.put_number(row, &FAILED_SAMPLES, failed[0])?;
        let own = blank_rows.iter().map(|(path, blank)| sample.record.at(path).map_or(blank, |array| &array.values));
        let small = std::iter::once(&failed[..]).chain(own.map(Vec::as_slice));
        rows.put_number(row, &CHECKSUM, published::with_small_arrays(checksum, small, &self.run.arrays).into())?;
        for timing in timings {
            for (group, value) in TIMINGS.iter().zip(timing.values()) {
                rows.put_number(row, &group.with_suffix(&timing.phase), value)?;
            }
        }
        rows.put_record(row, &sample.record)?;
        Ok(sample)
    }
}
