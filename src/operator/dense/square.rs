//! The square of a symmetric matrix, in single precision (N³ flops).

use super::block_column::BlockColumn;
use super::matrix::{Real, SymmetricMatrix, add_gram};
use crate::parallel::Comm;
use crate::progress::Progress;

impl<T: Real> SymmetricMatrix<T> {
    /// (scale·A)² = Σₖ CₖCₖᵀ over the block columns Cₖ of scale·A. Choose the scale to bring the entries
    /// well inside the range of `f32`. Collective.
    pub fn scaled_square(&self, comm: &Comm, scale: f64) -> SymmetricMatrix<f32> {
        let count = self.blocks.count();
        let mut progress = Progress::new("square", count);
        let mut square = SymmetricMatrix::zeros(self.blocks);
        let (mut current, mut next) = (BlockColumn::new(self.blocks), BlockColumn::new(self.blocks));
        current.fetch(comm, self, 0, scale);
        for k in 1..count {
            next.load(self, k, scale);
            next.complete_during(comm, &mut square.own, |blocks, poll| add_gram(blocks, 1.0, current.view(), poll));
            std::mem::swap(&mut current, &mut next);
            progress.reach(k);
        }
        square.add_gram(1.0, current.view(), &mut || ());
        square
    }
}
