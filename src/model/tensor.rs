//! The observed tensor y = c·Σₖ Πₐ Xᵃ[iₐ, k] + N(0, 1), and the order of its entries.

use crate::operator::Shape;

/// A symmetric tensor has the last block on every axis, and is observed at i₁ ≤ … ≤ iₚ only. Another
/// has block a on axis a.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tensor {
    pub order: usize,
    pub snr: f64,
    pub symmetric: bool,
}

impl Tensor {
    /// c = √snr·n^((1−p)/2).
    pub fn strength(self, n: usize) -> f64 {
        (self.snr * (n as f64).powi(1 - self.order as i32)).sqrt()
    }

    /// What each axis has, from what each block has.
    pub fn on_axes<T>(self, blocks: &[T]) -> impl Iterator<Item = &T> {
        (0..self.order).map(move |axis| &blocks[if self.symmetric { blocks.len() - 1 } else { axis }])
    }

    /// The snr per ordered tuple of so many `indices`. A symmetric tensor has one entry for all their orders.
    pub fn snr_per_tuple(self, indices: usize) -> f64 {
        if self.symmetric { self.snr / (1..=indices).map(|k| k as f64).product::<f64>() } else { self.snr }
    }
}

/// The number of tuples i₁ ≤ … ≤ iₚ below n.
pub fn sorted_tuples(n: usize, order: usize) -> f64 {
    (0..order).fold(1.0, |count, j| count * (n as f64 + j as f64) / (j + 1) as f64)
}

/// The lengths of a tensor's axes. A *fibre* is the entries that share all indices but the last.
#[derive(Clone)]
pub struct TensorShape {
    pub lengths: Vec<usize>,
    pub symmetric: bool,
}

impl From<Shape> for TensorShape {
    fn from(matrix: Shape) -> Self {
        Self { lengths: vec![matrix.rows, matrix.columns], symmetric: false }
    }
}

impl TensorShape {
    /// The length of the last axis.
    pub fn columns(&self) -> usize {
        self.lengths[self.lengths.len() - 1]
    }

    /// Where the index after `prefix` starts, if the indices of a symmetric tensor rise by at least `gap`.
    pub fn first_after(&self, prefix: &[usize], gap: usize) -> usize {
        prefix.last().filter(|_| self.symmetric).map_or(0, |last| last + gap)
    }

    /// Such indices of the first `axes` axes, in lexicographic order.
    pub fn prefixes(&self, axes: usize, gap: usize) -> Box<dyn Iterator<Item = Vec<usize>> + '_> {
        let Some(axis) = axes.checked_sub(1) else { return Box::new(std::iter::once(Vec::new())) };
        Box::new(self.prefixes(axis, gap).flat_map(move |prefix| {
            (self.first_after(&prefix, gap)..self.lengths[axis]).map(move |index| [&prefix[..], &[index]].concat())
        }))
    }

    /// The place of the entry (`fibre`…, `last`) among the observed ones, in lexicographic order.
    pub fn position(&self, fibre: &[usize], last: usize) -> usize {
        let indices = fibre.iter().copied().chain([last]).enumerate();
        if !self.symmetric {
            return indices.fold(0, |position, (axis, index)| position * self.lengths[axis] + index);
        }
        let from = |index, axis| sorted_tuples(self.columns() - index, self.lengths.len() - axis) as usize;
        indices.map(|(axis, index)| from(self.first_after(&fibre[..axis], 0), axis) - from(index, axis)).sum()
    }
}
