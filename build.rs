//! Records the commit and the compiler for the provenance of result files.

use std::path::Path;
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

fn main() {
    println!("cargo::rerun-if-changed=src");
    let compiler = std::env::var("RUSTC").ok().and_then(|rustc| output(&rustc, &["--version"]));
    println!("cargo::rustc-env=SEMIAMP_COMPILER={}", compiler.as_deref().unwrap_or("unknown"));
    println!("cargo::rustc-env=SEMIAMP_COMMIT={}", commit().as_deref().unwrap_or("unknown"));
}
