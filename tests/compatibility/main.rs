//! What the first release (commit 0434023) promised: its numbers, its file names and its Rust interface.

#[path = "../common/mod.rs"]
mod common;

mod library;
mod results;
