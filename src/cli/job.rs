//! The subcommand of each job.

use super::dry_run::{Request, Submission};
use super::options::RunOptions;
use super::output::{Exit, print};
use super::{flags, show};
use crate::error::{Collective, Error, Result, require};
use crate::job::JOBS;
use crate::parallel::Comm;
use crate::runner::{JobKind, Spec, Workload, assessment, plan, single};
use crate::setting::{Setting, table};
use crate::store::Status;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use toml::Value;

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct JobOptions {
    /// The HDF5 file to write [default: none, only the report]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// TOML whose keys are the long flags; flags given here win
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    #[command(flatten)]
    run: RunOptions,
}

pub fn command(kind: &JobKind) -> Command {
    let command = Command::new(kind.name).args(flags::of(kind));
    JobOptions::augment_args(command).about(kind.about).long_about(None).allow_negative_numbers(true)
}

/// What a job's `--config` file adds to the flags, which win over it.
#[derive(Default, Serialize, Deserialize)]
pub struct ConfigFile {
    /// The job's own settings, as TOML.
    settings: String,
    /// Its keys that say how to run, such as `output` and `threads`, as arguments.
    pub options: Vec<String>,
}

/// Collective.
pub fn read_config(world: &Comm, line: &[OsString]) -> Collective<ConfigFile> {
    let kind = JOBS.iter().find(|kind| line.get(1).is_some_and(|name| name == kind.name));
    // Required flags may yet come from the file; the second parse reports what is wrong.
    let given = kind.and_then(|kind| command(kind).ignore_errors(true).try_get_matches_from(&line[1..]).ok());
    let (Some(kind), Some(given)) = (kind, given) else { return Ok(ConfigFile::default()) };
    let Some(path) = given.get_one::<PathBuf>("config") else { return Ok(ConfigFile::default()) };
    world.on_root(|| {
        let text = table::read(path)?;
        parse_config(kind, &text, &given).map_err(|error| error.at(path.display()))
    })
}

fn parse_config(kind: &JobKind, text: &str, given: &ArgMatches) -> Result<ConfigFile> {
    let mut keys = table::parse(text)?;
    let named = keys.remove("command").map_or(kind.name.into(), |name| table::plain(&name));
    require!(named == kind.name, "these are settings of `{named}`, not of `{}`", kind.name);
    let (mut options, mut declared) = (Vec::new(), kind.settings());
    for flag in JobOptions::augment_args(Command::new(kind.name)).get_arguments() {
        let Some(key) = flag.get_long().filter(|key| *key != "config") else { continue };
        // It is taken out here, but a mistyped key is to be told of it.
        declared.push(Setting { key: key.into(), ..Setting::default() });
        let is_overridden = given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
        match (flag.get_action().takes_values(), keys.remove(key).filter(|_| !is_overridden)) {
            (_, None) | (false, Some(Value::Boolean(false))) => {}
            (false, Some(Value::Boolean(true))) => options.push(format!("--{key}")),
            (false, Some(_)) => return Err(Error::input(format!("`{key}` must be true or false"))),
            (true, Some(Value::Array(_) | Value::Table(_))) => {
                return Err(Error::input(format!("`{key}` takes one value")));
            }
            (true, Some(value)) => options.push(format!("--{key}={}", table::plain(&value))),
        }
    }
    let flags = flags::given(kind, given);
    keys.retain(|key, _| !flags.contains_key(key));
    Ok(ConfigFile { settings: table::typed(&declared, &keys)?.to_string(), options })
}

/// Collective.
fn dry_run(world: &Comm, spec: &dyn Spec, run: &RunOptions, output: Option<&Path>) -> Collective<String> {
    world.agree(assessment::idle_flags(spec))?.inspect(|warning| log::warn!("{warning}"));
    let Some(allocation) = run.allocation(world) else {
        let machine = run.session(world).machine;
        return world.on_root(|| plan::describe(&Workload::of(spec)?, &machine, run.group_size));
    };
    let arguments = world.agree(flags::arguments(spec))?;
    let submission = Submission { sbatch_flags: Vec::new(), script: "jobs/requeue.sbatch", arguments };
    Request { allocation, run, output, shards: 1, submission }.plan_job(world, spec)
}

/// Collective.
pub fn run(world: &Comm, kind: &JobKind, matches: &ArgMatches, config: &ConfigFile) -> Collective<Exit> {
    let JobOptions { output, run, .. } = world.agree(JobOptions::from_arg_matches(matches).map_err(Error::input))?;
    let mut settings = world.agree(table::parse(&config.settings))?;
    settings.extend(flags::given(kind, matches));
    let spec = world.agree(kind.spec(&settings))?;
    if run.dry_run {
        let text = dry_run(world, &*spec, &run, output.as_deref())?;
        world.share(0, || print(&text));
        return Ok(Exit::Done);
    }
    if run.checkpoint_every.is_some() && output.is_none() {
        return Err(Error::input("--checkpoint-every needs -o, beside which the checkpoints are kept").on_every_rank());
    }
    let session = run.session(world);
    let result = single::run(&session, spec.into(), output.as_deref(), run.existing(), run.group_size)?;
    world.on_root(|| {
        let result = result.expect("the root holds the result");
        show::job::report(&result)?;
        Ok(Exit::of(result.status().unwrap_or(Status::Complete), output.is_some()))
    })
}
