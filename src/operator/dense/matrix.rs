//! The storage of a dense symmetric matrix: its lower triangle, in blocks of rows.

use super::blocks::Blocks;
use crate::checkpoint::{StateReader, StateWriter};
use crate::error::Collective;
use crate::operator::buffer::Buffer;
use crate::operator::vector::map_on_threads;
use crate::parallel::Comm;
use bytemuck::Pod;
use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, LinalgScalar, s};
use serde::{Serialize, de::DeserializeOwned};
use std::ops::Range;

/// `f32` or `f64`.
pub trait Real: LinalgScalar + Pod + Send + Sync + Into<f64> {
    fn round_from(value: f64) -> Self;
}

impl Real for f64 {
    #[inline(always)]
    fn round_from(value: f64) -> Self {
        value
    }
}

impl Real for f32 {
    #[inline(always)]
    fn round_from(value: f64) -> Self {
        value as f32
    }
}

/// Some consecutive rows, up to the end of their diagonal tile. That tile is stored whole, but only
/// its lower triangle counts.
pub struct RowBlock<T> {
    pub rows: Range<usize>,
    stride: usize,
    values: Buffer<T>,
}

impl<T: Real> RowBlock<T> {
    fn zeros(rows: Range<usize>) -> Self {
        // An odd number of cache lines a row, so that the rows do not compete for the same cache sets.
        let line = 64 / size_of::<T>();
        let stride = (rows.end.div_ceil(line) | 1) * line;
        Self { stride, values: Buffer::zeros(rows.len() * stride), rows }
    }

    /// Each row up to its diagonal entry.
    pub fn lower_rows(&self) -> impl Iterator<Item = &[T]> {
        self.rows.clone().zip(self.values.chunks(self.stride)).map(|(i, row)| &row[..=i])
    }

    fn lower_rows_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        self.rows.clone().zip(self.values.chunks_mut(self.stride)).map(|(i, row)| &mut row[..=i])
    }

    pub fn tile(&self, columns: Range<usize>) -> ArrayView2<'_, T> {
        let all = ArrayView2::from_shape((self.rows.len(), self.stride), &self.values);
        all.expect("the buffer has this shape").slice_move(s![.., columns])
    }

    pub fn tile_mut(&mut self, columns: Range<usize>) -> ArrayViewMut2<'_, T> {
        let all = ArrayViewMut2::from_shape((self.rows.len(), self.stride), &mut self.values);
        all.expect("the buffer has this shape").slice_move(s![.., columns])
    }

    /// Adds weight·left·rightᵀ on the stored part of `columns`; `right` has a row for every column.
    pub fn add_outer(&mut self, columns: Range<usize>, weight: f64, left: ArrayView2<T>, right: ArrayView2<T>) {
        let columns = columns.start..columns.end.min(self.rows.end);
        if !columns.is_empty() {
            let right = right.slice(s![columns.clone(), ..]);
            general_mat_mul(T::round_from(weight), &left, &right.t(), T::one(), &mut self.tile_mut(columns));
        }
    }
}

/// The entries of a lower triangle that come before this row.
fn entries_above(row: usize) -> usize {
    row * (row + 1) / 2
}

/// This rank's row blocks of a symmetric matrix.
pub struct SymmetricMatrix<T> {
    pub(super) blocks: Blocks,
    pub(super) own: Vec<RowBlock<T>>,
}

impl<T: Real> SymmetricMatrix<T> {
    pub fn zeros(blocks: Blocks) -> Self {
        Self { blocks, own: blocks.own().map(|block| RowBlock::zeros(blocks.rows(block))).collect() }
    }

    /// `fill(i, row)` writes the entries 0…i of each row i of this rank, on any thread.
    pub fn from_rows(blocks: Blocks, fill: impl Fn(usize, &mut [f64]) + Sync) -> Self {
        let mut matrix = Self::zeros(blocks);
        map_on_threads(matrix.own.iter_mut(), |block| {
            let mut exact = vec![0.0; block.rows.end];
            for (i, row) in block.rows.clone().zip(block.lower_rows_mut()) {
                fill(i, &mut exact[..=i]);
                row.iter_mut().zip(&exact[..=i]).for_each(|(entry, &value)| *entry = T::round_from(value));
            }
        });
        matrix
    }

    /// Makes it a `part` of a checkpoint, with a `note` such as how far the work on it has come.
    pub fn save(&self, state: &mut StateWriter, part: &str, note: &impl Serialize) {
        state.value(part, note);
        state.array(part, entries_above(self.blocks.n), self.rows().map(|row| (entries_above(row.len() - 1), row)));
    }

    /// The matrix and the note that [`Self::save`] has put there, dealt as `blocks`. Collective.
    pub fn restore<N: DeserializeOwned>(state: &StateReader, part: &str, blocks: Blocks) -> Collective<(Self, N)> {
        let mut matrix = Self::zeros(blocks);
        let rows = matrix.own.iter_mut().flat_map(RowBlock::lower_rows_mut);
        state.array(part, entries_above(blocks.n), rows.map(|row| (entries_above(row.len() - 1), row)))?;
        Ok((matrix, state.value(part)?))
    }

    /// This rank's rows, each up to its diagonal entry.
    pub fn rows(&self) -> impl Iterator<Item = &[T]> {
        self.own.iter().flat_map(RowBlock::lower_rows)
    }

    /// Row i, which must be this rank's, up to its diagonal entry.
    pub fn row(&self, i: usize) -> &[T] {
        let block = &self.own[self.own.partition_point(|block| block.rows.end <= i)];
        &block.values[(i - block.rows.start) * block.stride..][..=i]
    }

    /// Tr/N. Collective.
    pub fn mean_diagonal(&self, comm: &Comm) -> f64 {
        comm.sum(self.rows().map(|row| row[row.len() - 1].into()).sum()) / self.blocks.n as f64
    }

    pub fn add_to_diagonal(&mut self, shift: f64) {
        for block in &mut self.own {
            let mut tile = block.tile_mut(block.rows.clone());
            tile.diag_mut().mapv_inplace(|entry| T::round_from(entry.into() + shift));
        }
    }

    pub fn scale(&mut self, factor: f64) {
        let factor = T::round_from(factor);
        map_on_threads(self.own.iter_mut(), |block| block.values.iter_mut().for_each(|entry| *entry = *entry * factor));
    }

    /// Adds weight·C·Cᵀ, for a factor C of N rows, and calls `poll` now and then.
    pub fn add_gram(&mut self, weight: f64, factor: ArrayView2<T>, poll: &mut dyn FnMut()) {
        add_gram(&mut self.own, weight, factor, poll);
    }
}

pub fn add_gram<T: Real>(blocks: &mut [RowBlock<T>], weight: f64, factor: ArrayView2<T>, poll: &mut dyn FnMut()) {
    for block in blocks {
        poll();
        block.add_outer(0..block.rows.end, weight, factor.slice(s![block.rows.clone(), ..]), factor);
    }
}
