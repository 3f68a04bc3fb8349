//! Learning the parameters, once a step. Each update has the fixed point of expectation maximisation (Vila and Schniter,
//! arXiv:1207.3107), at which the evidence is stationary, but for two weak priors on the parameters.
//!
//! These weigh as much as one observation. The ratio s of the noise to the signal has a half-Cauchy law, whose logarithm has
//! the slope (1 − s²)/(1 + s²) in ln s: the signal's share of the variance, less the noise's. The weights of the
//! components share two pseudo-counts. Without them, labels that a plane separates would drive s to 0, and a table of a few
//! columns would drive the density to 0 or 1.

use super::site_data::SiteData;
use crate::bayes::message_passing::Residuals;
use crate::model::Channel;
use crate::model::prior::{Component, ScalarMixture, ScalarPrior};
use crate::operator::vector::{BLOCK, dot};
use crate::setting::choices;
use std::sync::Arc;

/// A variance changes by at most this factor in a step.
const LONGEST_STRIDE: f64 = 4.0;
const PSEUDO_COUNTS: f64 = 2.0;
/// The scale stays within this factor of 1.
const FURTHEST_SCALE: f64 = 1e8;

choices! {
    pub enum Learned {
        /// The variance Δ
        Noise = "noise",
        /// The scale of the signal
        Snr = "snr",
        /// The density, or the weights of a table or a mixture
        Prior = "prior",
    }
}

/// Those of v = √snr·θX + √Δ·noise.
pub struct LearnedParameters {
    /// Δ.
    pub noise: f64,
    pub snr: f64,
    pub prior: LearnedPrior,
}

/// The logarithm of the prior on the scale c has the slope up − down in ln c.
#[derive(Clone, Copy, Default)]
pub struct ScalePrior {
    pub up: f64,
    pub down: f64,
}

/// The signal's share of the variance of v, from the variances of z and of the noise δ. A channel that is random by itself
/// counts as a noise of variance 1 in v.
pub fn signal_share(channel: &Channel, signal: f64, noise: f64) -> f64 {
    let properties = channel.properties();
    signal / (signal + noise + f64::from(properties.random) / properties.parameters.snr)
}

/// The next variance δ of the noise, by Fisher scoring. Twice the evidence has the slope squares − information of the `scores`
/// in δ, and this `curvature`. The prior on the noise adds to both.
pub fn refit_noise(noise: f64, scores: Residuals, curvature: f64, signal_share: f64, damping: f64) -> f64 {
    let slope = scores.squares - scores.information + (2.0 * signal_share - 1.0) / noise;
    let wanted = noise + (1.0 - damping) * slope / (curvature + noise.powi(-2));
    if wanted.is_finite() { wanted.clamp(noise / LONGEST_STRIDE, noise * LONGEST_STRIDE) } else { noise }
}

#[derive(Clone)]
pub struct LearnedPrior {
    /// That of cX, which VAMP estimates.
    pub law: Arc<dyn ScalarPrior>,
    /// c.
    pub scale: f64,
    learns_scale: bool,
    pub learns_weights: bool,
}

impl LearnedPrior {
    pub fn new(law: Arc<dyn ScalarPrior>, learned: &[Learned]) -> Self {
        let learns_weights = learned.contains(&Learned::Prior) && law.components().len() > 1;
        Self { law, scale: 1.0, learns_scale: learned.contains(&Learned::Snr), learns_weights }
    }

    /// The same law, for an X that is this `factor` smaller.
    pub fn in_units_of(&self, factor: f64) -> Self {
        Self { scale: factor * self.scale, ..self.clone() }
    }

    /// The share of the coordinates that are not 0.
    pub fn density(&self) -> f64 {
        1.0 - self.law.components().iter().filter(|part| part.is_zero()).map(|part| part.weight).sum::<f64>()
    }

    /// Something of each component, if the law has any.
    pub fn of_components(&self, value: impl Fn(&Component) -> f64) -> Option<Vec<f64>> {
        let parts = self.law.components();
        (!parts.is_empty()).then(|| parts.iter().map(value).collect())
    }

    /// From the Γ and B of a step. Collective.
    pub fn refit(&mut self, data: &SiteData, precision: f64, field: &[f64], of_scale: ScalePrior) {
        if !(self.learns_scale || self.learns_weights) || precision == 0.0 {
            return;
        }
        let (tilted, parts, side) = (self.law.tilt(precision + data.lambda), self.law.components(), data.side_field());
        let sums = data.sites.sums(3 + parts.len(), |block, sums| {
            let (mut fields, mut means) = (field[block.clone()].to_vec(), [0.0; BLOCK]);
            let means = &mut means[..block.len()];
            side.add_to(block.start, &mut fields);
            sums[0] += precision * tilted.denoise(&fields, means);
            sums[1] += precision * dot(means, means);
            sums[2] += means.iter().zip(&fields).map(|(m, b)| m * (b - precision * m)).sum::<f64>();
            if self.learns_weights {
                tilted.add_shares(&fields, &mut sums[3..]);
            }
        });
        // The evidence is stationary in ln c where Σ m(B − Γm) = Γ·Σ variance. For a centred law with a density their ratio
        // is MacKay's update of c². Atoms have no variance left at a large Γ, so they are multiplied by ΣBm/(ΓΣ⟨x²⟩).
        let (spread, square, pull) = (sums[0] + of_scale.down, sums[1], sums[2] + of_scale.up);
        let is_centred = parts.iter().all(|part| part.mean == 0.0);
        let growth = if is_centred { pull / spread } else { ((pull + square) / (spread + square)).powi(2) };
        if self.learns_weights {
            // Each weight becomes the mean of its tilted probability.
            let weights = sums[3..].iter().map(|sum| sum + PSEUDO_COUNTS / parts.len() as f64);
            let total: f64 = weights.clone().sum();
            let parts = parts.iter().zip(weights).map(|(&part, weight)| Component { weight: weight / total, ..part });
            self.law = Arc::new(ScalarMixture(parts.collect()));
        }
        if self.learns_scale && !growth.is_nan() {
            let wanted = self.scale * growth.clamp(LONGEST_STRIDE.recip(), LONGEST_STRIDE).sqrt();
            let scale = wanted.clamp(FURTHEST_SCALE.recip(), FURTHEST_SCALE);
            (self.law, self.scale) = (self.law.scaled(scale / self.scale), scale);
        }
    }
}
