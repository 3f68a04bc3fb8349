//! What one sample of an ensemble costs.

use super::user::EXACT_SPECTRUM_LIMIT;
use super::{Eigenvalues, Ensemble, Entries, Family, Method, Use};
use crate::operator::conjugate_gradient::REMEMBERED;
use crate::operator::dense::Blocks;
use crate::operator::fast::fourier::convolution_shape;
use crate::operator::lanczos::steps_for_extremes;

/// Products with J in a typical iterative solve. The true number depends on λ.
const PRODUCTS_PER_SOLVE: f64 = 30.0;

/// What a job will ask of a sample.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub resolvent: bool,
    /// At most so many products with M or J.
    pub products: usize,
    pub coupling: Use,
    pub local_law: bool,
    pub rows: bool,
}

/// Bytes are those of the fullest rank; flops are summed over the ranks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub memory: f64,
    pub traffic: f64,
    pub draw_flops: f64,
    pub centre_flops: f64,
    /// Of one product with M.
    pub product_flops: f64,
    pub square_flops: f64,
}

impl Ensemble {
    pub fn work(&self, ranks: usize, demand: Demand) -> Work {
        if self.is_matrix_free() { self.matrix_free_work(ranks, demand) } else { self.explicit_work(ranks, demand) }
    }

    fn matrix_free_work(&self, ranks: usize, demand: Demand) -> Work {
        let (n, p) = (self.n as f64, ranks as f64);
        let (vector, foreign) = (8.0 * n / p, (p - 1.0) / p);
        let products = demand.products as f64 + if demand.rows { n } else { 0.0 };
        let diagonals = |draw: Eigenvalues| if draw == Eigenvalues::Signs { 0.05 } else { 2.0 };
        // Vectors held, vectors sent through a transpose, and flops, for one product.
        let (held, moved, product_flops) = match self.family {
            Family::Walsh => (1.0, 2.0, n * n.log2()),
            Family::Hadamard(draw) => (diagonals(draw), 2.0, 2.0 * n * n.log2()),
            Family::Haar(draw) => {
                let columns = n.min(2.0 * products);
                (diagonals(draw) + 2.0 * columns, 0.0, 10.0 * n * columns)
            }
            _ => {
                let (rows, columns) = convolution_shape(self.n);
                let len = rows as f64 * columns as f64;
                (3.0 + 4.0 * len / n, 2.0 + 4.0 * len / n, 10.0 * len * len.log2())
            }
        };
        Work { memory: held * vector, traffic: products * moved * vector * foreign, product_flops, ..Work::default() }
    }

    fn explicit_work(&self, ranks: usize, demand: Demand) -> Work {
        let (n, p) = (self.n as f64, ranks as f64);
        let blocks = Blocks::new(self.n, ranks, 0);
        let (triangle, panel, foreign) = (blocks.entries_per_rank(), blocks.panel_entries(), (p - 1.0) / p);
        let patterns = if let Family::Covariance { patterns, .. } = self.family { patterns as f64 } else { 0.0 };
        let (coupling, coupling_flops) = self.coupling_work(triangle, p);
        let is_user = matches!(self.family, Family::User { .. });
        let if_so = |condition: bool, amount: f64| if condition { amount } else { 0.0 };
        let exact_spectrum = if_so(is_user && self.n <= EXACT_SPECTRUM_LIMIT, 16.0 * n * n);
        let reading = coupling + if_so(is_user, coupling.max(exact_spectrum));
        let rows = if_so(demand.rows, 8.0 * (triangle + 2.0 * panel));
        let whole_vectors = 8.0 * n * if is_user { 6.0 } else { 2.0 };
        // A product gathers x and sums y.
        let products = demand.products as f64 + if_so(demand.local_law, steps_for_extremes(self.n) as f64);
        let mut traffic = if_so(ranks > 1, products * 8.0 * n * (1.0 + foreign));
        if !self.is_dense() {
            let per_product = if demand.resolvent { PRODUCTS_PER_SOLVE } else { 1.0 };
            let solver = if_so(demand.resolvent, (2 * REMEMBERED.min(demand.products) + 4) as f64 * 8.0 * n / p);
            let memory = reading.max(coupling + rows + solver) + whole_vectors;
            return Work {
                memory,
                traffic: traffic * per_product,
                product_flops: coupling_flops * per_product,
                ..Work::default()
            };
        }
        let word = if self.method == Method::DenseSingle { 4.0 } else { 8.0 };
        let square = if_so(demand.local_law, 4.0 * (triangle + 2.0 * panel));
        let peak = word * triangle + (word * (2.0 + 1.0 / p) * panel).max(square).max(rows);
        // A rank receives the panels' tiles that are not its own, but for those it stores transposed.
        let panel_words = n * n * foreign;
        traffic += word * (patterns * n * foreign + if_so(demand.resolvent, panel_words))
            + if_so(demand.local_law, 4.0 * panel_words);
        Work {
            memory: (peak + if_so(is_user || demand.coupling == Use::Often, coupling)).max(if_so(is_user, reading))
                + whole_vectors,
            traffic,
            draw_flops: patterns * n * n,
            centre_flops: if_so(demand.resolvent, n.powi(3)),
            product_flops: 2.0 * n * n,
            square_flops: if_so(demand.local_law, n.powi(3)),
        }
    }

    /// The bytes per rank of J stored for products, and the flops of one.
    fn coupling_work(&self, triangle: f64, ranks: f64) -> (f64, f64) {
        let n = self.n as f64;
        match self.family {
            Family::Wigner(Entries::Rademacher) => (n * n / 8.0 / ranks, 2.0 * n * n),
            Family::Covariance { entries, patterns } => {
                let bytes = if entries == Entries::Rademacher { 0.25 } else { 8.0 };
                (bytes * patterns as f64 * n / ranks, 4.0 * patterns as f64 * n)
            }
            Family::User { sparse_entries: Some(entries), .. } => (24.0 * entries as f64 / ranks, 4.0 * entries as f64),
            _ => (8.0 * triangle, 2.0 * n * n),
        }
    }
}
