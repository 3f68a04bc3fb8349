//! Channels whose outputs are a function of the signs of v. Their tilted laws are sums of orthant
//! probabilities, one for each *pattern* of K signs.

use super::law::*;
use super::preactivation::Preactivation;
use crate::model::averages::{AtomsInNoise, Denoised, DenoisingSums, Quadrature, add_outer};
use crate::model::energy::Energy;
use crate::model::tilted::{Derivatives, dot, half_form};
use crate::numeric::cubature::SharpRule;
use crate::numeric::normal::cdf;
use crate::numeric::orthant::{MAX_DIMENSION, Mixture, Orthants, Patterns, Vector, sign_in};
use crate::numeric::small::{Matrix, function_of, outer};
use ndarray::s;
use std::f64::consts::FRAC_2_PI;
use std::sync::Arc;

/// Sums kept up to date step by step miss an exact zero by rounding, so less than this is zero.
const ZERO: f64 = 1e-11;
/// The noise, as a share of the signal's variance, that stands in for none. A sign feels its square root.
const LEAST_NOISE: f64 = 1e-14;
/// Orthant probabilities have an absolute error, so smaller ones are left out of the averages.
const LEAST_PROBABILITY: f64 = 1e-13;

/// The sign, with sign(0) = 0.
#[inline(always)]
pub fn sign(x: f64) -> f64 {
    (if x > ZERO { 1.0 } else { 0.0 }) - (if x < -ZERO { 1.0 } else { 0.0 })
}

/// Those of the sign of a normal v.
pub fn sign_moments(v: Moments) -> Moments {
    Moments::of_sign(cdf(v.mean / v.variance.sqrt()))
}

/// One violation for each y that is not sign(`gain`·z).
#[inline(always)]
pub fn mismatches(y: &[f64], z: &[f64], gain: f64) -> Energy {
    let mut count = 0u64;
    for (&y, &z) in y.iter().zip(z) {
        count += u64::from(sign(gain * z) != y);
    }
    Energy { soft: 0.0, violations: count as i64 as f64 }
}

/// Only without noise can a label be 0.
pub fn check_sign(y: f64, noiseless: bool) -> Result<(), String> {
    if y.abs() == 1.0 || (noiseless && y == 0.0) {
        return Ok(());
    }
    Err(format!("the labels must be ±1{}, or else all 0 or 1, but one is {y}", if noiseless { " or 0" } else { "" }))
}

pub struct SignLayer {
    v: Preactivation,
    /// The Ω of the input.
    moment: Matrix,
    /// The outputs that each pattern gives, padded with zeros.
    labels: Vec<Vector>,
    /// Whether the outputs are the signs themselves.
    entrywise: bool,
}

impl SignLayer {
    /// The layer of a channel whose φ is the sign, on an input whose Ω is `moment`.
    pub fn new(channel: &impl ChannelLaw, moment: &Matrix) -> Result<Self, String> {
        let components = moment.nrows();
        if components > MAX_DIMENSION {
            return Err(format!("orthant probabilities are computed up to --rank {MAX_DIMENSION}"));
        }
        let entrywise = !channel.properties().pooled;
        let label = |pattern: usize| {
            let signs: Vector = std::array::from_fn(|k| if k < components { sign_in(pattern, k) } else { 0.0 });
            if entrywise { signs } else { std::array::from_fn(|k| if k == 0 { sign(signs.iter().sum()) } else { 0.0 }) }
        };
        let v = Preactivation::new(channel.properties().parameters, components).with_least_noise(LEAST_NOISE, moment);
        Ok(Self { v, moment: moment.clone(), labels: (0..1 << components).map(label).collect(), entrywise })
    }

    /// The law of the patterns when the input has the covariance `variance`.
    fn orthants(&self, variance: &Matrix, least_noise: f64) -> Orthants {
        Orthants::new(self.v.clone().with_least_noise(least_noise, &self.moment).spread(variance))
    }

    /// The sum of the orthants with these weights, and its derivatives in ω.
    fn mix(&self, orthants: &Orthants, omega: &[f64], ln_weights: &Patterns, out: &mut Derivatives) -> Mixture {
        let gain = &self.v.gain;
        let mean = std::array::from_fn(|k| omega.get(k).map_or(0.0, |omega| gain[k] * omega));
        let mixture = orthants.mixture(&mean, &ln_weights[..1 << omega.len()]);
        for k in 0..omega.len() {
            out.gradient[k] = gain[k] * mixture.gradient[k];
            (0..omega.len()).for_each(|l| out.hessian[[k, l]] = gain[k] * gain[l] * mixture.hessian[k][l]);
        }
        mixture
    }

    /// Visits ω ~ N(0, Q) with its weight, every pattern's probability and its gradient in ω.
    fn over_patterns(&self, rule: &SharpRule, input: LayerInput, mut visit: impl FnMut(f64, &Patterns, &[Patterns])) {
        let spread = self.v.spread(input.variance);
        let widths = spread.diag().sqrt().to_vec();
        let orthants = Orthants::new(spread);
        rule.for_each(&self.v.amplify(input.overlap), &widths, |mean, weight| {
            let mean: Vector = std::array::from_fn(|k| mean.get(k).copied().unwrap_or(0.0));
            let (probabilities, mut gradients) = orthants.with_gradients(&mean);
            gradients.iter_mut().zip(&self.v.gain).for_each(|(row, gain)| *row = row.map(|slope| slope * gain));
            visit(weight, &probabilities, &gradients[..self.moment.nrows()]);
        });
    }
}

impl OutputDenoiser for SignLayer {
    fn likelihood(&self, variance: &Matrix, least_noise: f64) -> Likelihood<'_> {
        let orthants = self.orthants(variance, least_noise);
        Box::new(move |y, omega, out| {
            // An observed sign of 0 is a v within rounding of zero, and allows both signs.
            let fits = |(y, own): (&f64, &f64)| y == own || (*y == 0.0 && self.entrywise);
            let allowed = |pattern: usize| self.labels.get(pattern).is_some_and(|own| y.iter().zip(own).all(fits));
            let ln_weights = std::array::from_fn(|pattern| if allowed(pattern) { 0.0 } else { f64::NEG_INFINITY });
            self.mix(&orthants, omega, &ln_weights, out).ln_mass
        })
    }

    fn average(&self, quadrature: &Quadrature, input: LayerInput) -> OutputAverages {
        let labels = &self.labels;
        // Each pattern counts towards the first one that has its label.
        let first: Vec<usize> =
            labels.iter().map(|label| labels.iter().take_while(|other| *other != label).count()).collect();
        let by_label = |values: &Patterns| {
            let mut sums = Patterns::default();
            first.iter().zip(values).for_each(|(&first, value)| sums[first] += value);
            sums
        };
        let mut sums = OutputAverages { fisher: Matrix::zeros(self.moment.dim()), entropy: 0.0, error: 0.0 };
        let mut slopes = vec![Patterns::default(); self.moment.nrows()];
        let mut gradient = vec![0.0; self.moment.nrows()];
        self.over_patterns(quadrature.sharp(false), input, |weight, probabilities, gradients| {
            let probabilities = by_label(probabilities);
            slopes.iter_mut().zip(gradients).for_each(|(slope, gradient)| *slope = by_label(gradient));
            let mean: Vector = std::array::from_fn(|k| labels.iter().zip(probabilities).map(|(y, p)| p * y[k]).sum());
            for (index, &p) in probabilities.iter().enumerate().filter(|(_, p)| **p > LEAST_PROBABILITY) {
                gradient.iter_mut().zip(&slopes).for_each(|(gradient, slope)| *gradient = slope[index]);
                add_outer(&mut sums.fisher, weight / p, &gradient);
                sums.entropy -= weight * p * p.ln();
                sums.error +=
                    weight * p * labels[index].iter().zip(mean).map(|(y, mean)| (y - mean).powi(2)).sum::<f64>();
            }
        });
        sums
    }

    fn average_cost(&self) -> f64 {
        // For K = 1, 2, …, as measured.
        [2e3, 1e5, 5e5, 5e6][self.moment.nrows() - 1]
    }
}

/// For an entrywise layer only.
impl HiddenDenoiser for SignLayer {
    /// The arcsine law.
    fn second_moment(&self, moment: &Matrix) -> Matrix {
        let spread = self.v.spread(moment);
        let correlation = |k: usize, l: usize| spread[[k, l]] / (spread[[k, k]] * spread[[l, l]]).sqrt();
        let entry = |(k, l)| if k == l { 1.0 } else { FRAC_2_PI * correlation(k, l).clamp(-1.0, 1.0).asin() };
        Matrix::from_shape_fn(spread.dim(), entry)
    }

    fn linearised(&self, moment: &Matrix) -> Arc<dyn HiddenDenoiser> {
        let gain = &self.v.gain * &self.v.spread(moment).diag().mapv(|variance| (FRAC_2_PI / variance).sqrt());
        let noise = self.second_moment(moment) - moment * &outer(&gain, &gain);
        Arc::new(Preactivation { gain, noise })
    }

    fn tilted(&self, precision: &Matrix, variance: &Matrix, least_noise: f64) -> TiltedLayer<'_> {
        let signs = &self.labels;
        let orthants = self.orthants(variance, least_noise);
        let energies: Vec<f64> = signs.iter().map(|x| half_form(precision, &x[..precision.nrows()])).collect();
        Box::new(move |field, omega, own, input| {
            let tilt = |pattern: usize| signs.get(pattern).map_or(0.0, |x| dot(field, x) - energies[pattern]);
            let mixture = self.mix(&orthants, omega, &std::array::from_fn(tilt), input);
            own.clear();
            for (x, share) in signs.iter().zip(mixture.shares) {
                (0..omega.len()).for_each(|k| own.gradient[k] += share * x[k]);
            }
            signs.iter().zip(mixture.shares).for_each(|(x, share)| own.add_scatter(share, |k| x[k]));
            mixture.ln_mass
        })
    }

    fn average(&self, quadrature: &Quadrature, input: LayerInput, precision: &Matrix) -> (Denoised, Matrix) {
        // Given ω the signs have a finite law, and g is the tilted mean of ∇ ln Pₛ.
        let (components, signs, root) = (precision.nrows(), &self.labels, function_of(precision, f64::sqrt));
        let (mut sums, mut node) = (DenoisingSums::zeros(2 * components), 0);
        self.over_patterns(quadrature.sharp(true), input, |weight, probabilities, gradients| {
            let present: Vec<usize> = (0..1 << components).filter(|&s| probabilities[s] > LEAST_PROBABILITY).collect();
            if let [certain] = present[..] {
                return add_outer(&mut sums.overlap, weight, &signs[certain][..components]);
            }
            let features = Matrix::from_shape_fn((present.len(), 2 * components), |(row, k)| {
                let pattern = present[row];
                if k < components {
                    signs[pattern][k]
                } else {
                    gradients[k - components][pattern] / probabilities[pattern]
                }
            });
            let probabilities: Vec<f64> = present.iter().map(|&pattern| probabilities[pattern]).collect();
            let points = features.slice(s![.., ..components]).dot(&root);
            let law = AtomsInNoise { probabilities: &probabilities, points: &points, features: &features };
            quadrature.add_finite(law, weight, Some(node), &mut sums);
            node += 1;
        });
        let fisher = sums.overlap.slice(s![components.., components..]).to_owned();
        (sums.balanced(&self.second_moment(&self.moment)), fisher)
    }

    fn check_average(&self) -> Result<(), String> {
        if self.v.gain.len() > 3 { Err("a hidden sign layer is integrated up to --rank 3".into()) } else { Ok(()) }
    }
}
