//! Config files, refusals, and the plan of a run.

use crate::common::{self, Folder, PROGRAM};
use crate::{TAP, assert_same};
use std::fs;

#[test]
fn the_stored_config_repeats_the_run_of_every_job() {
    let folder = Folder::new();
    for job in [
        "tap --ensemble hopfield -n 40 --beta 0.3 --theta -1 --no-local-law",
        "amp --ensemble walsh -n 64 --nonlinearity -tanh(x) --iterations 2",
        "local-law --ensemble sk -n 40 --lambda 3",
        "overlap --model asymmetric --method exact -n 3 --alpha 1,2 --samples 2 --save-instance",
    ] {
        let first = folder.result(1, job);
        folder.write("again.toml", first.text("config"));
        assert_same(&first, &folder.result(1, &format!("{} --config again.toml", first.text("command"))));
    }
}

#[test]
fn flags_win_over_the_config_and_bad_keys_are_named() {
    let folder = Folder::new();
    folder.write("job.toml", "\u{feff}ensemble = 'sk'\r\nbeta = 1\r\ntheta = -0.5\r\nn = 1e1\r\n");
    let config = folder.result(2, "tap --beta 0.25 --config job.toml").text("config");
    assert!(["beta = 0.25", "theta = -0.5", "n = 10"].iter().all(|line| config.contains(line)), "{config}");
    for (text, cause) in
        [("betta = 1", "`betta`"), ("beta = [1, 2]", "[sweep]"), ("command = 'amp'", "`amp`"), ("beta =", "line 1")]
    {
        folder.write("bad.toml", text);
        folder.run(1, "tap --config bad.toml").exits(2).says(cause);
    }
    folder.write("typo.toml", "thraeds = 2");
    folder.run(1, "tap --config typo.toml").exits(2).says("`thraeds`").says(" threads,");
    assert_eq!(folder.run(3, "tap --config bad.toml").exits(2).stderr.matches("error:").count(), 1);
}

#[test]
fn bad_outputs_are_refused_and_nothing_is_harmed() {
    let folder = Folder::new();
    folder.write("old.h5", "precious");
    folder.run(2, &format!("{TAP} -n 16 -o old.h5")).exits(2).says("--force");
    folder.run(1, &format!("{TAP} -n 16 -o old.h5 --resume")).exits(2).says("HDF5");
    folder.run(1, &format!("{TAP} -n 16 -o old.h5 --force --field absent.txt")).exits(2).says("absent.txt");
    folder.run(1, &format!("{TAP} -n 16 -o old.h5 --force --samples 0")).exits(2).says("--samples");
    folder.run(2, &format!("{TAP} -n 16 -o missing/new.h5")).exits(1).says("missing/new.h5");
    folder.run(1, &format!("{TAP} -n 16 -o . --force")).exits(2).says("plain file");
    assert_eq!(fs::read(folder.path("old.h5")).unwrap(), b"precious");
    assert!(!folder.path("old.h5.partial").exists());
    folder.run(1, &format!("{TAP} -n 16 -o old.h5 --force")).exits(0);
    assert_eq!(folder.open("old.h5").text("status"), "complete");
}

#[test]
fn memory_decides_the_groups_and_refuses_what_cannot_fit() {
    let folder = Folder::new();
    let within = |ranks, arguments: &str| {
        common::run(folder.command(ranks, &format!("{TAP} {arguments}")).env("SEMIAMP_MEMORY_LIMIT", "800000000"))
    };
    within(2, "-n 16384").exits(1).says("MB per rank").says("800 MB are available").says("iterative");
    within(2, "-n 8192 --samples 4 --dry-run").exits(0).says("1 × 2");
    within(2, "-n 1024 --samples 4 --dry-run").exits(0).says("2 × 1");
}

fn planned_bytes(folder: &Folder, arguments: &str) -> f64 {
    bytes_in(&folder.run(1, &format!("{TAP} {arguments} --dry-run")).exits(0).stdout)
}

fn bytes_in(plan: &str) -> f64 {
    plan.split(['(', ')']).find_map(|part| part.strip_suffix(" bytes")).unwrap().parse().unwrap()
}

#[test]
fn the_dry_run_foretells_the_memory() {
    let folder = Folder::new();
    let share = 6.0 * 2f64.powi(40) / 4096.0;
    // The ranks of a node share two panels of 256 columns.
    let (huge, panels) = ("-n 1048576 --ranks 4096", 2.0 * 8.0 * 256.0 * 2f64.powi(20));
    folder.run(1, &format!("{TAP} {huge} --dry-run")).exits(0).says("shared:  4.29 GB");
    let planned = planned_bytes(&folder, huge) - panels;
    assert!((share..1.25 * share + 200e6).contains(&planned), "{planned}");
    let measured = folder.result(1, &format!("{TAP} -n 4096 --threads 1")).count("peak_memory") as f64;
    let planned = planned_bytes(&folder, "-n 4096 --threads 1");
    assert!((planned / measured - 1.0).abs() < 0.2, "{planned} against {measured}");
}

#[test]
fn the_plan_counts_panels_once_a_node_and_strips_once_a_thread() {
    let folder = Folder::new();
    let on_a_node =
        format!("{TAP} -n 32768 --dry-run --cores-per-node 64 --threads 1 --group-size 64 --memory-per-node 8G");
    folder.run(1, &on_a_node).exits(1).says("--precision single");
    let sine = "tap --ensemble sine -n 2000000 --beta 1 --theta 1 --iterations 2 --no-local-law --threads 128";
    let plan = folder.run(1, &format!("{sine} --dry-run")).exits(0).stdout;
    let (planned, measured) = (bytes_in(&plan), folder.result(1, sine).count("peak_memory") as f64);
    assert!((planned / measured - 1.0).abs() < 0.2, "{planned} against {measured}");
}

#[test]
fn tasks_that_mpi_does_not_join_are_refused_but_a_serial_step_runs() {
    let folder = Folder::new();
    let with = |variable| common::run(folder.command(1, &format!("{TAP} -n 16")).env(variable, "4"));
    with("SLURM_STEP_NUM_TASKS").exits(2).says("srun --mpi=pmix");
    with("SLURM_NTASKS").exits(0);
}

#[test]
fn an_error_on_one_rank_ends_the_job() {
    let folder = Folder::new();
    let limited = format!("[ \"$OMPI_COMM_WORLD_RANK$PMI_RANK\" = 1 ] && ulimit -f 20000; exec '{PROGRAM}' \"$@\"");
    folder.write("limited.sh", limited);
    let mut launch = folder.launch(2, &["sh", "limited.sh"]);
    let arguments = format!("{TAP} -n 512 --samples 30 --group-size 2 --save-matrix -o run.h5");
    common::run(launch.args(arguments.split(' '))).exits(1).says("File too large");
    assert!(!folder.path("run.h5").exists());
}

#[test]
fn groups_and_small_messages_change_no_number() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 70 --samples 5 --save-matrix"));
    let alone = folder.result(1, &job);
    let mut command = folder.command(5, &format!("{job} --group-size 2 -o pieces.h5"));
    common::run(command.env("SEMIAMP_MESSAGE_LIMIT", "104")).exits(0).says("1 of 5 ranks stay idle");
    assert_same(&alone, &folder.open("pieces.h5"));
}
