//! One job into one file.

use super::earlier::{self, OpenPoint};
use super::job::Spec;
use super::plan::{self, Backlog, Workload};
use super::point::{Existing, Point};
use super::session::Session;
use super::signals;
use super::stage::Runner;
use super::tasks::Assignment;
use crate::error::{Collective, Error, Result, require};
use crate::store::files;
use crate::store::{
    Claim, EarlierWork, FileStamp, Fingerprints, ResultFile, SharedClaim, Status, Verify, Workspace, ranges,
};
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
    Claim::take(&Workspace::partial_folder(output).join("claim"), &session.id, &output.display().to_string())
}

/// Refuses to start another run beside the samples of an unfinished one.
pub fn check_no_samples(workspace: &Workspace) -> Result<()> {
    require!(
        !workspace.holds_samples()?,
        "{} holds unfinished work for {}; its own command with --resume goes on with it, and --force starts afresh",
        files::folder_of(&workspace.folder).display(),
        workspace.output.display()
    );
    Ok(())
}

/// Refuses to touch what is there, unless a flag says what to do with it.
fn check_existing(workspace: &Workspace, existing: Existing) -> Result<()> {
    let (output, name) = (&workspace.output, workspace.output.display());
    if existing == Existing::Refuse {
        check_no_samples(workspace)?;
        let status = output.is_file().then(|| ResultFile::open(output).ok()?.status()).flatten();
        let is_interrupted = status == Some(Status::Interrupted);
        require!(!is_interrupted, "an unfinished {name} exists; --resume goes on with it, and --force starts afresh");
    }
    check_output(output, existing)
}

/// Gives the root what earlier launches have done: `None` if the result is whole. Collective.
fn earlier_work(runner: &Runner, workspace: &Workspace, existing: Existing) -> Collective<Option<EarlierWork>> {
    let world = runner.session.world;
    let (result, holds_samples) = world.on_root(|| {
        check_existing(workspace, existing)?;
        Ok((FileStamp::of(&workspace.output), workspace.holds_samples()?))
    })?;
    let earlier = EarlierWork { result, is_forced: existing == Existing::Replace, ..EarlierWork::default() };
    if existing == Existing::Resume {
        if result.is_some() || holds_samples {
            let begun = [OpenPoint { point: 0, earlier }];
            let mut found = earlier::survey(world, runner.points, &runner.inputs, &begun, Verify::Everything)?;
            return Ok(found.pop().flatten());
        }
        log::info!("{} has not been begun, so it starts from the first sample", workspace.output.display());
    }
    Ok(Some(earlier))
}

/// The result's name. A link is followed, so that the rename replaces its target. A result that nobody
/// keeps goes to a folder that all ranks are likely to see.
pub fn destination(session: &Session, output: Option<&Path>) -> PathBuf {
    let Some(path) = output else {
        let folder = if session.machine.nodes.len() == 1 { std::env::temp_dir() } else { PathBuf::new() };
        return folder.join(format!("semiamp-{}.h5", session.id));
    };
    let follow = |target| path.canonicalize().unwrap_or(files::folder_of(path).join(target));
    fs::read_link(path).map_or(path.into(), follow)
}

/// Runs a job. The root gets the result, which is open even if it is not kept. Collective.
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
    if output.is_none() {
        let folder = Workspace::partial_folder(&destination);
        world.agree(signals::discard_on_signal(destination.clone(), folder).map_err(Error::system))?;
    }
    let take_claim = || check_output(&destination, Existing::Replace).and_then(|()| claim(session, &destination));
    let advise = |error: Error| match output {
        Some(_) => error,
        None => error.with_advice("give -o a place where this job can write"),
    };
    let claim = world.agree(world.is_root().then(take_claim).transpose().map_err(advise))?;
    let claim = SharedClaim::agree(world, session.placement.node, claim, &destination)?;
    let workspace = &Workspace::beside(&destination);
    let point = Point { spec, workspace: workspace.clone(), is_kept: output.is_some() };
    let runner = Runner { session, points: &point, claim, inputs };
    // It plans the work, and only then clears away what it does not build on.
    let assign = |earlier: Option<EarlierWork>| {
        let Some(earlier) = earlier else { return workspace.clear().map(|()| Vec::new()) };
        let waiting = earlier.waiting(work.samples);
        let (mut backlog, left) = (Backlog::default(), ranges::count(&waiting));
        if left < work.samples {
            log::info!("resuming with {} of {} samples done", work.samples - left, work.samples);
        }
        backlog.add(&work, left);
        let grouping = plan::choose(&work, &backlog, &session.machine, group_size)?;
        let assignments = vec![Assignment { point: 0, earlier, waiting, grouping, seconds: work.serial_seconds() }];
        if output.is_some() {
            runner.check_disk(&assignments)?;
        }
        assignments[0].earlier.tidy(workspace).map(|()| assignments)
    };
    let result = earlier_work(&runner, workspace, existing).and_then(|earlier| {
        let before = FileStamp::of(&destination);
        let extends = earlier.as_ref().is_some_and(|earlier| earlier.is_extended);
        let is_whole = runner.run(world.on_root(|| assign(earlier))?)?;
        // A stop during the prediction leaves no new file, and an old one must not pass for it.
        let is_written = || is_whole || FileStamp::of(&destination) != before;
        let open = || match (is_written(), extends) {
            (true, _) => ResultFile::open(&destination),
            (false, false) => Err(Error::stop()),
            (false, true) => Err(Error::stopped(format!(
                "stopped before the end; {} is as it was, and --resume goes on with the new samples",
                destination.display()
            ))),
        };
        world.agree(world.is_root().then(open).transpose())
    });
    // Only what somebody can go on from is left.
    if world.is_root() && runner.claim.check().is_ok() {
        if output.is_some() {
            workspace.remove_fruitless().ok();
        } else {
            workspace.clear().ok();
            fs::remove_file(&destination).ok();
        }
    }
    result
}
