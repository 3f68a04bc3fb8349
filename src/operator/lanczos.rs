//! The Lanczos process: extreme eigenvalues and spectral measures from products alone.

use super::buffer::Buffer;
use super::summand::Summand;
use super::vector::{Space, update_all};
use crate::numeric::quadrature::Rule;
use crate::random::Key;
use ndarray::Array2;
use ndarray_linalg::{Eigh, UPLO};

/// The Gauss rule of up to `steps` nodes, in rising order, for the spectral measure of a symmetric
/// operator in the vector `start`. Its outer nodes approach the extreme eigenvalues from within.
/// It is empty if a product is not finite. Collective.
///
/// Lost orthogonality only repeats nodes and shares their weight, so three vectors suffice.
pub fn spectral_measure(
    space: Space,
    start: &[f64],
    steps: usize,
    mut product: impl FnMut(&[f64], &mut [f64]),
) -> Rule {
    let [mut previous, mut current, mut next]: [Buffer; 3] = std::array::from_fn(|_| space.zeros());
    let norm = space.dot(start, start).sqrt();
    update_all(&mut current, start, move |_, x| x / norm);
    let (mut diagonal, mut beside) = (Vec::new(), vec![0.0]);
    for step in 0..steps {
        let below = beside[step];
        product(&current, &mut next);
        update_all(&mut next, &previous, move |y, x| y - below * x);
        let alpha = space.dot(&current, &next);
        update_all(&mut next, &current, move |y, x| y - alpha * x);
        let beta = space.dot(&next, &next).sqrt();
        if !beta.is_finite() {
            return Rule::default();
        }
        diagonal.push(alpha);
        beside.push(beta);
        if beta <= 1e-12 * (alpha.abs() + below) {
            break;
        }
        std::mem::swap(&mut previous, &mut current);
        update_all(&mut current, &next, move |_, x| x / beta);
    }
    let entry = |(i, j): (usize, usize)| match i.abs_diff(j) {
        0 => diagonal[i],
        1 => beside[i.max(j)],
        _ => 0.0,
    };
    let tridiagonal = Array2::from_shape_fn((diagonal.len(), diagonal.len()), entry);
    let (nodes, vectors) = tridiagonal.eigh(UPLO::Lower).expect("a finite symmetric matrix has eigenvalues");
    nodes.into_iter().zip(vectors.row(0).iter().map(|first| first * first)).collect()
}

/// The steps of [`extreme_eigenvalues`]. Products are dear for a large matrix, so they fall from 200
/// to 24 as N grows; the error falls like their inverse square or faster.
pub fn steps_for_extremes(n: usize) -> usize {
    ((1 << 29) / n / n).clamp(24, 200).min(2 * n)
}

/// The lowest and the highest eigenvalue, from within. Collective.
pub fn extreme_eigenvalues(space: Space, matrix: &dyn Summand) -> (f64, f64) {
    let steps = steps_for_extremes(space.n());
    let start = space.normals(Key { seed: 0, sample: 0 }.stream("extremes"));
    let nodes = spectral_measure(space, &start, steps, |x, y| matrix.product(space, x, y)).nodes;
    nodes.first().zip(nodes.last()).map_or((f64::NAN, f64::NAN), |(&lowest, &highest)| (lowest, highest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parallel::Comm;

    #[test]
    fn the_rule_has_the_moments_and_edges_of_a_diagonal_matrix() {
        let comm = Comm::solo();
        let eigenvalues: Vec<f64> = (0..200).map(|k| f64::from(k).sqrt()).collect();
        let product = |x: &[f64], y: &mut [f64]| (0..200).for_each(|k| y[k] = eigenvalues[k] * x[k]);
        let rule = spectral_measure(Space::new(200, &comm), &[1.0; 200], 120, product);
        assert!((rule.sum(|x| x * x) - 99.5).abs() < 1e-10);
        assert!(rule.nodes[0].abs() < 1e-10 && (rule.nodes[119] - 199f64.sqrt()).abs() < 1e-10);
    }
}
