//! One launch of a sweep: its plan, its points and its summary.

use super::plan::{RejectedPoint, SweepPlan};
use super::state::{FolderListing, PointState};
use super::study::{Sweep, rejection};
use super::{extension, folder, share, summary};
use crate::error::{Collective, Result, require};
use crate::runner::point::{Existing, Points};
use crate::runner::session::Session;
use crate::runner::stage::Runner;
use crate::store::{Claim, SharedClaim, Status, Verify, files};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// How a launch has left its shard's points.
#[derive(Serialize, Deserialize)]
pub struct SweepOutcome {
    pub status: Status,
    /// By their place in the grid. `None` if the launch has written the summary, which tells them.
    pub states: Option<BTreeMap<usize, PointState>>,
}

impl Sweep {
    /// Removes the results that `--force` is to replace, so that none passes for a new one after a stop.
    fn remove_replaced(&self, plan: &SweepPlan, listing: &FolderListing) -> Result<()> {
        for RejectedPoint { point, cause } in &plan.rejected {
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
    fn begin(&self, plan: &SweepPlan, draft: &Path) -> Result<()> {
        let listing = FolderListing::of(self)?;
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
        plan.rejected.iter().try_for_each(|rejected| self.note_rejection(rejected.point, &rejected.cause, draft))
    }

    /// The summary reads more of a point than its state, and so may find it damaged.
    fn write_summary(&self, session: &Session, scratch: &Path, share: &[usize]) -> Result<SweepOutcome> {
        let statuses = summary::write(self, session, scratch)?;
        Ok(SweepOutcome { status: Status::overall(share.iter().map(|&index| statuses[index])), states: None })
    }

    /// One of several shards summarises only if it is the last to finish, so that its work stays in
    /// proportion to its share.
    fn end_shard(&self, session: &Session, scratch: &Path, share: &[usize], was_stopped: bool) -> Result<SweepOutcome> {
        let (listing, mut states) = (FolderListing::of(self)?, BTreeMap::new());
        for &index in share {
            states.insert(index, listing.inspect(&self.point(index)?).0);
        }
        let status = Status::overall(states.values().map(|state| state.status));
        if was_stopped || status == Status::Interrupted || !folder::mark_finished(self)? {
            return Ok(SweepOutcome { status, states: Some(states) });
        }
        let outcome = self.write_summary(session, scratch, share)?;
        folder::mark_summarised(self)?;
        Ok(outcome)
    }

    /// Runs this shard. Collective.
    pub fn run(&self, session: &Session) -> Collective<SweepOutcome> {
        let world = session.world;
        let check = || share::of(self).and_then(|share| summary::check_is_own(self).map(|()| share));
        let share = &world.agree(if world.is_root() { check() } else { Ok(Vec::new()) })?;
        let inputs = self.agree_on_inputs(world, share)?;
        let claim = world.agree(world.is_root().then(|| folder::claim(self, session)).transpose())?;
        let claim = SharedClaim::agree(world, session.placement.node, claim, &self.folder)?;
        world.on_root(|| folder::adopt_study(self, &claim.scratch))?;
        let verify = if self.existing == Existing::Resume { Verify::Everything } else { Verify::Unfinished };
        let renamed = world.agree(world.is_root().then(|| extension::rename_points(self, share)).transpose())?;
        let runner = Runner { session, points: self, claim, inputs };
        let plan = self
            .plan(world, &session.machine, share, &runner.inputs, verify)
            .and_then(|plan| world.on_root(|| runner.check_disk(&plan.assignments)).map(|()| plan))
            .inspect_err(|_| renamed.iter().for_each(extension::Renamed::undo))?;
        let assignments = world.on_root(|| self.begin(&plan, &runner.claim.draft()).map(|()| plan.assignments))?;
        log::info!("{} of {} points to run", assignments.len(), share.len());
        let was_stopped = !runner.run(assignments)?;
        let outcome = world.on_root(|| match self.shard.count {
            1 => self.write_summary(session, &runner.claim.scratch, share),
            _ => self.end_shard(session, &runner.claim.scratch, share, was_stopped),
        })?;
        // A damaged point's state does not show that a request to stop left its work undone.
        Ok(if was_stopped { SweepOutcome { status: Status::Interrupted, ..outcome } } else { outcome })
    }

    /// Summarises the whole grid as it stands, and runs nothing. Not collective.
    pub fn summarise(&self, session: &Session) -> Result<SweepOutcome> {
        let share = share::of(self)?;
        summary::check_is_own(self)?;
        std::fs::create_dir_all(&self.folder).map_err(files::writing(&self.folder))?;
        if let Some(samples) = folder::more_samples_before(self) {
            let listing = FolderListing::of(self)?;
            require!(
                share.iter().any(|&index| self.point(index).is_ok_and(|point| listing.has(&point.workspace.output))),
                "the points in {} have {samples} samples; give --samples {samples} to summarise them",
                self.folder.display()
            );
        }
        // The claim is this launch's alone, and serves only to give it a place for its drafts.
        let own = self.work_folder().join(format!("summary-{}", session.id));
        let claim = Claim::take(&own, &session.id, &self.summary().display().to_string())?;
        self.write_summary(session, &claim.scratch, &share)
    }
}
