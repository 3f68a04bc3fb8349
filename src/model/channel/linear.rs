//! y = v. All its tilted laws are Gaussian.

use super::law::*;
use super::preactivation::Preactivation;
use crate::model::averages::{Denoised, Quadrature};
use crate::model::energy::Energy;
use crate::model::prior::Prior;
use crate::model::tilted::{Derivatives, Shrinkage, dot, half_form, row_times};
use crate::numeric::normal::LN_SQRT_TAU;
use crate::numeric::small::{Matrix, inner, inverse, ln_det, symmetric_part, trace};
use crate::operator::vector::sum_of;
use std::sync::Arc;

pub const LINEAR: Named<Linear> = Named { name: "linear", help: "", build: Linear };

/// The noise, as a share of the signal's variance, that stands in for none in a denoiser.
const LEAST_NOISE: f64 = 1e-12;

#[derive(Clone, Debug, PartialEq)]
pub struct Linear(pub ChannelParameters);

impl ChannelLaw for Linear {
    fn parameters(&self) -> ChannelParameters {
        self.0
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

    fn is_discrete(&self) -> bool {
        false
    }

    fn check_label(&self, _: f64) -> Result<(), String> {
        Ok(())
    }

    fn is_log_concave(&self) -> bool {
        self.0.noise > 0.0
    }

    fn is_linear(&self) -> bool {
        true
    }

    fn denoiser(&self, moment: &Matrix) -> Result<Arc<dyn OutputDenoiser>, String> {
        Ok(Arc::new(LinearLayer(Preactivation::new(self.0, moment).with_least_noise(LEAST_NOISE))))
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
        Ok(Arc::new(LinearLayer(Preactivation::new(self.0, moment).with_least_noise(LEAST_NOISE))))
    }
}

#[derive(Clone)]
pub struct LinearLayer(pub Preactivation);

impl OutputDenoiser for LinearLayer {
    fn likelihood(&self, variance: &Matrix, _: f64) -> Box<dyn Likelihood> {
        let spread = self.0.spread(variance);
        let precision = inverse(&spread);
        let ln_normaliser = -0.5 * ln_det(&spread) - variance.nrows() as f64 * LN_SQRT_TAU;
        let hessian = -self.0.amplify(&precision);
        Box::new(GaussianLikelihood { gain: self.0.gain.to_vec(), precision, hessian, ln_normaliser })
    }

    fn average(&self, _: &Quadrature, _: &Matrix, variance: &Matrix) -> OutputAverages {
        let spread = self.0.spread(variance);
        let fisher = self.0.amplify(&inverse(&spread));
        OutputAverages { fisher, entropy: 0.5 * ln_det(&spread), error: trace(&spread) }
    }

    fn signal_energy(&self, _: f64, moment: &Matrix) -> f64 {
        -0.5 * inner(&self.0.amplify(moment), &inverse(&self.0.noise))
    }
}

struct GaussianLikelihood {
    gain: Vec<f64>,
    /// N⁻¹.
    precision: Matrix,
    hessian: Matrix,
    ln_normaliser: f64,
}

impl Likelihood for GaussianLikelihood {
    fn at(&self, y: &[f64], omega: &[f64], out: &mut Derivatives) -> f64 {
        let residual: Vec<f64> = (0..omega.len()).map(|k| y[k] - self.gain[k] * omega[k]).collect();
        (0..omega.len()).for_each(|k| out.gradient[k] = self.gain[k] * row_times(&self.precision, k, &residual));
        out.hessian.assign(&self.hessian);
        self.ln_normaliser - half_form(&self.precision, &residual)
    }
}

impl HiddenDenoiser for LinearLayer {
    fn second_moment(&self, moment: &Matrix) -> Matrix {
        self.0.spread(moment)
    }

    fn linearised(&self, _: &Matrix) -> Arc<dyn HiddenDenoiser> {
        Arc::new(self.clone())
    }

    fn tilted(&self, precision: &Matrix, variance: &Matrix, _: f64) -> Box<dyn TiltedLayer> {
        let shrinkage = Shrinkage::new(&self.0.spread(variance), precision);
        let hessian = -self.0.amplify(&symmetric_part(&precision.dot(&shrinkage.factor)));
        Box::new(TiltedLinear { gain: self.0.gain.to_vec(), precision: precision.clone(), shrinkage, hessian })
    }

    fn average(&self, _: &Quadrature, state: LayerState) -> (Denoised, Matrix) {
        let spread = self.0.spread(state.variance);
        let shrinkage = Shrinkage::new(&spread, state.precision);
        let passed = symmetric_part(&state.precision.dot(&shrinkage.factor));
        let overlap = self.0.amplify(state.overlap) + spread.dot(&passed).dot(&spread);
        (Denoised { overlap, information: shrinkage.information }, self.0.amplify(&passed))
    }
}

struct TiltedLinear {
    gain: Vec<f64>,
    /// A.
    precision: Matrix,
    shrinkage: Shrinkage,
    hessian: Matrix,
}

impl TiltedLayer for TiltedLinear {
    fn at(&self, field: &[f64], omega: &[f64], own: &mut Derivatives, input: &mut Derivatives) -> f64 {
        let Self { gain, precision, shrinkage, hessian } = self;
        let coordinates = || 0..omega.len();
        let mean: Vec<f64> = coordinates().map(|k| gain[k] * omega[k]).collect();
        let residual: Vec<f64> = coordinates().map(|k| field[k] - row_times(precision, k, &mean)).collect();
        for k in coordinates() {
            own.gradient[k] = mean[k] + row_times(&shrinkage.covariance, k, &residual);
            let pull: f64 = coordinates().map(|l| shrinkage.factor[[l, k]] * residual[l]).sum();
            input.gradient[k] = gain[k] * pull;
        }
        own.hessian.assign(&shrinkage.covariance);
        input.hessian.assign(hessian);
        dot(field, &mean) - half_form(precision, &mean) + half_form(&shrinkage.covariance, &residual)
            - shrinkage.information
    }
}
