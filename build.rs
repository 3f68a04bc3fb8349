//! Records the commit and the compiler for the provenance of result files, and tells the program
//! where its libraries are.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The commit that `cargo package` noted, or else this checkout's. A repository that merely
/// surrounds the sources is somebody else's.
fn commit() -> Option<String> {
    if let Ok(note) = std::fs::read_to_string(".cargo_vcs_info.json") {
        return note.split('"').skip_while(|&word| word != "sha1").nth(2).map(str::to_owned);
    }
    if !Path::new(".git").exists() {
        return None;
    }
    let history = output("git", &["rev-parse", "--git-path", "logs/HEAD"])?;
    if Path::new(&history).exists() {
        println!("cargo::rerun-if-changed={history}");
    }
    output("git", &["describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"])
}

/// The folders in which the crates that link to MPI, OpenBLAS and HDF5 have found them. The system's
/// own folders are left out by pkg-config.
fn library_folders() -> Vec<PathBuf> {
    let of_package = |name: &str| {
        let found = pkg_config::Config::new().cargo_metadata(false).print_system_libs(false).probe(name);
        found.map(|library| library.link_paths).unwrap_or_default()
    };
    let mpi = build_probe_mpi::probe().map(|library| library.lib_paths).unwrap_or_default();
    let hdf5 = env::var_os("HDF5_DIR").map_or_else(|| of_package("hdf5"), |root| vec![Path::new(&root).join("lib")]);
    [mpi, of_package("openblas"), hdf5].concat()
}

/// A cluster's modules often set no LD_LIBRARY_PATH, so the program carries the folders itself. Those
/// under /usr/lib are the system's business: Debian, for one, chooses among its OpenBLAS builds there.
fn emit_rpaths() {
    for variable in ["HDF5_DIR", "MPICC", "MPI_PKG_CONFIG", "CRAY_MPICH_DIR"] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let is_system = |folder: &PathBuf| ["/usr/lib", "/lib"].iter().any(|root| folder.starts_with(root));
    for folder in library_folders().iter().filter(|folder| !is_system(folder)) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
    }
}

/// HDF5 can be told not to lock files from 1.10.7 and from 1.12.1 on.
fn note_hdf5_locking_switch() {
    let is_at_least = |version: &str| env::var_os(format!("DEP_HDF5_VERSION_{version}")).is_some();
    println!("cargo::rustc-check-cfg=cfg(hdf5_locking_switch)");
    if is_at_least("1_12_1") || (is_at_least("1_10_7") && !is_at_least("1_12_0")) {
        println!("cargo::rustc-cfg=hdf5_locking_switch");
    }
}

fn main() {
    emit_rpaths();
    note_hdf5_locking_switch();
    println!("cargo::rerun-if-changed=src");
    let compiler = env::var("RUSTC").ok().and_then(|rustc| output(&rustc, &["--version"]));
    println!("cargo::rustc-env=SEMIAMP_COMPILER={}", compiler.as_deref().unwrap_or("unknown"));
    println!("cargo::rustc-env=SEMIAMP_COMMIT={}", commit().as_deref().unwrap_or("unknown"));
}
