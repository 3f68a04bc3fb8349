//! Each channel and prior of K = 1, in the theory and under all four methods.

use crate::assert_near;
use crate::common::Folder;

const FORMULA: &str = "tanh(x) --output-noise 0.1";

/// Each channel, and another that can give its labels.
const CHANNELS: [(&str, &str); 6] = [
    ("logistic --snr 4 --noise 0", "probit --snr 4 --noise 0.2"),
    ("abs --snr 4 --noise 0.3", "relu --snr 4 --noise 0.3"),
    ("relu --snr 4 --noise 0.3", "abs --snr 4 --noise 0.3"),
    ("door --noise 0.1", "door --noise 0.1 --door-width 1.8"),
    ("poisson --noise 0", "poisson --snr 4 --noise 0"),
    ("tanh(x) --output-noise 0.3 --noise 0.1", "x --output-noise 0.05 --noise 0.1"),
];

#[test]
fn the_theory_has_the_known_errors_and_thresholds() {
    let folder = Folder::new();
    let theory =
        |flags: &str| folder.result(1, &format!("overlap --theory-only --model glm --noise 0 --channel {flags}"));
    for (flags, mmse) in [
        ("logistic --prior gaussian --alpha 2 --snr 4", 0.528961),
        ("poisson --prior gaussian --alpha 2 --snr 0.5", 0.530213),
        ("relu --prior gaussian", 0.307206),
        ("abs --prior gaussian --alpha 0.9", 0.669228),
        (FORMULA, 0.276864),
    ] {
        assert_near(theory(flags).scalar("theory/uninformed_mmse"), mmse, 1e-6, flags);
    }
    for (flags, alpha) in [("abs --prior gaussian", 1.12847), ("door", 1.56643)] {
        let found = theory(&format!("{flags} --thresholds alpha --between 0.3,3"));
        assert_near(found.scalar("theory/algorithmic_threshold"), alpha, 1e-5, flags);
    }
}

#[test]
fn the_formula_x_is_the_linear_channel() {
    let folder = Folder::new();
    let [formula, linear] = ["glm --channel x --output-noise 0.25 --noise 0.25", "linear --noise 0.5"]
        .map(|model| folder.result(1, &format!("overlap --theory-only --alpha 1.5 --model {model}")));
    for name in ["theory/mmse", "theory/mutual_information"] {
        assert_near(formula.scalar(name), linear.scalar(name), 1e-8, name);
    }
}

#[test]
fn nishimori_holds_for_each_channel_and_fails_for_a_wrong_one() {
    let folder = Folder::new();
    for (index, (right, wrong)) in CHANNELS.into_iter().enumerate() {
        let sums = "overlap --method exact --model glm --no-theory --samples 600";
        folder.run(1, &format!("{sums} --channel {right} -n 6 --alpha 2 --save-instance -o {index}.h5")).exits(0);
        assert_eq!(folder.open(&format!("{index}.h5")).scalar("checks/nishimori_passed"), 1.0, "{right}");
        let misread = folder.result(1, &format!("{sums} --channel {wrong} --instance {index}.h5"));
        assert_eq!(misread.scalar("checks/nishimori_passed"), 0.0, "{right} as {wrong}");
    }
}

#[test]
fn chains_agree_with_exact_sums() {
    let folder = Folder::new();
    for (channel, _) in CHANNELS {
        let [exact, sampled] = ["exact", "mcmc --sweeps 2000 --temperatures 1"].map(|method| {
            let model = format!("--model glm --channel {channel} -n 8 --side 0.3 --samples 4 --no-theory");
            folder.result(1, &format!("overlap {model} --method {method}")).scalar("average/overlap")
        });
        // Four chains for each of four instances, with Var Q ≤ 1/n and a hundred independent draws or more.
        assert_near(sampled, exact, 5.0 / (8.0f64 * 16.0 * 100.0).sqrt(), channel);
    }
}

#[test]
fn amp_and_vamp_reach_the_predicted_error() {
    let folder = Folder::new();
    let channels = CHANNELS.map(|(channel, _)| match channel.starts_with("door") {
        true => "glm --channel door --noise 0.05 --alpha 4".into(),
        false => format!("glm --channel {channel} --prior gaussian --alpha 3"),
    });
    let priors = ["laplace", "gaussian-mixture"].map(|prior| format!("linear --noise 0.2 --prior {prior}"));
    for model in channels.into_iter().chain(priors) {
        for (method, n) in [("amp", 1000.0f64), ("vamp --design cosine --condition 2", 3000.0)] {
            let run = folder.result(1, &format!("overlap --model {model} --method {method} -n {n} --tolerance 1e-3"));
            let predicted = run.scalar("theory/uninformed_mmse");
            // A squared error has a relative variance of a few, and an exact estimate may miss a site.
            let allowed = 5.0 * predicted * (4.0 / n).sqrt() + 8.0 / n;
            assert_near(run.scalar("posterior/mmse"), predicted, allowed, &format!("{model} {method}"));
        }
    }
}

#[test]
fn a_table_of_thousands_of_atoms_stands_for_its_density() {
    let folder = Folder::new();
    let atoms = (-2500..=2500).map(|k| f64::from(k) / 125.0);
    folder.write("grid", atoms.map(|x| format!("{x} {}\n", (-2f64.sqrt() * x.abs()).exp())).collect::<String>());
    let model = "overlap --model linear --noise 0.3 --alpha 1.5 --method vamp --design cosine -n 2000 --prior";
    let (table, laplace) = (folder.result(1, &format!("{model} grid")), folder.result(1, &format!("{model} laplace")));
    // The trapezoid rule errs by the square of its spacing.
    assert_near(table.scalar("theory/mmse"), laplace.scalar("theory/mmse"), 125f64.powi(-2), "the theory");
    assert_near(
        table.scalar("posterior/mmse") / table.scalar("theory/mmse"),
        1.0,
        5.0 * (4.0 / 2000f64).sqrt(),
        "VAMP",
    );
}
