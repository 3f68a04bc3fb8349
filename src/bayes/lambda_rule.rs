//! The values of λ at which a prediction is made. Barbier (arXiv:1904.02808) draws λ/sₙ uniformly from D_K.

use crate::model::{Model, SideChannel};
use crate::numeric::small::{Matrix, trace};
use std::f64::consts::PI;

/// A λ with more random entries than this is taken at the centre of D_K.
const MOST_RANDOM_ENTRIES: usize = 3;

/// A quadrature rule over D_K. Each point holds the λ of every block, which is 0 unless the block is studied.
pub struct LambdaRule {
    pub centre: Vec<Matrix>,
    /// Of equal weights. Empty if λ is fixed, or if its average would be slow.
    pub nodes: Vec<Vec<Matrix>>,
    /// Where all entries are least, and where all are greatest. `None` if λ is fixed.
    pub corners: Option<[Vec<Matrix>; 2]>,
}

/// Every block's λ, where entry e of the random ones lies `offset(e)` above its lower end.
fn lambdas_at(model: &Model, side: &SideChannel, n: usize, offset: impl Fn(usize) -> f64) -> Vec<Matrix> {
    let components = model.components();
    let scale = if n == 0 && side.exponent > 0.0 { 0.0 } else { side.scale(n) };
    let mut lambdas = vec![Matrix::zeros((components, components)); model.ratios.len()];
    for (index, block) in model.studied().enumerate() {
        let first_entry = index * components * (components + 1) / 2;
        let random = || SideChannel::shape_at(components, |k, l| offset(first_entry + l * (l + 1) / 2 + k));
        lambdas[block] = side.shape.clone().unwrap_or_else(random) * scale;
    }
    lambdas
}

/// Coordinate `entry` of point `node` in Stroud's rule of degree 3, which has 2d equal weights in [0, 1]ᵈ.
fn stroud(dimension: usize, node: usize, entry: usize) -> f64 {
    let angle = ((entry | 1) * (node + 1)) as f64 * PI / dimension as f64;
    let unpaired = entry + 1 == dimension && entry.is_multiple_of(2);
    let wave = if entry.is_multiple_of(2) { angle.cos() } else { angle.sin() };
    0.5 + wave / if unpaired { 12f64.sqrt() } else { 6f64.sqrt() }
}

impl LambdaRule {
    /// `n` = 0 stands for no size: a side channel that decays with n is then taken in its limit.
    pub fn new(model: &Model, side: &SideChannel, n: usize) -> Self {
        let components = model.components();
        let centre = lambdas_at(model, side, n, |_| 0.5);
        let entries = model.studied().len() * components * (components + 1) / 2;
        let is_random = side.shape.is_none() && trace(&centre[model.studied().start]) > 0.0;
        let is_quick = entries <= MOST_RANDOM_ENTRIES && (components == 1 || model.hidden.is_empty());
        let count = if is_random && is_quick { 2 * entries } else { 0 };
        let nodes = (0..count).map(|node| lambdas_at(model, side, n, |entry| stroud(entries, node, entry)));
        let corners = is_random.then(|| [0.0, 1.0].map(|offset| lambdas_at(model, side, n, |_| offset)));
        Self { centre, nodes: nodes.collect(), corners }
    }

    /// Leaves one point, at which each studied block has its λ of `studied`.
    pub fn fix(&mut self, model: &Model, studied: &[Matrix]) {
        self.centre[model.studied()].clone_from_slice(studied);
        self.nodes.clear();
        self.corners = None;
    }

    /// Whether a random λ of this block can have these entries.
    pub fn covers(&self, block: usize, entries: &[f64]) -> bool {
        self.corners.as_ref().is_some_and(|[least, greatest]| {
            least[block].iter().zip(&greatest[block]).zip(entries).all(|((&a, &b), entry)| (a..=b).contains(entry))
        })
    }

    pub fn has_side_channel(&self) -> bool {
        self.centre.iter().flatten().any(|&entry| entry != 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strouds_rule_integrates_cubics_inside_the_cube() {
        for dimension in 1..=MOST_RANDOM_ENTRIES {
            let point = |node| (0..dimension).map(|entry| stroud(dimension, node, entry)).collect();
            let points: Vec<Vec<f64>> = (0..2 * dimension).map(point).collect();
            let mean = |f: &dyn Fn(&[f64]) -> f64| points.iter().map(|x| f(x)).sum::<f64>() / points.len() as f64;
            for k in 0..dimension {
                assert!((mean(&|x| x[k].powi(3)) - 0.25).abs() < 1e-14);
                assert_eq!(mean(&|x| f64::from((0.0..1.0).contains(&x[k]))), 1.0);
                (0..k).for_each(|l| assert!((mean(&|x| x[k] * x[l] * x[l]) - 1.0 / 6.0).abs() < 1e-14));
            }
        }
    }
}
