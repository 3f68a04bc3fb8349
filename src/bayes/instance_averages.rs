//! What is averaged over instances, besides each one's observables (Barbier, arXiv:1904.02808).
//!
//! E⟨Q⟩ depends on λ. So consecutive instances that share λ form a pair, which gives an unbiased
//! variance across instances at fixed λ, and counts as one observation in a standard error if λ was drawn for it.

use super::moments::MeanAndSquare;
use crate::numeric::small::Matrix;
use crate::numeric::statistics::Estimate;
use crate::operator::vector::dot;

/// Finds the pairs among the instances, as they come in order.
#[derive(Default)]
pub struct Pairing {
    pub instances: usize,
    pairs: usize,
    last_lambda: Option<Matrix>,
    last_is_paired: bool,
    lambda_varies: bool,
}

impl Pairing {
    /// Counts an instance, and says whether it forms a pair with the one before it.
    pub fn add(&mut self, lambda: Matrix) -> bool {
        let shared = self.last_lambda.as_ref() == Some(&lambda);
        self.lambda_varies |= self.instances > 0 && !shared;
        self.last_is_paired = shared && !self.last_is_paired;
        self.last_lambda = Some(lambda);
        self.instances += 1;
        self.pairs += usize::from(self.last_is_paired);
        self.last_is_paired
    }

    /// If the pairs are the independent observations, the factor from the standard error of their
    /// midpoints to that of the mean over all instances.
    pub fn stderr_factor(&self) -> Option<f64> {
        (self.lambda_varies && self.pairs >= 2).then(|| (2.0 * self.pairs as f64 / self.instances as f64).sqrt())
    }

    /// The number of independent observations.
    pub fn observations(&self) -> usize {
        if self.stderr_factor().is_some() { self.pairs } else { self.instances }
    }
}

/// E⟨‖M − E⟨M⟩‖²⟩ from one pair, without bias. Theorem 5 bounds it for M = Q, and Proposition 6 for M = L.
pub fn total_fluctuation(first: &MeanAndSquare, second: &MeanAndSquare) -> f64 {
    (first.square + second.square) / 2.0 - dot(&first.mean, &second.mean)
}

/// Var F, of Hypothesis 2, from the free energies of one pair, without the noise of their measurement.
pub fn free_energy_variance([first, second]: [Estimate; 2]) -> f64 {
    ((first.value - second.value).powi(2) - (first.stderr.powi(2) + second.stderr.powi(2))) / 2.0
}

/// The worst of the chains' diagnostics over the instances.
pub struct WorstMixing {
    /// The number of instances whose chains have not mixed.
    pub unmixed: usize,
    pub r_hat: f64,
    pub autocorrelation_time: f64,
    pub swap_rate: f64,
    /// The number of the gravest obstacle to mixing, or 0.
    pub obstacle: f64,
    /// The number of instances whose chains were tempered.
    pub tempered: usize,
}

impl WorstMixing {
    /// Over the instances of both.
    pub fn with(self, other: Self) -> Self {
        Self {
            unmixed: self.unmixed + other.unmixed,
            r_hat: self.r_hat.max(other.r_hat),
            autocorrelation_time: self.autocorrelation_time.max(other.autocorrelation_time),
            swap_rate: self.swap_rate.min(other.swap_rate),
            obstacle: self.obstacle.max(other.obstacle),
            tempered: self.tempered + other.tempered,
        }
    }
}
