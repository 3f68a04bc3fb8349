//! The resolvent at a real λ above the spectrum, by [`eliminate`] (N³ flops).
//!
//! The pivots are those of Cholesky's method, so they show whether λ − J is definite. Here A = I − J/λ, and the ±I on
//! the diagonal is left out of the stored matrix: for large λ it would round away all the rest.

use super::blocks::Blocks;
use super::elimination::{Arithmetic, Pivots, eliminate};
use super::format::Real;
use super::matrix::SymmetricMatrix;
use super::panel::SlabView;
use super::tile::Tile;
use crate::checkpoint::{Checkpoint, Halt, StateReader, StateWriter};
use crate::error::Collective;
use crate::parallel::Comm;
use ndarray::{Array2, ArrayView2};
use ndarray_linalg::{DeterminantC, FactorizeCInto, InverseCInto, UPLO};
use std::ops::Range;

/// Its part of a checkpoint.
pub const INVERSION: &str = "unfinished inverse";
const LOG_DETERMINANT: &str = "logarithm of the pivots so far";

/// J on its way to (λ − J)⁻¹ − I/λ, for λ > 0.
pub struct Inversion<T> {
    matrix: SymmetricMatrix<T>,
    lambda: f64,
    pivots: Pivots,
    log_determinant: f64,
}

pub struct Inverse<T> {
    /// (λ − J)⁻¹ − I/λ.
    pub excess: SymmetricMatrix<T>,
    /// ln det(I − J/λ), from the pivots.
    pub log_determinant: f64,
}

impl<T: Real> Inversion<T> {
    pub fn new(mut coupling: SymmetricMatrix<T>, lambda: f64) -> Self {
        coupling.scale(-1.0 / lambda);
        Self { matrix: coupling, lambda, pivots: Pivots::NONE, log_determinant: 0.0 }
    }

    /// Collective.
    pub fn restore(state: &StateReader, blocks: Blocks, lambda: f64) -> Collective<Self> {
        let (matrix, pivots) = SymmetricMatrix::restore(state, INVERSION, blocks)?;
        // A checkpoint of the resolvent, which has no use for it, need not hold it.
        let log_determinant = state.value(LOG_DETERMINANT).unwrap_or(f64::NAN);
        Ok(Self { matrix, lambda, pivots, log_determinant })
    }

    /// Takes the steps that are left. It is `None` if λ − J is not positive definite. Collective.
    pub fn finish(self, comm: &Comm, checkpoint: Checkpoint) -> Result<Option<Inverse<T>>, Halt> {
        let (mut parts, mut definite) = ([self.matrix], Definite { log_determinant: self.log_determinant });
        if !eliminate(&mut parts, self.pivots, &mut definite, comm, checkpoint)? {
            return Ok(None);
        }
        let [mut excess] = parts;
        excess.scale(-1.0 / self.lambda);
        // Ranks with different BLAS kernels may differ in its last digits.
        Ok(Some(Inverse { excess, log_determinant: comm.max(definite.log_determinant) }))
    }
}

/// The arithmetic of a real matrix whose pivots must be positive definite.
struct Definite {
    /// Of the pivots so far.
    log_determinant: f64,
}

impl Arithmetic<1> for Definite {
    const PRODUCTS: usize = 1;
    const LEAVES_OUT_IDENTITY: bool = true;

    fn invert(&mut self, [mut pivot]: [Array2<f64>; 1]) -> Option<[Array2<f64>; 1]> {
        pivot.diag_mut().mapv_inplace(|entry| entry + 1.0);
        let factors = pivot.factorizec_into(UPLO::Lower).ok()?;
        let log_determinant = factors.ln_detc();
        // LAPACK's Cholesky reports success on NaN.
        let inverse = factors.invc_into().ok().filter(|inverse| inverse.iter().all(|entry| entry.is_finite()))?;
        self.log_determinant += log_determinant;
        Some([inverse])
    }

    fn subtract_product<'f, T: Real>(
        [tile]: &mut [Tile<T>; 1],
        left: impl Fn(usize, Range<usize>) -> ArrayView2<'f, T>,
        [right]: [SlabView<'f, T>; 1],
    ) {
        tile.add_product::<T>(-1.0, |rows| left(0, rows), |row| right.sliver(row));
    }

    fn save<T: Real>(&self, state: &mut StateWriter, [matrix]: &[SymmetricMatrix<T>; 1], pivots: Pivots) {
        matrix.save(state, INVERSION, &pivots);
        state.value(LOG_DETERMINANT, &self.log_determinant);
    }
}
