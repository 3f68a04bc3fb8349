//! Which of a shard's points have work left, and on what groups of ranks.

use super::state::Listing;
use super::study::Sweep;
use crate::error::{Collective, Error, ErrorKind, Result};
use crate::parallel::Comm;
use crate::runner::earlier::{self, Begun};
use crate::runner::launch::{Existing, Points};
use crate::runner::plan::{self, Backlog, Workload};
use crate::runner::session::Machine;
use crate::runner::tasks::Assignment;
use crate::store::files::Stamp;
use crate::store::inputs::Fingerprints;
use crate::store::ranges;
use crate::store::survey::{EarlierWork, Verify};
use std::collections::BTreeSet;

/// A point that cannot run.
pub struct Rejected {
    pub point: usize,
    pub cause: Error,
}

/// Empty on every rank but the root.
#[derive(Default)]
pub struct Plan {
    pub assignments: Vec<Assignment>,
    pub rejected: Vec<Rejected>,
    /// The points whose results are there and whole.
    pub finished: Vec<usize>,
}

pub struct Planner<'a> {
    pub sweep: &'a Sweep,
    /// The shard's points on the root, and none elsewhere.
    pub share: &'a [usize],
    pub machine: &'a Machine,
}

/// The fingerprints of the input files of the root's `share`. Collective.
pub fn agree_on_inputs(world: &Comm, sweep: &Sweep, share: &[usize]) -> Collective<Fingerprints> {
    let names = world.on_root(|| {
        let mut names = BTreeSet::new();
        for &index in share {
            names.extend(sweep.point(index)?.spec.inputs().into_iter().map(|input| input.name));
        }
        Ok(Vec::from_iter(names))
    })?;
    Fingerprints::agree(world, &names)
}

/// The points that can run.
#[derive(Default)]
struct Valid {
    untouched: Vec<usize>,
    begun: Vec<Begun>,
}

impl Planner<'_> {
    /// It changes no file. Collective.
    pub fn plan(&self, world: &Comm, inputs: &Fingerprints, verify: Verify) -> Collective<Plan> {
        let mut plan = Plan::default();
        let valid = world.agree(if world.is_root() { self.find(&mut plan) } else { Ok(Valid::default()) })?;
        let is_forced = self.sweep.existing == Existing::Replace;
        let afresh = |point: usize, result: Option<Stamp>| (point, EarlierWork { kept: Vec::new(), result, is_forced });
        let mut open: Vec<_> = valid.untouched.into_iter().map(|point| afresh(point, None)).collect();
        if is_forced {
            open.extend(valid.begun.iter().map(|begun| afresh(begun.point, begun.result)));
        } else {
            for (begun, earlier) in
                valid.begun.iter().zip(earlier::survey(world, self.sweep, inputs, &valid.begun, verify)?)
            {
                match earlier {
                    Some(earlier) => open.push((begun.point, earlier)),
                    None => plan.finished.push(begun.point),
                }
            }
        }
        // Among points of equal cost those that are begun come first, so that few are unfinished at a time.
        open.sort_by_key(|(point, earlier)| (earlier.kept.is_empty(), *point));
        world.agree(self.assignment(open, &mut plan))?;
        if let Some(Rejected { point, cause }) = plan.rejected.first() {
            let label = self.sweep.grid.label(*point, usize::MAX);
            log::warn!("{} of the points cannot run; the first is {label}: {cause}", plan.rejected.len());
        }
        Ok(plan)
    }

    fn work(&self, index: usize) -> Result<Workload> {
        Workload::of(&*self.sweep.point(index)?.spec)
    }

    /// Looks for the points that can run, and rejects the others.
    fn find(&self, plan: &mut Plan) -> Result<Valid> {
        let (listing, mut valid) = (Listing::of(self.sweep)?, Valid::default());
        for &index in self.share {
            let point = self.sweep.point(index)?;
            if let Err(cause) = Workload::of(&*point.spec).and_then(|work| point.arrays(&work)) {
                plan.rejected.push(Rejected { point: index, cause });
                continue;
            }
            let output = &point.workspace.output;
            let result = listing.has(output).then(|| Stamp::of(output)).flatten();
            if result.is_some() || listing.has(&point.workspace.folder) {
                valid.begun.push(Begun { point: index, result });
            } else {
                valid.untouched.push(index);
            }
        }
        Ok(valid)
    }

    /// Chooses the groups for the points with work left.
    fn assignment(&self, open: Vec<(usize, EarlierWork)>, plan: &mut Plan) -> Result<()> {
        let mut backlog = Backlog::default();
        for (point, earlier) in &open {
            let work = self.work(*point)?;
            backlog.add(&work, ranges::count(&earlier.waiting(work.samples)));
        }
        for (point, earlier) in open {
            let work = self.work(point)?;
            let (waiting, seconds) = (earlier.waiting(work.samples), work.seconds(1, 1));
            match plan::choose(&work, &backlog, self.machine, self.sweep.group_size) {
                Ok(grouping) => plan.assignments.push(Assignment { point, earlier, waiting, grouping, seconds }),
                Err(cause) if cause.kind() == ErrorKind::System => plan.rejected.push(Rejected { point, cause }),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// What `--dry-run` prints.
    pub fn describe(&self, assignments: &[Assignment]) -> Result<String> {
        let (mut memory, mut flops, mut disk) = (0.0f64, 0.0, 0.0);
        for assignment in assignments {
            let work = self.work(assignment.point)?;
            let cost = work.cost(assignment.grouping.size);
            memory = memory.max(cost.memory);
            flops += cost.flops * assignment.samples() as f64;
            disk += work.streamed_bytes();
        }
        Ok(format!(
            "points:           {} to run, of {}\n\
             memory per rank:  {} at most\n\
             work:             {flops:.3e} flops\n\
             large arrays:     {} on disk\n",
            assignments.len(),
            self.share.len(),
            plan::bytes(memory),
            plan::bytes(disk)
        ))
    }
}
