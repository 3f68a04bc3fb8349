//! A matrix that is known by its products with vectors.

use super::{Buffer, Outcome, Sites};
use ndarray::Array2;
use std::rc::Rc;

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

    /// (AX, AᵀW), for whole vectors in the columns of X and W. A stored matrix can give both in one pass.
    fn apply_both(&self, x: &Array2<f64>, w: &Array2<f64>) -> Outcome<(Array2<f64>, Array2<f64>)> {
        let product = on_columns(x, self.shape().rows, |x, y| self.apply(x, y))?;
        Ok((product, on_columns(w, self.shape().columns, |y, x| self.apply_transpose(y, x))?))
    }

    /// AᵀW, where a map turns each row of AX into that row of W. The maps add to `sums`, which arrive
    /// as zeros. A stored matrix can do it all in one pass, with a map for each thread of each rank.
    fn apply_map_transpose(&self, x: &Array2<f64>, sums: &mut [f64], new_map: NewRowMap) -> Outcome<Array2<f64>> {
        let (mut w, mut map) = (on_columns(x, self.shape().rows, |x, y| self.apply(x, y))?, new_map());
        for (row, values) in w.rows_mut().into_iter().enumerate() {
            map(row, values.into_slice().expect("rows are contiguous"), sums);
        }
        on_columns(&w, self.shape().columns, |y, x| self.apply_transpose(y, x))
    }
}

/// Makes a map, which takes a row's number, its values to change in place, and the sums to add to.
pub type NewRowMap<'a> = &'a (dyn Fn() -> Box<dyn FnMut(usize, &mut [f64], &mut [f64]) + 'a> + Sync);

/// A product with all the columns of `x`, which gives columns of so many `rows`.
fn on_columns(x: &Array2<f64>, rows: usize, apply: impl Fn(&[f64], &mut [f64]) -> Outcome<()>) -> Outcome<Array2<f64>> {
    let mut y = vec![0.0; rows * x.ncols()];
    apply(&x.t().iter().copied().collect::<Vec<_>>(), &mut y)?;
    Ok(Array2::from_shape_fn((rows, x.ncols()), |(row, k)| y[k * rows + row]))
}

/// A symmetric matrix that acts on each rank's share of a vector. Products are collective, and in
/// place, since the largest runs have room for only two vectors.
pub trait SymmetricOperator {
    fn sites(&self) -> Sites<'_>;

    /// x ← Ax.
    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()>;

    /// A faster stand-in in lower precision, if there is one.
    fn rough(&self) -> Option<Rough<'_>> {
        None
    }
}

/// Of a product.
#[derive(Clone, Copy, PartialEq)]
pub enum Accuracy {
    Exact,
    Rough,
}

#[derive(Clone, Copy)]
pub struct Rough<'a> {
    pub matrix: &'a dyn SymmetricOperator,
    /// The usual relative error of its products. It is no bound, so whoever uses them must check the result.
    pub error: f64,
}

impl Rough<'_> {
    /// A smaller matrix stays in the caches, where lower precision gains nothing.
    pub const LEAST_N: usize = 1024;
}

/// A symmetric matrix whose product is a function of this rank's share.
pub struct OnShares<'a, F> {
    pub sites: Sites<'a>,
    /// x ← Ax.
    pub product: F,
}

impl<F: Fn(&mut [f64])> SymmetricOperator for OnShares<'_, F> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        (self.product)(x);
        Ok(())
    }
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

/// A symmetric matrix that is the sum of one part on each rank: some dense rows, patterns or bits.
pub struct SumOverRanks<'a> {
    sites: Sites<'a>,
    part: Box<PartProduct<'a>>,
    /// Whether each part is the whole rows of its rank's sites, so that there is nothing to sum.
    has_own_rows: bool,
    /// With its error.
    rough: Option<(Box<Self>, f64)>,
}

type PartProduct<'a> = dyn Fn(&[f64], &mut [f64]) + 'a;

impl<'a> SumOverRanks<'a> {
    /// `part(x, y)` sets y, which arrives as zeros, to this rank's part times x. Both are whole vectors.
    pub fn new(sites: Sites<'a>, part: impl Fn(&[f64], &mut [f64]) + 'a) -> Self {
        Self { sites, part: Box::new(part), has_own_rows: false, rough: None }
    }

    /// The same for a `part` that can also be rough, with this `error`. A small matrix makes no use of that.
    pub fn with_rough_form(sites: Sites<'a>, error: f64, part: impl Fn(Accuracy, &[f64], &mut [f64]) + 'a) -> Self {
        let part = Rc::new(part);
        let with = |accuracy: Accuracy| {
            let part = Rc::clone(&part);
            Self::new(sites, move |x, y| part(accuracy, x, y))
        };
        let rough = (sites.n() >= Rough::LEAST_N).then(|| (with(Accuracy::Rough).into(), error));
        Self { rough, ..with(Accuracy::Exact) }
    }

    /// For parts that give y in full at their rank's sites. What they write elsewhere is ignored.
    pub fn of_own_rows(self) -> Self {
        let rough = self.rough.map(|(matrix, error)| (matrix.of_own_rows().into(), error));
        Self { has_own_rows: true, rough, ..self }
    }
}

impl SymmetricOperator for SumOverRanks<'_> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let mut product = Buffer::zeros(self.sites.n());
        (self.part)(&self.sites.gather(x), &mut product);
        match self.has_own_rows {
            true => x.copy_from_slice(&product[self.sites.own()]),
            false => self.sites.comm.sum_into_shares(self.sites.layout, &product, x),
        }
        Ok(())
    }

    fn rough(&self) -> Option<Rough<'_>> {
        self.rough.as_ref().map(|(matrix, error)| Rough { matrix: &**matrix, error: *error })
    }
}
