//! The moments of the resolvent under a spectral law.

use super::{RTransform, SpectralLaw};
use crate::error::{Result, require};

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
    /// σ_ψ², the limit of Tr M²/N.
    pub variance: f64,
    /// The variance of the eigenvalues of X².
    pub square_variance: f64,
}

impl ResolventMoments {
    pub fn new(law: &SpectralLaw, lambda: Option<f64>) -> Result<Self> {
        let origin = law.mean();
        let mut moments =
            Self { lambda, origin, mean_excess: 0.0, mean: origin, variance: law.variance(), square_variance: 0.0 };
        if let Some(lambda) = lambda {
            let edge = law.edge();
            require!(lambda > edge, "λ = {lambda} is not above the spectrum, whose right edge is {edge}");
            let s = law.stieltjes(lambda);
            let RTransform { r, slope } = law.r_transform(s);
            moments.mean = s;
            moments.mean_excess = s * (r - origin) / (lambda - origin);
            // The general formula cancels near an atom.
            moments.variance = if let SpectralLaw::Atoms(atoms) = law {
                atoms.sum(|x| (s * (x - r) / (lambda - x)).powi(2))
            } else {
                s.powi(4) * slope / (1.0 - s * s * slope)
            };
        }
        let centred_square = |x: f64| moments.centred(x) * (moments.centred(x) + 2.0 * moments.mean) - moments.variance;
        moments.square_variance = law.average(|x| centred_square(x).powi(2));
        require!(
            moments.square_variance.is_finite(),
            "the eigenvalues are too large to be squared twice; try --normalize"
        );
        Ok(moments)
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
}
