//! One row's law under the fields of message passing: ln Z and its first two derivatives.
//!
//! A law is tilted by exp(B·x − ½xᵀAx), and a layer's input is z ~ N(ω, V). A and V are the same for
//! all rows, so a tilted law is built once from them and then evaluated row by row.

use crate::numeric::small::{Matrix, inverse, ln_det, symmetric_part};

/// The derivatives of ln Z. In B they are the tilted mean and covariance, and in ω they are g and ∂g.
#[derive(Clone, Debug)]
pub struct Derivatives {
    pub gradient: Vec<f64>,
    pub hessian: Matrix,
}

impl Derivatives {
    pub fn zeros(components: usize) -> Self {
        Self { gradient: vec![0.0; components], hessian: Matrix::zeros((components, components)) }
    }

    pub fn clear(&mut self) {
        self.gradient.fill(0.0);
        self.hessian.fill(0.0);
    }

    /// Adds to the covariance a point of probability `share`, once `gradient` holds the mean.
    pub fn add_scatter(&mut self, share: f64, point: impl Fn(usize) -> f64) {
        for (k, mean_k) in self.gradient.iter().enumerate() {
            let offset = share * (point(k) - mean_k);
            for (l, mean_l) in self.gradient.iter().enumerate() {
                self.hessian[[k, l]] += offset * (point(l) - mean_l);
            }
        }
    }
}

/// A Gaussian of covariance Σ, which may be singular, after tilting by A.
#[derive(Clone, Debug)]
pub struct Shrinkage {
    /// (1 + ΣA)⁻¹.
    pub factor: Matrix,
    /// The tilted covariance (1 + ΣA)⁻¹Σ.
    pub covariance: Matrix,
    /// ½ ln det(1 + ΣA): the information that a channel of precision A carries.
    pub information: f64,
}

impl Shrinkage {
    pub fn new(covariance: &Matrix, precision: &Matrix) -> Self {
        let growth = Matrix::eye(covariance.nrows()) + covariance.dot(precision);
        let factor = inverse(&growth);
        Self { covariance: symmetric_part(&factor.dot(covariance)), information: 0.5 * ln_det(&growth), factor }
    }
}

/// The matrix of these row-major values.
pub fn from_rows(values: &[f64], columns: usize) -> Matrix {
    Matrix::from_shape_vec((values.len() / columns, columns), values.to_vec()).expect("whole rows")
}

/// Row k of M times x.
pub fn row_times(matrix: &Matrix, k: usize, x: &[f64]) -> f64 {
    x.iter().enumerate().map(|(l, x)| matrix[[k, l]] * x).sum()
}

/// ½xᵀMx.
pub fn half_form(matrix: &Matrix, x: &[f64]) -> f64 {
    0.5 * x.iter().enumerate().map(|(k, value)| value * row_times(matrix, k, x)).sum::<f64>()
}

/// For rows of K entries, which are too short for the vector kernels.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
