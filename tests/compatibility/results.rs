//! Runs of the first release, repeated from their own `config`. `record.py` wrote `first-release.json`.

use crate::common::{Folder, Results};
use hdf5::types::VarLenAscii;
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// Relative to the recorded value, or absolute if that is below 1 in size.
const TOLERANCE: f64 = 1e-9;
/// A resolvent in single precision carries the rounding errors of the BLAS kernel that computed it.
const SINGLE_PRECISION_TOLERANCE: f64 = 1e-5;
/// The quantities that the first release did not write, or not in every run, by their names without a group. Each
/// brings its average and its errors.
const ADDED_SINCE: &str = "checksum n prediction_passed prediction_score \
    added_noise approaching flawed_design oscillating overconfident residual_ratio underconfident \
    needs_temperatures truth_needs_temperatures obstacle tempered sweeps temperatures \
    averaging_error iteration_error search_settled searched_from searched_to fluctuation data_misfit \
    overlap_distribution q_squared q_fourth binder truth_overlap_distribution truth_q_squared truth_q_fourth truth_binder \
    truth_pooled_binder overlap entry_histogram bin";
/// The first release found a threshold to a millionth of the range 0…16, and the recorded ones lie above 6.
const THRESHOLD_TOLERANCE: f64 = 16e-6 / 6.0;
/// It damped the first step from an informed start towards fields of 0, which lost that start. Such a run has
/// kept only its names and shapes.
const CORRECTED_RUN: &str = "--start informed --damping";
/// This count of work now includes that for P(q).
const RECOUNTED: &str = "flops/truth";

#[derive(Deserialize)]
struct Release {
    /// The contents of the input files, by name.
    inputs: BTreeMap<String, String>,
    runs: Vec<Run>,
    sweeps: Vec<Sweep>,
}

#[derive(Deserialize)]
struct Run {
    command: String,
    output: String,
    exit: i32,
    config: String,
    datasets: BTreeMap<String, Dataset>,
}

/// One that measures the machine has neither values nor texts.
#[derive(Deserialize)]
struct Dataset {
    axes: Vec<String>,
    shape: Vec<usize>,
    /// Numbers, and the texts `nan`, `inf` and `-inf`.
    values: Option<Vec<Value>>,
    texts: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Sweep {
    study: String,
    files: Vec<String>,
}

/// The record, and a folder with its input files.
fn first_release() -> (Release, Folder) {
    let release: Release = serde_json::from_str(include_str!("first-release.json")).unwrap();
    let folder = Folder::new();
    for (name, contents) in &release.inputs {
        folder.write(name, contents);
    }
    (release, folder)
}

fn is_added(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap().trim_end_matches("_stderr");
    let is_of_a_new_kind =
        name.ends_with("_count") || name.ends_with("_threshold_error") || name.starts_with("symmetric_");
    is_of_a_new_kind || ADDED_SINCE.split_whitespace().any(|added| added == name)
}

impl Run {
    fn job(&self) -> &str {
        self.command.split(' ').next().unwrap()
    }

    fn repeat(&self, folder: &Folder) -> Results {
        folder.write("config.toml", &self.config);
        folder.run(1, &format!("{} --config config.toml -o {} --force", self.job(), self.output)).exits(self.exit);
        folder.open(&self.output)
    }

    fn tolerance(&self, path: &str) -> f64 {
        if path == RECOUNTED || (self.command.contains(CORRECTED_RUN) && !path.starts_with("theory/")) {
            f64::INFINITY
        } else if self.config.contains("\"single\"") {
            SINGLE_PRECISION_TOLERANCE
        } else if path.ends_with("_threshold") {
            THRESHOLD_TOLERANCE
        } else {
            TOLERANCE
        }
    }

    /// A line for each way in which the file departs from the record.
    fn differences(&self, file: &Results) -> Vec<String> {
        let mut written = BTreeSet::from_iter(file.paths());
        let recorded: BTreeSet<String> = self.datasets.keys().cloned().collect();
        written.retain(|path| recorded.contains(path) || !is_added(path));
        let mut found = Vec::new();
        found.extend(recorded.difference(&written).map(|path| format!("{path} is missing")));
        found.extend(
            written
                .difference(&recorded)
                .map(|path| format!("{path} is new; if it is meant to be, list it in ADDED_SINCE")),
        );
        for path in recorded.intersection(&written) {
            found.extend(self.datasets[path].difference(file, path, self.tolerance(path)));
        }
        found
    }
}

impl Dataset {
    fn difference(&self, file: &Results, path: &str, tolerance: f64) -> Option<String> {
        let (axes, shape) = (axes(file, path), file.shape(path));
        if axes != self.axes || shape != self.shape {
            return Some(format!("{path} has the axes {axes:?} {shape:?}, not {:?} {:?}", self.axes, self.shape));
        }
        if let Some(texts) = &self.texts {
            // What follows the cause of a failure is advice.
            let causes =
                |texts: &[String]| Vec::from_iter(texts.iter().map(|text| text.split(';').next().map(String::from)));
            return (causes(&file.texts(path)) != causes(texts))
                .then(|| format!("{path} is {:?}, not {texts:?}", file.texts(path)));
        }
        for (index, (recorded, got)) in self.values.as_ref()?.iter().zip(file.values(path)).enumerate() {
            let agrees = match recorded.as_f64() {
                Some(number) => (got - number).abs() <= tolerance * number.abs().max(1.0),
                None => *recorded == got.to_string().to_lowercase(),
            };
            if !agrees {
                return Some(format!("{path}[{index}] is {got}, not {recorded}"));
            }
        }
        None
    }
}

fn axes(file: &Results, path: &str) -> Vec<String> {
    let Ok(labels) = file.0.dataset(path).unwrap().attr("DIMENSION_LABELS") else { return Vec::new() };
    labels.read_raw::<VarLenAscii>().unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn every_recorded_run_is_repeated() {
    let (release, folder) = first_release();
    let jobs: BTreeSet<&str> = release.runs.iter().map(Run::job).collect();
    assert_eq!(jobs, ["amp", "local-law", "overlap", "tap"].into());
    let mut complaints = Vec::new();
    for run in &release.runs {
        let differences = run.differences(&run.repeat(&folder));
        if !differences.is_empty() {
            complaints.push(format!("{}\n  {}", run.command, differences.join("\n  ")));
        }
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn a_wrong_value_a_nan_and_a_changed_name_are_each_noticed() {
    let (release, folder) = first_release();
    let run = &release.runs[0];
    drop(run.repeat(&folder));
    for (harm, complaint) in [
        ("file['iterates/z'][0, 2, 5] += 1e-8", "iterates/z[37] is"),
        ("file['iterates/z'][...] = float('nan')", "iterates/z[0] is NaN"),
        ("file['theory/step'][0] = 0", "theory/step[0] is 0, not \"nan\""),
        ("del file['theory/q']", "theory/q is missing"),
        ("file['theory/p'] = 1.0", "theory/p is new"),
        ("file['theory/step'].dims[0].label = 's'", "theory/step has the axes"),
    ] {
        folder.shell("cp run.h5 harmed.h5");
        folder.python(&format!("import h5py\nwith h5py.File('harmed.h5', 'r+') as file: {harm}"));
        let found = run.differences(&folder.open("harmed.h5"));
        assert!(found.len() == 1 && found[0].starts_with(complaint), "{harm}: {found:?}");
    }
}

/// The manual's tables follow the lists of declarations, from which a new block could be left out.
#[test]
fn the_manual_names_every_recorded_dataset() {
    let manual = include_str!("../../docs/datasets.md");
    let is_named = |path: &str| {
        let (group, name) = path.split_once('/').unwrap();
        let name = name.trim_end_matches("_stderr").trim_end_matches("_factor2");
        let name = name.split("_layer").next().unwrap();
        let name = ["uninformed_", "informed_", "intermediate_"]
            .iter()
            .fold(name, |name, branch| name.trim_start_matches(branch));
        manual.contains(&format!("`/{group}/{name}`"))
            || (group == "average" && manual.contains(&format!("| `{name}` |\n")))
            || (["timing", "communication", "traffic", "flops"].contains(&group)
                && manual.contains(&format!("`/{group}/NAME`")))
    };
    let runs = first_release().0.runs;
    // A name outside a group is a dimension scale.
    let paths: BTreeSet<&String> =
        runs.iter().flat_map(|run| run.datasets.keys()).filter(|path| path.contains('/')).collect();
    assert!(paths.len() > 200 && !is_named("theory/absent") && !is_named("average/absent"));
    assert_eq!(Vec::from_iter(paths.into_iter().filter(|path| !is_named(path))), [""; 0]);
}

/// A point under another name would be computed again in a folder that already holds it.
#[test]
fn the_points_of_a_sweep_keep_their_names() {
    let (release, folder) = first_release();
    assert!(!release.sweeps.is_empty());
    for (index, sweep) in release.sweeps.iter().enumerate() {
        folder.write("study.toml", &sweep.study);
        folder.run(1, &format!("sweep study.toml -o grid{index}")).exits(0);
        assert_eq!(
            folder.open(&format!("grid{index}/summary.h5")).texts("points/file"),
            sweep.files,
            "{}",
            sweep.study
        );
        assert!(sweep.files.iter().all(|name| folder.path(&format!("grid{index}/{name}")).is_file()));
    }
}
