//! Replica-symmetric theory: tilted laws, state evolution, its branches and their thresholds.

mod averages;
pub mod branches;
pub mod evolution;
pub mod fixed_point;
pub mod network;
#[cfg(test)]
mod tests;
pub mod thresholds;
pub mod tilted;
