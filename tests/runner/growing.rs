//! More samples for a finished run or sweep, and runs that are merged.

use crate::common::{Folder, Results};
use crate::damage::flip;
use crate::{TAP, assert_same, on_nodes};
use std::fs;

/// With failed samples, streamed arrays, and λ shared by pairs of samples.
const JOBS: [(&str, i32); 4] = [
    ("tap --ensemble sk -n 40 --beta 0.8 --theta 1 --save-matrix", 0),
    ("tap --ensemble sk -n 12 --beta 1.2 --theta 0.3 --truth exact", 3),
    ("overlap --method exact -n 6 --rank 2 --snr 2 --side 0.5 --save-instance", 0),
    ("overlap --method amp --model probit -n 50 --alpha 2", 0),
];

#[track_caller]
fn assert_same_run(folder: &Folder, whole: &str, grown: &str) {
    let [a, b] = [whole, grown].map(|name| folder.open(name));
    assert_same(&a, &b);
    assert_eq!(a.values("sample"), b.values("sample"));
    for attribute in ["config", "inputs", "sample_datasets", "summary_datasets"] {
        assert_eq!(a.text(attribute), b.text(attribute));
    }
    let causes = |file: &Results| file.has("samples/failure").then(|| file.texts("samples/failure"));
    assert_eq!(causes(&a), causes(&b));
    folder.run(1, &format!("verify {grown}")).exits(0);
}

#[test]
fn an_extended_run_equals_a_single_one_and_computes_only_the_new_samples() {
    for (job, exit) in JOBS {
        let folder = Folder::new();
        folder.run(1, &format!("{job} --samples 11 -o whole.h5")).exits(exit);
        folder.run(1, &format!("{job} --samples 3 -o run.h5"));
        let (old, times) = (fs::read(folder.path("run.h5")).unwrap(), folder.open("run.h5").values("timing/output"));
        folder.run(1, &format!("{job} --samples 8 -o run.h5 --resume --max-time 0")).exits(75).says("is as it was");
        assert_eq!(fs::read(folder.path("run.h5")).unwrap(), old);
        folder.run(1, &format!("{job} --samples 3 -o run.h5 --resume")).exits(2).says("`samples` was 8 and is now 3");
        on_nodes(&folder, 3, 1, &format!("{job} --samples 11 -o run.h5 --resume"))
            .exits(exit)
            .says("4 of 11 samples done");
        assert_same_run(&folder, "whole.h5", "run.h5");
        assert_eq!(folder.open("run.h5").values("timing/output")[..3], times);
        assert!(!folder.path("run.h5.partial").exists());
    }
}

#[test]
fn a_stopped_extension_is_given_up_with_its_folder() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 20 -o run.h5 --resume");
    folder.run(1, &format!("{job} --samples 3")).exits(0);
    let old = fs::read(folder.path("run.h5")).unwrap();
    folder.run(1, &format!("{job} --samples 8 --max-time 0")).exits(75);
    folder.run(1, &format!("{job} --samples 8 --seed 1")).exits(2).says("Repeat its own settings");
    let other_job = "local-law --ensemble sk -n 20 --lambda 9 -o run.h5 --resume";
    folder.run(1, other_job).exits(2).says("differ: `command` was tap and is now local-law. ");
    fs::remove_dir_all(folder.path("run.h5.partial")).unwrap();
    folder.run(1, &format!("{job} --samples 3")).exits(0);
    assert_eq!(fs::read(folder.path("run.h5")).unwrap(), old);
    folder.run(1, &format!("{job} --samples 5")).exits(0).says("3 of 5 samples done");
}

#[test]
fn merged_runs_equal_a_single_one() {
    for (job, exit) in JOBS {
        let folder = Folder::new();
        folder.run(1, &format!("{job} --samples 11 -o whole.h5")).exits(exit);
        for (name, ranks, first, samples) in [("a", 1, 0, 3), ("b", 2, 3, 4), ("c", 1, 7, 4)] {
            folder.run(ranks, &format!("{job} --first-sample {first} --samples {samples} -o {name}.h5"));
        }
        assert_eq!(folder.open("b.h5").values("sample"), [3.0, 4.0, 5.0, 6.0]);
        folder.run(1, "merge c.h5 a.h5 b.h5 -o all.h5").exits(exit).says("Verdict");
        assert_same_run(&folder, "whole.h5", "all.h5");

        folder.run(2, "merge c.h5 a.h5 -o ends.h5").says("none of the files holds samples 3–6");
        folder.run(1, &format!("{job} --samples 7 --skip-samples 3-6 -o skipping.h5"));
        assert_same_run(&folder, "skipping.h5", "ends.h5");
        folder.run(1, "merge ends.h5 b.h5 -o ends.h5 --force").exits(exit);
        assert_same_run(&folder, "whole.h5", "ends.h5");
        folder.run(1, &format!("{job} --samples 12 -o all.h5 --resume")).says("11 of 12 samples done");
    }
}

#[test]
fn merging_takes_the_finished_samples_of_a_stopped_run_and_needs_no_input_file() {
    let folder = Folder::new();
    folder.run(1, "overlap --method amp -n 30 --snr 3 --samples 4 --save-instance -o data.h5").exits(0);
    let job = "overlap --method amp --snr 3 --instance data.h5";
    folder.run(1, &format!("{job} --samples 3 -o whole.h5")).exits(0);
    folder.run(1, &format!("{job} --samples 2 -o a.h5")).exits(0);
    folder.run(1, &format!("{job} --first-sample 2 --samples 2 -o b.h5 --max-time 0")).exits(75);
    folder.run(1, &format!("{job} --first-sample 3 --samples 2")).exits(2).says("holds 4 sample(s)");
    fs::remove_file(folder.path("data.h5")).unwrap();
    folder.run(1, "merge a.h5 b.h5 -o all.h5").exits(0).says("b.h5 is unfinished, and lacks sample 3");
    assert_same_run(&folder, "whole.h5", "all.h5");
}

#[test]
fn merging_refuses_and_names_what_does_not_go_together() {
    let folder = Folder::new();
    let job = format!("{TAP} -n 4 --field h.txt");
    folder.write("h.txt", "1 1 -1 1");
    for flags in ["--samples 4 -o a.h5", "--first-sample 2 --samples 4 -o b.h5", "--first-sample 4 --seed 7 -o seed.h5"]
    {
        folder.run(1, &format!("{job} {flags}"));
    }
    folder.run(1, &format!("{job} --first-sample 6 --samples 2 -o damaged.h5"));
    flip(&folder.path("damaged.h5"), "iterates/field", 5);
    folder.run(1, &format!("{job} --theory-only -o theory.h5")).exits(0);
    folder.write("h.txt", "1 1 1 1");
    folder.run(1, &format!("{job} --first-sample 4 -o field.h5"));
    folder.run(1, "local-law --ensemble sk -n 4 --lambda 9 --first-sample 4 -o law.h5").exits(0);
    let before = folder.find("", "");
    for (other, exit, message) in [
        ("b.h5", 2, "both hold samples 2–3"),
        ("a.h5", 2, "both hold samples 0–3"),
        ("seed.h5", 2, "`seed` is 0 in a.h5 and 7 in seed.h5"),
        ("field.h5", 2, "different input files: `field`"),
        ("law.h5", 2, "settings: `command` is tap in a.h5 and local-law in law.h5\n"),
        ("theory.h5", 2, "a prediction alone"),
        ("h.txt", 2, "as HDF5"),
        (".", 2, "is a folder"),
        ("damaged.h5", 1, "found damage in sample 7"),
    ] {
        folder.run(2, &format!("merge a.h5 {other} -o all.h5")).exits(exit).says(message);
    }
    folder.run(1, "merge a.h5 -o b.h5").exits(2).says("--force");
    assert_eq!(folder.find("", ""), before);
    folder.run(1, &format!("{job} --skip-samples 5-3")).exits(2).says("such as 4-7,12");
}

#[test]
fn an_extended_sweep_equals_a_single_one_also_in_shards_and_after_a_stop() {
    let folder = Folder::new();
    let study = |samples: usize, seed: usize| {
        let fixed = "command = 'tap'\nensemble = 'sine'\ntheta = 2\nindependent = true";
        folder.write(
            "study.toml",
            format!("{fixed}\nsamples = {samples}\nseed = {seed}\n[sweep]\nbeta = [1, 2]\nn = [50, 60]"),
        );
    };
    study(2, 0);
    folder.run(1, "sweep study.toml -o grid").exits(0);
    let times = |folder: &Folder| {
        let first = |file: &std::path::PathBuf| Results::open(file).values("timing/iterate")[0].to_bits();
        std::collections::BTreeSet::from_iter(folder.find("grid", "tap-").iter().map(first))
    };
    let before = times(&folder);
    folder.run(1, "sweep study.toml -o grid --resume --samples 4 --max-time 0").exits(75).says("4 interrupted");
    study(7, 1);
    folder.run(1, "sweep study.toml -o grid --resume").exits(2).says("`seed`");
    study(7, 0);
    for shard in ["0/2", "1/2"] {
        folder.run(2, &format!("sweep study.toml -o grid --resume --shard {shard}")).exits(0);
    }
    assert_eq!(times(&folder), before);
    folder.run(1, "sweep study.toml -o whole").exits(0);
    assert_same(&folder.open("whole/summary.h5"), &folder.open("grid/summary.h5"));
    folder.run(1, "verify grid").exits(0).says("7 of 7");
    let fewer = folder.run(1, "sweep study.toml -o grid --resume --samples 5").exits(2);
    fewer.says("`samples` was 7 and is now 5. Give --samples 7 or more");
}

#[test]
fn a_sweep_keeps_track_of_its_samples_when_a_flag_is_forgotten() {
    let folder = Folder::new();
    folder.write(
        "study.toml",
        "command = 'local-law'\nensemble = 'sine'\nlambda = 3\nsamples = 2\n[sweep]\nn = [50, 60, 70]",
    );
    folder.run(1, "sweep study.toml -o grid").exits(0);
    folder.run(1, "sweep study.toml -o grid --samples 4 --max-time 0").exits(75);
    folder.run(1, "sweep study.toml -o grid --samples 4 --resume").exits(0);
    // The point that the stopped launch began stands beside its old file, and the others were extended.
    assert_eq!(folder.find("grid", "local-law-").len(), 3 + 1);
    folder.run(1, "sweep study.toml -o grid --samples 6 --resume").exits(0);
    folder.run(1, "sweep study.toml -o grid --samples 4 --summary-only").exits(2).says("give --samples 6");
    folder.run(1, "sweep study.toml -o grid").exits(0).says("last ran with 6 samples");
}

#[test]
fn the_first_release_s_record_of_a_large_input_is_compared_by_its_size() {
    let folder = Folder::new();
    folder.write("h.txt", "1 1 -1 1");
    let job = format!("{TAP} -n 4 --field h.txt --save-iterates none");
    folder.run(1, &format!("{job} --first-sample 1 -o new.h5")).exits(0);
    for (bytes, exit, message) in [(9, 2, "different input files"), (8, 0, "taken to have the same `field`")] {
        folder.run(1, &format!("{job} -o old.h5 --force")).exits(0);
        folder.python(&format!(
            "import h5py\nwith h5py.File('old.h5', 'r+') as file:\n \
             file.attrs['inputs'] = 'field = \"{bytes} bytes modified at 1\"'\n \
             del file.attrs['checksum'], file.attrs['layout_checksum'], file['samples/checksum']"
        ));
        folder.run(1, "merge old.h5 new.h5 -o all.h5").exits(exit).says(message);
    }
}
