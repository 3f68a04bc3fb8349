//! The subcommand of each job.

use super::options::RunOptions;
use super::{Exit, print, show};
use crate::error::{Collective, Error, Result, require};
use crate::parallel::Comm;
use crate::runner::config;
use crate::runner::plan::{self, Work};
use crate::runner::registry::Kind;
use crate::runner::single;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Args)]
#[command(next_help_heading = "Running")]
struct JobOptions {
    /// The HDF5 file to write [default: none, only the report]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// TOML whose keys are the long flags; flags given here win
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    #[command(flatten)]
    run: RunOptions,
}

pub fn command(kind: &Kind) -> Command {
    let own = kind.command();
    let about = own.get_about().cloned().unwrap_or_default();
    JobOptions::augment_args(own).about(about).long_about(None).allow_negative_numbers(true)
}

/// The arguments that a job's `--config` file adds to the command line. Collective.
pub fn configured(world: &Comm, line: &[OsString]) -> Collective<Vec<String>> {
    let Some(kind) = line.get(1).and_then(|name| Kind::named(name.to_str()?).ok()) else { return Ok(Vec::new()) };
    // Required flags may yet come from the file; the second parse reports what is wrong.
    let Ok(given) = command(kind).ignore_errors(true).try_get_matches_from(&line[1..]) else { return Ok(Vec::new()) };
    let Some(path) = given.get_one::<PathBuf>("config") else { return Ok(Vec::new()) };
    world.on_root(|| {
        let text = config::read(path)?;
        arguments(kind, &text, &given).map_err(|error| error.at(path.display()))
    })
}

fn arguments(kind: &Kind, text: &str, given: &ArgMatches) -> Result<Vec<String>> {
    let (mut table, command) = (config::parse(text)?, command(kind));
    let named = table.remove("command").map_or(kind.name.into(), |name| config::plain(&name));
    require!(named == kind.name, "these are settings of `{named}`, not of `{}`", kind.name);
    let mut arguments = Vec::new();
    for (key, value) in &table {
        let flag = config::flag(&command, key)?;
        if given.value_source(flag.get_id().as_str()) != Some(ValueSource::CommandLine) {
            arguments.extend(config::arguments(flag, value)?);
        }
    }
    Ok(arguments)
}

/// Collective.
pub fn run(world: &Comm, kind: &Kind, matches: &ArgMatches) -> Collective<Exit> {
    let JobOptions { output, run, .. } = world.agree(JobOptions::from_arg_matches(matches).map_err(Error::input))?;
    let settings = world.agree(kind.settings(matches))?;
    let session = run.session(world);
    if run.dry_run {
        world.on_root(|| {
            plan::describe(&Work::of(&*settings)?, &session.machine, run.group_size).map(|text| print(&text))
        })?;
        return Ok(Exit::Done);
    }
    let table = world.agree(settings.table())?;
    let result = single::run(&session, &table, output.as_deref(), run.existing(), run.group_size)?;
    world.on_root(|| {
        let result = result.expect("the root holds the result");
        show::job(&result)?;
        Ok(Exit::of(&result.attribute("status").unwrap_or_default(), output.is_some()))
    })
}
