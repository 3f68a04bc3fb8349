//! How many threads one rank runs.

use super::address_space::EARLIER_BLAS_THREADS;
use super::launch::count_in;
use super::{Comm, blas};
use std::sync::atomic::{AtomicUsize, Ordering};

static COUNT: AtomicUsize = AtomicUsize::new(1);

/// Variables with which a user or a site's module caps the threads.
const THREAD_CAPS: [&str; 2] = ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"];

/// 1 for each processor that this process may run on, 0 for the others. All count where the mask is unknown.
fn affinity() -> Vec<f64> {
    const MOST_PROCESSORS: usize = 1024;
    #[cfg(target_os = "linux")]
    if let Ok(mask) = rustix::thread::sched_getaffinity(None) {
        return (0..MOST_PROCESSORS).map(|cpu| f64::from(mask.is_set(cpu))).collect();
    }
    vec![1.0; MOST_PROCESSORS]
}

/// A processor that k ranks may use counts 1/k for each. `allowed` is what a CPU quota leaves of the mask.
fn fair_share(own: &[f64], users: &[f64], allowed: usize) -> usize {
    let share: f64 = own.iter().zip(users).filter(|(own, _)| **own > 0.0).map(|(_, users)| users.recip()).sum();
    let quota = (allowed as f64 / own.iter().sum::<f64>()).min(1.0);
    ((share * quota + 1e-9) as usize).max(1)
}

/// How many threads this rank may run: the cores that it has to itself within its Slurm allocation,
/// unless a variable caps them. Collective over the node.
pub fn allowance(node: &Comm, warn_of_idle_cores: bool) -> usize {
    let own = affinity();
    let mut users = own.clone();
    node.sum_each(&mut users);
    let share = fair_share(&own, &users, std::thread::available_parallelism().map_or(1, usize::from));
    let positive = |variable: &str| count_in(variable).filter(|&count| count > 0);
    let cores = positive("SLURM_CPUS_PER_TASK").map_or(share, |allocated| allocated.min(share));
    let has_restarted = std::env::var_os(EARLIER_BLAS_THREADS).is_some();
    let users_cap =
        |variable| positive(if has_restarted && variable == THREAD_CAPS[0] { EARLIER_BLAS_THREADS } else { variable });
    let caps = THREAD_CAPS.into_iter().filter_map(|variable| Some((variable, users_cap(variable)?)));
    let Some((variable, cap)) = caps.filter(|&(_, cap)| cap < cores).min_by_key(|&(_, cap)| cap) else { return cores };
    if warn_of_idle_cores {
        let idle = cores - cap;
        log::warn!("{variable}={cap} leaves {idle} of a rank's {cores} cores idle; unset it, or choose with --threads");
    }
    cap
}

/// The settings of a pool whose threads call OpenBLAS, each for itself.
pub fn pool(threads: usize) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().num_threads(threads).start_handler(|_| blas::keep_to_one_thread())
}

/// Sizes the pool. That can be done only once, so one that is already running stays as it is.
pub fn set(threads: usize) {
    blas::keep_to_one_thread();
    pool(threads).build_global().ok();
    COUNT.store(rayon::current_num_threads(), Ordering::Relaxed);
}

/// For a cost. It is 1 until the pool has been sized, since asking rayon before that would start it on all cores.
pub fn count() -> usize {
    COUNT.load(Ordering::Relaxed)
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
