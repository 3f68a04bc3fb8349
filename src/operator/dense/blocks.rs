//! How the rows of a dense matrix are dealt to the ranks.

use crate::parallel::Comm;
use std::ops::Range;

/// Taller blocks make each BLAS call more efficient, but waste more work on the diagonal tiles.
const TALLEST: usize = 256;

/// Row blocks dealt back and forth (0, 1, …, P−1, P−1, …, 0), which balances a triangle.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    pub n: usize,
    /// The rows in every block but the last.
    pub height: usize,
    ranks: usize,
    rank: usize,
}

impl Blocks {
    pub fn new(n: usize, ranks: usize, rank: usize) -> Self {
        let rounds = n.div_ceil(2 * ranks * TALLEST).max(2);
        Self { n, height: n.div_ceil(2 * ranks * rounds).next_multiple_of(8), ranks, rank }
    }

    pub fn on(n: usize, comm: &Comm) -> Self {
        Self::new(n, comm.size(), comm.rank())
    }

    pub fn count(&self) -> usize {
        self.n.div_ceil(self.height)
    }

    pub fn rows(&self, block: usize) -> Range<usize> {
        block * self.height..self.n.min((block + 1) * self.height)
    }

    pub fn owner(&self, block: usize) -> usize {
        let place = block % (2 * self.ranks);
        place.min(2 * self.ranks - 1 - place)
    }

    pub fn holds_row(&self, row: usize) -> bool {
        self.owner(row / self.height) == self.rank
    }

    /// This rank's blocks.
    pub fn own(&self) -> impl Iterator<Item = usize> {
        (0..self.count()).filter(|&block| self.owner(block) == self.rank)
    }

    /// The entries that the fullest rank stores.
    pub fn entries_per_rank(&self) -> f64 {
        let (n, height) = (self.n as f64, self.height as f64);
        let rows = height * self.count().div_ceil(self.ranks) as f64;
        rows * (n.max(rows * self.ranks as f64) + height) / 2.0
    }
}
