//! H₀ = Σ (½u² − yu) of a symmetric tensor, over the tuples i₁ ≤ … ≤ iₚ, after Barbier (arXiv:1904.02808).
//!
//! Σ yu is Σₖ T(xₖ, …, xₖ) over the columns xₖ, for a dense symmetric T. Σ u² is c² Σₖₗ hₚ(xₖ∘xₗ),
//! where hᵣ is the complete homogeneous symmetric polynomial of degree r.

use crate::gibbs::kernels::{add_contraction, contract, row_of, transposed};
use crate::model::Tensor;
use crate::operator::vector::{add_scaled, dot};
use std::iter::repeat_n;
use std::sync::Arc;

#[derive(Clone)]
pub struct SymmetricTensor {
    pub order: usize,
    n: usize,
    /// c².
    weight: f64,
    /// T: each c·y is shared equally among the orderings of its indices.
    entries: Arc<Vec<f64>>,
    /// T[i, …, i].
    diagonal: Arc<Vec<f64>>,
    /// One after another.
    columns: Vec<f64>,
    /// The local fields T(·, xₖ, …, xₖ), laid out like the columns.
    fields: Vec<f64>,
    /// h₁ … hₚ of xₖ∘xₗ, for each l ≤ k.
    polynomials: Vec<f64>,
}

/// Spreads the observations, given in lexicographic order, over a dense tensor.
fn spread(observations: &[f64], strength: f64, order: usize, n: usize) -> Vec<f64> {
    let mut entries = Vec::with_capacity(n.pow(order as u32));
    let (mut tuple, mut sorted, mut unread) = (vec![0; order], vec![0; order], observations.iter());
    loop {
        if tuple.is_sorted() {
            let factorial = |m: usize| (1..=m).product::<usize>() as f64;
            let share = tuple.chunk_by(usize::eq).map(|run| factorial(run.len())).product::<f64>() / factorial(order);
            entries.push(strength * share * unread.next().expect("one observation per sorted tuple"));
        } else {
            sorted.copy_from_slice(&tuple);
            sorted.sort_unstable();
            entries.push(entries[sorted.iter().fold(0, |index, i| index * n + i)]);
        }
        let Some(axis) = tuple.iter().rposition(|&i| i + 1 < n) else { return entries };
        tuple[axis] += 1;
        tuple[axis + 1..].fill(0);
    }
}

/// What hₚ gains if one of its variables goes from `old` to `new`. For any variable a, hᵣ − a·hᵣ₋₁ is free of a.
#[inline(always)]
fn polynomial_change(h: &[f64], old: f64, new: f64) -> f64 {
    let below = &h[..h.len() - 1];
    below.iter().fold(new - old, |gain, h| new * (h + gain) - old * h)
}

/// Makes that change in all of h₁ … hₚ.
#[inline(always)]
fn replace_variable(h: &mut [f64], old: f64, new: f64) {
    let mut gain = new - old;
    for h in h {
        let before = *h;
        *h += gain;
        gain = new * *h - old * before;
    }
}

/// The index of the columns l ≤ k among all pairs.
#[inline(always)]
fn pair(k: usize, l: usize) -> usize {
    k * (k + 1) / 2 + l
}

fn binomial(n: usize, k: usize) -> f64 {
    (0..k).fold(1, |product, j| product * (n - j) / (j + 1)) as f64
}

impl SymmetricTensor {
    pub fn new(observations: &[f64], tensor: Tensor, n: usize) -> Self {
        let (strength, order) = (tensor.strength(n), tensor.order);
        let entries = spread(observations, strength, order, n);
        let stride = (0..order).fold(0, |stride, _| stride * n + 1);
        let diagonal = Arc::new(entries.iter().step_by(stride).copied().collect());
        let (weight, entries) = (strength * strength, Arc::new(entries));
        Self { order, n, weight, entries, diagonal, columns: Vec::new(), fields: Vec::new(), polynomials: Vec::new() }
    }

    /// Takes the state of another copy of the same tensor, without allocating.
    pub fn copy_state(&mut self, other: &Self) {
        self.columns.clone_from(&other.columns);
        self.fields.clone_from(&other.fields);
        self.polynomials.clone_from(&other.polynomials);
    }

    pub fn reset(&mut self, values: &[f64]) -> f64 {
        let (order, n) = (self.order, self.n);
        self.columns = transposed(values, values.len() / n);
        self.fields = vec![0.0; values.len()];
        self.polynomials.clear();
        let mut squares = 0.0;
        for (k, (column, field)) in self.columns.chunks(n).zip(self.fields.chunks_mut(n)).enumerate() {
            add_contraction(field, 1.0, &self.entries, repeat_n(column, order - 1), repeat_n(column, 0));
            for (l, other) in self.columns.chunks(n).take(k + 1).enumerate() {
                let mut h = vec![0.0; order];
                column.iter().zip(other).for_each(|(a, b)| replace_variable(&mut h, 0.0, a * b));
                squares += if k == l { 0.5 } else { 1.0 } * h[order - 1];
                self.polynomials.extend(h);
            }
        }
        self.weight * squares - dot(&self.columns, &self.fields)
    }

    /// T with its first `times` indices at `row`.
    fn slab(&self, row: usize, times: usize) -> &[f64] {
        let index = (0..times).fold(0, |index, _| index * self.n + row);
        row_of(&self.entries, index, self.n.pow((self.order - times) as u32))
    }

    /// The terms of T(x + δeᵢ, …) − T(x, …) in δ² … δᵖ⁻¹.
    fn middle_terms(&self, row: usize, k: usize, step: f64) -> f64 {
        let column = row_of(&self.columns, k, self.n);
        let term = |r: usize| contract(self.slab(row, r), repeat_n(column, self.order - r));
        (2..self.order).map(|r| binomial(self.order, r) * step.powi(r as i32) * term(r)).sum()
    }

    /// What H₀ gains if a row changes: O(K² + nᵖ⁻²).
    pub fn change(&self, row: usize, old: &[f64], new: &[f64]) -> f64 {
        let (order, components) = (self.order, old.len());
        let (mut squares, mut fit) = (0.0, 0.0);
        for k in 0..components {
            for l in 0..k + 1 {
                let h = row_of(&self.polynomials, pair(k, l), order);
                let gain = polynomial_change(h, old[k] * old[l], new[k] * new[l]);
                squares += if k == l { 0.5 * gain } else { gain };
            }
            let step = new[k] - old[k];
            let power = (1..order).fold(step, |power, _| power * step);
            fit += order as f64 * step * self.fields[k * self.n + row] + power * self.diagonal[row];
            if order > 2 && step != 0.0 {
                fit += self.middle_terms(row, k, step);
            }
        }
        self.weight * squares - fit
    }

    /// The same for one coordinate of a matrix's row, in O(K): h₂ gains (a′ − a)(h₁ + a′).
    #[inline(always)]
    pub fn matrix_change(&self, row: usize, old: &[f64], k: usize, new: f64) -> f64 {
        let (step, mut squares) = (new - old[k], 0.0);
        for (l, &x) in old.iter().enumerate() {
            let (gain, partner) = if l == k { (0.5 * (new + x), new) } else { (x, x) };
            squares += gain * (self.polynomials[2 * pair(k.max(l), k.min(l))] + new * partner);
        }
        step * (self.weight * squares - (2.0 * self.fields[k * self.n + row] + step * self.diagonal[row]))
    }

    /// O(K² + nᵖ⁻¹) per column that changes.
    pub fn accept(&mut self, row: usize, old: &[f64], new: &[f64]) {
        let (order, components, n) = (self.order, old.len(), self.n);
        for k in 0..components {
            for l in (0..k + 1).filter(|&l| old[k] != new[k] || old[l] != new[l]) {
                let h = &mut self.polynomials[order * pair(k, l)..][..order];
                replace_variable(h, old[k] * old[l], new[k] * new[l]);
            }
        }
        for k in (0..components).filter(|&k| old[k] != new[k]) {
            if order == 2 {
                add_scaled(&mut self.fields[k * n..][..n], new[k] - old[k], row_of(&self.entries, row, n));
            } else {
                self.update_fields(row, k, new[k] - old[k]);
            }
            self.columns[k * n + row] = new[k];
        }
    }

    /// Expands T(·, x + δeᵢ, …) in powers of δ.
    fn update_fields(&mut self, row: usize, k: usize, step: f64) {
        let mut fields = std::mem::take(&mut self.fields);
        let field = &mut fields[k * self.n..][..self.n];
        let columns = |count| repeat_n(row_of(&self.columns, k, self.n), count);
        for r in 1..self.order {
            let scale = binomial(self.order - 1, r) * step.powi(r as i32);
            add_contraction(field, scale, self.slab(row, r), columns(self.order - 1 - r), columns(0));
        }
        self.fields = fields;
    }
}
