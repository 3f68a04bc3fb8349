//! Z = E P(y | v) for a smooth and log-concave P, by a rule that starts at the integrand's peak.

use super::law::Moments;
use super::response::{LnLikelihood, ScaledSums};
use crate::elementary::exp;
use crate::numeric::normal::LN_SQRT_TAU;
use crate::numeric::panels::{NODES, panels};
use crate::simd::vectorise;

/// The V that stands in for none. Only a division needs it.
pub const LEAST_VARIANCE: f64 = 1e-14;
/// The rule ends where the integrand has fallen by the exponential of this.
const DEPTH: f64 = 28.0;
const MOST_NEWTON_STEPS: usize = 100;
/// A side takes some ten panels. With more than this the peak has been missed, and Z is NaN.
const MOST_PANELS: usize = 1000;

/// P(y | v) at one y.
pub trait LogConcave {
    /// ln P with its derivatives in v. It should be marked `#[inline(always)]`.
    fn at(&self, v: f64) -> LnLikelihood;

    /// The distance over which ln P is close to a polynomial.
    fn panel_width(&self, v: f64) -> f64;

    /// A v at which ln P has no slope to speak of, or else a slope that is bounded.
    fn calm_point(&self) -> f64;
}

/// The peak of P(y | v)·N(v; ω, V), by Newton's method. Its steps are limited, since the curvature changes.
fn peak(law: &impl LogConcave, Moments { mean, variance }: Moments) -> f64 {
    let calm = law.calm_point();
    let mut v = if variance * law.at(mean).slope.abs() < 1.0 { mean } else { calm };
    for _ in 0..MOST_NEWTON_STEPS {
        let LnLikelihood { slope, curvature, .. } = law.at(v);
        let precision = variance.recip() - curvature;
        let step = (slope - (v - mean) / variance) / precision;
        v += step.clamp(-law.panel_width(v), law.panel_width(v));
        if step * step * precision < 0.01 {
            break;
        }
    }
    v
}

pub fn smoothed(law: &impl LogConcave, prior: Moments) -> LnLikelihood {
    let (centre, deviation) = (peak(law, prior), prior.variance.sqrt());
    let (offset, top) = ((centre - prior.mean) / deviation, law.at(centre));
    // The derivatives of ln Z are moments of (ln P)′ and (ln P)″, or of z = (v − ω)/√V. The first cancel if P is narrower
    // than the Gaussian, and the second if it is wider.
    let is_narrow = -top.curvature * prior.variance > 1.0;
    let (mut sums, mut curvatures) = (ScaledSums::new(top.value - 0.5 * offset * offset), 0.0);
    for end in [f64::NEG_INFINITY, f64::INFINITY] {
        // The panels are in z less its value at the peak.
        let width = |step: f64| {
            let v = centre + deviation * step;
            (2.0 / (1.0 - prior.variance * law.at(v).curvature).sqrt()).min(law.panel_width(v) / deviation)
        };
        for (count, panel) in panels(0.0, end, width).enumerate() {
            if count == MOST_PANELS {
                return LnLikelihood { value: f64::NAN, slope: f64::NAN, curvature: f64::NAN };
            }
            let (mut masses, mut slopes, mut bends) = ([0.0; NODES], [0.0; NODES], [0.0; NODES]);
            vectorise!(for (k, &step) in panel.nodes.iter().enumerate() {
                let here = law.at(centre + deviation * step);
                masses[k] = exp(here.value - top.value - step * (offset + 0.5 * step));
                (slopes[k], bends[k]) = (here.slope, here.curvature);
            });
            for (k, (step, weight)) in panel.points().enumerate() {
                sums.add(weight * masses[k], if is_narrow { step } else { slopes[k] - top.slope });
                curvatures += weight * masses[k] * bends[k];
            }
            let goes_on = masses[NODES - 1] > (-DEPTH).exp();
            if !goes_on {
                break;
            }
        }
    }
    let (value, Moments { mean, variance }) = (sums.ln_mass() - LN_SQRT_TAU, sums.moments());
    if is_narrow {
        LnLikelihood { value, slope: (offset + mean) / deviation, curvature: (variance - 1.0) / prior.variance }
    } else {
        LnLikelihood { value, slope: top.slope + mean, curvature: variance + curvatures / sums.mass }
    }
}
