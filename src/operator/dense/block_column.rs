//! One block column of a symmetric matrix (a panel, in LAPACK's word), whole, on every rank.

use super::{Blocks, Real, SymmetricMatrix};
use crate::operator::buffer::Buffer;
use crate::operator::vector::pieces;
use crate::parallel::Comm;
use ndarray::{ArrayView2, ArrayViewMut2, s};

/// N rows of one block's width, row by row.
pub struct BlockColumn<T> {
    blocks: Blocks,
    block: usize,
    values: Buffer<T>,
}

impl<T: Real> BlockColumn<T> {
    pub fn new(blocks: Blocks) -> Self {
        Self { blocks, block: 0, values: Buffer::zeros(blocks.n * blocks.height) }
    }

    fn shape(&self) -> (usize, usize) {
        (self.blocks.n, self.blocks.rows(self.block).len())
    }

    pub fn view(&self) -> ArrayView2<'_, T> {
        ArrayView2::from_shape(self.shape(), &self.values).expect("the buffer fits the widest block")
    }

    /// Without the matrix's columns before `first`. A checkpoint from other ranks can end within a block.
    pub fn view_from(&self, first: usize) -> ArrayView2<'_, T> {
        self.view().slice_move(s![.., first.saturating_sub(self.blocks.rows(self.block).start)..])
    }

    /// Takes what this rank stores of block column `block`, times `scale`.
    pub fn load<S: Real>(&mut self, matrix: &SymmetricMatrix<S>, block: usize, scale: f64) {
        self.block = block;
        let columns = self.blocks.rows(block);
        let convert = |target: &mut T, source: &S| *target = T::round_from(scale * (*source).into());
        let mut whole = ArrayViewMut2::from_shape(self.shape(), &mut self.values).expect("as in `view`");
        for own in matrix.own.iter().filter(|own| own.rows.start >= columns.start) {
            whole.slice_mut(s![own.rows.clone(), ..]).zip_mut_with(&own.tile(columns.clone()), convert);
            if own.rows == columns {
                // Above the diagonal, the column is the transpose of this row block.
                for part in pieces(0..columns.start, 16) {
                    whole.slice_mut(s![part.clone(), ..]).zip_mut_with(&own.tile(part).t(), convert);
                }
                for (row, i) in columns.clone().enumerate() {
                    for column in row + 1..columns.len() {
                        whole[[i, column]] = whole[[columns.start + column, row]];
                    }
                }
            }
        }
    }

    /// Fetches the rest of a loaded block column while `work` runs on `items`. Collective.
    ///
    /// The owner of its block first hands each tile above the diagonal to the owner of that
    /// tile's rows, and then all owners send their tiles to all, so no rank sends much more than
    /// another. Each stage is hidden behind part of the work, which gets a function to call between steps.
    pub fn complete_during<I>(
        &mut self,
        comm: &Comm,
        items: &mut [I],
        mut work: impl FnMut(&mut [I], &mut dyn FnMut()),
    ) {
        let Self { blocks, block, .. } = *self;
        let rank = comm.rank();
        let (n, width) = self.shape();
        let source = blocks.owner(block);
        let (light, heavy) = items.split_at_mut(items.len() * 2 / 3);
        for (first_stage, items) in [(true, light), (false, heavy)] {
            let (mut sends, mut receives) = (Vec::new(), Vec::new());
            for (index, tile) in self.values[..n * width].chunks_mut(blocks.height * width).enumerate() {
                let owner = blocks.owner(index);
                let above = index < block;
                let from = if first_stage { source } else { owner };
                let wants = |to: usize| match first_stage {
                    true => to != from && above && to == owner,
                    false => to != from && !(above && to == source),
                };
                if from == rank {
                    let tile = &*tile;
                    sends.extend((0..comm.size()).filter(|&to| wants(to)).map(|to| (to, tile)));
                } else if wants(rank) {
                    receives.push((from, tile));
                }
            }
            comm.exchange_during(sends, receives, |poll| work(items, poll));
        }
    }

    /// Loads and completes a block column, with nothing to do meanwhile. Collective.
    pub fn fetch<S: Real>(&mut self, comm: &Comm, matrix: &SymmetricMatrix<S>, block: usize, scale: f64) {
        self.load(matrix, block, scale);
        self.complete_during(comm, &mut [(); 0], |_, _| ());
    }
}

impl SymmetricMatrix<f64> {
    /// Calls `visit(i, row)` for every whole row, on every rank, one block at a time. Collective.
    pub fn for_each_whole_row(&self, comm: &Comm, mut visit: impl FnMut(usize, &[f64])) {
        let mut block_column = BlockColumn::<f64>::new(self.blocks);
        for block in 0..self.blocks.count() {
            block_column.fetch(comm, self, block, 1.0);
            for (i, column) in self.blocks.rows(block).zip(block_column.view().columns()) {
                visit(i, &column.to_vec());
            }
        }
    }
}
