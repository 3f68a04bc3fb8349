//! The symmetric matrix-vector product, reading each stored entry once.

use super::{Real, SymmetricMatrix};
use crate::operator::vector::add_on_threads;
use crate::simd::vectorise;

/// Rows taken together, so that x and y pass through the cache that much less often.
const ROWS: usize = 4;
const LANES: usize = 8;

impl<T: Real> SymmetricMatrix<T> {
    /// y ← y + (this rank's rows and their mirror images)·x, on whole vectors.
    pub fn add_product(&self, x: &[f64], y: &mut [f64]) {
        add_on_threads(self.own.len(), y, |index, y| {
            let rows: Vec<&[T]> = self.own[index].lower_rows().collect();
            let (groups, rest) = rows.as_chunks::<ROWS>();
            groups.iter().for_each(|&rows| add_rows(rows, x, y));
            rest.iter().for_each(|&row| add_rows([row], x, y));
        });
    }
}

/// Adds the product with some rows of a lower triangle, shortest first, and with their mirror images.
pub fn add_rows<T: Real, const COUNT: usize>(rows: [&[T]; COUNT], x: &[f64], y: &mut [f64]) {
    let shared = (rows[0].len() - 1) / LANES * LANES;
    let weights = rows.map(|row| x[row.len() - 1]);
    let sums = vectorise!(add_rectangle(rows, weights, &x[..shared], &mut y[..shared]));
    for (row, sums) in rows.iter().zip(sums) {
        let i = row.len() - 1;
        let mut sum = sums.iter().sum::<f64>() + row[i].into() * x[i];
        for j in shared..i {
            sum += row[j].into() * x[j];
            y[j] += row[j].into() * x[i];
        }
        y[i] += sum;
    }
}

/// y ← y + Σᵣ weightᵣ·rowᵣ. Returns each row's product with x, in lanes.
#[inline(always)]
fn add_rectangle<T: Real, const COUNT: usize>(
    rows: [&[T]; COUNT],
    weights: [f64; COUNT],
    x: &[f64],
    y: &mut [f64],
) -> [[f64; LANES]; COUNT] {
    let (x, y) = (x.as_chunks::<LANES>().0, y.as_chunks_mut::<LANES>().0);
    let rows = rows.map(|row| &row.as_chunks::<LANES>().0[..x.len()]);
    let mut sums = [[0.0; LANES]; COUNT];
    for (group, (&x, y)) in x.iter().zip(y).enumerate() {
        let mut updated = *y;
        for r in 0..COUNT {
            let entries = rows[r][group];
            for lane in 0..LANES {
                sums[r][lane] += entries[lane].into() * x[lane];
                updated[lane] += entries[lane].into() * weights[r];
            }
        }
        *y = updated;
    }
    sums
}
