//! A sample without a resolvent keeps all that does not rest on it.

use crate::common::{Folder, Results, distance, largest};
use crate::plain::tap_residual;

const COLD: &str = "tap --ensemble sk -n 16 --beta 2 --theta 0 --truth exact --samples 16";

fn is_missing(results: &Results, path: &str) -> Vec<bool> {
    results.values(path).iter().map(|value| value.is_nan()).collect()
}

#[test]
fn the_truth_is_that_of_all_samples_whatever_the_solver_does() {
    let folder = Folder::new();
    // It takes no resolvent, and with one step it cannot diverge.
    let truth = folder.result(1, &format!("{COLD} --solver bolthausen --iterations 1")).values("truth/log_partition");
    folder.run(1, &format!("{COLD} --solver anderson -o anderson.h5")).exits(0).says("could not be formed for 3 of");
    let anderson = folder.open("anderson.h5");
    assert!(distance(&anderson.values("truth/log_partition"), &truth) < 1e-12);
    assert_eq!(anderson.scalar("average/truth_square_distance_count"), 16.0);
    for (ranks, resolvent) in [(1, "dense"), (2, "iterative")] {
        let job = format!("{COLD} --iterations 1 --resolvent {resolvent} --group-size {ranks} -o {resolvent}.h5");
        folder.run(ranks, &job).exits(3).says("inside this sample's spectrum");
        let results = folder.open(&format!("{resolvent}.h5"));
        assert!(distance(&results.values("truth/log_partition"), &truth) < 1e-12);
        assert_eq!(results.scalar("average/truth_free_energy_count"), 16.0);
        assert_eq!(largest(&results.values("iterates/field")), 1.0);
        // The random start is no estimate, and must not pass for one.
        for path in ["statistics/q", "truth/square_distance"] {
            assert_eq!(is_missing(&results, path), is_missing(&anderson, "local_law/passed"), "{resolvent}: {path}");
        }
    }
}

#[test]
fn anderson_solves_the_equations_of_a_sample_without_a_resolvent() {
    let folder = Folder::new();
    for resolvent in ["dense", "iterative"] {
        let job =
            format!("tap --ensemble sk -n 40 --beta 1.1 --theta 0.3 --seed 3 --resolvent {resolvent} --save-matrix");
        folder.run(1, &job).exits(3).says("inside this sample's spectrum").says("--solver anderson");
        let results = folder.result(2, &format!("{job} --solver anderson --tolerance 1e-10 --iterations 500"));
        assert!(tap_residual(&results, 1.1, 0.3) < 1e-10 && !results.has("local_law/passed"));
    }
}

#[test]
fn amp_keeps_the_start_of_a_sample_without_a_resolvent() {
    let folder = Folder::new();
    let job = "amp --ensemble sk -n 100 --lambda 2.001 --nonlinearity tanh(x) --iterations 1 --samples 16 -o amp.h5";
    folder.run(1, job).exits(3);
    let counts = folder.open("amp.h5").values("average/covariance_count");
    assert!(counts[0] == 16.0 && counts[3] < 16.0, "{counts:?}");
}
