//! Enumeration against values from an independent program.

use crate::common::{Folder, distance, numbers};
use ndarray::ArrayD;
use serde_json::Value;

fn reference(section: &str) -> serde_json::Map<String, Value> {
    let all: Value = serde_json::from_str(include_str!("../reference/overlap.json")).unwrap();
    all[section].as_object().unwrap().clone()
}

fn joined(value: &Value) -> String {
    numbers(value).iter().map(f64::to_string).collect::<Vec<_>>().join(",")
}

/// Writes the instance and its prior as a user would, and returns the model's flags.
fn stage(folder: &Folder, data: &Value) -> String {
    let file = hdf5::File::create(folder.path("draft.h5")).unwrap();
    for key in ["signal", "observations", "theta", "lambda", "side_observations"] {
        let Some(value) = data.get(key) else { continue };
        let nested = std::iter::successors(value.as_array(), |rows| rows[0].as_array());
        let shape: Vec<_> = std::iter::once(1).chain(nested.map(Vec::len)).collect();
        let path = format!("instance/{}", key.replace("theta", "design"));
        let array = ArrayD::from_shape_vec(shape, numbers(value)).unwrap();
        file.new_dataset_builder().with_data(&array).create(path.as_str()).unwrap();
    }
    drop(file);
    // A process that another test has started meanwhile inherits the draft's descriptor, and with it HDF5's lock on the
    // file. The copy has no lock.
    std::fs::copy(folder.path("draft.h5"), folder.path("data.h5")).unwrap();
    let atoms = data["prior_atoms"].as_array().unwrap().iter().zip(numbers(&data["prior_probs"]));
    folder.write("prior.csv", atoms.map(|(atom, weight)| format!("{},{weight}\n", joined(atom))).collect::<String>());
    let model = match data["model"].as_str().unwrap() {
        "tensor" => format!("spiked --order {}", data["p"]),
        name => format!("{name} --noise {}", data["noise"]),
    };
    format!("--model {model} --snr {}", data["snr"])
}

#[test]
fn the_seven_instances_agree() {
    let instances = reference("instances");
    assert_eq!(instances.len(), 7);
    for (name, instance) in &instances {
        let (folder, exact) = (Folder::new(), &instance["exact"]);
        let flags = stage(&folder, &instance["data"]);
        let prior = match name.as_str() {
            "wigner_one_hot_K3" => "one-hot",
            "linear_sparse_K2" => "sparse --density 0.4",
            _ => "rademacher",
        };
        for prior in [prior, "prior.csv"] {
            let result = folder
                .result(1, &format!("overlap --no-theory --method exact --instance data.h5 --prior {prior} {flags}"));
            let shift = result.scalar("posterior/free_energy_shift") * instance["data"]["n"].as_f64().unwrap();
            let unperturbed = vec![result.scalar("posterior/log_partition") - shift];
            let stored = [
                ("ln_Z", "posterior/log_partition"),
                ("mean_x", "estimate/mean"),
                ("mean_Q", "posterior/overlap"),
                ("mean_Q12", "posterior/replica_overlap"),
                ("mean_L", "posterior/conjugate"),
                ("mean_Q_norm2", "posterior/overlap_square"),
                ("thermal_Q", "posterior/thermal"),
                ("Q_minus_mean_Q12", "posterior/thermal_about_replicas"),
                ("thermal_L", "posterior/thermal_conjugate"),
            ];
            let stored = stored.map(|(key, path)| (key, result.values(path)));
            for (key, values) in stored.into_iter().chain([("ln_Z_without_side_channel", unperturbed)]) {
                let error = distance(&values, &numbers(&exact[key]));
                assert!(error < 1e-12, "{name}, {prior}: {key} is off by {error:e}");
            }
        }
    }
}

#[test]
fn disorder_averages_agree_within_four_standard_errors() {
    let cases = reference("disorder_averages");
    assert_eq!(cases.len(), 3);
    for (name, case) in &cases {
        let shape = if case["lambda_tilde"].is_array() {
            format!("--side-shape {}", joined(&case["lambda_tilde"]))
        } else {
            String::new()
        };
        let flags = format!("-n 6 --rank 2 --snr 2 --side {} {shape} --samples 10000 --draws 0", case["s_n"]);
        let result = Folder::new().result(1, &format!("overlap --no-theory --method exact {flags}"));
        for (key, path, scale) in [
            ("mean_Q", "overlap", 1.0),
            ("mean_Q12", "replica_overlap", 1.0),
            ("mean_L", "conjugate", 1.0),
            ("mean_Q_norm2", "overlap_square", 1.0),
            ("mmse", "mmse", 1.0),
            ("matrix_mmse", "matrix_mmse", 1.0),
            ("thermal_Q", "thermal", 1.0),
            ("Q_minus_mean_Q12", "thermal_about_replicas", 1.0),
            ("total_Q", "total", 1.0),
            ("free_energy", "free_energy", 1.0),
            ("mutual_information", "mutual_information", 1.0),
            ("n_var_free_energy", "free_energy_variance", 6.0),
        ] {
            if key == "mean_L" && case["s_n"] == 0.0 {
                // L is not defined without a side channel.
                continue;
            }
            let wanted = &case[key];
            let [means, errors] = ["", "_stderr"].map(|ending| result.values(&format!("average/{path}{ending}")));
            assert_eq!([numbers(&wanted["value"]).len(), numbers(&wanted["stderr"]).len()], [means.len(); 2], "{key}");
            for (entry, (value, error)) in
                numbers(&wanted["value"]).into_iter().zip(numbers(&wanted["stderr"])).enumerate()
            {
                let allowed = 4.0 * error.hypot(scale * errors[entry]) + 1e-12;
                assert!(
                    (scale * means[entry] - value).abs() < allowed,
                    "{name}: {key} is {}, not {value}",
                    means[entry]
                );
                // The reference has 20 times the instances, so its errors are 4.5 times smaller.
                assert!(scale * errors[entry] < 6.0 * error + 1e-12, "{name}: the error of {key}");
            }
        }
        assert_eq!((result.scalar("checks/nishimori_passed"), result.scalar("checks/lemma_3_passed")), (1.0, 1.0));
    }
}
