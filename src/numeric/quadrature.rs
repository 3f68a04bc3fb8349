//! Fixed quadrature rules.

use super::normal;
use std::f64::consts::PI;

/// Nodes with their weights.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rule {
    pub nodes: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Rule {
    /// Gauss-Legendre on [−1, 1], by Newton's method on the Legendre polynomial.
    pub fn gauss_legendre(points: usize) -> Self {
        let n = points as f64;
        let node_and_weight = |k: usize| {
            let mut x = -(PI * (k as f64 + 0.75) / (n + 0.5)).cos();
            let mut slope = 0.0;
            for _ in 0..8 {
                let (mut below, mut p) = (1.0, x);
                for m in (1..points).map(|m| m as f64) {
                    (below, p) = (p, ((2.0 * m + 1.0) * x * p - m * below) / (m + 1.0));
                }
                slope = n * (x * p - below) / (x * x - 1.0);
                x -= p / slope;
            }
            (x, 2.0 / ((1.0 - x * x) * slope * slope))
        };
        (0..points).map(node_and_weight).collect()
    }

    /// The trapezoid rule for N(0, 1) on [−reach, reach]. For an integrand with poles at a
    /// distance d from the real axis, its error is of order exp(−2πd/step).
    pub fn normal(step: f64, reach: f64) -> Self {
        let half = (reach / step).ceil() as i64;
        (-half..=half).map(|k| k as f64 * step).map(|x| (x, step * normal::density(x))).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (f64, f64)> + Clone + '_ {
        self.nodes.iter().copied().zip(self.weights.iter().copied())
    }

    /// A rule on [−1, 1], moved to [a, b].
    pub fn between(&self, a: f64, b: f64) -> impl Iterator<Item = (f64, f64)> + Clone + '_ {
        let half = (b - a) / 2.0;
        self.iter().map(move |(x, w)| (a + half * (x + 1.0), half * w))
    }

    pub fn sum(&self, mut f: impl FnMut(f64) -> f64) -> f64 {
        self.iter().map(|(x, w)| w * f(x)).sum()
    }
}

impl FromIterator<(f64, f64)> for Rule {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(pairs: I) -> Self {
        let (nodes, weights) = pairs.into_iter().unzip();
        Self { nodes, weights }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gauss_legendre_is_exact_below_twice_its_points() {
        let error = |power: i32| Rule::gauss_legendre(6).sum(|x| x.powi(power)) - 2.0 / f64::from(power + 1);
        assert!(error(10).abs() < 1e-15);
        assert!(error(12).abs() > 1e-5);
    }

    #[test]
    fn the_normal_rule_has_normal_moments() {
        assert!((Rule::normal(0.5, 10.0).sum(|x| x.powi(4)) - 3.0).abs() < 1e-14);
    }
}
