//! The folder of one sample's checkpoint:
//!
//! ```text
//! manifest              whose checkpoint it is, which state counts, and what that holds
//! state-ID-K/rank-R     a rank's pieces of the K-th state that a launch has saved
//! ```
//!
//! A new state is written and synced beside the old one, and counts once its manifest is renamed into place.

use super::files::{self, writing};
use super::frames::{FrameReader, encode};
use super::quantities::Timing;
use super::requested_run::{Identity, RequestedRun};
use crate::checkpoint::Contents;
use crate::error::{Error, Result, require};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::PathBuf;

/// The layout of checkpoints, with the names and the types of their parts.
const CHECKPOINT_FORMAT: u32 = 1;
const MANIFEST: &str = "manifest";

#[derive(Serialize, Deserialize)]
pub struct CheckpointManifest {
    pub identity: Identity,
    /// The sample's number.
    pub sample: usize,
    /// The name of the state's folder.
    pub state: String,
    /// What the sample has taken so far.
    pub timings: Vec<Timing>,
    pub contents: Contents,
}

/// None of its methods is collective. Only the root of the sample's group changes it.
pub struct CheckpointFolder<'a> {
    pub run: &'a RequestedRun,
    pub path: PathBuf,
    /// The sample's number.
    pub sample: usize,
}

impl<'a> CheckpointFolder<'a> {
    pub fn of(run: &'a RequestedRun, row: usize) -> Self {
        Self { run, path: run.workspace.checkpoint(row), sample: run.arrays.numbers.in_row(row) }
    }

    /// Fails if the manifest is damaged, or is not this sample's.
    pub fn manifest(&self) -> Result<CheckpointManifest> {
        let damaged = || Error::system("its manifest is damaged");
        require!(files::names_in(&self.path)?.iter().any(|name| name == MANIFEST), "it was never completed");
        let mut frames = FrameReader::open(&self.path.join(MANIFEST), 0)?;
        require!(frames.next::<u32>()?.ok_or_else(damaged)? == CHECKPOINT_FORMAT, "a later semiamp wrote it");
        let manifest: CheckpointManifest = frames.next()?.ok_or_else(damaged)?;
        require!(
            self.run.check_against(&manifest.identity).is_ok(),
            "it belongs to a run with other settings or inputs"
        );
        require!(manifest.sample == self.sample, "it belongs to sample {}", manifest.sample);
        Ok(manifest)
    }

    /// Makes the folder of a new state, in place of any that a killed launch has left unfinished.
    pub fn begin(&self, state: &str, last_good: Option<&str>) -> Result<()> {
        self.keep_only(last_good);
        fs::create_dir_all(self.path.join(state)).map_err(writing(&self.path))
    }

    /// Makes the manifest's state the one that counts. Its files have been synced.
    pub fn commit(&self, manifest: &CheckpointManifest) -> Result<()> {
        let state = self.path.join(&manifest.state);
        files::folders_above(&state.join(MANIFEST)).into_iter().try_for_each(files::sync_folder)?;
        let bytes = [encode(&CHECKPOINT_FORMAT), encode(manifest)].concat();
        files::replace_with(&self.path.join(MANIFEST), &state.join(MANIFEST), bytes)?;
        self.keep_only(Some(&manifest.state));
        Ok(())
    }

    /// Removes all other states, or the whole folder if there is none to keep. What stays only takes up room.
    pub fn keep_only(&self, state: Option<&str>) {
        let Some(state) = state else { return drop(fs::remove_dir_all(&self.path)) };
        for name in
            files::names_in(&self.path).unwrap_or_default().iter().filter(|&name| name != state && name != MANIFEST)
        {
            fs::remove_dir_all(self.path.join(name)).ok();
        }
    }

    /// The size of the state that counts; 0 if there is none.
    pub fn bytes(&self) -> usize {
        self.manifest().map_or(0, |manifest| manifest.contents.bytes())
    }
}
