//! One launch of the program: its ranks and resources, its time limit, and its provenance.

use crate::error::Result;
use crate::parallel::address_space::AddressSpace;
use crate::parallel::{Comm, blas, launch, memory, threads};
use crate::progress::signalled;
use crate::setting::Choice;
use crate::store::result_file::FORMAT_VERSION;
use crate::store::{Status, Writer, writer};
use std::time::{Duration, Instant, SystemTime};

/// What the work is planned for. Unequal nodes count as the poorest.
#[derive(Clone, Debug)]
pub struct Machine {
    /// The number of ranks on each node.
    pub nodes: Vec<usize>,
    pub threads: usize,
    pub node_memory: f64,
    /// What a limit on address space leaves one rank for its data.
    pub rank_memory: f64,
}

impl Machine {
    pub fn ranks(&self) -> usize {
        self.nodes.iter().sum()
    }

    /// On the fullest node.
    pub fn ranks_per_node(&self) -> usize {
        self.nodes.iter().copied().max().unwrap_or(0)
    }

    /// The ranks that work if each node uses no more than so many.
    pub fn ranks_with_at_most(&self, per_node: usize) -> usize {
        self.nodes.iter().map(|&ranks| ranks.min(per_node)).sum()
    }
}

/// Where a rank runs.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// An index into [`Machine::nodes`].
    pub node: usize,
    pub rank_on_node: usize,
}

/// One launch of the program, as one of its ranks sees it.
pub struct Session<'a> {
    pub world: &'a Comm,
    pub machine: Machine,
    pub placement: Placement,
    /// Sets this launch's files apart from those that earlier ones left.
    pub id: String,
    pub max_time: Option<Duration>,
    pub checkpoint_every: Option<Duration>,
    pub start: Instant,
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The program and its libraries, by the names of their root attributes.
pub fn software() -> [(&'static str, String); 6] {
    [
        ("version", env!("CARGO_PKG_VERSION").into()),
        ("commit", env!("SEMIAMP_COMMIT").into()),
        ("compiler", env!("SEMIAMP_COMPILER").into()),
        ("mpi", launch::library()),
        ("blas", blas::library()),
        ("hdf5", writer::library()),
    ]
}

impl<'a> Session<'a> {
    /// Sizes the thread pools: to `threads`, or else to the cores that each rank has, as far as its address
    /// space allows. Collective.
    pub fn new(world: &'a Comm, threads: Option<usize>) -> Self {
        let node = world.split_by_node();
        let least = |value: f64| world.min(value);
        let allowance = threads::allowance(&node, threads.is_none());
        let (wanted, space) = (threads.unwrap_or(least(allowance as f64) as usize), AddressSpace::left());
        let threads = least(space.threads(wanted) as f64) as usize;
        if threads < wanted {
            log::warn!(
                "the limit on address space (ulimit -v or -d) has room for {threads} of a rank's {wanted} threads"
            );
        }
        let (node_memory, rank_memory) = (least(memory::node_limit()), least(space.room_beside(threads)));
        let nodes = world.nodes();
        let placement = Placement { node: nodes.node_of(world.rank()), rank_on_node: nodes.within.rank() };
        let machine =
            Machine { nodes: nodes.members.iter().map(Vec::len).collect(), threads, node_memory, rank_memory };
        threads::set(machine.threads);
        blas::warn_if_slow(machine.threads);
        let id = world.share(0, || format!("{:x}-{}", since_1970().as_nanos(), std::process::id()));
        Self { world, machine, placement, id, max_time: None, checkpoint_every: None, start: Instant::now() }
    }

    /// Whether this rank has been signalled or has used up its time. Not collective.
    pub fn should_stop(&self) -> bool {
        signalled() || self.max_time.is_some_and(|budget| self.start.elapsed() >= budget)
    }

    /// Writes the root attributes that all files have. Not collective.
    pub fn write_provenance(&self, writer: &Writer, command: &str, status: Status, config: &str) -> Result<()> {
        writer.set_text("command", command)?;
        writer.set_text("status", status.name())?;
        writer.set_text("config", config)?;
        writer.set_text("host", &launch::host())?;
        writer.set_text("slurm_job", &std::env::var("SLURM_JOB_ID").unwrap_or_default())?;
        writer.set_count("format_version", FORMAT_VERSION)?;
        writer.set_count("ranks", self.machine.ranks())?;
        writer.set_count("threads", self.machine.threads)?;
        writer.set_count("ranks_per_node", self.machine.ranks_per_node())?;
        writer.set_count("peak_memory", memory::peak() as usize)?;
        writer.set_count("created", since_1970().as_secs() as usize)?;
        software().into_iter().try_for_each(|(name, text)| writer.set_text(name, &text))
    }
}
