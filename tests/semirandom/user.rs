//! The user's own matrix.

use crate::common::{Folder, distance, largest};
use crate::plain::*;
use std::f64::consts::TAU;

const TAP: &str = "tap --beta 0.5 --theta 0.5";

fn edge_list(n: usize, edges: impl Iterator<Item = (usize, usize, f64)>) -> String {
    let lines: Vec<String> = edges.map(|(i, j, weight)| format!("{} {} {weight}\n", i + 1, j + 1)).collect();
    format!("{n} {}\n{}", lines.len(), lines.concat())
}

fn ring(n: usize) -> String {
    edge_list(n, (0..n).map(|i| (i, (i + 1) % n, 1.0)))
}

#[test]
fn a_saved_matrix_runs_with_its_own_spectrum() {
    let folder = Folder::new();
    folder.run(1, &format!("{TAP} --ensemble sk -n 300 --save-matrix -o saved.h5")).exits(0);
    let saved = matrix(&folder.open("saved.h5"));
    for (ranks, resolvent_flag) in [(3, "dense"), (2, "iterative")] {
        let arguments = format!(
            "{TAP} --matrix saved.h5:/matrix/coupling --normalize --random-signs --save-matrix --iterations 40"
        );
        let results = folder.result(ranks, &format!("{arguments} --resolvent {resolvent_flag}"));
        let (j, resolvent) = (matrix(&results), resolvent(&results));
        assert!(
            largest(&(j.abs() * (saved.pow2().sum() / 300.0).sqrt() - saved.abs())) < 1e-14
                && largest(&(&j - &saved)) > 0.1
        );
        assert!((resolvent.diag().mean().unwrap() - 0.5 * (1.0 - results.scalar("theory/q"))).abs() < 1e-13);
        assert!(tap_error(&results, &centred(&resolvent), 0.5, 0.5) < 1e-9);
        assert!(tap_residual(&results, 0.5, 0.5) < 1e-9);
    }
}

#[test]
fn a_large_sparse_matrix_has_its_law_estimated_within_the_stated_error() {
    let (folder, n) = (Folder::new(), 200_000);
    folder.write("ring.txt", ring(n));
    let results = folder.result(2, "local-law --matrix ring.txt --lambda 3 --resolvent iterative --probes 1");
    let exact = (0..n).map(|k| 1.0 / (3.0 - 2.0 * (TAU * k as f64 / n as f64).cos())).sum::<f64>() / n as f64;
    let stderr = results.scalar("theory/centre_stderr");
    assert!((results.scalar("theory/centre") - exact).abs() < 4.0 * stderr);
    assert!(stderr < 2.0 * (2.0 * results.scalar("theory/sigma_psi2") / (16 * n) as f64).sqrt());
    folder.run(1, "local-law --matrix ring.txt --lambda 3").exits(1).says("--resolvent iterative");
}

#[test]
fn the_report_names_the_condition_that_fails() {
    let (folder, n) = (Folder::new(), 400);
    folder.write("ring.txt", ring(n));
    let run = folder.run(2, &format!("{TAP} --matrix ring.txt --normalize -o ring.h5"));
    run.exits(0).says("localised").says("needs J to carry random signs");
    assert_eq!(folder.open("ring.h5").scalar("local_law/passed"), 0.0);
    let pairs = (0..n).flat_map(|i| (0..i).map(move |j| (i, j, 1.0)));
    folder.write("ferromagnet.txt", edge_list(n, pairs));
    let run = folder
        .run(1, "local-law --matrix ferromagnet.txt --normalize --lambda 25 --random-signs")
        .exits(0)
        .says("outlying eigenvalue");
    assert!(!run.stderr.contains("random signs") && !run.stderr.contains("localised"));
}

#[test]
fn a_multiple_of_the_identity_is_a_free_system() {
    let folder = Folder::new();
    folder.write("identity.txt", "0.1 0 0\n0 0.1 0\n0 0 0.1\n");
    for resolvent in ["dense", "iterative"] {
        let results = folder.result(2, &format!("{TAP} --matrix identity.txt --resolvent {resolvent}"));
        assert!(distance(&results.values("iterates/magnetization"), &[0.5f64.tanh(); 3]) < 1e-14);
    }
}

#[test]
fn a_negative_definite_matrix_has_a_negative_lambda() {
    let folder = Folder::new();
    let j = matrix(&folder.result(1, &format!("{TAP} --ensemble sk -n 90 --save-matrix")));
    let [plain, lowered] = [0.0, -50.0].map(|shift| {
        folder.write("j.txt", as_text(&shifted(&j, shift)));
        folder.result(2, &format!("{TAP} --matrix j.txt"))
    });
    assert!(lowered.scalar("theory/lambda") < 0.0);
    assert!(distance(&plain.values("iterates/z"), &lowered.values("iterates/z")) < 1e-11);
}
