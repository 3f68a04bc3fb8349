//! A job over a grid of settings, into a folder with a file for each point.

mod folder;
pub mod grid;
mod inputs;
mod plan;
mod series;
pub mod share;
pub mod state;
mod summary;
mod table;

use super::session::{Machine, Session};
use crate::error::{Collective, Error, ErrorKind, Result, SharedError, require};
use crate::parallel::Comm;
use crate::runner::{Existing, Launch, Point, Points};
use crate::store::claim::Claim;
use crate::store::files;
use crate::store::result_file::INTERRUPTED;
use crate::store::shared_folder::SharedFolder;
use crate::store::survey::Verify;
use crate::store::workspace::Workspace;
use grid::Grid;
use plan::{Plan, Planner, Rejected};
use serde::{Deserialize, Serialize};
use share::Shard;
use state::{Listing, State};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub struct Sweep {
    pub grid: Grid,
    pub folder: PathBuf,
    pub shard: Shard,
    pub existing: Existing,
    pub group_size: Option<usize>,
}

/// How a launch has left the sweep.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// Of this shard's points, by their place in the grid.
    pub states: BTreeMap<usize, State>,
    /// Whether a request to stop left work undone, which a damaged point's state does not show.
    pub was_stopped: bool,
    pub wrote_summary: bool,
}

impl Outcome {
    pub fn status(&self) -> &'static str {
        let statuses = self.states.values().map(|state| state.status.as_str());
        if self.was_stopped { INTERRUPTED } else { state::overall(statuses) }
    }
}

/// FNV-1a. It names files, so unlike the standard library's hash it must never change.
fn digest(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl Points for Sweep {
    fn point(&self, index: usize) -> Result<Point> {
        let spec = self.grid.spec(index)?;
        let name = format!("{}-{:016x}", spec.kind().name, digest(&spec.naming_config()?.to_string()));
        let workspace = Workspace { folder: self.work_folder().join(&name), output: self.folder.join(name + ".h5") };
        Ok(Point { spec: spec.into(), workspace, keeps_streamed: true })
    }

    fn reject(&self, launch: &Launch, index: usize, error: Error) -> Result<()> {
        if error.kind() == ErrorKind::Input { self.note(launch, index, &error) } else { Err(error) }
    }
}

impl Sweep {
    fn work_folder(&self) -> PathBuf {
        self.folder.join(".partial")
    }

    pub fn summary(&self) -> PathBuf {
        self.folder.join("summary.h5")
    }

    fn note(&self, launch: &Launch, index: usize, error: &Error) -> Result<()> {
        files::replace_with(&state::rejection(&self.point(index)?), &launch.folder.draft(), error.to_string())
    }

    /// What `--dry-run` prints. Not collective.
    pub fn describe(&self, machine: &Machine) -> Result<String> {
        let (alone, share) = (&Comm::solo(), &share::of(self)?);
        let planner = Planner { sweep: self, share, machine };
        let plan =
            plan::agree_on_inputs(alone, self, share).and_then(|inputs| planner.plan(alone, &inputs, Verify::Nothing));
        planner.describe(&plan.map_err(SharedError::into_inner)?.orders)
    }

    /// Removes the results that `--force` is to replace, so that none passes for a new one after a stop.
    fn remove_replaced(&self, plan: &Plan, listing: &Listing) -> Result<()> {
        for Rejected { point, cause } in &plan.rejected {
            require!(
                !listing.has(&self.point(*point)?.workspace.output),
                "--force cannot replace the result of {}, since that point cannot run: {cause}",
                self.grid.label(*point, usize::MAX)
            );
        }
        for order in plan.orders.iter().filter(|order| order.earlier.result.is_some()) {
            let output = self.point(order.point)?.workspace.output;
            std::fs::remove_file(&output).map_err(files::writing(&output))?;
        }
        files::sync_folder(&self.folder)
    }

    /// Clears away what the plan does not build on, and notes the points that cannot run.
    fn begin(&self, launch: &Launch, plan: &Plan) -> Result<()> {
        let listing = Listing::of(self)?;
        if self.existing == Existing::Replace {
            self.remove_replaced(plan, &listing)?;
        }
        if !plan.orders.is_empty() {
            folder::mark_unfinished(self);
        }
        for order in &plan.orders {
            let point = self.point(order.point)?;
            if listing.has(&point.workspace.folder) {
                order.earlier.tidy(&point.workspace)?;
            }
            if listing.has(&state::rejection(&point)) {
                std::fs::remove_file(state::rejection(&point)).ok();
            }
        }
        for &index in &plan.finished {
            let workspace = self.point(index)?.workspace;
            if listing.has(&workspace.folder) {
                workspace.clear()?;
            }
        }
        plan.rejected.iter().try_for_each(|rejected| self.note(launch, rejected.point, &rejected.cause))
    }

    fn outcome(&self, share: &[usize], was_stopped: bool) -> Result<Outcome> {
        let listing = Listing::of(self)?;
        let states = share.iter().map(|&index| Ok((index, listing.inspect(&self.point(index)?).0)));
        Ok(Outcome { states: states.collect::<Result<_>>()?, was_stopped, wrote_summary: false })
    }

    /// The summary reads more of a point than its state, and so may find it damaged.
    fn write_summary(&self, session: &Session, scratch: &Path, outcome: &mut Outcome) -> Result<()> {
        let statuses = summary::write(self, session, scratch)?;
        outcome.states.iter_mut().for_each(|(&index, state)| state.status.clone_from(&statuses[index]));
        outcome.wrote_summary = true;
        Ok(())
    }

    /// One of several shards summarises only if it is the last to finish, so that its work stays in
    /// proportion to its share.
    fn end(&self, launch: &Launch, mut outcome: Outcome) -> Result<Outcome> {
        if self.shard.count == 1 {
            self.write_summary(launch.session, &launch.folder.scratch, &mut outcome)?;
        } else if outcome.status() != INTERRUPTED && folder::mark_finished(self)? {
            self.write_summary(launch.session, &launch.folder.scratch, &mut outcome)?;
            folder::mark_summarised(self)?;
        }
        Ok(outcome)
    }

    /// Runs this shard. Collective.
    pub fn run(&self, session: &Session) -> Collective<Outcome> {
        let world = session.world;
        let check = || share::of(self).and_then(|share| summary::check_is_own(self).map(|()| share));
        let share = &world.agree(if world.is_root() { check() } else { Ok(Vec::new()) })?;
        let inputs = plan::agree_on_inputs(world, self, share)?;
        let claim = world.agree(world.is_root().then(|| folder::claim(self, session)).transpose())?;
        let folder = SharedFolder::agree(session, claim.as_ref(), &self.folder.display().to_string())?;
        world.agree(claim.as_ref().map_or(Ok(()), |claim| folder::adopt_study(self, claim)))?;
        let launch = Launch { session, folder, inputs };
        let verify = if self.existing == Existing::Resume { Verify::Everything } else { Verify::Unfinished };
        let plan = Planner { sweep: self, share, machine: &session.machine }.plan(world, &launch.inputs, verify)?;
        let orders = world.on_root(|| self.begin(&launch, &plan).map(|()| plan.orders))?;
        log::info!("{} of {} points to run", orders.len(), share.len());
        let was_stopped = !launch.execute(self, orders)?;
        world.on_root(|| self.end(&launch, self.outcome(share, was_stopped)?))
    }

    /// Summarises the whole grid as it stands, and runs nothing. Not collective.
    pub fn summarise(&self, session: &Session) -> Result<Outcome> {
        let share = share::of(self)?;
        summary::check_is_own(self)?;
        std::fs::create_dir_all(&self.folder).map_err(files::writing(&self.folder))?;
        // The claim is this launch's alone, and serves only to give it a place for its drafts.
        let own = self.work_folder().join(format!("summary-{}", session.id));
        let claim = Claim::take(&own, &session.id, &self.summary().display().to_string())?;
        let mut outcome = self.outcome(&share, false)?;
        self.write_summary(session, claim.scratch(), &mut outcome)?;
        Ok(outcome)
    }
}
