//! What the program leaves behind: its standard output and its exit code.

use crate::error::{Error, ErrorKind};
use crate::runner::signals::STOPPED;
use crate::store::Status;
use serde::{Deserialize, Serialize};
use std::io::Write;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Done = 0,
    System = 1,
    Input = 2,
    Failed = 3,
    Stopped = STOPPED as isize,
}

impl Exit {
    pub fn of(status: Status, kept: bool) -> Self {
        match status {
            Status::Failed => Self::Failed,
            Status::Interrupted | Status::Pending => Self::stopped(kept),
            Status::Complete => Self::Done,
        }
    }

    pub fn stopped(kept: bool) -> Self {
        log::warn!(
            "stopped before the end; {}",
            if kept { "--resume goes on from here" } else { "without -o nothing is kept" }
        );
        Self::Stopped
    }

    pub fn after(error: &Error) -> Self {
        if error.is_stop() {
            log::warn!("{error}");
            return Self::Stopped;
        }
        log::error!("{error}");
        if error.kind() == ErrorKind::Input { Self::Input } else { Self::System }
    }
}

/// Prints to standard output. A reader that has gone, such as `head`, is no error.
pub fn print(text: &str) {
    std::io::stdout().write_all(text.as_bytes()).ok();
}
