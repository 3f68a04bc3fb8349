//! `--correlations` without a stored covariance, and from the truth.

use crate::common::{Folder, Results, distance};
use crate::plain::*;
use ndarray::Array2;

/// Student's t with 7 degrees of freedom passes this once in 2000 times.
const MOST_ERRORS: f64 = 6.0;

/// By how many of its own standard errors each value of `sampled` misses the exact one.
fn scores(sampled: &Results, exact: &Results, name: &str) -> Vec<f64> {
    let path = format!("truth/{name}");
    let misses = sampled.values(&path).into_iter().zip(exact.values(&path)).map(|(sampled, exact)| sampled - exact);
    misses.zip(sampled.values(&format!("{path}_stderr"))).map(|(miss, stderr)| miss / stderr).collect()
}

#[test]
fn the_exact_truth_is_the_plain_sum() {
    let folder = Folder::new();
    for (ranks, n, beta, theta) in [(3, 11, 1.3, 0.4), (1, 8, 2.0, 0.0), (2, 1, 1.0, 0.3)] {
        let model = format!("tap --ensemble sk -n {n} --beta {beta} --theta {theta} --field random --save-matrix");
        folder
            .run(ranks, &format!("{model} --onsager adaptive --truth exact --correlations -o run.h5 --force"))
            .exits(0);
        let read = "file = h5py.File('run.h5')\ncoupling, h = file['matrix/coupling'][0], file['iterates/field'][0]";
        with_reference(&folder, &format!("{read}\nsave_plain_sums(coupling, {beta}, {theta} * h)"));
        let got = folder.open("run.h5");
        assert_holds(&got, &folder.open("truth.h5"), 1e-10, &model);
        assert_eq!((got.values("overlap")[0], got.values("overlap")[n]), (-1.0, 1.0));
    }
}

#[test]
fn chains_match_the_exact_truth_within_errors_that_are_neither_too_small_nor_too_large() {
    let (folder, samples) = (Folder::new(), 24);
    let job =
        format!("tap --ensemble sk -n 12 --beta 1.1 --theta 0.3 --onsager adaptive --correlations --samples {samples}");
    let exact = folder.result(1, &format!("{job} --truth exact"));
    let sampled = folder.result(2, &format!("{job} --truth mcmc --sweeps 1000 --group-size 2"));
    for name in
        ["susceptibility", "spin_glass_susceptibility", "energy", "entropy", "q_squared", "binder", "covariance"]
    {
        let scores = scores(&sampled, &exact, name);
        let mean = |f: fn(f64) -> f64| scores.iter().map(|&score| f(score)).sum::<f64>() / scores.len() as f64;
        // Such a t has the variance 1.4, and the mean size 0.9, which one sample's misses by 0.77.
        let (bias, size, allowed) = (mean(|t| t), mean(f64::abs), 3.0 / f64::from(samples).sqrt());
        assert!(bias.abs() < 1.2 * allowed && (size - 0.9).abs() < 0.77 * allowed, "{name}: {bias}, {size}");
    }
    let path = "truth/overlap_distribution";
    // Each probability is a mean over 8000 draws, which are worth a few thousand independent ones.
    assert!(distance(&sampled.values(path), &exact.values(path)) < 4.0 * 0.5 / 2000f64.sqrt());
}

#[test]
fn beyond_the_transform_exact_draws_give_the_overlaps() {
    let (folder, job) = (Folder::new(), "tap --ensemble sk -n 25 --beta 1.5 --theta 0 --onsager adaptive");
    let [drawn, sampled] =
        ["exact", "mcmc --sweeps 8000"].map(|truth| folder.result(2, &format!("{job} --truth {truth}")));
    assert!(scores(&sampled, &drawn, "q_squared")[0].abs() < MOST_ERRORS);
    let [value, stderr] =
        ["", "_stderr"].map(|end| [&drawn, &sampled].map(|run| run.scalar(&format!("truth/binder{end}"))));
    assert!((value[0] - value[1]).abs() < MOST_ERRORS * stderr[0].hypot(stderr[1]) && stderr[0] < 0.02, "{value:?}");
}

#[test]
fn solves_and_probes_give_the_susceptibilities_of_the_stored_covariance() {
    let folder = Folder::new();
    for solver in ["--onsager self-consistent", "--solver anderson --tolerance 1e-11 --iterations 200"] {
        let job = format!("tap --ensemble sk -n 300 --beta 0.7 --theta 0.5 --correlations {solver}");
        let (stored, probed) = (folder.result(1, &job), folder.result(3, &format!("{job} --resolvent iterative")));
        assert!(stored.has("correlations/covariance") && !probed.has("correlations/covariance"));
        let gap = |name: &str| (stored.scalar(name) - probed.scalar(name)).abs();
        let stderr = probed.scalar("statistics/spin_glass_susceptibility_stderr");
        assert!(gap("statistics/susceptibility") < 1e-9, "{solver}");
        // For random signs x, xᵀAx has the variance 2·Σᵢ≠ⱼAᵢⱼ². Here A = β²C²/N, and there are 16 probes.
        let covariance = Array2::from_shape_vec((300, 300), stored.values("correlations/covariance")).unwrap();
        let form = 0.49 / 300.0 * covariance.dot(&covariance);
        let true_error = (2.0 * (form.pow2().sum() - form.diag().pow2().sum()) / 16.0).sqrt();
        assert!(gap("statistics/spin_glass_susceptibility") < 4.0 * true_error, "{solver}");
        assert!((stderr / true_error - 1.0).abs() < 3.0 / 30f64.sqrt(), "{solver}");
    }
}

#[test]
fn a_large_sample_has_the_predicted_values_and_only_the_full_susceptibility_is_the_true_one() {
    let folder = Folder::new();
    let job = "tap --ensemble hadamard --spectrum semicircle -n 65536 --beta 0.7 --theta 0.5 --onsager self-consistent";
    folder.run(2, &format!("{job} --correlations -o run.h5")).exits(0).says("prediction holds");
    let got = folder.open("run.h5");
    let gap = |own: &str, theory: &str| {
        (got.scalar(&format!("statistics/{own}")) - got.scalar(&format!("theory/{theory}"))).abs()
    };
    for name in ["energy", "entropy", "spin_glass_susceptibility"] {
        assert!(gap(name, name) < 2.0 / 256.0, "{name}");
    }
    assert!(
        gap("full_susceptibility", "susceptibility") < 2.0 / 256.0 && gap("susceptibility", "susceptibility") > 0.04
    );
}

#[test]
fn the_pooled_binder_ratio_has_the_jackknifes_error_and_the_figures_are_drawn() {
    let folder = Folder::new();
    folder
        .run(
            1,
            "tap --ensemble sk -n 8 --beta 1.2 --theta 0.1 --onsager adaptive --truth exact --samples 400 -o run.h5",
        )
        .exits(0);
    let got = folder.open("run.h5");
    let [squares, fourths] = ["truth/q_squared", "truth/q_fourth"].map(|path| got.values(path));
    let totals = [&squares, &fourths].map(|values| values.iter().sum::<f64>());
    let ratio = |square: f64, fourth: f64, count: f64| (3.0 - count * fourth / (square * square)) / 2.0;
    let pooled = ratio(totals[0], totals[1], 400.0);
    let left_out =
        squares.iter().zip(&fourths).map(|(square, fourth)| ratio(totals[0] - square, totals[1] - fourth, 399.0));
    let stderr = left_out.map(|value| (value - pooled).powi(2)).sum::<f64>().sqrt();
    assert!((got.scalar("average/truth_pooled_binder") - pooled).abs() < 1e-12);
    assert!((got.scalar("average/truth_pooled_binder_stderr") / stderr - 1.0).abs() < 10.0 / 400.0);
    folder.run(1, "plot run.h5 -o run.svg").exits(0);
    let figure = std::fs::read_to_string(folder.path("run.svg")).unwrap();
    assert!(["Magnetisations", "TAP against the truth", "P(q)"].iter().all(|words| figure.contains(words)));
}

#[test]
fn a_sweep_draws_the_predicted_susceptibility_with_the_full_one() {
    let folder = Folder::new();
    let job = "command = 'tap'\nensemble = 'sk'\nn = 50\ntheta = 0.5\nonsager = 'adaptive'\ncorrelations = true";
    folder.write("study.toml", format!("{job}\n[sweep]\nbeta = [0.2, 0.4]"));
    folder.run(1, "sweep study.toml -o grid").exits(0);
    // One line joins the means. A prediction takes its place, and ends at other points than they do.
    let joins_means = |name: &str| {
        folder.run(1, &format!("plot grid/summary.h5 --y {name} -o figure.svg")).exits(0);
        let figure = std::fs::read_to_string(folder.path("figure.svg")).unwrap();
        let (before, marker) = figure.split_once("translate(").unwrap();
        let line = before.rsplit_once("<polyline points=\"").unwrap().1;
        marker.starts_with(&line.split(' ').next().unwrap().replace(',', " "))
    };
    assert!(joins_means("susceptibility") && !joins_means("full_susceptibility"));
}
