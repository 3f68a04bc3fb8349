//! The denoisers that a model's priors and channels supply, which message passing and state evolution chain.

use super::channel::{HiddenDenoiser, OutputDenoiser};
use super::planted::Model;
use super::prior::{Denoiser, Gaussian, Prior};
use crate::numeric::small::{Matrix, outer, trace};
use std::sync::Arc;

#[derive(Clone)]
pub struct Denoisers {
    pub model: Model,
    /// One for each prior of the model.
    pub priors: Vec<Arc<dyn Denoiser>>,
    /// One for each hidden layer.
    pub hidden: Vec<Arc<dyn HiddenDenoiser>>,
    output: Option<Arc<dyn OutputDenoiser>>,
    /// Each block's Ω.
    pub second_moments: Vec<Matrix>,
}

impl Denoisers {
    /// Fails with the reason if the tilted moments are out of reach.
    pub fn new(model: &Model) -> Result<Self, String> {
        let priors = model.priors.iter().map(|prior| prior.law.denoiser(prior.components)).collect::<Result<_, _>>()?;
        let mut moments: Vec<Matrix> = model.priors.iter().map(Prior::second_moment).collect();
        if moments.iter().any(|moment| trace(moment) == 0.0) {
            return Err("a prior is zero with certainty".into());
        }
        let mut hidden = Vec::new();
        for (block, layer) in model.hidden.iter().enumerate() {
            hidden.push(layer.channel.hidden().hidden_denoiser(&moments[block])?);
            moments.push(hidden[block].second_moment(&moments[block]));
        }
        let output = model.output().map(|layer| layer.channel.denoiser(&moments[hidden.len()])).transpose()?;
        if model.hidden.iter().any(|layer| layer.channel.is_noiseless() && !layer.channel.is_deterministic()) {
            return Err("a hidden layer has neither signal nor noise".into());
        }
        Ok(Self { model: model.clone(), priors, hidden, output, second_moments: moments })
    }

    /// The mean square of a block's entries.
    pub fn mean_square(&self, block: usize) -> f64 {
        trace(&self.second_moments[block]) / self.model.components() as f64
    }

    /// For a model that observes a layer.
    pub fn output(&self) -> &dyn OutputDenoiser {
        self.output.as_deref().expect("a layer is observed")
    }

    /// Those of the jointly Gaussian blocks with the same first and second moments. Their message
    /// passing is linear, and so a spectral method.
    pub fn linearised(&self) -> Self {
        let gaussian = |(prior, moment): (&Prior, &Matrix)| -> Arc<dyn Denoiser> {
            let mean = prior.mean();
            Arc::new(Gaussian { covariance: moment - outer(&mean, &mean), mean })
        };
        Self {
            priors: self.model.priors.iter().zip(&self.second_moments).map(gaussian).collect(),
            hidden: self
                .hidden
                .iter()
                .zip(&self.second_moments)
                .map(|(layer, moment)| layer.linearised(moment))
                .collect(),
            ..self.clone()
        }
    }
}
