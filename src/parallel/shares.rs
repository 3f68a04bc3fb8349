//! Joining the ranks' shares of a vector, and summing whole vectors into shares.
//!
//! Where there are several nodes with several ranks, only the leaders use the network, so a vector crosses it once
//! a node. MPI's collectives are fastest on equal parts, so each rank has a slot, which its share may not fill.

use super::comm::Nodes;
use super::{Comm, Layout, message_limit};
use crate::buffer::Buffer;
use mpi::collective::SystemOperation;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};
use std::ops::Range;

/// The part of every rank's share that one round of messages carries.
struct Round<'a> {
    layout: Layout,
    /// Of each node; a single list if there is no need for leaders.
    members: &'a [Vec<usize>],
    slots_per_node: usize,
    /// Counted from the start of a share. Its length is that of a slot.
    offsets: Range<usize>,
}

impl Round<'_> {
    fn node_len(&self) -> usize {
        self.slots_per_node * self.offsets.len()
    }

    fn empty_slots(&self) -> Buffer {
        Buffer::zeros(self.members.len() * self.node_len())
    }

    /// The offsets that a share of this length has.
    fn within(&self, share_len: usize) -> Range<usize> {
        self.offsets.start.min(share_len)..self.offsets.end.min(share_len)
    }

    /// Where each rank's part lies in the whole vector, and where its slot starts.
    fn parts(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        self.members.iter().enumerate().flat_map(move |(node, ranks)| {
            ranks.iter().zip(node * self.slots_per_node..).map(|(&rank, slot)| {
                let share = self.layout.share(rank);
                let part = self.within(share.len());
                (share.start + part.start..share.start + part.end, slot * self.offsets.len())
            })
        })
    }
}

impl Comm {
    fn nodes_with_leaders(&self) -> Option<&Nodes> {
        Some(self.nodes()).filter(|nodes| nodes.count() > 1 && nodes.count() < self.size())
    }

    fn for_each_round(&self, layout: Layout, mut carry: impl FnMut(&Round)) {
        let everybody = [(0..self.size()).collect()];
        let (members, slots_per_node) = match self.nodes_with_leaders() {
            Some(nodes) => (&nodes.members[..], nodes.most_ranks()),
            None => (&everybody[..], self.size()),
        };
        let longest = layout.share(0).len();
        let slot_len = (message_limit() / size_of::<f64>() / (members.len() * slots_per_node)).max(1);
        for start in (0..longest).step_by(slot_len) {
            carry(&Round { layout, members, slots_per_node, offsets: start..longest.min(start + slot_len) });
        }
    }

    /// The whole vector, on every rank.
    pub fn join_shares(&self, layout: Layout, share: &[f64]) -> Vec<f64> {
        if self.size() == 1 {
            return share.to_vec();
        }
        let mut whole = vec![0.0; layout.total()];
        self.for_each_round(layout, |round| {
            let (mut own, mut slots) = (share[round.within(share.len())].to_vec(), round.empty_slots());
            own.resize(round.offsets.len(), 0.0);
            let nodes = self.nodes_with_leaders();
            self.communicate(size_of_val(&slots[own.len()..]), |_| match nodes {
                Some(nodes) => nodes.all_gather(&own, &mut slots),
                None => self.all_gather(&own, &mut slots),
            });
            for (part, slot) in round.parts() {
                whole[part.clone()].copy_from_slice(&slots[slot..][..part.len()]);
            }
        });
        whole
    }

    /// Sets `share` to this rank's share of the sum of all ranks' `whole` vectors.
    pub fn sum_into_shares(&self, layout: Layout, whole: &[f64], share: &mut [f64]) {
        if self.size() == 1 {
            return share.copy_from_slice(whole);
        }
        self.for_each_round(layout, |round| {
            let (mut own, mut slots) = (vec![0.0; round.offsets.len()], round.empty_slots());
            for (part, slot) in round.parts() {
                slots[slot..][..part.len()].copy_from_slice(&whole[part]);
            }
            let nodes = self.nodes_with_leaders();
            self.communicate(size_of_val(&slots[own.len()..]), |_| match nodes {
                Some(nodes) => nodes.reduce_scatter(&slots, &mut own),
                None => self.reduce_scatter(&slots, &mut own),
            });
            let part = round.within(share.len());
            share[part.clone()].copy_from_slice(&own[..part.len()]);
        });
    }

    fn all_gather(&self, own: &[f64], all: &mut [f64]) {
        self.mpi().all_gather_into(own, all);
    }

    fn reduce_scatter(&self, all: &[f64], own: &mut [f64]) {
        self.mpi().reduce_scatter_block_into(all, own, SystemOperation::sum());
    }
}

/// The same two in three stages: to the leaders, among them, and back.
impl Nodes {
    fn all_gather(&self, own: &[f64], all: &mut [f64]) {
        let leader = (self.within.size() > 1).then(|| self.within.mpi().process_at_rank(0));
        if let Some(leaders) = &self.leaders {
            let mut of_node = vec![0.0; all.len() / self.count()];
            let filled = &mut of_node[..self.within.size() * own.len()];
            match &leader {
                Some(leader) => leader.gather_into_root(own, filled),
                None => filled.copy_from_slice(own),
            }
            leaders.all_gather(&of_node, all);
        } else {
            leader.iter().for_each(|leader| leader.gather_into(own));
        }
        leader.iter().for_each(|leader| leader.broadcast_into(all));
    }

    fn reduce_scatter(&self, all: &[f64], own: &mut [f64]) {
        let leader = (self.within.size() > 1).then(|| self.within.mpi().process_at_rank(0));
        let Some(leaders) = &self.leaders else {
            let leader = leader.expect("a rank that is no leader has one");
            leader.reduce_into(all, SystemOperation::sum());
            return leader.scatter_into(own);
        };
        let (mut node_sum, mut of_node) = (all.to_vec(), vec![0.0; all.len() / self.count()]);
        leader.iter().for_each(|leader| leader.reduce_into_root(all, &mut node_sum[..], SystemOperation::sum()));
        leaders.reduce_scatter(&node_sum, &mut of_node);
        let filled = &of_node[..self.within.size() * own.len()];
        match leader {
            Some(leader) => leader.scatter_into_root(filled, own),
            None => own.copy_from_slice(filled),
        }
    }
}
