//! Exact sums over every state of a [`Gibbs`] measure with finite priors.
//!
//! The first sites span a *tile* of states whose energies fill one array. The other sites follow a
//! Gray code, so one of them changes from tile to tile. Runs of tiles are dealt out to the ranks
//! and their threads.

mod space;
mod tally;
mod walk;

pub use space::{Space, check};
pub use tally::PairMarginals;

use crate::gibbs::measure::Gibbs;
use crate::parallel::Comm;
use crate::progress::Progress;
use crate::random::Key;
use rayon::prelude::*;
use tally::{NEGLIGIBLE, Tally};
use walk::{Walk, quantile};

/// Runs per thread between two reports of progress.
const ROUND: usize = 32;

/// A measure summed over all its states.
pub struct Enumeration<'a, G> {
    model: &'a G,
    pub space: Space,
    /// −∞ if no state is allowed.
    pub log_partition: f64,
    pub marginals: PairMarginals,
    /// The probability of each tile.
    tiles: Vec<f64>,
}

/// Hands each run of tiles to one worker of one rank, and returns this rank's workers.
fn deal<W: Send>(space: &Space, comm: &Comm, new: impl Fn() -> W, work: impl Fn(&mut W, usize) + Sync) -> Vec<W> {
    let runs: Vec<usize> = (comm.rank()..space.runs()).step_by(comm.size()).collect();
    let threads = rayon::current_num_threads().min(runs.len()).max(1);
    let mut workers: Vec<W> = (0..threads).map(|_| new()).collect();
    let mut progress = Progress::new("enumeration", runs.len());
    for (round, runs) in runs.chunks(ROUND * threads).enumerate() {
        let share = |(thread, worker): (usize, &mut W)| {
            runs.iter().skip(thread).step_by(threads).for_each(|&run| work(worker, run));
        };
        workers.par_iter_mut().enumerate().for_each(share);
        progress.reach(round * ROUND * threads + runs.len());
    }
    workers
}

impl<'a, G: Gibbs> Enumeration<'a, G> {
    /// The model's groups must have passed the [`check`]. Collective.
    pub fn new(model: &'a G, comm: &Comm) -> Self {
        let space = Space::new(model.groups(), model.is_pairwise());
        let new = || (Walk::new(model.clone(), &space), Tally::new(&space));
        let workers = deal(&space, comm, new, |(walk, tally), run| walk.count_run(run, tally));
        let tallies = workers.into_iter().map(|(_, tally)| tally).collect();
        let (log_partition, marginals, tiles) = Tally::join(tallies, comm);
        Self { model, space, log_partition, marginals, tiles }
    }

    /// The mean of the `len` values that `add(observed, probability, sums)` adds up, state by
    /// state. For what pair marginals do not give; it is much slower. Collective.
    pub fn mean(&self, comm: &Comm, len: usize, add: impl Fn(&[f64], f64, &mut [f64]) + Sync) -> Vec<f64> {
        let new = || (Walk::new(self.model.clone(), &self.space), vec![0.0; len], Vec::new());
        let workers = deal(&self.space, comm, new, |(walk, sums, observed), run| {
            walk.each_state(run, |model, energy| {
                if energy + self.log_partition < NEGLIGIBLE {
                    observed.clear();
                    model.observe(observed);
                    add(observed, (-energy - self.log_partition).exp(), sums);
                }
            });
        });
        let mut mean: Vec<f64> = (0..len).map(|i| workers.iter().map(|(_, sums, _)| sums[i]).sum()).collect();
        comm.sum_each(&mut mean);
        mean
    }

    /// The observed variables of `count` independent draws. Not collective, and alike on all ranks.
    pub fn draws(&self, key: Key, count: usize) -> Vec<Vec<f64>> {
        if count == 0 {
            return Vec::new();
        }
        let mut uniforms = vec![0.0; 2 * count];
        key.stream("exact draws").uniforms(0, &mut uniforms);
        let mut walk = Walk::new(self.model.clone(), &self.space);
        let draw = |uniforms: &[f64]| {
            let mut observed = Vec::new();
            walk.draw_from(quantile(&self.tiles, uniforms[0]), uniforms[1]).observe(&mut observed);
            observed
        };
        uniforms.chunks(2).map(draw).collect()
    }
}
