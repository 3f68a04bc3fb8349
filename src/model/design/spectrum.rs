//! The law of the n eigenvalues ℓ of θᵀθ, and the traces that VAMP takes from it.

use crate::ensemble::SpectralLaw;
use crate::numeric::panels::{Feature, Panel, panels};
use crate::numeric::quadrature::Rule;
use crate::operator::vector::sum_of;
use crate::simd::vectorise;
use std::f64::consts::PI;
use std::sync::Arc;

/// An eigenvalue below this share of the largest is a zero that rounding has moved.
pub const NEGLIGIBLE: f64 = 1e-13;

/// The law of the squares of the min(rows, n) singular values, up to their scale.
#[derive(Clone, Debug, PartialEq)]
pub enum DesignLaw {
    /// κ^(−2u), with u uniform on (0, 1). For κ = 1 all are equal.
    Geometric { condition: f64 },
    /// That of independent entries.
    MarchenkoPastur,
    /// In rising order, with weights of sum 1. Some may be 0.
    Listed(Arc<Rule>),
}

/// The error variances of the two things that the matrix step joins.
#[derive(Clone, Copy, Debug)]
pub struct Variances {
    /// τ, that of the guess of x.
    pub guess: f64,
    /// σ, that of the observation of θx.
    pub observation: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Traces {
    /// E ℓ/(σ + τℓ).
    pub h: f64,
    /// E σ/(σ + τℓ) = 1 − τh.
    pub f: f64,
    /// Tr (σ + τθθᵀ)⁻¹ over the rows.
    pub k: f64,
}

impl Traces {
    /// From the sums of ℓ/(σ + τℓ) and of 1/(σ + τℓ) over the ℓ that are not 0, and their number, each over n.
    pub fn new([weighted, plain]: [f64; 2], rank_share: f64, alpha: f64, sigma: f64) -> Self {
        Self { h: weighted, f: (1.0 - rank_share) + sigma * plain, k: (plain + (alpha - rank_share) / sigma) / alpha }
    }
}

#[derive(Clone, Debug)]
pub struct DesignSpectrum {
    /// The rows over n.
    pub alpha: f64,
    /// The rank over n.
    pub rank_share: f64,
    /// The ℓ that are not 0, with weights of that sum.
    pub nonzero: Rule,
}

impl DesignLaw {
    /// Equal weights on these squared singular values.
    pub fn listed(mut squares: Vec<f64>) -> Self {
        squares.sort_by(f64::total_cmp);
        let (least, weight) = (NEGLIGIBLE * squares[squares.len() - 1], (squares.len() as f64).recip());
        Self::Listed(Arc::new(squares.into_iter().map(|x| (if x > least { x } else { 0.0 }, weight)).collect()))
    }

    /// The share of the singular values that are not 0.
    pub fn nonzero_share(&self) -> f64 {
        let Self::Listed(rule) = self else { return 1.0 };
        1.0 - rule.sum(|x| f64::from(x == 0.0))
    }

    /// The value below which a share 0 < u < 1 lies. A list must have equal weights.
    pub fn quantile(&self, alpha: f64, u: f64) -> f64 {
        match self {
            Self::Geometric { condition } => {
                crate::elementary::exp(2.0 * (u - 1.0) * crate::elementary::ln(*condition))
            }
            Self::MarchenkoPastur => SpectralLaw::marchenko_pastur(alpha.max(alpha.recip())).quantile(u),
            Self::Listed(rule) => rule.nodes[(u * rule.nodes.len() as f64) as usize],
        }
    }

    /// Scaled so that E ℓ = α, as for a Gaussian design.
    pub fn spectrum(&self, alpha: f64) -> DesignSpectrum {
        let rule: Rule = match self {
            Self::Geometric { condition: 1.0 } => [(1.0, 1.0)].into_iter().collect(),
            Self::Geometric { condition } => {
                let points = panels(-2.0 * condition.ln(), 0.0, |_| 1.5).flat_map(Panel::points);
                points.map(|(ln_square, weight)| (ln_square.exp(), weight)).collect()
            }
            Self::MarchenkoPastur => {
                // The density's pole at 0 nears the lower edge as α nears 1.
                let edge = Feature { at: 0.0, width: (0.5 * alpha.ln().abs()).max(1e-9) };
                let square =
                    |angle: f64| (1.0 - alpha.sqrt()).powi(2) + 4.0 * alpha.sqrt() * (angle / 2.0).sin().powi(2);
                let points = panels(0.0, PI, |angle| edge.panel_width(angle).min(0.5)).flat_map(Panel::points);
                points.map(|(angle, weight)| (square(angle), weight * angle.sin().powi(2) / square(angle))).collect()
            }
            Self::Listed(rule) => rule.iter().filter(|&(square, _)| square > 0.0).collect(),
        };
        let rank_share = alpha.min(1.0) * self.nonzero_share();
        let to_weight = rank_share / rule.sum(|_| 1.0);
        let to_square = alpha / (to_weight * rule.sum(|square| square));
        let nonzero = rule.iter().map(|(square, weight)| (to_square * square, to_weight * weight)).collect();
        DesignSpectrum { alpha, rank_share, nonzero }
    }
}

impl DesignSpectrum {
    pub fn traces(&self, Variances { guess: tau, observation: sigma }: Variances) -> Traces {
        let Rule { nodes, weights } = &self.nonzero;
        let sums = vectorise!([
            sum_of(nodes, weights, |square, weight| weight * square / (sigma + tau * square)),
            sum_of(nodes, weights, |square, weight| weight / (sigma + tau * square)),
        ]);
        Traces::new(sums, self.rank_share, self.alpha, sigma)
    }

    /// E ln(1 + τℓ/σ).
    pub fn ln_gain(&self, Variances { guess, observation }: Variances) -> f64 {
        self.nonzero.sum(|square| (guess * square / observation).ln_1p())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_traces_have_their_closed_forms() {
        for (alpha, tau, sigma) in [(0.3, 0.7, 1e-3), (1.0, 2.0, 1e-9), (1.001, 1.0, 1e-6), (4.0, 0.01, 2.0)] {
            let traces = |law: DesignLaw| law.spectrum(alpha).traces(Variances { guess: tau, observation: sigma });
            let (mean, kappa): (f64, f64) = (f64::max(alpha, 1.0), 1e4);
            let top = mean * 2.0 * kappa.ln() / (1.0 - kappa.powi(-2));
            let logarithm = ((sigma + tau * top) / (sigma + tau * top / kappa.powi(2))).ln();
            let geometric = traces(DesignLaw::Geometric { condition: kappa });
            assert!((geometric.h * 2.0 * tau * kappa.ln() / (alpha.min(1.0) * logarithm) - 1.0).abs() < 1e-12);
            assert!((geometric.f + tau * geometric.h - 1.0).abs() < 1e-14);
            assert!(
                (traces(DesignLaw::Geometric { condition: 1.0 }).h * (sigma + tau * mean) / alpha - 1.0).abs() < 1e-14
            );
            let gamma = traces(DesignLaw::MarchenkoPastur).h / traces(DesignLaw::MarchenkoPastur).f;
            let quadratic = sigma * tau * gamma * gamma + (sigma + tau - alpha * tau) * gamma;
            assert!((quadratic / alpha - 1.0).abs() < 1e-9, "{alpha}: {quadratic}");
        }
    }
}
