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
use super::shared_claim::SharedClaim;
use crate::checkpoint::Contents;
use crate::error::{Error, ErrorKind, Result, require};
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

/// None of its methods is collective. It is the one place that launches share, so only the root of the sample's
/// group changes it, and only while the launch has its claim.
pub struct CheckpointFolder<'a> {
    pub run: &'a RequestedRun,
    pub claim: &'a SharedClaim,
    pub path: PathBuf,
    /// The sample's number.
    pub sample: usize,
}

impl<'a> CheckpointFolder<'a> {
    pub fn of(run: &'a RequestedRun, claim: &'a SharedClaim, row: usize) -> Self {
        Self { run, claim, path: run.workspace.checkpoint(row), sample: run.arrays.numbers.in_row(row) }
    }

    /// An input error says that it is damaged or not this sample's, and a system error that it cannot be read now.
    pub fn manifest(&self) -> Result<CheckpointManifest> {
        let damaged = || Error::input("its manifest is damaged");
        require!(files::names_in(&self.path)?.iter().any(|name| name == MANIFEST), "it was never completed");
        let mut frames = FrameReader::open(&self.path.join(MANIFEST), 0)?;
        if frames.next::<u32>()?.ok_or_else(damaged)? != CHECKPOINT_FORMAT {
            return Err(Error::system(format!("{} was written by a later semiamp", self.path.display())));
        }
        let manifest: CheckpointManifest = frames.next()?.ok_or_else(damaged)?;
        require!(
            self.run.check_against(&manifest.identity).is_ok(),
            "it belongs to a run with other settings or inputs"
        );
        require!(manifest.sample == self.sample, "it belongs to sample {}", manifest.sample);
        Ok(manifest)
    }

    /// Makes the folder of a new state, in place of any that a killed launch has left unfinished.
    pub fn begin(&self, state: &str) -> Result<()> {
        self.claim.check()?;
        self.tidy();
        fs::create_dir_all(self.path.join(state)).map_err(writing(&self.path))
    }

    /// Makes the manifest's state the one that counts. Its files have been synced.
    pub fn commit(&self, manifest: &CheckpointManifest) -> Result<()> {
        let state = self.path.join(&manifest.state);
        files::folders_above(&state.join(MANIFEST)).into_iter().try_for_each(files::sync_folder)?;
        let bytes = [encode(&CHECKPOINT_FORMAT), encode(manifest)].concat();
        self.claim.check()?;
        files::replace_with(&self.path.join(MANIFEST), &state.join(MANIFEST), bytes)?;
        self.tidy();
        Ok(())
    }

    /// Removes the states that do not count. If the manifest cannot be read, any of them may.
    pub fn tidy(&self) {
        match self.manifest() {
            Ok(CheckpointManifest { state, .. }) if self.claim.check().is_ok() => {
                let names = files::names_in(&self.path).unwrap_or_default();
                for name in names.iter().filter(|&name| *name != state && name != MANIFEST) {
                    fs::remove_dir_all(self.path.join(name)).ok();
                }
            }
            Err(error) if error.kind() == ErrorKind::Input => self.remove(),
            _ => {}
        }
    }

    /// What stays only takes up room.
    pub fn remove(&self) {
        if self.claim.check().is_ok() {
            fs::remove_dir_all(&self.path).ok();
        }
    }
}
