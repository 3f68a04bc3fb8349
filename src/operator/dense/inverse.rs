//! The resolvent, by one sweep of symmetric block Gauss-Jordan elimination (N³ flops).
//!
//! Step k takes the pivot P = Aₖₖ and the panel C = A₍·,ₖ₎, and sets, for i, j ≠ k,
//!
//! ```text
//! Aᵢⱼ ← Aᵢⱼ − Cᵢ P⁻¹ Cⱼᵀ      Aᵢₖ ← Cᵢ P⁻¹      Aₖₖ ← −P⁻¹
//! ```
//!
//! After the last step A has become −A⁻¹. Every step updates the whole triangle, so the ranks stay
//! balanced, and the pivots are those of Cholesky's method, so they show whether A is definite.
//!
//! Here A = I − J/λ, and the ±I on the diagonal is left out of the stored matrix: for large λ it
//! would round away all the rest.

use super::blocks::Blocks;
use super::format::Real;
use super::matrix::SymmetricMatrix;
use super::panel::Panel;
use super::sliver::{Line, SLIVER};
use super::tile::Tile;
use crate::buffer::Buffer;
use crate::checkpoint::{Checkpoint, Halt, StateReader};
use crate::error::Collective;
use crate::operator::vector::pieces;
use crate::parallel::Comm;
use crate::parallel::tasks::run_tasks;
use crate::progress::Progress;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder, s};
use ndarray_linalg::{DeterminantC, FactorizeCInto, InverseCInto, UPLO};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Asking all ranks whether a pivot failed makes them wait for each other, so it is done this rarely.
const STEPS_PER_CHECK: usize = 8;

/// Its part of a checkpoint.
pub const INVERSION: &str = "unfinished inverse";
const LOG_DETERMINANT: &str = "logarithm of the pivots so far";

/// J on its way to (λ − J)⁻¹ − I/λ, for λ > 0.
pub struct Inversion<T> {
    matrix: SymmetricMatrix<T>,
    lambda: f64,
    pivots: Pivots,
    log_determinant: f64,
}

pub struct Inverse<T> {
    /// (λ − J)⁻¹ − I/λ.
    pub excess: SymmetricMatrix<T>,
    /// ln det(I − J/λ), from the pivots.
    pub log_determinant: f64,
}

/// The columns that have been eliminated.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Pivots {
    columns: usize,
    are_definite: bool,
}

impl<T: Real> Inversion<T> {
    pub fn new(mut coupling: SymmetricMatrix<T>, lambda: f64) -> Self {
        coupling.scale(-1.0 / lambda);
        Self { matrix: coupling, lambda, pivots: Pivots { columns: 0, are_definite: true }, log_determinant: 0.0 }
    }

    /// Collective.
    pub fn restore(state: &StateReader, blocks: Blocks, lambda: f64) -> Collective<Self> {
        let (matrix, pivots) = SymmetricMatrix::restore(state, INVERSION, blocks)?;
        // A checkpoint of the resolvent, which has no use for it, need not hold it.
        let log_determinant = state.value(LOG_DETERMINANT).unwrap_or(f64::NAN);
        Ok(Self { matrix, lambda, pivots, log_determinant })
    }

    /// Takes the steps that are left. It is `None` if λ − J is not positive definite. Collective.
    pub fn finish(self, comm: &Comm, checkpoint: Checkpoint) -> Result<Option<Inverse<T>>, Halt> {
        let Self { mut matrix, lambda, mut pivots, mut log_determinant } = self;
        let (blocks, width) = (matrix.blocks, matrix.blocks.panel_width());
        let mut progress = Progress::new("resolvent", blocks.n);
        let (sharing, [mut current, mut next]) = Panel::<T>::on_nodes(comm, blocks, width);
        let mut multipliers = Buffer::zeros(matrix.rows().count() * width);
        let panel_from = |start: usize| start..blocks.n.min(start + width);
        current.load(&sharing, &matrix, panel_from(pivots.columns));
        current.complete_during(&sharing, |_| ());
        for (k, columns) in pieces(pivots.columns..blocks.n, width).enumerate() {
            let step = EliminationStep::begin(&mut matrix, &current, &mut multipliers);
            pivots = Pivots { columns: columns.end, are_definite: pivots.are_definite && step.log_pivot.is_some() };
            log_determinant += step.log_pivot.unwrap_or_default();
            let ahead = panel_from(columns.end);
            if (ahead.is_empty() || k % STEPS_PER_CHECK == 0) && comm.any(!pivots.are_definite) {
                return Ok(None);
            }
            if ahead.is_empty() {
                step.update(&mut matrix, &ahead, Part::Rest, &mut || ());
                break;
            }
            // The next panel comes first, so that it travels during the rest.
            step.update(&mut matrix, &ahead, Part::NextPanel, &mut || ());
            next.load(&sharing, &matrix, ahead.clone());
            next.complete_during(&sharing, |poll| step.update(&mut matrix, &ahead, Part::Rest, poll));
            std::mem::swap(&mut current, &mut next);
            progress.reach(columns.end);
            let of_all_ranks = || Pivots { are_definite: !comm.any(!pivots.are_definite), ..pivots };
            checkpoint.offer(&|state| {
                matrix.save(state, INVERSION, &of_all_ranks());
                state.value(LOG_DETERMINANT, &log_determinant);
            })?;
        }
        matrix.scale(-1.0 / lambda);
        // Ranks with different BLAS kernels may differ in its last digits.
        Ok(Some(Inverse { excess: matrix, log_determinant: comm.max(log_determinant) }))
    }
}

/// P⁻¹ and ln det P, or `None` if P is not positive definite. Every rank finds it for itself.
fn invert_pivot<T: Real>(panel: &Panel<T>) -> Option<(Array2<f64>, f64)> {
    let columns = panel.columns();
    let entries = columns.clone().flat_map(|row| panel.row(row)).map(Into::into).collect();
    let mut pivot = Array2::from_shape_vec((columns.len(), columns.len()).f(), entries).expect("a pivot is square");
    pivot.diag_mut().mapv_inplace(|entry: f64| entry + 1.0);
    let factors = pivot.factorizec_into(UPLO::Lower).ok()?;
    let log_determinant = factors.ln_detc();
    // LAPACK's Cholesky reports success on NaN.
    let inverse = factors.invc_into().ok().filter(|inverse| inverse.iter().all(|entry| entry.is_finite()))?;
    Some((inverse, log_determinant))
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// The rows and columns of the next pivot.
    NextPanel,
    Rest,
}

/// One elimination step, once the pivot's columns are done. What is left is A ← A − W·Cᵀ on the other columns,
/// where Wᵢ = Cᵢ P⁻¹. The pivot's rows fit that form too: they have been cleared, and their Wₖ is −P⁻¹.
struct EliminationStep<'a, T: Real> {
    /// C.
    panel: &'a Panel<T>,
    /// This rank's rows of W.
    multipliers: ArrayView2<'a, T>,
    /// ln det P, if P is positive definite.
    log_pivot: Option<f64>,
}

impl<'a, T: Real> EliminationStep<'a, T> {
    /// Finds W in the room of `multipliers`, and updates the pivot's columns.
    fn begin(matrix: &mut SymmetricMatrix<T>, panel: &'a Panel<T>, multipliers: &'a mut [T]) -> Self {
        let (pivot, own_rows) = (panel.columns(), matrix.rows().count());
        let ((inverse, log_pivot), width) = (invert_pivot(panel).unzip(), pivot.len());
        let mut slivers = Buffer::<Line<T>>::zeros(width.div_ceil(SLIVER) * width);
        for (column, entries) in inverse.iter().flat_map(|inverse| inverse.columns().into_iter().enumerate()) {
            for (row, &entry) in entries.iter().enumerate() {
                slivers[row / SLIVER * width + column][row % SLIVER] = T::round_from(entry);
            }
        }
        let (multipliers, inverse_sliver) =
            (&mut multipliers[..own_rows * width], |row| &slivers[row / SLIVER * width..][..width]);
        let mut rest = &mut *multipliers;
        let mut room_for = |rows: usize| rest.split_off_mut(..rows * width).expect("there is room for every row");
        let tasks = matrix.bands_mut().map(|band| (room_for(band.rows.len()), band)).collect();
        run_tasks(tasks, 2.0 * (own_rows * width * width) as f64, &mut || (), |(room, band)| {
            room.fill(T::zero());
            let values = ArrayViewMut2::from_shape((band.rows.len(), width), &mut *room).expect("it has this length");
            let mut tile = Tile { rows: band.rows.clone(), columns: 0..width, values, is_of_triangle: false };
            for slab in panel.slabs() {
                let lines = slab.columns().start - pivot.start..slab.columns().end - pivot.start;
                tile.add_product::<T>(1.0, |rows| slab.rows(rows), |row| &inverse_sliver(row)[lines.clone()]);
            }
            for (row, multiplier) in band.into_rows().zip(room.chunks_mut(width)) {
                let i = row.len() - 1;
                // For the pivot's own tile this is (P − I)P⁻¹, which is −P⁻¹ with its −I left out.
                let stored = &mut row[pivot.start.min(i + 1)..pivot.end.min(i + 1)];
                stored.copy_from_slice(&multiplier[..stored.len()]);
                if pivot.contains(&i) {
                    row[..pivot.start].fill(T::zero());
                    let of_inverse =
                        inverse_sliver(i - pivot.start).iter().map(|line| line[(i - pivot.start) % SLIVER]);
                    multiplier.iter_mut().zip(of_inverse).for_each(|(slot, entry)| *slot = T::zero() - entry);
                }
            }
        });
        let multipliers = ArrayView2::from_shape((own_rows, width), multipliers).expect("it has this length");
        Self { panel, multipliers, log_pivot }
    }

    /// Subtracts a `part` of W·Cᵀ, where the next pivot has the columns `ahead`.
    fn update(&self, matrix: &mut SymmetricMatrix<T>, ahead: &Range<usize>, part: Part, poll: &mut dyn FnMut()) {
        let (blocks, pivot) = (matrix.blocks, self.panel.columns());
        let mut tiles = matrix.tiles_mut(T::bytes_per_row(pivot.len()), &[pivot.start, pivot.end, ahead.end]);
        tiles.retain(|tile| {
            let is_ahead = ahead.contains(&tile.rows.start) || ahead.contains(&tile.columns.start);
            !pivot.contains(&tile.columns.start) && is_ahead == (part == Part::NextPanel)
        });
        let flops = tiles.iter().map(|tile| tile.flops(pivot.len())).sum();
        run_tasks(tiles, flops, poll, |mut tile| {
            for slab in self.panel.slabs() {
                let of_slab = self
                    .multipliers
                    .slice(s![.., slab.columns().start - pivot.start..slab.columns().end - pivot.start]);
                let left = |rows: Range<usize>| {
                    let first = blocks.place_of(rows.start);
                    of_slab.slice_move(s![first..first + rows.len(), ..])
                };
                tile.add_product::<T>(-1.0, left, |row| slab.sliver(row));
            }
        });
    }
}
