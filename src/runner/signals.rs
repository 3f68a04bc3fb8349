//! What signals do to this process, and to the runs that it has started.

use crate::progress::{STOP_REQUEST, signalled};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

/// The exit code of a run that has stopped on request.
pub const STOPPED: i32 = 75;

/// `mpirun` follows TERM with KILL after a second.
const BEFORE_KILL: Duration = Duration::from_millis(600);
/// What a launcher gets to end its ranks.
const LAUNCHER_GRACE: Duration = Duration::from_secs(5);
const POLLING: Duration = Duration::from_millis(20);

/// Makes USR1 and TERM ask for a stop, and a limit on file size an error like a full disk.
pub fn catch() {
    for (signal, flag) in [(SIGUSR1, &*STOP_REQUEST), (SIGTERM, &*STOP_REQUEST), (SIGXFSZ, &Arc::default())] {
        signal_hook::flag::register(signal, Arc::clone(flag)).expect("these signals can be caught");
    }
}

/// Lets TERM end the process again, for a command that has nothing to save.
pub fn end_on_term() {
    signal_hook::flag::register_conditional_default(SIGTERM, Arc::new(true.into())).expect("TERM can be caught");
}

/// For a run whose result nobody keeps: Ctrl-C, a hang-up or TERM removes its file and its work folder, and ends
/// the process. TERM first leaves it a moment to stop between two samples and give its report.
pub fn discard_on_signal(file: PathBuf, folder: PathBuf) -> io::Result<()> {
    // A signal that the caller has us ignore, as `nohup` does, stays ignored.
    let mut signals = Signals::new([SIGINT, SIGHUP, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)))?;
    let discard = move || {
        let Some(signal) = signals.forever().next() else { return };
        if signal == SIGTERM {
            thread::sleep(BEFORE_KILL);
        }
        // The run goes on meanwhile, and may add a file while the folder is emptied.
        (0..10).find(|_| fs::remove_dir_all(&folder).is_ok() || !folder.exists());
        fs::remove_file(&file).ok();
        if signal != SIGTERM {
            low_level::emulate_default_handler(signal).ok();
        }
        log::warn!("stopped before the end; without -o nothing is kept");
        low_level::exit(STOPPED)
    };
    thread::Builder::new().spawn(discard).map(drop)
}

/// From the mask `SigIgn` of proc(5).
fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// Waits for a run to end. If this process is asked to stop meanwhile, it ends the run and returns `None`.
pub fn wait_or_stop(mut child: Child) -> io::Result<Option<ExitStatus>> {
    while !signalled() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status).filter(|status| status.success() || !signalled()));
        }
        thread::sleep(POLLING);
    }
    kill_process(Pid::from_child(&child), Signal::TERM)?;
    let start = Instant::now();
    while child.try_wait()?.is_none() && start.elapsed() < LAUNCHER_GRACE {
        thread::sleep(POLLING);
    }
    // Its finished samples are safe from KILL.
    child.kill().and_then(|()| child.wait()).map(|_| None)
}
