//! What users hand the program and get back from it: input files, figures and the set-up script.

#[path = "../common/mod.rs"]
mod common;

mod absurd;
mod files;
mod packages;
mod plots;
mod saved;
