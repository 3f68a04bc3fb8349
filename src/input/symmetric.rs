//! Folds the two triangles of a stored matrix into one, checking that they agree.

use super::array::{Dense, Order};
use super::coordinate::Coordinates;
use crate::error::{Error, Result, require};

/// Rows transposed at a time, so that each visit to a later row writes whole cache lines.
const BAND: usize = 32;

/// The largest entry, and the pair of mirror entries that differ most.
#[derive(Default)]
struct Asymmetry {
    largest: f64,
    place: (usize, usize),
    below: f64,
    above: f64,
}

impl Asymmetry {
    fn average(&mut self, place: (usize, usize), below: f64, above: f64) -> f64 {
        if (below - above).abs() > (self.below - self.above).abs() {
            (self.place, self.below, self.above) = (place, below, above);
        }
        below + (above - below) / 2.0
    }

    fn check(&self, rounding: f64) -> Result<()> {
        let Self { largest, place: (i, j), below, above } = *self;
        require!(
            (below - above).abs() <= rounding * largest,
            "the matrix is not symmetric: row {0}, column {1} holds {below:?}, but row {1}, column {0} holds {above:?} \
             (counted from 1). If that is meant, save (J + Jᵀ)/2",
            i + 1,
            j + 1
        );
        Ok(())
    }
}

/// The wanted rows of the lower triangle.
pub fn rows(source: &Dense, n: usize, wanted: &dyn Fn(usize) -> bool) -> Result<Vec<Vec<f64>>> {
    let rows = (0..n).map(|i| vec![0.0; if wanted(i) { i + 1 } else { 0 }]).collect();
    let mut triangle = LowerTriangle { rows, order: source.order, done: 0, asymmetry: Asymmetry::default() };
    let mut band = Vec::with_capacity(BAND * n);
    let rounding = (source.scan)(&mut |mut piece| {
        while !piece.is_empty() {
            let length = BAND.min(n - triangle.done) * n;
            require!(length > 0, "the file grew while it was read");
            let (head, rest) = piece.split_at(piece.len().min(length - band.len()));
            band.extend_from_slice(head);
            piece = rest;
            if band.len() == length {
                triangle.add(&band)?;
                band.clear();
            }
        }
        Ok(())
    })?;
    require!(triangle.done == n, "the file shrank while it was read");
    triangle.asymmetry.check(rounding).map(|()| triangle.rows)
}

/// An entry above the diagonal arrives first, and waits in its mirror's place for the one below.
struct LowerTriangle {
    rows: Vec<Vec<f64>>,
    order: Order,
    done: usize,
    asymmetry: Asymmetry,
}

impl LowerTriangle {
    fn add(&mut self, band: &[f64]) -> Result<()> {
        let (n, first) = (self.rows.len(), self.done);
        self.measure(band)?;
        for (i, row) in self.rows.iter_mut().enumerate().skip(first) {
            for (entry, stored) in row.iter_mut().skip(first).zip(band.chunks_exact(n)) {
                *entry = stored[i];
            }
        }
        self.done += band.len() / n;
        if self.order != Order::UpperTriangle {
            for (i, stored) in (first..).zip(band.chunks_exact(n)) {
                for (j, (entry, &below)) in self.rows[i].iter_mut().zip(stored).enumerate() {
                    if *entry != below {
                        *entry = self.asymmetry.average(self.order.place(i, j), below, *entry);
                    }
                }
            }
        }
        Ok(())
    }

    /// Magnitudes order like their bits, with the infinity and NaN last.
    fn measure(&mut self, band: &[f64]) -> Result<()> {
        let largest = f64::from_bits(band.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0));
        if largest.is_finite() {
            self.asymmetry.largest = self.asymmetry.largest.max(largest);
            return Ok(());
        }
        let (n, at) = (self.rows.len(), band.iter().take_while(|value| value.is_finite()).count());
        let (row, column) = self.order.place(self.done + at / n + 1, at % n + 1);
        let value = band[at];
        Err(Error::input(format!("row {row}, column {column} (counted from 1) holds {value}, which is not finite")))
    }
}

/// The non-zero entries of the wanted rows of the lower triangle, sorted, with repeats summed in the file's order.
pub fn entries(source: &Coordinates, wanted: &dyn Fn(usize) -> bool) -> Result<Vec<(usize, usize, f64)>> {
    let (mut listed, mut asymmetry) = (Vec::new(), Asymmetry::default());
    let rounding = source.scan(|i, j, value| {
        asymmetry.largest = asymmetry.largest.max(value.abs());
        if wanted(i.max(j)) {
            listed.push((i, j, value));
        }
    })?;
    let lower = |&(i, j, _): &(usize, usize, f64)| (i.max(j), i.min(j));
    listed.sort_by_key(lower);
    let (mut entries, mut twice) = (Vec::new(), None);
    for repeats in listed.chunk_by(|a, b| lower(a) == lower(b)) {
        let (i, j) = lower(&repeats[0]);
        let sum_in_row = |row| repeats.iter().filter(|entry| entry.0 == row).fold(0.0, |sum, entry| sum + entry.2);
        let value = match (sum_in_row(i), sum_in_row(j)) {
            (diagonal, _) if i == j => diagonal,
            (below, above) if source.mirrored => {
                twice = twice.or((below != 0.0 && above != 0.0).then_some((i + 1, j + 1)));
                below + above
            }
            (below, above) => asymmetry.average((i, j), below, above),
        };
        require!(value.is_finite(), "the entries at row {}, column {} add up to infinity", i + 1, j + 1);
        entries.push((i, j, value));
    }
    entries.retain(|&(_, _, value)| value != 0.0);
    if let Some((i, j)) = twice {
        log::warn!(
            "the matrix file lists both `{i} {j}` and `{j} {i}`; each stands for both entries, so they were added"
        );
    }
    asymmetry.check(rounding).map(|()| entries)
}
