//! Consecutive finished samples that are stored together, and reading them in order.

use super::arrays::Arrays;
use super::first_release;
use super::journal::{Entry, JournalReader};
use super::published_samples::PublishedSamples;
use super::workspace::Workspace;
use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stretch {
    pub samples: Range<usize>,
    pub source: Source,
}

/// Where to start reading a stretch. Paths start at the work folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Source {
    Journal {
        file: PathBuf,
        batch_offset: u64,
    },
    FirstRelease {
        file: PathBuf,
        position: first_release::Position,
    },
    /// The result file of an earlier launch.
    Published,
}

/// Adds the next sample of one file to the stretches found in it so far.
pub fn extend(stretches: &mut Vec<Stretch>, index: usize, source: impl FnOnce() -> Source) {
    match stretches.last_mut() {
        Some(last) if last.samples.end == index => last.samples.end += 1,
        _ => stretches.push(Stretch { samples: index..index + 1, source: source() }),
    }
}

/// Sorts the stretches, and cuts them so that a sample that was stored twice counts once.
pub fn disjoint(mut stretches: Vec<Stretch>) -> Vec<Stretch> {
    stretches.sort_by_key(|stretch| stretch.samples.start);
    let mut reached = 0;
    stretches.retain_mut(|stretch| {
        stretch.samples.start = stretch.samples.start.max(reached);
        reached = reached.max(stretch.samples.end);
        !stretch.samples.is_empty()
    });
    stretches
}

/// The entries of disjoint stretches, in order. One file is open at a time.
pub struct Entries<'a> {
    workspace: &'a Workspace,
    arrays: &'a Arrays,
    stretches: std::slice::Iter<'a, Stretch>,
    /// What is left of the present stretch.
    samples: Range<usize>,
    reader: Reader,
    /// Kept from stretch to stretch, because opening it is slow.
    published: Option<PublishedSamples>,
}

enum Reader {
    Journal(JournalReader),
    FirstRelease(first_release::JournalReader),
    Published,
}

impl<'a> Entries<'a> {
    pub fn new(workspace: &'a Workspace, arrays: &'a Arrays, stretches: &'a [Stretch]) -> Self {
        Self {
            workspace,
            arrays,
            stretches: stretches.iter(),
            samples: 0..0,
            reader: Reader::Published,
            published: None,
        }
    }

    fn open(&self, source: &Source) -> Result<Reader> {
        let folder = &self.workspace.folder;
        Ok(match source {
            Source::Journal { file, batch_offset } => {
                Reader::Journal(JournalReader::open_at(&folder.join(file), *batch_offset)?)
            }
            Source::FirstRelease { file, position } => {
                Reader::FirstRelease(first_release::JournalReader::open_at(folder, file, *position)?)
            }
            Source::Published => Reader::Published,
        })
    }

    fn read(&mut self, index: usize) -> Result<Entry> {
        loop {
            let entry = match &mut self.reader {
                Reader::Journal(journal) => journal.next()?,
                Reader::FirstRelease(journal) => journal.next(self.workspace, self.arrays)?.and_then(|read| read.entry),
                Reader::Published => return self.read_published(index),
            };
            match entry {
                Some(entry) if entry.index < index => {}
                Some(entry) if entry.index == index => return Ok(entry),
                _ => return Err(Error::system(format!("sample {index} is gone from its journal"))),
            }
        }
    }

    fn read_published(&mut self, index: usize) -> Result<Entry> {
        let published = match &mut self.published {
            Some(published) => published,
            unopened => unopened.insert(PublishedSamples::open(&self.workspace.output, self.arrays)?),
        };
        published.entry(index)
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.samples.is_empty() {
            let stretch = self.stretches.next()?;
            self.reader = match self.open(&stretch.source) {
                Ok(reader) => reader,
                Err(error) => return Some(Err(error)),
            };
            self.samples = stretch.samples.clone();
        }
        let index = self.samples.next()?;
        Some(self.read(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_that_is_stored_twice_counts_once() {
        let stretches = [4..9, 0..2, 5..7, 1..5, 11..12].map(|samples| Stretch { samples, source: Source::Published });
        let kept: Vec<_> = disjoint(stretches.to_vec()).into_iter().map(|stretch| stretch.samples).collect();
        assert_eq!(kept, [0..2, 2..5, 5..9, 11..12]);
    }
}
