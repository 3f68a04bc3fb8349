//! The choice between enumeration and sampling, with its limits, defaults and cost.

use crate::bayes::posterior::planning::{self, Demand, Sizes};
use crate::error::{Error, Result, require};
use crate::gibbs::enumeration::{self, Space};
use crate::gibbs::mcmc::Schedule;
use crate::gibbs::measure::Group;
use crate::model::planted::Model;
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
    planning::groups(model, n).into_iter().map(|(_, group)| group).collect()
}

impl Engine {
    pub fn exact(model: &Model, n: usize) -> Result<Self> {
        planning::check_likelihood(model)?;
        let refusal = |error| Error::input(format!("--method exact: {error}; use --method mcmc"));
        let groups = groups(model, n);
        enumeration::check(&groups).map_err(refusal)?;
        Ok(Self::Exact(Space::new(&groups, planning::is_pairwise(model))))
    }

    pub fn mcmc(model: &Model, n: usize, flags: &ChainSettings) -> Result<Self> {
        planning::check_likelihood(model)?;
        let ChainSettings { replicas, sweeps, temperatures, free_energy } = *flags;
        require!((4..=4096).contains(&replicas), "--replicas must be between 4, which ‖⟨Q12⟩‖² takes, and 4096");
        require!(sweeps.is_none_or(|sweeps| (8..=1 << 30).contains(&sweeps)), "--sweeps must be between 8 and 2^30");
        require!(
            temperatures.is_none_or(|count| (1..=4096).contains(&count)),
            "--temperatures must be between 1 and 4096"
        );
        require!(!(free_energy && temperatures == Some(1)), "--free-energy needs at least 2 --temperatures");
        let ladder = if free_energy || planning::needs_tempering(model) {
            Schedule::temperatures_for(&groups(model, n))
        } else {
            1
        };
        let schedule = Schedule {
            chains: replicas,
            temperatures: temperatures.unwrap_or(ladder),
            sweeps: sweeps.unwrap_or(DEFAULT_SWEEPS),
            most_draws: (KEPT_VALUES / planning::draw_len(model, n)).clamp(256, 8192),
        };
        Ok(Self::Mcmc { schedule, lengthen: sweeps.is_none(), free_energy })
    }

    pub fn cost(&self, model: &Model, n: usize, ranks: usize) -> Cost {
        let sizes = Sizes::of(model, n);
        let Demand { memory, flops, traffic } = match self {
            Self::Exact(space) => sizes.enumeration(space),
            Self::Mcmc { schedule, lengthen, .. } => {
                let draws = if *lengthen { schedule.most_draws } else { schedule.sweeps.min(schedule.most_draws) };
                sizes.sampling(schedule, draws, ranks)
            }
        };
        Cost {
            memory: 8.0 * memory,
            flops,
            traffic: if ranks > 1 { 8.0 * traffic } else { 0.0 },
            alternatives: Vec::new(),
        }
    }

    pub fn usable_ranks(&self) -> usize {
        match self {
            Self::Exact(space) => space.runs(),
            Self::Mcmc { schedule, .. } => schedule.chains,
        }
    }
}

/// The number of values in an instance.
pub fn sizes(model: &Model, n: usize) -> (f64,) {
    (model.design_entries(n) + model.observed_entries(n),)
}
