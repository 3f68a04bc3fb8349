//! Message passing against state evolution, against itself on other ranks, and when it goes wrong.

use crate::assert_near;
use crate::common::{Folder, Results, distance, largest};

/// Every model, with n and its other flags.
const MODELS: [(usize, &str); 15] = [
    (1201, "--snr 3"),
    (1001, "--snr 2 --rank 2 --side 0.05 --side-shape 4.2,1.3,1.3,4.8"),
    (1001, "--snr 4 --rank 2"),
    (801, "--snr 4 --rank 3 --prior gaussian"),
    (1001, "--snr 12 --rank 2 --prior one-hot"),
    (401, "--model committee --rank 3 --alpha 1 --side 0.05 --side-shape 6,1,1,1,6,1,1,1,7"),
    (181, "--order 3 --snr 2 --side 0.2"),
    (61, "--order 4 --snr 4 --side 0.5"),
    (801, "--model asymmetric --alpha 1.5 --snr 3 --rank 2"),
    (121, "--model asymmetric --order 3 --alpha 1,0.8,1.2 --snr 0.8 --side 0.3"),
    (1001, "--model linear --prior gauss-bernoulli --density 0.3 --alpha 0.7 --noise 0.01"),
    (1001, "--model probit --alpha 1.5 --noise 0.3"),
    (701, "--model committee --rank 2 --alpha 1.2 --side 0.1 --side-shape 4,1,1,5"),
    (601, "--model multilayer --alpha 1.5,1.5,1.2 --channel linear,sign,linear --noise 0.3 --layer 1"),
    (1201, "--model generative --prior gaussian --alpha 2 --channel sign --snr 2.5"),
];
const SAMPLES: usize = 8;

/// The largest distance between AMP and state evolution over all steps and entries, in units of the
/// allowed error: five standard errors, plus 10/n for the bias of a finite size.
fn deviation(measured: &Results, predicted: &Results, n: usize) -> f64 {
    let [mean, error] = ["", "_stderr"].map(|end| measured.values(&format!("average/overlap_by_step{end}")));
    let theory = predicted.values("theory/overlap_by_step");
    assert_eq!(mean.len(), theory.len());
    largest(&(0..mean.len()).map(|i| (mean[i] - theory[i]) / (5.0 * error[i] + 10.0 / n as f64)).collect::<Vec<_>>())
}

#[test]
fn every_model_follows_its_state_evolution_on_one_two_and_three_ranks() {
    let folder = Folder::new();
    for (n, flags) in MODELS {
        let common = format!("overlap --method amp -n {n} --iterations 8 {flags}");
        let alone = folder.result(1, &format!("{common} --samples {SAMPLES}"));
        let off = deviation(&alone, &alone, n);
        assert!(off <= 1.0, "{flags}: off by {off} of the allowed error");
        // A lone sample is shared by all ranks.
        for ranks in [2, 3] {
            let shared = folder.result(ranks, &format!("{common} --no-theory")).values("posterior/overlap_by_step");
            let apart = distance(&shared, &alone.values("posterior/overlap_by_step")[..shared.len()]);
            assert!(apart < 1e-9, "{flags} on {ranks} ranks: {apart}");
        }
    }
}

#[test]
fn a_wrong_snr_leaves_state_evolution() {
    let folder = Folder::new();
    let common = "overlap --method amp -n 1001 --iterations 8 --samples 8 --snr 2 --side 0.05";
    let student = folder.result(1, &format!("{common} --student-snr 1"));
    assert!(deviation(&student, &folder.result(1, &format!("{common} --theory-only")), 1001) > 1.0);
    assert_eq!(student.scalar("theory/available"), 0.0);
}

#[test]
fn sampling_passing_and_theory_agree_without_a_hard_phase() {
    let folder = Folder::new();
    for flags in
        ["--snr 2 --side 0.1", "--model probit --alpha 1.5 --noise 0.5", "--model linear --prior sparse --density 0.4"]
    {
        let [sampled, passed] = ["mcmc --sweeps 300 --temperatures 1", "amp"]
            .map(|method| folder.result(1, &format!("overlap -n 200 --samples 16 {flags} --method {method}")));
        let error = sampled.scalar("average/mmse_stderr");
        assert_near(sampled.scalar("average/mmse"), sampled.scalar("theory/mmse"), 4.0 * error, flags);
        // The two methods see the same instances, so they are closer to each other than to the theory.
        assert_near(passed.scalar("average/mmse"), sampled.scalar("average/mmse"), error, flags);
    }
}

#[test]
fn in_a_hard_phase_each_start_keeps_to_its_branch() {
    let folder = Folder::new();
    let common = "overlap --method amp -n 1500 --samples 4 --model probit --noise 0 --alpha 1.3";
    let [uninformed, informed] =
        ["prior", "informed"].map(|start| folder.result(1, &format!("{common} --start {start}")));
    let allowed = 5.0 * uninformed.scalar("average/mmse_stderr");
    assert_near(uninformed.scalar("average/mmse"), uninformed.scalar("theory/uninformed_mmse"), allowed, "uninformed");
    assert!(informed.scalar("average/mmse") < 1e-6 && informed.scalar("theory/mmse") < 1e-6);
    folder.run(1, common).exits(0).says("hard phase");
}

#[test]
fn alike_columns_specialise_and_are_aligned() {
    let folder = Folder::new();
    let flags = "overlap --method amp -n 600 --samples 2 --model committee --rank 2 --alpha 2.8";
    folder.run(1, &format!("{flags} -o run.h5")).exits(0).says("aligned");
    assert!(distance(&folder.open("run.h5").values("average/overlap"), &[1.0, 0.0, 0.0, 1.0]) < 4.0 / 600f64.sqrt());
}

#[test]
fn damping_keeps_the_fixed_point() {
    let folder = Folder::new();
    for flags in ["--snr 3 --side 0.1 --rank 2", "--model multilayer --alpha 2,1.5"] {
        let common = format!("overlap --method amp -n 400 --iterations 500 --tolerance 1e-9 --no-theory {flags}");
        let [plain, damped] = [0.0, 0.5].map(|share| folder.result(1, &format!("{common} --damping {share}")));
        assert!(distance(&plain.values("posterior/overlap"), &damped.values("posterior/overlap")) < 1e-7, "{flags}");
        assert!(
            distance(&plain.values("posterior/overlap_by_step"), &damped.values("posterior/overlap_by_step")) > 1e-3
        );
    }
}

#[test]
fn a_saved_instance_is_the_one_that_the_ranks_draw() {
    let folder = Folder::new();
    for (index, flags) in
        ["--order 3 --rank 2", "--model asymmetric --order 3 --alpha 0.7", "--model generative --alpha 2"]
            .iter()
            .enumerate()
    {
        let common = format!("overlap --method amp --iterations 3 --side 0.2 --no-theory {flags}");
        let drawn = folder.result(1, &format!("{common} -n 22"));
        folder.run(1, &format!("{common} -n 22 --save-instance -o saved{index}.h5")).exits(0);
        let read = folder.result(2, &format!("{common} --instance saved{index}.h5"));
        assert!(distance(&read.values("posterior/overlap"), &drawn.values("posterior/overlap")) < 1e-12, "{flags}");
        assert!(read.has("estimate/mean"));
    }
}

#[test]
fn divergence_is_a_status_that_keeps_the_last_good_iterate() {
    let folder = Folder::new();
    let flags = "overlap --method amp -n 200 --model linear --prior gaussian --alpha 3 --snr 1e7 --student-snr 1";
    folder.run(2, &format!("{flags} -o run.h5")).exits(3).says("diverged at step");
    let result = folder.open("run.h5");
    assert_eq!((result.scalar("amp/status"), result.text("status").as_str()), (2.0, "failed"));
    let (path, steps) = (result.values("posterior/overlap_by_step"), result.scalar("posterior/steps") as usize);
    assert!(path[steps] == result.scalar("posterior/overlap") && path[steps + 1].is_nan());
    folder.run(1, "overlap --method amp -n 200 --snr 2 --iterations 2 --tolerance 1e-9").exits(3).says("did not reach");
}

#[test]
fn tiny_sizes_run_and_bad_flags_are_named() {
    let folder = Folder::new();
    for flags in ["", "--order 3 --side 1", "--model committee --rank 2", "--model asymmetric --rank 3"] {
        folder.run(3, &format!("overlap --method amp -n 1 --no-theory --iterations 3 {flags}")).exits(0);
    }
    for (flags, message) in [
        ("--method amp --damping 1", "--damping must be"),
        ("--method amp --tolerance nan", "--tolerance must be"),
        ("--method amp --iterations 99999999999", "--iterations can be at most"),
        ("--method amp --order 3 --start spectral", "order 2"),
        ("--method amp --model committee --rank 5", "up to --rank 4"),
        ("--method amp --rank 13", "the limit is 4096"),
    ] {
        folder.run(1, &format!("overlap -n 8 {flags}")).exits(2).says(message);
    }
}
