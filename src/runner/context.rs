//! What the runner lends a job for one sample.

use super::stopwatch::Stopwatch;
use crate::checkpoint::Checkpoint;
use crate::parallel::Comm;
use crate::random::Key;
use crate::store::Sink;

pub struct Context<'a> {
    pub comm: &'a Comm,
    pub key: Key,
    pub sink: &'a dyn Sink,
    /// After a halt, the runner throws away what the job returns.
    pub checkpoint: Checkpoint<'a>,
    pub(super) stopwatch: &'a Stopwatch<'a>,
}

impl Context<'_> {
    /// See [`Stopwatch::phase`].
    pub fn phase<R>(&self, name: &'static str, flops: f64, work: impl FnOnce() -> R) -> R {
        self.stopwatch.phase(name, flops, work)
    }
}
