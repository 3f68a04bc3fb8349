//! Averages under a Gibbs measure, by enumeration or by sampling.

pub mod enumeration;
pub mod kernels;
pub mod mcmc;
pub mod measure;
