//! What the runner lends a job for one sample.

use crate::operator::buffer::Buffer;
use crate::parallel::Comm;
use crate::random::Key;
use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

/// Takes the pieces of one sample's streamed arrays. Not collective.
///
/// Between them, the ranks write a row whole or not at all; rows left out read as NaN. A write
/// that fails is reported by the runner when the sample ends.
pub trait Sink {
    /// Stores `values` from `column` on, in the row that counts over all axes but the last.
    fn write(&self, path: &str, row: usize, column: usize, values: &[f64]);

    /// As [`Self::write`], but it may return at once and write while the caller computes.
    fn write_behind(&self, path: &str, row: usize, column: usize, values: Arc<Buffer>) {
        self.write(path, row, column, &values);
    }

    /// The time spent writing so far, which counts towards no phase.
    fn seconds(&self) -> f64 {
        0.0
    }
}

/// What one named part of a sample took on this rank.
#[derive(Clone, Debug)]
pub struct Phase {
    pub name: &'static str,
    pub seconds: f64,
    pub communication_seconds: f64,
    pub bytes_received: f64,
    /// Summed over the ranks.
    pub flops: f64,
}

pub struct Context<'a> {
    pub comm: &'a Comm,
    pub key: Key,
    pub sink: &'a dyn Sink,
    phases: RefCell<Vec<Phase>>,
}

impl<'a> Context<'a> {
    pub fn new(comm: &'a Comm, key: Key, sink: &'a dyn Sink) -> Self {
        Self { comm, key, sink, phases: RefCell::default() }
    }

    /// Times `work`, which does `flops` operations over all ranks. Every rank of the group goes
    /// through the same phases; they do not nest, and those of one name add up.
    pub fn phase<R>(&self, name: &'static str, flops: f64, work: impl FnOnce() -> R) -> R {
        let (start, before, writing) = (Instant::now(), self.comm.traffic(), self.sink.seconds());
        let result = work();
        let after = self.comm.traffic();
        self.phases.borrow_mut().push(Phase {
            name,
            seconds: start.elapsed().as_secs_f64() - (self.sink.seconds() - writing),
            communication_seconds: after.seconds - before.seconds,
            bytes_received: after.bytes - before.bytes,
            flops,
        });
        result
    }

    pub fn into_phases(self) -> Vec<Phase> {
        self.phases.into_inner()
    }
}
