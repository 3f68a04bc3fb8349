//! Orthogonal matrices that are applied without being stored.

mod butterflies;
pub mod chirp;
pub mod fourier;
pub mod haar;
pub mod hadamard;
pub mod rotation;
mod strips;
pub mod walsh_kernel;
