//! The data that a seed gives. Any rank can draw any rows by itself, and gets the same bits.

use super::channel::Channel;
use crate::random::Key;

/// Fills `out` with whole rows of θ from `first_row` on. `layer` reads the block of that number,
/// which has `columns` rows; the entries are N(0, 1/`columns`).
pub fn design_rows(key: Key, layer: usize, columns: usize, first_row: usize, out: &mut [f64]) {
    key.stream("design").lane(layer).normals(first_row * columns, out);
    let scale = (columns as f64).sqrt().recip();
    out.iter_mut().for_each(|entry| *entry *= scale);
}

/// The outputs, row-major, of those rows of a layer that `design` holds from `first_row` on.
/// `input` is the whole block that the layer reads, with `rank` columns.
pub fn layer_outputs(
    key: Key,
    layer: usize,
    channel: Channel,
    (first_row, design): (usize, &[f64]),
    input: &[f64],
    rank: usize,
) -> Vec<f64> {
    let (columns, width) = (input.len() / rank, channel.width(rank));
    let mut outputs = vec![0.0; design.len() / columns * width];
    key.stream("channel noise").lane(layer).normals(first_row * width, &mut outputs);
    let mut z = vec![0.0; rank];
    for (row, output) in design.chunks(columns).zip(outputs.chunks_mut(width)) {
        for (k, z) in z.iter_mut().enumerate() {
            *z = row.iter().zip(input[k..].iter().step_by(rank)).map(|(entry, x)| entry * x).sum();
        }
        channel.emit(&z, output);
    }
    outputs
}

/// The observed tensor y = `strength`·Σₖ Πₐ Xᵃ[iₐ, k] + N(0, 1).
///
/// A symmetric tensor has its signal as every factor, and is observed at i₁ ≤ … ≤ iₚ only.
pub struct Spike<'a> {
    pub key: Key,
    /// Row-major, with `rank` columns.
    pub factors: Vec<&'a [f64]>,
    pub rank: usize,
    pub strength: f64,
}

impl Spike<'_> {
    /// Fills `out` with y[`prefix`…, j] from j = `first` on.
    pub fn run(&self, prefix: &[usize], first: usize, out: &mut [f64]) {
        let rank = self.rank;
        let leading = || prefix.iter().zip(&self.factors);
        let lane = leading().fold(0, |lane, (index, factor)| lane * (factor.len() / rank) + index);
        self.key.stream("tensor noise").lane(lane).normals(first, out);
        for k in 0..rank {
            let weight = leading().fold(self.strength, |product, (index, factor)| product * factor[index * rank + k]);
            let last = self.factors[prefix.len()].chunks_exact(rank).skip(first);
            out.iter_mut().zip(last).for_each(|(y, row)| *y += weight * row[k]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::prior::Prior;
    use std::ops::Range;

    const KEY: Key = Key { seed: 3, sample: 1 };

    #[test]
    fn rows_drawn_apart_are_those_of_the_whole() {
        let (n, signal) = (21, Prior::gaussian(2).draw(KEY, 0, 21));
        let spike = Spike { key: KEY, factors: vec![&signal; 2], rank: 2, strength: 0.3 };
        let draw = |rows: Range<usize>| {
            let (mut run, mut design) = (vec![0.0; rows.len()], vec![0.0; rows.len() * n]);
            spike.run(&[0], rows.start, &mut run);
            design_rows(KEY, 1, n, rows.start, &mut design);
            let channel = Channel::Linear { snr: 2.0, noise: 0.5 };
            (run, layer_outputs(KEY, 1, channel, (rows.start, &design), &signal, 2))
        };
        let (run, outputs) = draw(0..n);
        for rows in [0..5, 5..5, 5..18, 18..21] {
            let wanted = (run[rows.clone()].to_vec(), outputs[rows.start * 2..rows.end * 2].to_vec());
            assert_eq!(draw(rows), wanted);
        }
    }
}
