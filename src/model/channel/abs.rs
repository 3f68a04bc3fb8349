//! y = |v|: real phase retrieval.

use super::glm::Glm;
use super::law::{ChannelProperties, Moments, Named};
use super::response::{Information, LnLikelihood, Nodes, REACH, Response, Survey};
use crate::numeric::normal::{LN_SQRT_TAU, cdf, density};
use crate::numeric::panels::{Feature, Panel, panels};

pub const ABS: Named<Glm> = Named { name: "abs", help: "|v|", build: |given, _| Glm::new(given, Abs) };

/// The V that stands in for none, as for a linear channel.
pub const LEAST_VARIANCE: f64 = 1e-12;

#[derive(Debug)]
struct Abs;

/// The nodes for a positive y that lies near `centre`, and whose law may change quickly near 0.
pub fn positive_outcomes(centre: f64, deviation: f64, nodes: Nodes) -> impl Iterator<Item = (f64, f64)> {
    let origin = Feature { at: 0.0, width: 0.4 * deviation };
    let [start, end] = [-REACH, REACH].map(|side| (centre + side * deviation).max(0.0));
    panels(start, end, move |y| nodes.narrowing * origin.panel_width(y).min(2.0 * deviation)).flat_map(Panel::points)
}

/// The mean of max(v, 0), less max(ω, 0).
pub fn mean_gain(v: Moments) -> f64 {
    let distance = v.mean.abs() / v.variance.sqrt();
    v.variance.sqrt() * (density(distance) - distance * cdf(-distance))
}

pub fn check_magnitude(y: f64) -> Result<(), String> {
    if y >= 0.0 { Ok(()) } else { Err(format!("this channel gives nothing negative, but an observation is {y}")) }
}

impl Response for Abs {
    fn name(&self) -> &'static str {
        ABS.name
    }

    fn properties(&self, plain: ChannelProperties) -> ChannelProperties {
        ChannelProperties { even: true, ..plain }
    }

    fn output(&self, v: f64, _: f64) -> f64 {
        v.abs()
    }

    /// Z = N(y; ω, V) + N(−y; ω, V).
    fn smoothed(&self, y: f64, Moments { mean, variance }: Moments) -> LnLikelihood {
        let odds = (-2.0 * y * mean.abs() / variance).exp();
        let (nearer, further) = (y - mean.abs(), odds / (1.0 + odds));
        LnLikelihood {
            value: odds.ln_1p() - 0.5 * (nearer * nearer / variance + variance.ln()) - LN_SQRT_TAU,
            slope: (y * (y * mean / variance).tanh() - mean) / variance,
            curvature: (4.0 * further * (1.0 - further) * y * y / variance - 1.0) / variance,
        }
    }

    fn information(&self, v: Moments, nodes: Nodes) -> Information {
        Information::over(positive_outcomes(v.mean.abs(), v.variance.sqrt(), nodes), |y| self.smoothed(y, v))
    }

    fn moments(&self, v: Moments) -> Moments {
        let gain = 2.0 * mean_gain(v);
        Moments { mean: v.mean.abs() + gain, variance: v.variance - gain * (2.0 * v.mean.abs() + gain) }
    }

    fn check_label(&self, y: f64) -> Result<(), String> {
        check_magnitude(y)
    }

    fn survey(&self, _: f64) -> Result<Survey, String> {
        Ok(Survey::with_edges(&[0.0], LEAST_VARIANCE))
    }
}
