//! One sample J of an ensemble, and its centred resolvent M, as operators.

use super::{FastResolvent, ResolventMoments};
use crate::checkpoint::{Checkpoint, Halt, StateWriter};
use crate::operator::dense::SquareSummary;
use crate::operator::{Blocks, Failure, Outcome, Sites, SymmetricMatrix, SymmetricOperator};

/// Takes a row's number, and this rank's share of the row.
pub type RowVisitor<'v> = &'v mut dyn FnMut(usize, &[f64]);

/// A coupling matrix J. Every method is collective.
pub trait Coupling: SymmetricOperator {
    /// Forms the stored J that [`Self::resolvent`] is to invert, if there is one.
    fn form(&self, _: Checkpoint) -> Outcome<()> {
        Ok(())
    }

    /// M at the λ of `moments`, which are those of the ensemble's law. If M is stored, this inverts
    /// an N×N matrix, and fails if λ is inside the spectrum.
    fn resolvent(&self, moments: ResolventMoments, checkpoint: Checkpoint) -> Outcome<Box<dyn CentredResolvent + '_>>;

    /// The resolvent at any complex z, if J is a fast transform. Not collective.
    fn fast_resolvent(&self) -> Option<FastResolvent<'_>> {
        None
    }

    fn visit_rows(&self, visit: RowVisitor) -> Outcome<()> {
        for site in 0..self.sites().n() {
            let mut row = self.sites().unit(site);
            self.apply_in_place(&mut row)?;
            visit(site, &row);
        }
        Ok(())
    }

    /// J as a stored matrix, spread over the ranks.
    fn dense(&self, _: Checkpoint) -> Outcome<SymmetricMatrix<f64>> {
        let sites = self.sites();
        let mut matrix = SymmetricMatrix::zeros(Blocks::on(sites.n(), sites.comm));
        let mut own_rows = matrix.rows_mut().peekable();
        self.visit_rows(&mut |i, share| {
            let whole = sites.gather(share);
            own_rows.next_if(|row| row.len() == i + 1).into_iter().for_each(|row| row.copy_from_slice(&whole[..=i]));
        })?;
        drop(own_rows);
        Ok(matrix)
    }

    /// All of J, row by row, on every rank.
    fn gather(&self) -> Outcome<Vec<f64>> {
        let mut entries = Vec::with_capacity(self.sites().n().pow(2));
        self.visit_rows(&mut |_, row| entries.extend(self.sites().gather(row)))?;
        Ok(entries)
    }
}

/// M = X − (Tr X/N)·I, where X = (λ − J)⁻¹, or X = J without a λ.
pub trait CentredResolvent: SymmetricOperator {
    /// δ in X = M + (m + δ)·I, where m is the law's mean of X.
    fn centring_error(&self) -> f64;

    /// The largest eigenvalue of M in magnitude; NaN if its estimate does not settle. Collective.
    fn operator_norm(&self) -> Outcome<f64>;

    /// The products with J that solving has taken so far, if M is applied by solving.
    fn solver_products(&self) -> usize {
        0
    }

    /// If M is stored, what all entries of M² + wM show, for each of the `weights` w. Collective.
    fn square(&self, _weights: [f64; 2], _: Checkpoint) -> Result<Option<SquareSummary>, Halt> {
        Ok(None)
    }

    /// If M is stored, gives `visit` each of this rank's rows up to the diagonal.
    fn visit_stored_rows(&self, _visit: &mut dyn FnMut(&[f64])) {}

    /// Puts into a checkpoint what it would take long to compute again. [`Coupling::resolvent`] restores that.
    fn save(&self, _: &mut StateWriter) {}

    /// Drops the warm start and the count of an iterative resolvent, as if it had made no product yet.
    fn forget_earlier_solves(&self) {}
}

/// M for a J whose eigenvalues are known, so that it takes no inverse and no solve.
pub struct ExactResolvent<'a, F> {
    pub sites: Sites<'a>,
    pub centring_error: f64,
    pub operator_norm: f64,
    /// x ← Mx.
    pub product: F,
}

impl<F: Fn(&mut [f64]) -> Outcome<()>> SymmetricOperator for ExactResolvent<'_, F> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        (self.product)(x)
    }
}

impl<F: Fn(&mut [f64]) -> Outcome<()>> CentredResolvent for ExactResolvent<'_, F> {
    fn centring_error(&self) -> f64 {
        self.centring_error
    }

    fn operator_norm(&self) -> Outcome<f64> {
        Ok(self.operator_norm)
    }
}

/// The part of a checkpoint that holds the cause of a [`MissingResolvent`].
const MISSING: &str = "cause of the missing resolvent";

/// Stands in for an M that could not be formed, so that only what applies it fails.
pub struct MissingResolvent<'a> {
    pub sites: Sites<'a>,
    pub cause: Failure,
}

impl<'a> MissingResolvent<'a> {
    /// It is `None` unless an earlier launch has found that there is no M. Collective.
    pub fn restore(sites: Sites<'a>, checkpoint: Checkpoint) -> Result<Option<Self>, Halt> {
        checkpoint.restore(MISSING, |state| Ok(Self { sites, cause: state.value(MISSING)? }))
    }
}

impl SymmetricOperator for MissingResolvent<'_> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, _: &mut [f64]) -> Outcome<()> {
        Err(self.cause.clone())
    }
}

impl CentredResolvent for MissingResolvent<'_> {
    fn centring_error(&self) -> f64 {
        f64::NAN
    }

    fn operator_norm(&self) -> Outcome<f64> {
        Err(self.cause.clone())
    }

    fn save(&self, state: &mut StateWriter) {
        state.value(MISSING, &self.cause);
    }
}
