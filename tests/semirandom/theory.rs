//! Predictions against reference values, and measurements against predictions.

use crate::common::{Folder, distance, largest, numbers};
use serde_json::Value;

fn reference() -> Value {
    serde_json::from_str(include_str!("../reference/tap.json")).unwrap()
}

#[test]
fn tap_theory_matches_the_reference() {
    let folder = Folder::new();
    let points = reference()["tap"].as_array().unwrap().clone();
    assert_eq!(points.len(), 8);
    for point in points {
        let ensemble = match point["law"].as_str().unwrap() {
            "semicircle" => "wigner".to_string(),
            "marchenko-pastur" => format!("covariance --phi {}", point["phi"]),
            _ => "haar".to_string(),
        };
        let results = folder.result(
            1,
            &format!("tap --theory-only --ensemble {ensemble} --beta {} --theta {}", point["beta"], point["theta"]),
        );
        for name in ["q", "sigma2", "lambda", "sigma_psi2", "rate"] {
            assert!(
                distance(&results.values(&format!("theory/{name}")), &numbers(&point[name])) < 1e-9,
                "{name} of {point}"
            );
        }
        let ratios: Vec<f64> =
            results.values("theory/step")[1..].iter().zip(numbers(&point["step"])).map(|(a, b)| a / b).collect();
        assert!(distance(&ratios, &[1.0; 10]) < 1e-5, "{ratios:?} of {point}");
    }
}

#[test]
fn amp_theory_matches_the_reference() {
    let arguments = "amp --theory-only --ensemble sine --nonlinearity 3*tanh(x+0.5) --sigma0 1.5 --iterations 4";
    let results = Folder::new().result(1, arguments);
    assert!(distance(&results.values("theory/covariance"), &numbers(&reference()["amp"]["covariance"])) < 1e-8);
}

#[test]
fn special_regimes_are_named() {
    let folder = Folder::new();
    folder
        .run(1, "tap --theory-only --ensemble sine --beta 10 --theta 2")
        .exits(0)
        .says("beyond the de Almeida-Thouless");
    assert!(folder.run(1, "tap --theory-only --ensemble sine --beta 4 --theta 2").exits(0).stderr.is_empty());
    folder.run(1, "tap --theory-only --ensemble sine --theta 2 --at-line").exits(0).says("β = 6.7004");
    folder.write("skewed.txt", "-1\n".repeat(9) + "9\n");
    folder
        .run(1, "tap --theory-only --ensemble haar --spectrum skewed.txt --beta 1 --theta 0.1")
        .exits(0)
        .says("not unique");
    let hot = folder.result(2, "tap --ensemble sk -n 40 --beta 0.3 --theta 0");
    assert_eq!((hot.scalar("theory/q"), hot.values("iterates/magnetization")), (0.0, vec![0.0; 40]));
}

#[test]
fn the_covariance_approaches_state_evolution() {
    let folder = Folder::new();
    for job in [
        "tap --ensemble sk --beta 1.2 --theta 1.5",
        "tap --ensemble hopfield --phi 2 --entries uniform --beta 0.6 --theta 1",
    ] {
        // The root mean square error of one sample's Σ falls as N^(−1/2): to a quarter here. With 24
        // samples each is known to about 15%, so their ratio is below a half by three standard errors.
        let [small, large] = [48, 768].map(|n| {
            let results = folder.result(1, &format!("{job} -n {n} --samples 24 --iterations 3 --no-local-law"));
            let (measured, predicted) = (results.values("statistics/covariance"), results.values("theory/covariance"));
            measured.iter().zip(predicted.iter().cycle()).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
        });
        assert!(large < small / 2.0, "{job}: {small} to {large}");
    }
}

#[test]
fn deviations_fall_like_the_inverse_root_of_n() {
    let folder = Folder::new();
    for matrix in ["sk --lambda 3", "hopfield --phi 2 --lambda 6"] {
        let sizes = [256.0, 2048.0f64];
        let results = sizes.map(|n| folder.result(1, &format!("local-law --ensemble {matrix} -n {n} --samples 6")));
        for name in ["resolvent_deviation", "square_deviation"] {
            let [small, large] = [0, 1].map(|k| results[k].scalar(&format!("average/{name}")) / sizes[k].ln().sqrt());
            // The largest of N² entries scatters by a tenth, which is 0.025 in this slope.
            let slope = (large / small).ln() / 8f64.ln();
            assert!((slope + 0.5).abs() < 0.1, "{matrix}: {name} has the slope {slope}");
        }
        assert_eq!(results[1].values("local_law/passed"), [1.0; 6]);
    }
}

/// The largest distance of the mean covariance from its prediction, in standard errors.
fn largest_deviation(folder: &Folder, arguments: &str) -> f64 {
    let results =
        folder.result(1, &format!("{arguments} --samples 32 --iterations 3 --no-local-law --save-iterates none"));
    let [mean, stderr, predicted] =
        ["average/covariance", "average/covariance_stderr", "theory/covariance"].map(|path| results.values(path));
    assert_eq!(mean.len(), predicted.len());
    largest(&(0..mean.len()).map(|k| (mean[k] - predicted[k]) / (stderr[k] + 1e-12)).collect::<Vec<_>>())
}

#[test]
fn iterations_follow_state_evolution_but_not_without_signs() {
    let folder = Folder::new();
    folder
        .write("field.txt", (0..4096).map(|i| format!("{}\n", (f64::from(i) * 0.37).sin() * 2.0)).collect::<String>());
    let cases = [
        "amp --ensemble sine -n 5000 --nonlinearity 3*tanh(x+0.5*t)",
        "amp --ensemble hadamard --spectrum semicircle -n 8192 --lambda 2.5 --nonlinearity 4*sign(x)",
        "amp --ensemble haar --spectrum marchenko-pastur --phi 0.5 -n 4000 --form plain --start-constant 1 --nonlinearity cos(x)",
        "amp --ensemble sk -n 600 --nonlinearity 2*relu(x)",
        "tap --ensemble walsh --beta 2 --theta 1 --field field.txt",
        "tap --ensemble sk -n 1000 --entries rademacher --beta 1.2 --theta -0.5 --solver bolthausen --field random",
        "tap --ensemble sine -n 5000 --beta 2 --theta 2 --no-signs --field random",
    ];
    // Student's t with 31 degrees of freedom passes 4.5 once in 10⁴ comparisons.
    for case in cases {
        assert!(largest_deviation(&folder, case) < 4.5, "{case}");
    }
    assert!(largest_deviation(&folder, "tap --ensemble walsh -n 4096 --beta 2 --theta 2 --no-signs") > 4.5);
}
