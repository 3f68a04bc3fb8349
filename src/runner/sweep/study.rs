//! A study in its folder: the points that it has, and the names of their files.

use super::grid::{Grid, digest};
use crate::error::{Error, ErrorKind, Result};
use crate::runner::job::JobKind;
use crate::runner::point::{Existing, Point, Points};
use crate::store::{Workspace, files};
use std::path::{Path, PathBuf};

/// One of `count` shares of a sweep.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    /// Shard N is shard 0, so that job arrays may count from either 0 or 1.
    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let (index, count): (usize, usize) = numbers
            .filter(|&(index, count)| count > 0 && index <= count)
            .ok_or("give I/N, with I from 0 to N − 1 or from 1 to N")?;
        Ok(Self { index: index % count, count })
    }
}

impl Shard {
    /// Turns are dealt back and forth: 0, 1, …, N − 1, N − 1, …, 0, 0, 1, …
    pub fn has(&self, turn: usize) -> bool {
        let Self { index, count } = *self;
        turn % count == if (turn / count).is_multiple_of(2) { index } else { count - 1 - index }
    }
}

pub struct Sweep {
    pub grid: Grid,
    pub folder: PathBuf,
    pub shard: Shard,
    pub existing: Existing,
    pub group_size: Option<usize>,
}

/// Where the cause is noted for a point that could not run.
pub fn rejection(point: &Point) -> PathBuf {
    point.workspace.output.with_extension("error")
}

impl Points for Sweep {
    fn point(&self, index: usize) -> Result<Point> {
        let spec = self.grid.spec(index)?;
        let workspace = self.workspace(spec.kind(), spec.config()?)?;
        Ok(Point { spec: spec.into(), workspace, is_kept: true })
    }

    fn reject(&self, index: usize, error: Error, draft: &Path) -> Result<()> {
        if error.kind() == ErrorKind::Input { self.note_rejection(index, &error, draft) } else { Err(error) }
    }
}

impl Sweep {
    /// The files of the point with these settings.
    pub fn workspace(&self, kind: &JobKind, config: toml::Table) -> Result<Workspace> {
        let name = format!("{}-{:016x}", kind.name, digest(&kind.naming(config)?.to_string()));
        Ok(Workspace { folder: self.work_folder().join(&name), output: self.folder.join(name + ".h5") })
    }

    pub fn work_folder(&self) -> PathBuf {
        self.folder.join(".partial")
    }

    pub fn summary(&self) -> PathBuf {
        self.folder.join("summary.h5")
    }

    pub fn note_rejection(&self, index: usize, error: &Error, draft: &Path) -> Result<()> {
        files::replace_with(&rejection(&self.point(index)?), draft, error.to_string())
    }
}
