//! The axes of the stored quantities, and the names that tell blocks apart.

use crate::model::planted::Model;
use crate::quantity::{Array, Axis, Dimension, Quantity};

/// k and l of a K×K matrix such as Qₖₗ.
pub const ROW: Dimension = Dimension::counting("signal_component");
pub const COLUMN: Dimension = Dimension::counting("replica_component");
/// AMP's step.
pub const STEP: Dimension = Dimension::counting("t");
pub const DRAW: Dimension = Dimension::counting("draw");
/// The rows and columns of a block. The first takes the block's suffix.
pub const SITE: Dimension = Dimension::counting("site");
pub const COMPONENT: Dimension = Dimension::counting("component");
/// The rows of an observed layer.
pub const OBSERVATION: Dimension = Dimension::counting("observation");
/// The entries i₁ ≤ … ≤ iₚ of a symmetric tensor.
pub const SORTED_TUPLE: Dimension = Dimension::counting("sorted_tuple");

/// What ends the names of the studied block of this index: only factors after the first have one.
pub fn factor_suffix(factor: usize) -> String {
    if factor == 0 { String::new() } else { format!("_factor{}", factor + 1) }
}

/// The quantity of the studied block of this index.
pub fn of_factor(quantity: &Quantity, factor: usize) -> Quantity {
    quantity.with_suffix(&factor_suffix(factor))
}

/// What tells the names of any block, studied or not, from those of block 0.
pub fn block_suffix(model: &Model, block: usize) -> String {
    if block > 0 && !model.hidden().is_empty() { format!("_layer{block}") } else { factor_suffix(block) }
}

/// The axes of a block: its rows and its columns.
pub fn block_axes(model: &Model, n: usize, block: usize) -> Vec<Axis> {
    let sites = Axis::counting(&format!("{}{}", SITE.name, block_suffix(model, block)), model.rows(n)[block]);
    vec![sites, Axis::counting(COMPONENT.name, model.components())]
}

/// The diagonal of each K×K matrix of an array over [`ROW`] and [`COLUMN`].
pub fn diagonals(array: &Array) -> impl Iterator<Item = impl Iterator<Item = f64>> {
    let components = array.axes.last().map_or(1, |axis| axis.len.max(1));
    array.values.chunks(components.pow(2)).map(move |matrix| matrix.iter().copied().step_by(components + 1))
}

pub fn traces(array: &Array) -> Vec<f64> {
    diagonals(array).map(Iterator::sum).collect()
}
