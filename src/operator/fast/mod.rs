//! Orthogonal matrices that are applied without being stored.

mod butterflies;
pub mod chirp;
pub mod fourier;
pub mod haar;
pub mod hadamard;
mod strips;
pub mod walsh_kernel;
