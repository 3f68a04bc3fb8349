//! The `scaling` command: launches a job on each number of ranks and threads, and collects the timings.

use super::options::one_to;
use super::output::Exit;
use super::plot::{self, PlotArguments};
use super::show;
use crate::error::{Error, Result, require};
use crate::job;
use crate::parallel::Comm;
use crate::runner::single::{self, check_output};
use crate::runner::{Existing, Session, Spec, Workload, scaling, signals};
use crate::setting::table;
use crate::store::files::{self, writing};
use crate::store::{ResultFile, Workspace};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(clap::Args)]
pub struct ScalingArguments {
    /// The job to time: its `command` and flags as keys
    #[arg(value_name = "JOB.toml", required_unless_present = "collect")]
    job: Option<PathBuf>,
    /// Take the timings from these result files, and launch nothing
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["job", "ranks", "threads", "weak"])]
    collect: Vec<PathBuf>,
    /// The HDF5 file to write; its figure gets the same name with .svg
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The numbers of ranks
    #[arg(long, value_delimiter = ',', default_value = "1,2", value_parser = one_to(1 << 24))]
    ranks: Vec<usize>,
    /// The numbers of threads per rank
    #[arg(long, value_delimiter = ',', default_value = "1", value_parser = one_to(1024))]
    threads: Vec<usize>,
    /// Raise N with the cores, so that each keeps the same work
    #[arg(long)]
    weak: bool,
    /// Samples of each run that are timed
    #[arg(long, default_value_t = 3, value_parser = one_to(1 << 20))]
    repeats: usize,
    /// Samples at the start of each run that are left out
    #[arg(long, default_value_t = 1)]
    warm_up: u16,
    /// The words before the program's name, in which {ranks} and {threads} are filled in
    #[arg(long, default_value = "mpirun -n {ranks} --bind-to none")]
    launcher: String,
    /// Replace an earlier study
    #[arg(long)]
    force: bool,
    /// Keep the runs that an unfinished study has made
    #[arg(long, conflicts_with = "force")]
    resume: bool,
}

/// One run of a study, with checked settings.
struct PlannedRun {
    ranks: usize,
    threads: usize,
    spec: Box<dyn Spec>,
}

/// Whether a name in the work folder is that of a run's file, such as `4x2.h5` for 4 ranks of 2 threads.
fn is_file_of_run(name: &str) -> bool {
    let Some((launch, extension)) = name.split_once('.') else { return false };
    let is_launch =
        launch.split_once('x').is_some_and(|(a, b)| [a, b].iter().all(|count| count.parse::<usize>().is_ok()));
    is_launch && ["h5", "toml", "h5.partial"].contains(&extension)
}

/// Removes the files of a study's runs from its work folder, and nothing else.
fn remove_runs(folder: &Path) -> Result<()> {
    for path in files::names_in(folder)?.iter().filter(|name| is_file_of_run(name)).map(|name| folder.join(name)) {
        if path.is_dir() { std::fs::remove_dir_all(&path) } else { std::fs::remove_file(&path) }
            .map_err(writing(&path))?;
    }
    Ok(())
}

impl ScalingArguments {
    /// Not collective.
    pub fn run(&self, world: &Comm) -> Result<Exit> {
        require!(world.size() == 1, "start `scaling` without mpirun or srun: it launches the ranks itself");
        let figure = self.output.with_extension("svg");
        require!(figure != self.output, "the output is an HDF5 file; its figure is written beside it");
        for path in [&self.output, &figure] {
            check_output(path, if self.force || self.resume { Existing::Replace } else { Existing::Refuse })?;
        }
        let runs =
            self.job.as_deref().map(|job| self.plan(job).map_err(|error| error.at(job.display()))).transpose()?;
        if self.resume && self.output.exists() {
            scaling::check_is_own(&self.output, runs.iter().flatten().next().map(|run| &*run.spec))?;
        }
        if !self.force {
            plot::check_is_own(&figure)?;
        }
        let (session, folder) = (Session::new(world, None), Workspace::partial_folder(&self.output));
        let (claim, unfinished_job) = (single::claim(&session, &self.output)?, Workspace::beside(&self.output));
        if !self.force {
            single::check_no_samples(&unfinished_job)?;
        }
        let mut results = self.collect.clone();
        for run in runs.unwrap_or_default() {
            let result = folder.join(format!("{}x{}.h5", run.ranks, run.threads));
            if session.should_stop() || !self.launch(run, &result)? {
                return Ok(Exit::stopped(true));
            }
            results.push(result);
        }
        scaling::collect(&session, &results, self.warm_up.into(), &self.output, &claim.scratch.join("study"))?;
        unfinished_job.clear()?;
        if self.job.is_some() {
            remove_runs(&folder)?;
        }
        show::scaling::report(&ResultFile::open(&self.output)?)?;
        PlotArguments::by_default(&self.output, &figure, self.force).run().map(|()| Exit::Done)
    }

    fn plan(&self, path: &Path) -> Result<Vec<PlannedRun>> {
        let mut table = table::parse(&table::read(path)?)?;
        table.insert("samples".into(), (self.repeats as i64 + i64::from(self.warm_up)).into());
        let pairs = self.ranks.iter().flat_map(|&ranks| self.threads.iter().map(move |&threads| (ranks, threads)));
        let pairs: std::collections::BTreeSet<_> = pairs.collect();
        let fewest = pairs.first().map_or(1, |(ranks, threads)| ranks * threads);
        let run = |(ranks, threads): (usize, usize)| {
            let mut spec = job::spec(&table)?;
            if self.weak {
                spec = scaling::enlarged(&*spec, (ranks * threads) as f64 / fewest as f64)?;
            }
            require!(Workload::of(&*spec)?.samples > 0, "a prediction alone has no timings");
            Ok(PlannedRun { ranks, threads, spec })
        };
        pairs.into_iter().map(run).collect()
    }

    /// Returns false if the run was stopped.
    fn launch(&self, PlannedRun { ranks, threads, spec }: PlannedRun, result: &Path) -> Result<bool> {
        let settings = result.with_extension("toml");
        std::fs::write(&settings, spec.config()?.to_string()).map_err(writing(&settings))?;
        let launcher = self.launcher.replace("{ranks}", &ranks.to_string()).replace("{threads}", &threads.to_string());
        let mut words: Vec<_> = launcher.split_whitespace().map(PathBuf::from).collect();
        require!(ranks == 1 || !words.is_empty(), "{ranks} ranks need a --launcher");
        words.push(std::env::current_exe().map_err(Error::system)?);
        log::info!("timing ranks × threads = {ranks} × {threads}");
        let mut command = Command::new(&words[0]);
        // A relative name starts with `./`, so that neither the launcher nor the program takes it for a flag.
        let [settings, result] = [&settings, result].map(|path| Path::new(".").join(path));
        command.args(&words[1..]).arg(spec.kind().name).arg("--config").arg(settings).arg("-o").arg(result);
        command.args([format!("--threads={threads}"), format!("--group-size={ranks}")]);
        command.arg(if self.resume { "--resume" } else { "--force" }).stdin(Stdio::null()).stdout(Stdio::null());
        let child =
            command.spawn().map_err(|error| Error::system(format!("cannot start {}: {error}", words[0].display())))?;
        let Some(status) = signals::wait_or_stop(child).map_err(Error::system)? else { return Ok(false) };
        match status.code() {
            Some(code) if code == Exit::Done as i32 || code == Exit::Failed as i32 => Ok(true),
            Some(code) if code == Exit::Stopped as i32 => Ok(false),
            _ => Err(Error::system(format!(
                "the run under `{launcher}` ended with {status}; --resume keeps the earlier ones"
            ))),
        }
    }
}
