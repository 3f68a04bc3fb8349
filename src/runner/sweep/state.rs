//! What has become of a point, from the files in the sweep's folder.

use super::study::{Sweep, rejection};
use crate::error::Result;
use crate::runner::launch::Point;
use crate::store::files;
use crate::store::quantities::FAILURE;
use crate::store::result_file::ResultFile;
use crate::store::status::Status;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct State {
    pub status: Status,
    /// Why the point, or its first failed sample, failed; empty if none did.
    pub cause: String,
}

impl State {
    pub fn new(status: Status, cause: impl ToString) -> Self {
        Self { status, cause: cause.to_string() }
    }
}

/// The names in a sweep's folder and its work folder at one time. See [`files::names_in`] for why
/// the points' files are looked up here.
pub struct Listing(HashSet<String>);

impl Listing {
    pub fn of(sweep: &Sweep) -> Result<Self> {
        Ok(Self(files::names_in(&sweep.folder)?.into_iter().chain(files::names_in(&sweep.work_folder())?).collect()))
    }

    /// For a point's result file, rejection or work folder.
    pub fn has(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| self.0.contains(&*name.to_string_lossy()))
    }

    /// A point's state, and its result file if that can be read.
    pub fn inspect(&self, point: &Point) -> (State, Option<ResultFile>) {
        let (workspace, rejection) = (&point.workspace, rejection(point));
        if self.has(&workspace.output) {
            let (state, file) = ResultFile::open(&workspace.output)
                .map_or_else(|error| (State::new(Status::Failed, error), None), |file| (state_of(&file), Some(file)));
            // A point that cannot go on has failed, or a job that queues itself again would never end.
            if state.status != Status::Interrupted || !self.has(&rejection) {
                return (state, file);
            }
        }
        let state = if self.has(&rejection) {
            State::new(Status::Failed, std::fs::read_to_string(rejection).unwrap_or_else(|error| error.to_string()))
        } else if self.has(&workspace.folder) {
            State::new(Status::Interrupted, "")
        } else {
            State::new(Status::Pending, "")
        };
        (state, None)
    }
}

fn state_of(file: &ResultFile) -> State {
    let cause = file.texts(&FAILURE.path).unwrap_or_default().into_iter().find(|cause| !cause.is_empty());
    State::new(file.status().unwrap_or(Status::Interrupted), cause.unwrap_or_default())
}
