//! An instance with its matrices dealt to the ranks. Every rank holds the n×K arrays whole.

use super::panels::{HEIGHT, LANES, RowPanel, RowPanels};
use crate::model::instance::Instance;
use crate::model::planted::{DesignShape, Model, sorted_tuples};
use crate::model::side::SideChannel;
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
    pub designs: Vec<RowPanels>,
    /// The observed layer's outputs, row-major.
    pub labels: Vec<f64>,
    /// A symmetric tensor is kept at i₁ < … < iₚ only.
    pub tensor: Option<RowPanels>,
}

/// The lengths of a tensor's axes.
struct TensorShape {
    lengths: Vec<usize>,
    symmetric: bool,
}

impl TensorShape {
    fn of(model: &Model, n: usize) -> Option<Self> {
        let tensor = model.tensor()?;
        Some(Self { lengths: tensor.on_axes(&model.rows(n)).copied().collect(), symmetric: tensor.symmetric })
    }

    /// Where the index after `prefix` starts.
    fn first_after(&self, prefix: &[usize]) -> usize {
        prefix.last().filter(|_| self.symmetric).map_or(0, |last| last + 1)
    }

    /// The panels whose indices begin with `prefix`.
    fn panels(&self, prefix: Vec<usize>) -> Box<dyn Iterator<Item = RowPanel> + '_> {
        let indices = self.first_after(&prefix)..self.lengths[prefix.len()];
        if prefix.len() + 2 == self.lengths.len() {
            return Box::new(RowPanel::over(&prefix, indices, self.symmetric).collect::<Vec<_>>().into_iter());
        }
        Box::new(indices.flat_map(move |index| self.panels([&prefix[..], &[index]].concat())))
    }

    /// `fill` writes the entries of a fibre from a given index on.
    fn deal(&self, comm: &Comm, fill: impl Fn(&[usize], usize, &mut [f64]) + Sync) -> RowPanels {
        RowPanels::new(self.panels(Vec::new()), self.lengths[self.lengths.len() - 1], comm, |panel, row, out| {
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

/// This rank's rows of a θ, each of which `fill` writes.
fn deal_design(shape: DesignShape, comm: &Comm, fill: impl Fn(usize, &mut [f64]) + Sync) -> RowPanels {
    RowPanels::new(RowPanel::over(&[], 0..shape.rows, false), shape.columns, comm, |_, row, out| fill(row, out))
}

/// Upper bounds on the values that the panels of all ranks hold, and on the rows that they have.
pub fn extent(model: &Model, n: usize) -> (f64, f64) {
    let padded = |length: usize| (length + HEIGHT.max(LANES) - 1) as f64;
    let designs = model
        .design_shapes(n)
        .into_iter()
        .map(|DesignShape { rows, columns }| (padded(rows) * padded(columns), padded(rows)));
    let tensor = TensorShape::of(model, n).map(|TensorShape { lengths, symmetric }| {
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
    /// Takes all but the matrices from `instance`.
    fn new(model: &Model, instance: Instance, designs: Vec<RowPanels>, tensor: Option<RowPanels>) -> Self {
        let Instance { n, signal, observations, sides, .. } = instance;
        let (rank, rows) = (model.components(), model.rows(n));
        let block = |values: Vec<f64>| Array2::from_shape_vec((values.len() / rank, rank), values).expect("whole rows");
        let mut side_precisions = vec![Matrix::zeros((rank, rank)); rows.len()];
        let mut side_fields: Vec<_> = rows.iter().map(|&rows| Array2::zeros((rows, rank))).collect();
        for (studied, side) in model.studied().zip(sides) {
            (side_precisions[studied], side_fields[studied]) = (side.lambda.clone(), block(side.field()));
        }
        let signal = signal.map(|blocks| blocks.into_iter().map(block).collect());
        let labels = if tensor.is_some() { Vec::new() } else { observations };
        Self { n, signal, side_precisions, side_fields, designs, labels, tensor }
    }

    /// The instance of [`Instance::draw`], of which each rank draws its own rows only. Collective.
    pub fn draw(model: &Model, side: &SideChannel, n: usize, key: Key, comm: &Comm) -> Self {
        let mut designs = Vec::new();
        let instance = Instance::draw_vectors(model, side, n, key, |layer| {
            let width = layer.channel.width(layer.components);
            let outputs = Mutex::new(vec![0.0; layer.shape.rows * width]);
            designs.push(deal_design(layer.shape, comm, |row, out| {
                let values = layer.draw_rows(row, out);
                outputs.lock().expect("no thread panics")[row * width..][..width].copy_from_slice(&values);
            }));
            let mut outputs = outputs.into_inner().expect("no thread panics");
            comm.sum_each(&mut outputs);
            outputs
        });
        let tensor = TensorShape::of(model, n)
            .zip(instance.planted_tensor(model, key))
            .map(|(shape, tensor)| shape.deal(comm, |fibre, first, out| tensor.draw_fibre(fibre, first, out)));
        Self::new(model, instance, designs, tensor)
    }

    /// Takes this rank's rows from a whole instance. Not collective.
    pub fn deal(model: &Model, mut instance: Instance, comm: &Comm) -> Self {
        let design = |(values, shape): (Vec<f64>, DesignShape)| {
            deal_design(shape, comm, |row, out| out.copy_from_slice(&values[row * shape.columns..][..shape.columns]))
        };
        let designs = instance.designs.drain(..).zip(model.design_shapes(instance.n)).map(design).collect();
        let tensor = TensorShape::of(model, instance.n).map(|shape| {
            shape.deal(comm, |fibre, first, out| {
                out.copy_from_slice(&instance.observations[shape.position(fibre, first)..][..out.len()])
            })
        });
        Self::new(model, instance, designs, tensor)
    }

    /// Whether no side channel singles out one of the signal's symmetric copies.
    pub fn has_no_side_channel(&self) -> bool {
        self.side_precisions.iter().flatten().all(|&entry| entry == 0.0)
    }
}
