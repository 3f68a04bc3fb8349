//! J = UΛUᵀ on one rank, by LAPACK's divide and conquer, and the resolvent at any z from that.
#![allow(unsafe_code, reason = "ndarray-linalg offers only LAPACK's QR iteration, which takes ten times as long")]

use super::dense::{ComplexMatrix, Factor, Panel, add_gram};
use super::vector::{add_on_threads, dot, update};
use super::{Blocks, Buffer, Failure, Outcome, SymmetricMatrix};
use crate::checkpoint::{Halt, StateReader, StateWriter};
use crate::error::Collective;
use crate::parallel::{Comm, Sharing, blas};
use num_complex::Complex64;
use std::ffi::{c_char, c_int};
use std::iter::once;
use std::ops::Range;

unsafe extern "C" {
    /// The last two arguments are the lengths of the first two, which Fortran passes unseen.
    fn dsyevd_(
        job: *const c_char,
        triangle: *const c_char,
        n: *const c_int,
        matrix: *mut f64,
        stride: *const c_int,
        eigenvalues: *mut f64,
        work: *mut f64,
        work_len: *const c_int,
        indices: *mut c_int,
        indices_len: *const c_int,
        info: *mut c_int,
        job_len: usize,
        triangle_len: usize,
    );
}

/// Its parts of a checkpoint.
pub const EIGENVALUES: &str = "eigenvalues";
const EIGENVECTORS: &str = "eigenvectors";

/// A matrix that this rank holds whole, as LAPACK takes it. A row of the lower triangle is a column of the upper one.
pub(super) fn upper_columns(matrix: &SymmetricMatrix<f64>) -> Buffer {
    let n = matrix.rows().count();
    assert!(n <= Eigendecomposition::LARGEST_N && matrix.rows().last().is_some_and(|row| row.len() == n));
    let mut columns = Buffer::zeros(n * n);
    columns.chunks_mut(n).zip(matrix.rows()).for_each(|(column, row)| column[..row.len()].copy_from_slice(row));
    columns
}

pub struct Eigendecomposition {
    /// In rising order.
    pub eigenvalues: Vec<f64>,
    /// One after another.
    eigenvectors: Buffer,
}

impl Eigendecomposition {
    /// Beyond this, the length of LAPACK's workspace overflows its 32-bit integers.
    pub const LARGEST_N: usize = 32766;
    /// Over N³. It takes as long as so many flops of a matrix product.
    pub const FLOPS: f64 = 10.0;
    /// Over N², at the peak.
    pub const BYTES: f64 = 24.0;

    /// For a matrix that this rank holds whole.
    pub fn of(matrix: SymmetricMatrix<f64>) -> Outcome<Self> {
        let n = matrix.rows().count();
        let mut eigenvectors = upper_columns(&matrix);
        drop(matrix);
        // The least workspace that LAPACK documents; from N = 64 on it also suffices for the blocked routines.
        let (mut work, mut indices) = (Buffer::<f64>::zeros(1 + 6 * n + 2 * n * n), vec![0; 3 + 5 * n]);
        let [size, work_len, indices_len] = [n, work.len(), indices.len()].map(|len| len as c_int);
        let (mut eigenvalues, mut info) = (vec![0.0; n], 0);
        // SAFETY: each array has the length that goes with it, and `LARGEST_N` keeps those within a `c_int`.
        blas::on_its_own_threads(|| unsafe {
            dsyevd_(
                c"V".as_ptr(),
                c"U".as_ptr(),
                &size,
                eigenvectors.as_mut_ptr(),
                &size,
                eigenvalues.as_mut_ptr(),
                work.as_mut_ptr(),
                &work_len,
                indices.as_mut_ptr(),
                &indices_len,
                &mut info,
                1,
                1,
            );
        });
        if info != 0 || !eigenvalues.iter().all(|value| value.is_finite()) {
            return Err(Failure("LAPACK's eigendecomposition has not converged; use --resolvent dense".into()));
        }
        Ok(Self { eigenvalues, eigenvectors })
    }

    pub fn eigenvector(&self, k: usize) -> &[f64] {
        let n = self.eigenvalues.len();
        &self.eigenvectors[k * n..][..n]
    }

    /// (x·uₖ)² for each eigenvector uₖ.
    pub fn squared_overlaps(&self, x: &[f64]) -> Vec<f64> {
        self.eigenvectors.chunks(x.len()).map(|eigenvector| dot(eigenvector, x).powi(2)).collect()
    }

    /// The eigenvalues of G = (z − J)⁻¹.
    pub fn resolvent_eigenvalues(&self, z: Complex64) -> Vec<Complex64> {
        self.eigenvalues.iter().map(|eigenvalue| (z - eigenvalue).inv()).collect()
    }

    /// The diagonal of G (4N² flops).
    pub fn resolvent_diagonal(&self, z: Complex64) -> Vec<Complex64> {
        let (n, values) = (self.eigenvalues.len(), self.resolvent_eigenvalues(z));
        let mut parts = vec![0.0; 2 * n];
        add_on_threads(n, 4.0 * (n * n) as f64, &mut parts, |k, parts| {
            for (part, value) in parts.chunks_mut(n).zip([values[k].re, values[k].im]) {
                update(part, self.eigenvector(k), move |sum, u| sum + value * u * u);
            }
        });
        (0..n).map(|i| Complex64::new(parts[i], parts[n + i])).collect()
    }

    /// G (2N³ flops). Its eigenvalues' imaginary parts are all negative, and their real parts change sign once.
    pub fn resolvent(&self, z: Complex64, comm: &Comm) -> ComplexMatrix<f64> {
        let (n, values) = (self.eigenvalues.len(), self.resolvent_eigenvalues(z));
        let part = |of: fn(&Complex64) -> f64| {
            let weights: Vec<f64> = values.iter().map(of).collect();
            let positive = weights.partition_point(|&weight| weight > 0.0);
            let mut sum = SymmetricMatrix::zeros(Blocks::on(n, comm));
            for (sign, columns) in [(1.0, 0..positive), (-1.0, positive..n)] {
                let mut factor = WeightedEigenvectors { decomposition: self, weights: &weights };
                add_gram::<f64>(&mut sum, comm, sign, &mut factor, columns).expect("only a checkpoint halts");
            }
            sum
        };
        ComplexMatrix { real: part(|value| value.re), imaginary: part(|value| value.im) }
    }

    pub fn save(&self, state: &mut StateWriter) {
        state.value(EIGENVALUES, &self.eigenvalues);
        state.array(EIGENVECTORS, self.eigenvectors.len(), once((0, &self.eigenvectors[..])));
    }

    pub fn restore(state: &StateReader) -> Collective<Self> {
        let eigenvalues: Vec<f64> = state.value(EIGENVALUES)?;
        let mut eigenvectors = Buffer::zeros(eigenvalues.len().pow(2));
        state.array(EIGENVECTORS, eigenvectors.len(), once((0, &mut eigenvectors[..])))?;
        Ok(Self { eigenvalues, eigenvectors })
    }
}

/// The columns √|wₖ|·uₖ.
struct WeightedEigenvectors<'a> {
    decomposition: &'a Eigendecomposition,
    weights: &'a [f64],
}

impl Factor<f64> for WeightedEigenvectors<'_> {
    fn load(&mut self, panel: &mut Panel<f64>, sharing: &Sharing, columns: Range<usize>) {
        panel.generate(sharing, columns, |k, first_row, out| {
            let scale = self.weights[k].abs().sqrt();
            update(out, &self.decomposition.eigenvector(k)[first_row..][..out.len()], move |_, u| scale * u);
        });
    }

    fn has_reached(&mut self, _: usize, _: &SymmetricMatrix<f64>) -> Result<(), Halt> {
        Ok(())
    }
}
