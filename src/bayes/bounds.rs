//! The upper bounds of Barbier (arXiv:1904.02808), and the conditions under which they hold.

use crate::model::{Model, SideChannel};
use crate::numeric::fit::{NORMAL_95, PowerLaw};

/// A slope is above its bound if it exceeds it by this many standard errors.
const EXCESS_LIMIT: f64 = 4.0;

/// What the bounds depend on at one size.
pub struct Premises {
    /// sₙ.
    pub side_scale: f64,
    /// The least S such that the studied blocks lie in [−S, S]^K.
    pub prior_bound: f64,
    /// S²(2K + 1)K²sₙ for each perturbed row, per n. NaN unless it is finite and λ/sₙ lies in D_K.
    pub lemma_3_bound: f64,
}

impl Premises {
    /// `n` is `None` if there is no size, or if the instances may bring a side channel of their own.
    pub fn new(model: &Model, side: &SideChannel, n: Option<usize>) -> Self {
        let components = model.components() as f64;
        let side_scale = n.map_or(f64::NAN, |n| side.scale(n));
        let rows: f64 = model.ratios[model.studied()].iter().sum();
        let bound = rows * model.bound().powi(2) * (2.0 * components + 1.0) * components * components * side_scale;
        let lemma_3_bound = if bound.is_finite() && side.shape.is_none() { bound } else { f64::NAN };
        Self { side_scale, prior_bound: model.bound(), lemma_3_bound }
    }
}

/// A fluctuation is at most C·(sₙ^`side_power`·n)^(−`rate`), given that sₙ → 0 and sₙ^`side_power`·n → ∞.
#[derive(Clone, Copy)]
pub struct Bound {
    side_power: f64,
    rate: f64,
}

/// Runs of one model at several sizes, with sₙ = c·n^(−γ).
pub struct SizeSeries {
    /// c.
    pub side_strength: f64,
    /// γ.
    pub side_exponent: f64,
    /// Whether λ/sₙ is drawn from D_K.
    pub lambda_is_random: bool,
    /// Whether the posterior is that of the model of the data.
    pub matched: bool,
    pub signal_is_bounded: bool,
}

/// The slope of a fluctuation's logarithm against ln n, beside that of its bound.
pub struct Slope {
    /// NaN without a fit.
    pub measured: f64,
    pub stderr: f64,
    pub bound: f64,
    /// Whether the series meets the bound's conditions.
    pub applies: bool,
}

impl Slope {
    pub fn exceeds_its_bound(&self) -> bool {
        self.applies && self.measured > self.bound + EXCESS_LIMIT * self.stderr
    }
}

impl Bound {
    /// On Var F.
    pub const HYPOTHESIS_2: Self = Self { side_power: 0.0, rate: 1.0 };
    /// On the thermal fluctuations of Q.
    pub const THEOREM_4: Self = Self { side_power: 1.0, rate: 0.5 };
    /// On the total fluctuation of Q.
    pub const THEOREM_5: Self = Self { side_power: 4.0, rate: 1.0 / 6.0 };
    /// On the thermal fluctuation of L.
    pub const PROPOSITION_6_THERMAL: Self = Self { side_power: 1.0, rate: 1.0 };
    /// On the total fluctuation of L.
    pub const PROPOSITION_6_TOTAL: Self = Self { side_power: 4.0, rate: 1.0 / 3.0 };

    /// If not, it asks nothing of sₙ, and concerns the whole model and no one block.
    pub fn needs_side_channel(self) -> bool {
        self.side_power > 0.0
    }

    /// Why the bound does not cover the series; `None` if it does.
    pub fn objection(self, series: &SizeSeries) -> Option<&'static str> {
        let objections = [
            (!series.matched, "the posterior has the wrong snr"),
            (series.side_strength == 0.0, "there is no side channel"),
            (!series.signal_is_bounded, "the signal is unbounded"),
            (!series.lambda_is_random, "λ is fixed, and the bounds average over it"),
            (series.side_exponent == 0.0, "sₙ is constant, and they need sₙ → 0 (--side-exponent)"),
            (self.side_power * series.side_exponent >= 1.0, "sₙ falls too fast"),
        ];
        objections.into_iter().find(|(raised, _)| *raised && self.needs_side_channel()).map(|(_, objection)| objection)
    }

    /// Against n on logarithmic axes, for sₙ = c·n^(−γ). NaN if the bound is infinite for want of a side channel.
    pub fn slope(self, side_strength: f64, side_exponent: f64) -> f64 {
        let is_finite = side_strength > 0.0 || !self.needs_side_channel();
        if is_finite { -self.rate * (1.0 - self.side_power * side_exponent) } else { f64::NAN }
    }

    /// `fit` is the power law through the measured fluctuations.
    pub fn compare(self, series: &SizeSeries, fit: Option<PowerLaw>) -> Slope {
        Slope {
            measured: fit.map_or(f64::NAN, |line| line.slope),
            stderr: fit.map_or(f64::NAN, |line| line.half_width / NORMAL_95),
            bound: self.slope(series.side_strength, series.side_exponent),
            applies: self.objection(series).is_none(),
        }
    }
}
