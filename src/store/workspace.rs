//! The work folder of one unfinished run. Each launch that has worked on it has a folder in there:
//!
//! ```text
//! launch-ID/journal-RANK    the samples of the group that this rank leads
//! launch-ID/data.h5         their streamed arrays, if one node wrote them all
//! launch-ID/spool-RANK      otherwise, this rank's pieces of them
//! ```
//!
//! Beside them, `checkpoint-ROW` holds the checkpoint of an unfinished sample.

use super::arrays::StreamedArrays;
use super::files::{self, is_named_after_launch, with_suffix, writing};
use super::first_release_files;
use super::journal::JournalReader;
use crate::error::Result;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const LAUNCH: &str = "launch-";
const JOURNAL: &str = "journal-";
const DATA: &str = "data.h5";
const CHECKPOINT: &str = "checkpoint-";

/// The files of one launch. Their paths start at the work folder.
pub struct LaunchFiles(PathBuf);

impl LaunchFiles {
    pub fn of(launch: &str) -> Self {
        Self(format!("{LAUNCH}{launch}").into())
    }

    pub fn data(&self) -> PathBuf {
        self.0.join(DATA)
    }

    pub fn journal(&self, rank: usize) -> PathBuf {
        self.0.join(format!("{JOURNAL}{rank}"))
    }

    pub fn spool(&self, rank: usize) -> PathBuf {
        self.0.join(format!("spool-{rank}"))
    }
}

/// It removes nothing but what a launch has made. None of its methods is collective.
#[derive(Clone)]
pub struct Workspace {
    pub folder: PathBuf,
    /// The result's final name.
    pub output: PathBuf,
}

impl Workspace {
    /// Holds all unfinished work for an `output` that is no point of a sweep.
    pub fn partial_folder(output: &Path) -> PathBuf {
        with_suffix(output, ".partial")
    }

    /// The workspace of a run that is no point of a sweep.
    pub fn beside(output: &Path) -> Self {
        Self { folder: Self::partial_folder(output).join("run"), output: output.into() }
    }

    pub fn folder_of(&self, launch: &LaunchFiles) -> PathBuf {
        self.folder.join(&launch.0)
    }

    /// Makes the launch's folder with a data file in it, unless another group of this node has, and returns
    /// the arrays' offsets. Renaming fails if the folder is there with its file, so of several groups one succeeds.
    pub fn begin_with_data(&self, launch: &LaunchFiles, rank: usize, arrays: &StreamedArrays) -> Result<Vec<usize>> {
        let folder = self.folder_of(launch);
        if !folder.exists() {
            let draft = with_suffix(&folder, &format!("-{rank}"));
            fs::create_dir_all(&draft).map_err(writing(&draft))?;
            arrays.create_data_file(&draft.join(DATA))?;
            match fs::rename(&draft, &folder) {
                Err(_) if folder.is_dir() => fs::remove_dir_all(&draft).map_err(writing(&draft))?,
                renamed => renamed.map_err(writing(&folder))?,
            }
        }
        arrays.offsets_in(&folder.join(DATA))
    }

    fn launches(&self) -> Result<Vec<LaunchFiles>> {
        let names = files::names_in(&self.folder)?.into_iter();
        Ok(names.filter(|name| is_named_after_launch(name, LAUNCH)).map(|name| LaunchFiles(name.into())).collect())
    }

    pub fn journals_of(&self, launch: &LaunchFiles) -> Result<Vec<PathBuf>> {
        let names = files::names_in(&self.folder_of(launch))?.into_iter();
        Ok(names.filter(|name| name.starts_with(JOURNAL)).map(|name| launch.0.join(name)).collect())
    }

    /// The journals of all launches.
    pub fn journals(&self) -> Result<Vec<PathBuf>> {
        let lists = self.launches()?.iter().map(|launch| self.journals_of(launch)).collect::<Result<Vec<_>>>()?;
        Ok(lists.concat())
    }

    /// The folder for the checkpoint of the sample in this row.
    pub fn checkpoint(&self, row: usize) -> PathBuf {
        self.folder.join(format!("{CHECKPOINT}{row}"))
    }

    /// The rows that have such a folder, in order.
    pub fn checkpointed(&self) -> Result<Vec<usize>> {
        let names = files::names_in(&self.folder)?;
        let rows: BTreeSet<_> = names.iter().filter_map(|name| name.strip_prefix(CHECKPOINT)?.parse().ok()).collect();
        Ok(rows.into_iter().collect())
    }

    /// What those folders take up, with the states that a kill has left unfinished.
    pub fn checkpoint_bytes(&self) -> Result<u64> {
        Ok(self.checkpointed()?.into_iter().map(|row| files::bytes_under(&self.checkpoint(row))).sum())
    }

    /// Whether there is something to go on from.
    pub fn holds_samples(&self) -> Result<bool> {
        Ok(!self.journals()?.is_empty()
            || !self.checkpointed()?.is_empty()
            || !first_release_files::journals(&self.folder)?.is_empty())
    }

    fn remove(&self, launch: &LaunchFiles) -> Result<()> {
        let folder = self.folder_of(launch);
        fs::remove_dir_all(&folder).map_err(writing(&folder))
    }

    fn has_stored_a_sample(&self, launch: &LaunchFiles) -> Result<bool> {
        for journal in self.journals_of(launch)? {
            if let Some((_, mut journal)) = JournalReader::open(&self.folder.join(journal))?
                && journal.next()?.is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Removes what launches have left that ended before they had stored a sample. The journal of one that
    /// has saved a checkpoint stays, as it says whose that is.
    pub fn remove_fruitless(&self) -> Result<()> {
        for launch in self.launches()? {
            if self.journals_of(&launch)?.is_empty() {
                self.remove(&launch)?;
            } else if self.has_stored_a_sample(&launch) == Ok(false) {
                let folder = self.folder_of(&launch);
                for name in files::names_in(&folder)?.iter().filter(|name| !name.starts_with(JOURNAL)) {
                    fs::remove_file(folder.join(name)).map_err(writing(&folder))?;
                }
            }
        }
        fs::remove_dir(&self.folder).ok();
        Ok(())
    }

    /// Removes all that launches have left, and the folder if that was all.
    pub fn clear(&self) -> Result<()> {
        self.clear_but_checkpoints(|_| false)
    }

    /// The same, but for the checkpoints of the rows that `is_waiting` picks.
    pub fn clear_but_checkpoints(&self, is_waiting: impl Fn(usize) -> bool) -> Result<()> {
        for folder in self.checkpointed()?.into_iter().filter(|&row| !is_waiting(row)).map(|row| self.checkpoint(row)) {
            fs::remove_dir_all(&folder).map_err(writing(&folder))?;
        }
        self.launches()?.iter().try_for_each(|launch| self.remove(launch))?;
        first_release_files::clear(&self.folder)?;
        fs::remove_dir(&self.folder).ok();
        Ok(())
    }
}
