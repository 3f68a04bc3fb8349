//! Gathering one value of any size from each rank.

use super::window::Window;
use super::{Comm, end_to_end};
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};
use serde::{Serialize, de::DeserializeOwned};
use std::ops::Range;

impl Comm {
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
}
