//! The dense resolvent, against a plain inverse and across rank counts.

use crate::common::{Folder, Results, distance, largest};
use crate::plain::*;
use ndarray::{Array1, Array2};

const TAP: &str = "tap --beta 0.5 --theta 0.7 --save-matrix";

fn assert_checks_match(results: &Results, x: &Array2<f64>) {
    let (mean, variance) = (results.scalar("theory/centre"), results.scalar("theory/sigma_psi2"));
    let (m, gram) = (centred(x), centred(x).dot(&centred(x)));
    let spectrum = eigenvalues(&m);
    let expected = [
        ("resolvent_deviation", largest(&shifted(x, -mean)), 1e-6),
        ("square_deviation", largest(&shifted(&x.dot(x), -variance - mean * mean)), 1e-6),
        ("max_entry", largest(&m), 1e-6),
        ("operator_norm", spectrum[spectrum.len() - 1].max(-spectrum[0]), 1e-6),
        ("gram_off_diagonal", largest(&(&gram - Array2::from_diag(&gram.diag()))), 1e-6),
        ("gram_diagonal", largest(&shifted(&Array2::from_diag(&gram.diag()), -variance)), 1e-6),
    ];
    for (name, want, tolerance) in expected {
        let got = results.scalar(&format!("local_law/{name}"));
        assert!((got / want - 1.0).abs() < tolerance, "{name}: {got} against {want}");
    }
}

#[test]
fn a_plain_inverse_gives_the_same_iterates_and_checks() {
    let folder = Folder::new();
    for ensemble in ["sk", "hopfield --phi 1.5"] {
        for (ranks, entries) in [(1, "gaussian"), (2, "rademacher"), (3, "uniform"), (1, "laplace")] {
            let results =
                folder.result(ranks, &format!("{TAP} --ensemble {ensemble} --entries {entries} -n 211 --field random"));
            let resolvent = resolvent(&results);
            assert!(tap_error(&results, &centred(&resolvent), 0.5, 0.7) < 1e-8);
            assert!(tap_error(&results, &shifted(&resolvent, -results.scalar("theory/centre")), 0.5, 0.7) > 1e-6);
            assert!((results.scalar("statistics/tap_residual") - tap_residual(&results, 0.5, 0.7)).abs() < 1e-12);
            assert_checks_match(&results, &resolvent);
        }
    }
}

#[test]
fn amp_without_a_resolvent_uses_the_centred_matrix() {
    let results = Folder::new()
        .result(2, "amp --ensemble hopfield -n 150 --nonlinearity 2*abs(x-0.3) --iterations 4 --save-matrix");
    let m = centred(&matrix(&results));
    let step = |z: &Array1<f64>| {
        let f = z.mapv(|x| 2.0 * (x - 0.3).abs());
        m.dot(&(&f - f.dot(z) / z.dot(z) * z))
    };
    assert!(iterate_error(&results, step) < 1e-10);
    assert_checks_match(&results, &matrix(&results));
}

#[test]
fn entries_have_their_laws() {
    let (folder, n) = (Folder::new(), 400.0f64);
    // The fourth moment, and the variances of the square and the fourth power.
    let laws = [("gaussian", 3.0, 96.0), ("rademacher", 1.0, 0.0), ("uniform", 1.8, 5.76), ("laplace", 6.0, 2484.0f64)];
    for (entries, fourth, spread) in laws {
        let w = matrix(
            &folder.result(1, &format!("local-law --ensemble sk -n {n} --lambda 3 --entries {entries} --save-matrix")),
        ) * n.sqrt();
        let below: Array1<f64> = w.indexed_iter().filter(|((i, j), _)| i > j).map(|(_, &entry)| entry).collect();
        assert_eq!(w, w.t());
        assert!(
            (below.powi(4).mean().unwrap() - fourth).abs() < 4.0 * (spread / below.len() as f64).sqrt() + 1e-10,
            "{entries}"
        );
        assert!((w.diag().pow2().mean().unwrap() - 2.0).abs() < 8.0 * ((fourth - 1.0) / n).sqrt() + 1e-10, "{entries}");
    }
}

#[test]
fn a_seed_gives_the_same_run_on_any_rank_count() {
    let folder = Folder::new();
    for (ensemble, n, tolerance) in [("sk", 333, 0.0), ("hopfield --phi 0.7 --beta 0.3", 333, 1e-13), ("sk", 3, 0.0)] {
        let arguments = format!("{TAP} --ensemble {ensemble} -n {n} --seed 7 --iterations 4");
        let arguments = if ensemble == "sk" { arguments } else { arguments.replacen("--beta 0.5", "", 1) };
        let alone = folder.result(1, &arguments);
        for ranks in [2, 3, 5] {
            let shared = folder.result(ranks, &arguments);
            let gap = |path: &str| distance(&alone.values(path), &shared.values(path));
            assert!(gap("matrix/coupling") <= tolerance && gap("iterates/z") < 1e-9, "{arguments} on {ranks}");
            assert!(gap("statistics/covariance") < 1e-9 && gap("local_law/square_deviation") < 1e-9);
            assert!(shared.scalar("traffic/resolvent") > 0.0 || n < 8, "the ranks must share the matrix");
        }
        let other_seed = folder.result(1, &arguments.replace("--seed 7", "--seed 8"));
        assert!(largest(&(matrix(&alone) - matrix(&other_seed))) > 0.01);
    }
}

#[test]
fn a_gauge_transformation_carries_the_iterates_along() {
    let folder = Folder::new();
    let j = matrix(&folder.result(1, &format!("{TAP} --ensemble sk -n 120")));
    folder.write("j.txt", as_text(&j));
    let with_field = folder.result(2, &format!("{TAP} --matrix j.txt --field random"));
    let h = Array1::from(with_field.values("iterates/field"));
    folder.write("hjh.txt", as_text(&Array2::from_diag(&h).dot(&j).dot(&Array2::from_diag(&h))));
    let gap = |file: &str| {
        let uniform = folder.result(1, &format!("{TAP} --matrix {file}")).values("iterates/z");
        distance(
            &with_field.values("iterates/z"),
            &uniform.iter().zip(h.iter().cycle()).map(|(z, h)| z * h).collect::<Vec<_>>(),
        )
    };
    assert!(gap("hjh.txt") < 1e-12);
    assert!(gap("j.txt") > 0.1);
}

#[test]
fn failed_samples_keep_their_cause_and_good_iterates_while_others_go_on() {
    let folder = Folder::new();
    // λ = 2.0013 is above the law's edge, but below the top eigenvalue of some samples.
    folder
        .run(2, "local-law --ensemble sk -n 100 --lambda 2.0013 --samples 16 -o edge.h5")
        .exits(3)
        .says("inside this sample's spectrum");
    let edge = folder.open("edge.h5");
    let failed: Vec<bool> = edge.texts("samples/failure").iter().map(|cause| !cause.is_empty()).collect();
    assert!(failed.contains(&true) && failed.contains(&false) && edge.text("status") == "failed");
    assert!(edge.values("local_law/max_entry").iter().map(|entry| entry.is_nan()).eq(failed));

    let run = folder.run(2, "tap --ensemble sk -n 500 --beta 1.2 --theta 0.5 --iterations 200 --samples 2 -o blown.h5");
    run.exits(3).says("diverged at step").says("--solver anderson");
    let (z, steps) =
        (folder.open("blown.h5").values("iterates/z"), folder.open("blown.h5").values("statistics/iterations"));
    assert_eq!((z.len(), steps.len()), (2 * 201 * 500, 2));
    assert!(steps.iter().all(|&steps| steps >= 1.0) && steps.iter().any(|&steps| steps < 200.0), "{steps:?}");
    for (z, steps) in z.chunks(201 * 500).zip(steps) {
        let (good, rest) = z.split_at((steps as usize + 1) * 500);
        assert!(good.iter().all(|z| z.is_finite()) && rest.iter().all(|z| z.is_nan()));
    }
}
