//! Errors, and the distinction between one rank's error and everybody's.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system failed: I/O or memory.
    System,
    /// An argument or an input file is wrong.
    Input,
}

/// Why a job could not run. A sample that fails numerically is a result, and no error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    is_stop: bool,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn input(message: impl fmt::Display) -> Self {
        Self { kind: ErrorKind::Input, message: message.to_string(), is_stop: false }
    }

    pub(crate) fn system(message: impl fmt::Display) -> Self {
        Self { kind: ErrorKind::System, message: message.to_string(), is_stop: false }
    }

    /// What ends a phase that has nothing to save, once a signal has asked for a stop.
    pub(crate) fn stop() -> Self {
        Self::stopped("stopped on request, before the prediction was made")
    }

    /// A stop that leaves no new result.
    pub(crate) fn stopped(message: impl fmt::Display) -> Self {
        Self { is_stop: true, ..Self::system(message) }
    }

    /// Whether it is [`Self::stop`] or another stop, which must reach the runner.
    pub(crate) fn is_stop(&self) -> bool {
        self.is_stop
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Puts the place, such as a file's name, before the message.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Puts what the user can do after the message.
    pub(crate) fn with_advice(self, advice: &str) -> Self {
        Self { message: format!("{}; {advice}", self.message), ..self }
    }

    /// For an error that follows from values which every rank holds alike.
    /// Any other must go through `Comm::agree`.
    pub(crate) fn on_every_rank(self) -> SharedError {
        SharedError(self)
    }
}

/// An error that every rank of a group holds. It has no `From<Error>`, so that a stray `?`,
/// which would leave the other ranks waiting, does not compile.
#[derive(Clone, Debug)]
pub(crate) struct SharedError(Error);

/// The result of a collective call.
pub(crate) type Collective<T> = std::result::Result<T, SharedError>;

impl SharedError {
    pub fn into_inner(self) -> Error {
        self.0
    }
}

/// Returns an input error with this message unless the condition holds. NaN fails a comparison.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::input(format!($($message)+)));
        }
    };
}
pub(crate) use require;
