//! The prediction in a result file and in the report.

use crate::assert_near;
use crate::common::Folder;

#[test]
fn branches_and_thresholds_are_stored_and_printed() {
    let folder = Folder::new();
    let flags = "overlap --theory-only --order 3 --snr 6.8 --thresholds snr -o theory.h5";
    folder.run(1, flags).exits(0).says("spinodal threshold in snr").says("2 branches");
    let result = folder.open("theory.h5");
    for (name, want) in [
        ("spinodal_threshold", 6.457503),
        ("information_threshold", 7.070424),
        ("informed_overlap", 0.775378),
        ("informed_mutual_information", 0.578026),
        ("mutual_information", 0.566667),
        ("mmse", 1.0),
        ("optimal_branch", 0.0),
    ] {
        assert_near(result.scalar(&format!("theory/{name}")), want, 2e-5, name);
    }
    assert!(result.scalar("theory/algorithmic_threshold").is_nan());
}

/// Gaussian sensing has Q = γ/(1 + γ) with γ = λ + α/(Δ + 1 − Q), and here λ is uniform on (2, 3)·sₙ.
#[test]
fn a_random_side_channel_is_averaged_over() {
    let overlap = |lambda: f64| (0..200).fold(0.0, |q: f64, _| 1.0 - 1.0 / (1.0 + lambda + 1.0 / (2.0 - q)));
    let mean = (0..1000).map(|cell| overlap(2.0 + (f64::from(cell) + 0.5) / 1000.0)).sum::<f64>() / 1000.0;
    let result = Folder::new().result(1, "overlap --theory-only --model linear --prior gaussian --side 1");
    assert_near(result.scalar("theory/overlap"), mean, 1e-5, "the mean over λ");
    assert!((overlap(2.5) - mean).abs() > 1e-4);
}

/// Enumeration knows nothing of replicas. Away from a transition its sizes differ from the limit by O(1/n).
#[test]
fn information_and_free_energy_are_those_of_small_instances() {
    let folder = Folder::new();
    for (n, flags) in [
        (12, "--order 3 --snr 1 --side 0.3"),
        (4, "--rank 3 --snr 0.3 --side 0.1 --side-shape 6,1,1,1,6,1,1,1,6"),
        (6, "--model asymmetric --snr 0.5 --side 0.2"),
        (8, "--model linear --prior sparse --density 0.5 --side 0.1"),
        (12, "--model probit --alpha 1.5 --noise 0.5"),
        (6, "--model committee --rank 2 --alpha 0.5 --side 0.1 --side-shape 4,1,1,5"),
        (6, "--model multilayer --alpha 1,1"),
        (8, "--model generative --alpha 2 --snr 0.5 --side 0.2"),
    ] {
        let result = folder.result(1, &format!("overlap --method exact -n {n} --samples 400 {flags}"));
        let scale = result.scalar("theory/mutual_information");
        for name in ["mutual_information", "free_energy"] {
            let allowed = 4.0 * result.scalar(&format!("average/{name}_stderr")) + 2.0 * scale / f64::from(n);
            let [measured, predicted] = ["average", "theory"].map(|group| result.scalar(&format!("{group}/{name}")));
            assert_near(measured, predicted, allowed, &format!("{name} of {flags}"));
        }
    }
}

#[test]
fn a_measurement_runs_where_the_theory_is_out_of_reach() {
    let flags = "overlap --method exact -n 2 --model committee --rank 5";
    Folder::new().run(1, flags).exits(0).says("There is no prediction: orthant probabilities");
}

#[test]
fn bad_searches_are_named() {
    let folder = Folder::new();
    for (flags, message) in [
        ("--thresholds snr --between 3,1", "the lower one first"),
        ("--thresholds snr --between 1", "two values"),
        ("--thresholds snr --between=-1,1", "--snr must be"),
        ("--thresholds alpha", "does not depend on --alpha"),
        ("--thresholds density", "does not depend"),
        ("--no-theory", "neither"),
    ] {
        folder.run(1, &format!("overlap --theory-only {flags}")).exits(2).says(message);
    }
}
