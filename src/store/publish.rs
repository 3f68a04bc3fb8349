//! Joins the finished samples of a run into its result file, which needs no other file beside it.

use super::array_reader::ArrayReader;
use super::arrays::{Arrays, Location};
use super::columns::{Columns, put_texts};
use super::data_file::{self, per_sample};
use super::files::{self, Stamp, writing};
use super::identity::Identity;
use super::journal::{Entry, JournalReader};
use super::published::{self, NOT_RUN};
use super::quantities::{CHECKSUM, FAILED_SAMPLES, FAILURE, TIMINGS};
use super::sample::Sample;
use super::shared_folder::SharedFolder;
use super::status::Status;
use super::stretch::{self, Entries, Source, Stretch};
use super::survey::EarlierWork;
use super::workspace::{LaunchFiles, Workspace};
use super::writer::Writer;
use super::{array_writer, ranges};
use crate::error::{Error, Result};
use crate::quantity::{Axis, Record};
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

/// Turns all finished samples, in order, into their averages.
type Summarise<'a> = dyn Fn(&mut dyn Iterator<Item = Sample>) -> Result<Record> + 'a;

/// What goes into a result file beside the samples. None of its methods is collective.
pub struct Publication<'a> {
    pub launch: LaunchFiles,
    pub folder: &'a SharedFolder,
    pub workspace: &'a Workspace,
    pub earlier: &'a EarlierWork,
    pub identity: Identity,
    /// Writes the root attributes that say who made the file, with this status and `config`.
    pub write_provenance: &'a dyn Fn(&Writer, Status, &str) -> Result<()>,
    pub summarise: &'a Summarise<'a>,
    pub theory: &'a Record,
    pub arrays: &'a Arrays,
    pub samples: usize,
    pub group_size: usize,
}

/// The small per-sample datasets by path, each with a row of NaN for the samples that leave it out.
type BlankRows = BTreeMap<String, Vec<f64>>;

struct Tally {
    failed: usize,
    averages: Record,
}

impl Publication<'_> {
    /// Writes the result, which is interrupted if samples are missing, and clears the work folder.
    /// If `all_have_run`, a missing sample is an error.
    pub fn publish(&self, all_have_run: bool) -> Result<()> {
        let (output, launch) = (&self.workspace.output, &self.launch);
        let in_place = self.workspace.folder.join(launch.data());
        let spare = self.folder.draft();
        let draft = if in_place.exists() { &in_place } else { &spare };
        let builds_on_result = self.earlier.kept.iter().any(|kept| matches!(kept.source, Source::Published));
        if builds_on_result && Stamp::of(output) != self.earlier.result {
            let cause = "that file held the earlier samples, and has been moved or changed meanwhile";
            return Err(writing(output)(cause).with_advice("with it in its place, --resume finishes this run"));
        }
        let write = || {
            let stretches = self.stretches(launch)?;
            let finished: usize = stretches.iter().map(|stretch| stretch.samples.len()).sum();
            if all_have_run && finished < self.samples {
                return Err(Error::system(format!("its journals hold only {finished} of {} samples", self.samples)));
            }
            if *draft == spare {
                data_file::create(draft, self.samples, self.arrays)?;
            }
            let blank_rows = self.gather_arrays(draft, &launch.data(), &stretches)?;
            let mut writer = Writer::reopen(draft)?;
            self.write(&mut writer, &stretches, &blank_rows)?;
            writer.close()?;
            files::sync_file(draft).map_err(Error::system)
        };
        write().map_err(|error| writing(output)(error).with_advice("--resume goes on from the stored samples"))?;
        self.folder.check_claim()?;
        let is_foreign = Stamp::of(output).is_some_and(|found| Some(found) != self.earlier.result);
        if is_foreign && !self.earlier.is_forced {
            let cause = "something else has made that file meanwhile; move it away, and --resume finishes this run";
            return Err(writing(output)(cause));
        }
        files::rename(draft, output)?;
        // The result stands, and the next launch clears whatever stays.
        self.workspace.clear().ok();
        Ok(())
    }

    /// The samples of this launch and those that it kept, in order.
    fn stretches(&self, launch: &LaunchFiles) -> Result<Vec<Stretch>> {
        let mut stretches = self.earlier.kept.clone();
        for file in self.workspace.journals_of(launch)? {
            let Some((_, mut journal)) = JournalReader::open(&self.workspace.folder.join(&file))? else { continue };
            let mut found = Vec::new();
            while let Some(entry) = journal.next()? {
                let source = || Source::Journal { file: file.clone(), batch_offset: journal.batch_offset() };
                stretch::extend(&mut found, entry.index, source);
            }
            stretches.extend(found);
        }
        Ok(stretch::disjoint(stretches))
    }

    /// Copies into the draft the streamed arrays that were not written there, in the file `in_place`,
    /// and verifies them on the way. The same pass finds the small datasets.
    fn gather_arrays(&self, draft: &Path, in_place: &Path, stretches: &[Stretch]) -> Result<BlankRows> {
        let (arrays, offsets) = (self.arrays, data_file::offsets(draft, self.arrays)?);
        let file = File::options().write(true).open(draft).map_err(Error::system)?;
        let mut reader = ArrayReader::new(self.workspace, arrays);
        let mut blank_rows = BlankRows::new();
        for entry in Entries::new(self.workspace, arrays, stretches) {
            let Entry { index, sample, location, checksum, .. } = entry?;
            for (path, array) in sample.record.iter() {
                if !blank_rows.contains_key(path) {
                    blank_rows.insert(path.into(), vec![f64::NAN; array.values.len()]);
                }
            }
            if matches!(&location, Location::InPlace { file, .. } if file == in_place) {
                continue;
            }
            let mut copied = 0;
            reader.read(index, &location, &mut |piece, bytes| {
                let offset = arrays.offset(&offsets, index, piece);
                copied ^= array_writer::store(&file, offset, arrays, piece, bytes).map_err(Error::system)?;
                Ok(())
            })?;
            if copied != checksum {
                return Err(Error::system(format!("sample {index} was damaged after it had been stored")));
            }
        }
        file.sync_data().map_err(Error::system)?;
        Ok(blank_rows)
    }

    fn write(&self, writer: &mut Writer, stretches: &[Stretch], blank_rows: &BlankRows) -> Result<()> {
        let mut finished: Vec<Range<usize>> = Vec::new();
        stretches.iter().for_each(|stretch| ranges::extend(&mut finished, stretch.samples.clone()));
        let is_interrupted = ranges::count(&finished) < self.samples;
        for array in self.arrays.list() {
            let axes = per_sample(self.samples, &array.axes);
            if is_interrupted {
                writer.mask(&array.path, &axes, &finished)?;
            }
            writer.describe(&array.path, &array.description, &axes)?;
        }
        let Tally { failed, averages } = self.write_samples(writer, stretches, blank_rows)?;
        if failed > 0 {
            self.write_failures(writer, stretches)?;
        }
        let mut summary = self.theory.clone();
        summary.merge(averages);
        writer.put_record(&summary)?;
        let streamed = self.arrays.list().iter().map(|array| array.path.as_str());
        let small = std::iter::once(&*FAILED_SAMPLES.path).chain(blank_rows.keys().map(String::as_str));
        published::write_attributes(writer, &self.identity, &small.chain(streamed).collect::<Vec<_>>(), &summary)?;
        let status = if is_interrupted {
            Status::Interrupted
        } else if failed > 0 {
            Status::Failed
        } else {
            Status::Complete
        };
        (self.write_provenance)(writer, status, &self.identity.config)?;
        writer.set_text("inputs", &self.identity.inputs)?;
        writer.set_count("group_size", self.group_size)?;
        writer.set_count("samples_finished", ranges::count(&finished))?;
        writer.set_count("samples_failed", failed)
    }

    /// One pass over the entries serves the per-sample datasets and the job's averages.
    fn write_samples(&self, writer: &mut Writer, stretches: &[Stretch], blank_rows: &BlankRows) -> Result<Tally> {
        if stretches.is_empty() {
            return Ok(Tally { failed: 0, averages: Record::default() });
        }
        let mut columns = Columns::new(writer, Axis::counting("sample", self.samples));
        columns.declare_whole_numbers(&CHECKSUM, NOT_RUN)?;
        let (mut failed, mut outcome) = (0, Ok(()));
        let stored = Entries::new(self.workspace, self.arrays, stretches).map_while(|entry| {
            let entry = entry.and_then(|entry| self.put_entry(&mut columns, &entry, blank_rows).map(|()| entry));
            let sample = entry.map_err(|error| outcome = Err(error)).ok()?.sample;
            failed += usize::from(sample.failure.is_some());
            Some(sample)
        });
        let mut stored = stored.fuse();
        let averages = (self.summarise)(&mut stored);
        stored.for_each(drop);
        outcome?;
        columns.finish()?;
        Ok(Tally { failed, averages: averages? })
    }

    fn put_entry(&self, columns: &mut Columns, entry: &Entry, blank_rows: &BlankRows) -> Result<()> {
        let Entry { index, sample, timings, checksum, .. } = entry;
        let failed = [f64::from(sample.failure.is_some())];
        columns.put_number(*index, &FAILED_SAMPLES, failed[0])?;
        let rows =
            blank_rows.iter().map(|(path, blank)| sample.record.at(path).map_or(&blank[..], |array| &array.values));
        let checksum = published::with_small_arrays(*checksum, std::iter::once(&failed[..]).chain(rows), self.arrays);
        columns.put_number(*index, &CHECKSUM, checksum.into())?;
        for timing in timings {
            for (group, value) in TIMINGS.iter().zip(timing.values()) {
                columns.put_number(*index, &group.with_suffix(&timing.phase), value)?;
            }
        }
        columns.put_record(*index, &sample.record)
    }

    fn write_failures(&self, writer: &mut Writer, stretches: &[Stretch]) -> Result<()> {
        let mut entries = Entries::new(self.workspace, self.arrays, stretches).peekable();
        let cause = |index| {
            let entry = entries.next_if(|entry| entry.as_ref().map_or(true, |entry| entry.index == index));
            Ok(entry.transpose()?.and_then(|entry| entry.sample.failure).unwrap_or_default())
        };
        let axis = Axis::counting("sample", self.samples);
        put_texts(writer, &FAILURE, &axis, cause)
    }
}
