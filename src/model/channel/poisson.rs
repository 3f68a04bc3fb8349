//! y is a Poisson count of mean e^v.

use super::glm::Glm;
use super::law::{ChannelProperties, Moments, Named};
use super::log_concave::{self, LEAST_VARIANCE, LogConcave};
use super::response::{Information, LnLikelihood, Nodes, REACH, Response, Survey};
use crate::elementary::exp;
use crate::numeric::normal::{LN_SQRT_TAU, cdf};
use crate::numeric::panels::{Feature, Panel, panels};

pub const POISSON: Named<Glm> =
    Named { name: "poisson", help: "A count of mean e^v", build: |given, _| Glm::new(given, Poisson) };

/// With a larger variance of v, counts would pass 2⁵³, up to which a double holds whole numbers.
const MOST_VARIANCE: f64 = 25.0;
const LARGEST_COUNT: f64 = (1u64 << 53) as f64;
/// Above this mean, the expansion of the quantile gives the wrong count less than once in 10⁷ draws.
const LARGE_MEAN: f64 = 1e6;
/// A sum over the counts hands over to an integral near this count, by a normal distribution function of this width.
/// For a smooth term the two then differ by about exp(−2π²·width²).
const HANDOVER: Feature = Feature { at: 9.0, width: 1.2 };

#[derive(Debug)]
struct Poisson;

/// With d = v − ln y, ln P = y(1 + d − eᵈ) + its peak, in which nothing large cancels.
struct Count {
    y: f64,
    /// max(y, 1), with its logarithm.
    unit: f64,
    ln_unit: f64,
    ln_peak: f64,
}

impl Count {
    fn new(y: f64) -> Self {
        let (unit, ln_unit) = (y.max(1.0), y.max(1.0).ln());
        let ln_peak = match y {
            ..1e3 => y * ln_unit - unit - libm::lgamma(y + 1.0),
            // Stirling's series.
            _ => -0.5 * ln_unit - LN_SQRT_TAU - (1.0 - (30.0 * y * y).recip()) / (12.0 * y),
        };
        Self { y, unit, ln_unit, ln_peak }
    }
}

impl LogConcave for Count {
    #[inline(always)]
    fn at(&self, v: f64) -> LnLikelihood {
        let d = v - self.ln_unit;
        let ratio = exp(if d < 600.0 { d } else { 600.0 });
        let series = d * d * (0.5 + d * (1.0 / 6.0 + d * (1.0 / 24.0 + d / 120.0)));
        let excess = if d.abs() < 3e-3 { series } else { ratio - 1.0 - d };
        let value = self.ln_peak - self.unit * excess + (self.y - self.unit) * d;
        LnLikelihood { value, slope: self.y - self.unit * ratio, curvature: -self.unit * ratio }
    }

    /// Far below the count, e^v no longer matters.
    fn panel_width(&self, v: f64) -> f64 {
        (-0.5 * v).max(1.5)
    }

    fn calm_point(&self) -> f64 {
        self.ln_unit
    }
}

impl Response for Poisson {
    fn name(&self) -> &'static str {
        POISSON.name
    }

    fn properties(&self, plain: ChannelProperties) -> ChannelProperties {
        ChannelProperties { discrete: true, random: true, log_concave: true, ..plain }
    }

    /// The count at the quantile of `noise`. That of a large mean is by Giles (ACM TOMS 42, 7, equation 2.2).
    fn output(&self, v: f64, noise: f64) -> f64 {
        let (mean, root) = (v.exp(), (0.5 * v).exp());
        if mean > LARGE_MEAN || mean.is_nan() {
            let square = noise * noise;
            return (mean + root * noise + (2.0 + square) / 6.0 - noise * (2.0 + square) / (72.0 * root)).floor();
        }
        let mut count = (mean - 9.0 * root).floor().max(0.0);
        let (mut probability, mut left) = (self.ln_probability(count, v).exp(), cdf(noise));
        while left > probability && probability > 0.0 {
            (left, count) = (left - probability, count + 1.0);
            probability *= mean / count;
        }
        count
    }

    fn ln_probability(&self, y: f64, v: f64) -> f64 {
        Count::new(y).at(v).value
    }

    fn smoothed(&self, y: f64, v: Moments) -> LnLikelihood {
        log_concave::smoothed(&Count::new(y), v)
    }

    fn information(&self, v: Moments, nodes: Nodes) -> Information {
        let [least, most] = [-REACH, REACH].map(|side| (v.mean + side * v.variance.sqrt()).exp());
        let (least, most) = (least - REACH * least.sqrt(), most + REACH * most.sqrt() + 12.0);
        let summed_share = |y: f64| cdf((HANDOVER.at - y) / HANDOVER.width);
        let counts = (0..=2 * HANDOVER.at as u32).map(f64::from).filter(|y| (least..most).contains(y));
        // The rest is an integral over ln y, in which Z has the variance V + 1/y.
        let width = |ln_y: f64| {
            let y = ln_y.exp();
            let for_handover = if y < 2.0 * HANDOVER.at { (2.5 * HANDOVER.width / y).ln_1p() } else { f64::MAX };
            nodes.narrowing * (2.0 * (v.variance + y.recip()).sqrt()).min(for_handover)
        };
        let large = panels(least.max(1.0).ln(), most.ln(), width).flat_map(Panel::points);
        let large = large.map(|(ln_y, weight)| (ln_y.exp(), weight * ln_y.exp() * (1.0 - summed_share(ln_y.exp()))));
        Information::over(counts.map(|y| (y, summed_share(y))).chain(large), |y| self.smoothed(y, v))
    }

    fn moments(&self, v: Moments) -> Moments {
        let mean = (v.mean + 0.5 * v.variance).exp();
        Moments { mean, variance: mean + mean * mean * v.variance.exp_m1() }
    }

    fn check_label(&self, y: f64) -> Result<(), String> {
        let is_count = (0.0..=LARGEST_COUNT).contains(&y) && y.fract() == 0.0;
        if is_count {
            Ok(())
        } else {
            Err(format!("the counts must be whole numbers from 0 to 2⁵³, but one is {y}"))
        }
    }

    fn check_range(&self, deviation: f64) -> Result<(), String> {
        match deviation * deviation {
            ..=MOST_VARIANCE => Ok(()),
            variance => Err(format!(
                "v has the variance {variance:.3e}, and above {MOST_VARIANCE} Poisson counts overflow; lower --snr or --noise"
            )),
        }
    }

    fn survey(&self, _: f64) -> Result<Survey, String> {
        Ok(Survey { features: vec![Feature { at: 1.0, width: 1.5 }], least_variance: LEAST_VARIANCE, cost: 1e6 })
    }
}
