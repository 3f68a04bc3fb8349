//! What a cluster's modules and its Slurm do to the program's surroundings.

use crate::TAP;
use crate::common::{self, Folder};

#[cfg(target_arch = "x86_64")]
#[test]
fn a_generic_blas_kernel_is_noticed() {
    let info = common::run(Folder::new().command(1, "info").env("OPENBLAS_CORETYPE", "Prescott")).exits(0).says("HDF5");
    let slow = info.stdout.to_lowercase().contains("prescott") && is_x86_feature_detected!("avx2");
    assert_eq!(info.stderr.contains("OPENBLAS_CORETYPE"), slow);
}

#[test]
fn a_serial_blas_is_named_and_one_with_wide_integers_is_refused() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 16"));
    let with = |source: &str, arguments: &str| {
        common::run(
            folder.command(1, arguments).env("LD_PRELOAD", folder.preloadable(source)).env("SEMIAMP_SIMD", "portable"),
        )
    };
    let serial = "int openblas_get_parallel(void) { return 0; }";
    with(serial, &format!("{job} --threads 2")).exits(0).says("OpenBLAS is serial");
    assert!(!with(serial, &format!("{job} --threads 1")).exits(0).stderr.contains("serial"));
    let wide = "char *openblas_get_config(void) { return \"OpenBLAS 0.3.21  USE64BITINT DYNAMIC_ARCH\"; }";
    with(wide, &job).exits(1).says("64-bit integers");
}

#[test]
fn a_thread_variable_that_idles_cores_is_named() {
    let folder = Folder::new();
    let warns = |variable: &str, extra: &str, allocated: &str| {
        let mut command = folder.command(1, &format!("{TAP} -n 16 {extra}"));
        command.env_remove("OMP_NUM_THREADS").env_remove("OPENBLAS_NUM_THREADS");
        let log = common::run(command.env(variable, "1").env("SLURM_CPUS_PER_TASK", allocated)).exits(0).stderr;
        log.contains(&format!("{variable}=1 leaves 1 of a rank's 2 cores idle"))
    };
    let has_two_cores = std::thread::available_parallelism().unwrap().get() > 1;
    for variable in ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"] {
        assert_eq!(
            [warns(variable, "", "2"), warns(variable, "--threads 1", "2"), warns(variable, "", "1")],
            [has_two_cores, false, false]
        );
    }
}

#[test]
fn a_command_in_the_shell_of_srun_pty_runs_alone() {
    let folder = Folder::new();
    let step = [("SLURM_STEP_NUM_TASKS", "4"), ("SLURM_PTY_PORT", "1")];
    common::run(folder.command(1, "info").envs(step).env("PMIX_RANK", "0")).exits(0).says("ranks    1");
    // A task of a step that was started from that shell is the process that Slurm names.
    let mut task =
        folder.launch(1, &["setsid", "-w", "sh", "-c", "SLURM_TASK_PID=$$ exec \"$0\" info", common::PROGRAM]);
    common::run(task.envs(step)).exits(2).says("srun --mpi=pmix");
}

#[test]
fn the_batch_scripts_choose_the_launch_that_the_mpi_library_needs() {
    let folder = Folder::new();
    folder.shell("mkdir bin lib64; touch bin/srun lib64/libpmi2.so.0; chmod +x bin/srun");
    for (library, expected) in [
        ("Open MPI v4.1.4", "pmix 1 \n"),
        ("MPICH Version: 4.0.2", "pmi2 1 \n"),
        ("MPI VERSION : CRAY MPICH version 8.1.28.15 (ANL base 3.4a2)", "cray_shasta 1 \n"),
        ("Intel(R) MPI Library 2021.14 for Linux* OS", "pmi2 1 bin/../lib64/libpmi2.so.0\n"),
    ] {
        folder.write("bin/semiamp", format!("#!/bin/sh\necho 'mpi      {library}'\n"));
        let site = concat!(env!("CARGO_MANIFEST_DIR"), "/jobs/site.sh");
        let show = "echo \"$SLURM_MPI_TYPE $SLURM_KILL_BAD_EXIT ${I_MPI_PMI_LIBRARY:-}\"";
        let script = format!(
            "chmod +x bin/semiamp; env -i PATH=bin:$PATH SEMIAMP=bin/semiamp bash -euc 'source \"{site}\"; {show}'"
        );
        assert_eq!(folder.shell(&script).stdout, expected);
    }
}
