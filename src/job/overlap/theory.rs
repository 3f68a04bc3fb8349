//! The replica-symmetric prediction of a run, and `--thresholds`: its phase transitions along one parameter.

use super::amp;
use super::model_settings::ModelSettings;
use super::quantities::*;
use super::spec::{Method, OverlapSpec, Parameter, TheorySettings};
use crate::bayes::lambda_rule::LambdaRule;
use crate::bayes::prediction::{self, PredictedBranch, Prediction};
use crate::bayes::replica::branches::STARTS;
use crate::bayes::replica::thresholds::locate;
use crate::error::{Result, require};
use crate::model::{Model, SideChannel};
use crate::quantity::{Quantity, Record};
use crate::setting::Choice;

/// Where thresholds are looked for.
pub struct Search {
    pub parameter: Parameter,
    pub low: f64,
    pub high: f64,
}

impl Search {
    pub fn of(settings: &TheorySettings) -> Option<Self> {
        let parameter = settings.thresholds?;
        let (low, high) = match (&settings.between[..], parameter) {
            (&[low, high], _) => (low, high),
            (_, Parameter::Snr) => (0.0, 16.0),
            (_, Parameter::Alpha | Parameter::Noise) => (0.01, 4.0),
            (_, Parameter::Density) => (0.01, 1.0),
            (_, Parameter::Side) => (0.0, 1.0),
        };
        Some(Self { parameter, low, high })
    }

    /// The model and the side channel of `settings`, with the parameter at `value`.
    fn model_at(&self, settings: &ModelSettings, value: f64) -> Result<(Model, SideChannel)> {
        let mut settings = settings.clone();
        let with_last = |values: &[f64]| [&values[..values.len().saturating_sub(1)], &[value]].concat();
        match self.parameter {
            Parameter::Snr => settings.snr = value,
            Parameter::Alpha => settings.alpha = with_last(&settings.alpha),
            Parameter::Noise => settings.noise = with_last(&settings.noise),
            Parameter::Density => settings.density = value,
            Parameter::Side => settings.side = value,
        }
        let model = settings.model()?;
        let side = settings.side(model.components())?;
        Ok((model, side))
    }
}

pub fn check(spec: &OverlapSpec) -> Result<()> {
    let TheorySettings { thresholds, between, no_theory } = &spec.theory;
    let wanted = spec.sampling.theory_only || thresholds.is_some();
    require!(!(*no_theory && wanted), "--no-theory goes with neither --theory-only nor --thresholds");
    let Some(search @ Search { parameter, low, high }) = Search::of(&spec.theory) else { return Ok(()) };
    require!(matches!(between.len(), 0 | 2) && low < high, "--between takes two values, the lower one first");
    let name = parameter.name();
    let place = format!("--thresholds {name} between {low} and {high}");
    let end = |value: f64| search.model_at(&spec.model, value).map_err(|error| error.at(&place));
    require!(end(low)? != end(high)?, "--thresholds {name}: this model does not depend on --{name}");
    Ok(())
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
    for (start, branch) in STARTS.iter().zip(&prediction.branches) {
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
    let record = prediction::predict(model, rule, &spec.subset, plan.transpose()?).and_then(|prediction| {
        let mut record = prediction_record(&prediction, rule);
        if let Some(search) = Search::of(&spec.theory) {
            let thresholds = locate(search.low, search.high, |value| {
                let (model, side) = search.model_at(&spec.model, value).map_err(|error| error.to_string())?;
                prediction::phase(&model, &LambdaRule::new(&model, &side, n))
            })?;
            let name = search.parameter.name();
            let named = |threshold: &Quantity| threshold.described(format!("the {name} {}", threshold.description));
            record.merge(THRESHOLDS.record_as(&thresholds, named));
        }
        Ok(record)
    });
    Ok(record.unwrap_or_else(unavailable))
}
