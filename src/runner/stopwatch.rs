//! The time, traffic and work of one sample, phase by phase.

use crate::parallel::{Comm, Traffic};
use crate::store::{Sink, Timing};
use std::cell::{Cell, RefCell};
use std::time::Instant;

/// The time in the sink.
const OUTPUT: &str = "output";

/// The counters when the current phase began, or last went on.
#[derive(Clone, Copy)]
struct Lap {
    phase: Option<&'static str>,
    start: Instant,
    traffic: Traffic,
    writing: f64,
}

pub struct Stopwatch<'a> {
    comm: &'a Comm,
    sink: &'a dyn Sink,
    lap: Cell<Lap>,
    timings: RefCell<Vec<Timing>>,
}

impl<'a> Stopwatch<'a> {
    pub fn new(comm: &'a Comm, sink: &'a dyn Sink) -> Self {
        let lap = Lap { phase: None, start: Instant::now(), traffic: comm.traffic(), writing: sink.seconds() };
        Self { comm, sink, lap: lap.into(), timings: RefCell::default() }
    }

    fn add(&self, phase: &str, values: [f64; 4]) {
        let mut timings = self.timings.borrow_mut();
        match timings.iter_mut().find(|timing| timing.phase == phase) {
            Some(timing) => {
                let before = timing.values();
                *timing = Timing::from_values(phase, std::array::from_fn(|k| before[k] + values[k]));
            }
            None => timings.push(Timing::from_values(phase, values)),
        }
    }

    /// Adds what earlier launches have spent on the sample. Its phases are entered again, and state their work then.
    pub fn carry_over(&self, earlier: Vec<Timing>) {
        earlier
            .into_iter()
            .for_each(|timing| self.add(&timing.phase.clone(), Timing { flops: 0.0, ..timing }.values()));
    }

    /// Ends the current lap, begins one of this `phase`, and returns the phase that was current.
    fn switch_to(&self, phase: Option<&'static str>) -> Option<&'static str> {
        let now = Lap { phase, start: Instant::now(), traffic: self.comm.traffic(), writing: self.sink.seconds() };
        let ended = self.lap.replace(now);
        let writing = now.writing - ended.writing;
        self.add(OUTPUT, Timing { seconds: writing, ..Timing::default() }.values());
        if let Some(phase) = ended.phase {
            let timing = Timing {
                seconds: (now.start - ended.start).as_secs_f64() - writing,
                seconds_in_mpi: now.traffic.seconds - ended.traffic.seconds,
                bytes_received: now.traffic.bytes - ended.traffic.bytes,
                ..Timing::default()
            };
            self.add(phase, timing.values());
        }
        ended.phase
    }

    /// Times `work`, which does `flops` operations over all ranks. Every rank of the group goes through the
    /// same phases. Those of one name add up, and one within another does not count towards that.
    pub fn phase<R>(&self, name: &'static str, flops: f64, work: impl FnOnce() -> R) -> R {
        let outer = self.switch_to(Some(name));
        let result = work();
        self.switch_to(outer);
        self.add(name, Timing { flops, ..Timing::default() }.values());
        result
    }

    /// The group's timings so far. The time in MPI is the mean over the ranks, and all else their maximum. Collective.
    pub fn timings(&self) -> Vec<Timing> {
        self.switch_to(self.lap.get().phase);
        let timings = self.timings.borrow();
        let mut largest: Vec<_> = timings.iter().map(Timing::values).collect();
        self.comm.max_each(largest.as_flattened_mut());
        let mut in_mpi: Vec<_> = timings.iter().map(|timing| timing.seconds_in_mpi / self.comm.size() as f64).collect();
        self.comm.sum_each(&mut in_mpi);
        let of_group = |((own, largest), seconds_in_mpi): ((&Timing, _), _)| Timing {
            seconds_in_mpi,
            ..Timing::from_values(&own.phase, largest)
        };
        timings.iter().zip(largest).zip(in_mpi).map(of_group).collect()
    }
}
