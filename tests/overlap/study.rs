//! Sweeps over n, their figures, and the planning of a run.

use crate::common::Folder;

fn swept(settings: &str) -> (Folder, String) {
    let (folder, common) = (Folder::new(), "command = 'overlap'\nno-theory = true\nmethod = 'exact'\nsnr = 2.0");
    folder.write("study.toml", format!("{common}\n{settings}\n[sweep]\nn = [6, 10, 16]\n"));
    let printed = folder.run(1, "sweep study.toml -o out").exits(0).stdout;
    (folder, printed)
}

#[test]
fn a_sweep_measures_each_slope_beside_its_bound() {
    let (folder, printed) = swept("side = 0.6\nside-exponent = 0.2\nsamples = 400");
    assert_eq!(printed.matches("the schedule meets their conditions").count(), 2, "{printed}");
    let summary = folder.open("out/summary.h5");
    for (name, bound) in [
        ("free_energy_variance", -1.0),
        ("thermal", -0.4),
        ("thermal_about_replicas", -0.4),
        ("thermal_conjugate", -0.8),
        ("total", -0.2 / 6.0),
        ("total_conjugate", -0.2 / 3.0),
    ] {
        let of = |ending: &str| summary.scalar(&format!("series/{name}_{ending}"));
        assert!((of("bound") - bound).abs() < 1e-15 && of("applies") == 1.0, "{name}");
        assert!(of("slope") < bound + 4.0 * of("slope_stderr") && of("slope_stderr") < 0.25, "{name}: {printed}");
    }
    let files = std::fs::read_dir(folder.path("out")).unwrap().map(|entry| entry.unwrap().path());
    let results = files.filter(|path| path.extension().is_some_and(|extension| extension == "h5"));
    let mut plot = folder.command(1, "plot --kind fluctuations,distribution -o figure.svg");
    crate::common::run(plot.args(results)).exits(0);
    let figure = std::fs::read_to_string(folder.path("figure.svg")).unwrap();
    assert!(["Fluctuations of Q", "Fluctuations of L", "Diagonal of Q"].iter().all(|title| figure.contains(title)));
}

#[test]
fn a_sweep_says_which_conditions_it_misses() {
    for (settings, objection, applies) in [
        ("side = 0.6\nside-exponent = 0.5", "sₙ falls too fast", [1.0, 0.0]),
        ("side = 0.1", "sₙ is constant", [0.0, 0.0]),
        ("", "there is no side channel", [0.0, 0.0]),
    ] {
        let (folder, printed) = swept(&format!("{settings}\nsamples = 8"));
        assert!(printed.contains(objection), "{printed}");
        let summary = folder.open("out/summary.h5");
        assert_eq!(["thermal", "total"].map(|name| summary.scalar(&format!("series/{name}_applies"))), applies);
    }
}

#[test]
fn a_tensor_that_cannot_fit_is_refused_at_once() {
    let folder = Folder::new();
    folder.run(1, "overlap --method mcmc --order 4 -n 20000").exits(1).says("not enough memory");
    folder
        .run(1, "overlap --method mcmc --order 12 -n 1000000000 --save-instance -o a.h5")
        .exits(1)
        .says("not enough memory");
    folder.run(1, "overlap --method exact -n 32 --dry-run").exits(0).says("memory");
}

#[test]
fn the_stored_settings_repeat_the_run() {
    let folder = Folder::new();
    let model =
        "--model multilayer --alpha 1.5,2 --channel sign,linear --rank 2 --subset 1 --side 0.1 --side-shape 2,-1,-1,3";
    let first = folder.result(1, &format!("overlap --no-theory --method mcmc --sweeps 50 -n 4 {model}"));
    folder.write("again.toml", first.text("config"));
    let again = folder.result(1, "overlap --config again.toml");
    assert_eq!(first.values("posterior/mmse_matrix"), again.values("posterior/mmse_matrix"));
    assert_eq!(again.scalar("posterior/subset_mmse"), again.values("posterior/mmse_matrix")[3]);
}
