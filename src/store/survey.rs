//! Finds the samples that earlier launches have finished, and checks them. It changes no file.

use super::array_reader::ArrayReader;
use super::arrays::Arrays;
use super::files::Stamp;
use super::first_release_files;
use super::identity::{Identity, RequestedRun};
use super::journal::JournalReader;
use super::result_file::ResultFile;
use super::status::Status;
use super::stretch::{self, Source, Stretch};
use super::workspace::Workspace;
use super::{first_release, published, ranges};
use crate::error::Result;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// What a launch found of a run when it began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EarlierWork {
    /// The samples that need not run again.
    pub kept: Vec<Stretch>,
    /// The file under the result's name. The new result may replace it, and no other.
    pub result: Option<Stamp>,
    /// Whether `--force` was given, which lifts that limit.
    pub is_forced: bool,
}

impl EarlierWork {
    /// The samples, out of so many, that are still to run.
    pub fn waiting(&self, samples: usize) -> Vec<Range<usize>> {
        ranges::gaps(0..samples, self.kept.iter().map(|stretch| stretch.samples.clone()))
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

/// One of `count` parts of a survey, which different ranks can do.
#[derive(Clone, Copy)]
pub struct Part {
    pub index: usize,
    pub count: usize,
}

impl Part {
    /// Dealt by name and not by position, since nodes may list a folder differently.
    fn has(&self, journal: &Path) -> bool {
        crc32fast::hash(journal.as_os_str().as_encoded_bytes()) as usize % self.count == self.index
    }

    fn of(&self, samples: usize) -> Range<usize> {
        samples * self.index / self.count..samples * (self.index + 1) / self.count
    }
}

/// The samples in some of a run's files.
#[derive(Default, Serialize, Deserialize)]
struct Samples {
    intact: Vec<Stretch>,
    damaged: Vec<Range<usize>>,
}

impl Samples {
    fn note(&mut self, index: usize, is_intact: bool, source: impl FnOnce() -> Source) {
        if is_intact {
            stretch::extend(&mut self.intact, index, source);
        } else {
            ranges::extend(&mut self.damaged, index..index + 1);
        }
    }

    fn merge(&mut self, other: Self) {
        self.intact.extend(other.intact);
        self.damaged.extend(other.damaged);
    }
}

#[derive(Default, Serialize, Deserialize)]
struct InResult {
    samples: Samples,
    /// Whether the file is finished, and nothing in it was found damaged.
    is_whole: bool,
    /// An interrupted file of the first release has its samples in the work folder.
    needs_work_folder: bool,
}

/// What one part of a survey found.
#[derive(Serialize, Deserialize)]
pub struct Finding {
    in_journals: Samples,
    /// Journals that are damaged before their end, or cut short.
    broken_journals: Vec<PathBuf>,
    /// Whether a launch with `--force` has begun to replace the file under the result's name.
    result_is_superseded: bool,
    /// Its error counts only if the file is not superseded.
    in_result: Result<InResult>,
}

/// The survey of one run.
pub struct Survey<'a> {
    pub workspace: &'a Workspace,
    pub request: &'a RequestedRun,
    pub arrays: &'a Arrays,
    pub samples: usize,
    /// The file under the result's name, if there is one.
    pub result: Option<Stamp>,
    pub verify: Verify,
}

impl Survey<'_> {
    /// Refuses work that was begun with other settings or inputs. Not collective.
    pub fn inspect(&self, part: Part) -> Result<Finding> {
        let mut finding = Finding {
            in_journals: Samples::default(),
            broken_journals: Vec::new(),
            result_is_superseded: false,
            in_result: self.result.map_or(Ok(InResult::default()), |_| self.inspect_result(part)),
        };
        for journal in self.workspace.journals()?.into_iter().filter(|journal| part.has(journal)) {
            self.inspect_journal(journal, &mut finding)?;
        }
        for journal in
            first_release_files::journals(&self.workspace.folder)?.into_iter().filter(|journal| part.has(journal))
        {
            self.inspect_first_release(journal, &mut finding)?;
        }
        Ok(finding)
    }

    fn inspect_journal(&self, file: PathBuf, finding: &mut Finding) -> Result<()> {
        let path = self.workspace.folder.join(&file);
        let Some((header, mut journal)) = JournalReader::open(&path)? else {
            finding.broken_journals.push(file);
            return Ok(());
        };
        self.request.check_against(&header.identity, &self.workspace.output)?;
        finding.result_is_superseded |= header.replaces.is_some() && header.replaces == self.result;
        let (mut arrays, mut found) = (ArrayReader::new(self.workspace, self.arrays), Samples::default());
        while let Some(entry) = journal.next()? {
            let is_intact = self.verify == Verify::Nothing || arrays.is_intact(&entry);
            let source = || Source::Journal { file: file.clone(), batch_offset: journal.batch_offset() };
            found.note(entry.index, is_intact, source);
        }
        finding.in_journals.merge(found);
        finding.broken_journals.extend((!journal.is_at_end()).then_some(file));
        Ok(())
    }

    fn inspect_first_release(&self, file: PathBuf, finding: &mut Finding) -> Result<()> {
        let Workspace { folder, output } = self.workspace;
        let manifest = first_release::Manifest::read(folder)?;
        self.request.check_against(&manifest.identity, output)?;
        manifest.check_offsets(folder, self.samples, self.arrays)?;
        let mut journal = first_release::JournalReader::open_at(folder, &file, Default::default())?;
        let mut found = Samples::default();
        while let Some(listed) = journal.next(self.workspace, self.arrays)? {
            let source = || Source::FirstRelease { file: file.clone(), position: listed.position };
            found.note(listed.index, listed.entry.is_some(), source);
        }
        finding.in_journals.merge(found);
        Ok(())
    }

    fn inspect_result(&self, part: Part) -> Result<InResult> {
        let advice = "move that file away to go on without it, or start afresh with --force";
        let file = ResultFile::open(&self.workspace.output).map_err(|error| error.with_advice(advice))?;
        self.request.check_against(&Identity::stored_in(&file), &self.workspace.output)?;
        let is_finished = file.status() != Some(Status::Interrupted);
        if !published::has_checksums(&file) || (is_finished && self.verify != Verify::Everything) {
            return Ok(InResult {
                samples: Samples::default(),
                is_whole: is_finished,
                needs_work_folder: !is_finished,
            });
        }
        let mut verified = published::verify(&file, part.of(self.samples), self.verify != Verify::Nothing);
        if !published::layout_is_intact(&file) {
            verified.damaged.append(&mut verified.intact);
        }
        let is_whole =
            is_finished && verified.damaged.is_empty() && (part.index > 0 || published::summary_is_intact(&file));
        let intact =
            verified.intact.into_iter().map(|samples| Stretch { samples, source: Source::Published }).collect();
        Ok(InResult { samples: Samples { intact, damaged: verified.damaged }, is_whole, needs_work_folder: false })
    }
}

/// Joins the parts of a survey, and warns of damage. Returns the samples that need not run again,
/// or `None` if the result is there and whole.
pub fn conclude(workspace: &Workspace, findings: Vec<Finding>) -> Result<Option<Vec<Stretch>>> {
    let (output, folder) = (workspace.output.display(), &workspace.folder);
    let is_superseded = findings.iter().any(|finding| finding.result_is_superseded);
    let has_journalled = findings.iter().any(|finding| !finding.in_journals.intact.is_empty());
    let advice = format!("to go on with the samples in {}, move {output} away", folder.display());
    let (mut samples, mut broken) = (Samples::default(), Vec::new());
    let (mut is_whole, mut needs_work_folder) = (!is_superseded, false);
    for finding in findings {
        samples.merge(finding.in_journals);
        broken.extend(finding.broken_journals);
        if !is_superseded {
            let in_result =
                finding.in_result.map_err(|error| if has_journalled { error.with_advice(&advice) } else { error })?;
            samples.merge(in_result.samples);
            is_whole &= in_result.is_whole;
            needs_work_folder |= in_result.needs_work_folder;
        }
    }
    if is_whole {
        return Ok(None);
    }
    if needs_work_folder && samples.intact.is_empty() && samples.damaged.is_empty() {
        log::warn!("{} holds no samples, so {output} starts again", folder.display());
    }
    if let Some(journal) = broken.first() {
        let others =
            if broken.len() > 1 { format!(", and so are {} more journals", broken.len() - 1) } else { String::new() };
        log::warn!(
            "{} is damaged or cut short{others}; the samples lost there run again",
            folder.join(journal).display()
        );
    }
    let kept = stretch::disjoint(samples.intact);
    let undamaged = ranges::gaps(0..usize::MAX, samples.damaged);
    let lost = ranges::gaps(0..usize::MAX, undamaged.into_iter().chain(kept.iter().map(|kept| kept.samples.clone())));
    if !lost.is_empty() {
        log::warn!("{output}: found damage in {}, which will run again", ranges::name_samples(&lost));
    }
    Ok(Some(kept))
}
