//! The memory and the work of one sample of VAMP.

use crate::job::overlap::matrices::MatrixChoice;
use crate::job::overlap::passing;
use crate::job::overlap::spec::OverlapSpec;
use crate::model::Model;
use crate::model::design::Basis;
use crate::operator::Shape;
use crate::operator::eigen::Eigendecomposition;
use crate::parallel::collective_messages;
use crate::runner::{Cost, MemorySaving, Phase};

/// The vectors that the loop holds for each site, with the signal and the side channel.
const SITE_VECTORS: f64 = 7.0;
/// Those that the stored estimate adds, and the matrix step of a spike.
const ESTIMATE_VECTORS: f64 = 3.0;
const SPIKE_VECTORS: f64 = 9.0;
/// Those that a design adds for each site and for each row, and a channel that is not linear for each row.
const DESIGN_VECTORS: f64 = 2.0;
const ROW_VECTORS: f64 = 4.0;
const LABEL_VECTORS: f64 = 7.0;
/// Those of a cosine transform, whose convolution is complex and four times as long at most.
const COSINE_VECTORS: f64 = 15.0;
/// The sums over all ranks in a step.
const SUMS_PER_STEP: f64 = 8.0;
/// What a site or a row takes in a step, beside the products.
const FLOPS_PER_ENTRY: f64 = 200.0;
/// Of conjugate gradients, typically.
const PRODUCTS_PER_SOLVE: f64 = 30.0;

/// Those of the Gram matrix, and of its reduction at the speed of a matrix product.
pub fn factor_flops(Shape { rows, columns }: Shape) -> f64 {
    let (short, long) = (rows.min(columns) as f64, rows.max(columns) as f64);
    short * short * (long + 0.4 * Eigendecomposition::FLOPS * short)
}

/// The bytes on the fullest rank and the flops of a step, for a stored design.
fn stored(shape: Shape, is_iterative: bool, ranks: f64) -> (f64, f64) {
    let (entries, short) = (shape.rows as f64 * shape.columns as f64, shape.rows.min(shape.columns) as f64);
    let solver = if is_iterative { 0.0 } else { (4.0 + Eigendecomposition::BYTES) * short * short };
    let products = if is_iterative { 2.0 * PRODUCTS_PER_SOLVE } else { 4.0 };
    (8.0 * entries / ranks + solver + 8.0 * 16.0 * short, 2.0 * products * entries)
}

/// The same for a transform of this length, which is applied twice in each of so many `steps`.
fn transform(basis: Basis, length: f64, steps: f64, ranks: f64) -> (f64, f64) {
    let reflectors = length.min(2.0 * steps + 4.0);
    let (vectors, flops) = match basis {
        Basis::Hadamard => (0.5, 2.0 * length.log2()),
        Basis::Cosine => (COSINE_VECTORS, 60.0 * length.log2()),
        Basis::Haar => (2.0 * reflectors, 10.0 * reflectors),
    };
    (8.0 * vectors * length / ranks, flops * length)
}

/// The bytes on the fullest rank and the flops that a structured design adds to any other method, or to the theory alone.
pub fn of_design(spec: &OverlapSpec, model: &Model, matrix: &MatrixChoice, n: usize, ranks: usize) -> (f64, f64) {
    let shape = || model.design_shapes(n)[0];
    match *matrix {
        MatrixChoice::DesignFile(_) => {
            let is_factored = spec.needs_design_spectrum() && !spec.design.is_iterative(shape());
            (stored(shape(), !is_factored, ranks as f64).0, if is_factored { factor_flops(shape()) } else { 0.0 })
        }
        // Each rank forms every row by two transforms.
        MatrixChoice::Fast { basis, .. } if !spec.sampling.theory_only => {
            let rows = shape().rows as f64;
            let (left, right) = (transform(basis.left(), rows, rows, 1.0), transform(basis, n as f64, rows, 1.0));
            (left.0 + right.0, 0.5 * ranks as f64 * rows * (left.1 + right.1))
        }
        _ => (0.0, 0.0),
    }
}

pub fn cost(spec: &OverlapSpec, model: &Model, matrix: &MatrixChoice, n: usize, ranks: usize) -> Cost {
    let (steps, sites, group) = (passing::steps(&spec.amp) as f64, n as f64, ranks as f64);
    let whole_instance = if spec.instance.is_some() { 8.0 * model.instance_entries(n) } else { 0.0 };
    let site_vectors = SITE_VECTORS + if spec.stores_estimate() { ESTIMATE_VECTORS } else { 0.0 };
    if let MatrixChoice::Noise(plan) = matrix {
        let Cost { memory, flops, traffic, messages, .. } = plan.cost(ranks, site_vectors + SPIKE_VECTORS);
        let flops = flops + steps * sites * (FLOPS_PER_ENTRY + 40.0 * spec.noise.degree as f64);
        return Cost { memory, flops, traffic, messages, ..Cost::default() };
    }
    let Some(&shape) = model.design_shapes(n).first() else {
        let (memory, products) =
            (whole_instance + 16.0 * sites * sites / group + 1e8, steps * spec.noise.degree as f64);
        return Cost {
            memory,
            flops: 2.0 * products * sites * sites,
            traffic: 16.0 * products * sites,
            ..Cost::default()
        };
    };
    let (rows, is_linear) = (shape.rows as f64, model.layer(0).channel.properties().linear);
    let row_vectors = ROW_VECTORS + if is_linear { 0.0 } else { LABEL_VECTORS };
    let vectors = 8.0 * ((site_vectors + DESIGN_VECTORS) * sites + row_vectors * rows) / group + whole_instance;
    let (mut phases, mut savings, mut setup) = (Vec::new(), Vec::new(), 0.0);
    let (memory, step_flops) = if let MatrixChoice::Fast { basis, .. } = *matrix {
        let has_left = shape.rows > n || !is_linear;
        // Saving the design takes a product for each row.
        let steps = steps + if spec.save_instance { rows } else { 0.0 };
        let left = if has_left { transform(basis.left(), rows, steps, group) } else { (0.0, 0.0) };
        let right = transform(basis, sites, steps, group);
        (left.0 + right.0, left.1 + right.1)
    } else {
        let is_iterative = spec.design.is_iterative(shape);
        if !is_iterative {
            setup = factor_flops(shape);
            phases.push(Phase::new("factor", setup));
            let memory = vectors + stored(shape, true, group).0;
            savings.push(MemorySaving { flags: "--resolvent iterative", memory, shared_memory: 0.0 });
        }
        // The first sample of a file stays, beside the one that runs.
        let copies = if spec.instance.is_some() && spec.sampling.samples > 1 { 2.0 } else { 1.0 };
        let (memory, flops) = stored(shape, is_iterative, group);
        (copies * memory, flops)
    };
    Cost {
        memory: vectors + memory,
        flops: setup + steps * (step_flops + FLOPS_PER_ENTRY * (sites + rows)),
        traffic: if ranks > 1 { steps * 8.0 * 4.0 * (sites + rows) / group } else { 0.0 },
        messages: steps * SUMS_PER_STEP * collective_messages(ranks),
        phases,
        savings,
        ..Cost::default()
    }
}
