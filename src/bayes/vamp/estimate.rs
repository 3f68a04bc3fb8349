//! What follows from VAMP's last iterate: each site's uncertainty, and the evidence.

use super::iteration::{Answer, MatrixStep, VampState};
use crate::model::prior::TiltedSite;
use crate::operator::{Buffer, Outcome};

/// This rank's share of the last step's hᵢ = [θᵀ(σ + τθθᵀ)⁻¹θ]ᵢᵢ, and of its e.
pub struct SiteAnswers {
    pub h: Buffer,
    pub e: Buffer,
}

/// What the last matrix step of a regression can tell. Both are collective.
pub trait RegressionStep: MatrixStep {
    /// For that step's r. It is `None` if the design does not tell its sites apart.
    fn site_answers(&self, guess: &[f64]) -> Outcome<Option<SiteAnswers>>;

    /// ln P(y) if x were N(r, τ).
    fn ln_evidence(&self) -> f64;
}

/// This rank's share, in the units of X.
pub struct SiteEstimates {
    pub mean: Buffer,
    /// The expected square of the mean's error.
    pub variance: Buffer,
    /// The probability that the coordinate is not 0.
    pub inclusion: Buffer,
    /// The variance of the Gaussian prior that would leave the site as uncertain, in the units of the run's x. It is empty
    /// unless the design tells its sites apart.
    pub stand_in_variance: Vec<f64>,
}

/// A stand-in prior is taken as flat at this many times the mean square of its site.
const WIDEST_STAND_IN: f64 = 100.0;

/// Solves 1/τ + Γ = 1/variance. A site that may or may not be 0 can be less certain than any τ makes it.
fn stand_in_variance(law: &TiltedSite, precision: f64, moment: f64) -> f64 {
    let widest = WIDEST_STAND_IN * (moment + law.variance + law.mean.powi(2));
    (law.variance.recip() - precision).max(widest.recip()).recip()
}

impl SiteEstimates {
    /// VAMP gives all sites one Γ, which is right for a matrix that prefers no site. A column that others nearly repeat is
    /// known far less well. So where the design tells its own hᵢ, a site takes Γᵢ = hᵢ/fᵢ and Bᵢ = (hᵢrᵢ + eᵢ)/fᵢ, which is
    /// exact for a Gaussian prior and a linear channel. Collective.
    pub fn new(state: &VampState, regression: Option<&dyn RegressionStep>) -> Outcome<Self> {
        let VampState { data, prior, precision, field, guess, guess_error, mean, .. } = state;
        let (sites, moment, common) = (data.sites, prior.law.mean_square(), prior.law.tilt(precision + data.lambda));
        let own = regression.map(|step| step.site_answers(guess)).transpose()?.flatten();
        let mut stand_ins = Vec::new();
        let mut tilted = |site: usize| -> TiltedSite {
            let with_side = |field: f64| field + data.side_field().at(site);
            let Some(SiteAnswers { h, e }) = &own else { return common.site(with_side(field[site])) };
            let answer = Answer { h: h[site], f: (1.0 - guess_error * h[site]).max(0.0) };
            let field = answer.gain(moment) * (answer.h * guess[site] + e[site]);
            let law = prior.law.tilt(answer.precision(moment) + data.lambda).site(with_side(field));
            stand_ins.push(stand_in_variance(&law, answer.precision(moment), moment));
            law
        };
        let [mut variance, mut inclusion] = [(); 2].map(|()| sites.zeros());
        for site in 0..mean.len() {
            let law = tilted(site);
            variance[site] = (law.variance + (law.mean - mean[site]).powi(2)) / prior.scale.powi(2);
            inclusion[site] = law.inclusion;
        }
        let (mean, scale) = (&mean[..], prior.scale);
        Ok(Self { mean: sites.vector(|site| mean[site] / scale), variance, inclusion, stand_in_variance: stand_ins })
    }
}

/// ln P(y), with all its constants, given the side channel. It is expectation propagation's
///
/// ```text
/// ln P(y | x ~ N(r, τ)) + Σ ln ζ(Γ + λ, Bᵢ + √λ·Yᵢ)/ζ(λ, √λ·Yᵢ) − Σ ln E[exp(Bᵢx − ½Γx²) | x ~ N(rᵢ, τ)]
/// ```
///
/// which is exact for a Gaussian prior and a linear channel. Collective.
pub fn ln_evidence(state: &VampState, regression: &dyn RegressionStep) -> f64 {
    let VampState { data, prior, precision, field, guess, guess_error: tau, .. } = state;
    let (precision, field, guess, tau) = (*precision, &field[..], &guess[..], *tau);
    let of_side = if data.side.is_some() { data.ln_mass(&*prior.law, 0.0, 0.0, field) } else { 0.0 };
    let growth = 1.0 + tau * precision;
    let exponent = |site: usize| {
        (field[site] * (tau * field[site] + 2.0 * guess[site]) - precision * guess[site].powi(2)) / growth
    };
    let of_guess = 0.5 * (data.sites.sum(|block| block.map(exponent).sum()) - data.sites.n() as f64 * growth.ln());
    regression.ln_evidence() + data.ln_mass(&*prior.law, precision, 1.0, field) - of_side - of_guess
}
