//! A matrix that is known by its products with vectors.

use super::{Outcome, Sites};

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

/// A symmetric matrix that acts on each rank's share of a vector. Products are collective, and in
/// place, since the largest runs have room for only two vectors.
pub trait SymmetricOperator {
    fn sites(&self) -> Sites<'_>;

    /// x ← Ax.
    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()>;
}

impl<A: SymmetricOperator + ?Sized> LinearOperator for A {
    fn shape(&self) -> Shape {
        Shape { rows: self.sites().n(), columns: self.sites().n() }
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Outcome<()> {
        y.copy_from_slice(x);
        self.apply_in_place(y)
    }

    fn apply_transpose(&self, y: &[f64], x: &mut [f64]) -> Outcome<()> {
        self.apply(y, x)
    }
}

/// A symmetric matrix that is the sum of one part on each rank: some dense rows, sparse entries or bits.
pub struct SumOverRanks<'a> {
    sites: Sites<'a>,
    part: Box<PartProduct<'a>>,
}

type PartProduct<'a> = dyn Fn(&[f64], &mut [f64]) + 'a;

impl<'a> SumOverRanks<'a> {
    /// `part(x, y)` sets y, which arrives as zeros, to this rank's part times x. Both are whole vectors.
    pub fn new(sites: Sites<'a>, part: impl Fn(&[f64], &mut [f64]) + 'a) -> Self {
        Self { sites, part: Box::new(part) }
    }
}

impl SymmetricOperator for SumOverRanks<'_> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let mut product = vec![0.0; self.sites.n()];
        (self.part)(&self.sites.gather(x), &mut product);
        self.sites.comm.sum_each(&mut product);
        x.copy_from_slice(&product[self.sites.own()]);
        Ok(())
    }
}
