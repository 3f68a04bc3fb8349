//! Progress of a long phase, as a bar on a terminal or plain lines in a log; and the request to stop it.

use crate::error::{Error, Result};
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

/// A phase that is over sooner shows nothing.
const PATIENCE: Duration = Duration::from_secs(2);

/// The gap between a log's lines doubles up to this.
const LONGEST_GAP: Duration = Duration::from_secs(300);

/// The bars of nested phases stand one under another.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// What the signal handlers set.
pub static STOP_REQUEST: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Whether this process has been asked to stop.
pub fn signalled() -> bool {
    STOP_REQUEST.load(Ordering::Relaxed)
}

/// For the long loops of a prediction. The ranks get their signals at different times, so
/// collective code must pass the result through `Comm::agree`.
pub fn check_stop() -> Result<()> {
    if signalled() { Err(Error::stop()) } else { Ok(()) }
}

/// One phase's progress. It shows nothing unless the phase turns out long, and only on the rank that logs.
pub struct Progress {
    label: String,
    total: usize,
    start: Instant,
    next_line: Duration,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(label: &str, total: usize) -> Self {
        Self { label: label.into(), total, start: Instant::now(), next_line: PATIENCE, bar: None }
    }

    /// `done` of the total steps are finished.
    pub fn reach(&mut self, done: usize) {
        if let Some(bar) = &self.bar {
            return bar.set_position(bar.position().max(done as u64));
        }
        let elapsed = self.start.elapsed();
        if !log::log_enabled!(log::Level::Info) || elapsed < self.next_line || done >= self.total {
            return;
        }
        if std::io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {elapsed}").expect("a template");
            let bar = ProgressBar::new(self.total as u64).with_style(style).with_message(self.label.clone());
            let bar = bar.with_elapsed(elapsed).with_position(done as u64).with_finish(ProgressFinish::AndClear);
            self.bar = Some(BARS.add(bar));
        } else {
            log::info!("{}: {done} of {} after {}", self.label, self.total, HumanDuration(elapsed));
            self.next_line = elapsed + elapsed.min(LONGEST_GAP);
        }
    }
}
