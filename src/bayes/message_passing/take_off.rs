//! The spectral start under an even channel.
//!
//! Such a channel leaves the estimate 0 a fixed point. Near it, message passing is linear: it is the power method for
//! θᵀ·diag(T)·θ, with T = G/(μ + G), G = E[v²/Var v | y] − 1, and the growth factor μ (Maillard, Krzakala, Lu and
//! Zdeborová, arXiv:2012.04524). T is bounded below, since G ≥ −1. So a tiny random estimate turns into the top eigenvector
//! while it grows, and arrives with the Onsager memory that the later steps need.

use crate::bayes::replica::branches::TAKE_OFF_OVERLAP;

pub struct TakeOff {
    /// The root mean square of the first estimate, relative to the signal. The eigenvector wins once the estimate has
    /// grown by a factor of n.
    pub seed: f64,
}

impl TakeOff {
    pub fn new(n: usize) -> Self {
        Self { seed: 1e-3 / n as f64 }
    }

    /// For an estimate of this mean square, in units of Ω. It is also over if the estimate is dying out.
    pub fn is_over(&self, square: f64) -> bool {
        !((1e-3 * self.seed).powi(2)..TAKE_OFF_OVERLAP).contains(&square)
    }
}
