//! One job into one file.

use super::earlier::{self, Begun};
use super::job::Spec;
use super::launch::{Existing, Launch, Point, Points};
use super::plan::{self, Backlog, Workload};
use super::session::Session;
use super::stage;
use super::tasks::Assignment;
use crate::error::{Collective, Error, Result, require};
use crate::store::claim::Claim;
use crate::store::files::{self, Stamp, with_suffix};
use crate::store::inputs::Fingerprints;
use crate::store::ranges;
use crate::store::result_file::ResultFile;
use crate::store::shared_folder::SharedFolder;
use crate::store::status::Status;
use crate::store::survey::EarlierWork;
use crate::store::survey::Verify;
use crate::store::workspace::Workspace;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Refuses to write over what is no plain file, or over a file without leave.
pub fn check_output(output: &Path, existing: Existing) -> Result<()> {
    let name = output.display();
    let plain = output.is_file() || !(output.exists() || name.to_string().ends_with('/'));
    require!(plain, "the output {name} must be a plain file");
    require!(existing != Existing::Refuse || !output.exists(), "{name} exists; --force replaces it");
    Ok(())
}

/// Claims the right to write `output`, in the work folder beside it.
pub fn claim(session: &Session, output: &Path) -> Result<Claim> {
    let folder = files::folder_of(output);
    folder.metadata().map_err(|error| files::writing(output)(format!("its folder {}: {error}", folder.display())))?;
    Claim::take(&with_suffix(output, ".partial").join("claim"), &session.id, &output.display().to_string())
}

/// Refuses to start another run beside the samples of an unfinished one.
pub fn check_no_samples(workspace: &Workspace) -> Result<()> {
    require!(
        !workspace.holds_samples()?,
        "an unfinished {} exists; its own command with --resume goes on with it, and --force starts afresh",
        workspace.output.display()
    );
    Ok(())
}

struct Single {
    spec: Rc<dyn Spec>,
    workspace: Workspace,
    /// False without `-o`.
    is_kept: bool,
    existing: Existing,
    group_size: Option<usize>,
}

impl Points for Single {
    fn point(&self, _: usize) -> Result<Point> {
        Ok(Point { spec: Rc::clone(&self.spec), workspace: self.workspace.clone(), keeps_streamed: self.is_kept })
    }

    fn reject(&self, _: &Launch, _: usize, error: Error) -> Result<()> {
        Err(error)
    }
}

impl Single {
    /// Refuses to touch what is there, unless a flag says what to do with it.
    fn check_existing(&self) -> Result<()> {
        let output = &self.workspace.output;
        if self.existing == Existing::Refuse {
            check_no_samples(&self.workspace)?;
            let status = output.is_file().then(|| ResultFile::open(output).ok()?.status()).flatten();
            require!(
                status != Some(Status::Interrupted),
                "an unfinished {} exists; --resume goes on with it, and --force starts afresh",
                output.display()
            );
        }
        check_output(output, self.existing)
    }

    /// Gives the root what earlier launches have done: `None` if the result is whole. Collective.
    fn earlier(&self, launch: &Launch) -> Collective<Option<EarlierWork>> {
        let (world, workspace) = (launch.session.world, &self.workspace);
        let (result, holds_samples) = world.on_root(|| {
            self.check_existing()?;
            Ok((Stamp::of(&workspace.output), workspace.holds_samples()?))
        })?;
        let is_begun = result.is_some() || holds_samples;
        if self.existing == Existing::Resume && !is_begun {
            log::info!("{} has not been begun, so it starts from the first sample", workspace.output.display());
        }
        if self.existing != Existing::Resume || !is_begun {
            return Ok(Some(EarlierWork { kept: Vec::new(), result, is_forced: self.existing == Existing::Replace }));
        }
        let found = earlier::survey(world, self, &launch.inputs, &[Begun { point: 0, result }], Verify::Everything)?;
        Ok(found.into_iter().next().flatten())
    }

    /// Plans the work, and only then clears away what it does not build on.
    fn assignment(
        &self,
        session: &Session,
        work: &Workload,
        earlier: Option<EarlierWork>,
    ) -> Result<Option<Assignment>> {
        let Some(earlier) = earlier else { return self.workspace.clear().map(|()| None) };
        let waiting = earlier.waiting(work.samples);
        let (mut backlog, left) = (Backlog::default(), ranges::count(&waiting));
        if left < work.samples {
            log::info!("resuming with {} of {} samples done", work.samples - left, work.samples);
        }
        backlog.add(work, left);
        let grouping = plan::choose(work, &backlog, &session.machine, self.group_size)?;
        earlier.tidy(&self.workspace)?;
        Ok(Some(Assignment { point: 0, earlier, waiting, grouping, seconds: work.seconds(1, 1) }))
    }

    /// Gives the root the result. Collective.
    fn run(&self, launch: &Launch, work: &Workload) -> Collective<Option<ResultFile>> {
        let (session, world) = (launch.session, launch.session.world);
        let earlier = self.earlier(launch)?;
        let assignment = world.on_root(|| self.assignment(session, work, earlier))?;
        stage::run_all(launch, self, assignment.into_iter().collect())?;
        world.agree(world.is_root().then(|| ResultFile::open(&self.workspace.output)).transpose())
    }

    /// Leaves only what somebody can go on from.
    fn clean_up(&self) {
        if self.is_kept {
            self.workspace.remove_fruitless().ok();
        } else {
            self.workspace.clear().ok();
            fs::remove_file(&self.workspace.output).ok();
        }
    }
}

/// The result's name. A link is followed, so that the rename replaces its target. A result that nobody
/// keeps goes to a folder that all ranks are likely to see.
fn destination(session: &Session, output: Option<&Path>) -> PathBuf {
    match output {
        Some(path) => match fs::read_link(path) {
            Ok(target) => path.canonicalize().unwrap_or(files::folder_of(path).join(target)),
            Err(_) => path.into(),
        },
        None => {
            let folder = if session.machine.nodes.len() == 1 { std::env::temp_dir() } else { PathBuf::new() };
            folder.join(format!("semiamp-{}.h5", session.id))
        }
    }
}

/// Runs a job. The root gets the result, which is open even if it is
/// not kept. Collective.
pub fn run(
    session: &Session,
    spec: Rc<dyn Spec>,
    output: Option<&Path>,
    existing: Existing,
    group_size: Option<usize>,
) -> Collective<Option<ResultFile>> {
    let world = session.world;
    let input_names: Vec<_> = spec.inputs().into_iter().map(|input| input.name).collect();
    let inputs = Fingerprints::agree(world, &input_names)?;
    let work = world.agree(Workload::of(&*spec))?;
    let destination = PathBuf::from(world.share(0, || destination(session, output).into_os_string()));
    let take_claim = || check_output(&destination, Existing::Replace).and_then(|()| claim(session, &destination));
    let advise = |error: Error| match output {
        Some(_) => error,
        None => error.with_advice("give -o a place where this job can write"),
    };
    let claim = world.agree(world.is_root().then(take_claim).transpose().map_err(advise))?;
    let folder =
        SharedFolder::agree(world, session.placement.node, claim.as_ref(), &destination.display().to_string())?;
    let launch = Launch { session, folder, inputs };
    let single =
        Single { spec, workspace: Workspace::beside(&destination), is_kept: output.is_some(), existing, group_size };
    let result = single.run(&launch, &work);
    if world.is_root() && launch.folder.check_claim().is_ok() {
        single.clean_up();
    }
    result
}
