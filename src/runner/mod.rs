//! Runs the samples of some points on groups of ranks. A single run is the case of one point.

pub mod context;
pub mod earlier;
pub mod job;
pub mod plan;
mod queue;
pub mod report;
pub mod scaling;
pub mod session;
pub mod single;
mod stage;
pub mod sweep;
pub mod tasks;
mod worker;

use crate::error::{Collective, Error, Result, require};
use crate::store::arrays::Arrays;
use crate::store::identity::Request;
use crate::store::inputs::Fingerprints;
use crate::store::shared_folder::SharedFolder;
use crate::store::workspace::Workspace;
use job::Spec;
use plan::Work;
use session::Session;
use stage::Stage;
use std::rc::Rc;
use tasks::Order;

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
    pub fn request(&self, fingerprints: &Fingerprints) -> Result<Request> {
        Ok(Request::new(self.spec.config()?, self.spec.kind().defaults()?, self.spec.inputs(), fingerprints))
    }

    /// The streamed arrays that are stored.
    pub fn arrays(&self, work: &Work) -> Result<Arrays> {
        if !self.keeps_streamed || work.samples == 0 {
            return Ok(Arrays::default());
        }
        let bytes = work.streamed_bytes();
        require!(bytes < LARGEST_FILE, "the file would take {}; save less", plan::bytes(bytes));
        Ok(Arrays::new(work.job.streamed()))
    }
}

/// The points that orders refer to. No method is collective.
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

impl Launch<'_> {
    /// Runs the orders, the dearest first. Returns false if a request to stop left some undone. Collective.
    pub fn execute(&self, points: &dyn Points, mut orders: Vec<Order>) -> Collective<bool> {
        let world = self.session.world;
        orders.sort_by(|a, b| b.grouping.cmp(&a.grouping).then(b.seconds.total_cmp(&a.seconds)));
        for (number, orders) in orders.chunk_by(|a, b| a.grouping == b.grouping).enumerate() {
            if number > 0 && world.any(self.session.should_stop()) {
                return Ok(false);
            }
            let outcome = Stage { launch: self, points, number, orders }.run();
            if !matches!(outcome, Ok(true)) {
                // A lost claim shows as all kinds of errors, and is the one to report.
                world.on_root(|| self.folder.check_claim())?;
                return outcome;
            }
        }
        Ok(true)
    }
}
