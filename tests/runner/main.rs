//! The program as a whole: arguments, files, stopping, resuming and sweeps.

#[path = "../common/mod.rs"]
mod common;

mod arguments;
mod averages;
mod checkpoints;
mod comparisons;
mod damage;
mod fixtures;
mod format;
mod growing;
mod long_theory;
mod many_ranks;
mod nodes;
mod ownership;
mod planning;
mod scaling;
mod sites;
mod stopping;
mod summaries;
mod survival;
mod sweeps;
mod verdicts;

use common::{Finished, Folder, Results, distance_where_defined};

const TAP: &str = "tap --ensemble sk --beta 0.8 --theta 1";

/// Runs as if each `ranks_per_node` ranks had a node of their own.
fn on_nodes(folder: &Folder, ranks: usize, ranks_per_node: usize, arguments: &str) -> Finished {
    common::run(folder.command(ranks, arguments).env("SEMIAMP_RANKS_PER_NODE", ranks_per_node.to_string()))
}

/// Expects the same datasets with the same numbers, apart from those that measure the machine.
#[track_caller]
fn assert_same(a: &Results, b: &Results) {
    assert_same_but(a, b, &[]);
}

/// The same, but for the values at the paths that end so.
#[track_caller]
fn assert_same_but(a: &Results, b: &Results, endings: &[&str]) {
    let paths = |file: &Results| {
        let groups = file.0.groups().unwrap().into_iter();
        let groups =
            groups.filter(|group| !["/timing", "/communication", "/traffic", "/flops"].contains(&&*group.name()));
        let datasets = groups.flat_map(|group| group.datasets().unwrap());
        datasets.filter(|set| set.dtype().unwrap().is::<f64>()).map(|set| set.name()).collect::<Vec<_>>()
    };
    assert_eq!(paths(a), paths(b));
    assert!(paths(a).len() > 5);
    assert_eq!(a.text("status"), b.text("status"));
    let mut has_averages = false;
    for path in paths(a).into_iter().filter(|path| !endings.iter().any(|ending| path.ends_with(ending))) {
        assert_eq!(a.shape(&path), b.shape(&path), "{path}");
        let [a, b] = [a, b].map(|file| file.values(&path));
        // A whole dataset can be undefined, as a standard error is for one sample.
        if a.iter().chain(&b).any(|value| !value.is_nan()) {
            assert!(distance_where_defined(&a, &b) < 1e-9, "{path}");
            has_averages |= path.starts_with("/average/");
        }
    }
    assert!(has_averages, "nothing has been measured");
}
