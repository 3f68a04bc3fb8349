//! The user's own matrix as an ensemble: S·J·S for fresh random signs S, or J alone. Its spectral
//! law is that of its own eigenvalues.

use super::cost::{Exchange, StoredProduct};
use super::entrywise::Entrywise;
use super::estimated_law::{EstimatedLaw, FIRST_STEPS, PROBES};
use super::{Coupling, Demand, Ensemble, LawError, MatrixCost, Products, ResolventPoints, SpectralLaw};
use crate::error::{Collective, Error};
use crate::operator::dense::WithShortForm;
use crate::operator::vector::{update, update_all};
use crate::operator::{
    Blocks, OnShares, Real, Sites, SparseEntries, SparseRows, SumOverRanks, SymmetricMatrix, SymmetricOperator,
};
use crate::parallel::{Comm, blas};
use crate::progress::check_stop;
use crate::random::{Key, Stream};
use ndarray::Array2;
use ndarray_linalg::{EigValsh, UPLO};
use std::ops::Range;

/// Up to this N the root finds all eigenvalues, within a second or two. Beyond it, the law is estimated.
const EXACT_SPECTRUM_LIMIT: usize = 2048;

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
            Some(entries) => StoredProduct {
                // Both triangles, with a column and a value for each entry, and the start of each row.
                bytes: (32.0 * entries as f64 + 8.0 * self.n as f64) / ranks as f64,
                rough_bytes: 0.0,
                flops: 4.0 * entries as f64,
                exchange: Exchange::Halo(2.0 * entries as f64 / ranks as f64),
                may_tie: true,
            },
            None => StoredProduct { may_tie: true, ..StoredProduct::dense(self.n, ranks) },
        }
    }

    /// Of finding the spectral law; for an estimate, of its first round.
    pub fn law_flops(&self) -> f64 {
        let n = self.n as f64;
        let lanczos_step = self.product(1).flops + 12.0 * n;
        if self.n <= EXACT_SPECTRUM_LIMIT {
            4.0 / 3.0 * n.powi(3)
        } else {
            (PROBES * FIRST_STEPS) as f64 * lanczos_step
        }
    }

    /// The bytes on one rank that reading the matrix and finding its law take.
    pub fn law_memory(&self, ranks: usize) -> f64 {
        let (stored, whole_vector) = (self.product(ranks).bytes, 8.0 * self.n as f64);
        let eigensolver = if self.n <= EXACT_SPECTRUM_LIMIT { 2.0 * whole_vector * self.n as f64 } else { 0.0 };
        // A sparse matrix exists three times over while it is dealt to the ranks of its sites.
        let reading = if self.sparse_entries.is_some() { 2.0 * stored } else { stored };
        stored + reading.max(eigensolver) + 6.0 * whole_vector
    }

    pub fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        let demand = Demand { coupling_products: Products::Many, ..demand };
        let cost = self.product(ranks).sample_cost(self.n, ranks, demand);
        // The signs, and the signed copies of x, are whole vectors too.
        MatrixCost { memory: self.law_memory(ranks).max(cost.memory + 4.0 * 8.0 * self.n as f64), ..cost }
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
    matrix: SignedMatrix,
    law: SpectralLaw,
    /// None if the law is exact.
    estimate: Option<EstimatedLaw>,
}

impl UserMatrix {
    /// Finds the spectral law, well enough for the resolvent at the `points`. Collective.
    pub fn new(header: Header, rows: OwnRows, points: ResolventPoints, comm: &Comm) -> Collective<Self> {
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
        let mut matrix = SignedMatrix { entries, scale, signed: false };
        // The law belongs to the matrix, so its probes do not follow the run's seed.
        let stream = Key { seed: 0, sample: 0 }.stream("spectrum");
        comm.agree(check_stop())?;
        let (law, estimate) = if n <= EXACT_SPECTRUM_LIMIT {
            (SpectralLaw::listed(eigenvalues(&matrix.dense(sites, stream), sites)), None)
        } else {
            let estimate = EstimatedLaw::new(&*matrix.operator(sites, stream, Products::Many), stream, points)?;
            (estimate.law.clone(), Some(estimate))
        };
        matrix.signed = header.signed;
        Ok(Self { header, matrix, law, estimate })
    }
}

impl Ensemble for UserMatrix {
    fn spectral_law(&self) -> SpectralLaw {
        self.law.clone()
    }

    fn law_error(&self, f: &dyn Fn(f64) -> f64) -> Option<LawError> {
        self.estimate.as_ref().map(|estimate| estimate.error(f))
    }

    fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        self.header.cost(ranks, demand)
    }

    fn draw<'a>(&'a self, sites: Sites<'a>, key: Key, demand: Demand) -> Box<dyn Coupling + 'a> {
        self.matrix.coupling(sites, key.stream("signs"), demand)
    }
}

/// J, in the form for its products.
enum Entries {
    Dense(WithShortForm),
    Sparse(SparseRows),
}

/// S·J·S·scale, where S is I unless it is `signed`.
struct SignedMatrix {
    entries: Entries,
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
        match &self.entries {
            Entries::Dense(matrix) => from_rows(&|i, row| row.copy_from_slice(matrix.exact.row(i))),
            Entries::Sparse(rows) => {
                let entries = rows.in_blocks(sites, blocks);
                from_rows(&|i, row| entries.fill_row(i, row))
            }
        }
    }

    fn operator<'a>(&'a self, sites: Sites<'a>, stream: Stream, _: Products) -> Box<dyn SymmetricOperator + 'a> {
        let scale = self.scale;
        match &self.entries {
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

/// Collective.
fn eigenvalues(matrix: &SymmetricMatrix<f64>, sites: Sites) -> Vec<f64> {
    let mut on_root = Vec::<f64>::new();
    matrix.for_each_whole_row(sites.comm, |_, row| on_root.extend(row.iter().filter(|_| sites.comm.is_root())));
    sites.comm.share(0, || {
        let whole = Array2::from_shape_vec((sites.n(), sites.n()), on_root).expect("N rows of N entries");
        blas::on_its_own_threads(|| whole.eigvalsh(UPLO::Lower))
            .expect("a finite symmetric matrix has eigenvalues")
            .to_vec()
    })
}
