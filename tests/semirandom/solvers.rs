//! The TAP solvers against each other, and TAP against the truth.

use crate::common::{Folder, distance};
use crate::plain::*;
use ndarray::{Array1, Array2};

const ANDERSON: &str = "--solver anderson --tolerance 1e-11 --iterations 400 --no-local-law";

#[test]
fn anderson_solves_the_equations_of_every_kind_of_matrix() {
    let folder = Folder::new();
    let matrices =
        ["sk", "sk --resolvent iterative", "hopfield --phi 2", "sine", "hadamard --spectrum semicircle", "haar"];
    for (ranks, matrix_flags) in [2, 1, 3].into_iter().cycle().zip(matrices) {
        let results = folder.result(
            ranks,
            &format!("tap --ensemble {matrix_flags} -n 256 --beta 0.7 --theta 0.8 --save-matrix {ANDERSON}"),
        );
        assert!(tap_residual(&results, 0.7, 0.8) < 1e-11, "{matrix_flags}");
        let root =
            Array2::from_diag(&Array1::from(results.values("iterates/magnetization")).mapv(|m| (1.0 - m * m).sqrt()));
        let hessian = shifted(&root.dot(&shifted(&(-0.7 * matrix(&results)), reaction(&results, 0.7))).dot(&root), 1.0);
        assert!((results.scalar("statistics/curvature") - eigenvalues(&hessian)[0]).abs() < 1e-6, "{matrix_flags}");
    }
}

#[test]
fn anderson_converges_where_the_papers_iteration_blows_up() {
    let (folder, point) = (Folder::new(), "tap --ensemble sk -n 1000 --beta 1.2 --theta 0.5");
    folder
        .run(1, &format!("{point} --iterations 200 --no-local-law"))
        .exits(3)
        .says("leaves its prediction")
        .says("--solver anderson");
    folder.run(1, &format!("{point} {ANDERSON}")).exits(0).says("is a minimum");
    folder
        .run(1, &format!("{point} --solver anderson --tolerance 1e-11 --iterations 5"))
        .exits(3)
        .says("not converged");
}

#[test]
fn saddles_are_reported_or_left() {
    let (folder, point) = (
        Folder::new(),
        "tap --ensemble sk -n 200 --beta 1.4 --theta 0.55 --samples 40 --no-local-law --solver anderson",
    );
    // Without a tolerance the solver stays wherever it lands.
    let [stayed, left] = [("stayed", ""), ("left", "--tolerance 1e-10")].map(|(name, tolerance)| {
        let run = folder.run(1, &format!("{point} --iterations 300 --save-iterates none {tolerance} -o {name}.h5"));
        assert!(matches!(run.code, Some(0 | 3)), "{run:?}");
        let results = folder.open(&format!("{name}.h5"));
        let solutions = results.values("statistics/tap_residual").into_iter().zip(results.values("statistics/minimum"));
        solutions.map(|(residual, minimum)| (residual < 1e-10).then_some(minimum == 1.0)).collect::<Vec<_>>()
    });
    assert!(stayed.iter().zip(&left).any(|pair| pair == (&Some(false), &Some(true))), "{stayed:?} {left:?}");
    assert!(stayed.iter().zip(&left).all(|(stayed, left)| stayed.is_none() || left.is_some()));
}

#[test]
fn the_solvers_agree_at_a_low_rate() {
    let (folder, point) = (Folder::new(), "tap --ensemble sk -n 800 --beta 1.2 --theta 1.5 --field random");
    let solve = |flags: &str| folder.result(2, &format!("{point} {flags}"));
    let anderson = solve(ANDERSON).values("iterates/magnetization");
    let bolthausen = solve("--solver bolthausen --tolerance 1e-11 --iterations 200");
    assert!(distance(&anderson, &bolthausen.values("iterates/magnetization")) < 1e-8);
    // Centred by G(λ*), the paper's iteration has the same fixed point; centred by the trace, it is off by O(1/N).
    let gap = |resolvent: &str| {
        let results = solve(&format!("--tolerance 1e-10 --iterations 100 --resolvent {resolvent}"));
        distance(&anderson, &results.values("iterates/magnetization"))
    };
    assert!(gap("iterative") < 1e-8);
    assert!((1e-8..20.0 / 800.0).contains(&gap("dense")));
}

#[test]
fn the_exact_truth_is_the_plain_sum_and_tempering_finds_it() {
    let (folder, point) = (
        Folder::new(),
        "tap --ensemble hopfield -n 11 --beta 0.4 --theta 0.6 --field random --save-matrix --iterations 2",
    );
    let exact = folder.result(3, &format!("{point} --truth exact"));
    let (j, h) = (matrix(&exact), Array1::from(exact.values("iterates/field")));
    let (mut partition, mut sum) = (0.0, Array1::<f64>::zeros(11));
    for state in 0..1 << 11 {
        let spins = Array1::from_shape_fn(11, |i| if state >> i & 1 == 0 { 1.0 } else { -1.0 });
        let weight = (0.2 * spins.dot(&j.dot(&spins)) + 0.6 * h.dot(&spins)).exp();
        (partition, sum) = (partition + weight, sum + weight * spins);
    }
    let magnetization = (sum / partition).to_vec();
    assert!((exact.scalar("truth/log_partition") - f64::ln(partition)).abs() < 1e-10);
    assert!(distance(&exact.values("truth/magnetization"), &magnetization) < 1e-10);
    let sampled = folder.result(2, &format!("{point} --truth mcmc"));
    // Eight chains of 2000 sweeps, each worth about half a draw of a variable below 1 in size.
    assert!(distance(&sampled.values("truth/magnetization"), &magnetization) < 4.0 / 8000f64.sqrt());
    assert_eq!(sampled.scalar("truth/mixed"), 1.0);
}

#[test]
fn tap_approaches_the_truth_at_high_temperature() {
    let folder = Folder::new();
    for ensemble in ["sk", "hopfield --phi 2", "sine"] {
        let [small, large] = [5, 20].map(|n| {
            let results = folder.result(
                1,
                &format!(
                    "tap --ensemble {ensemble} -n {n} --beta 0.2 --theta 0.5 --truth exact --samples 48 {ANDERSON}"
                ),
            );
            ["", "_stderr"].map(|suffix| results.scalar(&format!("average/truth_square_distance{suffix}")))
        });
        assert!(small[0] - large[0] > 2.0 * small[1].hypot(large[1]), "{ensemble}: {small:?} to {large:?}");
    }
}
