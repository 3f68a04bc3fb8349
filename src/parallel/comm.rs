//! A group of ranks and its collective operations.

use crate::error::{Collective, Error, Result};
use bytemuck::Pod;
use mpi::collective::SystemOperation;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Root};
use serde::{Serialize, de::DeserializeOwned};
use std::cell::{Cell, OnceCell};
use std::sync::LazyLock;
use std::time::Instant;

/// MPI counts are 32-bit, so longer messages travel in pieces of this many bytes.
static MESSAGE_LIMIT: LazyLock<usize> = LazyLock::new(|| {
    let chosen = std::env::var("SEMIAMP_MESSAGE_LIMIT").ok().and_then(|text| text.parse().ok());
    chosen.unwrap_or(usize::MAX).clamp(size_of::<f64>(), 1 << 30)
});

/// The most bytes in one message, or in one write to a file.
pub fn message_limit() -> usize {
    *MESSAGE_LIMIT
}

/// Those that a rank sends one after another in a collective operation of so many ranks, which MPI arranges as a tree.
pub fn collective_messages(ranks: usize) -> f64 {
    (ranks as f64).log2().ceil()
}

/// What this rank has received, and how long it has spent inside MPI.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub bytes: f64,
    pub seconds: f64,
}

/// A group of ranks. Every method is collective unless it says otherwise.
pub struct Comm {
    /// `None` for a group of one, which needs no MPI.
    mpi: Option<SimpleCommunicator>,
    traffic: Cell<Traffic>,
    pub(super) nodes: OnceCell<Box<Nodes>>,
}

/// The nodes of a group, numbered by their first ranks. That rank, the leader, speaks for its node on the network.
pub struct Nodes {
    /// The ranks on this rank's node.
    pub within: Comm,
    /// The leaders of all nodes; `None` on any other rank.
    pub(super) leaders: Option<Comm>,
    /// The ranks of each node, rising.
    pub members: Vec<Vec<usize>>,
    pub(super) node_of_rank: Vec<usize>,
}

impl Comm {
    /// This process alone. Not collective.
    pub fn solo() -> Self {
        Self { mpi: None, traffic: Cell::default(), nodes: OnceCell::new() }
    }

    pub(super) fn over(mpi: SimpleCommunicator) -> Self {
        Self { mpi: (mpi.size() > 1).then_some(mpi), traffic: Cell::default(), nodes: OnceCell::new() }
    }

    /// Not collective.
    pub fn rank(&self) -> usize {
        self.mpi.as_ref().map_or(0, |mpi| mpi.rank() as usize)
    }

    /// Not collective.
    pub fn size(&self) -> usize {
        self.mpi.as_ref().map_or(1, |mpi| mpi.size() as usize)
    }

    /// Not collective.
    pub fn is_root(&self) -> bool {
        self.rank() == 0
    }

    /// The running total of this group. Not collective.
    pub fn traffic(&self) -> Traffic {
        self.traffic.get()
    }

    /// The ranks that pass the same `group`, in their present order.
    pub fn split(&self, group: usize) -> Self {
        let colour = Color::with_value(i32::try_from(group).expect("fewer groups than ranks"));
        self.mpi.as_ref().and_then(|mpi| mpi.split_by_color(colour)).map_or_else(Self::solo, Self::over)
    }

    /// The ranks that share this rank's memory.
    pub fn split_by_node(&self) -> Self {
        self.mpi.as_ref().map_or_else(Self::solo, |mpi| Self::over(mpi.split_shared(0)))
    }

    /// Of a group of several ranks.
    pub(super) fn mpi(&self) -> &SimpleCommunicator {
        self.mpi.as_ref().expect("the group has several ranks")
    }

    /// Makes and counts a `call` in which this rank receives so many bytes. A group of one makes none.
    pub(super) fn communicate(&self, bytes: usize, call: impl FnOnce(&SimpleCommunicator)) {
        if let Some(mpi) = &self.mpi {
            let start = Instant::now();
            call(mpi);
            let before = self.traffic.get();
            let seconds = before.seconds + start.elapsed().as_secs_f64();
            self.traffic.set(Traffic { bytes: before.bytes + bytes as f64, seconds });
        }
    }

    pub fn barrier(&self) {
        self.communicate(0, |mpi| mpi.barrier());
    }

    fn reduce(&self, values: &mut [f64], operation: fn() -> SystemOperation) {
        self.communicate(size_of_val(values), |mpi| {
            for piece in values.chunks_mut(*MESSAGE_LIMIT / size_of::<f64>()) {
                let own = piece.to_vec();
                mpi.all_reduce_into(&own[..], piece, operation());
            }
        });
    }

    /// Replaces each value by its sum over the ranks.
    pub fn sum_each(&self, values: &mut [f64]) {
        self.reduce(values, SystemOperation::sum);
    }

    /// Replaces each value by its maximum over the ranks. MPI may drop a NaN.
    pub fn max_each(&self, values: &mut [f64]) {
        self.reduce(values, SystemOperation::max);
    }

    pub fn sum(&self, mut value: f64) -> f64 {
        self.sum_each(std::slice::from_mut(&mut value));
        value
    }

    pub fn max(&self, mut value: f64) -> f64 {
        self.max_each(std::slice::from_mut(&mut value));
        value
    }

    pub fn min(&self, value: f64) -> f64 {
        -self.max(-value)
    }

    pub fn any(&self, flag: bool) -> bool {
        self.max(f64::from(u8::from(flag))) > 0.0
    }

    fn broadcast<T: Pod>(&self, from: usize, values: &mut [T]) {
        let received = if from == self.rank() { 0 } else { size_of_val(values) };
        self.communicate(received, |mpi| {
            for piece in bytemuck::cast_slice_mut::<T, u8>(values).chunks_mut(*MESSAGE_LIMIT) {
                mpi.process_at_rank(from as i32).broadcast_into(piece);
            }
        });
    }

    /// Gives every rank the value that rank `from` makes.
    pub fn share<T: Serialize + DeserializeOwned>(&self, from: usize, make: impl FnOnce() -> T) -> T {
        if self.size() == 1 {
            return make();
        }
        let mut bytes = Vec::new();
        if self.rank() == from {
            bytes = postcard::to_stdvec(&make()).expect("plain data can be serialised");
        }
        let mut len = [bytes.len()];
        self.broadcast(from, &mut len);
        bytes.resize(len[0], 0);
        self.broadcast(from, &mut bytes);
        postcard::from_bytes(&bytes).expect("every rank runs the same program")
    }

    /// Does something on the root alone, and gives every rank its outcome.
    pub fn on_root<T: Serialize + DeserializeOwned>(&self, work: impl FnOnce() -> Result<T>) -> Collective<T> {
        self.share(0, work).map_err(Error::on_every_rank)
    }

    /// Makes the error of the lowest failing rank everybody's.
    pub fn agree<T>(&self, local: Result<T>) -> Collective<T> {
        let from_end = self.max(if local.is_err() { (self.size() - self.rank()) as f64 } else { 0.0 });
        if from_end == 0.0 {
            return local.map_err(|error| error.on_every_rank());
        }
        let error = self.share(self.size() - from_end as usize, || local.err());
        Err(error.expect("the chosen rank failed").on_every_rank())
    }
}
