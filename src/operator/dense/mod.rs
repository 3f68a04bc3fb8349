//! Dense symmetric matrices in row blocks, with their products, resolvents and squares.

mod block_column;
mod blocks;
mod inverse;
mod matrix;
mod product;
mod square;
#[cfg(test)]
mod tests;

pub use blocks::Blocks;
pub use inverse::{INVERSION, Inversion};
pub use matrix::{Real, SymmetricMatrix};
pub use product::add_rows;
