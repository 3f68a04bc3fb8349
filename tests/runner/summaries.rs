//! What a sweep says of its points, and the seeds that it gives them.

use crate::common::Folder;
use std::collections::BTreeSet;
use std::fs;

const SINE: &str = "command = 'tap'\nensemble = 'sine'\nn = 32\ntheta = 1\n";

#[test]
fn unmixed_points_are_warned_of_and_marked_in_the_summary() {
    let folder = Folder::new();
    let study = "command = 'overlap'\nmethod = 'mcmc'\nsnr = 0.5\nsamples = 2\n[sweep]\nsweeps = [8, 4000]\nn = [6, 8]";
    folder.write("study.toml", study);
    let said = folder.run(1, "sweep study.toml -o grid").exits(0).says("these slopes rest on points with warnings");
    assert!(said.stderr.contains("point 0 (sweeps=8 n=6)") && said.stderr.contains("not mixed"), "{}", said.stderr);
    let summary = folder.open("grid/summary.h5");
    assert_eq!(summary.values("checks/unmixed"), [2.0, 2.0, 0.0, 0.0]);
    let is_unmixed = |texts: Vec<String>| Vec::from_iter(texts.iter().map(|text| text.contains("not mixed")));
    assert_eq!(is_unmixed(summary.texts("points/warnings")), [true, true, false, false]);
    let lines = fs::read_to_string(folder.path("grid/summary.csv")).unwrap().lines().map(String::from).collect();
    assert_eq!(is_unmixed(lines), [false, true, true, false, false]);
    let has_doubts = Vec::from_iter(summary.texts("series/report").iter().map(|text| text.contains("rest on points")));
    assert_eq!(has_doubts, [true, false]);
}

#[test]
fn the_table_shows_each_point_with_its_verdict() {
    let folder = Folder::new();
    let study = "command = 'tap'\nensemble = 'walsh'\nn = 4096\nbeta = 1\ntheta = 2\n[sweep]\nno-signs = [false, true]";
    folder.write("study.toml", study);
    let said = folder.run(1, "sweep study.toml -o grid").exits(0).says("holds at 1 of the points, fails at 1");
    let summary = folder.open("grid/summary.h5");
    assert_eq!(summary.texts("points/verdict"), ["holds", "fails"]);
    for (point, (signs, verdict)) in [("false", "holds"), ("true", "fails")].into_iter().enumerate() {
        let cells = Vec::from_iter(said.stdout.lines().nth(2 + point).unwrap().split_whitespace());
        let [measured, predicted] = ["average/q", "theory/q"].map(|path| format!("{:.4}", summary.values(path)[point]));
        assert_eq!(cells[..4], [&point.to_string(), signs, &measured, &predicted]);
        assert!(cells.contains(&verdict));
    }
    assert!(folder.run(1, "show grid").exits(0).stdout.starts_with(&said.stdout));
}

#[test]
fn only_what_should_fall_with_n_gets_an_exponent() {
    let folder = Folder::new();
    let study = "command = 'tap'\nensemble = 'walsh'\nbeta = 1\ntheta = 2\nsamples = 3\n[sweep]\nn = [64, 256, 1024]";
    folder.write("study.toml", study);
    let said = folder.run(1, "sweep study.toml -o grid").exits(0);
    let summary = folder.open("grid/summary.h5");
    // The entries of a Walsh matrix are ±N^(-1/2), and the rows of its resolvent are equally long up to rounding.
    assert!((summary.scalar("exponent/max_entry") + 0.5).abs() < 1e-9);
    for name in ["q", "iterations", "passed", "free_energy", "resolvent_ratio"] {
        assert!(summary.scalar(&format!("exponent/{name}")).is_nan(), "{name}");
    }
    assert!(said.stdout.contains("max_entry") && !said.stdout.contains("free_energy"));
    folder.write(
        "study.toml",
        "command = 'amp'\nensemble = 'cosine'\nnonlinearity = 'sign(x)'\n[sweep]\nn = [50, 300, 999]",
    );
    folder.run(1, "sweep study.toml -o orthogonal").exits(0);
    let summary = folder.open("orthogonal/summary.h5");
    assert!(summary.values("average/square_deviation").iter().all(|&deviation| deviation < 1e-12));
    assert!(summary.scalar("exponent/square_deviation").is_nan());
}

#[test]
fn long_seeds_keep_every_digit() {
    let folder = Folder::new();
    for (first, name) in [(1234567890123456i64, "doubles"), (1234567890123456789, "texts")] {
        let seeds = Vec::from_iter(first..first + 4);
        folder.write(
            "study.toml",
            format!("{SINE}beta = 1\n[sweep]\nseed = {{ from = {first}, to = {}, step = 1 }}", first + 3),
        );
        folder.run(1, &format!("sweep study.toml -o {name}")).exits(0);
        let summary = folder.open(&format!("{name}/summary.h5"));
        let stored: Vec<i64> = match name {
            "doubles" => summary.values("settings/seed").iter().map(|&seed| seed as i64).collect(),
            _ => summary.texts("settings/seed").iter().map(|seed| seed.parse().unwrap()).collect(),
        };
        assert_eq!(stored, seeds);
        let single = folder.result(1, &format!("tap --ensemble sine -n 32 --theta 1 --beta 1 --seed {}", seeds[3]));
        assert_eq!(summary.values("average/q")[3], single.scalar("average/q"));
    }
}

#[test]
fn independent_points_have_seeds_of_their_own_that_stay_when_the_grid_grows() {
    let folder = Folder::new();
    let sweep = |keys: &str, betas: &str, arguments: &str| {
        folder.write("study.toml", format!("{SINE}{keys}\n[sweep]\nbeta = [{betas}]"));
        folder.run(1, &format!("sweep study.toml {arguments}"))
    };
    let seeds = |name: &str| folder.open(&format!("{name}/summary.h5")).values("settings/seed");
    sweep("", "0.5, 1", "-o shared").exits(0);
    assert_eq!(seeds("shared"), [0.0, 0.0]);
    sweep("independent = true", "0.5, 1", "-o own").exits(0);
    sweep("independent = true\nseed = 1", "0.5, 1", "-o other").exits(0);
    let before = seeds("own");
    sweep("independent = true", "0.25, 0.5, 1.0", "-o own --resume").exits(0).says("1 of 3 points to run");
    assert_eq!(seeds("own")[1..], before);
    assert_eq!(
        BTreeSet::from_iter([seeds("own"), seeds("other")].concat().into_iter().map(|seed| seed as u64)).len(),
        5
    );
    let single = folder.result(1, &format!("tap --ensemble sine -n 32 --theta 1 --beta 1 --seed {}", before[1]));
    assert_eq!(folder.open("own/summary.h5").values("average/q")[2], single.scalar("average/q"));
    sweep("", "0.5, 1", "-o own --resume").exits(2).says("`independent` was true");
    sweep("independent = 1", "0.5", "-o bad").exits(2).says("true or false");
}

#[test]
fn a_map_strikes_out_the_cells_in_which_nothing_converged() {
    let folder = Folder::new();
    let axes = "[sweep]\nbeta = [0.2, 0.3]\niterations = [1, 2, 60]";
    folder.write("study.toml", format!("{SINE}tolerance = 1e-9\nsamples = 2\n{axes}"));
    folder.run(1, "sweep study.toml -o grid").exits(3);
    folder.run(1, "plot grid/summary.h5 --kind map --y q -o map.svg").exits(0);
    let map = fs::read_to_string(folder.path("map.svg")).unwrap();
    // Each cross is drawn twice, and one is in the legend.
    assert_eq!(map.matches("m-3-3 6 6m0-6-6 6").count(), 2 * (4 + 1));
    assert!(map.contains("no sample converged"));
}
