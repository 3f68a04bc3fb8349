//! Gives a sweep more samples. A point's files are named after all its settings, the number of samples among
//! them, so they first take their new names. The point then goes on like a single run that is extended.

use super::grid::Grid;
use super::state::FolderListing;
use super::study::Sweep;
use crate::error::Result;
use crate::runner::point::{Existing, Points};
use crate::store::files::{self, writing};
use crate::store::{ResultFile, SAMPLES, Workspace};
use std::fs;
use std::path::PathBuf;

/// A mark in the work folder for each number of samples that the study has had. Other shards need it
/// after the first has put the new study in place of the old.
const EXTENDS: &str = "extends-";

/// The samples of each point, unless they are an axis.
pub fn samples_of(grid: &Grid) -> Option<usize> {
    let spec = grid.given_spec(0).ok().filter(|_| grid.axes.iter().all(|axis| axis.key != SAMPLES))?;
    Some(spec.sampling().samples)
}

/// Notes the samples of the `earlier` study and of the folder's summary, where this study has more.
pub fn note_fewer_samples(sweep: &Sweep, earlier: Option<&Grid>) -> Result<()> {
    let summary = ResultFile::open(sweep.summary()).ok().and_then(|summary| summary.attribute("config"));
    let summarised = summary.and_then(|text| Grid::parse(&text, sweep.grid.jobs).ok());
    let counts = earlier.into_iter().chain(&summarised).filter_map(samples_of);
    for samples in counts.filter(|&samples| Some(samples) < samples_of(&sweep.grid)) {
        let mark = sweep.work_folder().join(format!("{EXTENDS}{samples}"));
        fs::File::create(&mark).map_err(writing(&mark))?;
    }
    Ok(())
}

/// The old and the new name of each file or folder that has been renamed.
#[derive(Default)]
pub struct Renamed(Vec<(PathBuf, PathBuf)>);

impl Renamed {
    /// For a sweep that is refused after all.
    pub fn undo(&self) {
        self.0.iter().for_each(|(old, new)| drop(fs::rename(new, old)));
    }
}

/// Under `--resume`, hands each point of the `share` what there is of it with the most samples below its own.
pub fn rename_points(sweep: &Sweep, share: &[usize]) -> Result<Renamed> {
    let names = files::names_in(&sweep.work_folder())?;
    let mut counts: Vec<usize> = names.iter().filter_map(|name| name.strip_prefix(EXTENDS)?.parse().ok()).collect();
    counts.retain(|&samples| sweep.existing == Existing::Resume && Some(samples) < samples_of(&sweep.grid));
    counts.sort_unstable();
    let mut renamed = Renamed::default();
    if counts.is_empty() {
        return Ok(renamed);
    }
    let listing = FolderListing::of(sweep)?;
    for &index in share {
        let point = sweep.point(index)?;
        let with_fewer = |&samples: &usize| {
            let mut config = point.spec.config()?;
            config.insert(SAMPLES.into(), (samples as i64).into());
            sweep.workspace(point.spec.kind(), config)
        };
        let earlier = counts.iter().rev().map(with_fewer).collect::<Result<Vec<_>>>()?;
        let paths: [fn(&Workspace) -> &PathBuf; 2] = [|workspace| &workspace.output, |workspace| &workspace.folder];
        for path in paths {
            let new = path(&point.workspace);
            if let Some(old) = earlier.iter().map(path).find(|old| listing.has(old) && !listing.has(new)) {
                files::rename(old, new)?;
                renamed.0.push((old.clone(), new.clone()));
            }
        }
    }
    Ok(renamed)
}
