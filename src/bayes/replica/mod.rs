//! Replica-symmetric theory: state evolution, its branches and their thresholds.

pub mod branches;
pub mod evolution;
pub mod fixed_point;
#[cfg(test)]
mod tests;
pub mod thresholds;
