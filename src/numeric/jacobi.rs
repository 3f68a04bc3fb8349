//! The Gauss rule of a symmetric tridiagonal matrix: its eigenvalues are the nodes, and the squares of its
//! eigenvectors' first entries are the weights.

use super::quadrature::Rule;

/// The rule, in rising order, for finite entries; `off_diagonal[k]` joins the rows k and k + 1.
///
/// It is the QL iteration with Wilkinson's shift. Only the first row of the eigenvectors is rotated, so k
/// nodes take O(k²) time and O(k) memory, where LAPACK's drivers take O(k³) and O(k²).
pub fn gauss_rule(diagonal: &[f64], off_diagonal: &[f64]) -> Rule {
    let len = diagonal.len();
    let mut matrix = Tridiagonal {
        diagonal: diagonal.to_vec(),
        off_diagonal: off_diagonal.iter().copied().take(len.saturating_sub(1)).chain([0.0]).collect(),
        first_row: (0..len).map(|k| f64::from(k == 0)).collect(),
    };
    let largest = diagonal.iter().chain(&matrix.off_diagonal).fold(0.0, |largest, entry| entry.abs().max(largest));
    for top in 0..len {
        let block_end = |matrix: &Tridiagonal| {
            (top..len).find(|&k| matrix.off_diagonal[k].abs() <= f64::EPSILON * largest).filter(|&bottom| bottom > top)
        };
        while let Some(bottom) = block_end(&matrix) {
            matrix.ql_step(top, bottom);
        }
    }
    let mut atoms: Vec<_> = matrix.diagonal.into_iter().zip(matrix.first_row.iter().map(|v| v * v)).collect();
    atoms.sort_by(|a, b| a.0.total_cmp(&b.0));
    atoms.into_iter().collect()
}

/// x ← (T + `shift`)⁻¹x. The sum must be definite, as no rows are exchanged.
pub fn solve_shifted(diagonal: &[f64], off_diagonal: &[f64], shift: f64, x: &mut [f64]) {
    let mut pivots = vec![diagonal[0] + shift];
    for k in 1..x.len() {
        let factor = off_diagonal[k - 1] / pivots[k - 1];
        pivots.push(diagonal[k] + shift - factor * off_diagonal[k - 1]);
        x[k] -= factor * x[k - 1];
    }
    for k in (0..x.len()).rev() {
        x[k] = (x[k] - x.get(k + 1).map_or(0.0, |next| off_diagonal[k] * next)) / pivots[k];
    }
}

struct Tridiagonal {
    diagonal: Vec<f64>,
    /// With a 0 at the end.
    off_diagonal: Vec<f64>,
    /// Of the product of all rotations so far.
    first_row: Vec<f64>,
}

impl Tridiagonal {
    /// Chases the bulge of one shifted step from the row `bottom` of a block up to its row `top`.
    fn ql_step(&mut self, top: usize, bottom: usize) {
        let Self { diagonal, off_diagonal, first_row } = self;
        let ratio = (diagonal[top + 1] - diagonal[top]) / (2.0 * off_diagonal[top]);
        let shift = diagonal[top] - off_diagonal[top] / (ratio + ratio.hypot(1.0).copysign(ratio));
        let mut pivot = diagonal[bottom] - shift;
        // What the last rotation has moved from one diagonal entry to the next.
        let mut moved = 0.0;
        let (mut sine, mut cosine) = (1.0, 1.0);
        for row in (top..bottom).rev() {
            let (bulge, coupling) = (sine * off_diagonal[row], cosine * off_diagonal[row]);
            let length = (bulge * bulge + pivot * pivot).sqrt();
            (sine, cosine) = if length > 0.0 { (bulge / length, pivot / length) } else { (0.0, 1.0) };
            off_diagonal[row + 1] = length;
            let lower = diagonal[row + 1] - moved;
            let mixed = (diagonal[row] - lower) * sine + 2.0 * cosine * coupling;
            moved = sine * mixed;
            diagonal[row + 1] = lower + moved;
            pivot = cosine * mixed - coupling;
            let (here, next) = (first_row[row], first_row[row + 1]);
            (first_row[row], first_row[row + 1]) = (cosine * here - sine * next, sine * here + cosine * next);
        }
        diagonal[top] -= moved;
        (off_diagonal[top], off_diagonal[bottom]) = (pivot, 0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::{assert_near, test_vector};
    use ndarray::Array2;
    use ndarray_linalg::{Eigh, UPLO};

    #[test]
    fn random_matrices_of_any_scale_have_lapacks_rule() {
        for (seed, len) in (0..).zip([1, 2, 3, 7, 40, 41, 100]) {
            let scale = [1.0, 1e-60, 1e60][seed as usize % 3];
            let entries: Vec<f64> = test_vector(2 * len, seed).iter().map(|entry| scale * entry).collect();
            let (diagonal, off_diagonal) = entries.split_at(len);
            let entry = |(i, j): (usize, usize)| [diagonal[i], off_diagonal[i.min(j)], 0.0][i.abs_diff(j).min(2)];
            let (nodes, vectors) = Array2::from_shape_fn((len, len), entry).eigh(UPLO::Lower).unwrap();
            let rule = gauss_rule(diagonal, off_diagonal);
            assert_near(&rule.nodes, &nodes.to_vec(), 1e-13 * scale);
            assert_near(&rule.weights, &vectors.row(0).pow2().to_vec(), 1e-12);
        }
    }
}
