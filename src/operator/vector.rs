//! Kernels on slices, and the sharing of their work among a rank's threads.

use crate::buffer::Buffer;
use crate::parallel::tasks::{map_on_threads, useful_threads};
use crate::simd::{vectorise, vectorised};
use std::ops::{Deref, Range};

/// Values that a fused loop handles at a time, so that its temporaries stay in the first-level cache.
pub const BLOCK: usize = 1024;
/// Values in one thread's task. Sums are taken task by task, so they do not depend on the threads.
pub const TASK: usize = 32 * BLOCK;
/// The partial sums that a sum keeps apart, so that it vectorises.
const LANES: usize = 16;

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

/// The vector with this `value` at each index, found on all threads.
pub fn from_fn(len: usize, value: impl Fn(usize) -> f64 + Sync) -> Buffer {
    let mut values = Buffer::zeros(len);
    for_each_block(&mut values, |range, block| range.zip(block).for_each(|(index, slot)| *slot = value(index)));
    values
}

/// Deals `0..count` to the threads, each of which adds its items to a copy of `y` of its own. All items
/// together take so many `flops`, which are bound by memory.
pub fn add_on_threads(count: usize, flops: f64, y: &mut [f64], add: impl Fn(usize, &mut [f64]) + Sync) {
    /// How much slower they are than those of a dense kernel.
    const SLOWNESS: f64 = 4.0;
    let threads = useful_threads(SLOWNESS * flops).min(count);
    if threads <= 1 {
        return (0..count).for_each(|item| add(item, y));
    }
    let len = y.len();
    let parts = map_on_threads(0..threads, |thread| {
        let mut part = vec![0.0; len];
        (thread..count).step_by(threads).for_each(|item| add(item, &mut part));
        part
    });
    let stretch = len.div_ceil(threads).max(BLOCK / 4);
    map_on_threads(pieces(0..len, stretch).zip(y.chunks_mut(stretch)), |(range, y)| {
        parts.iter().for_each(|part| add_scaled(y, 1.0, &part[range.clone()]));
    });
}

/// Σ term(aᵢ, bᵢ).
#[inline(always)]
pub fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    assert_eq!(a.len(), b.len());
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

/// NaN counts as infinite, because comparisons and MPI's maximum would lose it.
pub fn magnitude(value: f64) -> f64 {
    if value.is_nan() { f64::INFINITY } else { value.abs() }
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
    assert_eq!(x.len(), y.len());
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

/// Vectors that a kernel reads side by side. Memory serves several streams faster than one.
const STREAMS: usize = 4;

/// y ← y + Σₖ cₖ·vectorsₖ, on the block of the vectors that begins at `first`.
pub fn add_block_combination(y: &mut [f64], first: usize, coefficients: &[f64], vectors: &[Buffer]) {
    let (len, vectors) = (y.len(), &vectors[..coefficients.len()]);
    let ((weights, last_weights), (groups, last)) =
        (coefficients.as_chunks::<STREAMS>(), vectors.as_chunks::<STREAMS>());
    for (&[c0, c1, c2, c3], group) in weights.iter().zip(groups) {
        let [v0, v1, v2, v3] = group.each_ref().map(|vector| &vector[first..first + len]);
        let y = &mut *y;
        vectorised(
            #[inline(always)]
            move || {
                for (y, (((v0, v1), v2), v3)) in y.iter_mut().zip(v0.iter().zip(v1).zip(v2).zip(v3)) {
                    *y = *y + c0 * v0 + c1 * v1 + c2 * v2 + c3 * v3;
                }
            },
        );
    }
    last_weights.iter().zip(last).for_each(|(&c, vector)| add_scaled(y, c, &vector[first..first + len]));
}

/// sumsₖ ← sumsₖ + vectorsₖ·x, on the block of the vectors that begins at `first`. It rounds as [`dot`] does.
pub fn add_block_dots(sums: &mut [f64], vectors: &[impl Deref<Target = [f64]>], first: usize, x: &[f64]) {
    let ((groups, last), (x_groups, x_rest)) = (vectors.as_chunks::<STREAMS>(), x.as_chunks::<LANES>());
    let (group_sums, last_sums) = sums[..vectors.len()].as_chunks_mut::<STREAMS>();
    for (sums, group) in group_sums.iter_mut().zip(groups) {
        let parts = group.each_ref().map(|vector| vector[first..first + x.len()].as_chunks::<LANES>());
        let lanes = vectorise!({
            let [v0, v1, v2, v3] = parts.map(|(groups, _)| groups);
            let mut lanes = [[0.0; LANES]; STREAMS];
            for (x, (((v0, v1), v2), v3)) in x_groups.iter().zip(v0.iter().zip(v1).zip(v2).zip(v3)) {
                crate::simd::keep_iterations_apart();
                for (lanes, entries) in lanes.iter_mut().zip([v0, v1, v2, v3]) {
                    (0..LANES).for_each(|lane| lanes[lane] += entries[lane] * x[lane]);
                }
            }
            lanes
        });
        for ((sum, lanes), (_, rest)) in sums.iter_mut().zip(lanes).zip(parts) {
            *sum += lanes.iter().sum::<f64>() + rest.iter().zip(x_rest).map(|(entry, x)| entry * x).sum::<f64>();
        }
    }
    last_sums.iter_mut().zip(last).for_each(|(sum, vector)| *sum += dot(&vector[first..first + x.len()], x));
}

/// y ← y + Σₖ cₖ·vectorsₖ, in one pass.
pub fn add_combination(y: &mut [f64], coefficients: &[f64], vectors: &[Buffer]) {
    for_each_block(y, |range, y| add_block_combination(y, range.start, coefficients, vectors));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_vectors_at_a_time_match_plain_sums() {
        for (count, len) in [(0, 5), (3, 1), (4, 8), (11, 37)] {
            let vectors: Vec<_> = (0..count).map(|k| Buffer::copy_of(&test_vector(3 + len, k))).collect();
            let (x, weights) = (test_vector(len, 98), test_vector(count as usize, 99));
            let combined = |i: usize| x[i] + vectors.iter().zip(&weights).map(|(v, c)| c * v[3 + i]).sum::<f64>();
            let dots = vectors.iter().map(|v| 1.0 + (0..len).map(|i| v[3 + i] * x[i]).sum::<f64>());
            let want: Vec<f64> = (0..len).map(combined).chain(dots).collect();
            crate::simd::on_each_instruction_set(|| {
                let (mut y, mut sums) = (x.clone(), vec![1.0; vectors.len()]);
                add_block_combination(&mut y, 3, &weights, &vectors);
                add_block_dots(&mut sums, &vectors, 3, &x);
                assert_near(&[y, sums].concat(), &want, 1e-13);
            });
        }
    }
}
