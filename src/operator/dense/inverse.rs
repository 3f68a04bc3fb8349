//! The resolvent, by one sweep of symmetric block Gauss-Jordan elimination (N³ flops).
//!
//! Step k takes the pivot P = Aₖₖ and the block column C = A₍·,ₖ₎, and sets, for i, j ≠ k,
//!
//! ```text
//! Aᵢⱼ ← Aᵢⱼ − Cᵢ P⁻¹ Cⱼᵀ      Aᵢₖ ← Cᵢ P⁻¹      Aₖₖ ← −P⁻¹
//! ```
//!
//! After the last step A has become −A⁻¹. Every step updates the whole triangle, so the ranks stay
//! balanced, and the pivots are those of Cholesky's method, so they show whether A is definite.
//!
//! Here A = I − J/λ, and the ±I on the diagonal is left out of the stored matrix: for large λ it
//! would round away all the rest.

use super::block_column::BlockColumn;
use super::blocks::Blocks;
use super::matrix::{Real, RowBlock, SymmetricMatrix};
use crate::checkpoint::{Checkpoint, Halt, StateReader};
use crate::error::Collective;
use crate::parallel::Comm;
use crate::progress::Progress;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, s};
use ndarray_linalg::InverseC;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Asking all ranks whether a pivot failed makes them wait for each other, so it is done this rarely.
const STEPS_PER_CHECK: usize = 8;

/// Its part of a checkpoint.
pub const INVERSION: &str = "unfinished inverse";

/// J on its way to (λ − J)⁻¹ − I/λ, for λ > 0.
pub struct Inversion<T> {
    matrix: SymmetricMatrix<T>,
    lambda: f64,
    pivots: Pivots,
}

/// The columns that have been eliminated.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Pivots {
    columns: usize,
    are_definite: bool,
}

impl<T: Real> Inversion<T> {
    pub fn new(mut coupling: SymmetricMatrix<T>, lambda: f64) -> Self {
        coupling.scale(-1.0 / lambda);
        Self { matrix: coupling, lambda, pivots: Pivots { columns: 0, are_definite: true } }
    }

    /// Collective.
    pub fn restore(state: &StateReader, blocks: Blocks, lambda: f64) -> Collective<Self> {
        let (matrix, pivots) = SymmetricMatrix::restore(state, INVERSION, blocks)?;
        Ok(Self { matrix, lambda, pivots })
    }

    /// Takes the steps that are left. It is `None` if λ − J is not positive definite. Collective.
    pub fn finish(self, comm: &Comm, checkpoint: Checkpoint) -> Result<Option<SymmetricMatrix<T>>, Halt> {
        let Self { mut matrix, lambda, mut pivots } = self;
        let blocks = matrix.blocks;
        let first_block = pivots.columns / blocks.height;
        let mut progress = Progress::new("resolvent", blocks.count());
        let (mut current, mut next) = (BlockColumn::new(blocks), BlockColumn::new(blocks));
        current.fetch(comm, &matrix, first_block, 1.0);
        for k in first_block..blocks.count() {
            let step = EliminationStep::new(current.view_from(pivots.columns), pivots.columns..blocks.rows(k).end);
            pivots = Pivots { columns: step.columns.end, are_definite: pivots.are_definite && step.definite };
            let is_last = k + 1 == blocks.count();
            if (is_last || k % STEPS_PER_CHECK == 0) && comm.any(!pivots.are_definite) {
                return Ok(None);
            }
            // Block row and column k + 1 come first, so that they travel during the rest.
            let ahead = if is_last { blocks.n..blocks.n } else { blocks.rows(k + 1) };
            let multipliers: Vec<_> = matrix.own.iter_mut().map(|block| step.begin(block, &ahead)).collect();
            if !is_last {
                next.load(&matrix, k + 1, 1.0);
            }
            let mut rest: Vec<_> = matrix.own.iter_mut().zip(&multipliers).collect();
            let finish = |blocks: &mut [(&mut RowBlock<T>, &Array2<T>)], poll: &mut dyn FnMut()| {
                for (block, multiplier) in blocks.iter_mut().filter(|(block, _)| block.rows != ahead) {
                    poll();
                    step.finish(block, multiplier.view(), &ahead);
                }
            };
            if is_last {
                finish(&mut rest, &mut || ())
            } else {
                next.complete_during(comm, &mut rest, finish)
            }
            std::mem::swap(&mut current, &mut next);
            progress.reach(k + 1);
            if !is_last {
                let of_all_ranks = || Pivots { are_definite: !comm.any(!pivots.are_definite), ..pivots };
                checkpoint.offer(&|state| matrix.save(state, INVERSION, &of_all_ranks()))?;
            }
        }
        matrix.scale(-1.0 / lambda);
        Ok(Some(matrix))
    }
}

/// One elimination step, whose pivot every rank inverts for itself.
struct EliminationStep<'a, T> {
    /// C.
    block_column: ArrayView2<'a, T>,
    columns: Range<usize>,
    definite: bool,
    /// P⁻¹, or zero if P is not positive definite.
    inverse: Array2<T>,
}

impl<'a, T: Real> EliminationStep<'a, T> {
    fn new(block_column: ArrayView2<'a, T>, columns: Range<usize>) -> Self {
        let mut pivot: Array2<f64> = block_column.slice(s![columns.clone(), ..]).mapv(Into::into);
        pivot.diag_mut().mapv_inplace(|entry| entry + 1.0);
        // LAPACK's Cholesky reports success on NaN.
        let inverse = pivot.invc().ok().filter(|inverse| inverse.iter().all(|entry| entry.is_finite()));
        let definite = inverse.is_some();
        let inverse = inverse.map_or_else(|| Array2::zeros(pivot.dim()), |inverse| inverse.mapv(T::round_from));
        Self { block_column, columns, definite, inverse }
    }

    /// Updates the block's pivot columns, and whatever it holds of the next block column. Returns Cᵢ P⁻¹.
    fn begin(&self, block: &mut RowBlock<T>, ahead: &Range<usize>) -> Array2<T> {
        let multiplier = self.block_column.slice(s![block.rows.clone(), ..]).dot(&self.inverse);
        if block.rows.end >= self.columns.end {
            // For the pivot's own tile this is (P − I)P⁻¹, which is −P⁻¹ with its −I left out.
            block.tile_mut(self.columns.clone()).assign(&multiplier);
        }
        block.add_outer(ahead.clone(), -1.0, multiplier.view(), self.block_column);
        if block.rows == *ahead {
            self.finish(block, multiplier.view(), ahead);
        }
        multiplier
    }

    /// Updates the block's other columns.
    fn finish(&self, block: &mut RowBlock<T>, multiplier: ArrayView2<T>, ahead: &Range<usize>) {
        let before = 0..self.columns.start;
        if block.rows.end != self.columns.end {
            block.add_outer(before, -1.0, multiplier, self.block_column);
            block.add_outer(ahead.end..block.rows.end, -1.0, multiplier, self.block_column);
        } else if !before.is_empty() {
            let above = self.block_column.slice(s![before.clone(), ..]);
            // After a checkpoint from other ranks, the first rows of the pivot's block may have had their turn.
            let earlier = self.columns.start - block.rows.start;
            let (mut earlier_rows, mut pivot_rows) = block.tile_mut(before).split_at(Axis(0), earlier);
            let minus_one = T::round_from(-1.0);
            general_mat_mul(minus_one, &multiplier.slice(s![..earlier, ..]), &above.t(), T::one(), &mut earlier_rows);
            general_mat_mul(T::one(), &self.inverse, &above.t(), T::zero(), &mut pivot_rows);
        }
    }
}
