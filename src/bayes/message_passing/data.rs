//! An instance with its matrices dealt to the ranks. Every rank holds the n×K arrays whole.

use super::panels::{HEIGHT, LANES, Panel, Panels};
use crate::model::draw::{Spike, design_rows, layer_outputs};
use crate::model::instance::{Instance, draw_sides, sorted_tuples};
use crate::model::planted::{Model, Stack, Top, rows_at, spike_strength};
use crate::model::side::{SideChannel, SideData};
use crate::numeric::small::Matrix;
use crate::parallel::Comm;
use crate::random::Key;
use ndarray::Array2;
use std::sync::Mutex;

pub struct Data {
    pub n: usize,
    /// Every block, if they are known.
    pub signal: Option<Vec<Array2<f64>>>,
    /// Every block's λ and h = Yλ^½; zero for a block without a side channel.
    pub side_precisions: Vec<Matrix>,
    pub side_fields: Vec<Array2<f64>>,
    /// θ of each layer.
    pub designs: Vec<Panels>,
    /// The observed layer's outputs, row-major.
    pub labels: Vec<f64>,
    /// A symmetric tensor is kept at i₁ < … < iₚ only.
    pub tensor: Option<Panels>,
}

/// The lengths of a tensor's axes.
struct TensorShape {
    lengths: Vec<usize>,
    symmetric: bool,
    snr: f64,
}

impl TensorShape {
    fn of(model: &Model, n: usize) -> Option<Self> {
        match model {
            Model::Asymmetric { snr, .. } => Some(Self { lengths: model.rows(n), symmetric: false, snr: *snr }),
            Model::Stack(Stack { top: Top::Spike { order, snr }, .. }) => {
                Some(Self { lengths: vec![n; *order], symmetric: true, snr: *snr })
            }
            Model::Stack(_) => None,
        }
    }

    /// Where the index after `prefix` starts.
    fn first_after(&self, prefix: &[usize]) -> usize {
        prefix.last().filter(|_| self.symmetric).map_or(0, |last| last + 1)
    }

    /// The panels whose indices begin with `prefix`.
    fn panels(&self, prefix: Vec<usize>) -> Box<dyn Iterator<Item = Panel> + '_> {
        let indices = self.first_after(&prefix)..self.lengths[prefix.len()];
        if prefix.len() + 2 == self.lengths.len() {
            return Box::new(Panel::over(&prefix, indices, self.symmetric).collect::<Vec<_>>().into_iter());
        }
        Box::new(indices.flat_map(move |index| self.panels([&prefix[..], &[index]].concat())))
    }

    /// `fill` writes the entries of a fibre from a given index on.
    fn deal(&self, comm: &Comm, fill: impl Fn(&[usize], usize, &mut [f64]) + Sync) -> Panels {
        Panels::new(self.panels(Vec::new()), self.lengths[self.lengths.len() - 1], comm, |panel, row, out| {
            let fibre = [&panel.prefix[..], &[row]].concat();
            let first = self.first_after(&fibre);
            fill(&fibre, first, &mut out[first..]);
        })
    }

    /// The place of the entry (`fibre`…, `last`) among an instance's observations.
    fn position(&self, fibre: &[usize], last: usize) -> usize {
        let indices = fibre.iter().copied().chain([last]).enumerate();
        if !self.symmetric {
            return indices.fold(0, |position, (axis, index)| position * self.lengths[axis] + index);
        }
        let from =
            |index: usize, axis: usize| sorted_tuples(self.lengths[0] - index, self.lengths.len() - axis) as usize;
        indices.map(|(axis, index)| from(if axis == 0 { 0 } else { fibre[axis - 1] }, axis) - from(index, axis)).sum()
    }
}

/// The rows and columns of each layer's θ.
fn design_shapes(model: &Model, n: usize) -> Vec<(usize, usize)> {
    let (Model::Stack(stack), rows) = (model, model.rows(n)) else { return Vec::new() };
    let outputs = |block: usize, alpha| rows.get(block + 1).copied().unwrap_or_else(|| rows_at(alpha, n));
    stack.layers().enumerate().map(|(block, layer)| (outputs(block, layer.alpha), rows[block])).collect()
}

/// Upper bounds on the values that the panels of all ranks hold, and on the rows that they have.
pub fn extent(model: &Model, n: usize) -> (f64, f64) {
    let padded = |length: usize| (length + HEIGHT.max(LANES) - 1) as f64;
    let designs =
        design_shapes(model, n).into_iter().map(|(rows, columns)| (padded(rows) * padded(columns), padded(rows)));
    let tensor = TensorShape::of(model, n).map(|TensorShape { lengths, symmetric, .. }| {
        let order = lengths.len();
        if symmetric {
            return (sorted_tuples(n + HEIGHT + LANES, order), sorted_tuples(n + HEIGHT, order - 1));
        }
        let rows =
            lengths[..order - 2].iter().map(|&length| length as f64).product::<f64>() * padded(lengths[order - 2]);
        (rows * padded(lengths[order - 1]), rows)
    });
    designs.chain(tensor).fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1))
}

impl Data {
    /// All but the matrices.
    fn around(model: &Model, n: usize, signal: Option<Vec<Vec<f64>>>, sides: &[SideData]) -> Self {
        let (rank, rows) = (model.rank(), model.rows(n));
        let block = |values: Vec<f64>| Array2::from_shape_vec((values.len() / rank, rank), values).expect("whole rows");
        let mut side_precisions = vec![Matrix::zeros((rank, rank)); rows.len()];
        let mut side_fields: Vec<_> = rows.iter().map(|&rows| Array2::zeros((rows, rank))).collect();
        for (studied, side) in model.studied().zip(sides) {
            (side_precisions[studied], side_fields[studied]) = (side.lambda.clone(), block(side.field()));
        }
        let signal = signal.map(|blocks| blocks.into_iter().map(block).collect());
        Self { n, signal, side_precisions, side_fields, designs: Vec::new(), labels: Vec::new(), tensor: None }
    }

    /// The instance of [`Instance::draw`], of which each rank draws its own rows only. Collective.
    pub fn draw(model: &Model, side: &SideChannel, n: usize, key: Key, comm: &Comm) -> Self {
        let (rank, rows) = (model.rank(), model.rows(n));
        let mut signal: Vec<_> =
            model.priors().iter().enumerate().map(|(block, prior)| prior.draw(key, block, rows[block])).collect();
        let mut designs = Vec::new();
        if let Model::Stack(stack) = model {
            for (block, (layer, (outputs, columns))) in stack.layers().zip(design_shapes(model, n)).enumerate() {
                let width = layer.channel.width(rank);
                let made = Mutex::new(vec![0.0; outputs * width]);
                designs.push(Panels::new(Panel::over(&[], 0..outputs, false), columns, comm, |_, row, out| {
                    design_rows(key, block, columns, row, out);
                    let values = layer_outputs(key, block, layer.channel, (row, out), &signal[block], rank);
                    made.lock().expect("no thread panics")[row * width..][..width].copy_from_slice(&values);
                }));
                let mut made = made.into_inner().expect("no thread panics");
                comm.sum_each(&mut made);
                signal.push(made);
            }
        }
        let labels = signal.split_off(rows.len()).concat();
        let tensor = TensorShape::of(model, n).map(|shape| {
            let order = shape.lengths.len();
            let factors =
                (0..order).map(|axis| &signal[if shape.symmetric { rows.len() - 1 } else { axis }][..]).collect();
            let spike = Spike { key, factors, rank, strength: spike_strength(shape.snr, order, n) };
            shape.deal(comm, |fibre, first, out| spike.run(fibre, first, out))
        });
        let sides = draw_sides(model, side, n, key, &signal);
        Self { designs, labels, tensor, ..Self::around(model, n, Some(signal), &sides) }
    }

    /// Takes this rank's rows from a whole instance. Not collective.
    pub fn deal(model: &Model, instance: Instance, comm: &Comm) -> Self {
        let Instance { n, signal, designs, observations, sides } = instance;
        let design = |(values, (rows, columns)): (Vec<f64>, (usize, usize))| {
            let fill =
                |_: &Panel, row: usize, out: &mut [f64]| out.copy_from_slice(&values[row * columns..][..columns]);
            Panels::new(Panel::over(&[], 0..rows, false), columns, comm, fill)
        };
        let designs = designs.into_iter().zip(design_shapes(model, n)).map(design).collect();
        let tensor = TensorShape::of(model, n).map(|shape| {
            shape.deal(comm, |fibre, first, out| {
                out.copy_from_slice(&observations[shape.position(fibre, first)..][..out.len()])
            })
        });
        let labels = if tensor.is_some() { Vec::new() } else { observations };
        Self { designs, labels, tensor, ..Self::around(model, n, signal, &sides) }
    }

    /// Whether no side channel singles out one of the signal's symmetric copies.
    pub fn has_no_side_channel(&self) -> bool {
        self.side_precisions.iter().flatten().all(|&entry| entry == 0.0)
    }
}
