//! When the checkpoints of a sample are saved, and what happens if one cannot be written or read.

use super::plan;
use super::session::Session;
use super::stopwatch::Stopwatch;
use crate::checkpoint::{Halt, Keeper, StateReader, StateWriter, WriteState};
use crate::error::{Collective, Error};
use crate::parallel::Comm;
use crate::store::files::{self, writing};
use crate::store::{CheckpointFolder, CheckpointManifest, Recorder};
use std::cell::{Cell, RefCell};
use std::time::Instant;

/// The time that saving and restoring take.
const PHASE: &str = "checkpoint";

/// Why a sample has halted.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// A stop was asked for, and the sample is saved.
    Stopped,
    /// Its checkpoint was of no use and has been removed, so the sample is to start again.
    Damaged,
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
    /// The name of the state that counts.
    last_good: RefCell<Option<String>>,
    attempts: Cell<usize>,
    last_attempt: Cell<Instant>,
    /// Whether saving for a stop has failed, so that the sample has to finish.
    cannot_stop: Cell<bool>,
    ending: Cell<Option<Ending>>,
}

impl<'a> SampleKeeper<'a> {
    pub fn new(tools: KeeperTools<'a>, folder: CheckpointFolder<'a>, is_long: bool) -> Self {
        Self {
            tools,
            folder,
            is_long,
            earlier: None,
            last_good: RefCell::default(),
            attempts: Cell::new(0),
            last_attempt: Instant::now().into(),
            cannot_stop: Cell::new(false),
            ending: Cell::new(None),
        }
    }

    /// Opens the checkpoint that an earlier launch has left.
    pub fn take_over(&mut self) {
        let KeeperTools { group, stopwatch, .. } = self.tools;
        match group.on_root(|| self.folder.manifest()) {
            Ok(CheckpointManifest { state, timings, contents, sample, .. }) => {
                log::info!("sample {sample} goes on from its checkpoint");
                stopwatch.carry_over(timings);
                self.earlier = Some(StateReader { comm: group, folder: self.folder.path.join(&state), contents });
                self.last_good = Some(state).into();
            }
            Err(error) => self.discard(&error.into_inner()),
        }
    }

    fn discard(&self, cause: &Error) {
        let CheckpointFolder { path, sample, .. } = &self.folder;
        (self.tools.warn)(format!("sample {sample} starts again, as {} cannot be used: {cause}", path.display()));
        self.tools.group.share(0, || self.folder.keep_only(None));
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending.get()
    }

    pub fn has_checkpoint(&self) -> bool {
        self.last_good.borrow().is_some()
    }

    fn halt(&self, ending: Ending) -> Halt {
        self.ending.set(Some(ending));
        Halt
    }

    /// Returns the bytes that it has written.
    fn save(&self, write: WriteState) -> Collective<usize> {
        let KeeperTools { session, group, recorder, stopwatch, .. } = self.tools;
        let state = format!("state-{}-{}", session.id, self.attempts.get());
        let path = self.folder.path.join(&state);
        group.on_root(|| {
            recorder.begin_journal()?;
            self.folder.begin(&state, self.last_good.borrow().as_deref())
        })?;
        group.agree(files::wait_for(&path).map_err(writing(&path)))?;
        let mut writer = StateWriter::new(group, &path);
        write(&mut writer);
        let (contents, timings) = (writer.finish()?, stopwatch.timings());
        let CheckpointFolder { run, sample, .. } = self.folder;
        let manifest = CheckpointManifest { identity: run.identity(), sample, state, timings, contents };
        group.on_root(|| self.folder.commit(&manifest))?;
        self.last_good.replace(Some(manifest.state));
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
                log::info!("saved a checkpoint of sample {sample}: {size} in {seconds:.1} s");
                if stops { Err(self.halt(Ending::Stopped)) } else { Ok(()) }
            }
            Err(error) => {
                warn(format!("sample {sample} goes on without a new checkpoint: {}", error.into_inner()));
                // The manifest may have been renamed before the failure, so only it can tell which state counts.
                let tidy = || self.folder.manifest().ok().map(|manifest| manifest.state);
                self.last_good.replace(group.share(0, tidy));
                group.share(0, || self.folder.keep_only(self.last_good.borrow().as_deref()));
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
            self.discard(&error.into_inner());
            self.halt(Ending::Damaged)
        })
    }

    fn has_halted(&self) -> bool {
        self.ending.get().is_some()
    }
}
