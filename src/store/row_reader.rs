//! Reads a dataset one index of its first axis at a time, in bounded memory whatever its shape.

use crate::error::{Error, Result};
use hdf5::{Dataset, Hyperslab, SliceOrIndex};
use ndarray::IxDyn;

/// Values that are read at a time.
const BLOCK: usize = 1 << 16;

/// It reads ahead, so it is fast for rows that come in order.
pub struct RowReader {
    dataset: Dataset,
    /// For messages.
    name: String,
    shape: Vec<usize>,
    /// The values that were read last, and the position of the first in row-major order.
    block: Vec<f64>,
    block_start: usize,
}

impl RowReader {
    pub(super) fn new(dataset: Dataset, name: String) -> Self {
        Self { shape: dataset.shape(), dataset, name, block: Vec::new(), block_start: 0 }
    }

    /// Passes on the values at one index of the first axis, in order and in pieces.
    pub fn scan(&mut self, row: usize, take: &mut dyn FnMut(&[f64]) -> Result<()>) -> Result<()> {
        if self.shape.first().is_none_or(|&rows| row >= rows) {
            return Err(Error::input(format!("{} has no row {row}", self.name)));
        }
        let width: usize = self.shape[1..].iter().product();
        let (mut position, end) = (row * width, (row + 1) * width);
        while position < end {
            if !(self.block_start..self.block_start + self.block.len()).contains(&position) {
                self.read_block(position)?;
            }
            let values = &self.block[position - self.block_start..self.block.len().min(end - self.block_start)];
            take(values)?;
            position += values.len();
        }
        Ok(())
    }

    pub fn row(&mut self, row: usize) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        self.scan(row, &mut |piece| {
            values.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(values)
    }

    /// The value at one index of a dataset with one axis.
    pub fn scalar(&mut self, row: usize) -> Result<f64> {
        let mut value = f64::NAN;
        self.scan(row, &mut |values| {
            value = values[0];
            Ok(())
        })?;
        Ok(value)
    }

    /// Reads the largest box that starts at `position`, is contiguous in row-major order, and fits a block.
    /// It is one index thick on the outer axes, a range on one axis, and whole on the inner ones.
    fn read_block(&mut self, position: usize) -> Result<()> {
        let mut selection: Vec<SliceOrIndex> = Vec::new();
        let (mut stride, mut is_inner) = (self.shape.iter().product::<usize>(), false);
        for &length in &self.shape {
            stride /= length;
            let index = position / stride % length;
            let range = if is_inner { 0..length } else { index..length.min(index + (BLOCK / stride).max(1)) };
            selection.push(range.into());
            is_inner |= stride <= BLOCK;
        }
        let read = self.dataset.read_slice::<f64, _, IxDyn>(Hyperslab::from(selection));
        let block = read.map_err(|error| Error::input(format!("cannot read {}: {error}", self.name)))?;
        (self.block, self.block_start) = (block.into_raw_vec_and_offset().0, position);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_any_shape_come_back_in_any_order() {
        let folder = tempfile::tempdir().unwrap();
        let file = hdf5::File::create(folder.path().join("rows.h5")).unwrap();
        for shape in [vec![70_000], vec![9, 10_000], vec![3, 70_001], vec![3, 11, 9000], vec![2, 2, 66_000]] {
            let values: Vec<f64> = (0..shape.iter().product()).map(|index: usize| index as f64).collect();
            let dataset = file.new_dataset::<f64>().shape(&shape[..]).create(None).unwrap();
            dataset.write_raw(&values).unwrap();
            let (mut reader, width) = (RowReader::new(dataset, String::new()), values.len() / shape[0]);
            for row in (0..shape[0]).chain([1, 0]) {
                assert_eq!(reader.row(row).unwrap(), values[row * width..][..width], "{shape:?}");
                assert!(reader.block.len() <= BLOCK);
            }
            assert!(reader.row(shape[0]).is_err());
        }
    }
}
