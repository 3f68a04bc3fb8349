//! Every fast path against the plain one, on each instruction set.

use crate::common::{Folder, PROGRAM, Results, distance, distance_where_defined, largest, run};
use crate::plain::*;

const TAP: &str = "tap --beta 0.4 --theta 0.7";

/// A set that the processor lacks falls back on the widest that it has.
fn on_each_instruction_set(folder: &Folder, arguments: &str) -> [Results; 4] {
    ["portable", "avx2", "avx512", "avx512vnni"].map(|set| {
        run(folder.command(1, &format!("{arguments} --force -o {set}.h5")).env("SEMIAMP_SIMD", set)).exits(0);
        folder.open(&format!("{set}.h5"))
    })
}

#[test]
fn the_iterative_resolvent_solves_with_the_same_matrix() {
    let folder = Folder::new();
    for ensemble in ["sk", "hopfield --phi 1.3"] {
        for (ranks, entries) in [(3, "gaussian"), (1, "rademacher"), (5, "rademacher")] {
            let arguments = format!("{TAP} --ensemble {ensemble} --entries {entries} -n 203 --save-matrix");
            let results = folder.result(ranks, &format!("{arguments} --resolvent iterative --probes 3"));
            let m = shifted(&resolvent(&results), -results.scalar("theory/centre"));
            assert!(largest(&(matrix(&results) - matrix(&folder.result(1, &arguments)))) < 1e-13);
            assert!(tap_error(&results, &m, 0.4, 0.7) < 1e-9, "{arguments}");
            let probed = m.select(ndarray::Axis(1), &[33, 101, 169]);
            assert!((results.scalar("local_law/resolvent_deviation") - largest(&probed)).abs() < 1e-9);
        }
    }
    let loose = folder
        .result(1, &format!("{TAP} --ensemble sk -n 203 --save-matrix --resolvent iterative --solve-tolerance 1e-4"));
    assert!((1e-9..1e-3).contains(&tap_error(
        &loose,
        &shifted(&resolvent(&loose), -loose.scalar("theory/centre")),
        0.4,
        0.7
    )));
}

#[test]
fn both_resolvents_find_lambda_inside_the_same_spectra() {
    let folder = Folder::new();
    let [dense, iterative] = ["dense", "iterative"].map(|resolvent| {
        folder.run(1, &format!("local-law --ensemble sk -n 100 --lambda 2.001 --samples 16 --resolvent {resolvent} -o {resolvent}.h5")).exits(3);
        folder.open(&format!("{resolvent}.h5")).texts("samples/failure")
    });
    assert_eq!(dense, iterative);
}

#[test]
fn single_precision_keeps_five_digits() {
    let folder = Folder::new();
    for ensemble in ["sk", "hopfield --phi 2"] {
        let [double, single] = ["double", "single"]
            .map(|precision| folder.result(2, &format!("{TAP} --ensemble {ensemble} -n 1100 --precision {precision}")));
        let gap = |path: &str| distance(&double.values(path), &single.values(path));
        assert!(gap("iterates/z") < 1e-5 && gap("iterates/z") > 0.0, "{ensemble}: {}", gap("iterates/z"));
        assert!(gap("local_law/square_ratio") < 1e-4);
    }
}

#[test]
fn instruction_sets_give_the_same_iterates() {
    let folder = Folder::new();
    let matrices = [
        "sk -n 301",
        "sk -n 301 --precision single",
        "sk -n 301 --resolvent iterative --entries laplace",
        "hopfield -n 301 --resolvent iterative --entries rademacher",
        "sine -n 5001",
        "hadamard -n 65536",
        "haar -n 5001",
    ];
    for matrix in matrices {
        let [portable, wider @ ..] =
            on_each_instruction_set(&folder, &format!("{TAP} --field random --ensemble {matrix}"));
        for path in ["iterates/z", "statistics/histogram", "statistics/hermite", "statistics/tap_residual"] {
            assert!(wider.iter().all(|results| results.values(path) == wider[0].values(path)), "{matrix}: {path}");
            // With a dense J, the portable path leaves tiles to BLAS and fuses no multiplication. That is Nε a product,
            // which the sixth power in a Hermite mean magnifies a hundredfold.
            let epsilon = if matrix.contains("single") { f64::from(f32::EPSILON) } else { 301.0 * f64::EPSILON };
            let tolerance = if matrix.starts_with("sk") { 100.0 * epsilon } else { 0.0 };
            assert!(distance(&wider[0].values(path), &portable.values(path)) <= tolerance, "{matrix}: {path}");
        }
    }
}

#[test]
fn ranks_with_different_instruction_sets_use_the_narrowest() {
    let folder = Folder::new();
    for matrix in ["sk -n 301", "sk -n 1100 --resolvent iterative --entries rademacher"] {
        let arguments = format!("{TAP} --ensemble {matrix} --threads 1 --force -o");
        run(folder.command(3, &format!("{arguments} same.h5")).env("SEMIAMP_SIMD", "portable")).exits(0);
        let words: Vec<&str> = arguments.split(' ').chain(["mixed.h5"]).collect();
        let mut mixed = folder.launch(2, &[PROGRAM]);
        run(mixed.args(&words).args([":", "-n", "1", "env", "SEMIAMP_SIMD=portable", PROGRAM]).args(&words)).exits(0);
        let [same, mixed] = ["same.h5", "mixed.h5"].map(|name| folder.open(name).values("iterates/z"));
        assert_eq!(distance(&same, &mixed), 0.0, "{matrix}");
    }
}

#[test]
fn keeping_only_the_last_iterate_changes_no_number() {
    let folder = Folder::new();
    let arguments = "tap --ensemble hadamard -n 1048576 --beta 2 --theta 2 --iterations 16 --no-local-law";
    let [all, last] = ["all", "last"].map(|save| folder.result(2, &format!("{arguments} --save-iterates {save}")));
    assert_eq!(last.values("iterates/z"), all.values("iterates/z")[16 << 20..]);
    for path in ["statistics/step", "statistics/histogram", "statistics/hermite", "iterates/magnetization"] {
        assert_eq!(distance_where_defined(&all.values(path), &last.values(path)), 0.0, "{path}");
    }
    let band = all.values("statistics/covariance").into_iter().enumerate();
    let band: Vec<f64> = band.map(|(k, value)| if (k / 17).abs_diff(k % 17) <= 1 { value } else { f64::NAN }).collect();
    assert_eq!(distance_where_defined(&band, &last.values("statistics/covariance")), 0.0);
}

/// These values were recorded from the first release. They prove nothing right; they keep the
/// promise that a seed gives the same instance in every later one.
#[test]
fn a_seed_keeps_its_instance() {
    let folder = Folder::new();
    let recorded = [
        ("sk", -0.000833595483),
        ("sk --entries rademacher", -0.127143973295),
        ("sk --entries uniform", -0.112393047405),
        ("sk --entries laplace", -0.465766858908),
        ("hopfield", 0.037776580827),
        ("sine", -0.128112152249),
        ("cosine", -0.202345562780),
        ("walsh", 0.223976332810),
        ("hadamard", 0.325395940220),
        ("hadamard --spectrum semicircle", 0.061720903058),
        ("haar", 0.233789827813),
        ("haar --spectrum marchenko-pastur", 0.374765124625),
    ];
    let found = recorded.map(|(ensemble, _)| {
        folder
            .result(1, &format!("{TAP} --ensemble {ensemble} -n 256 --seed 5 --field random --iterations 1"))
            .values("iterates/z")[400]
    });
    assert!(distance(&found, &recorded.map(|(_, value)| value)) < 1e-11, "{found:.12?}");
}
