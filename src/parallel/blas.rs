//! The OpenBLAS that the program has found at run time: what it is, and whether it suits.
#![allow(unsafe_code, reason = "OpenBLAS's own controls are C calls")]

use crate::error::{Error, Result};
use crate::simd::InstructionSet;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{LazyLock, Mutex};

unsafe extern "C" {
    safe fn openblas_set_num_threads(threads: c_int);
    /// 0 for a serial build, 1 for one with its own threads, 2 for one with OpenMP.
    safe fn openblas_get_parallel() -> c_int;
    safe fn openblas_get_config() -> *const c_char;
    safe fn openblas_get_corename() -> *const c_char;
}

/// Kernels that OpenBLAS falls back to on an x86 processor that it does not know.
const GENERIC_KERNELS: [&str; 6] = ["prescott", "katmai", "core2", "nehalem", "generic", "unknown"];

fn text_of(query: extern "C" fn() -> *const c_char) -> String {
    // SAFETY: OpenBLAS returns a static string that ends in NUL.
    unsafe { CStr::from_ptr(query()) }.to_string_lossy().trim().to_owned()
}

/// OpenBLAS's version, build options and kernel.
pub fn library() -> String {
    text_of(openblas_get_config)
}

/// Makes each call run on its caller's thread alone. A build with OpenMP has to be told on every thread.
pub fn keep_to_one_thread() {
    openblas_set_num_threads(1);
}

/// Runs one large call, which cannot be cut into tasks, on OpenBLAS's own threads.
///
/// Their number holds for the whole process, and the rounding of any call depends on it. The program makes no other call
/// meanwhile. Unit tests run side by side in one process, so there the number of threads is left unchanged.
pub fn on_its_own_threads<R>(call: impl FnOnce() -> R) -> R {
    if cfg!(test) {
        return call();
    }
    openblas_set_num_threads(c_int::try_from(rayon::current_num_threads()).unwrap_or(c_int::MAX));
    let result = call();
    keep_to_one_thread();
    result
}

/// How many threads may be inside a build of this description at once. A threaded build has buffers for its
/// `MAX_THREADS`. A serial one hands out its buffers without a lock, unless it was built with `USE_LOCKING`.
fn most_callers(library: &str, is_serial: bool) -> usize {
    /// Every build has at least so many buffers.
    const BUFFERS: usize = 50;
    if is_serial && !library.contains("USE_LOCKING") {
        return 1;
    }
    let most_threads = library.split(' ').find_map(|word| word.strip_prefix("MAX_THREADS=")?.parse().ok());
    most_threads.unwrap_or(0).max(BUFFERS / 2)
}

/// One for each thread that may be inside OpenBLAS.
static SEATS: LazyLock<Vec<Mutex<()>>> =
    LazyLock::new(|| (0..most_callers(&library(), openblas_get_parallel() == 0)).map(|_| Mutex::new(())).collect());

/// Makes a `call` from one of many threads, once OpenBLAS has room for it.
pub fn in_turn<R>(call: impl FnOnce() -> R) -> R {
    let thread = rayon::current_thread_index().map_or(0, |index| index + 1);
    let _seat = SEATS[thread % SEATS.len()].lock();
    call()
}

/// Refuses a build with 64-bit integers, which would misread the sizes that the program passes.
pub fn check_integer_width() -> Result<()> {
    let library = library();
    if library.contains("USE64BITINT") {
        return Err(Error::system(format!(
            "this OpenBLAS takes 64-bit integers, and semiamp needs the usual build with 32-bit ones (LP64): {library}"
        )));
    }
    Ok(())
}

/// Warns if OpenBLAS leaves the processor's vector units unused, or some of the `threads` that multiply tiles with it.
pub fn warn_if_slow(threads: usize) {
    let callers = SEATS.len();
    if callers < threads && !InstructionSet::current().has_avx2() {
        let (fault, cure) = match callers {
            1 => ("is serial, and not known to lock its buffers", "load a threaded one, or start a rank on each core"),
            _ => ("has few buffers", "start more ranks on each node"),
        };
        log::warn!("this OpenBLAS {fault}, so dense algebra uses {callers} of a rank's {threads} threads; {cure}");
    }
    #[cfg(target_arch = "x86_64")]
    let cure = [(is_x86_feature_detected!("avx512vl"), "SkylakeX"), (is_x86_feature_detected!("avx2"), "Haswell")]
        .into_iter()
        .find_map(|(present, kernel)| present.then_some(kernel));
    #[cfg(not(target_arch = "x86_64"))]
    let cure: Option<&str> = None;
    let kernel = text_of(openblas_get_corename);
    if let Some(cure) = cure.filter(|_| GENERIC_KERNELS.contains(&kernel.to_lowercase().as_str())) {
        log::warn!("OpenBLAS runs its generic {kernel} kernel, several times slower: set OPENBLAS_CORETYPE={cure}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_build_that_locks_its_buffers_takes_several_callers() {
        assert_eq!(most_callers("OpenBLAS 0.3.21 DYNAMIC_ARCH Haswell SINGLE_THREADED", true), 1);
        assert_eq!(most_callers("OpenBLAS 0.3.28 USE_LOCKING Haswell SINGLE_THREADED", true), 25);
        assert_eq!(most_callers("OpenBLAS 0.3.21 DYNAMIC_ARCH Haswell MAX_THREADS=64", false), 64);
    }
}
