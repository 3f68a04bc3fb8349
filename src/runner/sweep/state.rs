//! What has become of a point, from the files in the sweep's folder.

use super::study::{Sweep, rejection};
use crate::error::Result;
use crate::runner::point::Point;
use crate::store::quantities::FAILURE;
use crate::store::{ResultFile, Status, files};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct PointState {
    pub status: Status,
    /// Why the point, or its first failed sample, failed; empty if none did.
    pub cause: String,
}

impl PointState {
    pub fn new(status: Status, cause: impl ToString) -> Self {
        Self { status, cause: cause.to_string() }
    }
}

/// The names in a sweep's folder and its work folder at one time. See [`files::names_in`] for why
/// the points' files are looked up here.
pub struct FolderListing(HashSet<String>);

impl FolderListing {
    pub fn of(sweep: &Sweep) -> Result<Self> {
        Ok(Self(files::names_in(&sweep.folder)?.into_iter().chain(files::names_in(&sweep.work_folder())?).collect()))
    }

    /// For a point's result file, rejection or work folder.
    pub fn has(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| self.0.contains(&*name.to_string_lossy()))
    }

    /// A point's state, and its result file if that can be read.
    pub fn inspect(&self, point: &Point) -> (PointState, Option<ResultFile>) {
        let (workspace, rejection) = (&point.workspace, rejection(point));
        let status = if self.has(&workspace.folder) { Status::Interrupted } else { Status::Pending };
        let (mut state, mut result) = (PointState::new(status, ""), None);
        if self.has(&workspace.output) {
            let file = match ResultFile::open(&workspace.output) {
                Ok(file) => result.insert(file),
                Err(error) => return (PointState::new(Status::Failed, error), None),
            };
            let cause = file.texts(&FAILURE.path).unwrap_or_default().into_iter().find(|cause| !cause.is_empty());
            // A finished file with fewer samples is one that is being extended.
            let finished = file.count("samples_finished");
            let has_all = finished.is_none_or(|finished| finished >= point.spec.sampling().instances());
            state = PointState::new(
                file.status().filter(|_| has_all).unwrap_or(Status::Interrupted),
                cause.unwrap_or_default(),
            );
        }
        // A point that cannot go on has failed, or a job that queues itself again would never end.
        if self.has(&rejection) && (result.is_none() || state.status == Status::Interrupted) {
            let cause = std::fs::read_to_string(rejection).unwrap_or_else(|error| error.to_string());
            return (PointState::new(Status::Failed, cause), None);
        }
        (state, result)
    }
}
