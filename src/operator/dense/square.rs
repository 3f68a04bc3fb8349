//! The square of a symmetric matrix, in single precision (N³ flops).

use super::block_column::BlockColumn;
use super::matrix::{Real, SymmetricMatrix, add_gram};
use crate::checkpoint::{Checkpoint, Halt};
use crate::parallel::Comm;
use crate::progress::Progress;

/// Its part of a checkpoint, which notes the columns that it has summed.
const SQUARE: &str = "unfinished square";

impl<T: Real> SymmetricMatrix<T> {
    /// (scale·A)² = Σₖ CₖCₖᵀ over the block columns Cₖ of scale·A. Choose the scale to bring the entries
    /// well inside the range of `f32`. Collective.
    pub fn scaled_square(&self, comm: &Comm, scale: f64, checkpoint: Checkpoint) -> Result<SymmetricMatrix<f32>, Halt> {
        let blocks = self.blocks;
        let mut progress = Progress::new("square", blocks.count());
        let restored = checkpoint.restore(SQUARE, |state| SymmetricMatrix::restore(state, SQUARE, blocks))?;
        let (mut square, mut summed) = restored.unwrap_or_else(|| (SymmetricMatrix::zeros(blocks), 0));
        let (mut current, mut next) = (BlockColumn::new(blocks), BlockColumn::new(blocks));
        current.fetch(comm, self, summed / blocks.height, scale);
        for k in summed / blocks.height + 1..blocks.count() {
            next.load(self, k, scale);
            let columns = current.view_from(summed);
            next.complete_during(comm, &mut square.own, |blocks, poll| add_gram(blocks, 1.0, columns, poll));
            std::mem::swap(&mut current, &mut next);
            summed = blocks.rows(k).start;
            progress.reach(k);
            checkpoint.offer(&|state| square.save(state, SQUARE, &summed))?;
        }
        square.add_gram(1.0, current.view_from(summed), &mut || ());
        Ok(square)
    }
}
