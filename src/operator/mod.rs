//! Matrices and vectors that are spread over ranks, and the solvers that need only their products.

pub mod bits;
pub mod conjugate_gradient;
pub mod dense;
pub mod diagonal;
pub mod eigen;
mod failure;
pub mod fast;
pub mod histogram;
pub mod lanczos;
mod linear;
pub mod shifted;
mod sites;
mod sparse;
pub mod tridiagonal;
pub mod vector;

pub use crate::buffer::Buffer;
pub use bits::{LaneOrder, SignMatrix};
pub use conjugate_gradient::IterativeResolvent;
pub use dense::{Blocks, Real, SymmetricMatrix};
pub use diagonal::Diagonal;
pub use failure::{Failure, Outcome};
pub use fast::chirp::{Chirp, Wave};
pub use fast::haar::LazyHaar;
pub use fast::hadamard::Hadamard;
pub use fast::rotation::Rotation;
pub use linear::{Accuracy, LinearOperator, NewRowMap, OnShares, Rough, Shape, SumOverRanks, SymmetricOperator};
pub use sites::Sites;
pub use sparse::{SparseEntries, SparseRows};
