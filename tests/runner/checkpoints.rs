//! A sample that is stopped or killed goes on from its checkpoint, on any ranks.

use crate::common::{self, Folder, Running, signal, wait_until};
use crate::damage::FAILING_SYNC;
use crate::{TAP, assert_same, assert_same_but, on_nodes};
use std::fs;

/// Every launch takes one step, saves it and stops.
pub const ONE_STEP: &str = "-o run.h5 --resume --checkpoint-every 0 --max-time 0";
const CHECKPOINT: &str = "run.h5.partial/run/checkpoint-0";

/// Runs a job one step at a time, on changing ranks and nodes, and returns the launches that it took.
fn step_by_step(job: &str, exit: i32) -> usize {
    let folder = Folder::new();
    folder.run(1, &format!("{job} -o whole.h5")).exits(exit);
    for (launch, (ranks, per_node)) in (1..100).zip([(3, 3), (1, 1), (2, 1), (1, 1), (2, 2)].into_iter().cycle()) {
        let said = on_nodes(&folder, ranks, per_node, &format!("{job} {ONE_STEP}"));
        assert!(!said.stderr.contains("starts again"), "{job}: {}", said.stderr);
        if said.code != Some(75) {
            said.exits(exit).says("goes on from its checkpoint");
            // Rounding can move the end of a solve by a product.
            assert_same_but(&folder.open("whole.h5"), &folder.open("run.h5"), &["solver_products"]);
            folder.run(1, "verify run.h5").exits(0);
            assert!(!folder.path("run.h5.partial").exists());
            return launch;
        }
    }
    panic!("{job} makes no progress");
}

#[test]
fn dense_samples_go_on_after_every_step() {
    // The layouts have blocks of 32 and 64 rows, so some launches begin within a block.
    assert!(step_by_step(&format!("{TAP} -n 250 --iterations 3 --save-matrix"), 0) > 12);
    assert!(step_by_step("local-law --ensemble hopfield -n 250 --phi 1.3 --lambda 9", 0) > 14);
    assert!(step_by_step("amp --ensemble sk -n 120 --nonlinearity 3*tanh(x+0.5*t) --iterations 3", 0) > 6);
}

#[test]
fn a_complex_resolvent_goes_on_after_every_step_of_each_method() {
    let job = "local-law --energy 0.5,3 --eta 0.4 --ensemble";
    assert!(step_by_step(&format!("{job} hopfield -n 120"), 0) > 8);
    assert!(step_by_step(&format!("{job} sk -n 60 --resolvent eigen"), 0) > 1);
    assert!(step_by_step(&format!("{job} sine -n 60 --probes 2"), 0) > 3);
    assert!(step_by_step(&format!("{job} sk -n 6 --resolvent iterative --probes 1 --solve-tolerance 1e-13"), 0) > 12);
    // This J is 0, so each Lanczos run is exact after one step.
    assert!(step_by_step(&format!("{job} sk -n 16 --degree 1e-9 --resolvent iterative --probes 2"), 0) > 1);
}

#[test]
fn a_square_that_needs_a_finer_precision_goes_on_in_that() {
    let folder = Folder::new();
    folder.write("ties.txt", format!("{}\n", "1 ".repeat(100)).repeat(100));
    let job = format!("local-law --matrix {} --random-signs --lambda 200", folder.path("ties.txt").display());
    // Three stops in the inversion, and three in each of the two or three squares.
    assert!([10, 13].contains(&step_by_step(&job, 0)));
}

#[test]
fn every_solver_goes_on_from_its_last_step() {
    let iterative = format!("{TAP} -n 60 --resolvent iterative --solve-tolerance 1e-13 --probes 2");
    assert_eq!(step_by_step(&format!("{iterative} --iterations 4"), 0), 2 + 4 + 1);
    assert_eq!(step_by_step(&format!("{TAP} -n 60 --solver bolthausen --iterations 4 --save-iterates last"), 0), 5);
    let anderson = "tap --ensemble sine -n 100 --beta 1 --theta 1 --solver anderson --no-local-law";
    assert!(step_by_step(&format!("{anderson} --tolerance 1e-7 --iterations 40"), 0) > 6);
    assert_eq!(step_by_step("tap --ensemble hadamard -n 256 --beta 2 --theta 2 --probes 1 --iterations 3", 0), 5);
}

#[test]
fn a_search_goes_on_from_any_step_inversion_and_stage() {
    let own = "-n 40 --theta 1 --correlations --tolerance 1e-7 --anneal-from 0.2 --anneal-steps 1 --onsager";
    assert!(step_by_step(&format!("tap --ensemble sine --beta 0.3 {own} self-consistent"), 0) > 10);
    assert!(step_by_step(&format!("tap --ensemble sk --beta 0.3 {own} adaptive"), 0) > 5);
    // The first inversion of this one is in single precision.
    let (folder, large) = (Folder::new(), "tap --ensemble sk -n 1024 --beta 0.01 --theta 1 --onsager adaptive");
    (0..4).for_each(|_| drop(folder.run(1, &format!("{large} {ONE_STEP}")).exits(75)));
    folder.run(2, &format!("{large} -o run.h5 --resume")).exits(0).says("goes on from its checkpoint");
    assert_same(&folder.result(1, large), &folder.open("run.h5"));
    // Without a field, this one has to go back from some of its inversions.
    assert!(step_by_step("tap --ensemble sk -n 40 --beta 1.6 --theta 0 --onsager adaptive", 0) > 5);
}

#[test]
fn a_solver_remembers_that_rough_products_have_not_helped() {
    let folder = Folder::new();
    // No refinement reaches this tolerance.
    let job = format!(
        "{TAP} -n 1024 --resolvent iterative --solve-tolerance 1e-17 --iterations 3 --no-local-law --threads 1"
    );
    assert!((0..5).any(|_| folder.run(1, &format!("{job} {ONE_STEP}")).code == Some(0)));
    assert_same(&folder.result(1, &job), &folder.open("run.h5"));
}

#[test]
fn the_search_remembers_a_missing_resolvent_and_the_pace_of_a_failure() {
    let folder = Folder::new();
    let job = "tap --ensemble sk -n 32 --beta 1 --theta 0.1 --solver anderson --iterations 5 --tolerance 1e-9";
    let all = folder.run(1, &format!("{job} --samples 40 -o all.h5")).exits(3).says("could not be formed");
    let unformed = folder.open("all.h5").values("local_law/passed").iter().position(|passed| passed.is_nan()).unwrap();
    let job = format!("{job} --first-sample {unformed}");
    assert!(step_by_step(&job, 3) < 5 + 8, "{}", all.stdout);
    let cause = |name: &str| folder.open(name).texts("samples/failure");
    assert!((0..20).any(|_| folder.run(1, &format!("{job} {ONE_STEP}")).code != Some(75)));
    assert_eq!(cause("run.h5")[0], cause("all.h5")[unformed]);
}

#[test]
fn an_iteration_that_holds_only_its_last_iterate_goes_on() {
    let folder = Folder::new();
    let job =
        "amp --ensemble walsh -n 4194304 --nonlinearity abs(x) --iterations 4 --save-iterates none --no-local-law";
    for ranks in [2, 1] {
        folder.run(ranks, &format!("{job} {ONE_STEP}")).exits(75).says("33.6 MB");
    }
    folder.run(2, &format!("{job} -o run.h5 --resume")).exits(0).says("goes on from its checkpoint");
    assert_same(&folder.result(1, job), &folder.open("run.h5"));
}

#[test]
fn short_samples_and_those_that_cannot_be_drawn_again_simply_finish() {
    let folder = Folder::new();
    for job in [
        format!("{TAP} -n 200 --max-time 0"),
        "tap --ensemble haar -n 200 --beta 1 --theta 1 --checkpoint-every 0 --max-time 0".into(),
        "overlap --method amp -n 100 --snr 3 --checkpoint-every 0 --max-time 0".into(),
    ] {
        assert!(!folder.run(1, &format!("{job} -o run.h5 --force")).exits(0).stderr.contains("saved a"));
    }
    folder.run(1, "overlap --method exact -n 4 --snr 1 --checkpoint-every 1 -o exact.h5").says("has no effect");
    folder.run(1, &format!("{TAP} -n 8 --checkpoint-every 1")).exits(2).says("needs -o");
}

#[test]
fn a_signal_saves_a_long_sample_and_a_kill_loses_only_the_latest_steps() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 3000 --threads 1");
    let run = Running::start(&mut folder.command(1, &format!("{job} -o run.h5")));
    wait_until("the sample has begun", || !folder.find("run.h5.partial", "data.h5").is_empty());
    std::thread::sleep(std::time::Duration::from_millis(100));
    signal(run.id(), "USR1");
    run.wait().exits(75).says("saved a checkpoint of sample 0");
    folder.run(1, "verify run.h5").exits(0).says("0 of 1");
    let manifest = || fs::read(folder.path(&format!("{CHECKPOINT}/manifest"))).unwrap();
    for _ in 0..2 {
        let (before, command) = (manifest(), format!("{job} -o run.h5 --resume --checkpoint-every 0"));
        let run = Running::start(&mut folder.command(1, &command));
        wait_until("the next is saved", || manifest() != before && folder.find(CHECKPOINT, "rank-").len() == 2);
        signal(run.id(), "KILL");
        run.wait();
    }
    fs::remove_file(folder.path("run.h5")).unwrap();
    folder.run(1, &format!("{job} -o run.h5")).exits(2).says("--resume");
    folder.run(1, &format!("{job} -o run.h5 --resume --seed 1")).exits(2).says("`seed`");
    folder.run(2, &format!("{job} -o run.h5 --resume")).exits(0).says("goes on from its checkpoint");
    let (whole, resumed) = (folder.result(1, &job), folder.open("run.h5"));
    assert_same(&whole, &resumed);
    assert_eq!(whole.values("flops/resolvent"), resumed.values("flops/resolvent"));
}

#[test]
fn a_damaged_or_foreign_checkpoint_is_noticed_and_its_sample_starts_again() {
    let job = format!("{TAP} -n 40 --iterations 30 --solver anderson --no-local-law");
    let (begun, other) = (Folder::new(), Folder::new());
    // Past the inversion, so that iterates have been stored again by the time the mixer's damage shows.
    (0..8).for_each(|_| drop(begun.run(1, &format!("{job} {ONE_STEP}")).exits(75)));
    other.run(1, &format!("{job} --seed 1 {ONE_STEP}")).exits(75);
    let whole = begun.result(1, &job);
    let state = format!("{CHECKPOINT}/state-*/rank-0");
    let overwrite =
        |file: &str, place: &str| format!("f=$(echo {file}); printf x | dd of=$f bs=1 seek={place} conv=notrunc");
    for (harm, cause) in [
        (overwrite(&state, "100"), "the resolvent differs from its checksum"),
        (overwrite(&state, "$(($(wc -c <$f) - 3))"), "of the residual differs from its checksum"),
        (format!("truncate -s 1000 {state}"), "is cut short"),
        (format!("rm {state}"), "is missing"),
        (overwrite(&format!("{CHECKPOINT}/manifest"), "50"), "its manifest is damaged"),
        (format!("rm {CHECKPOINT}/manifest"), "never completed"),
        (format!("rm -r {CHECKPOINT}; cp -r {} {CHECKPOINT}", other.path(CHECKPOINT).display()), "other settings"),
    ] {
        let folder = Folder::new();
        folder.shell(&format!("cp -r {}/run.h5* .; {harm}", begun.path("").display()));
        folder.run(2, &format!("{job} -o run.h5 --resume")).exits(0).says("sample 0 starts again").says(cause);
        assert_same(&whole, &folder.open("run.h5"));
        folder.run(1, "verify run.h5").exits(0);
    }
}

#[test]
fn each_group_saves_its_own_sample_and_tells_of_damage() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 64 --samples 5 --group-size 1");
    folder.run(3, &format!("{job} {ONE_STEP}")).exits(75);
    assert_eq!(folder.find("run.h5.partial", "manifest").len(), 3);
    folder.shell("cd run.h5.partial/run; rm -r checkpoint-1; cp -r checkpoint-2 checkpoint-1");
    folder.run(2, &format!("{job} -o run.h5 --resume")).exits(0).says("it belongs to sample 2");
    assert_same(&folder.result(1, &job), &folder.open("run.h5"));
}

#[test]
fn a_sample_whose_checkpoint_cannot_be_written_finishes() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 64 --samples 2");
    folder.run(1, &format!("{job} {ONE_STEP}")).exits(75);
    let mut command = folder.command(2, &format!("{job} {ONE_STEP} --group-size 2"));
    command.env("LD_PRELOAD", folder.preloadable(FAILING_SYNC)).env("FAILING", "rank-1");
    common::run(&mut command).exits(75).says("goes on without a new checkpoint").says("only 1 of 2");
    folder.run(1, &format!("{job} -o run.h5 --resume")).exits(0);
    assert_same(&folder.result(1, &job), &folder.open("run.h5"));
}

#[test]
fn the_last_good_checkpoint_outlives_failed_writes_and_failed_reads() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 3000 --threads 1");
    folder.run(1, &format!("{job} {ONE_STEP}")).exits(75);
    let good = folder.find(CHECKPOINT, "rank-0").remove(0);
    let mut command = folder.command(1, &format!("{job} -o run.h5 --resume --checkpoint-every 0"));
    let run = Running::start(command.env("LD_PRELOAD", folder.preloadable(FAILING_SYNC)).env("FAILING", "rank-0"));
    let is_later_try = |file: &std::path::PathBuf| !file.parent().unwrap().to_str().unwrap().ends_with("-0");
    wait_until("a write has failed", || folder.find(CHECKPOINT, "rank-0").iter().any(is_later_try));
    signal(run.id(), "KILL");
    run.wait().says("goes on without a new checkpoint");
    // A folder in a file's place cannot be read, but is not found damaged.
    for file in [good, folder.path(&format!("{CHECKPOINT}/manifest"))] {
        let file = file.display();
        folder.shell(&format!("mv '{file}' aside; mkdir '{file}'"));
        folder.run(2, &format!("{job} {ONE_STEP}")).exits(1).says("try again, or remove");
        folder.shell(&format!("rmdir '{file}'; mv aside '{file}'"));
    }
    let said = folder.run(1, &format!("{job} {ONE_STEP}")).exits(75).says("goes on from its checkpoint");
    assert!(!said.stderr.contains("starts again"));
}

#[test]
fn a_job_that_has_lost_its_claim_leaves_the_checkpoints_alone() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 3000 --threads 1 -o run.h5 --checkpoint-every 0");
    let run = Running::start(&mut folder.command(1, &job));
    wait_until("one is saved", || folder.path(&format!("{CHECKPOINT}/manifest")).exists());
    signal(run.id(), "STOP");
    folder.shell(&format!("rm -r run.h5.partial/claim; mkdir {CHECKPOINT}/state-of-another"));
    signal(run.id(), "CONT");
    run.wait().exits(2).says("taken over");
    assert!(folder.path(&format!("{CHECKPOINT}/state-of-another")).exists());
}

#[test]
fn the_stops_of_an_extension_leave_no_room_for_arrays_behind() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 64 --save-matrix");
    folder.run(1, &format!("{job} -o run.h5")).exits(0);
    (0..3).for_each(|_| drop(folder.run(1, &format!("{job} --samples 2 {ONE_STEP}")).exits(75)));
    assert!(folder.find("run.h5.partial", "data.h5").is_empty());
    folder.run(1, &format!("{job} -o run.h5 --resume")).exits(2).says("Give --samples 2 or more");
    folder.run(1, &format!("{job} --first-sample 1 -o next.h5")).exits(0);
    folder.run(1, "merge run.h5 next.h5 -o run.h5 --force").exits(2).says("run.h5.partial holds unfinished work");
    folder.run(1, &format!("{job} --samples 2 -o run.h5 --resume")).exits(0).says("goes on from its checkpoint");
    assert_same(&folder.result(1, &format!("{job} --samples 2")), &folder.open("run.h5"));
}

#[test]
fn a_disk_too_small_for_the_checkpoints_is_found_before_the_run() {
    let folder = Folder::new();
    let mut command = folder.command(1, &format!("{TAP} -n 100000000 --checkpoint-every 1h -o run.h5"));
    common::run(command.env("SEMIAMP_MEMORY_LIMIT", "1000000000000000000")).exits(1).says("checkpoints need 120 PB");
    assert!(folder.find("", "").is_empty());
}

#[test]
fn a_sweep_goes_on_from_the_checkpoints_of_its_points() {
    let folder = Folder::new();
    folder.write("study.toml", "command = 'local-law'\nensemble = 'sk'\nlambda = 3\n[sweep]\nn = [40, 64]");
    folder.run(2, "sweep study.toml -o grid --checkpoint-every 0 --max-time 0").exits(75).says("saved a checkpoint");
    folder.run(1, "sweep study.toml -o grid").exits(0).says("goes on from its checkpoint");
    folder.run(1, "sweep study.toml -o whole").exits(0);
    assert_same(&folder.open("whole/summary.h5"), &folder.open("grid/summary.h5"));
    assert!(folder.find("grid", "manifest").is_empty());
}
