//! Progress of a long phase: a bar on a terminal, plain lines in a log.

/// One phase's progress. It shows nothing unless the phase turns out long.
pub struct Progress {
    label: String,
    total: usize,
}

impl Progress {
    pub fn new(label: &str, total: usize) -> Self {
        Self { label: label.into(), total }
    }

    /// `done` of the total steps are finished.
    pub fn reach(&mut self, done: usize) {
        log::debug!("{}: {done}/{}", self.label, self.total);
    }
}
