//! Finding how the ranks of a group lie on nodes.

use super::comm::{Comm, Nodes};
use super::launch::count_in;

impl Comm {
    /// Only the first call is collective.
    pub fn nodes(&self) -> &Nodes {
        self.nodes.get_or_init(|| Nodes::of(self).into())
    }
}

impl Nodes {
    /// Those that MPI finds, cut into smaller ones if `SEMIAMP_RANKS_PER_NODE` says so. Collective.
    fn of(group: &Comm) -> Self {
        let node = group.split_by_node();
        let pretended = count_in("SEMIAMP_RANKS_PER_NODE").filter(|&ranks| ranks > 0);
        let within = if let Some(ranks) = pretended { node.split(node.rank() / ranks) } else { node };
        Self::made_of(group, within)
    }

    /// Each rank as a node of its own, for ranks that cannot share memory. Collective.
    pub(super) fn one_for_each_rank(group: &Comm) -> Self {
        Self::made_of(group, Comm::solo())
    }

    fn made_of(group: &Comm, within: Comm) -> Self {
        let leader_of_rank = group.gather_on_all(within.share(0, || group.rank()));
        let (mut members, mut node_of_rank) = (Vec::<Vec<usize>>::new(), Vec::new());
        for (rank, leader) in leader_of_rank.into_iter().enumerate() {
            if leader == rank {
                members.push(Vec::new());
            }
            let node = if leader == rank { members.len() - 1 } else { node_of_rank[leader] };
            members[node].push(rank);
            node_of_rank.push(node);
        }
        let leaders = Some(group.split(usize::from(!within.is_root()))).filter(|_| within.is_root());
        Self { within, leaders, members, node_of_rank }
    }

    pub fn count(&self) -> usize {
        self.members.len()
    }

    pub fn node_of(&self, rank: usize) -> usize {
        self.node_of_rank[rank]
    }

    /// The ranks of the fullest node.
    pub fn most_ranks(&self) -> usize {
        self.members.iter().map(Vec::len).max().unwrap_or(1)
    }
}
