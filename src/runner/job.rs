//! What every job provides to the runner.

use super::context::Context;
use super::report::Report;
use crate::error::{Collective, Result};
use crate::parallel::Comm;
use crate::record::{Axis, Record};
use serde::{Deserialize, Serialize};

/// A job's flags. TOML keys are the long flags: a config file is parsed as a command line, and
/// serialising the settings (in kebab-case, leaving out what is unset) gives that file back.
pub trait Settings: clap::Args + Serialize + Sized {
    /// The subcommand's name.
    const COMMAND: &'static str;

    fn sampling(&self) -> &Sampling;

    /// Every file that the job reads, and no other.
    fn inputs(&self) -> Vec<Input>;

    /// Checks the settings. Quick and not collective: it allocates nothing large.
    fn job(&self) -> Result<Box<dyn Job>>;

    /// The table that ends a run and that `show` prints, from the arrays without a sample axis.
    fn report(&self, summary: &Record) -> Report;

    /// What the job has to say of a sweep's points that differ only in N, given by rising N with
    /// their arrays without a sample axis. The summary stores the record's arrays under `series/`,
    /// with a leading axis over the series, so their shapes must not depend on the points.
    fn series(&self, _points: &[(usize, Record)]) -> Option<(Report, Record)> {
        None
    }
}

/// A setting that names a file to read.
pub struct Input {
    /// The setting's TOML key, with a number after it if the setting has several values.
    pub key: String,
    /// `FILE` or `FILE:/dataset`.
    pub name: String,
}

impl Input {
    pub fn new(key: &str, name: &str) -> Self {
        Self { key: key.into(), name: name.into() }
    }
}

/// The flags that all jobs share and that shape their results.
#[derive(Clone, Debug, clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Sampling {
    /// The size N
    #[arg(short = 'n', long = "n", value_name = "N")]
    pub n: Option<usize>,
    /// Seed of the random instances
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u64).range(..=i64::MAX as u64))]
    pub seed: u64,
    /// Number of independent instances
    #[arg(long, default_value_t = 1)]
    pub samples: usize,
    /// Compute the prediction alone, drawing no instance
    #[arg(long)]
    pub theory_only: bool,
}

/// What one sample needs on a group of ranks. Floats, because an absurd size must not overflow.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    /// Peak bytes on the fullest rank, without the program's own footprint.
    pub memory: f64,
    /// Floating-point operations, summed over the ranks.
    pub flops: f64,
    /// Bytes that one rank receives.
    pub traffic: f64,
    /// Other settings that need less memory, with their bytes per rank, for the refusal to name.
    pub alternatives: Vec<(String, f64)>,
}

/// A per-sample array too large for a [`Record`], which the ranks write piece by piece.
#[derive(Clone, Debug)]
pub struct Streamed {
    pub path: String,
    pub description: String,
    /// Without the leading `sample`. A row is one run along the last axis.
    pub axes: Vec<Axis>,
}

impl Streamed {
    /// The size of one sample's part.
    pub fn bytes(&self) -> f64 {
        self.axes.iter().map(|axis| axis.len as f64).product::<f64>() * size_of::<f64>() as f64
    }
}

/// One instance's results, alike on every rank of its group. In the file, each array gains a
/// leading `sample` axis; one that a sample leaves out is NaN there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    pub record: Record,
    /// The cause, if the sample failed numerically.
    pub failure: Option<String>,
}

/// A checked job. Its results depend on the settings alone, never on the ranks.
pub trait Job {
    fn cost(&self, ranks: usize) -> Cost;

    /// The largest group, of at most `available` ranks, that can share one sample.
    fn usable_ranks(&self, available: usize) -> usize {
        available
    }

    fn streamed(&self) -> Vec<Streamed>;

    /// Reads the inputs and returns the `theory/` arrays. Collective over the group that goes on
    /// to run the samples.
    fn prepare(&mut self, comm: &Comm) -> Collective<Record>;

    /// Runs the sample that `context` names. Collective.
    fn sample(&mut self, context: &Context) -> Collective<Sample>;

    /// The `average/` arrays, from all finished samples in order, in constant memory.
    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Record;
}
