//! What the report says of the prediction: its branches, its accuracy and its thresholds.

use super::expected::has_passed_messages;
use super::quantities::*;
use super::spec::{OverlapSpec, Parameter};
use crate::bayes::replica::branches::{STARTS, SYMMETRIC};
use crate::error::Result;
use crate::quantity::Record;
use crate::runner::report::significant;
use crate::runner::{Comparison, Report};
use crate::setting::Choice;

/// An integration error above this is worth a sentence.
const NOTABLE_ERROR: f64 = 1e-5;
/// The same for the distance from a fixed point, which shows in the digits of a small overlap.
const NOTABLE_DISTANCE: f64 = 1e-8;
/// An error of the mean over λ above this is worth a warning.
const ROUGH_AVERAGE: f64 = 1e-3;

/// A branch's MMSE and Φ, or `None` if it does not exist.
fn describe(results: &Record, start: &str) -> Result<Option<String>> {
    let mmse = results.number(&on_branch(&PREDICTED_MMSE, start))?;
    let potential = results.number(&on_branch(&PREDICTED_INFORMATION, start))?;
    let potential = if potential.is_nan() { String::new() } else { format!(", Φ = {}", significant(potential, 6)) };
    Ok((!mmse.is_nan()).then(|| format!("MMSE {}{potential}", significant(mmse, 6))))
}

fn add_branches(report: &mut Report, results: &Record, spec: &OverlapSpec) -> Result<()> {
    let optimal_branch = results.number(&OPTIMAL_BRANCH)?;
    if results.number(&COEXISTING)? == 1.0 {
        let mut branches = Vec::new();
        for (index, start) in STARTS.iter().enumerate() {
            if let Some(values) = describe(results, start)? {
                let optimal = if optimal_branch == index as f64 { ", optimal" } else { "" };
                branches.push(format!("{start} ({values}{optimal})"));
            }
        }
        report.notes.push(format!("State evolution has {} branches: {}.", branches.len(), branches.join(", ")));
    } else {
        report.notes.push("State evolution has one branch: the uninformed and the informed start agree.".into());
    }
    if optimal_branch > 0.0 {
        let shown = if has_passed_messages(spec) {
            "an uninformed start misses the optimal branch. The table shows what this run's start should reach"
        } else {
            "the table shows the optimal branch, but AMP stops on the uninformed one"
        };
        report.notes.push(format!("This is a hard phase: {shown}."));
    }
    if results.find_number(&SYMMETRIC_STABLE) == Some(0.0)
        && let Some(values) = describe(results, SYMMETRIC)?
    {
        report.notes.push(format!("The symmetric fixed point ({values}) is unstable, so the prediction leaves it."));
    }
    Ok(())
}

/// A file of an earlier release lacks some of these estimates.
fn add_accuracy(report: &mut Report, results: &Record) -> Result<()> {
    let error = results.number(&INTEGRATION_ERROR)?;
    if error > NOTABLE_ERROR {
        let size = significant(error, 1);
        report.notes.push(format!("The predicted overlaps and information have an integration error of about {size}."));
    }
    let potential = |start: &str| results.number(&on_branch(&PREDICTED_INFORMATION, start));
    if results.number(&COEXISTING)? == 1.0 && (potential(STARTS[0])? - potential(STARTS[1])?).abs() < 2.0 * error {
        report.warnings.push("the branches' Φ agree within the integration error, so either may be optimal".into());
    }
    if results.number(&SETTLED)? == 0.0 {
        report.warnings.push("state evolution did not come to rest, so the prediction is rough".into());
    } else if let Some(distance) = results.find_number(&ITERATION_ERROR).filter(|&size| size > NOTABLE_DISTANCE) {
        report.notes.push(format!(
            "State evolution creeps so near a critical point: the overlaps are right to about {} of Ω.",
            significant(distance, 1)
        ));
    }
    match results.find_number(&AVERAGING_ERROR) {
        Some(error) if error.is_nan() => {
            report.notes.push("The prediction takes λ at the centre of D_K, and does not average over it.".into());
        }
        Some(error) if error > ROUGH_AVERAGE => report.warnings.push(format!(
            "the overlap changes so sharply with the random λ that its predicted mean may be off by {}; \
             --side-shape fixes λ",
            significant(error, 1)
        )),
        _ => {}
    }
    Ok(())
}

fn add_thresholds(report: &mut Report, results: &Record, parameter: Parameter) -> Result<()> {
    let name = parameter.name();
    let (rows_before, mut accuracy) = (report.rows.len(), f64::NAN);
    for &threshold in THRESHOLDS.quantities {
        let (label, value) = (format!("{} threshold in {name}", threshold.label), results.number(threshold)?);
        match results.find_number(&error_of(threshold)) {
            Some(f64::INFINITY) => report.warnings.push(format!(
                "the {label} is unreliable: state evolution with other quadrature nodes does not confirm it"
            )),
            Some(error) => accuracy = accuracy.max(error / value),
            None => {}
        }
        report.compare(label, Comparison::unmeasured(value));
    }
    if !accuracy.is_nan() {
        report.notes.push(format!("The thresholds are right to a relative {accuracy:.1e}."));
    }
    // A file of an earlier release does not hold the range.
    let Some(settled) = results.find(&SEARCH_SETTLED) else { return Ok(()) };
    let [low, high] = [results.number(&SEARCHED_FROM)?, results.number(&SEARCHED_TO)?]
        .map(|end| if (1e-3..1e6).contains(&end) { format!("{end}") } else { format!("{end:e}") });
    if settled.values == [1.0] {
        let which = if report.rows.len() == rows_before { "No threshold" } else { "No other threshold" };
        report.notes.push(format!("{which} lies between {name} = {low} and {high}."));
    } else {
        report.warnings.push(format!(
            "the search between {name} = {low} and {high} did not settle, so it may have missed thresholds: {}; \
             try a narrower range with --between",
            settled.description
        ));
    }
    Ok(())
}

pub fn add_prediction(report: &mut Report, results: &Record, spec: &OverlapSpec) -> Result<()> {
    // Under --no-theory there is not even this.
    let Some(available) = results.find(&AVAILABLE) else { return Ok(()) };
    if available.values != [1.0] {
        if spec.sampling.theory_only || spec.theory.thresholds.is_some() {
            report.warnings.push(format!("there is no prediction: {}", available.description));
        } else {
            report.notes.push(format!("There is no prediction: {}.", available.description));
        }
        return Ok(());
    }
    if let Some(error) = results.find_number(&GENERALISATION_ERROR) {
        report.compare(GENERALISATION_ERROR.label, Comparison::unmeasured(error));
    }
    add_branches(report, results, spec)?;
    add_accuracy(report, results)?;
    if let Some(parameter) = spec.theory.thresholds {
        add_thresholds(report, results, parameter)?;
    }
    let has_replicas = !spec.sampling.theory_only && !spec.passes_messages();
    let is_unperturbed =
        results.find(&LAMBDA.average()).is_none_or(|lambda| lambda.values.iter().all(|&entry| entry == 0.0));
    if spec.model.has_symmetric_copies() && has_replicas && is_unperturbed {
        report.notes.push(
            "The prediction is the limit of a vanishing side channel. With none, ⟨Q⟩ also averages over any \
             symmetric copies of the signal; the matrix-MMSE does not."
                .into(),
        );
    }
    Ok(())
}
