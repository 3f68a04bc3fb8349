//! The job `overlap`, through the program.

#[path = "../common/mod.rs"]
mod common;
mod direct;
mod input;
mod reference;
mod sampling;
mod study;
