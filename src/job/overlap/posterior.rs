//! `--method exact` and `--method mcmc`: their settings, limits and cost, and one instance's posterior.

use super::quantities::axes::{block_axes, of_factor};
use super::quantities::sample::{DRAWN_OVERLAP, FLUCTUATIONS, FREE_ENERGIES, MIXING, OBSERVABLES, POSTERIOR_MEAN};
use crate::bayes::measurement::{ChainPlan, Measurement, PosteriorMethod};
use crate::bayes::posterior::planning::{self, Demand, Sizes};
use crate::error::{Error, Result, require};
use crate::gibbs::enumeration::{self, Space};
use crate::gibbs::mcmc::Schedule;
use crate::gibbs::measure::Group;
use crate::model::instance::Instance;
use crate::model::planted::Model;
use crate::runner::context::Context;
use crate::runner::job::Cost;
use crate::setting::settings;
use crate::store::sample::Sample;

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

fn groups(model: &Model, n: usize) -> Vec<Group> {
    planning::groups(model, n).into_iter().map(|(_, group)| group).collect()
}

/// Checks that the states can be summed over.
pub fn enumeration(model: &Model, n: usize) -> Result<PosteriorMethod> {
    planning::check_likelihood(model)?;
    let groups = groups(model, n);
    enumeration::check(&groups).map_err(|error| Error::input(format!("--method exact: {error}; use --method mcmc")))?;
    Ok(PosteriorMethod::Enumeration(Space::new(&groups, planning::is_pairwise(model))))
}

/// Checks the settings, and fills in their defaults.
pub fn chains(model: &Model, n: usize, settings: &ChainSettings) -> Result<PosteriorMethod> {
    planning::check_likelihood(model)?;
    let ChainSettings { replicas, sweeps, temperatures, free_energy } = *settings;
    require!((4..=4096).contains(&replicas), "--replicas must be between 4, which ‖⟨Q12⟩‖² takes, and 4096");
    require!(sweeps.is_none_or(|sweeps| (8..=1 << 30).contains(&sweeps)), "--sweeps must be between 8 and 2^30");
    require!(temperatures.is_none_or(|count| (1..=4096).contains(&count)), "--temperatures must be between 1 and 4096");
    require!(!(free_energy && temperatures == Some(1)), "--free-energy needs at least 2 --temperatures");
    let ladder =
        if free_energy || planning::needs_tempering(model) { Schedule::temperatures_for(&groups(model, n)) } else { 1 };
    let schedule = Schedule {
        chains: replicas,
        temperatures: temperatures.unwrap_or(ladder),
        sweeps: sweeps.unwrap_or(DEFAULT_SWEEPS),
        most_draws: (KEPT_VALUES / planning::draw_len(model, n)).clamp(256, 8192),
    };
    Ok(PosteriorMethod::Chains(ChainPlan { schedule, lengthen: sweeps.is_none(), free_energy }))
}

/// How each instance's posterior is measured.
pub struct ReplicaMethod {
    pub measurement: Measurement,
    pub stores_mean: bool,
}

impl ReplicaMethod {
    pub fn cost(&self, n: usize, ranks: usize) -> Cost {
        let sizes = Sizes::of(&self.measurement.student, n);
        let Demand { memory, flops, traffic } = match &self.measurement.method {
            PosteriorMethod::Enumeration(space) => sizes.enumeration(space),
            PosteriorMethod::Chains(ChainPlan { schedule, lengthen, .. }) => {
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
        match &self.measurement.method {
            PosteriorMethod::Enumeration(space) => space.runs(),
            PosteriorMethod::Chains(plan) => plan.schedule.chains,
        }
    }

    /// Collective.
    pub fn sample(&self, instance: &Instance, context: &Context) -> Sample {
        let Some(posterior) = self.measurement.measure(instance, context.key, context.comm) else {
            return Sample { failure: Some("no state of the prior gives these labels".into()), ..Sample::default() };
        };
        let model = &self.measurement.student;
        let mut record = FREE_ENERGIES.record(&posterior.free_energy);
        if let Some(mixing) = &posterior.mixing {
            record.merge(MIXING.record(mixing));
        }
        for (factor, block) in posterior.blocks.into_iter().enumerate() {
            record.merge(OBSERVABLES.record_as(&block.observables, |quantity| of_factor(quantity, factor)));
            record.merge(FLUCTUATIONS.record_as(&block.fluctuations, |quantity| of_factor(quantity, factor)));
            record.store(&of_factor(&DRAWN_OVERLAP, factor), &block.drawn_overlaps);
            if self.stores_mean {
                let axes = block_axes(model, instance.n, model.studied().start + factor);
                record.store_over(&of_factor(&POSTERIOR_MEAN, factor), axes, block.mean);
            }
        }
        Sample { record, failure: None }
    }
}
