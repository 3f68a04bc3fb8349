//! Runs assignments in stages, each with the ranks grouped in one way.

use super::launch::{Launch, Points};
use super::plan::Grouping;
use super::queue::Queue;
use super::session;
use super::tasks::{self, Assignment, Task};
use super::worker::{Unpublished, Worker};
use crate::error::{Collective, Result, SharedError};
use crate::parallel::Comm;
use crate::progress::Progress;
use crate::store::publish::Publication;
use crate::store::workspace::LaunchFiles;
use std::collections::{BTreeMap, BTreeSet};

/// Runs the assignments, the dearest first. Returns false if a request to stop left some undone. Collective.
pub fn run_all(launch: &Launch, points: &dyn Points, mut assignments: Vec<Assignment>) -> Collective<bool> {
    let world = launch.session.world;
    assignments.sort_by(|a, b| b.grouping.cmp(&a.grouping).then(b.seconds.total_cmp(&a.seconds)));
    for (number, assignments) in assignments.chunk_by(|a, b| a.grouping == b.grouping).enumerate() {
        if number > 0 && world.any(launch.session.should_stop()) {
            return Ok(false);
        }
        let outcome = Stage { launch, points, number, assignments }.run();
        if !matches!(outcome, Ok(true)) {
            // A lost claim shows as all kinds of errors, and is the one to report.
            world.on_root(|| launch.folder.check_claim())?;
            return outcome;
        }
    }
    Ok(true)
}

/// The assignments that have one grouping.
struct Stage<'a> {
    launch: &'a Launch<'a>,
    points: &'a dyn Points,
    number: usize,
    assignments: &'a [Assignment],
}

/// A group of ranks on its way through the tasks.
struct Group<'a> {
    ranks: &'a Comm,
    /// Only the group's root takes from it.
    queue: Queue,
    /// Whether this group, and whether all that work in this stage, are on one writing node.
    is_one_node: bool,
    stage_is_one_node: bool,
    /// The assignment that it last entered, with no worker if the point was rejected.
    assignment: Option<usize>,
    worker: Option<Worker<'a>>,
    /// Each assignment that it has entered, and has neither published nor rejected.
    unpublished: BTreeMap<usize, Unpublished>,
    /// The assignments with several tasks that it has published or rejected.
    settled: Vec<usize>,
    completed_tasks: usize,
    progress: Progress,
}

impl Stage<'_> {
    fn grouping(&self) -> Grouping {
        self.assignments[0].grouping
    }

    /// Returns false if a request to stop left tasks undone. Collective over all ranks.
    fn run(&self) -> Collective<bool> {
        let Launch { session, folder, .. } = self.launch;
        let (world, Grouping { size, groups, .. }) = (session.world, self.grouping());
        let samples = self.assignments.iter().map(Assignment::samples).sum();
        if size * groups < world.size() && samples > 0 {
            let idle = world.size() - size * groups;
            log::info!("{idle} of {} ranks stay idle: there is work and memory for {groups} × {size}", world.size());
        }
        // The idle ranks form one more group, which takes no task.
        let number = self.grouping().group_of(session.placement, &session.machine).unwrap_or(groups);
        let (ranks, is_working) = (world.split(number), number < groups);
        let mut group = Group {
            ranks: &ranks,
            queue: Queue::new(&folder.scratch, self.number, number, groups),
            is_one_node: folder.is_one_writing_node(&ranks),
            stage_is_one_node: folder.is_one_writing_node(&world.split(is_working.into())),
            assignment: None,
            worker: None,
            unpublished: BTreeMap::new(),
            settled: Vec::new(),
            completed_tasks: 0,
            progress: Progress::new("samples", samples),
        };
        world.on_root(|| group.queue.create())?;
        let tasks = tasks::cut(self.assignments, groups);
        let worked = if is_working { self.work(&mut group, &tasks) } else { Ok(()) };
        if worked.is_err() && ranks.is_root() {
            group.queue.close();
        }
        world.agree(worked.map_err(SharedError::into_inner))?;
        let completed = world.sum(if ranks.is_root() { group.completed_tasks as f64 } else { 0.0 });
        let is_complete = completed as usize == tasks.len();
        self.publish_the_rest(&group, is_complete)?;
        group.queue.clean_up();
        world.barrier();
        Ok(is_complete)
    }

    /// Takes tasks until there are none or it has to stop. Collective over the group.
    fn work<'b>(&'b self, group: &mut Group<'b>, tasks: &[Task]) -> Collective<()> {
        let ranks = group.ranks;
        while let Some(number) = ranks.on_root(|| group.queue.take(tasks.len()))? {
            let task = &tasks[number];
            let completed = self.perform(group, task).or_else(|error| {
                group.worker = None;
                group.settle(task);
                let point = self.assignments[task.assignment].point;
                ranks.on_root(|| self.points.reject(self.launch, point, error.into_inner())).map(|()| true)
            })?;
            group.completed_tasks += usize::from(completed);
            if !completed || group.has_to_stop(self.launch.session.should_stop()) {
                break;
            }
        }
        Ok(())
    }

    /// Returns false if it had to stop before the task's end. Collective over the group.
    fn perform<'b>(&'b self, group: &mut Group<'b>, task: &Task) -> Collective<bool> {
        let assignment = &self.assignments[task.assignment];
        if group.assignment.replace(task.assignment) != Some(task.assignment) {
            // The last point's memory is freed before the next one takes its own.
            group.worker = None;
            let in_place = if task.siblings == 1 { group.is_one_node } else { group.stage_is_one_node };
            let point = group.ranks.agree(self.points.point(assignment.point))?;
            let (worker, result) = Worker::enter(self.launch, group.ranks, point, &assignment.earlier, in_place)?;
            group.worker = Some(worker);
            group.unpublished.insert(task.assignment, result);
        }
        let Some(mut worker) = group.worker.take() else { return Ok(true) };
        let completed = self.run_samples(group, &mut worker, task);
        // After an error too, the samples before it are worth keeping.
        let committed = worker.commit();
        let completed = completed.and_then(|completed| committed.map(|()| completed))?;
        // A lone assignment is published when the stage ends, by the root, which then sees the file at once.
        if completed && self.assignments.len() > 1 && group.ranks.on_root(|| group.queue.is_last_done(task))? {
            let result = &group.unpublished[&task.assignment];
            group.ranks.on_root(|| self.publish(assignment, result, true))?;
            group.settle(task);
        }
        group.worker = Some(worker);
        Ok(completed)
    }

    /// Collective over the group.
    fn run_samples(&self, group: &mut Group, worker: &mut Worker, task: &Task) -> Collective<bool> {
        for (done, index) in task.samples.clone().enumerate() {
            // However short the time budget, a launch gets a sample done.
            if group.has_to_stop(if done == 0 { session::signalled() } else { self.launch.session.should_stop() }) {
                return Ok(false);
            }
            worker.sample(index)?;
            // The other groups are taken to keep pace with this one.
            group.progress.reach(task.samples_before + (done + 1) * self.grouping().groups);
        }
        Ok(true)
    }

    /// Of the groups that entered an assignment which is still unpublished, the first writes its result,
    /// whole or interrupted. Collective over all ranks.
    fn publish_the_rest(&self, group: &Group, is_complete: bool) -> Collective<()> {
        let world = self.launch.session.world;
        let report =
            group.ranks.is_root().then(|| (group.unpublished.keys().copied().collect(), group.settled.clone()));
        let reports: Vec<(Vec<usize>, Vec<usize>)> = world.gather(report.unwrap_or_default());
        let publishers = world.share(0, || {
            let settled: BTreeSet<_> = reports.iter().flat_map(|(_, settled)| settled).collect();
            let mut first_rank_of_assignment = BTreeMap::new();
            for (rank, (unpublished, _)) in reports.iter().enumerate() {
                for assignment in unpublished.iter().filter(|assignment| !settled.contains(assignment)) {
                    first_rank_of_assignment.entry(*assignment).or_insert(rank);
                }
            }
            first_rank_of_assignment
        });
        let publish =
            |(index, result): (&usize, &Unpublished)| self.publish(&self.assignments[*index], result, is_complete);
        let mut own =
            group.unpublished.iter().filter(|(assignment, _)| publishers.get(assignment) == Some(&world.rank()));
        world.agree(own.try_for_each(publish))
    }

    /// Not collective.
    fn publish(&self, assignment: &Assignment, result: &Unpublished, all_have_run: bool) -> Result<()> {
        let point = self.points.point(assignment.point)?;
        let session = self.launch.session;
        let publication = Publication {
            launch: LaunchFiles::of(&session.id),
            folder: &self.launch.folder,
            workspace: &point.workspace,
            earlier: &assignment.earlier,
            identity: point.request(&self.launch.inputs)?.identity(),
            write_provenance: &|writer, status, config| {
                session.write_provenance(writer, point.spec.kind().name, status, config)
            },
            summarise: &|samples| point.spec.summarise(samples),
            theory: &result.theory,
            arrays: &result.arrays,
            samples: result.samples,
            group_size: assignment.grouping.size,
        };
        publication.publish(all_have_run)
    }
}

impl Group<'_> {
    /// Notes that the task's assignment needs no publishing any more.
    fn settle(&mut self, task: &Task) {
        self.unpublished.remove(&task.assignment);
        self.settled.extend((task.siblings > 1).then_some(task.assignment));
    }

    /// Whether one of its ranks `is_asked` to stop, or another group has stopped. Collective.
    fn has_to_stop(&mut self, is_asked: bool) -> bool {
        let stops = self.ranks.any(is_asked || (self.ranks.is_root() && self.queue.is_closed()));
        if stops && self.ranks.is_root() {
            self.queue.close();
        }
        stops
    }
}
