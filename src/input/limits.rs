//! The sizes past which a file is refused before it is read.

use crate::error::{Result, require};
use crate::parallel::address_space::free_memory;

/// The most rows of a matrix, and the most entries of a vector.
const MAX_SIZE: usize = 1 << 30;
const MEBIBYTE: f64 = (1 << 20) as f64;

pub fn require_size(size: usize) -> Result<()> {
    require!(size <= MAX_SIZE, "the size {size} is too large: the limit is {MAX_SIZE}");
    Ok(())
}

/// In bytes. A tighter limit is for the runner to report, which knows what the whole job needs.
pub fn memory_limit() -> f64 {
    free_memory().max(32.0 * MEBIBYTE)
}

pub fn describe_memory_limit() -> String {
    format!("the memory limit of {:.0} MiB", memory_limit() / MEBIBYTE)
}

/// `task` is such as "unpacking J.npy".
pub fn require_memory(bytes: f64, task: &str) -> Result<()> {
    let mebibytes = bytes / MEBIBYTE;
    require!(bytes <= memory_limit(), "{task} takes {mebibytes:.0} MiB, more than {}", describe_memory_limit());
    Ok(())
}

/// In bytes. A line is held twice, and its numbers take up to four times its length.
pub fn longest_line() -> usize {
    (memory_limit() / 32.0).min(256.0 * MEBIBYTE) as usize
}
