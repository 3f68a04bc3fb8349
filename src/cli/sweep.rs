//! The `sweep` command.

use super::options::RunOptions;
use super::{Exit, on_root, print, show};
use crate::error::Collective;
use crate::io::result_file::ResultFile;
use crate::parallel::Comm;
use crate::study::config;
use crate::study::sweep::grid::Grid;
use crate::study::sweep::{Shard, Sweep};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct SweepArguments {
    /// A job's `command` and flags as keys, and the axes in a table named sweep
    #[arg(value_name = "STUDY.toml")]
    study: PathBuf,
    /// The folder for the points' files and the summary; points that it holds are reused
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Run one of N shares of the points; I counts from 0 or from 1
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    shard: Shard,
    /// Summarise the points that are there, and run none
    #[arg(long, conflicts_with = "force")]
    summary_only: bool,
    /// Compute the predictions alone, drawing no instance
    #[arg(long)]
    theory_only: bool,
    #[command(flatten)]
    run: RunOptions,
}

impl SweepArguments {
    /// Collective.
    pub fn run(&self, world: &Comm) -> Collective<Exit> {
        let mut text = on_root(world, || config::read(&self.study))?;
        if self.theory_only {
            let mut table = world.agree(config::parse(&text))?;
            table.insert("theory-only".into(), true.into());
            text = table.to_string();
        }
        let grid = world.agree(Grid::parse(&text).map_err(|error| error.at(self.study.display())))?;
        let (existing, group_size) = (self.run.existing(), self.run.group_size);
        let sweep = Sweep { grid, folder: self.output.clone(), shard: self.shard, existing, group_size };
        let session = self.run.session(world);
        if self.run.dry_run {
            on_root(world, || sweep.describe(&session.machine).map(|text| print(&text)))?;
            return Ok(Exit::Done);
        }
        let status = sweep.run(&session, self.summary_only)?;
        on_root(world, || show::sweep(&ResultFile::open(self.output.join("summary.h5"))?))?;
        Ok(Exit::of(&status, true))
    }
}
