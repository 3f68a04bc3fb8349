//! Sharing work among a rank's threads, and the time for which it is shared.

use rayon::prelude::*;
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Less work than this does not repay waking a thread.
const FLOPS_PER_THREAD: f64 = 2e6;

thread_local! {
    static SHARED_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// How long this thread has worked beside others, or waited for them, so far.
pub fn shared_time() -> Duration {
    SHARED_TIME.get()
}

fn counted_as_shared<R>(work: impl FnOnce() -> R) -> R {
    let (before, start) = (SHARED_TIME.get(), Instant::now());
    let result = work();
    SHARED_TIME.set(before + start.elapsed());
    result
}

/// Those that so much work repays; at least one.
pub fn useful_threads(flops: f64) -> usize {
    ((flops / FLOPS_PER_THREAD) as usize).clamp(1, rayon::current_num_threads())
}

/// Maps `items` on this rank's threads, keeping their order.
pub fn map_on_threads<T: Send, R: Send>(items: impl Iterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    #[cfg(test)]
    let work = crate::simd::with_forced_set(work);
    let items: Vec<T> = items.collect();
    if items.len() <= 1 || rayon::current_num_threads() == 1 {
        items.into_iter().map(work).collect()
    } else {
        counted_as_shared(|| items.into_par_iter().map(&work).collect())
    }
}

/// Runs `tasks`, of so many `flops` in all, on as many threads as that repays. Each thread has a run of neighbouring
/// tasks, which share data in its cache, and then helps the others from the far end of theirs. The caller is one of
/// the threads and calls `poll` before each of its tasks, since only it may call MPI.
pub fn run_tasks<T: Send>(tasks: Vec<T>, flops: f64, poll: &mut dyn FnMut(), work: impl Fn(T) + Sync) {
    #[cfg(test)]
    let work = crate::simd::with_forced_set(work);
    let (count, mut tasks) = (tasks.len(), tasks.into_iter());
    let threads = useful_threads(flops).min(count);
    if threads <= 1 {
        return tasks.for_each(|task| {
            poll();
            work(task);
        });
    }
    let run_of = |thread: usize| Mutex::new(tasks.by_ref().take((count + thread) / threads).collect());
    let runs: Vec<Mutex<VecDeque<T>>> = (0..threads).map(run_of).collect();
    let work_as = |thread: usize, poll: &mut dyn FnMut()| {
        for other in (thread..threads).chain(0..thread) {
            let take = if other == thread { VecDeque::pop_front } else { VecDeque::pop_back };
            for task in std::iter::from_fn(|| take(&mut runs[other].lock().expect("taking a task does not panic"))) {
                poll();
                work(task);
            }
        }
    };
    counted_as_shared(|| {
        rayon::in_place_scope(|scope| {
            // The helpers wake each other, in a tree.
            scope
                .spawn(|_| (1..threads).into_par_iter().with_max_len(1).for_each(|thread| work_as(thread, &mut || ())));
            work_as(0, poll);
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_task_runs_once_on_any_number_of_threads() {
        for (threads, count) in [(1, 5), (3, 0), (3, 2), (3, 100), (128, 1000)] {
            let mut runs = vec![0; count];
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| run_tasks(runs.iter_mut().collect(), 1e12, &mut || (), |runs: &mut usize| *runs += 1));
            assert_eq!(runs, vec![1; count]);
        }
    }
}
