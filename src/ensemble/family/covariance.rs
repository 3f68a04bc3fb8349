//! `hopfield`: J = XᵀX/√(mN), for an m×N matrix X of independent entries, with m = φN
//! (Dudeja, Lu and Sen, arXiv:2204.04281, Lemma 4).

use crate::ensemble::cost::{StoredProduct, foreign_share};
use crate::ensemble::entrywise::{Entrywise, whole_words};
use crate::ensemble::{Coupling, Demand, Ensemble, EntryLaw, Family, MatrixCost};
use crate::ensemble::{Parameter, Parameters, Products, SpectralLaw};
use crate::error::require;
use crate::operator::bits::SignRows;
use crate::operator::buffer::Buffer;
use crate::operator::dense::{Blocks, Real, SymmetricMatrix};
use crate::operator::vector::{add_on_threads, add_scaled, dot, map_on_threads, pieces};
use crate::operator::{LinearOperator, Sites, SumOverRanks};
use crate::parallel::{Comm, Layout};
use crate::progress::Progress;
use crate::random::{Key, Stream};
use ndarray::ArrayView2;
use std::ops::Range;

pub const HOPFIELD: Family = Family {
    name: "hopfield",
    aliases: &["covariance"],
    help: "Sample covariance matrix of φN patterns",
    uses: &[Parameter::Entries, Parameter::Phi, Parameter::ResolventMethod],
    needs_powers_of_two: false,
    is_wigner: false,
    ensemble: |&Parameters { n, phi, entries, .. }| {
        let patterns = phi * n as f64;
        require!(patterns.round() >= 1.0 || n == 1, "φN = {patterns} rounds to no patterns; raise --phi or -n");
        Ok(Box::new(Covariance { n, phi, patterns: (patterns.round() as usize).max(1), entries }))
    },
};

struct Covariance {
    n: usize,
    phi: f64,
    patterns: usize,
    entries: EntryLaw,
}

impl Ensemble for Covariance {
    fn spectral_law(&self) -> SpectralLaw {
        SpectralLaw::marchenko_pastur(self.phi)
    }

    fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        let pattern_entries = self.patterns as f64 * self.n as f64;
        // Signs are held twice, as X and as Xᵀ.
        let stored_bytes = if self.entries == EntryLaw::Rademacher { 0.25 } else { 8.0 };
        let product =
            StoredProduct { bytes: stored_bytes * pattern_entries / ranks as f64, flops: 4.0 * pattern_entries };
        let mut cost = product.sample_cost(self.n, ranks, demand);
        if let Some(entry_bytes) = demand.method.entry_bytes() {
            cost.draw_flops = pattern_entries * self.n as f64;
            cost.traffic += entry_bytes * pattern_entries * foreign_share(ranks);
        }
        cost
    }

    fn draw<'a>(&'a self, sites: Sites<'a>, key: Key, demand: Demand) -> Box<dyn Coupling + 'a> {
        let Self { n, patterns, entries, .. } = *self;
        CovarianceMatrix { blocks: Blocks::on(n, sites.comm), patterns, entries, stream: key.stream("matrix") }
            .into_coupling(sites, demand)
    }
}

/// Lane μ of the stream holds pattern μ, a row of X.
#[derive(Clone, Copy)]
struct CovarianceMatrix {
    blocks: Blocks,
    patterns: usize,
    entries: EntryLaw,
    stream: Stream,
}

impl<'a> Entrywise<'a> for CovarianceMatrix {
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

    fn operator(&self, sites: Sites<'a>, products: Products) -> SumOverRanks<'a> {
        if products == Products::Many && self.entries == EntryLaw::Rademacher {
            self.in_bits(sites)
        } else {
            self.pattern_by_pattern(sites, products)
        }
    }
}

impl CovarianceMatrix {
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

    /// Xᵀ(Xx) reads each of this rank's patterns once. For few products they are drawn anew each time.
    fn pattern_by_pattern(self, sites: Sites<'_>, products: Products) -> SumOverRanks<'_> {
        let n = sites.n();
        let own = Layout::new(self.patterns, sites.comm).local();
        let stored = (products == Products::Many).then(|| {
            let mut rows = Buffer::zeros(own.len() * n);
            self.fill(own.start, &mut rows);
            rows
        });
        let tasks: Vec<_> = pieces(own.clone(), 64).collect();
        SumOverRanks::new(sites, move |x, y| {
            add_on_threads(tasks.len(), y, |task, y| {
                let mut drawn = Vec::new();
                for pattern in tasks[task].clone() {
                    let row = if let Some(rows) = &stored {
                        &rows[(pattern - own.start) * n..][..n]
                    } else {
                        drawn.resize(n, 0.0);
                        self.entries.draw(self.stream.lane(pattern), &mut drawn);
                        &drawn
                    };
                    add_scaled(y, self.scale() * dot(row, x), row);
                }
            });
        })
    }

    /// This rank's Rademacher patterns at one bit an entry.
    fn in_bits(self, sites: Sites<'_>) -> SumOverRanks<'_> {
        let scale = self.scale();
        let patterns = SignRows::draw(self.stream, whole_words(self.patterns, sites.comm), sites.n());
        SumOverRanks::new(sites, move |x, y| {
            let mut overlaps = vec![0.0; patterns.shape().rows];
            patterns.apply(x, &mut overlaps).expect("a stored matrix needs no solve");
            overlaps.iter_mut().for_each(|overlap| *overlap *= scale);
            patterns.apply_transpose(&overlaps, y).expect("a stored matrix needs no solve");
        })
    }
}
