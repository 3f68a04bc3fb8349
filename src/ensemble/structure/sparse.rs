//! Wigner matrices of which most entries are zero, and which are kept sparse.

use crate::ensemble::cost::{FLOPS_TO_DRAW, StoredProduct};
use crate::ensemble::entrywise::Entrywise;
use crate::ensemble::{Coupling, Demand, Ensemble, Equivalent, MatrixCost, Products, SpectralLaw};
use crate::error::Result;
use crate::operator::vector::add_on_threads;
use crate::operator::{
    Blocks, OnShares, Real, Sites, SparseEntries, SparseRows, SumOverRanks, SymmetricMatrix, SymmetricOperator,
};
use crate::parallel::CheckStop;
use crate::parallel::tasks::map_on_threads;
use crate::random::{Key, Stream};
use num_complex::Complex64;

/// A matrix with a larger share of non-zero entries takes less memory as a dense one.
const LARGEST_SPARSE_SHARE: f64 = 1.0 / 8.0;

/// Which entries a sparse Wigner matrix has. The variances in each of its rows add up to 1.
pub trait Sparsity: Sync {
    fn n(&self) -> usize;

    /// On average, in a whole row.
    fn entries_per_row(&self) -> f64;

    /// Gives `visit` the column and the value of each entry of row i up to the diagonal, from left to right.
    fn visit_row(&self, stream: Stream, i: usize, visit: impl FnMut(usize, f64));

    fn equivalent(&self, z: Complex64) -> Result<Equivalent>;
}

pub struct SparseWigner<S>(pub S);

impl<S: Sparsity> SparseWigner<S> {
    /// In the lower triangle.
    fn entries(&self) -> f64 {
        self.0.n() as f64 * self.0.entries_per_row() / 2.0
    }

    fn drawn_for_each_product<'a>(&'a self, sites: Sites<'a>, stream: Stream) -> SumOverRanks<'a> {
        let bands = Blocks::on(sites.n(), sites.comm).own_bands();
        let flops = FLOPS_TO_DRAW * self.entries() / sites.comm.size() as f64;
        SumOverRanks::new(sites, move |x, y| {
            add_on_threads(bands.len(), flops, y, |index, y| {
                for i in bands[index].clone() {
                    self.0.visit_row(stream, i, |j, value| {
                        y[i] += value * x[j];
                        y[j] += if j < i { value * x[i] } else { 0.0 };
                    });
                }
            });
        })
    }

    /// Collective.
    fn sparse_rows(&self, sites: Sites, stream: Stream) -> SparseRows {
        let bands = map_on_threads(Blocks::on(sites.n(), sites.comm).own_bands().into_iter(), |rows| {
            let mut entries = Vec::new();
            rows.for_each(|i| self.0.visit_row(stream, i, |j, value| entries.push((i, j, value))));
            entries
        });
        SparseRows::new(SparseEntries(bands.into_iter().flatten().collect()), sites)
    }
}

impl<S: Sparsity> Ensemble for SparseWigner<S> {
    fn spectral_law(&self) -> Option<SpectralLaw> {
        Some(SpectralLaw::Semicircle)
    }

    fn equivalent(&self, z: Complex64, _: usize, _: CheckStop) -> Result<Option<Equivalent>> {
        self.0.equivalent(z).map(Some)
    }

    fn is_sparse(&self) -> bool {
        self.0.entries_per_row() <= LARGEST_SPARSE_SHARE * self.0.n() as f64
    }

    fn cost(&self, ranks: usize, demand: Demand) -> MatrixCost {
        let n = self.0.n();
        let product = if self.is_sparse() {
            let product = StoredProduct::sparse(n, self.entries(), ranks);
            StoredProduct { bytes: StoredProduct::COPIES_WHILE_DEALT * product.bytes, ..product }
        } else {
            StoredProduct { rough_bytes: 0.0, may_tie: true, ..StoredProduct::dense(n, ranks) }
        };
        product.sample_cost(n, ranks, demand)
    }

    fn draw<'a>(&'a self, sites: Sites<'a>, key: Key, demand: Demand) -> Box<dyn Coupling + 'a> {
        self.coupling(sites, key.stream("matrix"), demand)
    }
}

impl<S: Sparsity> Entrywise for SparseWigner<S> {
    fn dense<T: Real>(&self, sites: Sites, stream: Stream) -> SymmetricMatrix<T> {
        SymmetricMatrix::from_rows(Blocks::on(sites.n(), sites.comm), |i, row| {
            row.fill(0.0);
            self.0.visit_row(stream, i, |j, value| row[j] = value);
        })
    }

    fn operator<'a>(&'a self, sites: Sites<'a>, stream: Stream, products: Products) -> Box<dyn SymmetricOperator + 'a> {
        match products {
            Products::Few => Box::new(self.drawn_for_each_product(sites, stream)),
            Products::Many if self.is_sparse() => {
                let rows = self.sparse_rows(sites, stream);
                Box::new(OnShares { sites, product: move |x: &mut [f64]| rows.apply_in_place(sites, x) })
            }
            Products::Many => {
                let matrix = self.dense::<f64>(sites, stream);
                Box::new(SumOverRanks::new(sites, move |x, y| matrix.add_product(x, y)))
            }
        }
    }
}
