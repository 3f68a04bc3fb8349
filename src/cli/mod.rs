//! The command line.

mod plot;

use crate::parallel::launch::World;
use crate::parallel::threads;
use crate::study::registry::{JOBS, Kind};
use crate::{Error, ErrorKind};
use clap::{Command, arg, value_parser};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

fn run(world: &World) -> Result<u8, Error> {
    let jobs = JOBS.iter().map(|kind| {
        kind.command().arg(arg!(-o --output <FILE>).value_parser(value_parser!(PathBuf))).arg(arg!(--force))
    });
    let jobs = jobs.map(|job| job.allow_negative_numbers(true));
    let matches = Command::new("semiamp").subcommand_required(true).subcommands(jobs).try_get_matches();
    let matches = matches.map_err(Error::input)?;
    let (name, matches) = matches.subcommand().expect("required");
    let settings = Kind::named(name)?.settings(matches)?;
    threads::set(threads::available(&world.comm.split_by_node()));
    let output = matches.get_one::<PathBuf>("output").map(PathBuf::as_path);
    let (summary, failures) = crate::study::single::run(&world.comm, &*settings, output).map_err(|e| e.into_inner())?;
    if world.comm.is_root() {
        let report = settings.report(&summary);
        print!("{report}");
        report.warnings.iter().chain(&failures).for_each(|warning| log::warn!("{warning}"));
    }
    Ok(if failures.is_empty() { 0 } else { 3 })
}

/// Runs the `semiamp` program with this process's arguments.
pub fn main() -> ExitCode {
    let world = World::start().expect("a proper launch");
    if world.comm.is_root() {
        env_logger::Builder::from_env(env_logger::Env::new().filter_or("SEMIAMP_LOG", "info"))
            .format(|out, record| writeln!(out, "{}: {}", record.level().as_str().to_lowercase(), record.args()))
            .init();
    }
    ExitCode::from(run(&world).unwrap_or_else(|error| {
        log::error!("{error}");
        if error.kind() == ErrorKind::Input { 2 } else { 1 }
    }))
}
