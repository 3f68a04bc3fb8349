//! Algebra on K×K matrices. What has no answer comes back as NaN, for the caller to notice once.

use ndarray::{Array1, Array2};
use ndarray_linalg::{Determinant, Eigh, Inverse, UPLO};

pub type Matrix = Array2<f64>;

fn undefined(like: &Matrix) -> Matrix {
    Matrix::from_elem(like.dim(), f64::NAN)
}

/// The eigenvalues of a symmetric matrix in rising order, and its eigenvectors as columns.
pub struct Eigen {
    pub values: Array1<f64>,
    pub vectors: Matrix,
}

pub fn eigen(matrix: &Matrix) -> Eigen {
    let found =
        if matrix.len() == 1 { Ok((matrix.diag().to_owned(), Matrix::eye(1))) } else { matrix.eigh(UPLO::Lower) };
    let (values, vectors) = found.unwrap_or_else(|_| (Array1::from_elem(matrix.nrows(), f64::NAN), undefined(matrix)));
    Eigen { values, vectors }
}

/// f(S) for a positive semidefinite S. Eigenvalues that rounding made negative count as zero.
pub fn function_of(matrix: &Matrix, f: impl Fn(f64) -> f64) -> Matrix {
    let Eigen { values, vectors } = eigen(matrix);
    (&vectors * &values.mapv(|value| f(if value < 0.0 { 0.0 } else { value }))).dot(&vectors.t())
}

pub fn inverse(matrix: &Matrix) -> Matrix {
    if matrix.len() == 1 { matrix.recip() } else { matrix.inv().unwrap_or_else(|_| undefined(matrix)) }
}

/// NaN unless the determinant is positive.
pub fn ln_det(matrix: &Matrix) -> f64 {
    if matrix.len() == 1 {
        return matrix[[0, 0]].ln();
    }
    matrix.sln_det().ok().filter(|(sign, _)| *sign > 0.0).map_or(f64::NAN, |(_, size)| size)
}

/// (M + Mᵀ)/2.
pub fn symmetric_part(matrix: &Matrix) -> Matrix {
    (matrix + &matrix.t()) * 0.5
}

pub fn trace(matrix: &Matrix) -> f64 {
    matrix.diag().sum()
}

/// Tr AᵀB.
pub fn inner(a: &Matrix, b: &Matrix) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn outer(a: &Array1<f64>, b: &Array1<f64>) -> Matrix {
    Matrix::from_shape_fn((a.len(), b.len()), |(k, l)| a[k] * b[l])
}

/// The lower triangular L with LLᵀ = S, for a positive semidefinite S. A pivot that is zero to
/// rounding error gives a column of zeros.
pub fn cholesky(matrix: &Matrix) -> Matrix {
    let mut factor = Matrix::zeros(matrix.dim());
    for l in 0..matrix.nrows() {
        let rest = |factor: &Matrix, k: usize| matrix[[k, l]] - factor.row(k).dot(&factor.row(l));
        let pivot = rest(&factor, l);
        if pivot > 8.0 * f64::EPSILON * matrix[[l, l]].abs() {
            for k in (l..matrix.nrows()).rev() {
                factor[[k, l]] = rest(&factor, k) / pivot.sqrt();
            }
        }
    }
    factor
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn roots_of_a_singular_matrix_square_to_it() {
        let matrix = array![[1.0, 1.0, 0.5], [1.0, 1.0, 0.5], [0.5, 0.5, 2.0]];
        for root in [cholesky(&matrix), function_of(&matrix, f64::sqrt)] {
            assert!((root.dot(&root.t()) - &matrix).iter().all(|entry| entry.abs() < 1e-14));
        }
        assert!(inverse(&matrix).iter().all(|entry| entry.is_nan()));
        assert!(ln_det(&array![[0.0, 1.0], [1.0, 0.0]]).is_nan());
    }
}
