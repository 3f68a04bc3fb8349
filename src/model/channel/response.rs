//! Any law P(y | v) of one output, as a generalised linear model takes it (Barbier, Krzakala, Macris, Miolane and
//! Zdeborová, arXiv:1708.03395).
//!
//! All that message passing and the theory ask of it is Z(y; ω, V) = E P(y | v) for v ~ N(ω, V).

use super::law::{ChannelProperties, Moments};
use crate::numeric::panels::Feature;
use std::fmt::Debug;

/// Averages over a normal variable reach so many standard deviations.
pub const REACH: f64 = 7.5;

/// `Debug` must show every parameter.
pub trait Response: Debug + Send + Sync {
    /// For messages.
    fn name(&self) -> &'static str;

    /// Those that differ from `plain`.
    fn properties(&self, plain: ChannelProperties) -> ChannelProperties;

    /// y, from a standard normal `noise` if it is random.
    fn output(&self, v: f64, noise: f64) -> f64;

    /// ln P(y | v), which is −∞ where v cannot give y.
    fn ln_probability(&self, y: f64, v: f64) -> f64 {
        if self.output(v, 0.0) == y { 0.0 } else { f64::NEG_INFINITY }
    }

    /// ln Z, for V > 0.
    fn smoothed(&self, y: f64, v: Moments) -> LnLikelihood;

    /// The sums over y, for V > 0.
    fn information(&self, v: Moments, nodes: Nodes) -> Information;

    /// Those of y.
    fn moments(&self, v: Moments) -> Moments;

    /// Refuses a finite label that it cannot give.
    fn check_label(&self, y: f64) -> Result<(), String>;

    /// Refuses a v of this standard deviation if y would not be finite.
    fn check_range(&self, _deviation: f64) -> Result<(), String> {
        Ok(())
    }

    /// How it varies over a v of this standard deviation, or why it cannot be integrated.
    fn survey(&self, deviation: f64) -> Result<Survey, String>;
}

#[derive(Clone, Copy)]
pub struct Nodes {
    /// The factor on the width of each panel.
    pub narrowing: f64,
    /// v stays within ± this.
    pub largest: f64,
}

pub struct Survey {
    /// Where the law of y changes quickly with v.
    pub features: Vec<Feature>,
    /// The V, as a share of the variance of v, that stands in for 0.
    pub least_variance: f64,
    /// The cost of an average over ω and y, in exponentials or their like.
    pub cost: f64,
}

impl Survey {
    /// Of a law that has kinks or jumps at these places, and a closed Z.
    pub fn with_edges(places: &[f64], least_variance: f64) -> Self {
        Self { features: places.iter().map(|&at| Feature { at, width: 0.0 }).collect(), least_variance, cost: 2e4 }
    }
}

/// ln Z, with its first two derivatives.
#[derive(Clone, Copy, Debug)]
pub struct LnLikelihood {
    pub value: f64,
    pub slope: f64,
    pub curvature: f64,
}

/// Σ (∂Z/∂ω)²/Z and −Σ Z ln Z.
#[derive(Clone, Copy, Default)]
pub struct Information {
    pub fisher: f64,
    pub entropy: f64,
}

impl Information {
    /// From the outcomes y, each with its quadrature weight, or with 1 if it is an atom.
    pub fn over(outcomes: impl IntoIterator<Item = (f64, f64)>, smoothed: impl Fn(f64) -> LnLikelihood) -> Self {
        let mut sums = Self::default();
        for (y, weight) in outcomes {
            let LnLikelihood { value, slope, .. } = smoothed(y);
            let mass = weight * value.exp();
            if mass != 0.0 {
                sums.fisher += mass * slope * slope;
                sums.entropy -= mass * value;
            }
        }
        sums
    }
}

/// The outcomes of a law on ±1.
pub const SIGNS: [(f64, f64); 2] = [(-1.0, 1.0), (1.0, 1.0)];

/// The moments of a quantity under weights that could underflow.
pub struct ScaledSums {
    /// The weights are in units of its exponential.
    pub ln_unit: f64,
    pub mass: f64,
    first: f64,
    second: f64,
}

impl ScaledSums {
    pub fn new(ln_unit: f64) -> Self {
        Self { ln_unit, mass: 0.0, first: 0.0, second: 0.0 }
    }

    #[inline(always)]
    pub fn add(&mut self, weight: f64, x: f64) {
        self.mass += weight;
        self.first += weight * x;
        self.second += weight * x * x;
    }

    /// Takes a larger unit.
    pub fn raise_unit(&mut self, ln_unit: f64) {
        if ln_unit > self.ln_unit {
            let factor = (self.ln_unit - ln_unit).exp();
            *self =
                Self { ln_unit, mass: self.mass * factor, first: self.first * factor, second: self.second * factor };
        }
    }

    pub fn moments(&self) -> Moments {
        let mean = self.first / self.mass;
        Moments { mean, variance: self.second / self.mass - mean * mean }
    }

    pub fn ln_mass(&self) -> f64 {
        self.ln_unit + self.mass.ln()
    }
}
