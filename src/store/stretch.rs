//! Consecutive finished samples that are stored together, and reading them in order.

use super::first_release::{FirstReleaseJournal, Position};
use super::frames::FrameReader;
use super::journal::{FinishedSample, JournalReader};
use super::ranges;
use super::requested_run::RequestedRun;
use super::result_samples::ResultSamples;
use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stretch {
    /// Their rows in the run's result.
    pub rows: Range<usize>,
    pub origin: Origin,
}

/// Where to start reading a stretch. Paths start at the work folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Origin {
    Journal {
        file: PathBuf,
        batch_offset: u64,
    },
    FirstRelease {
        file: PathBuf,
        position: Position,
    },
    EarlierResult,
    /// A file that is being merged, in whose rows the samples lie so much later than in the new one's.
    OtherResult {
        file: PathBuf,
        row_shift: isize,
    },
}

/// The samples in some of a run's files.
#[derive(Default, Serialize, Deserialize)]
pub struct FoundSamples {
    pub intact: Vec<Stretch>,
    pub damaged: Vec<Range<usize>>,
}

impl FoundSamples {
    /// Reads the `journal` in `file` to its end.
    pub fn in_journal(
        file: &Path,
        journal: &mut JournalReader,
        mut is_intact: impl FnMut(&FinishedSample) -> bool,
    ) -> Result<Self> {
        let mut found = Self::default();
        while let Some(finished) = journal.next()? {
            let origin = || Origin::Journal { file: file.into(), batch_offset: journal.batch_offset };
            found.note(finished.row, is_intact(&finished), origin);
        }
        Ok(found)
    }

    /// Adds the next sample of one file to those found in it so far.
    pub fn note(&mut self, row: usize, is_intact: bool, origin: impl FnOnce() -> Origin) {
        match self.intact.last_mut() {
            _ if !is_intact => ranges::extend(&mut self.damaged, row..row + 1),
            Some(last) if last.rows.end == row => last.rows.end += 1,
            _ => self.intact.push(Stretch { rows: row..row + 1, origin: origin() }),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.intact.extend(other.intact);
        self.damaged.extend(other.damaged);
    }
}

/// The number of samples in stretches that do not overlap.
pub fn count(stretches: &[Stretch]) -> usize {
    stretches.iter().map(|stretch| stretch.rows.len()).sum()
}

/// Sorts the stretches, and cuts them so that a sample that was stored twice counts once.
pub fn disjoint(mut stretches: Vec<Stretch>) -> Vec<Stretch> {
    stretches.sort_by_key(|stretch| stretch.rows.start);
    let mut reached = 0;
    stretches.retain_mut(|stretch| {
        stretch.rows.start = stretch.rows.start.max(reached);
        reached = reached.max(stretch.rows.end);
        !stretch.rows.is_empty()
    });
    stretches
}

/// The samples of disjoint stretches, in order. One journal is open at a time.
pub fn read(run: &RequestedRun, stretches: &[Stretch]) -> impl Iterator<Item = Result<FinishedSample>> {
    let mut next_in_journal: Box<dyn FnMut() -> Result<Option<FinishedSample>>> = Box::new(|| Ok(None));
    // It is kept from stretch to stretch, because opening it is slow.
    let mut result: Option<ResultSamples> = None;
    let samples = stretches.iter().flat_map(|stretch| stretch.rows.clone().map(move |row| (stretch, row)));
    samples.map(move |(stretch, row)| {
        let mut read_row = |path: &Path, its_row: usize| {
            let open = result.take().filter(|open| open.file.path == path);
            result.insert(open.map_or_else(|| ResultSamples::open(run, path), Ok)?).read(its_row, row)
        };
        match &stretch.origin {
            Origin::EarlierResult => return read_row(&run.workspace.output, row),
            Origin::OtherResult { file, row_shift } => return read_row(file, row.saturating_add_signed(*row_shift)),
            _ if row > stretch.rows.start => {}
            Origin::Journal { file, batch_offset } => {
                let frames = FrameReader::open(&run.workspace.folder.join(file), *batch_offset)?;
                let mut journal = JournalReader::over(frames);
                next_in_journal = Box::new(move || journal.next());
            }
            Origin::FirstRelease { file, position } => {
                let mut journal = FirstReleaseJournal::open(run, file, *position)?;
                next_in_journal = Box::new(move || Ok(journal.next()?.filter(|_| journal.is_trusted)));
            }
        }
        loop {
            match next_in_journal()? {
                Some(finished) if finished.row < row => {}
                Some(finished) if finished.row == row => return Ok(finished),
                _ => {
                    return Err(Error::system(format!(
                        "sample {} is gone from its journal",
                        run.arrays.numbers.in_row(row)
                    )));
                }
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_that_is_stored_twice_counts_once() {
        let stretches = [4..9, 0..2, 5..7, 1..5, 11..12].map(|rows| Stretch { rows, origin: Origin::EarlierResult });
        let kept: Vec<_> = disjoint(stretches.to_vec()).into_iter().map(|stretch| stretch.rows).collect();
        assert_eq!(kept, [0..2, 2..5, 5..9, 11..12]);
    }
}
