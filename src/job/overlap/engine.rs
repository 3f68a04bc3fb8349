//! The choice between enumeration and sampling, with its limits, defaults and cost.

use crate::error::{Error, Result, require};
use crate::gibbs::enumeration::{self, Space};
use crate::gibbs::mcmc::Schedule;
use crate::model::channel::Channel;
use crate::model::gibbs::{Group, posterior};
use crate::model::instance::sorted_tuples;
use crate::model::planted::{Layer, Model, Stack, Top, rows_at};
use crate::model::prior::Prior;
use crate::runner::job::Cost;
use crate::setting::settings;

const DEFAULT_SWEEPS: usize = 2000;
/// The values that one chain may keep.
const KEPT_VALUES: usize = 1 << 19;

settings! {
    pub struct ChainSettings under "Markov chains (--method mcmc)" {
        /// Independent chains; every second one starts at the signal
        replicas: usize as "R" = 4,
        /// Measured sweeps, after half as many of burn-in [default: 2000, and up to 32000 until mixed]
        sweeps: Option<usize>,
        /// Rungs of parallel tempering; 1 turns it off [default: chosen from the model and its size]
        temperatures: Option<usize>,
        /// Measure the free energy, with and without the side channel, by thermodynamic integration
        free_energy: bool,
    }
}

pub enum Engine {
    Exact(Space),
    Mcmc { schedule: Schedule, lengthen: bool, free_energy: bool },
}

fn groups(model: &Model, n: usize) -> Vec<Group> {
    posterior::groups(model, n).into_iter().map(|(_, group)| group).collect()
}

/// Whether the posterior can have hard constraints or a first-order transition.
fn needs_tempering(model: &Model) -> bool {
    let plain = |prior: &Prior| prior.is_gaussian() || *prior == Prior::rademacher(prior.rank);
    match model {
        Model::Asymmetric { factors, .. } => factors.len() > 2 || !model.priors().into_iter().all(plain),
        Model::Stack(Stack { hidden, .. }) if !hidden.is_empty() => true,
        Model::Stack(Stack { prior, top: Top::Spike { order, .. }, .. }) => *order > 2 || !plain(prior),
        Model::Stack(Stack { prior, top: Top::Output(layer), .. }) => {
            layer.channel.is_noiseless() || !prior.is_gaussian()
        }
    }
}

fn check_density(model: &Model) -> Result<()> {
    let noiseless = |layer: &Layer| matches!(layer.channel, Channel::Linear { noise: 0.0, .. });
    require!(
        !matches!(model, Model::Stack(Stack { top: Top::Output(layer), .. }) if noiseless(layer)),
        "linear observations without noise have no likelihood to sum or sample: use --noise above 0, or --method amp"
    );
    Ok(())
}

impl Engine {
    pub fn exact(model: &Model, n: usize) -> Result<Self> {
        check_density(model)?;
        let refusal = |error| Error::input(format!("--method exact: {error}; use --method mcmc"));
        let groups = groups(model, n);
        enumeration::check(&groups).map_err(refusal)?;
        Ok(Self::Exact(Space::new(&groups, posterior::is_pairwise(model))))
    }

    pub fn mcmc(model: &Model, n: usize, flags: &ChainSettings) -> Result<Self> {
        check_density(model)?;
        let ChainSettings { replicas, sweeps, temperatures, free_energy } = *flags;
        require!((4..=4096).contains(&replicas), "--replicas must be between 4, which ‖⟨Q12⟩‖² takes, and 4096");
        require!(sweeps.is_none_or(|sweeps| (8..=1 << 30).contains(&sweeps)), "--sweeps must be between 8 and 2^30");
        require!(
            temperatures.is_none_or(|count| (1..=4096).contains(&count)),
            "--temperatures must be between 1 and 4096"
        );
        require!(!(free_energy && temperatures == Some(1)), "--free-energy needs at least 2 --temperatures");
        let ladder =
            if free_energy || needs_tempering(model) { Schedule::temperatures_for(&groups(model, n)) } else { 1 };
        let observed = model.rows(n)[model.studied()].iter().sum::<usize>().saturating_mul(model.rank());
        let schedule = Schedule {
            chains: replicas,
            temperatures: temperatures.unwrap_or(ladder),
            sweeps: sweeps.unwrap_or(DEFAULT_SWEEPS),
            most_draws: (KEPT_VALUES / observed).clamp(256, 8192),
        };
        Ok(Self::Mcmc { schedule, lengthen: sweeps.is_none(), free_energy })
    }

    pub fn cost(&self, model: &Model, n: usize, ranks: usize) -> Cost {
        let ((data, dense, caches), rank) = (sizes(model, n), model.rank() as f64);
        let rows = model.rows(n);
        let observed = rank * rows[model.studied()].iter().map(|&rows| rows as f64).sum::<f64>();
        let variables = rank * rows.iter().map(|&rows| rows as f64).sum::<f64>();
        // A sweep reads the data about once per column.
        let sweep = 2.0 * rank * data.max(dense) + 100.0 * variables;
        let (held, flops, traffic) = match self {
            Self::Exact(space) => {
                let (threads, slots) = (rayon::current_num_threads(), space.prior_energies.len() as f64);
                let moments = 2.0 * slots * rank * rank + (observed / rank).powi(2);
                let per_state = if space.pairwise { 20.0 } else { 20.0 * sweep / variables };
                let flops = space.states() as f64 * per_state + space.tiles() as f64 * sweep;
                (space.memory(threads) + (2 + threads) as f64 * (moments + caches), flops, space.memory(0))
            }
            Self::Mcmc { schedule, lengthen, .. } => {
                let draws = if *lengthen { schedule.most_draws } else { schedule.sweeps.min(schedule.most_draws) };
                // Each draw comes with its Q, for the diagnostics.
                let kept = (schedule.chains * draws) as f64 * (observed + rows.len() as f64 * rank * rank);
                let walkers = (schedule.chains.div_ceil(ranks) * schedule.temperatures) as f64;
                (3.0 * kept + walkers * caches, schedule.work() * sweep, kept)
            }
        };
        let memory = 8.0 * (data + dense + held);
        Cost { memory, flops, traffic: if ranks > 1 { 8.0 * traffic } else { 0.0 }, alternatives: Vec::new() }
    }

    pub fn usable_ranks(&self) -> usize {
        match self {
            Self::Exact(space) => space.runs(),
            Self::Mcmc { schedule, .. } => schedule.chains,
        }
    }
}

/// The number of values in an instance, in the dense form that its posterior adds, and in one
/// walker's caches.
pub fn sizes(model: &Model, n: usize) -> (f64, f64, f64) {
    let rows: Vec<f64> = model.rows(n).into_iter().map(|rows| rows as f64).collect();
    let (rank, mut caches) = (model.rank() as f64, rows.iter().sum::<f64>());
    let (data, dense) = match model {
        Model::Asymmetric { .. } => (rows.iter().product(), 0.0),
        Model::Stack(stack) => {
            let hidden: f64 = rows.windows(2).map(|pair| pair[0] * pair[1]).sum();
            match stack.top {
                Top::Spike { order, .. } => (hidden + sorted_tuples(n, order), hidden + (n as f64).powi(order as i32)),
                Top::Output(layer) => {
                    let outputs = rows_at(layer.alpha, n) as f64;
                    caches += outputs;
                    (hidden + outputs * (rows[rows.len() - 1] + rank), hidden + outputs * rows[rows.len() - 1])
                }
            }
        }
    };
    (data, dense, 8.0 * rank * caches)
}
