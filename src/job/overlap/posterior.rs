//! `--method exact` and `--method mcmc`: one instance's posterior.

use super::engine::Engine;
use super::quantities::axes::{block_axes, of_factor};
use super::quantities::sample::{DRAWN_OVERLAP, FLUCTUATIONS, FREE_ENERGIES, MIXING, OBSERVABLES, POSTERIOR_MEAN};
use crate::bayes::measurement::Measurement;
use crate::model::instance::Instance;
use crate::runner::context::Context;
use crate::store::sample::Sample;

/// How each instance's posterior is measured.
pub struct ReplicaMethod {
    pub engine: Engine,
    pub measurement: Measurement,
    pub stores_mean: bool,
}

impl ReplicaMethod {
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
