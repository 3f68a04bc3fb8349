//! The symmetric matrix-vector product, reading each stored entry once.

use super::SymmetricMatrix;
use crate::operator::vector::add_on_threads;
use crate::simd::{InstructionSet, vectorise};
use bytemuck::Pod;

/// Rows taken together, so that x and y pass through the cache that much less often.
const ROWS: usize = 8;
const LANES: usize = 8;

impl<T: Pod + Into<f64> + Send + Sync> SymmetricMatrix<T> {
    /// y ← y + (this rank's rows and their mirror images)·x, on whole vectors.
    pub fn add_product(&self, x: &[f64], y: &mut [f64]) {
        self.add_scaled_product(|_| 1.0, x, y);
    }

    /// The same, where each stored row is still to be multiplied by its `scale`.
    pub fn add_scaled_product(&self, scale: impl Fn(usize) -> f64 + Sync, x: &[f64], y: &mut [f64]) {
        let bands = self.blocks.own_bands();
        add_on_threads(bands.len(), 4.0 * self.blocks.entries_per_rank(), y, |index, y| {
            let rows = bands[index].clone();
            let block = self.block(rows.start / self.blocks.height).expect("the band is this rank's");
            let groups_end = rows.end - rows.len() % ROWS;
            vectorise!(for first in (rows.start..groups_end).step_by(ROWS) {
                add_rows::<T, ROWS>(
                    std::array::from_fn(|k| block.row(first + k)),
                    std::array::from_fn(|k| scale(first + k)),
                    x,
                    y,
                );
            });
            (groups_end..rows.end).for_each(|i| vectorise!(add_rows([block.row(i)], [scale(i)], x, y)));
        });
    }
}

/// Adds the product with one row of a lower triangle, and with its mirror image.
pub fn add_row(row: &[f64], x: &[f64], y: &mut [f64]) {
    vectorise!(add_rows([row], [1.0], x, y));
}

/// The same for some consecutive rows.
#[inline(always)]
fn add_rows<T: Copy + Into<f64>, const COUNT: usize>(
    rows: [&[T]; COUNT],
    scales: [f64; COUNT],
    x: &[f64],
    y: &mut [f64],
) {
    let first = rows[0].len() - 1;
    let shared = first / LANES * LANES;
    let weights: [f64; COUNT] = std::array::from_fn(|r| scales[r] * x[first + r]);
    // Without the instruction, `mul_add` is a slow call.
    let sums = match InstructionSet::current().has_avx2() {
        true => add_rectangle(rows, weights, &x[..shared], &mut y[..shared], f64::mul_add),
        false => add_rectangle(rows, weights, &x[..shared], &mut y[..shared], |a, b, c| a * b + c),
    };
    // Without the barrier the compiler shapes the loop's lanes after these last sums, and shuffles.
    for (r, (row, lanes)) in rows.iter().zip(std::hint::black_box(sums)).enumerate() {
        let (i, [a, b, c, d, e, f, g, h]) = (first + r, lanes);
        let mut sum = ((a + e) + (c + g)) + ((b + f) + (d + h)) + row[i].into() * x[i];
        for ((&entry, x), y) in row[shared..i].iter().zip(&x[shared..i]).zip(&mut y[shared..i]) {
            sum += entry.into() * x;
            *y += entry.into() * weights[r];
        }
        y[i] += scales[r] * sum;
    }
}

/// y ← y + Σᵣ weightᵣ·rowᵣ. Returns each row's product with x, in lanes.
#[inline(always)]
fn add_rectangle<T: Copy + Into<f64>, const COUNT: usize>(
    rows: [&[T]; COUNT],
    weights: [f64; COUNT],
    x: &[f64],
    y: &mut [f64],
    multiply_add: impl Fn(f64, f64, f64) -> f64,
) -> [[f64; LANES]; COUNT] {
    let (x, y) = (x.as_chunks::<LANES>().0, y.as_chunks_mut::<LANES>().0);
    let mut groups: [&[[T; LANES]]; COUNT] = [&[]; COUNT];
    for r in 0..COUNT {
        groups[r] = &rows[r].as_chunks().0[..x.len()];
    }
    let mut sums = [[0.0; LANES]; COUNT];
    for (group, (&x, y)) in x.iter().zip(y).enumerate() {
        crate::simd::keep_iterations_apart();
        let mut updated = *y;
        for r in 0..COUNT {
            let entries = groups[r][group];
            for lane in 0..LANES {
                sums[r][lane] = multiply_add(entries[lane].into(), x[lane], sums[r][lane]);
                updated[lane] = multiply_add(entries[lane].into(), weights[r], updated[lane]);
            }
        }
        *y = updated;
    }
    sums
}
