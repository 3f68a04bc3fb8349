//! Scaling studies: the timings of one job on several numbers of ranks and threads.

use super::job::Spec;
use super::plan::Workload;
use super::session::Session;
use crate::error::{Error, Result, require};
use crate::numeric::statistics::Mean;
use crate::quantity::{Dimension, Quantity, Record, quantities};
use crate::setting::table;
use crate::store::quantities::{COMMUNICATION, FLOPS, TIMING, TIMINGS, TRAFFIC};
use crate::store::{ResultFile, Status, Writer, files};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::Table;

/// The name under which the phases' sum is reported.
pub const TOTAL: &str = "total";

/// Settings in which the runs of one study may differ.
const FREE_SETTINGS: [&str; 3] = ["n", "seed", "samples"];

const RUN: Dimension = Dimension::counting("run");

quantities! {
    pub static LAUNCHES {
        /// ranks that share a sample
        RANKS: "runs/ranks" [RUN], "ranks", NotAveraged;
        /// threads per rank
        THREADS: "runs/threads" [RUN], "threads", NotAveraged;
        /// the size N
        SIZE: "runs/n" [RUN], "N", NotAveraged;
    }
}

quantities! {
    /// Each has a phase's name as its suffix.
    pub static PHASES {
        /// mean seconds on the slowest rank
        SECONDS: "timing/" [RUN], "seconds", NotAveraged;
        /// standard error of the seconds, over the repeats
        SECONDS_STDERR: "timing_stderr/" [RUN], "error of the seconds", NotAveraged;
        /// mean seconds inside MPI
        SECONDS_IN_MPI: "communication/" [RUN], "in MPI", NotAveraged;
        /// bytes received by the rank that received most
        BYTES_RECEIVED: "traffic/" [RUN], "bytes received", NotAveraged;
        /// GFLOP/s of all ranks
        GFLOPS: "gflops/" [RUN], "GFLOP/s", NotAveraged;
        /// rate of work over that of the first run
        SPEEDUP: "speedup/" [RUN], "speed-up", NotAveraged;
        /// speed-up over the ratio of cores
        EFFICIENCY: "efficiency/" [RUN], "efficiency", NotAveraged;
    }
}

/// One result file's timings.
struct TimedRun {
    ranks: usize,
    threads: usize,
    n: f64,
    settings: Table,
    phases: Vec<String>,
    /// Each timing's mean over the repeats, by its path.
    means: BTreeMap<String, Mean>,
}

impl TimedRun {
    fn read(path: &Path, warm_up: usize) -> Result<Self> {
        let (file, name) = (ResultFile::open(path)?, path.display());
        let count = |name| file.count(name).unwrap_or(0);
        let samples = count("samples_finished");
        require!(samples > warm_up, "{name} has {samples} samples, which leaves none after a --warm-up of {warm_up}");
        require!(file.status() != Some(Status::Interrupted), "{name} is unfinished");
        let (phases, mut means) = (file.names_in(&TIMING.path)?, BTreeMap::new());
        for timing in TIMINGS.iter() {
            let mut totals = Vec::new();
            for phase in &phases {
                let path = timing.with_suffix(phase).path;
                let values = file.values(&path)?;
                totals.resize(values.len(), 0.0);
                // A sample that failed may have left a phase out.
                totals.iter_mut().zip(&values).filter(|(_, value)| !value.is_nan()).for_each(|(sum, own)| *sum += own);
                means.insert(path.into(), values.into_iter().skip(warm_up).collect());
            }
            means.insert(timing.with_suffix(TOTAL).path.into(), totals.into_iter().skip(warm_up).collect());
        }
        let settings = file.config()?;
        let n = settings.get("n").and_then(toml::Value::as_integer).map_or(f64::NAN, |n| n as f64);
        Ok(Self { ranks: count("group_size"), threads: count("threads"), n, settings, phases, means })
    }

    fn cores(&self) -> usize {
        self.ranks * self.threads
    }

    /// It is NaN in a run without that phase.
    fn mean(&self, timing: &Quantity, phase: &str) -> Mean {
        self.means.get(&*timing.with_suffix(phase).path).copied().unwrap_or_default()
    }

    /// The ratio of the rates of work, which at equal N is that of the times.
    fn speedup(&self, base: &Self, phase: &str) -> f64 {
        let ratio = |timing| self.mean(timing, phase).value() / base.mean(timing, phase).value();
        let work = if self.n.total_cmp(&base.n).is_eq() { 1.0 } else { ratio(&FLOPS) };
        work / ratio(&TIMING)
    }
}

/// Those that make two runs different jobs.
fn differences(before: &Table, now: &Table) -> String {
    let is_shared = |(key, _): &(String, _)| !FREE_SETTINGS.contains(&key.as_str());
    let shared = |settings: &Table| settings.clone().into_iter().filter(is_shared).collect();
    table::differences(&shared(before), &shared(now)).join("; ")
}

/// Refuses to resume into a file that is not a study of this `job`, or of any if there is none.
pub fn check_is_own(output: &Path, job: Option<&dyn Spec>) -> Result<()> {
    let name = output.display();
    let is_study = ResultFile::command_of(output).as_deref() == Some("scaling");
    require!(is_study, "{name} is not a scaling study, so it cannot be resumed; --force replaces it");
    let Some(job) = job else { return Ok(()) };
    let mut before = job.kind().defaults()?;
    before.extend(ResultFile::open(output)?.config()?);
    let differences = differences(&before, &job.config()?);
    require!(differences.is_empty(), "{name} is the study of another job: {differences}. --force replaces it");
    Ok(())
}

fn tabulate(runs: &[TimedRun]) -> Record {
    let (mut record, base) = (Record::default(), &runs[0]);
    let mut store = |quantity: &Quantity, suffix: &str, value: &dyn Fn(&TimedRun) -> f64| {
        record.store(&quantity.with_suffix(suffix), &runs.iter().map(value).collect::<Vec<_>>());
    };
    store(&RANKS, "", &|run| run.ranks as f64);
    store(&THREADS, "", &|run| run.threads as f64);
    store(&SIZE, "", &|run| run.n);
    for phase in runs.iter().flat_map(|run| run.phases.iter().map(String::as_str)).chain([TOTAL]) {
        store(&SECONDS, phase, &|run| run.mean(&TIMING, phase).value());
        store(&SECONDS_STDERR, phase, &|run| run.mean(&TIMING, phase).stderr());
        store(&SECONDS_IN_MPI, phase, &|run| run.mean(&COMMUNICATION, phase).value());
        store(&BYTES_RECEIVED, phase, &|run| run.mean(&TRAFFIC, phase).value());
        store(&GFLOPS, phase, &|run| run.mean(&FLOPS, phase).value() / run.mean(&TIMING, phase).value() / 1e9);
        store(&SPEEDUP, phase, &|run| run.speedup(base, phase));
        store(&EFFICIENCY, phase, &|run| run.speedup(base, phase) * base.cores() as f64 / run.cores() as f64);
    }
    record
}

/// Writes the study that these result files make, leaving out the first samples of each. Not collective.
pub fn collect(session: &Session, paths: &[PathBuf], warm_up: usize, output: &Path, draft: &Path) -> Result<()> {
    let mut runs = paths.iter().map(|path| TimedRun::read(path, warm_up)).collect::<Result<Vec<_>>>()?;
    for (run, path) in runs.iter().zip(paths) {
        let differences = differences(&runs[0].settings, &run.settings);
        require!(differences.is_empty(), "{} is not the job of {}: {differences}", path.display(), paths[0].display());
    }
    runs.sort_by_key(|run| (run.cores(), run.ranks));
    let strong = runs.iter().all(|run| run.n.total_cmp(&runs[0].n).is_eq());
    files::replace(output, draft, |draft| {
        let mut writer = Writer::create(draft)?;
        writer.put_record(&tabulate(&runs))?;
        session.write_provenance(&writer, "scaling", Status::Complete, &runs[0].settings.to_string())?;
        writer.set_text("scaling", if strong { "strong" } else { "weak" })?;
        writer.close()
    })
}

/// The settings with N raised so that `factor` times the cores each have the same work as before.
pub fn enlarged(spec: &dyn Spec, factor: f64) -> Result<Box<dyn Spec>> {
    let n = spec.sampling().n.ok_or_else(|| Error::input("--weak needs the setting `n`"))? as f64;
    let sized = |n: f64| {
        let mut config = spec.config()?;
        config.insert("n".into(), (n.round() as i64).into());
        spec.kind().spec(&config)
    };
    let flops = |n: f64| -> Result<f64> { Ok(Workload::of(&*sized(n)?)?.cost(1).flops) };
    let power = (flops(2.0 * n)? / flops(n)?).log2().round().max(1.0);
    sized(n * factor.powf(power.recip()))
}
