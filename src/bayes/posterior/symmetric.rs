//! H₀ = Σ (½u² − yu) of a symmetric tensor, over the tuples i₁ ≤ … ≤ iₚ.
//!
//! Σ yu is Σₖ T(xₖ, …, xₖ) over the columns xₖ, for a dense symmetric T. Σ u² is c² Σₖₗ hₚ(xₖ∘xₗ),
//! where hᵣ is the complete homogeneous symmetric polynomial of degree r.

use crate::gibbs::kernels::{add_contraction, contract, transposed};
use crate::operator::vector::{add_scaled, dot};
use std::iter::repeat_n;
use std::sync::Arc;

#[derive(Clone)]
pub struct SymmetricTensor {
    order: usize,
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

/// What hₚ gains if one of its variables goes from `old` to `new`. `exchange` is told what each of
/// h₁ … hₚ gains, and answers with its former value. For any variable a, hᵣ − a·hᵣ₋₁ is free of a.
#[inline(always)]
fn replace_variable(order: usize, old: f64, new: f64, mut exchange: impl FnMut(usize, f64) -> f64) -> f64 {
    let (mut before, mut gain) = (1.0, 0.0);
    for degree in 0..order {
        gain = new * (before + gain) - old * before;
        before = exchange(degree, gain);
    }
    gain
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
    pub fn new(observations: &[f64], strength: f64, order: usize, n: usize) -> Self {
        let entries = spread(observations, strength, order, n);
        let stride = (0..order).fold(0, |stride, _| stride * n + 1);
        let diagonal = Arc::new(entries.iter().step_by(stride).copied().collect());
        let (weight, entries) = (strength * strength, Arc::new(entries));
        Self { order, n, weight, entries, diagonal, columns: Vec::new(), fields: Vec::new(), polynomials: Vec::new() }
    }

    /// Takes the state of another copy of the same tensor, without allocating.
    pub fn follow(&mut self, other: &Self) {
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
                for (a, b) in column.iter().zip(other) {
                    replace_variable(order, 0.0, a * b, |r, gain| {
                        h[r] += gain;
                        h[r] - gain
                    });
                }
                squares += if k == l { 0.5 } else { 1.0 } * h[order - 1];
                self.polynomials.extend(h);
            }
        }
        self.weight * squares - dot(&self.columns, &self.fields)
    }

    /// T with its first `times` indices at `row`.
    fn slab(&self, row: usize, times: usize) -> &[f64] {
        let len = self.n.pow((self.order - times) as u32);
        &self.entries[(0..times).fold(0, |index, _| index * self.n + row) * len..][..len]
    }

    /// The terms of T(x + δeᵢ, …) − T(x, …) in δ² … δᵖ⁻¹.
    fn middle_terms(&self, row: usize, k: usize, step: f64) -> f64 {
        let column = &self.columns[k * self.n..][..self.n];
        let term = |r: usize| contract(self.slab(row, r), repeat_n(column, self.order - r));
        (2..self.order).map(|r| binomial(self.order, r) * step.powi(r as i32) * term(r)).sum()
    }

    /// What H₀ gains if a row changes: O(K² + nᵖ⁻²).
    pub fn change(&self, row: usize, old: &[f64], new: &[f64]) -> f64 {
        let (order, components) = (self.order, old.len());
        let (mut squares, mut fit) = (0.0, 0.0);
        for k in 0..components {
            for l in 0..k + 1 {
                let h = &self.polynomials[order * pair(k, l)..][..order];
                let gain = replace_variable(order, old[k] * old[l], new[k] * new[l], |r, _| h[r]);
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

    pub fn is_matrix(&self) -> bool {
        self.order == 2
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
                replace_variable(order, old[k] * old[l], new[k] * new[l], |r, gain| {
                    let before = h[r];
                    h[r] += gain;
                    before
                });
            }
        }
        for k in (0..components).filter(|&k| old[k] != new[k]) {
            if order == 2 {
                add_scaled(&mut self.fields[k * n..][..n], new[k] - old[k], &self.entries[row * n..][..n]);
            } else {
                self.shift_fields(row, k, new[k] - old[k]);
            }
            self.columns[k * n + row] = new[k];
        }
    }

    /// Expands T(·, x + δeᵢ, …) in powers of δ.
    fn shift_fields(&mut self, row: usize, k: usize, step: f64) {
        let (mut fields, n) = (std::mem::take(&mut self.fields), self.n);
        let column = &self.columns[k * n..][..n];
        for r in 1..self.order {
            let (scale, before) = (binomial(self.order - 1, r) * step.powi(r as i32), self.order - 1 - r);
            let field = &mut fields[k * n..][..n];
            add_contraction(field, scale, self.slab(row, r), repeat_n(column, before), repeat_n(column, 0));
        }
        self.fields = fields;
    }
}
