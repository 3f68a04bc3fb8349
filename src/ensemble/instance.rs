//! One sample of an ensemble, as the iteration and the checks see it.

use crate::linalg::Outcome;
use crate::linalg::vector::Space;

/// Takes a stretch of a row of M, the same stretch of M², and the place of the diagonal entry in it.
pub type SquareVisitor<'v> = &'v mut dyn FnMut(&[f64], &[f64], Option<usize>);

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

    /// Shows the `probed` columns of M and M², or more, spread over the ranks.
    fn visit_square(&mut self, space: Space, probed: &[usize], visit: SquareVisitor) -> Outcome<()> {
        for &site in probed {
            let (mut column, mut square) = (space.unit(site), space.zeros());
            self.apply(&mut column)?;
            square.copy_from_slice(&column);
            self.apply(&mut square)?;
            visit(&column, &square, space.sites().contains(&site).then(|| site - space.sites().start));
        }
        Ok(())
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
