//! scripts/packages.sh, on a `PATH` that holds nothing but stand-ins.

use crate::common::{Finished, Folder, run};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

const APT: (&str, &str) = ("apt-get", "echo \"apt-get $*\"");
const SUDO: (&str, &str) = ("sudo", "[ \"$1\" = -n ] || exec \"$@\"");

fn install_lint_tools(stand_ins: &[(&str, &str)]) -> Finished {
    let folder = Folder::new();
    symlink("/usr/bin/env", folder.path("env")).unwrap();
    for (name, script) in stand_ins {
        folder.write(name, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/packages.sh");
    run(Command::new("/bin/bash").args([script, "lint"]).env("PATH", folder.path("")))
}

#[test]
fn what_is_missing_is_installed_or_named() {
    let installed =
        install_lint_tools(&[APT, SUDO]).exits(0).says("Installing the missing system packages: shellcheck");
    assert!(installed.stdout.lines().any(|line| line.starts_with("apt-get install") && line.ends_with("shellcheck")));
    assert_eq!(install_lint_tools(&[APT, SUDO, ("shellcheck", "")]).exits(0).stdout, "");
    install_lint_tools(&[]).exits(1).says("- ShellCheck").says("module avail");
    install_lint_tools(&[("apt-get", "exit 100"), SUDO]).exits(1).says("apt-get install shellcheck");
}
