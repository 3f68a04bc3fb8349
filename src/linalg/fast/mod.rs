//! Orthogonal matrices that are applied without being stored.

pub mod chirp;
pub mod fourier;
pub mod haar;
pub mod hadamard;
mod strips;
pub mod walsh_kernel;
