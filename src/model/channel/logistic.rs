//! y = ±1, with P(y | v) = 1/(1 + e^(−yv)).

use super::glm::Glm;
use super::law::{ChannelProperties, Moments, Named};
use super::log_concave::{self, LEAST_VARIANCE, LogConcave};
use super::response::{Information, LnLikelihood, Nodes, Response, SIGNS, Survey};
use super::signs::check_sign;
use crate::elementary::{exp, ln};
use crate::numeric::normal::cdf;
use crate::numeric::panels::Feature;

pub const LOGISTIC: Named<Glm> =
    Named { name: "logistic", help: "±1, with P(+1) = 1/(1 + e^(−v))", build: |given, _| Glm::new(given, Logistic) };

/// P has its poles at ±iπ.
const KNEE: Feature = Feature { at: 0.0, width: 2.0 };

#[derive(Debug)]
struct Logistic;

struct Label(f64);

impl LogConcave for Label {
    #[inline(always)]
    fn at(&self, v: f64) -> LnLikelihood {
        let (margin, odds) = (self.0 * v, exp(-v.abs()));
        let likelier = (1.0 + odds).recip();
        let (loss, other) = if margin < 0.0 { (margin, likelier) } else { (0.0, odds * likelier) };
        LnLikelihood { value: loss + ln(likelier), slope: self.0 * other, curvature: -odds * likelier * likelier }
    }

    fn panel_width(&self, v: f64) -> f64 {
        KNEE.panel_width(v)
    }

    fn calm_point(&self) -> f64 {
        KNEE.at
    }
}

impl Response for Logistic {
    fn name(&self) -> &'static str {
        LOGISTIC.name
    }

    fn properties(&self, plain: ChannelProperties) -> ChannelProperties {
        ChannelProperties { discrete: true, signs: true, random: true, log_concave: true, ..plain }
    }

    fn output(&self, v: f64, noise: f64) -> f64 {
        if cdf(noise) * (1.0 + (-v).exp()) < 1.0 { 1.0 } else { -1.0 }
    }

    fn ln_probability(&self, y: f64, v: f64) -> f64 {
        Label(y).at(v).value
    }

    fn smoothed(&self, y: f64, v: Moments) -> LnLikelihood {
        log_concave::smoothed(&Label(y), v)
    }

    fn information(&self, v: Moments, _: Nodes) -> Information {
        Information::over(SIGNS, |y| self.smoothed(y, v))
    }

    fn moments(&self, v: Moments) -> Moments {
        Moments::of_sign(self.smoothed(1.0, v).value.exp())
    }

    fn check_label(&self, y: f64) -> Result<(), String> {
        check_sign(y, false)
    }

    fn survey(&self, _: f64) -> Result<Survey, String> {
        Ok(Survey { features: vec![KNEE], least_variance: LEAST_VARIANCE, cost: 5e4 })
    }
}
