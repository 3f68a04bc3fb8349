//! The matrix step of a regression in which each row has a precision of its own. It is expectation propagation over the rows
//! (Minka, UAI 2001), on one rank, with an intercept of flat prior.
//!
//! [`super::regression`] gives all rows one σ, which is right if no direction of x matters more than another. In a table of
//! few columns, the rows near the boundary between two classes tell far more than the others, and the length of x is known
//! far less well than its direction. So here a label stands in as the factor exp(bz − ½wz²) of its own z = θx + intercept:
//!
//! ```text
//! γ = ∂ω ln Z(y; ω, V + δ),   c = −∂ω γ,   w = c/(1 − Vc),   b = wω + γ(1 + Vw)
//! ```
//!
//! ω and V are the mean and the variance of that z under the guess and all other factors. Each step factors a matrix anew,
//! in the coordinates of the space that the rows span.

use super::estimate::{RegressionStep, SiteAnswers};
use super::iteration::{Answer, Guess, MatrixStep};
use super::learning::{ScalePrior, refit_noise, signal_share};
use crate::bayes::message_passing::{Calibration, Residuals, SIGN_SLACK};
use crate::model::channel::{Moments, OutputDenoiser};
use crate::model::{Channel, ChannelParameters, Derivatives};
use crate::numeric::normal::LN_SQRT_TAU;
use crate::operator::{Buffer, Failure, Outcome};
use crate::parallel::blas;
use ndarray::{Array1, Array2, ArrayView1, ArrayViewMut1, Axis, array, concatenate, s};
use ndarray_linalg::{DeterminantC, FactorizeCInto, InverseC, QR, UPLO};
use std::sync::Arc;

/// The precision that stands in for the flat prior of the intercept.
const FLAT: f64 = 1e-10;
/// 1 − Vc keeps some digits above this.
const LEAST_SHARE: f64 = 1e-12;
const LEAST_NOISE: f64 = 1e-8;
/// Threads gain nothing on fewer entries than this.
const THREADED: usize = 1 << 18;

fn singular(_: impl std::error::Error) -> Failure {
    Failure("the rows' precisions differ too much to be factored".into())
}

pub struct RowwiseRegression {
    /// Q, whose orthonormal columns span the rows of θ.
    basis: Array2<f64>,
    /// θQ, and a column of ones.
    features: Array2<f64>,
    labels: Vec<f64>,
    /// These two are without the noise.
    channel: Channel,
    denoiser: Arc<dyn OutputDenoiser>,
    /// δ.
    pub noise: f64,
    learns_noise: bool,
    /// ω and V of each row.
    cavities: Vec<Moments>,
    /// w and b.
    pub precisions: Array1<f64>,
    fields: Array1<f64>,
    /// The law of Qᵀx and the intercept, under the last guess, whose τ this is.
    mean: Array1<f64>,
    covariance: Array2<f64>,
    guess_error: f64,
    ln_evidence: f64,
    residuals: Residuals,
}

impl RowwiseRegression {
    /// The `channel` has the snr 1, and `first` is what is assumed of each z.
    pub fn new(
        design: Array2<f64>,
        labels: Vec<f64>,
        channel: &Channel,
        first: Moments,
        learns_noise: bool,
    ) -> Outcome<Self> {
        let (basis, triangle) = blas::on_its_own_threads(|| design.t().qr()).map_err(singular)?;
        let (properties, rows) = (channel.properties(), labels.len());
        let noiseless = channel.with_parameters(ChannelParameters { snr: 1.0, noise: 0.0 });
        Ok(Self {
            basis,
            features: concatenate![Axis(1), triangle.t(), Array2::ones((rows, 1))],
            labels,
            denoiser: noiseless.denoiser(&array![[first.variance]]).map_err(Failure)?,
            channel: noiseless,
            noise: properties.parameters.noise,
            learns_noise,
            cavities: vec![first; rows],
            precisions: Array1::zeros(rows),
            fields: Array1::zeros(rows),
            mean: Array1::zeros(0),
            covariance: Array2::zeros((0, 0)),
            guess_error: f64::NAN,
            ln_evidence: f64::NAN,
            residuals: Residuals::default(),
        })
    }

    /// Renews w and b. Returns Σ ln Z − Σ ln E exp(bz − ½wz²), for z ~ N(ω, V).
    fn match_moments(&mut self, moment: f64, damping: f64) -> f64 {
        let (mut derivatives, mut ln_excess, mut curvatures) = (Derivatives::zeros(1), 0.0, 0.0);
        self.residuals = Residuals { squares: 0.0, information: 0.0, count: self.labels.len() };
        for (row, &Moments { mean: omega, variance }) in self.cavities.iter().enumerate() {
            let likelihood = self.denoiser.likelihood(&array![[variance + self.noise]], 0.0);
            ln_excess += likelihood(&[self.labels[row]], &[omega], &mut derivatives);
            let (score, curvature) = (derivatives.gradient[0], -derivatives.hessian[[0, 0]]);
            self.residuals.squares += score * score;
            self.residuals.information += curvature;
            curvatures += curvature * curvature;
            let precision = curvature.max(0.0) / (1.0 - variance * curvature.max(0.0)).max(LEAST_SHARE);
            let field = precision * omega + score * (1.0 + variance * precision);
            let (w, b) = (&mut self.precisions[row], &mut self.fields[row]);
            (*w, *b) = (damping * *w + (1.0 - damping) * precision, damping * *b + (1.0 - damping) * field);
            let (growth, pull) = (1.0 + variance * *w, *b - *w * omega);
            ln_excess -= omega * (*b - 0.5 * *w * omega) + 0.5 * (variance * pull * pull / growth - growth.ln());
        }
        if self.learns_noise {
            let share = signal_share(&self.channel, moment, self.noise);
            let noise = refit_noise(self.noise, self.residuals, curvatures, share, damping);
            self.noise = noise.max(LEAST_NOISE);
        }
        ln_excess
    }

    /// Sets the mean, the covariance and the cavities, for a guess with these coordinates. Returns ln E Π exp(bz − ½wz²).
    fn solve(&mut self, coordinates: &Array1<f64>, tau: f64) -> Outcome<f64> {
        let (features, last) = (&self.features, coordinates.len());
        let weighted = features * &self.precisions.sqrt().insert_axis(Axis(1));
        let (mut precision, mut field) = (weighted.t().dot(&weighted), self.fields.dot(features));
        precision
            .diag_mut()
            .indexed_iter_mut()
            .for_each(|(k, entry)| *entry += if k < last { tau.recip() } else { FLAT });
        field.slice_mut(s![..last]).scaled_add(tau.recip(), coordinates);
        let factored = precision.factorizec_into(UPLO::Lower).map_err(singular)?;
        self.covariance = factored.invc().map_err(singular)?;
        (self.mean, self.guess_error) = (self.covariance.dot(&field), tau);
        let (means, variances) =
            (features.dot(&self.mean), (features.dot(&self.covariance) * features).sum_axis(Axis(1)));
        for (row, cavity) in self.cavities.iter_mut().enumerate() {
            let share = (1.0 - self.precisions[row] * variances[row]).max(LEAST_SHARE);
            *cavity = Moments {
                mean: (means[row] - variances[row] * self.fields[row]) / share,
                variance: variances[row] / share,
            };
        }
        let exponent = field.dot(&self.mean) - coordinates.dot(coordinates) / tau;
        Ok(0.5 * (exponent - factored.ln_detc() - last as f64 * tau.ln()) + LN_SQRT_TAU)
    }

    pub fn intercept(&self) -> f64 {
        self.mean[self.basis.ncols()]
    }

    /// The e of the last step, for its r.
    fn direction(&self, guess: &[f64]) -> Array1<f64> {
        let step = &self.mean.slice(s![..-1]) - &ArrayView1::from(guess).dot(&self.basis);
        self.basis.dot(&step) / self.guess_error
    }
}

impl MatrixStep for RowwiseRegression {
    fn leaves_the_length_open(&self) -> bool {
        false
    }

    fn has_memory(&self) -> bool {
        true
    }

    /// The room for the intercept grows with the spread of v, and its flat prior would count that in favour of a larger scale.
    /// The second share takes it back.
    fn scale_prior(&self, moment: f64) -> ScalePrior {
        let share = signal_share(&self.channel, moment, self.noise);
        ScalePrior { up: 1.0 - share, down: 2.0 * share }
    }

    fn learned_noise(&self) -> Option<f64> {
        self.learns_noise.then_some(self.noise)
    }

    fn answer(&mut self, guess: Guess, damping: f64, e: &mut [f64]) -> Outcome<Answer> {
        let (ln_excess, tau) = (self.match_moments(guess.moment, damping), guess.variance);
        let coordinates = ArrayView1::from(guess.mean).dot(&self.basis);
        let (is_large, mut solve) = (self.features.len() > THREADED, || self.solve(&coordinates, tau));
        self.ln_evidence = ln_excess + if is_large { blas::on_its_own_threads(solve) } else { solve() }?;
        ArrayViewMut1::from(&mut *e).assign(&self.direction(guess.mean));
        let (n, spanned) = (e.len() as f64, coordinates.len() as f64);
        let left = self.covariance.diag().slice(s![..-1]).sum() / tau;
        Ok(Answer { h: (spanned - left).max(0.0) / (n * tau), f: (n - spanned + left) / n })
    }

    fn calibration(&self, is_transient: bool) -> Option<Calibration> {
        Some(Calibration::judge(self.residuals, SIGN_SLACK, true, is_transient))
    }
}

impl RegressionStep for RowwiseRegression {
    fn site_answers(&self, guess: &[f64]) -> Outcome<Option<SiteAnswers>> {
        let (basis, tau) = (&self.basis, self.guess_error);
        let gained = basis - &(basis.dot(&self.covariance.slice(s![..-1, ..-1])) / tau);
        let information = ((gained * basis).sum_axis(Axis(1)) / tau).mapv(|h| h.max(0.0));
        let [h, e] = [information, self.direction(guess)].map(|values| Buffer::copy_of(&values.to_vec()));
        Ok(Some(SiteAnswers { h, e }))
    }

    /// The flat prior has the density √rows, as it has for the contrasts of a linear channel.
    fn ln_evidence(&self) -> f64 {
        self.ln_evidence + 0.5 * (self.labels.len() as f64).ln()
    }
}
