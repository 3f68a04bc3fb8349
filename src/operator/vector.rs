//! Kernels on slices, and the space of vectors that ranks and threads share.

use super::buffer::Buffer;
use crate::parallel::{Comm, Layout};
use crate::random::Stream;
use crate::simd::vectorised;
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

/// The largest |term(aᵢ, bᵢ)|, or 0.
#[inline(always)]
pub fn largest_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    // The bits of non-negative numbers order as integers, whose maximum vectorises.
    let bits = vectorised(
        #[inline(always)]
        || a.iter().zip(b).fold(0, |largest, (&a, &b)| i64::max(largest, term(a, b).abs().to_bits() as i64)),
    );
    f64::from_bits(bits as u64)
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    vectorised(
        #[inline(always)]
        || sum_of(a, b, |a, b| a * b),
    )
}

pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    vectorised(
        #[inline(always)]
        || sum_of(a, b, |a, b| (a - b) * (a - b)),
    )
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

/// Vectors of length N, of which this rank holds its share. Methods that return a sum are collective.
#[derive(Clone, Copy)]
pub struct Space<'a> {
    pub comm: &'a Comm,
    pub layout: Layout,
}

impl<'a> Space<'a> {
    pub fn new(n: usize, comm: &'a Comm) -> Self {
        Self { comm, layout: Layout::new(n, comm) }
    }

    pub fn n(&self) -> usize {
        self.layout.total()
    }

    /// The sites on this rank.
    pub fn sites(&self) -> Range<usize> {
        self.layout.local()
    }

    pub fn zeros(&self) -> Buffer {
        Buffer::zeros(self.sites().len())
    }

    /// The basis vector of a site.
    pub fn unit(&self, site: usize) -> Buffer {
        let mut unit = self.zeros();
        if self.sites().contains(&site) {
            unit[site - self.sites().start] = 1.0;
        }
        unit
    }

    /// Independent N(0, 1) entries.
    pub fn normals(&self, stream: Stream) -> Buffer {
        let (mut values, first) = (self.zeros(), self.sites().start);
        let tasks = values.chunks_mut(TASK).enumerate();
        map_on_threads(tasks, |(task, values)| stream.normals(first + task * TASK, values));
        values
    }

    /// `count` sums over all blocks of all ranks; `add` adds one block's terms.
    pub fn sums(&self, count: usize, add: impl Fn(Range<usize>, &mut [f64]) + Sync) -> Vec<f64> {
        let parts = map_on_threads(pieces(0..self.sites().len(), TASK), |task| {
            let mut sums = vec![0.0; count];
            pieces(task, BLOCK).for_each(|block| add(block, &mut sums));
            sums
        });
        self.total(count, &parts)
    }

    /// The sum of `parts`, each of `count` values, over all ranks.
    pub fn total(&self, count: usize, parts: &[Vec<f64>]) -> Vec<f64> {
        let mut sums = vec![0.0; count];
        parts.iter().for_each(|part| add_scaled(&mut sums, 1.0, part));
        self.comm.sum_each(&mut sums);
        sums
    }

    pub fn sum(&self, term: impl Fn(Range<usize>) -> f64 + Sync) -> f64 {
        self.sums(1, |block, sum| sum[0] += term(block))[0]
    }

    /// The mean over sites of a term that is summed block by block.
    pub fn mean(&self, term: impl Fn(Range<usize>) -> f64 + Sync) -> f64 {
        self.sum(term) / self.n() as f64
    }

    pub fn dot(&self, a: &[f64], b: &[f64]) -> f64 {
        self.sum(|block| dot(&a[block.clone()], &b[block]))
    }

    /// The products of `x` with each of `vectors`, in one pass.
    pub fn dots(&self, vectors: &[Buffer], x: &[f64]) -> Vec<f64> {
        self.sums(vectors.len(), |block, sums| {
            for (sum, vector) in sums.iter_mut().zip(vectors) {
                *sum += dot(&vector[block.clone()], &x[block.clone()]);
            }
        })
    }

    /// Joins the shares on every rank. Collective.
    pub fn gather(&self, share: &[f64]) -> Vec<f64> {
        let mut whole = vec![0.0; self.n()];
        self.comm.gather_all(&self.layout, 1, share, &mut whole);
        whole
    }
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

/// Fails unless no entry is further than `tolerance` from its counterpart.
#[cfg(test)]
#[track_caller]
pub fn assert_near(got: &[f64], want: &[f64], tolerance: f64) {
    assert_eq!(got.len(), want.len());
    for (index, (got, want)) in got.iter().zip(want).enumerate() {
        assert!((got - want).abs() <= tolerance, "entry {index}: {got} against {want}");
    }
}
