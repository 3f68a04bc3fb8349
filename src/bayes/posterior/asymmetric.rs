//! H₀ = Σ (½u² − yu) of a non-symmetric tensor, after Barbier (arXiv:1904.02808).
//!
//! Given the other factors, the rows of one factor are independent, with energies ½xᵢᵀAxᵢ − bᵢ·xᵢ.
//! A and b are cached for one factor at a time, so a sweep contracts the tensor once per factor.

use super::side_energy::Quadratic;
use crate::gibbs::kernels::{add_contraction, gram, row_of, transposed};

#[derive(Clone)]
pub struct AsymmetricTensor<'a> {
    observations: &'a [f64],
    strength: f64,
    components: usize,
    /// The factor that `conditional` belongs to.
    cached: Option<usize>,
    conditional: Quadratic,
}

impl<'a> AsymmetricTensor<'a> {
    pub fn new(observations: &'a [f64], strength: f64, components: usize) -> Self {
        Self { observations, strength, components, cached: None, conditional: Quadratic::default() }
    }

    fn cache(&mut self, factor: usize, factors: &[Vec<f64>]) {
        let components = self.components;
        // A = c² Π_{b≠a} xᵇᵀxᵇ, entry by entry.
        let mut curvature = vec![self.strength * self.strength; components * components];
        for other in factors[..factor].iter().chain(&factors[factor + 1..]) {
            curvature.iter_mut().zip(gram(other, other, components)).for_each(|(a, entry)| *a *= entry);
        }
        let columns: Vec<_> = factors.iter().map(|values| transposed(values, components)).collect();
        let rows = factors[factor].len() / components;
        let mut fields = vec![0.0; rows * components];
        for (k, field) in fields.chunks_mut(rows).enumerate() {
            let vectors: Vec<_> = columns.iter().map(|all| row_of(all, k, all.len() / components)).collect();
            let (before, after) = (vectors[..factor].iter().copied(), vectors[factor + 1..].iter().copied());
            add_contraction(field, self.strength, self.observations, before, after);
        }
        self.conditional = Quadratic { curvature, fields: transposed(&fields, rows) };
        self.cached = Some(factor);
    }

    pub fn reset(&mut self, factors: &[Vec<f64>]) -> f64 {
        self.cache(0, factors);
        self.conditional.energy(&factors[0])
    }

    /// H₀ as a function of one factor. Changing that factor leaves it as it is.
    #[inline(always)]
    pub fn conditional(&mut self, factor: usize, factors: &[Vec<f64>]) -> &Quadratic {
        if self.cached != Some(factor) {
            self.cache(factor, factors);
        }
        &self.conditional
    }
}
