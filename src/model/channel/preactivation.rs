//! The Gaussian law of v given z, for K columns.

use super::law::ChannelParameters;
use crate::numeric::small::{Matrix, function_of, outer, trace};
use ndarray::Array1;

/// v = gain∘z + N(0, noise).
#[derive(Clone)]
pub struct Preactivation {
    pub gain: Array1<f64>,
    pub noise: Matrix,
}

impl Preactivation {
    pub fn new(ChannelParameters { snr, noise }: ChannelParameters, components: usize) -> Self {
        let gain = Array1::from_elem(components, snr.sqrt());
        Self { gain, noise: Matrix::eye(components) * noise }
    }

    /// Raises the noise to `share` of the signal's variance, for an input whose Ω is `moment`. That
    /// keeps the precisions finite at exact recovery.
    pub fn with_least_noise(mut self, share: f64, moment: &Matrix) -> Self {
        let least = (share * trace(&self.amplify(moment)) / self.gain.len() as f64).max(1e-100);
        self.noise.diag_mut().mapv_inplace(|noise| noise.max(least));
        self
    }

    /// GMG, with G = diag(gain).
    pub fn amplify(&self, matrix: &Matrix) -> Matrix {
        matrix * &outer(&self.gain, &self.gain)
    }

    /// N, the covariance of v when z has the covariance `variance`.
    pub fn spread(&self, variance: &Matrix) -> Matrix {
        self.amplify(&function_of(variance, |value| value)) + &self.noise
    }
}
