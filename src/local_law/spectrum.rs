//! What the eigendecomposition of a sample shows: the local law at any z, and the statistics of its eigenvalues
//! and eigenvectors.

use super::complex::{Coverage, Means};
use super::entries::{Seen, Site};
use super::{ComplexLaw, LARGEST_WARD_RESIDUAL, Observer, SpectralPoint};
use crate::ensemble::OwnMoments;
use crate::operator::eigen::Eigendecomposition;
use crate::operator::vector::sum_of;
use crate::operator::{Failure, Outcome};
use num_complex::Complex64;

/// The mean gap ratio of the Gaussian orthogonal ensemble (Atas, Bogomolny, Giraud and Roux, arXiv:1212.5611).
pub const GOE_GAP_RATIO: f64 = 0.5307;
/// That of independent eigenvalues: 2 ln 2 − 1.
pub const POISSON_GAP_RATIO: f64 = 2.0 * std::f64::consts::LN_2 - 1.0;

/// NaN stands for what a repeated eigenvalue leaves undefined.
pub struct SpectrumStatistics {
    /// 1/(N·Σᵢuᵢ⁴) for each unit eigenvector u: the share of the sites that it covers.
    pub participation_ratios: Vec<f64>,
    /// The smaller of the two gaps beside each eigenvalue over the larger (Oganesyan and Huse, arXiv:cond-mat/0610854).
    pub gap_ratios: Vec<f64>,
}

/// How far LAPACK's eigenvalues may be off.
pub fn eigenvalue_error(eigenvalues: &[f64]) -> f64 {
    let norm = eigenvalues[0].abs().max(eigenvalues[eigenvalues.len() - 1].abs());
    4.0 * (eigenvalues.len() as f64).sqrt() * f64::EPSILON * norm
}

impl SpectrumStatistics {
    pub fn of(decomposition: &Eigendecomposition) -> Self {
        let eigenvalues = &decomposition.eigenvalues;
        let (n, error) = (eigenvalues.len(), eigenvalue_error(eigenvalues));
        // The gaps below and above an eigenvalue. One that is lost in rounding is 0, and the ends have a NaN.
        let gaps = |k: usize| {
            [k, k + 1].map(|above| match (1..n).contains(&above).then(|| eigenvalues[above] - eigenvalues[above - 1]) {
                Some(gap) if gap <= 2.0 * error => 0.0,
                gap => gap.unwrap_or(f64::NAN),
            })
        };
        let participation = |k: usize| {
            let u = decomposition.eigenvector(k);
            if gaps(k).contains(&0.0) { f64::NAN } else { 1.0 / (n as f64 * sum_of(u, u, |u, _| u.powi(4))) }
        };
        let gap_ratio = |[below, above]: [f64; 2]| if below < above { below / above } else { above / below };
        Self {
            participation_ratios: (0..n).map(participation).collect(),
            gap_ratios: (0..n).map(gaps).map(gap_ratio).collect(),
        }
    }
}

/// Fails if z is so close to an eigenvalue that its rounding error matters. Ward's identity cannot see that.
pub fn check_resolves(decomposition: &Eigendecomposition, z: Complex64) -> Outcome<()> {
    let least_distance = eigenvalue_error(&decomposition.eigenvalues) / LARGEST_WARD_RESIDUAL;
    if decomposition.eigenvalues.iter().all(|eigenvalue| (z - eigenvalue).norm() >= least_distance) {
        return Ok(());
    }
    Err(Failure(format!("at E = {}, η = {:e}, rounding errors in the eigenvalues make G too inexact", z.re, z.im)))
}

/// The local law from the diagonal of G alone. `overlaps` are the (x·u)² of the eigenvectors.
pub fn measure_diagonal(
    observer: &Observer,
    point: &SpectralPoint,
    decomposition: &Eigendecomposition,
    overlaps: &[f64],
) -> Outcome<ComplexLaw> {
    let (eigenvalues, n) = (&decomposition.eigenvalues, overlaps.len());
    let moments = OwnMoments::over(&|f| eigenvalues.iter().map(|&x| f(x)).sum::<f64>() / n as f64, point.z);
    let (expected, mut seen) = (observer.expected(point, || moments), Seen::default());
    let diagonal = decomposition.resolvent_diagonal(point.z);
    for (index, direction) in observer.direction().whole(observer.key, n).into_iter().enumerate() {
        expected.see_diagonal(&mut seen, Site { index, direction }, diagonal[index], None);
    }
    let along_direction =
        decomposition.resolvent_eigenvalues(point.z).iter().zip(overlaps).map(|(g, weight)| g * weight).sum();
    let coverage = Coverage { has_off_diagonal: false, ..Coverage::whole(n, (n as f64).sqrt() * f64::EPSILON) };
    observer.conclude(point, &expected, seen, Means { stieltjes: moments.stieltjes, along_direction }, coverage)
}
