//! One sample of an ensemble, as the iteration and the checks see it.

use crate::operator::Outcome;
use crate::operator::vector::Space;

/// Takes a row of M and the same row of M².
pub type SquareVisitor<'v> = &'v mut dyn FnMut(&[f64], &[f64]);

/// Takes a row's number, a first column, and the entries from there on.
pub type RowVisitor<'v> = &'v mut dyn FnMut(usize, usize, &[f64]);

/// A matrix J, with the centred matrix M of a [`Profile`](super::Profile). Every method is
/// collective, and vectors are this rank's shares. Only `couple` and `visit_rows` work before `centre`.
pub trait Instance {
    /// x ← Jx.
    fn couple(&mut self, x: &mut [f64]);

    /// Prepares M.
    fn centre(&mut self) -> Outcome<()> {
        Ok(())
    }

    /// x ← Mx.
    fn apply(&mut self, x: &mut [f64]) -> Outcome<()>;

    /// δ in X = M + (m + δ)·I, where m is the law's mean of X.
    fn centring_error(&self) -> f64;

    /// The products with J that solving has taken so far, if M is applied by solving.
    fn solver_products(&self) -> Option<usize> {
        None
    }

    /// The largest eigenvalue of M in magnitude.
    fn operator_norm(&mut self) -> f64;

    /// If M is stored, shows this rank's rows of M and of a single-precision M², each up to its
    /// diagonal entry, and returns true.
    fn visit_rough_square(&mut self, _visit: SquareVisitor) -> bool {
        false
    }

    /// Shows each rank its own columns of every row of J.
    fn visit_rows(&mut self, space: Space, visit: RowVisitor) {
        for site in 0..space.n() {
            let mut row = space.unit(site);
            self.couple(&mut row);
            visit(site, space.sites().start, &row);
        }
    }
}
