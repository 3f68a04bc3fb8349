//! A user's design θ, against the matrix of independent N(0, 1/columns) entries that AMP and the theory assume.

use crate::operator::Sites;
use crate::operator::lanczos::{Extremes, Lanczos, SETTLED};
use crate::operator::vector::dot;
use crate::parallel::Comm;
use crate::random::Key;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

/// The same data always get the same verdict.
const PROBE_KEY: Key = Key { seed: 0, sample: 0 };
/// These find the edge of a spectrum to about 1%.
const FIRST_LANCZOS_STEPS: usize = 24;
const PROBES: usize = 32;
/// A standard design misses its scale by a deviation of this log-probability less than once in a million draws.
const SURPRISE: f64 = 15.0;
/// A difference in the variance of the spectrum moves AMP's variances by about as much, so less does not matter.
const LEAST_SPREAD_GAP: f64 = 0.1;

/// The mean of ‖θ_μ‖² over the rows.
fn mean_square_row(design: ArrayView2<f64>) -> f64 {
    let entries = design.as_slice().expect("a design is contiguous");
    dot(entries, entries) / design.nrows() as f64
}

/// The s for which θ/√s has entries of mean square 1/columns. It is exactly 1 if a standard design could have drawn
/// that mean square, by Chernoff's bound for χ², so that a saved instance gives the results of the drawn one.
pub fn scale(design: ArrayView2<f64>) -> f64 {
    let scale = mean_square_row(design);
    if 0.5 * design.len() as f64 * (scale - 1.0 - scale.ln()) < SURPRISE { 1.0 } else { scale }
}

/// The largest singular value of a matrix M with so many `columns`, from the product x ↦ MᵀMx.
pub fn largest_singular_value(columns: usize, gram: impl Fn(&[f64]) -> Vec<f64>) -> f64 {
    let comm = Comm::solo();
    let sites = Sites::new(columns, &comm);
    let apply = |x: &[f64], y: &mut [f64]| {
        y.copy_from_slice(&gram(x));
        Ok(())
    };
    let has_settled =
        |earlier: Extremes, latest: Extremes| latest.highest - earlier.highest <= SETTLED * latest.highest;
    let lanczos = Lanczos::new(apply, sites, &sites.normals(PROBE_KEY.stream("extremes")));
    lanczos.settle(FIRST_LANCZOS_STEPS, has_settled).map_or(f64::NAN, |extremes| extremes.highest.max(0.0).sqrt())
}

/// The spectral norm of a stored matrix.
pub fn norm(matrix: ArrayView2<f64>) -> f64 {
    largest_singular_value(matrix.ncols(), |x| matrix.t().dot(&matrix.dot(&ArrayView1::from(x))).to_vec())
}

/// A way in which θ is unlike a matrix of independent centred entries, whatever its scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DesignFlaw {
    /// The means of the columns or of the rows make its largest singular value `excess` times that of such a matrix.
    Mean { excess: f64 },
    /// Something else does.
    LargestSingularValue { excess: f64 },
    /// Its squared singular values, over their mean, have another variance than Marchenko and Pastur's law.
    Spread { variance: f64, expected: f64 },
}

/// The variance of the eigenvalues of θᵀθ over their mean, for a θ with no more columns than rows.
fn spectral_variance(tall: ArrayView2<f64>, mean_eigenvalue: f64) -> f64 {
    let mut probes = Array2::zeros((tall.ncols(), PROBES));
    PROBE_KEY.stream("design probes").signs(0, probes.as_slice_mut().expect("a new array is contiguous"));
    let deviations = tall.t().dot(&tall.dot(&probes)) / mean_eigenvalue - &probes;
    deviations.pow2().sum() / probes.len() as f64
}

/// The worst flaw, if chance does not explain it.
pub fn flaw(design: ArrayView2<f64>) -> Option<DesignFlaw> {
    let entry_variance = mean_square_row(design) / design.ncols() as f64;
    let tall = if design.nrows() < design.ncols() { design.t() } else { design.view() };
    let (long, short) = (tall.nrows() as f64, tall.ncols() as f64);
    // In units of an entry, the largest singular value lies at the edge and fluctuates by less than 1.
    let (largest, edge) = (norm(tall) / entry_variance.sqrt(), long.sqrt() + short.sqrt());
    if largest > 1.05 * edge + 3.0 {
        // ‖θᵀu‖² or ‖θu‖² for the constant unit vector u.
        let along_constant = |axis| design.sum_axis(axis).pow2().sum() / design.len_of(axis) as f64 / entry_variance;
        let is_mean = along_constant(Axis(0)).max(along_constant(Axis(1))) > 0.5 * largest.powi(2);
        let excess = largest / edge;
        return Some(if is_mean { DesignFlaw::Mean { excess } } else { DesignFlaw::LargestSingularValue { excess } });
    }
    let (variance, expected) = (spectral_variance(tall, long * entry_variance), short / long);
    // The relative errors of the probes, and of a finite matrix.
    let error = (8.0 / (PROBES as f64 * short) + 12.0 / short.powi(2)).sqrt();
    let is_off = (variance - expected).abs() > LEAST_SPREAD_GAP + 5.0 * error * expected;
    is_off.then_some(DesignFlaw::Spread { variance, expected })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gaussian(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
        let mut design = Array2::zeros((rows, columns));
        Key { seed, sample: 0 }.stream("test").normals(0, design.as_slice_mut().unwrap());
        design / (columns as f64).sqrt()
    }

    #[test]
    fn independent_entries_have_no_flaw_at_any_size_or_scale() {
        let sizes = [1, 2, 3, 7, 20, 90];
        for (seed, (rows, columns, _)) in (0..).zip(ndarray::indices((sizes.len(), sizes.len(), 8))) {
            let design = gaussian(sizes[rows], sizes[columns], seed);
            assert!(scale(design.view()) == 1.0 || design.len() == 1, "{design}");
            for design in [design.signum(), 1e-6 * &design, design] {
                assert_eq!(flaw(design.view()), None, "{design}");
            }
        }
    }

    #[test]
    fn each_flaw_is_told_from_the_others() {
        let design = gaussian(200, 100, 1);
        assert!((scale((3.0 * &design).view()) / 9.0 - 1.0).abs() < 5.0 * (2.0 / 20000f64).sqrt());
        assert!(matches!(flaw((&design + 0.05).view()), Some(DesignFlaw::Mean { .. })));
        assert!(matches!(flaw((&design + &gaussian(1, 100, 2)).view()), Some(DesignFlaw::Mean { .. })));
        let product = design.dot(&gaussian(100, 100, 3).dot(&gaussian(100, 100, 4)));
        assert!(matches!(flaw(product.view()), Some(DesignFlaw::LargestSingularValue { .. })));
        assert_eq!(
            flaw(Array2::eye(100).view())
                .map(|flaw| matches!(flaw, DesignFlaw::Spread { variance, .. } if variance < 1e-20)),
            Some(true)
        );
        assert_eq!(flaw(Array2::zeros((5, 4)).view()), None);
    }
}
