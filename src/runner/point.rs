//! The points that one launch of the program works on.

use super::job::Spec;
use super::plan::{self, Workload};
use crate::error::{Error, Result, require};
use crate::store::{Fingerprints, RequestedRun, StreamedArrays, Workspace};
use std::path::Path;
use std::rc::Rc;

/// No file system takes more, and offsets stay exact below it.
const LARGEST_FILE: f64 = (1u64 << 53) as f64;

/// What to do about results that are already there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Replace,
    Resume,
}

/// One job's settings, and where its results go.
#[derive(Clone)]
pub struct Point {
    pub spec: Rc<dyn Spec>,
    pub workspace: Workspace,
    /// Whether the user has asked for the file. If not, it needs neither streamed arrays nor checkpoints.
    pub is_kept: bool,
}

impl Point {
    /// The streamed arrays that are stored.
    pub fn arrays(&self, work: &Workload) -> Result<StreamedArrays> {
        let numbers = self.spec.sampling().numbers()?;
        if !self.is_kept || work.samples == 0 {
            return Ok(StreamedArrays::new(numbers, Vec::new()));
        }
        let bytes = work.streamed_bytes();
        require!(bytes < LARGEST_FILE, "the file would take {}; save less", plan::bytes(bytes));
        Ok(StreamedArrays::new(numbers, work.job.streamed()))
    }

    pub fn request(&self, work: &Workload, fingerprints: &Fingerprints) -> Result<RequestedRun> {
        let inputs = self.spec.inputs();
        Ok(RequestedRun {
            workspace: self.workspace.clone(),
            arrays: self.arrays(work)?.into(),
            settings: self.spec.config()?,
            defaults: self.spec.kind().defaults()?,
            inputs: inputs.iter().filter_map(|input| Some((input.key.clone(), fingerprints.get(input)?))).collect(),
        })
    }
}

/// The points that assignments refer to. No method is collective.
pub trait Points {
    fn point(&self, index: usize) -> Result<Point>;

    /// Takes note that a point cannot run, by way of the file `draft`, or returns the error if it is to end the launch.
    fn reject(&self, index: usize, error: Error, draft: &Path) -> Result<()>;
}

/// A single run.
impl Points for Point {
    fn point(&self, _: usize) -> Result<Point> {
        Ok(self.clone())
    }

    fn reject(&self, _: usize, error: Error, _: &Path) -> Result<()> {
        Err(error)
    }
}
