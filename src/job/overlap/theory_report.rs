//! What the report says of the replica prediction and of message passing.

use super::flags::ModelName;
use super::report::add_row;
use super::theory::AVAILABLE;
use super::{Method, OverlapSpec};
use crate::bayes::replica::branches::STARTS;
use crate::bayes::replica::thresholds::KINDS;
use crate::record::Record;
use crate::runner::report::{Report, significant};

/// An integration error above this is worth a sentence.
const NOTABLE_ERROR: f64 = 1e-5;

fn add_branches(report: &mut Report, summary: &Record) {
    let value = |name: &str| summary.scalar(&format!("theory/{name}"));
    if value("coexisting") == 1.0 {
        let describe = |(index, start): (usize, &&str)| {
            let [mmse, information] = ["mmse", "mutual_information"].map(|name| value(&format!("{start}_{name}")));
            let optimal = if value("optimal_branch") == index as f64 { ", optimal" } else { "" };
            let mmse = (!mmse.is_nan()).then(|| significant(if mmse < 1e-8 { 0.0 } else { mmse }, 6))?;
            Some(format!("{start} (MMSE {mmse}, Φ = {}{optimal})", significant(information, 6)))
        };
        let branches: Vec<_> = STARTS.iter().enumerate().filter_map(describe).collect();
        report.notes.push(format!("State evolution has {} branches: {}.", branches.len(), branches.join(", ")));
    } else {
        report.notes.push("State evolution has one branch: the uninformed and the informed start agree.".into());
    }
    if value("optimal_branch") > 0.0 {
        report.notes.push(
            "This is a hard phase: the table shows the optimal branch, but AMP stops on the uninformed one.".into(),
        );
    }
    if value("integration_error") > NOTABLE_ERROR {
        let error = significant(value("integration_error"), 1);
        report
            .notes
            .push(format!("The predicted overlaps and information have an integration error of about {error}."));
    }
    if value("settled") == 0.0 {
        report.warnings.push("state evolution did not come to rest, so the prediction is rough".into());
    }
}

fn add_thresholds(report: &mut Report, summary: &Record, settings: &OverlapSpec) {
    let Some((parameter, low, high)) = settings.theory.search() else { return };
    let before = report.rows.len();
    for (name, _) in KINDS {
        add_row(report, summary, &format!("{name} threshold in {}", parameter.name()), &format!("{name}_threshold"), 0);
    }
    let which = if report.rows.len() == before { "No threshold" } else { "No other threshold" };
    report.notes.push(format!("{which} lies between {} = {low} and {high}.", parameter.name()));
}

fn add_passing(report: &mut Report, summary: &Record, settings: &OverlapSpec) {
    let (measured, predicted) = (summary.values("average/overlap_by_step"), summary.values("theory/overlap_by_step"));
    let Some(rank) = summary.get("average/overlap").map(|overlap| overlap.axes[0].len) else { return };
    let trace = |matrix: &[f64]| matrix.iter().step_by(rank + 1).sum::<f64>();
    let traces = |values: &[f64]| values.chunks(rank * rank).map(trace).collect::<Vec<_>>();
    let (measured, predicted) = (traces(measured), traces(predicted));
    if let (Some(&last), Some(&expected)) = (measured.last(), predicted.last()) {
        report.row("Tr Q, AMP and state evolution", last, f64::NAN, expected);
    }
    add_row(report, summary, "AMP steps", "steps", 0);
    let gap = measured.iter().zip(&predicted).map(|(a, b)| (a - b).abs()).fold(f64::NAN, f64::max);
    let aligned = summary.scalar("average/aligned") > 0.0;
    if settings.passing.damping.is_some_and(|damping| damping > 0.0) {
        report.notes.push("Damping slows the path, so state evolution predicts only where it ends.".into());
    } else if aligned && settings.model.model == ModelName::Committee {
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
    if settings.model.order > 2 && summary.values("average/replica_overlap").iter().all(|&entry| entry == 0.0) {
        report.notes.push(
            "A tensor of order 3 or more gives AMP nothing to start from: use --side or --start informed.".into(),
        );
    }
    let restless = 1.0 - summary.scalar("average/converged");
    if restless > 0.0 {
        report.notes.push(format!(
            "AMP was still moving at the last step in {:.0}% of the instances; raise --iterations or --damping to settle it.",
            100.0 * restless
        ));
    }
}

pub fn add(report: &mut Report, summary: &Record, settings: &OverlapSpec) {
    add_row(report, summary, "generalisation error", "generalisation_error", 0);
    match summary.get(AVAILABLE) {
        Some(available) if available.values == [1.0] => {
            add_branches(report, summary);
            add_thresholds(report, summary, settings);
            let symmetric = matches!(
                settings.model.model,
                ModelName::Spiked | ModelName::Asymmetric | ModelName::Generative | ModelName::Committee
            );
            let sampled = !settings.sampling.theory_only && settings.method != Some(Method::Amp);
            if symmetric && sampled && summary.values("average/lambda").iter().all(|&entry| entry == 0.0) {
                report.notes.push(
                    "The prediction is the limit of a vanishing side channel. With none, ⟨Q⟩ also averages over any \
                     symmetric copies of the signal; the matrix-MMSE does not."
                        .into(),
                );
            }
        }
        Some(reason) if settings.sampling.theory_only || settings.theory.thresholds.is_some() => {
            report.warnings.push(format!("there is no prediction: {}", reason.description));
        }
        Some(reason) => report.notes.push(format!("There is no prediction: {}.", reason.description)),
        None => {}
    }
    if settings.method == Some(Method::Amp) {
        add_passing(report, summary, settings);
    }
}
