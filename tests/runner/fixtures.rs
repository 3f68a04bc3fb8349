//! Unfinished work that earlier versions have left still resumes, and is reused.

use crate::common::{Folder, Results, distance};
use crate::{assert_same, assert_same_but};

const JOB: &str = "tap --ensemble sk --beta 0.8 --theta 1 --field h.txt --iterations 3 --samples 6 --no-local-law";

fn copy_of(fixture: &str) -> Folder {
    let folder = Folder::new();
    folder.shell(&format!("cp -r '{}/tests/fixtures/{fixture}/.' .", env!("CARGO_MANIFEST_DIR")));
    folder
}

#[test]
fn an_interrupted_run_of_the_first_release_opens_and_resumes() {
    for (ranks, preparation) in [(1, "true"), (3, "rm run.h5")] {
        let folder = copy_of("format-1-unfinished");
        let whole = folder.result(1, JOB);
        folder.run(1, "show run.h5").exits(0).says("only 3 of 6");
        folder.run(1, "verify run.h5").exits(0).says("not checked, since it has no checksums");
        let shown = folder.open("run.h5").values("iterates/z");
        assert!(distance(&shown[..3 * 4 * 12], &whole.values("iterates/z")[..3 * 4 * 12]) < 1e-9);
        let times = folder.open("run.h5").values("timing/iterate");
        folder.shell(preparation);
        folder.run(1, &format!("{JOB} -o run.h5")).exits(2).says("--resume");
        folder.run(1, &format!("{JOB} -o run.h5 --resume --seed 1")).exits(2).says("`seed`");
        folder.run(1, &format!("{JOB} -o run.h5 --resume --max-time 0")).exits(75).says("3 of 6 samples done");
        folder.run(ranks, &format!("{JOB} -o run.h5 --resume")).exits(0).says("4 of 6 samples done");
        assert_same(&whole, &folder.open("run.h5"));
        assert_eq!(folder.open("run.h5").values("timing/iterate")[..3], times[..3]);
        folder.run(1, "verify run.h5").exits(0).says("6 of 6");
        assert!(!folder.path("run.h5.partial").exists());
    }
}

/// A file of the first release has no checksums that would notice.
#[test]
fn a_missing_prediction_is_an_error() {
    for path in ["theory/q", "theory/step", "theory/covariance"] {
        let folder = copy_of("format-1-unfinished");
        folder.python(&format!("import h5py\nwith h5py.File('run.h5', 'r+') as file: del file['{path}']"));
        folder.run(1, "show run.h5").exits(2).says(&format!("lacks /{path}"));
    }
}

#[test]
fn what_the_first_release_has_lost_runs_again() {
    let data = "run.h5.partial/run/data.h5";
    for harm in [format!("truncate -s 4096 {data}"), format!("truncate -s 4096 {data}; truncate -s 7608 {data}")] {
        let folder = copy_of("format-1-unfinished");
        folder.shell(&harm);
        folder.run(2, &format!("{JOB} -o run.h5 --resume")).exits(0).says("found damage in samples 0–2");
        assert_same(&folder.result(1, JOB), &folder.open("run.h5"));
    }
    let folder = copy_of("format-1-unfinished");
    folder.shell("truncate -s 900 run.h5.partial/run/manifest");
    let before = folder.find("", "");
    folder.run(2, &format!("{JOB} -o run.h5 --resume")).exits(2).says("manifest is damaged");
    assert_eq!(folder.find("", ""), before);
    let folder = copy_of("format-1-unfinished");
    folder.write("h.txt", "1 1 1 1 1 1 1 1 1 1 1 1\n");
    folder.run(1, &format!("{JOB} -o run.h5 --resume")).exits(2).says("`field`");
}

#[test]
fn a_copied_work_folder_of_the_first_release_replaces_no_other_result() {
    let folder = copy_of("format-1-unfinished");
    folder.run(1, &format!("{JOB} -o other.h5 --seed 1")).exits(0);
    folder.shell("cp other.h5 run.h5; touch run.h5.partial/run/manifest");
    folder.run(1, &format!("{JOB} -o run.h5 --resume")).exits(2).says("move run.h5 away");
    assert_same(&folder.open("other.h5"), &folder.open("run.h5"));
}

#[test]
fn a_sweep_folder_of_the_first_release_is_reused() {
    let folder = copy_of("format-1-unfinished");
    let finished = std::fs::read(folder.path("grid/tap-2bc3881601575bfe.h5")).unwrap();
    let begun = folder.open("grid/tap-ca19f25bd133e52c.h5").values("timing/iterate")[0];
    folder.run(1, "show grid").exits(0).says("1 complete, 1 failed, 1 interrupted, 1 pending");
    folder.run(2, "sweep study.toml -o grid --resume").exits(3).says("2 of 4 points to run");
    folder.run(1, "sweep study.toml -o whole").exits(3);
    let both = |name: &str| ["whole", "grid"].map(|sweep| folder.open(&format!("{sweep}/{name}")));
    let ([whole, resumed], [whole_summary, summary]) = (both("tap-ca19f25bd133e52c.h5"), both("summary.h5"));
    assert_same(&whole, &resumed);
    // The finished point has stored neither N nor the counts, on which its score rests.
    assert_same_but(&whole_summary, &summary, &["/theory/n", "_count", "/prediction_score"]);
    assert_eq!(std::fs::read(folder.path("grid/tap-2bc3881601575bfe.h5")).unwrap(), finished);
    assert_eq!(folder.open("grid/tap-ca19f25bd133e52c.h5").values("timing/iterate")[0], begun);
}

/// Sample 0 is in the interrupted file, sample 1 in the data file of one node, and sample 2 in the spools of two.
#[test]
fn a_work_folder_of_format_2_resumes() {
    let folder = copy_of("work-format-2");
    folder.run(1, "verify run.h5").exits(0).says("1 of 6");
    folder.run(1, &format!("{JOB} -o run.h5 --resume")).exits(0).says("resuming with 3 of 6 samples done");
    assert_same(&folder.result(1, JOB), &folder.open("run.h5"));
    folder.run(1, "verify run.h5").exits(0).says("6 of 6");
    assert!(!folder.path("run.h5.partial").exists());
}

#[test]
fn a_result_of_the_first_release_is_extended_and_merged() {
    let folder = Folder::new();
    let job = "tap --ensemble sk -n 8 --beta 0.5 --theta 1 --iterations 3 --save-matrix";
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.h5");
    folder.shell(&format!("for name in old run zeros; do cp '{fixture}' $name.h5; done"));
    let whole = folder.result(1, &format!("{job} --samples 5"));
    folder.run(2, &format!("{job} --samples 5 -o run.h5 --resume")).exits(0).says("2 of 5 samples done");
    folder.run(1, &format!("{job} --first-sample 2 --samples 3 -o new.h5")).exits(0);
    folder.run(1, "merge old.h5 new.h5 -o merged.h5").exits(0).says("old.h5 has no checksums");
    folder.python("import h5py\nwith h5py.File('zeros.h5', 'r+') as file: file['iterates/z'][1, 2] = 0");
    folder.run(1, "merge zeros.h5 new.h5 -o bad.h5").exits(1).says("as a lost write leaves, in sample 1");
    folder.run(1, &format!("{job} --samples 5 -o zeros.h5 --resume")).exits(0).says("found damage in sample 1");
    for name in ["run.h5", "merged.h5", "zeros.h5"] {
        assert_same(&whole, &folder.open(name));
        assert_eq!(folder.open(name).values("timing/iterate")[0], folder.open("old.h5").values("timing/iterate")[0]);
        folder.run(1, &format!("verify {name}")).exits(0).says("5 of 5");
    }
}

#[test]
fn the_unfinished_work_of_the_first_release_is_extended() {
    let folder = copy_of("format-1-unfinished");
    let job = JOB.replace("--samples 6", "--samples 9");
    folder.run(2, &format!("{job} -o run.h5 --resume")).exits(0).says("3 of 9 samples done");
    assert_same(&folder.result(1, &job), &folder.open("run.h5"));
    let finished = folder.open("grid/tap-2bc3881601575bfe.h5").values("timing/iterate")[0];
    folder.run(2, "sweep study.toml -o grid --resume --samples 7").exits(3);
    folder.run(1, "sweep study.toml -o whole --samples 7").exits(3);
    assert_same(&folder.open("whole/summary.h5"), &folder.open("grid/summary.h5"));
    let points = folder.find("grid", "tap-").into_iter().filter(|path| path.extension() == Some("h5".as_ref()));
    assert!(points.map(|path| Results::open(&path).values("timing/iterate")[0]).any(|time| time == finished));
}

/// Between them, they hold every part that a checkpoint can have.
#[test]
fn checkpoints_of_format_1_resume() {
    let folder = copy_of("checkpoint-format-1");
    let jobs = std::fs::read_to_string(folder.path("jobs.txt")).unwrap();
    assert_eq!(jobs.lines().count(), 14);
    for (name, job) in jobs.lines().map(|line| line.split_once(' ').unwrap()) {
        let said = folder.run(1, &format!("{job} -o {name} --resume")).exits(0).says("goes on from its checkpoint");
        assert!(!said.stderr.contains("starts again"), "{}", said.stderr);
        assert_same_but(&folder.result(1, job), &folder.open(name), &["solver_products"]);
    }
}
