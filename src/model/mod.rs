//! Priors, channels, the planted models that they make up, and their instances.

pub mod averages;
pub mod channel;
pub mod denoisers;
pub mod draw;
pub mod energy;
pub mod instance;
pub mod planted;
pub mod prior;
pub mod side;
pub mod tensor;
#[cfg(test)]
pub mod tests;
pub mod tilted;
pub mod variates;
