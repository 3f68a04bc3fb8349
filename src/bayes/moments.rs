//! Posterior averages of one block's overlap matrices, from sampled or enumerated states.
//!
//! Q = Xᵀx/n, Q12 = x¹ᵀx²/n and L = ∂(H_λ/n)/∂λ, where n counts the block's rows.
//! Matrices are row-major. After Barbier (arXiv:1904.02808).

use crate::gibbs::enumeration::Enumeration;
use crate::gibbs::kernels::{gram, transposed};
use crate::gibbs::mcmc::Chain;
use crate::gibbs::measure::Gibbs;
use crate::model::SideData;
use crate::numeric::small::Matrix;
use crate::operator::vector::{add_scaled, dot};
use crate::parallel::Comm;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// One block of one instance, against which a state x has its Q and its L. Both are sums over the rows.
pub struct StudiedBlock<'a> {
    pub components: usize,
    /// X, or NaN if it is not known.
    pub signal: &'a [f64],
    /// Of the side channel.
    pub lambda: &'a Matrix,
    /// Its place in a draw, which holds the studied blocks one after another.
    span: Range<usize>,
    /// Z, of the side channel.
    noise: Vec<f64>,
    /// U, of λ = U diag(d) Uᵀ.
    eigenvectors: Vec<f64>,
    /// Uᵀ.
    inverse_eigenvectors: Vec<f64>,
    /// 1/(√d_a + √d_b). NaN for a singular λ, at which L is undefined.
    root_weights: Vec<f64>,
}

/// Q and L of a state, or what some of its rows add to them.
struct OverlapAndConjugate {
    overlap: Vec<f64>,
    conjugate: Vec<f64>,
}

/// ⟨M⟩ and ⟨‖M‖²⟩ of a matrix M.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MeanAndSquare {
    pub mean: Vec<f64>,
    pub square: f64,
}

impl MeanAndSquare {
    fn add(&mut self, weight: f64, matrix: &[f64]) {
        add_scaled(&mut self.mean, weight, matrix);
        self.square += weight * dot(matrix, matrix);
    }
}

/// Unbiased estimates of posterior means.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moments {
    /// ⟨x⟩ and ⟨‖x‖²⟩.
    pub rows: MeanAndSquare,
    pub overlap: MeanAndSquare,
    pub conjugate: MeanAndSquare,
    /// ⟨‖Q12‖²⟩.
    pub replica_square: f64,
}

impl<'a> StudiedBlock<'a> {
    /// It begins at entry `start` of a draw.
    pub fn new(signal: &'a [f64], side: &'a SideData, start: usize) -> Self {
        let components = side.roots.len();
        let noise = side.observations.iter().zip(side.times_root(signal)).map(|(y, mean)| y - mean).collect();
        let eigenvectors: Vec<f64> = side.axes.iter().copied().collect();
        let inverse_eigenvectors = transposed(&eigenvectors, components);
        let roots = side.roots.mapv(|root| if root > 1e-7 * side.roots[components - 1] { root } else { f64::NAN });
        let root_weights = roots.iter().flat_map(|a| roots.iter().map(move |b| (a + b).recip())).collect();
        let span = start..start + signal.len();
        Self { components, signal, lambda: &side.lambda, span, noise, eigenvectors, inverse_eigenvectors, root_weights }
    }

    /// Its rows in a draw.
    pub fn part_of<'d>(&self, draw: &'d [f64]) -> &'d [f64] {
        &draw[self.span.clone()]
    }

    /// n.
    pub fn rows(&self) -> usize {
        self.signal.len() / self.components
    }

    /// aᵀb/n.
    pub fn overlap(&self, a: &[f64], b: &[f64]) -> Vec<f64> {
        let mut product = gram(a, b, self.components);
        let scale = (self.rows() as f64).recip();
        product.iter_mut().for_each(|entry| *entry *= scale);
        product
    }

    /// Tr(λXᵀX)/2.
    pub fn side_energy(&self) -> f64 {
        gram(self.signal, self.signal, self.components).iter().zip(self.lambda).map(|(a, b)| a * b).sum::<f64>() / 2.0
    }

    /// What `x`, as the rows from `first` on, adds to Q and to L.
    fn matrices(&self, first: usize, x: &[f64]) -> OverlapAndConjugate {
        let components = self.components;
        let span = first * components..first * components + x.len();
        let overlap = self.overlap(&self.signal[span.clone()], x);
        if self.root_weights[0].is_nan() {
            return OverlapAndConjugate { overlap, conjugate: vec![f64::NAN; components * components] };
        }
        // L = G + Gᵀ with its diagonal halved, for G = xᵀx/2n − Q − U[UᵀZᵀxU/n ∘ weights]Uᵀ.
        let in_basis = |matrix: &[f64], basis: &[f64]| gram(&gram(matrix, basis, components), basis, components);
        let mut inner = in_basis(&self.overlap(&self.noise[span], x), &self.eigenvectors);
        inner.iter_mut().zip(&self.root_weights).for_each(|(entry, weight)| *entry *= weight);
        let noise_term = in_basis(&inner, &self.inverse_eigenvectors);
        let self_overlap = self.overlap(x, x);
        let g = |entry: usize| self_overlap[entry] / 2.0 - overlap[entry] - noise_term[entry];
        let entry = |(k, l)| g(k * components + l) + if k == l { 0.0 } else { g(l * components + k) };
        let conjugate = (0..components).flat_map(|k| (0..components).map(move |l| (k, l))).map(entry).collect();
        OverlapAndConjugate { overlap, conjugate }
    }
}

impl Moments {
    fn zero(block: &StudiedBlock) -> Self {
        let zero = |len: usize| MeanAndSquare { mean: vec![0.0; len], square: 0.0 };
        let entries = block.components.pow(2);
        Self { rows: zero(block.signal.len()), overlap: zero(entries), conjugate: zero(entries), replica_square: 0.0 }
    }

    /// From the draws of `chain`. Those of `other`, an independent chain, are the second replica.
    pub fn from_chain(block: &StudiedBlock, chain: &Chain, other: &Chain) -> Self {
        let mut moments = Self::zero(block);
        let weight = (chain.draws().len() as f64).recip();
        for (draw, other_draw) in chain.draws().zip(other.draws()) {
            let x = block.part_of(draw);
            let OverlapAndConjugate { overlap, conjugate } = block.matrices(0, x);
            let replica_overlap = block.overlap(x, block.part_of(other_draw));
            moments.rows.add(weight, x);
            moments.overlap.add(weight, &overlap);
            moments.conjugate.add(weight, &conjugate);
            moments.replica_square += weight * dot(&replica_overlap, &replica_overlap);
        }
        moments
    }

    /// For a block that is a group of variables. Every moment is a sum over pairs of rows:
    /// ‖Q12‖², for one, is Σᵢⱼ (x¹ᵢ·x¹ⱼ)(x²ᵢ·x²ⱼ)/n².
    pub fn from_marginals<G: Gibbs>(block: &StudiedBlock, sum: &Enumeration<G>, group: usize) -> Self {
        let atoms = &sum.space.atoms[group];
        let count = atoms.count();
        // Slot i·count + a stands for row i at atom a.
        let first_slot = sum.space.slots_of(group).start;
        let probability = |s: usize, t: usize| sum.marginals.joint(first_slot + s, first_slot + t);
        let shares: Vec<_> =
            (0..block.rows()).flat_map(|i| atoms.iter().map(move |(x, _)| block.matrices(i, x))).collect();
        let product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let mut moments = Self::zero(block);
        for (slot, share) in shares.iter().enumerate() {
            let weight = probability(slot, slot);
            let x = atoms.row(slot % count);
            add_scaled(&mut moments.rows.mean[slot / count * x.len()..][..x.len()], weight, x);
            moments.rows.square += weight * product(x, x);
            add_scaled(&mut moments.overlap.mean, weight, &share.overlap);
            add_scaled(&mut moments.conjugate.mean, weight, &share.conjugate);
        }
        let atom_products: Vec<_> = atoms.iter().flat_map(|(a, _)| atoms.iter().map(|(b, _)| product(a, b))).collect();
        for (i, j) in (0..block.rows()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let copies = if i == j { 1.0 } else { 2.0 };
            let mut correlation = 0.0;
            for (a, b) in (0..count).flat_map(|a| (0..count).map(move |b| (a, b))) {
                let (s, t) = (i * count + a, j * count + b);
                let weight = probability(s, t);
                correlation += weight * atom_products[a * count + b];
                moments.overlap.square += copies * weight * product(&shares[s].overlap, &shares[t].overlap);
                moments.conjugate.square += copies * weight * product(&shares[s].conjugate, &shares[t].conjugate);
            }
            moments.replica_square += copies * (correlation / block.rows() as f64).powi(2);
        }
        moments
    }

    /// For a block that is a function of the variables, and is all that the model observes. Collective.
    pub fn from_states<G: Gibbs>(block: &StudiedBlock, sum: &Enumeration<G>, comm: &Comm) -> Self {
        let rows = block.rows();
        // The ranks add up one array. It holds x, Q and L, each followed by its squared norm, and then xᵢ·xⱼ.
        let after = |before: &Range<usize>| before.end + 1..before.end + 1 + block.components.pow(2);
        let x_at = 0..block.signal.len();
        let overlap_at = after(&x_at);
        let conjugate_at = after(&overlap_at);
        let products_at = conjugate_at.end + 1;
        let means = sum.mean(comm, products_at + rows * rows, |x, weight, sums| {
            let OverlapAndConjugate { overlap, conjugate } = block.matrices(0, x);
            for (at, values) in [(&x_at, x), (&overlap_at, &overlap), (&conjugate_at, &conjugate)] {
                add_scaled(&mut sums[at.clone()], weight, values);
                sums[at.end] += weight * dot(values, values);
            }
            for column in transposed(x, block.components).chunks(rows) {
                for (products, entry) in sums[products_at..].chunks_mut(rows).zip(column) {
                    add_scaled(products, weight * entry, column);
                }
            }
        });
        let part = |at: Range<usize>| MeanAndSquare { square: means[at.end], mean: means[at].to_vec() };
        let replica_square = dot(&means[products_at..], &means[products_at..]) / (rows * rows) as f64;
        Self { rows: part(x_at), overlap: part(overlap_at), conjugate: part(conjugate_at), replica_square }
    }
}
