//! `hopfield`: J = XᵀX/√(mN), for an m×N matrix X of independent entries, with m = φN
//! (Dudeja, Lu and Sen, arXiv:2204.04281, Lemma 4).

use crate::checkpoint::{Checkpoint, Halt};
use crate::ensemble::cost::{Exchange, StoredProduct};
use crate::ensemble::entrywise::Entrywise;
use crate::ensemble::structure::Population;
use crate::ensemble::{Coupling, Demand, Ensemble, EntryLaw, Equivalent, Family, MatrixCost};
use crate::ensemble::{Parameter, Parameters, Patterns, Products, SpectralLaw};
use crate::error::{self, require};
use crate::operator::bits::whole_words;
use crate::operator::dense::{Factor, Panel, add_gram};
use crate::operator::vector::{add_on_threads, add_scaled, dot, pieces};
use crate::operator::{
    Blocks, Buffer, LaneOrder, Real, SignMatrix, Sites, SumOverRanks, SymmetricMatrix, SymmetricOperator,
};
use crate::parallel::tasks::map_on_threads;
use crate::parallel::{CheckStop, Layout, Sharing, collective_messages};
use crate::progress::Progress;
use crate::random::{Key, Stream};
use num_complex::Complex64;
use std::ops::Range;
use std::sync::Arc;

pub const HOPFIELD: Family = Family {
    name: "hopfield",
    aliases: &["covariance"],
    help: "Sample covariance matrix of φN patterns",
    uses: &[Parameter::Entries, Parameter::Phi, Parameter::Population, Parameter::ResolventMethod],
    needs_powers_of_two: false,
    is_wigner: false,
    ensemble: |&Parameters { n, phi, entries, ref population, .. }| {
        let patterns = phi * n as f64;
        require!(patterns.round() >= 1.0 || n == 1, "φN = {patterns} rounds to no patterns; raise --phi or -n");
        let patterns = (patterns.round() as usize).max(1);
        Ok(Box::new(Covariance { n, phi, patterns, entries, population: population.clone() }))
    },
};

/// The part of a checkpoint that holds XᵀX so far, and notes the patterns in it.
const PARTIAL_SUM: &str = "unfinished covariance matrix";

struct Covariance {
    n: usize,
    phi: f64,
    patterns: usize,
    entries: EntryLaw,
    population: Option<Arc<Population>>,
}

/// Xᵀ, whose columns are the patterns. Each node draws them for itself, which is quicker than receiving them.
struct PatternPanels<'a> {
    entries: EntryLaw,
    stream: Stream,
    progress: Progress,
    checkpoint: Checkpoint<'a>,
}

impl<T: Real> Factor<T> for PatternPanels<'_> {
    fn load(&mut self, panel: &mut Panel<T>, sharing: &Sharing, patterns: Range<usize>) {
        let Self { entries, stream, .. } = *self;
        panel.generate(sharing, patterns, |pattern, first_site, out| {
            entries.draw(stream.lane(pattern), first_site, out)
        });
    }

    fn has_reached(&mut self, end: usize, sum: &SymmetricMatrix<T>) -> Result<(), Halt> {
        self.progress.reach(end);
        self.checkpoint.offer(&|state| sum.save(state, PARTIAL_SUM, &end))
    }
}

impl Ensemble for Covariance {
    fn spectral_law(&self) -> Option<SpectralLaw> {
        let is_white = self.population.as_ref().is_none_or(|population| population.is_white());
        is_white.then(|| SpectralLaw::marchenko_pastur(self.phi))
    }

    /// At a small η it sees that φN has been rounded.
    fn equivalent(&self, z: Complex64, n: usize, check_stop: CheckStop) -> error::Result<Option<Equivalent>> {
        let phi = self.patterns as f64 / n as f64;
        Ok(Some(match &self.population {
            Some(population) => population.equivalent(z, phi, check_stop)?,
            None => Equivalent::of_law(&SpectralLaw::marchenko_pastur(phi), z, n),
        }))
    }

    fn patterns(&self) -> Option<&dyn Patterns> {
        Some(self)
    }

    fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        let pattern_entries = self.patterns as f64 * self.n as f64;
        // Signs are held twice, as X and as Xᵀ.
        let stored_bytes = if self.entries == EntryLaw::Rademacher { 0.25 } else { 8.0 };
        let product = StoredProduct {
            bytes: stored_bytes * pattern_entries / ranks as f64,
            rough_bytes: 0.0,
            flops: 4.0 * pattern_entries,
            exchange: Exchange::WholeVectors,
            // Two sites agree in all m patterns with a chance of 2⁻ᵐ.
            may_tie: self.entries == EntryLaw::Rademacher && self.patterns < 64,
        };
        let mut cost = product.sample_cost(self.n, ranks, demand);
        if demand.method.entry_bytes().is_some() {
            let panels = self.patterns.div_ceil(Blocks::new(self.n, ranks, 0).gram_width());
            cost.draw_flops = pattern_entries * self.n as f64;
            cost.messages += panels as f64 * collective_messages(ranks);
        }
        cost
    }

    fn draw<'a>(&'a self, sites: Sites<'a>, key: Key, demand: Demand) -> Box<dyn Coupling + 'a> {
        self.coupling(sites, key.stream("matrix"), demand)
    }
}

impl Patterns for Covariance {
    fn count(&self) -> usize {
        self.patterns
    }

    fn fill(&self, key: Key, pattern: usize, first_site: usize, out: &mut [f64]) {
        self.entries.draw(key.stream("matrix").lane(pattern), first_site, out);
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
        let restored = checkpoint.restore(PARTIAL_SUM, |state| SymmetricMatrix::restore(state, PARTIAL_SUM, blocks))?;
        let (mut matrix, summed) = restored.unwrap_or_else(|| (SymmetricMatrix::zeros(blocks), 0));
        let progress = Progress::new("covariance matrix", self.patterns);
        let mut patterns = PatternPanels { entries: self.entries, stream, progress, checkpoint };
        add_gram::<T>(&mut matrix, sites.comm, self.scale(), &mut patterns, summed..self.patterns)?;
        self.population.iter().for_each(|population| population.colour(&mut matrix));
        Ok(matrix)
    }

    fn operator<'a>(&'a self, sites: Sites<'a>, stream: Stream, products: Products) -> Box<dyn SymmetricOperator + 'a> {
        let white = Box::new(self.white(sites, stream, products));
        if let Some(population) = &self.population { population.coloured(white) } else { white }
    }
}

impl Covariance {
    /// J without the population. Xᵀ(Xx) reads each of this rank's patterns once. For few products they are drawn anew each time.
    fn white<'a>(&'a self, sites: Sites<'a>, stream: Stream, products: Products) -> SumOverRanks<'a> {
        if products == Products::Many && self.entries == EntryLaw::Rademacher {
            return self.in_bits(sites, stream);
        }
        let n = sites.n();
        let own = Layout::new(self.patterns, sites.comm).local();
        let stored = (products == Products::Many).then(|| {
            let mut rows = Buffer::zeros(own.len() * n);
            self.fill_rows(stream, own.start, &mut rows);
            rows
        });
        let tasks: Vec<_> = pieces(own.clone(), 64).collect();
        SumOverRanks::new(sites, move |x, y| {
            add_on_threads(tasks.len(), 4.0 * (own.len() * n) as f64, y, |task, y| {
                let mut drawn = Vec::new();
                for pattern in tasks[task].clone() {
                    let row = if let Some(rows) = &stored {
                        &rows[(pattern - own.start) * n..][..n]
                    } else {
                        drawn.resize(n, 0.0);
                        self.entries.draw(stream.lane(pattern), 0, &mut drawn);
                        &drawn
                    };
                    add_scaled(y, self.scale() * dot(row, x), row);
                }
            });
        })
    }

    fn scale(&self) -> f64 {
        (self.patterns as f64 * self.n as f64).sqrt().recip()
    }

    /// Writes the patterns from `first` on, one after another. Lane μ of the stream holds pattern μ, a row of X.
    fn fill_rows(&self, stream: Stream, first: usize, rows: &mut [f64]) {
        map_on_threads(rows.chunks_mut(self.n).zip(first..), |(row, pattern)| {
            self.entries.draw(stream.lane(pattern), 0, row)
        });
    }

    /// This rank's Rademacher patterns, beside their transpose, at one bit an entry.
    fn in_bits<'a>(&'a self, sites: Sites<'a>, stream: Stream) -> SumOverRanks<'a> {
        let own = whole_words(self.patterns, sites.comm);
        let patterns = SignMatrix::draw(stream, LaneOrder::LanePerRow, own.clone(), 0..self.n);
        let transpose = SignMatrix::draw(stream, LaneOrder::LanePerColumn, 0..self.n, own.clone());
        SumOverRanks::with_rough_form(sites, SignMatrix::rough_error(self.n + self.patterns), move |accuracy, x, y| {
            let mut overlaps = vec![0.0; own.len()];
            patterns.add_product(accuracy, 1.0, x, &mut overlaps);
            transpose.add_product(accuracy, self.scale(), &overlaps, y);
        })
    }
}
