//! The iterates of one run: their storage, their statistics and the check for divergence.

use super::statistics::{Reference, Statistics};
use crate::checkpoint::{Checkpoint, Halt, StateReader, WriteState};
use crate::error::Collective;
use crate::operator::vector::{dot, squared_distance};
use crate::operator::{Buffer, Failure, Outcome};
use crate::progress::Progress;
use std::sync::Arc;

/// The covariance grows as the square of the steps.
pub const MOST_ITERATIONS: usize = 2000;
/// ‖zᵗ‖²/N diverges once it is this many times the largest variance predicted so far.
const DIVERGENCE: f64 = 1e6;
/// A prediction of exactly 0 still allows rounding error.
const LEAST_VARIANCE: f64 = 1e-30;

/// Its part of a checkpoint, which holds t and the statistics, and the list of the iterates that are held.
const TRAJECTORY: &str = "trajectory";
const ITERATES: &str = "iterates";

/// Takes t and each good iterate zᵗ as it appears.
pub type IterateStore<'a> = &'a dyn Fn(usize, Arc<Buffer>);

/// z⁰, z¹, …, zᵗ. Methods that change it are collective.
pub struct Trajectory<'a> {
    reference: Reference<'a>,
    /// Whether to hold all iterates. Otherwise the covariance is known only for neighbours.
    hold_all: bool,
    store: IterateStore<'a>,
    /// The latest iterates, or all.
    held: Vec<Arc<Buffer>>,
    spare: Option<Buffer>,
    t: usize,
    statistics: Statistics,
    progress: Progress,
    checkpoint: Checkpoint<'a>,
}

impl<'a> Trajectory<'a> {
    /// It goes on from the checkpoint, if that has one, and else begins at `start`. The `store` gets the
    /// earlier iterates again, as far as they are held.
    pub fn new(
        reference: Reference<'a>,
        start: Buffer,
        hold_all: bool,
        store: IterateStore<'a>,
        checkpoint: Checkpoint<'a>,
    ) -> Result<Self, Halt> {
        let len = reference.variances.len();
        let mut trajectory = Self {
            reference,
            hold_all,
            store,
            held: Vec::new(),
            spare: None,
            t: 0,
            statistics: Statistics::new(len),
            progress: Progress::new("iterations", len - 1),
            checkpoint,
        };
        let read = |state: &StateReader| Ok((state.value(TRAJECTORY)?, reference.sites.restore(state, ITERATES)?));
        let Some(((t, statistics), held)) = checkpoint.restore(TRAJECTORY, read)? else {
            trajectory.accept(start);
            return Ok(trajectory);
        };
        let held: Vec<_> = held.into_iter().map(Arc::new).collect();
        (t + 1 - held.len()..).zip(&held).for_each(|(t, iterate)| store(t, Arc::clone(iterate)));
        Ok(Self { t, statistics, held, ..trajectory })
    }

    /// For a solver to call between two steps, with what it needs beside the iterates to go on from there.
    pub fn offer_checkpoint(&self, write_solver: WriteState) -> Result<(), Halt> {
        self.checkpoint.offer(&|state| {
            state.value(TRAJECTORY, &(self.t, &self.statistics));
            self.reference.sites.save(state, ITERATES, self.held.iter().map(|iterate| &**iterate));
            write_solver(state);
        })
    }

    /// What the solver had written, if the trajectory goes on from a checkpoint.
    pub fn restore_solver<T>(&self, read: impl Fn(&StateReader) -> Collective<T>) -> Result<Option<T>, Halt> {
        self.checkpoint.restore(TRAJECTORY, read)
    }

    pub fn t(&self) -> usize {
        self.t
    }

    pub fn steps_left(&self) -> usize {
        self.reference.variances.len() - 1 - self.t
    }

    pub fn latest(&self) -> &[f64] {
        &self.held[self.held.len() - 1]
    }

    /// Lets `step(zᵗ, out)` write zᵗ⁺¹, and returns Δₜ₊₁. An iterate that diverges is not kept.
    pub fn advance(&mut self, step: impl FnOnce(&[f64], &mut [f64]) -> Outcome<()>) -> Outcome<f64> {
        let Reference { sites, variances, .. } = self.reference;
        let t = self.t + 1;
        let mut next = self.spare.take().unwrap_or_else(|| sites.zeros());
        let latest = self.latest();
        step(latest, &mut next)?;
        let sums = sites.sums(2, |block, sums| {
            sums[0] += dot(&next[block.clone()], &next[block.clone()]);
            sums[1] += squared_distance(&next[block.clone()], &latest[block]);
        });
        let (variance, distance) = (sums[0] / sites.n() as f64, sums[1] / sites.n() as f64);
        let expected = variances[..=t].iter().copied().fold(LEAST_VARIANCE, f64::max);
        if variance.is_nan() || variance > DIVERGENCE * expected {
            let predicted = variances[t];
            return Err(Failure(format!(
                "diverged at step {t}: ‖z‖²/N is {variance:.3e}, against a predicted {predicted:.3e}"
            )));
        }
        self.t = t;
        self.statistics.step[t] = distance;
        self.accept(next);
        self.progress.reach(t);
        Ok(distance)
    }

    fn accept(&mut self, iterate: Buffer) {
        let iterate = Arc::new(iterate);
        (self.store)(self.t, Arc::clone(&iterate));
        self.held.push(iterate);
        if !self.hold_all {
            self.measure(self.held.len() - 1);
            self.spare = (self.held.len() > 1).then(|| self.held.remove(0)).and_then(Arc::into_inner);
        }
    }

    fn measure(&mut self, known: usize) {
        let iterates: Vec<&[f64]> = self.held.iter().map(|iterate| &iterate[..]).collect();
        self.statistics.measure(self.reference, &iterates, self.t + 1 - self.held.len(), known);
    }

    /// The statistics and the last good iterate.
    pub fn finish(mut self) -> (Statistics, Buffer) {
        if self.hold_all {
            self.measure(0);
        }
        let last = self.held.pop().expect("there is always a latest iterate");
        drop(self.held);
        // Whoever stores the iterate may not have finished with it.
        (self.statistics, Arc::try_unwrap(last).unwrap_or_else(|last| Buffer::copy_of(&last)))
    }
}
