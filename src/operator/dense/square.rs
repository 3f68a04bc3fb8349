//! The diagonal of M², and its largest entries off the diagonal, exactly.
//!
//! A [`RoughSquare`] bounds every entry from above. The entry with the highest bound is computed in double precision,
//! and so is every other whose bound is above that value. If those are too many, the square is formed again in a
//! finer format.

use super::format::{Bytes, Format, Real};
use super::matrix::SymmetricMatrix;
use super::rough_square::RoughSquare;
use crate::checkpoint::{Checkpoint, Halt};
use crate::operator::Sites;
use crate::operator::vector::{dot, pieces};
use crate::parallel::tasks::map_on_threads;
use crate::simd::vectorise;

/// The error bound of a square in bytes, over a row's ‖Mᵢ‖², if the entries are Gaussian: 2·(3/127)/√12.
const BOUND_IN_BYTES: f64 = 0.014;
/// Entries whose rows are fetched together.
const BATCH: usize = 16;

/// The maxima are those of |M² + wM| for so many weights w.
pub const WEIGHTS: usize = 2;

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

/// From the roughest format to the finest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Precision {
    Bytes,
    Single,
    Double,
}

impl Precision {
    const ALL: [Self; 3] = [Self::Bytes, Self::Single, Self::Double];

    /// Its part of a checkpoint.
    fn part(self) -> &'static str {
        match self {
            Self::Bytes => "unfinished square in bytes",
            Self::Single => "unfinished square in single precision",
            Self::Double => "unfinished square in double precision",
        }
    }

    /// For a cost: that of a Wigner matrix's resolvent, at λ = 2.3.
    pub fn usual(n: usize) -> Self {
        Self::likely(n, 1.8 / (n as f64).sqrt())
    }

    /// In a panel.
    pub fn entry_bytes(self) -> f64 {
        match self {
            Self::Bytes => 1.0,
            Self::Single => 4.0,
            Self::Double => 8.0,
        }
    }

    /// The time of a multiplication, as a share of one in double precision.
    pub fn relative_time(self) -> f64 {
        match self {
            Self::Bytes => 0.5 / Bytes::speed_up(),
            Self::Single => 0.5,
            Self::Double => 1.0,
        }
    }

    /// The roughest that is likely to leave few entries in doubt, if those of M² have this root mean square, as a
    /// share of its diagonal. Among N² Gaussian values, about exp(zδ − δ²/2) lie within δ of the largest, z = 2√ln N.
    pub fn likely(n: usize, spread: f64) -> Self {
        let (largest, bound) = (2.0 * (n as f64).ln().sqrt(), BOUND_IN_BYTES / spread);
        let are_few = bound < largest && (largest * bound - bound * bound / 2.0).exp() <= most_in_doubt(n) as f64;
        if are_few && Bytes::speed_up() > 1.0 { Self::Bytes } else { Self::Single }
    }
}

/// More entries than this take longer to compute one by one than a finer square does.
fn most_in_doubt(n: usize) -> usize {
    (n / 4).max(BATCH)
}

/// Its row and column, below the diagonal.
type Entry = (usize, usize);

/// NaN counts as infinite, because comparisons and MPI's maximum would lose it.
fn magnitude(value: f64) -> f64 {
    if value.is_nan() { f64::INFINITY } else { value.abs() }
}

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

/// The highest bounds in one row of the lower triangle.
struct RowBounds {
    row: usize,
    entry: f64,
    sums: [f64; WEIGHTS],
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
        for precision in Precision::ALL.into_iter().filter(|&precision| precision >= first) {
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
        // The ranks may have different processors.
        if sites.comm.any(Precision::likely(n, spread) != Precision::Bytes) {
            Precision::Single
        } else {
            Precision::Bytes
        }
    }

    /// It is `None` if this precision leaves too many entries in doubt. Collective.
    pub fn try_in(&self, precision: Precision, checkpoint: Checkpoint) -> Result<Option<SquareSummary>, Halt> {
        match precision {
            Precision::Bytes => self.try_with::<Bytes>(precision, checkpoint),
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
        let bounds = self.bounds(&square);
        let rows = map_on_threads(matrix.blocks.own_bands().into_iter(), |band| {
            band.map(|row| bounds.of_row(row)).collect::<Vec<_>>()
        });
        let rows: Vec<RowBounds> = rows.into_iter().flatten().collect();
        let highest = |bound: &dyn Fn(&RowBounds) -> f64| sites.comm.max(rows.iter().map(bound).fold(0.0, f64::max));
        let mut largest: [f64; WEIGHTS] = std::array::from_fn(|k| highest(&|row| row.sums[k]));
        if precision != Precision::Double {
            let at_the_top = (0..WEIGHTS).filter_map(|k| {
                let row = rows.iter().find(|row| row.sums[k] == largest[k])?.row;
                Some((row, (0..row).find(|&column| magnitude(bounds.of_entry(row, column)[k]) == largest[k])?))
            });
            let mut known = sites.comm.gather_on_all(at_the_top.collect::<Vec<_>>()).concat();
            known.dedup();
            let at_least = self.exact_maxima(&known);
            let exceeds = |bounds: [f64; WEIGHTS]| (0..WEIGHTS).any(|k| magnitude(bounds[k]) > at_least[k]);
            let in_doubt = rows.iter().filter(|row| exceeds(row.sums)).flat_map(|&RowBounds { row, .. }| {
                (0..row).map(move |column| (row, column)).filter(|&(row, column)| exceeds(bounds.of_entry(row, column)))
            });
            let most = most_in_doubt(sites.n());
            let in_doubt: Vec<Entry> = in_doubt.filter(|entry| !known.contains(entry)).take(most + 1).collect();
            if sites.comm.sum(in_doubt.len() as f64) > most as f64 {
                return Ok(None);
            }
            let of_others = self.exact_maxima(&sites.comm.gather_on_all(in_doubt).concat());
            largest = std::array::from_fn(|k| at_least[k].max(of_others[k]));
        }
        let square_diagonal = square.square_lengths.iter().zip(&self.diagonal).map(|(off, on)| off + on * on);
        Ok(Some(SquareSummary {
            diagonal: self.diagonal.iter().map(|entry| entry / scale).collect(),
            square_diagonal: square_diagonal.map(|entry| entry / scale / scale).collect(),
            largest_entry: highest(&|row| row.entry),
            largest: largest.map(|largest| largest / scale / scale),
        }))
    }

    fn bounds<'s, S: Real>(&'s self, square: &'s RoughSquare<S>) -> Bounds<'s, T, S> {
        Bounds { matrix: self.matrix, scale: self.scale, weights: self.weights, diagonal: &self.diagonal, square }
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

/// Bounds from above on |X² + wX|, in this rank's rows.
struct Bounds<'a, T, S> {
    matrix: &'a SymmetricMatrix<T>,
    scale: f64,
    weights: [f64; WEIGHTS],
    diagonal: &'a [f64],
    square: &'a RoughSquare<S>,
}

impl<T: Real, S: Real> Bounds<'_, T, S> {
    /// Gives the bounds at a column before the diagonal, and the entry of M there.
    #[inline(always)]
    fn in_row(&self, i: usize) -> impl Fn(usize) -> ([f64; WEIGHTS], f64) {
        let Self { scale, weights, diagonal, square: RoughSquare { products, lengths, errors, .. }, .. } = *self;
        let (own_diagonal, own_length, own_error) = (diagonal[i], lengths[i], errors[i]);
        let (entries, products) = (&self.matrix.row(i)[..i], &products.row(i)[..i]);
        let (diagonal, lengths, errors) = (&diagonal[..i], &lengths[..i], &errors[..i]);
        #[inline(always)]
        move |j| {
            let entry = scale * entries[j].into();
            let square = products[j].into() + (own_diagonal + diagonal[j]) * entry;
            let error = own_error * lengths[j] + own_length * errors[j];
            (weights.map(|weight| (square + weight * entry).abs() + error), entries[j].into())
        }
    }

    fn of_entry(&self, row: usize, column: usize) -> [f64; WEIGHTS] {
        self.in_row(row)(column).0
    }

    fn of_row(&self, row: usize) -> RowBounds {
        // Without their signs, numbers order as their bits do, with NaN above ∞; and that maximum vectorises.
        let raise = |largest: i64, value: f64| largest.max(value.abs().to_bits() as i64);
        let (sums, entry) = vectorise!({
            let (at, mut largest) = (self.in_row(row), ([0; WEIGHTS], 0));
            for column in 0..row {
                let (sums, entry) = at(column);
                largest = (std::array::from_fn(|k| raise(largest.0[k], sums[k])), raise(largest.1, entry));
            }
            largest
        });
        let value = |bits: i64| magnitude(f64::from_bits(bits as u64));
        RowBounds { row, entry: value(entry), sums: sums.map(value) }
    }
}
