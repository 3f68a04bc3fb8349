//! The flags that say how to run, and leave the results as they are.

use crate::parallel::Comm;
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

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct RunOptions {
    /// Start afresh, replacing earlier results
    #[arg(long, conflicts_with = "resume")]
    force: bool,
    /// Go on from the samples that are finished and intact, if there are any
    #[arg(long, requires = "output")]
    resume: bool,
    /// Print the memory per rank and the work, and compute nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The number of ranks that --dry-run plans for [default: this launch's]
    #[arg(long, value_name = "P", requires = "dry_run", value_parser = one_to(1 << 24))]
    ranks: Option<usize>,
    /// Threads per rank [default: the cores that a rank has to itself]
    #[arg(long, value_parser = one_to(1024))]
    threads: Option<usize>,
    /// Ranks that share one sample [default: chosen from the work and the memory]
    #[arg(long, value_name = "RANKS", value_parser = one_to(1 << 24))]
    pub group_size: Option<usize>,
    /// Begin no sample after this time (90, 30m, 2h, 01:30:00), and exit with 75
    #[arg(long, value_name = "TIME", value_parser = duration)]
    max_time: Option<Duration>,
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

    /// Collective.
    pub fn session<'a>(&self, world: &'a Comm) -> Session<'a> {
        if self.quiet {
            log::set_max_level(log::max_level().min(log::LevelFilter::Warn));
        }
        let mut session = Session::new(world, self.threads);
        session.max_time = self.max_time;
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
