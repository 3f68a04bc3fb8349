//! Replica-symmetric theory: state evolution, its branches and their thresholds.

pub mod branches;
pub mod evolution;
pub mod fixed_point;
#[cfg(test)]
mod tests;
pub mod thresholds;

/// The former name of the denoisers.
pub mod network {
    pub use crate::model::denoisers::Denoisers as Network;
}
