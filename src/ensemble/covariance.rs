//! `hopfield`: J = XᵀX/√(mN), for an m×N matrix X of independent entries.

use super::entries::Entries;
use super::explicit::{Explicit, Use, whole_words};
use crate::operator::LinearOperator;
use crate::operator::bits::SignRows;
use crate::operator::buffer::Buffer;
use crate::operator::dense::{Blocks, Real, SymmetricMatrix};
use crate::operator::summand::{Summand, add_on_threads};
use crate::operator::vector::{add_scaled, dot, map_on_threads, pieces};
use crate::parallel::{Comm, Layout};
use crate::progress::Progress;
use crate::random::Stream;
use ndarray::ArrayView2;
use std::ops::Range;

/// Lane μ of the stream holds pattern μ, a row of X.
#[derive(Clone, Copy)]
pub struct Covariance {
    pub blocks: Blocks,
    pub patterns: usize,
    pub entries: Entries,
    pub stream: Stream,
}

impl Covariance {
    fn scale(&self) -> f64 {
        (self.patterns as f64 * self.blocks.n() as f64).sqrt().recip()
    }

    /// Writes the patterns from `first` on, one after another.
    fn fill<T: Real>(&self, first: usize, rows: &mut [T]) {
        map_on_threads(rows.chunks_mut(self.blocks.n()).zip(first..), |(row, pattern)| {
            let mut exact = vec![0.0; row.len()];
            self.entries.draw(self.stream.lane(pattern), &mut exact);
            row.iter_mut().zip(exact).for_each(|(entry, value)| *entry = T::round_from(value));
        });
    }

    /// Each rank draws some of the patterns of `batch`, and they reach the others during `work`.
    fn draw_batch<T: Real>(
        &self,
        comm: &Comm,
        batch: Range<usize>,
        panel: &mut [T],
        work: impl FnOnce(&mut dyn FnMut()),
    ) {
        let layout = Layout::new(batch.len(), comm);
        let mut shares: Vec<_> = layout.split(panel, self.blocks.n()).into_iter().enumerate().collect();
        let (_, own) = shares.remove(comm.rank());
        self.fill(batch.start + layout.local().start, own);
        comm.exchange_during(shares.iter().map(|&(rank, _)| (rank, &*own)).collect(), shares, work);
    }
}

impl Explicit for Covariance {
    /// Adds up XᵀX from a few patterns at a time, so X is never held (mN² flops).
    fn dense<T: Real>(&self, comm: &Comm) -> SymmetricMatrix<T> {
        let (n, height) = (self.blocks.n(), self.blocks.height());
        let mut progress = Progress::new("covariance matrix", self.patterns);
        let mut matrix = SymmetricMatrix::zeros(self.blocks);
        let (mut panel, mut next) = (Buffer::zeros(height * n), Buffer::zeros(height * n));
        self.draw_batch(comm, 0..height.min(self.patterns), &mut panel, |_| ());
        for batch in pieces(0..self.patterns, height) {
            let patterns = ArrayView2::from_shape((batch.len(), n), &panel).expect("a batch fits the panel");
            let following = batch.end..self.patterns.min(batch.end + height);
            self.draw_batch(comm, following, &mut next, |poll| matrix.add_gram(self.scale(), patterns.t(), poll));
            std::mem::swap(&mut panel, &mut next);
            progress.reach(batch.end);
        }
        matrix
    }

    fn summand<'s>(&self, comm: &Comm, usage: Use) -> Box<dyn Summand + 's> {
        let n = self.blocks.n();
        if (usage, self.entries) == (Use::Often, Entries::Rademacher) {
            let rows = SignRows::draw(self.stream, whole_words(self.patterns, comm), n);
            return Box::new(PackedPatterns { rows, scale: self.scale() });
        }
        let own = Layout::new(self.patterns, comm).local();
        let stored = (usage == Use::Often).then(|| {
            let mut rows = Buffer::zeros(own.len() * n);
            self.fill(own.start, &mut rows);
            rows
        });
        Box::new(Patterns { source: *self, own, stored })
    }
}

/// This rank's patterns, stored or drawn anew for each product. Xᵀ(Xx) reads each of them once.
struct Patterns {
    source: Covariance,
    own: Range<usize>,
    stored: Option<Buffer>,
}

impl Summand for Patterns {
    fn add_product(&self, x: &[f64], y: &mut [f64]) {
        let tasks: Vec<_> = pieces(self.own.clone(), 64).collect();
        add_on_threads(tasks.len(), y, |task, y| {
            let mut drawn = Vec::new();
            for pattern in tasks[task].clone() {
                let row = if let Some(rows) = &self.stored {
                    &rows[(pattern - self.own.start) * x.len()..][..x.len()]
                } else {
                    drawn.resize(x.len(), 0.0);
                    self.source.entries.draw(self.source.stream.lane(pattern), &mut drawn);
                    &drawn
                };
                add_scaled(y, self.source.scale() * dot(row, x), row);
            }
        });
    }
}

/// This rank's Rademacher patterns and their transpose, at one bit an entry.
struct PackedPatterns {
    rows: SignRows,
    scale: f64,
}

impl Summand for PackedPatterns {
    fn add_product(&self, x: &[f64], y: &mut [f64]) {
        let mut overlaps = vec![0.0; self.rows.shape().rows];
        self.rows.apply(x, &mut overlaps).expect("a stored matrix needs no solve");
        overlaps.iter_mut().for_each(|overlap| *overlap *= self.scale);
        self.rows.apply_transpose(&overlaps, y).expect("a stored matrix needs no solve");
    }
}
