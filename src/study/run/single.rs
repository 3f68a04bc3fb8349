//! One job into one file.

use super::plan::{self, Backlog, Work};
use super::queue::Order;
use super::{Point, Points, execute};
use crate::error::{Collective, Error, Result, require};
use crate::io::result_file::ResultFile;
use crate::parallel::Comm;
use crate::study::config;
use crate::study::session::Session;
use crate::study::store::files::{Lock, with_suffix, writing};
use crate::study::store::workspace::Workspace;
use std::fs;
use std::path::{Path, PathBuf};

/// What to do about results that are already there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Replace,
    Resume,
}

/// Refuses to write over what is no plain file, or over a file without leave.
pub fn check_output(output: &Path, existing: Existing) -> Result<()> {
    let name = output.display();
    let plain = output.is_file() || !(output.exists() || name.to_string().ends_with('/'));
    require!(plain, "the output {name} must be a plain file");
    require!(existing != Existing::Refuse || !output.exists(), "{name} exists; --force replaces it");
    Ok(())
}

struct Single<'a> {
    table: &'a toml::Table,
    output: PathBuf,
    keeps_streamed: bool,
}

impl Points for Single<'_> {
    fn point(&self, _: usize) -> Result<Point> {
        Ok(Point {
            settings: config::settings(self.table)?,
            workspace: self.workspace(),
            keeps_streamed: self.keeps_streamed,
        })
    }

    fn reject(&self, _: usize, error: Error) -> Result<()> {
        Err(error)
    }
}

impl Single<'_> {
    fn folder(&self) -> PathBuf {
        with_suffix(&self.output, ".partial")
    }

    fn workspace(&self) -> Workspace {
        Workspace { folder: self.folder().join("run"), output: self.output.clone() }
    }

    fn holds_samples(&self) -> bool {
        self.workspace().finished().map_or(true, |finished| !finished.is_empty())
    }

    fn lock(&self) -> Result<Lock> {
        let folder = self.folder();
        fs::create_dir(&folder)
            .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
            .map_err(writing(&self.output))?;
        let lock = Lock::open(&folder.join("lock"))?;
        require!(lock.try_exclusive()?, "another job is writing {}", self.output.display());
        Ok(lock)
    }

    fn orders(&self, session: &Session, existing: Existing, group_size: Option<usize>) -> Result<Vec<Order>> {
        let unfinished = existing == Existing::Refuse && self.holds_samples();
        require!(
            !unfinished,
            "an unfinished {} exists; --resume goes on with it, and --force starts afresh",
            self.output.display()
        );
        check_output(&self.output, existing)?;
        let (point, afresh) = (self.point(0)?, existing != Existing::Resume);
        let work = Work::of(&*point.settings)?;
        let Some(waiting) = point.waiting(work.samples, afresh)? else { return Ok(Vec::new()) };
        let (mut backlog, left) = (Backlog::default(), waiting.iter().map(|run| run.len()).sum());
        if left < work.samples {
            log::info!("resuming with {} of {} samples done", work.samples - left, work.samples);
        }
        backlog.add(&work, left);
        let grouping = plan::choose(&work, &backlog, &session.machine, group_size)?;
        point.tidy(afresh)?;
        Ok(vec![Order { point: 0, waiting, grouping, seconds: work.seconds(1, 1) }])
    }

    /// Removes the work folder, unless it holds something to go on from.
    fn clean_up(&self, lock: Lock, stopped: bool) {
        if self.keeps_streamed && (stopped || self.holds_samples()) {
            return;
        }
        fs::remove_dir_all(self.folder()).ok();
        drop(lock);
        fs::remove_dir(self.folder()).ok();
    }
}

/// A name for a result that nobody keeps, in a folder that all ranks see.
fn scratch(session: &Session) -> PathBuf {
    let one_node = session.machine.ranks_per_node == session.machine.ranks;
    (if one_node { std::env::temp_dir() } else { PathBuf::new() }).join(format!("semiamp-{}.h5", session.id))
}

/// Runs the job that `table` describes. The root gets the result, which is open even if it is
/// not kept. Collective.
pub fn run(
    session: &Session,
    table: &toml::Table,
    output: Option<&Path>,
    existing: Existing,
    group_size: Option<usize>,
) -> Collective<Option<ResultFile>> {
    let world = session.world;
    world.agree(config::settings(table).and_then(|settings| Work::of(&*settings)))?;
    // A link is followed, so that the rename replaces its target.
    let followed = |path: &Path| path.canonicalize().ok().filter(|_| path.is_symlink()).unwrap_or(path.into());
    let single =
        Single { table, output: output.map_or_else(|| scratch(session), followed), keeps_streamed: output.is_some() };
    let claim = || check_output(&single.output, Existing::Replace).and_then(|()| single.lock());
    let lock = world.agree(world.is_root().then(claim).transpose())?;
    let orders = world.agree(world.share(0, || single.orders(session, existing, group_size)));
    let finished = orders.and_then(|orders| execute(session, &single, orders, &single.folder()));
    let result = (finished.is_ok() && world.is_root()).then(|| ResultFile::open(&single.output));
    if let Some(lock) = lock {
        single.clean_up(lock, matches!(finished, Ok(false)));
        if output.is_none() {
            fs::remove_file(&single.output).ok();
        }
    }
    finished?;
    world.agree(result.transpose())
}

/// Runs a job in this process, writes its result to a new file, and opens that.
///
/// `config` is TOML: `command` names the job, and the other keys are its long flags. A sample that
/// fails is no error; it shows in the result's `status`.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// let config = "command = 'tap'\nensemble = 'sk'\nn = 128\nbeta = 0.5\ntheta = 1";
/// let result = semiamp::run(config, folder.path().join("tap.h5"))?;
/// assert_eq!(result.shape("iterates/magnetization")?, [1, 128]);
/// # Ok::<(), semiamp::Error>(())
/// ```
pub fn run_alone(config: &str, output: impl AsRef<Path>) -> std::result::Result<ResultFile, Error> {
    let alone = Comm::solo();
    let result =
        run(&Session::new(&alone, None), &config::parse(config)?, Some(output.as_ref()), Existing::Refuse, None);
    Ok(result.map_err(|error| error.into_inner())?.expect("a lone rank is the root"))
}
