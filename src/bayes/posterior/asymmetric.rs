//! H₀ = Σ (½u² − yu) of a non-symmetric tensor.
//!
//! Given the other factors, the rows of one factor are independent, with energies ½xᵢᵀAxᵢ − bᵢ·xᵢ.
//! A and b are cached for one factor at a time, so a sweep contracts the tensor once per factor.

use crate::gibbs::kernels::{add_contraction, gram, transposed};
use crate::gibbs::measure::Site;
use crate::operator::vector::dot;

#[derive(Clone)]
pub struct AsymmetricTensor<'a> {
    observations: &'a [f64],
    strength: f64,
    components: usize,
    /// The factor that `curvature` and `fields` belong to.
    focus: Option<usize>,
    /// A = c² Π_{b≠a} xᵇᵀxᵇ, entry by entry.
    curvature: Vec<f64>,
    /// b, row-major.
    fields: Vec<f64>,
}

impl<'a> AsymmetricTensor<'a> {
    pub fn new(observations: &'a [f64], strength: f64, components: usize) -> Self {
        Self { observations, strength, components, focus: None, curvature: Vec::new(), fields: Vec::new() }
    }

    fn focus_on(&mut self, factor: usize, factors: &[Vec<f64>]) {
        let (components, rows) = (self.components, factors[factor].len() / self.components);
        self.curvature = vec![self.strength * self.strength; components * components];
        for (_, other) in factors.iter().enumerate().filter(|(other, _)| *other != factor) {
            self.curvature.iter_mut().zip(gram(other, other, components)).for_each(|(a, entry)| *a *= entry);
        }
        let columns: Vec<_> = factors.iter().map(|values| transposed(values, components)).collect();
        let mut fields = vec![0.0; rows * components];
        for (k, field) in fields.chunks_mut(rows).enumerate() {
            let vectors: Vec<_> =
                columns.iter().map(|all| &all[k * all.len() / components..][..all.len() / components]).collect();
            let (before, after) = (vectors[..factor].iter().copied(), vectors[factor + 1..].iter().copied());
            add_contraction(field, self.strength, self.observations, before, after);
        }
        (self.fields, self.focus) = (transposed(&fields, rows), Some(factor));
    }

    pub fn reset(&mut self, factors: &[Vec<f64>]) -> f64 {
        self.focus_on(0, factors);
        0.5 * dot(&self.curvature, &gram(&factors[0], &factors[0], self.components)) - dot(&self.fields, &factors[0])
    }

    /// A, and b for one row. Changing that row leaves them as they are.
    #[inline(always)]
    pub fn terms(&mut self, factors: &[Vec<f64>], site: Site) -> (&[f64], &[f64]) {
        if self.focus != Some(site.group) {
            self.focus_on(site.group, factors);
        }
        (&self.curvature, &self.fields[site.row * self.components..][..self.components])
    }
}
