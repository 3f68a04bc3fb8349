//! The product of a few rows with a run of slivers, held in vector registers (Goto and van de Geijn, ACM TOMS 34, 12).
//!
//! BLAS would pack both factors anew for every tile, which costs a quarter of the time on tiles small enough to keep
//! many threads busy. Here a panel is packed once, for all tiles of a node.
#![allow(unsafe_code, reason = "intrinsics, and loads whose bounds are checked once for a whole loop")]

use super::sliver::Line;
use ndarray::{ArrayView2, ArrayViewMut2};

/// The most rows that a kernel takes at once.
pub const ROWS: usize = 8;

/// target ← target + weight·L·Rᵀ.
pub struct RowProduct<'a, Word, Sum> {
    pub target: ArrayViewMut2<'a, Sum>,
    /// It gains the same as the target, whose shape and strides it has.
    pub twin: Option<ArrayViewMut2<'a, Sum>>,
    pub weight: Sum,
    /// The words of L, with a row for each of the target's.
    pub left: ArrayView2<'a, Word>,
    /// R, with a row for each column of the target.
    pub right: &'a [&'a [Line<Word>]],
    /// The rows of R's first sliver that come before those.
    pub skipped: usize,
}

pub type Kernel<Word, Sum> = fn(RowProduct<Word, Sum>);

#[cfg(target_arch = "x86_64")]
pub use x86::{in_bytes, in_double, in_shorts, in_single};

#[cfg(not(target_arch = "x86_64"))]
pub use {none as in_bytes, none as in_double, none as in_shorts, none as in_single};

#[cfg(not(target_arch = "x86_64"))]
pub fn none<Word, Sum>() -> Option<Kernel<Word, Sum>> {
    None
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::super::registers::{Bytes512, Register, Shorts256};
    use super::{Kernel, RowProduct};
    use crate::operator::dense::sliver::SLIVER;
    use crate::simd::InstructionSet::{self, Avx2, Avx512, Avx512Vnni, Portable};
    use std::arch::x86_64::{__m256, __m256d, __m512, __m512d, _MM_HINT_T0, _mm_prefetch};

    /// How far ahead a panel is prefetched. A patch of narrow registers reads part of each line, which the processor
    /// does not foresee.
    const LINES_AHEAD: usize = 8;

    pub fn in_double() -> Option<Kernel<f64, f64>> {
        match InstructionSet::current() {
            // SAFETY: a set is chosen only on a processor that has it.
            Avx512 | Avx512Vnni => Some(|product| unsafe { with_avx512::<__m512d>(product) }),
            // SAFETY: as above.
            Avx2 => Some(|product| unsafe { with_avx2::<__m256d, 3>(product) }),
            Portable => None,
        }
    }

    pub fn in_single() -> Option<Kernel<f32, f32>> {
        match InstructionSet::current() {
            // SAFETY: as above.
            Avx512 | Avx512Vnni => Some(|product| unsafe { with_avx512::<__m512>(product) }),
            // SAFETY: as above.
            Avx2 => Some(|product| unsafe { with_avx2::<__m256, 3>(product) }),
            Portable => None,
        }
    }

    pub fn in_bytes() -> Option<Kernel<i32, f32>> {
        match InstructionSet::current() {
            // SAFETY: as above.
            Avx512Vnni => Some(|product| unsafe { with_vnni(product) }),
            Avx512 | Avx2 | Portable => None,
        }
    }

    pub fn in_shorts() -> Option<Kernel<i32, f32>> {
        match InstructionSet::current() {
            // SAFETY: as above.
            Avx512Vnni | Avx512 | Avx2 => Some(|product| unsafe { with_avx2::<Shorts256, 2>(product) }),
            Portable => None,
        }
    }

    /// 24 of the 32 registers hold sums.
    #[target_feature(enable = "avx512f")]
    unsafe fn with_avx512<R: Register>(product: RowProduct<R::Word, R::Sum>) {
        // SAFETY: the caller has matched R to these instructions.
        unsafe { add_rows::<R, 8, 3>(product) }
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    unsafe fn with_vnni(product: RowProduct<i32, f32>) {
        // SAFETY: these are the instructions of `Bytes512`.
        unsafe { add_rows::<Bytes512, 8, 3>(product) }
    }

    /// Up to 12 of the 16 registers hold sums.
    #[target_feature(enable = "avx2,fma")]
    unsafe fn with_avx2<R: Register, const WIDE: usize>(product: RowProduct<R::Word, R::Sum>) {
        // SAFETY: the caller has matched R to these instructions.
        unsafe { add_rows::<R, 4, WIDE>(product) }
    }

    /// A product without a twin gets code of its own, which is a few percent faster.
    ///
    /// # Safety
    /// The processor has R's instructions.
    #[inline(always)]
    unsafe fn add_rows<R: Register, const TALL: usize, const WIDE: usize>(product: RowProduct<R::Word, R::Sum>) {
        // SAFETY: as for this function.
        unsafe {
            match product.twin {
                Some(_) => add_patches::<R, TALL, WIDE, true>(product),
                None => add_patches::<R, TALL, WIDE, false>(product),
            }
        }
    }

    /// Covers the target with patches of `TALL` rows and `WIDE` registers.
    ///
    /// # Safety
    /// The processor has R's instructions.
    #[inline(always)]
    unsafe fn add_patches<R: Register, const TALL: usize, const WIDE: usize, const HAS_TWIN: bool>(
        mut product: RowProduct<R::Word, R::Sum>,
    ) {
        let RowProduct { ref target, ref twin, left, right, skipped, .. } = product;
        assert!(twin.iter().all(|twin| twin.dim() == target.dim() && twin.strides() == target.strides()));
        let (rows, end) = (target.nrows(), skipped + target.ncols());
        assert!(left.nrows() == rows && left.ncols() >= R::TRAILING_LINES && end <= SLIVER * right.len());
        assert!(
            right.iter().all(|sliver| sliver.len() == left.ncols()) && (target.ncols() < 2 || target.strides()[1] == 1)
        );
        for row in (0..rows).step_by(TALL) {
            let mut register = skipped / R::LANES;
            while register * R::LANES < end {
                // SAFETY: the shapes have been checked, and a patch ends within the last register that is needed.
                register += unsafe {
                    match (end.div_ceil(R::LANES) - register).min(WIDE) {
                        1 => add_patch::<R, TALL, 1, HAS_TWIN>(&mut product, row, register),
                        2 => add_patch::<R, TALL, 2, HAS_TWIN>(&mut product, row, register),
                        _ => add_patch::<R, TALL, WIDE, HAS_TWIN>(&mut product, row, register),
                    }
                };
            }
        }
    }

    /// Returns `WIDE`. Rows past the target's repeat its last one, and what lies outside it is not stored.
    ///
    /// # Safety
    /// As for [`add_patches`], whose checks have passed. The slivers hold the registers from `first_register` on.
    #[inline(always)]
    unsafe fn add_patch<R: Register, const TALL: usize, const WIDE: usize, const HAS_TWIN: bool>(
        RowProduct { target, twin, weight, left, right, skipped }: &mut RowProduct<R::Word, R::Sum>,
        first_row: usize,
        first_register: usize,
    ) -> usize {
        let mut twin = twin.as_mut().filter(|_| HAS_TWIN);
        let (last_row, lines) = (target.nrows() - 1, left.ncols() - R::TRAILING_LINES);
        let (left_step, first_column) = (left.strides()[1], (first_register * R::LANES).wrapping_sub(*skipped));
        let is_inside = first_row + TALL <= target.nrows()
            && first_column.checked_add(WIDE * R::LANES).is_some_and(|end| end <= target.ncols());
        let target_step = target.strides()[0];
        let (of_target, of_twin) = (target.as_mut_ptr(), twin.as_mut().map(|twin| twin.as_mut_ptr()));
        let place = |origin: *mut R::Sum, row: usize, k: usize| {
            origin
                .wrapping_offset((first_row + row) as isize * target_step)
                .wrapping_add(first_column)
                .wrapping_add(k * R::LANES)
        };
        // SAFETY: each pointer stays in its row of L or its sliver, and only a patch inside the target is stored whole.
        unsafe {
            let mut of_left = [left.as_ptr(); TALL];
            for (row, start) in of_left.iter_mut().enumerate() {
                *start = start.offset(last_row.min(first_row + row) as isize * left.strides()[0]);
                for k in 0..WIDE {
                    _mm_prefetch::<_MM_HINT_T0>(place(of_target, row, k).cast());
                    if let Some(of_twin) = of_twin {
                        _mm_prefetch::<_MM_HINT_T0>(place(of_twin, row, k).cast());
                    }
                }
            }
            let mut of_right = [left.as_ptr(); WIDE];
            for (k, start) in of_right.iter_mut().enumerate() {
                let row = (first_register + k) * R::LANES;
                *start = right[row / SLIVER].as_flattened().as_ptr().add(row % SLIVER);
            }
            let mut sums = [[R::zero(); WIDE]; TALL];
            for line in 0..lines {
                let mut columns = [R::zero(); WIDE];
                for k in 0..WIDE {
                    columns[k] = R::load(of_right[k].add(line * SLIVER));
                    if size_of::<R>() < 64 && k % 2 == 0 {
                        _mm_prefetch::<_MM_HINT_T0>(of_right[k].wrapping_add((line + LINES_AHEAD) * SLIVER).cast());
                    }
                }
                for row in 0..TALL {
                    let word = *of_left[row].offset(line as isize * left_step);
                    for k in 0..WIDE {
                        sums[row][k] = sums[row][k].add_product(word, columns[k]);
                    }
                }
            }
            let mut patch = [[*weight; SLIVER]; WIDE];
            for row in 0..TALL {
                let left_end = of_left[row].wrapping_offset(lines as isize * left_step);
                for k in 0..WIDE {
                    let right_end = of_right[k].wrapping_add(lines * SLIVER);
                    let (values, factor) = sums[row][k].finish(*weight, left_end, left_step, right_end);
                    if is_inside {
                        R::add_to(place(of_target, row, k), values, factor);
                        if let Some(of_twin) = of_twin {
                            R::add_to(place(of_twin, row, k), values, factor);
                        }
                    } else {
                        patch[k] = bytemuck::Zeroable::zeroed();
                        R::add_to(patch[k].as_mut_ptr(), values, factor);
                    }
                }
                if !is_inside && first_row + row <= last_row {
                    for target in std::iter::once(&mut *target).chain(twin.as_deref_mut()) {
                        add_at_edge(target, first_row + row, first_column, &patch, R::LANES);
                    }
                }
            }
        }
        WIDE
    }

    /// Adds those of the registers' `lanes` that lie within the target. `first_column` wraps around below 0.
    #[inline(never)]
    fn add_at_edge<T: ndarray::LinalgScalar>(
        target: &mut ndarray::ArrayViewMut2<T>,
        row: usize,
        first_column: usize,
        registers: &[[T; SLIVER]],
        lanes: usize,
    ) {
        for (offset, &value) in registers.iter().flat_map(|register| &register[..lanes]).enumerate() {
            if let Some(entry) = target.get_mut((row, first_column.wrapping_add(offset))) {
                *entry = *entry + value;
            }
        }
    }
}
