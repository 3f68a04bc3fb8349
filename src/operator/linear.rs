//! A matrix that is known by its products with vectors.

use super::Outcome;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub rows: usize,
    pub columns: usize,
}

/// A real matrix A, however it is stored or computed. A product fails only if it takes a solve.
///
/// An operator says how its vectors lie on the ranks, and whether its products are collective. If
/// they are whole on each rank, a slice may hold K of them, one after another, so that one pass
/// through A can serve all the components of a signal.
pub trait LinearOperator {
    fn shape(&self) -> Shape;

    /// y ← Ax.
    fn apply(&self, x: &[f64], y: &mut [f64]) -> Outcome<()>;

    /// x ← Aᵀy.
    fn apply_transpose(&self, y: &[f64], x: &mut [f64]) -> Outcome<()>;
}
