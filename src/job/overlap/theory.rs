//! The replica-symmetric prediction of a run: its checks, its cost and its arrays.

use super::matrices::Matrices;
use super::passing;
use super::quantities::*;
use super::spec::{OverlapSpec, TheorySettings};
use super::threshold_search::ThresholdSearch;
use crate::bayes::lambda_rule::LambdaRule;
use crate::bayes::message_passing::AmpPlan;
use crate::bayes::prediction::{self, PredictedBranch, Prediction};
use crate::bayes::replica::branches::{AmpStart, STARTS, SYMMETRIC};
use crate::bayes::vamp::evolution::error_at_double_degree;
use crate::error::{Result, require};
use crate::model::noise::NoiseSpectrum;
use crate::model::{Model, SideChannel, Structure};
use crate::quantity::{Quantity, Record};

pub fn check(spec: &OverlapSpec) -> Result<()> {
    let TheorySettings { thresholds, no_theory, .. } = &spec.theory;
    let wanted = spec.sampling.theory_only || thresholds.is_some();
    require!(!(*no_theory && wanted), "--no-theory goes with neither --theory-only nor --thresholds");
    ThresholdSearch::of(spec, &Matrices::Plain).map_or(Ok(()), |search| search.check())
}

/// An estimate of the work of [`record`]. A model out of reach takes none.
pub fn flops(spec: &OverlapSpec, model: &Model, side: &SideChannel, n: usize) -> f64 {
    if spec.theory.no_theory || !spec.is_matched() {
        return 0.0;
    }
    let Ok(prediction) = prediction::flops(model, &LambdaRule::new(model, side, n)) else { return 0.0 };
    prediction + ThresholdSearch::of(spec, &Matrices::Plain).and_then(|search| search.flops(n).ok()).unwrap_or(0.0)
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

/// What is known of a spiked matrix with this `noise`, beside the branches. `plan` is OAMP's, if it runs.
fn spike_record(model: &Model, noise: &NoiseSpectrum, lambda: f64, plan: Option<AmpPlan>) -> Result<Record> {
    let (outlier, mut record) = (noise.outlier(model.spike_strength()), Record::default());
    let least_spike = noise.law.stieltjes_at_edge().recip();
    record.store(&PREDICTED_OUTLIER, &outlier.eigenvalue);
    record.store(&PREDICTED_PCA_OVERLAP, &outlier.overlap);
    record.store(&PCA_THRESHOLD, &(least_spike / model.priors[0].second_moment()[[0, 0]]).powi(2));
    record.store(&EXACT_DENOISER, &noise.has_exact_denoiser());
    let start = plan.map_or(AmpStart::Prior, |plan| plan.start);
    record.store(&MMSE_DOUBLE_DEGREE, &error_at_double_degree(model, noise, lambda, start)?);
    Ok(record)
}

/// The `theory/` arrays, with the thresholds if they are asked for. A model out of reach is no error. Not collective.
pub fn record(spec: &OverlapSpec, model: &Model, matrices: &Matrices, rule: &LambdaRule, n: usize) -> Result<Record> {
    let model = &matrices.model_for_theory(model);
    // AMP's state evolution is that of independent entries.
    let has_path = spec.is_vamp() || (spec.passes_messages() && model.structure.is_none());
    let plan = has_path.then(|| passing::plan(spec, model, rule.has_side_channel())).transpose()?;
    let mut record = match &model.structure {
        Some(Structure::Noise(noise)) => spike_record(model, noise, rule.centre[0][[0, 0]], plan)?,
        _ => Record::default(),
    };
    let prediction = match prediction::predict(model, rule, &spec.subset, plan) {
        Err(error) if !error.is_stop() => {
            record.merge(unavailable(error.to_string()));
            return Ok(record);
        }
        prediction => prediction?,
    };
    record.merge(prediction_record(&prediction, rule));
    if let Some(overlaps) = prediction.overlaps_by_step.first().filter(|_| spec.is_vamp()) {
        let errors = (model.priors[0].second_moment()[[0, 0]] - overlaps).mapv(|error| error.max(0.0));
        record.store(&PREDICTED_MMSE_BY_STEP, &errors.flatten().to_vec());
    }
    if let Some(search) = ThresholdSearch::of(spec, matrices) {
        record.merge(search.record(n)?);
    }
    Ok(record)
}

/// The least error that state evolution resolves, relative to the signal.
pub const LEAST_SHARE: f64 = 1e-11;

/// The noise over the signal, if that noise alone blurs the observations.
pub fn noise_share(model: &Model) -> Option<f64> {
    let (properties, moment) = (model.output()?.channel.properties(), model.priors[0].second_moment()[[0, 0]]);
    let share = properties.parameters.noise / (properties.parameters.snr * moment);
    (!properties.discrete && !properties.random).then_some(share)
}

/// A warning if a layer's noise is not 0, but too small to be resolved.
pub fn unresolved_noise(spec: &OverlapSpec, model: &Model) -> Option<String> {
    let share = noise_share(model)?;
    let is_unresolved = !spec.theory.no_theory && share > 0.0 && share < LEAST_SHARE;
    is_unresolved.then(|| {
        format!("the noise is below {LEAST_SHARE:e} of the signal, where the predicted error and information lose their digits")
    })
}
