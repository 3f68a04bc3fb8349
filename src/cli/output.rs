//! What the program leaves behind: its standard output and its exit code.

use crate::error::{Error, ErrorKind, Result};
use crate::runner::signals::STOPPED;
use crate::runner::sweep::table::inert;
use crate::store::Status;
use serde::{Deserialize, Serialize};
use std::io::ErrorKind::BrokenPipe;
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

/// Prints what a program is to read. A reader that has gone is no error, but a full disk is.
pub fn print_data(data: impl AsRef<[u8]>) -> Result<()> {
    match std::io::stdout().write_all(data.as_ref()) {
        Err(error) if error.kind() != BrokenPipe => Err(Error::system(format!("cannot write the output: {error}"))),
        _ => Ok(()),
    }
}

/// Prints rows as CSV, each as soon as it is there.
pub fn print_csv(rows: impl IntoIterator<Item = Result<Vec<String>>>) -> Result<()> {
    rows.into_iter().try_for_each(|row| {
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(row?.into_iter().map(inert)).map_err(Error::system)?;
        print_data(csv.into_inner().map_err(Error::system)?)
    })
}
