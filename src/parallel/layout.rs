//! Contiguous shares of an index range.

use super::comm::Comm;
use std::ops::Range;

/// `len` indices in one contiguous share per rank. Shares differ by at most one, and may be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    len: usize,
    ranks: usize,
    rank: usize,
}

impl Layout {
    pub fn new(len: usize, comm: &Comm) -> Self {
        Self { len, ranks: comm.size(), rank: comm.rank() }
    }

    /// The number of indices over all ranks.
    pub fn total(&self) -> usize {
        self.len
    }

    pub fn share(&self, rank: usize) -> Range<usize> {
        let start = |rank: usize| rank * (self.len / self.ranks) + rank.min(self.len % self.ranks);
        start(rank)..start(rank + 1)
    }

    /// This rank's share.
    pub fn local(&self) -> Range<usize> {
        self.share(self.rank)
    }

    /// Cuts `whole`, which has `width` values per index, into the shares, each with its rank.
    pub fn split<'a, T>(&self, mut whole: &'a mut [T], width: usize) -> Vec<(usize, &'a mut [T])> {
        let mut take = |len: usize| whole.split_off_mut(..len * width).expect("`whole` covers the layout");
        (0..self.ranks).map(|rank| (rank, take(self.share(rank).len()))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_tile_the_range_evenly() {
        for (len, ranks) in [(0, 3), (2, 5), (10, 3), (64, 4)] {
            let layout = Layout { len, ranks, rank: 0 };
            assert!((0..ranks).flat_map(|rank| layout.share(rank)).eq(0..len));
            assert!((0..ranks).all(|rank| layout.share(rank).len() <= len.div_ceil(ranks)));
        }
    }
}
