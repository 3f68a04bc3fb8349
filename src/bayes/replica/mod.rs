//! Replica-symmetric theory of the models of Barbier (arXiv:1904.02808): state evolution, its branches and their
//! thresholds. [`evolution`] has the equations.

pub mod branches;
pub mod evolution;
pub mod fixed_point;
mod recovery;
pub mod structured;
pub mod symmetric;
#[cfg(test)]
mod tests;
pub mod thresholds;
