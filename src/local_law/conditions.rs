//! The local law of the resolvent, and the four conditions on a semi-random matrix
//! (Dudeja, Lu and Sen, arXiv:2204.04281, Lemmas 3 and 4, and Definition 1).
//!
//! X is the resolvent (or J), m₁ and m₂ are the law's means of X and X², and ‖·‖ is the largest entry.

use super::EntryHistogram;
use super::entries::{Largest, probed_site};
use crate::checkpoint::{Checkpoint, StateWriter};
use crate::ensemble::{CentredResolvent, ResolventMoments};
use crate::numeric::fit::{PowerLaw, power_law};
use crate::numeric::statistics::Estimate;
use crate::operator::dense::SquareSummary;
use crate::operator::vector::{TASK, largest_of};
use crate::operator::{LinearOperator, Outcome};
use crate::parallel::tasks::map_on_threads;
use serde::{Deserialize, Serialize};

/// The rule of thumb: a deviation may be this many times that of Gaussian entries,
pub const LARGEST_RATIO: f64 = 2.5;
/// and one eigenvalue may carry this share of Tr M².
pub const LARGEST_SHARE: f64 = 0.25;

/// The parts of a checkpoint that hold a [`ProbedColumns`], and the histogram of their entries.
const PROBES: &str = "probed columns";
const PROBED_ENTRIES: &str = "histogram of the probed columns";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Deviations {
    /// ‖X − m₁I‖.
    pub resolvent: f64,
    /// ‖X² − m₂I‖.
    pub square: f64,
}

impl Deviations {
    /// The expected largest of the entries in so many columns, were they Gaussian.
    pub fn typical(moments: &ResolventMoments, n: usize, columns: usize) -> Self {
        let largest = (2.0 * (n as f64 * columns as f64).max(2.0).ln() / n as f64).sqrt();
        Self { resolvent: largest * moments.variance.sqrt(), square: largest * moments.square_variance.sqrt() }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LocalLaw {
    pub deviations: Deviations,
    /// The deviations over the typical ones; NaN where the law allows none.
    pub ratios: Deviations,
    /// (a): ‖M‖.
    pub max_entry: f64,
    /// (b).
    pub operator_norm: f64,
    /// (c): the largest entry of M² off the diagonal.
    pub gram_off_diagonal: f64,
    /// (d): the largest |M²ᵢᵢ − σ_ψ²|.
    pub gram_diagonal: f64,
    /// The share of Tr M² that the largest eigenvalue carries.
    pub top_share: f64,
}

impl LocalLaw {
    /// Looks at `columns` evenly spaced columns, which must be all N for a stored M. A `histogram` gets this rank's
    /// entries off the diagonal, in units of σ_ψ/√N. Collective.
    pub fn measure(
        matrix: &dyn CentredResolvent,
        moments: ResolventMoments,
        columns: usize,
        histogram: Option<&mut EntryHistogram>,
        checkpoint: Checkpoint,
    ) -> Outcome<Self> {
        let n = matrix.sites().n();
        let comm = matrix.sites().comm;
        let mut scan = EntryScan { matrix, moments, largest: LargestEntries::default(), histogram };
        let trace = match matrix.square([0.0, 2.0 * scan.centre()], checkpoint)? {
            Some(square) => scan.see_all(&square),
            None => comm.sum(scan.probe_evenly(columns, checkpoint)?) * n as f64 / columns as f64,
        };
        let largest = scan.largest;
        let deviations = Deviations { resolvent: comm.max(largest.resolvent.0), square: comm.max(largest.square.0) };
        let typical = Deviations::typical(&moments, n, columns);
        // Where the law allows no deviation, as for J² = I, only the centring makes one.
        let square_ratio =
            if typical.square > 1e-7 * moments.variance { deviations.square / typical.square } else { f64::NAN };
        let operator_norm = matrix.operator_norm()?;
        Ok(Self {
            deviations,
            ratios: Deviations { resolvent: deviations.resolvent / typical.resolvent, square: square_ratio },
            max_entry: comm.max(largest.entry.0),
            operator_norm,
            gram_off_diagonal: comm.max(largest.gram_off_diagonal.0),
            gram_diagonal: comm.max(largest.gram_diagonal.0),
            top_share: operator_norm.powi(2) / trace,
        })
    }

    /// A ratio that is undefined does not count against the matrix, but a measurement that is not finite does.
    pub fn passed(&self) -> bool {
        let measured = [self.deviations.resolvent, self.deviations.square, self.operator_norm];
        let too_large = self.ratios.resolvent > LARGEST_RATIO
            || self.ratios.square > LARGEST_RATIO
            || self.top_share > LARGEST_SHARE;
        measured.iter().all(|value| value.is_finite()) && !too_large
    }
}

/// The mean of a deviation over the samples of one N.
pub struct MeanDeviation {
    pub n: f64,
    pub columns: f64,
    pub mean: f64,
    pub stderr: f64,
}

/// The test of the lemmas themselves: the power of N in a deviation, which should be −1/2 once the
/// logarithm that any maximum of many entries has is divided out.
pub fn deviation_exponent(points: impl Iterator<Item = MeanDeviation>) -> Option<PowerLaw> {
    power_law(points.map(|MeanDeviation { n, columns, mean, stderr }| {
        let logarithm = (n * columns).ln().sqrt();
        (n, Estimate { value: mean / logarithm, stderr: stderr / logarithm })
    }))
}

#[derive(Default)]
struct LargestEntries {
    /// Of X − m₁I.
    resolvent: Largest,
    /// Of M.
    entry: Largest,
    /// Of X² − m₂I.
    square: Largest,
    /// Of M² − σ_ψ²I.
    gram_off_diagonal: Largest,
    gram_diagonal: Largest,
}

impl LargestEntries {
    fn each(&mut self) -> [&mut Largest; 5] {
        [&mut self.resolvent, &mut self.entry, &mut self.square, &mut self.gram_off_diagonal, &mut self.gram_diagonal]
    }
}

/// What all ranks have seen in the first so many columns.
#[derive(Serialize, Deserialize)]
struct ProbedColumns {
    count: usize,
    /// In the order of [`LargestEntries::each`].
    sizes: [f64; 5],
    diagonal_sum: f64,
}

struct EntryScan<'a> {
    matrix: &'a dyn CentredResolvent,
    moments: ResolventMoments,
    largest: LargestEntries,
    histogram: Option<&'a mut EntryHistogram>,
}

impl EntryScan<'_> {
    /// c = m₁ + δ in X = M + cI. With it, X² − m₂ = M² + 2cM + δ(m₁ + c) − σ_ψ².
    fn centre(&self) -> f64 {
        self.moments.mean + self.matrix.centring_error()
    }

    /// It turns an entry of M into a standard Gaussian.
    fn normaliser(&self) -> f64 {
        (self.matrix.sites().n() as f64 / self.moments.variance).sqrt()
    }

    /// Takes the largest of some entries off the diagonal: of M, of M², and of M² + 2cM.
    fn see_off_diagonal(&mut self, entry: f64, gram: f64, square: f64) {
        self.largest.resolvent.raise(entry);
        self.largest.entry.raise(entry);
        self.largest.gram_off_diagonal.raise(gram);
        self.largest.square.raise(square);
    }

    /// Takes Mᵢᵢ and (M²)ᵢᵢ.
    fn see_diagonal(&mut self, entry: f64, gram: f64) {
        let (ResolventMoments { mean, variance, .. }, delta) = (self.moments, self.matrix.centring_error());
        let centre = self.centre();
        self.largest.resolvent.raise(entry + delta);
        self.largest.entry.raise(entry);
        self.largest.square.raise(gram - variance + 2.0 * centre * entry + delta * (mean + centre));
        self.largest.gram_diagonal.raise(gram - variance);
    }

    /// Takes all entries, with the weights 0 and 2c, and returns Tr M².
    fn see_all(&mut self, SquareSummary { diagonal, square_diagonal, largest_entry, largest }: &SquareSummary) -> f64 {
        self.see_off_diagonal(*largest_entry, largest[0], largest[1]);
        diagonal.iter().zip(square_diagonal).for_each(|(&entry, &gram)| self.see_diagonal(entry, gram));
        let normaliser = self.normaliser();
        if let Some(histogram) = &mut self.histogram {
            self.matrix.visit_stored_rows(&mut |row| histogram.add(&row[..row.len() - 1], normaliser));
        }
        square_diagonal.iter().sum()
    }

    /// Sees a column, and returns its diagonal entry of M² on the rank that has it. Collective.
    fn probe(&mut self, site: usize) -> Outcome<f64> {
        let (sites, centre) = (self.matrix.sites(), self.centre());
        let (mut column, mut square) = (sites.unit(site), sites.zeros());
        self.matrix.apply_in_place(&mut column)?;
        self.matrix.apply(&column, &mut square)?;
        let normaliser = self.normaliser();
        if let Some(histogram) = &mut self.histogram {
            sites.apart_from(site).into_iter().for_each(|places| histogram.add(&column[places], normaliser));
        }
        let mut on_diagonal = 0.0;
        if sites.own().contains(&site) {
            on_diagonal = std::mem::take(&mut square[site - sites.own().start]);
            self.see_diagonal(std::mem::take(&mut column[site - sites.own().start]), on_diagonal);
        }
        let maxima = map_on_threads(column.chunks(TASK).zip(square.chunks(TASK)), |(m, square)| {
            let shifted = largest_of(m, square, move |m, square| square + 2.0 * centre * m);
            [largest_of(m, square, |m, _| m), largest_of(m, square, |_, square| square), shifted]
        });
        maxima.into_iter().for_each(|[entry, gram, square]| self.see_off_diagonal(entry, gram, square));
        Ok(on_diagonal)
    }

    /// Probes so many evenly spaced columns, and returns this rank's part of the sum of their diagonal entries
    /// of M². Collective.
    fn probe_evenly(&mut self, columns: usize, checkpoint: Checkpoint) -> Outcome<f64> {
        let (n, comm) = (self.matrix.sites().n(), self.matrix.sites().comm);
        let (mut first, mut diagonal_sum) = (0, 0.0);
        if let Some(earlier) = checkpoint.restore(PROBES, |state| state.value::<ProbedColumns>(PROBES))? {
            self.largest.each().into_iter().zip(earlier.sizes).for_each(|(largest, size)| largest.0 = size);
            (first, diagonal_sum) = (earlier.count, if comm.is_root() { earlier.diagonal_sum } else { 0.0 });
        }
        let counted = checkpoint.restore(PROBED_ENTRIES, |state| state.value(PROBED_ENTRIES))?;
        if let (Some(histogram), Some(counted), true) = (&mut self.histogram, counted, comm.is_root()) {
            histogram.join(&counted);
        }
        for k in first..columns {
            diagonal_sum += self.probe(probed_site(k, columns, n))?;
            let own_sizes = self.largest.each().map(|largest| largest.0);
            checkpoint.offer(&|state: &mut StateWriter| {
                let sizes = own_sizes.map(|size| comm.max(size));
                state.value(PROBES, &ProbedColumns { count: k + 1, sizes, diagonal_sum: comm.sum(diagonal_sum) });
                self.histogram.iter().for_each(|histogram| state.value(PROBED_ENTRIES, &histogram.summed(comm)));
            })?;
        }
        Ok(diagonal_sum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ensemble::{Demand, Family, Parameters, ResolventMethod};
    use crate::operator::Sites;
    use crate::parallel::Comm;
    use crate::random::Key;
    use crate::setting::Choice;

    #[test]
    fn every_family_passes_with_each_resolvent_unless_that_is_nan() {
        let comm = Comm::solo();
        let given = Parameters::plain(256);
        let demand = Demand::new(ResolventMethod::Dense, 0);
        for family in Family::ALL {
            let ensemble = (family.ensemble)(&given).unwrap();
            let coupling = ensemble.draw(Sites::new(256, &comm), Key { seed: 1, sample: 0 }, demand);
            let passes = |moments| {
                LocalLaw::measure(
                    &*coupling.resolvent(moments, Checkpoint::NONE).unwrap(),
                    moments,
                    256,
                    None,
                    Checkpoint::NONE,
                )
                .unwrap()
                .passed()
            };
            let at = |lambda| ResolventMoments::new(&ensemble.spectral_law().unwrap(), lambda).unwrap();
            assert!(passes(at(Some(6.0))) && passes(at(None)), "{}", family.name);
            assert!(!passes(ResolventMoments { origin: f64::NAN, ..at(None) }), "{}", family.name);
        }
    }
}
