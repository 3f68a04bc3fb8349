//! The user's own matrix as an ensemble: S·J·S for fresh random signs S, or J alone. Its spectral
//! law is that of its own eigenvalues.

use super::cost::StoredProduct;
use super::entrywise::Entrywise;
use super::{Coupling, Demand, Ensemble, MatrixCost, Products, SpectralLaw};
use crate::error::{Collective, Error};
use crate::operator::dense::WithShortForm;
use crate::operator::vector::{update, update_all};
use crate::operator::{
    Blocks, OnShares, Real, Sites, SparseEntries, SparseRows, SumOverRanks, SymmetricMatrix, SymmetricOperator,
};
use crate::parallel::Comm;
use crate::random::{Key, Stream};
use std::ops::Range;
use std::sync::Arc;

/// What is known of a user's matrix before it is read.
#[derive(Clone)]
pub struct Header {
    /// For messages.
    pub name: String,
    pub n: usize,
    /// None if it is dense.
    pub sparse_entries: Option<usize>,
    /// Whether to scale it to Tr J²/N = 1.
    pub normalize: bool,
    pub signed: bool,
    /// Whether the job can do with J = 0.
    pub may_be_zero: bool,
}

impl Header {
    fn product(&self, ranks: usize) -> StoredProduct {
        match self.sparse_entries {
            Some(entries) => StoredProduct::sparse(self.n, entries as f64, ranks),
            None => StoredProduct { may_tie: true, ..StoredProduct::dense(self.n, ranks) },
        }
    }

    /// The bytes on one rank that reading the matrix takes.
    fn reading_memory(&self, ranks: usize) -> f64 {
        let copies = if self.sparse_entries.is_some() { StoredProduct::COPIES_WHILE_DEALT } else { 2.0 };
        copies * self.product(ranks).bytes
    }

    pub fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        let demand = Demand { coupling_products: Products::Many, ..demand };
        let cost = self.product(ranks).sample_cost(self.n, ranks, demand);
        // The signs, and the signed copies of x, are whole vectors too.
        MatrixCost { memory: self.reading_memory(ranks).max(cost.memory + 4.0 * 8.0 * self.n as f64), ..cost }
    }
}

/// The lower triangle in the rows that [`Blocks`] gives this rank.
pub enum OwnRows {
    Dense(SymmetricMatrix<f64>),
    Sparse(SparseEntries),
}

impl OwnRows {
    /// Their share of Tr J².
    fn sum_of_squares(&self) -> f64 {
        let term = |i: usize, j: usize, value: f64| value * value * if i == j { 1.0 } else { 2.0 };
        let row_sum =
            |row: &[f64]| row.iter().enumerate().map(|(j, &value)| term(row.len() - 1, j, value)).sum::<f64>();
        match self {
            Self::Sparse(entries) => entries.0.iter().map(|&(i, j, value)| term(i, j, value)).sum(),
            Self::Dense(matrix) => matrix.rows().map(row_sum).sum(),
        }
    }
}

pub struct UserMatrix {
    header: Header,
    unsigned: SignedMatrix,
    /// The same, with the signs that the header asks for.
    sampled: SignedMatrix,
}

impl UserMatrix {
    /// Collective.
    pub fn new(header: Header, rows: OwnRows, comm: &Comm) -> Collective<Self> {
        let n = header.n;
        let size = (comm.sum(rows.sum_of_squares()) / n as f64).sqrt().abs();
        let is_allowed_zero = size == 0.0 && header.may_be_zero && !header.normalize;
        if !((1e-60..1e60).contains(&size) || is_allowed_zero) {
            let message =
                format!("√(Tr J²/N) is {size:e}: the matrix is zero, or its entries are too small or too large");
            return Err(Error::input(message).at(header.name).on_every_rank());
        }
        let scale = if header.normalize { size.recip() } else { 1.0 };
        let sites = Sites::new(n, comm);
        let entries = match rows {
            OwnRows::Dense(matrix) => Entries::Dense(WithShortForm::new(matrix)),
            OwnRows::Sparse(entries) => Entries::Sparse(SparseRows::new(entries, sites)),
        };
        let unsigned = SignedMatrix { entries: Arc::new(entries), scale, signed: false };
        Ok(Self { sampled: SignedMatrix { signed: header.signed, ..unsigned.clone() }, unsigned, header })
    }
}

impl Ensemble for UserMatrix {
    fn spectral_law(&self) -> Option<SpectralLaw> {
        None
    }

    fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        self.header.cost(ranks, demand)
    }

    fn draw<'a>(&'a self, sites: Sites<'a>, key: Key, demand: Demand) -> Box<dyn Coupling + 'a> {
        self.sampled.coupling(sites, key.stream("signs"), demand)
    }

    fn draw_for_law<'a>(&'a self, sites: Sites<'a>, seed: u64) -> Box<dyn Coupling + 'a> {
        self.unsigned.coupling(sites, Key { seed, sample: 0 }.stream("signs"), Demand::of_products(0))
    }
}

/// J, in the form for its products.
enum Entries {
    Dense(WithShortForm),
    Sparse(SparseRows),
}

/// S·J·S·scale, where S is I unless it is `signed`.
#[derive(Clone)]
struct SignedMatrix {
    entries: Arc<Entries>,
    scale: f64,
    signed: bool,
}

impl SignedMatrix {
    fn signs(&self, sites: Range<usize>, stream: Stream) -> Vec<f64> {
        let mut signs = vec![1.0; sites.len()];
        if self.signed {
            stream.signs(sites.start, &mut signs);
        }
        signs
    }
}

impl Entrywise for SignedMatrix {
    fn dense<T: Real>(&self, sites: Sites, stream: Stream) -> SymmetricMatrix<T> {
        let (blocks, signs) = (Blocks::on(sites.n(), sites.comm), self.signs(0..sites.n(), stream));
        let from_rows = |fill: &(dyn Fn(usize, &mut [f64]) + Sync)| {
            SymmetricMatrix::from_rows(blocks, |i, row| {
                fill(i, row);
                let factor = self.scale * signs[i];
                update(row, &signs[..=i], move |entry, sign| entry * sign * factor);
            })
        };
        match &*self.entries {
            Entries::Dense(matrix) => from_rows(&|i, row| row.copy_from_slice(matrix.exact.row(i))),
            Entries::Sparse(rows) => {
                let entries = rows.in_blocks(sites, blocks);
                from_rows(&|i, row| entries.fill_row(i, row))
            }
        }
    }

    fn operator<'a>(&'a self, sites: Sites<'a>, stream: Stream, _: Products) -> Box<dyn SymmetricOperator + 'a> {
        let scale = self.scale;
        match &*self.entries {
            Entries::Dense(matrix) => {
                let signs = self.signs(0..sites.n(), stream);
                Box::new(SumOverRanks::with_rough_form(sites, WithShortForm::ERROR, move |accuracy, x, y| {
                    let x: Vec<f64> = x.iter().zip(&signs).map(|(x, sign)| x * sign * scale).collect();
                    matrix.add_product(accuracy, &x, y);
                    update(y, &signs, |y, sign| y * sign);
                }))
            }
            Entries::Sparse(rows) => {
                let signs = self.signs(sites.own(), stream);
                let product = move |x: &mut [f64]| {
                    update_all(x, &signs, move |x, sign| x * sign * scale);
                    rows.apply_in_place(sites, x);
                    update_all(x, &signs, |x, sign| x * sign);
                };
                Box::new(OnShares { sites, product })
            }
        }
    }
}
