//! Each instance's way to its method.

use super::instance_file::InstanceDatasets;
use super::matrices::Matrices;
use super::run::{Inference, OverlapJob};
use super::vamp::VampSample;
use super::{amp, posterior};
use crate::bayes::message_passing::data::DistributedInstance;
use crate::error::{Collective, Error};
use crate::model::{Instance, Model};
use crate::operator::Failure;
use crate::runner::{Context, Sampler};
use crate::store::Sample;

pub struct OverlapSampler {
    pub job: OverlapJob,
    pub matrices: Matrices,
}

impl OverlapSampler {
    /// The whole instance, on every rank. Collective.
    fn whole_instance(&self, context: &Context) -> Collective<Instance> {
        let OverlapJob { spec, model, side, n, file, .. } = &self.job;
        let draw = || {
            let drawn = self.matrices.whole_instance(model, side, *n, context.key, context.comm);
            let instance = drawn.map_err(|Failure(cause)| Error::input(cause))?;
            model
                .output()
                .map_or(Ok(()), |layer| layer.channel.check_finite(&instance.observations, 0))
                .map_err(Error::input)?;
            Ok(instance)
        };
        let read_or_draw = || context.comm.agree(file.as_ref().map_or_else(draw, |file| file.read(side, context.key)));
        let instance = context.phase("instance", 0.0, read_or_draw)?;
        if spec.save_instance && !spec.is_vamp() && context.comm.is_root() {
            InstanceDatasets::new(model, *n).save(&instance, context.sink);
        }
        Ok(instance)
    }

    /// A drawn instance with its matrices dealt to the ranks. Unless it is saved, each draws only its own rows. Collective.
    fn distributed_instance<'a>(&self, context: &Context<'a>) -> Collective<DistributedInstance<'a>> {
        let OverlapJob { spec, model, side, n, .. } = &self.job;
        let whole = spec.save_instance.then(|| self.whole_instance(context)).transpose()?;
        Ok(context.phase("instance", 0.0, || match whole {
            Some(instance) => DistributedInstance::deal(model, instance, context.comm),
            None => DistributedInstance::draw(model, side, *n, context.key, context.comm),
        }))
    }

    /// Collective.
    fn vamp(&self, student: &Model, context: &Context) -> Collective<Sample> {
        let OverlapJob { spec, model, side, n, file, .. } = &self.job;
        let instance = file.is_some().then(|| self.whole_instance(context)).transpose()?;
        // The matrix of a file's first sample has been factored for the prediction.
        let later = instance.as_ref().filter(|_| context.key.sample > 0);
        let factor =
            |instance| context.phase("factor", 0.0, || Matrices::of_instance(spec, student, instance, context.comm));
        let own = later.map(factor).transpose()?;
        let matrices = own.as_ref().unwrap_or(&self.matrices);
        VampSample { spec, model, student, side, matrices, instance: instance.as_ref(), n: *n, context }.run()
    }
}

impl Sampler for OverlapSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let OverlapJob { spec, file, matrix, inference, .. } = &self.job;
        match inference {
            Inference::TheoryOnly => Ok(Sample::default()),
            Inference::Vamp(student) => self.vamp(student, context),
            Inference::Amp(denoisers) if file.is_some() || !matrix.is_plain() => {
                amp::sample_whole(spec, &denoisers.model, self.whole_instance(context)?, context)
            }
            Inference::Amp(denoisers) => {
                amp::sample(spec, denoisers, &self.distributed_instance(context)?, None, context)
            }
            Inference::Posterior(measurement) => {
                Ok(posterior::sample(spec, measurement, &self.whole_instance(context)?, context))
            }
        }
    }
}
