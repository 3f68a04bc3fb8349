//! The threads of one rank: OpenBLAS's and rayon's.
#![allow(unsafe_code, reason = "the affinity mask is a C call")]

use super::launch::count_in;
use super::{Comm, blas};

/// Variables with which a user or a site's module caps the threads.
const THREAD_CAPS: [&str; 2] = ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"];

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

/// How many threads a rank may run.
pub struct Allowance {
    /// Those that it has to itself, within its Slurm allocation.
    cores: usize,
    /// The variable that allows the fewest threads, with its value, if that is below the cores.
    cap: Option<(&'static str, usize)>,
}

impl Allowance {
    /// Collective over the node.
    pub fn of_rank(node: &Comm) -> Self {
        let own = affinity();
        let mut users = own.clone();
        node.sum_each(&mut users);
        let share = fair_share(&own, &users, std::thread::available_parallelism().map_or(1, usize::from));
        let positive = |variable: &str| count_in(variable).filter(|&count| count > 0);
        let cores = positive("SLURM_CPUS_PER_TASK").map_or(share, |allocated| allocated.min(share));
        let caps = THREAD_CAPS.into_iter().filter_map(|variable| Some((variable, positive(variable)?)));
        Self { cores, cap: caps.filter(|&(_, cap)| cap < cores).min_by_key(|&(_, cap)| cap) }
    }

    pub fn threads(&self) -> usize {
        self.cap.map_or(self.cores, |(_, cap)| cap)
    }

    pub fn warn_of_idle_cores(&self) {
        if let Some((variable, cap)) = self.cap {
            let (cores, idle) = (self.cores, self.cores - cap);
            log::warn!(
                "{variable}={cap} leaves {idle} of a rank's {cores} cores idle; unset it, or choose with --threads"
            );
        }
    }
}

/// Sizes both pools. rayon's can be sized only once, so one that is already running stays as it is.
pub fn set(threads: usize) {
    blas::set_threads(threads);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().ok();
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
