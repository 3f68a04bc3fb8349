//! Gaussian integrals in K dimensions: trapezoid rules for a small K, which converge exponentially,
//! and a quasi-random sequence beyond.

use super::normal;
use super::panels::narrowing;
use super::quadrature::Rule;
use super::small::{Matrix, cholesky, function_of};
use crate::random::Key;
use ndarray::{Array1, Axis};
use std::f64::consts::TAU;

/// The highest dimensions in which the two kinds of integrand get a trapezoid rule.
const SMOOTH_GRID_LIMIT: usize = 3;
const SHARP_GRID_LIMIT: usize = 2;
/// Quasi-random points, which come in opposite pairs.
pub const SEQUENCE_LEN: usize = 8192;

/// How fine a rule is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resolution {
    /// For one of two nested integrals, whose costs multiply.
    pub nested: bool,
    /// Each variant has other nodes, so the spread between them estimates the error.
    pub variant: usize,
}

impl Resolution {
    fn step(self, alone: f64, nested: f64) -> f64 {
        (if self.nested { nested } else { alone }) * narrowing(self.variant)
    }
}

/// Nodes for a smooth function of z ~ N(0, 1), one per column.
#[derive(Clone, Debug)]
pub struct SmoothRule {
    pub nodes: Matrix,
    pub weights: Array1<f64>,
    /// Whether any run of consecutive nodes is a rule too, once its weights are scaled.
    pub divisible: bool,
}

impl SmoothRule {
    pub fn new(dimension: usize, resolution: Resolution) -> Self {
        if dimension > SMOOTH_GRID_LIMIT - usize::from(resolution.nested) {
            let weights = Array1::from_elem(SEQUENCE_LEN, (SEQUENCE_LEN as f64).recip());
            return Self { nodes: halton_normals(dimension, resolution.variant), weights, divisible: true };
        }
        let step = resolution.step([0.125, 0.28, 0.5][dimension - 1], [0.25, 0.55, 0.5][dimension - 1]);
        let reach = [7.5, 6.5, 5.8][dimension - 1] + 0.3 * resolution.variant as f64;
        let line = Rule::normal(step, reach);
        let (mut coordinates, mut weights) = (Vec::new(), Vec::new());
        for cell in ndarray::indices(vec![line.nodes.len(); dimension]) {
            let point = || (0..dimension).map(|k| line.nodes[cell[k]]);
            if point().map(|z| z * z).sum::<f64>() <= reach * reach {
                coordinates.extend(point());
                weights.push((0..dimension).map(|k| line.weights[cell[k]]).product());
            }
        }
        let nodes = Matrix::from_shape_fn((dimension, weights.len()), |(k, node)| coordinates[node * dimension + k]);
        let total: f64 = weights.iter().sum();
        Self { nodes, weights: Array1::from(weights) / total, divisible: false }
    }
}

/// The digits of `index` in a prime `base`, each multiplied by `scramble`, mirrored behind the point.
fn radical_inverse(index: usize, base: usize, scramble: usize) -> f64 {
    let later_digits = if index < base { 0.0 } else { radical_inverse(index / base, base, scramble) };
    ((index * scramble % base) as f64 + later_digits) / base as f64
}

/// Normal points from a scrambled and shifted Halton sequence. Their first two moments are made exact.
fn halton_normals(dimension: usize, variant: usize) -> Matrix {
    let mut shift = vec![0.0; dimension.next_multiple_of(2)];
    Key { seed: 0, sample: variant as u64 }.stream("cubature").uniforms(0, &mut shift);
    let bases: Vec<usize> =
        (2..).filter(|&base| (2..base).all(|factor| base % factor != 0)).take(shift.len()).collect();
    let scramble = |k: usize| 1 + (shift[k] * (bases[k] - 1) as f64) as usize;
    let uniform = |k: usize, index: usize| (shift[k] + radical_inverse(index, bases[k], scramble(k))).fract();
    let points = Matrix::from_shape_fn((dimension, SEQUENCE_LEN), |(k, node)| {
        let radius = (-2.0 * (1.0 - uniform(k & !1, node / 2)).ln()).sqrt();
        let turn = uniform(k | 1, node / 2) + (k % 2) as f64 / 4.0 + (node % 2) as f64 / 2.0;
        radius * (TAU * turn).cos()
    });
    function_of(&(points.dot(&points.t()) / SEQUENCE_LEN as f64), |value| value.sqrt().recip()).dot(&points)
}

/// A rule for an even function of x ~ N(0, S) that changes sharply near the planes xₖ = 0.
/// It resolves those layers however thin they are.
#[derive(Clone, Debug)]
pub enum SharpRule {
    Grid { step: f64 },
    Sampled { points: Matrix },
}

impl SharpRule {
    pub fn new(dimension: usize, resolution: Resolution) -> Self {
        match dimension {
            1 => Self::Grid { step: resolution.step(0.2, 0.5) },
            SHARP_GRID_LIMIT => Self::Grid { step: resolution.step(0.65, 1.0) },
            _ => {
                let count = if resolution.nested { 512 } else { (SEQUENCE_LEN >> (dimension - 2)).max(512) };
                let one_of_each_pair: Vec<usize> = (0..count).map(|pair| 2 * pair).collect();
                Self::Sampled {
                    points: halton_normals(dimension, resolution.variant).select(Axis(1), &one_of_each_pair),
                }
            }
        }
    }

    /// Calls `visit` with each node and its weight. `widths[k]` is the thickness of layer k.
    pub fn for_each(&self, covariance: &Matrix, widths: &[f64], mut visit: impl FnMut(&[f64], f64)) {
        let factor = cholesky(covariance);
        let dimension = widths.len();
        // In x = Lz, coordinate j of z also crosses the layers of the later coordinates of x.
        let width_along = |j: usize| (j..dimension).map(|k| widths[k] / factor[[k, j]].abs()).fold(1e9, f64::min);
        let mut builder = NodeBuilder {
            widths: (0..dimension).map(width_along).collect(),
            factor: &factor,
            z: vec![0.0; dimension],
            x: vec![0.0; dimension],
        };
        match self {
            Self::Grid { step } => builder.grid(0, *step, 1.0, &mut visit),
            Self::Sampled { points } => {
                for (index, point) in points.columns().into_iter().enumerate() {
                    // The combinations of laws take consecutive runs, each a sequence in itself.
                    let choices = (index << dimension) / points.ncols();
                    let weight: f64 =
                        (0..dimension).map(|k| builder.sample(k, point[k], choices >> k & 1 == 1)).product();
                    visit(&builder.x, weight / points.ncols() as f64);
                }
            }
        }
    }
}

/// Chooses z, and with it x = Lz, one coordinate after another.
struct NodeBuilder<'a> {
    factor: &'a Matrix,
    /// In units of z.
    widths: Vec<f64>,
    z: Vec<f64>,
    x: Vec<f64>,
}

impl NodeBuilder<'_> {
    const REACH: f64 = 7.0;

    fn set(&mut self, k: usize, z: f64) {
        self.z[k] = z;
        self.x[k] = (0..=k).map(|j| self.factor[[k, j]] * self.z[j]).sum();
    }

    /// The zₖ at which xₖ = 0, given the earlier coordinates, if it is within reach.
    fn layer(&mut self, k: usize) -> f64 {
        self.set(k, 0.0);
        if self.factor[[k, k]] == 0.0 { 0.0 } else { (-self.x[k] / self.factor[[k, k]]).clamp(-30.0, 30.0) }
    }

    /// The trapezoid rule in u = z + c·arsinh((z − layer)/(c·width)), whose steps in z shrink near the layer.
    fn grid(&mut self, k: usize, step: f64, weight: f64, visit: &mut impl FnMut(&[f64], f64)) {
        const STRETCH: f64 = 2.5;
        if k == self.z.len() {
            return visit(&self.x, weight);
        }
        let layer = self.layer(k);
        if self.factor[[k, k]] == 0.0 {
            return self.grid(k + 1, step, weight, visit);
        }
        let reach = (Self::REACH.powi(2) - self.z[..k].iter().map(|z| z * z).sum::<f64>()).max(0.0).sqrt();
        // With z = layer + scale·sinh t, u = z + c·t.
        let scale = STRETCH * self.widths[k];
        let angle = |z: f64| ((z - layer) / scale).asinh();
        let index = |z: f64| (z + STRETCH * angle(z)) / step - 0.5;
        // The integrand is even, so half of the first axis is enough.
        let (lowest, copies) = if k == 0 { (0.0, 2.0) } else { (-reach, 1.0) };
        let mut t = angle(lowest);
        for node in index(lowest).ceil() as i64..=index(reach).floor() as i64 {
            let (z, slope) = loop {
                let sinh = t.sinh();
                let (z, cosh) = (layer + scale * sinh, (1.0 + sinh * sinh).sqrt());
                let excess = z + STRETCH * t - (node as f64 + 0.5) * step;
                let change = excess / (scale * cosh + STRETCH);
                t -= change;
                if excess.abs() < 1e-7 || excess.is_nan() {
                    break (z - change * scale * cosh, 1.0 + STRETCH / (scale * (cosh - change * sinh)));
                }
            };
            self.set(k, z);
            self.grid(k + 1, step, weight * copies * step * normal::density(z) / slope, visit);
        }
    }

    /// Places a normal `draw` under N(0, 1) or, if `narrow`, under that law times a bell around the
    /// layer. Returns the importance weight for the even mixture of the two, which is at most 2.
    fn sample(&mut self, k: usize, draw: f64, narrow: bool) -> f64 {
        let variance = 1.0 / (1.0 + (1.5 * self.widths[k]).powi(-2));
        let (centre, spread) = ((1.0 - variance) * self.layer(k), variance.sqrt());
        let z = if narrow { centre + spread * draw } else { draw };
        self.set(k, z);
        2.0 / (1.0 + (0.5 * (z * z - ((z - centre) / spread).powi(2))).exp() / spread)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::small::ln_det;

    #[test]
    fn smooth_rules_integrate_a_plane_wave() {
        for (dimension, tolerance) in [(1, 1e-12), (2, 1e-8), (3, 1e-6), (4, 3e-3), (7, 1e-2)] {
            let rule = SmoothRule::new(dimension, Resolution::default());
            let phases = rule.nodes.sum_axis(Axis(0)) / (dimension as f64).sqrt();
            let error = phases.cos().dot(&rule.weights) - (-0.5f64).exp();
            assert!(error.abs() < tolerance, "dimension {dimension}: {error}");
        }
    }

    /// E exp(−‖x‖²/2w²) = det(1 + S/w²)^(−½) lies wholly in the corner where all layers meet.
    #[test]
    fn sharp_rules_resolve_thin_layers() {
        // Beyond the grids the corner gets one run of 512 or 128 points, which errs by up to 1/√that.
        for (dimension, tolerance) in [(1, 1e-10), (2, 1e-6), (3, 512f64.powf(-0.5)), (4, 128f64.powf(-0.5))] {
            let covariance = Matrix::eye(dimension) + 0.2;
            for width in [30.0, 1.0, 1e-2, 1e-6] {
                let (mut mass, mut bell) = (0.0, 0.0);
                let rule = SharpRule::new(dimension, Resolution::default());
                rule.for_each(&covariance, &vec![width; dimension], |x, weight| {
                    mass += weight;
                    bell += weight * (-0.5 * x.iter().map(|x| (x / width).powi(2)).sum::<f64>()).exp();
                });
                let exact = (-0.5 * ln_det(&(Matrix::eye(dimension) + &covariance / (width * width)))).exp();
                assert!((mass - 1.0).abs() < tolerance, "dimension {dimension}, width {width}: mass {mass}");
                let ratio = bell / exact;
                assert!((ratio - 1.0).abs() < tolerance, "dimension {dimension}, width {width}: {ratio}");
            }
        }
    }
}
