//! `--thresholds`: the phase transitions along one parameter.

use super::law_settings::LARGEST;
use super::matrices::Matrices;
use super::quantities::*;
use super::spec::{OverlapSpec, Parameter};
use crate::bayes::lambda_rule::LambdaRule;
use crate::bayes::replica::branches::ReplicaProblem;
use crate::bayes::replica::thresholds::{Phase, Search, SearchResult, TYPICAL_POINTS};
use crate::error::{Result, require};
use crate::model::{Model, SideChannel};
use crate::quantity::{Quantity, Record};
use crate::setting::Choice;

/// The search is geometric, so a range from 0 starts here. Leaving 0 itself, where the data or the noise vanish, is
/// no transition.
const LEAST: f64 = LARGEST.recip();

/// Where thresholds are looked for.
pub struct ThresholdSearch<'a> {
    spec: &'a OverlapSpec,
    matrices: &'a Matrices,
    parameter: Parameter,
    low: f64,
    high: f64,
}

impl<'a> ThresholdSearch<'a> {
    pub fn of(spec: &'a OverlapSpec, matrices: &'a Matrices) -> Option<Self> {
        let parameter = spec.theory.thresholds?;
        let (low, high) = match (&spec.theory.between[..], parameter) {
            (&[low, high], _) => (low, high),
            (_, Parameter::Density) => (0.0, 1.0),
            _ => (0.0, LARGEST),
        };
        let low = if low == 0.0 { LEAST.min(high / 2.0) } else { low };
        Some(Self { spec, matrices, parameter, low, high })
    }

    /// The model and the side channel, with the parameter at `value`.
    fn model_at(&self, value: f64) -> Result<(Model, SideChannel)> {
        let mut settings = self.spec.model.clone();
        let with_last = |values: &[f64]| [&values[..values.len().saturating_sub(1)], &[value]].concat();
        match self.parameter {
            Parameter::Snr => settings.snr = value,
            Parameter::Alpha => settings.alpha = with_last(&settings.alpha),
            Parameter::Noise => settings.noise = with_last(&settings.noise),
            Parameter::Density => settings.density = value,
            Parameter::Side => settings.side = value,
        }
        let model = self.matrices.model_for_theory(&settings.model()?);
        let side = settings.side(model.components())?;
        Ok((model, side))
    }

    /// A random λ is taken at the centre of D_K.
    fn problem_at(&self, value: f64, n: usize) -> Result<(Model, ReplicaProblem)> {
        let (model, side) = self.model_at(value)?;
        let problem = ReplicaProblem::new(&model, &LambdaRule::new(&model, &side, n).centre)?;
        Ok((model, problem))
    }

    pub fn check(&self) -> Result<()> {
        let Self { low, high, .. } = *self;
        let is_range = matches!(self.spec.theory.between.len(), 0 | 2) && low < high;
        require!(is_range, "--between takes two values, the lower one first");
        let name = self.parameter.name();
        let place = format!("--thresholds {name} between {low} and {high}");
        let end = |value: f64| self.model_at(value).map_err(|error| error.at(&place));
        require!(end(low)? != end(high)?, "--thresholds {name}: this model does not depend on --{name}");
        Ok(())
    }

    /// An estimate of the work.
    pub fn flops(&self, n: usize) -> Result<f64> {
        Ok(TYPICAL_POINTS as f64 * self.problem_at(self.low, n)?.1.flops()?)
    }

    fn run(&self, n: usize) -> Result<SearchResult> {
        let phase_at = |value: f64, variant: usize| {
            let (model, problem) = self.problem_at(value, n)?;
            Ok(Phase::new(&model, problem.branches(variant)?))
        };
        let other_variants = self.problem_at(self.low, n)?.1.other_variants();
        Search { range: self.low..=self.high, other_variants, phase_at }.run()
    }

    /// The `theory/` arrays of the search. It fails only if it is asked to stop.
    pub fn record(&self, n: usize) -> Result<Record> {
        let SearchResult { thresholds, doubt } = match self.run(n) {
            Err(error) if !error.is_stop() => SearchResult::failed(error.to_string()),
            result => result?,
        };
        let name = self.parameter.name();
        let named = |threshold: &Quantity| threshold.described(format!("the {name} {}", threshold.description));
        let mut record = THRESHOLDS.record_as(&thresholds.map(|threshold| threshold.value), named);
        record.merge(THRESHOLDS.record_as(&thresholds.map(|threshold| threshold.error), error_of));
        record.store(&SEARCHED_FROM, &self.low);
        record.store(&SEARCHED_TO, &self.high);
        let settled = doubt.is_none();
        record.store(&doubt.map_or(SEARCH_SETTLED.clone(), |doubt| SEARCH_SETTLED.described(doubt)), &settled);
        Ok(record)
    }
}
