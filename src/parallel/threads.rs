//! The threads of one rank: OpenBLAS's and rayon's.
#![allow(unsafe_code, reason = "OpenBLAS's own controls and the affinity mask are C calls")]

use super::Comm;
use super::launch::count_in;
use std::ffi::{CStr, c_char, c_int};

unsafe extern "C" {
    safe fn openblas_set_num_threads(threads: c_int);
    safe fn openblas_get_config() -> *const c_char;
    safe fn openblas_get_corename() -> *const c_char;
}

/// Kernels that OpenBLAS falls back to on an x86 processor that it does not know.
const GENERIC_KERNELS: [&str; 6] = ["prescott", "katmai", "core2", "nehalem", "generic", "unknown"];

/// The most processors that an affinity mask can name.
const PROCESSORS: usize = 1024;

/// 1 for each processor that this process may run on, 0 for the others.
#[cfg(target_os = "linux")]
fn affinity() -> Vec<f64> {
    // SAFETY: an all-zero set is valid, the size is the set's own, and each index lies within it.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        let known = libc::sched_getaffinity(0, size_of_val(&set), &mut set) == 0;
        (0..PROCESSORS).map(|cpu| f64::from(!known || libc::CPU_ISSET(cpu, &set))).collect()
    }
}

#[cfg(not(target_os = "linux"))]
fn affinity() -> Vec<f64> {
    vec![1.0; PROCESSORS]
}

/// A processor that k ranks may use counts 1/k for each. `allowed` is what a CPU quota leaves of the mask.
fn fair_share(own: &[f64], users: &[f64], allowed: usize) -> usize {
    let share: f64 = own.iter().zip(users).filter(|(own, _)| **own > 0.0).map(|(_, users)| users.recip()).sum();
    let quota = (allowed as f64 / own.iter().sum::<f64>()).min(1.0);
    ((share * quota + 1e-9) as usize).max(1)
}

/// The cores that this rank has to itself, within the limits that the environment sets. Collective.
pub fn available(node: &Comm) -> usize {
    let own = affinity();
    let mut users = own.clone();
    node.sum_each(&mut users);
    let share = fair_share(&own, &users, std::thread::available_parallelism().map_or(1, usize::from));
    let limits = ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"].into_iter().filter_map(count_in);
    limits.filter(|&limit| limit > 0).fold(share, usize::min)
}

/// Sizes both pools. rayon's can be sized only once, so one that is already running stays as it is.
pub fn set(threads: usize) {
    openblas_set_num_threads(c_int::try_from(threads).unwrap_or(c_int::MAX));
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().ok();
}

fn text_of(query: extern "C" fn() -> *const c_char) -> String {
    // SAFETY: OpenBLAS returns a static string that ends in NUL.
    unsafe { CStr::from_ptr(query()) }.to_string_lossy().trim().to_owned()
}

/// OpenBLAS's version, build options and kernel.
pub fn blas_library() -> String {
    text_of(openblas_get_config)
}

/// Warns if OpenBLAS leaves this processor's vector units unused.
pub fn check_blas_kernel() {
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
    fn ranks_never_claim_more_than_the_node_has() {
        assert_eq!(fair_share(&[1.0; 12], &[3.0; 12], 12), 4, "three unbound ranks");
        assert_eq!(fair_share(&[1.0, 1.0, 0.0, 0.0], &[1.0; 4], 2), 2, "bound ranks");
        assert_eq!(fair_share(&[1.0; 64], &[2.0; 64], 8), 4, "a quota of eight cores for two ranks");
        assert_eq!(fair_share(&[1.0; 2], &[5.0; 2], 2), 1, "more ranks than cores");
    }
}
