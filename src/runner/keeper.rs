//! When the checkpoints of a sample are saved, and what happens if one cannot be written or read.

use super::plan;
use super::session::Session;
use super::stopwatch::Stopwatch;
use crate::checkpoint::{Halt, Keeper, StateReader, StateWriter, WriteState};
use crate::error::{Collective, Error, ErrorKind};
use crate::parallel::Comm;
use crate::store::files::{self, writing};
use crate::store::{CheckpointFolder, CheckpointManifest, Recorder};
use std::cell::{Cell, RefCell};
use std::time::Instant;

/// The time that saving and restoring take.
const PHASE: &str = "checkpoint";

/// Why a sample has halted.
#[derive(Clone)]
pub enum Ending {
    /// A stop was asked for, and the sample is saved.
    Stopped,
    /// Its checkpoint was of no use and has been removed, so the sample is to start again.
    Damaged,
    /// The launch cannot go on, and leaves the checkpoint as it is.
    Failed(Error),
}

/// What a group lends the keeper of its sample.
#[derive(Clone, Copy)]
pub struct KeeperTools<'a> {
    pub session: &'a Session<'a>,
    pub group: &'a Comm,
    pub recorder: &'a Recorder<'a>,
    pub stopwatch: &'a Stopwatch<'a>,
    /// Whether this rank knows of a request to stop.
    pub is_asked_to_stop: &'a dyn Fn() -> bool,
    pub warn: &'a dyn Fn(String),
}

/// Its methods are collective over the group.
pub struct SampleKeeper<'a> {
    tools: KeeperTools<'a>,
    folder: CheckpointFolder<'a>,
    /// Whether the sample is long enough for checkpoints.
    is_long: bool,
    earlier: Option<StateReader<'a>>,
    attempts: Cell<usize>,
    last_attempt: Cell<Instant>,
    /// Whether saving for a stop has failed, so that the sample has to finish.
    cannot_stop: Cell<bool>,
    ending: RefCell<Option<Ending>>,
}

impl<'a> SampleKeeper<'a> {
    pub fn new(tools: KeeperTools<'a>, folder: CheckpointFolder<'a>, is_long: bool) -> Self {
        Self {
            tools,
            folder,
            is_long,
            earlier: None,
            attempts: Cell::new(0),
            last_attempt: Instant::now().into(),
            cannot_stop: Cell::new(false),
            ending: RefCell::default(),
        }
    }

    /// Opens the checkpoint that an earlier launch has left.
    pub fn take_over(&mut self) -> Collective<()> {
        let KeeperTools { group, stopwatch, .. } = self.tools;
        match group.on_root(|| self.folder.manifest()) {
            Ok(CheckpointManifest { state, timings, contents, sample, .. }) => {
                log::info!("sample {sample} goes on from its checkpoint in {}", self.folder.path.display());
                stopwatch.carry_over(timings);
                self.earlier = Some(StateReader { comm: group, folder: self.folder.path.join(&state), contents });
                Ok(())
            }
            Err(error) => self.discard_if_damaged(error.into_inner()).map_err(Error::on_every_rank),
        }
    }

    /// A checkpoint that merely cannot be read now may be worth hours, so that stays an error.
    fn discard_if_damaged(&self, cause: Error) -> Result<(), Error> {
        let (path, sample) = (self.folder.path.display(), self.folder.sample);
        if cause.kind() == ErrorKind::System {
            return Err(cause.with_advice(&format!("try again, or remove {path} to start sample {sample} again")));
        }
        (self.tools.warn)(format!("sample {sample} starts again, as {path} cannot be used: {cause}"));
        self.tools.group.share(0, || self.folder.remove());
        Ok(())
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending.borrow().clone()
    }

    pub fn may_have_checkpoint(&self) -> bool {
        self.earlier.is_some() || self.attempts.get() > 0
    }

    fn halt(&self, ending: Ending) -> Halt {
        self.ending.replace(Some(ending));
        Halt
    }

    /// Returns the bytes that it has written.
    fn save(&self, write: WriteState) -> Collective<usize> {
        let KeeperTools { session, group, recorder, stopwatch, .. } = self.tools;
        let state = format!("state-{}-{}", session.id, self.attempts.get());
        let path = self.folder.path.join(&state);
        group.on_root(|| {
            self.folder.claim.check().and_then(|()| recorder.begin_journal())?;
            self.folder.begin(&state)
        })?;
        group.agree(files::wait_for(&path).map_err(writing(&path)))?;
        let mut writer = StateWriter::new(group, &path);
        write(&mut writer);
        let (contents, timings) = (writer.finish()?, stopwatch.timings());
        let CheckpointFolder { run, sample, .. } = self.folder;
        let manifest = CheckpointManifest { identity: run.identity(), sample, state, timings, contents };
        group.on_root(|| self.folder.commit(&manifest))?;
        Ok(manifest.contents.bytes())
    }
}

impl Keeper for SampleKeeper<'_> {
    fn offer(&self, write: WriteState) -> Result<(), Halt> {
        let KeeperTools { session, group, stopwatch, is_asked_to_stop, warn, .. } = self.tools;
        if self.has_halted() {
            return Err(Halt);
        }
        if !self.is_long {
            return Ok(());
        }
        let is_due = session.checkpoint_every.is_some_and(|every| self.last_attempt.get().elapsed() >= every);
        let mut reasons = [is_asked_to_stop() && !self.cannot_stop.get(), is_due].map(f64::from);
        group.max_each(&mut reasons);
        let [stops, is_due] = reasons.map(|reason| reason > 0.0);
        if !(stops || is_due) {
            return Ok(());
        }
        let (start, sample) = (Instant::now(), self.folder.sample);
        let saved = stopwatch.phase(PHASE, 0.0, || self.save(write));
        self.attempts.update(|attempts| attempts + 1);
        self.last_attempt.set(Instant::now());
        match saved {
            Ok(bytes) => {
                let (size, seconds) = (plan::bytes(bytes as f64), start.elapsed().as_secs_f64());
                log::info!("saved a checkpoint of sample {sample} in {seconds:.1} s, with arrays of {size}");
                if stops { Err(self.halt(Ending::Stopped)) } else { Ok(()) }
            }
            Err(error) => {
                group
                    .on_root(|| self.folder.claim.check())
                    .map_err(|lost| self.halt(Ending::Failed(lost.into_inner())))?;
                warn(format!("sample {sample} goes on without a new checkpoint: {}", error.into_inner()));
                group.share(0, || self.folder.tidy());
                self.cannot_stop.set(self.cannot_stop.get() || stops);
                Ok(())
            }
        }
    }

    fn holds(&self, part: &str) -> bool {
        self.attempts.get() == 0 && self.earlier.as_ref().is_some_and(|state| state.contents.has(part))
    }

    fn restore(&self, read: &mut dyn FnMut(&StateReader) -> Collective<()>) -> Result<(), Halt> {
        let Some(state) = self.earlier.as_ref().filter(|_| !self.has_halted()) else { return Err(Halt) };
        self.tools.stopwatch.phase(PHASE, 0.0, || read(state)).map_err(|error| {
            self.halt(self.discard_if_damaged(error.into_inner()).map_or_else(Ending::Failed, |()| Ending::Damaged))
        })
    }

    fn has_halted(&self) -> bool {
        self.ending.borrow().is_some()
    }
}
