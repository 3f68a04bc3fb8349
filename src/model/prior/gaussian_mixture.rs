//! Each coordinate comes from one of several Gaussians, of which some may be atoms.

use super::atoms::Atoms;
use super::law::{Denoiser, NamedPrior, Prior, PriorLaw, Proposal};
use super::one_coordinate::OneCoordinate;
use super::scalar::{Component, ScalarPrior};
use super::scalar_mixture::ScalarMixture;
use crate::model::variates::Variates;
use crate::numeric::normal::density;
use crate::numeric::small::Matrix;
use ndarray::{Array1, array};
use std::sync::Arc;

pub const GAUSSIAN_MIXTURE: NamedPrior = NamedPrior::new("gaussian-mixture", |given| {
    if given.mixture.iter().any(|part| part.variance > 0.0) {
        return Prior::new(given.components, ScalarMixture(given.mixture.to_vec()));
    }
    let (values, weights): (Vec<_>, Vec<_>) = given.mixture.iter().map(|part| (part.mean, part.weight)).unzip();
    Prior::new(given.components, Atoms::new(&values, &weights).expect("the components have been checked"))
});

impl ScalarMixture {
    /// The component at which the running sum of `mass` passes this share of its total.
    fn choose(&self, uniform: f64, mass: impl Fn(&Component) -> f64) -> &Component {
        let mut left = uniform * self.0.iter().map(&mass).sum::<f64>();
        let passes = |part: &&Component| {
            left -= mass(part);
            left < 0.0
        };
        self.0.iter().find(passes).unwrap_or(&self.0[self.0.len() - 1])
    }
}

impl PriorLaw for ScalarMixture {
    fn mean(&self) -> Array1<f64> {
        array![self.0.iter().map(|part| part.weight * part.mean).sum()]
    }

    fn second_moment(&self) -> Matrix {
        array![[self.mean_square()]]
    }

    fn bound(&self) -> f64 {
        f64::INFINITY
    }

    fn sample(&self, uniform: f64, normal: &mut dyn FnMut() -> f64, part: &mut [f64]) {
        let chosen = self.choose(uniform, |part| part.weight);
        part[0] = chosen.mean + chosen.variance.sqrt() * normal();
    }

    fn is_invariant(&self, permute: &dyn Fn(&mut [f64])) -> bool {
        self.0.iter().all(|part| {
            let mut mean = [part.mean];
            permute(&mut mean);
            self.0.contains(&Component { mean: mean[0], ..*part })
        })
    }

    fn denoiser(&self, components: usize) -> Result<Arc<dyn Denoiser>, String> {
        OneCoordinate::denoiser(Arc::new(self.clone()), components)
    }

    fn scalar(&self) -> Option<Arc<dyn ScalarPrior>> {
        Some(Arc::new(self.clone()))
    }

    fn continuous_share(&self) -> f64 {
        self.0.iter().filter(|part| part.variance > 0.0).map(|part| part.weight).sum()
    }

    /// Half of the time a fresh draw. Else it draws the Gaussian that the value came from, and takes a step that is
    /// reversible under that one.
    fn propose(&self, values: &[f64], step: f64, variates: &mut Variates, proposals: &mut Vec<Proposal>) {
        for &old in values {
            let is_fresh = variates.uniform() < 0.5;
            let is_local = !is_fresh && !self.0.iter().any(|part| part.variance == 0.0 && part.mean == old);
            let mut new = [old];
            if is_fresh {
                self.sample(variates.uniform(), &mut || variates.normal(), &mut new);
            } else if is_local {
                let mass = |part: &Component| {
                    let deviation = part.variance.sqrt();
                    if deviation > 0.0 { part.weight * density((old - part.mean) / deviation) / deviation } else { 0.0 }
                };
                let &Component { mean, variance, .. } = self.choose(variates.uniform(), mass);
                new[0] = mean + (1.0 - step * step).sqrt() * (old - mean) + step * variance.sqrt() * variates.normal();
            }
            proposals.push(Proposal { value: new[0], is_local });
        }
    }
}
