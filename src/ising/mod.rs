//! The TAP equations m = tanh(θh + βJm − βR(s)m) of an Ising model, and their solvers.

pub mod anderson;
pub mod bolthausen;
pub mod equations;
mod measure;
pub mod steps;
pub mod theory;
pub mod truth;
