//! Which of a shard's points have work left, and on what groups of ranks.

use super::share;
use super::state::FolderListing;
use super::study::Sweep;
use crate::error::{Collective, Error, ErrorKind, Result, SharedError};
use crate::parallel::Comm;
use crate::runner::allocation::Workloads;
use crate::runner::earlier::{self, OpenPoint};
use crate::runner::forecast::{Forecast, Load};
use crate::runner::job::Spec;
use crate::runner::pilot::Pilot;
use crate::runner::plan::{self, Backlog, Workload};
use crate::runner::point::{Existing, Points};
use crate::runner::session::Machine;
use crate::runner::tasks::Assignment;
use crate::store::{EarlierWork, FileStamp, Fingerprints, Verify, ranges};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

/// A point that cannot run.
pub struct RejectedPoint {
    pub point: usize,
    pub cause: Error,
}

/// Empty on every rank but the root.
#[derive(Default)]
pub struct SweepPlan {
    pub assignments: Vec<Assignment>,
    pub rejected: Vec<RejectedPoint>,
    /// The points whose results are there and whole.
    pub finished: Vec<usize>,
}

/// `share` is the shard's points on the root, and none elsewhere.
impl Sweep {
    /// The fingerprints of the points' input files. Collective.
    pub fn agree_on_inputs(&self, world: &Comm, share: &[usize]) -> Collective<Fingerprints> {
        let names = world.on_root(|| {
            let mut names = BTreeSet::new();
            for &index in share {
                names.extend(self.point(index)?.spec.inputs().into_iter().map(|input| input.name));
            }
            Ok(Vec::from_iter(names))
        })?;
        Fingerprints::agree(world, &names)
    }

    /// It changes no file. Collective.
    pub fn plan(
        &self,
        world: &Comm,
        machine: &Machine,
        share: &[usize],
        inputs: &Fingerprints,
        verify: Verify,
    ) -> Collective<SweepPlan> {
        let (mut plan, mut open) = (SweepPlan::default(), Vec::new());
        let begun = world.on_root(|| self.sort_out(share, &mut open, &mut plan))?;
        for (OpenPoint { point, .. }, earlier) in
            begun.iter().zip(earlier::survey(world, self, inputs, &begun, verify)?)
        {
            match earlier {
                Some(earlier) => open.push(OpenPoint { point: *point, earlier }),
                None => plan.finished.push(*point),
            }
        }
        world.agree(self.assign(open, machine, &mut plan))?;
        if let Some(RejectedPoint { point, cause }) = plan.rejected.first() {
            let label = self.grid.label(*point, usize::MAX);
            log::warn!("{} of the points cannot run; the first is {label}: {cause}", plan.rejected.len());
        }
        Ok(plan)
    }

    fn workload(&self, index: usize) -> Result<Workload> {
        Workload::of(&*self.point(index)?.spec)
    }

    /// Rejects the points that cannot run, adds those that start afresh to the `open` ones, and returns the others.
    fn sort_out(&self, share: &[usize], open: &mut Vec<OpenPoint>, plan: &mut SweepPlan) -> Result<Vec<OpenPoint>> {
        let (listing, mut begun) = (FolderListing::of(self)?, Vec::new());
        let is_forced = self.existing == Existing::Replace;
        for &index in share {
            let point = self.point(index)?;
            if let Err(cause) = Workload::of(&*point.spec).and_then(|work| point.arrays(&work)) {
                plan.rejected.push(RejectedPoint { point: index, cause });
                continue;
            }
            let output = &point.workspace.output;
            let result = listing.has(output).then(|| FileStamp::of(output)).flatten();
            let found =
                OpenPoint { point: index, earlier: EarlierWork { result, is_forced, ..EarlierWork::default() } };
            let is_begun = result.is_some() || listing.has(&point.workspace.folder);
            if is_begun && !is_forced { begun.push(found) } else { open.push(found) }
        }
        Ok(begun)
    }

    /// Chooses the groups for the points with work left.
    fn assign(&self, mut open: Vec<OpenPoint>, machine: &Machine, plan: &mut SweepPlan) -> Result<()> {
        // Among points of equal cost those that are begun come first, so that few are unfinished at a time.
        open.sort_by_key(|open| (open.earlier.kept.is_empty() && open.earlier.checkpointed.is_empty(), open.point));
        let mut backlog = Backlog::default();
        for OpenPoint { point, earlier } in &open {
            let work = self.workload(*point)?;
            backlog.add(&work, ranges::count(&earlier.waiting(work.samples)));
        }
        for OpenPoint { point, earlier } in open {
            let work = self.workload(point)?;
            let (waiting, seconds) = (earlier.waiting(work.samples), work.serial_seconds());
            match plan::choose(&work, &backlog, machine, self.group_size) {
                Ok(grouping) => plan.assignments.push(Assignment { point, earlier, waiting, grouping, seconds }),
                Err(cause) if cause.kind() == ErrorKind::System => plan.rejected.push(RejectedPoint { point, cause }),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The plan that a launch on this `machine` would make. Not collective.
    fn plan_alone(&self, machine: &Machine, share: &[usize]) -> Result<SweepPlan> {
        let alone = &Comm::solo();
        let inputs = self.agree_on_inputs(alone, share);
        inputs
            .and_then(|inputs| self.plan(alone, machine, share, &inputs, Verify::Nothing))
            .map_err(SharedError::into_inner)
    }

    /// The dearest of the shard's points that can run, and the work of all of them. Not collective.
    pub fn dearest_point(&self) -> Result<(Rc<dyn Spec>, Workloads)> {
        let (mut backlog, mut seconds, mut dearest) =
            (Backlog::default(), 0.0, Err(Error::input("this shard has no points")));
        let mut largest: Option<Workload> = None;
        for index in share::of(self)? {
            match self.workload(index) {
                Ok(work) => {
                    backlog.add(&work, work.samples);
                    if work.serial_seconds() > seconds {
                        (seconds, dearest) = (work.serial_seconds(), Ok(index));
                    }
                    if largest.as_ref().is_none_or(|largest| work.cost(1).memory > largest.cost(1).memory) {
                        largest = Some(work);
                    }
                }
                Err(error) => dearest = dearest.or(Err(error)),
            }
        }
        let spec = self.point(dearest?)?.spec;
        let dearest = Workload::of(&*spec)?;
        Ok((spec, Workloads { dearest, largest, backlog }))
    }

    /// For the points with work left, whose nominal times are off by the factor `pace`. Refuses if one does
    /// not fit. Not collective.
    pub fn forecast(
        &self,
        machine: &Machine,
        pace: f64,
        pilot: Option<&Pilot>,
        checkpoint_every: Option<Duration>,
    ) -> Result<Forecast> {
        let plan = self.plan_alone(machine, &share::of(self)?)?;
        if let Some(RejectedPoint { point, cause }) =
            plan.rejected.iter().find(|point| point.cause.kind() == ErrorKind::System)
        {
            return Err(cause.clone().at(self.grid.label(*point, usize::MAX)));
        }
        let (mut forecast, mut longest) = (Forecast::default(), 0.0f64);
        for assignment in &plan.assignments {
            let (work, grouping, samples) =
                (&self.workload(assignment.point)?, assignment.grouping, assignment.samples());
            let sample_seconds = pace * work.seconds(grouping.size, machine.threads);
            let rounds = samples.max(1) as f64 / grouping.groups as f64;
            forecast.add(Load { work, grouping, samples, rounds, sample_seconds, pilot }, machine, checkpoint_every);
            longest = longest.max(sample_seconds);
        }
        Ok(Forecast { computing_seconds: forecast.computing_seconds.max(longest), ..forecast })
    }

    /// What `--dry-run` prints, unless it plans for an allocation. Not collective.
    pub fn describe(&self, machine: &Machine) -> Result<String> {
        let share = &share::of(self)?;
        let assignments = &self.plan_alone(machine, share)?.assignments;
        let (mut memory, mut flops, mut disk) = (0.0f64, 0.0, 0.0);
        for assignment in assignments {
            let work = self.workload(assignment.point)?;
            let cost = work.cost(assignment.grouping.size);
            memory = memory.max(cost.memory);
            flops += work.job.theory_flops() + cost.flops * assignment.samples() as f64;
            disk += work.streamed_bytes();
        }
        Ok(format!(
            "points:           {} to run, of {}\n\
             memory per rank:  {} at most\n\
             work:             {flops:.3e} flops\n\
             large arrays:     {} on disk\n",
            assignments.len(),
            share.len(),
            plan::bytes(memory),
            plan::bytes(disk)
        ))
    }
}
