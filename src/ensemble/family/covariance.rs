//! `hopfield`: J = XᵀX/√(mN), for an m×N matrix X of independent entries, with m = φN
//! (Dudeja, Lu and Sen, arXiv:2204.04281, Lemma 4).

use crate::checkpoint::{Checkpoint, Halt};
use crate::ensemble::cost::{StoredProduct, foreign_share};
use crate::ensemble::entrywise::Entrywise;
use crate::ensemble::{Coupling, Demand, Ensemble, EntryLaw, Family, MatrixCost};
use crate::ensemble::{Parameter, Parameters, Products, SpectralLaw};
use crate::error::require;
use crate::operator::bits::whole_words;
use crate::operator::vector::{add_on_threads, add_scaled, dot, map_on_threads, pieces};
use crate::operator::{Blocks, Buffer, LaneOrder, Real, SignMatrix, Sites, SumOverRanks, SymmetricMatrix};
use crate::parallel::Layout;
use crate::progress::Progress;
use crate::random::{Key, Stream};
use ndarray::ArrayView2;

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

/// The part of a checkpoint that holds XᵀX so far, and notes the patterns in it.
const PARTIAL_SUM: &str = "unfinished covariance matrix";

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
        self.coupling(sites, key.stream("matrix"), demand)
    }
}

impl Entrywise for Covariance {
    fn dense<T: Real>(&self, sites: Sites, stream: Stream) -> SymmetricMatrix<T> {
        self.dense_in_steps(sites, stream, Checkpoint::NONE).expect("only a checkpoint halts")
    }

    /// Adds up XᵀX from a batch of patterns at a time, so X is never held (mN² flops).
    fn dense_in_steps<T: Real>(
        &self,
        sites: Sites,
        stream: Stream,
        checkpoint: Checkpoint,
    ) -> Result<SymmetricMatrix<T>, Halt> {
        let blocks = Blocks::on(self.n, sites.comm);
        let Blocks { n, height, .. } = blocks;
        // Each rank draws some of the patterns of a batch, and they reach the others during `work`.
        let draw_batch = |first: usize, rows: &mut [T], work: &mut dyn FnMut(&mut dyn FnMut())| {
            let layout = Layout::new(height.min(self.patterns - first), sites.comm);
            let mut shares = layout.split(rows, n);
            let (_, own) = shares.remove(sites.comm.rank());
            self.fill(stream, first + layout.local().start, own);
            sites.comm.exchange_during(shares.iter().map(|&(rank, _)| (rank, &*own)).collect(), shares, work);
        };
        let mut progress = Progress::new("covariance matrix", self.patterns);
        let restored = checkpoint.restore(PARTIAL_SUM, |state| SymmetricMatrix::restore(state, PARTIAL_SUM, blocks))?;
        let (mut matrix, summed) = restored.unwrap_or_else(|| (SymmetricMatrix::zeros(blocks), 0));
        let (mut current, mut next) = (Buffer::zeros(height * n), Buffer::zeros(height * n));
        draw_batch(summed, &mut current, &mut |_| ());
        for batch in pieces(summed..self.patterns, height) {
            let patterns = ArrayView2::from_shape((batch.len(), n), &current).expect("a batch fits the buffer");
            draw_batch(batch.end, &mut next, &mut |poll| matrix.add_gram(self.scale(), patterns.t(), poll));
            std::mem::swap(&mut current, &mut next);
            progress.reach(batch.end);
            checkpoint.offer(&|state| matrix.save(state, PARTIAL_SUM, &batch.end))?;
        }
        Ok(matrix)
    }

    /// Xᵀ(Xx) reads each of this rank's patterns once. For few products they are drawn anew each time.
    fn operator<'a>(&'a self, sites: Sites<'a>, stream: Stream, products: Products) -> SumOverRanks<'a> {
        if products == Products::Many && self.entries == EntryLaw::Rademacher {
            return self.in_bits(sites, stream);
        }
        let n = sites.n();
        let own = Layout::new(self.patterns, sites.comm).local();
        let stored = (products == Products::Many).then(|| {
            let mut rows = Buffer::zeros(own.len() * n);
            self.fill(stream, own.start, &mut rows);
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
                        self.entries.draw(stream.lane(pattern), &mut drawn);
                        &drawn
                    };
                    add_scaled(y, self.scale() * dot(row, x), row);
                }
            });
        })
    }
}

impl Covariance {
    fn scale(&self) -> f64 {
        (self.patterns as f64 * self.n as f64).sqrt().recip()
    }

    /// Writes the patterns from `first` on, one after another. Lane μ of the stream holds pattern μ, a row of X.
    fn fill<T: Real>(&self, stream: Stream, first: usize, rows: &mut [T]) {
        map_on_threads(rows.chunks_mut(self.n).zip(first..), |(row, pattern)| {
            let mut exact = vec![0.0; row.len()];
            self.entries.draw(stream.lane(pattern), &mut exact);
            row.iter_mut().zip(exact).for_each(|(entry, value)| *entry = T::round_from(value));
        });
    }

    /// This rank's Rademacher patterns, beside their transpose, at one bit an entry.
    fn in_bits<'a>(&'a self, sites: Sites<'a>, stream: Stream) -> SumOverRanks<'a> {
        let own = whole_words(self.patterns, sites.comm);
        let patterns = SignMatrix::draw(stream, LaneOrder::LanePerRow, own.clone(), 0..self.n);
        let transpose = SignMatrix::draw(stream, LaneOrder::LanePerColumn, 0..self.n, own.clone());
        SumOverRanks::new(sites, move |x, y| {
            let mut overlaps = vec![0.0; own.len()];
            patterns.add_product(1.0, x, &mut overlaps);
            transpose.add_product(self.scale(), &overlaps, y);
        })
    }
}
