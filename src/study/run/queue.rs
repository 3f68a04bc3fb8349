//! Cuts the waiting samples into tasks, which the groups take as they come free.

use super::plan::Grouping;
use crate::error::Result;
use crate::study::store::files;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Tasks per group. The last one leaves the other groups idle, so each is a small share of the work.
const TASKS_PER_GROUP: f64 = 128.0;

/// A point with work left.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub point: usize,
    /// The samples to run. A point that only needs its file has one empty range.
    pub waiting: Vec<Range<usize>>,
    pub grouping: Grouping,
    /// One sample's nominal time.
    pub seconds: f64,
}

impl Order {
    pub fn samples(&self) -> usize {
        self.waiting.iter().map(Range::len).sum()
    }
}

pub struct Task<'a> {
    pub order: &'a Order,
    pub samples: Range<usize>,
    /// The number of this order's tasks.
    pub siblings: usize,
}

/// The tasks of orders with one grouping, which every rank lists alike.
pub fn tasks(orders: &[Order]) -> impl Iterator<Item = Task<'_>> {
    let total: f64 = orders.iter().map(|order| order.seconds * order.samples() as f64).sum();
    orders.iter().flat_map(move |order| {
        let length = ((total / (TASKS_PER_GROUP * order.grouping.groups as f64) / order.seconds) as usize).max(1);
        let pieces = move |run: &Range<usize>| run.len().div_ceil(length).max(1);
        let siblings = order.waiting.iter().map(pieces).sum();
        order.waiting.iter().flat_map(move |run| {
            let starts = (0..pieces(run)).map(move |piece| run.start + piece * length);
            starts.map(move |start| Task { order, samples: start..run.end.min(start + length), siblings })
        })
    })
}

/// Hands out the numbers of one launch's tasks, until a group closes it. Not collective.
pub struct Queue {
    folder: PathBuf,
}

impl Queue {
    pub fn new(parent: &Path, launch: &str) -> Self {
        Self { folder: parent.join(format!("queue-{launch}")) }
    }

    pub fn create(&self) -> Result<()> {
        std::fs::create_dir_all(self.folder.join("open")).map_err(files::writing(&self.folder))
    }

    pub fn take(&self, stage: usize) -> Result<Option<usize>> {
        self.is_open().then(|| files::fetch_add(&self.folder.join(stage.to_string()), 1)).transpose()
    }

    pub fn is_open(&self) -> bool {
        self.folder.join("open").exists()
    }

    /// Removing something works on a full disk too. Another group may have been first.
    pub fn close(&self) {
        std::fs::remove_dir(self.folder.join("open")).ok();
    }

    pub fn remove(&self) {
        std::fs::remove_dir_all(&self.folder).ok();
    }
}
