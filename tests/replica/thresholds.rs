//! Thresholds do not depend on the range that is searched, and unstable branches are marked.

use crate::assert_near;
use crate::common::{Folder, Results};

const NAMES: [&str; 6] = ["spinodal", "information", "algorithmic", "specialisation", "detection", "recovery"];

fn search(folder: &Folder, flags: &str) -> Results {
    let result = folder.result(1, &format!("overlap --theory-only {flags}"));
    assert_eq!(result.scalar("theory/search_settled"), 1.0, "{flags}");
    result
}

fn threshold(result: &Results, name: &str) -> f64 {
    result.scalar(&format!("theory/{name}_threshold"))
}

#[test]
fn every_range_gives_the_same_thresholds_within_their_stated_errors() {
    let folder = Folder::new();
    for model in [
        "--thresholds snr",
        "--thresholds snr --order 4",
        "--thresholds snr --prior sparse --density 0.05",
        "--thresholds snr --model asymmetric --alpha 2",
        "--thresholds alpha --model probit --noise 0",
        "--thresholds alpha --model linear --noise 0 --prior gauss-bernoulli --density 0.2",
        "--thresholds noise --model linear --alpha 0.6",
    ] {
        let whole = search(&folder, model);
        assert!(threshold(&whole, "information").is_finite(), "{model}");
        for high in [4.0, 37.0, 1000.0, 100000.0] {
            let part = search(&folder, &format!("{model} --between 0,{high}"));
            for name in NAMES {
                let (found, wanted) = (threshold(&part, name), threshold(&whole, name));
                let place = format!("{name} of {model}, up to {high}");
                if wanted < high {
                    let error = part.scalar(&format!("theory/{name}_threshold_error"));
                    assert!(error < 2.1e-6 * wanted, "{place}: {error}");
                    assert_near(found, wanted, error, &place);
                } else {
                    assert!(found.is_nan(), "{place}: {found}");
                }
            }
        }
    }
}

#[test]
fn thresholds_that_have_a_closed_form_meet_it() {
    let folder = Folder::new();
    let sensing = "--thresholds alpha --model linear --noise 0 --prior gauss-bernoulli --density 0.003";
    for (flags, name, exact) in [
        ("--thresholds snr --between 0,1000", "information", 1.0),
        ("--thresholds snr --prior sparse --density 0.05", "detection", 400.0),
        ("--thresholds snr --model asymmetric --alpha 1e6 --prior gaussian", "detection", 1e-3),
        (
            "--thresholds snr --model generative --prior gaussian --alpha 2 --channel linear --noise 0",
            "detection",
            1.0 / 3.0,
        ),
        (sensing, "information", 0.003),
    ] {
        let result = search(&folder, flags);
        assert_near(threshold(&result, name), exact, result.scalar(&format!("theory/{name}_threshold_error")), flags);
    }
    let quartic = search(&folder, "--thresholds snr --order 4");
    assert_near(threshold(&quartic, "information"), 31.5337, 5e-5, "order 4");
}

#[test]
fn a_small_error_is_no_exact_recovery() {
    let folder = Folder::new();
    for flags in ["--thresholds snr --between 0,1000", "--thresholds alpha --model linear --noise 1e-4"] {
        assert!(threshold(&search(&folder, flags), "recovery").is_nan(), "{flags}");
    }
    let phase = |flags: &str| folder.result(1, &format!("overlap --theory-only {flags}")).scalar("theory/phase");
    assert_eq!(
        [phase("--snr 1000"), phase("--model linear --noise 1e-9"), phase("--model linear --noise 0")],
        [2.0, 2.0, 3.0]
    );
}

/// The overlap 0 is a fixed point at every snr, and loses its stability at 1.
#[test]
fn the_symmetric_branch_is_marked_once_it_is_unstable() {
    let folder = Folder::new();
    for (snr, stable) in [(0.999, 1.0), (1.0, 1.0), (1.001, 0.0)] {
        let run = folder.run(1, &format!("overlap --theory-only --snr {snr} --force -o run.h5")).exits(0);
        let result = folder.open("run.h5");
        assert_eq!([result.scalar("theory/symmetric_stable"), result.scalar("theory/symmetric_mmse")], [stable, 1.0]);
        assert_eq!(run.stdout.contains("is unstable"), stable == 0.0);
        // Q = snr·Q − (snr·Q)² + …
        let overlap = (snr - 1.0f64).max(0.0);
        assert_near(result.scalar("theory/overlap"), overlap, 5.0 * overlap * overlap, "the overlap");
    }
    let with_side = folder.result(1, "overlap --theory-only --snr 2 --side 0.01");
    assert!(with_side.scalar("theory/symmetric_stable").is_nan());
}
