//! Scaling studies: the timings of one job on several numbers of ranks and threads.

use super::job::Spec;
use super::plan::Work;
use super::session::Session;
use crate::error::{Error, Result, require};
use crate::numeric::statistics::Mean;
use crate::record::{Axis, Record};
use crate::setting::table;
use crate::store::files;
use crate::store::result_file::ResultFile;
use crate::store::result_file::{COMPLETE, INTERRUPTED};
use crate::store::writer::Writer;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::Table;

/// The name under which the phases' sum is reported.
pub const TOTAL: &str = "total";

/// Settings in which the runs of one study may differ.
const FREE_SETTINGS: [&str; 3] = ["n", "seed", "samples"];

/// The groups of a result file from which a phase's measurements come.
const SOURCES: [&str; 4] = ["timing", "communication", "traffic", "flops"];

/// The means, over the repeats, of each of [`SOURCES`].
type Measured = [Mean; 4];

/// One result file's timings.
struct Run {
    ranks: usize,
    threads: usize,
    n: f64,
    settings: Table,
    phases: BTreeMap<String, Measured>,
}

impl Run {
    fn read(path: &Path, warm_up: usize) -> Result<Self> {
        let (file, name) = (ResultFile::open(path)?, path.display());
        let count = |name| file.attribute(name).and_then(|count| count.parse().ok()).unwrap_or(0);
        let samples = count("samples_finished");
        require!(samples > warm_up, "{name} has {samples} samples, which leaves none after a --warm-up of {warm_up}");
        require!(file.attribute("status").as_deref() != Some(INTERRUPTED), "{name} is unfinished");
        let (mut phases, mut totals) = (BTreeMap::new(), [const { Vec::new() }; 4]);
        for phase in file.datasets()?.iter().filter_map(|path| path.strip_prefix("timing/")) {
            let mut measured = Measured::default();
            for ((source, mean), total) in SOURCES.iter().zip(&mut measured).zip(&mut totals) {
                let values = file.values(&format!("{source}/{phase}"))?;
                *mean = values.iter().skip(warm_up).copied().collect();
                total.resize(values.len(), 0.0);
                total
                    .iter_mut()
                    .zip(values)
                    .filter(|(_, value)| !value.is_nan())
                    .for_each(|(sum, value)| *sum += value);
            }
            phases.insert(phase.to_owned(), measured);
        }
        phases.insert(TOTAL.into(), totals.map(|total| total.into_iter().skip(warm_up).collect()));
        let settings = table::parse(&file.attribute("config").unwrap_or_default())?;
        let n = settings.get("n").and_then(toml::Value::as_integer).map_or(f64::NAN, |n| n as f64);
        Ok(Self { ranks: count("group_size"), threads: count("threads"), n, settings, phases })
    }

    fn cores(&self) -> usize {
        self.ranks * self.threads
    }

    fn mean(&self, phase: &str, source: usize) -> f64 {
        self.phases.get(phase).map_or(f64::NAN, |measured| measured[source].value())
    }

    /// The ratio of the rates of work, which at equal N is that of the times.
    fn speedup(&self, base: &Self, phase: &str) -> f64 {
        let work = if self.n.total_cmp(&base.n).is_eq() { 1.0 } else { self.mean(phase, 3) / base.mean(phase, 3) };
        work * base.mean(phase, 0) / self.mean(phase, 0)
    }

    fn shared_settings(&self) -> Table {
        shared_settings(&self.settings)
    }
}

fn shared_settings(settings: &Table) -> Table {
    settings.clone().into_iter().filter(|(key, _)| !FREE_SETTINGS.contains(&key.as_str())).collect()
}

/// Refuses to resume into a file that is not a study of this `job`, or of any if there is none.
pub fn check_is_own(output: &Path, job: Option<&dyn Spec>) -> Result<()> {
    let name = output.display();
    let is_study = ResultFile::command_of(output).as_deref() == Some("scaling");
    require!(is_study, "{name} is not a scaling study, so it cannot be resumed; --force replaces it");
    let Some(job) = job else { return Ok(()) };
    let mut before = job.kind().defaults()?;
    before.extend(table::parse(&ResultFile::open(output)?.attribute("config").unwrap_or_default())?);
    let now = job.config()?;
    let differences = table::differences(&shared_settings(&before), &shared_settings(&now)).join("; ");
    require!(differences.is_empty(), "{name} is the study of another job: {differences}. --force replaces it");
    Ok(())
}

fn tabulate(runs: &[Run]) -> Record {
    let (mut record, base) = (Record::default(), &runs[0]);
    let mut put = |path: &str, description: &str, value: &dyn Fn(&Run) -> f64| {
        record.put(path, description, &[Axis::counting("run", runs.len())], runs.iter().map(value).collect());
    };
    put("runs/ranks", "ranks that share a sample", &|run| run.ranks as f64);
    put("runs/threads", "threads per rank", &|run| run.threads as f64);
    put("runs/n", "the size N", &|run| run.n);
    for phase in runs.iter().flat_map(|run| run.phases.keys()) {
        let stderr = |run: &Run| run.phases.get(phase).map_or(f64::NAN, |measured| measured[0].stderr());
        let efficiency = |run: &Run| run.speedup(base, phase) * base.cores() as f64 / run.cores() as f64;
        put(&format!("timing/{phase}"), "mean seconds on the slowest rank", &|run| run.mean(phase, 0));
        put(&format!("timing_stderr/{phase}"), "standard error of the seconds, over the repeats", &stderr);
        put(&format!("communication/{phase}"), "mean seconds inside MPI", &|run| run.mean(phase, 1));
        put(&format!("traffic/{phase}"), "bytes received by the rank that received most", &|run| run.mean(phase, 2));
        put(&format!("gflops/{phase}"), "GFLOP/s of all ranks", &|run| run.mean(phase, 3) / run.mean(phase, 0) / 1e9);
        put(&format!("speedup/{phase}"), "rate of work over that of the first run", &|run| run.speedup(base, phase));
        put(&format!("efficiency/{phase}"), "speed-up over the ratio of cores", &efficiency);
    }
    record
}

/// Writes the study that these result files make, leaving out the first samples of each. Not collective.
pub fn collect(session: &Session, paths: &[PathBuf], warm_up: usize, output: &Path, draft: &Path) -> Result<()> {
    let mut runs = paths.iter().map(|path| Run::read(path, warm_up)).collect::<Result<Vec<_>>>()?;
    for (run, path) in runs.iter().zip(paths) {
        let differences = table::differences(&runs[0].shared_settings(), &run.shared_settings()).join("; ");
        require!(differences.is_empty(), "{} is not the job of {}: {differences}", path.display(), paths[0].display());
    }
    runs.sort_by_key(|run| (run.cores(), run.ranks));
    let strong = runs.iter().all(|run| run.n.total_cmp(&runs[0].n).is_eq());
    files::replace(output, draft, |draft| {
        let mut writer = Writer::create(draft)?;
        writer.put_record(&tabulate(&runs))?;
        session.stamp(&writer, "scaling", COMPLETE, &runs[0].settings.to_string())?;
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
    let flops = |n: f64| -> Result<f64> { Ok(Work::of(&*sized(n)?)?.cost(1).flops) };
    let power = (flops(2.0 * n)? / flops(n)?).log2().round().max(1.0);
    sized(n * factor.powf(power.recip()))
}
