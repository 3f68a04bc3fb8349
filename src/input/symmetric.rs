//! Folds the two triangles of a stored matrix into one, checking that they agree.

use super::array::{Dense, Mirror, Order, Sparse};
use crate::error::{Error, Result, require};
use serde::{Deserialize, Serialize};

/// Rows transposed at a time, so that each visit to a later row writes whole cache lines.
const BAND: usize = 32;

/// What one rank keeps of a matrix.
pub struct Contents {
    pub rows: LowerRows,
    /// Of all rows.
    pub diagonal: Vec<f64>,
    pub findings: Findings,
}

/// Some rows of a lower triangle, in the form that their file has.
pub enum LowerRows {
    /// The entries 0..=i of each wanted row i. The other rows are empty.
    Dense(Vec<Vec<f64>>),
    /// The non-zero entries (i, j, value) with j ≤ i, sorted.
    Sparse(Vec<(usize, usize, f64)>),
}

impl LowerRows {
    pub fn drop_diagonal(&mut self) {
        match self {
            Self::Dense(rows) => rows.iter_mut().filter_map(|row| row.last_mut()).for_each(|entry| *entry = 0.0),
            Self::Sparse(entries) => entries.retain(|(i, j, _)| i != j),
        }
    }
}

/// What the wanted rows of a sparse matrix have shown.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Findings {
    /// The pairs i > j whose entry is not zero.
    pub couplings: usize,
    /// The first pair that is listed on both sides of the diagonal.
    pub both_ways: Option<(usize, usize)>,
    /// The first pair that is listed twice on one side.
    pub repeated: Option<(usize, usize)>,
    /// The sites that no entry names.
    pub unlisted_sites: usize,
}

impl Findings {
    /// Joins the findings in two sets of rows.
    pub fn join(self, other: Self) -> Self {
        Self {
            couplings: self.couplings + other.couplings,
            both_ways: self.both_ways.into_iter().chain(other.both_ways).min(),
            repeated: self.repeated.into_iter().chain(other.repeated).min(),
            unlisted_sites: self.unlisted_sites + other.unlisted_sites,
        }
    }
}

/// The largest entry, and the pair of mirror entries that differ most.
#[derive(Default)]
struct Asymmetry {
    /// Whether a zero gives way to its mirror entry.
    is_mirrored: bool,
    largest: f64,
    /// Whether any row, wanted or not, has a non-zero entry left of the diagonal, and right of it.
    has_left: bool,
    has_right: bool,
    place: (usize, usize),
    below: f64,
    above: f64,
}

impl Asymmetry {
    fn new(mirror: Mirror) -> Self {
        Self { is_mirrored: mirror != Mirror::Stored, ..Self::default() }
    }

    fn average(&mut self, place: (usize, usize), below: f64, above: f64) -> f64 {
        if self.is_mirrored && (below == 0.0 || above == 0.0) {
            return below + above;
        }
        if (below - above).abs() > (self.below - self.above).abs() {
            (self.place, self.below, self.above) = (place, below, above);
        }
        below + (above - below) / 2.0
    }

    fn check(&self, rounding: f64) -> Result<()> {
        let Self { largest, place: (i, j), below, above, .. } = *self;
        if (below - above).abs() <= rounding * largest {
            return Ok(());
        }
        require!(
            self.has_left && self.has_right,
            "the matrix is not symmetric, but a triangle: it is zero on one side of the diagonal. \
             --mirror copies each entry to the other side"
        );
        Err(Error::input(format!(
            "the matrix is not symmetric: row {0}, column {1} holds {below:?}, but row {1}, column {0} holds {above:?} \
             (counted from 1). If that is meant, save (J + Jᵀ)/2",
            i + 1,
            j + 1
        )))
    }
}

/// The wanted rows of the lower triangle.
pub fn rows(source: &Dense, n: usize, mirror: Mirror, wanted: &dyn Fn(usize) -> bool) -> Result<Contents> {
    let rows = (0..n).map(|i| vec![0.0; if wanted(i) { i + 1 } else { 0 }]).collect();
    let mut triangle =
        LowerTriangle { rows, diagonal: Vec::new(), order: source.order, done: 0, asymmetry: Asymmetry::new(mirror) };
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
    triangle.asymmetry.check(rounding)?;
    Ok(Contents { rows: LowerRows::Dense(triangle.rows), diagonal: triangle.diagonal, findings: Findings::default() })
}

/// An entry above the diagonal arrives first, and waits in its mirror's place for the one below.
struct LowerTriangle {
    rows: Vec<Vec<f64>>,
    diagonal: Vec<f64>,
    order: Order,
    done: usize,
    asymmetry: Asymmetry,
}

impl LowerTriangle {
    fn add(&mut self, band: &[f64]) -> Result<()> {
        let (n, first) = (self.rows.len(), self.done);
        self.measure(band)?;
        for (i, stored) in (first..).zip(band.chunks_exact(n)) {
            let has_entry = |side: &[f64]| side.iter().any(|&value| value != 0.0);
            self.asymmetry.has_left = self.asymmetry.has_left || has_entry(&stored[..i]);
            self.asymmetry.has_right = self.asymmetry.has_right || has_entry(&stored[i + 1..]);
            self.diagonal.push(stored[i]);
        }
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
pub fn entries(source: &Sparse, mirror: Mirror, wanted: &dyn Fn(usize) -> bool) -> Result<Contents> {
    let n = source.shape[0];
    let (mut listed, mut asymmetry) = (Vec::new(), Asymmetry::new(mirror));
    let (mut diagonal, mut is_listed) = (vec![0.0; n], vec![false; n]);
    let rounding = (source.scan)(&mut |i, j, value| {
        asymmetry.largest = asymmetry.largest.max(value.abs());
        asymmetry.has_left |= j < i && value != 0.0;
        asymmetry.has_right |= j > i && value != 0.0;
        (is_listed[i], is_listed[j]) = (true, true);
        if i == j {
            diagonal[i] += value;
        }
        if wanted(i.max(j)) {
            listed.push((i, j, value));
        }
    })?;
    let lower = |&(i, j, _): &(usize, usize, f64)| (i.max(j), i.min(j));
    listed.sort_by_key(lower);
    let unlisted_sites = (0..n).filter(|&i| !is_listed[i] && wanted(i)).count();
    let (mut entries, mut findings) = (Vec::new(), Findings { unlisted_sites, ..Findings::default() });
    for repeats in listed.chunk_by(|a, b| lower(a) == lower(b)) {
        let (i, j) = lower(&repeats[0]);
        let in_row = |row| repeats.iter().filter(move |entry| entry.0 == row);
        let [below, above] = [i, j].map(|row| in_row(row).fold(0.0, |sum, entry| sum + entry.2));
        let value = match mirror {
            _ if i == j => below,
            Mirror::Added => below + above,
            Mirror::Stored | Mirror::Implied => asymmetry.average((i, j), below, above),
        };
        require!(value.is_finite(), "the entries at row {}, column {} add up to infinity", i + 1, j + 1);
        findings.both_ways = findings.both_ways.or((i != j && below != 0.0 && above != 0.0).then_some((i, j)));
        findings.repeated = findings.repeated.or((in_row(i).count().max(in_row(j).count()) > 1).then_some((i, j)));
        if value != 0.0 {
            findings.couplings += usize::from(i != j);
            entries.push((i, j, value));
        }
    }
    asymmetry.check(rounding).map(|()| Contents { rows: LowerRows::Sparse(entries), diagonal, findings })
}
