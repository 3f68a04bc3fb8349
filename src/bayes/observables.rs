//! The overlaps, errors and thermal fluctuations of one block of one instance (Barbier, arXiv:1904.02808).
//!
//! ⟨·⟩ is the posterior mean, X the signal, and x¹ and x² are independent replicas. Q = Xᵀx/n,
//! Q12 = x¹ᵀx²/n and L = ∂(H/n)/∂λ.

use super::moments::{MeanAndSquare, Moments, StudiedBlock};
use crate::gibbs::mcmc::mean_of;
use crate::numeric::small::{Matrix, inner, symmetric_part, trace};
use crate::operator::vector::dot;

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
}

/// Independent estimates of the same moments. A product of posterior means takes each factor from
/// another estimate, which makes it unbiased; exact moments are a single estimate.
pub struct Replicas<'a> {
    pub block: &'a StudiedBlock<'a>,
    pub estimates: &'a [Moments],
}

impl Replicas<'_> {
    /// The mean of `term` over the cyclic shifts of the estimates; `term` may ask for the first four.
    fn average(&self, term: impl Fn([usize; 4]) -> f64) -> f64 {
        let count = self.estimates.len();
        (0..count).map(|first| term([0, 1, 2, 3].map(|step| (first + step) % count))).sum::<f64>() / count as f64
    }

    /// ⟨M⟩, for the matrix M that `of` picks.
    fn mean(&self, of: fn(&Moments) -> &MeanAndSquare) -> Vec<f64> {
        mean_of(self.estimates.iter().map(|moments| of(moments).mean.as_slice()))
    }

    /// ⟨‖M‖²⟩.
    fn square(&self, of: fn(&Moments) -> &MeanAndSquare) -> f64 {
        self.average(|[a, ..]| of(&self.estimates[a]).square)
    }

    /// ⟨‖M − ⟨M⟩‖²⟩.
    fn variance(&self, of: fn(&Moments) -> &MeanAndSquare) -> f64 {
        self.square(of) - self.average(|[a, b, ..]| dot(&of(&self.estimates[a]).mean, &of(&self.estimates[b]).mean))
    }

    fn matrix(&self, entries: Vec<f64>) -> Matrix {
        Matrix::from_shape_vec([self.block.components; 2], entries).expect("K×K entries")
    }

    /// ⟨Q12⟩ from each estimate and the next.
    fn replica_overlaps(&self) -> Vec<Matrix> {
        let means = self.estimates.iter().map(|moments| &moments.rows.mean);
        let pairs = means.clone().zip(means.cycle().skip(1));
        pairs.map(|(first, second)| symmetric_part(&self.matrix(self.block.overlap(first, second)))).collect()
    }

    /// ⟨x⟩.
    pub fn posterior_mean(&self) -> Vec<f64> {
        self.mean(|moments| &moments.rows)
    }

    pub fn fluctuations(&self) -> Fluctuations {
        let replica_overlaps = self.replica_overlaps();
        let overlap_of = |estimate: usize| self.matrix(self.estimates[estimate].overlap.mean.clone());
        let overlap_square = self.square(|moments| &moments.overlap);
        let replica_square = self.average(|[a, ..]| self.estimates[a].replica_square);
        // ‖⟨Q12⟩‖² and Tr ⟨Q⟩ᵀ⟨Q12⟩.
        let replica_norm = self.average(|[a, _, c, _]| inner(&replica_overlaps[a], &replica_overlaps[c]));
        let cross_term = self.average(|[a, b, ..]| inner(&overlap_of(a), &replica_overlaps[b]));
        Fluctuations {
            conjugate: self.matrix(self.mean(|moments| &moments.conjugate)),
            overlap_square,
            replica_square,
            conjugate_square: self.square(|moments| &moments.conjugate),
            thermal: self.variance(|moments| &moments.overlap),
            thermal_about_replicas: overlap_square - 2.0 * cross_term + replica_norm,
            thermal_replicas: replica_square - replica_norm,
            thermal_conjugate: self.variance(|moments| &moments.conjugate),
        }
    }

    pub fn observables(&self, fluctuations: &Fluctuations, lambda: &Matrix, subset: &[usize]) -> Observables {
        let overlap = self.matrix(self.mean(|moments| &moments.overlap));
        let sum = self.replica_overlaps().into_iter().reduce(|sum, term| sum + term).expect("at least one estimate");
        let replica_overlap = sum / self.estimates.len() as f64;
        let signal_square = self.matrix(self.block.overlap(self.block.signal, self.block.signal));
        let mmse_matrix = &signal_square - &overlap - overlap.t() + &replica_overlap;
        let matrix_mmse =
            inner(&signal_square, &signal_square) - 2.0 * fluctuations.overlap_square + fluctuations.replica_square;
        let variance = self.variance(|moments| &moments.rows) / self.block.rows() as f64;
        let errors = Errors::new(mmse_matrix, matrix_mmse, subset);
        Observables { lambda: lambda.clone(), overlap, replica_overlap, variance, errors }
    }
}
