//! What a job asks of a sample, and what that costs for the two kinds of matrix.

use crate::operator::Blocks;
use crate::operator::conjugate_gradient::REMEMBERED;
use crate::operator::dense::{Precision, WithShortForm};
use crate::operator::lanczos::usual_steps;
use crate::parallel::{collective_messages, threads};

/// Products with J in a typical iterative solve. The true number depends on λ.
const PRODUCTS_PER_SOLVE: f64 = 30.0;

/// The sums over all ranks that go with a product, in a step of any iteration or solver.
const SUMS_PER_STEP: f64 = 2.0;
/// Those of a dense sample beside its panels and products, most of them for the largest entries of M².
const SUMS_PER_SAMPLE: f64 = 80.0;
/// Roughly what drawing an entry is worth.
pub const FLOPS_TO_DRAW: f64 = 30.0;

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
    /// The job does without M.
    Unused,
}

impl ResolventMethod {
    /// The bytes of an entry of M, if M is stored.
    pub fn entry_bytes(self) -> Option<f64> {
        match self {
            Self::Dense => Some(8.0),
            Self::DenseSingle => Some(4.0),
            Self::Iterative { .. } | Self::Unused => None,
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

    /// Of so many products with J, which is stored for them, and nothing else.
    pub fn of_products(products: usize) -> Self {
        let without_resolvent = Self::new(ResolventMethod::Unused, products);
        Self { has_lambda: false, local_law: false, coupling_products: Products::Many, ..without_resolvent }
    }

    /// With those that an iterative resolvent takes.
    pub fn products_with_j(self) -> Products {
        if matches!(self.method, ResolventMethod::Iterative { .. }) { Products::Many } else { self.coupling_products }
    }
}

/// Bytes are those of the fullest rank; flops are summed over the ranks.
#[derive(Clone, Copy, Debug, Default)]
pub struct MatrixCost {
    pub memory: f64,
    /// The part of it that the ranks of a node share.
    pub shared_memory: f64,
    pub traffic: f64,
    /// The part of it that crosses the network once a node.
    pub node_traffic: f64,
    /// That a rank sends or receives one after another.
    pub messages: f64,
    /// The most that J, M and M² add to a checkpoint, over all ranks.
    pub checkpoint: f64,
    pub draw_flops: f64,
    pub resolvent_flops: f64,
    /// Of one product with M.
    pub product_flops: f64,
    pub square_flops: f64,
}

impl MatrixCost {
    /// Of holding J as a dense matrix, and inverting a copy of it so many times.
    pub fn of_inversions(n: usize, ranks: usize, inversions: usize) -> Self {
        let demand = Demand::new(ResolventMethod::Dense, 0);
        let demand = Demand { coupling_products: Products::Many, local_law: false, ..demand };
        let (one, times) = (StoredProduct::dense(n, ranks).sample_cost(n, ranks, demand), inversions as f64);
        Self {
            // One inverse may exist in both precisions for a moment.
            memory: one.memory + 4.0 * Blocks::new(n, ranks, 0).entries_per_rank(),
            traffic: times * one.traffic,
            node_traffic: times * one.node_traffic,
            messages: times * one.messages,
            resolvent_flops: times * one.resolvent_flops,
            ..one
        }
    }

    /// Of so many inversions at a complex z, one after another, with entries whose parts have so many bytes.
    pub fn of_complex_inversions(n: usize, ranks: usize, inversions: usize, part_bytes: f64) -> Self {
        let (blocks, size, times) = (Blocks::new(n, ranks, 0), n as f64, inversions as f64);
        let width = blocks.panel_width_for(2);
        let panel = part_bytes * size * width as f64;
        // Two panels of two parts, and this rank's rows of three left factors.
        let shared_memory = 4.0 * panel;
        let traffic = times * 2.0 * part_bytes * size * size * foreign_share(ranks);
        let panel_messages = 2.0 * panel_messages(blocks, width, ranks);
        Self {
            memory: 2.0 * part_bytes * blocks.entries_per_rank() + shared_memory + 3.0 * panel / ranks as f64,
            shared_memory,
            traffic,
            node_traffic: traffic,
            messages: times * (panel_messages + SUMS_PER_SAMPLE * collective_messages(ranks)),
            checkpoint: part_bytes * size * (size + 1.0),
            resolvent_flops: times * 3.0 * size.powi(3),
            ..Self::default()
        }
    }
}

/// One product with a J that is a fast transform, and so has a resolvent at the same cost.
pub struct FastProduct {
    pub vectors_held: f64,
    /// Vectors that go through a transpose among the ranks.
    pub vectors_moved: f64,
    /// Of one strip of that transpose, and how many of that size each thread holds.
    pub strip_bytes: f64,
    pub strips_held: f64,
    /// Over all ranks, beside those of the step that it belongs to.
    pub sums: f64,
    pub flops: f64,
}

impl FastProduct {
    /// How many the demand takes.
    pub fn count(n: usize, demand: Demand) -> f64 {
        demand.products as f64 + if demand.visits_rows { n as f64 } else { 0.0 }
    }

    pub fn sample_cost(&self, n: usize, ranks: usize, demand: Demand) -> MatrixCost {
        let vector = 8.0 * n as f64 / ranks as f64;
        let strips = (threads::count() as f64 * self.strip_bytes).min(self.vectors_moved * vector / 2.0);
        // In each round of a transpose, a rank gets a part of its strip from every other.
        let transposes =
            (self.vectors_moved * vector / self.strip_bytes.max(1.0)).max(self.vectors_moved) * (ranks - 1) as f64;
        MatrixCost {
            memory: self.vectors_held * vector + (self.strips_held + foreign_share(ranks)) * strips,
            traffic: Self::count(n, demand) * self.vectors_moved * vector * foreign_share(ranks),
            messages: Self::count(n, demand) * (transposes + (self.sums + SUMS_PER_STEP) * collective_messages(ranks)),
            product_flops: self.flops,
            ..MatrixCost::default()
        }
    }
}

/// One product with a J that is given entry by entry, in the form that is stored for many products.
pub struct StoredProduct {
    /// On the fullest rank.
    pub bytes: f64,
    /// Those of its rough form, which only solves use.
    pub rough_bytes: f64,
    pub flops: f64,
    pub exchange: Exchange,
    /// Whether J may be so regular that very many entries of M² tie for the largest, which takes a square in double precision.
    pub may_tie: bool,
}

/// What a product needs of the other ranks.
#[derive(Clone, Copy)]
pub enum Exchange {
    /// It gathers x and sums y, both whole.
    WholeVectors,
    /// It fetches at most so many entries of x.
    Halo(f64),
}

impl Exchange {
    /// Of so many products, with the sums that go with them.
    fn cost(self, products: f64, n: f64, ranks: usize) -> MatrixCost {
        let (sums, foreign) = (products * SUMS_PER_STEP * collective_messages(ranks), foreign_share(ranks));
        match self {
            Self::WholeVectors => {
                let traffic = products * 2.0 * 8.0 * n * foreign;
                let messages = sums + products * 2.0 * collective_messages(ranks);
                MatrixCost { memory: 3.0 * 8.0 * n, traffic, node_traffic: traffic, messages, ..MatrixCost::default() }
            }
            Self::Halo(entries) => {
                let entries = entries.min(n) * foreign;
                let messages = sums + products * entries.min((ranks - 1) as f64);
                MatrixCost {
                    memory: 4.0 * 8.0 * entries,
                    traffic: products * 8.0 * entries,
                    messages,
                    ..MatrixCost::default()
                }
            }
        }
    }
}

fn if_so(condition: bool, amount: f64) -> f64 {
    if condition { amount } else { 0.0 }
}

/// Those of one pass through all panels of this width. A panel takes two barriers of a node, and a broadcast
/// and a gather for each block that it reaches into.
fn panel_messages(blocks: Blocks, width: usize, ranks: usize) -> f64 {
    let panels = blocks.n.div_ceil(width) as f64;
    2.0 * (panels + panels.max(blocks.count() as f64)) * collective_messages(ranks)
}

impl StoredProduct {
    /// A sparse matrix exists so many times over while it is dealt to the ranks of its sites.
    pub const COPIES_WHILE_DEALT: f64 = 3.0;

    /// With so many `entries` in the lower triangle.
    pub fn sparse(n: usize, entries: f64, ranks: usize) -> Self {
        Self {
            // Both triangles, with a column and a value for each entry, and the start of each row.
            bytes: (32.0 * entries + 8.0 * n as f64) / ranks as f64,
            rough_bytes: 0.0,
            flops: 4.0 * entries,
            exchange: Exchange::Halo(2.0 * entries / ranks as f64),
            may_tie: true,
        }
    }

    pub fn dense(n: usize, ranks: usize) -> Self {
        let entries = Blocks::new(n, ranks, 0).entries_per_rank();
        Self {
            bytes: 8.0 * entries,
            rough_bytes: WithShortForm::extra_bytes(n) * entries,
            flops: 2.0 * (n as f64).powi(2),
            exchange: Exchange::WholeVectors,
            may_tie: false,
        }
    }

    pub fn sample_cost(&self, n: usize, ranks: usize, demand: Demand) -> MatrixCost {
        let blocks = Blocks::new(n, ranks, 0);
        let products = demand.products as f64 + if_so(demand.local_law, usual_steps(n) as f64);
        // Visiting the rows takes J as a dense matrix.
        let rows =
            if_so(demand.visits_rows, 8.0 * (blocks.entries_per_rank() + 2.0 * n as f64 * blocks.panel_width() as f64));
        match demand.method.entry_bytes() {
            Some(entry_bytes) => self.with_stored_resolvent(blocks, ranks, demand, entry_bytes, products, rows),
            None => {
                let (n, per_product) = (n as f64, if demand.has_lambda { PRODUCTS_PER_SOLVE } else { 1.0 });
                let warm_start = if_so(demand.has_lambda, (2 * REMEMBERED.min(demand.products)) as f64 * 8.0 * n);
                let solver = if_so(demand.has_lambda, self.rough_bytes + (warm_start + 6.0 * 8.0 * n) / ranks as f64);
                let exchanges = self.exchange.cost(products * per_product, n, ranks);
                let is_stored = demand.method != ResolventMethod::Unused || demand.coupling_products == Products::Many;
                MatrixCost {
                    memory: if_so(is_stored, self.bytes) + rows + solver + exchanges.memory,
                    checkpoint: warm_start,
                    product_flops: self.flops * per_product,
                    ..exchanges
                }
            }
        }
    }

    fn with_stored_resolvent(
        &self,
        blocks: Blocks,
        ranks: usize,
        demand: Demand,
        entry_bytes: f64,
        products: f64,
        row_bytes: f64,
    ) -> MatrixCost {
        let (n, triangle) = (blocks.n as f64, blocks.entries_per_rank());
        let (panel, gram_panel) = (n * blocks.panel_width() as f64, n * blocks.gram_width() as f64);
        let square_bytes = if_so(demand.local_law, if self.may_tie { 8.0 } else { 4.0 });
        // The inversion has two panels and its own rows of a third, and the square has two and its sums.
        let shared_memory = 2.0 * (entry_bytes * panel).max(square_bytes * gram_panel);
        let working = (entry_bytes * panel / ranks as f64).max(square_bytes * triangle).max(row_bytes);
        let exchanges = Exchange::WholeVectors.cost(products, n, ranks);
        let precision = Precision::usual(blocks.n);
        let panel_bytes = if_so(demand.has_lambda, entry_bytes) + if_so(demand.local_law, precision.entry_bytes());
        let traffic = exchanges.traffic + panel_bytes * n * n * foreign_share(ranks);
        MatrixCost {
            memory: entry_bytes * triangle
                + working
                + shared_memory
                + if_so(demand.coupling_products == Products::Many, self.bytes)
                + exchanges.memory,
            shared_memory,
            traffic,
            node_traffic: traffic,
            messages: exchanges.messages
                + SUMS_PER_SAMPLE * collective_messages(ranks)
                + if_so(demand.has_lambda, panel_messages(blocks, blocks.panel_width(), ranks))
                + if_so(demand.local_law, panel_messages(blocks, blocks.gram_width(), ranks)),
            checkpoint: (entry_bytes + square_bytes) * n * (n + 1.0) / 2.0,
            draw_flops: 0.0,
            resolvent_flops: if_so(demand.has_lambda, n.powi(3)),
            product_flops: 2.0 * n * n,
            square_flops: if_so(demand.local_law, n.powi(3)),
        }
    }
}

/// The share of evenly spread data that is on the other ranks.
fn foreign_share(ranks: usize) -> f64 {
    (ranks - 1) as f64 / ranks as f64
}
