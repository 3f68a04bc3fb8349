//! How two non-linearities map the correlation of two standard normals: the Gaussian expectation of
//! state evolution (Dudeja, Lu and Sen, arXiv:2204.04281, Theorems 1 and 2).

use super::piecewise::{GAUSS, LEAST_REACH, NormalisedFunction, POINTS, WIDEST, normal_rule};
use crate::elementary::exp;
use crate::simd::vectorise;
use std::array::from_fn;

/// The correlation of U and V, both of mean square 1, held as E(U − V)² and E(U + V)² up to a common
/// factor. Each is a sum of squares, so 1 − ρ and 1 + ρ keep their digits however small they get.
#[derive(Clone, Copy, Debug)]
pub struct Correlation {
    difference: f64,
    sum: f64,
}

impl Correlation {
    pub const NONE: Self = Self { difference: 1.0, sum: 1.0 };

    /// ρ
    pub fn value(self) -> f64 {
        (self.sum - self.difference) / (self.sum + self.difference)
    }

    /// E(U − V)² = 2(1 − ρ)
    pub fn distance(self) -> f64 {
        4.0 * self.difference / (self.sum + self.difference)
    }

    /// √(1 − ρ²), kept positive so that one may divide by it.
    fn spread(self) -> f64 {
        (2.0 * (self.sum * self.difference).sqrt() / (self.sum + self.difference)).max(1e-100)
    }

    /// The correlation of first(U) and second(V), by integrating over U and W in V = ρU + spread·W.
    pub fn after(self, first: &NormalisedFunction, second: &NormalisedFunction) -> Self {
        if first.norm == 0.0 || second.norm == 0.0 {
            return Self::NONE;
        }
        let reach = first.reach().max(second.reach());
        let rule = normal_rule(&self.outer_cuts(first, second, reach));
        let mut values = rule.nodes.clone();
        first.evaluate(&rule.nodes, &mut rule.nodes.clone(), &mut values);
        let mut integral = InnerIntegral { reach, spread: self.spread(), ..InnerIntegral::default() };
        let mut total = Self { difference: 0.0, sum: 0.0 };
        for ((u, weight), value) in rule.iter().zip(values) {
            let inner = integral.integrate(value, second, self.value() * u);
            total.difference += weight * inner.difference;
            total.sum += weight * inner.sum;
        }
        total
    }

    /// The inner integral is `second` blurred over the spread. Around each feature sharper than
    /// that, it needs intervals on the scale of the spread.
    fn outer_cuts(self, first: &NormalisedFunction, second: &NormalisedFunction, reach: f64) -> Vec<f64> {
        let width = WIDEST * self.spread();
        let side = (LEAST_REACH / WIDEST) as i32;
        let mut marks = Vec::new();
        for &cut in &second.cuts {
            if cut + width == cut || second.is_smooth_between(cut - width, cut + width) {
                marks.push(cut);
            } else {
                marks.extend((-side..=side + 1).map(|k| ((cut / width).floor() + f64::from(k)) * width));
            }
        }
        let mut cuts: Vec<_> = marks.iter().map(|v| v / self.value()).filter(|u| u.abs() < reach).collect();
        cuts.extend(&first.cuts);
        cuts.extend(even_cuts(reach).filter(|u| u.abs() > first.reach()));
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        cuts
    }
}

fn even_cuts(reach: f64) -> impl Iterator<Item = f64> {
    let half = (reach / WIDEST).round() as i32;
    (-half..=half).map(|k| f64::from(k) * WIDEST)
}

/// The integral over W at one U, with its buffers.
#[derive(Default)]
struct InnerIntegral {
    reach: f64,
    spread: f64,
    cuts: Vec<f64>,
    weights: Vec<[f64; POINTS]>,
    nodes: Vec<[f64; POINTS]>,
    scratch: Vec<f64>,
    values: Vec<[f64; POINTS]>,
}

impl InnerIntegral {
    /// E(value ∓ g(mean + spread·W))², but for the density's constant factor.
    fn integrate(&mut self, value: f64, g: &NormalisedFunction, mean: f64) -> Correlation {
        self.cuts.clear();
        self.cuts.extend(g.cuts.iter().map(|cut| (cut - mean) / self.spread).filter(|w| w.abs() < self.reach));
        self.cuts.extend(even_cuts(self.reach));
        self.cuts.sort_unstable_by(f64::total_cmp);
        let intervals = self.cuts.len() - 1;
        for buffer in [&mut self.weights, &mut self.nodes, &mut self.values] {
            buffer.resize(intervals, [0.0; POINTS]);
        }
        self.scratch.resize(intervals * POINTS, 0.0);
        vectorise!({
            self.place_nodes(mean);
            g.evaluate(self.nodes.as_flattened(), &mut self.scratch, self.values.as_flattened_mut());
            let (mut difference, mut sum) = ([0.0; POINTS], [0.0; POINTS]);
            for (weights, values) in self.weights.iter().zip(&self.values) {
                for k in 0..POINTS {
                    difference[k] += weights[k] * (value - values[k]) * (value - values[k]);
                    sum[k] += weights[k] * (value + values[k]) * (value + values[k]);
                }
            }
            Correlation { difference: difference.iter().sum(), sum: sum.iter().sum() }
        })
    }

    #[inline(always)]
    fn place_nodes(&mut self, mean: f64) {
        let gauss = &*GAUSS;
        let gauss_nodes: [f64; POINTS] = from_fn(|k| gauss.nodes[k]);
        let gauss_weights: [f64; POINTS] = from_fn(|k| gauss.weights[k]);
        for ((ends, nodes), weights) in self.cuts.windows(2).zip(&mut self.nodes).zip(&mut self.weights) {
            let (middle, half) = ((ends[0] + ends[1]) / 2.0, (ends[1] - ends[0]) / 2.0);
            for k in 0..POINTS {
                let w = middle + half * gauss_nodes[k];
                nodes[k] = mean + self.spread * w;
                weights[k] = half * gauss_weights[k] * exp(-0.5 * w * w);
            }
        }
    }
}
