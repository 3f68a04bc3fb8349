//! One pass of symmetric block Gauss-Jordan elimination, in real or complex arithmetic.
//!
//! Step k takes the pivot P = Aₖₖ and the panel C = A₍·,ₖ₎, and sets, for i, j ≠ k,
//!
//! ```text
//! Aᵢⱼ ← Aᵢⱼ − Cᵢ P⁻¹ Cⱼᵀ      Aᵢₖ ← Cᵢ P⁻¹      Aₖₖ ← −P⁻¹
//! ```
//!
//! After the last step A has become −A⁻¹. Every step updates the whole triangle, so the ranks stay balanced. Nothing is
//! conjugated: a complex A is symmetric, not Hermitian. It is held as its real *parts*, so that real kernels serve.

use super::format::Real;
use super::matrix::SymmetricMatrix;
use super::panel::{Panel, SlabView};
use super::sliver::{Line, SLIVER};
use super::tile::Tile;
use crate::buffer::Buffer;
use crate::checkpoint::{Checkpoint, Halt, StateWriter};
use crate::operator::vector::pieces;
use crate::parallel::Comm;
use crate::parallel::tasks::run_tasks;
use crate::progress::Progress;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder, s};
use serde::{Deserialize, Serialize};
use std::array::from_fn;
use std::ops::Range;

/// Asking all ranks whether a pivot failed makes them wait for each other, so it is done this rarely.
const STEPS_PER_CHECK: usize = 8;

/// What sets a real matrix, of one part, apart from a complex one, of two.
pub trait Arithmetic<const PARTS: usize> {
    /// The real products that make one of its products.
    const PRODUCTS: usize;
    /// Whether the stored matrix is A − I at first, and I − A⁻¹ in the end.
    const LEAVES_OUT_IDENTITY: bool;

    /// P⁻¹, from the stored pivot; `None` if it has none that will do. Every rank finds it for itself.
    fn invert(&mut self, pivot: [Array2<f64>; PARTS]) -> Option<[Array2<f64>; PARTS]>;

    /// Turns the parts of W, which come first among the `factors`, into the left factor of each real product.
    fn form_left_factors<T: Real>(_factors: &mut [&mut [T]]) {}

    /// Subtracts a tile of W·Cᵀ, where `left(product, rows)` gives some rows of a left factor, and `right` is C.
    fn subtract_product<'f, T: Real>(
        tile: &mut [Tile<T>; PARTS],
        left: impl Fn(usize, Range<usize>) -> ArrayView2<'f, T>,
        right: [SlabView<'f, T>; PARTS],
    );

    /// Writes the checkpoint of an unfinished elimination.
    fn save<T: Real>(&self, state: &mut StateWriter, matrix: &[SymmetricMatrix<T>; PARTS], pivots: Pivots);
}

/// The columns that have been eliminated.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pivots {
    columns: usize,
    have_inverses: bool,
}

impl Pivots {
    pub const NONE: Self = Self { columns: 0, have_inverses: true };
}

/// Takes the steps that come after the `pivots`, and returns whether every pivot had an inverse. Collective.
pub fn eliminate<T: Real, A: Arithmetic<PARTS>, const PARTS: usize>(
    matrix: &mut [SymmetricMatrix<T>; PARTS],
    mut pivots: Pivots,
    arithmetic: &mut A,
    comm: &Comm,
    checkpoint: Checkpoint,
) -> Result<bool, Halt> {
    let (blocks, width) = (matrix[0].blocks, matrix[0].blocks.panel_width_for(PARTS));
    let mut progress = Progress::new("resolvent", blocks.n);
    let (sharing, [mut current, mut next]) = Panel::<T>::on_nodes(comm, blocks, width, PARTS);
    let mut factors: Vec<Buffer<T>> =
        (0..A::PRODUCTS).map(|_| Buffer::zeros(matrix[0].rows().count() * width)).collect();
    let panel_from = |start: usize| start..blocks.n.min(start + width);
    current.load(&sharing, matrix, panel_from(pivots.columns));
    current.complete_during(&sharing, |_| ());
    for (k, columns) in pieces(pivots.columns..blocks.n, width).enumerate() {
        let inverse = arithmetic.invert(from_fn(|part| stored_pivot(&current, part)));
        pivots = Pivots { columns: columns.end, have_inverses: pivots.have_inverses && inverse.is_some() };
        let ahead = panel_from(columns.end);
        if (ahead.is_empty() || k % STEPS_PER_CHECK == 0) && comm.any(!pivots.have_inverses) {
            return Ok(false);
        }
        let inverse = from_fn(|part| PackedInverse::of(inverse.as_ref().map(|parts| &parts[part]), columns.len()));
        let step = Step::begin::<A, PARTS>(matrix, &current, &inverse, &mut factors);
        if ahead.is_empty() {
            step.update::<A, PARTS>(matrix, &ahead, Region::Rest, &mut || ());
            break;
        }
        // The next panel comes first, so that it travels during the rest.
        step.update::<A, PARTS>(matrix, &ahead, Region::NextPanel, &mut || ());
        next.load(&sharing, matrix, ahead.clone());
        next.complete_during(&sharing, |poll| step.update::<A, PARTS>(matrix, &ahead, Region::Rest, poll));
        std::mem::swap(&mut current, &mut next);
        progress.reach(columns.end);
        let of_all_ranks = || Pivots { have_inverses: !comm.any(!pivots.have_inverses), ..pivots };
        checkpoint.offer(&|state| arithmetic.save(state, matrix, of_all_ranks()))?;
    }
    Ok(true)
}

fn stored_pivot<T: Real>(panel: &Panel<T>, part: usize) -> Array2<f64> {
    let columns = panel.columns();
    let entries = columns.clone().flat_map(|row| panel.row(part, row)).map(Into::into).collect();
    Array2::from_shape_vec((columns.len(), columns.len()).f(), entries).expect("a pivot is square")
}

/// The items of all parts side by side.
fn side_by_side<I: Iterator, const PARTS: usize>(mut parts: [I; PARTS]) -> impl Iterator<Item = [I::Item; PARTS]> {
    std::iter::from_fn(move || {
        let items = parts.each_mut().map(Iterator::next);
        items[0].is_some().then(|| items.map(|item| item.expect("the parts have one shape")))
    })
}

/// One part of P⁻¹, in slivers.
struct PackedInverse<T> {
    slivers: Buffer<Line<T>>,
    width: usize,
}

impl<T: Real> PackedInverse<T> {
    /// Zeros stand in for a missing `inverse`, until all ranks know of it.
    fn of(inverse: Option<&Array2<f64>>, width: usize) -> Self {
        let mut slivers = Buffer::<Line<T>>::zeros(width.div_ceil(SLIVER) * width);
        for (column, entries) in inverse.iter().flat_map(|inverse| inverse.columns().into_iter().enumerate()) {
            for (row, &entry) in entries.iter().enumerate() {
                slivers[row / SLIVER * width + column][row % SLIVER] = T::round_from(entry);
            }
        }
        Self { slivers, width }
    }

    /// The one that has this row.
    fn sliver(&self, row: usize) -> &[Line<T>] {
        &self.slivers[row / SLIVER * self.width..][..self.width]
    }

    fn write_negated_row(&self, row: usize, out: &mut [T]) {
        out.iter_mut().zip(self.sliver(row)).for_each(|(slot, line)| *slot = T::zero() - line[row % SLIVER]);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Region {
    /// The rows and columns of the next pivot.
    NextPanel,
    Rest,
}

/// One step, once the pivot's columns are done. What is left is A ← A − W·Cᵀ on the other columns, where
/// Wᵢ = Cᵢ P⁻¹. The pivot's rows fit that form too: they have been cleared, and their Wₖ is −P⁻¹.
struct Step<'a, T: Real> {
    /// C.
    panel: &'a Panel<T>,
    /// This rank's rows of W, as the left factor of each real product.
    factors: Vec<ArrayView2<'a, T>>,
}

impl<'a, T: Real> Step<'a, T> {
    /// Finds W in the room of the `factors`, and updates the pivot's columns.
    fn begin<A: Arithmetic<PARTS>, const PARTS: usize>(
        matrix: &mut [SymmetricMatrix<T>; PARTS],
        panel: &'a Panel<T>,
        inverse: &[PackedInverse<T>; PARTS],
        factors: &'a mut [Buffer<T>],
    ) -> Self {
        let (pivot, own_rows) = (panel.columns(), matrix[0].rows().count());
        let width = pivot.len();
        let mut rests: Vec<&mut [T]> = factors.iter_mut().map(|factor| &mut factor[..]).collect();
        let mut rooms_for = |rows: usize| -> Vec<&mut [T]> {
            rests.iter_mut().map(|rest| rest.split_off_mut(..rows * width).expect("every row has room")).collect()
        };
        let bands = side_by_side(matrix.each_mut().map(SymmetricMatrix::bands_mut));
        let tasks = bands.map(|band| (rooms_for(band[0].rows.len()), band)).collect();
        let flops = 2.0 * (PARTS * PARTS * own_rows * width * width) as f64;
        run_tasks(tasks, flops, &mut || (), |(mut rooms, band)| {
            for (part, (room, band)) in rooms.iter_mut().zip(band).enumerate() {
                multiply_by_inverse(panel, inverse, part, band.rows.clone(), room);
                for (row, multiplier) in band.into_rows().zip(room.chunks_mut(width)) {
                    let i = row.len() - 1;
                    let (before, stored) = row[..pivot.end.min(i + 1)].split_at_mut(pivot.start.min(i + 1));
                    // For the pivot's own tile this is (P − I)P⁻¹ if I is left out, which is then what to store.
                    stored.copy_from_slice(&multiplier[..stored.len()]);
                    if pivot.contains(&i) {
                        before.fill(T::zero());
                        inverse[part].write_negated_row(i - pivot.start, multiplier);
                        if !A::LEAVES_OUT_IDENTITY {
                            stored.copy_from_slice(&multiplier[..stored.len()]);
                        }
                    }
                }
            }
            A::form_left_factors(&mut rooms);
        });
        let view = |factor: &'a Buffer<T>| ArrayView2::from_shape((own_rows, width), factor).expect("it has room");
        Self { panel, factors: factors.iter().map(view).collect() }
    }

    /// Subtracts a `region` of W·Cᵀ, where the next pivot has the columns `ahead`.
    fn update<A: Arithmetic<PARTS>, const PARTS: usize>(
        &self,
        matrix: &mut [SymmetricMatrix<T>; PARTS],
        ahead: &Range<usize>,
        region: Region,
        poll: &mut dyn FnMut(),
    ) {
        let (blocks, pivot) = (matrix[0].blocks, self.panel.columns());
        let cuts = [pivot.start, pivot.end, ahead.end];
        let is_due = |tile: &Tile<T>| {
            let is_ahead = ahead.contains(&tile.rows.start) || ahead.contains(&tile.columns.start);
            !pivot.contains(&tile.columns.start) && is_ahead == (region == Region::NextPanel)
        };
        let parts = matrix.each_mut().map(|part| part.tiles_mut(T::bytes_per_row(pivot.len()), &cuts).into_iter());
        let tiles: Vec<[Tile<T>; PARTS]> = side_by_side(parts).filter(|tile| is_due(&tile[0])).collect();
        let flops = tiles.iter().map(|tile| tile[0].flops(A::PRODUCTS * pivot.len())).sum();
        run_tasks(tiles, flops, poll, |mut tile| {
            for slab in side_by_side::<_, PARTS>(from_fn(|part| self.panel.slabs(part))) {
                let columns = slab[0].columns().start - pivot.start..slab[0].columns().end - pivot.start;
                let left = |product: usize, rows: Range<usize>| {
                    let first = blocks.place_of(rows.start);
                    self.factors[product].slice(s![first..first + rows.len(), columns.clone()])
                };
                A::subtract_product(&mut tile, left, slab);
            }
        });
    }
}

/// Writes one `part` of some `rows` of C·P⁻¹, as the plain sum over the parts of both, which rounds least.
fn multiply_by_inverse<T: Real>(
    panel: &Panel<T>,
    inverse: &[PackedInverse<T>],
    part: usize,
    rows: Range<usize>,
    out: &mut [T],
) {
    let pivot = panel.columns();
    out.fill(T::zero());
    let values = ArrayViewMut2::from_shape((rows.len(), pivot.len()), out).expect("it has this length");
    let mut tile = Tile { rows, columns: 0..pivot.len(), values, is_of_triangle: false };
    for of_panel in 0..inverse.len() {
        // Part 1 is the imaginary one, and i² = −1.
        let of_inverse = (part + of_panel) % 2;
        let sign = if of_panel + of_inverse == 2 { -1.0 } else { 1.0 };
        for slab in panel.slabs(of_panel) {
            let lines = slab.columns().start - pivot.start..slab.columns().end - pivot.start;
            tile.add_product::<T>(sign, |rows| slab.rows(rows), |row| &inverse[of_inverse].sliver(row)[lines.clone()]);
        }
    }
}
