//! The settings that describe a planted model and its side channel.

use super::law_settings::{
    ChannelChoice, LARGEST, LEAST_NOISE, LawSettings, MOST_COMPONENTS, PriorChoice, one_each, prior_hints, table_prior,
    takes_density,
};
use crate::error::{Error, Result, require};
use crate::input::{Labels, read_table};
use crate::model::channel::{COMMITTEE, LINEAR, Moments, PROBIT};
use crate::model::prior::RADEMACHER;
use crate::model::{ChannelParameters, Layer, Model, NamedChannel, Observation, Prior, SideChannel, SideData};
use crate::runner::IdleSetting;
use crate::setting::{Input, InputFile, NameOrFile, NameOrFormula, choices, settings};
use crate::store::Remarks;
use ndarray::{Array2, ArrayView1};

const MOST_ORDER: usize = 12;
const MOST_LAYERS: usize = 64;
const SMALLEST: f64 = LARGEST.recip();

choices! {
    pub enum ModelName {
        /// A symmetric tensor; of order 2, the spiked Wigner model
        Spiked = "spiked",
        /// A non-symmetric tensor, with one factor per index
        Asymmetric = "asymmetric",
        /// y = √snr·θX + noise
        Linear = "linear",
        /// y = sign(√snr·θX + noise)
        Probit = "probit",
        /// y comes from v = √snr·θX + noise by any --channel
        Glm = "glm",
        /// y = sign Σₖ sign (θX)ₖ
        Committee = "committee",
        /// Generalised linear layers, of which the last is observed
        Multilayer = "multilayer",
        /// A spiked Wigner model whose signal comes out of such layers
        Generative = "generative",
    }
}

settings! {
    pub struct ModelSettings under "Model" {
        /// The planted model
        pub model: ModelName = ModelName::Spiked,
        /// The prior, by name or as a FILE whose lines hold an atom and
        /// its weight; repeat it to give each factor its own
        pub prior: Vec<PriorChoice> as "NAME|FILE" = vec![NameOrFile::Name(RADEMACHER)],
        /// Which labels the text file of --prior has [default: told from the file]
        pub prior_labels: Option<Labels>,
        /// The share ρ of non-zero coordinates under sparse and gauss-bernoulli
        pub density: f64 as "RHO" = 0.1,
        /// The number K of columns of the signal [default: 1, or that of the table or the instance]
        pub rank: Option<usize> as "K",
        /// The order of the tensor
        pub order: usize as "P" = 2,
        /// The signal-to-noise ratio: of the spike if there is one, else of every layer
        pub snr: f64 = 1.0,
        /// Rows of each layer per row of the input, or of each factor per n; for factors, a single value
        /// goes to all but the first [default: 1]
        pub alpha: Vec<f64> as "ALPHA,…",
        /// The variance Δ of each layer's noise [default: 1]
        pub noise: Vec<f64> as "DELTA,…",
        /// The channel of glm, or of each layer of multilayer and generative: a name, or a formula in x such as
        /// "tanh(x)" [default: probit]
        pub channel: Vec<ChannelChoice> as "CHANNEL,…",
        #[serde(flatten)]
        pub laws: LawSettings,
        /// The layer whose overlap is studied, from 0 for the input [default: the last hidden one]
        pub layer: Option<usize> as "L",
        /// The strength of the side channel: sₙ, or c in sₙ = c·n^(−γ)
        pub side: f64 as "S_N",
        /// γ in sₙ = c·n^(−γ)
        pub side_exponent: f64 as "GAMMA",
        /// The K×K entries of λ/sₙ, row by row [default: uniform on D_K, anew for every second instance]
        pub side_shape: Vec<f64> as "ENTRY,…",
    }
}

/// A coordinate of the atoms that looks like probabilities, if the weights in the table's last column do not.
fn misplaced_weights(table: &Array2<f64>) -> Option<usize> {
    // As for three times 0.33.
    const ROUNDING: f64 = 0.02;
    let are_probabilities =
        |column: ArrayView1<f64>| (column.sum() - 1.0).abs() <= ROUNDING && column.iter().all(|&value| value > 0.0);
    let last = table.ncols().checked_sub(1).filter(|&last| !are_probabilities(table.column(last)))?;
    (0..last).find(|&coordinate| are_probabilities(table.column(coordinate)))
}

/// Checks that a K×K matrix can be the λ of a side channel.
pub fn side_matrix(entries: &[f64], components: usize) -> Result<Array2<f64>> {
    let (found, needed) = (entries.len(), components * components);
    require!(found == needed, "there are {found} entries, and K = {components} needs {needed}");
    require!(entries.iter().all(|entry| entry.abs() <= LARGEST), "the entries must be finite and at most {LARGEST:e}");
    let matrix = Array2::from_shape_fn((components, components), |(k, l)| entries[k * components + l]);
    let size = entries.iter().fold(0.0, |most, entry| entry.abs().max(most));
    require!((&matrix - &matrix.t()).iter().all(|gap| gap.abs() <= 1e-12 * size), "the matrix is not symmetric");
    let squares: f64 = SideData::new(matrix.clone(), Vec::new()).roots.iter().map(|root| root * root).sum();
    require!(squares <= matrix.diag().sum() + 1e-12 * size * components as f64, "the matrix has a negative eigenvalue");
    Ok(matrix)
}

impl ModelSettings {
    pub fn check_ranges(&self) -> Result<()> {
        let Self { snr, density, order, .. } = *self;
        require!((0.0..=LARGEST).contains(&snr), "--snr must be between 0 and {LARGEST:e}, not {snr}");
        require!(density > 0.0 && density <= 1.0, "--density must be above 0 and at most 1, not {density}");
        require!((2..=MOST_ORDER).contains(&order), "--order must be between 2 and {MOST_ORDER}, not {order}");
        let components = self.rank.unwrap_or(1);
        require!((1..=MOST_COMPONENTS).contains(&components), "--rank must be between 1 and {MOST_COMPONENTS}");
        let moderate = |value: &f64| (SMALLEST..=LARGEST).contains(value);
        require!(self.alpha.iter().all(moderate), "--alpha must be between {SMALLEST:e} and {LARGEST:e}");
        let is_noise = |noise: &f64| *noise == 0.0 || (LEAST_NOISE..=LARGEST).contains(noise);
        require!(self.noise.iter().all(is_noise), "--noise must be 0, or between {LEAST_NOISE:e} and {LARGEST:e}");
        Ok(())
    }

    /// The density, if a prior depends on it.
    pub fn used_density(&self) -> Option<f64> {
        self.prior.iter().any(takes_density).then_some(self.density)
    }

    /// The values of `--channel`, if the model takes them.
    pub fn used_channels(&self) -> &[ChannelChoice] {
        if self.is_stacked() || self.model == ModelName::Glm { &self.channel } else { &[] }
    }

    /// Whether the observations of one layer on the signal are all the data.
    pub fn is_regression(&self) -> bool {
        matches!(self.model, ModelName::Linear | ModelName::Probit | ModelName::Glm)
    }

    /// Whether the data may be unable to tell the signal from a copy with other signs, or with its columns exchanged.
    pub fn has_symmetric_copies(&self) -> bool {
        let channel = |choice| self.laws.channel(choice, ChannelParameters { snr: self.snr, noise: 0.0 });
        matches!(self.model, ModelName::Spiked | ModelName::Asymmetric | ModelName::Generative | ModelName::Committee)
            || self.used_channels().last().is_some_and(|last| channel(last).is_ok_and(|last| last.properties().even))
    }

    fn is_stacked(&self) -> bool {
        matches!(self.model, ModelName::Multilayer | ModelName::Generative)
    }

    fn takes_order(&self) -> bool {
        matches!(self.model, ModelName::Spiked | ModelName::Asymmetric)
    }

    /// Those that [`Self::model`] passes over.
    pub fn idle_settings(&self) -> Vec<IdleSetting> {
        let is_committee = self.model == ModelName::Committee;
        // The committee's noise is 0, so to say so is no mistake.
        let takes_noise = if is_committee { self.noise.iter().all(|&noise| noise == 0.0) } else { !self.takes_order() };
        let groups = [
            LawSettings::idle_settings(&self.prior, self.used_channels()),
            IdleSetting::unless(self.takes_order(), &["order"], "--model spiked or asymmetric"),
            IdleSetting::unless(!is_committee, &["snr"], "a model with noise"),
            IdleSetting::unless(self.model != ModelName::Spiked, &["alpha"], "a model with layers or factors"),
            IdleSetting::unless(takes_noise, &["noise"], "a model with a linear or probit layer"),
            IdleSetting::unless(self.is_stacked(), &["layer"], "--model multilayer or generative"),
            IdleSetting::unless(
                !self.used_channels().is_empty(),
                &["channel"],
                "--model glm, multilayer or generative",
            ),
        ];
        groups.into_iter().flatten().collect()
    }

    fn prior_files(&self) -> impl Iterator<Item = &InputFile> {
        self.prior.iter().filter_map(NameOrFile::file)
    }

    /// How the priors' files were understood.
    pub fn prior_remarks(&self) -> Result<Remarks> {
        let mut remarks = Remarks::default();
        for InputFile(path) in self.prior_files() {
            let (table, account) = read_table(path, prior_hints(self.prior_labels))?;
            remarks.extend(account.into());
            remarks.warnings.extend(misplaced_weights(&table).map(|coordinate| {
                format!(
                    "--prior {path}: coordinate {} of the atoms looks more like probabilities than the weights do. \
                     The weights are the last column, unless a header names another one `weight`",
                    coordinate + 1
                )
            }));
        }
        Ok(remarks)
    }

    pub fn inputs(&self) -> Vec<Input> {
        let key = |number: usize| if number == 1 { "prior".to_owned() } else { format!("prior-{number}") };
        self.prior_files().zip(1..).map(|(file, number)| Input::new(&key(number), file)).collect()
    }

    fn priors(&self) -> Result<Vec<Prior>> {
        let mut tables =
            self.prior_files().map(|file| table_prior(file, self.prior_labels)).collect::<Result<Vec<_>>>()?;
        let components = self.rank.or(tables.first().map(|table| table.components)).unwrap_or(1);
        let prior = |name: &PriorChoice| {
            let prior = match name {
                NameOrFile::Name(named) => self.laws.named_prior(*named, components, self.density)?,
                NameOrFile::File(_) => tables.remove(0),
            };
            let found = prior.components;
            require!(found == components, "{name}: its atoms have {found} coordinates, but K = {components}");
            Ok(prior)
        };
        self.prior.iter().map(prior).collect()
    }

    /// The layers of `snr`, as many as the longest list has values and at least `fewest`.
    fn layers(&self, default: NamedChannel, fewest: usize, snr: f64) -> Result<Vec<Layer>> {
        let longest = self.alpha.len().max(self.noise.len()).max(self.channel.len());
        let count = if self.is_stacked() { fewest.max(longest) } else { 1 };
        require!(count <= MOST_LAYERS, "there can be at most {MOST_LAYERS} layers");
        let alphas = one_each("alpha", &self.alpha, 1.0, count, "layer(s)")?;
        let noises = one_each("noise", &self.noise, 1.0, count, "layer(s)")?;
        let names = one_each("channel", self.used_channels(), NameOrFormula::Name(default), count, "layer(s)")?;
        let channel = |l: usize| self.laws.channel(&names[l], ChannelParameters { snr, noise: noises[l] });
        (0..count).map(|l| Ok(Layer { alpha: alphas[l], channel: channel(l)? })).collect()
    }

    /// Any model but `asymmetric`. `spiked` is the stack without layers.
    fn stack(&self, prior: Prior) -> Result<Model> {
        let spike = Observation::spike(if self.takes_order() { self.order } else { 2 }, self.snr);
        let observed = |mut layers: Vec<Layer>| (Observation::Layer(layers.pop().expect("at least one layer")), layers);
        let (observation, hidden) = match self.model {
            ModelName::Linear => observed(self.layers(LINEAR, 1, self.snr)?),
            ModelName::Probit | ModelName::Glm => observed(self.layers(PROBIT, 1, self.snr)?),
            ModelName::Committee => observed(self.layers(COMMITTEE, 1, self.snr)?),
            ModelName::Multilayer => observed(self.layers(PROBIT, 2, self.snr)?),
            ModelName::Generative => (spike, self.layers(PROBIT, 1, 1.0)?),
            ModelName::Spiked | ModelName::Asymmetric => (spike, Vec::new()),
        };
        for Layer { channel, .. } in &hidden {
            require!(channel.as_hidden().is_some(), "a hidden layer cannot be a {}", channel.name());
        }
        if let Observation::Layer(Layer { channel, .. }) = &observation {
            require!(self.model != ModelName::Glm || !channel.properties().pooled, "a committee is --model committee");
            let signal = prior.second_moment().diag().fold(0.0, |most, entry| entry.max(most));
            let input = hidden.iter().fold(signal, |input, layer| {
                let output = layer.channel.output_moments(Moments { mean: 0.0, variance: input });
                output.variance + output.mean.powi(2)
            });
            channel.check_range(input).map_err(|reason| Error::input(reason).at("--channel"))?;
        }
        let studied = self.layer.filter(|_| self.is_stacked()).unwrap_or(hidden.len());
        require!(studied <= hidden.len(), "--layer must be at most {}, the last hidden layer", hidden.len());
        Ok(Model { first_studied: studied, ..Model::stack(prior, hidden, observation) })
    }

    /// Reads the prior's table, if there is one.
    pub fn model(&self) -> Result<Model> {
        self.check_ranges()?;
        require!(
            self.prior.len() == 1 || self.model == ModelName::Asymmetric,
            "only --model asymmetric takes a second --prior"
        );
        let mut priors = self.priors()?;
        if self.model != ModelName::Asymmetric {
            return self.stack(priors.remove(0));
        }
        let mut alphas = one_each("alpha", &self.alpha, 1.0, self.order, "factors")?;
        if self.alpha.len() == 1 {
            alphas[0] = 1.0;
        }
        let priors = one_each("prior", &priors, priors[0].clone(), self.order, "factors")?;
        Ok(Model::asymmetric(priors, alphas, self.snr))
    }

    pub fn side(&self, components: usize) -> Result<SideChannel> {
        let (strength, exponent) = (self.side, self.side_exponent);
        require!((0.0..=LARGEST).contains(&strength), "--side must be between 0 and {LARGEST:e}, not {strength}");
        require!((0.0..=8.0).contains(&exponent), "--side-exponent must be between 0 and 8, not {exponent}");
        let shape = (!self.side_shape.is_empty()).then(|| side_matrix(&self.side_shape, components));
        Ok(SideChannel { strength, exponent, shape: shape.transpose().map_err(|error| error.at("--side-shape"))? })
    }
}
