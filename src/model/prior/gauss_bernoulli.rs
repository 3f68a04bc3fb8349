//! Each coordinate is N(0, 1) with probability ρ (the slab), and else 0 (the spike). The Gaussian prior has ρ = 1.

use super::law::{Denoiser, NamedPrior, Prior, PriorLaw, Proposal};
use super::mixture::{Gaussian, ScaleMixture, WeightedGaussian, check_terms};
use super::scalar::{Component, ScalarPrior};
use super::scalar_mixture::ScalarMixture;
use crate::model::variates::Variates;
use crate::numeric::small::Matrix;
use ndarray::{Array1, array};
use std::sync::Arc;

pub const GAUSSIAN: NamedPrior = NamedPrior::new("gaussian", |given| Prior::gaussian(given.components));
pub const GAUSS_BERNOULLI: NamedPrior =
    NamedPrior::new("gauss-bernoulli", |given| Prior::gauss_bernoulli(given.components, given.density));

impl Prior {
    pub fn gaussian(components: usize) -> Self {
        Self::gauss_bernoulli(components, 1.0)
    }

    pub fn gauss_bernoulli(components: usize, density: f64) -> Self {
        Self::new(components, GaussBernoulli { density })
    }
}

#[derive(Debug)]
struct GaussBernoulli {
    density: f64,
}

impl PriorLaw for GaussBernoulli {
    fn mean(&self) -> Array1<f64> {
        array![0.0]
    }

    fn second_moment(&self) -> Matrix {
        array![[self.density]]
    }

    fn bound(&self) -> f64 {
        f64::INFINITY
    }

    #[inline(always)]
    fn sample(&self, uniform: f64, normal: &mut dyn FnMut() -> f64, part: &mut [f64]) {
        part[0] = if uniform < self.density { normal() } else { 0.0 };
    }

    fn is_invariant(&self, _: &dyn Fn(&mut [f64])) -> bool {
        true
    }

    /// One Gaussian for each support, which the bits of a number list.
    fn denoiser(&self, components: usize) -> Result<Arc<dyn Denoiser>, String> {
        if self.is_gaussian() {
            return Ok(Arc::new(Gaussian { mean: Array1::zeros(components), covariance: Matrix::eye(components) }));
        }
        check_terms(2, components)?;
        let term = |support: usize| {
            let active = Array1::from_shape_fn(components, |k| (support >> k & 1) as f64);
            let probability = active.mapv(|on| if on == 1.0 { self.density } else { 1.0 - self.density }).product();
            WeightedGaussian { probability, covariance: Matrix::from_diag(&active) }
        };
        Ok(Arc::new(ScaleMixture((0..1 << components).map(term).collect())))
    }

    fn scalar(&self) -> Option<Arc<dyn ScalarPrior>> {
        let parts = [(1.0 - self.density, 0.0), (self.density, 1.0)].into_iter().filter(|(weight, _)| *weight > 0.0);
        Some(Arc::new(ScalarMixture(
            parts.map(|(weight, variance)| Component { weight, mean: 0.0, variance }).collect(),
        )))
    }

    fn continuous_share(&self) -> f64 {
        self.density
    }

    fn is_gaussian(&self) -> bool {
        self.density == 1.0
    }

    /// x → √(1 − s²)·x + s·N(0, 1) within the slab, and half of the time a fresh draw if there is a spike.
    fn propose(&self, values: &[f64], step: f64, variates: &mut Variates, proposals: &mut Vec<Proposal>) {
        let kept = (1.0 - step * step).sqrt();
        for &old in values {
            let is_fresh = !self.is_gaussian() && variates.uniform() < 0.5;
            let is_local = !is_fresh && (old != 0.0 || self.is_gaussian());
            let mut new = [old];
            if is_fresh {
                self.sample(variates.uniform(), &mut || variates.normal(), &mut new);
            } else if is_local {
                new[0] = kept * old + step * variates.normal();
            }
            proposals.push(Proposal { value: new[0], is_local });
        }
    }
}
