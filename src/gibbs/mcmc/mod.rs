//! Independent Markov chains on a [`Gibbs`] measure, shared out over ranks and threads.

mod ladder;
pub mod mixing;
mod walker;

use crate::gibbs::measure::{Gibbs, Group};
use crate::model::variates::Variates;
use crate::numeric::statistics::Mean;
use crate::parallel::Comm;
use crate::progress::Progress;
use crate::random::Key;
use ladder::Ladder;
use rayon::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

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
    pub fn temperatures_for(groups: &[Group]) -> usize {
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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Chain {
    /// The observed variables of one kept configuration after another.
    values: Vec<f64>,
    /// The energy of each; infinite where a constraint was violated.
    energies: Vec<f64>,
    /// NaN without tempering.
    log_partition: f64,
    lowest_swap_rate: f64,
    crossings: usize,
}

impl Chain {
    fn is_allowed(&self) -> bool {
        self.energies.iter().all(|energy| energy.is_finite())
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
pub fn log_partition(chains: &[Chain]) -> (f64, f64) {
    if !chains.iter().all(Chain::is_allowed) {
        return (f64::NAN, f64::NAN);
    }
    let estimates: Mean = chains.iter().map(|chain| chain.log_partition).collect();
    (estimates.value(), estimates.stderr())
}

/// This rank's chains, of `count`.
fn own_chains(count: usize, comm: &Comm) -> Vec<usize> {
    (comm.rank()..count).step_by(comm.size()).collect()
}

/// One value per chain, from those of each rank's own chains. Collective.
fn gather<T: Serialize + DeserializeOwned>(count: usize, mut own: impl Iterator<Item = T>, comm: &Comm) -> Vec<T> {
    (0..count)
        .map(|index| comm.share(index % comm.size(), || own.next().expect("this rank's chains, in order")))
        .collect()
}

/// What `work` gives for each of `count` chains, shared out like the chains themselves. Collective.
pub fn for_each_chain<T: Serialize + DeserializeOwned + Send>(
    count: usize,
    comm: &Comm,
    work: impl Fn(usize) -> T + Send + Sync,
) -> Vec<T> {
    let own: Vec<T> = own_chains(count, comm).into_par_iter().map(work).collect();
    gather(count, own.into_iter(), comm)
}

fn advance<G: Gibbs>(ladder: &mut Ladder<G>, chain: &mut Chain, schedule: &Schedule, sweep: usize) {
    let burn_in = schedule.burn_in();
    ladder.sweep(sweep <= burn_in);
    if sweep == burn_in {
        ladder.forget();
    } else if sweep < burn_in {
        if sweep >= 4 && (1..=RESPACINGS).any(|halvings| sweep == burn_in >> halvings) {
            ladder.respace();
        }
    } else if (sweep - burn_in).is_multiple_of(schedule.spacing()) {
        ladder.top().model.observe(&mut chain.values);
        chain.energies.push(ladder.top().energy.total());
    }
}

/// Runs the chains and gives every rank all of them. The odd ones start at `planted`, if the
/// priors can give it, and the rest at random. Collective.
pub fn run<G: Gibbs>(
    model: &G,
    schedule: &Schedule,
    planted: Option<&[Vec<f64>]>,
    key: Key,
    comm: &Comm,
) -> Vec<Chain> {
    let planted = planted.filter(|state| walker::supports(model.groups(), state));
    let start = |index: usize| {
        let ladder =
            Ladder::new(model, schedule.temperatures, planted.filter(|_| index % 2 == 1), Variates::new(key, index));
        (ladder, Chain::default())
    };
    let mut running: Vec<_> = own_chains(schedule.chains, comm).into_par_iter().map(start).collect();
    let total = schedule.burn_in() + schedule.sweeps;
    let mut progress = Progress::new("sampling", total);
    for stage in 0..STAGES {
        let (done, goal) = (total * stage / STAGES, total * (stage + 1) / STAGES);
        running.par_iter_mut().for_each(|(ladder, chain)| {
            (done + 1..=goal).for_each(|sweep| advance(ladder, chain, schedule, sweep));
        });
        progress.reach(goal);
    }
    let finished = running.into_iter().map(|(ladder, chain)| Chain {
        log_partition: ladder.log_partition(),
        lowest_swap_rate: ladder.swap_rates().fold(f64::NAN, f64::min),
        crossings: ladder.crossings,
        ..chain
    });
    gather(schedule.chains, finished, comm)
}
