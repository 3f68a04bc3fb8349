//! Shares out the tasks of a stage through exclusive file creation, which is atomic on every shared
//! file system. MPI would not do: its one-sided operations may wait until their target next calls the
//! library, which is after a whole sample.
//!
//! Group g begins with task g. Later ones go to the group that creates the file with their number.
//! Groups compete only within small teams, so a task costs a bounded number of attempts however
//! many groups there are.

use super::tasks::Task;
use crate::error::Result;
use crate::store::files::{self, writing};
use std::cell::Cell;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const LARGEST_TEAM: usize = 8;

/// A group looks this often whether the queue is still open…
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);

/// …but all groups together no more often than this.
const PAUSE_PER_GROUP: Duration = Duration::from_millis(5);

/// One group's end of the queue. No method is collective.
pub struct Queue {
    folder: PathBuf,
    group: usize,
    groups: usize,
    /// The first task that this group has not tried to take.
    next: usize,
    created: Vec<PathBuf>,
    looked: Cell<Instant>,
}

impl Queue {
    pub fn new(scratch: &Path, stage: usize, group: usize, groups: usize) -> Self {
        let folder = scratch.join(format!("queue-{stage}"));
        Self { folder, group, groups, next: 0, created: Vec::new(), looked: Instant::now().into() }
    }

    fn teams(&self) -> usize {
        self.groups.div_ceil(LARGEST_TEAM)
    }

    /// The team of a group, and of the tasks whose number is that group's modulo the groups. Neighbours
    /// are in different teams, so that a slow node does not hold one up.
    fn team(&self, number: usize) -> usize {
        number % self.groups % self.teams()
    }

    fn team_folder(&self, number: usize) -> PathBuf {
        self.folder.join(self.team(number).to_string())
    }

    /// Exists until a group closes the queue.
    fn open_sign(&self) -> PathBuf {
        self.folder.join("open")
    }

    /// For one rank to call, before any group takes a task.
    pub fn create(&self) -> Result<()> {
        let teams = (0..self.teams()).map(|team| self.team_folder(team));
        let mut folders = [self.folder.clone(), self.open_sign()].into_iter().chain(teams);
        folders.try_for_each(fs::create_dir).map_err(writing(&self.folder))
    }

    /// False if another group was first.
    fn create_file(&mut self, path: PathBuf) -> Result<bool> {
        match File::create_new(&path) {
            Ok(_) => self.created.push(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            Err(error) => return Err(writing(&path)(error)),
        }
        Ok(true)
    }

    /// The number of this group's next task, out of so many.
    pub fn take(&mut self, tasks: usize) -> Result<Option<usize>> {
        if self.next == 0 {
            self.next = self.groups;
            return Ok((self.group < tasks).then_some(self.group));
        }
        while self.next < tasks {
            let task = self.next;
            self.next += 1;
            let is_ours = self.team(task) == self.team(self.group);
            if is_ours && (self.groups == 1 || self.create_file(self.team_folder(task).join(task.to_string()))?) {
                return Ok(Some(task));
            }
        }
        Ok(None)
    }

    /// Notes that a task is done, and tells whether it was the last of its assignment to be.
    ///
    /// The tasks meet in pairs, as in a tournament: the first of a pair leaves a file, and the second
    /// finds it and goes on to the next round.
    pub fn is_last_done(&mut self, task: &Task) -> Result<bool> {
        let (mut place, mut entrants) = (task.place, task.task_count);
        while entrants > 1 {
            let (pair, has_partner) = (place / 2, (place ^ 1) < entrants);
            let meeting = self.team_folder(pair).join(format!("done-{}-{entrants}-{pair}", task.assignment));
            if has_partner && self.create_file(meeting)? {
                return Ok(false);
            }
            (place, entrants) = (pair, entrants.div_ceil(2));
        }
        Ok(true)
    }

    /// Whether the queue has been closed. It answers no without looking if it has just looked.
    pub fn is_closed(&self) -> bool {
        if self.looked.get().elapsed() < SHORTEST_PAUSE.max(PAUSE_PER_GROUP * self.groups as u32) {
            return false;
        }
        self.looked.set(Instant::now());
        !files::is_still_there(&self.open_sign())
    }

    /// Asks all groups to stop. Removing something works on a full disk too.
    pub fn close(&self) {
        fs::remove_dir(self.open_sign()).ok();
    }

    /// Removes this group's files, once all groups are done. The folders go with the claim.
    pub fn clean_up(self) {
        self.created.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(32) })]

        #[test]
        fn at_any_pace_each_task_is_taken_once_and_one_is_last(
            groups in 1usize..30, tasks in 1usize..120, turns in prop::collection::vec(0usize..1000, 50..60),
        ) {
            let scratch = tempfile::tempdir().unwrap();
            let mut queues: Vec<_> = (0..groups).map(|group| Queue::new(scratch.path(), 0, group, groups)).collect();
            queues[0].create().unwrap();
            let (mut taken, mut were_last, mut turns) = (Vec::new(), Vec::new(), turns.iter().cycle());
            while !queues.is_empty() {
                let group = turns.next().unwrap() % queues.len();
                let Some(place) = queues[group].take(tasks).unwrap() else {
                    queues.remove(group);
                    continue;
                };
                taken.push(place);
                let task = Task { assignment: 0, rows: 0..0, place, task_count: tasks, samples_before: 0 };
                were_last.push(queues[group].is_last_done(&task).unwrap());
            }
            taken.sort();
            prop_assert!(taken.into_iter().eq(0..tasks));
            prop_assert_eq!(were_last.iter().position(|&last| last), Some(tasks - 1));
        }
    }
}
