//! What the runner lends a job for one sample.

use crate::parallel::Comm;
use crate::random::Key;
use crate::store::{Sink, Timing};
use std::cell::RefCell;
use std::time::Instant;

pub struct Context<'a> {
    pub comm: &'a Comm,
    pub key: Key,
    pub sink: &'a dyn Sink,
    /// The seconds that the sink had taken before this sample.
    writing_before: f64,
    timings: RefCell<Vec<Timing>>,
}

impl<'a> Context<'a> {
    pub fn new(comm: &'a Comm, key: Key, sink: &'a dyn Sink) -> Self {
        Self { comm, key, sink, writing_before: sink.seconds(), timings: RefCell::default() }
    }

    /// Times `work`, which does `flops` operations over all ranks. Every rank of the group goes
    /// through the same phases; they do not nest, and those of one name add up.
    pub fn phase<R>(&self, name: &'static str, flops: f64, work: impl FnOnce() -> R) -> R {
        let (start, before) = (Instant::now(), self.comm.traffic());
        let writing = self.sink.seconds();
        let result = work();
        let after = self.comm.traffic();
        let mut timings = self.timings.borrow_mut();
        let index = timings.iter().position(|timing| timing.phase == name).unwrap_or_else(|| {
            timings.push(Timing { phase: name.into(), ..Timing::default() });
            timings.len() - 1
        });
        let timing = &mut timings[index];
        timing.seconds += start.elapsed().as_secs_f64() - (self.sink.seconds() - writing);
        timing.seconds_in_mpi += after.seconds - before.seconds;
        timing.bytes_received += after.bytes - before.bytes;
        timing.flops += flops;
        result
    }

    /// The group's timings, with the time in the sink as the phase `output`. The time in MPI is the
    /// mean over the ranks, and all else their maximum. Collective.
    pub fn into_timings(self) -> Vec<Timing> {
        let seconds = self.sink.seconds() - self.writing_before;
        let mut timings = self.timings.into_inner();
        timings.insert(0, Timing { phase: "output".into(), seconds, ..Timing::default() });
        let mut largest: Vec<_> = timings.iter().map(Timing::values).collect();
        self.comm.max_each(largest.as_flattened_mut());
        let mut in_mpi: Vec<_> = timings.iter().map(|timing| timing.seconds_in_mpi / self.comm.size() as f64).collect();
        self.comm.sum_each(&mut in_mpi);
        for ((timing, largest), seconds_in_mpi) in timings.iter_mut().zip(largest).zip(in_mpi) {
            *timing = Timing { seconds_in_mpi, ..Timing::from_values(&timing.phase, largest) };
        }
        timings
    }
}
