//! Kernels on slices, and the sharing of their work among a rank's threads.

use super::buffer::Buffer;
use crate::simd::{vectorise, vectorised};
use rayon::prelude::*;
use std::ops::Range;

/// Values that a fused loop handles at a time, so that its temporaries stay in the first-level cache.
pub const BLOCK: usize = 1024;
/// Values in one thread's task. Sums are taken task by task, so they do not depend on the threads.
pub const TASK: usize = 32 * BLOCK;

/// Maps `items` on this rank's threads, keeping their order.
pub fn map_on_threads<T: Send, R: Send>(items: impl Iterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let items: Vec<T> = items.collect();
    if items.len() == 1 || rayon::current_num_threads() == 1 {
        items.into_iter().map(work).collect()
    } else {
        items.into_par_iter().map(&work).collect()
    }
}

/// `whole` in consecutive ranges of `len`; the last may be shorter.
pub fn pieces(whole: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(len).map(move |start| start..whole.end.min(start + len))
}

/// Calls `work` on each block of `values` with its range, on this rank's threads.
pub fn for_each_block(values: &mut [f64], work: impl Fn(Range<usize>, &mut [f64]) + Sync) {
    map_on_threads(pieces(0..values.len(), TASK).zip(values.chunks_mut(TASK)), |(task, values)| {
        pieces(task, BLOCK).zip(values.chunks_mut(BLOCK)).for_each(|(range, block)| work(range, block));
    });
}

/// Deals `0..count` to the threads, each of which adds its items to a copy of `y` of its own.
pub fn add_on_threads(count: usize, y: &mut [f64], add: impl Fn(usize, &mut [f64]) + Sync) {
    let threads = rayon::current_num_threads().min(count);
    if threads <= 1 {
        return (0..count).for_each(|item| add(item, y));
    }
    let len = y.len();
    let parts = map_on_threads(0..threads, |thread| {
        let mut part = vec![0.0; len];
        (thread..count).step_by(threads).for_each(|item| add(item, &mut part));
        part
    });
    parts.iter().for_each(|part| add_scaled(y, 1.0, part));
}

/// Σ term(aᵢ, bᵢ), in independent lanes so that it vectorises.
#[inline(always)]
pub fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    const LANES: usize = 16;
    debug_assert_eq!(a.len(), b.len());
    let ((a_groups, a_rest), (b_groups, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_groups.iter().zip(b_groups) {
        crate::simd::keep_iterations_apart();
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    // Without the barrier the compiler shapes the loop's lanes after this last sum, and shuffles.
    std::hint::black_box(sums).iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f64>()
}

/// The largest |term(aᵢ, bᵢ)|, or 0. It is NaN if any term is.
#[inline(always)]
pub fn largest_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    // Without their signs, numbers order as their bits do, with NaN above ∞; and that maximum vectorises.
    let bits =
        vectorise!(a.iter().zip(b).fold(0, |largest, (&a, &b)| i64::max(largest, term(a, b).abs().to_bits() as i64)));
    f64::from_bits(bits as u64)
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    vectorise!(sum_of(a, b, |a, b| a * b))
}

pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    vectorise!(sum_of(a, b, |a, b| (a - b) * (a - b)))
}

/// yᵢ ← f(yᵢ, xᵢ).
#[inline(always)]
pub fn update(y: &mut [f64], x: &[f64], f: impl Fn(f64, f64) -> f64) {
    debug_assert_eq!(x.len(), y.len());
    vectorised(
        #[inline(always)]
        move || {
            for (y, &x) in y.iter_mut().zip(x) {
                *y = f(*y, x);
            }
        },
    );
}

/// y ← y + c·x.
pub fn add_scaled(y: &mut [f64], c: f64, x: &[f64]) {
    update(y, x, move |y, x| y + c * x);
}

/// y ← y + Σₖ cₖ·vectorsₖ, in one pass.
pub fn add_combination(y: &mut [f64], coefficients: &[f64], vectors: &[Buffer]) {
    for_each_block(y, |range, y| {
        coefficients.iter().zip(vectors).for_each(|(&c, vector)| add_scaled(y, c, &vector[range.clone()]));
    });
}

/// yᵢ ← f(yᵢ, xᵢ) for a long vector, on this rank's threads.
pub fn update_all(y: &mut [f64], x: &[f64], f: impl Fn(f64, f64) -> f64 + Sync + Copy) {
    map_on_threads(y.chunks_mut(TASK).zip(x.chunks(TASK)), |(y, x)| update(y, x, f));
}

/// Seeded N(0, 1) values for tests.
#[cfg(test)]
pub fn test_vector(len: usize, seed: u64) -> Vec<f64> {
    let mut values = vec![0.0; len];
    crate::random::Key { seed, sample: 0 }.stream("test").normals(0, &mut values);
    values
}

/// Fails unless there are entries, and none is further than `tolerance` from its counterpart.
#[cfg(test)]
#[track_caller]
pub fn assert_near(got: &[f64], want: &[f64], tolerance: f64) {
    assert!(!got.is_empty() && got.len() == want.len(), "{} entries against {}", got.len(), want.len());
    for (index, (got, want)) in got.iter().zip(want).enumerate() {
        assert!((got - want).abs() <= tolerance, "entry {index}: {got} against {want}");
    }
}
