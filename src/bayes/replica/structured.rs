//! What a structured matrix tells about the signal, as a function of the error v = Ω − Q (Takahashi and Kabashima,
//! arXiv:2001.02824; Barbier, Camilli, Mondelli and Xu, arXiv:2405.20993).
//!
//! VAMP's matrix step turns a guess of error τ into the precision Γ = h/f, and at a fixed point v = τf. Solving that for τ
//! gives Γ(v). The map on Q that follows has the fixed points and the thresholds of VAMP's own state evolution, and the
//! same form as that of independent entries, so one search for branches serves both. The potential is
//!
//! ```text
//! Φ = i(Γ + λ) + ½ln f + Φ_matrix
//! regression   Φ_matrix = ½E ln(1 + τℓ/σ) + α[Ψ(Ω) − Ψ(Ω − V) − ½ln(1 + V/σ)],   σ = 1/c − V,   V = τh/(αk)
//! spike        Φ_matrix = ½E ln(1 + t(χ − 1)),   t = τ/Ω
//! ```
//!
//! Here c is the channel's Fisher information at the input variance V. For a linear one σ = Δ/snr, and the bracket is 0.

use crate::error::{Error, Result};
use crate::model::design::{DesignSpectrum, Variances};
use crate::model::noise::Modes;
use crate::model::{ChannelParameters, Denoisers, LayerInput, Quadrature, Structure};
use crate::numeric::roots::root_between;
use ndarray::array;

/// σ, V and v stay within this factor of Ω.
const FURTHEST: f64 = 1e30;
/// No fixed point has τ > Ω. A channel that is not linear needs some room above that, for V to be unique.
const LARGEST_GUESS: f64 = 1e6;
/// The share of Q that is added to v if the equations have no noise, so that an exact estimate can be unstable.
const LEAST_ERROR: f64 = 1e-12;
/// An outlier of less overlap than this is as good as none.
const FAINT: f64 = 1e-5;
/// V is found to this share of itself, or of Ω − V.
const TOLERANCE: f64 = 1e-11;

pub enum StructuredObservation {
    Regression(DesignSpectrum),
    Spike(Modes),
}

pub struct Observed {
    /// Γ.
    pub precision: f64,
    /// Φ less the prior's information.
    pub potential: f64,
}

/// σ = 1/c − V: the variance of the Gaussian observation that stands in for a channel.
pub fn equivalent_noise(fisher: f64, variance: f64, moment: f64) -> f64 {
    (fisher.recip() - variance).clamp(moment / FURTHEST, moment * FURTHEST)
}

/// That of a linear channel, Δ/snr, within the same bounds.
pub fn linear_noise(ChannelParameters { snr, noise }: ChannelParameters, moment: f64) -> f64 {
    equivalent_noise(snr / noise.max(f64::MIN_POSITIVE), 0.0, moment)
}

/// The τ up to `largest` at which the increasing function `error_at` gives this error.
fn guess_error(error: f64, largest: f64, error_at: impl Fn(f64) -> f64) -> f64 {
    let excess = |ln_share: f64| (error_at(largest * ln_share.exp()) / error).ln();
    root_between(excess, (0.5 * error / largest).ln(), 0.0).map_or(largest, |ln_share| largest * ln_share.exp())
}

impl StructuredObservation {
    /// `None` for a model of independent entries.
    pub fn new(Denoisers { model, .. }: &Denoisers) -> Result<Option<Self>> {
        Ok(match (&model.structure, model.output()) {
            (Some(Structure::Design(law)), Some(layer)) => Some(Self::Regression(law.spectrum(layer.alpha))),
            (Some(Structure::Noise(noise)), _) => {
                noise.check_degree(noise.degree).map_err(Error::input)?;
                Some(Self::Spike(noise.best_modes(model.spike_strength())))
            }
            _ => None,
        })
    }

    /// `noise_entropy` gives −Ψ(Ω).
    pub fn observe(
        &self,
        denoisers: &Denoisers,
        quadrature: &Quadrature,
        overlap: f64,
        noise_entropy: impl Fn() -> f64,
    ) -> Observed {
        let moment = denoisers.second_moments[0][[0, 0]];
        let error = (moment - overlap).clamp(moment / FURTHEST, moment);
        let spectrum = match self {
            Self::Spike(modes) => return spike(modes, error, moment),
            Self::Regression(spectrum) => spectrum,
        };
        let channel = &denoisers.model.layer(0).channel;
        let error = error + if channel.reveals_exactly() { LEAST_ERROR * overlap } else { 0.0 };
        let variances = |sigma: f64, largest: f64| {
            let at = |guess: f64| Variances { guess, observation: sigma };
            at(guess_error(error, largest, |tau| tau * spectrum.traces(at(tau)).f))
        };
        let (at, of_channel) = if channel.properties().linear {
            (variances(linear_noise(channel.properties().parameters, moment), moment), 0.0)
        } else {
            // It takes ln(V/Ω), and gives what follows from that V, with how far the V that follows is from it.
            let attempt = |ln_share: f64| {
                let (overlap, variance) = (-moment * ln_share.exp_m1(), moment * ln_share.exp());
                let input = LayerInput { overlap: &array![[overlap]], variance: &array![[variance]] };
                let averages = denoisers.output().average(quadrature, input);
                let sigma = equivalent_noise(averages.fisher[[0, 0]], variance, moment);
                let at = variances(sigma, LARGEST_GUESS * moment);
                let traces = spectrum.traces(at);
                let gap = (at.guess * traces.h / (spectrum.alpha * traces.k * variance)).ln();
                let is_met = gap.abs() <= TOLERANCE * overlap / moment + 16.0 * f64::EPSILON;
                (if is_met { 0.0 } else { gap }, (at, averages.entropy - 0.5 * (variance / sigma).ln_1p()))
            };
            let (at, entropy) = settle(attempt, (error / moment).ln());
            (at, spectrum.alpha * (entropy - noise_entropy()))
        };
        let traces = spectrum.traces(at);
        Observed {
            precision: traces.h / traces.f,
            potential: 0.5 * (traces.f.ln() + spectrum.ln_gain(at)) + of_channel,
        }
    }
}

/// What `attempt` gives where its gap vanishes. The search goes from `start` in the direction of the gap, with ever
/// longer steps, and stays below 0.
fn settle<T: Copy>(attempt: impl Fn(f64) -> (f64, T), start: f64) -> T {
    let mut tried: Vec<(f64, (f64, T))> = Vec::new();
    let mut remembered = |place: f64| {
        let earlier = tried.iter().find(|(earlier, _)| *earlier == place).map(|(_, outcome)| *outcome);
        earlier.unwrap_or_else(|| {
            tried.push((place, attempt(place)));
            tried[tried.len() - 1].1
        })
    };
    let (mut place, mut stride) = (start, 1.0);
    loop {
        let gap = remembered(place).0;
        stride *= 2.0;
        let next = (place + stride * gap).clamp(-FURTHEST.ln(), 0.0);
        if next == place || gap.is_nan() {
            return remembered(place).1;
        }
        if let Some(root) = root_between(|place| remembered(place).0, place, next) {
            return remembered(root).1;
        }
        place = next;
    }
}

/// PCA by itself gives the overlap w. Below that, Γ goes down to 0 in proportion to Q. That is so for the semicircle, and it
/// keeps Q = 0 a fixed point, which is unstable once there is an outlier. Its Φ is not known then.
fn spike(modes: &Modes, error: f64, moment: f64) -> Observed {
    let overlap = 1.0 - error / moment;
    if overlap < modes.overlap {
        let is_left = overlap == 0.0 && modes.overlap > FAINT;
        let potential = if is_left { f64::NAN } else { 0.5 * (-modes.overlap).ln_1p() + modes.potential(1.0) };
        return Observed { precision: overlap / (moment * (1.0 - modes.overlap)), potential };
    }
    let t = if overlap == 0.0 { 1.0 } else { guess_error(error / moment, 1.0, |t| relative_error(modes, t)) };
    let f = modes.remaining_share(t);
    Observed { precision: modes.mean_denoiser(t) / (moment * f), potential: 0.5 * f.ln() + modes.potential(t) }
}

/// v/Ω = tf, in whichever form keeps its digits.
fn relative_error(modes: &Modes, t: f64) -> f64 {
    let explained = t * modes.mean_denoiser(t);
    t * if explained < 0.5 { 1.0 - explained } else { modes.remaining_share(t) }
}
