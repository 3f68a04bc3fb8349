//! Grids, shards and summaries.

use crate::common::{self, Folder, Running, distance, distance_where_defined, signal};
use crate::damage::flip;
use crate::survival::{start, wait_for_end};
use crate::{TAP, assert_same, on_nodes};
use std::fs;

fn study(folder: &Folder, rest: &str) {
    folder.write("study.toml", format!("command = 'tap'\nensemble = 'sk'\ntheta = 1\n{rest}"));
}

fn point_files(folder: &Folder) -> usize {
    let names = fs::read_dir(folder.path("grid")).into_iter().flatten().map(|file| file.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with("tap-") && name.to_string_lossy().ends_with(".h5")).count()
}

#[test]
fn points_are_single_runs_and_a_larger_grid_reuses_them() {
    let folder = Folder::new();
    study(&folder, "n = 24\nsamples = 3\n[sweep]\nbeta = [0.8, -1]\niterations = [2, 4]");
    folder.run(3, "sweep study.toml -o grid").exits(3).says("2 complete, 2 failed");
    let summary = folder.open("grid/summary.h5");
    let single = folder.result(1, &format!("{TAP} -n 24 --samples 3 --iterations 2"));
    assert_same(&single, &folder.open(&format!("grid/{}", summary.texts("points/file")[0])));
    assert_eq!(summary.values("settings/beta"), [0.8, 0.8, -1.0, -1.0]);
    assert!(summary.texts("points/cause")[3].contains("beta"));
    let padded = [single.values("average/step"), vec![f64::NAN; 2]].concat();
    assert!(distance_where_defined(&summary.values("average/step")[..5], &padded) < 1e-9);
    let mut csv = csv::Reader::from_path(folder.path("grid/summary.csv")).unwrap();
    let column = csv.headers().unwrap().iter().position(|heading| heading == "theory/q").unwrap();
    let cells: Vec<_> = csv.records().map(|row| row.unwrap()[column].parse().unwrap_or(f64::NAN)).collect();
    assert_eq!(
        distance_where_defined(&cells, &[single.scalar("theory/q"), single.scalar("theory/q"), f64::NAN, f64::NAN]),
        0.0
    );

    study(&folder, "n = 24\nsamples = 3\niterations = 4\n[sweep]\nbeta = { from = 0.6, to = 0.8, step = 0.1 }");
    folder.run(1, "sweep study.toml -o grid --resume").exits(0).says("2 of 3 points to run");
    study(&folder, "n = 25\nsamples = 3\niterations = 4\n[sweep]\nbeta = [0.6]");
    folder.run(1, "sweep study.toml -o grid --resume").exits(2).says("`n` was 24 and is now 25");
}

#[test]
fn bad_studies_are_refused_before_anything_is_written() {
    let folder = Folder::new();
    for (rest, cause) in [
        ("n = 8\n[sweep]\nbetta = [1]", "`betta`"),
        ("n = 8\n[sweep]\nbeta = []", "at least one"),
        ("n = 8\n[sweep]\nbeta = [1, 'hot']", "hot"),
        ("n = 8\n[sweep]\nbeta = [-1, -2]", "beta"),
        ("n = 8\n[sweep]\nn = [4]", "both fixed and an axis"),
    ] {
        study(&folder, rest);
        folder.run(1, "sweep study.toml -o grid").exits(2).says(cause);
    }
    assert!(!folder.path("grid").exists());
}

const LONG: &str = "samples = 12\n[sweep]\nbeta = { from = 0.2, to = 0.9, count = 8 }\nn = [32, 200]";

#[test]
fn shards_that_run_together_cover_the_grid_once() {
    let folder = Folder::new();
    study(&folder, LONG);
    folder.run(1, "sweep study.toml -o whole --threads 1").exits(0);
    let (first, ids) =
        start(&folder, 1, "sweep study.toml -o grid --threads 1 --shard 1/3", || point_files(&folder) > 0);
    signal(ids[0], "STOP");
    let clashes = ["1/3", "0/2"].map(|shard| folder.run(1, &format!("sweep study.toml -o grid --shard {shard}")));
    let others = ["2/3", "3/3"].map(|shard| {
        Running::start(&mut folder.command(1, &format!("sweep study.toml -o grid --threads 1 --shard {shard}")))
    });
    signal(ids[0], "CONT");
    for clash in clashes {
        clash.exits(2).says("another job");
    }
    first.wait().exits(0).says("5 of 5 points");
    for shard in others {
        shard.wait().exits(0);
    }
    assert_same(&folder.open("whole/summary.h5"), &folder.open("grid/summary.h5"));
}

#[test]
fn a_sweep_survives_a_stop_and_kills() {
    let folder = Folder::new();
    study(&folder, LONG);
    folder.run(1, "sweep study.toml -o whole --threads 1").exits(0);
    folder.run(2, "sweep study.toml -o grid --max-time 0").exits(75).says("pending");
    assert_eq!(folder.open("grid/summary.h5").text("status"), "interrupted");
    for ranks in [1, 3] {
        let before = point_files(&folder);
        let (running, ids) =
            start(&folder, ranks, "sweep study.toml -o grid --threads 1 --resume", || point_files(&folder) > before);
        signal(ids[ranks - 1], "KILL");
        running.wait();
        wait_for_end(&ids);
    }
    folder.run(2, "sweep study.toml -o grid --resume").exits(0);
    assert_same(&folder.open("whole/summary.h5"), &folder.open("grid/summary.h5"));
}

#[test]
fn the_exponent_of_a_known_power_is_found() {
    let folder = Folder::new();
    // A deviation is the largest of N² entries, so it falls like √(ln N / N): a slope near −0.4 here.
    folder.write("study.toml", "command = 'local-law'\nensemble = 'sk'\nlambda = 4\nsamples = 12\n[sweep]\nn = { from = 64, to = 512, factor = 2 }");
    folder.run(2, "sweep study.toml -o grid").exits(0).says("exponent");
    let summary = folder.open("grid/summary.h5");
    let [low, slope, high] =
        ["_low", "", "_high"].map(|end| summary.scalar(&format!("exponent/resolvent_deviation{end}")));
    assert!(-0.55 < low && low < slope && slope < high && high < -0.3, "{low} {slope} {high}");
    folder.run(1, "plot grid/summary.h5 -o curves.svg").exits(0);
}

#[test]
fn predictions_alone_make_a_phase_diagram() {
    let folder = Folder::new();
    folder.write("study.toml", "command = 'tap'\nensemble = 'sk'\n[sweep]\nbeta = [0.5, 1, 1.5]\ntheta = [0.5, 1]");
    folder.run(2, "sweep study.toml -o grid --theory-only").exits(0);
    let single = folder.result(1, "tap --ensemble sk --beta 1 --theta 0.5 --theory-only");
    assert_eq!(folder.open("grid/summary.h5").values("theory/rate")[2], single.scalar("theory/rate"));
    folder.run(1, "plot grid/summary.h5 --kind map --y rate -o map.svg").exits(0);
    assert!(fs::read_to_string(folder.path("map.svg")).unwrap().contains("Rate of convergence (theory)"));
    folder.run(1, "plot grid/summary.h5 --y nothing -o map.svg").exits(2).says("rate");
}

#[test]
fn a_formula_stays_text_in_a_spreadsheet() {
    let folder = Folder::new();
    folder.write(
        "study.toml",
        "command = 'amp'\nensemble = 'walsh'\nn = 64\niterations = 2\n[sweep]\nnonlinearity = ['-tanh(x)']",
    );
    folder.run(1, "sweep study.toml -o grid").exits(0);
    assert!(fs::read_to_string(folder.path("grid/summary.csv")).unwrap().contains("\n'-tanh(x),"));
}

#[test]
fn a_shard_touches_only_its_own_points_and_the_last_one_summarises() {
    let folder = Folder::new();
    study(&folder, "n = 8\n[sweep]\nbeta = { from = 0.2, to = 0.9, count = 6 }");
    let shard = |index: usize| folder.run(1, &format!("sweep study.toml -o grid --shard {index}/3"));
    shard(0).exits(0).says("2 points (2 complete)");
    let own = folder.find("grid", "tap-");
    shard(1).exits(0);
    assert!(!folder.path("grid/summary.h5").exists());
    shard(2).exits(0).says("6 points (6 complete)");
    let summary = fs::read(folder.path("grid/summary.h5")).unwrap();
    // A shard that read another's point would now fail on it.
    for other in folder.find("grid", "tap-").into_iter().filter(|file| !own.contains(file)) {
        fs::write(other, "unreadable").unwrap();
    }
    shard(0).exits(0).says("0 of 2 points to run");
    assert_eq!(fs::read(folder.path("grid/summary.h5")).unwrap(), summary);
    folder.run(1, "sweep study.toml -o grid --summary-only").exits(3).says("2 complete, 4 failed");
}

#[test]
fn a_summary_that_the_last_shard_failed_to_write_is_made_up_for() {
    let folder = Folder::new();
    study(&folder, "n = 8\n[sweep]\nbeta = [0.2, 0.4]");
    folder.run(1, "sweep study.toml -o grid --shard 0/2").exits(0);
    folder.run(1, "sweep study.toml -o grid --summary-only").exits(75);
    let mut command = folder.command(1, "sweep study.toml -o grid --shard 1/2");
    command.env("LD_PRELOAD", folder.preloadable(crate::damage::FAILING_SYNC)).env("FAILING", "/summary");
    common::run(&mut command).exits(1);
    folder.run(1, "sweep study.toml -o grid --shard 0/2").exits(0).says("2 points (2 complete)");
}

#[test]
fn no_summary_mixes_two_versions_of_an_input() {
    let folder = Folder::new();
    let sweep = |extra: &str| folder.run(1, &format!("sweep study.toml -o grid {extra}"));
    study(&folder, "n = 4\nfield = 'h.txt'\n[sweep]\nbeta = [0.2, 0.3, 0.4, 0.5]");
    folder.write("h.txt", "1 2 3 4");
    sweep("--shard 0/2").exits(0);
    folder.write("h.txt", "1 1 1 1");
    sweep("--shard 1/2").exits(2).says("different versions of h.txt");
    sweep("--summary-only").exits(2).says("different versions of h.txt");
    assert!(!folder.path("grid/summary.h5").exists());
    sweep("--shard 0/2 --force").exits(0).says("4 points (4 complete)");

    folder.write("h.txt", "2 1 2 1");
    let mut without_memory = folder.command(1, "sweep study.toml -o grid --force");
    common::run(without_memory.env("SEMIAMP_MEMORY_LIMIT", "1000")).exits(2).says("--force cannot replace");
    assert_eq!(point_files(&folder), 4);
    sweep("--force --max-time 0").exits(75).says("1 complete, 3 pending");
    sweep("--resume").exits(0).says("3 of 4 points to run");
    folder.run(1, "sweep study.toml -o whole").exits(0);
    assert_same(&folder.open("whole/summary.h5"), &folder.open("grid/summary.h5"));
}

#[test]
fn a_damaged_point_stays_out_of_the_summary() {
    let folder = Folder::new();
    let sweep = |extra: &str| folder.run(1, &format!("sweep study.toml -o grid {extra}"));
    study(&folder, "n = 8\n[sweep]\nbeta = [0.2, 0.4, 0.6]");
    sweep("").exits(0);
    let (q, points) = (folder.open("grid/summary.h5").values("average/q"), folder.find("grid", "tap-"));
    flip(&points[0], "average/q", 0);
    sweep("--summary-only").exits(3).says("2 complete, 1 failed").says("is damaged");
    assert_eq!(folder.open("grid/summary.h5").values("average/q").iter().filter(|q| q.is_nan()).count(), 1);
    sweep("--resume").exits(0).says("1 of 3 points to run");

    points.iter().for_each(|point| flip(point, "iterates/z", 9));
    sweep("--resume --max-time 0").exits(75);
    sweep("--resume").exits(0).says("2 of 3 points to run");
    assert_eq!(distance(&folder.open("grid/summary.h5").values("average/q"), &q), 0.0);
    fs::remove_file(&points[1]).unwrap();
    folder.run(1, "verify grid").exits(2).says("No such file");
}

#[test]
fn a_point_that_cannot_go_on_has_failed() {
    let folder = Folder::new();
    study(&folder, "n = 8\nsamples = 3\n[sweep]\nbeta = [0.2]");
    folder.run(1, "sweep study.toml -o grid --max-time 0").exits(75);
    let mut without_memory = folder.command(1, "sweep study.toml -o grid --resume");
    common::run(without_memory.env("SEMIAMP_MEMORY_LIMIT", "1000")).exits(3).says("1 failed");
    folder.run(1, "sweep study.toml -o grid --resume").exits(0);
}

#[test]
fn a_sweep_on_several_nodes_gives_the_same_points() {
    let folder = Folder::new();
    study(&folder, "samples = 9\n[sweep]\nbeta = [0.3, 0.6, -1]\nn = [16, 40]");
    folder.run(1, "sweep study.toml -o whole").exits(3);
    for (extra, code) in [("--max-time 0 --group-size 1", 75), ("--max-time 0 --group-size 2", 75), ("--resume", 3)] {
        on_nodes(&folder, 4, 2, &format!("sweep study.toml -o grid {extra}")).exits(code);
    }
    let points = folder.open("whole/summary.h5").texts("points/file");
    for name in points[..4].iter().map(String::as_str).chain(["summary.h5"]) {
        assert_same(&folder.open(&format!("whole/{name}")), &folder.open(&format!("grid/{name}")));
    }
    folder.run(1, "verify grid").exits(0).says("9 of 9 samples");
    assert_eq!(folder.find("grid/.partial", ""), [folder.path("grid/.partial/study.toml")]);
}
