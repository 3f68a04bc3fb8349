//! The data that a seed gives. Any rank can draw any rows by itself, and gets the same bits.

use super::channel::{Channel, NoisyRows};
use crate::operator::Shape;
use crate::random::Key;

/// Writes the entries of a layer's Gaussian θ from the `first` on, counted row by row.
pub fn gaussian_entries(key: Key, layer: usize, columns: usize, first: usize, entries: &mut [f64]) {
    key.stream("design").lane(layer).normals(first, entries);
    let scale = (columns as f64).sqrt().recip();
    entries.iter_mut().for_each(|entry| *entry *= scale);
}

/// One layer of an instance: its θ, whose entries are N(0, 1/columns), and its outputs.
pub struct PlantedLayer<'a> {
    pub key: Key,
    /// The number of the layer, and of the block that it reads.
    pub index: usize,
    pub channel: &'a Channel,
    pub shape: Shape,
    /// That whole block, row-major.
    pub input: &'a [f64],
    pub components: usize,
}

impl PlantedLayer<'_> {
    /// Fills `design` with whole rows of θ from `first_row` on, and returns their outputs, row-major.
    pub fn draw_rows(&self, first_row: usize, design: &mut [f64]) -> Vec<f64> {
        let Self { key, index, channel, input, components, shape: Shape { columns, .. } } = *self;
        gaussian_entries(key, index, columns, first_row * columns, design);
        let product = |row: &[f64], k: usize| -> f64 {
            row.iter().zip(input[k..].iter().step_by(components)).map(|(entry, x)| entry * x).sum()
        };
        let z: Vec<f64> =
            design.chunks(columns).flat_map(|row| (0..components).map(move |k| product(row, k))).collect();
        channel.observe(&z, components, Some(NoisyRows { key, layer: index, first_row }))
    }
}

/// The observed tensor of an instance, with the block that each axis has as its factor.
pub struct PlantedTensor<'a> {
    pub key: Key,
    /// Row-major, with `components` columns.
    pub factors: Vec<&'a [f64]>,
    pub components: usize,
    pub strength: f64,
}

impl PlantedTensor<'_> {
    /// Fills `out` with y[`prefix`…, j] from j = `first` on.
    pub fn draw_fibre(&self, prefix: &[usize], first: usize, out: &mut [f64]) {
        let rows = self.factors.iter().map(|factor| factor.len() / self.components);
        let lane = prefix.iter().zip(rows).fold(0, |lane, (index, rows)| lane * rows + index);
        self.key.stream("tensor noise").lane(lane).normals(first, out);
        self.add_signal(prefix, first, out);
    }

    /// Adds to `out` what those entries would be without noise.
    pub fn add_signal(&self, prefix: &[usize], first: usize, out: &mut [f64]) {
        let components = self.components;
        let leading = || prefix.iter().zip(&self.factors);
        for k in 0..components {
            let weight =
                leading().fold(self.strength, |product, (index, factor)| product * factor[index * components + k]);
            let last = self.factors[prefix.len()].chunks_exact(components).skip(first);
            out.iter_mut().zip(last).for_each(|(y, row)| *y += weight * row[k]);
        }
    }
}
