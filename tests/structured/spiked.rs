//! The spiked matrix under each kind of noise.

use crate::assert_near;
use crate::common::{Folder, distance};

#[test]
fn pca_and_oamp_meet_their_predictions_under_each_ensemble() {
    let folder = Folder::new();
    folder.python_with("structured", "dense", "write_quartic_matrix(600)");
    for (noise, n) in [
        ("--ensemble sk --entries rademacher -n 1000", 1000.0f64),
        ("--ensemble hopfield --phi 2 -n 600", 600.0),
        ("--ensemble haar --spectrum quartic -n 4000", 4000.0),
        ("--matrix quartic.npy", 600.0),
    ] {
        let snr = if noise.contains("hopfield") { 5 } else { 2 };
        let run = folder.result(2, &format!("overlap --method vamp {noise} --snr {snr} --samples 4 --iterations 10"));
        for (measured, predicted) in
            [("pca/outlier", "outlier"), ("pca/overlap", "pca_overlap"), ("posterior/mmse", "mmse")]
        {
            let mean = run.values(measured).iter().sum::<f64>() / 4.0;
            assert_near(mean, run.scalar(&format!("theory/{predicted}")), 10.0 / (4.0 * n).sqrt(), noise);
        }
        assert!(run.scalar("theory/mmse") < 1.0 - run.scalar("theory/pca_overlap"), "{noise}");
    }
}

#[test]
fn pca_has_its_closed_thresholds_and_two_eigenvalues_leave_it_alone() {
    let folder = Folder::new();
    for (noise, strength) in
        [("sk", 1.0), ("hopfield --phi 4", 1.5), ("haar --spectrum quartic", 27f64.sqrt() / 8.0), ("sine", 0.0)]
    {
        let theory = folder.result(1, &format!("overlap --method vamp --theory-only --ensemble {noise}"));
        assert_near(theory.scalar("theory/pca_threshold"), f64::powi(strength, 2), 1e-9, noise);
    }
    folder.run(1, "overlap --method vamp --ensemble sine -n 4000 -o sine.h5").exits(0).says("only PCA");
    // The outlier solves x² − βx − 1 = 0.
    assert_near(folder.open("sine.h5").scalar("pca/outlier"), 0.5 + 1.25f64.sqrt(), 5.0 / 4000f64.sqrt(), "sine");
}

#[test]
fn a_saved_matrix_has_the_outlier_and_gives_its_snr_back() {
    let folder = Folder::new();
    folder.run(2, "overlap --method vamp --spectrum quartic --snr 3 -n 700 --save-instance -o planted.h5").exits(0);
    folder.python_with("structured", "dense", "check_outlier('planted.h5')");
    let [alone, shared] = [1, 3].map(|ranks| folder.result(ranks, "overlap --method vamp --instance planted.h5"));
    let (planted, allowed) = (folder.open("planted.h5"), 5.0 / 700f64.sqrt());
    assert_near(alone.scalar("learned/snr") / 3.0, 1.0, allowed, "the snr");
    assert_near(alone.scalar("posterior/mmse") / planted.scalar("posterior/mmse"), 1.0, allowed, "the error");
    assert!(distance(&alone.values("posterior/mmse"), &shared.values("posterior/mmse")) < 1e-6);
}

#[test]
fn the_quartic_spectrum_serves_the_other_jobs() {
    let run =
        Folder::new().run(1, "tap --ensemble hadamard --spectrum quartic -n 65536 --beta 0.8 --theta 0.5 --samples 4");
    run.exits(0).says("Verdict: state evolution holds");
}
