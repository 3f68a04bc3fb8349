//! Limits on the address space of one process: `ulimit -v` and `ulimit -d`.
//!
//! They count what is reserved, whether or not it is used, and threads reserve much. OpenBLAS also retries for ever
//! when it cannot map a buffer, so the room has to be known beforehand.

use super::launch::count_in;
use super::memory::{MEBIBYTE, node_limit, number_in};
use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// What OpenBLAS maps for each of its own threads, and for each thread that is inside a call to it.
const BLAS_BUFFER: f64 = 129.0 * MEBIBYTE;
/// What glibc's malloc reserves for a thread. It counts towards `ulimit -v` only.
const ARENA: f64 = 64.0 * MEBIBYTE;
const RUST_STACK: f64 = 2.0 * MEBIBYTE;
/// The threads that watch the files, renew the claim and write behind.
const HELPERS: usize = 3;

/// Marks a program that has restarted, and holds the value that `OPENBLAS_NUM_THREADS` had before.
pub const EARLIER_BLAS_THREADS: &str = "SEMIAMP_EARLIER_BLAS_THREADS";

fn limit(name: &str) -> Option<f64> {
    number_in("/proc/self/limits", name)
}

/// OpenBLAS starts a thread on each core while it is loaded, which may use up the limit before `main` begins, and only
/// the environment can prevent that. So under a limit the program starts again, with one such thread and few arenas.
/// Call it before MPI starts.
pub fn restart_if_limited() {
    let Some(least) = [limit("Max address space"), limit("Max data size")].into_iter().flatten().reduce(f64::min)
    else {
        return;
    };
    if env::var_os(EARLIER_BLAS_THREADS).is_some() {
        return;
    }
    let arenas = count_in("MALLOC_ARENA_MAX").unwrap_or(1 + (least / 32.0 / ARENA) as usize);
    let error = env::current_exe().map(|program| {
        let mut again = Command::new(program);
        again.arg0(env::args_os().next().unwrap_or_default()).args(env::args_os().skip(1));
        again.env(EARLIER_BLAS_THREADS, env::var_os("OPENBLAS_NUM_THREADS").unwrap_or_default());
        again.env("OPENBLAS_NUM_THREADS", "1").env("MALLOC_ARENA_MAX", arenas.to_string()).exec()
    });
    eprintln!(
        "warning: cannot restart with fewer threads for the limit on address space: {}",
        error.unwrap_or_else(|error| error)
    );
}

/// The bytes that this process alone could still take, by the node's memory and by its own address space.
pub fn free_memory() -> f64 {
    let AddressSpace { any, writable, .. } = AddressSpace::left();
    node_limit().min(any).min(writable)
}

/// The bytes that this process may still map, each infinite without its limit.
pub struct AddressSpace {
    any: f64,
    writable: f64,
    /// Of one of OpenBLAS's threads.
    stack: f64,
    /// That threads may reserve.
    most_arenas: usize,
}

impl AddressSpace {
    /// Before the pools of threads are sized.
    pub fn left() -> Self {
        let left = |name: &str, used: &str| {
            limit(name)
                .map_or(f64::INFINITY, |limit| limit - 1024.0 * number_in("/proc/self/status", used).unwrap_or(0.0))
        };
        Self {
            any: left("Max address space", "VmSize:"),
            writable: left("Max data size", "VmData:"),
            stack: limit("Max stack size").unwrap_or(RUST_STACK),
            most_arenas: count_in("MALLOC_ARENA_MAX").and_then(|arenas| arenas.checked_sub(1)).unwrap_or(usize::MAX),
        }
    }

    /// What is left for data beside so many threads in each pool, all of which may call OpenBLAS at once.
    pub fn room_beside(&self, threads: usize) -> f64 {
        let (of_blas, of_rust) = (threads as f64 - 1.0, threads.saturating_add(HELPERS));
        let writable =
            of_blas * (BLAS_BUFFER + self.stack) + threads as f64 * BLAS_BUFFER + of_rust as f64 * RUST_STACK;
        let arenas = of_rust.min(self.most_arenas) as f64 * ARENA;
        (self.writable.min(self.any - arenas) - writable).max(0.0)
    }

    /// The most threads, from 1 up to those `wanted`, that leave half of the room to the data.
    pub fn threads(&self, wanted: usize) -> usize {
        let half = self.room_beside(1) / 2.0;
        if half.is_infinite() {
            return wanted;
        }
        (2..=wanted).take_while(|&threads| half > 0.0 && self.room_beside(threads) >= half).last().unwrap_or(1)
    }
}
