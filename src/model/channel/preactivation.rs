//! The Gaussian law of v given z, for K columns.

use super::law::ChannelParameters;
use crate::numeric::small::{Matrix, function_of, outer, trace};
use ndarray::Array1;

/// v = gain∘z + N(0, noise).
#[derive(Clone)]
pub struct Preactivation {
    pub gain: Array1<f64>,
    pub noise: Matrix,
    /// The variance of gain∘z, averaged over the columns.
    pub signal_variance: f64,
}

impl Preactivation {
    /// `moment` is the Ω of the block that the layer reads.
    pub fn new(ChannelParameters { snr, noise }: ChannelParameters, moment: &Matrix) -> Self {
        let components = moment.nrows();
        let gain = Array1::from_elem(components, snr.sqrt());
        let signal_variance = trace(&(moment * &outer(&gain, &gain))) / components as f64;
        Self { gain, noise: Matrix::eye(components) * noise, signal_variance }
    }

    /// Raises the noise to `share` of the signal's variance. That keeps the precisions finite at exact recovery.
    pub fn with_least_noise(mut self, share: f64) -> Self {
        let least = (share * self.signal_variance).max(1e-100);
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
