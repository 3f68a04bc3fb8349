//! `local-law` at complex z, and the ensembles that need not be semi-random, through the real program.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod ensembles;
mod predictions;
mod resolvents;
mod studies;

use common::{Folder, Results};

/// A folder with the profiles B.txt and even.txt, and the population sigma.txt.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("B.txt", "3 0.4\n0.4 0.2\n");
    folder.write("even.txt", "1.6 0.4\n0.4 1.6\n");
    folder.write("sigma.txt", "3\n0.5\n");
    folder
}

/// Runs Python statements in the folder, with the names of `cases.py` at hand.
fn with_reference(folder: &Folder, statements: &str) {
    folder.python_with("local_law", "cases", statements);
}

fn mean(results: &Results, name: &str) -> f64 {
    results.scalar(&format!("average/{name}"))
}
