//! The job `overlap`, through the program.

#[path = "../common/mod.rs"]
mod common;
mod direct;
mod input;
mod own_data;
mod reference;
mod sampling;
mod settling;
mod study;
mod tempering;
