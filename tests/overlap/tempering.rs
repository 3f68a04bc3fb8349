//! Chains are tempered where they need it, and the advice on those that have not mixed names the obstacle.

use crate::common::{Folder, distance};

const CHAINS: &str = "overlap --no-theory --method mcmc";

#[test]
fn noisy_labels_are_sampled_without_tempering_and_correctly() {
    let (folder, model) = (Folder::new(), "--model probit --alpha 2 -n 14 --samples 4 --save-instance");
    let sampled = folder.result(1, &format!("{CHAINS} {model}"));
    assert_eq!([sampled.values("mixing/temperatures"), sampled.values("mixing/mixed")], [[1.0; 4]; 2]);
    let exact = folder.result(1, &format!("overlap --no-theory --method exact {model}"));
    let error = (sampled.scalar("checks/autocorrelation_time") / (4.0 * 2000.0)).sqrt();
    assert!(distance(&sampled.values("estimate/mean"), &exact.values("estimate/mean")) < 4.5 * error);
}

#[test]
fn trapped_chains_are_tempered_or_told_to_be() {
    let (folder, model) = (Folder::new(), "--model linear --alpha 1 --noise 0.02 -n 14 --samples 2");
    folder.run(1, &format!("{CHAINS} {model} --temperatures 1")).exits(0).says("trapped").says("raise --temperatures");
    let result = folder.result(1, &format!("{CHAINS} {model}"));
    assert_eq!([result.scalar("checks/tempered"), result.scalar("checks/unmixed")], [2.0, 0.0]);
    let short = folder.run(1, &format!("{CHAINS} {model} --sweeps 10")).exits(0).says("raise --sweeps");
    assert!(!short.stderr.contains("--temperatures"));
}

#[test]
fn hard_constraints_are_always_tempered() {
    let result = Folder::new().result(1, &format!("{CHAINS} --model probit --noise 0 --alpha 0.2 -n 10"));
    assert!(result.scalar("mixing/temperatures") > 1.0);
}
