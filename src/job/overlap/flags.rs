//! The flags that describe a planted model and its side channel.

use crate::error::{Error, Result, require};
use crate::input::read_table;
use crate::model::channel::Channel;
use crate::model::planted::{Factor, Layer, Model, Stack, Top};
use crate::model::prior::{Atoms, Prior};
use crate::model::side::{SideChannel, SideData};
use crate::runner::job::Input;
use clap::ValueEnum;
use ndarray::Array2;
use serde::Serialize;

const MOST_RANK: usize = 64;
const MOST_ORDER: usize = 12;
const MOST_LAYERS: usize = 64;
const MOST_ATOMS: usize = 4096;
/// Parameters stay within this factor of 1, so that no energy overflows.
pub const LARGEST: f64 = 1e9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ModelName {
    /// A symmetric tensor; of order 2, the spiked Wigner model
    Spiked,
    /// A non-symmetric tensor, with one factor per index
    Asymmetric,
    /// y = √snr·θX + noise
    Linear,
    /// y = sign(√snr·θX + noise)
    Probit,
    /// y = sign Σₖ sign (θX)ₖ
    Committee,
    /// Generalised linear layers, of which the last is observed
    Multilayer,
    /// A spiked Wigner model whose signal comes out of such layers
    Generative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChannelName {
    Linear,
    Probit,
    /// Probit without noise
    Sign,
    /// For the observed layer only
    Committee,
}

#[derive(Clone, Debug, clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// The planted model
    #[arg(long, value_enum, default_value_t = ModelName::Spiked)]
    pub model: ModelName,
    /// rademacher, sparse, one-hot, gaussian, gauss-bernoulli, or a FILE whose lines hold an atom and
    /// its weight; repeat it to give each factor its own
    #[arg(long, default_value = "rademacher", value_name = "NAME|FILE")]
    pub prior: Vec<String>,
    /// The share ρ of non-zero coordinates under sparse and gauss-bernoulli
    #[arg(long, default_value_t = 0.1, value_name = "RHO", allow_negative_numbers = true)]
    pub density: f64,
    /// The number K of columns of the signal [default: 1, or that of the table or the instance]
    #[arg(long, value_name = "K")]
    pub rank: Option<usize>,
    /// The order of the tensor
    #[arg(long, default_value_t = 2, value_name = "P")]
    pub order: usize,
    /// The signal-to-noise ratio: of the spike if there is one, else of every layer
    #[arg(long, default_value_t = 1.0, allow_negative_numbers = true)]
    pub snr: f64,
    /// Rows of each layer per row of the input, or of each factor per n; for factors, a single value
    /// goes to all but the first [default: 1]
    #[arg(long, value_delimiter = ',', value_name = "ALPHA,…", allow_negative_numbers = true)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alpha: Vec<f64>,
    /// The variance Δ of each layer's noise [default: 1]
    #[arg(long, value_delimiter = ',', value_name = "DELTA,…", allow_negative_numbers = true)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub noise: Vec<f64>,
    /// The channel of each layer of multilayer and generative [default: probit]
    #[arg(long, value_enum, value_delimiter = ',', value_name = "CHANNEL,…")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub channel: Vec<ChannelName>,
    /// The layer whose overlap is studied, from 0 for the input [default: the last hidden one]
    #[arg(long, value_name = "L")]
    pub layer: Option<usize>,
    /// The strength of the side channel: sₙ, or c in sₙ = c·n^(−γ)
    #[arg(long, default_value_t = 0.0, value_name = "S_N", allow_negative_numbers = true)]
    pub side: f64,
    /// γ in sₙ = c·n^(−γ)
    #[arg(long, default_value_t = 0.0, value_name = "GAMMA", allow_negative_numbers = true)]
    pub side_exponent: f64,
    /// The K×K entries of λ/sₙ, row by row [default: uniform on D_K, anew for every second instance]
    #[arg(long, value_delimiter = ',', value_name = "ENTRY,…", allow_negative_numbers = true)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub side_shape: Vec<f64>,
}

/// A list that has one value for each of `count` layers or factors, or one for all, or none.
fn one_each<T: Clone>(flag: &str, values: &[T], default: T, count: usize, what: &str) -> Result<Vec<T>> {
    require!(values.len() <= 1 || values.len() == count, "--{flag} has {} values for {count} {what}", values.len());
    Ok((0..count).map(|index| values.get(index).or(values.first()).unwrap_or(&default).clone()).collect())
}

fn table_prior(path: &str) -> Result<Prior> {
    let (columns, table) = read_table(path)?;
    let check = || {
        require!((2..=MOST_RANK + 1).contains(&columns), "a line must hold 1 to {MOST_RANK} coordinates and a weight");
        require!(table.len() / columns <= MOST_ATOMS, "a prior can have at most {MOST_ATOMS} atoms");
        let values: Vec<f64> = table.chunks(columns).flat_map(|line| &line[..columns - 1]).copied().collect();
        require!(values.iter().all(|value| value.abs() <= 1e3), "the atoms must lie within ±1000; use --snr to scale");
        Atoms::new(&values, &table.chunks(columns).map(|line| line[columns - 1]).collect::<Vec<_>>())
    };
    check().map(Prior::table).map_err(|error: Error| error.at(path))
}

/// Checks that a K×K matrix can be the λ of a side channel.
pub fn side_matrix(entries: &[f64], rank: usize) -> Result<Array2<f64>> {
    require!(entries.len() == rank * rank, "there are {} entries, and K = {rank} needs {}", entries.len(), rank * rank);
    require!(entries.iter().all(|entry| entry.abs() <= LARGEST), "the entries must be finite and at most {LARGEST:e}");
    let matrix = Array2::from_shape_fn((rank, rank), |(k, l)| entries[k * rank + l]);
    let size = entries.iter().fold(0.0, |most, entry| entry.abs().max(most));
    require!((&matrix - &matrix.t()).iter().all(|gap| gap.abs() <= 1e-12 * size), "the matrix is not symmetric");
    let squares: f64 = SideData::new(matrix.clone(), Vec::new()).roots.iter().map(|root| root * root).sum();
    require!(squares <= matrix.diag().sum() + 1e-12 * size * rank as f64, "the matrix has a negative eigenvalue");
    Ok(matrix)
}

impl ModelFlags {
    pub fn name(&self) -> String {
        self.model.to_possible_value().expect("no model is hidden").get_name().into()
    }

    fn check_ranges(&self) -> Result<()> {
        let Self { snr, density, order, .. } = *self;
        require!((0.0..=LARGEST).contains(&snr), "--snr must be between 0 and {LARGEST:e}, not {snr}");
        require!(density > 0.0 && density <= 1.0, "--density must be above 0 and at most 1, not {density}");
        require!((2..=MOST_ORDER).contains(&order), "--order must be between 2 and {MOST_ORDER}, not {order}");
        require!(
            self.rank.is_none_or(|rank| (1..=MOST_RANK).contains(&rank)),
            "--rank must be between 1 and {MOST_RANK}"
        );
        let moderate = |value: &f64| (LARGEST.recip()..=LARGEST).contains(value);
        require!(self.alpha.iter().all(moderate), "--alpha must be between {:e} and {LARGEST:e}", LARGEST.recip());
        require!(
            self.noise.iter().all(|noise| *noise == 0.0 || moderate(noise)),
            "--noise must be 0, or between {:e} and {LARGEST:e}",
            LARGEST.recip()
        );
        Ok(())
    }

    /// A flag that the model would ignore is more likely a mistake than a wish.
    fn check_relevance(&self) -> Result<()> {
        use ModelName::*;
        let is = |models: &[ModelName]| models.contains(&self.model);
        let misplaced = [
            ("--order", self.order != 2 && !is(&[Spiked, Asymmetric])),
            ("--alpha", !self.alpha.is_empty() && is(&[Spiked])),
            ("--noise", !self.noise.is_empty() && is(&[Spiked, Asymmetric])),
            ("--noise", self.noise.iter().any(|&noise| noise != 0.0) && is(&[Committee])),
            ("--channel", !self.channel.is_empty() && !is(&[Multilayer, Generative])),
            ("--layer", self.layer.is_some() && !is(&[Multilayer, Generative])),
            ("a second --prior", self.prior.len() > 1 && !is(&[Asymmetric])),
        ];
        misplaced.iter().try_for_each(|(flag, misplaced)| {
            require!(!misplaced, "{flag} does not apply to --model {}", self.name());
            Ok(())
        })
    }

    /// `None` if the name is that of a file.
    fn named_prior(&self, name: &str, rank: usize) -> Option<Prior> {
        match name {
            "rademacher" => Some(Prior::rademacher(rank)),
            "sparse" => Some(Prior::sparse(rank, self.density)),
            "one-hot" | "potts" => Some(Prior::one_hot(rank)),
            "gaussian" => Some(Prior::gaussian(rank)),
            "gauss-bernoulli" => Some(Prior::gauss_bernoulli(rank, self.density)),
            _ => None,
        }
    }

    fn prior_files(&self) -> impl Iterator<Item = &String> {
        self.prior.iter().filter(|name| self.named_prior(name, 1).is_none())
    }

    pub fn inputs(&self) -> Vec<Input> {
        let key = |number: usize| if number == 1 { "prior".into() } else { format!("prior-{number}") };
        self.prior_files().zip(1..).map(|(name, number)| Input { key: key(number), name: name.clone() }).collect()
    }

    fn priors(&self) -> Result<Vec<Prior>> {
        let mut tables = Vec::new();
        for name in self.prior_files() {
            require!(
                name.contains(":/") || std::path::Path::new(name).exists(),
                "--prior {name} is not rademacher, sparse, one-hot, gaussian or gauss-bernoulli, nor a file"
            );
            tables.push(table_prior(name)?);
        }
        let rank = self.rank.or(tables.first().map(|table| table.rank)).unwrap_or(1);
        let mut tables = tables.into_iter();
        let prior = |name: &String| {
            let prior = self.named_prior(name, rank).or_else(|| tables.next()).expect("a table per file");
            require!(prior.rank == rank, "{name}: its atoms have {} coordinates, but K = {rank}", prior.rank);
            Ok(prior)
        };
        self.prior.iter().map(prior).collect()
    }

    /// The layers of `snr`, as many as the longest list has values and at least `fewest`.
    fn layers(&self, default: ChannelName, fewest: usize, snr: f64) -> Result<Vec<Layer>> {
        let stacked = matches!(self.model, ModelName::Multilayer | ModelName::Generative);
        let count =
            if stacked { fewest.max(self.alpha.len()).max(self.noise.len()).max(self.channel.len()) } else { 1 };
        require!(count <= MOST_LAYERS, "there can be at most {MOST_LAYERS} layers");
        let alphas = one_each("alpha", &self.alpha, 1.0, count, "layer(s)")?;
        let noises = one_each("noise", &self.noise, 1.0, count, "layer(s)")?;
        let names = one_each("channel", &self.channel, default, count, "layer(s)")?;
        let channel = |name, noise| match name {
            ChannelName::Linear => Channel::Linear { snr, noise },
            ChannelName::Probit => Channel::Probit { snr, noise },
            ChannelName::Sign => Channel::Probit { snr, noise: 0.0 },
            ChannelName::Committee => Channel::Committee,
        };
        Ok((0..count).map(|l| Layer { alpha: alphas[l], channel: channel(names[l], noises[l]) }).collect())
    }

    fn stack(&self, prior: Prior) -> Result<Stack> {
        let spike = Top::Spike { order: self.order, snr: self.snr };
        let observed = |mut layers: Vec<Layer>| (Top::Output(layers.pop().expect("at least one layer")), layers);
        let (top, hidden) = match self.model {
            ModelName::Linear => observed(self.layers(ChannelName::Linear, 1, self.snr)?),
            ModelName::Probit => observed(self.layers(ChannelName::Probit, 1, self.snr)?),
            ModelName::Committee => observed(self.layers(ChannelName::Committee, 1, self.snr)?),
            ModelName::Multilayer => observed(self.layers(ChannelName::Probit, 2, self.snr)?),
            ModelName::Generative => (spike, self.layers(ChannelName::Probit, 1, 1.0)?),
            ModelName::Spiked | ModelName::Asymmetric => (spike, Vec::new()),
        };
        require!(
            hidden.iter().all(|layer| layer.channel != Channel::Committee),
            "a hidden layer cannot be a committee"
        );
        let studied = self.layer.unwrap_or(hidden.len());
        require!(studied <= hidden.len(), "--layer must be at most {}, the last hidden layer", hidden.len());
        Ok(Stack { prior, hidden, top, studied })
    }

    /// Reads the prior's table, if there is one.
    pub fn model(&self) -> Result<Model> {
        self.check_ranges()?;
        self.check_relevance()?;
        let mut priors = self.priors()?;
        if self.model != ModelName::Asymmetric {
            return self.stack(priors.remove(0)).map(Model::Stack);
        }
        let mut alphas = one_each("alpha", &self.alpha, 1.0, self.order, "factors")?;
        if self.alpha.len() == 1 {
            alphas[0] = 1.0;
        }
        let priors = one_each("prior", &priors, priors[0].clone(), self.order, "factors")?;
        let factors = alphas.into_iter().zip(priors).map(|(alpha, prior)| Factor { alpha, prior }).collect();
        Ok(Model::Asymmetric { factors, snr: self.snr })
    }

    pub fn side(&self, rank: usize) -> Result<SideChannel> {
        let (strength, exponent) = (self.side, self.side_exponent);
        require!((0.0..=LARGEST).contains(&strength), "--side must be between 0 and {LARGEST:e}, not {strength}");
        require!((0.0..=8.0).contains(&exponent), "--side-exponent must be between 0 and 8, not {exponent}");
        let shape = (!self.side_shape.is_empty()).then(|| side_matrix(&self.side_shape, rank));
        Ok(SideChannel { strength, exponent, shape: shape.transpose().map_err(|error| error.at("--side-shape"))? })
    }
}
