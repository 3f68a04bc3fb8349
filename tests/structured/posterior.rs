//! VAMP on a user's design, against the posterior in closed form or summed by NumPy.

use crate::assert_near;
use crate::common::{Folder, distance, largest};

const GAUSSIAN: &str = "overlap --method vamp --model linear --prior gaussian --snr 2 --noise 0.01 --no-theory";

#[test]
fn a_gaussian_prior_gives_the_closed_form_on_any_design() {
    let folder = Folder::new();
    folder.python_with("structured", "dense", "write_designs()");
    for design in ["ill", "mean", "deficient"].into_iter().flat_map(|kind| ["wide", "tall"].map(|shape| [kind, shape]))
    {
        let design = design.join("-");
        for (name, ranks, flags) in
            [("one", 1, ""), ("three", 3, ""), ("cg", 2, "--resolvent iterative --solve-tolerance 1e-13")]
        {
            let run = format!("{GAUSSIAN} --design {design}.npy --save-instance {flags} -o {design}-{name}.h5");
            folder.run(ranks, &run).exits(0);
        }
    }
    folder.python_with("structured", "dense", "check_closed_forms(snr=2, noise=0.01)");
}

#[test]
fn a_saved_design_has_its_singular_values_and_gives_the_same_run() {
    let folder = Folder::new();
    for (design, model) in
        [("haar", "probit --alpha 1.5"), ("hadamard", "linear --alpha 0.5"), ("cosine", "probit --alpha 0.7")]
    {
        let common = format!("overlap --method vamp --model {model} --noise 0.1 --iterations 6 --damping 0");
        folder
            .run(2, &format!("{common} --design {design} --condition 30 -n 128 --save-instance -o {design}.h5"))
            .exits(0);
        let again = folder.result(1, &format!("{common} --instance {design}.h5")).values("posterior/mmse_by_step");
        assert!(distance(&again, &folder.open(&format!("{design}.h5")).values("posterior/mmse_by_step")) < 1e-8);
    }
    folder.python_with("structured", "dense", "check_singular_values(['haar', 'hadamard', 'cosine'], 30)");
}

#[test]
fn inclusion_and_evidence_are_those_of_the_sum_over_supports() {
    let folder = Folder::new();
    let model = "--model linear --prior gauss-bernoulli --density 0.3 --noise 0.5 --alpha 20 -n 10";
    folder.run(1, &format!("overlap --method vamp {model} --design cosine --save-instance -o flat.h5")).exits(0);
    folder.python_with("structured", "dense", "check_supports('flat.h5', density=0.3, noise=0.5)");
}

#[test]
fn damping_sets_in_where_columns_are_correlated() {
    let folder = Folder::new();
    folder.python_with("structured", "dense", "write_correlated_designs()");
    let run =
        "overlap --method vamp --model linear --prior gauss-bernoulli --noise 0.001 --iterations 400 --tolerance 1e-5";
    folder.run(1, &format!("{run} --design correlated.npy --damping 0")).exits(3).says("--damping");
    let adapted = folder.result(1, &format!("{run} --design correlated.npy"));
    assert!(adapted.scalar("amp/damping") > 0.0 && adapted.scalar("posterior/mmse") < 0.01);
    folder.run(1, &format!("{run} --design uneven.npy")).says("columns differ widely in length");
}

#[test]
fn learning_finds_the_parameters_and_their_error() {
    let (folder, n) = (Folder::new(), 16384.0f64);
    let method = "overlap --method vamp --prior gauss-bernoulli --no-theory";
    for (model, learned) in [("linear --alpha 0.6", "noise,snr,prior"), ("probit --alpha 3", "noise,prior")] {
        let design =
            format!("{method} --model {model} --design hadamard --condition 5 -n {n} --density 0.2 --noise 0.02");
        let (known, guessed) = (folder.result(1, &design), if learned.contains("snr") { 5 } else { 1 });
        let run = folder.result(1, &format!("{design} --student-snr {guessed} --learn {learned} --iterations 60"));
        let found = [("noise", 0.02), ("snr", 1.0), ("density", 0.2)];
        let errors = found.map(|(name, value)| run.scalar(&format!("learned/{name}")) / value - 1.0);
        assert!(largest(&errors) < 5.0 * (2.0 / (0.2 * n)).sqrt(), "{model}: {errors:?}");
        assert_near(run.scalar("posterior/mmse") / known.scalar("posterior/mmse"), 1.0, 0.02, model);
    }
}

#[test]
fn learning_starts_from_wrong_flags() {
    let folder = Folder::new();
    let model = "overlap --method vamp --model linear --prior gauss-bernoulli --no-theory";
    folder.run(1, &format!("{model} -n 1000 --density 0.2 --noise 0.01 --save-instance -o known.h5")).exits(0);
    let wrong = format!("{model} --instance known.h5 --density 0.6 --noise 0.3 --snr 0.2");
    let [learned, fixed] = ["--learn noise,snr,prior", ""].map(|flags| folder.result(1, &format!("{wrong} {flags}")));
    let known = folder.open("known.h5");
    let gain =
        |run: &crate::common::Results| run.scalar("estimate/log_evidence") - known.scalar("estimate/log_evidence");
    // Twice the gain of three fitted parameters is χ² with three degrees of freedom.
    assert!((-0.1..10.0).contains(&gain(&learned)) && gain(&fixed) < -100.0);
}
