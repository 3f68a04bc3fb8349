//! Sparse symmetric matrices.

use super::vector::add_on_threads;

/// This rank's entries (row, column ≤ row, value), sorted by row.
pub struct SparseEntries(pub Vec<(usize, usize, f64)>);

impl SparseEntries {
    /// Writes row i up to its diagonal.
    pub fn fill_row(&self, i: usize, row: &mut [f64]) {
        row.fill(0.0);
        let from_row = &self.0[self.0.partition_point(|entry| entry.0 < i)..];
        from_row.iter().take_while(|entry| entry.0 == i).for_each(|&(_, j, value)| row[j] = value);
    }

    /// y ← y + (these entries and their mirror images)·x, on whole vectors.
    pub fn add_product(&self, x: &[f64], y: &mut [f64]) {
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
