//! What a model says about its posterior before an instance is drawn: its variables, whether
//! sampling needs tempering, and the cost of summing or sampling.

use crate::error::{Result, require};
use crate::gibbs::enumeration::StateSpace;
use crate::gibbs::mcmc::Schedule;
use crate::gibbs::measure::{GibbsCost, VariableGroup};
use crate::model::Model;
use crate::model::planted::rows_at;
use crate::parallel::threads;

/// Refuses a model whose posterior has no energy.
pub fn check_likelihood(model: &Model) -> Result<()> {
    let Some(layer) = model.output() else { return Ok(()) };
    require!(
        layer.channel.properties().discrete || !layer.channel.is_noiseless(),
        "{} observations without noise have no likelihood to sum or sample: use --noise above 0, or --method amp",
        layer.channel.name()
    );
    Ok(())
}

/// The blocks that are variables, each with its number. The others are functions of these.
pub fn groups(model: &Model, n: usize) -> Vec<(usize, VariableGroup)> {
    let mut priors: Vec<_> = model.priors.iter().cloned().enumerate().collect();
    let noisy = (1..).zip(&model.hidden).filter(|(_, layer)| !layer.channel.is_noiseless());
    priors.extend(noisy.map(|(block, layer)| (block, layer.channel.hidden().reference_prior(model.components()))));
    let rows = model.rows(n);
    priors.into_iter().map(|(block, prior)| (block, VariableGroup { prior, rows: rows[block] })).collect()
}

/// See [`Gibbs::is_pairwise`](crate::gibbs::measure::Gibbs::is_pairwise).
pub fn is_pairwise(model: &Model) -> bool {
    model.hidden.is_empty()
        && model.tensor().is_none_or(|tensor| !tensor.symmetric || tensor.order == 2)
        && model.output().is_none_or(|layer| layer.channel.properties().linear)
}

/// Whether the posterior can have hard constraints or a first-order transition.
pub fn needs_tempering(model: &Model) -> bool {
    let priors = &model.priors;
    let continuous = priors.iter().all(|prior| prior.law.has_continuous_transition());
    !model.hidden.is_empty()
        || model.tensor().is_some_and(|tensor| tensor.order > 2 || !continuous)
        || model.output().is_some_and(|layer| !(layer.channel.properties().log_concave && priors[0].law.is_gaussian()))
}

/// Whether single changes may be unable to leave a state that fits the labels. Untempered chains
/// can then agree with each other, and still miss most of the posterior.
pub fn can_freeze(model: &Model, n: usize) -> bool {
    model.output().is_some_and(|layer| layer.channel.is_noiseless())
        && !groups(model, n).iter().all(|(_, group)| group.prior.law.is_gaussian())
}

/// The values in one draw: those of the studied blocks.
pub fn draw_len(model: &Model, n: usize) -> usize {
    model.rows(n)[model.studied()].iter().sum::<usize>().saturating_mul(model.components())
}

/// The sizes of a posterior, in values.
pub struct PosteriorSizes {
    components: f64,
    blocks: f64,
    variables: f64,
    draw: f64,
    /// The instance, and the dense copy of it that the posterior adds.
    data: f64,
    /// What one walker keeps up to date.
    caches: f64,
    /// The operations that update every variable once.
    sweep: f64,
}

impl PosteriorSizes {
    pub fn of(model: &Model, n: usize) -> Self {
        let components = model.components() as f64;
        let rows = model.rows(n);
        let variables = components * rows.iter().map(|&rows| rows as f64).sum::<f64>();
        let outputs = model.output().map_or(0.0, |layer| components * rows_at(layer.alpha, n) as f64);
        let instance = model.instance_entries(n);
        let spread =
            model.tensor().filter(|tensor| tensor.symmetric).map(|tensor| (n as f64).powi(tensor.order as i32));
        let dense = model.design_entries(n) + spread.unwrap_or(0.0);
        Self {
            components,
            blocks: rows.len() as f64,
            variables,
            draw: draw_len(model, n) as f64,
            data: instance + dense,
            caches: 8.0 * (variables + outputs),
            // A sweep reads the data about once per column.
            sweep: 2.0 * components * instance.max(dense) + 100.0 * variables,
        }
    }

    pub fn enumeration(&self, space: &StateSpace) -> GibbsCost {
        let threads = threads::count();
        let slots = space.prior_energies.len() as f64;
        let moments = 2.0 * slots * self.components.powi(2) + (self.draw / self.components).powi(2);
        let sums = |threads: usize| (threads + 1) as f64 * slots * slots + 6.0 * space.tiles() as f64;
        let per_state = if space.pairwise { 20.0 } else { 20.0 * self.sweep / self.variables };
        GibbsCost {
            memory: self.data + sums(threads) + (2 + threads) as f64 * (moments + self.caches),
            flops: space.states() as f64 * per_state + space.tiles() as f64 * self.sweep,
            traffic: sums(0),
        }
    }

    /// For chains that keep so many `draws` each.
    pub fn sampling(&self, schedule: &Schedule, draws: usize, ranks: usize) -> GibbsCost {
        // Each draw comes with its Q, for the diagnostics.
        let kept = (schedule.chains * draws) as f64 * (self.draw + self.blocks * self.components.powi(2));
        let walkers = (schedule.chains.div_ceil(ranks) * schedule.temperatures) as f64;
        GibbsCost {
            memory: self.data + 3.0 * kept + walkers * self.caches,
            flops: schedule.work() * self.sweep,
            traffic: kept,
        }
    }
}
