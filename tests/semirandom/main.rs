//! The jobs `tap`, `amp` and `local-law`, through the real program.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod dense;
mod fast;
mod paths;
mod plain;
mod solvers;
mod theory;
mod user;
