//! A prior tilted by exp(B·x − ½xᵀAx).

use super::{Derivatives, Shrinkage, dot, half_form, row_times};
use crate::bayes::replica::network::Source;
use crate::numeric::orthant::normalise_exponentials;
use crate::numeric::small::Matrix;
use ndarray::Array1;

/// An atom or a Gaussian component, with ln ζ = constant + B·centre + ½BᵀCB and mean centre + CB.
struct Term {
    constant: f64,
    centre: Vec<f64>,
    /// C, which an atom lacks.
    covariance: Option<Matrix>,
}

impl Term {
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

pub struct TiltedPrior {
    terms: Vec<Term>,
    /// Each term's probability at the last field.
    shares: Vec<f64>,
}

impl TiltedPrior {
    pub fn new(source: &Source, precision: &Matrix) -> Self {
        let atom = |(row, weight): (&[f64], f64)| Term {
            constant: weight.ln() - half_form(precision, row),
            centre: row.to_vec(),
            covariance: None,
        };
        let centred = |(weight, covariance): &(f64, Matrix)| {
            Term::gaussian(*weight, &Array1::zeros(precision.nrows()), covariance, precision)
        };
        let terms: Vec<Term> = match source {
            Source::Atoms(atoms) => atoms.iter().map(atom).collect(),
            Source::Gaussian { mean, covariance } => vec![Term::gaussian(1.0, mean, covariance, precision)],
            Source::Mixture(components) => components.iter().map(centred).collect(),
        };
        Self { shares: vec![0.0; terms.len()], terms }
    }

    /// ln ζ(A, B).
    pub fn ln_mass(&mut self, field: &[f64]) -> f64 {
        for (share, term) in self.shares.iter_mut().zip(&self.terms) {
            let quadratic = term.covariance.as_ref().map_or(0.0, |covariance| half_form(covariance, field));
            *share = term.constant + dot(field, &term.centre) + quadratic;
        }
        normalise_exponentials(&mut self.shares)
    }

    /// ln ζ(A, B), with its derivatives in B.
    pub fn at(&mut self, field: &[f64], out: &mut Derivatives) -> f64 {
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

    /// The probability of each atom or component at the last field.
    pub fn shares(&self) -> &[f64] {
        &self.shares
    }
}
