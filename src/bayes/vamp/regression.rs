//! The matrix step of a regression (Schniter, Rangan and Fletcher, arXiv:1612.01186).
//!
//! The labels stand in as an observation p of z = θX with Gaussian noise of variance σ. With δ = Δ/snr,
//!
//! ```text
//! linear   p = y/√snr,   σ = δ
//! others   γ = ∂ω ln Z(y; ω, V + δ),   c = −mean ∂ω γ,   p = ω + γ/c,   σ = 1/c − V
//!          g = (σ + τθθᵀ)⁻¹(p − θr),   e = θᵀg
//! others   ω ← p − g/k,   V ← τh/(αk)                    at the start, ω = θr and V = τ·Eℓ/α
//! ```

use super::estimate::{RegressionStep, SiteAnswers};
use super::iteration::{Answer, Guess, MatrixStep};
use super::learning::{ScalePrior, refit_noise, signal_share};
use crate::bayes::message_passing::{Calibration, Residuals, SIGN_SLACK, added_noise};
use crate::model::channel::OutputDenoiser;
use crate::model::design::{Design, Solution, Target, Variances};
use crate::model::{Channel, ChannelParameters, Derivatives};
use crate::numeric::normal::LN_SQRT_TAU;
use crate::operator::vector::update_all;
use crate::operator::{Buffer, Outcome};
use ndarray::array;
use std::sync::Arc;

/// The snr that stands in for 0.
const LEAST_SNR: f64 = 1e-30;
/// These are in units of the mean square of z. The σ of a linear channel without noise,
const NO_NOISE: f64 = 1e-20;
/// the bounds on that of another, between which p − g/k keeps some digits,
const LEAST_NOISE: f64 = 1e-12;
const LARGEST_NOISE: f64 = 1e6;
/// the least δ that is learned,
const LEAST_LEARNED_NOISE: f64 = 1e-10;
/// and the squared residual that a solve may leave of exact observations.
const ROUNDING: f64 = 1e-12;

/// What VAMP is to find out about the channel.
#[derive(Clone, Copy, Default)]
pub struct ChannelLearning {
    pub learns_noise: bool,
    /// Whether anything at all is learned.
    pub is_learning: bool,
}

/// A channel that is not linear.
struct Labels {
    values: Buffer,
    /// Without the noise Δ, which may be learned.
    denoiser: Arc<dyn OutputDenoiser>,
    /// ω and V.
    omega: Buffer,
    variance: f64,
    /// Σ ln Z(y; ω, V) − Σ ln N(p; ω, V + σ), of the last step.
    ln_excess: f64,
}

pub struct Regression<'a> {
    pub design: &'a dyn Design,
    channel: Channel,
    /// That of z, as first assumed.
    moment: f64,
    labels: Option<Labels>,
    learning: ChannelLearning,
    /// δ.
    pub noise: f64,
    /// p.
    target: Target,
    /// These are of the last step.
    pub variances: Variances,
    pub misfit: f64,
    residuals: Residuals,
}

impl<'a> Regression<'a> {
    /// `labels` is this rank's share, and `moment` the prior's Ω. It fails with the reason if the channel has no
    /// denoiser. Collective.
    pub fn new(
        design: &'a dyn Design,
        channel: &Channel,
        labels: Buffer,
        moment: f64,
        learning: ChannelLearning,
    ) -> Result<Self, String> {
        let ChannelParameters { snr, noise } = channel.properties().parameters;
        let (snr, moment, rows) = (snr.max(LEAST_SNR), moment * design.mean_square(), design.rows());
        let channel = channel.with_parameters(ChannelParameters { snr, noise: 0.0 });
        let (is_linear, gain) = (channel.properties().linear, snr.sqrt());
        let target = design.target(rows.vector(|row| labels[row] / gain)).map_err(|failure| failure.0)?;
        let denoiser = (!is_linear).then(|| channel.denoiser(&array![[moment]])).transpose()?;
        let of_channel =
            |denoiser| Labels { values: labels, denoiser, omega: rows.zeros(), variance: 0.0, ln_excess: 0.0 };
        Ok(Self {
            design,
            channel,
            moment,
            labels: denoiser.map(of_channel),
            learning,
            // A noise of 0 would stay so.
            noise: if learning.learns_noise && noise == 0.0 { 1e-2 * moment } else { noise / snr },
            target,
            variances: Variances { guess: f64::NAN, observation: f64::NAN },
            misfit: f64::NAN,
            residuals: Residuals::default(),
        })
    }

    /// δ, with the noise that keeps some rows near a threshold.
    pub fn effective_noise(&self) -> f64 {
        let has_threshold = self.channel.properties().is_threshold();
        self.noise.max(if has_threshold { added_noise(self.design.rows().n()) * self.moment } else { 0.0 })
    }

    /// For a prior of this Ω.
    fn signal_share(&self, moment: f64) -> f64 {
        signal_share(&self.channel, moment * self.design.mean_square(), self.effective_noise())
    }

    /// `assumed` is the variance of the channel's input.
    fn learn_noise(&mut self, assumed: f64, scores: Residuals, moment: f64, damping: f64) {
        if self.learning.learns_noise {
            let curvature = scores.information.max(0.0) / assumed;
            let noise = refit_noise(self.effective_noise(), scores, curvature, self.signal_share(moment), damping);
            self.noise = noise.max(LEAST_LEARNED_NOISE * self.moment);
        }
    }

    /// Sets p from the labels, and returns σ. Collective.
    fn linearise(&mut self, moment: f64, damping: f64) -> Outcome<f64> {
        let (rows, noise) = (self.design.rows(), self.effective_noise());
        let Some(Labels { values, denoiser, omega, variance, ln_excess }) = &mut self.labels else {
            return Ok(noise.max(NO_NOISE * self.moment));
        };
        let (likelihood, mut p) = (denoiser.likelihood(&array![[*variance + noise]], 0.0), rows.zeros());
        let sums = rows.write_and_sum(&mut p, 3, |first, scores, sums| {
            let mut derivatives = Derivatives::zeros(1);
            for (row, score) in (first..).zip(scores) {
                sums[0] += likelihood(&[values[row]], &[omega[row]], &mut derivatives);
                *score = derivatives.gradient[0];
                sums[1] += *score * *score;
                sums[2] -= derivatives.hessian[[0, 0]];
            }
        });
        drop(likelihood);
        let (count, variance) = (rows.n() as f64, *variance);
        self.residuals = Residuals { squares: sums[1], information: sums[2], count: rows.n() };
        let sigma = (count / sums[2].max(0.0) - variance)
            .clamp(LEAST_NOISE * self.moment, LARGEST_NOISE * (self.moment + noise));
        let spread = variance + sigma;
        *ln_excess = sums[0] + 0.5 * spread * sums[1] + count * (0.5 * spread.ln() + LN_SQRT_TAU);
        update_all(&mut p, omega, move |score, omega| omega + spread * score);
        self.target = self.design.target(p)?;
        self.learn_noise(variance + noise, self.residuals, moment, damping);
        Ok(sigma)
    }
}

impl RegressionStep for Regression<'_> {
    fn site_answers(&self, guess: &[f64]) -> Outcome<Option<SiteAnswers>> {
        let Some(h) = self.design.site_information(self.variances) else { return Ok(None) };
        let mut e = self.design.sites().zeros();
        self.design.solve(&self.target, guess, self.variances, &mut e, None)?;
        Ok(Some(SiteAnswers { h, e }))
    }

    /// It is NaN for exact observations, which may have no density.
    fn ln_evidence(&self) -> f64 {
        if self.noise == 0.0 && self.channel.reveals_exactly() {
            return f64::NAN;
        }
        let rows = self.design.rows().n() as f64;
        let ln_determinant = self.design.ln_gain(self.variances) + rows * self.variances.observation.ln();
        let of_gain = -0.5 * rows * self.channel.properties().parameters.snr.ln();
        self.labels.as_ref().map_or(of_gain, |labels| labels.ln_excess)
            - 0.5 * (self.misfit + ln_determinant)
            - rows * LN_SQRT_TAU
    }
}

impl MatrixStep for Regression<'_> {
    /// So it is for signs. What is learned sets the length in another way.
    fn leaves_the_length_open(&self) -> bool {
        self.channel.is_scale_free() && !self.learning.is_learning
    }

    fn has_memory(&self) -> bool {
        self.labels.is_some()
    }

    fn scale_prior(&self, moment: f64) -> ScalePrior {
        ScalePrior { up: 1.0 - self.signal_share(moment), down: self.signal_share(moment) }
    }

    fn learned_noise(&self) -> Option<f64> {
        self.learning.learns_noise.then(|| self.effective_noise())
    }

    fn begin(&mut self, guess: Guess) -> Outcome<()> {
        if let Some(labels) = &mut self.labels {
            (labels.omega, labels.variance) =
                (self.design.apply(guess.mean)?, guess.variance * self.design.mean_square());
        }
        Ok(())
    }

    fn answer(&mut self, guess: Guess, damping: f64, e: &mut [f64]) -> Outcome<Answer> {
        let (rows, sites) = (self.design.rows(), self.design.sites());
        self.variances = Variances { guess: guess.variance, observation: self.linearise(guess.moment, damping)? };
        let mut scores = self.labels.as_ref().map(|_| rows.zeros());
        let Solution { traces, score_square, misfit } =
            self.design.solve(&self.target, guess.mean, self.variances, e, scores.as_deref_mut())?;
        self.misfit = misfit;
        if let Some((labels, mut fresh)) = self.labels.as_mut().zip(scores) {
            update_all(&mut fresh, &self.target.values, move |g, p| p - g / traces.k);
            update_all(&mut labels.omega, &fresh, move |old, fresh| damping * old + (1.0 - damping) * fresh);
            let variance = guess.variance * traces.h * sites.n() as f64 / (rows.n() as f64 * traces.k);
            labels.variance = damping * labels.variance + (1.0 - damping) * variance;
        } else {
            // Where exact observations are met to rounding, only the step of x is held against its variance.
            let left = self.variances.observation.powi(2) * score_square / rows.n() as f64;
            let (squares, information) = match self.noise == 0.0 && left < ROUNDING * self.moment {
                true => (sites.dot(e, e), sites.n() as f64 * traces.h),
                false => (misfit, rows.n() as f64),
            };
            self.residuals = Residuals { squares, information, count: rows.n() };
            let scores = Residuals { squares: score_square, information: rows.n() as f64 * traces.k, count: rows.n() };
            self.learn_noise(self.noise, scores, guess.moment, damping);
        }
        Ok(Answer { h: traces.h, f: traces.f })
    }

    fn calibration(&self, is_transient: bool) -> Option<Calibration> {
        if self
            .labels
            .as_ref()
            .is_some_and(|labels| Calibration::is_silent(&self.channel, labels.variance, self.moment))
        {
            return Some(Calibration::UNKNOWN);
        }
        let slack = if self.labels.is_some() { SIGN_SLACK } else { 1.0 };
        let may_be_small = self.labels.is_some() || self.noise == 0.0 || self.learning.learns_noise;
        Some(Calibration::judge(self.residuals, slack, may_be_small, is_transient))
    }
}
