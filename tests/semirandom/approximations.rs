//! Estimated laws, norms and resolvents add work until they hold, or say that they do not.

use crate::common::{Folder, distance, largest};
use crate::plain::*;
use ndarray::Array2;

/// One more than the largest N whose eigenvalues are all computed.
const N: usize = 2049;

/// Writes `wide.mtx`, a diagonal matrix with eigenvalues from −10⁻³ to −10³ in equal ratios, and returns them.
fn write_wide_spectrum(folder: &Folder) -> Vec<f64> {
    let eigenvalues: Vec<f64> = (0..N).map(|k| -1e-3 * 1e6f64.powf(k as f64 / (N - 1) as f64)).collect();
    let entries: String = (1..).zip(&eigenvalues).map(|(i, x)| format!("{i} {i} {x:e}\n")).collect();
    folder.write("wide.mtx", format!("%%MatrixMarket matrix coordinate real general\n{N} {N} {N}\n{entries}"));
    eigenvalues
}

#[test]
fn the_law_of_a_wide_spectrum_is_right_within_its_error_bars() {
    let folder = Folder::new();
    let eigenvalues = write_wide_spectrum(&folder);
    let results = folder.result(2, "local-law --matrix wide.mtx --lambda 0.1 --resolvent iterative --probes 1");
    let moment = |power: i32| eigenvalues.iter().map(|x| (0.1 - x).powi(-power)).sum::<f64>() / N as f64;
    let [centre, error] = ["theory/centre", "theory/centre_stderr"].map(|path| results.scalar(path));
    assert!((moment(1) - 3.341).abs() < 5e-4 && (centre - moment(1)).abs() <= error && error < 1e-5);
    assert!((results.scalar("theory/sigma_psi2") / (moment(2) - moment(1).powi(2)) - 1.0).abs() < 1e-6);
    let [edge, edge_error] = ["theory/edge", "theory/edge_error"].map(|path| results.scalar(path));
    assert!((edge - eigenvalues[0]).abs() <= edge_error && edge_error < 0.01 * (0.1 - edge));
    let norm = 1.0 / (0.1 - eigenvalues[0]) - centre;
    assert!((results.scalar("local_law/operator_norm") / norm - 1.0).abs() < 0.02);
    // The first 48 steps put the edge below this λ.
    folder.run(1, "local-law --matrix wide.mtx --lambda -0.05 --theory-only").exits(2).says("not above the spectrum");
}

#[test]
fn tap_on_an_estimated_law_has_the_theory_of_the_exact_one() {
    let folder = Folder::new();
    let eigenvalues = write_wide_spectrum(&folder);
    folder.write("eigenvalues.txt", eigenvalues.iter().map(|x| format!("{x:e}\n")).collect::<String>());
    let [estimated, exact] = ["--matrix wide.mtx", "--ensemble haar --spectrum eigenvalues.txt"]
        .map(|matrix| folder.result(1, &format!("tap {matrix} --beta 1 --theta 0.1 --theory-only --iterations 1")));
    assert!(estimated.scalar("theory/lanczos_steps") > 48.0 && !exact.has("theory/lanczos_steps"));
    for name in ["q", "lambda", "sigma2", "sigma_psi2", "rate", "free_energy"] {
        let [got, want] = [&estimated, &exact].map(|results| results.scalar(&format!("theory/{name}")));
        // The means settle to 10⁻⁶, and the fixed point magnifies that a little.
        assert!((got / want - 1.0).abs() < 1e-5, "{name}: {got} against {want}");
    }
}

#[test]
fn a_law_that_does_not_settle_is_refused() {
    let folder = Folder::new();
    write_wide_spectrum(&folder);
    folder.run(1, "local-law --matrix wide.mtx --lambda -0.000999 --theory-only").exits(2).says("has not settled");
}

#[test]
fn the_iterative_resolvent_keeps_its_tolerance_at_a_huge_lambda() {
    let job = "amp --ensemble sk -n 100 --lambda 1e15 --resolvent iterative --nonlinearity abs(x) --form plain";
    let results = Folder::new().result(1, &format!("{job} --iterations 1 --save-matrix"));
    // M is J/λ², up to a share of 1/λ.
    let (j, first) = (matrix(&results), results.values("iterates/z")[100..].to_vec());
    assert!(iterate_error(&results, |z| j.dot(&z.abs()) * 1e-30) < 1e-9 * largest(&first));
}

#[test]
fn single_precision_is_refused_where_it_loses_the_resolvent() {
    // The complete graph's Laplacian, negated, has the eigenvalues 0 and −N.
    let folder = Folder::new();
    folder.write("j.txt", as_text(&shifted(&Array2::from_elem((30, 30), 0.1), -3.0)));
    let job =
        |lambda: f64, precision: &str| format!("local-law --matrix j.txt --lambda {lambda} --precision {precision}");
    folder.run(1, &job(2e-5, "single")).exits(3).says("use --precision double");
    folder.run(1, &job(2e-5, "double")).exits(0);
    let norms =
        ["single", "double"].map(|precision| folder.result(2, &job(1.0, precision)).values("local_law/max_entry"));
    assert!(distance(&norms[0], &norms[1]) < 1e-6);
}

#[test]
fn a_law_whose_detail_is_lost_beside_a_huge_eigenvalue_is_refused() {
    let folder = Folder::new();
    let entries: String = (2..=N).map(|i| format!("{i} {i} {}\n", i as f64 / N as f64)).collect();
    folder.write(
        "huge.mtx",
        format!("%%MatrixMarket matrix coordinate real symmetric\n{N} {N} {N}\n1 1 -1e13\n{entries}"),
    );
    folder.run(1, "local-law --matrix huge.mtx --resolvent iterative --lambda 1.05").exits(2).says("within rounding");
}
