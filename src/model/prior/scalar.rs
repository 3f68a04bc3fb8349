//! The law of one coordinate, for K = 1. Its denoiser takes many sites at a time, and its parameters can be learned.

use std::sync::Arc;

pub trait ScalarPrior: Send + Sync {
    /// Ω.
    fn mean_square(&self) -> f64;

    /// The law tilted by exp(Bx − ½Γx²), for Γ = `precision`.
    fn tilt(&self, precision: f64) -> Box<dyn TiltedScalar>;

    /// The averages after a Gaussian channel of this precision, with the nodes of this `variant`.
    fn channel_average(&self, precision: f64, variant: usize) -> ScalarAverage;

    /// The law of `factor`·X.
    fn scaled(&self, factor: f64) -> Arc<dyn ScalarPrior>;

    /// The Gaussians and atoms that it is made of, if it is.
    fn components(&self) -> &[Component] {
        &[]
    }
}

/// A Gaussian, or with the variance 0 an atom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Component {
    pub weight: f64,
    pub mean: f64,
    pub variance: f64,
}

impl Component {
    /// Whether it is the atom at 0.
    pub fn is_zero(&self) -> bool {
        self.mean == 0.0 && self.variance == 0.0
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ScalarAverage {
    /// E η².
    pub overlap: f64,
    /// E (X − η)².
    pub mmse: f64,
    /// ½ΓΩ − E ln ζ.
    pub information: f64,
}

/// One site's tilted law.
#[derive(Clone, Copy, Debug)]
pub struct TiltedSite {
    /// ln ζ.
    pub ln_mass: f64,
    pub mean: f64,
    pub variance: f64,
    /// The probability that x is not 0.
    pub inclusion: f64,
}

pub trait TiltedScalar: Sync {
    fn site(&self, field: f64) -> TiltedSite;

    /// Σ ln ζ.
    fn total_ln_mass(&self, fields: &[f64]) -> f64 {
        fields.iter().map(|&field| self.site(field).ln_mass).sum()
    }

    /// Writes the mean at each of the `fields`, and returns the sum of the variances.
    fn denoise(&self, fields: &[f64], means: &mut [f64]) -> f64 {
        let mut variances = 0.0;
        for (&field, mean) in fields.iter().zip(means) {
            let site = self.site(field);
            (*mean, variances) = (site.mean, variances + site.variance);
        }
        variances
    }

    /// Adds to each component's sum its probability at each of the `fields`.
    fn add_shares(&self, _fields: &[f64], _sums: &mut [f64]) {}
}
