//! G = (z − J)⁻¹ for a J = FΛFᵀ whose eigenvectors are a fast transform, so that G takes no inverse and no solve.

use super::OwnMoments;
use crate::operator::lanczos::Extremes;
use crate::operator::shifted::ComplexVector;
use crate::operator::vector::update_all;
use crate::operator::{Buffer, Outcome, Sites};
use num_complex::Complex64;

/// A function of an eigenvalue.
pub type SpectralFunction<'a> = &'a (dyn Fn(f64) -> f64 + Sync);

/// A matrix whose eigenvalues are known. Every method is collective.
pub trait KnownSpectrum {
    /// x ← f(J)x.
    fn apply_function(&self, f: SpectralFunction, x: &mut [f64]) -> Outcome<()>;

    /// Tr f(J)/N.
    fn mean_of(&self, f: SpectralFunction) -> f64;

    fn extremes(&self) -> Extremes;
}

/// Every method that takes a z is collective.
pub struct FastResolvent<'a> {
    sites: Sites<'a>,
    /// That of J without its spike.
    pub spectrum: &'a dyn KnownSpectrum,
    /// c, and this rank's share of x, if J has the further term c·xxᵀ.
    spike: Option<(f64, &'a [f64])>,
}

impl<'a> FastResolvent<'a> {
    pub fn new(sites: Sites<'a>, spectrum: &'a dyn KnownSpectrum) -> Self {
        Self { sites, spectrum, spike: None }
    }

    pub fn with_spike(self, strength: f64, direction: &'a [f64]) -> Self {
        Self { spike: Some((strength, direction)), ..self }
    }

    /// Those of J without its spike.
    pub fn moments(&self, z: Complex64) -> OwnMoments {
        OwnMoments::over(&|f| self.spectrum.mean_of(f), z)
    }

    /// Tr G/N, from its `unspiked` value. A spike adds c·xᵀG²x/(1 − c·xᵀGx) to the trace.
    pub fn stieltjes(&self, z: Complex64, unspiked: Complex64) -> Outcome<Complex64> {
        let sites = self.sites;
        let Some((strength, x)) = self.spike else { return Ok(unspiked) };
        let along = self.apply_unspiked(z, x)?;
        let square = along.dot(sites, &along.real) + Complex64::I * along.dot(sites, &along.imaginary);
        Ok(unspiked + strength * square / (1.0 - strength * along.dot(sites, x)) / sites.n() as f64)
    }

    fn apply_unspiked(&self, z: Complex64, b: &[f64]) -> Outcome<ComplexVector> {
        let (mut real, mut imaginary) = (Buffer::copy_of(b), Buffer::copy_of(b));
        self.spectrum.apply_function(&|x| (z - x).inv().re, &mut real)?;
        self.spectrum.apply_function(&|x| (z - x).inv().im, &mut imaginary)?;
        Ok(ComplexVector { real, imaginary })
    }

    /// Gb. A spike adds c·Gx·(xᵀGb)/(1 − c·xᵀGx), by Sherman and Morrison's formula.
    pub fn apply(&self, z: Complex64, b: &[f64]) -> Outcome<ComplexVector> {
        let mut image = self.apply_unspiked(z, b)?;
        if let Some((strength, x)) = self.spike {
            let along = self.apply_unspiked(z, x)?;
            let weight = strength * image.dot(self.sites, x) / (1.0 - strength * along.dot(self.sites, x));
            for (part, weight) in [(&mut image.real, weight), (&mut image.imaginary, -Complex64::I * weight)] {
                update_all(part, &along.real, move |sum, along| sum + weight.re * along);
                update_all(part, &along.imaginary, move |sum, along| sum - weight.im * along);
            }
        }
        Ok(image)
    }
}
