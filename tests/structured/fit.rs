//! `fit` against scikit-learn and against dense algebra.

use crate::common::{Folder, PROGRAM, distance};

fn check(statement: &str) {
    Folder::new().python_with("structured", "tables", &format!("{statement}({PROGRAM:?})"));
}

#[test]
fn it_predicts_as_well_as_cross_validated_ridge_and_logistic_regression() {
    check("check_public_tables");
}

#[test]
fn a_gaussian_prior_gives_bayesian_ridge_regression_in_the_users_units() {
    check("check_ridge");
}

#[test]
fn a_sparse_fit_is_as_unsure_of_its_intercept_and_predictions_as_of_its_slopes() {
    check("check_sparse_fit");
}

#[test]
fn rounding_does_not_shrink_the_variances_of_a_long_collinear_table() {
    check("check_long_collinear_table");
}

#[test]
fn the_noise_of_precise_data_is_learned_to_the_end() {
    check("check_precise_data");
}

#[test]
fn a_classifier_has_the_uncertainty_and_the_evidence_of_its_posterior() {
    check("check_uncertainty_of_classes");
}

#[test]
fn each_channel_finds_planted_coefficients_within_its_uncertainty() {
    check("check_channels");
}

#[test]
fn constant_repeated_and_collinear_columns_and_wide_tables_work() {
    check("check_degenerate_tables");
}

#[test]
fn it_names_its_columns_and_is_alike_under_a_launcher() {
    let folder = Folder::new();
    let rows = (0..30).map(|row| (f64::from(row), f64::from(row * 7 % 11)));
    folder.write("x.csv", rows.clone().fold("dose;age\n".to_string(), |text, (a, b)| text + &format!("{a};{b}\n")));
    folder.write("y.csv", rows.map(|(a, b)| format!("{}\n", 3.0 * a + (a * b).sin())).collect::<String>());
    let fit = "fit --design x.csv --observations y.csv";
    folder.run(1, &format!("{fit} -o alone.h5")).exits(0).says("dose");
    folder.run(1, &format!("{fit} -o alone.h5 --resume")).exits(0);
    folder.run(1, "show alone.h5").exits(0).says("age");
    assert!(
        distance(&folder.result(2, fit).values("estimate/mean"), &folder.open("alone.h5").values("estimate/mean"))
            < 1e-9
    );
}

#[test]
fn a_dry_run_counts_a_factorisation_at_each_step_unless_the_channel_is_linear() {
    let folder = Folder::new();
    folder.python("import numpy as np\nnp.save('x.npy', np.eye(60, 40))\nnp.save('y.npy', np.arange(60.0) % 2)");
    let flops = |channel: &str| -> f64 {
        let plan =
            folder.run(1, &format!("fit --design x.npy --observations y.npy --dry-run{channel}")).exits(0).stdout;
        plan.split_once("work per sample:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    assert_eq!(flops(""), flops(" --channel probit"));
    assert!(flops(" --channel probit") > 10.0 * flops(" --channel linear"));
}
