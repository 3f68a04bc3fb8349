//! y = max(v, 0): a censored observation.

use super::abs::{LEAST_VARIANCE, check_magnitude, mean_gain, positive_outcomes};
use super::glm::Glm;
use super::law::{ChannelProperties, Moments, Named};
use super::response::{Information, LnLikelihood, Nodes, Response, Survey};
use crate::numeric::normal::{LN_SQRT_TAU, PositivePart, cdf, ln_cdf, ln_cdf_derivatives};

pub const RELU: Named<Glm> = Named { name: "relu", help: "max(v, 0)", build: |given, _| Glm::new(given, Relu) };

#[derive(Debug)]
struct Relu;

impl Response for Relu {
    fn name(&self) -> &'static str {
        RELU.name
    }

    fn properties(&self, plain: ChannelProperties) -> ChannelProperties {
        ChannelProperties { revealed_share: 0.5, log_concave: plain.parameters.noise > 0.0, ..plain }
    }

    fn output(&self, v: f64, _: f64) -> f64 {
        v.max(0.0)
    }

    /// Z = Φ(−ω/√V) at y = 0, and N(y; ω, V) above.
    fn smoothed(&self, y: f64, Moments { mean, variance }: Moments) -> LnLikelihood {
        if y > 0.0 {
            let value = -0.5 * ((y - mean).powi(2) / variance + variance.ln()) - LN_SQRT_TAU;
            return LnLikelihood { value, slope: (y - mean) / variance, curvature: -variance.recip() };
        }
        let distance = -mean / variance.sqrt();
        let (slope, bend) = ln_cdf_derivatives(distance);
        LnLikelihood { value: ln_cdf(distance), slope: -slope / variance.sqrt(), curvature: -bend / variance }
    }

    fn information(&self, v: Moments, nodes: Nodes) -> Information {
        let outcomes = positive_outcomes(v.mean, v.variance.sqrt(), nodes).chain([(0.0, 1.0)]);
        Information::over(outcomes, |y| self.smoothed(y, v))
    }

    fn moments(&self, v: Moments) -> Moments {
        let distance = v.mean / v.variance.sqrt();
        let part = PositivePart::of(distance);
        let variance = v.variance * cdf(distance) * (part.variance + cdf(-distance) * part.mean.powi(2));
        Moments { mean: v.mean.max(0.0) + mean_gain(v), variance }
    }

    fn check_label(&self, y: f64) -> Result<(), String> {
        check_magnitude(y)
    }

    fn survey(&self, _: f64) -> Result<Survey, String> {
        Ok(Survey::with_edges(&[0.0], LEAST_VARIANCE))
    }
}
