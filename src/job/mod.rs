//! The jobs. Each wires its settings to the algorithms, and their results to stored quantities.

pub mod overlap;
pub mod semirandom;
