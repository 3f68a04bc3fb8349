//! The TAP equations m = tanh(θh + βJm − Vm) of an Ising [`model`], their solvers, and the [`truth`].
//!
//! - With the V of the [`theory`] they are the [`equations`] of Dudeja, Lu and Sen (arXiv:2204.04281), for a [`solver`].
//! - With a V that follows m, they hold for one given J. [`search`] solves them, by a `descent` for the self-consistent
//!   V of [`onsager`], and by rounds of descents and inversions for the [`adaptive`] one.
//! - The correlations of any solution are in [`covariance`] and [`response`], and their prediction in [`observables`].

pub mod adaptive;
pub mod anderson;
pub mod at_line;
mod bolthausen;
mod cavity_field;
pub mod convergence;
pub mod covariance;
mod descent;
pub mod equations;
pub mod field;
mod measure;
mod mixer;
pub mod model;
pub mod observables;
pub mod onsager;
pub mod overlap_equation;
pub mod response;
pub mod search;
pub mod solver;
pub mod start;
mod state_evolution;
pub mod theory;
pub mod truth;
pub mod validity;
