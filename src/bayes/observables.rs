//! The overlaps, errors and thermal fluctuations of one block of one instance (Barbier, arXiv:1904.02808).
//!
//! ⟨·⟩ is the posterior mean, X the signal, and x¹ and x² are independent replicas. Q = Xᵀx/n,
//! Q12 = x¹ᵀx²/n and L = ∂(H/n)/∂λ.

use super::moments::{MeanAndSquare, Moments, StudiedBlock};
use crate::gibbs::mcmc::mean_of;
use crate::numeric::small::{Matrix, inner, symmetric_part, trace};
use crate::operator::vector::dot;
use ndarray::Array3;

/// The mean squared errors of the estimate ⟨x⟩.
pub struct Errors {
    /// (X − ⟨x⟩)ᵀ(X − ⟨x⟩)/n.
    pub mmse_matrix: Matrix,
    pub mmse: f64,
    /// Of the sum of some columns.
    pub subset_mmse: f64,
    /// ‖XXᵀ − ⟨xxᵀ⟩‖²/n².
    pub matrix_mmse: f64,
}

impl Errors {
    /// `subset` lists the columns to be summed; all of them if it is empty.
    pub fn new(mmse_matrix: Matrix, matrix_mmse: f64, subset: &[usize]) -> Self {
        let chosen = |k: &usize| subset.is_empty() || subset.contains(k);
        let in_subset = mmse_matrix.indexed_iter().filter(|((k, l), _)| chosen(k) && chosen(l));
        let subset_mmse = in_subset.map(|(_, entry)| entry).sum();
        Self { mmse: trace(&mmse_matrix), subset_mmse, mmse_matrix, matrix_mmse }
    }
}

/// What every method gives. Whatever needs the signal is NaN without one.
pub struct Observables {
    pub lambda: Matrix,
    /// ⟨x⟩, row-major.
    pub mean: Vec<f64>,
    /// ⟨Q⟩.
    pub overlap: Matrix,
    /// ⟨Q12⟩.
    pub replica_overlap: Matrix,
    /// ⟨‖x − ⟨x⟩‖²⟩/n.
    pub variance: f64,
    pub errors: Errors,
}

/// What only replicas give.
pub struct Fluctuations {
    /// ⟨L⟩.
    pub conjugate: Matrix,
    /// ⟨‖Q‖²⟩.
    pub overlap_square: f64,
    /// ⟨‖Q12‖²⟩.
    pub replica_square: f64,
    /// ⟨‖L‖²⟩.
    pub conjugate_square: f64,
    /// ⟨‖Q − ⟨Q⟩‖²⟩, of Theorem 4.
    pub thermal: f64,
    /// ⟨‖Q − ⟨Q12⟩‖²⟩, of Theorem 4.
    pub thermal_about_replicas: f64,
    /// ⟨‖Q12 − ⟨Q12⟩‖²⟩.
    pub thermal_replicas: f64,
    /// ⟨‖L − ⟨L⟩‖²⟩, of Proposition 6.
    pub thermal_conjugate: f64,
    /// Q of each kept draw, if any is kept.
    pub drawn_overlaps: Option<Array3<f64>>,
}

/// The mean of `term` over the cyclic shifts of the estimates; it is given the first four of each shift.
fn average(estimates: &[Moments], term: impl Fn([&Moments; 4]) -> f64) -> f64 {
    let count = estimates.len();
    let shifted = |first: usize| [0, 1, 2, 3].map(|step| &estimates[(first + step) % count]);
    (0..count).map(|first| term(shifted(first))).sum::<f64>() / count as f64
}

/// ⟨M⟩ and ⟨‖M‖²⟩, and then ⟨‖M − ⟨M⟩‖²⟩, of the matrix M that `of` picks.
fn pooled(estimates: &[Moments], of: fn(&Moments) -> &MeanAndSquare) -> (MeanAndSquare, f64) {
    let mean = mean_of(estimates.iter().map(|moments| of(moments).mean.as_slice()));
    let square = average(estimates, |[a, ..]| of(a).square);
    (MeanAndSquare { mean, square }, square - average(estimates, |[a, b, ..]| dot(&of(a).mean, &of(b).mean)))
}

/// From independent `estimates` of a block's moments. A product of posterior means takes each factor from another
/// estimate, which makes it unbiased; exact moments are a single estimate. `subset` is that of [`Errors`].
pub fn observe(
    block: &StudiedBlock,
    estimates: &[Moments],
    draws: &[Vec<f64>],
    subset: &[usize],
) -> (Observables, Fluctuations) {
    let components = block.components;
    let matrix = |entries: Vec<f64>| Matrix::from_shape_vec([components; 2], entries).expect("K×K entries");
    let (rows, variance) = pooled(estimates, |moments| &moments.rows);
    let (overlap, thermal) = pooled(estimates, |moments| &moments.overlap);
    let (conjugate, thermal_conjugate) = pooled(estimates, |moments| &moments.conjugate);

    // ⟨Q12⟩ from two estimates, and from all.
    let q12 = |a: &Moments, b: &Moments| symmetric_part(&matrix(block.overlap(&a.rows.mean, &b.rows.mean)));
    let neighbours = estimates.iter().zip(estimates.iter().cycle().skip(1));
    let sum = neighbours.fold(Matrix::zeros([components; 2]), |sum, (a, b)| sum + q12(a, b));
    let replica_overlap = sum / estimates.len() as f64;
    // ⟨‖Q12‖²⟩, ‖⟨Q12⟩‖² and Tr ⟨Q⟩ᵀ⟨Q12⟩.
    let replica_square = average(estimates, |[a, ..]| a.replica_square);
    let replica_norm = average(estimates, |[a, b, c, d]| inner(&q12(a, b), &q12(c, d)));
    let cross_term = average(estimates, |[a, b, c, _]| inner(&matrix(a.overlap.mean.clone()), &q12(b, c)));

    let drawn = draws.iter().flat_map(|draw| block.overlap(block.signal, block.part_of(draw))).collect();
    let drawn = Array3::from_shape_vec([draws.len(), components, components], drawn).expect("K×K entries a draw");
    let fluctuations = Fluctuations {
        conjugate: matrix(conjugate.mean),
        overlap_square: overlap.square,
        replica_square,
        conjugate_square: conjugate.square,
        thermal,
        thermal_about_replicas: overlap.square - 2.0 * cross_term + replica_norm,
        thermal_replicas: replica_square - replica_norm,
        thermal_conjugate,
        drawn_overlaps: (!draws.is_empty()).then_some(drawn),
    };

    let signal_square = matrix(block.overlap(block.signal, block.signal));
    let matrix_mmse = inner(&signal_square, &signal_square) - 2.0 * overlap.square + replica_square;
    let overlap = matrix(overlap.mean);
    let errors = Errors::new(signal_square - &overlap - overlap.t() + &replica_overlap, matrix_mmse, subset);
    let (lambda, variance) = (block.lambda.clone(), variance / block.rows() as f64);
    (Observables { lambda, mean: rows.mean, overlap, replica_overlap, variance, errors }, fluctuations)
}
