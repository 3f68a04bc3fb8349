//! Starting and ending MPI.
#![allow(unsafe_code, reason = "MPI_Abort from a panic hook and signal handlers")]

use super::Comm;
use crate::error::{Result, require};
use crate::simd::InstructionSet;
use mpi::Threading;
use mpi::environment::Universe;
use std::env;
use std::fs::File;

/// Variables in which launchers give the number of tasks, the innermost launcher first.
/// `SLURM_NTASKS` is not one: a serial command in a batch script sees it too.
const TASK_COUNTS: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// Variables through which an MPI library finds the other ranks.
const WIRING: [&str; 7] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_FD", "PMI_PORT", "PALS_RANKID", "ALPS_APP_PE"];

/// All ranks of this program. Dropping it ends MPI, which is collective.
pub struct World {
    pub comm: Comm,
    _universe: Option<Universe>,
}

/// A whole number in the environment.
pub fn count_in(variable: &str) -> Option<usize> {
    env::var(variable).ok()?.parse().ok()
}

/// Whether this is the task that speaks for a launch in which MPI sees no others.
pub fn is_first_task() -> bool {
    ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"].into_iter().find_map(count_in).is_none_or(|task| task == 0)
}

/// The name of this node.
pub fn host() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

/// Whether this is a command typed in the shell of `srun --pty`. It inherits the variables of that
/// step's first task, but the step's other tasks do not run it.
///
/// The tasks of a step that is started from there inherit `SLURM_PTY_PORT` too. But a task has no
/// terminal or else leads its process group, whereas a shell gives each command a group of its own.
fn is_typed_under_srun() -> bool {
    // SAFETY: the call has no arguments and cannot fail.
    let process_group = unsafe { libc::getpgrp() } as usize;
    let is_task =
        count_in("SLURM_TASK_PID").is_some_and(|task| task == process_group || File::open("/dev/tty").is_err());
    env::var_os("SLURM_PTY_PORT").is_some() && env::var_os("OMPI_COMM_WORLD_SIZE").is_none() && !is_task
}

/// MPICH installs a handler of USR1 that calls the earlier one with too few arguments, so the
/// earlier one is put back after `start`.
fn keeping_usr1_handler<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: an all-zero action is valid, and the one that is installed is the one that was there.
    unsafe {
        let mut earlier: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGUSR1, std::ptr::null(), &mut earlier);
        let started = start();
        libc::sigaction(libc::SIGUSR1, &earlier, std::ptr::null_mut());
        started
    }
}

impl World {
    /// Starts MPI if a launcher started several tasks. Call it once. Collective.
    pub fn start() -> Result<Self> {
        let announced = TASK_COUNTS.into_iter().find_map(count_in);
        let wired = WIRING.iter().any(|name| env::var_os(name).is_some());
        let alone = Self { comm: Comm::solo(), _universe: None };
        if announced.map_or(!wired, |tasks| tasks <= 1) || is_typed_under_srun() {
            return Ok(alone);
        }
        let tasks = announced.unwrap_or(1);
        // Without wiring, Open MPI would abort before we could name the cure.
        let world = if !wired && library().starts_with("Open MPI") { alone } else { Self::start_mpi() };
        require!(
            tasks == 1 || world.comm.size() > 1,
            "the launcher started {tasks} tasks, but MPI sees one rank, so each task would repeat the whole job. \
             Launch with `srun --mpi=pmix` (MPICH and Intel MPI: `--mpi=pmi2`; Cray: `--mpi=cray_shasta`), \
             or with the mpirun of {}",
            library()
        );
        Ok(world)
    }

    fn start_mpi() -> Self {
        let (universe, _) =
            keeping_usr1_handler(|| mpi::initialize_with_threading(Threading::Funneled)).expect("MPI starts once");
        abort_on_panic();
        let comm = Comm::over(universe.world());
        InstructionSet::agree(|own| comm.min(own));
        Self { comm, _universe: Some(universe) }
    }
}

/// Unwinding would end in `MPI_Finalize`, and wait there for ranks that wait for this one.
fn abort_on_panic() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        // SAFETY: MPI has been started, and the call does not return.
        unsafe { mpi::ffi::MPI_Abort(mpi::ffi::RSMPI_COMM_WORLD, 1) };
    }));
}

/// The MPI library's name and version.
pub fn library() -> String {
    let text = mpi::environment::library_version().unwrap_or_default();
    text.split([',', '\n', '\0']).next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}
