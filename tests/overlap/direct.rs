//! The models that the reference values leave out, against sums written out in `direct.py`.

use crate::common::{Folder, Results, distance};

/// The run's result, and ln Z, ⟨Q⟩ and ⟨‖Q‖²⟩ from the definitions.
fn beside_definition(case: &str, flags: &str) -> (Results, Vec<f64>) {
    let folder = Folder::new();
    folder.run(1, &format!("overlap --no-theory --snr 2 --side 0.05 --save-instance -o saved.h5 {flags}")).exits(0);
    let script = format!("import sys\nsys.argv = ['', '{case}', 'saved.h5']\n{}", include_str!("direct.py"));
    let printed = folder.python(&script).stdout;
    (folder.open("saved.h5"), printed.split_whitespace().map(|number| number.parse().unwrap()).collect())
}

fn measured(result: &Results, suffix: &str) -> Vec<f64> {
    let paths = ["log_partition".into(), format!("overlap{suffix}"), format!("overlap_square{suffix}")];
    paths.iter().flat_map(|path| result.values(&format!("posterior/{path}"))).collect()
}

#[test]
fn enumeration_follows_the_definitions() {
    for (case, suffix, flags) in [
        ("quartic", "", "--order 4 -n 5 --rank 2"),
        ("asymmetric", "_factor2", "--model asymmetric -n 3 --alpha 1.4 --rank 2"),
        ("multilayer", "", "--model multilayer -n 3 --alpha 1.4,2 --noise 0.5 --rank 2"),
        ("sign-layer", "", "--model generative -n 10 --alpha 2 --channel sign --rank 2"),
        ("linear-layer", "", "--model generative -n 6 --alpha 1.5 --channel linear --noise 0 --rank 2"),
    ] {
        let (result, wanted) = beside_definition(case, &format!("--method exact {flags}"));
        assert!(distance(&measured(&result, suffix), &wanted) < 1e-11, "{case}");
    }
}

#[test]
fn sampling_a_continuous_prior_matches_gaussian_integrals() {
    let model = "--model linear --prior gauss-bernoulli --density 0.4 --noise 0.5 -n 7 --seed 1";
    let (result, wanted) = beside_definition(
        "gauss-bernoulli",
        &format!("--method mcmc {model} --replicas 16 --sweeps 4000 --free-energy"),
    );
    let (got, draws) = (measured(&result, ""), 16.0 * 4000.0 / result.scalar("mixing/autocorrelation_time"));
    let error = (result.scalar("posterior/thermal") / draws).sqrt();
    assert!(wanted[1] > 20.0 * error, "the instance must have a signal to find");
    assert!((got[0] - wanted[0]).abs() < 5.0 * 7.0 * result.scalar("mixing/free_energy_error"), "{got:?} {wanted:?}");
    assert!((got[1] - wanted[1]).abs() < 4.0 * error, "{got:?} {wanted:?}");
}
