//! The size of G − Π at z = E + iη.
//!
//! The theorems bound the averaged deviation by 1/(Nη), and the others by √(|Im m|/(Nη)) + 1/(Nη), up to a factor N^ε
//! (Benaych-Georges and Knowles, arXiv:1601.04055, Theorems 2.6 and 10.1). Here constants take its place: those of
//! Gaussian entries.

use crate::ensemble::{EntryMoments, Equivalent};
use num_complex::Complex64;
use serde::{Deserialize, Serialize};

/// The predictions need z to feel at least so many eigenvalues. In the bulk, η = 1/N gives about 1.
const LEAST_RESOLUTION: f64 = 0.5;
/// Beyond an edge, an eigenvalue comes as far as E with a probability of about exp(−4r/3) at the resolution r, by Tracy and
/// Widom's tail, and then makes G larger by δ/η. So the resolution must grow by this much times ln(δ/η), up to the next.
const RESOLUTION_FOR_STRAYS: f64 = 3.0;
const SAFE_RESOLUTION: f64 = 10.0;
/// Rounding can hide a smaller difference between the density exponent and 1.
const EXPONENT_ERROR: f64 = 1e-8;
/// The spike's term has a pole where 1 = c·xᵀGx. It is not predicted within so many standard deviations of that.
const REACH_OF_POLE: f64 = 3.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Prediction {
    /// m = Tr Π/N, without a spike.
    pub stieltjes: Complex64,
    pub density: f64,
    /// The α of Im m ∝ η^α, at this η.
    pub density_exponent: f64,
    pub entries: EntryMoments,
    /// The expected largest entry of G − Π among those seen.
    pub entrywise: f64,
    /// The root mean square of Tr G/N − m.
    pub averaged: f64,
    /// The root mean square of xᵀ(G − Π)x.
    pub isotropic: f64,
    /// Nδ²|Im m|/η. It is Nη|Im m| inside the spectrum, and counts the eigenvalues that matter to z.
    pub resolution: f64,
    /// Whether no single eigenvalue, such as a spike's outlier, is near enough to spoil these predictions.
    pub applies: bool,
    pub diluted_stieltjes: Option<Complex64>,
}

impl Prediction {
    /// For so many `columns` of G, and a spike of this `strength` along x.
    pub fn new(z: Complex64, equivalent: &Equivalent, columns: usize, strength: f64) -> Self {
        let (n, stieltjes) = (equivalent.classes.n() as f64, equivalent.stieltjes());
        let logarithm = (n * columns as f64).max(2.0).ln();
        let density_exponent = equivalent.density_exponent(z.im);
        // The equivalent's δ knows of no gaps. At a distance δ ≫ η from a soft edge, 1 − α is η²/(4δ²).
        let distance = equivalent.distance.max(z.im / (2.0 * (1.0 - density_exponent).max(EXPONENT_ERROR).sqrt()));
        let resolution = n * distance.powi(2) * -stieltjes.im / z.im;
        let needed = (LEAST_RESOLUTION + RESOLUTION_FOR_STRAYS * (distance / z.im).ln()).min(SAFE_RESOLUTION);
        let (unspiked_isotropic, from_pole) =
            ((2.0 * equivalent.mean_moments.variance / n).sqrt(), (1.0 - strength * stieltjes).norm());
        // In the bulk xᵀGx can vary as much, but its imaginary part keeps it from the pole.
        let is_near_outlier = from_pole < (REACH_OF_POLE * strength.abs() * unspiked_isotropic).min(0.5);
        Self {
            stieltjes,
            density: equivalent.density(),
            density_exponent,
            entries: equivalent.mean_moments,
            // The largest of that many Gaussians, and the share of one eigenvector at the distance δ. Its ½ is fitted.
            entrywise: (equivalent.largest_spread * logarithm / n).sqrt() + logarithm / (2.0 * n * equivalent.distance),
            averaged: equivalent.trace_deviation / n,
            isotropic: unspiked_isotropic / from_pole.powi(2),
            resolution,
            applies: resolution >= needed && !is_near_outlier,
            diluted_stieltjes: equivalent.diluted_stieltjes,
        }
    }
}

/// The powers of N in the deviations along η = N^(−γ), but for logarithms. NaN where the theorems give none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TheoremSlopes {
    /// Also of the diagonal and the isotropic deviation.
    pub entrywise: f64,
    pub averaged: f64,
}

impl TheoremSlopes {
    pub const UNKNOWN: Self = Self { entrywise: f64::NAN, averaged: f64::NAN };

    /// The `density_exponent` α tells where E lies: it is 1 outside the spectrum, ½ at a soft edge, 0 in the bulk, −½ at a
    /// hard edge and −1 at an atom. The entrywise deviation goes as √(η^α/(Nη)).
    pub fn new(gamma: f64, density_exponent: f64) -> Self {
        let alpha = (2.0 * density_exponent).round() / 2.0;
        let entrywise = -0.5 + gamma * (1.0 - alpha) / 2.0;
        if alpha.abs() >= 1.0 {
            return Self { entrywise, averaged: -1.0 };
        }
        // η must stay above the spacing of the eigenvalues, which is N^(−1/(1 + α)).
        let is_resolved = gamma * (1.0 + alpha) <= 1.0 + 1e-9;
        if is_resolved { Self { entrywise, averaged: gamma - 1.0 } } else { Self::UNKNOWN }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ensemble::SpectralLaw;

    #[test]
    fn the_predictions_come_to_fall_as_the_theorems_say() {
        let pastur = SpectralLaw::marchenko_pastur;
        for (law, energy, entrywise, averaged) in [
            (SpectralLaw::Semicircle, 0.5, -0.25, -0.5),
            (SpectralLaw::Semicircle, -2.0, -0.375, -0.5),
            (SpectralLaw::Semicircle, 3.0, -0.5, -1.0),
            (pastur(1.0), 0.0, -0.125, -0.5),
            (pastur(0.5), 0.0, 0.0, -1.0),
        ] {
            let at = |n: usize| {
                let z = Complex64::new(energy, (n as f64).powf(-0.5));
                Prediction::new(z, &Equivalent::of_law(&law, z, n), n, 0.0)
            };
            let (small, large) = (at(1 << 46), at(1 << 48));
            assert_eq!(TheoremSlopes::new(0.5, large.density_exponent), TheoremSlopes { entrywise, averaged });
            // What is left of the second term is of the order √(ln N)·N^(−1/8) at the edge, and shifts the slope by an eighth of that.
            let slope = |ratio: f64| ratio.ln() / 4f64.ln();
            assert!(
                (slope(large.entrywise / small.entrywise * (46.0f64 / 48.0).sqrt()) - entrywise).abs() < 0.02,
                "{energy}"
            );
            assert!((slope(large.averaged / small.averaged) - averaged).abs() < 0.01, "{energy}");
        }
        assert!(TheoremSlopes::new(0.9, 0.5).entrywise.is_nan());
    }
}
