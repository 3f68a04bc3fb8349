//! Measures one instance's posterior, by enumeration or by Markov chains.
//!
//! The observables and the free energy are those of Barbier (arXiv:1904.02808).

use super::moments::{Moments, StudiedBlock};
use super::observables::{Fluctuations, Observables, observe};
use super::posterior::Posterior;
use crate::gibbs::enumeration::{Enumeration, StateSpace};
use crate::gibbs::mcmc::mixing::{Mixing, Obstacle};
use crate::gibbs::mcmc::{self, Chain, Schedule};
use crate::model::{Instance, Model};
use crate::numeric::statistics::Estimate;
use crate::operator::vector::dot;
use crate::parallel::Comm;
use crate::random::Key;

/// Chains that have not mixed are run again this many times as long.
const LENGTHENING: usize = 4;

#[derive(Clone, Copy)]
pub struct ChainPlan {
    pub schedule: Schedule,
    /// Chains that have not mixed are lengthened until they have this many sweeps.
    pub most_sweeps: usize,
    /// Whether chains without tempering are tried first, and kept if they mix.
    pub tries_untempered: bool,
    /// Whether more chains run at λ = 0, for the shift of the free energy.
    pub free_energy: bool,
}

pub enum PosteriorMethod {
    /// Over these states.
    Enumeration(StateSpace),
    Chains(ChainPlan),
}

impl PosteriorMethod {
    /// The most ranks that can share one instance.
    pub fn usable_ranks(&self) -> usize {
        match self {
            Self::Enumeration(space) => space.runs(),
            Self::Chains(plan) => plan.schedule.chains,
        }
    }
}

/// How the posterior of each instance is measured.
pub struct Measurement {
    pub method: PosteriorMethod,
    /// The model that the posterior assumes.
    pub student: Model,
    /// Whether that is the model of the data.
    pub matched: bool,
    /// The columns whose sum has its MMSE measured; all of them if it is empty.
    pub subset: Vec<usize>,
    /// The number of posterior draws whose Q is kept.
    pub draws: usize,
}

pub struct MeasuredPosterior {
    /// Of each studied block.
    pub observables: Vec<Observables>,
    pub fluctuations: Vec<Fluctuations>,
    pub free_energy: FreeEnergy,
    /// Only under Markov chains.
    pub mixing: Option<Mixing>,
}

/// What was not measured is NaN.
pub struct FreeEnergy {
    /// ln Z.
    pub log_partition: f64,
    /// F = −(ln Z)/n.
    pub value: f64,
    /// The standard error of F; only under Markov chains.
    pub stderr: Option<f64>,
    /// F − H(X)/n.
    pub mutual_information: f64,
    /// F(0) − F(λ), of Lemma 3.
    pub shift: f64,
    /// Tr(λXᵀX)/2n, whose mean bounds that of the shift.
    pub side_energy: f64,
}

/// The sums over one posterior, exact or sampled.
struct PosteriorSums {
    /// For each studied block, independent estimates of its moments.
    moments: Vec<Vec<Moments>>,
    draws: Vec<Vec<f64>>,
    log_partition: f64,
    /// That of ln Z.
    stderr: Option<f64>,
    mixing: Option<Mixing>,
}

/// One instance, as the group of ranks that measures it sees it. Every method that takes a posterior is collective.
struct StudiedInstance<'a> {
    blocks: Vec<StudiedBlock<'a>>,
    /// The signal as a state of the posterior, if it is known.
    planted: Option<Vec<Vec<f64>>>,
    key: Key,
    comm: &'a Comm,
}

/// ‖Q‖² and the entries of Q for each block, with `reference` in place of the signal if there is one.
fn slow_modes(blocks: &[StudiedBlock], draw: &[f64], reference: Option<&[f64]>) -> Vec<f64> {
    let mut modes = Vec::new();
    for block in blocks {
        let signal = reference.map_or(block.signal, |reference| block.part_of(reference));
        let overlap = block.overlap(signal, block.part_of(draw));
        modes.push(dot(&overlap, &overlap));
        modes.extend(overlap);
    }
    modes
}

impl StudiedInstance<'_> {
    /// Runs chains, and runs them again for longer while `is_worth` says so of the longer schedule and their obstacle.
    fn lengthen(
        &self,
        posterior: &Posterior,
        mut schedule: Schedule,
        is_worth: impl Fn(&Schedule, Obstacle) -> bool,
    ) -> (Vec<Chain>, Mixing) {
        let blocks = &self.blocks;
        loop {
            let chains = mcmc::run(posterior, &schedule, self.planted.as_deref(), self.key, self.comm);
            // Without a signal, the overlap with any one configuration shows the slow modes.
            let reference = chains[0].draws().next_back().filter(|_| self.planted.is_none());
            let mixing = Mixing::of(&chains, &schedule, self.comm, |draw| slow_modes(blocks, draw, reference));
            schedule.sweeps *= LENGTHENING;
            if !mixing.obstacle.is_some_and(|obstacle| is_worth(&schedule, obstacle)) {
                return (chains, mixing);
            }
        }
    }

    /// Only chains that start at the signal can show that those from elsewhere are held in a metastable state.
    fn tries_untempered(&self, plan: &ChainPlan) -> bool {
        plan.tries_untempered && self.planted.is_some()
    }

    fn run_chains(&self, posterior: &Posterior, plan: &ChainPlan) -> (Vec<Chain>, Mixing) {
        let is_allowed = |longer: &Schedule| longer.sweeps <= plan.most_sweeps;
        if self.tries_untempered(plan) {
            let is_cheap = |longer: &Schedule| longer.work() <= plan.schedule.work() / 2.0;
            let is_worth =
                |longer: &Schedule, obstacle| obstacle == Obstacle::Slow && is_allowed(longer) && is_cheap(longer);
            let (chains, mixing) = self.lengthen(posterior, Schedule { temperatures: 1, ..plan.schedule }, is_worth);
            if mixing.has_mixed() {
                return (chains, mixing);
            }
        }
        self.lengthen(posterior, plan.schedule, |longer, _| is_allowed(longer))
    }

    fn sample(&self, posterior: &Posterior, plan: &ChainPlan, draws: usize) -> PosteriorSums {
        let (chains, mixing) = self.run_chains(posterior, plan);
        let chain = |index: usize| &chains[index % chains.len()];
        let moments = self.blocks.iter().map(|block| {
            mcmc::for_each_chain(chains.len(), self.comm, |index| {
                Moments::from_chain(block, chain(index), chain(index + 1))
            })
        });
        // The kept draws are spread evenly over the chains and over time.
        let kept = (0..draws).filter_map(|index| chain(index).draws().nth(index * chain(0).draws().len() / draws));
        let draws = kept.map(<[f64]>::to_vec).collect();
        // If only the hard instances had a ln Z, its average would be biased.
        let Estimate { value: log_partition, stderr } =
            if self.tries_untempered(plan) { Estimate::NOT_MEASURED } else { mcmc::log_partition(&chains) };
        PosteriorSums { moments: moments.collect(), draws, log_partition, stderr: Some(stderr), mixing: Some(mixing) }
    }

    fn enumerate(&self, posterior: &Posterior, student: &Model, draws: usize) -> PosteriorSums {
        let sum = Enumeration::new(posterior, self.comm);
        let moments = self.blocks.iter().zip(student.studied()).map(|(block, index)| match posterior.group_of(index) {
            Some(group) => vec![Moments::from_marginals(block, &sum, group)],
            None => vec![Moments::from_states(block, &sum, self.comm)],
        });
        let (moments, draws) = (moments.collect(), sum.draws(self.key, draws));
        PosteriorSums { moments, draws, log_partition: sum.log_partition, stderr: None, mixing: None }
    }
}

impl Measurement {
    /// `None` if no state of the prior gives the instance's labels. Collective.
    pub fn measure(&self, instance: &Instance, key: Key, comm: &Comm) -> Option<MeasuredPosterior> {
        let student = &self.student;
        let unknown = |rows: usize| vec![f64::NAN; rows * student.components()];
        let signal =
            instance.signal.clone().unwrap_or_else(|| student.rows(instance.n).into_iter().map(unknown).collect());
        let mut blocks = Vec::new();
        let mut start = 0;
        for (rows, side) in signal[student.studied()].iter().zip(&instance.sides) {
            blocks.push(StudiedBlock::new(rows, side, start));
            start += rows.len();
        }
        let posterior = Posterior::new(student, instance);
        let planted = instance.signal.as_ref().map(|signal| posterior.state_of(signal));
        let studied = StudiedInstance { blocks, planted, key, comm };
        let PosteriorSums { moments, draws, log_partition, stderr, mut mixing } = match &self.method {
            PosteriorMethod::Enumeration(_) => studied.enumerate(&posterior, student, self.draws),
            PosteriorMethod::Chains(plan) => studied.sample(&posterior, plan, self.draws),
        };
        if log_partition == f64::NEG_INFINITY {
            return None;
        }

        let observed = studied.blocks.iter().zip(&moments);
        let (observables, fluctuations) =
            observed.map(|(block, estimates)| observe(block, estimates, &draws, &self.subset)).unzip();

        // ln Z at λ = 0. If the chains for it have not mixed, their diagnostics are the instance's.
        let unperturbed = match &self.method {
            _ if instance.sides.iter().flat_map(|side| &side.lambda).all(|&entry| entry == 0.0) => log_partition,
            PosteriorMethod::Enumeration(_) => Enumeration::new(&posterior.without_side_channel(), comm).log_partition,
            PosteriorMethod::Chains(plan) if plan.free_energy => {
                let (chains, their_mixing) = studied.run_chains(&posterior.without_side_channel(), plan);
                if !their_mixing.has_mixed() {
                    mixing = Some(their_mixing);
                }
                mcmc::log_partition(&chains).value
            }
            PosteriorMethod::Chains(_) => f64::NAN,
        };
        let n = instance.n as f64;
        let planted = studied.planted.as_ref().filter(|_| self.matched);
        let signal_energy = planted.map_or(f64::NAN, |state| posterior.observed_energy(state));
        let free_energy = FreeEnergy {
            log_partition,
            value: -log_partition / n,
            stderr: stderr.map(|stderr| stderr / n),
            mutual_information: -(log_partition + signal_energy) / n,
            shift: (log_partition - unperturbed) / n,
            side_energy: studied.blocks.iter().fold(0.0, |sum, block| sum + block.side_energy()) / n,
        };
        Some(MeasuredPosterior { observables, fluctuations, free_energy, mixing })
    }
}
