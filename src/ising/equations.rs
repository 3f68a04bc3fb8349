//! The TAP equations with the Onsager term V = βR(β(1 − q*)) of the theory (Dudeja, Lu and Sen, arXiv:2204.04281).

use super::model::{IsingModel, OnsagerCorrection, Solution, respond};
use super::theory::TapTheory;
use crate::ensemble::SpectralLaw;
use crate::operator::vector::{for_each_block, update};
use crate::operator::{Diagonal, Outcome};
use crate::random::Key;

/// The first Lanczos steps for the lowest curvature.
pub const CURVATURE_STEPS: usize = 100;

/// Methods that return a number are collective.
pub struct TapEquations<'a> {
    pub model: IsingModel<'a>,
    pub theory: &'a TapTheory,
}

impl TapEquations<'_> {
    pub fn onsager(&self) -> Diagonal {
        Diagonal::Constant(self.theory.reaction)
    }

    /// g(z) = (m/(1 − q) − z)/s, which is divergence-free at σ*.
    pub fn divergence_free(&self, z: &[f64], out: &mut [f64]) {
        let IsingModel { theta, field, .. } = self.model;
        let m_weight = (self.theory.one_minus_q * self.theory.s()).recip();
        let z_weight = self.theory.s().recip();
        for_each_block(out, |range, out| {
            out.copy_from_slice(&z[range.clone()]);
            respond(theta, field, range.start, out);
            update(out, &z[range], move |m, z| m_weight * m - z_weight * z);
        });
    }

    pub fn residual(&self, m: &[f64], coupled: &[f64]) -> f64 {
        self.model.residual(m, coupled, &self.onsager())
    }

    /// The free energy takes its Onsager term at the overlap of m, and not at q*.
    pub fn assess(&self, law: &SpectralLaw, m: &[f64]) -> Outcome<Solution> {
        self.model.assess(m, &self.onsager(), |overlap| {
            let (variance, s) = (1.0 - overlap, self.model.beta * (1.0 - overlap));
            OnsagerCorrection { pressure: law.r_integral(s) / 2.0, energy: -variance * law.r_transform(s).r / 2.0 }
        })
    }

    pub fn curvature(&self, m: &[f64], key: Key) -> f64 {
        self.model.curvature(m, &self.onsager(), CURVATURE_STEPS, key)
    }
}
