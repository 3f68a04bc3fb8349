//! Chooses how many ranks share a sample, from the jobs' own costs.

use super::job::{Cost, Job, Spec};
use super::report::significant;
use super::session::{Machine, Placement};
use crate::error::{Error, Result, require};
use crate::store::Streamed;
use std::collections::BTreeMap;
use std::time::Duration;

/// Bytes that the program takes before any job does: code, MPI, HDF5 and BLAS's buffers.
const FOOTPRINT: f64 = 30e6;

/// A nominal core and network. They serve to choose the groups, and to tell long samples from short ones.
const FLOPS_PER_SECOND: f64 = 2e10;
pub const BYTES_PER_SECOND: f64 = 5e9;
pub const SECONDS_PER_MESSAGE: f64 = 2e-6;
const SECONDS_PER_SAMPLE: f64 = 5e-5;

/// The time that each doubling of a group loses to waiting.
const LOSS_PER_DOUBLING: f64 = 0.1;

/// A sample whose nominal time is below this, and below `--checkpoint-every`, saves no checkpoints.
const SHORT_SAMPLE: Duration = Duration::from_secs(1);

/// A size in decimal units.
pub fn bytes(count: f64) -> String {
    let power = ((count.log10() / 3.0) as usize).min(6);
    let unit = ["B", "kB", "MB", "GB", "TB", "PB", "EB"][power];
    // An empty sum is −0.
    format!("{} {unit}", significant(count.abs() / 1e3f64.powi(power as i32), 3))
}

/// A checked job, and the number of its samples: none for a prediction alone.
pub struct Workload {
    pub job: Box<dyn Job>,
    pub samples: usize,
}

impl Workload {
    pub fn of(spec: &dyn Spec) -> Result<Self> {
        let samples = spec.sampling().numbers()?.count();
        Ok(Self { job: spec.job()?, samples })
    }

    /// One sample's cost, with the program's own footprint. Without samples, the prediction decides the memory.
    pub fn cost(&self, ranks: usize) -> Cost {
        let cost = if self.samples == 0 {
            Cost { memory: self.job.theory_memory(), ..Cost::default() }
        } else {
            self.job.cost(ranks)
        };
        cost.plus_memory(FOOTPRINT)
    }

    /// One sample's nominal time.
    pub fn seconds(&self, ranks: usize, threads: usize) -> f64 {
        let cost = self.cost(ranks);
        let computing = cost.flops_per_core(ranks * threads) / FLOPS_PER_SECOND;
        (computing + cost.traffic / BYTES_PER_SECOND + cost.messages * SECONDS_PER_MESSAGE + SECONDS_PER_SAMPLE)
            * (1.0 + LOSS_PER_DOUBLING * (ranks as f64).log2())
    }

    /// The same on one core.
    pub fn serial_seconds(&self) -> f64 {
        self.seconds(1, 1)
    }

    fn usable_ranks(&self, available: usize) -> usize {
        if self.samples == 0 { 1 } else { self.job.usable_ranks(available).clamp(1, available) }
    }

    /// The size of a sample's largest checkpoint; `None` if it saves none.
    pub fn checkpoint_bytes(&self, ranks: usize, threads: usize, every: Option<Duration>) -> Option<f64> {
        let short = every.map_or(SHORT_SAMPLE, |every| every.min(SHORT_SAMPLE));
        self.cost(ranks).checkpoint.filter(|_| self.seconds(ranks, threads) >= short.as_secs_f64())
    }

    /// What the checkpoints of all groups take, as each keeps its last good one while it writes the next.
    pub fn checkpoint_disk(&self, grouping: Grouping, threads: usize, every: Option<Duration>) -> f64 {
        2.0 * grouping.groups as f64 * self.checkpoint_bytes(grouping.size, threads, every).unwrap_or(0.0)
    }

    pub fn streamed_bytes(&self) -> f64 {
        let of_all_samples = |array: &Streamed| array.bytes() * self.samples as f64;
        if self.samples == 0 { 0.0 } else { self.job.streamed().iter().map(of_all_samples).sum() }
    }
}

#[derive(Default)]
struct Waiting {
    samples: usize,
    nominal_seconds: f64,
}

/// The samples that are waiting, in classes of about equal cost.
#[derive(Default)]
pub struct Backlog(BTreeMap<i64, Waiting>);

fn class(seconds: f64) -> i64 {
    (4.0 * seconds.log2()) as i64
}

impl Backlog {
    /// All samples of one job.
    pub fn of(work: &Workload) -> Self {
        let mut backlog = Self::default();
        backlog.add(work, work.samples);
        backlog
    }

    pub fn add(&mut self, work: &Workload, samples: usize) {
        let seconds = work.serial_seconds();
        let waiting = self.0.entry(class(seconds)).or_default();
        waiting.samples += samples.max(1);
        waiting.nominal_seconds += samples.max(1) as f64 * seconds;
    }

    /// How many of this work's samples it lasts until `groups` are through with its class, and with
    /// the cheaper ones that fill their gaps.
    pub fn rounds(&self, work: &Workload, groups: usize) -> f64 {
        let seconds = work.serial_seconds();
        let alike = self.0.get(&class(seconds)).map_or(1.0, |waiting| waiting.samples as f64);
        let no_dearer: f64 = self.0.range(..=class(seconds)).map(|(_, waiting)| waiting.nominal_seconds).sum();
        (alike / groups as f64).ceil().max(no_dearer / seconds / groups as f64)
    }

    fn samples(&self) -> usize {
        self.0.values().map(|waiting| waiting.samples).sum()
    }
}

/// So many groups of `size` ranks work. They are made of neighbours among the first
/// `ranks_per_node` ranks of each node, which are those that the memory allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Grouping {
    pub size: usize,
    pub groups: usize,
    pub ranks_per_node: usize,
}

impl Grouping {
    /// The group of the rank in this placement; `None` if it stays idle.
    pub fn group_of(&self, placement: Placement, machine: &Machine) -> Option<usize> {
        let before: usize = machine.nodes[..placement.node].iter().map(|&ranks| ranks.min(self.ranks_per_node)).sum();
        let group = (before + placement.rank_on_node) / self.size;
        (placement.rank_on_node < self.ranks_per_node && group < self.groups).then_some(group)
    }
}

/// How many ranks a node has room for, if they are in groups of this `size` and `cost`.
fn fitting_per_node(machine: &Machine, size: usize, cost: &Cost) -> usize {
    let fits =
        |ranks: &usize| cost.memory <= machine.rank_memory && cost.node_memory(*ranks, size) <= machine.node_memory;
    (1..=machine.ranks_per_node()).rfind(fits).unwrap_or(0)
}

/// How many such groups the machine has room for.
fn room(machine: &Machine, size: usize, cost: &Cost) -> usize {
    machine.ranks_with_at_most(fitting_per_node(machine, size, cost)) / size
}

/// The grouping that gets through the backlog soonest and fits in memory. A lone sample gets all
/// the ranks that it can use.
pub fn choose(work: &Workload, backlog: &Backlog, machine: &Machine, fixed: Option<usize>) -> Result<Grouping> {
    let ranks = machine.ranks();
    let most = fixed.unwrap_or(ranks);
    require!(most <= ranks, "--group-size {most} is more than the {ranks} ranks of this launch");
    let splits = if fixed.is_some() { 1 } else { ranks.min(backlog.samples()).max(1) };
    let best_with = |most: usize| {
        let mut sizes: Vec<_> = (1..=splits.min(most)).map(|groups| most / groups).collect();
        sizes.dedup();
        let fitting = sizes.into_iter().map(|size| work.usable_ranks(size)).filter_map(|size| {
            let cost = work.cost(size);
            let groups = room(machine, size, &cost).min(backlog.samples());
            let grouping = Grouping { size, groups, ranks_per_node: fitting_per_node(machine, size, &cost) };
            (groups > 0).then(|| (backlog.rounds(work, groups) * work.seconds(size, machine.threads), grouping))
        });
        fitting.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, grouping)| grouping)
    };
    // Each rank has costs of its own, so what does not fit with all ranks may fit with fewer on each node.
    let with_fewer = || {
        let fewer_per_node = (1..machine.ranks_per_node()).rev().filter(|_| fixed.is_none());
        fewer_per_node.map(|per_node| machine.ranks_with_at_most(per_node)).find_map(best_with)
    };
    best_with(most).or_else(with_fewer).ok_or_else(|| refusal(work, work.usable_ranks(most), machine))
}

fn refusal(work: &Workload, size: usize, machine: &Machine) -> Error {
    let (cost, sharing) = (work.cost(size), size.min(machine.ranks_per_node()));
    let fitting = cost.savings.iter().filter(|saving| {
        room(machine, size, &Cost { memory: saving.memory, shared_memory: saving.shared_memory, ..Cost::default() }) > 0
    });
    let mut cures: Vec<_> =
        fitting.map(|saving| format!("{} ({} per rank)", saving.flags, bytes(saving.memory))).collect();
    cures.extend(
        (work.usable_ranks(2) > 1)
            .then(|| if cost.memory > machine.rank_memory { "more ranks" } else { "more nodes" }.into()),
    );
    cures.push("a smaller N".into());
    if cost.memory > machine.rank_memory {
        if machine.rank_memory < FOOTPRINT {
            cures.clear();
        }
        cures.extend((machine.threads > 1).then(|| "fewer --threads".into()));
        cures.push("a higher limit".into());
        return Error::system(format!(
            "not enough memory: this needs {} per rank, and the limit on address space (ulimit -v or -d) leaves {} \
             beside the program and its threads. Try {}",
            bytes(cost.memory),
            bytes(machine.rank_memory),
            cures.join(", or ")
        ));
    }
    Error::system(format!(
        "not enough memory: this needs {} per rank, or {} on a node with {sharing} of its {size} ranks, and {} are available. Try {}",
        bytes(cost.memory),
        bytes(cost.node_memory(sharing, size)),
        bytes(machine.node_memory),
        cures.join(", or ")
    ))
}

/// What `--dry-run` prints for one job, unless it plans for an allocation.
pub fn describe(work: &Workload, machine: &Machine, fixed: Option<usize>) -> Result<String> {
    let backlog = Backlog::of(work);
    let unlimited = Machine { node_memory: f64::INFINITY, rank_memory: f64::INFINITY, ..machine.clone() };
    let despite = |error| choose(work, &backlog, &unlimited, fixed).inspect(|_| log::warn!("{error}"));
    let Grouping { size, groups, .. } = choose(work, &backlog, machine, fixed).or_else(despite)?;
    let cost = work.cost(size);
    if machine.node_memory.is_infinite() {
        log::info!("--ranks takes the memory for granted; --nodes and --memory-per-node check it, and plan the time");
    }
    let serial = match cost.serial_share() {
        0.0 => String::new(),
        share => {
            format!("on one thread:    {}% of one core's time, for the dense algebra\n", significant(100.0 * share, 2))
        }
    };
    Ok(format!(
        "ranks:            {}, as {groups} × {size} to a sample\n\
         memory per rank:  {} ({:.0} bytes)\n\
         of that, shared:  {}, once for the ranks of a node\n\
         prediction:       {:.3e} flops\n\
         work per sample:  {:.3e} flops, and {} received by a rank\n\
         messages:         {:.0} from a rank, for a sample\n\
         {serial}\
         samples:          {}\n\
         large arrays:     {} on disk\n",
        machine.ranks(),
        bytes(cost.memory),
        cost.memory,
        bytes(cost.shared_memory),
        work.job.theory_flops(),
        cost.flops,
        bytes(cost.traffic),
        cost.messages,
        work.samples,
        bytes(work.streamed_bytes())
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::setting::table;

    #[test]
    fn no_bytes_have_no_sign() {
        assert_eq!([bytes(std::iter::empty::<f64>().sum()), bytes(0.0)], ["0 B", "0 B"]);
    }

    /// The node of each working rank, group by group.
    fn nodes_of_groups(job: &str, nodes: &[usize], node_memory: f64) -> Vec<Vec<usize>> {
        let table = table::parse(&format!("command = 'tap'\nensemble = 'sk'\nbeta = 1\ntheta = 1\n{job}")).unwrap();
        let (work, mut backlog) = (Workload::of(&*crate::job::spec(&table).unwrap()).unwrap(), Backlog::default());
        backlog.add(&work, work.samples);
        let machine = Machine { nodes: nodes.to_vec(), threads: 1, node_memory, rank_memory: f64::INFINITY };
        let grouping = choose(&work, &backlog, &machine, None).unwrap();
        let mut groups = vec![Vec::new(); grouping.groups];
        for (node, &ranks) in nodes.iter().enumerate() {
            let placements = (0..ranks).map(|rank_on_node| Placement { node, rank_on_node });
            placements
                .filter_map(|placement| grouping.group_of(placement, &machine))
                .for_each(|group| groups[group].push(node));
        }
        groups
    }

    #[test]
    fn every_node_works_with_the_ranks_that_its_memory_allows() {
        let room_for_two = 2.5 * FOOTPRINT;
        assert_eq!(nodes_of_groups("n = 16\nsamples = 1000", &[4, 1, 4], room_for_two), [[0], [0], [1], [2], [2]]);
        assert_eq!(nodes_of_groups("n = 16", &[4, 4], room_for_two), [[0, 0, 1, 1]]);
        assert_eq!(nodes_of_groups("n = 16", &[3, 1], f64::INFINITY), [[0, 0, 0, 1]]);
    }
}
