//! Stores the replica-symmetric prediction of a run.

use super::quantities::axes::of_factor;
use super::quantities::theory::{
    AVAILABLE, BRANCH, BRANCH_BLOCK, DIAGNOSTICS, FREE_ENERGY, OPTIMAL_BLOCK, OVERLAP_BY_STEP, on_branch,
};
use super::spec::{Method, OverlapSpec};
use crate::bayes::lambda_rule::LambdaRule;
use crate::bayes::prediction::{PredictedBranch, Prediction, predict};
use crate::bayes::replica::branches::STARTS;
use crate::error::Result;
use crate::model::planted::Model;
use crate::quantity::{Quantity, Record};

/// The record of a run without a prediction.
pub fn unavailable(reason: String) -> Record {
    let mut record = Record::default();
    record.store(&AVAILABLE.described(reason), &false);
    record
}

/// Stores each quantity of a branch as its `variant`.
fn branch_record(branch: &PredictedBranch, variant: impl Fn(&Quantity) -> Quantity) -> Record {
    let mut record = BRANCH.record_as(branch, &variant);
    for (factor, block) in branch.blocks.iter().enumerate() {
        record.merge(BRANCH_BLOCK.record_as(block, |quantity| of_factor(&variant(quantity), factor)));
    }
    record
}

fn prediction_record(prediction: &Prediction, rule: &LambdaRule) -> Record {
    let averaged = if rule.nodes.is_empty() { "" } else { ", averaged over λ" };
    let qualified =
        |quantity: &Quantity, place: &str| quantity.described(format!("{}{place}{averaged}", quantity.description));
    let optimal = |quantity: &Quantity| qualified(quantity, " on the optimal branch");
    let mut record = DIAGNOSTICS.record(&prediction.diagnostics);
    record.store(&AVAILABLE, &true);
    record.store(&optimal(&FREE_ENERGY), &prediction.free_energy);
    record.merge(branch_record(&prediction.optimal, optimal));
    for (factor, block) in prediction.optimal.blocks.iter().enumerate() {
        record.merge(OPTIMAL_BLOCK.record_as(block, |quantity| of_factor(&optimal(quantity), factor)));
    }
    for (start, branch) in STARTS.iter().zip(&prediction.branches) {
        let place = format!(" on the {start} branch");
        record.merge(branch_record(branch, |quantity| qualified(&on_branch(quantity, start), &place)));
    }
    for (factor, overlaps) in prediction.overlaps_by_step.iter().enumerate() {
        record.store(&of_factor(&qualified(&OVERLAP_BY_STEP, ""), factor), overlaps);
    }
    record
}

/// The `theory/` arrays, with the thresholds if they are asked for. A model out of reach is no error. Not collective.
pub fn record(spec: &OverlapSpec, model: &Model, rule: &LambdaRule, n: usize) -> Result<Record> {
    let amp = (spec.method == Some(Method::Amp)).then(|| spec.amp.plan(model, rule.has_side_channel())).transpose()?;
    let record = predict(model, rule, &spec.subset, amp).and_then(|prediction| {
        let mut record = prediction_record(&prediction, rule);
        if let Some(search) = spec.theory.search() {
            record.merge(search.run(&spec.model, n)?);
        }
        Ok(record)
    });
    Ok(record.unwrap_or_else(unavailable))
}
