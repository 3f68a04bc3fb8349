//! A whole instance of a planted model, held on one rank.

use super::draw::{Spike, design_rows, layer_outputs};
use super::planted::{Model, Top, rows_at, spike_strength};
use super::side::{SideChannel, SideData};
use crate::random::Key;

/// All arrays are row-major.
#[derive(Clone, Debug)]
pub struct Instance {
    pub n: usize,
    /// Every block, unless the data are a user's and came without them.
    pub signal: Option<Vec<Vec<f64>>>,
    /// θ of each layer.
    pub designs: Vec<Vec<f64>>,
    /// The last layer's outputs, a whole non-symmetric tensor, or the entries of a symmetric one
    /// at i₁ ≤ … ≤ iₚ in lexicographic order.
    pub observations: Vec<f64>,
    /// One per studied block.
    pub sides: Vec<SideData>,
}

/// The number of tuples i₁ ≤ … ≤ iₚ below n.
pub fn sorted_tuples(n: usize, order: usize) -> f64 {
    (0..order).fold(1.0, |count, j| count * (n as f64 + j as f64) / (j + 1) as f64)
}

/// Appends the entries whose indices begin with `prefix`, in lexicographic order.
fn append_entries(spike: &Spike, symmetric: bool, prefix: &mut Vec<usize>, out: &mut Vec<f64>) {
    let first = prefix.last().copied().filter(|_| symmetric).unwrap_or(0);
    let rows = spike.factors[prefix.len()].len() / spike.rank;
    if prefix.len() + 1 == spike.factors.len() {
        let start = out.len();
        out.resize(start + rows - first, 0.0);
        return spike.run(prefix, first, &mut out[start..]);
    }
    for index in first..rows {
        prefix.push(index);
        append_entries(spike, symmetric, prefix, out);
        prefix.pop();
    }
}

fn tensor(spike: &Spike, symmetric: bool, entries: usize) -> Vec<f64> {
    let mut observations = Vec::with_capacity(entries);
    append_entries(spike, symmetric, &mut Vec::new(), &mut observations);
    observations
}

/// The side channel of each studied block.
pub fn draw_sides(model: &Model, side: &SideChannel, n: usize, key: Key, signal: &[Vec<f64>]) -> Vec<SideData> {
    let draw = |block| SideData::draw(key, block, side.lambda(key, block, model.rank(), n), &signal[block]);
    model.studied().map(draw).collect()
}

impl Instance {
    pub fn draw(model: &Model, side: &SideChannel, n: usize, key: Key) -> Self {
        let (rank, rows) = (model.rank(), model.rows(n));
        let mut signal: Vec<_> =
            model.priors().iter().enumerate().map(|(block, prior)| prior.draw(key, block, rows[block])).collect();
        let mut designs = Vec::new();
        let observations = match model {
            Model::Asymmetric { factors, snr } => {
                let (strength, factors) = (spike_strength(*snr, factors.len(), n), signal.iter().map(Vec::as_slice));
                tensor(&Spike { key, factors: factors.collect(), rank, strength }, false, rows.iter().product())
            }
            Model::Stack(stack) => {
                for (block, layer) in stack.layers().enumerate() {
                    let outputs = rows.get(block + 1).copied().unwrap_or_else(|| rows_at(layer.alpha, n));
                    let mut design = vec![0.0; outputs * rows[block]];
                    design_rows(key, block, rows[block], 0, &mut design);
                    signal.push(layer_outputs(key, block, layer.channel, (0, &design), &signal[block], rank));
                    designs.push(design);
                }
                match stack.top {
                    Top::Output(_) => signal.pop().expect("the last layer's outputs"),
                    Top::Spike { order, snr } => {
                        let factors = vec![signal[rows.len() - 1].as_slice(); order];
                        let spike = Spike { key, factors, rank, strength: spike_strength(snr, order, n) };
                        tensor(&spike, true, sorted_tuples(n, order) as usize)
                    }
                }
            }
        };
        let sides = draw_sides(model, side, n, key, &signal);
        Self { n, signal: Some(signal), designs, observations, sides }
    }
}
