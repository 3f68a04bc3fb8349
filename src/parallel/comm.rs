//! A group of ranks and its collective operations.

use super::layout::end_to_end;
use super::nodes::Nodes;
use super::window::Window;
use crate::error::{Collective, Error, Result};
use bytemuck::Pod;
use mpi::collective::SystemOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};
use serde::{Serialize, de::DeserializeOwned};
use std::cell::{Cell, OnceCell};
use std::ops::Range;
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
    nodes: OnceCell<Box<Nodes>>,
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

    /// Only the first call is collective.
    pub fn nodes(&self) -> &Nodes {
        self.nodes.get_or_init(|| Nodes::of(self).into())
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

    pub fn any(&self, flag: bool) -> bool {
        self.max(f64::from(u8::from(flag))) > 0.0
    }

    pub(super) fn broadcast<T: Pod>(&self, from: usize, values: &mut [T]) {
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
        self.gather_values(own, self.is_root(), |mpi, own, all| match all {
            Some(all) => mpi.process_at_rank(0).gather_varcount_into_root(own, all),
            None => mpi.process_at_rank(0).gather_varcount_into(own),
        })
    }

    /// As [`Self::gather`], for every rank.
    pub fn gather_on_all<T: Serialize + DeserializeOwned>(&self, own: T) -> Vec<T> {
        self.gather_values(own, true, |mpi, own, all| {
            mpi.all_gather_varcount_into(own, all.expect("every rank receives"));
        })
    }

    /// Serialises the values for `collect`, which carries one [`Window`] of their bytes.
    fn gather_values<T: Serialize + DeserializeOwned>(
        &self,
        own: T,
        receives: bool,
        collect: impl Fn(&SimpleCommunicator, &[u8], Option<&mut PartitionMut<[u8], &[i32], &[i32]>>),
    ) -> Vec<T> {
        if self.size() == 1 {
            return vec![own];
        }
        let own = postcard::to_stdvec(&own).expect("plain data can be serialised");
        let mut lengths = vec![0usize; self.size()];
        self.communicate(size_of_val(&*lengths), |mpi| mpi.all_gather_into(&own.len(), &mut lengths[..]));
        let spans = end_to_end(0, lengths);
        let mut all = vec![0u8; if receives { spans[self.size() - 1].end } else { 0 }];
        for window in Window::all_over(&spans) {
            let (part, first) = (window.part_of(self.rank()), spans[self.rank()].start);
            let sent = if part.is_empty() { &[] } else { &own[part.start - first..part.end - first] };
            let received = if receives { window.bytes.len() - sent.len() } else { 0 };
            let mut target = receives
                .then(|| PartitionMut::new(&mut all[window.bytes.clone()], &window.counts[..], &window.offsets[..]));
            self.communicate(received, |mpi| collect(mpi, sent, target.as_mut()));
        }
        let decode = |span: Range<usize>| postcard::from_bytes(&all[span]).expect("every rank runs the same program");
        spans.into_iter().filter(|_| receives).map(decode).collect()
    }

    /// Sends each rank its `parts` of `sent`, and puts what each has for this one into its `places` of `received`.
    /// Both arrays are shorter than 2³¹ doubles.
    pub fn all_to_all<T: Pod>(&self, sent: &[T], parts: &[Range<usize>], received: &mut [T], places: &[Range<usize>]) {
        let in_doubles = |ranges: &[Range<usize>], value: fn(&Range<usize>) -> usize| -> Vec<i32> {
            let doubles = ranges.iter().map(|range| value(range) * size_of::<T>() / size_of::<f64>());
            doubles.map(|doubles| i32::try_from(doubles).expect("the array is short")).collect()
        };
        let [counts, offsets] = [Range::len, |range: &Range<usize>| range.start];
        let bytes = places.iter().map(Range::len).sum::<usize>() * size_of::<T>();
        let sent: &[f64] = bytemuck::cast_slice(sent);
        let received: &mut [f64] = bytemuck::cast_slice_mut(received);
        self.communicate(bytes, |mpi| {
            mpi.all_to_all_varcount_into(
                &Partition::new(sent, in_doubles(parts, counts), in_doubles(parts, offsets)),
                &mut PartitionMut::new(received, in_doubles(places, counts), in_doubles(places, offsets)),
            );
        });
    }

    /// Gives each rank the list that is meant for it, and returns those of all ranks for this one. Empty lists take no message.
    pub fn deliver<T: Pod>(&self, mut lists: Vec<Vec<T>>) -> Vec<Vec<T>> {
        let kept = std::mem::take(&mut lists[self.rank()]);
        let own_lengths: Vec<usize> = lists.iter().map(Vec::len).collect();
        let mut lengths = own_lengths.clone();
        self.communicate(size_of_val(&*lengths), |mpi| mpi.all_to_all_into(&own_lengths[..], &mut lengths[..]));
        let mut delivered: Vec<Vec<T>> = lengths.into_iter().map(|length| vec![T::zeroed(); length]).collect();
        let sends = lists.iter().map(Vec::as_slice).enumerate().collect();
        self.exchange(sends, delivered.iter_mut().map(Vec::as_mut_slice).enumerate().collect());
        delivered[self.rank()] = kept;
        delivered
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

    /// Sends and receives the given slices, each with the rank of its partner, which is another. An empty one takes no message, and
    /// messages between two ranks match in order. Collective over the partners only.
    pub fn exchange<T: Pod>(&self, sends: Vec<(usize, &[T])>, receives: Vec<(usize, &mut [T])>) {
        let bytes = receives.iter().map(|(_, values)| size_of_val(*values)).sum();
        self.communicate(bytes, |mpi| {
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
                while requests.incomplete() > 0 {
                    requests.wait_some(&mut Vec::new());
                }
            });
        });
    }
}
