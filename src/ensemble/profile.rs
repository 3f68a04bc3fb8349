//! The function of J whose centred form is M, and its moments under the spectral law.

use super::law::Law;
use crate::error::{Result, require};

/// X = (λ − J)⁻¹, or X = J without a λ; then M = X − (Tr X/N)·I.
///
/// Everything is computed from the excess of X over its value at the mean eigenvalue, because for
/// large λ that value is so much the larger part of X that it would round away M.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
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

impl Profile {
    pub fn new(law: &Law, lambda: Option<f64>) -> Result<Self> {
        let origin = law.mean();
        let (mean, mean_excess, variance) = match lambda {
            None => (origin, 0.0, law.r_transform(0.0).1),
            Some(lambda) => {
                let edge = law.edge();
                require!(lambda > edge, "λ = {lambda} is not above the spectrum, whose right edge is {edge}");
                let s = law.stieltjes(lambda);
                let (r, slope) = law.r_transform(s);
                let variance = match law {
                    Law::Atoms(atoms) => atoms.sum(|x| (s * (x - r) / (lambda - x)).powi(2)),
                    _ => s.powi(4) * slope / (1.0 - s * s * slope),
                };
                (s, s * (r - origin) / (lambda - origin), variance)
            }
        };
        let mut profile = Self { lambda, origin, mean_excess, mean, variance, square_variance: 0.0 };
        let centred = |x: f64| profile.excess(x) - mean_excess;
        profile.square_variance = law.average(|x| (centred(x) * (centred(x) + 2.0 * mean) - variance).powi(2));
        require!(
            profile.square_variance.is_finite(),
            "the eigenvalues are too large to be squared twice; try --normalize"
        );
        Ok(profile)
    }

    /// The excess for the eigenvalue x.
    pub fn excess(&self, x: f64) -> f64 {
        (x - self.origin) / self.lambda.map_or(1.0, |lambda| (lambda - self.origin) * (lambda - x))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_match_closed_forms_even_for_a_huge_lambda() {
        for lambda in [1.5, 1e12] {
            let profile = Profile::new(&Law::plus_minus_one(), Some(lambda)).unwrap();
            let scale: f64 = lambda * lambda - 1.0;
            assert!((profile.variance * scale.powi(2) - 1.0).abs() < 1e-13);
            assert!((profile.square_variance * scale.powi(4) / (2.0 * lambda).powi(2) - 1.0).abs() < 1e-13);
        }
        let plain = Profile::new(&Law::Semicircle, None).unwrap();
        assert!((plain.variance - 1.0).abs() < 1e-14 && (plain.square_variance - 1.0).abs() < 1e-13);
        assert!(Profile::new(&Law::Semicircle, Some(2.0)).is_err());
    }
}
