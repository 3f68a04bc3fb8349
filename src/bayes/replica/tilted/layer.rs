//! A layer whose input is z ~ N(ω, V): observed, or hidden and tilted.

use super::{Derivatives, Shrinkage, dot, half_form, row_times};
use crate::bayes::replica::network::{Link, Readout};
use crate::model::channel::sign;
use crate::numeric::normal::LN_SQRT_TAU;
use crate::numeric::orthant::{Mixture, Orthants, Patterns, Vector, sign_in};
use crate::numeric::small::{Matrix, inverse, ln_det, symmetric_part};

/// The observation that a sign pattern of v gives, in the first `rank` places or, for a vote, the first.
pub fn label_of(readout: Readout, rank: usize, pattern: usize) -> Vector {
    let mut label: Vector = std::array::from_fn(|k| if k < rank { sign_in(pattern, k) } else { 0.0 });
    if readout == Readout::Vote {
        label = std::array::from_fn(|k| if k == 0 { sign(label.iter().sum()) } else { 0.0 });
    }
    label
}

/// The sum of the orthants with these weights, and its derivatives in ω.
fn mix(link: &Link, orthants: &Orthants, omega: &[f64], ln_weights: &Patterns, out: &mut Derivatives) -> Mixture {
    let mean = std::array::from_fn(|k| omega.get(k).map_or(0.0, |omega| link.gain[k] * omega));
    let mixture = orthants.mixture(&mean, &ln_weights[..1 << omega.len()]);
    for k in 0..omega.len() {
        out.gradient[k] = link.gain[k] * mixture.gradient[k];
        (0..omega.len()).for_each(|l| out.hessian[[k, l]] = link.gain[k] * link.gain[l] * mixture.hessian[k][l]);
    }
    mixture
}

/// P(y | ω, V).
pub enum Likelihood<'a> {
    Linear { link: &'a Link, precision: Matrix, hessian: Matrix, ln_normaliser: f64 },
    Discrete { link: &'a Link, orthants: Orthants, labels: Vec<Vector> },
}

impl<'a> Likelihood<'a> {
    pub fn new(link: &'a Link, variance: &Matrix) -> Self {
        let (spread, rank) = (link.spread(variance), variance.nrows());
        if link.readout != Readout::Linear {
            let labels = (0..1 << rank).map(|pattern| label_of(link.readout, rank, pattern)).collect();
            return Self::Discrete { link, orthants: Orthants::new(spread), labels };
        }
        let (precision, ln_normaliser) = (inverse(&spread), -0.5 * ln_det(&spread) - rank as f64 * LN_SQRT_TAU);
        Self::Linear { link, hessian: -link.amplify(&precision), precision, ln_normaliser }
    }

    /// ln P, with its derivatives in ω.
    pub fn at(&self, observed: &[f64], omega: &[f64], out: &mut Derivatives) -> f64 {
        match self {
            Self::Linear { link, precision, hessian, ln_normaliser } => {
                let residual: Vec<f64> = (0..omega.len()).map(|k| observed[k] - link.gain[k] * omega[k]).collect();
                (0..omega.len()).for_each(|k| out.gradient[k] = link.gain[k] * row_times(precision, k, &residual));
                out.hessian.assign(hessian);
                ln_normaliser - half_form(precision, &residual)
            }
            Self::Discrete { link, orthants, labels } => {
                // An observed sign of 0 is a v within rounding of zero, and allows both signs.
                let fits = |(y, own): (&f64, &f64)| y == own || (*y == 0.0 && link.readout == Readout::Signs);
                let allowed =
                    |pattern| labels.get(pattern).is_some_and(|own: &Vector| observed.iter().zip(own).all(fits));
                let ln_weights = std::array::from_fn(|pattern| if allowed(pattern) { 0.0 } else { f64::NEG_INFINITY });
                mix(link, orthants, omega, &ln_weights, out).ln_mass
            }
        }
    }
}

/// P(x | ω, V) tilted by exp(B·x − ½xᵀAx).
pub enum TiltedLayer<'a> {
    Linear { link: &'a Link, precision: Matrix, shrinkage: Shrinkage, hessian: Matrix },
    Signs { link: &'a Link, orthants: Orthants, patterns: Vec<(Vector, f64)> },
}

impl<'a> TiltedLayer<'a> {
    pub fn new(link: &'a Link, precision: &Matrix, variance: &Matrix) -> Self {
        let (spread, rank) = (link.spread(variance), variance.nrows());
        if link.readout == Readout::Linear {
            let shrinkage = Shrinkage::new(&spread, precision);
            let hessian = -link.amplify(&symmetric_part(&precision.dot(&shrinkage.factor)));
            return Self::Linear { link, precision: precision.clone(), shrinkage, hessian };
        }
        let signs = (0..1 << rank).map(|pattern| label_of(Readout::Signs, rank, pattern));
        let patterns = signs.map(|x| (x, half_form(precision, &x[..rank]))).collect();
        Self::Signs { link, orthants: Orthants::new(spread), patterns }
    }

    /// ln ζ, with its derivatives in B (`own`) and in ω (`input`).
    pub fn at(&self, field: &[f64], omega: &[f64], own: &mut Derivatives, input: &mut Derivatives) -> f64 {
        let coordinates = || 0..omega.len();
        match self {
            Self::Linear { link, precision, shrinkage, hessian } => {
                let mean: Vec<f64> = coordinates().map(|k| link.gain[k] * omega[k]).collect();
                let residual: Vec<f64> = coordinates().map(|k| field[k] - row_times(precision, k, &mean)).collect();
                for k in coordinates() {
                    own.gradient[k] = mean[k] + row_times(&shrinkage.covariance, k, &residual);
                    let pull: f64 = coordinates().map(|l| shrinkage.factor[[l, k]] * residual[l]).sum();
                    input.gradient[k] = link.gain[k] * pull;
                }
                own.hessian.assign(&shrinkage.covariance);
                input.hessian.assign(hessian);
                dot(field, &mean) - half_form(precision, &mean) + half_form(&shrinkage.covariance, &residual)
                    - shrinkage.information
            }
            Self::Signs { link, orthants, patterns } => {
                let tilt = |pattern: usize| patterns.get(pattern).map_or(0.0, |(x, energy)| dot(field, x) - energy);
                let mixture = mix(link, orthants, omega, &std::array::from_fn(tilt), input);
                own.clear();
                for ((x, _), share) in patterns.iter().zip(mixture.shares) {
                    coordinates().for_each(|k| own.gradient[k] += share * x[k]);
                }
                patterns.iter().zip(mixture.shares).for_each(|((x, _), share)| own.add_scatter(share, |k| x[k]));
                mixture.ln_mass
            }
        }
    }
}
