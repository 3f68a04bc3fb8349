//! The settings of `overlap`, which flags, TOML and a file's `config` fill. Those of the model have their own file.

use super::design_settings::DesignSettings;
use super::labels::LabelCoding;
use super::model_settings::{ModelName, ModelSettings};
use super::noise_settings::NoiseSettings;
use crate::bayes::replica::branches::AmpStart;
use crate::bayes::vamp::learning::Learned;
use crate::error::Result;
use crate::model::Model;
use crate::runner::Sampling;
use crate::setting::{InputFile, choices, settings};

choices! {
    pub enum Method {
        /// Sum over all states, up to 2^32 of them
        Exact = "exact",
        /// Sample independent replicas
        Mcmc = "mcmc",
        /// Pass messages, which gives the posterior mean at large n outside hard phases
        Amp = "amp",
        /// The same for structured matrices and real data: vector AMP, or orthogonal AMP for a spiked matrix
        Vamp = "vamp",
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
        /// Store the posterior mean alone; under vamp, with each site's variance and inclusion probability
        pub save_estimate: bool,
        /// Read the instances from a file with the arrays of --save-instance; the signal may be missing
        pub instance: Option<InputFile> as "FILE",
        /// How the labels of --instance are coded [default: binary if they are all 0 or 1]
        pub labels: Option<LabelCoding> as "CODING",
        #[serde(flatten)]
        pub model: ModelSettings,
        #[serde(flatten)]
        pub design: DesignSettings,
        #[serde(flatten)]
        pub noise: NoiseSettings,
        #[serde(flatten)]
        pub chains: ChainSettings,
        #[serde(flatten)]
        pub amp: AmpSettings,
        #[serde(flatten)]
        pub theory: TheorySettings,
    }
}

settings! {
    pub struct ChainSettings under "Markov chains (--method mcmc)" {
        /// Independent chains; every second one starts at the signal
        pub replicas: usize as "R" = 4,
        /// Measured sweeps, after half as many of burn-in [default: 2000, and up to 32000 until mixed]
        pub sweeps: Option<usize>,
        /// Rungs of parallel tempering; 1 turns it off [default: chosen from the size, where chains need them to mix]
        pub temperatures: Option<usize>,
        /// Measure the free energy, with and without the side channel, by thermodynamic integration
        pub free_energy: bool,
    }
}

settings! {
    pub struct AmpSettings under "Message passing (--method amp or vamp)" {
        /// The most steps [default: 200]
        pub iterations: Option<usize> as "T",
        /// Stop once an undamped step changes the estimate by less than this, relative to the signal; if given, a
        /// sample that never gets there fails [default: 1e-6]
        pub tolerance: Option<f64>,
        /// The share of the old fields that a step keeps [default: 0; under vamp it adapts by itself]
        pub damping: Option<f64> as "SHARE",
        /// The first estimate [default: spectral for a matrix or an even channel without a side channel, else prior]
        pub start: Option<AmpStart>,
        /// Under vamp: the parameters to learn from the data, starting from their flags
        pub learn: Vec<Learned> as "PARAMETER,…",
    }
}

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
        /// The range to search [default: 0,1e9, or 0,1 for density]
        pub between: Vec<f64> as "LOW,HIGH",
        /// Leave out the prediction
        pub no_theory: bool,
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
        self.reads_own_spike() || self.student_snr.is_none_or(|snr| snr == self.model.snr)
    }

    /// Whether OAMP runs on a user's matrix, whose top eigenvalue gives the snr.
    pub fn reads_own_spike(&self) -> bool {
        self.is_vamp() && self.instance.is_some() && self.model.model == ModelName::Spiked
    }

    /// Whether anything takes more of a stored design than its entries.
    pub fn needs_design_spectrum(&self) -> bool {
        self.is_vamp() || !self.theory.no_theory
    }

    /// Whether the flags ask for one, be it only in the search for thresholds.
    pub fn has_side_channel(&self) -> bool {
        self.model.side != 0.0 || self.theory.thresholds == Some(Parameter::Side)
    }

    /// Whether instances are read or saved.
    pub fn has_instance_file(&self) -> bool {
        self.save_instance || self.instance.is_some()
    }

    pub fn stores_estimate(&self) -> bool {
        self.save_estimate || self.has_instance_file()
    }

    pub fn is_vamp(&self) -> bool {
        self.method == Some(Method::Vamp)
    }

    pub fn passes_messages(&self) -> bool {
        matches!(self.method, Some(Method::Amp | Method::Vamp))
    }

    /// What the report calls the message passing.
    pub fn algorithm(&self) -> &'static str {
        match (self.is_vamp(), self.model.model) {
            (true, ModelName::Spiked) => "OAMP",
            (true, _) => "VAMP",
            (false, _) => "AMP",
        }
    }

    /// Whether [`DesignSettings`] choose θ.
    pub fn chooses_design(&self) -> bool {
        self.model.is_regression() && self.instance.is_none()
    }

    /// Whether the noise is a J of [`NoiseSettings`].
    pub fn chooses_noise(&self) -> bool {
        self.model.model == ModelName::Spiked
            && self.instance.is_none()
            && (self.is_vamp() || self.noise.is_structured())
    }

    /// Whether the matrix is the user's.
    pub fn has_own_matrix(&self) -> bool {
        self.instance.is_some()
            || (self.chooses_design() && self.design.file().is_some())
            || (self.chooses_noise() && self.noise.matrix.is_some())
    }

    /// How many samples the file of `--instance` must hold.
    pub fn samples_needed(&self) -> Result<usize> {
        Ok(Sampling { theory_only: false, ..self.sampling.clone() }.numbers()?.end())
    }

    /// The number of studied blocks: the factors of a non-symmetric tensor, or else one.
    pub fn factors(&self) -> usize {
        if self.model.model == ModelName::Asymmetric { self.model.order } else { 1 }
    }

    /// What starts the labels of a studied block's rows in a report.
    pub fn factor_prefix(&self, factor: usize) -> String {
        if self.factors() > 1 { format!("factor {}: ", factor + 1) } else { String::new() }
    }
}
