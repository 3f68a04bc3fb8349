//! Independent Markov chains on a [`Gibbs`] measure, shared out over ranks and threads.

mod ladder;
pub mod mixing;
mod walker;

use crate::gibbs::measure::{Gibbs, VariableGroup};
use crate::model::Variates;
use crate::numeric::statistics::{Estimate, Mean};
use crate::parallel::Comm;
use crate::parallel::tasks::map_on_threads;
use crate::progress::Progress;
use crate::random::Key;
use ladder::Ladder;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Parts of a run between which progress is reported.
const STAGES: usize = 16;
/// The ladder is respaced after 1/2, 1/4, … of the burn-in, this many times.
const RESPACINGS: u32 = 6;

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Independent chains, at least 4.
    pub chains: usize,
    /// Rungs of each chain's ladder; 1 is no tempering.
    pub temperatures: usize,
    /// Measured sweeps, at least 8. Half as many go before them as burn-in.
    pub sweeps: usize,
    /// The most configurations that a chain keeps, evenly spaced.
    pub most_draws: usize,
}

impl Schedule {
    /// Enough rungs for neighbours to overlap, when the energy's variance grows like the size.
    pub fn temperatures_for(groups: &[VariableGroup]) -> usize {
        let variables: f64 = groups.iter().map(|group| group.rows as f64 * group.prior.components as f64).sum();
        (4.0 + 1.5 * variables.sqrt()).min(256.0) as usize
    }

    /// Sweeps from one kept configuration to the next.
    pub fn spacing(&self) -> usize {
        self.sweeps.div_ceil(self.most_draws)
    }

    pub fn burn_in(&self) -> usize {
        self.sweeps / 2
    }

    /// The sweeps of all walkers together.
    pub fn work(&self) -> f64 {
        self.chains as f64 * self.temperatures as f64 * (self.sweeps + self.burn_in()) as f64
    }
}

/// What one chain saw at the target after its burn-in.
#[derive(Serialize, Deserialize)]
pub struct Chain {
    /// The observed variables of one kept configuration after another.
    values: Vec<f64>,
    /// The energy of each; infinite where a constraint was violated.
    energies: Vec<f64>,
    /// NaN without tempering.
    pub log_partition: f64,
    lowest_swap_rate: f64,
    crossings: usize,
}

impl Chain {
    fn is_allowed(&self) -> bool {
        self.energies.iter().all(|energy| energy.is_finite())
    }

    /// The draws as the rows of a matrix.
    pub fn as_matrix(&self) -> ArrayView2<'_, f64> {
        let draws = self.energies.len();
        ArrayView2::from_shape((draws, self.values.len() / draws), &self.values).expect("the draws are equally long")
    }

    pub fn draws(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.values.len() / self.energies.len())
    }
}

/// The mean of some configurations.
pub fn mean_of<'a>(draws: impl ExactSizeIterator<Item = &'a [f64]>) -> Vec<f64> {
    let (count, mut sums) = (draws.len() as f64, Vec::new());
    for draw in draws {
        sums.resize(draw.len(), 0.0);
        sums.iter_mut().zip(draw).for_each(|(sum, value)| *sum += value);
    }
    sums.into_iter().map(|sum| sum / count).collect()
}

/// ln Z and its standard error, from the spread of the chains. NaN without tempering, or if a
/// chain was outside the allowed set.
pub fn log_partition(chains: &[Chain]) -> Estimate {
    if !chains.iter().all(Chain::is_allowed) {
        return Estimate::NOT_MEASURED;
    }
    let estimates: Mean = chains.iter().map(|chain| chain.log_partition).collect();
    Estimate { value: estimates.value(), stderr: estimates.stderr() }
}

/// What `work` gives for each of `count` chains, which are dealt out to the ranks and their threads. Collective.
pub fn for_each_chain<T: Serialize + DeserializeOwned + Send>(
    count: usize,
    comm: &Comm,
    work: impl Fn(usize) -> T + Send + Sync,
) -> Vec<T> {
    let mut own = map_on_threads((comm.rank()..count).step_by(comm.size()), work).into_iter();
    let share = |index| comm.share(index % comm.size(), || own.next().expect("this rank's chains, in order"));
    (0..count).map(share).collect()
}

/// Runs the chains and gives every rank all of them. The odd ones start at `planted`, if the
/// priors can give it, and the rest at random. Collective.
pub fn run<G: Gibbs>(
    measure: &G,
    schedule: &Schedule,
    planted: Option<&[Vec<f64>]>,
    key: Key,
    comm: &Comm,
) -> Vec<Chain> {
    let planted = planted.filter(|state| walker::held_atoms(measure.groups(), state).is_some());
    let burn_in = schedule.burn_in();
    let total = burn_in + schedule.sweeps;
    let own_chains = (comm.rank()..schedule.chains).step_by(comm.size()).len();
    let progress = Mutex::new(Progress::new("sampling", total));
    let own_sweeps = AtomicUsize::new(0);
    let stage = total.div_ceil(STAGES);
    for_each_chain(schedule.chains, comm, |index| {
        let start = planted.filter(|_| index % 2 == 1);
        let mut ladder = Ladder::new(measure, schedule.temperatures, start, Variates::new(key, index));
        let (mut values, mut energies) = (Vec::new(), Vec::new());
        for sweep in 1..=total {
            ladder.sweep(sweep <= burn_in);
            if sweep == burn_in {
                ladder.forget();
            } else if sweep >= 4 && (1..=RESPACINGS).any(|halvings| sweep == burn_in >> halvings) {
                ladder.respace();
            } else if sweep > burn_in && (sweep - burn_in).is_multiple_of(schedule.spacing()) {
                ladder.top().measure.observe(&mut values);
                energies.push(ladder.top().energy.total());
            }
            if sweep.is_multiple_of(stage) {
                let done = own_sweeps.fetch_add(stage, Ordering::Relaxed) + stage;
                progress.lock().expect("no thread has panicked").reach(done / own_chains);
            }
        }
        let lowest_swap_rate = ladder.swap_rates().fold(f64::NAN, f64::min);
        Chain { values, energies, log_partition: ladder.log_partition(), lowest_swap_rate, crossings: ladder.crossings }
    })
}
