//! The Lanczos process: extreme eigenvalues and spectral measures from products alone.

use super::vector::update_all;
use super::{LinearOperator, Outcome, Sites, SymmetricOperator};
use crate::numeric::quadrature::Rule;
use crate::random::Key;
use ndarray::Array2;
use ndarray_linalg::{Eigh, UPLO};

/// The Gauss rule of up to `steps` nodes, in rising order, for the spectral measure of a symmetric
/// operator, with the product `apply`, in the vector `start`. Its outer nodes approach the extreme
/// eigenvalues from within. It is empty if a product fails or is not finite. Collective.
///
/// Lost orthogonality only repeats nodes and shares their weight, so three vectors suffice.
pub fn spectral_measure(
    apply: impl Fn(&[f64], &mut [f64]) -> Outcome<()>,
    sites: Sites,
    start: &[f64],
    steps: usize,
) -> Rule {
    let (mut previous, mut current, mut next) = (sites.zeros(), sites.zeros(), sites.zeros());
    let norm = sites.dot(start, start).sqrt();
    update_all(&mut current, start, move |_, x| x / norm);
    let mut diagonal = Vec::new();
    let mut off_diagonal = vec![0.0];
    for step in 0..steps {
        let previous_beta = off_diagonal[step];
        let product = apply(&current, &mut next);
        update_all(&mut next, &previous, move |y, x| y - previous_beta * x);
        let alpha = sites.dot(&current, &next);
        update_all(&mut next, &current, move |y, x| y - alpha * x);
        let beta = sites.dot(&next, &next).sqrt();
        if product.is_err() || !beta.is_finite() {
            return Rule::default();
        }
        diagonal.push(alpha);
        off_diagonal.push(beta);
        if beta <= 1e-12 * (alpha.abs() + previous_beta) {
            break;
        }
        std::mem::swap(&mut previous, &mut current);
        update_all(&mut current, &next, move |_, x| x / beta);
    }
    let entry = |(i, j): (usize, usize)| match i.abs_diff(j) {
        0 => diagonal[i],
        1 => off_diagonal[i.max(j)],
        _ => 0.0,
    };
    let tridiagonal = Array2::from_shape_fn((diagonal.len(), diagonal.len()), entry);
    let (nodes, vectors) = tridiagonal.eigh(UPLO::Lower).expect("a finite symmetric matrix has eigenvalues");
    nodes.into_iter().zip(vectors.row(0).iter().map(|first| first * first)).collect()
}

/// The steps of [`largest_at_extremes`]. Products are dear for a large matrix, so they fall from 200
/// to 24 as N grows; the error falls like their inverse square or faster.
pub fn steps_for_extremes(n: usize) -> usize {
    ((1 << 29) / n / n).clamp(24, 200).min(2 * n)
}

/// The larger |f| at the lowest and the highest eigenvalue, which is the norm of f(matrix) for a
/// monotone f. It is NaN if the products are. Collective.
pub fn largest_at_extremes(matrix: &dyn SymmetricOperator, f: impl Fn(f64) -> f64) -> f64 {
    let sites = matrix.sites();
    let start = sites.normals(Key { seed: 0, sample: 0 }.stream("extremes"));
    let nodes = spectral_measure(|x, y| matrix.apply(x, y), sites, &start, steps_for_extremes(sites.n())).nodes;
    nodes.first().zip(nodes.last()).map_or(f64::NAN, |(&lowest, &highest)| f(lowest).abs().max(f(highest).abs()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parallel::Comm;

    #[test]
    fn the_rule_has_the_moments_and_edges_of_a_diagonal_matrix() {
        let comm = Comm::solo();
        let product = |x: &[f64], y: &mut [f64]| {
            (0..200).for_each(|k| y[k] = (k as f64).sqrt() * x[k]);
            Ok(())
        };
        let rule = spectral_measure(product, Sites::new(200, &comm), &[1.0; 200], 120);
        assert!((rule.sum(|x| x * x) - 99.5).abs() < 1e-10);
        assert!(rule.nodes[0].abs() < 1e-10 && (rule.nodes[119] - 199f64.sqrt()).abs() < 1e-10);
    }
}
