//! The histogram of a resolvent's normalised entries.

use crate::operator::histogram::{BIN_WIDTH, BINS, add_counts};
use crate::operator::vector::{BLOCK, add_scaled};
use crate::parallel::Comm;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryHistogram {
    counts: Vec<f64>,
    /// With those beyond the outermost bins.
    total: f64,
}

impl Default for EntryHistogram {
    fn default() -> Self {
        Self { counts: vec![0.0; BINS], total: 0.0 }
    }
}

impl EntryHistogram {
    /// Counts `scale` times each of the `entries`, but for NaN.
    pub fn add(&mut self, entries: &[f64], scale: f64) {
        for block in entries.chunks(BLOCK).filter(|_| scale.is_finite()) {
            let defined: Vec<f64>;
            let block = if block.iter().fold(false, |found, entry| found | entry.is_nan()) {
                defined = block.iter().copied().filter(|entry| !entry.is_nan()).collect();
                &defined
            } else {
                block
            };
            add_counts(&mut self.counts, block, scale / BIN_WIDTH);
            self.total += block.len() as f64;
        }
    }

    pub fn join(&mut self, other: &Self) {
        add_scaled(&mut self.counts, 1.0, &other.counts);
        self.total += other.total;
    }

    /// That of all ranks. Collective.
    pub fn summed(&self, comm: &Comm) -> Self {
        let mut counts = self.counts.clone();
        comm.sum_each(&mut counts);
        Self { counts, total: comm.sum(self.total) }
    }

    /// NaN without entries.
    pub fn density(&self) -> Vec<f64> {
        self.counts.iter().map(|count| count / self.total / BIN_WIDTH).collect()
    }
}
