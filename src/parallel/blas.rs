//! The OpenBLAS that the program has found at run time: what it is, and whether it suits.
#![allow(unsafe_code, reason = "OpenBLAS's own controls are C calls")]

use crate::error::{Error, Result};
use std::ffi::{CStr, c_char, c_int};

unsafe extern "C" {
    safe fn openblas_set_num_threads(threads: c_int);
    safe fn openblas_get_num_threads() -> c_int;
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

pub fn set_threads(threads: usize) {
    openblas_set_num_threads(c_int::try_from(threads).unwrap_or(c_int::MAX));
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

/// Warns if OpenBLAS leaves unused some of the `threads` that it was given, or the processor's vector units.
pub fn warn_if_slow(threads: usize) {
    let running = openblas_get_num_threads() as usize;
    if threads > 1 && openblas_get_parallel() == 0 {
        log::warn!(
            "this OpenBLAS is serial, so dense algebra uses 1 of a rank's {threads} threads; \
             load a threaded one, or start a rank on each core"
        );
    } else if running < threads {
        log::warn!("this OpenBLAS runs at most {running} of a rank's {threads} threads; start more ranks on each node");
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
