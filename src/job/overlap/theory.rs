//! The replica-symmetric prediction of a run: its checks, its cost and its arrays.

use super::amp;
use super::quantities::*;
use super::spec::{Method, OverlapSpec, TheorySettings};
use super::threshold_search::ThresholdSearch;
use crate::bayes::lambda_rule::LambdaRule;
use crate::bayes::prediction::{self, PredictedBranch, Prediction};
use crate::bayes::replica::branches::{STARTS, SYMMETRIC};
use crate::error::{Result, require};
use crate::model::{Model, SideChannel};
use crate::quantity::{Quantity, Record};

pub fn check(spec: &OverlapSpec) -> Result<()> {
    let TheorySettings { thresholds, no_theory, .. } = &spec.theory;
    let wanted = spec.sampling.theory_only || thresholds.is_some();
    require!(!(*no_theory && wanted), "--no-theory goes with neither --theory-only nor --thresholds");
    ThresholdSearch::of(spec).map_or(Ok(()), |search| search.check())
}

/// An estimate of the work of [`record`]. A model out of reach takes none.
pub fn flops(spec: &OverlapSpec, model: &Model, side: &SideChannel, n: usize) -> f64 {
    if spec.theory.no_theory || !spec.is_matched() {
        return 0.0;
    }
    let Ok(prediction) = prediction::flops(model, &LambdaRule::new(model, side, n)) else { return 0.0 };
    prediction + ThresholdSearch::of(spec).and_then(|search| search.flops(n).ok()).unwrap_or(0.0)
}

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
    let mut record = branch_record(&prediction.optimal, optimal);
    record.merge(DIAGNOSTICS.record(prediction));
    record.store(&AVAILABLE, &true);
    record.store(&optimal(&PREDICTED_FREE_ENERGY), &prediction.free_energy);
    for (factor, block) in prediction.optimal.blocks.iter().enumerate() {
        record.merge(OPTIMAL_BLOCK.record_as(block, |quantity| of_factor(&optimal(quantity), factor)));
    }
    for (start, branch) in STARTS.iter().zip(&prediction.branches).chain([(&SYMMETRIC, &prediction.symmetric)]) {
        let place = format!(" on the {start} branch");
        record.merge(branch_record(branch, |quantity| qualified(&on_branch(quantity, start), &place)));
    }
    for (factor, overlaps) in prediction.overlaps_by_step.iter().enumerate() {
        record.store(&of_factor(&qualified(&PREDICTED_OVERLAP_BY_STEP, ""), factor), overlaps);
    }
    record
}

/// The `theory/` arrays, with the thresholds if they are asked for. A model out of reach is no error. Not collective.
pub fn record(spec: &OverlapSpec, model: &Model, rule: &LambdaRule, n: usize) -> Result<Record> {
    let plan = (spec.method == Some(Method::Amp)).then(|| amp::plan(&spec.amp, model, rule.has_side_channel()));
    let mut record = match prediction::predict(model, rule, &spec.subset, plan.transpose()?) {
        Err(error) if !error.is_stop() => return Ok(unavailable(error.to_string())),
        prediction => prediction_record(&prediction?, rule),
    };
    if let Some(search) = ThresholdSearch::of(spec) {
        record.merge(search.record(n)?);
    }
    Ok(record)
}
