//! Commands that must neither hang, nor crash, nor leave files behind.

use crate::TAP;
use crate::common::{self, Folder, PROGRAM, Running, launcher, signal, wait_until};
use std::fs;

/// One sample of it would take hours.
const ENDLESS: &str = "tap --ensemble sk -n 64 --beta 0.3 --theta 1 --truth mcmc --sweeps 1000000000 --threads 1";

#[test]
fn cycles_absurd_sizes_and_pipes_are_refused_under_a_cap_on_memory() {
    let folder = Folder::new();
    folder.run(1, &format!("{TAP} -n 16 -o good.h5")).exits(0);
    folder.shell("mkfifo pipe.h5");
    folder.python(
        "import h5py, shutil
def harmed(name):
    shutil.copy('good.h5', name + '.h5')
    return h5py.File(name + '.h5', 'r+')
with harmed('hard') as file: file['theory/back'] = file['/']
with harmed('soft') as file: file['theory/back'] = h5py.SoftLink('/theory')
with harmed('twice') as file: file['alias'] = file['timing']
for name, path, size in [('theory', 'theory/step', 2**36), ('gigabyte', 'theory/step', 2**27), ('scale', 't', 2**36)]:
    with harmed(name) as file:
        del file[path]
        file.create_dataset(path, (size,), 'f8', chunks=(1024,)).dims[0].label = 't'
with harmed('virtual') as file:
    layout = h5py.VirtualLayout((), 'f8')
    layout[...] = h5py.VirtualSource('.', 'theory/q', ())
    del file['theory/q']
    file.create_virtual_dataset('theory/q', layout)
with harmed('texts') as file:
    file.create_dataset('samples/failure', (2**36,), h5py.string_dtype(), chunks=(1024,)).dims[0].label = 'sample'",
    );
    let capped = |arguments: String| {
        let mut command = folder.launch(1, &["sh", "-c", &format!("ulimit -v 2000000; exec '{PROGRAM}' {arguments}")]);
        common::run(command.env("OPENBLAS_NUM_THREADS", "1"))
    };
    for (name, cause) in [
        ("hard", "cycle"),
        ("soft", "cycle"),
        ("virtual", "cycle"),
        ("theory", "more than the file holds"),
        ("gigabyte", "more than the file holds"),
        ("scale", "more than the file holds"),
        ("pipe", "not a regular file"),
    ] {
        capped(format!("show {name}.h5")).exits(2).says(cause);
        capped(format!("plot {name}.h5 -o figure.svg")).exits(2).says(cause);
    }
    capped("show texts.h5".into()).exits(2).says("more than the file holds");
    capped("show twice.h5".into()).exits(0);
}

#[test]
fn a_run_without_an_output_leaves_nothing_when_it_is_interrupted() {
    for (ranks, name) in [(1, "INT"), (1, "TERM"), (2, "INT")] {
        let folder = Folder::new();
        fs::create_dir(folder.path("temporary")).unwrap();
        // A test may itself run in the background, where INT is ignored.
        let mut command = folder.launch(1, &["env", "--default-signal=INT"]);
        if ranks > 1 {
            command.args([launcher(), "-n".into(), ranks.to_string()]);
        }
        command.arg(PROGRAM).args(ENDLESS.split(' ')).env("TMPDIR", folder.path("temporary"));
        // As by default, the launcher follows TERM with KILL after a second.
        let running = Running::start(command.env("OMPI_MCA_odls_base_sigkill_timeout", "1"));
        wait_until("the run has its work folder", || !folder.find("temporary", "").is_empty());
        signal(running.id(), name);
        assert_ne!(running.wait().code, Some(0));
        let left = fs::read_dir(folder.path("temporary")).unwrap().map(|entry| entry.unwrap().file_name());
        let left = Vec::from_iter(left.filter(|name| name.to_string_lossy().starts_with("semiamp")));
        assert!(left.is_empty(), "{ranks} ranks, {name}: {left:?}");
    }
}

#[test]
fn a_scaling_study_passes_on_a_request_to_stop() {
    let folder = Folder::new();
    let job = "command = 'tap'\nensemble = 'sk'\nn = 64\nbeta = 0.3\ntheta = 1\ntruth = 'mcmc'\nsweeps = 1000000000";
    folder.write("job.toml", job);
    let mut command = folder.command(1, "scaling job.toml --ranks 2 -o study.h5 --launcher");
    let running = Running::start(command.arg(format!("{} -n {{ranks}}", launcher())));
    wait_until("the run has its work folder", || !folder.find("study.h5.partial/2x1.h5.partial", "").is_empty());
    signal(running.id(), "TERM");
    running.wait().exits(75).says("--resume");
}

#[test]
fn a_scaling_study_takes_an_output_that_looks_like_a_flag() {
    let folder = Folder::new();
    folder.write("job.toml", "command = 'tap'\nensemble = 'sk'\nn = 32\nbeta = 0.3\ntheta = 1");
    folder.run(1, "scaling job.toml --ranks 1 --launcher= --output=-x.h5").exits(0);
    assert_eq!(folder.open("-x.h5").values("runs/n"), [32.0]);
}
