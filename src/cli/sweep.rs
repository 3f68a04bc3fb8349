//! The `sweep` command.

use super::dry_run::{Request, Submission};
use super::options::{RunOptions, one_to};
use super::output::{Exit, print};
use super::show;
use crate::error::Collective;
use crate::job::JOBS;
use crate::parallel::Comm;
use crate::runner::{Existing, Grid, Shard, Sweep};
use crate::setting::table;
use crate::store::{ResultFile, SAMPLES};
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
    /// The samples of each point, in place of the study's; with --resume, more of them extend the points
    #[arg(long, value_parser = one_to(i32::MAX as u64))]
    samples: Option<usize>,
    /// Compute the predictions alone, drawing no instance
    #[arg(long)]
    theory_only: bool,
    #[command(flatten)]
    run: RunOptions,
}

impl SweepArguments {
    /// As many tasks as there are shards, each on the whole allocation.
    fn submission(&self) -> Submission {
        let mut arguments = vec![self.study.to_string_lossy().into_owned()];
        arguments.extend(self.samples.map(|samples| format!("--samples={samples}")));
        arguments.extend(self.theory_only.then(|| "--theory-only".into()));
        arguments.extend((self.run.existing() == Existing::Resume).then(|| "--resume".into()));
        let sbatch_flags = vec![format!("--array=0-{}", self.shard.count - 1)];
        Submission { sbatch_flags, script: "jobs/sweep.sbatch", arguments }
    }

    /// Collective.
    pub fn run(&self, world: &Comm) -> Collective<Exit> {
        let mut text = world.on_root(|| table::read(&self.study))?;
        if self.theory_only || self.samples.is_some() {
            let mut table = world.agree(table::parse(&text))?;
            table.extend(self.theory_only.then(|| ("theory-only".into(), true.into())));
            table.extend(self.samples.map(|samples| (SAMPLES.into(), (samples as i64).into())));
            text = table.to_string();
        }
        let grid = world.agree(Grid::parse(&text, JOBS).map_err(|error| error.at(self.study.display())))?;
        let (existing, group_size) = (self.run.existing(), self.run.group_size);
        let sweep = Sweep { grid, folder: self.output.clone(), shard: self.shard, existing, group_size };
        if let Some(allocation) = self.run.allocation(world) {
            let request = Request {
                allocation,
                run: &self.run,
                output: Some(&self.output),
                shards: self.shard.count,
                submission: self.submission(),
            };
            let text = request.plan_sweep(world, &sweep)?;
            world.share(0, || print(&text));
            return Ok(Exit::Done);
        }
        let session = self.run.session(world);
        if self.run.dry_run {
            world.on_root(|| sweep.describe(&session.machine).map(|text| print(&text)))?;
            return Ok(Exit::Done);
        }
        let outcome =
            if self.summary_only { world.on_root(|| sweep.summarise(&session))? } else { sweep.run(&session)? };
        world.on_root(|| {
            let Some(states) = &outcome.states else {
                return show::sweep::report(&ResultFile::open(sweep.summary())?);
            };
            show::sweep::shard(self.shard, states);
            Ok(())
        })?;
        Ok(Exit::of(outcome.status, true))
    }
}
