//! The mathematics again, in plain dense algebra.

use crate::common::{Folder, Results, distance};
use ndarray::{Array1, Array2, ArrayView1};
use ndarray_linalg::{EigValsh, InverseC, UPLO};
// The library brings LAPACK with it.
use semiamp as _;

pub fn matrix(results: &Results) -> Array2<f64> {
    let n = results.shape("matrix/coupling")[1];
    Array2::from_shape_vec((n, n), results.values("matrix/coupling")).unwrap()
}

pub fn as_text(matrix: &Array2<f64>) -> String {
    let line = |row: ArrayView1<f64>| row.iter().map(|entry| format!("{entry:e} ")).collect::<String>() + "\n";
    matrix.rows().into_iter().map(line).collect()
}

pub fn eigenvalues(matrix: &Array2<f64>) -> Vec<f64> {
    matrix.eigvalsh(UPLO::Lower).unwrap().to_vec()
}

pub fn shifted(matrix: &Array2<f64>, shift: f64) -> Array2<f64> {
    matrix + shift * Array2::<f64>::eye(matrix.nrows())
}

pub fn resolvent(results: &Results) -> Array2<f64> {
    shifted(&-matrix(results), results.scalar("theory/lambda")).invc().unwrap()
}

pub fn centred(matrix: &Array2<f64>) -> Array2<f64> {
    shifted(matrix, -matrix.diag().mean().unwrap())
}

/// The largest distance of the stored iterates from those of `step`, started at the stored z⁰.
pub fn iterate_error(results: &Results, step: impl Fn(&Array1<f64>) -> Array1<f64>) -> f64 {
    let (stored, n) = (results.values("iterates/z"), results.shape("iterates/z")[2]);
    assert!(stored.len() > n, "no step is stored");
    let iterates = std::iter::successors(Some(Array1::from(stored[..n].to_vec())), |z| Some(step(z)));
    distance(&stored, &iterates.flatten().take(stored.len()).collect::<Vec<_>>())
}

/// As [`iterate_error`], for the memory-free TAP iteration with the matrix `m`.
pub fn tap_error(results: &Results, m: &Array2<f64>, beta: f64, theta: f64) -> f64 {
    let (field, complement) = (Array1::from(results.values("iterates/field")), 1.0 - results.scalar("theory/q"));
    iterate_error(results, |z| m.dot(&(((theta * &field + z).mapv(f64::tanh) / complement - z) / (beta * complement))))
}

/// βR(s).
pub fn reaction(results: &Results, beta: f64) -> f64 {
    beta * results.scalar("theory/lambda") - 1.0 / (1.0 - results.scalar("theory/q"))
}

pub fn tap_residual(results: &Results, beta: f64, theta: f64) -> f64 {
    let [m, field] = ["magnetization", "field"].map(|name| Array1::from(results.values(&format!("iterates/{name}"))));
    let other_side = (theta * field + beta * matrix(results).dot(&m) - reaction(results, beta) * &m).mapv(f64::tanh);
    (m - other_side).pow2().mean().unwrap().sqrt()
}

/// Runs Python statements in the folder, with the names of `ising_cases.py` at hand.
pub fn with_reference(folder: &Folder, statements: &str) {
    folder.python_with("semirandom", "ising_cases", statements);
}

/// Expects each dataset of the file `wanted` in `got`, to within the `tolerance`.
#[track_caller]
pub fn assert_holds(got: &Results, wanted: &Results, tolerance: f64, case: &str) {
    assert!(!wanted.paths().is_empty());
    for path in wanted.paths() {
        let error = distance(&got.values(&path), &wanted.values(&path));
        assert!(error < tolerance, "{case}: {path} is off by {error:e}");
    }
}
