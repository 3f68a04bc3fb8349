//! The storage of a dense symmetric matrix: its lower triangle, in blocks of rows.

use super::blocks::{BAND_ROWS, Blocks};
use super::format::Real;
use super::tile::{Tile, tile_columns};
use crate::buffer::Buffer;
use crate::checkpoint::{StateReader, StateWriter};
use crate::error::Collective;
use crate::operator::vector::pieces;
use crate::parallel::Comm;
use crate::parallel::tasks::run_tasks;
use crate::simd::vectorise;
use bytemuck::Pod;
use ndarray::{ArrayViewMut2, Axis};
use serde::{Serialize, de::DeserializeOwned};
use std::any::Any;
use std::ops::Range;

/// Roughly what making an entry, or passing over it, is worth in flops.
const FLOPS_TO_FILL: f64 = 150.0;
const FLOPS_TO_PASS: f64 = 20.0;

/// Some consecutive rows, up to the end of their diagonal tile. That tile is stored whole, but only
/// its lower triangle counts.
pub struct RowBlock<T> {
    pub rows: Range<usize>,
    stride: usize,
    values: Buffer<T>,
}

impl<T: Pod> RowBlock<T> {
    fn zeros(rows: Range<usize>) -> Self {
        // An odd number of cache lines a row, so that the rows do not compete for the same cache sets.
        let line = 64 / size_of::<T>();
        let stride = (rows.end.div_ceil(line) | 1) * line;
        Self { stride, values: Buffer::zeros(rows.len() * stride), rows }
    }

    /// Up to its diagonal entry.
    pub fn row(&self, i: usize) -> &[T] {
        &self.values[(i - self.rows.start) * self.stride..][..=i]
    }

    fn bands_mut(&mut self) -> impl Iterator<Item = Band<'_, T>> {
        let stride = self.stride;
        let bands = pieces(self.rows.clone(), BAND_ROWS).zip(self.values.chunks_mut(BAND_ROWS * stride));
        bands.map(move |(rows, values)| Band { rows, stride, values })
    }
}

/// A few rows of a block.
pub struct Band<'a, T> {
    pub rows: Range<usize>,
    stride: usize,
    values: &'a mut [T],
}

impl<'a, T> Band<'a, T> {
    /// Each row up to its diagonal entry.
    pub fn into_rows(self) -> impl Iterator<Item = &'a mut [T]> {
        self.rows.zip(self.values.chunks_mut(self.stride)).map(|(i, row)| &mut row[..=i])
    }
}

/// `whole` in pieces that end at the `cuts`, which rise.
fn cut(whole: Range<usize>, cuts: &[usize]) -> impl Iterator<Item = Range<usize>> {
    let (mut start, end) = (whole.start, whole.end);
    let ends = cuts.iter().map(move |&cut| cut.clamp(whole.start, end)).chain([end]);
    ends.map(move |end| std::mem::replace(&mut start, end)..end).filter(|piece| !piece.is_empty())
}

/// The entries of a lower triangle that come before this row.
fn entries_above(row: usize) -> usize {
    row * (row + 1) / 2
}

/// This rank's row blocks of a symmetric matrix.
pub struct SymmetricMatrix<T> {
    pub(super) blocks: Blocks,
    own: Vec<RowBlock<T>>,
}

impl<T: Pod> SymmetricMatrix<T> {
    pub fn zeros(blocks: Blocks) -> Self {
        Self { blocks, own: blocks.own().map(|block| RowBlock::zeros(blocks.rows(block))).collect() }
    }

    /// This rank's rows, from the first to the last.
    pub fn bands_mut(&mut self) -> impl Iterator<Item = Band<'_, T>> {
        self.own.iter_mut().flat_map(RowBlock::bands_mut)
    }

    /// This rank's rows, each up to its diagonal entry.
    pub fn rows(&self) -> impl Iterator<Item = &[T]> {
        self.own.iter().flat_map(|block| block.rows.clone().map(|i| block.row(i)))
    }

    /// As [`Self::rows`].
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        self.bands_mut().flat_map(Band::into_rows)
    }

    /// `None` unless it is this rank's.
    pub fn block(&self, block: usize) -> Option<&RowBlock<T>> {
        let first_row = block * self.blocks.height;
        self.blocks.holds_row(first_row).then(|| &self.own[self.blocks.place_of(first_row) / self.blocks.height])
    }

    /// Row i, which must be this rank's, up to its diagonal entry.
    pub fn row(&self, i: usize) -> &[T] {
        self.block(i / self.blocks.height).expect("the row is this rank's").row(i)
    }
}

impl<T: Real> SymmetricMatrix<T> {
    /// `fill(i, row)` writes the entries 0…i of each row i of this rank, on any thread.
    pub fn from_rows(blocks: Blocks, fill: impl Fn(usize, &mut [f64]) + Sync) -> Self {
        let mut matrix = Self::zeros(blocks);
        matrix.for_each_band(FLOPS_TO_FILL, |band| {
            let mut exact = vec![0.0; band.rows.end];
            for row in band.into_rows() {
                let exact = &mut exact[..row.len()];
                fill(row.len() - 1, exact);
                vectorise!(row.iter_mut().zip(&*exact).for_each(|(entry, &value)| *entry = T::round_from(value)));
            }
        });
        matrix
    }

    fn for_each_band(&mut self, flops_per_entry: f64, work: impl Fn(Band<T>) + Sync) {
        let flops = flops_per_entry * self.blocks.entries_per_rank();
        run_tasks(self.bands_mut().collect(), flops, &mut || (), work);
    }

    /// This rank's part of the triangle in tiles, for a panel of so many `bytes_per_row`. No tile reaches across one of the
    /// rising `cuts` in its rows or columns.
    pub fn tiles_mut(&mut self, bytes_per_row: usize, cuts: &[usize]) -> Vec<Tile<'_, T>> {
        let (mut tiles, tile_columns) = (Vec::new(), tile_columns(bytes_per_row));
        for block in &mut self.own {
            let below = ArrayViewMut2::from_shape((block.rows.len(), block.stride), &mut block.values);
            let mut below = below.expect("the buffer has this shape");
            for rows in cut(block.rows.clone(), cuts) {
                let mut right;
                (right, below) = below.split_at(Axis(0), rows.len());
                for columns in cut(0..rows.end, cuts).flat_map(|columns| pieces(columns, tile_columns)) {
                    let values;
                    (values, right) = right.split_at(Axis(1), columns.len());
                    tiles.push(Tile { rows: rows.clone(), columns, values, is_of_triangle: true });
                }
            }
        }
        tiles
    }

    /// Makes it a `part` of a checkpoint, with a `note` such as how far the work on it has come.
    pub fn save(&self, state: &mut StateWriter, part: &str, note: &impl Serialize) {
        state.value(part, note);
        state.array(part, entries_above(self.blocks.n), self.rows().map(|row| (entries_above(row.len() - 1), row)));
    }

    /// The matrix and the note that [`Self::save`] has put there, dealt as `blocks`. Collective.
    pub fn restore<N: DeserializeOwned>(state: &StateReader, part: &str, blocks: Blocks) -> Collective<(Self, N)> {
        let mut matrix = Self::zeros(blocks);
        let rows = matrix.rows_mut();
        state.array(part, entries_above(blocks.n), rows.map(|row| (entries_above(row.len() - 1), row)))?;
        Ok((matrix, state.value(part)?))
    }

    /// Tr/N. Collective.
    pub fn mean_diagonal(&self, comm: &Comm) -> f64 {
        comm.sum(self.rows().map(|row| row[row.len() - 1].into()).sum()) / self.blocks.n as f64
    }

    pub fn add_to_diagonal(&mut self, shift: f64) {
        let diagonal = self.rows_mut().filter_map(<[T]>::last_mut);
        diagonal.for_each(|entry| *entry = T::round_from((*entry).into() + shift));
    }

    pub fn scale(&mut self, factor: f64) {
        let factor = T::round_from(factor);
        self.update_rows(|row| vectorise!(row.iter_mut().for_each(move |entry| *entry = *entry * factor)));
    }

    /// Lets `update` change each of this rank's rows, up to its diagonal entry, on any thread.
    pub fn update_rows(&mut self, update: impl Fn(&mut [T]) + Sync) {
        self.for_each_band(FLOPS_TO_PASS, |band| band.into_rows().for_each(&update));
    }

    /// The whole diagonal, on every rank. Collective.
    pub fn diagonal(&self, comm: &Comm) -> Vec<f64> {
        let mut diagonal = vec![0.0; self.blocks.n];
        self.rows().for_each(|row| diagonal[row.len() - 1] = row[row.len() - 1].into());
        comm.sum_each(&mut diagonal);
        diagonal
    }
}

impl SymmetricMatrix<f64> {
    /// In another precision. Each block is freed as soon as it is copied.
    pub fn rounded<T: Real>(self) -> SymmetricMatrix<T> {
        let round = |exact: RowBlock<f64>| {
            let mut block = RowBlock::zeros(exact.rows.clone());
            for row in block.bands_mut().flat_map(Band::into_rows) {
                let exact = exact.row(row.len() - 1);
                row.iter_mut().zip(exact).for_each(|(entry, &value)| *entry = T::round_from(value));
            }
            block
        };
        // A matrix that keeps its precision is not copied.
        let own = match (Box::new(self.own) as Box<dyn Any>).downcast() {
            Ok(same) => *same,
            Err(own) => own.downcast::<Vec<RowBlock<f64>>>().expect("it was made so").into_iter().map(round).collect(),
        };
        SymmetricMatrix { blocks: self.blocks, own }
    }
}
