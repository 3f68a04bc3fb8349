//! What a job asks of a sample, and what that costs for the two kinds of matrix.

use crate::operator::Blocks;
use crate::operator::conjugate_gradient::REMEMBERED;
use crate::operator::lanczos::steps_for_extremes;

/// Products with J in a typical iterative solve. The true number depends on λ.
const PRODUCTS_PER_SOLVE: f64 = 30.0;

/// How often J itself will be applied, which decides whether to store it or to draw it again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Products {
    Few,
    Many,
}

/// How M is applied, for a J that is given entry by entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResolventMethod {
    Dense,
    DenseSingle,
    /// Conjugate gradients, to this error relative to Mx.
    Iterative {
        tolerance: f64,
    },
}

impl ResolventMethod {
    /// The bytes of an entry of M, if M is stored.
    pub fn entry_bytes(self) -> Option<f64> {
        match self {
            Self::Dense => Some(8.0),
            Self::DenseSingle => Some(4.0),
            Self::Iterative { .. } => None,
        }
    }
}

/// What a job will ask of a sample.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub method: ResolventMethod,
    /// Whether M is a resolvent, and not the centred J.
    pub has_lambda: bool,
    /// At most so many products with M or J.
    pub products: usize,
    pub coupling_products: Products,
    pub local_law: bool,
    /// Whether it visits the rows of J.
    pub visits_rows: bool,
}

impl Demand {
    /// Of so many products with a resolvent, and the local-law checks.
    pub fn new(method: ResolventMethod, products: usize) -> Self {
        Self {
            method,
            has_lambda: true,
            products,
            coupling_products: Products::Few,
            local_law: true,
            visits_rows: false,
        }
    }
}

/// Bytes are those of the fullest rank; flops are summed over the ranks.
#[derive(Clone, Copy, Debug, Default)]
pub struct MatrixCost {
    pub memory: f64,
    pub traffic: f64,
    /// The most that J, M and M² add to a checkpoint, over all ranks.
    pub checkpoint: f64,
    pub draw_flops: f64,
    pub resolvent_flops: f64,
    /// Of one product with M.
    pub product_flops: f64,
    pub square_flops: f64,
}

/// One product with a J that is a fast transform, and so has a resolvent at the same cost.
pub struct FastProduct {
    pub vectors_held: f64,
    /// Vectors that go through a transpose among the ranks.
    pub vectors_moved: f64,
    pub flops: f64,
}

impl FastProduct {
    /// How many the demand takes.
    pub fn count(n: usize, demand: Demand) -> f64 {
        demand.products as f64 + if demand.visits_rows { n as f64 } else { 0.0 }
    }

    pub fn sample_cost(&self, n: usize, ranks: usize, demand: Demand) -> MatrixCost {
        let vector = 8.0 * n as f64 / ranks as f64;
        MatrixCost {
            memory: self.vectors_held * vector,
            traffic: Self::count(n, demand) * self.vectors_moved * vector * foreign_share(ranks),
            product_flops: self.flops,
            ..MatrixCost::default()
        }
    }
}

/// One product with a J that is given entry by entry, in the form that is stored for many products.
pub struct StoredProduct {
    /// On the fullest rank.
    pub bytes: f64,
    pub flops: f64,
}

impl StoredProduct {
    pub fn dense(n: usize, ranks: usize) -> Self {
        Self { bytes: 8.0 * Blocks::new(n, ranks, 0).entries_per_rank(), flops: 2.0 * (n as f64).powi(2) }
    }

    pub fn sample_cost(&self, n: usize, ranks: usize, demand: Demand) -> MatrixCost {
        let blocks = Blocks::new(n, ranks, 0);
        let triangle = blocks.entries_per_rank();
        let block_column = n as f64 * blocks.height as f64;
        let if_so = |condition: bool, amount: f64| if condition { amount } else { 0.0 };
        let products = demand.products as f64 + if_so(demand.local_law, steps_for_extremes(n) as f64);
        let foreign = foreign_share(ranks);
        let n = n as f64;
        let rows = if_so(demand.visits_rows, 8.0 * (triangle + 2.0 * block_column));
        // A product gathers x and sums y, both whole.
        let whole_vectors = 2.0 * 8.0 * n;
        let traffic = if_so(ranks > 1, products * 8.0 * n * (1.0 + foreign));
        let Some(entry_bytes) = demand.method.entry_bytes() else {
            let per_product = if demand.has_lambda { PRODUCTS_PER_SOLVE } else { 1.0 };
            let warm_start = if_so(demand.has_lambda, (2 * REMEMBERED.min(demand.products)) as f64 * 8.0 * n);
            let solver = (warm_start + if_so(demand.has_lambda, 4.0 * 8.0 * n)) / ranks as f64;
            return MatrixCost {
                memory: self.bytes + rows + solver + whole_vectors,
                traffic: traffic * per_product,
                checkpoint: warm_start,
                product_flops: self.flops * per_product,
                ..MatrixCost::default()
            };
        };
        let square = if_so(demand.local_law, 4.0 * (triangle + 2.0 * block_column));
        let peak =
            entry_bytes * triangle + (entry_bytes * (2.0 + 1.0 / ranks as f64) * block_column).max(square).max(rows);
        // A rank receives the block columns' tiles that are not its own, but for those it stores transposed.
        let tile_traffic = (if_so(demand.has_lambda, entry_bytes) + if_so(demand.local_law, 4.0)) * n * n * foreign;
        MatrixCost {
            memory: peak + if_so(demand.coupling_products == Products::Many, self.bytes) + whole_vectors,
            traffic: traffic + tile_traffic,
            checkpoint: (entry_bytes + if_so(demand.local_law, 4.0)) * n * (n + 1.0) / 2.0,
            draw_flops: 0.0,
            resolvent_flops: if_so(demand.has_lambda, n.powi(3)),
            product_flops: 2.0 * n * n,
            square_flops: if_so(demand.local_law, n.powi(3)),
        }
    }
}

/// The share of evenly spread data that is on the other ranks.
pub fn foreign_share(ranks: usize) -> f64 {
    (ranks - 1) as f64 / ranks as f64
}
