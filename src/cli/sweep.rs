//! The `sweep` command.

use super::options::RunOptions;
use super::output::{Exit, print};
use super::show;
use crate::error::Collective;
use crate::job::JOBS;
use crate::parallel::Comm;
use crate::runner::{Grid, Shard, Sweep};
use crate::setting::table;
use crate::store::ResultFile;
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
    #[arg(long)]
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
        let mut text = world.on_root(|| table::read(&self.study))?;
        if self.theory_only {
            let mut table = world.agree(table::parse(&text))?;
            table.insert("theory-only".into(), true.into());
            text = table.to_string();
        }
        let grid = world.agree(Grid::parse(&text, JOBS).map_err(|error| error.at(self.study.display())))?;
        let (existing, group_size) = (self.run.existing(), self.run.group_size);
        let sweep = Sweep { grid, folder: self.output.clone(), shard: self.shard, existing, group_size };
        let session = self.run.session(world);
        if self.run.dry_run {
            world.on_root(|| sweep.describe(&session.machine).map(|text| print(&text)))?;
            return Ok(Exit::Done);
        }
        let outcome =
            if self.summary_only { world.on_root(|| sweep.summarise(&session))? } else { sweep.run(&session)? };
        world.on_root(|| {
            let Some(states) = &outcome.states else {
                return show::sweep::summary(&ResultFile::open(sweep.summary())?);
            };
            show::sweep::shard(self.shard, states);
            Ok(())
        })?;
        Ok(Exit::of(outcome.status, true))
    }
}
