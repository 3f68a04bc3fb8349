//! The noise J of a spiked matrix Y = √snr·XXᵀ/n + J, and the best function of Y to denoise with (Dudeja, Liu and Ma,
//! arXiv:2405.18081).
//!
//! Let ξ be the law of J, and β = √snr·Ω the spike. On the bulk, Y's eigenvalues weighted by their overlap with X have the
//! law ν = ξ/χ, with χ(x) = |1 − βG(x + i0)|². For a guess with the relative error t, the best function is
//! D = (χ − 1)/(1 + t(χ − 1)). The best polynomial has the same form in the basis that makes ξ and ν both diagonal, so
//! it takes neither χ nor a density.

use crate::ensemble::{Outlier, SpectralLaw, Spike, SpikeDirection};
use crate::numeric::jacobi::gauss_rule;
use crate::numeric::panels::{Feature, Panel, panels};
use crate::numeric::quadrature::Rule;
use crate::numeric::small::{Eigen, Matrix, eigen};
use crate::operator::Sites;
use crate::operator::lanczos::{Extremes, Lanczos};
use crate::parallel::Comm;
use ndarray::{Array1, Axis};
use std::f64::consts::PI;

/// The nodes of the Gauss rules that stand in for ξ and ν.
const NODES: usize = 96;
/// Those rules are exact for the squares of polynomials of twice this degree.
pub const MOST_DEGREE: usize = 40;
/// A polynomial whose mean square under ξ is below this share of the largest is left out.
const NEGLIGIBLE: f64 = 1e-12;
/// Eigenvalues closer than this share of the width of the spectrum count as one.
const SAME: f64 = 1e-9;

#[derive(Debug, PartialEq)]
pub struct NoiseSpectrum {
    pub law: SpectralLaw,
    /// That of the polynomial D.
    pub degree: usize,
    /// The Jacobi matrix of ξ. A spike adds β to its first entry.
    diagonal: Vec<f64>,
    off_diagonal: Vec<f64>,
    distinct_values: usize,
}

/// The values of ν/ξ = 1/χ with their weights under ξ, on which state evolution rests.
pub struct Modes {
    ratios: Rule,
    /// w, the squared overlap of the outlier's eigenvector with X.
    pub overlap: f64,
}

/// The best polynomial D of some degree, for any t.
pub struct Polynomials {
    pub modes: Modes,
    /// The interval of the Chebyshev polynomials.
    pub support: Extremes,
    /// Column k has the Chebyshev coefficients of mode k, times its share of the constant 1.
    coefficients: Matrix,
}

impl Modes {
    /// E D. It is written so that it keeps its digits as t nears 1, where it is w.
    pub fn mean_denoiser(&self, t: f64) -> f64 {
        self.overlap + (1.0 - t) * self.ratios.sum(|ratio| (1.0 - ratio).powi(2) / (t + (1.0 - t) * ratio))
    }

    /// f = 1 − t·E D.
    pub fn remaining_share(&self, t: f64) -> f64 {
        self.ratios.sum(|ratio| ratio / (t + (1.0 - t) * ratio))
    }

    /// ½E ln(1 + t(χ − 1)).
    pub fn potential(&self, t: f64) -> f64 {
        0.5 * self.ratios.sum(|ratio| (t * (1.0 - ratio) / ratio).ln_1p())
    }
}

impl Polynomials {
    /// The Chebyshev coefficients of D.
    pub fn at(&self, t: f64) -> Array1<f64> {
        let weights = self.modes.ratios.nodes.iter().map(|ratio| (1.0 - ratio) / (t + (1.0 - t) * ratio));
        self.coefficients.dot(&weights.collect::<Array1<f64>>())
    }
}

impl NoiseSpectrum {
    pub fn new(law: SpectralLaw, degree: usize) -> Self {
        let (Rule { nodes, weights }, alone) = (law.rule(), Comm::solo());
        let Extremes { lowest, highest } = law.support();
        let gaps = nodes.windows(2).filter(|pair| pair[1] - pair[0] > SAME * (highest - lowest).max(highest.abs()));
        let distinct_values = 1 + gaps.count();
        let multiply = |x: &[f64], y: &mut [f64]| {
            y.iter_mut().zip(x.iter().zip(&nodes)).for_each(|(y, (x, node))| *y = node * x);
            Ok(())
        };
        let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        let mut lanczos = Lanczos::new(multiply, Sites::new(nodes.len(), &alone), &roots);
        (0..NODES).try_for_each(|_| lanczos.step()).expect("a law has finite nodes");
        let (diagonal, off_diagonal) = lanczos.coefficients();
        Self { diagonal: diagonal.to_vec(), off_diagonal: off_diagonal.to_vec(), law, degree, distinct_values }
    }

    /// Refuses a law on which a polynomial of this degree can take any values. It would cycle between the signal and PCA.
    pub fn check_degree(&self, degree: usize) -> Result<(), String> {
        match self.distinct_values {
            count if count > degree + 1 => Ok(()),
            count => Err(format!(
                "the noise has only {count} distinct eigenvalue(s), and OAMP of --degree {degree} needs more than {}",
                degree + 1
            )),
        }
    }

    pub fn outlier(&self, spike: f64) -> Outlier {
        Spike { strength: spike, direction: SpikeDirection::Random }.outlier(&self.law)
    }

    /// Whether the best of all functions is known, and not only the best polynomial.
    pub fn has_exact_denoiser(&self) -> bool {
        self.law.stieltjes_on_support(0.0).is_some()
    }

    /// Those of the best function that is known.
    pub fn best_modes(&self, spike: f64) -> Modes {
        // At the threshold χ vanishes at the upper edge, and as φ nears 1 the density has a pole near the lower one.
        let edges = [0.0, PI].map(|at| Feature { at, width: 1e-9 });
        let width = |angle: f64| edges.iter().map(|edge| edge.panel_width(angle)).fold(0.2, f64::min);
        let weighted = panels(0.0, PI, width).flat_map(Panel::points).map(|(angle, weight)| {
            let stieltjes = self.law.stieltjes_on_support(angle)?;
            Some(((1.0 - spike * stieltjes).norm_sqr().recip(), -stieltjes.im * angle.sin() * weight))
        });
        let Some(mut ratios) = weighted.collect::<Option<Rule>>() else {
            return self.polynomials(spike, self.degree).modes;
        };
        let total = ratios.sum(|_| 1.0);
        ratios.weights.iter_mut().for_each(|weight| *weight /= total);
        Modes { ratios, overlap: self.outlier(spike).overlap }
    }

    pub fn polynomials(&self, spike: f64, degree: usize) -> Polynomials {
        let support = self.law.support();
        let spiked_diagonal = [&[self.diagonal[0] + spike], &self.diagonal[1..]].concat();
        let mut spiked = gauss_rule(&spiked_diagonal, &self.off_diagonal);
        let has_outlier = spiked.nodes.pop_if(|top| *top > support.highest).is_some();
        let overlap = spiked.weights.pop_if(|_| has_outlier).unwrap_or(0.0);

        // Row j has √weight·Tⱼ at the nodes.
        let chebyshev = |rule: &Rule| {
            Matrix::from_shape_fn((degree + 1, rule.nodes.len()), |(j, node)| {
                let place =
                    (2.0 * rule.nodes[node] - support.lowest - support.highest) / (support.highest - support.lowest);
                rule.weights[node].sqrt() * (j as f64 * place.clamp(-1.0, 1.0).acos()).cos()
            })
        };
        let plain = chebyshev(&gauss_rule(&self.diagonal, &self.off_diagonal));
        let gram = plain.dot(&plain.t());
        let Eigen { values, vectors } = eigen(&gram);
        let kept: Vec<usize> = (0..=degree).filter(|&k| values[k] > NEGLIGIBLE * values[degree]).collect();
        let orthonormal = vectors.select(Axis(1), &kept) / values.select(Axis(0), &kept).sqrt();
        let under_spiked = orthonormal.t().dot(&chebyshev(&spiked));
        let Eigen { values: ratios, vectors } = eigen(&under_spiked.dot(&under_spiked.t()));
        let modes = orthonormal.dot(&vectors);
        let shares = gram.row(0).dot(&modes);
        let ratios =
            ratios.iter().zip(&shares).map(|(ratio, share)| (ratio.max(f64::MIN_POSITIVE.sqrt()), share * share));
        Polynomials { modes: Modes { ratios: ratios.collect(), overlap }, support, coefficients: modes * shares }
    }
}
