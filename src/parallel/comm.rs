//! A group of ranks and its collective operations.

use crate::error::{Collective, Error, Result};
use bytemuck::Pod;
use mpi::collective::SystemOperation;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};
use serde::{Serialize, de::DeserializeOwned};
use std::cell::Cell;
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
}

impl Comm {
    /// This process alone. Not collective.
    pub fn solo() -> Self {
        Self { mpi: None, traffic: Cell::default() }
    }

    pub(super) fn over(mpi: SimpleCommunicator) -> Self {
        Self { mpi: (mpi.size() > 1).then_some(mpi), traffic: Cell::default() }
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

    fn communicate(&self, bytes: usize, call: impl FnOnce(&SimpleCommunicator)) {
        if let Some(mpi) = &self.mpi {
            let start = Instant::now();
            call(mpi);
            self.count(bytes, start);
        }
    }

    fn count(&self, bytes: usize, since: Instant) {
        let before = self.traffic.get();
        let seconds = before.seconds + since.elapsed().as_secs_f64();
        self.traffic.set(Traffic { bytes: before.bytes + bytes as f64, seconds });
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

    /// Gives the root every rank's value, in rank order. The others get none.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, own: T) -> Vec<T> {
        if self.size() == 1 {
            return vec![own];
        }
        let own = postcard::to_stdvec(&own).expect("plain data can be serialised");
        let mut lengths = vec![0; if self.is_root() { self.size() } else { 0 }];
        self.exchange(vec![(0, &[own.len()])], lengths.chunks_mut(1).enumerate().collect());
        let mut messages: Vec<Vec<u8>> = lengths.into_iter().map(|length| vec![0; length]).collect();
        self.exchange(vec![(0, &own)], messages.iter_mut().map(Vec::as_mut_slice).enumerate().collect());
        messages.iter().map(|bytes| postcard::from_bytes(bytes).expect("every rank runs the same program")).collect()
    }

    /// As [`Self::gather`], for every rank.
    pub fn gather_on_all<T: Serialize + DeserializeOwned>(&self, own: T) -> Vec<T> {
        let gathered = self.gather(own);
        self.share(0, || gathered)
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

    /// Sends and receives the given slices, each with its partner's rank, while `work` runs.
    /// Messages between two ranks match in order. `work` should call its argument now and then,
    /// because most MPI libraries move data only inside a call. Collective over the partners only.
    pub fn exchange_during<T: Pod>(
        &self,
        sends: Vec<(usize, &[T])>,
        receives: Vec<(usize, &mut [T])>,
        work: impl FnOnce(&mut dyn FnMut()),
    ) {
        let (kept, sends): (Vec<_>, Vec<_>) = sends.into_iter().partition(|(to, _)| *to == self.rank());
        let (own, receives): (Vec<_>, Vec<_>) = receives.into_iter().partition(|(from, _)| *from == self.rank());
        for ((_, target), (_, source)) in own.into_iter().zip(kept) {
            target.copy_from_slice(source);
        }
        let Some(mpi) = &self.mpi else { return work(&mut || ()) };
        let bytes = receives.iter().map(|(_, values)| size_of_val(*values)).sum();
        let start = Instant::now();
        mpi::request::multiple_scope(sends.len() + receives.len(), |scope, requests| {
            for (from, values) in receives {
                for piece in bytemuck::cast_slice_mut::<T, u8>(values).chunks_mut(*MESSAGE_LIMIT) {
                    requests.add(mpi.process_at_rank(from as i32).immediate_receive_into(scope, piece));
                }
            }
            for (to, values) in sends {
                for piece in bytemuck::cast_slice::<T, u8>(values).chunks(*MESSAGE_LIMIT) {
                    requests.add(mpi.process_at_rank(to as i32).immediate_send(scope, piece));
                }
            }
            self.count(bytes, start);
            let mut finished = Vec::new();
            work(&mut || {
                if requests.incomplete() > 0 {
                    self.communicate(0, |_| requests.test_some(&mut finished));
                }
            });
            while requests.incomplete() > 0 {
                self.communicate(0, |_| requests.wait_some(&mut finished));
            }
        });
    }

    /// As [`Self::exchange_during`], with nothing to do meanwhile.
    pub fn exchange<T: Pod>(&self, sends: Vec<(usize, &[T])>, receives: Vec<(usize, &mut [T])>) {
        self.exchange_during(sends, receives, |_| ());
    }
}
