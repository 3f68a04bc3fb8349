//! Runs the real program, alone or under `mpirun`, and reads what it wrote.
#![allow(dead_code, reason = "each test binary uses its own part of this module")]

use hdf5::types::VarLenUnicode;
use serde_json::Value;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::{NamedTempFile, TempDir};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_semiamp");

/// A run that takes longer hangs.
const DEADLINE: Duration = Duration::from_secs(150);

/// Lets Open MPI run as root and with more ranks than cores. MPICH needs nothing.
const MPI_ENVIRONMENT: [(&str, &str); 7] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
];

/// Short runs spend much of their time starting. These settings skip hwloc's search for devices, and make OpenBLAS's
/// idle threads sleep almost at once instead of spinning.
const QUICK_START: [(&str, &str); 2] = [("HWLOC_COMPONENTS", "-linuxio,-pci"), ("OPENBLAS_THREAD_TIMEOUT", "4")];

pub fn launcher() -> String {
    std::env::var("MPIRUN").unwrap_or("mpirun".into())
}

/// A temporary folder in which the program runs.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// The files under a folder, at any depth, whose names start so.
    pub fn find(&self, folder: &str, prefix: &str) -> Vec<PathBuf> {
        let (mut found, mut open) = (Vec::new(), vec![self.path(folder)]);
        while let Some(folder) = open.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                if entry.path().is_dir() {
                    open.push(entry.path());
                } else if entry.file_name().to_string_lossy().starts_with(prefix) {
                    found.push(entry.path());
                }
            }
        }
        found.sort();
        found
    }

    /// Runs a shell command here, and expects success.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Finished {
        run(&mut self.launch(1, &["sh", "-ec", script])).exits(0)
    }

    /// Compiles C functions into a library that replaces their namesakes when it is in `LD_PRELOAD`.
    pub fn preloadable(&self, source: &str) -> PathBuf {
        self.preloadable_with(source, "cc")
    }

    pub fn preloadable_with(&self, source: &str, compiler: &str) -> PathBuf {
        self.write("preload.c", source);
        self.shell(&format!("{compiler} -shared -fPIC -o preload.so preload.c -ldl"));
        self.path("preload.so")
    }

    /// The program with `arguments`, split at spaces: alone for one rank, else under the launcher.
    pub fn command(&self, ranks: usize, arguments: &str) -> Command {
        let mut command = self.launch(ranks, &[PROGRAM]);
        command.args(arguments.split_whitespace());
        command
    }

    /// Any command, on so many ranks.
    pub fn launch(&self, ranks: usize, words: &[&str]) -> Command {
        let mut command = Command::new(if ranks > 1 { launcher() } else { words[0].into() });
        if ranks > 1 {
            command.args(["-n", &ranks.to_string(), words[0]]);
        }
        command.args(&words[1..]).current_dir(self.0.path()).envs(MPI_ENVIRONMENT).envs(QUICK_START);
        // Two launchers that start together race to make Open MPI's folder in a shared place.
        command.env("OMPI_MCA_orte_tmpdir_base", self.0.path());
        command
    }

    pub fn run(&self, ranks: usize, arguments: &str) -> Finished {
        run(&mut self.command(ranks, arguments))
    }

    /// Runs with `-o` added, expects success, and opens the result.
    pub fn result(&self, ranks: usize, arguments: &str) -> Results {
        let name = (0..).map(|index| format!("result-{index}.h5")).find(|name| !self.path(name).exists()).unwrap();
        self.run(ranks, &format!("{arguments} -o {name}")).exits(0);
        self.open(&name)
    }

    pub fn open(&self, name: &str) -> Results {
        Results::open(&self.path(name))
    }

    /// Runs Python statements here, with the names of a `module` in the folder of this test `suite` at hand.
    pub fn python_with(&self, suite: &str, module: &str, statements: &str) {
        let paths = ["reference", suite].map(|name| format!("{}/tests/{name}", env!("CARGO_MANIFEST_DIR")));
        self.python(&format!(
            "import sys\nsys.dont_write_bytecode = True\nsys.path += {paths:?}\nfrom {module} import *\n{statements}"
        ));
    }

    /// Draws figure.svg, and returns its texts as an XML parser reads them, with Python's escapes for what is not ASCII.
    pub fn plot(&self, arguments: &str) -> Vec<String> {
        self.run(1, &format!("plot {arguments} -o figure.svg")).exits(0);
        let script = "import xml.etree.ElementTree as tree
for text in tree.parse('figure.svg').iterfind('.//{*}text'): print(ascii(''.join(text.itertext()))[1:-1])";
        self.python(script).stdout.lines().map(String::from).collect()
    }

    /// Runs a script here under `$PYTHON` or `python3`, and expects success.
    pub fn python(&self, script: &str) -> Finished {
        let mut python = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()));
        // A process that another test starts inherits the files that this one has open, and with them their locks.
        python.env("HDF5_USE_FILE_LOCKING", "FALSE");
        run(python.args(["-c", script]).env("OPENBLAS_NUM_THREADS", "1").current_dir(self.0.path())).exits(0)
    }
}

pub fn run(command: &mut Command) -> Finished {
    Running::start(command).wait()
}

/// A process that is ended when the test drops it.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(Stdio::null()).stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self { child, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn wait(mut self) -> Finished {
        wait_until("the process ends", || self.has_ended());
        let text = |file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        Finished { code: self.child.wait().unwrap().code(), stdout: text(&self.stdout), stderr: text(&self.stderr) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.has_ended() {
            // A launcher passes TERM on to its ranks, which KILL would leave behind.
            signal(self.id(), "TERM");
            std::thread::sleep(Duration::from_secs(2));
            self.child.kill().and_then(|()| self.child.wait()).ok();
        }
    }
}

/// Sends a signal, such as `USR1`, to a process that may have just ended.
pub fn signal(process: u32, name: &str) {
    Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).output().unwrap();
}

#[track_caller]
pub fn wait_until(event: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < DEADLINE, "waited in vain until {event}");
        std::thread::sleep(Duration::from_millis(3));
    }
}

#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Expects `text` on either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "`{text}` is not in:\n{}{}", self.stdout, self.stderr);
        self
    }
}

/// A result file, read without the program's own reader.
pub struct Results(pub hdf5::File);

impl Results {
    #[track_caller]
    pub fn open(path: &Path) -> Self {
        Self(hdf5::File::open(path).unwrap())
    }

    /// The paths of all datasets, without the leading slash.
    pub fn paths(&self) -> Vec<String> {
        let (mut paths, mut groups) = (Vec::new(), vec![self.0.as_group().unwrap()]);
        while let Some(group) = groups.pop() {
            paths.extend(group.datasets().unwrap().iter().map(|dataset| dataset.name()[1..].to_string()));
            groups.extend(group.groups().unwrap());
        }
        paths
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.dataset(path).is_ok()
    }

    #[track_caller]
    fn dataset(&self, path: &str) -> hdf5::Dataset {
        self.0.dataset(path).expect(path)
    }

    /// In row-major order.
    #[track_caller]
    pub fn values(&self, path: &str) -> Vec<f64> {
        self.dataset(path).read_raw().unwrap()
    }

    /// The dataset's only value.
    #[track_caller]
    pub fn scalar(&self, path: &str) -> f64 {
        let values = self.values(path);
        assert_eq!(values.len(), 1, "{path}");
        values[0]
    }

    #[track_caller]
    pub fn shape(&self, path: &str) -> Vec<usize> {
        self.dataset(path).shape()
    }

    #[track_caller]
    pub fn texts(&self, path: &str) -> Vec<String> {
        self.dataset(path).read_raw::<VarLenUnicode>().unwrap().iter().map(ToString::to_string).collect()
    }

    /// A root attribute that holds text.
    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        self.0.attr(name).expect(name).read_scalar::<VarLenUnicode>().unwrap().to_string()
    }

    /// A root attribute that holds a whole number.
    #[track_caller]
    pub fn count(&self, name: &str) -> usize {
        self.0.attr(name).expect(name).read_scalar().unwrap()
    }
}

/// The largest |value|. Panics without values or on one that is not finite, so that neither `<` nor `>` can pass.
#[track_caller]
pub fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    let sizes: Vec<f64> = values.into_iter().map(|value| value.abs()).collect();
    if let Some(index) = sizes.iter().position(|size| !size.is_finite()) {
        panic!("value {index} of {} is {}", sizes.len(), sizes[index]);
    }
    sizes.into_iter().reduce(f64::max).expect("there are no values to compare")
}

/// The largest |a − b|. Panics as [`largest`] does, and on unequal lengths.
#[track_caller]
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    largest(&a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>())
}

/// As [`distance`], for arrays that hold NaN in the same places, such as a step at t = 0, but not everywhere.
#[track_caller]
pub fn distance_where_defined(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    let defined = a.iter().zip(b).filter(|(a, b)| !(a.is_nan() && b.is_nan()));
    largest(&defined.map(|(a, b)| if a == b { 0.0 } else { a - b }).collect::<Vec<_>>())
}

/// The numbers of a reference value, which may be nested in lists.
pub fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |items| items.iter().flat_map(numbers).collect())
}
