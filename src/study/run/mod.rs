//! Runs the samples of some points on groups of ranks. A single run is the case of one point.

pub mod plan;
pub mod queue;
pub mod single;
mod worker;

use super::registry::AnySettings;
use super::session::{self, Session};
use super::store::bulk::gaps;
use super::store::identity::Identity;
use super::store::publish::INTERRUPTED;
use super::store::workspace::Workspace;
use crate::error::{Collective, Error, Result, SharedError};
use crate::io::result_file::ResultFile;
use crate::parallel::Comm;
use crate::progress::Progress;
use plan::Grouping;
use queue::{Order, Queue, Task};
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};
use worker::Worker;

/// How often a group looks, within a task, whether another has closed the queue.
const GLANCE: Duration = Duration::from_millis(200);

/// One job's settings, and where its results go.
pub struct Point {
    pub settings: Box<dyn AnySettings>,
    pub workspace: Workspace,
    pub keeps_streamed: bool,
}

impl Point {
    /// The samples that are still to run; `None` if the result is there. Refuses what was begun
    /// with other settings. Not collective.
    pub fn waiting(&self, samples: usize, afresh: bool) -> Result<Option<Vec<Range<usize>>>> {
        let Workspace { output, .. } = &self.workspace;
        let check = |before: &Identity| Identity::of(&*self.settings)?.check_against(before, output);
        let mut finished = Vec::new();
        if !afresh {
            if let Some(manifest) = self.workspace.manifest()? {
                check(&manifest.identity)?;
                finished = self.workspace.finished()?;
            } else if output.exists() {
                let file = ResultFile::open(output)?;
                check(&Identity::stored_in(&file))?;
                if file.attribute("status").as_deref() != Some(INTERRUPTED) {
                    return Ok(None);
                }
                log::warn!("{} is gone, so {} starts again", self.workspace.folder.display(), output.display());
            }
        }
        let mut waiting = gaps(0..samples, finished);
        waiting.extend(waiting.is_empty().then_some(0..0));
        Ok(Some(waiting))
    }

    /// Clears the work folder of all that [`Self::waiting`] did not count on. Not collective.
    pub fn tidy(&self, afresh: bool) -> Result<()> {
        if afresh || self.workspace.manifest()?.is_none() { self.workspace.clear() } else { Ok(()) }
    }
}

/// The points that orders refer to. No method is collective.
pub trait Points {
    fn point(&self, index: usize) -> Result<Point>;

    /// Takes note that a point cannot run, or returns the error if it is to end the launch.
    fn reject(&self, index: usize, error: Error) -> Result<()>;
}

/// Runs the orders, the dearest first. Returns false if a request to stop left some undone. Collective.
pub fn execute(session: &Session, points: &dyn Points, mut orders: Vec<Order>, folder: &Path) -> Collective<bool> {
    let (world, queue) = (session.world, Queue::new(folder, &session.id));
    orders.sort_by(|a, b| b.grouping.cmp(&a.grouping).then(b.seconds.total_cmp(&a.seconds)));
    world.agree(world.share(0, || queue.create()))?;
    let mut outcome = Ok(true);
    for (number, orders) in orders.chunk_by(|a, b| a.grouping == b.grouping).enumerate() {
        outcome = Stage { session, points, queue: &queue, number, orders }.run();
        if !matches!(outcome, Ok(true)) {
            break;
        }
    }
    world.share(0, || queue.remove());
    outcome
}

/// The orders that have one grouping.
struct Stage<'a> {
    session: &'a Session<'a>,
    points: &'a dyn Points,
    queue: &'a Queue,
    number: usize,
    orders: &'a [Order],
}

/// What a group carries from task to task.
struct Shift<'a> {
    group: &'a Comm,
    /// The point that it last entered, with no worker if the point was rejected.
    point: Option<usize>,
    worker: Option<Worker<'a>>,
    progress: Progress,
    /// The stage's samples before the present task.
    passed: usize,
    completed_tasks: usize,
    glanced: Instant,
}

impl<'a> Stage<'a> {
    /// Collective over all ranks.
    fn run(&self) -> Collective<bool> {
        let (world, Grouping { size, groups }) = (self.session.world, self.orders[0].grouping);
        if size * groups < world.size() && self.orders.iter().any(|order| order.samples() > 0) {
            let idle = world.size() - size * groups;
            log::info!("{idle} of {} ranks stay idle: there is work and memory for {groups} × {size}", world.size());
        }
        let group = world.split(world.rank() / size);
        let progress = Progress::new("samples", self.orders.iter().map(Order::samples).sum());
        let mut shift = Shift {
            group: &group,
            point: None,
            worker: None,
            progress,
            passed: 0,
            completed_tasks: 0,
            glanced: Instant::now(),
        };
        let worked = if world.rank() < size * groups { self.work(&mut shift) } else { Ok(()) };
        if worked.is_err() {
            self.queue.close();
        }
        world.agree(worked.map_err(SharedError::into_inner))?;
        let completed = world.sum(if group.is_root() { shift.completed_tasks as f64 } else { 0.0 });
        if completed as usize == queue::tasks(self.orders).count() {
            return Ok(true);
        }
        world.agree(shift.worker.as_ref().map_or(Ok(()), Worker::interrupt).map_err(SharedError::into_inner))?;
        Ok(false)
    }

    /// Takes tasks until there are none or the queue is closed. Collective over the group.
    fn work<'b>(&'b self, shift: &mut Shift<'b>) -> Collective<()> {
        let (group, mut tasks) = (shift.group, queue::tasks(self.orders).enumerate());
        while let Some(ticket) = group.agree(group.share(0, || self.queue.take(self.number)))? {
            let mut skipped = 0;
            let found = tasks.find(|(number, task)| {
                skipped += if *number < ticket { task.samples.len() } else { 0 };
                *number == ticket
            });
            let Some((_, task)) = found else { break };
            shift.passed += skipped;
            let completed = self.perform(shift, &task).or_else(|error| {
                shift.worker = None;
                group.agree(group.share(0, || self.points.reject(task.order.point, error.into_inner()))).map(|()| true)
            })?;
            shift.completed_tasks += usize::from(completed);
            shift.passed += task.samples.len();
            if !completed || group.any(self.session.should_stop()) {
                self.queue.close();
                break;
            }
        }
        Ok(())
    }

    /// Returns false if it had to stop before the task's end. Collective over the group.
    fn perform<'b>(&'b self, shift: &mut Shift<'b>, task: &Task) -> Collective<bool> {
        if shift.point.replace(task.order.point) != Some(task.order.point) {
            shift.worker = None;
            shift.worker = Some(Worker::enter(self.session, shift.group, self.points.point(task.order.point))?);
        }
        let Some(worker) = &mut shift.worker else { return Ok(true) };
        for (done, index) in task.samples.clone().enumerate() {
            // However short the time budget, a launch gets a sample done.
            let mut stop = if done == 0 { session::signalled() } else { self.session.should_stop() };
            if shift.group.is_root() && shift.glanced.elapsed() > GLANCE {
                shift.glanced = Instant::now();
                stop |= !self.queue.is_open();
            }
            if shift.group.any(stop) {
                return Ok(false);
            }
            worker.sample(index)?;
            shift.progress.reach(shift.passed + done + 1);
        }
        worker.complete_task(task.siblings).map(|()| true)
    }
}
