//! What `--dry-run` prints for an allocation: the plan, its assumptions, and the command that submits it.

use super::options::RunOptions;
use crate::error::{Collective, Error, Result};
use crate::parallel::{Comm, threads};
use crate::runner::allocation::{Allocation, Arrangement, USABLE_MEMORY, USUAL_DISK_RATE, Workloads};
use crate::runner::forecast::{self, Forecast, Load};
use crate::runner::pilot::{self, Pilot, SampleTime};
use crate::runner::plan::{BYTES_PER_SECOND, Grouping, bytes};
use crate::runner::report::{counted, significant};
use crate::runner::{Existing, Session, Spec, Sweep, Workload, single};
use crate::store::{Workspace, files};
use std::path::Path;

/// The disk is measured if more than this goes to it.
const SMALL_OUTPUT: f64 = 1e7;
const GIB: f64 = (1u64 << 30) as f64;
/// A job asks for so many times the time that it is planned to take, to compute and to stop.
const TIME_MARGIN: f64 = 1.5;
const STOP_MARGIN: f64 = 2.0;
/// Slurm may send its signal a minute early, and takes no longer notice than the second of these.
const SHORTEST_NOTICE: f64 = 300.0;
const LONGEST_NOTICE: f64 = 65535.0;

/// What is to be planned.
pub struct Request<'a> {
    pub allocation: Allocation,
    pub run: &'a RunOptions,
    /// The result's file or folder, if the user has named it.
    pub output: Option<&'a Path>,
    /// The jobs that share the output, each of which is like the planned one.
    pub shards: usize,
    /// The batch script with its arguments, and the flags of `sbatch` that it needs.
    pub submission: Submission,
}

pub struct Submission {
    pub sbatch_flags: Vec<String>,
    pub script: &'static str,
    pub arguments: Vec<String>,
}

/// An arrangement for the dearest job, with the measurement that goes with it.
struct Measured<'a> {
    session: Session<'a>,
    work: Workload,
    arrangement: Arrangement,
    /// `None` for a prediction alone.
    pilot: Option<Pilot>,
    reads_files: bool,
}

impl<'a> Measured<'a> {
    /// Collective.
    fn new(world: &'a Comm, allocation: &Allocation, spec: &dyn Spec, workloads: Workloads) -> Collective<Self> {
        let arrangement = world.agree(allocation.arrange(&workloads))?;
        let work = workloads.dearest;
        // More threads than a sample is to have would make it look slower than it is.
        let allowed = threads::allowance(&world.split_by_node(), false);
        let session = Session::new(world, Some(allowed.min(arrangement.cores_per_group().div_ceil(world.size()))));
        log::set_max_level(log::max_level().min(log::LevelFilter::Warn));
        let pilot = (work.samples > 0).then(|| Pilot::run(&session, spec, work.job.size())).transpose();
        let pilot =
            pilot.map_err(|error| error.into_inner().at("cannot time a smaller size of this job").on_every_rank())?;
        Ok(Self { session, work, arrangement, pilot, reads_files: !spec.inputs().is_empty() })
    }

    fn sample_time(&self) -> SampleTime {
        self.pilot.as_ref().map(|pilot| forecast::sample_time(&self.work, &self.arrangement, pilot)).unwrap_or_default()
    }
}

/// Such as "12 s", "40 min" or "3.3 h".
fn in_words(seconds: f64) -> String {
    let units = [("days", 86400.0), ("h", 3600.0), ("min", 60.0)];
    let (unit, length) = units.into_iter().find(|&(_, length)| seconds >= 2.0 * length).unwrap_or(("s", 1.0));
    format!("{} {unit}", significant(seconds / length, 2))
}

/// The batch scripts never replace anything, since a job that is submitted again must keep its work.
fn warn_of_earlier_work(place: &Path) {
    log::warn!(
        "{} exists: the plan is for the whole run, but the batch script goes on with what is there",
        place.display()
    );
}

impl Request<'_> {
    /// Collective.
    pub fn plan_job(&self, world: &Comm, spec: &dyn Spec) -> Collective<String> {
        if let Some(output) = self.output {
            world.on_root(|| single::check_output(output, Existing::Replace))?;
            let places = [output, &Workspace::partial_folder(output)];
            places.into_iter().find(|place| place.exists()).inspect(|place| warn_of_earlier_work(place));
        }
        let workloads = Workloads::of(world.agree(Workload::of(spec))?);
        let measured = Measured::new(world, &self.allocation, spec, workloads)?;
        let Measured { work, arrangement: Arrangement { machine, grouping }, .. } = &measured;
        let (samples, mut forecast) = (work.samples, Forecast::default());
        let rounds = samples.max(1).div_ceil(grouping.groups) as f64;
        let (sample_seconds, pilot) = (measured.sample_time().whole, measured.pilot.as_ref());
        let load = Load { work, grouping: *grouping, samples, rounds, sample_seconds, pilot };
        forecast.add(load, machine, self.run.checkpoint_every);
        world.on_root(|| self.describe(&measured, &forecast, "", Some(grouping.size)))
    }

    /// Collective.
    pub fn plan_sweep(&self, world: &Comm, sweep: &Sweep) -> Collective<String> {
        if sweep.existing == Existing::Replace && sweep.work_folder().exists() {
            warn_of_earlier_work(&sweep.folder);
        }
        let (spec, workloads) = world.agree(sweep.dearest_point())?;
        let measured = Measured::new(world, &self.allocation, &*spec, workloads)?;
        let Arrangement { machine, grouping } = &measured.arrangement;
        let pace = measured.sample_time().whole / measured.work.seconds(grouping.size, machine.threads);
        world.on_root(|| {
            let forecast = sweep.forecast(machine, pace, measured.pilot.as_ref(), self.run.checkpoint_every)?;
            self.describe(&measured, &forecast, " of the costliest point", self.allocation.group_size)
        })
    }

    /// Refuses a disk that cannot hold the plan, and returns its measured rate.
    fn examine_disk(&self, measured: &Measured, forecast: &Forecast) -> Result<Option<f64>> {
        let named = self.output.map(|output| if output.is_dir() { output } else { files::folder_of(output) });
        let needed = self.shards as f64 * forecast.disk_bytes();
        if let Some(folder) = named
            && let Some(free) = files::free_bytes(folder).filter(|&free| free < needed)
        {
            let (needed, free) = (bytes(needed), bytes(free));
            let shortage = format!("not enough disk: this needs {needed}, and {} has {free} free", folder.display());
            return Err(Error::system(shortage).with_advice("give -o a place on a larger disk, or leave it out"));
        }
        if named.and_then(files::free_bytes).is_none() && forecast.disk_bytes() > SMALL_OUTPUT {
            log::warn!("the free disk is not checked, since there is no -o in a folder that exists");
        }
        let file = named.unwrap_or(Path::new(".")).join(format!("semiamp-{}.disk", measured.session.id));
        let measure = || pilot::disk_rate(&file, forecast.disk_bytes() / 2.0, measured.pilot.as_ref()).ok();
        Ok((forecast.disk_bytes() > SMALL_OUTPUT).then(measure).flatten())
    }

    /// `whose` says to which job the groups belong.
    fn describe(
        &self,
        measured: &Measured,
        forecast: &Forecast,
        whose: &str,
        group_size: Option<usize>,
    ) -> Result<String> {
        let Allocation { nodes, cores_per_node, memory_per_node, .. } = self.allocation;
        let Arrangement { machine, grouping: Grouping { size, groups, .. } } = &measured.arrangement;
        let measured_rate = self.examine_disk(measured, forecast)?;
        let disk_rate = measured_rate.unwrap_or(USUAL_DISK_RATE);
        let seconds = forecast.seconds(machine, disk_rate, self.run.checkpoint_every);
        let to_stop = forecast.seconds_to_stop(measured.sample_time().unbroken, disk_rate);
        let idle = machine.ranks() - size * groups;
        let idle = if idle > 0 { format!(", and {} idle", counted(idle, "rank")) } else { String::new() };
        let checkpoints = match forecast.checkpoint_bytes {
            0.0 => "no checkpoints".into(),
            size => format!("checkpoints of {}", bytes(size)),
        };
        let of_each = if self.shards > 1 { format!(", for each of {} shards", self.shards) } else { String::new() };
        let fewer_nodes = match machine.nodes.len() {
            used if used < nodes => format!(", of which this job can use {used}"),
            _ => String::new(),
        };
        let memory = format!("{} ({} GiB)", bytes(memory_per_node), significant(memory_per_node / GIB, 4));
        let wall_time = if seconds < 120.0 { String::new() } else { format!(", or {}", in_words(seconds)) };
        let rows = [
            (
                "allocation",
                format!("{} of {} and {memory}{fewer_nodes}", counted(nodes, "node"), counted(cores_per_node, "core")),
            ),
            (
                "ranks",
                format!(
                    "{}, or {} a node, of {} each",
                    machine.ranks(),
                    machine.ranks_per_node(),
                    counted(machine.threads, "thread")
                ),
            ),
            ("groups", format!("{groups} of {} to a sample{whose}{idle}", counted(*size, "rank"))),
            ("memory per rank", format!("{} ({:.0} bytes)", bytes(forecast.memory_per_rank), forecast.memory_per_rank)),
            (
                "memory per node",
                format!(
                    "{}, of {} that are taken as usable",
                    bytes(forecast.memory_per_node),
                    bytes(USABLE_MEMORY * memory_per_node)
                ),
            ),
            (
                "disk",
                format!(
                    "{} at most, with results of {} and {checkpoints}{of_each}",
                    bytes(forecast.disk_bytes()),
                    bytes(forecast.result_bytes)
                ),
            ),
            ("one sample", format!("{}{}", in_words(measured.sample_time().whole), whose.replace(" of ", ", for "))),
            ("wall time", format!("{seconds:.1} seconds{wall_time}")),
            ("time to stop", in_words(to_stop)),
        ];
        let table: String = rows.iter().map(|(name, text)| format!("{:<18}{text}\n", format!("{name}:"))).collect();
        let assumptions: String =
            assumptions(measured, measured_rate).iter().map(|line| format!("- {line}\n")).collect();
        let command = self.sbatch_line(measured, seconds, to_stop, group_size)?;
        Ok(format!("{table}\nThe times assume that:\n{assumptions}\nSubmit it with:\n{command}\n"))
    }

    fn sbatch_line(
        &self,
        measured: &Measured,
        seconds: f64,
        to_stop: f64,
        group_size: Option<usize>,
    ) -> Result<String> {
        let (machine, Submission { sbatch_flags, script, arguments }) =
            (&measured.arrangement.machine, &self.submission);
        let notice = (STOP_MARGIN * to_stop).clamp(SHORTEST_NOTICE, LONGEST_NOTICE).ceil();
        let minutes = ((TIME_MARGIN * seconds + notice) / 60.0).ceil() as u64 + 1;
        let mut words = vec![
            "sbatch".into(),
            format!("--nodes={}", machine.nodes.len()),
            format!("--ntasks-per-node={}", machine.ranks_per_node()),
            format!("--cpus-per-task={}", machine.threads),
            format!("--time={:02}:{:02}:00", minutes / 60, minutes % 60),
            format!("--signal=USR1@{notice}"),
        ];
        words.extend(sbatch_flags.iter().cloned().chain([script.to_string()]).chain(arguments.iter().cloned()));
        words.extend(group_size.map(|size| format!("--group-size={size}")));
        words.extend(self.run.checkpoint_every.map(|every| format!("--checkpoint-every={}", every.as_secs_f64())));
        words.extend(self.run.max_time.map(|time| format!("--max-time={}", time.as_secs_f64())));
        let words = words.iter().map(|word| quoted(word)).collect::<Result<Vec<_>>>()?;
        let output = self.output.map(|output| quoted(&output.to_string_lossy())).transpose()?;
        Ok(output.map_or(String::new(), |output| format!("SEMIAMP_OUTPUT={output} ")) + &words.join(" "))
    }
}

/// A word that the shell takes as it is. The `=` of a flag needs no quotes, and reads better without.
fn quoted(word: &str) -> Result<String> {
    let (flag, value) = word
        .split_once('=')
        .filter(|(flag, _)| flag.starts_with("--"))
        .map_or((String::new(), word), |(flag, value)| (format!("{flag}="), value));
    Ok(flag + &shlex::try_quote(value).map_err(Error::input)?)
}

fn assumptions(measured: &Measured, disk_rate: Option<f64>) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(Pilot { n, cores, .. }) = measured.pilot {
        let ran = counted(cores, "core");
        lines.push(format!("each core is as fast as this machine's, where a sample of N = {n} was timed on {ran};"));
        lines.push("the time falls in proportion to the cores, of which a Markov chain uses one;".into());
        lines.push("a solver takes as many steps as at that size;".into());
    }
    if measured.reads_files {
        lines.push("your files take no time to read, and behave like the drawn data that stood in for them;".into());
    }
    if measured.arrangement.machine.nodes.len() > 1 {
        lines.push(format!("a node receives {}/s from the others;", bytes(BYTES_PER_SECOND)));
    }
    lines.push(match disk_rate {
        Some(rate) => format!("all ranks together write {}/s, as one has just done here.", bytes(rate)),
        None => format!("all ranks together write {}/s.", bytes(USUAL_DISK_RATE)),
    });
    lines
}
