//! What the report says of the prediction: its branches, its accuracy and its thresholds.

use super::model_settings::ModelName;
use super::quantities::*;
use super::spec::{Method, OverlapSpec};
use super::theory::Search;
use crate::bayes::replica::branches::STARTS;
use crate::error::Result;
use crate::quantity::Record;
use crate::runner::report::significant;
use crate::runner::{Comparison, Report};
use crate::setting::Choice;

/// An integration error above this is worth a sentence.
const NOTABLE_ERROR: f64 = 1e-5;

fn add_branches(report: &mut Report, results: &Record) -> Result<()> {
    let optimal_branch = results.number(&OPTIMAL_BRANCH)?;
    if results.number(&COEXISTING)? == 1.0 {
        let mut branches = Vec::new();
        for (index, start) in STARTS.iter().enumerate() {
            let mmse = results.number(&on_branch(&PREDICTED_MMSE, start))?;
            if !mmse.is_nan() {
                let mmse = significant(if mmse < 1e-8 { 0.0 } else { mmse }, 6);
                let potential = significant(results.number(&on_branch(&PREDICTED_INFORMATION, start))?, 6);
                let optimal = if optimal_branch == index as f64 { ", optimal" } else { "" };
                branches.push(format!("{start} (MMSE {mmse}, Φ = {potential}{optimal})"));
            }
        }
        report.notes.push(format!("State evolution has {} branches: {}.", branches.len(), branches.join(", ")));
    } else {
        report.notes.push("State evolution has one branch: the uninformed and the informed start agree.".into());
    }
    if optimal_branch > 0.0 {
        report.notes.push(
            "This is a hard phase: the table shows the optimal branch, but AMP stops on the uninformed one.".into(),
        );
    }
    let error = results.number(&INTEGRATION_ERROR)?;
    if error > NOTABLE_ERROR {
        let size = significant(error, 1);
        report.notes.push(format!("The predicted overlaps and information have an integration error of about {size}."));
    }
    if results.number(&SETTLED)? == 0.0 {
        report.warnings.push("state evolution did not come to rest, so the prediction is rough".into());
    }
    Ok(())
}

fn add_thresholds(report: &mut Report, results: &Record, Search { parameter, low, high }: Search) -> Result<()> {
    let name = parameter.name();
    let rows_before = report.rows.len();
    for &threshold in THRESHOLDS.quantities {
        let label = format!("{} threshold in {name}", threshold.label);
        report.compare(label, Comparison::unmeasured(results.number(threshold)?));
    }
    let which = if report.rows.len() == rows_before { "No threshold" } else { "No other threshold" };
    report.notes.push(format!("{which} lies between {name} = {low} and {high}."));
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
    add_branches(report, results)?;
    if let Some(search) = Search::of(&spec.theory) {
        add_thresholds(report, results, search)?;
    }
    let symmetric = [ModelName::Spiked, ModelName::Asymmetric, ModelName::Generative, ModelName::Committee];
    let has_replicas = !spec.sampling.theory_only && spec.method != Some(Method::Amp);
    let is_unperturbed =
        results.find(&LAMBDA.average()).is_none_or(|lambda| lambda.values.iter().all(|&entry| entry == 0.0));
    if symmetric.contains(&spec.model.model) && has_replicas && is_unperturbed {
        report.notes.push(
            "The prediction is the limit of a vanishing side channel. With none, ⟨Q⟩ also averages over any \
             symmetric copies of the signal; the matrix-MMSE does not."
                .into(),
        );
    }
    Ok(())
}
