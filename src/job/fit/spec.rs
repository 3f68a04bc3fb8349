//! The settings of `fit`.

use crate::error::{Error, Result, require};
use crate::input::Labels;
use crate::job::overlap::law_settings::{ChannelChoice, LawSettings, PriorChoice, table_prior};
use crate::model::prior::{GAUSS_BERNOULLI, ScalarPrior};
use crate::model::{Channel, ChannelParameters};
use crate::runner::IdleSetting;
use crate::setting::{Input, InputFile, NameOrFile, settings};
use std::sync::Arc;

/// They are learned.
pub const FIRST_PARAMETERS: ChannelParameters = ChannelParameters { snr: 1.0, noise: 0.0 };

settings! {
    pub struct FitSpec {
        /// The table of the features, with one row for each observation
        pub design: Option<InputFile> as "FILE[:/DATASET]",
        /// Which labels the text file of --design has [default: told from the file]
        pub design_labels: Option<Labels>,
        /// The responses or the classes, as one column of numbers
        pub observations: Option<InputFile> as "FILE[:/DATASET]",
        /// Which labels the text file of --observations has [default: told from the file]
        pub observations_labels: Option<Labels>,
        /// New rows with the same columns as --design, whose responses are predicted
        pub predict: Option<InputFile> as "FILE[:/DATASET]",
        /// Which labels the text file of --predict has [default: told from the file]
        pub predict_labels: Option<Labels>,
        /// The law of a response given its row: linear, probit, logistic, poisson, relu, or a formula in x
        /// [default: linear, or probit for two labels]
        pub channel: Option<ChannelChoice>,
        /// The prior of the standardised coefficients, by name or as a FILE whose lines hold an atom and its weight; its
        /// scale and its weights are learned
        pub prior: PriorChoice as "NAME|FILE" = NameOrFile::Name(GAUSS_BERNOULLI),
        /// Which labels the text file of --prior has [default: told from the file]
        pub prior_labels: Option<Labels>,
        /// The most steps of VAMP
        pub iterations: usize as "T" = 5000,
        /// Stop once an undamped step changes the coefficients by less than this share; if given, a fit that never gets
        /// there fails [default: 1e-6]
        pub tolerance: Option<f64>,
        /// The share of the old fields that a step keeps [default: it adapts by itself]
        pub damping: Option<f64> as "SHARE",
        #[serde(flatten)]
        pub laws: LawSettings,
    }
}

impl FitSpec {
    pub fn files(&self) -> Vec<Input> {
        let tables = [("design", &self.design), ("observations", &self.observations), ("predict", &self.predict)];
        let files = tables.map(|(key, file)| (key, file.as_ref())).into_iter().chain([("prior", self.prior.file())]);
        files.filter_map(|(key, file)| Some(Input::new(key, file?))).collect()
    }

    pub fn idle(&self) -> Vec<IdleSetting> {
        let mut idle = LawSettings::idle_settings(std::slice::from_ref(&self.prior), self.channel.as_slice());
        idle.extend(IdleSetting::unless(self.predict.is_some(), &["predict-labels"], "--predict"));
        idle
    }

    /// `None` if the observations are to tell.
    pub fn named_channel(&self) -> Result<Option<Channel>> {
        let Some(choice) = &self.channel else { return Ok(None) };
        let channel = self.laws.channel(choice, FIRST_PARAMETERS)?;
        channel.check_range(1.0).map_err(|reason| Error::input(reason).at("--channel"))?;
        require!(
            !(channel.properties().even || channel.properties().pooled),
            "fit cannot take --channel {choice}, under which the data do not tell the coefficients' sign; use overlap --instance"
        );
        Ok(Some(channel))
    }

    /// With this first `density`, if it has one.
    pub fn prior(&self, density: f64) -> Result<Arc<dyn ScalarPrior>> {
        let prior = match &self.prior {
            NameOrFile::Name(named) => self.laws.named_prior(*named, 1, density)?,
            NameOrFile::File(file) => table_prior(file, self.prior_labels)?,
        };
        let scalar = prior.law.scalar().filter(|scalar| scalar.mean_square() > 0.0);
        scalar.ok_or_else(|| Error::input("the prior of fit must be a law of one number, which is not always 0"))
    }
}
