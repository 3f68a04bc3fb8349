//! Cuts the waiting samples into tasks, which every rank lists alike.

use super::plan::Grouping;
use crate::store::{EarlierWork, ranges};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A task is a group's share of the work that is left, divided by this. So the tasks are few, and yet
/// the last ones, which leave the other groups idle, are short (guided self-scheduling).
const TASKS_AHEAD: f64 = 4.0;

/// No task is shorter than a group's share of all the work, divided by this.
const FINEST_CUT: f64 = 128.0;

/// A point with work left.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub point: usize,
    pub earlier: EarlierWork,
    /// The samples to run. A point that only needs its file has none.
    pub waiting: Vec<Range<usize>>,
    pub grouping: Grouping,
    /// One sample's nominal time.
    pub seconds: f64,
}

impl Assignment {
    pub fn samples(&self) -> usize {
        ranges::count(&self.waiting)
    }
}

/// Samples of one point that one group runs in turn.
pub struct Task {
    /// The index of its assignment.
    pub assignment: usize,
    pub rows: Range<usize>,
    /// Its place among the tasks of that assignment, and their number.
    pub place: usize,
    pub task_count: usize,
    /// The samples in all earlier tasks.
    pub samples_before: usize,
}

/// The tasks of these assignments, for so many groups. Each assignment has at least one.
pub fn cut(assignments: &[Assignment], groups: usize) -> Vec<Task> {
    let total: f64 = assignments.iter().map(|assignment| assignment.seconds * assignment.samples() as f64).sum();
    let (mut tasks, mut seconds_left, mut samples_before) = (Vec::new(), total, 0);
    for (index, assignment) in assignments.iter().enumerate() {
        let mut pieces = Vec::new();
        for mut waiting in assignment.waiting.iter().cloned() {
            while !waiting.is_empty() {
                let seconds = (seconds_left / TASKS_AHEAD).max(total / FINEST_CUT) / groups as f64;
                let longest = if groups == 1 { usize::MAX } else { (seconds / assignment.seconds) as usize };
                let length = longest.clamp(1, waiting.len());
                pieces.push(waiting.start..waiting.start + length);
                waiting.start += length;
                seconds_left -= length as f64 * assignment.seconds;
            }
        }
        pieces.extend(pieces.is_empty().then_some(0..0));
        let task_count = pieces.len();
        for (place, rows) in pieces.into_iter().enumerate() {
            let length = rows.len();
            tasks.push(Task { assignment: index, rows, place, task_count, samples_before });
            samples_before += length;
        }
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_cover_the_samples_once_and_are_few_for_each_group() {
        for groups in [1, 2, 7, 4096] {
            let grouping = Grouping { size: 1, groups, ranks_per_node: 1 };
            let assignment =
                |waiting| Assignment { point: 0, earlier: EarlierWork::default(), waiting, grouping, seconds: 0.1 };
            let tasks = cut(&[assignment(vec![3..10, 20..2_000_000]), assignment(Vec::new())], groups);
            assert!(tasks.iter().flat_map(|task| task.rows.clone()).eq((3..10).chain(20..2_000_000)));
            assert!(tasks.last().is_some_and(|task| task.assignment == 1 && task.task_count == 1));
            // The work left shrinks by 1/e in every TASKS_AHEAD rounds, until the finest cut takes over.
            let rounds = TASKS_AHEAD * ((FINEST_CUT / TASKS_AHEAD).ln() + 1.0);
            assert!((groups..(1.25 * rounds) as usize * groups).contains(&tasks.len()), "{}", tasks.len());
        }
    }
}
