//! Exchanges in which each rank has something else for each other.

use super::{Comm, message_limit};
use bytemuck::Pod;
use mpi::datatype::{Partition, PartitionMut};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use std::ops::Range;

impl Comm {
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

    /// Sends and receives the given slices, each with the rank of its partner, which is another. An empty one takes no message, and
    /// messages between two ranks match in order. Collective over the partners only.
    pub fn exchange<T: Pod>(&self, sends: Vec<(usize, &[T])>, receives: Vec<(usize, &mut [T])>) {
        let bytes = receives.iter().map(|(_, values)| size_of_val(*values)).sum();
        self.communicate(bytes, |mpi| {
            mpi::request::multiple_scope(sends.len() + receives.len(), |scope, requests| {
                for (from, values) in receives {
                    for piece in bytemuck::cast_slice_mut::<T, u8>(values).chunks_mut(message_limit()) {
                        requests.add(mpi.process_at_rank(from as i32).immediate_receive_into(scope, piece));
                    }
                }
                for (to, values) in sends {
                    for piece in bytemuck::cast_slice::<T, u8>(values).chunks(message_limit()) {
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
