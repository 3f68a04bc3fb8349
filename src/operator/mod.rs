//! Matrices and vectors that are spread over ranks, and the solvers that need only their products.

pub mod bits;
pub mod buffer;
pub mod conjugate_gradient;
pub mod dense;
pub mod diagonal;
mod failure;
pub mod fast;
pub mod lanczos;
mod linear;
mod sites;
pub mod sparse;
pub mod vector;

pub use failure::{Failure, Outcome};
pub use linear::{LinearOperator, NewRowMap, Shape, SumOverRanks, SymmetricOperator};
pub use sites::Sites;
