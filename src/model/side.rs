//! The Gaussian side channel Y = Xλ^½ + Z, with λ = sₙλ̃, of Barbier (arXiv:1904.02808).

use crate::random::Key;
use ndarray::{Array1, Array2, ArrayView2};
use ndarray_linalg::{Eigh, UPLO};

/// How λ is chosen.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SideChannel {
    /// c in sₙ = c·n^(−γ).
    pub strength: f64,
    /// γ.
    pub exponent: f64,
    /// λ̃, symmetric and positive definite. `None` draws it uniformly from D_K.
    pub shape: Option<Array2<f64>>,
}

impl SideChannel {
    /// sₙ.
    pub fn scale(&self, n: usize) -> f64 {
        self.strength * (n as f64).powf(-self.exponent)
    }

    /// The point of D_K whose entries lie `offset(k, l)`, for k ≤ l, above their lower ends.
    pub fn shape_at(components: usize, offset: impl Fn(usize, usize) -> f64) -> Array2<f64> {
        let lower_end = |k, l| if k == l { 2.0 * components as f64 } else { 1.0 };
        Array2::from_shape_fn((components, components), |(k, l)| lower_end(k, l) + offset(k.min(l), k.max(l)))
    }

    /// The λ of a block. Samples 2j and 2j + 1 share it, because a variance across instances has to
    /// be taken at one λ.
    pub fn lambda(&self, key: Key, block: usize, components: usize, n: usize) -> Array2<f64> {
        let drawn = || {
            let mut offsets = vec![0.0; components * components];
            Key { sample: key.sample / 2, ..key }.stream("lambda").lane(block).uniforms(0, &mut offsets);
            Self::shape_at(components, |k, l| offsets[k * components + l])
        };
        self.shape.clone().unwrap_or_else(drawn) * self.scale(n)
    }
}

/// The side channel of one block of one instance.
#[derive(Clone, Debug)]
pub struct SideData {
    pub lambda: Array2<f64>,
    /// Y, row-major.
    pub observations: Vec<f64>,
    /// λ = U diag(d) Uᵀ: the square roots of d.
    pub roots: Array1<f64>,
    /// U.
    pub axes: Array2<f64>,
}

impl SideData {
    /// `lambda` is finite, symmetric and positive semidefinite.
    pub fn new(lambda: Array2<f64>, observations: Vec<f64>) -> Self {
        let (values, axes) = lambda.eigh(UPLO::Lower).expect("a finite symmetric matrix has eigenvalues");
        Self { lambda, observations, roots: values.mapv(|value| value.max(0.0).sqrt()), axes }
    }

    pub fn draw(key: Key, block: usize, lambda: Array2<f64>, signal: &[f64]) -> Self {
        Self::draw_rows(key, block, lambda, 0, signal)
    }

    /// For the rows of the signal from `first_row` on.
    pub fn draw_rows(key: Key, block: usize, lambda: Array2<f64>, first_row: usize, signal: &[f64]) -> Self {
        let mut side = Self::new(lambda, vec![0.0; signal.len()]);
        key.stream("side noise").lane(block).normals(first_row * side.lambda.nrows(), &mut side.observations);
        let means = side.times_root(signal);
        side.observations.iter_mut().zip(means).for_each(|(value, mean)| *value += mean);
        side
    }

    /// `rows`·λ^½.
    pub fn times_root(&self, rows: &[f64]) -> Vec<f64> {
        let root = (&self.axes * &self.roots).dot(&self.axes.t());
        let rows = ArrayView2::from_shape((rows.len() / root.nrows(), root.nrows()), rows).expect("whole rows");
        rows.dot(&root).into_iter().collect()
    }

    /// h = Yλ^½, row-major.
    pub fn field(&self) -> Vec<f64> {
        self.times_root(&self.observations)
    }
}
