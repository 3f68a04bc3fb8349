//! A rectangle of a matrix, which one thread updates by a product of two panels.

use super::format::{Format, Real};
use super::kernel::{ROWS, RowProduct};
use super::sliver::{Line, SLIVER, as_rows};
use crate::parallel::blas;
use crate::simd::InstructionSet;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, concatenate, s};
use std::ops::Range;

/// The columns of a tile: as many rows of a panel stay in the second-level cache while the tile's rows pass by.
pub fn tile_columns(bytes_per_row: usize) -> usize {
    /// Every kernel's patches divide this.
    const UNIT: usize = 3 * SLIVER;
    // A core has at least 1 MiB if it has AVX-512, and else often half of that or less.
    let cached: usize = if InstructionSet::current().has_avx512() { 384 << 10 } else { 192 << 10 };
    (cached / bytes_per_row / UNIT).clamp(1, 8) * UNIT
}

pub struct Tile<'a, T> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub values: ArrayViewMut2<'a, T>,
    /// Whether only the entries on and below the matrix's diagonal count.
    pub is_of_triangle: bool,
}

impl<T: Real> Tile<'_, T> {
    /// Of a product whose factors have so many columns.
    pub fn flops(&self, width: usize) -> f64 {
        2.0 * (self.values.len() * width) as f64
    }

    /// Adds its part of weight·L·Rᵀ. `left` gives the words of some rows of L, which lie in one sliver,
    /// and `right` the sliver of R that has a row.
    pub fn add_product<'f, F: Format<Sum = T>>(
        &mut self,
        weight: f64,
        left: impl Fn(Range<usize>) -> ArrayView2<'f, F::Word>,
        right: impl Fn(usize) -> &'f [Line<F::Word>],
    ) {
        self.add_product_with_twin::<F>(None, weight, left, right);
    }

    /// The same, and the `twin`, which is this tile of another matrix, gains the product too.
    pub fn add_product_with_twin<'f, F: Format<Sum = T>>(
        &mut self,
        mut twin: Option<&mut Tile<T>>,
        weight: f64,
        left: impl Fn(Range<usize>) -> ArrayView2<'f, F::Word>,
        right: impl Fn(usize) -> &'f [Line<F::Word>],
    ) {
        let (Range { start, end }, weight) = (self.rows.clone(), T::round_from(weight));
        let groups =
            (start / ROWS..end.div_ceil(ROWS)).map(|group| start.max(group * ROWS)..end.min((group + 1) * ROWS));
        let skipped = self.columns.start % SLIVER;
        let right: Vec<_> = (self.columns.start - skipped..self.columns.end).step_by(SLIVER).map(right).collect();
        let Some(kernel) = F::kernel() else {
            let (left, right) = (unpacked::<F>(groups.map(left)), unpacked::<F>(right.into_iter().map(as_rows)));
            let right = right.slice(s![skipped..skipped + self.columns.len(), ..]);
            let add_to = |target: &mut ArrayViewMut2<T>| {
                blas::in_turn(|| general_mat_mul(weight, &left, &right.t(), T::one(), target))
            };
            add_to(&mut self.values);
            return twin.into_iter().for_each(|twin| add_to(&mut twin.values));
        };
        for rows in groups {
            let needed = if self.is_of_triangle { rows.end.next_multiple_of(64 / size_of::<T>()) } else { usize::MAX };
            let columns = self.columns.end.min(needed).saturating_sub(self.columns.start);
            let part = s![rows.start - start..rows.end - start, ..columns];
            let (target, twin) = (self.values.slice_mut(part), twin.as_mut().map(|twin| twin.values.slice_mut(part)));
            kernel(RowProduct { target, twin, weight, left: left(rows).reborrow(), right: &right, skipped });
        }
    }
}

fn unpacked<'f, F: Format>(parts: impl Iterator<Item = ArrayView2<'f, F::Word>>) -> Array2<F::Sum> {
    F::unpack(concatenate(Axis(0), &parts.collect::<Vec<_>>()).expect("the parts are equally wide").view())
}
