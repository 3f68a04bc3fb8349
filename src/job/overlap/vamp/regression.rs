//! VAMP on one instance of a regression.

use super::sample::{Interruption, VampSample};
use crate::bayes::message_passing::{AmpPlan, StopReason};
use crate::bayes::vamp::estimate::ln_evidence;
use crate::bayes::vamp::learning::{Learned, LearnedParameters};
use crate::bayes::vamp::regression::{ChannelLearning, Regression};
use crate::bayes::vamp::{SiteData, VampRun};
use crate::error::{Collective, Error};
use crate::job::overlap::matrices::{Matrices, factor};
use crate::job::overlap::quantities::{LEARNED, LOG_EVIDENCE};
use crate::model::channel::NoisyRows;
use crate::model::design::{Block, Design, FastDesign, StoredDesign};
use crate::model::gaussian_entries;
use crate::operator::Buffer;
use crate::operator::vector::TASK;
use crate::parallel::tasks::map_on_threads;
use crate::store::Sample;

impl VampSample<'_> {
    /// The θ that the other methods draw, factored. Collective.
    fn gaussian_design(&self) -> Collective<StoredDesign> {
        let (context, shape) = (self.context, self.model.design_shapes(self.n)[0]);
        let key = context.key;
        let draw = |first: usize, out: &mut [f64]| gaussian_entries(key, 0, shape.columns, first, out);
        let block = context.phase("instance", 0.0, || Block::from_entries(shape, context.comm, draw));
        context
            .phase("factor", super::cost::factor_flops(shape), || factor(self.spec, self.student, block, context.comm))
    }

    /// This rank's share. Collective.
    fn labels(&self, design: &dyn Design, data: &SiteData) -> Result<Buffer, Interruption> {
        let (own, key, channel) = (design.rows().own(), self.context.key, &self.model.layer(0).channel);
        if let Some(instance) = self.instance {
            return Ok(Buffer::copy_of(&instance.observations[own]));
        }
        let mut labels = design.apply(data.signal.as_ref().expect("the signal has been drawn"))?;
        map_on_threads(labels.chunks_mut(TASK).enumerate(), |(task, z)| {
            let noisy = NoisyRows { key, layer: 0, first_row: own.start + task * TASK };
            z.copy_from_slice(&channel.observe(z, 1, Some(noisy)));
        });
        self.context.comm.agree(channel.check_finite(&labels, own.start).map_err(Error::input))?;
        Ok(labels)
    }

    /// Only the ratio of a sign channel's signal to its noise can be known, so one of the two stays.
    fn learned(&self) -> Vec<Learned> {
        let (wanted, channel) = (&self.spec.amp.learn, &self.student.layer(0).channel);
        let is_open = channel.is_scale_free() && (wanted.contains(&Learned::Noise) || channel.is_noiseless());
        wanted.iter().copied().filter(|&parameter| !(is_open && parameter == Learned::Snr)).collect()
    }

    /// Collective.
    pub(super) fn regression(&self, data: &SiteData, plan: AmpPlan) -> Result<Sample, Interruption> {
        let (context, channel, learned) = (self.context, &self.student.layer(0).channel, self.learned());
        let gaussian = matches!(self.matrices, Matrices::Plain).then(|| self.gaussian_design()).transpose()?;
        let gaussian = gaussian.map(Matrices::Stored);
        let matrices = gaussian.as_ref().unwrap_or(self.matrices);
        let design = context.phase("instance", 0.0, || matrices.design(self.model, self.n, context.key, context.comm));
        let design = &*design.expect("a regression has a design");
        let labels = context.phase("instance", 0.0, || self.labels(design, data))?;
        if self.spec.save_instance {
            self.save_labels(design.rows(), &labels);
        }

        let prior = self.prior(&learned);
        let learning =
            ChannelLearning { learns_noise: learned.contains(&Learned::Noise), is_learning: !learned.is_empty() };
        let step = context
            .phase("instance", 0.0, || Regression::new(design, channel, labels, prior.law.mean_square(), learning));
        let mut step = step.map_err(|reason| Interruption::Error(Error::input(reason)))?;
        let hides_sign = self.student.has_even_channel() && self.has_even_prior();
        let run = context.phase("iterate", 0.0, || VampRun::new(data, prior, &mut step, plan, hides_sign, context.key));

        let mut sample = context.phase("estimate", 0.0, || self.results(&run, plan, Some(&step)))?;
        if run.course.status != StopReason::Diverged && !run.course.changes.is_empty() {
            sample.record.store(&LOG_EVIDENCE, &context.phase("estimate", 0.0, || ln_evidence(&run.state, &step)));
        }
        if !self.spec.amp.learn.is_empty() {
            let snr = channel.properties().parameters.snr;
            let (prior, noise) = (run.state.prior.clone(), snr * step.noise);
            sample.record.merge(LEARNED.record(&LearnedParameters { noise, snr: snr * prior.scale.powi(2), prior }));
        }
        if self.spec.save_instance {
            let singular_values = match matrices {
                Matrices::Fast { law, .. } => {
                    Some(FastDesign::singular_values(law, self.model.design_shapes(self.n)[0]))
                }
                Matrices::Stored(stored) => stored.singular_values(),
                _ => None,
            };
            self.save_design(design, singular_values)?;
        }
        Ok(sample)
    }
}
