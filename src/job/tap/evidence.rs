//! The averages that test the prediction of `tap`.

use super::observables_report::{breaks_symmetry, compared, is_fieldless};
use super::quantities::*;
use super::spec::TapSpec;
use crate::error::Result;
use crate::ising::solver::TapSolver;
use crate::job::semirandom::evidence::{sites, test_iterates};
use crate::job::semirandom::quantities::{
    BETA_AT, FREE_ENERGY, MEAN_MAGNETIZATION, MIXED, PREDICTED_FREE_ENERGY, PREDICTED_MAGNETIZATION, Q, Q_STAR, RATE,
    TAP_RESIDUAL, TRUE_FREE_ENERGY, TRUE_Q,
};
use crate::quantity::{Quantity, Record};
use crate::runner::{Allowance, Comparison, Evidence};

/// The overlap, the magnetisation and the free energy are biased by about 1/N.
const BIAS_FACTOR: f64 = 1.0;

pub fn evidence(spec: &TapSpec, summary: &Record) -> Result<Evidence> {
    let follows_state_evolution = spec.solver != TapSolver::Anderson && !spec.search.has_own_term();
    let has_truth = spec.truth.method().is_some();
    let theory =
        if follows_state_evolution && !has_truth { "state evolution" } else { "the replica-symmetric prediction" };
    let mut evidence = Evidence::new(theory);
    let Some(sites) = sites(summary, spec.sampling.n) else {
        evidence.doubts.push("the file does not state N".into());
        return Ok(evidence);
    };
    if let Some(doubt) = lack_of_prediction(spec, summary) {
        evidence.doubts.push(doubt.into());
        return Ok(evidence);
    }
    if follows_state_evolution {
        test_iterates(&mut evidence, summary, &spec.iteration, sites)?;
    }
    // The free energy is stationary at a solution, so a residual of N^(-1/2) moves it by no more than its bias.
    let is_solved = summary.find_mean(&TAP_RESIDUAL).is_some_and(|residual| residual * residual * sites < 1.0);
    // Without a field, q* = 0 in the paramagnet, and the spins' own size stands in.
    let q_size = Some(summary.number(&Q_STAR)?).filter(|&q| q > 0.0).unwrap_or(1.0);
    let free_energy_size = summary.number(&PREDICTED_FREE_ENERGY)?.abs();
    let tests: [(bool, &Quantity, &Quantity, f64); 5] = [
        (follows_state_evolution || is_solved, &Q, &Q_STAR, q_size),
        (follows_state_evolution || is_solved, &MEAN_MAGNETIZATION, &PREDICTED_MAGNETIZATION, q_size.sqrt()),
        (is_solved, &FREE_ENERGY, &PREDICTED_FREE_ENERGY, free_energy_size),
        (has_truth && !breaks_symmetry(summary), &TRUE_Q, &Q_STAR, q_size),
        (has_truth, &TRUE_FREE_ENERGY, &PREDICTED_FREE_ENERGY, free_energy_size),
    ];
    for (_, measured, predicted, size) in tests.into_iter().filter(|(applies, ..)| *applies) {
        let comparison = Comparison::of(summary, measured, 0).against(summary, predicted, 0)?;
        evidence.test(format!("the {}", measured.label), comparison, Allowance::of_mean(size, sites, BIAS_FACTOR));
    }
    if is_solved && !breaks_symmetry(summary) {
        test_correlations(&mut evidence, spec, summary, sites);
    }
    let is_trivial = is_fieldless(summary) && !spec.correlations && summary.number(&Q_STAR)? == 0.0;
    let doubts = [
        (is_trivial && !has_truth, "without a field m = 0 solves the equations of any J, so only --truth can test it"),
        (!follows_state_evolution && !is_solved, "the TAP equations are not solved"),
        (summary.find_mean(&MIXED).is_some_and(|mixed| mixed < 1.0), "the chains have not mixed"),
        // State evolution still holds there.
        ((has_truth || !follows_state_evolution) && summary.number(&RATE)? > 1.0, "β is beyond the AT line"),
    ];
    evidence.doubts.extend(doubts.into_iter().filter(|(holds, _)| *holds).map(|(_, doubt)| doubt.into()));
    Ok(evidence)
}

/// Why a model's own solution tests no prediction, if it does not.
fn lack_of_prediction(spec: &TapSpec, summary: &Record) -> Option<&'static str> {
    let is_given = !spec.matrix.is_signed();
    let reasons = [
        (is_given && spec.truth.method().is_none(), "no theory predicts one given matrix; --truth tests its solution"),
        (is_given, "no theory predicts one given matrix"),
        (spec.search.starts_at_pattern(), "there is no prediction for a state that retrieves a pattern"),
        (summary.find(&Q_STAR).is_none(), "there is no prediction for these settings"),
    ];
    reasons.into_iter().find(|(holds, _)| *holds && spec.search.has_own_term()).map(|(_, reason)| reason)
}

/// Near the AT line, χ_SG is a large multiple g of its value for free spins. The critical window is then N ≈ g³, and
/// the bias and the variance of a sample grow in proportion to g³.
fn test_correlations(evidence: &mut Evidence, spec: &TapSpec, summary: &Record, sites: f64) {
    let predicted = |quantity: &Quantity| summary.find_number(quantity).unwrap_or(f64::NAN);
    let beta = spec.beta.unwrap_or(predicted(&BETA_AT));
    let growth = predicted(&PREDICTED_SPIN_GLASS_SUSCEPTIBILITY) / (beta * (1.0 - predicted(&Q_STAR))).powi(2);
    let tests = [
        (&ENERGY, &PREDICTED_ENERGY, predicted(&PREDICTED_ENERGY).abs().max(1.0)),
        (&ENTROPY, &PREDICTED_ENTROPY, 1.0),
        (&FULL_SUSCEPTIBILITY, &PREDICTED_SUSCEPTIBILITY, predicted(&PREDICTED_SUSCEPTIBILITY)),
        (
            &SPIN_GLASS_SUSCEPTIBILITY,
            &PREDICTED_SPIN_GLASS_SUSCEPTIBILITY,
            predicted(&PREDICTED_SPIN_GLASS_SUSCEPTIBILITY),
        ),
    ];
    for (measured, prediction, size) in tests.into_iter().filter(|_| growth.is_finite()) {
        let allowance = Allowance::of_mean(size, sites / growth.powi(3), BIAS_FACTOR);
        evidence.test(format!("the {}", measured.label), compared(summary, measured, prediction), allowance);
    }
}
