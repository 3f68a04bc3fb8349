//! The theory against the values of `tests/reference/local_law.json`.

use crate::common::{Results, distance, largest, numbers};
use crate::{folder, with_reference};
use serde_json::Value;

const TOLERANCE: f64 = 1e-9;

fn cases(kind: &str) -> Vec<Value> {
    let reference: Value = serde_json::from_str(include_str!("../reference/local_law.json")).unwrap();
    let cases = reference[kind].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    cases
}

/// The settings of a case. Its profile and its population are the folder's.
fn flags(case: &Value) -> String {
    let flag = |(key, value): (&String, &Value)| match key.as_str() {
        "ensemble" | "entries" => format!(" --{key} {}", value.as_str().unwrap()),
        "phi" | "band" | "degree" | "spike" | "energy" | "eta" => format!(" --{key} {value}"),
        "shares" => format!(" --shares {},{}", value[0], value[1]),
        "profile" => " --profile B.txt".into(),
        "population" => " --population sigma.txt".into(),
        _ => String::new(),
    };
    case.as_object().unwrap().iter().map(flag).collect()
}

/// Compares those of the case's values that have these keys, and returns how many they are.
#[track_caller]
fn compare(results: &Results, group: &str, case: &Value, keys: &str) -> usize {
    let compare_one = |key: &&str| {
        let Some(wanted) = case.get(key).map(numbers) else { return false };
        let path = format!(
            "{group}/{}",
            [("v", "entry_variance"), ("w", "entry_square")]
                .iter()
                .find(|(short, _)| short == key)
                .map_or(*key, |names| names.1)
        );
        let got = if results.has(&path) {
            results.values(&path)
        } else {
            let [real, imaginary] = ["real", "imag"].map(|part| results.values(&format!("{path}_{part}")));
            real.into_iter().zip(imaginary).flat_map(<[f64; 2]>::from).collect()
        };
        assert!(distance(&got, &wanted) < TOLERANCE * largest(&wanted), "{key} is {got:?} in {case}");
        true
    };
    keys.split(' ').filter(compare_one).count()
}

#[test]
fn each_deterministic_equivalent_has_its_reference_values() {
    let folder = folder();
    for case in cases("theory") {
        let results = folder.result(1, &format!("local-law --theory-only -n {}{}", case["n"], flags(&case)));
        let keys = "stieltjes density entrywise_deviation averaged_deviation isotropic_deviation v w diagonal";
        assert!(compare(&results, "theory", &case, keys) >= 4);
    }
    for case in cases("diluted") {
        let results = folder.result(1, &format!("local-law --theory-only -n 1000{}", flags(&case)));
        assert_eq!(compare(&results, "theory", &case, "diluted_stieltjes"), 1);
    }
}

#[test]
fn a_spike_has_its_outlier_at_any_z() {
    let folder = folder();
    for point in ["--energy 0 --eta 1", "--lambda 9"] {
        for case in cases("spike") {
            let results = folder.result(1, &format!("local-law --theory-only -n 1000 {point}{}", flags(&case)));
            assert_eq!(compare(&results, "theory", &case, "outlier outlier_overlap"), 2);
        }
    }
    let weak = folder.result(1, "local-law --theory-only --ensemble sk -n 1000 --spike 0.9 --energy 0 --eta 1");
    assert_eq!([weak.scalar("theory/outlier"), weak.scalar("theory/outlier_overlap")], [2.0, 0.0]);
}

#[test]
fn a_fixed_matrix_has_its_reference_deviations() {
    let folder = folder();
    with_reference(&folder, "np.save('J.npy', reference.fixed_matrix(200))");
    for (ranks, resolvent) in [(2, "dense"), (1, "eigen")] {
        for case in cases("measured") {
            let results =
                folder.result(ranks, &format!("local-law --matrix J.npy --resolvent {resolvent}{}", flags(&case)));
            let keys = "entrywise_deviation diagonal_deviation isotropic_deviation density delocalization stieltjes entrywise_ratio";
            assert_eq!(compare(&results, "complex_law", &case, keys), 7);
        }
    }
}

#[test]
fn the_theory_takes_the_patterns_that_a_sample_really_has() {
    let results =
        folder().result(1, "local-law --ensemble hopfield -n 101 --phi 0.5 --energy 0 --eta 0.01 --samples 64");
    // A root mean square of 64 Gaussians is off by 1/√128. The nominal φ gives 16.
    assert!((crate::mean(&results, "averaged_ratio") - 1.0).abs() < 5.0 / 128f64.sqrt());
}

#[test]
fn the_prediction_is_the_same_on_both_sides_of_the_spectrum() {
    let results = folder().result(1, "local-law --theory-only --ensemble sk -n 200 --energy -3,3 --eta 1e-15,1e-30");
    // As η → 0, v tends to −m′ − m² = ζ⁴/(1 − ζ²).
    let zeta = (3.0 - 5f64.sqrt()) / 2.0;
    assert!(distance(&results.values("theory/entry_variance"), &[zeta.powi(4) / (1.0 - zeta * zeta); 4]) < 1e-15);
}

#[test]
fn the_predictions_apply_only_away_from_single_eigenvalues() {
    let folder = folder();
    for (flags, applies) in [
        ("sk --energy 0.5,2,2.04,2.5 --eta-exponent 1", vec![1.0, 0.0, 0.0, 1.0]),
        ("sk --energy 2.04 --eta 0.05", vec![1.0]),
        ("sk --spike 2 --energy -2.5,0.5,2.5,4 --eta 0.003", vec![1.0, 1.0, 0.0, 1.0]),
        ("sk --spike -2 --energy -2.5,2.5 --eta 0.003", vec![0.0, 1.0]),
        ("walsh --energy 0 --eta 0.001", vec![1.0]),
    ] {
        let results = folder.result(1, &format!("local-law --theory-only -n 512 --ensemble {flags}"));
        assert_eq!(results.values("theory/applies"), applies, "{flags}");
    }
    let across_an_edge =
        "local-law --ensemble sk -n 100 --energy 1.8:2.6:17 --eta-exponent 0.4:1:4 --diagonal-only --samples 200";
    folder.run(1, across_an_edge).exits(0).says("the local law holds");
}
