//! Mistakes are refused before computing, and a G that is too inexact fails its sample.

use crate::folder;

#[test]
fn mistakes_are_refused_with_their_cause() {
    let folder = folder();
    folder.write("negative.txt", "1 -1\n-1 1\n");
    folder.write("lopsided.txt", "1 2\n1 1\n");
    folder.write("below.txt", "1\n-2\n");
    let at_z = |flags: &str| format!("sk --energy 0.5 --eta 0.1 {flags}");
    for (index, (flags, cause)) in [
        ("sk --energy 0 --eta 0".into(), "--eta must be positive"),
        ("sk --energy 0 --eta 0.1,-1".into(), "--eta must be positive"),
        ("sk --energy 0 --eta nan".into(), "--eta must be positive"),
        ("sk --energy 0 --eta-exponent 99".into(), "which --eta-exponent 99 gives"),
        ("sk --energy inf --eta 1".into(), "--energy must be between"),
        ("sk --energy 0:1 --eta 1".into(), "FROM:TO:COUNT"),
        ("sk --energy 0".into(), "--eta or --eta-exponent"),
        ("sk --eta 1".into(), "with --energy"),
        ("sk --energy 0 --eta 0.009 --precision single".into(), "single precision serves only η ≥ 0.01"),
        ("sk --energy -2:2:1000 --eta 0.1:1:11".into(), "too large"),
        ("sk --energy -2:2:9000000000000000000 --eta 0.1:1:9000000000000000000".into(), "too large"),
        (at_z("--eta-exponent 1"), "not both"),
        (at_z("--lambda 3"), "not both"),
        (at_z("--diagonal-only --resolvent dense"), "needs --resolvent eigen"),
        (at_z("--profile negative.txt"), "cannot be negative"),
        (at_z("--profile lopsided.txt"), "must be symmetric"),
        (at_z("--profile B.txt --shares 1,1,1"), "--shares"),
        (at_z("--profile B.txt --band 3"), "only one of"),
        (at_z("--band 50"), "below N/2"),
        (at_z("--degree 0"), "--degree must be"),
        (at_z("--entries student --nu 2"), "above 2"),
        (at_z("--entries student"), "with --nu"),
        (at_z("--spike nan"), "--spike must be"),
        ("hopfield --energy 0 --eta 1 --population below.txt".into(), "cannot be negative"),
        ("sk --lambda 3 --resolvent eigen".into(), "--energy"),
    ]
    .into_iter()
    .enumerate()
    {
        let ranks = if index % 7 == 0 { 2 } else { 1 };
        folder.run(ranks, &format!("local-law -n 100 --ensemble {flags} -o run.h5")).exits(2).says(cause);
        assert!(folder.find("", "run.h5").is_empty(), "{flags}");
    }
    let large = "local-law --ensemble sk -n 40000 --energy 0 --eta 1 --resolvent eigen";
    folder.run(1, large).exits(2).says("takes N up to");
    folder
        .run(1, "local-law --ensemble sk -n 100 --lambda 2.2 --spike 2")
        .exits(3)
        .says("not above the spike's outlier");
}

#[test]
fn a_large_ward_residual_fails_the_sample_and_spares_its_other_points() {
    let folder = folder();
    let job = "local-law --ensemble sk -n 200 --energy 0.5";
    folder.run(2, &format!("{job} --eta 0.1,1e-14 -o run.h5")).exits(3).says("the Ward residual at E = 0.5, η = 1e-14");
    let run = folder.open("run.h5");
    assert!(run.texts("samples/failure")[0].contains("Ward residual"));
    let ratios = run.values("complex_law/entrywise_ratio");
    assert!(ratios[0] < 2.5 && ratios[1].is_nan());
    let loose = format!("{job} --eta 0.01 --resolvent iterative --solve-tolerance 0.5");
    folder.run(1, &loose).exits(3).says("Ward residual").says("lower --solve-tolerance");
}

#[test]
fn an_eta_below_the_rounding_of_an_eigenvalue_fails_the_sample() {
    let folder = folder();
    // Half of the eigenvalues are 0, but for rounding.
    let job = "local-law --ensemble hopfield -n 100 --phi 0.5 --energy 0 --eta 1e-15 --resolvent eigen";
    folder.run(1, job).exits(3).says("rounding errors in the eigenvalues");
}
