//! What is averaged over instances, besides each one's observables (Barbier, arXiv:1904.02808).
//!
//! E⟨Q⟩ depends on λ. So consecutive instances that share λ form a pair, which gives an unbiased
//! variance across instances at fixed λ, and counts as one observation in a standard error if λ was drawn for it.

use super::observables::Fluctuations;
use crate::gibbs::mcmc::mixing::Mixing;
use crate::numeric::small::{Matrix, inner};
use crate::numeric::statistics::Estimate;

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

/// The posterior means of one block of one instance.
pub struct BlockMeans {
    /// ⟨Q⟩.
    pub overlap: Matrix,
    /// ⟨Q12⟩.
    pub replica_overlap: Matrix,
    /// AMP has none.
    pub fluctuations: Option<Fluctuations>,
}

/// The differences whose means over instances vanish.
pub struct Gaps {
    /// ⟨Q⟩ − ⟨Q12⟩.
    pub nishimori: Matrix,
    /// ⟨‖Q‖²⟩ − ⟨‖Q12‖²⟩.
    pub nishimori_square: Option<f64>,
    /// ⟨L⟩ + ⟨Q⟩, with half of ⟨Q⟩ on the diagonal.
    pub conjugate: Option<Matrix>,
}

/// Unbiased estimates from one pair.
pub struct TotalFluctuations {
    /// E⟨‖Q − E⟨Q⟩‖²⟩, of Theorem 5.
    pub overlap: f64,
    /// E⟨‖L − E⟨L⟩‖²⟩, of Proposition 6.
    pub conjugate: f64,
}

impl TotalFluctuations {
    pub const UNKNOWN: Self = Self { overlap: f64::NAN, conjugate: f64::NAN };

    pub fn of_pair(first: &BlockMeans, second: &BlockMeans) -> Self {
        let (Some(a), Some(b)) = (&first.fluctuations, &second.fluctuations) else { return Self::UNKNOWN };
        Self {
            overlap: (a.overlap_square + b.overlap_square) / 2.0 - inner(&first.overlap, &second.overlap),
            conjugate: (a.conjugate_square + b.conjugate_square) / 2.0 - inner(&a.conjugate, &b.conjugate),
        }
    }
}

impl BlockMeans {
    pub fn gaps(&self) -> Gaps {
        let fluctuations = self.fluctuations.as_ref();
        let halved_diagonal = &self.overlap - Matrix::from_diag(&self.overlap.diag()) / 2.0;
        Gaps {
            nishimori: &self.overlap - &self.replica_overlap,
            nishimori_square: fluctuations.map(|known| known.overlap_square - known.replica_square),
            conjugate: fluctuations.map(|known| &known.conjugate + halved_diagonal),
        }
    }
}

/// Var F, of Hypothesis 2, from the free energies of one pair, without the noise of their measurement.
pub fn free_energy_variance(first: Estimate, second: Estimate) -> f64 {
    ((first.value - second.value).powi(2) - (first.stderr.powi(2) + second.stderr.powi(2))) / 2.0
}

/// The worst of the chains' diagnostics over the instances.
pub struct WorstMixing {
    /// The number of instances whose chains have not mixed.
    pub unmixed: usize,
    pub r_hat: f64,
    pub autocorrelation_time: f64,
    pub swap_rate: f64,
}

impl WorstMixing {
    pub const NO_INSTANCE: Self =
        Self { unmixed: 0, r_hat: f64::NAN, autocorrelation_time: f64::NAN, swap_rate: f64::NAN };

    pub fn add(&mut self, mixing: &Mixing) {
        self.unmixed += usize::from(!mixing.mixed);
        self.r_hat = self.r_hat.max(mixing.r_hat);
        self.autocorrelation_time = self.autocorrelation_time.max(mixing.autocorrelation_time);
        self.swap_rate = self.swap_rate.min(mixing.swap_rate);
    }
}
