//! What the runner lends a job for one sample.

use crate::parallel::Comm;
use crate::random::Key;
use crate::store::sample::Sink;
use std::cell::RefCell;
use std::time::Instant;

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
