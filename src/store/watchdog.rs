//! Notices when HDF5 loops for ever, as it does on a heap of texts that damage has zeroed.
//!
//! Such a call cannot be interrupted, so all that can be done is to end the process with a message.

use rustix::time::{ClockId, clock_gettime};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

/// Processor time, so that waiting for a slow disk does not count. An intact file needs milliseconds.
const ALLOWED_SECONDS: f64 = 5.0;
const ALLOWED_SECONDS_PER_TEXT: f64 = 1e-4;

struct WatchedRead {
    file: PathBuf,
    /// In the seconds of [`processor_seconds`].
    deadline: f64,
}

static WATCHED: Mutex<Option<WatchedRead>> = Mutex::new(None);

fn processor_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64
}

fn set(watched: Option<WatchedRead>) {
    *WATCHED.lock().expect("nothing panics with this lock") = watched;
}

/// Runs `read`, which reads about so many `texts` from `file`, and no large array.
pub fn watch<T>(file: &Path, texts: usize, read: impl FnOnce() -> T) -> T {
    let deadline = processor_seconds() + ALLOWED_SECONDS + ALLOWED_SECONDS_PER_TEXT * texts as f64;
    set(Some(WatchedRead { file: file.into(), deadline }));
    let found = read();
    set(None);
    found
}

/// Starts the thread that calls `give_up` with the file on which a read is stuck.
pub fn start(give_up: fn(&Path) -> !) {
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(Duration::from_secs(1));
            let watched = WATCHED.lock().expect("nothing panics with this lock");
            if let Some(stuck) = watched.as_ref().filter(|watched| processor_seconds() > watched.deadline) {
                give_up(&stuck.file);
            }
        }
    });
}
