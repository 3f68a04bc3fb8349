//! The TAP equations m = tanh(θh + βJm − βR(s)m) of an Ising model, and their solvers
//! (Dudeja, Lu and Sen, arXiv:2204.04281).

pub mod anderson;
pub mod at_line;
mod bolthausen;
mod cavity_field;
pub mod convergence;
pub mod equations;
pub mod field;
mod measure;
mod mixer;
pub mod overlap_equation;
pub mod solver;
mod state_evolution;
pub mod theory;
pub mod truth;
