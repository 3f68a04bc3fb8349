//! How a long computation saves its state between two steps, and takes it up again in a later launch.
//!
//! A checkpoint consists of named parts. A computation first asks to [`Checkpoint::restore`] its part, and then
//! [`Checkpoint::offer`]s its state after each step. Whether that is saved is for the runner's [`Keeper`] to decide.

mod contents;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use contents::Contents;
pub use reader::StateReader;
pub use writer::StateWriter;

use crate::error::Collective;
use serde::{Serialize, de::DeserializeOwned};

/// The sample is to end at once, since it has been saved for a stop or its checkpoint is of no use. The keeper
/// knows why. All ranks of the group hold it.
#[derive(Clone, Copy, Debug)]
pub struct Halt;

/// Writes some parts of a checkpoint. It is called on all ranks of the group, so it may communicate.
pub type WriteState<'a> = &'a dyn Fn(&mut StateWriter);

/// Keeps the checkpoints of one sample. Once it has halted, it does so at every call.
pub trait Keeper {
    /// Saves what `write` gives, if a checkpoint is due. Collective.
    fn offer(&self, write: WriteState) -> Result<(), Halt>;

    /// Whether the checkpoint that an earlier launch has left has this part.
    fn holds(&self, part: &str) -> bool;

    /// Lets `read` take from that checkpoint. Collective.
    fn restore(&self, read: &mut dyn FnMut(&StateReader) -> Collective<()>) -> Result<(), Halt>;

    fn has_halted(&self) -> bool;
}

/// A computation's access to the checkpoints of its sample.
#[derive(Clone, Copy)]
pub struct Checkpoint<'a> {
    keeper: Option<&'a dyn Keeper>,
    /// The parts that the callers of this computation add to each of its checkpoints.
    callers: Option<WriteState<'a>>,
    /// Whether this launch has come past the step in which the earlier one stopped, so that nothing is left to restore.
    has_caught_up: bool,
}

impl<'a> Checkpoint<'a> {
    /// It saves nothing, restores nothing and never halts.
    pub const NONE: Self = Self { keeper: None, callers: None, has_caught_up: false };

    pub fn kept_by(keeper: &'a dyn Keeper) -> Self {
        Self { keeper: Some(keeper), ..Self::NONE }
    }

    /// Runs `work`, whose checkpoints also hold what `write` gives.
    pub fn holding<R>(self, write: WriteState, work: impl FnOnce(Checkpoint) -> R) -> R {
        work(Checkpoint { callers: Some(&|state| self.write_all(state, write)), ..self })
    }

    /// Takes those of `count` steps that an earlier launch has not finished, and keeps their small results as one `part`.
    /// The steps may use the same parts as each other, and as what follows them: only the first to run restores these.
    /// So what follows must go on with the checkpoint that is returned, and hold the results in it. Collective.
    pub fn steps<T: Serialize + DeserializeOwned, E: From<Halt>>(
        mut self,
        part: &str,
        count: usize,
        mut step: impl FnMut(usize, Checkpoint) -> Result<T, E>,
    ) -> Result<(Vec<T>, Self), E> {
        let mut results: Vec<T> = self.restore(part, |state| state.value(part))?.unwrap_or_default();
        for index in results.len()..count {
            let result = self.holding(&|state| state.value(part, &results), |checkpoint| step(index, checkpoint))?;
            results.push(result);
            self.has_caught_up = true;
            if index + 1 < count {
                self.offer(&|state| state.value(part, &results))?;
            }
        }
        Ok((results, self))
    }

    fn write_all(self, state: &mut StateWriter, own: WriteState) {
        self.callers.into_iter().chain([own]).for_each(|write| write(state));
    }

    /// To be called after a step, with the state from which the next one starts. Collective.
    pub fn offer(self, write: WriteState) -> Result<(), Halt> {
        self.keeper.map_or(Ok(()), |keeper| keeper.offer(&|state| self.write_all(state, write)))
    }

    /// Whether an earlier launch has saved this part.
    pub fn holds(self, part: &str) -> bool {
        !self.has_caught_up && self.keeper.is_some_and(|keeper| keeper.holds(part))
    }

    /// What `read` makes of an earlier launch's state, if that has this part. Collective.
    pub fn restore<T>(self, part: &str, read: impl Fn(&StateReader) -> Collective<T>) -> Result<Option<T>, Halt> {
        let mut restored = None;
        if let Some(keeper) = self.keeper.filter(|_| self.holds(part)) {
            keeper.restore(&mut |state| read(state).map(|value| restored = Some(value)))?;
        }
        Ok(restored)
    }

    /// For a caller that goes on after a failure, which it must not do after a halt.
    pub fn check(self) -> Result<(), Halt> {
        if self.keeper.is_some_and(|keeper| keeper.has_halted()) { Err(Halt) } else { Ok(()) }
    }
}
