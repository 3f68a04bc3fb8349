//! What a job provides to the runner. It goes through three types: a [`Spec`] is checked into a
//! [`Job`], which knows its cost, and that is prepared into a [`Sampler`], which runs the samples.

use super::context::Context;
use super::report::Report;
use super::verdict::Evidence;
use crate::error::{Collective, Error, Result, require};
use crate::parallel::Comm;
use crate::quantity::{PREDICTIONS, Quantity, Record};
use crate::setting::{Input, Setting, SettingType, Settings, settings, table};
use crate::store::{Remarks, Sample, SampleNumbers, Streamed, ranges};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

const MOST_SAMPLES: usize = i32::MAX as usize;
/// A result stores the samples' numbers as doubles.
const LARGEST_NUMBER: usize = 1 << 52;

settings! {
    /// The settings that all jobs share.
    pub struct Sampling {
        /// The size N
        pub n: Option<usize>,
        /// Seed of the random instances
        pub seed: u64,
        /// Number of independent instances
        pub samples: usize = 1,
        /// The number of the first sample, so that several runs can share those of one seed; `merge` joins them
        pub first_sample: usize as "K",
        /// Numbers that are passed over, such as 4-7,12; `merge` notes its gaps here
        pub skip_samples: Option<String> as "LIST",
        /// Compute the prediction alone, drawing no instance
        pub theory_only: bool,
    }
}

impl Sampling {
    /// The number of samples that the run draws.
    pub fn instances(&self) -> usize {
        if self.theory_only { 0 } else { self.samples }
    }

    /// Their numbers.
    pub fn numbers(&self) -> Result<SampleNumbers> {
        require!((1..=MOST_SAMPLES).contains(&self.samples), "--samples must be between 1 and {MOST_SAMPLES}");
        let skipped = self.skip_samples.as_deref().map_or(Some(Vec::new()), ranges::from_list);
        let skipped = skipped.ok_or_else(|| Error::input("--skip-samples takes numbers and ranges, such as 4-7,12"))?;
        let largest = skipped.iter().map(|range| range.end).fold(self.first_sample, usize::max);
        require!(largest <= LARGEST_NUMBER, "--first-sample and --skip-samples must stay below 2^52");
        Ok(SampleNumbers::new(self.first_sample, self.instances(), skipped))
    }
}

/// One of the commands that run samples, such as `tap`.
pub struct JobKind {
    pub name: &'static str,
    pub about: &'static str,
    /// The keys, parted by spaces, whose defaults enter the file names of a sweep's points, as they
    /// did in the first release. It never grows, so a new setting at its default renames no point.
    pub naming_defaults: &'static str,
    /// What the table of a sweep's points shows, as far as they measure or predict it.
    pub headlines: &'static [&'static Quantity],
    /// The declarations from which a figure of a sweep takes its labels.
    pub quantities: &'static [&'static [&'static [&'static Quantity]]],
    pub spec_type: SpecType,
}

/// The struct that holds a job's settings.
pub struct SpecType {
    declare: fn(Setting) -> Vec<Setting>,
    fill: fn(Table) -> Result<Box<dyn Spec>>,
}

impl SpecType {
    pub const fn of<S: Spec + SettingType + DeserializeOwned + 'static>() -> Self {
        let fill = |table| Ok(Box::new(S::with_implied(table).try_into::<S>().map_err(Error::input)?) as _);
        Self { declare: S::declare, fill }
    }
}

impl JobKind {
    /// The one of `jobs` that the table's `command` names.
    pub fn of(table: &Table, jobs: &[&'static Self]) -> Result<&'static Self> {
        let name = table.get("command").and_then(Value::as_str);
        let name = name.ok_or_else(|| Error::input("name the job with a key such as command = \"tap\""))?;
        jobs.iter().copied().find(|kind| kind.name == name).ok_or_else(|| {
            let names: Vec<_> = jobs.iter().map(|kind| kind.name).collect();
            Error::input(format!("`{name}` is not a job; the jobs are {}", names.join(", ")))
        })
    }

    pub fn settings(&self) -> Vec<Setting> {
        (self.spec_type.declare)(Setting::default())
    }

    /// The default of each setting that has one.
    pub fn defaults(&self) -> Result<Table> {
        (self.spec_type.fill)(Table::new())?.values()
    }

    /// The part of a `config` after which a sweep names that point's file.
    pub fn naming(&self, mut config: Table) -> Result<Table> {
        for (key, default) in self.defaults()? {
            if config.get(&key) == Some(&default) && !self.naming_defaults.split(' ').any(|named| named == key) {
                config.remove(&key);
            }
        }
        Ok(config)
    }

    /// Fills the job's spec from flags or TOML. The key `command` may be among them.
    pub fn spec(&self, given: &Table) -> Result<Box<dyn Spec>> {
        let mut given = given.clone();
        given.remove("command");
        (self.spec_type.fill)(table::typed(&self.settings(), &given)?)
    }
}

/// All that shapes a job's results: a struct made by `settings!`. No method is collective.
pub trait Spec: Settings {
    fn kind(&self) -> &'static JobKind;

    /// Adds to the `given` settings those whose default depends on another.
    fn with_implied(given: Table) -> Table
    where
        Self: Sized,
    {
        given
    }

    fn sampling(&self) -> &Sampling;

    /// Every file that the job reads, and no other.
    fn inputs(&self) -> Vec<Input>;

    /// The settings that can have no effect, given the others.
    fn idle_settings(&self) -> Vec<IdleSetting>;

    /// Checks the settings. It is quick, and allocates nothing large.
    fn job(&self) -> Result<Box<dyn Job>>;

    /// The `config` of a job that takes about as long, runs at any `n`, and has a quick prediction.
    /// A plan times it at a small size.
    fn stand_in(&self) -> Result<Table>;

    /// The `average/` arrays, from all finished samples in order, in constant memory.
    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record>;

    /// The table that ends a run and that `show` prints, from the arrays without a sample axis.
    fn report(&self, summary: &Record) -> Result<Report>;

    /// The averages that test the prediction, from the same arrays. `None` for a job that has no theory.
    fn evidence(&self, summary: &Record) -> Result<Option<Evidence>>;

    /// What tables and figures set beside the average of this name, which is one number. `None` if it should be near nothing.
    fn prediction_for(&self, summary: &Record, average: &str) -> Option<f64> {
        summary.find_number(&PREDICTIONS.with_suffix(average))
    }

    /// The scalars whose average should go as a power of N. A sweep fits no other.
    fn power_laws(&self) -> Vec<Quantity>;

    /// What the job has to say of a sweep's points that differ only in N, given by rising N. The
    /// sweep stores the record with a leading axis over the series, so its shapes must not depend on the points.
    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>>;

    /// A result's `config`: the `command` and every setting, defaults included.
    fn config(&self) -> Result<Table> {
        let mut config = self.values()?;
        config.insert("command".into(), self.kind().name.into());
        Ok(config)
    }
}

/// A setting that has no effect.
pub struct IdleSetting {
    pub key: &'static str,
    /// What would give it one, such as "--truth mcmc".
    pub needs: &'static str,
}

impl IdleSetting {
    /// Each of `keys`, unless what they need `is_met`.
    pub fn unless(is_met: bool, keys: &[&'static str], needs: &'static str) -> Vec<Self> {
        keys.iter().filter(|_| !is_met).map(|&key| Self { key, needs }).collect()
    }
}

/// The arrays without a sample axis of a run of size `n`.
pub struct SizedSummary {
    pub n: usize,
    pub summary: Record,
}

/// What one sample needs on a group of ranks. Floats, because an absurd size must not overflow.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    /// Peak bytes on the fullest rank, without the program's own footprint.
    pub memory: f64,
    /// The part of it that the ranks of a group on one node share.
    pub shared_memory: f64,
    /// Floating-point operations, summed over the ranks.
    pub flops: f64,
    /// Bytes that one rank receives.
    pub traffic: f64,
    /// The part of it that crosses the network once a node, for all its ranks.
    pub node_traffic: f64,
    /// That one rank sends one after another.
    pub messages: f64,
    /// The bytes of its largest checkpoint, over all ranks; `None` if it saves none.
    pub checkpoint: Option<f64>,
    /// The bytes of the statistics that it stores for each step, of which a plan's stand-in may take fewer.
    pub step_statistics: f64,
    /// The phases that are not listed take a time in proportion to the memory, in one step.
    pub phases: Vec<Phase>,
    /// For a refusal to name.
    pub savings: Vec<MemorySaving>,
}

impl Cost {
    /// With so many more bytes on the fullest rank, which no other flags would save.
    pub fn plus_memory(mut self, bytes: f64) -> Self {
        self.memory += bytes;
        self.savings.iter_mut().for_each(|saving| saving.memory += bytes);
        self
    }

    /// The share of one core's time that more cores do not shorten.
    pub fn serial_share(&self) -> f64 {
        let sum = |flops: fn(&Phase) -> f64| self.phases.iter().map(flops).sum::<f64>();
        sum(|phase| phase.serial_flops) / sum(|phase| phase.flops).max(1.0)
    }

    /// What so many ranks of one node take, in groups of `size`. A group may begin on another node.
    pub fn node_memory(&self, ranks: usize, size: usize) -> f64 {
        let groups =
            ranks.min(ranks.div_ceil(size) + usize::from(!ranks.is_multiple_of(size) && !size.is_multiple_of(ranks)));
        ranks as f64 * (self.memory - self.shared_memory) + groups as f64 * self.shared_memory
    }

    /// The operations of the busiest of so many cores.
    pub fn flops_per_core(&self, cores: usize) -> f64 {
        let excess = |phase: &Phase| phase.flops_per_core(cores) - phase.flops / cores as f64;
        self.flops / cores as f64 + self.phases.iter().map(excess).sum::<f64>()
    }
}

/// A part of a sample, for a plan to scale up.
#[derive(Clone, Copy, Debug)]
pub struct Phase {
    /// That of its timing.
    pub name: &'static str,
    /// Its time is in proportion to them.
    pub flops: f64,
    /// The part of them that one thread of each rank does alone.
    pub serial_flops: f64,
    /// It can be stopped after each.
    pub steps: usize,
    /// That can share its work, as ranks or as threads.
    pub most_cores: usize,
}

impl Phase {
    pub fn new(name: &'static str, flops: f64) -> Self {
        Self { name, flops, serial_flops: 0.0, steps: 1, most_cores: usize::MAX }
    }

    /// The operations of the busiest of so many cores.
    pub fn flops_per_core(&self, cores: usize) -> f64 {
        self.serial_flops + (self.flops - self.serial_flops) / cores.min(self.most_cores) as f64
    }
}

/// Other flags, under which a sample needs only so many bytes on the fullest rank.
#[derive(Clone, Debug)]
pub struct MemorySaving {
    pub flags: &'static str,
    pub memory: f64,
    /// As in a [`Cost`].
    pub shared_memory: f64,
}

/// A checked job. Its results depend on the settings alone, never on the ranks.
pub trait Job {
    /// N, which an input file may have set.
    fn size(&self) -> usize;

    fn cost(&self, ranks: usize) -> Cost;

    /// The floating-point operations of the prediction, which each group makes once.
    fn theory_flops(&self) -> f64;

    /// The bytes that one rank holds for the prediction alone.
    fn theory_memory(&self) -> f64 {
        0.0
    }

    /// The largest group, of at most `available` ranks, that can share one sample.
    fn usable_ranks(&self, available: usize) -> usize;

    fn streamed(&self) -> Vec<Streamed>;

    /// Reads the inputs and makes the prediction. Collective over the group that goes on to run the samples.
    fn prepare(self: Box<Self>, comm: &Comm) -> Collective<Prepared>;
}

pub struct Prepared {
    /// The `theory/` arrays.
    pub theory: Record,
    pub remarks: Remarks,
    pub sampler: Box<dyn Sampler>,
}

pub trait Sampler {
    /// Runs the sample that `context` names. Collective.
    fn sample(&self, context: &Context) -> Collective<Sample>;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tap(text: &str) -> Result<Table> {
        crate::job::spec(&table::parse(&format!("command = 'tap'\n{text}"))?)?.config()
    }

    #[test]
    fn toml_takes_a_value_as_its_flag_would() {
        assert_eq!(tap("n = '64'\nbeta = 1\nensemble = 'wigner'"), tap("n = 64.0\nbeta = '1.0'\nensemble = 'sk'"));
        for bad in ["n = 1.5", "n = -1", "beta = 'x'", "beta = [1]", "at-line = 1", "solver = 'x'", "x = 1"] {
            assert!(tap(bad).unwrap_err().to_string().contains(bad.split(' ').next().unwrap()), "{bad}");
        }
    }

    #[test]
    fn a_new_setting_names_a_point_only_away_from_its_default() {
        let before = JobKind { naming_defaults: "seed theory-only", ..crate::job::tap::TAP };
        let name = |text| before.naming(tap(text).unwrap()).unwrap().to_string();
        assert_eq!(name("samples = 1"), "command = \"tap\"\nseed = 0\ntheory-only = false\n");
        assert!(name("samples = 2").contains("samples = 2"));
    }
}
