//! Runs and stores the samples of one point on one group, from their checkpoints where they have any.

use super::context::Context;
use super::job::Sampler;
use super::keeper::{Ending, KeeperTools, SampleKeeper};
use super::session::Session;
use super::stopwatch::Stopwatch;
use crate::checkpoint::Checkpoint;
use crate::error::Collective;
use crate::parallel::Comm;
use crate::random::Key;
use crate::store::{CheckpointFolder, Recorder, RequestedRun, SharedClaim};
use std::rc::Rc;

pub struct Worker<'a> {
    pub session: &'a Session<'a>,
    pub group: &'a Comm,
    pub claim: &'a SharedClaim,
    pub run: Rc<RequestedRun>,
    pub seed: u64,
    pub sampler: Box<dyn Sampler>,
    pub recorder: Recorder<'a>,
    /// Whether its samples save checkpoints.
    pub has_long_samples: bool,
}

impl Worker<'_> {
    /// Runs the sample of a `row`, which `resumes` from a checkpoint or not. Returns false if it has
    /// been saved for a stop. See [`KeeperTools`] for the rest. Collective.
    pub fn run_sample(
        &mut self,
        row: usize,
        resumes: bool,
        is_asked_to_stop: &dyn Fn() -> bool,
        warn: &dyn Fn(String),
    ) -> Collective<bool> {
        self.recorder.begin(row)?;
        let (session, group, recorder) = (self.session, self.group, &self.recorder);
        let (sink, folder) = (recorder.sink(), || CheckpointFolder::of(&self.run, self.claim, row));
        let stopwatch = &Stopwatch::new(group, sink);
        let tools = KeeperTools { session, group, recorder, stopwatch, is_asked_to_stop, warn };
        let mut keeper = SampleKeeper::new(tools, folder(), self.has_long_samples);
        if resumes {
            keeper.take_over()?;
        }
        let key = Key { seed: self.seed, sample: self.run.arrays.numbers.in_row(row) as u64 };
        let checkpoint = Checkpoint::kept_by(&keeper);
        let sample = self.sampler.sample(&Context { comm: group, key, sink, checkpoint, stopwatch })?;
        if let Some(ending) = keeper.ending() {
            self.recorder.abandon();
            return match ending {
                Ending::Stopped => Ok(false),
                Ending::Damaged => self.run_sample(row, false, is_asked_to_stop, warn),
                Ending::Failed(error) => Err(error.on_every_rank()),
            };
        }
        let (may_have_checkpoint, timings) = (keeper.may_have_checkpoint(), stopwatch.timings());
        self.recorder.finish(sample, timings)?;
        if may_have_checkpoint {
            self.recorder.commit()?;
            group.share(0, || folder().remove());
        }
        Ok(true)
    }
}
