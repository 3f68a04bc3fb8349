//! The jobs `tap`, `amp` and `local-law`, through the real program.

#[path = "../common/mod.rs"]
mod common;

mod address_space;
mod advice;
mod approximations;
mod bad_input;
mod correlations;
mod critical;
mod dense;
mod failed_samples;
mod fast;
mod own_model;
mod paths;
mod plain;
mod solvers;
mod theory;
mod user;
