//! One launch of a sweep: its plan, its points and its summary.

use super::plan::{self, Plan, Planner, Rejected};
use super::state::{Listing, State};
use super::study::{Sweep, rejection};
use super::{folder, share, summary};
use crate::error::{Collective, Result, SharedError, require};
use crate::parallel::Comm;
use crate::runner::launch::{Existing, Launch, Points};
use crate::runner::session::{Machine, Session};
use crate::runner::stage;
use crate::store::claim::Claim;
use crate::store::files;
use crate::store::shared_folder::SharedFolder;
use crate::store::status::Status;
use crate::store::survey::Verify;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// How a launch has left the sweep.
#[derive(Serialize, Deserialize)]
pub struct SweepOutcome {
    /// Of this shard's points, by their place in the grid.
    pub states: BTreeMap<usize, State>,
    /// Whether a request to stop left work undone, which a damaged point's state does not show.
    pub was_stopped: bool,
    pub wrote_summary: bool,
}

impl SweepOutcome {
    pub fn status(&self) -> Status {
        let statuses = self.states.values().map(|state| state.status);
        if self.was_stopped { Status::Interrupted } else { Status::overall(statuses) }
    }
}

impl Sweep {
    /// What `--dry-run` prints. Not collective.
    pub fn describe(&self, machine: &Machine) -> Result<String> {
        let (alone, share) = (&Comm::solo(), &share::of(self)?);
        let planner = Planner { sweep: self, share, machine };
        let plan =
            plan::agree_on_inputs(alone, self, share).and_then(|inputs| planner.plan(alone, &inputs, Verify::Nothing));
        planner.describe(&plan.map_err(SharedError::into_inner)?.assignments)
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
        for assignment in plan.assignments.iter().filter(|assignment| assignment.earlier.result.is_some()) {
            let output = self.point(assignment.point)?.workspace.output;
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
        if !plan.assignments.is_empty() {
            folder::mark_unfinished(self);
        }
        for assignment in &plan.assignments {
            let point = self.point(assignment.point)?;
            if listing.has(&point.workspace.folder) {
                assignment.earlier.tidy(&point.workspace)?;
            }
            if listing.has(&rejection(&point)) {
                std::fs::remove_file(rejection(&point)).ok();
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

    fn outcome(&self, share: &[usize], was_stopped: bool) -> Result<SweepOutcome> {
        let listing = Listing::of(self)?;
        let states = share.iter().map(|&index| Ok((index, listing.inspect(&self.point(index)?).0)));
        Ok(SweepOutcome { states: states.collect::<Result<_>>()?, was_stopped, wrote_summary: false })
    }

    /// The summary reads more of a point than its state, and so may find it damaged.
    fn write_summary(&self, session: &Session, scratch: &Path, outcome: &mut SweepOutcome) -> Result<()> {
        let statuses = summary::write(self, session, scratch)?;
        outcome.states.iter_mut().for_each(|(&index, state)| state.status = statuses[index]);
        outcome.wrote_summary = true;
        Ok(())
    }

    /// One of several shards summarises only if it is the last to finish, so that its work stays in
    /// proportion to its share.
    fn end(&self, launch: &Launch, mut outcome: SweepOutcome) -> Result<SweepOutcome> {
        if self.shard.count == 1 {
            self.write_summary(launch.session, &launch.folder.scratch, &mut outcome)?;
        } else if outcome.status() != Status::Interrupted && folder::mark_finished(self)? {
            self.write_summary(launch.session, &launch.folder.scratch, &mut outcome)?;
            folder::mark_summarised(self)?;
        }
        Ok(outcome)
    }

    /// Runs this shard. Collective.
    pub fn run(&self, session: &Session) -> Collective<SweepOutcome> {
        let world = session.world;
        let check = || share::of(self).and_then(|share| summary::check_is_own(self).map(|()| share));
        let share = &world.agree(if world.is_root() { check() } else { Ok(Vec::new()) })?;
        let inputs = plan::agree_on_inputs(world, self, share)?;
        let claim = world.agree(world.is_root().then(|| folder::claim(self, session)).transpose())?;
        let folder =
            SharedFolder::agree(world, session.placement.node, claim.as_ref(), &self.folder.display().to_string())?;
        world.agree(claim.as_ref().map_or(Ok(()), |claim| folder::adopt_study(self, claim)))?;
        let launch = Launch { session, folder, inputs };
        let verify = if self.existing == Existing::Resume { Verify::Everything } else { Verify::Unfinished };
        let plan = Planner { sweep: self, share, machine: &session.machine }.plan(world, &launch.inputs, verify)?;
        let assignments = world.on_root(|| self.begin(&launch, &plan).map(|()| plan.assignments))?;
        log::info!("{} of {} points to run", assignments.len(), share.len());
        let was_stopped = !stage::run_all(&launch, self, assignments)?;
        world.on_root(|| self.end(&launch, self.outcome(share, was_stopped)?))
    }

    /// Summarises the whole grid as it stands, and runs nothing. Not collective.
    pub fn summarise(&self, session: &Session) -> Result<SweepOutcome> {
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
