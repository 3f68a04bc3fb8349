//! The one rule of all averages: a sample counts wherever it has a value.

use crate::common::{Folder, Results, distance};

/// Expects each scalar of the group to have, as its average and its count, those of its values that are not NaN.
#[track_caller]
fn assert_follows_the_rule(file: &Results, group: &str) {
    let scalars = file.paths().into_iter().filter(|path| path.starts_with(group) && file.shape(path).len() == 1);
    let mut checked = 0;
    for path in scalars {
        let average = path.replace(group, "average/");
        let values = Vec::from_iter(file.values(&path).into_iter().filter(|value| !value.is_nan()));
        assert_eq!(file.scalar(&format!("{average}_count")), values.len() as f64, "{path}");
        if !values.is_empty() {
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            assert!(distance(&file.values(&average), &[mean]) <= 1e-12 * mean.abs().max(1.0), "{path}");
            checked += 1;
        }
    }
    assert!(checked > 3);
}

#[test]
fn samples_that_miss_the_tolerance_still_count() {
    let folder = Folder::new();
    let job = "overlap --method amp -n 200 --snr 1.2 --side 0.01 --samples 40 --iterations 45";
    let without = folder.result(1, job);
    let said = folder.run(1, &format!("{job} --tolerance 1e-6 -o with.h5")).exits(3).says("A failed sample counts");
    assert!(!said.stdout.contains("state evolution holds"));
    let with = folder.open("with.h5");
    assert!(with.count("samples_failed") > 20);
    assert_eq!(with.values("average/mmse"), without.values("average/mmse"));
    assert_eq!((with.scalar("average/mmse_count"), with.scalar("checks/instances")), (40.0, 40.0));
    assert!((with.scalar("average/mmse") - 0.83).abs() < 0.05);
    assert_follows_the_rule(&with, "posterior/");
}

#[test]
fn the_report_says_where_a_mean_lacks_samples() {
    let folder = Folder::new();
    let job = "tap --ensemble sk -n 64 --beta 0.5 --theta 1 --tolerance 1e-8 --iterations 60 --samples 12";
    let said = folder.run(1, &format!("{job} -o run.h5")).exits(0);
    let file = folder.open("run.h5");
    assert_follows_the_rule(&file, "statistics/");
    // Each sample stops at a step of its own.
    let steps = file.values("statistics/iterations");
    let reaching = |t: usize| steps.iter().filter(|&&last| last >= t as f64).count();
    let expected = Vec::from_iter((0..=60).map(|t| if t == 0 { 0.0 } else { reaching(t) as f64 }));
    assert_eq!(file.values("average/step_count"), expected);
    let last = (1..=60).rfind(|&t| reaching(t) > 0).unwrap();
    let row = |label: &str| said.stdout.lines().find(|line| line.contains(label)).unwrap();
    assert!(row(&format!("step Δ, t = {last}")).ends_with(&format!("{} of 12", reaching(last))));
    assert!(!row("overlap q").contains(" of 12"));
}

#[test]
fn a_quantity_of_pairs_counts_the_samples_in_them() {
    let folder = Folder::new();
    folder.run(1, "overlap --method exact -n 4 --samples 5 -o run.h5").exits(0).says("4 of 5");
    let file = folder.open("run.h5");
    assert_eq!((file.scalar("average/total_count"), file.scalar("average/thermal_count")), (4.0, 5.0));
}
