//! The Hadamard matrix H over a power-of-two number of ranks, fused with diagonal factors.
//!
//! With the vector read as a matrix, H transforms its rows and its columns, in either order. So
//! S·H·D·H·S takes three passes through memory: rows, columns (twice, with D between), rows.

use super::strips::Strips;
use super::walsh_kernel::transform;
use crate::operator::diagonal::Diagonal;
use crate::operator::vector::for_each_block;
use crate::operator::{Outcome, Sites, SymmetricOperator};
use crate::parallel::tasks::map_on_threads;
use crate::random::Stream;
use crate::simd::vectorise;
use std::cell::RefCell;

/// Values in a row, and about as many in a strip: both fit the second-level cache.
const CACHED: usize = 1 << 15;

/// As an operator it is S·H·S/√N.
pub struct Hadamard<'a> {
    sites: Sites<'a>,
    signs: Diagonal,
    row_len: usize,
    /// The columns in a strip.
    width: usize,
    strips: RefCell<Strips<'a, f64>>,
}

impl<'a> Hadamard<'a> {
    /// Those of a strip, at most.
    pub const STRIP_BYTES: f64 = (2 * CACHED * size_of::<f64>()) as f64;

    /// N and the number of ranks are powers of two, with N the larger. `signs` is this rank's share of S. Collective.
    pub fn new(sites: Sites<'a>, signs: Diagonal) -> Self {
        let (n, share) = (sites.n(), sites.own().len());
        let row_len = CACHED.max(n >> 10).min(share);
        let rows = n / row_len;
        let width = (CACHED / rows).max(64).min(row_len / sites.comm.size()).max(1);
        let strips = RefCell::new(Strips::new(sites.comm, |rank| rank * share, row_len, width));
        Self { sites, signs, row_len, width, strips }
    }

    /// The runs of indices whose entries of D this rank needs, in the order of [`Self::conjugate`].
    fn diagonal_runs(&self) -> Vec<usize> {
        let strips = self.strips.borrow();
        let rows = || (0..self.sites.n()).step_by(self.row_len);
        (0..strips.rounds())
            .map(|round| strips.own_columns(round))
            .filter(|columns| !columns.is_empty())
            .flat_map(|columns| rows().map(move |row| row + columns.start))
            .collect()
    }

    /// How many entries of an arranged D this rank holds.
    pub fn arranged_len(&self) -> usize {
        self.diagonal_runs().len() * self.width
    }

    /// Arranges the diagonal matrix with these entries for [`Self::conjugate`].
    pub fn arrange(&self, entry: impl Fn(usize) -> f64 + Sync) -> Diagonal {
        let runs = self.diagonal_runs();
        let width = self.width;
        Diagonal::from_fn(runs.len() * width, |k| entry(runs[k / width] + k % width))
    }

    /// As [`Self::arrange`], for the signs of a stream.
    pub fn arrange_signs(&self, stream: Stream) -> Diagonal {
        if self.width < 64 {
            let mut all = vec![0.0; self.sites.n()];
            stream.signs(0, &mut all);
            return self.arrange(|index| all[index]);
        }
        let runs = self.diagonal_runs();
        let mut words = vec![0; runs.len() * self.width / 64];
        map_on_threads(runs.iter().zip(words.chunks_mut(self.width / 64)), |(run, words)| {
            stream.words(run / 64, words)
        });
        Diagonal::Binary { words, skip: 0, values: [1.0, -1.0] }
    }

    /// x ← S·H·D·H·S·x/N, for an arranged D. Collective.
    pub fn conjugate(&self, diagonal: &Diagonal, x: &mut [f64]) {
        self.signs_then_rows(x);
        let (scale, width) = ((self.sites.n() as f64).recip(), self.width);
        self.for_each_strip(x, |round, strip| {
            transform(strip, width);
            diagonal.combine(round * strip.len(), strip, move |x, d| x * (d * scale));
            transform(strip, width);
        });
        self.rows_then_signs(x);
    }

    /// x ← H·S·x/√N. Collective.
    pub fn rotate(&self, x: &mut [f64]) {
        self.signs_then_rows(x);
        self.scaled_columns(x);
    }

    /// As [`Self::rotate`] of a copy, in one pass less. Collective.
    pub fn rotate_into(&self, x: &[f64], image: &mut [f64]) {
        let Self { ref signs, row_len, .. } = *self;
        map_on_threads(image.chunks_mut(row_len).zip(x.chunks(row_len)).enumerate(), |(row, (image, x))| {
            image.copy_from_slice(x);
            signs.multiply(row * row_len, image);
            transform(image, 1);
        });
        self.scaled_columns(image);
    }

    /// x ← S·H·x/√N. Collective.
    pub fn rotate_back(&self, x: &mut [f64]) {
        self.scaled_columns(x);
        self.rows_then_signs(x);
    }

    fn scaled_columns(&self, x: &mut [f64]) {
        let (scale, width) = ((self.sites.n() as f64).sqrt().recip(), self.width);
        self.for_each_strip(x, |_, strip| {
            transform(strip, width);
            vectorise!(strip.iter_mut().for_each(|x| *x *= scale));
        });
    }

    fn rows_then_signs(&self, x: &mut [f64]) {
        let Self { ref signs, row_len, .. } = *self;
        map_on_threads(x.chunks_mut(row_len).enumerate(), |(row, x)| {
            transform(x, 1);
            signs.multiply(row * row_len, x);
        });
    }

    fn signs_then_rows(&self, x: &mut [f64]) {
        let Self { ref signs, row_len, .. } = *self;
        map_on_threads(x.chunks_mut(row_len).enumerate(), |(row, x)| {
            signs.multiply(row * row_len, x);
            transform(x, 1);
        });
    }

    fn for_each_strip(&self, x: &mut [f64], work: impl Fn(usize, &mut [f64]) + Sync) {
        let mut strips = self.strips.borrow_mut();
        for rounds in strips.batches() {
            strips.gather(rounds.clone(), x);
            let own: Vec<usize> = rounds.clone().filter(|&round| !strips.own_columns(round).is_empty()).collect();
            map_on_threads(own.into_iter().zip(strips.strips_mut()), |(round, strip)| work(round, strip));
            strips.scatter(rounds, x);
        }
    }
}

impl SymmetricOperator for Hadamard<'_> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        self.signs_then_rows(x);
        let width = self.width;
        self.for_each_strip(x, |_, strip| transform(strip, width));
        let scale = (self.sites.n() as f64).sqrt().recip();
        let signs = &self.signs;
        for_each_block(x, |range, x| signs.combine(range.start, x, move |x, sign| x * sign * scale));
        Ok(())
    }
}
