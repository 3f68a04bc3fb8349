//! A whole instance of a planted model, held on one rank.

use super::draw::{PlantedLayer, PlantedTensor};
use super::planted::{Layer, Model};
use super::side::{SideChannel, SideData};
use crate::random::Key;
use ndarray::ArrayView2;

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

/// The side channel of each studied block.
pub fn draw_sides(model: &Model, side: &SideChannel, n: usize, key: Key, signal: &[Vec<f64>]) -> Vec<SideData> {
    let draw = |block| SideData::draw(key, block, side.lambda(key, block, model.components(), n), &signal[block]);
    model.studied().map(draw).collect()
}

impl Instance {
    pub fn draw(model: &Model, side: &SideChannel, n: usize, key: Key) -> Self {
        let mut designs = Vec::new();
        let mut instance = Self::draw_vectors(model, side, n, key, |layer| {
            designs.push(vec![0.0; layer.shape.rows * layer.shape.columns]);
            layer.draw_rows(0, &mut designs[layer.index])
        });
        if let Some((shape, tensor)) = model.tensor_shape(n).zip(instance.planted_tensor(model, key)) {
            let mut entries = Vec::with_capacity(model.observed_entries(n) as usize);
            for fibre in shape.prefixes(shape.lengths.len() - 1, 0) {
                let (start, first) = (entries.len(), shape.first_after(&fibre, 0));
                entries.resize(start + shape.columns() - first, 0.0);
                tensor.draw_fibre(&fibre, first, &mut entries[start..]);
            }
            instance.observations = entries;
        }
        Self { designs, ..instance }
    }

    /// An instance without its designs and its tensor, which the caller keeps in a layout of its own.
    /// `draw_layer` is given each layer in turn, and returns all its outputs.
    pub fn draw_vectors(
        model: &Model,
        side: &SideChannel,
        n: usize,
        key: Key,
        mut draw_layer: impl FnMut(&PlantedLayer) -> Vec<f64>,
    ) -> Self {
        let rows = model.rows(n);
        let mut signal: Vec<_> =
            model.priors.iter().enumerate().map(|(block, prior)| prior.draw(key, block, rows[block])).collect();
        let components = model.components();
        for (index, (layer, shape)) in model.layers().zip(model.design_shapes(n)).enumerate() {
            let layer = PlantedLayer { key, index, channel: &layer.channel, shape, input: &signal[index], components };
            signal.push(draw_layer(&layer));
        }
        let observations = signal.split_off(rows.len()).concat();
        let sides = draw_sides(model, side, n, key, &signal);
        Self { n, signal: Some(signal), designs: Vec::new(), observations, sides }
    }

    /// Each layer's θ as a matrix.
    pub fn design_matrices(&self, model: &Model) -> Vec<ArrayView2<'_, f64>> {
        let shaped = self.designs.iter().zip(model.design_shapes(self.n));
        shaped
            .map(|(values, shape)| ArrayView2::from_shape((shape.rows, shape.columns), values).expect("a whole θ"))
            .collect()
    }

    /// The tensor that the signal gives, if there is a signal and the model observes a tensor.
    pub fn planted_tensor(&self, model: &Model, key: Key) -> Option<PlantedTensor<'_>> {
        let tensor = model.tensor()?;
        let factors = tensor.on_axes(self.signal.as_ref()?).map(Vec::as_slice).collect();
        Some(PlantedTensor { key, factors, components: model.components(), strength: tensor.strength(self.n) })
    }

    /// Refuses labels that the model's channel cannot give.
    pub fn check_labels(&self, model: &Model) -> Result<(), String> {
        let Some(Layer { channel, .. }) = model.output() else { return Ok(()) };
        channel.check_labels(&self.observations, channel.width(model.components()))
    }
}
