//! The external field h of an Ising model.

use crate::numeric::quadrature::Rule;
use crate::operator::Diagonal;
use crate::random::Key;
use std::ops::Range;

/// If all fields θh are smaller, they count as none.
const LEAST_FIELD: f64 = 1e-50;

#[derive(Clone)]
pub enum Field {
    Uniform,
    /// Fair signs, new in each sample.
    Random,
    Given(Vec<f64>),
}

impl Field {
    pub fn given(&self) -> Option<&[f64]> {
        if let Self::Given(values) = self { Some(values) } else { None }
    }

    /// The distribution of |θh|.
    pub fn magnitude_law(&self, theta: f64) -> Rule {
        field_sizes(self.given().unwrap_or(&[1.0]).iter().map(|h| theta * h))
    }

    /// The mean over the sites of an odd function of θh, of which `mean` gives the mean under a law of sizes.
    pub fn mean_of_odd(&self, theta: f64, mean: impl Fn(&Rule) -> f64) -> f64 {
        let values = match self {
            Self::Uniform => &[1.0],
            Self::Random => return 0.0,
            Self::Given(values) => &values[..],
        };
        let part_with = |sign: f64| mean(&field_sizes(values.iter().map(|h| (sign * theta * h).max(0.0))));
        part_with(1.0) - part_with(-1.0)
    }

    pub fn draw(&self, key: Key, own: Range<usize>) -> Diagonal {
        match self {
            Self::Uniform => Diagonal::Constant(1.0),
            Self::Random => Diagonal::signs(key.stream("field"), own),
            Self::Given(values) => Diagonal::from_fn(own.len(), |index| values[own.start + index]),
        }
    }
}

/// The distribution of |θhᵢ| over the sites. Many values are replaced by their interpolation
/// weights on a grid, which give the same averages of tanh-like functions to about 1e-11.
fn field_sizes(fields: impl Iterator<Item = f64>) -> Rule {
    const STENCIL: i64 = 12;
    let mut sizes: Vec<f64> = fields.map(f64::abs).collect();
    sizes.sort_by(f64::total_cmp);
    let largest = sizes[sizes.len() - 1];
    if largest < LEAST_FIELD {
        return Rule { nodes: vec![0.0], weights: vec![1.0] };
    }
    // Weak fields get a finer grid, so that the averages keep their relative accuracy.
    let spacing = largest.min(1.0) / 16.0;
    let share = 1.0 / sizes.len() as f64;
    let distinct: Rule = sizes.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64 * share)).collect();
    let mut grid = std::collections::BTreeMap::<i64, f64>::new();
    for (size, weight) in distinct.iter() {
        let place = size / spacing;
        let stencil = (1 - STENCIL / 2..=STENCIL / 2).map(|offset| place as i64 + offset);
        for node in stencil.clone() {
            let others = stencil.clone().filter(|&other| other != node);
            *grid.entry(node).or_default() +=
                weight * others.map(|other| (place - other as f64) / (node - other) as f64).product::<f64>();
        }
    }
    if distinct.nodes.len() <= grid.len() {
        return distinct;
    }
    grid.into_iter().map(|(node, weight)| (node as f64 * spacing, weight)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::test_vector;

    #[test]
    fn a_compressed_field_keeps_its_averages() {
        let sech_squared = |x: f64| x.cosh().powi(-2);
        let fields = test_vector(5000, 1);
        let sizes = field_sizes(fields.iter().copied());
        assert!(sizes.nodes.len() < 100);
        let exact = fields.iter().map(|&h| sech_squared(h)).sum::<f64>() / 5000.0;
        assert!((sizes.sum(sech_squared) - exact).abs() < 1e-11);
    }

    #[test]
    fn a_weak_field_keeps_its_digits() {
        let fields: Vec<f64> = test_vector(5000, 1).iter().map(|h| 1e-12 * h).collect();
        let exact = fields.iter().map(|h| h * h).sum::<f64>() / 5000.0;
        assert!((field_sizes(fields.into_iter()).sum(|h| h.tanh().powi(2)) / exact - 1.0).abs() < 1e-11);
    }
}
