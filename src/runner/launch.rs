//! What one launch of the program works on: its points, and the folder and inputs that its ranks agree on.

use super::job::Spec;
use super::plan::{self, Workload};
use super::session::Session;
use crate::error::{Error, Result, require};
use crate::store::arrays::Arrays;
use crate::store::identity::RequestedRun;
use crate::store::inputs::Fingerprints;
use crate::store::shared_folder::SharedFolder;
use crate::store::workspace::Workspace;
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
pub struct Point {
    pub spec: Rc<dyn Spec>,
    pub workspace: Workspace,
    pub keeps_streamed: bool,
}

impl Point {
    pub fn request(&self, fingerprints: &Fingerprints) -> Result<RequestedRun> {
        Ok(RequestedRun::new(self.spec.config()?, self.spec.kind().defaults()?, self.spec.inputs(), fingerprints))
    }

    /// The streamed arrays that are stored.
    pub fn arrays(&self, work: &Workload) -> Result<Arrays> {
        if !self.keeps_streamed || work.samples == 0 {
            return Ok(Arrays::default());
        }
        let bytes = work.streamed_bytes();
        require!(bytes < LARGEST_FILE, "the file would take {}; save less", plan::bytes(bytes));
        Ok(Arrays::new(work.job.streamed()))
    }
}

/// The points that assignments refer to. No method is collective.
pub trait Points {
    fn point(&self, index: usize) -> Result<Point>;

    /// Takes note that a point cannot run, or returns the error if it is to end the launch.
    fn reject(&self, launch: &Launch, index: usize, error: Error) -> Result<()>;
}

/// A session whose ranks have agreed on their output folder and their inputs.
pub struct Launch<'a> {
    pub session: &'a Session<'a>,
    pub folder: SharedFolder,
    pub inputs: Fingerprints,
}
