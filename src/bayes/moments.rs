//! Posterior averages of one block's overlap matrices, from sampled or enumerated states.
//!
//! Q = Xᵀx/n, Q12 = x¹ᵀx²/n and L = ∂(H_λ/n)/∂λ, where n counts the block's rows.
//! Matrices are row-major.

use crate::gibbs::enumeration::Enumeration;
use crate::model::gibbs::Gibbs;
use crate::model::gibbs::kernels::{gram, transposed};
use crate::model::side::SideData;
use crate::operator::vector::{add_scaled, dot};
use crate::parallel::Comm;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Computes Q and L. Both are sums over the rows.
pub struct Probe<'a> {
    pub rank: usize,
    /// X, or NaN if it is not known.
    pub signal: &'a [f64],
    /// Z.
    noise: Vec<f64>,
    /// U, of λ = U diag(d) Uᵀ, and Uᵀ.
    axes: [Vec<f64>; 2],
    /// 1/(√d_a + √d_b). NaN for a singular λ, at which L is undefined.
    root_weights: Vec<f64>,
}

/// The mean of a matrix, and of its squared norm.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spread {
    pub mean: Vec<f64>,
    pub square: f64,
}

impl Spread {
    fn zero(len: usize) -> Self {
        Self { mean: vec![0.0; len], square: 0.0 }
    }

    fn add(&mut self, weight: f64, matrix: &[f64]) {
        add_scaled(&mut self.mean, weight, matrix);
        self.square += weight * dot(matrix, matrix);
    }
}

/// Unbiased estimates of posterior means.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moments {
    /// ⟨x⟩ and ⟨‖x‖²⟩.
    pub rows: Spread,
    pub overlap: Spread,
    pub conjugate: Spread,
    /// ⟨‖Q12‖²⟩.
    pub replica_square: f64,
}

impl<'a> Probe<'a> {
    pub fn new(signal: &'a [f64], side: &SideData) -> Self {
        let rank = side.roots.len();
        let noise = side.observations.iter().zip(side.times_root(signal)).map(|(y, mean)| y - mean).collect();
        let axes: Vec<f64> = side.axes.iter().copied().collect();
        let roots = side.roots.mapv(|root| if root > 1e-7 * side.roots[rank - 1] { root } else { f64::NAN });
        let root_weights = roots.iter().flat_map(|a| roots.iter().map(move |b| (a + b).recip())).collect();
        Self { rank, signal, noise, axes: [axes.clone(), transposed(&axes, rank)], root_weights }
    }

    /// n.
    pub fn rows(&self) -> usize {
        self.signal.len() / self.rank
    }

    /// aᵀb/n.
    pub fn overlap(&self, a: &[f64], b: &[f64]) -> Vec<f64> {
        let (mut product, scale) = (gram(a, b, self.rank), (self.rows() as f64).recip());
        product.iter_mut().for_each(|entry| *entry *= scale);
        product
    }

    /// What `x`, as the rows from `first` on, adds to Q and to L.
    fn matrices(&self, first: usize, x: &[f64]) -> [Vec<f64>; 2] {
        let (rank, span) = (self.rank, first * self.rank..first * self.rank + x.len());
        let overlap = self.overlap(&self.signal[span.clone()], x);
        if self.root_weights[0].is_nan() {
            return [overlap, vec![f64::NAN; rank * rank]];
        }
        // L = G + Gᵀ with its diagonal halved, for G = xᵀx/2n − Q − U[UᵀZᵀxU/n ∘ weights]Uᵀ.
        let conjugated = |matrix: &[f64], axes: &[f64]| gram(&gram(matrix, axes, rank), axes, rank);
        let mut inner = conjugated(&self.overlap(&self.noise[span], x), &self.axes[0]);
        inner.iter_mut().zip(&self.root_weights).for_each(|(entry, weight)| *entry *= weight);
        let (noisy, own) = (conjugated(&inner, &self.axes[1]), self.overlap(x, x));
        let g = |k: usize, l: usize| own[k * rank + l] / 2.0 - overlap[k * rank + l] - noisy[k * rank + l];
        let entry = |(k, l)| if k == l { g(k, k) } else { g(k, l) + g(l, k) };
        let conjugate = (0..rank).flat_map(|k| (0..rank).map(move |l| (k, l))).map(entry).collect();
        [overlap, conjugate]
    }
}

impl Moments {
    fn zero(probe: &Probe) -> Self {
        let (rows, matrix) = (Spread::zero(probe.signal.len()), Spread::zero(probe.rank * probe.rank));
        Self { rows, overlap: matrix.clone(), conjugate: matrix, replica_square: 0.0 }
    }

    /// From pairs of a chain's draw and one of another chain.
    pub fn sampled<'a>(probe: &Probe, draws: impl ExactSizeIterator<Item = (&'a [f64], &'a [f64])>) -> Self {
        let (mut moments, weight) = (Self::zero(probe), (draws.len() as f64).recip());
        for (x, other) in draws {
            let ([overlap, conjugate], replicas) = (probe.matrices(0, x), probe.overlap(x, other));
            moments.rows.add(weight, x);
            moments.overlap.add(weight, &overlap);
            moments.conjugate.add(weight, &conjugate);
            moments.replica_square += weight * dot(&replicas, &replicas);
        }
        moments
    }

    /// For a block that is a group of variables. Every moment is a sum over pairs of rows:
    /// ‖Q12‖², for one, is Σᵢⱼ (x¹ᵢ·x¹ⱼ)(x²ᵢ·x²ⱼ)/n².
    pub fn from_marginals<G: Gibbs>(probe: &Probe, sum: &Enumeration<G>, group: usize) -> Self {
        let (atoms, rank, first) = (&sum.space.atoms[group], probe.rank, sum.space.slots_of(group).start);
        let (count, mut moments) = (atoms.count(), Self::zero(probe));
        let shares: Vec<_> =
            (0..probe.rows()).flat_map(|i| atoms.iter().map(move |(x, _)| probe.matrices(i, x))).collect();
        let product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        for (slot, [overlap, conjugate]) in shares.iter().enumerate() {
            let (weight, x) = (sum.marginals.joint(first + slot, first + slot), atoms.row(slot % count));
            add_scaled(&mut moments.rows.mean[slot / count * rank..][..rank], weight, x);
            moments.rows.square += weight * product(x, x);
            add_scaled(&mut moments.overlap.mean, weight, overlap);
            add_scaled(&mut moments.conjugate.mean, weight, conjugate);
        }
        let alignments: Vec<_> = atoms.iter().flat_map(|(a, _)| atoms.iter().map(|(b, _)| product(a, b))).collect();
        for (i, j) in (0..probe.rows()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let (copies, mut correlation) = (if i == j { 1.0 } else { 2.0 }, 0.0);
            for (a, b) in (0..count).flat_map(|a| (0..count).map(move |b| (a, b))) {
                let (s, t) = (i * count + a, j * count + b);
                let weight = sum.marginals.joint(first + s, first + t);
                correlation += weight * alignments[a * count + b];
                moments.overlap.square += copies * weight * product(&shares[s][0], &shares[t][0]);
                moments.conjugate.square += copies * weight * product(&shares[s][1], &shares[t][1]);
            }
            moments.replica_square += copies * (correlation / probe.rows() as f64).powi(2);
        }
        moments
    }

    /// For a block that is a function of the variables, and is all that the model observes. Collective.
    pub fn from_states<G: Gibbs>(probe: &Probe, sum: &Enumeration<G>, comm: &Comm) -> Self {
        let (rank, rows) = (probe.rank, probe.rows());
        // The sums are x, Q and L, each followed by its squared norm, and then xᵢ·xⱼ.
        let mut end = 0;
        let parts: [Range<usize>; 3] = [rows * rank, rank * rank, rank * rank].map(|len| {
            end += len + 1;
            end - len - 1..end - 1
        });
        let means = sum.mean(comm, end + rows * rows, |x, weight, sums| {
            let [overlap, conjugate] = probe.matrices(0, x);
            for (part, values) in parts.iter().zip([x, &overlap, &conjugate]) {
                add_scaled(&mut sums[part.clone()], weight, values);
                sums[part.end] += weight * dot(values, values);
            }
            for column in transposed(x, rank).chunks(rows) {
                sums[end..].chunks_mut(rows).zip(column).for_each(|(sums, x)| add_scaled(sums, weight * x, column));
            }
        });
        let replica_square = dot(&means[end..], &means[end..]) / (rows * rows) as f64;
        let [rows, overlap, conjugate] =
            parts.map(|part| Spread { square: means[part.end], mean: means[part].to_vec() });
        Self { rows, overlap, conjugate, replica_square }
    }
}
