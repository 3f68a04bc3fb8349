//! The probabilities of the 2ᴷ sign patterns of v ~ N(mean, S), and their derivatives in the mean.
//!
//! Bit k of a pattern is set where vₖ < 0. All patterns come at once, to an absolute error near
//! 10⁻¹³, from Plackett's identity ∂P/∂Sₖₗ = ∂²P/∂meanₖ∂meanₗ. Where that leaves too few digits,
//! single patterns are integrated in the log domain.

use super::normal::{LN_SQRT_TAU, cdf, ln_cdf, ln_cdf_derivatives};
use super::quadrature::Rule;
use super::small::{Matrix, inverse, ln_det};
use ndarray::s;
use std::f64::consts::FRAC_PI_2;
use std::sync::LazyLock;

/// Each further dimension multiplies the work by about ten, and by a hundred in the tails.
pub const MAX_DIMENSION: usize = 4;
/// A mixture whose mass is below this share of its largest weight is redone in the log domain.
const TAIL: f64 = 1e-5;
/// exp(−this) is lost in rounding beside 1.
const NEGLIGIBLE: f64 = 36.0;

pub type Vector = [f64; MAX_DIMENSION];
/// A number for each sign pattern.
pub type Patterns = [f64; 1 << MAX_DIMENSION];

static PATH_RULE: LazyLock<Rule> = LazyLock::new(|| Rule::gauss_legendre(12));
static TAIL_RULE: LazyLock<Rule> = LazyLock::new(|| Rule::gauss_legendre(48));

/// The sign of coordinate k in a pattern.
pub fn sign_in(pattern: usize, k: usize) -> f64 {
    if pattern >> k & 1 == 0 { 1.0 } else { -1.0 }
}

/// Some coordinates held at zero: their density there, and the law of the others.
/// Their product, with a sign, is the derivative of a probability in the held means.
struct Conditional {
    held: Vec<usize>,
    precision: Matrix,
    ln_normaliser: f64,
    free: Vec<usize>,
    /// The regression of the free coordinates on the held ones.
    slopes: Matrix,
    law: SignLaw,
    /// For each whole pattern.
    parts: Vec<PatternParts>,
}

struct PatternParts {
    /// The product of the signs of the held coordinates.
    held_sign: f64,
    free_pattern: usize,
}

impl Conditional {
    fn new(covariance: &Matrix, held: &[usize]) -> Self {
        let free: Vec<usize> = (0..covariance.nrows()).filter(|k| !held.contains(k)).collect();
        let block = |rows: &[usize], columns: &[usize]| {
            Matrix::from_shape_fn((rows.len(), columns.len()), |(k, l)| covariance[[rows[k], columns[l]]])
        };
        let precision = inverse(&block(held, held));
        let slopes = block(&free, held).dot(&precision);
        let part = |pattern: usize| PatternParts {
            held_sign: held.iter().map(|&k| sign_in(pattern, k)).product(),
            free_pattern: free.iter().enumerate().map(|(place, k)| (pattern >> k & 1) << place).sum(),
        };
        Self {
            ln_normaliser: 0.5 * ln_det(&precision) - held.len() as f64 * LN_SQRT_TAU,
            law: SignLaw::new(&(block(&free, &free) - slopes.dot(&block(held, &free)))),
            parts: (0..1 << covariance.nrows()).map(part).collect(),
            held: held.to_vec(),
            precision,
            free,
            slopes,
        }
    }

    /// The log density at zero of the held coordinates, and the mean of the others given that.
    fn at(&self, mean: &Vector) -> (f64, Vector) {
        let (mut ln_density, mut rest) = (self.ln_normaliser, Vector::default());
        for (k, &row) in self.held.iter().enumerate() {
            for (l, &column) in self.held.iter().enumerate() {
                ln_density -= 0.5 * mean[row] * self.precision[[k, l]] * mean[column];
            }
        }
        for (k, &row) in self.free.iter().enumerate() {
            rest[k] =
                self.held.iter().enumerate().fold(mean[row], |m, (l, &held)| m - self.slopes[[k, l]] * mean[held]);
        }
        (ln_density, rest)
    }

    /// Adds `weight` times the derivative of every pattern's probability.
    fn add_to(&self, mean: &Vector, weight: f64, sums: &mut Patterns) {
        let (ln_density, rest) = self.at(mean);
        if ln_density > self.ln_normaliser - NEGLIGIBLE {
            let scale = weight * ln_density.exp();
            let free = self.law.probabilities(&rest);
            for (sum, parts) in sums.iter_mut().zip(&self.parts) {
                *sum += parts.held_sign * scale * free[parts.free_pattern];
            }
        }
    }

    /// The derivative of one pattern's probability, times exp(`ln_weight`).
    fn in_tail(&self, mean: &Vector, pattern: usize, ln_weight: f64) -> f64 {
        let (ln_density, rest) = self.at(mean);
        let PatternParts { held_sign, free_pattern } = self.parts[pattern];
        held_sign * (ln_weight + ln_density + self.law.ln_probability(&rest, free_pattern)).exp()
    }
}

/// The law of the sign pattern, for a fixed covariance.
struct SignLaw {
    dimension: usize,
    /// The standard deviation of the first coordinate.
    spread: f64,
    /// From two dimensions on.
    dependence: Option<Box<Dependence>>,
}

/// How the first coordinate is tied to the others.
struct Dependence {
    marginal: SignLaw,
    given_first: Conditional,
    /// A quadrature along S₁ₗ(t) = t·S₁ₗ, from independence at t = 0 to t = 1.
    path: Vec<(f64, Conditional)>,
}

struct TailNode {
    t: f64,
    weight: f64,
    ln_value: f64,
}

impl SignLaw {
    fn new(covariance: &Matrix) -> Self {
        let dimension = covariance.nrows();
        let dependence = (dimension > 1).then(|| {
            let marginal = Self::new(&covariance.slice(s![1.., 1..]).to_owned());
            Box::new(Dependence { marginal, given_first: Conditional::new(covariance, &[0]), path: path(covariance) })
        });
        Self { dimension, spread: covariance.first().map_or(1.0, |variance| variance.sqrt()), dependence }
    }

    fn probabilities(&self, mean: &Vector) -> Patterns {
        let mut sums = Patterns::default();
        if self.dimension == 0 {
            sums[0] = 1.0;
            return sums;
        }
        let less = cdf(-(mean[0] / self.spread).abs());
        (sums[0], sums[1]) = if mean[0] > 0.0 { (1.0 - less, less) } else { (less, 1.0 - less) };
        if let Some(dependence) = &self.dependence {
            let others = dependence.marginal.probabilities(&std::array::from_fn(|k| mean[(k + 1) % MAX_DIMENSION]));
            sums = std::array::from_fn(|pattern| sums[pattern & 1] * others[pattern >> 1]);
            if less > (-NEGLIGIBLE).exp() {
                dependence.path.iter().for_each(|(weight, conditional)| conditional.add_to(mean, *weight, &mut sums));
            }
        }
        sums
    }

    /// Integrates over the first coordinate. The integrand is log-concave, so a window that is
    /// shrunk to the nodes that matter cannot lose any mass.
    fn ln_probability(&self, mean: &Vector, pattern: usize) -> f64 {
        let sign = sign_in(pattern, 0);
        let margin = sign * mean[0] / self.spread;
        let Some(dependence) = &self.dependence else { return if self.dimension == 0 { 0.0 } else { ln_cdf(margin) } };
        let ln_integrand = |t: f64| {
            let mut offset = *mean;
            offset[0] = -sign * self.spread * t;
            let (ln_density, rest) = dependence.given_first.at(&offset);
            ln_density + self.spread.ln() + dependence.given_first.law.ln_probability(&rest, pattern >> 1)
        };
        let node_at = |(t, weight)| TailNode { t, weight, ln_value: ln_integrand(t) };
        let reach = (2.0 * (NEGLIGIBLE - ln_integrand(f64::max(-margin, 0.0)))).sqrt();
        let (mut from, mut to) = (f64::max(-margin, -reach), reach);
        loop {
            let nodes: Vec<_> = TAIL_RULE.between(from, to).map(node_at).collect();
            let peak = nodes.iter().map(|node| node.ln_value).fold(f64::NEG_INFINITY, f64::max);
            let small = |node: &&TailNode| node.ln_value < peak - NEGLIGIBLE;
            let low = nodes.iter().take_while(small).last().map_or(from, |node| node.t);
            let high = nodes.iter().rev().take_while(small).last().map_or(to, |node| node.t);
            if high - low < 0.75 * (to - from) {
                (from, to) = (low, high);
            } else {
                return peak + nodes.iter().map(|node| node.weight * (node.ln_value - peak).exp()).sum::<f64>().ln();
            }
        }
    }
}

/// The path's nodes lie in the angle with sin(angle) = t·R, where R is the multiple correlation of the
/// first coordinate. S(t) turns singular at a right angle, so the intervals shrink towards it.
fn path(covariance: &Matrix) -> Vec<(f64, Conditional)> {
    let square = 1.0 - 1.0 / (covariance[[0, 0]] * inverse(covariance)[[0, 0]]);
    // With a small R the formula above cancels, and any scale serves.
    let correlation = square.max(1e-4).sqrt().min(1.0 - f64::EPSILON);
    let (mut terms, mut high) = (Vec::new(), correlation.asin());
    while high > 0.0 {
        let low = (FRAC_PI_2 - 3.0 * (FRAC_PI_2 - high)).max(0.0);
        for (angle, weight) in PATH_RULE.between(low, high) {
            let (t, slope) = (angle.sin() / correlation, angle.cos() / correlation);
            let scale = |k: usize, l: usize| if (k == 0) == (l == 0) { 1.0 } else { t };
            let along = Matrix::from_shape_fn(covariance.dim(), |(k, l)| scale(k, l) * covariance[[k, l]]);
            for l in (1..covariance.nrows()).filter(|&l| covariance[[0, l]] != 0.0) {
                terms.push((weight * slope * covariance[[0, l]], Conditional::new(&along, &[0, l])));
            }
        }
        high = low;
    }
    terms
}

/// Z = Σ wₛPₛ over the patterns s, and the derivatives of ln Z in the mean.
#[derive(Debug, Default)]
pub struct Mixture {
    pub ln_mass: f64,
    /// wₛPₛ/Z.
    pub shares: Patterns,
    pub gradient: Vector,
    pub hessian: [Vector; MAX_DIMENSION],
}

/// The orthants of a positive definite covariance, in at most [`MAX_DIMENSION`] dimensions.
pub struct Orthants {
    covariance: Matrix,
    law: SignLaw,
    faces: Vec<Conditional>,
    edges: Vec<Conditional>,
}

impl Orthants {
    pub fn new(covariance: Matrix) -> Self {
        let coordinates = 0..covariance.nrows();
        let pairs = coordinates.clone().flat_map(|k| (0..k).map(move |l| [k, l]));
        Self {
            law: SignLaw::new(&covariance),
            faces: coordinates.map(|k| Conditional::new(&covariance, &[k])).collect(),
            edges: pairs.map(|pair| Conditional::new(&covariance, &pair)).collect(),
            covariance,
        }
    }

    /// Every pattern's probability, and for each k its derivative in meanₖ.
    pub fn with_gradients(&self, mean: &Vector) -> (Patterns, [Patterns; MAX_DIMENSION]) {
        let mut gradients = [Patterns::default(); MAX_DIMENSION];
        self.faces.iter().zip(&mut gradients).for_each(|(face, sums)| face.add_to(mean, 1.0, sums));
        (self.law.probabilities(mean), gradients)
    }

    /// `ln_weights` has one entry per pattern, −∞ for those left out. Accurate in the far tails.
    pub fn mixture(&self, mean: &Vector, ln_weights: &[f64]) -> Mixture {
        if self.law.dimension == 1 {
            return self.on_a_line(mean[0], ln_weights);
        }
        let mut shares = Patterns::default();
        shares[..ln_weights.len()].copy_from_slice(ln_weights);
        let ln_total = normalise_exponentials(&mut shares[..ln_weights.len()]);
        let (weights, probabilities) = (shares, self.law.probabilities(mean));
        let mass: f64 = weights.iter().zip(probabilities).map(|(weight, p)| weight * p.max(0.0)).sum();
        if mass > TAIL {
            let shares = std::array::from_fn(|pattern| weights[pattern] * probabilities[pattern].max(0.0) / mass);
            return self.assemble(mean, ln_total + mass.ln(), shares, |conditional| {
                let mut sums = Patterns::default();
                conditional.add_to(mean, mass.recip(), &mut sums);
                sums.iter().zip(weights).map(|(sum, weight)| sum * weight).sum()
            });
        }
        for (pattern, (share, &ln_weight)) in shares.iter_mut().zip(ln_weights).enumerate() {
            *share = ln_weight + if ln_weight.is_finite() { self.law.ln_probability(mean, pattern) } else { 0.0 };
        }
        let ln_mass = normalise_exponentials(&mut shares[..ln_weights.len()]);
        self.assemble(mean, ln_mass, shares, |conditional| {
            let present = (0..ln_weights.len()).filter(|&pattern| shares[pattern] > 0.0);
            present.map(|pattern| conditional.in_tail(mean, pattern, ln_weights[pattern] - ln_mass)).sum()
        })
    }

    /// `derivative` gives that of Z, over Z, in the means that a conditional holds. The diagonal of the
    /// Hessian follows from Σₗ Sₖₗ ∂ₖ∂ₗZ = −meanₖ ∂ₖZ.
    fn assemble(
        &self,
        mean: &Vector,
        ln_mass: f64,
        shares: Patterns,
        derivative: impl Fn(&Conditional) -> f64,
    ) -> Mixture {
        let (mut gradient, mut second) = (Vector::default(), [Vector::default(); MAX_DIMENSION]);
        for edge in &self.edges {
            let (k, l, value) = (edge.held[0], edge.held[1], derivative(edge));
            (second[k][l], second[l][k]) = (value, value);
        }
        for (k, face) in self.faces.iter().enumerate() {
            gradient[k] = derivative(face);
            let across: f64 = self.covariance.row(k).iter().zip(second[k]).map(|(s, mixed)| s * mixed).sum();
            second[k][k] = -(mean[k] * gradient[k] + across) / self.covariance[[k, k]];
        }
        let hessian = std::array::from_fn(|k| std::array::from_fn(|l| second[k][l] - gradient[k] * gradient[l]));
        Mixture { ln_mass, shares, gradient, hessian }
    }

    /// One dimension has closed forms without cancellation.
    fn on_a_line(&self, mean: f64, ln_weights: &[f64]) -> Mixture {
        let (mut mixture, spread) = (Mixture::default(), self.law.spread);
        let margins = [mean / spread, -mean / spread];
        let [(up, up_curvature), (down, down_curvature)] = margins.map(ln_cdf_derivatives);
        (0..2).for_each(|pattern| mixture.shares[pattern] = ln_weights[pattern] + ln_cdf(margins[pattern]));
        mixture.ln_mass = normalise_exponentials(&mut mixture.shares[..2]);
        let [plus, minus, ..] = mixture.shares;
        mixture.gradient[0] = (plus * up - minus * down) / spread;
        let curvature = plus * up_curvature + minus * down_curvature;
        mixture.hessian[0][0] = (plus * minus * (up + down).powi(2) - curvature) / (spread * spread);
        mixture
    }
}

/// Turns log weights into probabilities, and returns the log of their total.
pub fn normalise_exponentials(values: &mut [f64]) -> f64 {
    let peak = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    values.iter_mut().for_each(|value| *value = (*value - peak).exp());
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
    peak + total.ln()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::f64::consts::PI;

    /// With all correlations ½, each of K + 1 independent normals is equally likely to be the least.
    #[test]
    fn centred_orthants_have_their_closed_forms() {
        for dimension in 1..=MAX_DIMENSION {
            let law = SignLaw::new(&(Matrix::eye(dimension) + 1.0));
            assert!((law.probabilities(&Vector::default())[0] - 1.0 / (dimension + 1) as f64).abs() < 1e-13);
        }
        for correlation in [-0.999_999, -0.6, 1e-9, 0.97] {
            let law = SignLaw::new(&ndarray::array![[4.0, 2.0 * correlation], [2.0 * correlation, 1.0]]);
            assert!((law.probabilities(&Vector::default())[1] - correlation.acos() / (2.0 * PI)).abs() < 1e-13);
        }
    }

    #[test]
    fn the_two_methods_agree_where_both_apply() {
        let mean = [0.9, -1.7, 0.3, 1.2];
        for dimension in 2..=MAX_DIMENSION {
            let entry = |(k, l): (usize, usize)| if k == l { 1.0 + k as f64 } else { 0.5 - 0.25 * (k + l) as f64 };
            let law = SignLaw::new(&Matrix::from_shape_fn((dimension, dimension), entry));
            for pattern in [0, 1, 2, (1 << dimension) - 1] {
                let difference = law.probabilities(&mean)[pattern] - law.ln_probability(&mean, pattern).exp();
                assert!(difference.abs() < 1e-12, "dimension {dimension}, pattern {pattern}: {difference}");
            }
        }
    }
}
