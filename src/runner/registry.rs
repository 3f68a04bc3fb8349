//! The jobs that the program knows, and one job's settings whatever their type.

use super::job::{Input, Job, Sampling, Settings};
use super::report::Report;
use crate::error::{Error, Result};
use crate::record::Record;
use clap::{ArgMatches, Command};

/// Every job, one a line.
pub const JOBS: &[Kind] = &[
    Kind::of::<crate::job::semirandom::TapSettings>(
        "Solve an Ising model's TAP equations and compare with state evolution",
    ),
    Kind::of::<crate::job::semirandom::AmpSettings>("Run memory-free message passing with any non-linearity"),
    Kind::of::<crate::job::semirandom::LocalLawSettings>(
        "Check a resolvent's local law, and whether it is semi-random",
    ),
    Kind::of::<crate::job::overlap::OverlapSettings>(
        "Measure a Bayesian model's overlap matrix, errors and free energy",
    ),
];

/// A job's subcommand.
pub struct Kind {
    pub name: &'static str,
    about: &'static str,
    add_flags: fn(Command) -> Command,
    read: fn(&ArgMatches) -> Result<Box<dyn AnySettings>>,
}

impl Kind {
    const fn of<S: Settings + 'static>(about: &'static str) -> Self {
        Self {
            name: S::COMMAND,
            about,
            add_flags: S::augment_args,
            read: |matches| Ok(Box::new(S::from_arg_matches(matches).map_err(Error::input)?)),
        }
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        JOBS.iter().find(|kind| kind.name == name).ok_or_else(|| {
            let names: Vec<_> = JOBS.iter().map(|kind| kind.name).collect();
            Error::input(format!("`{name}` is not a job; the jobs are {}", names.join(", ")))
        })
    }

    /// The subcommand, with the flags that shape the results.
    pub fn command(&self) -> Command {
        (self.add_flags)(Command::new(self.name)).about(self.about).long_about(None)
    }

    pub fn settings(&self, matches: &ArgMatches) -> Result<Box<dyn AnySettings>> {
        (self.read)(matches)
    }
}

/// [`Settings`] as a trait object.
pub trait AnySettings {
    fn command(&self) -> &'static str;
    fn sampling(&self) -> &Sampling;
    fn inputs(&self) -> Vec<Input>;
    fn job(&self) -> Result<Box<dyn Job>>;
    fn report(&self, summary: &Record) -> Report;
    fn series(&self, points: &[(usize, Record)]) -> Option<(Report, Record)>;
    /// Every setting by its long flag, defaults included, and the `command`.
    fn table(&self) -> Result<toml::Table>;
}

impl<S: Settings> AnySettings for S {
    fn command(&self) -> &'static str {
        S::COMMAND
    }

    fn sampling(&self) -> &Sampling {
        Settings::sampling(self)
    }

    fn inputs(&self) -> Vec<Input> {
        Settings::inputs(self)
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        Settings::job(self)
    }

    fn report(&self, summary: &Record) -> Report {
        Settings::report(self, summary)
    }

    fn series(&self, points: &[(usize, Record)]) -> Option<(Report, Record)> {
        Settings::series(self, points)
    }

    fn table(&self) -> Result<toml::Table> {
        let mut table = toml::Table::try_from(self).map_err(|error| Error::input(error).at("a setting"))?;
        table.insert("command".into(), S::COMMAND.into());
        Ok(table)
    }
}
