//! The program as a whole: arguments, files, stopping, resuming and sweeps.

#[path = "../common/mod.rs"]
mod common;
