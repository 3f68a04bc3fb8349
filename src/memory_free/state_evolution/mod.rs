//! State evolution for any non-linearity (Dudeja, Lu and Sen, arXiv:2204.04281, Theorems 1 and 2):
//!
//! ```text
//! f̌ₜ₊₁(x) = fₜ₊₁(x) − x E[Z fₜ₊₁(σₜZ)]/σₜ,    Σₛ₊₁,ₜ₊₁ = σ_ψ² E[f̌ₛ₊₁(Zₛ) f̌ₜ₊₁(Zₜ)]
//! ```
//!
//! The variances come first, since each needs only the one before. The correlations follow, held
//! in a form that stays accurate as they approach ±1.

mod correlation;
mod fluctuation;
mod piecewise;
#[cfg(test)]
mod tests;

use super::nonlinearity::Nonlinearity;
use crate::error::{Error, Result, require};
use crate::parallel::CheckStop;
use crate::progress::{self, Progress};
use crate::setting::choices;
use correlation::Correlation;
use piecewise::{NormalisedFunction, RescaledFunction};
use rayon::prelude::*;

/// The plain form accepts |E[Z f(σZ)]| up to this share of the root mean square of f, which leaves
/// room for constants typed to four digits.
const DIVERGENCE_TOLERANCE: f64 = 1e-3;
/// After σ has shrunk by this factor, a function that cannot be resolved is rounding noise.
const COLLAPSE: f64 = 1e-6;
/// One correlation of a smooth function: 16 Gauss nodes on each of some 16 intervals, in two dimensions.
const FLOPS_PER_CORRELATION: f64 = 256.0 * 256.0 * 60.0;

choices! {
    /// How the iteration keeps its iterates free of memory.
    #[non_exhaustive]
    pub enum Form {
        /// z ← M (f(z) − c z) with c = ⟨f(z), z⟩/‖z‖², for any f
        Projected = "projected",
        /// z ← M f(z), for a divergence-free f
        Plain = "plain",
    }
}

#[expect(clippy::derivable_impls, reason = "`choices!` takes no attribute on a variant")]
impl Default for Form {
    fn default() -> Self {
        Self::Projected
    }
}

/// The first iterate z⁰.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Start {
    /// Independent centred Gaussians with this standard deviation.
    Gaussian(f64),
    /// This value at every site; for the plain form only.
    Constant(f64),
}

/// The limit of the iterates z⁰ … zᵀ as N grows.
#[derive(Clone, Debug)]
pub struct StateEvolution {
    /// Σₛₜ = lim zˢ·zᵗ/N, as (T+1)² values in row-major order.
    pub covariance: Vec<f64>,
    /// Δₜ = lim ‖zᵗ − zᵗ⁻¹‖²/N, which is NaN at t = 0.
    pub step: Vec<f64>,
    /// √N times the standard deviation of one sample's ‖zᵗ‖²/N, relative to Σₜₜ.
    pub fluctuation: Vec<f64>,
}

impl StateEvolution {
    /// Roughly; kinks and jumps take several times as much.
    pub fn flops(iterations: usize) -> f64 {
        FLOPS_PER_CORRELATION * (iterations * (iterations + 1) / 2) as f64
    }

    pub fn new(
        f: &dyn Nonlinearity,
        form: Form,
        start: Start,
        sigma_psi2: f64,
        iterations: usize,
        check_stop: CheckStop,
    ) -> Result<Self> {
        start.check(form)?;
        require!(
            sigma_psi2 > 0.0 && sigma_psi2.is_finite(),
            "Tr M²/N is {sigma_psi2}, but must be positive and finite"
        );
        let (sigmas, functions) = variances(f, form, start, sigma_psi2, iterations, check_stop)?;
        let mut progress = Progress::new("covariances of state evolution", iterations * (iterations + 1) / 2);
        let size = iterations + 1;
        let (mut covariance, mut step) = (vec![0.0; size * size], vec![f64::NAN; size]);
        // The correlations of zᵗ with z⁰ … zᵗ⁻¹.
        let mut row: Vec<Correlation> = Vec::new();
        for (t, &sigma) in sigmas.iter().enumerate() {
            covariance[t * size + t] = sigma * sigma;
            if let Some(last) = t.checked_sub(1) {
                // A row can take long, so a signal cuts it short, and the check then throws it away.
                let mapped = row.par_iter().zip(&functions).map(|(old, earlier)| {
                    if progress::signalled() { *old } else { old.after(earlier, &functions[last]) }
                });
                row = rayon::iter::once(Correlation::NONE).chain(mapped).collect();
                check_stop()?;
                progress.reach(t * (t + 1) / 2);
                step[t] = (sigma - sigmas[last]).powi(2) + sigma * sigmas[last] * row[last].distance();
            }
            for (s, correlation) in row.iter().enumerate() {
                covariance[t * size + s] = sigma * sigmas[s] * correlation.value();
                covariance[s * size + t] = covariance[t * size + s];
            }
        }
        Ok(Self { covariance, step, fluctuation: fluctuation::relative_fluctuations(start, &functions) })
    }

    /// Σₜₜ for each t.
    pub fn variances(&self) -> Vec<f64> {
        self.covariance.iter().copied().step_by(self.step.len() + 1).collect()
    }
}

impl Start {
    /// The checks that need no non-linearity.
    pub(crate) fn check(self, form: Form) -> Result<()> {
        match self {
            Self::Gaussian(sigma) => {
                require!(
                    sigma > 0.0 && (sigma * sigma).is_normal(),
                    "sigma0 must be positive and finite, not {sigma:?}"
                );
            }
            Self::Constant(value) => {
                require!((value * value).is_finite(), "the constant start must be finite, not {value:?}");
                require!(form == Form::Plain, "a constant start needs the plain form (--form plain)");
            }
        }
        Ok(())
    }
}

/// The root mean squares of z⁰ … zᵀ, and f̌₁ … f̌_T.
fn variances<'a>(
    f: &'a dyn Nonlinearity,
    form: Form,
    start: Start,
    sigma_psi2: f64,
    iterations: usize,
    check_stop: CheckStop,
) -> Result<(Vec<f64>, Vec<NormalisedFunction<'a>>)> {
    let (mut centre, mut sigma) = match start {
        Start::Gaussian(sigma) => (0.0, sigma),
        Start::Constant(value) => (value, 0.0),
    };
    let (mut sigmas, mut functions) = (vec![centre.abs() + sigma], Vec::new());
    let mut progress = Progress::new("variances of state evolution", iterations);
    for t in 1..=iterations {
        check_stop()?;
        progress.reach(t - 1);
        let rescaled = RescaledFunction { f, t, centre, sigma };
        let function = match NormalisedFunction::new(rescaled) {
            Ok(function) => function,
            Err(_) if sigma > 0.0 && sigmas.iter().any(|earlier| sigma < COLLAPSE * earlier) => {
                NormalisedFunction::zero(rescaled)
            }
            Err(error) => return Err(failure_at(t, &sigmas, error)),
        };
        if t == 1 && function.norm == 0.0 {
            return Err(Error::input(match start {
                Start::Gaussian(_) => {
                    "the non-linearity is linear at the scale of the start, so every iterate would be 0"
                }
                Start::Constant(_) => "the non-linearity is 0 at the constant start, so every iterate would be 0",
            }));
        }
        if form == Form::Plain {
            require_divergence_free(&function, t, sigma)?;
        }
        (centre, sigma) = (0.0, sigma_psi2.sqrt() * function.norm);
        if !(sigma * sigma).is_finite() {
            return Err(failure_at(t, &sigmas, Error::input("the variance overflows")));
        }
        sigmas.push(sigma);
        functions.push(function);
    }
    Ok((sigmas, functions))
}

fn failure_at(t: usize, sigmas: &[f64], cause: Error) -> Error {
    let (first, last) = (sigmas[0].powi(2), sigmas[t - 1].powi(2));
    let mut message = format!("state evolution fails at t = {t}: {cause}");
    // A mild growth is not to blame for a function that fails at one step.
    if last > 4.0 * first {
        message += &format!(
            ". The variance has grown from {first:.3e} to {last:.3e}: scale the non-linearity down, or run at most {} iterations",
            t - 1
        );
    }
    Error::input(message)
}

fn require_divergence_free(function: &NormalisedFunction, t: usize, sigma: f64) -> Result<()> {
    require!(
        function.slope.abs() <= DIVERGENCE_TOLERANCE * function.norm.hypot(function.slope),
        "the plain form needs a divergence-free non-linearity, but E[Z f(σZ)] = {:.4e} at t = {t}, where σ = {sigma:.4e}. \
         Use the projected form (--form projected), or subtract {:.6e}*x from f at that step",
        function.slope,
        function.slope / sigma
    );
    Ok(())
}
