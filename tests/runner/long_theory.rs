//! A long prediction shows its progress, counts in `--dry-run`, and stops on a signal.

use crate::common::{Folder, PROGRAM, Running, signal, wait_until};
use std::fs;

/// Starts a prediction that would take many minutes, waits for the progress of its `phase`, and signals only the last rank.
fn stops(folder: &Folder, ranks: usize, name: &str, phase: &str, arguments: &str) {
    let script = "echo $$ > pid-${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}}; exec \"$0\" \"$@\" --threads 1 2>> log";
    let mut command = folder.launch(ranks, &["sh", "-c", script, PROGRAM]);
    let mut running = Running::start(command.args(arguments.split_whitespace()));
    let read = |name: &str| fs::read_to_string(folder.path(name)).unwrap_or_default();
    wait_until("the phase shows its progress", || read("log").contains(phase) || running.has_ended());
    signal(read(&format!("pid-{}", ranks - 1)).trim().parse().unwrap(), name);
    assert_eq!(running.wait().code, Some(75), "{}", read("log"));
}

#[test]
fn state_evolution_stops() {
    let job = "amp --ensemble sine -n 64 --nonlinearity 3*sign(x+0.5) --iterations 2000";
    stops(&Folder::new(), 1, "TERM", "state evolution: ", job);
    stops(&Folder::new(), 2, "USR1", "state evolution: ", job);
}

#[test]
fn a_threshold_search_stops() {
    let job = "overlap --theory-only --model committee --rank 4 --thresholds alpha";
    stops(&Folder::new(), 1, "TERM", " after ", job);
}

#[test]
fn the_lanczos_runs_for_a_law_stop() {
    let (folder, n) = (Folder::new(), 500_000);
    let path: String = (2..=n).map(|i| format!("{i} {} 1\n", i - 1)).collect();
    folder.write("path.mtx", format!("%%MatrixMarket matrix coordinate real symmetric\n{n} {n} {}\n{path}", n - 1));
    stops(
        &folder,
        2,
        "USR1",
        "Lanczos steps: ",
        "local-law --matrix path.mtx --lambda 2.00000001 --resolvent iterative",
    );
}

#[test]
fn the_search_for_the_at_line_stops() {
    let folder = Folder::new();
    folder.write("h.txt", (0..20_000).map(|i| format!("{i}\n")).collect::<String>());
    stops(&folder, 2, "USR1", " after ", "tap --ensemble sine --field h.txt --theta 1 --at-line");
}

#[test]
fn a_dry_run_counts_the_prediction() {
    let folder = Folder::new();
    folder.write("j.mtx", "%%MatrixMarket matrix coordinate real symmetric\n1000 1000 1\n2 1 1\n");
    let flops = |job: &str| -> f64 {
        let plan = folder.run(1, &format!("{job} --theory-only --dry-run")).exits(0).stdout;
        plan.split("prediction:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    };
    let amp = |steps: usize| flops(&format!("amp --ensemble sine --nonlinearity abs(x) --iterations {steps}"));
    assert!((amp(2000) / amp(1000) - 4.0).abs() < 0.01);
    assert!(flops("local-law --matrix j.mtx --lambda 3") > 1e9);
    let tap = "tap --ensemble sk --beta 1 --theta 1";
    assert!(flops(&format!("{tap} --at-line")) > 10.0 * flops(tap));
    assert!(flops("overlap --thresholds snr") > 10.0 * flops("overlap"));
}
