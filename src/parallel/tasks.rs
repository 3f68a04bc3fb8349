//! Sharing work among a rank's threads, and the time for which it is shared.

use rayon::prelude::*;
use std::cell::Cell;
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
    let items: Vec<T> = items.collect();
    if items.len() <= 1 || rayon::current_num_threads() == 1 {
        items.into_iter().map(work).collect()
    } else {
        counted_as_shared(|| items.into_par_iter().map(&work).collect())
    }
}

/// Runs `tasks`, of so many `flops` in all, on as many threads as that repays. Each thread takes the next task when
/// it is free. The caller is one of them and calls `poll` before each of its own, since only it may call MPI.
pub fn run_tasks<T: Send>(tasks: Vec<T>, flops: f64, poll: &mut dyn FnMut(), work: impl Fn(T) + Sync) {
    let threads = useful_threads(flops).min(tasks.len());
    let queue = Mutex::new(tasks.into_iter());
    let drain = |poll: &mut dyn FnMut()| {
        for task in std::iter::from_fn(|| queue.lock().expect("taking a task does not panic").next()) {
            poll();
            work(task);
        }
    };
    if threads <= 1 {
        return drain(poll);
    }
    counted_as_shared(|| {
        rayon::in_place_scope(|scope| {
            // The helpers wake each other, in a tree.
            scope.spawn(|_| (1..threads).into_par_iter().with_max_len(1).for_each(|_| drain(&mut || ())));
            drain(poll);
        });
    });
}
