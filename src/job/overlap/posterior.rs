//! `--method exact` and `--method mcmc`: their plans, their cost, and one instance's posterior.

use super::instance_file::posterior_means;
use super::quantities::{FLUCTUATIONS, FREE_ENERGIES, MIXING, OBSERVABLES, record_factors};
use super::spec::{ChainSettings, OverlapSpec};
use crate::bayes::measurement::{ChainPlan, MeasuredPosterior, Measurement, PosteriorMethod};
use crate::bayes::posterior::planning::{self, PosteriorSizes};
use crate::error::{Error, Result, require};
use crate::gibbs::enumeration::{self, StateSpace};
use crate::gibbs::mcmc::Schedule;
use crate::gibbs::mcmc::mixing::FEWEST_SWEEPS;
use crate::gibbs::measure::{GibbsCost, VariableGroup};
use crate::model::{Instance, Model};
use crate::parallel::collective_messages;
use crate::runner::{Context, Cost, Phase};
use crate::store::Sample;

/// Without `--sweeps`, chains start at the first length and grow up to the second.
const DEFAULT_SWEEPS: usize = 2000;
const MOST_SWEEPS: usize = 32_000;
/// The values that one chain may keep.
const KEPT_VALUES: usize = 1 << 19;

fn groups(model: &Model, n: usize) -> Vec<VariableGroup> {
    planning::groups(model, n).into_iter().map(|(_, group)| group).collect()
}

/// Checks that the states can be summed over.
pub fn enumeration(model: &Model, n: usize) -> Result<PosteriorMethod> {
    planning::check_likelihood(model)?;
    let groups = groups(model, n);
    enumeration::check(&groups).map_err(|error| Error::input(format!("--method exact: {error}; use --method mcmc")))?;
    Ok(PosteriorMethod::Enumeration(StateSpace::new(&groups, planning::is_pairwise(model))))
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
    let is_optional = temperatures.is_none() && ladder > 1 && !free_energy && !planning::can_freeze(model, n);
    let tries_untempered = is_optional && schedule.sweeps >= FEWEST_SWEEPS;
    let most_sweeps = sweeps.unwrap_or(MOST_SWEEPS);
    Ok(PosteriorMethod::Chains(ChainPlan { schedule, most_sweeps, tries_untempered, free_energy }))
}

pub fn cost(measurement: &Measurement, n: usize, ranks: usize) -> Cost {
    let sizes = PosteriorSizes::of(&measurement.student, n);
    let GibbsCost { memory, flops, traffic } = match &measurement.method {
        PosteriorMethod::Enumeration(space) => sizes.enumeration(space),
        PosteriorMethod::Chains(plan) => {
            sizes.sampling(&plan.schedule, plan.most_sweeps.min(plan.schedule.most_draws), ranks)
        }
    };
    let traffic = if ranks > 1 { 8.0 * traffic } else { 0.0 };
    let phases = vec![Phase { most_cores: measurement.method.usable_ranks(), ..Phase::new("posterior", flops) }];
    Cost { memory: 8.0 * memory, flops, traffic, messages: 4.0 * collective_messages(ranks), phases, ..Cost::default() }
}

/// Measures one instance's posterior. Collective.
pub fn sample(spec: &OverlapSpec, measurement: &Measurement, instance: &Instance, context: &Context) -> Sample {
    let flops = cost(measurement, instance.n, 1).flops;
    let posterior = context.phase("posterior", flops, || measurement.measure(instance, context.key, context.comm));
    let Some(MeasuredPosterior { observables, fluctuations, free_energy, mixing }) = posterior else {
        return Sample { failure: Some("no state of the prior gives these labels".into()), ..Sample::default() };
    };
    let mut record = record_factors(&OBSERVABLES, &observables);
    record.merge(record_factors(&FLUCTUATIONS, &fluctuations));
    record.merge(FREE_ENERGIES.record(&free_energy));
    if let Some(mixing) = mixing {
        record.merge(MIXING.record(&mixing));
    }
    if spec.stores_estimate() {
        record.merge(posterior_means(&measurement.student, instance.n, observables));
    }
    Sample { record, failure: None }
}
