//! A = QTQᵀ on one rank, with a tridiagonal T. That gives the eigenvalues and any (A + λ)⁻¹b in a third of the time
//! that the eigenvectors would take.
#![allow(unsafe_code, reason = "ndarray-linalg does not offer these two routines of LAPACK")]

use super::vector::{add_scaled, dot};
use super::{Buffer, Failure, Outcome, SymmetricMatrix};
use crate::numeric::jacobi::solve_shifted;
use crate::parallel::blas;
use std::ffi::{c_char, c_int};

unsafe extern "C" {
    /// The last argument is the length of the first, which Fortran passes unseen.
    fn dsytrd_(
        triangle: *const c_char,
        n: *const c_int,
        matrix: *mut f64,
        stride: *const c_int,
        diagonal: *mut f64,
        off_diagonal: *mut f64,
        factors: *mut f64,
        work: *mut f64,
        work_len: *const c_int,
        info: *mut c_int,
        triangle_len: usize,
    );

    fn dsterf_(n: *const c_int, diagonal: *mut f64, off_diagonal: *mut f64, info: *mut c_int);
}

/// No less than LAPACK's block size.
const WORK_COLUMNS: usize = 64;

pub struct Tridiagonalisation {
    /// In rising order.
    pub eigenvalues: Vec<f64>,
    diagonal: Vec<f64>,
    off_diagonal: Vec<f64>,
    /// Q = Hₙ₋₂…H₀ with Hₖ = I − factorₖ·vₖvₖᵀ. Column k + 1 starts with the k + 1 entries of vₖ.
    reflectors: Buffer,
    factors: Vec<f64>,
}

impl Tridiagonalisation {
    /// For a matrix that this rank holds whole, and that [`super::eigen::Eigendecomposition`] could take.
    pub fn of(matrix: &SymmetricMatrix<f64>) -> Outcome<Self> {
        let n = matrix.rows().count();
        let mut reflectors = super::eigen::upper_columns(matrix);
        let [mut diagonal, mut off_diagonal, mut factors] = [(); 3].map(|()| vec![0.0; n]);
        let (mut work, mut info) = (vec![0.0; WORK_COLUMNS * n], 0);
        let [size, work_len] = [n, work.len()].map(|len| len as c_int);
        // SAFETY: each array has at least the length that goes with it, and `upper_columns` has limited n.
        blas::on_its_own_threads(|| unsafe {
            dsytrd_(
                c"U".as_ptr(),
                &size,
                reflectors.as_mut_ptr(),
                &size,
                diagonal.as_mut_ptr(),
                off_diagonal.as_mut_ptr(),
                factors.as_mut_ptr(),
                work.as_mut_ptr(),
                &work_len,
                &mut info,
                1,
            );
        });
        let (mut eigenvalues, mut spent) = (diagonal.clone(), off_diagonal.clone());
        // SAFETY: both arrays have n entries.
        unsafe { dsterf_(&size, eigenvalues.as_mut_ptr(), spent.as_mut_ptr(), &mut info) };
        if info != 0 || !eigenvalues.iter().all(|value| value.is_finite()) {
            return Err(Failure("LAPACK has not found the eigenvalues".into()));
        }
        (1..n).for_each(|column| reflectors[column * n + column - 1] = 1.0);
        Ok(Self { eigenvalues, diagonal, off_diagonal, reflectors, factors })
    }

    fn reflect(&self, k: usize, x: &mut [f64]) {
        let (vector, x) = (&self.reflectors[(k + 1) * self.diagonal.len()..][..=k], &mut x[..=k]);
        add_scaled(x, -self.factors[k] * dot(vector, x), vector);
    }

    /// x ← (A + `shift`)⁻¹x, for a positive definite sum.
    pub fn solve(&self, shift: f64, x: &mut [f64]) {
        let reflections = 0..x.len() - 1;
        reflections.clone().rev().for_each(|k| self.reflect(k, x));
        solve_shifted(&self.diagonal, &self.off_diagonal, shift, x);
        reflections.for_each(|k| self.reflect(k, x));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::Blocks;
    use crate::operator::eigen::Eigendecomposition;
    use crate::operator::vector::{assert_near, test_vector};
    use crate::parallel::Comm;

    #[test]
    fn it_solves_and_has_the_eigenvalues_of_the_full_decomposition() {
        for n in [1, 2, 7, 150] {
            let fill = |i: usize, row: &mut [f64]| row.copy_from_slice(&test_vector(i + 1, i as u64));
            let matrix = SymmetricMatrix::<f64>::from_rows(Blocks::on(n, &Comm::solo()), fill);
            let reduced = Tridiagonalisation::of(&matrix).unwrap();
            let (b, shift) = (test_vector(n, 1000), 1.0 - reduced.eigenvalues[0]);
            let mut x = b.clone();
            reduced.solve(shift, &mut x);
            let mut image: Vec<f64> = x.iter().map(|x| shift * x).collect();
            matrix.add_product(&x, &mut image);
            let rounding = 100.0 * n as f64 * f64::EPSILON;
            assert_near(&image, &b, rounding);
            assert_near(&reduced.eigenvalues, &Eigendecomposition::of(matrix).unwrap().eigenvalues, rounding);
        }
    }
}
