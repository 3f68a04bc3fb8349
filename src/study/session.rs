//! One launch of the program: its ranks and resources, its time limit, and its provenance.

use crate::error::Result;
use crate::io::result_file::FORMAT_VERSION;
use crate::io::writer::{self, Writer};
use crate::parallel::{Comm, launch, memory, threads};
use signal_hook::consts::{SIGTERM, SIGUSR1, SIGXFSZ};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Makes USR1 and TERM ask for a stop, and a limit on file size an error like a full disk.
pub fn catch_signals() {
    for (signal, flag) in [(SIGUSR1, &*SIGNALLED), (SIGTERM, &*SIGNALLED), (SIGXFSZ, &Arc::default())] {
        signal_hook::flag::register(signal, Arc::clone(flag)).expect("these signals can be caught");
    }
}

/// Whether this process has been asked to stop.
pub fn signalled() -> bool {
    SIGNALLED.load(Ordering::Relaxed)
}

/// What the work is planned for. Unequal nodes count as the poorest.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub ranks: usize,
    pub threads: usize,
    pub ranks_per_node: usize,
    pub node_memory: f64,
}

pub struct Session<'a> {
    pub world: &'a Comm,
    pub machine: Machine,
    /// Sets this launch's files apart from those that earlier ones left.
    pub id: String,
    pub max_time: Option<Duration>,
    start: Instant,
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The program and its libraries, by the names of their root attributes.
pub fn software() -> [(&'static str, String); 6] {
    [
        ("version", env!("CARGO_PKG_VERSION").into()),
        ("commit", env!("SEMIAMP_COMMIT").into()),
        ("compiler", env!("SEMIAMP_COMPILER").into()),
        ("mpi", launch::library()),
        ("blas", threads::blas_library()),
        ("hdf5", writer::library()),
    ]
}

impl<'a> Session<'a> {
    /// Sizes the thread pools: to `threads`, or else to the cores that each rank has. Collective.
    pub fn new(world: &'a Comm, threads: Option<usize>) -> Self {
        let node = world.split_by_node();
        let least = |value: f64| -world.max(-value);
        let available = least(threads::available(&node) as f64) as usize;
        let machine = Machine {
            ranks: world.size(),
            threads: threads.unwrap_or(available),
            ranks_per_node: world.max(node.size() as f64) as usize,
            node_memory: least(memory::node_limit(node.size())),
        };
        threads::set(machine.threads);
        threads::check_blas_kernel();
        let id = world.share(0, || format!("{:x}-{}", since_1970().as_nanos(), std::process::id()));
        Self { world, machine, id, max_time: None, start: Instant::now() }
    }

    /// Whether this rank has been signalled or has used up its time. Not collective.
    pub fn should_stop(&self) -> bool {
        signalled() || self.max_time.is_some_and(|budget| self.start.elapsed() >= budget)
    }

    /// Writes the root attributes that all files have. Not collective.
    pub fn stamp(&self, writer: &Writer, command: &str, status: &str, config: &str) -> Result<()> {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let slurm_job = std::env::var("SLURM_JOB_ID").unwrap_or_default();
        let texts = [
            ("command", command),
            ("status", status),
            ("config", config),
            ("host", host.trim()),
            ("slurm_job", &slurm_job),
        ];
        let counts = [
            ("format_version", FORMAT_VERSION),
            ("ranks", self.machine.ranks),
            ("threads", self.machine.threads),
            ("ranks_per_node", self.machine.ranks_per_node),
            ("peak_memory", memory::peak() as usize),
            ("created", since_1970().as_secs() as usize),
        ];
        texts.into_iter().try_for_each(|(name, text)| writer.set_text(name, text))?;
        counts.into_iter().try_for_each(|(name, count)| writer.set_count(name, count))?;
        software().into_iter().try_for_each(|(name, text)| writer.set_text(name, &text))
    }
}
