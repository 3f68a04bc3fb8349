//! VAMP's state evolution: its loop without vectors, in which v is the MMSE of the prior at Γ + λ.

use super::iteration::{Answer, extrinsic, rescaled_error};
use super::spike;
use crate::bayes::replica::branches::{AmpStart, TAKE_OFF_OVERLAP, oracle_precision};
use crate::bayes::replica::fixed_point::TOLERANCE;
use crate::bayes::replica::structured::{equivalent_noise, linear_noise};
use crate::error::{Error, Result};
use crate::model::design::{DesignLaw, Variances};
use crate::model::noise::NoiseSpectrum;
use crate::model::{Denoisers, LayerInput, Model, Quadrature, Structure};
use crate::progress::check_stop;
use ndarray::array;

/// The steps after which an evolution counts as at rest.
const MOST_STEPS: usize = 5000;

/// The MMSE at t = 0…`steps`. `matrix_step` answers a τ.
fn evolve(
    model: &Model,
    lambda: f64,
    start: AmpStart,
    steps: usize,
    mut matrix_step: impl FnMut(f64) -> Answer,
) -> Result<Vec<f64>> {
    let prior = model.priors[0].law.scalar().ok_or_else(|| Error::input("VAMP takes --rank 1 only"))?;
    let moment = prior.mean_square();
    let mut precision = if start == AmpStart::Informed { oracle_precision(&array![[moment]])[[0, 0]] } else { 0.0 };
    let mmse = |precision: f64| prior.channel_average(precision + lambda, 0).mmse;
    let seed = if start == AmpStart::Spectral { TAKE_OFF_OVERLAP } else { 0.0 };
    let mut errors = vec![(1.0 - seed) * mmse(precision)];
    for step in 0..steps {
        check_stop()?;
        precision = matrix_step(extrinsic(errors[step], precision, moment).1).precision(moment);
        errors.push(mmse(precision));
        // The channel's V and the prior's τ may take turns, so one short step proves nothing.
        if step >= 3 && errors[step - 3..].iter().all(|error| (error - errors[step]).abs() <= TOLERANCE * error) {
            break;
        }
    }
    errors.resize(steps + 1, errors[errors.len() - 1]);
    Ok(errors)
}

fn of_spike(
    model: &Model,
    noise: &NoiseSpectrum,
    degree: usize,
    lambda: f64,
    start: AmpStart,
    steps: usize,
) -> Result<Vec<f64>> {
    noise.check_degree(degree).map_err(Error::input)?;
    let (modes, moment) =
        (noise.polynomials(model.spike_strength(), degree).modes, model.priors[0].second_moment()[[0, 0]]);
    evolve(model, lambda, start, steps, |tau| spike::answer(&modes, rescaled_error(tau, moment) / moment, moment))
}

fn of_regression(model: &Model, law: &DesignLaw, lambda: f64, start: AmpStart, steps: usize) -> Result<Vec<f64>> {
    let (denoisers, layer) = (Denoisers::new(model).map_err(Error::input)?, model.layer(0));
    let (spectrum, moment, quadrature) = (law.spectrum(layer.alpha), denoisers.mean_square(0), Quadrature::new(1, 0));
    // V.
    let mut input_variance = None;
    evolve(model, lambda, start, steps, |tau| {
        let sigma = if layer.channel.properties().linear {
            linear_noise(layer.channel.properties().parameters, moment)
        } else {
            let variance: f64 = input_variance.unwrap_or(tau);
            let input = LayerInput { overlap: &array![[(moment - variance).max(0.0)]], variance: &array![[variance]] };
            equivalent_noise(denoisers.output().average(&quadrature, input).fisher[[0, 0]], variance, moment)
        };
        let traces = spectrum.traces(Variances { guess: tau, observation: sigma });
        input_variance = Some(tau * traces.h / (layer.alpha * traces.k));
        Answer { h: traces.h, f: traces.f }
    })
}

/// The MMSE of VAMP at t = 0…`steps`, under a side channel of this λ.
pub fn errors(model: &Model, lambda: f64, start: AmpStart, steps: usize) -> Result<Vec<f64>> {
    match &model.structure {
        Some(Structure::Noise(noise)) => of_spike(model, noise, noise.degree, lambda, start, steps),
        Some(Structure::Design(law)) => of_regression(model, law, lambda, start, steps),
        None => of_regression(model, &DesignLaw::MarchenkoPastur, lambda, start, steps),
    }
}

/// Where OAMP would end with a polynomial of twice the degree; NaN if the law has too few values for that.
pub fn error_at_double_degree(model: &Model, noise: &NoiseSpectrum, lambda: f64, start: AmpStart) -> Result<f64> {
    match of_spike(model, noise, 2 * noise.degree, lambda, start, MOST_STEPS) {
        Err(error) if !error.is_stop() => Ok(f64::NAN),
        errors => Ok(errors?[MOST_STEPS]),
    }
}
