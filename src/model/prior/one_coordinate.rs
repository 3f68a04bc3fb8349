//! A scalar law as the denoiser of a row, which AMP and the replica theory take.

use super::law::{Denoiser, TiltedPrior};
use super::scalar::{ScalarAverage, ScalarPrior, TiltedScalar};
use crate::model::averages::{Denoised, DenoisingSums, Quadrature};
use crate::model::tilted::Derivatives;
use crate::numeric::small::Matrix;
use ndarray::array;
use std::sync::Arc;

pub struct OneCoordinate(Arc<dyn ScalarPrior>);

impl OneCoordinate {
    pub fn denoiser(law: Arc<dyn ScalarPrior>, components: usize) -> Result<Arc<dyn Denoiser>, String> {
        if components > 1 {
            return Err("the tilted moments of this prior are known for --rank 1 only".into());
        }
        Ok(Arc::new(Self(law)))
    }
}

impl Denoiser for OneCoordinate {
    fn tilted(&self, precision: &Matrix) -> Box<dyn TiltedPrior> {
        Box::new(self.0.tilt(precision[[0, 0]]))
    }

    fn average(&self, quadrature: &Quadrature, moment: &Matrix, precision: &Matrix) -> Denoised {
        let ScalarAverage { overlap, mmse, information } =
            self.0.channel_average(precision[[0, 0]].max(0.0), quadrature.variant);
        DenoisingSums { overlap: array![[overlap]], error: array![[mmse]], information }.balanced(moment)
    }

    fn average_cost(&self, _: &Quadrature) -> usize {
        2000 + 50 * self.0.components().len()
    }
}

impl TiltedPrior for Box<dyn TiltedScalar> {
    fn at(&mut self, field: &[f64], out: &mut Derivatives) -> f64 {
        let site = self.site(field[0]);
        (out.gradient[0], out.hessian[[0, 0]]) = (site.mean, site.variance);
        site.ln_mass
    }

    fn ln_mass(&mut self, field: &[f64]) -> f64 {
        self.site(field[0]).ln_mass
    }
}
