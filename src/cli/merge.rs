//! The `merge` command.

use super::output::Exit;
use super::show;
use crate::error::Collective;
use crate::job::JOBS;
use crate::parallel::Comm;
use crate::runner::{Existing, Session, merge};
use crate::store::Status;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct MergeArguments {
    /// Results of one job that differ only in their samples, as --first-sample makes them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The HDF5 file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace the output, which may be one of the files
    #[arg(long)]
    force: bool,
}

impl MergeArguments {
    /// Collective, but one rank does the work.
    pub fn run(&self, world: &Comm) -> Collective<Exit> {
        let (session, existing) =
            (Session::new(world, Some(1)), if self.force { Existing::Replace } else { Existing::Refuse });
        world.on_root(|| {
            let result = merge::merge(&session, JOBS, &self.files, &self.output, existing)?;
            show::job::report(&result)?;
            Ok(Exit::of(result.status().unwrap_or(Status::Complete), true))
        })
    }
}
