//! What the report says of the replica prediction and of AMP.

use super::model_settings::ModelName;
use super::quantities::axes::traces;
use super::quantities::theory::on_branch;
use super::quantities::{sample, theory};
use super::spec::{Method, OverlapSpec};
use super::thresholds::Search;
use crate::bayes::replica::branches::STARTS;
use crate::error::Result;
use crate::quantity::{Array, Record};
use crate::runner::report::{Comparison, Report, significant};
use crate::setting::Choice;

/// An integration error above this is worth a sentence.
const NOTABLE_ERROR: f64 = 1e-5;

fn add_branches(report: &mut Report, results: &Record) -> Result<()> {
    let optimal_branch = results.number(&theory::OPTIMAL_BRANCH)?;
    if results.number(&theory::COEXISTING)? == 1.0 {
        let mut branches = Vec::new();
        for (index, start) in STARTS.iter().enumerate() {
            let mmse = results.number(&on_branch(&theory::MMSE, start))?;
            if !mmse.is_nan() {
                let mmse = significant(if mmse < 1e-8 { 0.0 } else { mmse }, 6);
                let potential = significant(results.number(&on_branch(&theory::MUTUAL_INFORMATION, start))?, 6);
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
    let error = results.number(&theory::INTEGRATION_ERROR)?;
    if error > NOTABLE_ERROR {
        let error = significant(error, 1);
        report
            .notes
            .push(format!("The predicted overlaps and information have an integration error of about {error}."));
    }
    if results.number(&theory::SETTLED)? == 0.0 {
        report.warnings.push("state evolution did not come to rest, so the prediction is rough".into());
    }
    Ok(())
}

fn add_thresholds(report: &mut Report, results: &Record, Search { parameter, low, high }: Search) {
    let name = parameter.name();
    let rows_before = report.rows.len();
    for &threshold in theory::THRESHOLDS.quantities {
        let label = format!("{} threshold in {name}", threshold.label);
        report.compare(label, Comparison::of(results, None, Some(threshold), 0));
    }
    let which = if report.rows.len() == rows_before { "No threshold" } else { "No other threshold" };
    report.notes.push(format!("{which} lies between {name} = {low} and {high}."));
}

pub fn add_prediction(report: &mut Report, results: &Record, spec: &OverlapSpec) -> Result<()> {
    // Under --no-theory there is not even this.
    let Some(available) = results.find(&theory::AVAILABLE) else { return Ok(()) };
    if available.values != [1.0] {
        if spec.sampling.theory_only || spec.theory.thresholds.is_some() {
            report.warnings.push(format!("there is no prediction: {}", available.description));
        } else {
            report.notes.push(format!("There is no prediction: {}.", available.description));
        }
        return Ok(());
    }
    let generalisation = &theory::GENERALISATION_ERROR;
    report.compare(generalisation.label, Comparison::of(results, None, Some(generalisation), 0));
    add_branches(report, results)?;
    if let Some(search) = spec.theory.search() {
        add_thresholds(report, results, search);
    }
    let symmetric = [ModelName::Spiked, ModelName::Asymmetric, ModelName::Generative, ModelName::Committee];
    let has_replicas = !spec.sampling.theory_only && spec.method != Some(Method::Amp);
    if symmetric.contains(&spec.model.model)
        && has_replicas
        && results.find(&sample::LAMBDA.average()).is_none_or(is_zero)
    {
        report.notes.push(
            "The prediction is the limit of a vanishing side channel. With none, ⟨Q⟩ also averages over any \
             symmetric copies of the signal; the matrix-MMSE does not."
                .into(),
        );
    }
    Ok(())
}

fn is_zero(array: &Array) -> bool {
    array.values.iter().all(|&entry| entry == 0.0)
}

/// Nothing unless AMP has finished an instance.
pub fn add_amp(report: &mut Report, results: &Record, spec: &OverlapSpec) -> Result<()> {
    let Some(measured) = results.find(&sample::OVERLAP_BY_STEP.average()).map(traces) else { return Ok(()) };
    let predicted = results.find(&theory::OVERLAP_BY_STEP).map(traces).unwrap_or_default();
    if let (Some(&last), Some(&expected)) = (measured.last(), predicted.last()) {
        report.row("Tr Q, AMP and state evolution", last, f64::NAN, expected);
    }
    report.compare(sample::STEPS.label, Comparison::of(results, Some(&sample::STEPS), None, 0));
    let gap = measured.iter().zip(&predicted).map(|(a, b)| (a - b).abs()).fold(f64::NAN, f64::max);
    let aligned = results.number(&sample::ALIGNED.average())? > 0.0;
    if spec.amp.damping.is_some_and(|damping| damping > 0.0) {
        report.notes.push("Damping slows the path, so state evolution predicts only where it ends.".into());
    } else if aligned && spec.model.model == ModelName::Committee {
        report.notes.push("The step at which alike columns specialise is random, so only the end is predicted.".into());
    } else if !gap.is_nan() {
        report.notes.push(format!("Over all steps, Tr Q stays within {} of state evolution.", significant(gap, 2)));
    }
    if aligned {
        report.notes.push(
            "A symmetry hides the signal, so the overlap and the MMSE are those of the aligned estimate: its \
             columns are permuted, flipped or rotated to fit the signal best."
                .into(),
        );
    }
    if spec.model.order > 2 && is_zero(results.read(&sample::REPLICA_OVERLAP.average())?) {
        report.notes.push(
            "A tensor of order 3 or more gives AMP nothing to start from: use --side or --start informed.".into(),
        );
    }
    let still_moving = 1.0 - results.number(&sample::CONVERGED.average())?;
    if still_moving > 0.0 {
        report.notes.push(format!(
            "AMP was still moving at the last step in {:.0}% of the instances; raise --iterations or --damping to settle it.",
            100.0 * still_moving
        ));
    }
    Ok(())
}
