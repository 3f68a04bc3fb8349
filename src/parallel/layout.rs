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

    /// The rank whose share has this index.
    pub fn owner(&self, index: usize) -> usize {
        let (shortest, longer_shares) = (self.len / self.ranks, self.len % self.ranks);
        if index < longer_shares * (shortest + 1) { index / (shortest + 1) } else { (index - longer_shares) / shortest }
    }
}

/// Ranges of these lengths, one after another from `start` on.
pub fn end_to_end(mut start: usize, lengths: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    let next = |len: usize| {
        start += len;
        start - len..start
    };
    lengths.into_iter().map(next).collect()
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
            assert!((0..len).all(|index| layout.share(layout.owner(index)).contains(&index)));
        }
    }
}
