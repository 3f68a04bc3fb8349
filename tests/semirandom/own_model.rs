//! The Onsager terms that follow m, against `tests/reference/ising.py`, closed forms and the truth.

use crate::common::{Folder, Results, distance, largest};
use crate::plain::*;
use ndarray::{Array1, Array2};

const FORMS: [&str; 2] = ["self-consistent", "adaptive"];
const M: &str = "iterates/magnetization";

fn mean_field(n: usize, strength: f64) -> Array2<f64> {
    Array2::from_shape_fn((n, n), |(i, j)| if i == j { 0.0 } else { strength / n as f64 })
}

/// Site 0 is coupled to all others.
fn star(n: usize) -> Array2<f64> {
    Array2::from_shape_fn((n, n), |(i, j)| f64::from((i == 0) != (j == 0)))
}

#[test]
fn both_forms_agree_with_the_reference_on_any_ranks() {
    let folder = Folder::new();
    for (kind, n, ranks) in [("ferromagnetic", 100, 1), ("uneven", 90, 2), ("ring", 70, 3), ("sk", 2, 3)] {
        with_reference(&folder, &format!("save_couplings('{kind}', {n})\nsave_solutions(0.6, 0.4, np.load('h.npy'))"));
        for (form, other) in FORMS.into_iter().zip(FORMS.into_iter().rev()) {
            let flags = format!("--beta 0.6 --theta 0.4 --field h.npy --onsager {form} --correlations");
            let (got, case) = (folder.result(ranks, &format!("tap --matrix J.npy {flags}")), format!("{kind}, {form}"));
            assert_holds(&got, &folder.open(&format!("{form}.h5")), 1e-8, &case);
            // A difference divides the reference's error of 1e-10 by its step.
            assert_holds(&got, &folder.open(&format!("{form}-slopes.h5")), 1e-10 / 2e-3, &case);
            assert!(distance(&got.values(M), &folder.open(&format!("{other}.h5")).values(M)) > 1e-6, "{case}");
        }
    }
}

#[test]
fn a_first_round_in_single_precision_leaves_no_trace() {
    let (folder, mut spared) = (Folder::new(), 0.0);
    // A ring's correlations fall below the range of single precision.
    for kind in ["uneven", "ring"] {
        let wanted = "{'iterates/magnetization': found.m, 'correlations/covariance': found.covariance}";
        let solve =
            format!("found = ising.adaptive(0.3 * np.load('J.npy'), np.full(1024, 0.4))\nwrite('wanted.h5', {wanted})");
        with_reference(&folder, &format!("save_couplings('{kind}', 1024)\n{solve}"));
        let got = folder.result(2, "tap --matrix J.npy --beta 0.3 --theta 0.4 --onsager adaptive --correlations");
        assert_holds(&got, &folder.open("wanted.h5"), 1e-9, kind);
        // Without C to store, a bound can take the place of the last inversion.
        let bounded = folder.result(2, "tap --matrix J.npy --beta 0.3 --theta 0.4 --onsager adaptive");
        for path in [M, "iterates/onsager", "statistics/free_energy"] {
            assert!(distance(&bounded.values(path), &got.values(path)) < 1e-9, "{kind}: {path}");
        }
        spared += got.scalar("statistics/inversions") - bounded.scalar("statistics/inversions");
    }
    assert!(spared > 0.0);
}

#[test]
fn every_ensemble_solves_the_equations_of_its_saved_matrix() {
    let folder = Folder::new();
    let matrices =
        ["sk", "sk --entries rademacher", "hopfield --phi 2", "sine", "hadamard --spectrum semicircle", "haar"];
    for (ranks, flags) in [2, 1, 3].into_iter().cycle().zip(matrices) {
        for form in FORMS {
            let job = format!("tap --ensemble {flags} -n 64 --beta 0.4 --theta 0.6 --onsager {form} --correlations");
            let got = folder.result(ranks, &format!("{job} --save-matrix"));
            let [m, onsager] = [M, "iterates/onsager"].map(|path| Array1::from(got.values(path)));
            let (coupling, variances) = (0.4 * matrix(&got), 1.0 - &m * &m);
            assert!(largest(&(&m - (0.6 + coupling.dot(&m) - &onsager * &m).mapv(f64::tanh))) < 1e-9, "{job}");
            let covariance = Array2::from_shape_vec((64, 64), got.values("correlations/covariance")).unwrap();
            let hessian = Array2::from_diag(&(&onsager + 1.0 / &variances)) - coupling;
            assert!(largest(&shifted(&hessian.dot(&covariance), -1.0)) < 1e-8, "{job}");
            assert_eq!(largest(&(&covariance.diag() - &variances)) < 1e-9, form == "adaptive", "{job}");
            if flags == "sk" && form == "self-consistent" {
                assert!((onsager[0] - 0.16 * variances.mean().unwrap()).abs() < 1e-14);
            }
        }
    }
}

#[test]
fn sk_with_any_ferromagnetic_mean_converges_to_the_state_along_the_field() {
    let folder = Folder::new();
    with_reference(
        &folder,
        "base = ising.couplings('sk', 300, np.random.default_rng(0))\n\
         for k in range(13): np.save(f'J{k}.npy', base + k / 4 * (1 - np.eye(300)) / 300)",
    );
    for form in FORMS {
        let solve = |k| folder.result(1, &format!("tap --matrix J{k}.npy --beta 0.7 --theta 0.5 --onsager {form}"));
        let means: Vec<f64> = (0..13).map(|k| solve(k).scalar("statistics/mean_magnetization")).collect();
        assert!(means.is_sorted() && means[0] > 0.3 && means[12] > 0.95, "{form}: {means:?}");
    }
}

#[test]
fn the_adaptive_term_mends_what_the_theory_gets_wrong_and_the_report_names_it() {
    let (folder, point) = (Folder::new(), "tap --matrix J.npy --beta 0.7 --theta 0.5");
    let truth = "--truth mcmc --temperatures 1 --sweeps 6000";
    // TAP leaves out terms of the order of 1/N in each of a site's N couplings, with random signs.
    let small = 3.0 / 300.0;
    for (kind, is_even) in [("ferromagnetic", true), ("uneven", false)] {
        with_reference(&folder, &format!("save_couplings('{kind}', 300)"));
        let theory = "--solver anderson --tolerance 1e-10 --iterations 200";
        let said = folder.run(1, &format!("{point} {theory} {truth} -o theory.h5 --force"));
        said.says("not the model's magnetisations").says("--onsager adaptive").says("changes the physical model");
        let error = |results: &Results| results.scalar("truth/square_distance").abs().sqrt();
        assert!(error(&folder.open("theory.h5")) > 5.0 * small, "{kind}");
        for (form, is_right) in FORMS.into_iter().zip([is_even, true]) {
            let said = folder.run(2, &format!("{point} --onsager {form} {truth} -o own.h5 --force")).exits(0);
            assert_eq!(error(&folder.open("own.h5")) < small, is_right, "{kind}, {form}");
            assert_eq!(said.stderr.contains("rows of J are uneven"), !is_right, "{kind}, {form}");
        }
    }
    let semirandom = folder.run(1, "tap --ensemble sk -n 1000 --beta 0.7 --theta 0.5").exits(0);
    assert!(!semirandom.stderr.contains("not the model's"));
    folder.run(1, &format!("{point} --random-signs")).says("--random-signs changes the physical model");
}

#[test]
fn free_saturated_and_isolated_spins_have_their_exact_values() {
    let folder = Folder::new();
    folder.write("zero.txt", as_text(&Array2::zeros((4, 4))));
    // Sites 2 and 3 are isolated, and site 1 feels the frozen site 0 as a field.
    folder.write("pair.txt", "0 1 0 0\n1 0 0 0\n0 0 0 0\n0 0 0 0\n");
    folder.write("h.txt", "900\n0.2\n0\n-30\n");
    for (form, file, pull) in [(FORMS[0], "zero.txt", 0.0), (FORMS[1], "zero.txt", 0.0), (FORMS[1], "pair.txt", 0.5)] {
        let got = folder.result(
            3,
            &format!("tap --matrix {file} --field h.txt --beta 0.5 --theta 1 --onsager {form} --correlations"),
        );
        let fields = [900.0, 0.2 + pull, 0.0, -30.0f64];
        assert!(distance(&got.values(M), &fields.map(f64::tanh)) < 1e-10, "{form}, {file}");
        let log_partition: f64 = fields.iter().map(|h| h.abs() + (-2.0 * h.abs()).exp().ln_1p()).sum();
        assert!((got.scalar("statistics/free_energy") + log_partition / 4.0).abs() < 1e-10, "{form}, {file}");
        let covariance = got.values("correlations/covariance");
        assert!((1..4).all(|i| (covariance[5 * i] * fields[i].cosh().powi(2) - 1.0).abs() < 1e-9), "{form}, {file}");
    }
    for form in FORMS {
        // Here q* is 1 to rounding, so there is no theory.
        let frozen = format!("tap --ensemble sk -n 50 --beta 1 --theta 500 --onsager {form} --correlations");
        folder.run(2, &format!("{frozen} -o frozen.h5 --force")).exits(0).says("no replica-symmetric values");
        assert_eq!(folder.open("frozen.h5").values(M), [1.0; 50]);
        let hot =
            folder.result(1, &format!("tap --ensemble sk -n 200 --beta 0.5 --theta 0 --onsager {form} --correlations"));
        assert_eq!(hot.values(M), [0.0; 200]);
        assert!((hot.scalar("statistics/spin_glass_susceptibility") * 3.0 - 1.0).abs() < 10.0 / 200.0);
    }
}

#[test]
fn without_a_field_the_adaptive_term_is_found_at_any_temperature() {
    // At m = 0 the problem is convex.
    let folder = Folder::new();
    for beta in [1.3, 3.0, 10.0] {
        let got = folder
            .result(2, &format!("tap --ensemble sk -n 32 --beta {beta} --theta 0 --onsager adaptive --samples 256"));
        assert_eq!(got.scalar("average/converged"), 1.0);
    }
    folder.write("star.txt", as_text(&star(40)));
    for beta in [0.5, 1.0, 3.0] {
        let got = folder.result(1, &format!("tap --matrix star.txt --beta {beta} --theta 0 --onsager adaptive"));
        assert!(got.scalar("statistics/inversions") < 25.0);
    }
}

#[test]
fn a_star_ends_in_its_better_state_unless_a_start_chooses_the_other() {
    let folder = Folder::new();
    folder.write("star.txt", as_text(&star(20)));
    // The leaves follow the hub, whose own field outweighs theirs.
    folder.write("h.txt", format!("-8\n{}", "0.3\n".repeat(19)));
    folder.write("up.txt", "1\n".repeat(20));
    let job =
        "tap --matrix star.txt --field h.txt --beta 2 --theta 1 --onsager adaptive --truth exact -o run.h5 --force";
    for (start, is_true) in [("field", true), ("up.txt", false)] {
        let said = folder.run(2, &format!("{job} --start {start}")).exits(0);
        assert_eq!(folder.open("run.h5").values(M)[0] < -0.99, is_true, "{start}");
        assert_eq!(said.stderr.contains("from the true ⟨σ⟩"), !is_true, "{start}");
        assert!(is_true || said.stdout.contains("an opposite state"));
    }
    // The magnetisations of free leaves pull this hub up, so the search must turn to follow the sum of their fields.
    folder.write("large.txt", as_text(&star(40)));
    folder.write("mixed.txt", format!("0\n{}{}", "0.5\n".repeat(28), "-1.7\n".repeat(11)));
    let turned = folder.result(2, "tap --matrix large.txt --field mixed.txt --beta 3 --theta 1 --onsager adaptive");
    assert!(turned.values(M)[0] < -0.99);
    let scalar = "tap --matrix star.txt --beta 1 --theta 0.01 --onsager self-consistent";
    folder.run(1, scalar).exits(0).says("rows of J are uneven");
    for (profile, is_uneven) in [("3 0.4\n0.4 0.2\n", true), ("1.5 0.5\n0.5 1.5\n", false)] {
        folder.write("profile.txt", profile);
        let drawn = "tap --ensemble sk --profile profile.txt -n 300 --beta 0.7 --theta 0.5 --onsager self-consistent";
        assert_eq!(folder.run(1, drawn).exits(0).stderr.contains("rows of J are uneven"), is_uneven);
    }
    folder.run(1, "tap --ensemble sk -n 32 --beta 10 --theta 0 --onsager adaptive").says("no true one is negative");
}

#[test]
fn a_start_chooses_the_state_and_annealing_follows_the_field() {
    let folder = Folder::new();
    folder.write("J.txt", as_text(&mean_field(200, 1.0)));
    folder.write("down.txt", "-1\n".repeat(200));
    for form in FORMS {
        let job = format!("tap --matrix J.txt --beta 2 --onsager {form}");
        let mean = |flags: &str| folder.result(2, &format!("{job} --theta 0.05 {flags}")).values(M)[0];
        // The roots of m = tanh(2m + 0.05), to the order of 1/N.
        assert!((mean("") - 0.9623).abs() < 1.0 / 200.0 && (mean("--start down.txt") + 0.9521).abs() < 1.0 / 200.0);
        assert!((mean("--start down.txt --anneal-from 0.5") - mean("")).abs() < 1e-9);
        folder.run(1, &format!("{job} --theta 0")).exits(0).says("past a phase transition").says("--start");
        assert!(!folder.run(1, &format!("{job} --theta 0 --start down.txt")).exits(0).stderr.contains("transition"));
    }
}

#[test]
fn a_ferromagnet_follows_even_a_weak_field() {
    let folder = Folder::new();
    with_reference(
        &folder,
        "rng = np.random.default_rng(1)\n\
         for k, density in enumerate([1, 0.5, 0.15]):\n    \
             upper = np.triu(rng.random((80, 80)) < density, 1) * rng.uniform(0.5, 1.5, (80, 80))\n    \
             np.save(f'J{k}.npy', (upper + upper.T) / (80 * density))",
    );
    let axes = "matrix = ['J0.npy', 'J1.npy', 'J2.npy']\nonsager = ['self-consistent', 'adaptive']\n\
        beta = [1.5, 2.0, 4.0]\ntheta = [-0.2, 0.01, 0.02, 0.05]";
    folder.write("study.toml", format!("command = 'tap'\n[sweep]\n{axes}"));
    folder.run(2, "sweep study.toml -o grid").exits(0);
    let along_field = folder.open("grid/summary.h5").values("average/mean_magnetization");
    assert!(along_field.len() == 72 && along_field.iter().all(|&m| m > 0.5), "{along_field:?}");
    // The opposite state has the weight exp(−2Nθm): a fifth at θ = 0.01, and 5·10⁻⁴ at 0.05. Hot spins have none.
    for (flags, warns) in [("2 --theta 0.01", true), ("2 --theta 0.05", false), ("0.7 --theta 0.03", false)] {
        let said = folder.run(1, &format!("tap --matrix J0.npy --onsager adaptive --beta {flags}")).exits(0);
        assert_eq!(said.stderr.contains("an opposite state"), warns, "{flags}");
    }
}

#[test]
fn a_hopfield_model_retrieves_its_pattern_only_below_its_critical_temperature() {
    let folder = Folder::new();
    // J is Hebb's matrix over √φ, so β = 0.2 is his inverse temperature 2.
    let job = "tap --ensemble hopfield --entries rademacher --phi 0.01 -n 1000 --theta 0 --start pattern --pattern 3";
    for (ranks, form) in [3, 2].into_iter().zip(FORMS) {
        let overlaps = |beta| {
            folder.result(ranks, &format!("{job} --onsager {form} --beta {beta}")).values("statistics/pattern_overlap")
        };
        let mut cold = overlaps(0.2);
        assert!(
            (cold.remove(3) - 0.9575).abs() < 0.02 && cold.len() == 9 && largest(&cold) < 5.0 / 1000f64.sqrt(),
            "{form}"
        );
        assert!(largest(&overlaps(0.05)) < 1e-8, "{form}");
    }
}

#[test]
fn a_search_that_fails_says_why_and_keeps_its_best_iterate() {
    let folder = Folder::new();
    for form in FORMS {
        let job = format!("tap --ensemble sk -n 200 --beta 0.9 --theta 0.5 --onsager {form} --correlations");
        let solved = folder.result(1, &job).values(M);
        folder
            .run(2, &format!("{job} --iterations 10 -o short.h5 --force"))
            .exits(3)
            .says("no stable solution")
            .says("--iterations");
        let short = folder.open("short.h5");
        assert!(
            (1e-8..0.3).contains(&distance(&short.values(M), &solved)) && short.scalar("statistics/converged") == 0.0
        );
        assert!(short.values("correlations/covariance").iter().all(|entry| entry.is_nan()));
    }
    // m = 0 solves these equations, but is no state of the model.
    let cold = "tap --ensemble sk -n 100 --beta 2 --theta 0 --onsager self-consistent --samples 6 -o cold.h5";
    folder.run(1, cold).exits(3).says("beyond the de Almeida-Thouless").says("above G(edge)");
    let cold = folder.open("cold.h5");
    let mut states = cold.values("statistics/q").into_iter().zip(cold.values("statistics/converged"));
    assert!(states.all(|(q, converged)| converged == 0.0 || 2.0 * (1.0 - q) <= 1.0));
}

#[test]
fn bad_starts_are_refused() {
    let (folder, job) = (Folder::new(), "tap -n 3 --beta 0.5 --theta 0.5 --onsager adaptive --ensemble");
    folder.write("long.txt", "0\n0\n0\n0\n0\n");
    folder.write("large.txt", "0\n1.5\n0\n");
    for (flags, cause) in [
        ("sk --start long.txt", "5 numbers"),
        ("sk --start large.txt", "number 2"),
        ("sk --start patern", "not field or pattern"),
        ("sk --start pattern", "needs --ensemble hopfield"),
        ("hopfield --start pattern --pattern 3", "counted from 0"),
        ("sk --anneal-from 0", "--anneal-from must be positive"),
        ("sk --anneal-from 0.1 --anneal-steps 0", "--anneal-steps"),
    ] {
        folder.run(2, &format!("{job} {flags}")).exits(2).says(cause);
    }
    folder.run(1, "tap --ensemble sk -n 3 --beta 0.5 --theta 0.5 --start large.txt").says("--start has no effect");
}
