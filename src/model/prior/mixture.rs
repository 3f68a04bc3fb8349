//! Mixtures of atoms and Gaussians, which stay such when tilted by exp(B·x − ½xᵀAx).

use super::law::{Denoiser, TiltedPrior};
use crate::model::averages::{Denoised, DenoisingSums, Quadrature, add_outer};
use crate::model::tilted::{Derivatives, Shrinkage, dot, half_form, row_times};
use crate::numeric::orthant::normalise_exponentials;
use crate::numeric::small::{Matrix, function_of, inverse, outer, symmetric_part, trace};
use ndarray::Array1;

/// The most atoms or Gaussians that a tilted prior sums over.
const MOST_TERMS: f64 = 4096.0;

/// Refuses a row whose independent parts have too many terms between them.
pub fn check_terms(per_part: usize, parts: usize) -> Result<(), String> {
    let terms = (per_part as f64).powi(parts as i32);
    if terms > MOST_TERMS {
        return Err(format!("a row of this prior has {terms:e} terms, and the limit is {MOST_TERMS}"));
    }
    Ok(())
}

/// An atom or a Gaussian component, with ln ζ = constant + B·centre + ½BᵀCB and mean centre + CB.
pub struct TiltedTerm {
    constant: f64,
    centre: Vec<f64>,
    /// C, which an atom lacks.
    covariance: Option<Matrix>,
}

impl TiltedTerm {
    pub fn atom(weight: f64, row: &[f64], precision: &Matrix) -> Self {
        Self { constant: weight.ln() - half_form(precision, row), centre: row.to_vec(), covariance: None }
    }

    fn gaussian(weight: f64, mean: &Array1<f64>, covariance: &Matrix, precision: &Matrix) -> Self {
        let shrinkage = Shrinkage::new(covariance, precision);
        let centre = shrinkage.factor.dot(mean);
        let constant = weight.ln() - shrinkage.information - 0.5 * precision.dot(mean).dot(&centre);
        Self { constant, centre: centre.to_vec(), covariance: Some(shrinkage.covariance) }
    }

    fn mean(&self, k: usize, field: &[f64]) -> f64 {
        self.centre[k] + self.covariance.as_ref().map_or(0.0, |covariance| row_times(covariance, k, field))
    }
}

pub struct TiltedMixture {
    terms: Vec<TiltedTerm>,
    /// Each term's probability at the last field.
    shares: Vec<f64>,
}

impl TiltedMixture {
    pub fn new(terms: Vec<TiltedTerm>) -> Self {
        Self { shares: vec![0.0; terms.len()], terms }
    }
}

impl TiltedPrior for TiltedMixture {
    fn ln_mass(&mut self, field: &[f64]) -> f64 {
        for (share, term) in self.shares.iter_mut().zip(&self.terms) {
            let quadratic = term.covariance.as_ref().map_or(0.0, |covariance| half_form(covariance, field));
            *share = term.constant + dot(field, &term.centre) + quadratic;
        }
        normalise_exponentials(&mut self.shares)
    }

    fn at(&mut self, field: &[f64], out: &mut Derivatives) -> f64 {
        let ln_mass = self.ln_mass(field);
        out.clear();
        for (share, term) in self.shares.iter().zip(&self.terms) {
            out.gradient.iter_mut().enumerate().for_each(|(k, mean)| *mean += share * term.mean(k, field));
        }
        for (&share, term) in self.shares.iter().zip(&self.terms) {
            out.add_scatter(share, |k| term.mean(k, field));
            if let Some(covariance) = &term.covariance {
                out.hessian.scaled_add(share, covariance);
            }
        }
        ln_mass
    }
}

pub struct Gaussian {
    pub mean: Array1<f64>,
    pub covariance: Matrix,
}

impl Denoiser for Gaussian {
    fn tilted(&self, precision: &Matrix) -> Box<dyn TiltedPrior> {
        Box::new(TiltedMixture::new(vec![TiltedTerm::gaussian(1.0, &self.mean, &self.covariance, precision)]))
    }

    fn average(&self, _: &Quadrature, _: &Matrix, precision: &Matrix) -> Denoised {
        let shrinkage = Shrinkage::new(&self.covariance, precision);
        let gained = symmetric_part(&self.covariance.dot(precision).dot(&shrinkage.covariance));
        Denoised { overlap: outer(&self.mean, &self.mean) + gained, information: shrinkage.information }
    }

    fn average_cost(&self, _: &Quadrature) -> usize {
        0
    }
}

/// A mixture of centred Gaussians, whose covariances may be singular.
pub struct ScaleMixture(pub Vec<WeightedGaussian>);

pub struct WeightedGaussian {
    pub probability: f64,
    pub covariance: Matrix,
}

impl ScaleMixture {
    fn tilt(&self, precision: &Matrix) -> TiltedMixture {
        let mean = Array1::zeros(precision.nrows());
        let terms =
            self.0.iter().map(|term| TiltedTerm::gaussian(term.probability, &mean, &term.covariance, precision));
        TiltedMixture::new(terms.collect())
    }
}

impl Denoiser for ScaleMixture {
    fn tilted(&self, precision: &Matrix) -> Box<dyn TiltedPrior> {
        Box::new(self.tilt(precision))
    }

    /// Integrates over r = Γ⁻¹B = X + Γ^(−½)·noise, in which the terms part near the planes rₖ = 0.
    /// The information is that about the term, plus the Gaussian one within it.
    fn average(&self, quadrature: &Quadrature, moment: &Matrix, precision: &Matrix) -> Denoised {
        let least = 1e-14 * trace(precision) + 1e-30;
        let precision = function_of(precision, |value| value.max(least));
        let noise = inverse(&precision);
        let widths = noise.diag().sqrt().to_vec();
        let mut tilted = self.tilt(&precision);
        let mut moments = Derivatives::zeros(moment.nrows());
        let mut field = vec![0.0; moment.nrows()];
        let mut sums = DenoisingSums::zeros(moment.nrows());
        for WeightedGaussian { probability, covariance } in &self.0 {
            sums.information += probability * (Shrinkage::new(covariance, &precision).information - probability.ln());
            quadrature.sharp(false).for_each(&(covariance + &noise), &widths, |r, weight| {
                field.iter_mut().enumerate().for_each(|(k, field)| *field = row_times(&precision, k, r));
                tilted.at(&field, &mut moments);
                let weight = weight * probability;
                add_outer(&mut sums.overlap, weight, &moments.gradient);
                sums.error.scaled_add(weight, &moments.hessian);
                let possible = tilted.shares.iter().filter(|&&share| share > 0.0);
                sums.information += weight * possible.map(|share| share * share.ln()).sum::<f64>();
            });
        }
        sums.balanced(moment)
    }

    fn average_cost(&self, _: &Quadrature) -> usize {
        self.0.len().pow(2) * self.0[0].covariance.len() * 1024
    }
}
