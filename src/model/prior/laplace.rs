//! Each coordinate has the density ½b·exp(−b|x|), with b = √2 for the variance 1.

use super::law::{Denoiser, NamedPrior, Prior, PriorLaw, Proposal};
use super::one_coordinate::OneCoordinate;
use super::scalar::{ScalarAverage, ScalarPrior, TiltedScalar, TiltedSite};
use crate::model::variates::Variates;
use crate::numeric::normal::{LN_SQRT_TAU, PositivePart, ln_cdf, quantile_of_ln};
use crate::numeric::panels::{Feature, Panel, narrowing, panels};
use crate::numeric::small::Matrix;
use ndarray::{Array1, array};
use std::f64::consts::{LN_2, SQRT_2};
use std::sync::Arc;

pub const LAPLACE: NamedPrior =
    NamedPrior::new("laplace", |given| Prior::new(given.components, Laplace { rate: SQRT_2 }));

/// The Γ/b² that stands in for 0.
const LEAST_PRECISION: f64 = 1e-30;

#[derive(Clone, Copy, Debug)]
struct Laplace {
    /// b.
    rate: f64,
}

/// ln(eᵃ + eᵇ).
fn ln_sum(a: f64, b: f64) -> f64 {
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}

impl PriorLaw for Laplace {
    fn mean(&self) -> Array1<f64> {
        array![0.0]
    }

    fn second_moment(&self) -> Matrix {
        array![[self.mean_square()]]
    }

    fn bound(&self) -> f64 {
        f64::INFINITY
    }

    fn sample(&self, uniform: f64, _: &mut dyn FnMut() -> f64, part: &mut [f64]) {
        part[0] = ((2.0 * uniform.min(1.0 - uniform)).ln() / self.rate).copysign(uniform - 0.5);
    }

    fn is_invariant(&self, _: &dyn Fn(&mut [f64])) -> bool {
        true
    }

    fn denoiser(&self, components: usize) -> Result<Arc<dyn Denoiser>, String> {
        OneCoordinate::denoiser(Arc::new(*self), components)
    }

    fn scalar(&self) -> Option<Arc<dyn ScalarPrior>> {
        Some(Arc::new(*self))
    }

    /// z → √(1 − s²)·z + s·N(0, 1), for the normal z that has the same quantile as x.
    fn propose(&self, values: &[f64], step: f64, variates: &mut Variates, proposals: &mut Vec<Proposal>) {
        for &old in values {
            let normal = quantile_of_ln(-self.rate * old.abs() - LN_2).copysign(old);
            let moved = (1.0 - step * step).sqrt() * normal + step * variates.normal();
            let value = ((ln_cdf(-moved.abs()) + LN_2) / self.rate).copysign(moved);
            proposals.push(Proposal { value, is_local: true });
        }
    }
}

impl ScalarPrior for Laplace {
    fn mean_square(&self) -> f64 {
        2.0 / self.rate.powi(2)
    }

    fn tilt(&self, precision: f64) -> Box<dyn TiltedScalar> {
        Box::new(TiltedLaplace::new(self.rate, precision))
    }

    /// Integrates over r = X + noise/√Γ > 0. The information is the entropy of r less that of the noise.
    fn channel_average(&self, precision: f64, variant: usize) -> ScalarAverage {
        let tilted = TiltedLaplace::new(self.rate, precision);
        let (noise, tail) = (tilted.root.recip(), self.rate.recip());
        let kink = Feature { at: 0.0, width: noise };
        let width = |r: f64| narrowing(variant) * kink.panel_width(r).min(noise + 2.0 * tail);
        let (mut mass, mut sums) = (0.0, ScalarAverage::default());
        for (r, weight) in panels(0.0, 9.0 * noise + 45.0 * tail, width).flat_map(Panel::points) {
            let (site, ln_density) = (tilted.site(r * tilted.root.powi(2)), tilted.ln_density(r));
            let weight = weight * ln_density.exp();
            mass += weight;
            sums.overlap += weight * site.mean.powi(2);
            sums.mmse += weight * site.variance;
            sums.information -= weight * (ln_density + noise.ln() + LN_SQRT_TAU + 0.5);
        }
        ScalarAverage { overlap: sums.overlap / mass, mmse: sums.mmse / mass, information: sums.information / mass }
    }

    fn scaled(&self, factor: f64) -> Arc<dyn ScalarPrior> {
        Arc::new(Self { rate: self.rate / factor })
    }
}

/// On each side of 0, ±√Γ·x is a normal variable of mean (±B − b)/√Γ that is cut off at 0.
struct TiltedLaplace {
    rate: f64,
    /// √Γ.
    root: f64,
}

impl TiltedLaplace {
    fn new(rate: f64, precision: f64) -> Self {
        Self { rate, root: precision.max(LEAST_PRECISION * rate * rate).sqrt() }
    }

    /// That of r = B/Γ. Each of the two forms cancels where the other is used.
    fn ln_density(&self, r: f64) -> f64 {
        let Self { rate, root } = *self;
        if root < rate {
            return self.site(r * root * root).ln_mass - 0.5 * (r * root).powi(2) + root.ln() - LN_SQRT_TAU;
        }
        let side = |r: f64| ln_cdf(r * root - rate / root) - rate * r;
        (rate / 2.0).ln() + 0.5 * (rate / root).powi(2) + ln_sum(side(r), side(-r))
    }
}

impl TiltedScalar for TiltedLaplace {
    fn site(&self, field: f64) -> TiltedSite {
        let Self { rate, root } = *self;
        let [above, below] = [field, -field].map(|field| PositivePart::of((field - rate) / root));
        let odds = above.ln_scaled_mass - below.ln_scaled_mass;
        let [up, down] = [-odds, odds].map(|odds| (1.0 + odds.exp()).recip());
        let variance = up * above.variance + down * below.variance + up * down * (above.mean + below.mean).powi(2);
        TiltedSite {
            ln_mass: ln_sum(above.ln_scaled_mass, below.ln_scaled_mass) + (0.5 * rate / root).ln() + LN_SQRT_TAU,
            mean: (up * above.mean - down * below.mean) / root,
            variance: variance / (root * root),
            inclusion: 1.0,
        }
    }
}
