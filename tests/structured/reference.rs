//! The theory against `tests/reference/structured.json`, and VAMP and OAMP against the theory.

use crate::assert_near;
use crate::common::{Folder, distance, largest, numbers};
use serde_json::Value;

const STEPS: usize = 8;

/// Each point with its flags, for a Hadamard basis.
fn points(folder: &Folder) -> Vec<(Value, String)> {
    let reference: Value = serde_json::from_str(include_str!("../reference/structured.json")).unwrap();
    let uniform = (0..8192).map(|k| format!("{}\n", 3f64.sqrt() * ((f64::from(k) + 0.5) / 4096.0 - 1.0)));
    folder.write("uniform", uniform.collect::<String>());
    let flags = |point: &Value| {
        let basis = if point["model"] == "spiked" { "ensemble" } else { "design" };
        let mut flags = format!("overlap --method vamp --iterations {STEPS} --{basis} hadamard");
        for (key, value) in point.as_object().unwrap() {
            let value = value.to_string().replace('"', "");
            match key.as_str() {
                "atoms" => folder.write("table", value.replace("],", "\n").replace(['[', ']'], "")),
                "lambda" => flags += &format!(" --side {value} --side-shape 1"),
                "mmse_by_step" | "uninformed" | "informed" | "outlier" | "pca_overlap" => {}
                _ => flags += &format!(" --{} {value}", key.replace('_', "-")),
            }
        }
        flags
    };
    reference["points"].as_array().unwrap().iter().map(|point| (point.clone(), flags(point))).collect()
}

#[test]
fn the_theory_has_the_reference_values() {
    let folder = Folder::new();
    for (point, flags) in points(&folder) {
        let theory = folder.result(1, &format!("{flags} --theory-only"));
        let off = distance(&theory.values("theory/mmse_by_step")[1..], &numbers(&point["mmse_by_step"]));
        assert!(off < 1e-6, "{flags}: {off}");
        let of_branches = ["uninformed", "informed"].into_iter().flat_map(|branch| {
            ["mmse", "mutual_information"].map(|name| (format!("{branch}_{name}"), &point[branch][name]))
        });
        for (name, value) in of_branches.chain(["outlier", "pca_overlap"].map(|name| (name.into(), &point[name]))) {
            if let Some(value) = value.as_f64() {
                assert_near(theory.scalar(&format!("theory/{name}")), value, 1e-6, &format!("{name} of {flags}"));
            }
        }
    }
}

/// The largest relative distance of a step's error from its prediction.
fn deviation(measured: &[f64], point: &Value) -> f64 {
    largest(&measured[1..].iter().zip(numbers(&point["mmse_by_step"])).map(|(a, b)| a / b - 1.0).collect::<Vec<_>>())
}

#[test]
fn every_point_follows_its_state_evolution_on_one_two_and_four_ranks() {
    let folder = Folder::new();
    for (index, (point, flags)) in points(&folder).into_iter().enumerate() {
        let run = format!("{flags} -n 65536 --no-theory");
        let alone = folder.result(1, &format!("{run} --samples 12"));
        let off = deviation(&alone.values("average/mmse_by_step"), &point);
        assert!(off < 0.05, "{flags}: {off}");
        assert_eq!(largest(&alone.values("amp/damping")), 0.0, "{flags}");
        // A lone sample is shared by all ranks.
        let shared = folder.result([2, 4][index % 2], &run).values("posterior/mmse_by_step");
        assert!(distance(&shared, &alone.values("posterior/mmse_by_step")[..=STEPS]) < 1e-9, "{flags}");
    }
}

#[test]
fn haar_and_cosine_designs_follow_it_too_but_another_spectrum_does_not() {
    let folder = Folder::new();
    let (point, flags) = &points(&folder)[5];
    let errors = |ranks, flags: &str, samples| {
        folder.result(ranks, &format!("{flags} -n 10000 --samples {samples}")).values("average/mmse_by_step")
    };
    for design in ["haar", "cosine"] {
        let flags = flags.replace("hadamard", design);
        assert!(deviation(&errors(1, &flags, 4), point) < 0.05, "{flags}");
        assert!(distance(&errors(1, &flags, 1), &errors(3, &flags, 1)) < 1e-9, "{flags}");
        assert!(deviation(&errors(1, &flags.replace("condition 10", "condition 20"), 4), point) > 0.05, "{flags}");
    }
}

/// A Haar design with Marchenko and Pastur's singular values is a Gaussian one, whose theory is another computation.
#[test]
fn the_theory_of_a_structured_design_holds_that_of_independent_entries() {
    let folder = Folder::new();
    for model in [
        "linear --prior laplace --alpha 0.7 --noise 0.05",
        "linear --prior gaussian-mixture --mixture-means 0,1,-2 --alpha 1.3 --noise 0.2 --side 0.1 --side-shape 1",
        "glm --channel logistic --snr 5 --alpha 2 --noise 0.1",
        "glm --channel abs --prior gaussian --alpha 1.5 --noise 0.1",
        "glm --channel relu --prior sparse --density 0.4 --alpha 0.8 --noise 0.05",
    ] {
        let [plain, haar] = ["", "--design haar --singular-values marchenko-pastur"]
            .map(|design| folder.result(1, &format!("overlap --theory-only --model {model} {design}")));
        for name in ["theory/mmse", "theory/mutual_information"] {
            assert_near(haar.scalar(name), plain.scalar(name), 1e-7, model);
        }
    }
}

/// The values are those of Maillard, Loureiro, Krzakala and Zdeborová (arXiv:2006.05228), for orthonormal columns.
#[test]
fn phase_retrieval_has_its_published_thresholds() {
    let model = "--model glm --channel abs --prior gaussian --noise 0 --design haar";
    let theory = Folder::new().result(1, &format!("overlap --theory-only {model} --thresholds alpha --between 0.9,2"));
    for (name, published) in [("information", 1.0), ("detection", 1.5), ("algorithmic", 1.584)] {
        assert_near(theory.scalar(&format!("theory/{name}_threshold")), published, 5e-4, name);
    }
}

/// With an orthogonal θ the second step repeats the first, since the channel has not yet heard of the prior.
#[test]
fn two_equal_steps_do_not_end_a_run() {
    let run = Folder::new().result(
        1,
        "overlap --method vamp --model glm --channel tanh(x) --output-noise 0.1 --noise 0 --design cosine -n 20000",
    );
    let errors = run.values("posterior/mmse_by_step");
    // A site's squared error is at most 4, so its variance is below 4 times its mean.
    let allowed = 5.0 * (4.0 * run.scalar("theory/mmse") / 20000.0).sqrt();
    assert_near(errors[1], errors[2], 1e-9, "the first two steps");
    assert_near(run.scalar("posterior/mmse"), run.scalar("theory/mmse"), allowed, "the end");
    assert!(errors[2] - run.scalar("theory/mmse") > allowed);
}
