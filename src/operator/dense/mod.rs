//! Dense symmetric matrices in row blocks, with their products, resolvents and squares.

mod blocks;
mod bounds;
mod complex;
mod elimination;
mod format;
mod gram;
mod integers;
mod inverse;
mod kernel;
mod matrix;
mod panel;
mod precision;
mod product;
#[cfg(target_arch = "x86_64")]
mod registers;
mod rough_square;
mod short;
mod sliver;
mod square;
#[cfg(test)]
mod square_tests;
#[cfg(test)]
mod tests;
mod tile;

pub use blocks::Blocks;
pub use complex::{COMPLEX_INVERSION, ComplexInversion, ComplexMatrix};
pub use format::Real;
pub use gram::{Factor, add_gram};
pub use inverse::{INVERSION, Inverse, Inversion};
pub use matrix::SymmetricMatrix;
pub use panel::Panel;
pub use precision::Precision;
pub use product::add_row;
pub use short::WithShortForm;
pub use square::{SquareSearch, SquareSummary};
