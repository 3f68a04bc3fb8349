//! A job over a grid of settings, into a folder with a file for each point.

mod claim;
pub mod grid;
mod series;
pub mod summary;
mod table;

use super::config;
use super::run::plan::{self, Backlog, Work};
use super::run::queue::Order;
use super::run::single::Existing;
use super::run::{Point, Points, execute};
use super::session::{Machine, Session};
use super::store::files;
use super::store::workspace::Workspace;
use crate::error::{Collective, Error, ErrorKind, Result};
use grid::Grid;
use std::collections::HashSet;
use std::path::PathBuf;

/// A point that cannot run, and why.
type Rejected = (usize, Error);

/// One of `count` shares of a sweep.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    /// Shard N is shard 0, so that job arrays may count from either 0 or 1.
    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let (index, count): (usize, usize) = numbers
            .filter(|&(index, count)| count > 0 && index <= count)
            .ok_or("give I/N, with I from 0 to N − 1 or from 1 to N")?;
        Ok(Self { index: index % count, count })
    }
}

pub struct Sweep {
    pub grid: Grid,
    pub folder: PathBuf,
    pub shard: Shard,
    pub existing: Existing,
    pub group_size: Option<usize>,
}

/// FNV-1a. It names files, so unlike the standard library's hash it must never change.
fn digest(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Where the cause is noted for a point that could not run.
fn rejection(point: &Point) -> PathBuf {
    point.workspace.output.with_extension("error")
}

impl Points for Sweep {
    fn point(&self, index: usize) -> Result<Point> {
        let settings = config::settings(&self.grid.table(index))?;
        let name = format!("{}-{:016x}", settings.command(), digest(&settings.table()?.to_string()));
        let workspace = Workspace { folder: self.work_folder().join(&name), output: self.folder.join(name + ".h5") };
        Ok(Point { settings, workspace, keeps_streamed: true })
    }

    fn reject(&self, index: usize, error: Error) -> Result<()> {
        if error.kind() == ErrorKind::Input { self.note(index, &error) } else { Err(error) }
    }
}

impl Sweep {
    fn work_folder(&self) -> PathBuf {
        self.folder.join(".partial")
    }

    fn note(&self, index: usize, error: &Error) -> Result<()> {
        let path = rejection(&self.point(index)?);
        std::fs::write(&path, error.to_string()).map_err(files::writing(&path))
    }

    fn work(&self, index: usize) -> Result<Work> {
        Work::of(&*self.point(index)?.settings)
    }

    /// This shard's points. They are dealt back and forth by falling cost, which depends on the
    /// study alone. Refuses a study with a value that does not parse, or with no valid point.
    fn share(&self) -> Result<Vec<usize>> {
        let (mut costs, mut outputs, mut valid) = (Vec::new(), HashSet::new(), false);
        for index in 0..self.grid.points() {
            let point = self.point(index)?;
            let seconds = Work::of(&*point.settings).map(|work| work.seconds(1, 1) * work.samples.max(1) as f64);
            valid |= seconds.is_ok();
            if outputs.insert(digest(&point.settings.table()?.to_string())) {
                costs.push((index, seconds.unwrap_or(0.0)));
            }
        }
        if !valid {
            self.work(0)?;
        }
        costs.sort_by(|a, b| b.1.total_cmp(&a.1));
        let Shard { index, count } = self.shard;
        let is_ours =
            |turn: usize| turn % count == if (turn / count).is_multiple_of(2) { index } else { count - 1 - index };
        Ok(costs.into_iter().enumerate().filter(|(turn, _)| is_ours(*turn)).map(|(_, (point, _))| point).collect())
    }

    /// The orders for the points with work left, and the points that cannot run. It changes no file.
    fn plan(&self, share: &[usize], machine: &Machine) -> Result<(Vec<Order>, Vec<Rejected>)> {
        let (mut backlog, mut open, mut rejected) = (Backlog::default(), Vec::new(), Vec::new());
        for &index in share {
            match self.work(index) {
                Err(error) => rejected.push((index, error)),
                Ok(work) => {
                    if let Some(waiting) =
                        self.point(index)?.waiting(work.samples, self.existing == Existing::Replace)?
                    {
                        backlog.add(&work, waiting.iter().map(|run| run.len()).sum());
                        open.push((index, waiting));
                    }
                }
            }
        }
        let mut orders = Vec::new();
        for (point, waiting) in open {
            let work = self.work(point)?;
            match plan::choose(&work, &backlog, machine, self.group_size) {
                Ok(grouping) => orders.push(Order { point, waiting, grouping, seconds: work.seconds(1, 1) }),
                Err(error) if error.kind() == ErrorKind::System => rejected.push((point, error)),
                Err(error) => return Err(error),
            }
        }
        Ok((orders, rejected))
    }

    fn warn_of(&self, rejected: &[(usize, Error)]) {
        if let Some((index, error)) = rejected.first() {
            log::warn!(
                "{} of the points cannot run; the first is {}: {error}",
                rejected.len(),
                self.grid.label(*index, usize::MAX)
            );
        }
    }

    /// What `--dry-run` prints. Not collective.
    pub fn describe(&self, machine: &Machine) -> Result<String> {
        let share = self.share()?;
        let (orders, rejected) = self.plan(&share, machine)?;
        self.warn_of(&rejected);
        let (mut memory, mut flops, mut disk) = (0.0f64, 0.0, 0.0);
        for order in &orders {
            let work = self.work(order.point)?;
            let cost = work.cost(order.grouping.size);
            (memory, flops, disk) =
                (memory.max(cost.memory), flops + cost.flops * order.samples() as f64, disk + work.streamed_bytes());
        }
        Ok(format!(
            "points:           {} to run, of {}\nmemory per rank:  {} at most\nwork:             {flops:.3e} flops\nlarge arrays:     {} on disk\n",
            orders.len(),
            share.len(),
            plan::bytes(memory),
            plan::bytes(disk)
        ))
    }

    fn begin(&self, share: &[usize], machine: &Machine) -> Result<Vec<Order>> {
        let (orders, rejected) = self.plan(share, machine)?;
        self.warn_of(&rejected);
        for order in &orders {
            let point = self.point(order.point)?;
            point.tidy(self.existing == Existing::Replace)?;
            std::fs::remove_file(rejection(&point)).ok();
        }
        rejected.iter().try_for_each(|(index, error)| self.note(*index, error))?;
        log::info!("{} of {} points to run", orders.len(), share.len());
        Ok(orders)
    }

    /// Runs this shard, unless `summary_only`, and summarises the whole grid as it then stands.
    /// Returns the status of this shard's points. Collective.
    pub fn run(&self, session: &Session, summary_only: bool) -> Collective<String> {
        let world = session.world;
        let share = world.agree(if world.is_root() { self.share() } else { Ok(Vec::new()) })?;
        let _claim = world.agree((world.is_root() && !summary_only).then(|| claim::claim(self)).transpose())?;
        if !summary_only {
            let orders = world.agree(world.share(0, || self.begin(&share, &session.machine)))?;
            execute(session, self, orders, &self.work_folder())?;
        }
        world.agree(world.share(0, || summary::write(self, session, &share)))
    }
}
