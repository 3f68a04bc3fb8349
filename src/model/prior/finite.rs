//! Any finite law as a prior.

use super::atoms::{Atoms, bits_of};
use super::law::{Denoiser, Prior, PriorLaw, TiltedPrior};
use super::mixture::{TiltedMixture, TiltedTerm, check_terms};
use super::one_coordinate::OneCoordinate;
use super::scalar::{Component, ScalarPrior};
use super::scalar_mixture::ScalarMixture;
use crate::model::averages::{AtomsInNoise, Denoised, DenoisingSums, Quadrature};
use crate::numeric::small::{Matrix, function_of};
use ndarray::Array1;
use std::collections::HashMap;
use std::sync::Arc;

/// An average over more atoms than this is quicker by the rule for one coordinate, whose work does not go as their square.
const FEW_ATOMS: usize = 16;

impl Prior {
    /// The atoms are whole rows.
    pub fn table(atoms: Atoms) -> Self {
        Self::new(atoms.width(), atoms)
    }
}

impl PriorLaw for Atoms {
    fn mean(&self) -> Array1<f64> {
        Array1::from_shape_fn(self.width(), |k| self.iter().map(|(row, weight)| weight * row[k]).sum())
    }

    fn second_moment(&self) -> Matrix {
        let entry = |(k, l): (usize, usize)| self.iter().map(|(row, weight)| weight * row[k] * row[l]).sum();
        Matrix::from_shape_fn((self.width(), self.width()), entry)
    }

    fn bound(&self) -> f64 {
        self.values.iter().fold(0.0, |most, value| value.abs().max(most))
    }

    fn sample(&self, uniform: f64, _: &mut dyn FnMut() -> f64, part: &mut [f64]) {
        part.copy_from_slice(self.quantile(uniform));
    }

    fn is_invariant(&self, permute: &dyn Fn(&mut [f64])) -> bool {
        let weights: HashMap<_, _> = self.iter().map(|(row, weight)| (bits_of(row), weight)).collect();
        self.iter().all(|(row, weight)| {
            let mut image = row.to_vec();
            permute(&mut image);
            weights.get(&bits_of(&image)).is_some_and(|other| (other / weight - 1.0).abs() < 1e-12)
        })
    }

    fn denoiser(&self, components: usize) -> Result<Arc<dyn Denoiser>, String> {
        if let Some(scalar) = self.scalar().filter(|_| components == 1 && self.count() > FEW_ATOMS) {
            return OneCoordinate::denoiser(scalar, components);
        }
        let parts = components / self.width();
        check_terms(self.count(), parts)?;
        Ok(Arc::new(self.power(parts)))
    }

    fn scalar(&self) -> Option<Arc<dyn ScalarPrior>> {
        let parts = self.iter().map(|(row, weight)| Component { weight, mean: row[0], variance: 0.0 });
        (self.width() == 1).then(|| Arc::new(ScalarMixture(parts.collect())) as _)
    }

    fn atoms(&self) -> Option<&Atoms> {
        Some(self)
    }

    /// Known for fair signs only.
    fn has_continuous_transition(&self) -> bool {
        self.values == [-1.0, 1.0] && self.weights == [0.5, 0.5]
    }
}

impl Denoiser for Atoms {
    fn tilted(&self, precision: &Matrix) -> Box<dyn TiltedPrior> {
        Box::new(TiltedMixture::new(
            self.iter().map(|(row, weight)| TiltedTerm::atom(weight, row, precision)).collect(),
        ))
    }

    fn average(&self, quadrature: &Quadrature, moment: &Matrix, precision: &Matrix) -> Denoised {
        let rows = Matrix::from_shape_fn((self.count(), self.width()), |(atom, k)| self.row(atom)[k]);
        let points = rows.dot(&function_of(precision, f64::sqrt));
        let law = AtomsInNoise { probabilities: &self.weights, points: &points, features: &rows };
        let mut sums = DenoisingSums::zeros(self.width());
        quadrature.add_finite(law, 1.0, None, &mut sums);
        sums.balanced(moment)
    }

    fn average_cost(&self, quadrature: &Quadrature) -> usize {
        self.count().pow(2) * quadrature.nodes_per_atom(self.count(), false)
    }
}
