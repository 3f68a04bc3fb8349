//! Stops, kills and full disks, and going on after them.

use crate::common::{self, Folder, PROGRAM, Running, signal, wait_until};
use crate::{TAP, assert_same};
use std::fs;
use std::process::Command;
use std::time::Duration;

/// A run with enough work to be stopped several times. When one group is signalled, the others take further samples
/// until they next look at the queue (`SHORTEST_PAUSE`), and must not use them all up.
pub fn job(extra: &str) -> String {
    format!("{TAP} -n 320 --samples 300 --threads 1 {extra}")
}

fn journal_bytes(folder: &Folder) -> u64 {
    let journals = folder.find("run.h5.partial", "journal");
    journals.iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

/// Starts a run, and returns its ranks' process ids once it has advanced.
pub fn start(
    folder: &Folder,
    ranks: usize,
    arguments: &str,
    mut advanced: impl FnMut() -> bool,
) -> (Running, Vec<u32>) {
    folder.write("ranks", "");
    let mut command = folder.launch(ranks, &["sh", "-c", "echo $$ >> ranks; exec \"$0\" \"$@\"", PROGRAM]);
    let mut running = Running::start(command.args(arguments.split_whitespace()));
    wait_until("the run advances", || advanced() || running.has_ended());
    (running, fs::read_to_string(folder.path("ranks")).unwrap().lines().map(|id| id.parse().unwrap()).collect())
}

pub fn resume(folder: &Folder, ranks: usize, extra: &str) -> (Running, Vec<u32>) {
    let before = journal_bytes(folder);
    start(folder, ranks, &job(&format!("-o run.h5 --resume {extra}")), || journal_bytes(folder) > before + 30_000)
}

/// Waits until the ranks of a killed job have ended, which the launcher does not.
pub fn wait_for_end(ids: &[u32]) {
    let runs = |id| fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|state| !state.contains(") Z "));
    wait_until("the ranks end", || !ids.iter().any(runs));
}

/// Leaves the work folder of a run that was killed after some samples.
pub fn kill_midway(folder: &Folder, ranks: usize, extra: &str) {
    let (running, ids) = resume(folder, ranks, extra);
    ids.iter().for_each(|&id| signal(id, "KILL"));
    assert_ne!(running.wait().code, Some(0));
    wait_for_end(&ids);
}

#[test]
fn signals_and_the_time_budget_stop_with_75() {
    let folder = Folder::new();
    let whole = folder.result(1, &job(""));
    folder.run(1, &job("-o run.h5 --max-time 0")).exits(75).says("--resume");
    folder.run(1, &job("-o run.h5")).exits(2).says("--resume");
    folder.run(1, &job("-o run.h5 --resume --seed 4")).exits(2).says("`seed` was 0 and is now 4");
    let mut finished = 1;
    for (ranks, name, extra) in [(1, "TERM", ""), (3, "USR1", ""), (2, "USR1", "--group-size 2")] {
        let (running, ids) = resume(&folder, ranks, extra);
        signal(ids[ranks - 1], name);
        running.wait().exits(75);
        let stopped = folder.open("run.h5");
        assert_eq!(stopped.text("status"), "interrupted");
        assert!(std::mem::replace(&mut finished, stopped.count("samples_finished")) < finished);
        assert_eq!(stopped.values("samples/failed").iter().filter(|failed| **failed == 0.0).count(), finished);
    }
    folder.run(2, &job("-o run.h5 --resume")).exits(0).says(&format!("{finished} of 300 samples done"));
    assert_same(&whole, &folder.open("run.h5"));
    assert!(!folder.path("run.h5.partial").exists());
    folder.run(1, &job("-o run.h5 --resume")).exits(0).says("overlap q");
    folder.run(1, &job("-o run.h5 --resume --iterations 3")).exits(2).says("`iterations`");
}

#[test]
fn kills_of_one_rank_or_all_lose_no_sample() {
    let folder = Folder::new();
    let whole = folder.result(1, &job(""));
    let launches = [(1, 1, ""), (2, 1, ""), (3, 3, ""), (2, 2, "--group-size 2"), (1, 1, ""), (3, 1, "--group-size 3")];
    let mut done = Vec::new();
    for (round, (ranks, victims, extra)) in (0..).zip(launches) {
        let (running, ids) = resume(&folder, ranks, extra);
        std::thread::sleep(Duration::from_micros(round * 7919 % 5000));
        ids.iter().rev().take(victims).for_each(|&id| signal(id, "KILL"));
        let log = running.wait().stderr;
        done.extend(
            log.split("resuming with ").nth(1).map(|rest| rest.split(' ').next().unwrap().parse::<usize>().unwrap()),
        );
        wait_for_end(&ids);
        if folder.path("run.h5").exists() {
            break;
        }
    }
    assert!(!done.is_empty() && done.is_sorted(), "{done:?}");
    folder.run(2, &job("-o run.h5 --resume")).exits(0);
    assert_same(&whole, &folder.open("run.h5"));
}

#[test]
fn a_disk_that_fills_at_any_stage_loses_no_sample() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 8 --samples 60 --iterations 3");
    let whole = folder.result(1, &job);
    let size = fs::metadata(folder.path("result-0.h5")).unwrap().len();
    // Limits on a file's size, which strike in the new data file, in a journal and while finishing.
    let mut resumed_from = Vec::new();
    for limit in [1024, 40_000, size - 40_000, size - 1024] {
        let script = format!("ulimit -f {}; exec \"$0\" {job} -o run.h5 --resume", limit / 512);
        let log =
            common::run(&mut folder.launch(1, &["sh", "-c", &script, PROGRAM])).exits(1).says("File too large").stderr;
        resumed_from.push(log.contains("resuming with"));
        assert!(!folder.path("run.h5").exists());
    }
    // Whether a batch is whole before the journal's limit strikes depends on the machine's speed.
    assert!(matches!(resumed_from[..], [false, false, _, true]), "{resumed_from:?}");
    folder.run(3, &format!("{job} -o run.h5 --resume")).exits(0).says("60 of 60 samples done");
    assert_same(&whole, &folder.open("run.h5"));
}

/// The disk really fills, on a small file system of the test's own.
#[test]
#[ignore = "needs the right to mount; `make test-cluster` runs it"]
fn a_full_file_system_loses_no_sample() {
    let folder = Folder::new();
    fs::create_dir(folder.path("small")).unwrap();
    let private = |script: &str| {
        let mut command = Command::new("unshare");
        command.args(["-rm", "sh", "-c", script, PROGRAM]).current_dir(folder.path(""));
        command
    };
    let mount = "mount -t tmpfs -o size=1m tmpfs small";
    common::run(&mut private(mount)).exits(0);
    let script = format!("{mount}; \"$0\" {}; code=$?; cp -r small/. .; exit $code", job("-o small/run.h5"));
    common::run(&mut private(&script)).exits(1).says("No space left");
    assert!(!folder.path("run.h5").exists());
    folder.run(2, &job("-o run.h5 --resume")).exits(0).says("resuming with");
    assert_same(&folder.result(1, &job("")), &folder.open("run.h5"));
}

#[test]
fn two_jobs_cannot_write_one_output() {
    let folder = Folder::new();
    let (running, ids) = resume(&folder, 1, "");
    signal(ids[0], "STOP");
    let second = folder.run(1, &job("-o run.h5 --force"));
    signal(ids[0], "CONT");
    second.exits(2).says("another job");
    running.wait().exits(0);
}

#[test]
fn a_changed_input_is_noticed() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 4 --samples 3 --field h.txt -o run.h5 --resume"));
    folder.write("h.txt", "1 1 1 1\n");
    folder.run(1, &format!("{job} --max-time 0")).exits(75);
    folder.write("h.txt", "1 2 1 1\n");
    folder.run(1, &job).exits(2).says("input file has changed").says("`field`");
    folder.write("h.txt", "1 1 1 1\n");
    folder.run(1, &format!("{job} --max-time 0")).exits(75).says("1 of 3 samples done");
}
