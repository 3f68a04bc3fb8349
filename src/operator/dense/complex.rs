//! The resolvent G = (z − J)⁻¹ at z = E + iη, by [`eliminate`] on A = J − z (3N³ flops).
//!
//! Every pivot has −Im P ⪰ ηI, so none is singular, and no rows need be exchanged between the blocks. In the bulk of the
//! spectrum the error of G is about ε/η², for the unit roundoff ε.

use super::blocks::Blocks;
use super::elimination::{Arithmetic, Pivots, eliminate};
use super::format::Real;
use super::matrix::SymmetricMatrix;
use super::panel::SlabView;
use super::sliver::{Line, SLIVER};
use super::tile::Tile;
use crate::buffer::Buffer;
use crate::checkpoint::{Checkpoint, Halt, StateReader, StateWriter};
use crate::error::Collective;
use crate::parallel::Comm;
use crate::simd::vectorise;
use ndarray::{Array2, ArrayView2, Zip};
use ndarray_linalg::InverseInto;
use num_complex::Complex64;
use std::ops::Range;

/// Its parts of a checkpoint.
pub const COMPLEX_INVERSION: &str = "real part of the unfinished inverse";
const IMAGINARY_PART: &str = "imaginary part of the unfinished inverse";

/// This rank's row blocks of a complex symmetric matrix.
pub struct ComplexMatrix<T> {
    pub real: SymmetricMatrix<T>,
    pub imaginary: SymmetricMatrix<T>,
}

/// J on its way to G.
pub struct ComplexInversion<T> {
    parts: [SymmetricMatrix<T>; 2],
    pivots: Pivots,
}

impl<T: Real> ComplexInversion<T> {
    pub fn new(mut coupling: SymmetricMatrix<T>, z: Complex64) -> Self {
        let mut imaginary = SymmetricMatrix::zeros(coupling.blocks);
        coupling.add_to_diagonal(-z.re);
        imaginary.add_to_diagonal(-z.im);
        Self { parts: [coupling, imaginary], pivots: Pivots::NONE }
    }

    /// Collective.
    pub fn restore(state: &StateReader, blocks: Blocks) -> Collective<Self> {
        let (real, pivots) = SymmetricMatrix::restore(state, COMPLEX_INVERSION, blocks)?;
        let (imaginary, ()) = SymmetricMatrix::restore(state, IMAGINARY_PART, blocks)?;
        Ok(Self { parts: [real, imaginary], pivots })
    }

    /// Takes the steps that are left. It is `None` if rounding or overflow has ruined a pivot. Collective.
    pub fn finish(mut self, comm: &Comm, checkpoint: Checkpoint) -> Result<Option<ComplexMatrix<T>>, Halt> {
        let has_succeeded = eliminate(&mut self.parts, self.pivots, &mut ThreeProducts, comm, checkpoint)?;
        let [real, imaginary] = self.parts;
        Ok(has_succeeded.then_some(ComplexMatrix { real, imaginary }))
    }
}

/// Complex arithmetic with Gauss's three real products in place of four:
///
/// ```text
/// (p + iq)(r + is) = p(r + s) − (p + q)s + i[p(r + s) + (q − p)r]
/// ```
struct ThreeProducts;

impl Arithmetic<2> for ThreeProducts {
    const PRODUCTS: usize = 3;
    const LEAVES_OUT_IDENTITY: bool = false;

    /// By LU with pivoting. To mirror one triangle of that inverse would lose two digits at η = 1/N, so both are averaged.
    fn invert(&mut self, [real, imaginary]: [Array2<f64>; 2]) -> Option<[Array2<f64>; 2]> {
        let pivot = Zip::from(&real).and(&imaginary).map_collect(|&re, &im| Complex64::new(re, im));
        let inverse = pivot.inv_into().ok().filter(|inverse| inverse.iter().all(|entry| entry.is_finite()))?;
        let mean = (&inverse + &inverse.t()) / 2.0;
        Some([mean.mapv(|entry| entry.re), mean.mapv(|entry| entry.im)])
    }

    /// p, p + q and q − p.
    fn form_left_factors<T: Real>(factors: &mut [&mut [T]]) {
        let [real, sum, difference] = factors else { unreachable!("there are three products") };
        vectorise!(for ((&p, sum), difference) in real.iter().zip(sum.iter_mut()).zip(difference.iter_mut()) {
            let q = *sum;
            (*sum, *difference) = (p + q, q - p);
        });
    }

    fn subtract_product<'f, T: Real>(
        [real, imaginary]: &mut [Tile<T>; 2],
        left: impl Fn(usize, Range<usize>) -> ArrayView2<'f, T>,
        [r, s]: [SlabView<'f, T>; 2],
    ) {
        // Forming r + s for each tile costs little beside its products, and spares the network a third panel.
        let (first_sliver, lines) = (real.columns.start / SLIVER, r.columns().len());
        let mut sums = Buffer::<Line<T>>::zeros((real.columns.end.div_ceil(SLIVER) - first_sliver) * lines);
        for (sum, sliver) in sums.chunks_mut(lines).zip(first_sliver..) {
            let [r, s] = [r, s].map(|part| part.sliver(sliver * SLIVER).as_flattened());
            vectorise!(sum.as_flattened_mut().iter_mut().zip(r).zip(s).for_each(|((sum, &r), &s)| *sum = r + s));
        }
        let sum_sliver = |row: usize| &sums[(row / SLIVER - first_sliver) * lines..][..lines];
        real.add_product_with_twin::<T>(Some(imaginary), -1.0, |rows| left(0, rows).reborrow(), sum_sliver);
        real.add_product::<T>(1.0, |rows| left(1, rows), |row| s.sliver(row));
        imaginary.add_product::<T>(-1.0, |rows| left(2, rows), |row| r.sliver(row));
    }

    fn save<T: Real>(&self, state: &mut StateWriter, [real, imaginary]: &[SymmetricMatrix<T>; 2], pivots: Pivots) {
        real.save(state, COMPLEX_INVERSION, &pivots);
        imaginary.save(state, IMAGINARY_PART, &());
    }
}
