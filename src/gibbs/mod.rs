//! Averages under a Gibbs measure, by enumeration or by sampling.

pub mod enumeration;
pub mod mcmc;
