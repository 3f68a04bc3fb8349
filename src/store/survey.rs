//! Finds the samples that earlier launches have finished, and checks them. It changes no file.

use super::array_reader::ArrayReader;
use super::arrays::Location;
use super::files::FileStamp;
use super::first_release::{FirstReleaseJournal, Manifest, Position, examine};
use super::journal::JournalReader;
use super::published::{self, NOT_RUN, SAMPLE_DATASETS};
use super::quantities::CHECKSUM;
use super::requested_run::{Identity, RequestedRun};
use super::result_file::{ResultFile, Status};
use super::row_reader::RowReader;
use super::sample_numbers::SampleNumbers;
use super::stretch::{self, FoundSamples, Origin, Stretch};
use super::workspace::Workspace;
use super::{first_release_files, ranges};
use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// What a launch found of a run when it began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EarlierWork {
    /// The samples that need not run again.
    pub kept: Vec<Stretch>,
    /// The file under the result's name. The new result may replace it, and no other.
    pub result: Option<FileStamp>,
    /// Whether `--force` was given, which lifts that limit.
    pub is_forced: bool,
    /// Whether that file is a finished one with fewer samples, which only a finished one may replace.
    pub is_extended: bool,
    /// The rows of the samples that have a checkpoint.
    pub checkpointed: Vec<usize>,
}

impl EarlierWork {
    /// The samples, out of so many, that are still to run. Those with a checkpoint come first, so that few
    /// checkpoints take up the disk at a time.
    pub fn waiting(&self, samples: usize) -> Vec<Range<usize>> {
        let begun = self.checkpointed.iter().map(|&row| row..row + 1);
        let kept = self.kept.iter().map(|stretch| stretch.rows.clone());
        begun.clone().chain(ranges::gaps(0..samples, kept.chain(begun))).collect()
    }

    /// Clears the work folder of what cannot be of use any more.
    pub fn tidy(&self, workspace: &Workspace) -> Result<()> {
        if self.is_forced { workspace.clear() } else { workspace.remove_fruitless() }
    }
}

/// Which samples are read and compared with their checksums. The others are believed.
#[derive(Clone, Copy, PartialEq)]
pub enum Verify {
    Nothing,
    /// Those of runs that have not finished.
    Unfinished,
    Everything,
}

#[derive(Default, Serialize, Deserialize)]
struct InResult {
    samples: FoundSamples,
    /// Whether the file is finished, and nothing in it was found damaged.
    is_whole: bool,
    is_extended: bool,
    /// An interrupted file of the first release has its samples in the work folder.
    needs_work_folder: bool,
}

/// What one part of a survey found.
#[derive(Serialize, Deserialize)]
pub struct Findings {
    in_journals: FoundSamples,
    /// Journals that are damaged before their end, or cut short.
    broken_journals: Vec<PathBuf>,
    /// Whether a launch with `--force` has begun to replace the file under the result's name.
    result_is_superseded: bool,
    /// Its error counts only if the file is not superseded.
    in_result: Result<InResult>,
}

/// One of the `parts` of a run's survey, which different ranks can do.
pub struct Survey {
    pub run: RequestedRun,
    /// The file under the result's name, if there is one.
    pub result: Option<FileStamp>,
    pub verify: Verify,
    pub part: usize,
    pub parts: usize,
}

impl Survey {
    /// Refuses work that was begun with other settings or inputs. Not collective.
    pub fn inspect(&self) -> Result<Findings> {
        let workspace = &self.run.workspace;
        let mut findings = Findings {
            in_journals: FoundSamples::default(),
            broken_journals: Vec::new(),
            result_is_superseded: false,
            in_result: self.result.map_or(Ok(InResult::default()), |_| self.inspect_result()),
        };
        // They are dealt by name and not by position, since nodes may list a folder differently.
        let is_own = |file: &PathBuf| crc32fast::hash(file.as_os_str().as_bytes()) as usize % self.parts == self.part;
        for file in workspace.journals()?.into_iter().filter(is_own) {
            let Some((header, mut journal)) = JournalReader::open(&workspace.folder.join(&file))? else {
                findings.broken_journals.push(file);
                continue;
            };
            self.run.check_against(&header.identity)?;
            findings.result_is_superseded |= header.replaces.is_some() && header.replaces == self.result;
            let mut arrays = ArrayReader::new(&self.run);
            let is_intact = |finished: &_| self.verify == Verify::Nothing || arrays.is_intact(finished);
            findings.in_journals.merge(FoundSamples::in_journal(&file, &mut journal, is_intact)?);
            findings.broken_journals.extend((!journal.frames.is_at_end()).then_some(file));
        }
        for file in first_release_files::journals(&workspace.folder)?.into_iter().filter(is_own) {
            findings.in_journals.merge(self.inspect_first_release(&file)?);
        }
        Ok(findings)
    }

    fn inspect_first_release(&self, file: &Path) -> Result<FoundSamples> {
        let manifest = Manifest::read(&self.run.workspace.folder)?;
        let samples = self.run.check_against(&manifest.identity)?;
        manifest.check_offsets(&self.run.workspace.folder, &self.run.arrays, samples)?;
        let mut journal = FirstReleaseJournal::open(&self.run, file, Position::default())?;
        let mut found = FoundSamples::default();
        while let Some(finished) = journal.next()? {
            let origin = || Origin::FirstRelease { file: file.into(), position: journal.position };
            found.note(finished.row, journal.is_trusted, origin);
        }
        Ok(found)
    }

    fn inspect_result(&self) -> Result<InResult> {
        let advice = "move that file away to go on without it, or start afresh with --force";
        let file = ResultFile::open(&self.run.workspace.output).map_err(|error| error.with_advice(advice))?;
        let held = self.run.check_against(&Identity::stored_in(&file))?;
        let rows = held * self.part / self.parts..held * (self.part + 1) / self.parts;
        let has_all_rows = file.status() != Some(Status::Interrupted);
        let is_extended = has_all_rows && held < self.run.arrays.samples;
        let is_finished = has_all_rows && !is_extended;
        if is_extended && !published::has_checksums(&file) {
            let samples = inspect_unchecked(&self.run, &file.path, rows, self.verify);
            return Ok(InResult { samples, is_extended, ..InResult::default() });
        }
        if !published::has_checksums(&file) || (is_finished && self.verify != Verify::Everything) {
            return Ok(InResult { is_whole: is_finished, needs_work_folder: !is_finished, ..InResult::default() });
        }
        let mut samples = verify_result(&file, rows, self.verify);
        let layout_is_intact = published::layout_is_intact(&file);
        if !(layout_is_intact && published::samples_fit_scales(&file)) {
            samples.damaged.extend(samples.intact.drain(..).map(|stretch| stretch.rows));
        }
        let rest_is_intact = || self.part > 0 || (layout_is_intact && published::summary_is_intact(&file));
        let is_whole = is_finished && samples.damaged.is_empty() && rest_is_intact();
        Ok(InResult { samples, is_whole, is_extended, needs_work_folder: false })
    }
}

/// For a finished result of the first release in `file`, whose streamed arrays are those of the `run`.
pub fn inspect_unchecked(run: &RequestedRun, file: &Path, rows: Range<usize>, verify: Verify) -> FoundSamples {
    let (mut reader, mut found) = (ArrayReader::new(run), FoundSamples::default());
    for row in rows {
        let location = Location::InResult { file: file.into(), row };
        let is_trusted = verify == Verify::Nothing || examine(&mut reader, row, &location).is_trusted;
        found.note(row, is_trusted, || Origin::EarlierResult);
    }
    found
}

/// Compares these samples of a result file with their checksums, unless nothing is to be verified.
pub fn verify_result(file: &ResultFile, samples: Range<usize>, verify: Verify) -> FoundSamples {
    let is_believed = verify == Verify::Nothing;
    let datasets = published::listed(file, SAMPLE_DATASETS);
    let readers: Result<Vec<_>> = datasets.iter().filter(|_| !is_believed).map(|path| file.rows(path)).collect();
    let mut found = FoundSamples::default();
    let (Ok(mut checksums), Ok(mut readers)) = (file.rows(&CHECKSUM.path), readers) else {
        let is_empty = samples.is_empty() || published::has_no_samples(file);
        found.damaged.extend((!is_empty).then_some(samples));
        return found;
    };
    let is_finished = file.status() != Some(Status::Interrupted);
    for row in samples {
        let stored = checksums.scalar(row).ok();
        if is_finished || stored != Some(NOT_RUN as f64) {
            let is_stored = |checksum: u32| stored == Some(checksum.into());
            let is_intact = is_believed || checksum_of_rows(&mut readers, row).is_ok_and(is_stored);
            found.note(row, is_intact, || Origin::EarlierResult);
        }
    }
    found
}

fn checksum_of_rows(readers: &mut [RowReader], sample: usize) -> Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    for reader in readers {
        reader.scan(sample, &mut |values| {
            hasher.update(bytemuck::cast_slice(values));
            Ok(())
        })?;
    }
    Ok(hasher.finalize())
}

/// Joins the parts of a survey, and warns of damage. Returns the work to build on, or `None` if the
/// `result` is there and whole.
pub fn conclude(
    workspace: &Workspace,
    numbers: &SampleNumbers,
    result: Option<FileStamp>,
    parts: Vec<Findings>,
) -> Result<Option<EarlierWork>> {
    let (output, folder) = (workspace.output.display(), &workspace.folder);
    let is_superseded = parts.iter().any(|part| part.result_is_superseded);
    let has_journalled = parts.iter().any(|part| !part.in_journals.intact.is_empty());
    let advice = format!("to go on with the samples in {}, move {output} away", folder.display());
    let advise = |error: Error| if has_journalled { error.with_advice(&advice) } else { error };
    let (mut samples, mut broken) = (FoundSamples::default(), Vec::new());
    let (mut is_whole, mut is_extended, mut needs_work_folder) = (!is_superseded, false, false);
    for part in parts {
        samples.merge(part.in_journals);
        broken.extend(part.broken_journals);
        if !is_superseded {
            let in_result = part.in_result.map_err(advise)?;
            samples.merge(in_result.samples);
            is_whole &= in_result.is_whole;
            is_extended |= in_result.is_extended;
            needs_work_folder |= in_result.needs_work_folder;
        }
    }
    if is_whole {
        return Ok(None);
    }
    if needs_work_folder && samples.intact.is_empty() && samples.damaged.is_empty() {
        log::warn!("{} holds no samples, so {output} starts again", folder.display());
    }
    if let [first, rest @ ..] = &broken[..] {
        let others = if rest.is_empty() { "" } else { &format!(", and so are {} more journals", rest.len()) };
        log::warn!(
            "{} is damaged or cut short{others}; the samples lost there run again",
            folder.join(first).display()
        );
    }
    let kept = stretch::disjoint(samples.intact);
    let undamaged = ranges::gaps(0..usize::MAX, samples.damaged);
    let lost = ranges::gaps(0..usize::MAX, undamaged.into_iter().chain(kept.iter().map(|kept| kept.rows.clone())));
    if !lost.is_empty() {
        log::warn!("{output}: found damage in {}, which will run again", ranges::name_samples(&numbers.in_rows(&lost)));
    }
    let mut checkpointed = workspace.checkpointed()?;
    checkpointed.retain(|row| *row < numbers.count() && !kept.iter().any(|stretch| stretch.rows.contains(row)));
    Ok(Some(EarlierWork { kept, result, is_forced: false, is_extended, checkpointed }))
}
