//! No field, a weak one, and the critical point.

use crate::common::{Folder, largest};
use std::f64::consts::LN_2;

#[test]
fn without_a_field_the_at_line_is_the_critical_point() {
    let folder = Folder::new();
    folder.write("zeros.txt", "0\n".repeat(8));
    let cases = [
        ("sk --theta 0", 1.0),
        ("sk -n 8 --theta 3 --field zeros.txt", 1.0),
        ("sk --theta 1e-30", 1.0),
        ("haar --spectrum semicircle --theta 0", 1.0),
        ("hopfield --phi 4 --theta 0", 2.0 / 3.0),
        ("hadamard --spectrum marchenko-pastur --phi 0.0001 --theta 0", 1.0 / 101.0),
    ];
    for (flags, beta) in cases {
        let run = folder.run(1, &format!("tap --ensemble {flags} --theory-only --at-line --force -o line.h5")).exits(0);
        assert!((folder.open("line.h5").scalar("theory/beta_at") - beta).abs() < 1e-15, "{flags}");
        assert_eq!(run.stderr, "", "{flags}");
    }
    folder.run(1, "tap --ensemble sine --theory-only --theta 0 --at-line").exits(2).says("the rate stays below 1");
}

#[test]
fn every_solver_finds_the_paramagnet_up_to_the_critical_point() {
    let folder = Folder::new();
    // With ½∫R from 0 to β, the free energy's part beyond ln 2.
    let root = 5f64.sqrt();
    let ensembles = [
        ("sk --beta 1", 0.25),
        ("sk --beta 0.999 --resolvent iterative", 0.999f64.powi(2) / 4.0),
        ("hopfield --beta 0.5", LN_2 / 2.0),
        ("haar --spectrum semicircle --beta 1", 0.25),
        ("walsh --beta 1", (root - 1.0 - (root / 2.0 + 0.5).ln()) / 4.0),
    ];
    for (flags, onsager) in ensembles {
        for solver in &["memory-free", "anderson", "bolthausen"][..if flags.starts_with("sk") { 3 } else { 2 }] {
            let job = format!("tap --ensemble {flags} -n 32 --theta 0 --samples 8 --tolerance 1e-10 --solver {solver}");
            let results = folder.result(1, &job);
            assert_eq!(largest(&results.values("iterates/magnetization")), 0.0, "{job}");
            for path in ["theory/free_energy", "average/free_energy"] {
                assert!((results.scalar(path) + LN_2 + onsager).abs() < 1e-13, "{job}");
            }
        }
    }
}

#[test]
fn anderson_solves_the_equations_just_beside_the_critical_point() {
    let folder = Folder::new();
    for point in ["--beta 1.000001 --theta 0", "--beta 1 --theta 1e-6", "--beta 0.999999 --theta 1e-6"] {
        let job =
            format!("tap --ensemble sk -n 24 {point} --samples 6 --solver anderson --tolerance 1e-12 --iterations 500");
        let results = folder.result(2, &job);
        assert!(largest(&results.values("statistics/tap_residual")) < 1e-12, "{point}");
        let steps = folder.result(1, &format!("tap --ensemble sk --theory-only {point}")).values("theory/step");
        assert!(largest(&steps[2..]) < 4.0 * results.scalar("theory/sigma2"), "{point}: {steps:?}");
    }
}

#[test]
fn a_weak_uneven_field_gives_the_overlap_of_linear_response() {
    let folder = Folder::new();
    let field: Vec<f64> = (0..500).map(|i| f64::from(i).sin()).collect();
    folder.write("h.txt", field.iter().map(|h| format!("{h}\n")).collect::<String>());
    let results = folder.result(1, "tap --ensemble sk --theory-only --beta 0.5 --theta 1e-9 --field h.txt");
    let q = 1e-18 * field.iter().map(|h| h * h).sum::<f64>() / 500.0 / (1.0 - 0.25);
    assert!((results.scalar("theory/q") / q - 1.0).abs() < 1e-10);
}
