//! The command line.

mod dry_run;
mod examples;
mod flags;
mod job;
mod merge;
mod options;
mod output;
mod plot;
mod scaling;
mod settings;
mod show;
mod sweep;
mod verify;

use crate::error::{Collective, Error};
use crate::job::JOBS;
use crate::parallel::launch::{self, World};
use crate::parallel::{Comm, address_space, blas, tasks};
use crate::runner::{Session, plan, session, signals};
use crate::store::watchdog;
use clap::{Command, FromArgMatches, Subcommand};
use output::{Exit, print};
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

const EXIT_CODES: &str = "Exit codes: 0 done; 1 the system failed, or a file is damaged; 2 bad arguments or input; \
                          3 a sample failed numerically; 75 stopped on request, and resumable.";

#[derive(Subcommand)]
enum Tool {
    /// Run a job over a grid of settings
    Sweep(sweep::SweepArguments),
    /// Run or collect a strong- or weak-scaling study
    Scaling(scaling::ScalingArguments),
    /// Join results that differ only in their samples
    Merge(merge::MergeArguments),
    /// Print a result's report again, or its numbers as JSON or CSV
    Show(show::ShowArguments),
    /// Check each finished sample of result files against its checksum
    Verify(verify::VerifyArguments),
    /// Draw results as SVG
    Plot(Box<plot::PlotArguments>),
    /// Print the MPI, BLAS and HDF5 in use, and the resources of this launch
    Info,
    /// Print the script with which a shell completes commands, flags and their values
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
    /// Describe the jobs' settings as JSON, for the Python package
    #[command(hide = true)]
    Settings,
}

/// Every command, with its flags.
fn program() -> Command {
    let jobs = Command::new("semiamp").subcommands(JOBS.iter().map(|kind| job::command(kind)));
    let with_examples = |command: Command| {
        let examples = examples::help_of(command.get_name());
        command.after_help(examples)
    };
    Tool::augment_subcommands(jobs)
        .mut_subcommands(with_examples)
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help(format!("{}\n\n{EXIT_CODES}", examples::help_of("")))
        .subcommand_required(true)
        .arg_required_else_help(true)
}

fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    // clap would complete the hidden command too.
    let whole = program();
    let listed = whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut public = Command::new("semiamp").version(env!("CARGO_PKG_VERSION")).subcommands(listed);
    clap_complete::generate(shell, &mut public, "semiamp", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

fn start_logging() {
    env_logger::Builder::from_env(env_logger::Env::new().filter_or("SEMIAMP_LOG", "info"))
        .format(|out, record| match record.level() {
            log::Level::Error => writeln!(out, "error: {}", record.args()),
            log::Level::Warn => writeln!(out, "warning: {}", record.args()),
            _ => writeln!(out, "{}", record.args()),
        })
        .try_init()
        .ok();
}

/// Ends this rank, and with it the job. The exit handlers are skipped, since HDF5's would wait for the stuck call.
fn give_up_on(file: &Path) -> ! {
    eprintln!("error: {} is so damaged that HDF5 cannot read it; move it away, and compute it again", file.display());
    signal_hook::low_level::exit(Exit::System as i32)
}

/// Collective.
fn info(world: &Comm) {
    let machine = Session::new(world, None).machine;
    let resources = [
        ("ranks", format!("{}, at most {} on a node", machine.ranks(), machine.ranks_per_node())),
        ("threads", format!("{} per rank", machine.threads)),
        (
            "memory",
            format!(
                "{} per node",
                plan::bytes(machine.node_memory.min(machine.rank_memory * machine.ranks_per_node() as f64))
            ),
        ),
    ];
    if world.is_root() {
        session::software().into_iter().chain(resources).for_each(|(name, text)| print(&format!("{name:<9}{text}\n")));
    }
}

/// Collective.
fn dispatch(world: &Comm) -> Collective<Exit> {
    let mut line: Vec<_> = std::env::args_os().collect();
    let config = job::read_config(world, &line)?;
    line.extend(config.options.iter().map(OsString::from));
    let matches = match program().try_get_matches_from(line) {
        Ok(matches) => matches,
        Err(error) => {
            world.share(0, || error.print().ok());
            return Ok(if error.use_stderr() { Exit::Input } else { Exit::Done });
        }
    };
    world.agree(blas::check_integer_width())?;
    let (name, flags) = matches.subcommand().expect("a subcommand is required");
    if let Some(kind) = JOBS.iter().find(|kind| kind.name == name) {
        return job::run(world, kind, flags, &config);
    }
    let tool = world.agree(Tool::from_arg_matches(&matches).map_err(Error::input))?;
    if matches!(tool, Tool::Merge(_) | Tool::Show(_) | Tool::Verify(_) | Tool::Plot(_)) {
        signals::end_on_term();
    }
    match tool {
        Tool::Sweep(arguments) => return arguments.run(world),
        Tool::Scaling(arguments) => return world.on_root(|| arguments.run(world)),
        Tool::Merge(arguments) => return arguments.run(world),
        Tool::Show(arguments) => world.on_root(|| arguments.run())?,
        Tool::Verify(arguments) => return Ok(world.share(0, || arguments.run())),
        Tool::Plot(arguments) => world.on_root(|| arguments.run())?,
        Tool::Info => info(world),
        Tool::Completions { shell } => world.share(0, || print(&completions(shell))),
        Tool::Settings => world.share(0, || print(&settings::as_json())),
    }
    Ok(Exit::Done)
}

/// Runs the `semiamp` program with this process's arguments. Call it at most once, and first.
pub fn main() -> ExitCode {
    address_space::restart_if_limited();
    signals::catch();
    let (start, world) = (Instant::now(), World::start());
    watchdog::start(give_up_on);
    if world.as_ref().map_or_else(|_| launch::is_first_task(), |world| world.comm.is_root()) {
        start_logging();
    }
    let exit = match &world {
        Ok(world) => dispatch(&world.comm).unwrap_or_else(|error| Exit::after(&error.into_inner())),
        Err(error) => Exit::after(error),
    };
    let (whole, shared) = (start.elapsed().as_secs_f64(), tasks::shared_time().as_secs_f64());
    log::debug!("{:.3} s of {whole:.3} s were spent on one thread", whole - shared);
    // A launcher kills the job when one rank exits with an error, so the root must have spoken.
    world.inspect(|world| world.comm.barrier()).ok();
    ExitCode::from(exit as u8)
}
