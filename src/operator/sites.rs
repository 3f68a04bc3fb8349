//! How a vector lies on the ranks, and sums over it.

use super::vector::{BLOCK, TASK, add_block_dots, add_scaled, dot, from_fn, pieces, sum_of};
use crate::buffer::Buffer;
use crate::checkpoint::{StateReader, StateWriter};
use crate::error::Collective;
use crate::parallel::tasks::map_on_threads;
use crate::parallel::{Comm, Layout};
use crate::random::Stream;
use std::iter::once;
use std::ops::Range;

/// The N sites of a vector, of which each rank holds a contiguous share. Methods that return a sum are collective.
#[derive(Clone, Copy)]
pub struct Sites<'a> {
    pub comm: &'a Comm,
    pub layout: Layout,
}

impl<'a> Sites<'a> {
    pub fn new(n: usize, comm: &'a Comm) -> Self {
        Self { comm, layout: Layout::new(n, comm) }
    }

    pub fn n(&self) -> usize {
        self.layout.total()
    }

    /// The sites on this rank.
    pub fn own(&self) -> Range<usize> {
        self.layout.local()
    }

    /// The places in this rank's share before a site, and those after it.
    pub fn apart_from(&self, site: usize) -> [Range<usize>; 2] {
        let own = self.own();
        let place = |site: usize| site.clamp(own.start, own.end) - own.start;
        [0..place(site), place(site + 1)..own.len()]
    }

    pub fn zeros(&self) -> Buffer {
        Buffer::zeros(self.own().len())
    }

    /// This rank's share, from the `value` at each place in it.
    pub fn vector(&self, value: impl Fn(usize) -> f64 + Sync) -> Buffer {
        from_fn(self.own().len(), value)
    }

    /// The basis vector of a site.
    pub fn unit(&self, site: usize) -> Buffer {
        let mut unit = self.zeros();
        if self.own().contains(&site) {
            unit[site - self.own().start] = 1.0;
        }
        unit
    }

    /// Independent fair signs.
    pub fn signs(&self, stream: Stream) -> Buffer {
        let mut signs = self.zeros();
        stream.signs(self.own().start, &mut signs);
        signs
    }

    /// Independent N(0, 1) entries.
    pub fn normals(&self, stream: Stream) -> Buffer {
        let (mut values, first) = (self.zeros(), self.own().start);
        let tasks = values.chunks_mut(TASK).enumerate();
        map_on_threads(tasks, |(task, values)| stream.normals(first + task * TASK, values));
        values
    }

    /// `count` sums over all blocks of all ranks; `add` adds one block's terms.
    pub fn sums(&self, count: usize, add: impl Fn(Range<usize>, &mut [f64]) + Sync) -> Vec<f64> {
        let parts = map_on_threads(pieces(0..self.own().len(), TASK), |task| {
            let mut sums = vec![0.0; count];
            pieces(task, BLOCK).for_each(|block| add(block, &mut sums));
            sums
        });
        self.total(count, &parts)
    }

    /// As [`Self::sums`], in a pass that also writes each block of `vector`. `add` gets the block's first place.
    pub fn write_and_sum(
        &self,
        vector: &mut [f64],
        count: usize,
        add: impl Fn(usize, &mut [f64], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let parts = map_on_threads(vector.chunks_mut(TASK).enumerate(), |(task, values)| {
            let mut sums = vec![0.0; count];
            values.chunks_mut(BLOCK).enumerate().for_each(|(k, block)| add(task * TASK + k * BLOCK, block, &mut sums));
            sums
        });
        self.total(count, &parts)
    }

    /// The sum of `parts`, each of `count` values, over all ranks.
    fn total(&self, count: usize, parts: &[Vec<f64>]) -> Vec<f64> {
        let mut sums = vec![0.0; count];
        parts.iter().for_each(|part| add_scaled(&mut sums, 1.0, part));
        self.comm.sum_each(&mut sums);
        sums
    }

    /// The sum of a term that is given block by block.
    pub fn sum(&self, term: impl Fn(Range<usize>) -> f64 + Sync) -> f64 {
        self.sums(1, |block, sum| sum[0] += term(block))[0]
    }

    pub fn mean(&self, x: &[f64]) -> f64 {
        self.sum(|block| sum_of(&x[block.clone()], &x[block], |x, _| x)) / self.n() as f64
    }

    pub fn dot(&self, a: &[f64], b: &[f64]) -> f64 {
        self.sum(|block| dot(&a[block.clone()], &b[block]))
    }

    /// The products of `x` with each of `vectors`, in one pass.
    pub fn dots(&self, vectors: &[Buffer], x: &[f64]) -> Vec<f64> {
        self.sums(vectors.len(), |block, sums| add_block_dots(sums, vectors, block.start, &x[block]))
    }

    /// Puts a list of vectors into a checkpoint.
    pub fn save<'v>(&self, state: &mut StateWriter, name: &str, vectors: impl IntoIterator<Item = &'v Buffer>) {
        let mut count = 0usize;
        for vector in vectors {
            state.array(&format!("vector {count} of the {name}"), self.n(), once((self.own().start, &vector[..])));
            count += 1;
        }
        state.value(name, &count);
    }

    /// The list that [`Self::save`] has put there. Collective.
    pub fn restore(&self, state: &StateReader, name: &str) -> Collective<Vec<Buffer>> {
        let restore = |index: usize| {
            let mut vector = self.zeros();
            let share = once((self.own().start, &mut vector[..]));
            state.array(&format!("vector {index} of the {name}"), self.n(), share).map(|()| vector)
        };
        (0..state.value(name)?).map(restore).collect()
    }

    /// The sum of all ranks' whole vectors, on every rank. Collective.
    pub fn sum_whole(&self, whole: &[f64]) -> Vec<f64> {
        let mut share = vec![0.0; self.own().len()];
        self.comm.sum_into_shares(self.layout, whole, &mut share);
        self.gather(&share)
    }

    /// Joins the shares on every rank. Collective.
    pub fn gather(&self, share: &[f64]) -> Vec<f64> {
        self.comm.join_shares(self.layout, share)
    }
}
