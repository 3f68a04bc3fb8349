//! Whether the model could have made a user's instance.
//!
//! Each statistic of the data is set against its values in simulations of the model on the user's own designs.

use super::channel::{Channel, NoisyRows};
use super::design::{largest_singular_value, norm};
use super::instance::Instance;
use super::planted::Model;
use super::side::SideData;
use super::tensor::Tensor;
use super::tilted::from_rows;
use crate::numeric::small::{Matrix, eigen, function_of};
use crate::numeric::statistics::Mean;
use crate::operator::vector::{add_scaled, dot, squared_distance};
use crate::random::Key;
use ndarray::ArrayView2;

const SIMULATIONS: u64 = 32;
/// A statistic may be so many standard deviations from the simulations' mean.
const DEVIATIONS: f64 = 6.0;
/// Beyond that a mean square may be off by this factor, so that parameters which are roughly right pass.
const SLACK: f64 = 1.25;
/// The same for a singular value.
const SINGULAR_SLACK: f64 = 1.05;
/// Data that were rounded to single precision differ by less than this share of their size.
const ROUNDING: f64 = 1e-6;
/// Real numbers that take two values in so many entries are labels.
const FEWEST_LABELS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    /// The mean square of the observations.
    Observations,
    /// The largest singular value of an observed matrix.
    Spike,
    /// The mean square of a side channel's Y.
    Side,
    /// The mean square of a block of the signal that a prior draws.
    Signal,
    /// The mean square of this layer's outputs less those that the signal gives without noise.
    Noise { layer: usize },
    /// The slope of the observed tensor against the one that the signal gives without noise.
    Strength,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// The statistic is far from the model's.
    Off { statistic: Statistic, found: f64, expected: f64 },
    /// The observations of a linear layer take two values.
    Labels,
    /// The signal has rows that a finite prior cannot draw.
    Support,
}

/// Cube roots of mean squares are close to normal. `rounding` is a difference that never counts.
fn compare(statistic: Statistic, found: f64, simulated: impl Iterator<Item = f64>, rounding: f64) -> Option<Doubt> {
    let simulated: Vec<f64> = simulated.collect();
    let roots: Mean = simulated.iter().map(|value| value.cbrt()).collect();
    let [low, high] = [-DEVIATIONS, DEVIATIONS].map(|side| (roots.value() + side * roots.variance().sqrt()).powi(3));
    let slack = if statistic == Statistic::Spike { SINGULAR_SLACK } else { SLACK };
    let is_off = found < low / slack - rounding || found > high * slack + rounding;
    is_off.then(|| Doubt::Off { statistic, found, expected: Mean::from_iter(simulated).value() })
}

fn mean_square(values: &[f64]) -> f64 {
    dot(values, values) / values.len() as f64
}

fn keys() -> impl Iterator<Item = Key> {
    (0..SIMULATIONS).map(|sample| Key { seed: u64::MAX, sample })
}

/// The outputs for z = θx. Without a `key` for its noise, the channel has none.
fn outputs(channel: &Channel, z: &Matrix, key: Option<Key>, layer: usize) -> Vec<f64> {
    let rows: Vec<f64> = z.iter().copied().collect();
    channel.observe(&rows, z.ncols(), key.map(|key| NoisyRows { key, layer, first_row: 0 }))
}

/// What one draw of the model gives.
struct Simulation {
    /// The mean square of each block, and then of an observed layer.
    mean_squares: Vec<f64>,
    /// That of each side channel.
    sides: Vec<f64>,
    /// XᵀX of each block, if a tensor is observed.
    grams: Vec<Matrix>,
    /// Two standard normal numbers, which stand for a tensor's noise.
    normals: [f64; 2],
}

impl Simulation {
    fn draw(model: &Model, instance: &Instance, key: Key) -> Self {
        let (rows, components) = (model.rows(instance.n), model.components());
        let mut blocks: Vec<_> =
            model.priors.iter().enumerate().map(|(block, prior)| prior.draw(key, block, rows[block])).collect();
        for (index, (layer, design)) in model.layers().zip(instance.design_matrices(model)).enumerate() {
            blocks.push(outputs(&layer.channel, &design.dot(&from_rows(&blocks[index], components)), Some(key), index));
        }
        let side = |(block, side): (usize, &SideData)| {
            mean_square(&SideData::draw(key, block, side.lambda.clone(), &blocks[block]).observations)
        };
        let matrices = blocks.iter().filter(|_| model.tensor().is_some()).map(|block| from_rows(block, components));
        let mut normals = [0.0; 2];
        key.stream("tensor noise").normals(0, &mut normals);
        Self {
            mean_squares: blocks.iter().map(|block| mean_square(block)).collect(),
            sides: model.studied().zip(&instance.sides).map(side).collect(),
            grams: matrices.map(|block| block.t().dot(&block)).collect(),
            normals,
        }
    }

    /// The mean square of the tensor's entries, whose signal has c²·Σₖₗ Πₐ (XᵃᵀXᵃ)ₖₗ over their number.
    fn tensor_mean_square(&self, model: &Model, tensor: Tensor, n: usize) -> f64 {
        let rows = model.rows(n);
        let moments = tensor.on_axes(&self.grams).zip(tensor.on_axes(&rows)).map(|(gram, &rows)| gram / rows as f64);
        let signal = tensor.strength(n).powi(2) * moments.reduce(|a, b| a * b).map_or(0.0, |product| product.sum());
        let ([along, across], entries) = (self.normals, model.observed_entries(n));
        (signal.max(0.0).sqrt() + along / entries.sqrt()).powi(2) + (across * (2.0 / entries).sqrt()).exp()
    }

    /// A spike of singular value d in an M×N matrix of unit noise gives σ² = (d² + M)(d² + N)/d² if d² > √(MN), and
    /// otherwise the edge, which that formula has at d² = √(MN). σ fluctuates by about 1.
    fn spike(&self, model: &Model, tensor: Tensor, n: usize) -> f64 {
        let grams: Vec<_> = tensor.on_axes(&self.grams).collect();
        let rows: Vec<_> = tensor.on_axes(&model.rows(n)).map(|&rows| rows as f64).collect();
        let root = function_of(grams[0], f64::sqrt);
        let top = eigen(&root.dot(grams[1]).dot(&root)).values[root.nrows() - 1];
        let square = (tensor.strength(n).powi(2) * top).max((rows[0] * rows[1]).sqrt());
        ((square + rows[0]) * (square + rows[1]) / square).sqrt() + self.normals[0]
    }
}

/// Yx for the symmetric Y whose upper triangle is listed row by row.
fn symmetric_product(mut triangle: &[f64], x: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; x.len()];
    for i in 0..x.len() {
        let row = triangle.split_off(..x.len() - i).expect("a whole triangle");
        product[i] += dot(row, &x[i..]);
        add_scaled(&mut product[i + 1..], x[i], &row[1..]);
    }
    product
}

fn tensor_doubt(model: &Model, tensor: Tensor, instance: &Instance, simulations: &[Simulation]) -> Option<Doubt> {
    let (n, observed) = (instance.n, &instance.observations[..]);
    let sizes = simulations.iter().map(|simulation| simulation.tensor_mean_square(model, tensor, n));
    let spike = || {
        let found = if tensor.symmetric {
            largest_singular_value(n, |x| symmetric_product(observed, &symmetric_product(observed, x)))
        } else {
            let rows = model.rows(n);
            norm(ArrayView2::from_shape((rows[0], rows[1]), observed).expect("a whole matrix"))
        };
        compare(Statistic::Spike, found, simulations.iter().map(|simulation| simulation.spike(model, tensor, n)), 0.0)
    };
    compare(Statistic::Observations, mean_square(observed), sizes, 0.0).or_else(|| (tensor.order == 2).then(spike)?)
}

/// The slope y·u/u·u of the tensor against its signal u is 1, with the standard error 1/‖u‖.
fn strength_doubt(model: &Model, instance: &Instance) -> Option<Doubt> {
    let (shape, tensor) = (model.tensor_shape(instance.n)?, instance.planted_tensor(model, keys().next()?)?);
    let (mut observed, mut along, mut square) = (&instance.observations[..], 0.0, 0.0);
    for fibre in shape.prefixes(shape.lengths.len() - 1, 0) {
        let first = shape.first_after(&fibre, 0);
        let mut signal = vec![0.0; shape.columns() - first];
        tensor.add_signal(&fibre, first, &mut signal);
        along += dot(observed.split_off(..signal.len())?, &signal);
        square += dot(&signal, &signal);
    }
    let found = along / square;
    let is_off = (found - 1.0).abs() > SLACK.sqrt() - 1.0 + DEVIATIONS / square.sqrt();
    is_off.then_some(Doubt::Off { statistic: Statistic::Strength, found, expected: 1.0 })
}

/// The doubts that only a known `signal` can raise.
fn signal_doubts(model: &Model, instance: &Instance, signal: &[Vec<f64>], simulations: &[Simulation]) -> Vec<Doubt> {
    let mut doubts = Vec::from_iter(strength_doubt(model, instance));
    for (block, (prior, values)) in model.priors.iter().zip(signal).enumerate() {
        let is_near = |atom: &[f64], part: &[f64]| squared_distance(atom, part) <= ROUNDING.powi(2) * dot(atom, atom);
        let is_possible = prior.law.atoms().is_none_or(|atoms| {
            values.chunks(atoms.width()).all(|part| atoms.iter().any(|(atom, _)| is_near(atom, part)))
        });
        let sizes = simulations.iter().map(|simulation| simulation.mean_squares[block]);
        let size_doubt = compare(Statistic::Signal, mean_square(values), sizes, 0.0);
        doubts.extend(if is_possible { size_doubt } else { Some(Doubt::Support) });
    }
    for (index, (layer, design)) in model.layers().zip(instance.design_matrices(model)).enumerate() {
        let (channel, z) = (&layer.channel, design.dot(&from_rows(&signal[index], model.components())));
        let (made, clean) =
            (signal.get(index + 1).unwrap_or(&instance.observations), outputs(channel, &z, None, index));
        let noise = |outputs: &[f64]| squared_distance(outputs, &clean) / clean.len() as f64;
        let simulated = keys().map(|key| noise(&outputs(channel, &z, Some(key), index)));
        // Noise that flipped no label in any simulation may still flip two, each of which adds 4.
        let flips =
            if channel.properties().discrete && !channel.is_noiseless() { 8.0 / clean.len() as f64 } else { 0.0 };
        let rounding = flips + ROUNDING.powi(2) * mean_square(&clean);
        doubts.extend(compare(Statistic::Noise { layer: index }, noise(made), simulated, rounding));
    }
    doubts
}

fn takes_two_values(values: &[f64]) -> bool {
    let other = values.iter().find(|value| **value != values[0]);
    values.len() >= FEWEST_LABELS && other.is_some_and(|other| values.iter().all(|y| *y == values[0] || y == other))
}

/// What speaks against the model. It takes about 60 passes through the instance.
pub fn doubts(model: &Model, instance: &Instance) -> Vec<Doubt> {
    let simulations: Vec<_> = keys().map(|key| Simulation::draw(model, instance, key)).collect();
    let mut doubts =
        Vec::from_iter(model.tensor().and_then(|tensor| tensor_doubt(model, tensor, instance, &simulations)));
    if model.output().is_some_and(|layer| !layer.channel.properties().signs) {
        let sizes = simulations.iter().map(|simulation| simulation.mean_squares[model.ratios.len()]);
        let size_doubt = compare(Statistic::Observations, mean_square(&instance.observations), sizes, 0.0);
        let is_discrete = model.output().is_some_and(|layer| layer.channel.properties().discrete);
        doubts.extend(if !is_discrete && takes_two_values(&instance.observations) {
            Some(Doubt::Labels)
        } else {
            size_doubt
        });
    }
    for (factor, side) in instance.sides.iter().enumerate().filter(|(_, side)| side.roots.sum() > 0.0) {
        let sizes = simulations.iter().map(|simulation| simulation.sides[factor]);
        doubts.extend(compare(Statistic::Side, mean_square(&side.observations), sizes, 0.0));
    }
    if let Some(signal) = &instance.signal {
        doubts.extend(signal_doubts(model, instance, signal, &simulations));
    }
    doubts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::channel::{COMMITTEE, LINEAR, PROBIT};
    use crate::model::{ChannelParameters, Layer, NamedChannel, Observation, Prior, SideChannel};

    fn models(snr: f64, noise: f64) -> Vec<Model> {
        let layer =
            |named: NamedChannel| Layer { alpha: 1.5, channel: (named.build)(ChannelParameters { snr, noise }, 1.0) };
        vec![
            Model::stack(Prior::rademacher(1), Vec::new(), Observation::spike(2, 4.0 * snr)),
            Model::stack(Prior::gaussian(2), vec![layer(PROBIT)], Observation::spike(2, 4.0 * snr)),
            Model::asymmetric(vec![Prior::gaussian(2), Prior::rademacher(2)], vec![1.0, 0.5], 4.0 * snr),
            Model::stack(Prior::gauss_bernoulli(1, 0.3), Vec::new(), Observation::Layer(layer(LINEAR))),
            Model::stack(Prior::rademacher(2), vec![layer(PROBIT)], Observation::Layer(layer(LINEAR))),
            Model::stack(Prior::gaussian(3), vec![layer(LINEAR)], Observation::Layer(layer(COMMITTEE))),
        ]
    }

    fn draw(model: &Model, n: usize, seed: u64) -> Instance {
        Instance::draw(model, &SideChannel { strength: 0.1, ..SideChannel::default() }, n, Key { seed, sample: 0 })
    }

    #[test]
    fn the_instances_of_a_model_raise_no_doubt() {
        let cubic = Model::stack(Prior::gaussian(1), Vec::new(), Observation::spike(3, 50.0));
        for model in [models(1.0, 0.5), models(30.0, 0.0), vec![cubic]].concat() {
            for (seed, n) in (0..).zip([1, 2, 3, 5, 8, 13, 21, 34].repeat(2)) {
                assert_eq!(doubts(&model, &draw(&model, n, seed)), [], "n = {n}, seed {seed}, {model:?}");
            }
        }
    }

    #[test]
    fn a_wrong_snr_is_seen_without_the_signal_and_a_wrong_noise_with_it() {
        for (assumed, actual) in models(1.0, 0.5).iter().zip(&models(25.0, 0.5)).take(5) {
            assert_ne!(doubts(assumed, &Instance { signal: None, ..draw(actual, 150, 1) }), [], "{assumed:?}");
            assert_ne!(doubts(actual, &Instance { signal: None, ..draw(assumed, 150, 1) }), [], "{actual:?}");
        }
        for (assumed, actual) in models(1.0, 1e-3).iter().zip(&models(1.0, 0.1)).skip(3) {
            let is_noise = |doubt: &Doubt| matches!(doubt, Doubt::Off { statistic: Statistic::Noise { .. }, .. });
            assert!(doubts(assumed, &draw(actual, 150, 1)).iter().any(is_noise), "{assumed:?}");
        }
    }
}
