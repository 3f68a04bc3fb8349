//! The flags that say how to run, and leave the results as they are.

use crate::parallel::{Comm, memory, threads};
use crate::runner::allocation::{Allocation, MOST_NODES};
use crate::runner::{Existing, Machine, Session};
use clap::builder::RangedU64ValueParser;
use std::time::Duration;

pub fn one_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

/// Seconds, a number with `s`, `m`, `h` or `d`, or `HH:MM:SS`.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let number = |text: &str| text.parse::<f64>().ok().filter(|number| *number >= 0.0);
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
    let with_unit = units.into_iter().find_map(|(unit, seconds)| Some(number(text.strip_suffix(unit)?)? * seconds));
    let on_clock = || text.split(':').try_fold(0.0, |sum, part| Some(60.0 * sum + number(part)?));
    let seconds = with_unit.or_else(on_clock).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("give seconds, or a time such as 30m, 2h or 01:30:00")
}

/// Bytes. A bare letter is a power of 1024, as it is for Slurm.
fn size(text: &str) -> Result<f64, &'static str> {
    let text = text.to_uppercase();
    let with_unit = |(power, letter): (i32, char)| {
        let (number, ending) = text.split_once(letter)?;
        let base: f64 = [("", 1024.0), ("IB", 1024.0), ("B", 1000.0)].iter().find(|unit| unit.0 == ending)?.1;
        Some(number.trim().parse::<f64>().ok()? * base.powi(power))
    };
    let bytes = (1..).zip("KMGT".chars()).find_map(with_unit).filter(|bytes| *bytes > 0.0 && bytes.is_finite());
    bytes.ok_or("give a size with its unit, such as 128G, 128GiB or 137GB")
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct RunOptions {
    /// Start afresh, replacing earlier results
    #[arg(long, conflicts_with = "resume")]
    force: bool,
    /// Go on from the finished samples and the checkpoints, if there are any; with more --samples, extend the result
    #[arg(long, requires = "output")]
    resume: bool,
    /// Print the memory per rank and the work, and run nothing; with --nodes, also time this machine for some seconds
    #[arg(long)]
    pub dry_run: bool,
    /// The number of ranks that --dry-run plans for [default: this launch's]
    #[arg(long, value_name = "P", requires = "dry_run", value_parser = one_to(1 << 24))]
    ranks: Option<usize>,
    /// Have --dry-run plan for so many nodes: ranks, threads, memory, disk, wall time and the sbatch line
    #[arg(long, value_name = "K", requires = "dry_run", conflicts_with = "ranks", value_parser = one_to(MOST_NODES as u64))]
    nodes: Option<usize>,
    /// The memory of each of these nodes, such as 128G [default: this machine's]
    #[arg(long, value_name = "SIZE", requires = "dry_run", conflicts_with = "ranks", value_parser = size)]
    memory_per_node: Option<f64>,
    /// The cores of each of these nodes [default: this machine's]
    #[arg(long, value_name = "CORES", requires = "dry_run", conflicts_with = "ranks", value_parser = one_to(1024))]
    cores_per_node: Option<usize>,
    /// Threads per rank [default: the cores that a rank has to itself]
    #[arg(long, value_parser = one_to(1024))]
    threads: Option<usize>,
    /// Ranks that share one sample [default: chosen from the work and the memory]
    #[arg(long, value_name = "RANKS", value_parser = one_to(1 << 24))]
    pub group_size: Option<usize>,
    /// Stop after this time (90, 30m, 2h, 01:30:00), and exit with 75
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub max_time: Option<Duration>,
    /// Save a long sample's state this often, against a crash; a stop saves it in any case
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub checkpoint_every: Option<Duration>,
    /// Show no progress
    #[arg(long)]
    quiet: bool,
}

impl RunOptions {
    pub fn existing(&self) -> Existing {
        match (self.force, self.resume) {
            (true, _) => Existing::Replace,
            (_, true) => Existing::Resume,
            _ => Existing::Refuse,
        }
    }

    /// The nodes that `--dry-run` is to plan for, if any. What is not given is as on the first node. Collective.
    pub fn allocation(&self, world: &Comm) -> Option<Allocation> {
        let node = (self.nodes.is_some() || self.memory_per_node.is_some() || self.cores_per_node.is_some())
            .then(|| world.split_by_node())?;
        let own_cores = node.sum(threads::allowance(&node, false) as f64) as usize;
        let (own_cores, own_memory) = world.share(0, || (own_cores, memory::node_limit()));
        Some(Allocation {
            nodes: self.nodes.unwrap_or(1),
            cores_per_node: self.cores_per_node.unwrap_or(own_cores),
            memory_per_node: self.memory_per_node.unwrap_or(own_memory),
            threads: self.threads,
            group_size: self.group_size,
        })
    }

    /// Collective.
    pub fn session<'a>(&self, world: &'a Comm) -> Session<'a> {
        if self.quiet {
            log::set_max_level(log::max_level().min(log::LevelFilter::Warn));
        }
        let mut session = Session::new(world, self.threads);
        (session.max_time, session.checkpoint_every) = (self.max_time, self.checkpoint_every);
        if let Some(ranks) = self.ranks {
            session.machine = Machine {
                nodes: vec![ranks],
                node_memory: f64::INFINITY,
                rank_memory: f64::INFINITY,
                ..session.machine
            };
        }
        session
    }
}
