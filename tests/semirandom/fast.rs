//! The matrix-free ensembles, against their definitions and state evolution.

use crate::common::{Folder, distance, largest};
use crate::plain::*;
use ndarray::Array2;
use std::f64::consts::PI;

const TAP: &str = "tap --beta 0.5 --theta 1 --iterations 3";

fn definition(ensemble: &str, n: usize) -> Array2<f64> {
    let size = n as f64;
    Array2::from_shape_fn((n, n), |(i, j)| match ensemble {
        "sine" => 2.0 * (2.0 * PI * ((i + 1) * (j + 1)) as f64 / (2.0 * size + 1.0)).sin() / (2.0 * size + 1.0).sqrt(),
        "cosine" => (2.0 / size).sqrt() * (PI * (i as f64 + 0.5) * (j as f64 + 0.5) / size).cos(),
        _ => (if (i & j).count_ones() % 2 == 0 { 1.0 } else { -1.0 }) / size.sqrt(),
    })
}

/// Removes the signs S from J = SCS, given C's first column up to them.
fn unsigned(j: &Array2<f64>, c: &Array2<f64>) -> Array2<f64> {
    let signs = Array2::from_diag(&(&j.column(0) * &c.column(0)).mapv(f64::signum));
    signs.dot(j).dot(&signs)
}

#[test]
fn involutions_equal_their_definitions() {
    let folder = Folder::new();
    let cases = [("sine", [1, 3, 97, 200]), ("cosine", [131, 2, 289, 17]), ("walsh", [1, 256, 2, 128])];
    for (ensemble, sizes) in cases {
        for (ranks, n) in (1..).zip(sizes) {
            let results = folder.result(ranks, &format!("{TAP} --ensemble {ensemble} -n {n} --save-matrix"));
            let (j, c) = (matrix(&results), definition(ensemble, n));
            assert!(largest(&(unsigned(&j, &c) - &c)) < 1e-12, "{ensemble}, N = {n}");
            assert!(n < 17 || largest(&(&j - &c)) > 0.01, "the signs must show");
            assert!(tap_error(&results, &centred(&resolvent(&results)), 0.5, 1.0) < 1e-12, "{ensemble}, N = {n}");
        }
        let plain = folder.result(2, &format!("{TAP} --ensemble {ensemble} -n 64 --save-matrix --no-signs"));
        assert!(largest(&(matrix(&plain) - definition(ensemble, 64))) < 1e-12);
    }
}

#[test]
fn rotated_spectra_equal_their_definitions() {
    let folder = Folder::new();
    folder.write("levels.txt", "0.5\n-2\n1\n0.25\n");
    for (ranks, ensemble, n) in
        (1..=4).flat_map(|ranks| [(ranks, "hadamard", 256 >> ranks), (ranks, "haar", 4 * (29 - 7 * ranks))])
    {
        let results = folder.result(
            ranks,
            &format!("{TAP} --ensemble {ensemble} --spectrum levels.txt -n {n} --save-matrix --probes {n}"),
        );
        let (j, resolvent) = (matrix(&results), resolvent(&results));
        let levels: Vec<f64> = (0..n).map(|k| [-2.0, 0.25, 0.5, 1.0][4 * k / n]).collect();
        assert!(
            largest(&(&j - &j.t())) < 1e-12 && distance(&eigenvalues(&j), &levels) < 1e-12,
            "{ensemble} on {ranks}"
        );
        assert!(tap_error(&results, &centred(&resolvent), 0.5, 1.0) < 1e-12, "{ensemble} on {ranks}");
        let deviation = largest(&shifted(&resolvent, -results.scalar("theory/centre")));
        assert!((results.scalar("local_law/resolvent_deviation") - deviation).abs() < 1e-12);
    }
    let [bare, signed] = ["--no-signs", ""]
        .map(|signs| matrix(&folder.result(4, &format!("{TAP} --ensemble hadamard -n 256 --save-matrix {signs}"))));
    let h = definition("walsh", 256);
    assert!(largest(&(h.dot(&bare).dot(&h).abs() - Array2::<f64>::eye(256))) < 1e-12);
    assert!(largest(&(bare.abs() - signed.abs())) < 1e-12 && largest(&(bare - signed)) > 0.01);
}

#[test]
fn large_samples_do_not_depend_on_ranks_or_threads() {
    let folder = Folder::new();
    for (ensemble, n) in
        [("sine", 100_003), ("cosine", 70_001), ("walsh", 1 << 17), ("hadamard", 1 << 18), ("haar", 90_001)]
    {
        let arguments = format!("{TAP} --ensemble {ensemble} -n {n} --field random --no-local-law");
        let alone = folder.result(1, &format!("{arguments} --threads 1"));
        for (ranks, threads) in [(1, 2), (3, 1), (4, 1)] {
            let shared = folder.result(ranks, &format!("{arguments} --threads {threads}"));
            assert!(
                distance(&alone.values("iterates/z"), &shared.values("iterates/z")) < 1e-12,
                "{ensemble} on {ranks}"
            );
        }
    }
}

#[test]
fn the_lazy_haar_matrix_is_consistent_through_a_converged_run() {
    let results =
        Folder::new().result(2, "tap --ensemble haar -n 300 --beta 1 --theta 2 --iterations 100 --save-matrix");
    let j = matrix(&results);
    assert!(results.values("statistics/step")[100] < 1e-26);
    assert!(largest(&shifted(&j.dot(&j), -1.0)) < 1e-12);
    assert!(tap_error(&results, &centred(&resolvent(&results)), 1.0, 2.0) < 1e-12);
}

#[test]
fn the_steps_of_the_papers_figure_are_universal() {
    let folder = Folder::new();
    for (ensemble, beta) in
        ["sine", "cosine", "walsh", "hadamard", "haar"].into_iter().flat_map(|name| [2, 4, 10].map(|beta| (name, beta)))
    {
        let arguments = format!(
            "tap --ensemble {ensemble} -n 32768 --beta {beta} --theta 2 --samples 40 --save-iterates none --no-local-law --threads 1"
        );
        let results = folder.result(1, &arguments);
        let ratios: Vec<f64> =
            results.values("average/step").iter().zip(results.values("theory/step")).map(|(a, b)| a / b).collect();
        assert!(distance(&ratios[1..], &[1.0; 10]) < 0.05, "{ensemble} at β = {beta}: {ratios:?}");
    }
}
