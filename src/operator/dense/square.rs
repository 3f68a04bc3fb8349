//! The diagonal of M², and its largest entries off the diagonal, exactly.
//!
//! A [`RoughSquare`] bounds every entry from above. The entry with the highest bound is computed in double precision,
//! and so is every other whose bound is above that value. If those are too many, the square is formed again in a
//! finer format.

use super::bounds::{Bounds, RowBounds, WEIGHTS};
use super::format::{Format, Real};
use super::integers::{Bytes, Shorts};
use super::matrix::SymmetricMatrix;
use super::precision::{Precision, most_in_doubt};
use super::rough_square::RoughSquare;
use crate::checkpoint::{Checkpoint, Halt};
use crate::operator::Sites;
use crate::operator::vector::{dot, magnitude, pieces};
use crate::parallel::tasks::map_on_threads;
use std::ops::Range;

/// Entries whose rows are fetched together.
const BATCH: usize = 16;

/// All ranks have the same. A maximum is infinite if some entry is NaN.
#[derive(Debug)]
pub struct SquareSummary {
    /// Mᵢᵢ.
    pub diagonal: Vec<f64>,
    /// (M²)ᵢᵢ.
    pub square_diagonal: Vec<f64>,
    /// The largest |Mᵢⱼ| for i ≠ j.
    pub largest_entry: f64,
    /// The largest |M² + wM|ᵢⱼ for i ≠ j, for each weight.
    pub largest: [f64; WEIGHTS],
}

/// Its row and column, below the diagonal.
type Entry = (usize, usize);

/// The search, for X = scale·M.
pub struct SquareSearch<'a, T> {
    matrix: &'a SymmetricMatrix<T>,
    sites: Sites<'a>,
    scale: f64,
    /// Those of X² + wX.
    weights: [f64; WEIGHTS],
    /// Of X.
    diagonal: Vec<f64>,
}

impl<'a, T: Real> SquareSearch<'a, T> {
    /// Choose the `scale` to bring the entries well inside the range of `f32`. Collective.
    pub fn new(matrix: &'a SymmetricMatrix<T>, sites: Sites<'a>, scale: f64, weights: [f64; WEIGHTS]) -> Self {
        let mut diagonal = vec![0.0; sites.n()];
        matrix.rows().for_each(|row| diagonal[row.len() - 1] = scale * row[row.len() - 1].into());
        Self {
            matrix,
            sites,
            scale,
            weights: weights.map(|weight| scale * weight),
            diagonal: sites.sum_whole(&diagonal),
        }
    }

    /// Collective.
    pub fn run(&self, checkpoint: Checkpoint) -> Result<SquareSummary, Halt> {
        let begun = Precision::ALL.into_iter().find(|precision| checkpoint.holds(precision.part()));
        let first = begun.unwrap_or_else(|| self.likely_precision());
        let finer = [Precision::Single, Precision::Double].into_iter().filter(|&precision| precision > first);
        for precision in [first].into_iter().chain(finer) {
            if let Some(summary) = self.try_in(precision, checkpoint)? {
                return Ok(summary);
            }
        }
        unreachable!("double precision leaves nothing in doubt")
    }

    /// From the first column of M². Collective.
    fn likely_precision(&self) -> Precision {
        let (sites, matrix, n) = (self.sites, self.matrix, self.sites.n());
        let mut square = vec![0.0; n];
        matrix.add_product(&sites.sum_whole(&own_part_of_row(matrix, self.scale, 0)), &mut square);
        let square = sites.sum_whole(&square);
        let spread = (dot(&square[1..], &square[1..]) / n as f64).sqrt() / square[0];
        Precision::likely(n, spread)
    }

    /// It is `None` if this precision leaves too many entries in doubt. Collective.
    pub fn try_in(&self, precision: Precision, checkpoint: Checkpoint) -> Result<Option<SquareSummary>, Halt> {
        match precision {
            Precision::Bytes => self.try_with::<Bytes>(precision, checkpoint),
            Precision::Shorts => self.try_with::<Shorts>(precision, checkpoint),
            Precision::Single => self.try_with::<f32>(precision, checkpoint),
            Precision::Double => self.try_with::<f64>(precision, checkpoint),
        }
    }

    fn try_with<F: Format>(&self, precision: Precision, checkpoint: Checkpoint) -> Result<Option<SquareSummary>, Halt> {
        let Self { matrix, sites, scale, .. } = *self;
        let mut square = RoughSquare::new::<F, T>(matrix, sites, scale, checkpoint, precision.part())?;
        if precision == Precision::Double {
            square.errors.fill(0.0);
        }
        let bounds = Bounds { matrix, scale, weights: self.weights, diagonal: &self.diagonal, square: &square };
        let of_band = |band: Range<usize>| band.map(|row| bounds.of_row(row)).collect::<Vec<_>>();
        let rows: Vec<RowBounds> =
            map_on_threads(matrix.blocks.own_bands().into_iter(), of_band).into_iter().flatten().collect();
        let highest = |bound: &dyn Fn(&RowBounds) -> f64| sites.comm.max(rows.iter().map(bound).fold(0.0, f64::max));
        let at_most = std::array::from_fn(|k| highest(&|row| row.sums[k]));
        let largest = if precision == Precision::Double { Some(at_most) } else { self.settle(&bounds, &rows, at_most) };
        let Some(largest) = largest else { return Ok(None) };
        let square_diagonal = square.square_lengths.iter().zip(&self.diagonal).map(|(off, on)| off + on * on);
        Ok(Some(SquareSummary {
            diagonal: self.diagonal.iter().map(|entry| entry / scale).collect(),
            square_diagonal: square_diagonal.map(|entry| entry / scale / scale).collect(),
            largest_entry: highest(&|row| row.entry),
            largest: largest.map(|largest| largest / scale / scale),
        }))
    }

    /// The exact maxima, given the highest bounds in this rank's `rows` and in all. It is `None` if too many entries
    /// could be the largest. Collective.
    fn settle<S: Real>(
        &self,
        bounds: &Bounds<T, S>,
        rows: &[RowBounds],
        at_most: [f64; WEIGHTS],
    ) -> Option<[f64; WEIGHTS]> {
        let (comm, most) = (self.sites.comm, most_in_doubt(self.sites.n()));
        let at_the_top = (0..WEIGHTS).filter_map(|k| {
            let row = rows.iter().find(|row| row.sums[k] == at_most[k])?.row;
            Some((row, (0..row).find(|&column| bounds.of_entry(row, column)[k] == at_most[k])?))
        });
        let mut known = comm.gather_on_all(at_the_top.collect::<Vec<_>>()).concat();
        known.dedup();
        let at_least = self.exact_maxima(&known);
        let exceeds = |bounds: [f64; WEIGHTS]| (0..WEIGHTS).any(|k| bounds[k] > at_least[k]);
        let in_doubt = rows.iter().filter(|row| exceeds(row.sums)).flat_map(|&RowBounds { row, .. }| {
            (0..row).map(move |column| (row, column)).filter(|&(row, column)| exceeds(bounds.of_entry(row, column)))
        });
        let in_doubt: Vec<Entry> = in_doubt.filter(|entry| !known.contains(entry)).take(most + 1).collect();
        if comm.sum(in_doubt.len() as f64) > most as f64 {
            return None;
        }
        let of_others = self.exact_maxima(&comm.gather_on_all(in_doubt).concat());
        Some(std::array::from_fn(|k| at_least[k].max(of_others[k])))
    }

    /// The largest |X² + wX| among these entries, from their whole rows. Collective.
    fn exact_maxima(&self, entries: &[Entry]) -> [f64; WEIGHTS] {
        let Self { matrix, sites, scale, .. } = *self;
        let mut largest = [0.0f64; WEIGHTS];
        let (mut of_row, mut of_column) = (sites.zeros(), sites.zeros());
        for batch in pieces(0..entries.len(), BATCH).map(|batch| &entries[batch]) {
            let lines = batch.iter().flat_map(|&(row, column)| [row, column]);
            let parts = map_on_threads(lines, |line| own_part_of_row(matrix, scale, line));
            // Each entry of X², and then that of X.
            let mut sums = Vec::new();
            for (&(_, column), [row_part, column_part]) in batch.iter().zip(parts.as_chunks().0) {
                sites.comm.sum_into_shares(sites.layout, row_part, &mut of_row);
                sites.comm.sum_into_shares(sites.layout, column_part, &mut of_column);
                sums.push([dot(&of_row, &of_column), row_part[column]]);
            }
            sites.comm.sum_each(sums.as_flattened_mut());
            for [square, entry] in sums {
                largest = std::array::from_fn(|k| largest[k].max(magnitude(square + self.weights[k] * entry)));
            }
        }
        largest
    }
}

/// The whole row i of scale·`matrix`, with zeros for what other ranks store.
fn own_part_of_row<T: Real>(matrix: &SymmetricMatrix<T>, scale: f64, i: usize) -> Vec<f64> {
    let mut whole = vec![0.0; matrix.blocks.n];
    if matrix.blocks.holds_row(i) {
        whole.iter_mut().zip(matrix.row(i)).for_each(|(slot, &entry)| *slot = scale * entry.into());
    }
    matrix.rows().filter(|row| row.len() > i).for_each(|row| whole[row.len() - 1] = scale * row[i].into());
    whole
}
