//! y = v. The law of v is its own denoiser, and all its tilted laws are Gaussian.

use super::law::*;
use super::preactivation::Preactivation;
use crate::model::averages::{Denoised, Quadrature};
use crate::model::energy::Energy;
use crate::model::prior::Prior;
use crate::model::tilted::{Shrinkage, dot, half_form, row_times};
use crate::numeric::normal::LN_SQRT_TAU;
use crate::numeric::small::{Matrix, inner, inverse, ln_det, symmetric_part, trace};
use crate::operator::vector::sum_of;
use std::sync::Arc;

pub const LINEAR: Named<Linear> = Named { name: "linear", help: "", build: |given, _| Linear(given) };

/// The noise, as a share of the signal's variance, that stands in for none in a denoiser.
const LEAST_NOISE: f64 = 1e-12;

#[derive(Clone, Debug, PartialEq)]
pub struct Linear(pub ChannelParameters);

impl ChannelLaw for Linear {
    fn name(&self) -> &'static str {
        LINEAR.name
    }

    fn properties(&self) -> ChannelProperties {
        ChannelProperties { log_concave: self.0.noise > 0.0, linear: true, ..ChannelProperties::plain(self.0) }
    }

    fn with_parameters(&self, parameters: ChannelParameters) -> Self {
        Self(parameters)
    }

    fn output_moments(&self, z: Moments) -> Moments {
        self.0.preactivation(z)
    }

    #[inline(always)]
    fn activation(&self, v: f64) -> f64 {
        v
    }

    #[inline(always)]
    fn energy(&self, y: &[f64], z: &[f64]) -> Energy {
        let gain = self.0.snr.sqrt();
        Energy::soft(gain / self.0.noise * sum_of(y, z, |y, z| z * (0.5 * gain * z - y)))
    }

    fn check_label(&self, _: f64) -> Result<(), String> {
        Ok(())
    }

    fn denoiser(&self, moment: &Matrix) -> Result<Arc<dyn OutputDenoiser>, String> {
        Ok(Arc::new(Preactivation::new(self.0, moment.nrows()).with_least_noise(LEAST_NOISE, moment)))
    }

    fn as_hidden(&self) -> Option<&dyn HiddenChannel> {
        Some(self)
    }
}

impl HiddenChannel for Linear {
    fn reference_prior(&self, components: usize) -> Prior {
        Prior::gaussian(components)
    }

    fn energy_offset(&self, values: &[f64]) -> f64 {
        values.iter().map(|x| 0.5 * (x * x * (self.0.noise.recip() - 1.0) + self.0.noise.ln())).sum()
    }

    fn hidden_denoiser(&self, moment: &Matrix) -> Result<Arc<dyn HiddenDenoiser>, String> {
        Ok(Arc::new(Preactivation::new(self.0, moment.nrows()).with_least_noise(LEAST_NOISE, moment)))
    }
}

impl OutputDenoiser for Preactivation {
    fn likelihood(&self, variance: &Matrix, _: f64) -> Likelihood<'_> {
        let spread = self.spread(variance);
        let precision = inverse(&spread);
        let ln_normaliser = -0.5 * ln_det(&spread) - variance.nrows() as f64 * LN_SQRT_TAU;
        let hessian = -self.amplify(&precision);
        let gain = &self.gain;
        Box::new(move |y, omega, out| {
            let residual: Vec<f64> = (0..omega.len()).map(|k| y[k] - gain[k] * omega[k]).collect();
            (0..omega.len()).for_each(|k| out.gradient[k] = gain[k] * row_times(&precision, k, &residual));
            out.hessian.assign(&hessian);
            ln_normaliser - half_form(&precision, &residual)
        })
    }

    fn average(&self, _: &Quadrature, input: LayerInput) -> OutputAverages {
        let spread = self.spread(input.variance);
        let fisher = self.amplify(&inverse(&spread));
        OutputAverages { fisher, entropy: 0.5 * ln_det(&spread), error: trace(&spread) }
    }

    fn average_cost(&self) -> f64 {
        0.0
    }

    fn signal_energy(&self, _: f64, moment: &Matrix) -> f64 {
        -0.5 * inner(&self.amplify(moment), &inverse(&self.noise))
    }
}

impl HiddenDenoiser for Preactivation {
    fn second_moment(&self, moment: &Matrix) -> Matrix {
        self.spread(moment)
    }

    fn linearised(&self, _: &Matrix) -> Arc<dyn HiddenDenoiser> {
        Arc::new(self.clone())
    }

    fn tilted(&self, precision: &Matrix, variance: &Matrix, _: f64) -> TiltedLayer<'_> {
        let shrinkage = Shrinkage::new(&self.spread(variance), precision);
        let hessian = -self.amplify(&symmetric_part(&precision.dot(&shrinkage.factor)));
        let gain = &self.gain;
        let precision = precision.clone();
        Box::new(move |field, omega, own, input| {
            let coordinates = || 0..omega.len();
            let mean: Vec<f64> = coordinates().map(|k| gain[k] * omega[k]).collect();
            let residual: Vec<f64> = coordinates().map(|k| field[k] - row_times(&precision, k, &mean)).collect();
            for k in coordinates() {
                own.gradient[k] = mean[k] + row_times(&shrinkage.covariance, k, &residual);
                let pull: f64 = coordinates().map(|l| shrinkage.factor[[l, k]] * residual[l]).sum();
                input.gradient[k] = gain[k] * pull;
            }
            own.hessian.assign(&shrinkage.covariance);
            input.hessian.assign(&hessian);
            dot(field, &mean) - half_form(&precision, &mean) + half_form(&shrinkage.covariance, &residual)
                - shrinkage.information
        })
    }

    fn average(&self, _: &Quadrature, input: LayerInput, precision: &Matrix) -> (Denoised, Matrix) {
        let spread = self.spread(input.variance);
        let shrinkage = Shrinkage::new(&spread, precision);
        let passed = symmetric_part(&precision.dot(&shrinkage.factor));
        let overlap = self.amplify(input.overlap) + spread.dot(&passed).dot(&spread);
        (Denoised { overlap, information: shrinkage.information }, self.amplify(&passed))
    }
}
