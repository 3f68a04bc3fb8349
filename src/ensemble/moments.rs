//! The moments of the resolvent under a spectral law.

use super::{RTransform, SpectralLaw};
use crate::error::{Result, require};

/// Below this margin, the rule for a continuous law no longer resolves the pole at λ.
const NEAR_EDGE: f64 = 0.01;
/// The step of a central difference in s.
const DIFFERENCE: f64 = 1e-4;

/// A λ at or above the spectrum, with what λ itself cannot tell to full precision near the edge.
#[derive(Clone, Copy, Debug)]
pub struct ResolventPoint {
    pub lambda: f64,
    /// G(λ).
    pub s: f64,
    /// 1 − s²R′(s), which falls to 0 at the edge of a continuous law.
    pub margin: f64,
}

/// Of X = (λ − J)⁻¹, and of M = X − (Tr X/N)·I. Without a λ, X = J, and M is the limit of λ²M(λ) as λ grows.
///
/// Everything is computed from the excess of X over its value at the mean eigenvalue, because for
/// large λ that value is so much the larger part of X that it would round away M.
#[derive(Clone, Copy, Debug)]
pub struct ResolventMoments {
    pub lambda: Option<f64>,
    /// The law's mean eigenvalue.
    pub origin: f64,
    pub mean_excess: f64,
    /// The limit of Tr X/N: G(λ) for the resolvent.
    pub mean: f64,
    /// σ_ψ², the limit of Tr M²/N. It is infinite at the edge of a continuous law.
    pub variance: f64,
    /// The variance of the eigenvalues of X².
    pub square_variance: f64,
}

impl ResolventMoments {
    pub fn new(law: &SpectralLaw, lambda: Option<f64>) -> Result<Self> {
        let Some(lambda) = lambda else {
            let (origin, variance) = (law.mean(), law.variance());
            let moments = Self { lambda, origin, mean_excess: 0.0, mean: origin, variance, square_variance: f64::NAN };
            return moments.with_square_variance(law);
        };
        let edge = law.edge();
        require!(lambda > edge, "λ = {lambda} is not above the spectrum, whose right edge is {edge}");
        let s = law.stieltjes(lambda);
        Self::at(law, ResolventPoint { lambda, s, margin: 1.0 - s * s * law.r_transform(s).slope })
    }

    pub fn at(law: &SpectralLaw, ResolventPoint { lambda, s, margin }: ResolventPoint) -> Result<Self> {
        let origin = law.mean();
        let RTransform { r, slope } = law.r_transform(s);
        let moments = Self {
            lambda: Some(lambda),
            origin,
            mean_excess: s * (r - origin) / (lambda - origin),
            mean: s,
            variance: s.powi(4) * slope / margin,
            square_variance: f64::NAN,
        };
        // R″ and R‴.
        let [r2, r3] = match law {
            SpectralLaw::Semicircle => [0.0; 2],
            SpectralLaw::MarchenkoPastur { a } => [2.0 * slope.powf(1.5) / a, 6.0 * (slope / a).powi(2)],
            SpectralLaw::Quartic => {
                // R is analytic across the edge, and these terms count little beside the powers of m₂.
                let [below, above] = [-DIFFERENCE, DIFFERENCE].map(|step| law.r_transform(s + step).slope);
                [(above - below) / (2.0 * DIFFERENCE), (above - 2.0 * slope + below) / DIFFERENCE.powi(2)]
            }
            SpectralLaw::Atoms(atoms) => {
                require!(lambda > law.edge(), "λ = {lambda} is within rounding of the top eigenvalue");
                // The general formula cancels near an atom.
                let variance = atoms.sum(|x| (s * (x - r) / (lambda - x)).powi(2));
                return Self { variance, ..moments }.with_square_variance(law);
            }
        };
        if margin > NEAR_EDGE {
            return moments.with_square_variance(law);
        }
        // With the derivatives of K = G⁻¹ = R + 1/s, the mean of X² is m₂ = −1/K′, and that of X⁴ is m₂⁴(3K″²m₂ + K‴)/6.
        let m2 = s * s / margin;
        let (second, third) = (r2 + 2.0 / s.powi(3), r3 - 6.0 / s.powi(4));
        let square_variance = m2 * m2 * (m2 * m2 * (3.0 * second * second * m2 + third) / 6.0 - 1.0);
        Ok(Self { square_variance, ..moments })
    }

    fn with_square_variance(self, law: &SpectralLaw) -> Result<Self> {
        let centred_square = |x: f64| self.centred(x) * (self.centred(x) + 2.0 * self.mean) - self.variance;
        let square_variance = law.average(|x| centred_square(x).powi(2));
        require!(
            square_variance.is_finite(),
            "the eigenvalues are too large to be squared twice; scale them down, as --normalize does for a --matrix"
        );
        Ok(Self { square_variance, ..self })
    }

    /// The excess for the eigenvalue x.
    pub fn excess(&self, x: f64) -> f64 {
        (x - self.origin) / self.lambda.map_or(1.0, |lambda| (lambda - self.origin) * (lambda - x))
    }

    /// The eigenvalue of M for the eigenvalue x of J, if M is centred by the law.
    pub fn centred(&self, x: f64) -> f64 {
        self.excess(x) - self.mean_excess
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_match_closed_forms_even_for_a_huge_lambda() {
        for lambda in [1.5, 1e12] {
            let moments = ResolventMoments::new(&SpectralLaw::plus_minus_one(), Some(lambda)).unwrap();
            let scale: f64 = lambda * lambda - 1.0;
            assert!((moments.variance * scale.powi(2) - 1.0).abs() < 1e-13);
            assert!((moments.square_variance * scale.powi(4) / (2.0 * lambda).powi(2) - 1.0).abs() < 1e-13);
        }
        let plain = ResolventMoments::new(&SpectralLaw::Semicircle, None).unwrap();
        assert!((plain.variance - 1.0).abs() < 1e-14 && (plain.square_variance - 1.0).abs() < 1e-13);
        assert!(ResolventMoments::new(&SpectralLaw::Semicircle, Some(2.0)).is_err());
    }

    #[test]
    fn the_fourth_moment_stays_right_up_to_the_edge() {
        // Here the closed form has taken over, and the rule still holds.
        for law in [SpectralLaw::Semicircle, SpectralLaw::marchenko_pastur(0.3), SpectralLaw::marchenko_pastur(4.0)] {
            let moments = ResolventMoments::new(&law, Some(law.edge() + 2e-5)).unwrap();
            let by_rule = moments.with_square_variance(&law).unwrap().square_variance;
            assert!(by_rule != moments.square_variance && (by_rule / moments.square_variance - 1.0).abs() < 1e-9);
        }
        // For the semicircle, −G‴/6 = λ/(λ² − 4)^(5/2).
        let gap = 0.5f64.powi(34);
        let moments = ResolventMoments::new(&SpectralLaw::Semicircle, Some(2.0 + gap)).unwrap();
        assert!((moments.square_variance * (4.0 * gap).powf(2.5) / 2.0 - 1.0).abs() < 1e-9);
    }
}
