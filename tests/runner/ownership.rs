//! A command leaves alone what is not its own, and two jobs never mix their results.

use crate::common::{Folder, distance_where_defined, signal};
use crate::survival::{job, kill_midway, resume};
use crate::{TAP, assert_same};
use std::fs;

#[test]
fn an_interrupted_file_keeps_its_own_arrays_wherever_it_goes() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 16 --samples 4"));
    folder.run(1, &format!("{job} -o a.h5 --max-time 0")).exits(75);
    fs::rename(folder.path("a.h5"), folder.path("moved.h5")).unwrap();
    folder.run(1, &format!("{job} -o a.h5 --max-time 0 --seed 1")).exits(75);
    let whole = folder.result(1, &job);
    let first_sample = [&whole.values("iterates/z")[..11 * 16], &[f64::NAN; 3 * 11 * 16]].concat();
    assert!(distance_where_defined(&folder.open("moved.h5").values("iterates/z"), &first_sample) < 1e-9);
    folder.run(1, &format!("{job} -o moved.h5 --resume")).exits(0).says("1 of 4 samples done");
    assert_same(&whole, &folder.open("moved.h5"));
}

#[test]
fn an_interrupted_file_that_is_moved_during_its_resumption_is_asked_for() {
    let folder = Folder::new();
    folder.run(1, &job("-o run.h5 --resume --max-time 0")).exits(75).says("starts from the first sample");
    let (running, _) = resume(&folder, 1, "");
    fs::rename(folder.path("run.h5"), folder.path("moved.h5")).unwrap();
    running.wait().exits(1).says("held the earlier samples");
    fs::rename(folder.path("moved.h5"), folder.path("run.h5")).unwrap();
    folder.run(1, &job("-o run.h5 --resume")).exits(0).says("300 of 300 samples done");
}

#[test]
fn a_link_to_a_result_that_is_not_there_yet_stays_a_link() {
    let folder = Folder::new();
    folder.shell("mkdir links; ln -s ../target.h5 links/run.h5");
    folder.run(1, &format!("{TAP} -n 16 -o links/run.h5")).exits(0);
    assert!(folder.path("links/run.h5").is_symlink() && folder.path("target.h5").is_file());
    folder.run(2, &format!("{TAP} -n 16 -o absent/run.h5")).exits(1).says("its folder absent: No such file");
}

#[test]
fn a_reader_of_the_interrupted_file_does_not_hold_up_its_end() {
    let (folder, job) = (Folder::new(), format!("{TAP} -n 16 --samples 4"));
    folder.run(1, &format!("{job} -o run.h5 --max-time 0")).exits(75);
    folder.python(&format!(
        r#"
import h5py, numpy, subprocess
with h5py.File("run.h5") as file:
    before = file["iterates/z"][0, 0]
    subprocess.run(["{}", *"{job} -o run.h5 --resume".split()], check=True)
    assert (file["iterates/z"][0, 0] == before).all() and numpy.isnan(file["iterates/z"][1]).all()
"#,
        crate::common::PROGRAM
    ));
    assert_same(&folder.result(1, &job), &folder.open("run.h5"));
}

#[test]
fn a_copy_of_a_running_jobs_folder_resumes_once_it_has_been_silent() {
    let (folder, copy) = (Folder::new(), Folder::new());
    let (running, ids) = resume(&folder, 1, "");
    signal(ids[0], "STOP");
    folder.shell(&format!("cp -r run.h5.partial {}", copy.path("").display()));
    let resumed = copy.run(1, &job("-o run.h5 --resume"));
    signal(ids[0], "CONT");
    resumed.exits(0).says("this one takes over").says("resuming with");
    running.wait().exits(0);
    assert_same(&folder.open("run.h5"), &copy.open("run.h5"));
}

#[test]
fn a_job_that_was_wrongly_taken_for_dead_harms_nothing() {
    let folder = Folder::new();
    let (running, ids) = resume(&folder, 1, "");
    signal(ids[0], "STOP");
    folder.shell("rm -r run.h5.partial/claim");
    let other = format!("{TAP} -n 16 --samples 3 --seed 5");
    let second = folder.run(1, &format!("{other} -o run.h5 --force"));
    signal(ids[0], "CONT");
    second.exits(0);
    running.wait().exits(2).says("taken over");
    assert_same(&folder.result(1, &other), &folder.open("run.h5"));
}

#[test]
fn a_file_that_appears_under_the_results_name_is_not_replaced() {
    let folder = Folder::new();
    let (running, _) = resume(&folder, 1, "");
    folder.write("run.h5", "precious");
    running.wait().exits(1).says("something else has made that file");
    folder.run(1, &job("-o run.h5 --resume")).exits(2).says("--force");
    assert_eq!(fs::read(folder.path("run.h5")).unwrap(), b"precious");
    folder.shell("rm run.h5; echo mine > run.h5.partial/notes; echo mine > run.h5.partial/run/data.h5");
    folder.run(1, &job("-o run.h5 --resume")).exits(0).says("300 of 300 samples done");
    assert_eq!(folder.find("run.h5.partial", "").len(), 2);
}

#[test]
fn a_killed_run_with_force_still_replaces_the_file_that_it_was_allowed_to() {
    let folder = Folder::new();
    folder.write("run.h5", "old");
    let journals = || folder.find("run.h5.partial", "journal");
    let has_a_batch = || journals().iter().any(|file| file.metadata().is_ok_and(|file| file.len() > 30_000));
    let (running, ids) = crate::survival::start(&folder, 1, &job("-o run.h5 --force"), has_a_batch);
    signal(ids[0], "KILL");
    running.wait();
    folder.run(2, &job("-o run.h5 --resume")).exits(0).says("resuming with");
}

#[test]
fn scaling_leaves_the_files_of_other_jobs_alone() {
    let folder = Folder::new();
    folder.write("job.toml", "command = 'tap'\nensemble = 'sk'\nbeta = 0.8\ntheta = 1\nn = 16");
    let study = |extra: &str| folder.run(1, &format!("scaling job.toml --ranks 1 --launcher= {extra}"));
    folder.run(1, &format!("{TAP} -n 16 -o finished.h5")).exits(0);
    study("--resume -o finished.h5").exits(2).says("not a scaling study");
    assert_eq!(folder.open("finished.h5").text("command"), "tap");

    kill_midway(&folder, 1, "");
    let journals = folder.find("run.h5.partial", "journal");
    folder.run(1, "scaling --collect missing.h5 -o run.h5").exits(2).says("unfinished work for run.h5");
    study("--resume -o run.h5").exits(2).says("unfinished work for run.h5");
    assert_eq!(folder.find("run.h5.partial", "journal"), journals);

    folder.write("study.svg", "<svg>mine</svg>");
    study("--resume -o study.h5").exits(2).says("study.svg is not a figure");
    study("--force -o study.h5").exits(0);
    study("--resume -o study.h5").exits(0);
    assert!(!folder.path("study.h5.partial").exists());
    folder.write("job.toml", "command = 'tap'\nensemble = 'sk'\nbeta = 0.7\ntheta = 1\nn = 16");
    study("--resume -o study.h5").exits(2).says("`beta`");
}

#[test]
fn figures_and_summaries_replace_only_their_own_kind() {
    let folder = Folder::new();
    folder.write("study.toml", "command = 'tap'\nensemble = 'sk'\ntheta = 1\nn = 8\n[sweep]\nbeta = [0.5, 0.6]");
    folder.run(1, "sweep study.toml -o grid").exits(0);
    for name in ["grid/summary.csv", "grid/summary.h5"] {
        folder.write(name, "mine");
        folder.run(1, "sweep study.toml -o grid").exits(2).says(name);
        assert_eq!(fs::read(folder.path(name)).unwrap(), b"mine");
        folder.run(1, "sweep study.toml -o grid --summary-only --force").exits(0);
    }
    folder.write("figure.svg", "<svg>mine</svg>");
    for (extra, code) in [("", 2), ("--force", 0), ("", 0)] {
        folder.run(1, &format!("plot grid/summary.h5 -o figure.svg {extra}")).exits(code);
    }
}
