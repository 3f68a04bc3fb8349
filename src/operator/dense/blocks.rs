//! How the rows of a dense matrix are dealt to the ranks.

use super::sliver::SLIVER;
use crate::operator::vector::pieces;
use crate::parallel::Comm;
use std::ops::Range;

/// Taller blocks and wider panels pass through memory less often, but leave more work to the pivots, and less to share.
const TALLEST: usize = 256;
pub const WIDEST: usize = 256;
/// The rows of a task that goes through whole rows.
pub const BAND_ROWS: usize = 32;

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
        Self { n, height: n.div_ceil(2 * ranks * rounds).next_multiple_of(SLIVER), ranks, rank }
    }

    pub fn on(n: usize, comm: &Comm) -> Self {
        Self::new(n, comm.size(), comm.rank())
    }

    /// The columns that a step of the inversion eliminates. It does not depend on the ranks.
    pub fn panel_width(&self) -> usize {
        (self.n / 16).next_power_of_two().clamp(2 * SLIVER, WIDEST)
    }

    /// The same for a matrix of so many real `parts`, whose panels then have as many bytes.
    pub fn panel_width_for(&self, parts: usize) -> usize {
        (self.panel_width() / parts).max(2 * SLIVER)
    }

    /// The same for a step of C·Cᵀ, which has no pivot.
    pub fn gram_width(&self) -> usize {
        (self.n / 4).next_power_of_two().clamp(2 * SLIVER, WIDEST)
    }

    /// The place of one of this rank's rows among them. A rank has one of every P blocks.
    pub fn place_of(&self, row: usize) -> usize {
        row / self.height / self.ranks * self.height + row % self.height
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

    /// This rank's rows, in pieces for its threads to share.
    pub fn own_bands(&self) -> Vec<Range<usize>> {
        self.own().flat_map(|block| pieces(self.rows(block), BAND_ROWS)).collect()
    }

    /// The entries that the fullest rank stores.
    pub fn entries_per_rank(&self) -> f64 {
        let (n, height) = (self.n as f64, self.height as f64);
        let rows = height * self.count().div_ceil(self.ranks) as f64;
        rows * (n.max(rows * self.ranks as f64) + height) / 2.0
    }
}
