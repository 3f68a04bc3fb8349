//! `--thresholds`: the search for phase transitions along one parameter of the model.

use super::model_settings::ModelSettings;
use super::quantities::theory::THRESHOLDS;
use crate::bayes::lambda_rule::LambdaRule;
use crate::bayes::prediction;
use crate::bayes::replica::thresholds::locate;
use crate::error::{Result, require};
use crate::model::planted::Model;
use crate::model::side::SideChannel;
use crate::quantity::Record;
use crate::setting::{Choice, choices, settings};

choices! {
    pub enum Parameter {
        Snr = "snr",
        /// The last value of --alpha
        Alpha = "alpha",
        /// The last value of --noise
        Noise = "noise",
        Density = "density",
        Side = "side",
    }
}

settings! {
    pub struct TheorySettings under "Replica theory" {
        /// Locate the phase transitions along this parameter
        pub thresholds: Option<Parameter> as "PARAMETER",
        /// The range to search [default: 0,16 for snr, 0.01,4 for alpha and noise, 0.01,1 for density, 0,1 for side]
        between: Vec<f64> as "LOW,HIGH",
        /// Leave out the prediction
        pub no_theory: bool,
    }
}

pub struct Search {
    pub parameter: Parameter,
    pub low: f64,
    pub high: f64,
}

impl Parameter {
    /// The model and the side channel of `settings`, with this parameter at `value`.
    fn model_at(self, settings: &ModelSettings, value: f64) -> Result<(Model, SideChannel)> {
        let mut settings = settings.clone();
        let set_last = |values: &mut Vec<f64>| {
            values.pop();
            values.push(value);
        };
        match self {
            Self::Snr => settings.snr = value,
            Self::Alpha => set_last(&mut settings.alpha),
            Self::Noise => set_last(&mut settings.noise),
            Self::Density => settings.density = value,
            Self::Side => settings.side = value,
        }
        let model = settings.model()?;
        let side = settings.side(model.components())?;
        Ok((model, side))
    }
}

impl TheorySettings {
    pub fn search(&self) -> Option<Search> {
        let parameter = self.thresholds?;
        let (low, high) = match (&self.between[..], parameter) {
            (&[low, high], _) => (low, high),
            (_, Parameter::Snr) => (0.0, 16.0),
            (_, Parameter::Alpha | Parameter::Noise) => (0.01, 4.0),
            (_, Parameter::Density) => (0.01, 1.0),
            (_, Parameter::Side) => (0.0, 1.0),
        };
        Some(Search { parameter, low, high })
    }

    pub fn check(&self, settings: &ModelSettings, theory_only: bool) -> Result<()> {
        let wanted = theory_only || self.thresholds.is_some();
        require!(!(self.no_theory && wanted), "--no-theory goes with neither --theory-only nor --thresholds");
        require!(self.between.is_empty() || self.thresholds.is_some(), "--between needs --thresholds");
        let Some(Search { parameter, low, high }) = self.search() else { return Ok(()) };
        require!(matches!(self.between.len(), 0 | 2) && low < high, "--between takes two values, the lower one first");
        let name = parameter.name();
        let place = format!("--thresholds {name} between {low} and {high}");
        let end = |value: f64| parameter.model_at(settings, value).map_err(|error| error.at(&place));
        require!(end(low)? != end(high)?, "--thresholds {name}: this model does not depend on --{name}");
        Ok(())
    }
}

impl Search {
    /// The thresholds at size `n`, or the reason why the theory cannot give them.
    pub fn run(&self, settings: &ModelSettings, n: usize) -> std::result::Result<Record, String> {
        let thresholds = locate(self.low, self.high, |value| {
            let (model, side) = self.parameter.model_at(settings, value).map_err(|error| error.to_string())?;
            prediction::phase(&model, &LambdaRule::new(&model, &side, n))
        })?;
        let name = self.parameter.name();
        Ok(THRESHOLDS
            .record_as(&thresholds, |quantity| quantity.described(format!("the {name} {}", quantity.description))))
    }
}
