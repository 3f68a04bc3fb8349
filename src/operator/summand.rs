//! Symmetric matrices that are the sum of one part per rank.

use super::vector::{Space, add_scaled, map_on_threads};

/// This rank's part of a symmetric matrix.
pub trait Summand {
    /// y ← y + (this part)·x, on whole vectors. Not collective.
    fn add_product(&self, x: &[f64], y: &mut [f64]);

    /// y ← (the sum of all parts)·x, on this rank's shares. Collective.
    fn product(&self, space: Space, x: &[f64], y: &mut [f64]) {
        y.copy_from_slice(x);
        self.multiply(space, y);
    }

    /// As [`Self::product`], in place.
    fn multiply(&self, space: Space, x: &mut [f64]) {
        let mut whole = vec![0.0; space.n()];
        self.add_product(&space.gather(x), &mut whole);
        space.comm.sum_each(&mut whole);
        x.copy_from_slice(&whole[space.sites()]);
    }
}

/// Deals `0..count` to the threads, each of which adds its items to a copy of `y` of its own.
pub fn add_on_threads(count: usize, y: &mut [f64], add: impl Fn(usize, &mut [f64]) + Sync) {
    let threads = rayon::current_num_threads().min(count);
    if threads <= 1 {
        return (0..count).for_each(|item| add(item, y));
    }
    let len = y.len();
    let parts = map_on_threads(0..threads, |thread| {
        let mut part = vec![0.0; len];
        (thread..count).step_by(threads).for_each(|item| add(item, &mut part));
        part
    });
    parts.iter().for_each(|part| add_scaled(y, 1.0, part));
}

/// Some entries (row, column ≤ row, value) of a sparse symmetric matrix.
pub struct SparseEntries(pub Vec<(usize, usize, f64)>);

impl Summand for SparseEntries {
    fn add_product(&self, x: &[f64], y: &mut [f64]) {
        let tasks: Vec<_> = self.0.chunks(1 << 16).collect();
        add_on_threads(tasks.len(), y, |task, y| {
            for &(row, column, value) in tasks[task] {
                y[row] += value * x[column];
                if row != column {
                    y[column] += value * x[row];
                }
            }
        });
    }
}
