//! AMP's check of itself: its residuals against the variances that it claims for them.
//!
//! If the data come from the model and the cavity fields are Gaussian, every score has the Fisher information as its
//! variance. For a layer that is E ggᵀ = −E ∂g, which for a linear one says that y − √snr·ω has the variance
//! Δ + snr·V. For a block under a tensor it is E (B − Am)(B − Am)ᵀ = A − AVA.

/// An estimate is nearly exact once the residuals of a linear layer are below this share of its input.
const NEARLY_EXACT: f64 = 1e-3;
/// It is being lost once they have grown by this factor again, and exceed the claim by it.
const LOSS: f64 = 3.0;

/// The two sides of such an identity, as traces that are summed over the rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Residuals {
    pub squares: f64,
    pub information: f64,
    /// The number of scores: K for each row.
    pub count: usize,
}

impl Residuals {
    /// Near 1 for a sound run. It is large if AMP is too sure of itself, and NaN if the data say nothing.
    pub fn ratio(&self) -> f64 {
        self.squares / self.information.max(0.0)
    }

    /// The variance that AMP expects of (y − √snr·ω)/√snr, for a linear layer.
    pub fn claimed_variance(&self) -> f64 {
        self.count as f64 / self.information
    }

    /// The variance that it has.
    pub fn variance(&self) -> f64 {
        self.ratio() * self.claimed_variance()
    }

    /// The factor by which the ratio may miss 1: a half, and five standard errors of a χ² with `count` terms.
    pub fn allowed_factor(&self) -> f64 {
        1.5 * (5.0 * (2.0 / self.count as f64).sqrt()).exp()
    }
}

/// Keeps a nearly exact estimate when a linear layer's data have more noise than the model says.
///
/// V then falls below the true error. The prior takes what is left for signal, which makes the error grow until the
/// estimate is lost. From the moment that this is seen, the layer gets as much more noise as its residuals show.
#[derive(Clone, Copy, Debug)]
pub struct NoiseGuard {
    least_variance: f64,
    is_active: bool,
    /// The variance that is added, over snr.
    pub added: f64,
}

impl NoiseGuard {
    pub const IDLE: Self = Self { least_variance: f64::INFINITY, is_active: false, added: 0.0 };

    /// Takes in the residuals of a step. `input_variance` is the mean square of the layer's input.
    pub fn update(&mut self, residuals: &Residuals, input_variance: f64) {
        let variance = residuals.variance();
        self.least_variance = self.least_variance.min(variance);
        self.is_active |= self.least_variance < NEARLY_EXACT * input_variance
            && variance > LOSS * self.least_variance
            && residuals.ratio() > LOSS;
        if self.is_active {
            // The residuals answer a step late, so a full correction would overshoot.
            self.added = (self.added + 0.5 * (variance - residuals.claimed_variance())).max(0.0);
        }
    }
}
