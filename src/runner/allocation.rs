//! Chooses the ranks and threads for some nodes that a job has yet to ask for.

use super::plan::{self, Backlog, Grouping, Workload};
use super::session::Machine;
use crate::error::{Error, ErrorKind, Result, require};

/// The share of a node's memory that is left beside the system and the file cache.
pub const USABLE_MEMORY: f64 = 0.9;
/// The time that each doubling of a rank's threads loses. It is half of what a doubling of its group does.
const LOSS_PER_DOUBLING: f64 = 0.05;
/// The bytes a second of a disk that has not been measured.
pub const USUAL_DISK_RATE: f64 = 5e8;
pub const MOST_NODES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Allocation {
    pub nodes: usize,
    pub cores_per_node: usize,
    pub memory_per_node: f64,
    /// What the user has fixed with `--threads` and `--group-size`.
    pub threads: Option<usize>,
    pub group_size: Option<usize>,
}

/// What an allocation is to run.
pub struct Workloads {
    pub dearest: Workload,
    /// In a sweep, the point that takes the most memory.
    pub largest: Option<Workload>,
    pub backlog: Backlog,
}

impl Workloads {
    /// A single job.
    pub fn of(work: Workload) -> Self {
        Self { backlog: Backlog::of(&work), dearest: work, largest: None }
    }
}

/// How an allocation is used.
pub struct Arrangement {
    pub machine: Machine,
    pub grouping: Grouping,
}

impl Arrangement {
    /// The cores that share a sample.
    pub fn cores_per_group(&self) -> usize {
        self.grouping.size * self.machine.threads
    }

    /// The nominal time for all samples, with that of joining the arrays of several nodes.
    fn seconds(&self, Workloads { dearest: work, backlog, .. }: &Workloads) -> f64 {
        let Self { machine, grouping } = self;
        let loss = 1.0 + LOSS_PER_DOUBLING * (machine.threads as f64).log2();
        let joining = if machine.nodes.len() > 1 { work.streamed_bytes() / USUAL_DISK_RATE } else { 0.0 };
        backlog.rounds(work, grouping.groups) * work.seconds(grouping.size, machine.threads) * loss + joining
    }
}

impl Allocation {
    /// The ways to fill a node's cores, by falling threads.
    fn machines(&self) -> Vec<Machine> {
        let cores = self.cores_per_node;
        let even = (1..=cores).rev().filter(|&threads| cores.is_multiple_of(threads));
        let machine = |threads: usize| Machine {
            nodes: vec![cores / threads; self.nodes],
            threads,
            node_memory: USABLE_MEMORY * self.memory_per_node,
            rank_memory: f64::INFINITY,
        };
        self.threads.map_or_else(|| even.collect(), |threads| vec![threads]).into_iter().map(machine).collect()
    }

    /// The fastest that fits, or else why the first that was tried does not.
    fn best(&self, workloads: &Workloads) -> Result<Arrangement> {
        let arrange = |machine: Machine| {
            let choose = |work: &Workload| plan::choose(work, &workloads.backlog, &machine, self.group_size);
            workloads.largest.as_ref().map(choose).transpose()?;
            Ok(Arrangement { grouping: choose(&workloads.dearest)?, machine })
        };
        let better = |best: Result<Arrangement>, other: Result<Arrangement>| match (&best, &other) {
            (Ok(first), Ok(second)) if second.seconds(workloads) < first.seconds(workloads) => other,
            (Err(_), Ok(_)) => other,
            (Err(error), Err(_)) if error.kind() == ErrorKind::Input => other,
            _ => best,
        };
        self.machines().into_iter().map(arrange).reduce(better).expect("one thread a rank is always a way")
    }

    /// The fastest arrangement that fits, without the nodes that would not speed it up. A refusal for want of
    /// memory says how many nodes would do.
    pub fn arrange(&self, workloads: &Workloads) -> Result<Arrangement> {
        let cores = self.cores_per_node;
        require!(self.threads <= Some(cores), "--threads is more than the {cores} cores of a node");
        let advise = |error: Error| {
            if error.kind() == ErrorKind::System
                && let Some(nodes) = self.fewest_nodes(workloads)
            {
                return error.with_advice(&format!("it fits on {nodes} of these nodes"));
            }
            error
        };
        let on_all = self.best(workloads).map_err(advise)?;
        let Grouping { size, groups, ranks_per_node } = on_all.grouping;
        let working = (size * groups).div_ceil(ranks_per_node);
        let halvings = std::iter::successors(Some(working), |&nodes| (nodes > 1).then(|| nodes.div_ceil(2)));
        let fitting = halvings.filter_map(|nodes| Self { nodes, ..*self }.best(workloads).ok());
        let no_slower = fitting.filter(|fewer| fewer.seconds(workloads) <= on_all.seconds(workloads)).last();
        Ok(no_slower.unwrap_or(on_all))
    }

    fn fewest_nodes(&self, workloads: &Workloads) -> Option<usize> {
        let fits = |nodes: usize| Self { nodes, ..*self }.best(workloads).is_ok();
        let mut doublings = std::iter::successors(Some(2 * self.nodes), |nodes| Some(2 * nodes));
        let enough = doublings.find(|&nodes| nodes > MOST_NODES || fits(nodes)).filter(|&nodes| nodes <= MOST_NODES)?;
        let candidates: Vec<usize> = (enough / 2..enough).collect();
        Some(enough / 2 + candidates.partition_point(|&nodes| !fits(nodes)))
    }
}
