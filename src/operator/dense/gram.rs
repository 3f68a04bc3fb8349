//! Sums of C·Cᵀ over a series of panels C, of which each is made while the one before it is multiplied.

use super::format::Format;
use super::matrix::SymmetricMatrix;
use super::panel::Panel;
use crate::checkpoint::Halt;
use crate::operator::vector::pieces;
use crate::parallel::tasks::run_tasks;
use crate::parallel::{Comm, Sharing};
use std::ops::Range;

/// Where the panels come from. Methods are collective.
pub trait Factor<F: Format> {
    /// Makes this rank's part of the panel of these columns.
    fn load(&mut self, panel: &mut Panel<F>, sharing: &Sharing, columns: Range<usize>);

    /// Told that `sum` has all columns before `end`, which is not the last.
    fn has_reached(&mut self, end: usize, sum: &SymmetricMatrix<F::Sum>) -> Result<(), Halt>;
}

/// Adds weight·C·Cᵀ to `sum`, for these `columns` of the `factor` C (N² flops a column). Collective.
pub fn add_gram<F: Format>(
    sum: &mut SymmetricMatrix<F::Sum>,
    comm: &Comm,
    weight: f64,
    factor: &mut impl Factor<F>,
    columns: Range<usize>,
) -> Result<(), Halt> {
    let width = sum.blocks.gram_width();
    let (sharing, [mut current, mut next]) = Panel::<F>::on_nodes(comm, sum.blocks, width, 1);
    let mut steps = pieces(columns, width);
    let Some(first) = steps.next() else { return Ok(()) };
    factor.load(&mut current, &sharing, first);
    current.complete_during(&sharing, |_| ());
    let multiply = |sum: &mut SymmetricMatrix<F::Sum>, panel: &Panel<F>, poll: &mut dyn FnMut()| {
        let tiles = sum.tiles_mut(F::bytes_per_row(width), &[]);
        let flops = tiles.iter().map(|tile| tile.flops(panel.columns().len())).sum();
        run_tasks(tiles, flops, poll, |mut tile| panel.add_gram(weight, &mut tile));
    };
    for columns in steps {
        factor.load(&mut next, &sharing, columns.clone());
        next.complete_during(&sharing, |poll| multiply(sum, &current, poll));
        std::mem::swap(&mut current, &mut next);
        factor.has_reached(columns.start, sum)?;
    }
    multiply(sum, &current, &mut || ());
    Ok(())
}
