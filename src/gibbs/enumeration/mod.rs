//! Exact sums over every state of a [`Gibbs`] measure with finite priors.
//!
//! The first sites span a *tile* of states whose energies fill one array. The other sites follow a
//! Gray code, so one of them changes from tile to tile. Runs of tiles are dealt out to the ranks
//! and their threads.

mod gray_code;
mod space;
mod sums;

pub use space::{StateSpace, check};

use crate::buffer::Buffer;
use crate::gibbs::measure::Gibbs;
use crate::parallel::Comm;
use crate::parallel::tasks::map_on_threads;
use crate::progress::Progress;
use crate::random::Key;
use gray_code::{GrayCode, Quantiles};
use sums::{NEGLIGIBLE, PairMarginals, WeightSums};

/// A measure summed over all its states.
pub struct Enumeration<'a, G> {
    measure: &'a G,
    pub space: StateSpace,
    /// −∞ if no state is allowed.
    pub log_partition: f64,
    pub marginals: PairMarginals,
    /// The probability of each tile.
    tiles: Vec<f64>,
}

/// Deals out the runs, each of which `add` goes through from its first state. Returns the sums of this rank's threads.
fn sum_runs<G: Gibbs, S: Send>(
    measure: &G,
    space: &StateSpace,
    comm: &Comm,
    zero: impl Fn() -> S + Sync,
    add: impl Fn(&mut GrayCode<G>, &mut S) + Sync,
) -> Vec<S> {
    let runs: Vec<usize> = (comm.rank()..space.runs()).step_by(comm.size()).collect();
    let threads = rayon::current_num_threads().min(runs.len()).max(1);
    map_on_threads(0..threads, |thread| {
        let mut progress = (thread == 0).then(|| Progress::new("enumeration", runs.len()));
        let mut code = GrayCode::new(measure.clone(), space);
        let mut sums = zero();
        for index in (thread..runs.len()).step_by(threads) {
            progress.iter_mut().for_each(|progress| progress.reach(index));
            code.go_to(runs[index] * space.span(space.run_places));
            add(&mut code, &mut sums);
        }
        sums
    })
}

impl<'a, G: Gibbs> Enumeration<'a, G> {
    /// The measure's groups must have passed the [`check`]. Collective.
    pub fn new(measure: &'a G, comm: &Comm) -> Self {
        let space = StateSpace::new(measure.groups(), measure.is_pairwise());
        let parts = sum_runs(measure, &space, comm, || WeightSums::new(&space), |code, sums| code.count_run(sums));
        let mut sums = parts.into_iter().reduce(WeightSums::merged).expect("a rank has a thread");
        let log_partition = sums.normalise(comm);
        let mut tiles = vec![0.0; space.tiles()];
        for (tile, free_energy) in sums.free_energies {
            tiles[tile] = (-free_energy - log_partition).exp();
        }
        comm.sum_each(&mut tiles);
        Self { measure, marginals: sums.pairs, space, log_partition, tiles }
    }

    /// The mean of the `len` values that `add(observed, probability, sums)` adds up, state by
    /// state. For what pair marginals do not give; it is much slower. Collective.
    pub fn mean(&self, comm: &Comm, len: usize, add: impl Fn(&[f64], f64, &mut [f64]) + Sync) -> Vec<f64> {
        let add_run = |code: &mut GrayCode<G>, sums: &mut Vec<f64>| {
            let mut observed = Vec::new();
            code.each_state(|measure, energy| {
                if energy + self.log_partition < NEGLIGIBLE {
                    observed.clear();
                    measure.observe(&mut observed);
                    add(&observed, (-energy - self.log_partition).exp(), sums);
                }
            });
        };
        let parts = sum_runs(self.measure, &self.space, comm, || vec![0.0; len], add_run);
        let mut mean: Vec<f64> = (0..len).map(|i| parts.iter().map(|sums| sums[i]).sum()).collect();
        comm.sum_each(&mut mean);
        mean
    }

    /// That of every state, by its number. Not collective.
    pub fn probabilities(&self) -> Buffer {
        let mut code = GrayCode::new(self.measure.clone(), &self.space);
        let mut probabilities = Buffer::zeros(self.space.states());
        for (tile, out) in probabilities.chunks_mut(self.space.states() / self.tiles.len()).enumerate() {
            code.fill_probabilities(tile, self.log_partition, out);
        }
        probabilities
    }

    /// The observed variables of `count` independent draws. Not collective, and alike on all ranks.
    pub fn draws(&self, key: Key, count: usize) -> Vec<Vec<f64>> {
        if count == 0 {
            return Vec::new();
        }
        let mut uniforms = vec![0.0; 2 * count];
        key.stream("exact draws").uniforms(0, &mut uniforms);
        let mut code = GrayCode::new(self.measure.clone(), &self.space);
        let mut draws = vec![Vec::new(); count];
        let tiles = Quantiles::of(&self.tiles);
        for (draw, uniforms) in draws.iter_mut().zip(uniforms.chunks(2)) {
            code.draw_from(tiles.index(uniforms[0]), uniforms[1]).observe(draw);
        }
        draws
    }
}
