//! `sk`: J = W/√N, for a symmetric W whose entries have variance 1, or 2 on the diagonal.

use super::entries::Entries;
use super::explicit::{Explicit, Use, whole_words};
use crate::operator::bits::{Pattern, SignMatrix};
use crate::operator::dense::{Blocks, Real, SymmetricMatrix, add_rows};
use crate::operator::summand::{Summand, add_on_threads};
use crate::parallel::Comm;
use crate::random::Stream;
use std::f64::consts::SQRT_2;
use std::ops::Range;

/// Lane i of the stream holds row i of W up to the diagonal.
#[derive(Clone, Copy)]
pub struct Wigner {
    pub blocks: Blocks,
    pub entries: Entries,
    pub stream: Stream,
}

impl Wigner {
    fn scale(&self) -> f64 {
        (self.blocks.n() as f64).sqrt().recip()
    }

    fn fill_row(&self, i: usize, row: &mut [f64]) {
        self.entries.draw(self.stream.lane(i), row);
        let scale = self.scale();
        row.iter_mut().for_each(|entry| *entry *= scale);
        row[i] *= SQRT_2;
    }
}

impl Explicit for Wigner {
    fn dense<T: Real>(&self, _: &Comm) -> SymmetricMatrix<T> {
        SymmetricMatrix::from_rows(self.blocks, |i, row| self.fill_row(i, row))
    }

    fn summand<'s>(&self, comm: &Comm, usage: Use) -> Box<dyn Summand + 's> {
        match (usage, self.entries) {
            (Use::Once, _) => Box::new(*self),
            (Use::Often, Entries::Rademacher) => Box::new(PackedWigner::new(self, comm)),
            (Use::Often, _) => Box::new(self.dense::<f64>(comm)),
        }
    }
}

/// Draws the rows anew for each product, and stores nothing.
impl Summand for Wigner {
    fn add_product(&self, x: &[f64], y: &mut [f64]) {
        let own: Vec<usize> = self.blocks.own().collect();
        add_on_threads(own.len(), y, |index, y| {
            let mut row = vec![0.0; x.len()];
            for i in self.blocks.rows(own[index]) {
                self.fill_row(i, &mut row[..=i]);
                add_rows([&row[..=i]], x, y);
            }
        });
    }
}

/// Whole rows of a Rademacher matrix, at one bit an entry.
struct PackedWigner {
    rows: Range<usize>,
    signs: SignMatrix,
    scale: f64,
    /// What the diagonal has beyond ±scale.
    diagonal_rest: Vec<f64>,
}

impl PackedWigner {
    fn new(wigner: &Wigner, comm: &Comm) -> Self {
        let (n, scale) = (wigner.blocks.n(), wigner.scale());
        let rows = whole_words(n, comm);
        let rest = |i: usize| {
            let mut sign = [0.0];
            wigner.stream.lane(i).signs(i, &mut sign);
            (SQRT_2 - 1.0) * scale * sign[0]
        };
        let signs = SignMatrix::draw(wigner.stream, Pattern::Symmetric, rows.clone(), 0..n);
        Self { diagonal_rest: rows.clone().map(rest).collect(), rows, signs, scale }
    }
}

impl Summand for PackedWigner {
    fn add_product(&self, x: &[f64], y: &mut [f64]) {
        self.signs.add_product(self.scale, x, &mut y[self.rows.clone()]);
        self.rows.clone().zip(&self.diagonal_rest).for_each(|(i, rest)| y[i] += rest * x[i]);
    }
}
