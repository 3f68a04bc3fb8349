//! The settings of `overlap`, which flags, TOML and a file's `config` fill.

use super::amp::AmpSettings;
use super::model_settings::{ModelName, ModelSettings};
use super::posterior::ChainSettings;
use super::thresholds::TheorySettings;
use crate::error::Result;
use crate::model::planted::Model;
use crate::runner::job::Sampling;
use crate::setting::{InputFile, choices, settings};

choices! {
    pub enum Method {
        /// Sum over all states, up to 2^32 of them
        Exact = "exact",
        /// Sample independent replicas
        Mcmc = "mcmc",
        /// Pass messages, which gives the posterior mean at large n outside hard phases
        Amp = "amp",
    }
}

settings! {
    pub struct OverlapSpec {
        #[serde(flatten)]
        pub sampling: Sampling,
        /// How the posterior is computed
        pub method: Option<Method>,
        /// The snr that the posterior assumes, if it is not that of the data
        pub student_snr: Option<f64> as "SNR",
        /// The columns, from 0, whose sum has its MMSE measured [default: all]
        pub subset: Vec<usize> as "K,…",
        /// Posterior draws of Q that are stored per instance, for its histogram
        pub draws: usize = 8,
        /// Store each instance's data, and its posterior mean
        pub save_instance: bool,
        /// Read the instances from a file in the layout of --save-instance; the signal may be missing
        pub instance: Option<InputFile> as "FILE",
        #[serde(flatten)]
        pub model: ModelSettings,
        #[serde(flatten)]
        pub chains: ChainSettings,
        #[serde(flatten)]
        pub amp: AmpSettings,
        #[serde(flatten)]
        pub theory: TheorySettings,
    }
}

impl OverlapSpec {
    /// The model that the posterior assumes.
    pub fn student(&self) -> Result<Model> {
        let settings = ModelSettings { snr: self.student_snr.unwrap_or(self.model.snr), ..self.model.clone() };
        settings.model().map_err(|error| error.at("--student-snr"))
    }

    /// Whether the posterior assumes the model of the data.
    pub fn is_matched(&self) -> bool {
        self.student_snr.is_none_or(|snr| snr == self.model.snr)
    }

    /// Whether instances are read or saved. Their posterior means are then stored too.
    pub fn has_instance_file(&self) -> bool {
        self.save_instance || self.instance.is_some()
    }

    /// The number of studied blocks: the factors of a non-symmetric tensor, or else one.
    pub fn factors(&self) -> usize {
        if self.model.model == ModelName::Asymmetric { self.model.order } else { 1 }
    }
}
