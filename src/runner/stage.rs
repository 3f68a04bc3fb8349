//! Runs assignments in stages, each with the ranks grouped in one way.

use super::assessment;
use super::job::{Prepared, Spec};
use super::plan::{self, Grouping, Workload};
use super::point::Points;
use super::queue::Queue;
use super::session::Session;
use super::tasks::{self, Assignment, Task};
use super::worker::Worker;
use crate::error::{Collective, Error, Result, SharedError};
use crate::parallel::Comm;
use crate::progress::{self, Progress};
use crate::quantity::Record;
use crate::store::{Fingerprints, LaunchFiles, Publication, Recorder, Remarks, RequestedRun, SharedClaim, files};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// Some points, on whose output folder and inputs the ranks have agreed.
pub struct Runner<'a> {
    pub session: &'a Session<'a>,
    pub points: &'a dyn Points,
    pub claim: SharedClaim,
    pub inputs: Fingerprints,
}

impl Runner<'_> {
    /// Refuses `--checkpoint-every` if the disk has no room for the checkpoints of these assignments. Without
    /// that flag a run may never need one, so it only gets a warning. Not collective.
    pub fn check_disk(&self, assignments: &[Assignment]) -> Result<()> {
        let Session { machine, checkpoint_every, .. } = self.session;
        let (mut needed, mut room) = (0.0f64, files::free_bytes(&self.claim.scratch).unwrap_or(f64::INFINITY));
        let mut has_unsaveable_samples = false;
        for Assignment { point, earlier, grouping, .. } in assignments.iter().filter(|waiting| waiting.samples() > 0) {
            let point = self.points.point(*point)?;
            let work = Workload::of(&*point.spec)?;
            needed = needed.max(work.checkpoint_disk(*grouping, machine.threads, *checkpoint_every));
            has_unsaveable_samples |= work.cost(grouping.size).checkpoint.is_none();
            if earlier.is_forced || !earlier.checkpointed.is_empty() {
                room += point.workspace.checkpoint_bytes()? as f64;
            }
        }
        if needed == 0.0 && checkpoint_every.is_some() && has_unsaveable_samples {
            log::warn!("--checkpoint-every has no effect, since samples of this kind save no checkpoints");
        }
        let shortage = || {
            format!("the checkpoints need {} of disk, and there is room for {}", plan::bytes(needed), plan::bytes(room))
        };
        if needed > room && checkpoint_every.is_some() {
            return Err(Error::system(shortage())
                .with_advice("give -o a place on a larger disk, or leave out --checkpoint-every"));
        } else if needed > room {
            log::warn!("{}, so a stop may lose the sample that is running", shortage());
        }
        Ok(())
    }

    /// Runs the assignments, the dearest first. Returns false if a request to stop left some undone. Collective.
    pub fn run(&self, mut assignments: Vec<Assignment>) -> Collective<bool> {
        let world = self.session.world;
        assignments.sort_by(|a, b| b.grouping.cmp(&a.grouping).then(b.seconds.total_cmp(&a.seconds)));
        for (stage, assignments) in assignments.chunk_by(|a, b| a.grouping == b.grouping).enumerate() {
            if stage > 0 && world.any(self.session.should_stop()) {
                return Ok(false);
            }
            let outcome = self.run_stage(stage, assignments);
            if !matches!(outcome, Ok(true)) {
                // A lost claim shows as all kinds of errors, and is the one to report.
                world.on_root(|| self.claim.check())?;
                return outcome;
            }
        }
        Ok(true)
    }

    /// As [`Self::run`], for assignments that have one grouping.
    fn run_stage(&self, stage: usize, assignments: &[Assignment]) -> Collective<bool> {
        let Self { session, claim, .. } = self;
        let (world, grouping @ Grouping { size, groups, .. }) = (session.world, assignments[0].grouping);
        let samples = assignments.iter().map(Assignment::samples).sum();
        if size * groups < world.size() && samples > 0 {
            let idle = world.size() - size * groups;
            log::info!("{idle} of {} ranks stay idle: there is work and memory for {groups} × {size}", world.size());
        }
        // The idle ranks form one more group, which takes no task.
        let number = grouping.group_of(session.placement, &session.machine).unwrap_or(groups);
        let (ranks, is_working) = (world.split(number), number < groups);
        let mut group = Group {
            runner: self,
            assignments,
            ranks: &ranks,
            queue: Queue::new(&claim.scratch, stage, number, groups),
            is_one_node: claim.is_one_writing_node(&ranks),
            stage_is_one_node: claim.is_one_writing_node(&world.split(is_working.into())),
            entered: None,
            worker: None,
            unpublished: BTreeMap::new(),
            settled: Vec::new(),
            progress: Progress::new("samples", samples),
            warnings: RefCell::default(),
        };
        world.on_root(|| group.queue.create())?;
        let tasks = tasks::cut(assignments, groups);
        let worked = if is_working { group.work(&tasks) } else { Ok(0) };
        if worked.is_err() && ranks.is_root() {
            group.queue.close();
        }
        world.gather(group.warnings.take()).concat().iter().for_each(|warning| log::warn!("{warning}"));
        let completed = world.agree(worked.map_err(SharedError::into_inner))?;
        let is_complete = world.sum(if ranks.is_root() { completed as f64 } else { 0.0 }) as usize == tasks.len();
        group.publish_the_rest(is_complete)?;
        group.queue.clean_up();
        world.barrier();
        Ok(is_complete)
    }
}

/// What a point's result file needs beside the samples.
struct Unpublished {
    spec: Rc<dyn Spec>,
    run: Rc<RequestedRun>,
    theory: Record,
    remarks: Remarks,
}

/// A group of ranks on its way through the tasks of a stage. Its methods are collective over it, unless they say otherwise.
struct Group<'a> {
    runner: &'a Runner<'a>,
    assignments: &'a [Assignment],
    ranks: &'a Comm,
    /// Only the group's root takes from it.
    queue: Queue,
    /// Whether this group, and whether all that work in this stage, are on one writing node.
    is_one_node: bool,
    stage_is_one_node: bool,
    /// The assignment that it last entered, with no worker if the point was rejected.
    entered: Option<usize>,
    worker: Option<Worker<'a>>,
    /// Each assignment that it has entered, and has neither published nor rejected.
    unpublished: BTreeMap<usize, Unpublished>,
    /// The assignments with several tasks that it has published or rejected.
    settled: Vec<usize>,
    progress: Progress,
    /// Only the first rank of all has a log, so the other groups hold their warnings until the stage ends.
    warnings: RefCell<Vec<String>>,
}

impl Group<'_> {
    /// Takes tasks until there are none or it has to stop, and returns how many it has completed.
    fn work(&mut self, tasks: &[Task]) -> Collective<usize> {
        let Runner { session, points, claim, .. } = self.runner;
        let mut completed = 0;
        while let Some(number) = self.ranks.on_root(|| self.queue.take(tasks.len()))? {
            let task = &tasks[number];
            let is_complete = self.perform(task).or_else(|error| {
                self.worker = None;
                let error = error.into_inner();
                if error.is_stop() {
                    self.stop_all_groups();
                    return Ok(false);
                }
                self.settle(task);
                let point = self.assignments[task.assignment].point;
                self.ranks.on_root(|| points.reject(point, error, &claim.draft())).map(|()| true)
            })?;
            completed += usize::from(is_complete);
            if !is_complete || self.has_to_stop(session.should_stop()) {
                break;
            }
        }
        Ok(completed)
    }

    /// Prepares the job and the files of the task's point.
    fn enter(&mut self, task: &Task) -> Collective<()> {
        // The last point's memory is freed before the next one takes its own.
        self.worker = None;
        let Runner { session, points, inputs, claim } = self.runner;
        let Assignment { point, earlier, .. } = &self.assignments[task.assignment];
        let point = self.ranks.agree(points.point(*point))?;
        let work = self.ranks.agree(Workload::of(&*point.spec))?;
        let run = Rc::new(self.ranks.agree(point.request(&work, inputs))?);
        let checkpoint = work.checkpoint_bytes(self.ranks.size(), session.machine.threads, session.checkpoint_every);
        let Prepared { theory, remarks, sampler } = work.job.prepare(self.ranks)?;
        self.ranks.agree(inputs.check_unchanged(&point.spec.inputs()))?;
        let (files, rank) = (LaunchFiles::of(&session.id), session.world.rank());
        let in_place = if task.task_count == 1 { self.is_one_node } else { self.stage_is_one_node };
        let replaces = earlier.result.filter(|_| earlier.is_forced);
        let recorder = Recorder::open(self.ranks, &run, &files, rank, in_place, replaces, session.start)?;
        self.worker = Some(Worker {
            session,
            group: self.ranks,
            claim,
            run: Rc::clone(&run),
            seed: point.spec.sampling().seed,
            sampler,
            recorder,
            has_long_samples: point.is_kept && checkpoint.is_some(),
        });
        self.unpublished.insert(task.assignment, Unpublished { spec: point.spec, run, theory, remarks });
        Ok(())
    }

    /// Returns false if it had to stop before the task's end.
    fn perform(&mut self, task: &Task) -> Collective<bool> {
        if self.entered.replace(task.assignment) != Some(task.assignment) {
            self.enter(task)?;
        }
        let Some(mut worker) = self.worker.take() else { return Ok(true) };
        let completed = self.run_samples(&mut worker, task);
        // After an error too, the samples before it are worth keeping.
        let committed = worker.recorder.commit();
        let completed = completed.and_then(|completed| committed.map(|()| completed))?;
        // A lone assignment is published when the stage ends, by the root, which then sees the file at once.
        if completed && self.assignments.len() > 1 && self.ranks.on_root(|| self.queue.is_last_done(task))? {
            self.ranks.on_root(|| self.publish(task.assignment, true))?;
            self.settle(task);
        }
        self.worker = Some(worker);
        Ok(completed)
    }

    fn run_samples(&mut self, worker: &mut Worker, task: &Task) -> Collective<bool> {
        let (session, earlier) = (self.runner.session, &self.assignments[task.assignment].earlier);
        for (done, row) in task.rows.clone().enumerate() {
            // However short the time budget, a launch gets a sample done, or a step of a long one.
            if self.has_to_stop(if done == 0 { progress::signalled() } else { session.should_stop() }) {
                return Ok(false);
            }
            let is_asked_to_stop = || session.should_stop() || self.another_has_stopped();
            if !worker
                .run_sample(row, earlier.checkpointed.contains(&row), &is_asked_to_stop, &|text| self.warn(text))?
            {
                self.stop_all_groups();
                return Ok(false);
            }
            // The other groups are taken to keep pace with this one.
            self.progress.reach(task.samples_before + (done + 1) * self.assignments[0].grouping.groups);
        }
        Ok(true)
    }

    /// For a warning that all of its ranks have. Not collective.
    fn warn(&self, warning: String) {
        if self.runner.session.world.is_root() {
            log::warn!("{warning}");
        } else if self.ranks.is_root() {
            self.warnings.borrow_mut().push(warning);
        }
    }

    /// Only its root can tell. Not collective.
    fn another_has_stopped(&self) -> bool {
        self.ranks.is_root() && self.queue.is_closed()
    }

    /// Whether one of its ranks `is_asked` to stop, or another group has stopped.
    fn has_to_stop(&mut self, is_asked: bool) -> bool {
        let stops = self.ranks.any(is_asked || self.another_has_stopped());
        if stops {
            self.stop_all_groups();
        }
        stops
    }

    /// Not collective.
    fn stop_all_groups(&mut self) {
        if self.ranks.is_root() {
            self.queue.close();
        }
    }

    /// Notes that the task's assignment needs no publishing any more. Not collective.
    fn settle(&mut self, task: &Task) {
        self.unpublished.remove(&task.assignment);
        self.settled.extend((task.task_count > 1).then_some(task.assignment));
    }

    /// Of the groups that entered an assignment which is still unpublished, the first writes its result,
    /// whole or interrupted. Collective over all ranks.
    fn publish_the_rest(&self, is_complete: bool) -> Collective<()> {
        let world = self.runner.session.world;
        let of_roots = |own: Vec<usize>| world.gather(if self.ranks.is_root() { own } else { Vec::new() });
        let unpublished = of_roots(self.unpublished.keys().copied().collect());
        let settled = BTreeSet::from_iter(of_roots(self.settled.clone()).concat());
        let mut publishers = BTreeMap::new();
        for (rank, assignments) in unpublished.into_iter().enumerate() {
            for assignment in assignments.into_iter().filter(|assignment| !settled.contains(assignment)) {
                publishers.entry(assignment).or_insert(rank);
            }
        }
        let mut own = world.share(0, || publishers).into_iter().filter(|&(_, rank)| rank == world.rank());
        world.agree(own.try_for_each(|(assignment, _)| self.publish(assignment, is_complete)))
    }

    /// Not collective.
    fn publish(&self, assignment: usize, all_have_run: bool) -> Result<()> {
        let Runner { session, claim, .. } = self.runner;
        let Assignment { earlier, grouping, .. } = &self.assignments[assignment];
        let Unpublished { spec, run, theory, remarks } = &self.unpublished[&assignment];
        let command = spec.kind().name;
        let publication = Publication {
            launch: LaunchFiles::of(&session.id),
            claim,
            run,
            identity: run.identity(),
            earlier,
            write_provenance: &|writer, status, config| session.write_provenance(writer, command, status, config),
            summarise: &|samples| spec.summarise(samples),
            judge: &|summary, failed| assessment::stored_verdict(&**spec, summary, failed),
            theory,
            remarks,
            group_size: grouping.size,
            advice: "--resume goes on from the stored samples",
        };
        publication.publish(all_have_run)
    }
}
