//! Grids, averages, slopes over N, and their figures.

use crate::common::{Folder, distance};
use crate::{folder, with_reference};

/// The texts of the figure.
fn plot(folder: &Folder, arguments: &str) -> String {
    folder.plot(arguments).join("|").replace(r"\u03b7", "η")
}

#[track_caller]
fn assert_has(texts: &str, wanted: &[&str]) {
    for wanted in wanted {
        assert!(texts.contains(wanted), "`{wanted}` is not in {texts}");
    }
}

#[test]
fn a_grid_has_its_axes_its_averages_and_its_figures() {
    let folder = folder();
    let job = "local-law --ensemble sk -n 100 --energy -2:2:5 --eta 0.3,0.1 --samples 6";
    folder.run(1, &format!("{job} -o grid.h5")).exits(0).says("one eigendecomposition");
    let (grid, shared) = (folder.open("grid.h5"), folder.result(3, job));
    assert_eq!((grid.values("energy"), grid.values("eta")), (vec![-2.0, -1.0, 0.0, 1.0, 2.0], vec![0.3, 0.1]));
    for path in ["complex_law/entrywise_ratio", "spectrum/eigenvalues"] {
        assert!(distance(&grid.values(path), &shared.values(path)) < 1e-11, "{path}");
    }
    with_reference(
        &folder,
        "file = h5py.File('grid.h5')
close(file['average/entrywise_ratio'], file['complex_law/entrywise_ratio'][()].mean(axis=0), 1e-14, 'the mean')
squares = file['complex_law/averaged_ratio'][()] ** 2
root = squares.mean(axis=0) ** 0.5
close(file['average/averaged_ratio'], root, 1e-14, 'the root mean square')
close(file['average/averaged_ratio_stderr'], squares.std(axis=0, ddof=1) / 6**0.5 / (2 * root), 1e-14, 'its error')",
    );
    let panels = [
        "Density of eigenvalues",
        "η = 0.3",
        "entrywise ratio",
        "isotropic ratio",
        "E = -2|",
        "Entries off the diagonal",
    ];
    assert_has(&plot(&folder, "grid.h5"), &panels);
    let chosen = plot(&folder, "grid.h5 --kind eta --energy -0.9");
    folder.run(1, "plot grid.h5 --energy 0:1:9000000000000000000 -o figure.svg").exits(2).says("at most");
    assert!(chosen.contains("E = -1") && !chosen.contains("E = 0"), "{chosen}");
}

#[test]
fn a_sweep_over_n_finds_the_slopes_of_the_theorems() {
    let folder = folder();
    let study = "command = 'local-law'\nensemble = 'sk'\nenergy = [0.5, 3]\neta-exponent = 0.5\nsamples = 48\n[sweep]\nn = [64, 128, 256]";
    folder.write("study.toml", study);
    folder.run(2, "sweep study.toml -o out").exits(0).says("Slopes of the deviations").says("N^-0.5");
    let summary = folder.open("out/summary.h5");
    for (name, theorem) in [("entrywise", [-0.25, -0.5]), ("averaged", [-0.5, -1.0]), ("isotropic", [-0.25, -0.5])] {
        let read = |suffix: &str| summary.values(&format!("series/{name}_slope{suffix}"));
        assert!(distance(&read("_theorem"), &theorem) < 1e-12, "{name}");
        for (point, slope) in read("").into_iter().enumerate() {
            // Outside the spectrum the prediction's second term is only a bound, so the truth lies between the two.
            let (limits, error) = ([theorem[point], read("_prediction")[point]], 2.0 * read("_half_width")[point]);
            let is_between =
                limits.iter().any(|limit| slope < limit + error) && limits.iter().any(|limit| slope > limit - error);
            assert!(is_between, "{name}: {slope} ± {error} is not within {limits:?}");
        }
    }
    assert_has(
        &plot(&folder, "out/summary.h5"),
        &["E = 0.5, η = N^-0.5", "E = 3, η = N^-0.5", "averaged", "predicted"],
    );
    let files: Vec<_> = folder.find("out", "local-law-").iter().map(|file| file.display().to_string()).collect();
    assert_has(&plot(&folder, &format!("{} --kind local-law", files.join(" "))), &["E = 3, η = N^-0.5"]);
}

#[test]
fn a_sweep_at_one_z_draws_its_ratios_along_any_setting() {
    let folder = folder();
    folder.write(
        "study.toml",
        "command = 'local-law'\nensemble = 'sk'\nn = 64\nenergy = 0.5\n[sweep]\neta = [0.1, 0.3]\nband = [2, 8, 16]",
    );
    folder.run(1, "sweep study.toml -o out").exits(0);
    assert_has(
        &plot(&folder, "out/summary.h5 --kind curves --y entrywise_ratio"),
        &["entrywise ratio", "η = 0.3", "band width W"],
    );
}

#[test]
fn each_series_is_named_and_a_fixed_band_has_no_theorem() {
    let folder = folder();
    let study =
        "command = 'local-law'\nensemble = 'sk'\nenergy = 0.5\neta = 0.3\n[sweep]\nn = [32, 64, 128]\nband = [2, 8]";
    folder.write("study.toml", study);
    folder.run(1, "sweep study.toml -o out").exits(0).says("Series band=8").says("The theorems give no slope");
    assert!(folder.open("out/summary.h5").values("series/entrywise_slope_theorem").iter().all(|slope| slope.is_nan()));
}

#[test]
fn a_plan_counts_the_search_for_a_spectral_law_only_with_a_spike() {
    let folder = folder();
    let with_limit = |flags: &str| {
        let mut command = folder.command(1, &format!("local-law --energy 0 --eta 0.1 --ensemble {flags}"));
        crate::common::run(command.env("SEMIAMP_MEMORY_LIMIT", "100000000"))
    };
    with_limit("hopfield --phi 400 --population sigma.txt -n 200").exits(0);
    with_limit("sk --profile B.txt -n 300000 --theory-only").exits(0);
    with_limit("sk --profile B.txt -n 300000 --theory-only --spike 2").exits(1).says("memory");
}
