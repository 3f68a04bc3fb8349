//! The settings that some priors and channels take beside their names, and the laws that they give.

use crate::error::{Error, Result, require};
use crate::input::{Hints, Labels, read_table};
use crate::model::channel::DOOR;
use crate::model::prior::{Component, GAUSSIAN_MIXTURE};
use crate::model::{Atoms, Channel, ChannelParameters, NamedChannel, NamedPrior, Prior, PriorParameters};
use crate::numeric::formula::Formula;
use crate::runner::IdleSetting;
use crate::setting::{Choice, InputFile, NameOrFile, NameOrFormula, settings};

pub const MOST_COMPONENTS: usize = 64;
/// Of a table whose atoms have several coordinates, and of one whose atoms are numbers.
const MOST_ATOMS: usize = 4096;
const MOST_SCALAR_ATOMS: usize = 65536;
const MOST_GAUSSIANS: usize = 64;
/// Of an atom, and of the mean and the standard deviation of a Gaussian.
const LARGEST_VALUE: f64 = 1e3;
/// Parameters stay within this factor of 1, so that no energy overflows.
pub const LARGEST: f64 = 1e9;
/// Energies go as 1/Δ, so below this their rounding errors would show.
pub const LEAST_NOISE: f64 = 1e-12;

pub type PriorChoice = NameOrFile<NamedPrior>;
pub type ChannelChoice = NameOrFormula<NamedChannel>;

settings! {
    pub struct LawSettings under "Model" {
        /// The variances of the components of gaussian-mixture; 0 gives an atom
        pub mixture_variances: Vec<f64> as "VARIANCE,…" = vec![0.0, 0.1, 1.0],
        /// Their means [default: 0]
        pub mixture_means: Vec<f64> as "MEAN,…",
        /// Their weights [default: equal]
        pub mixture_weights: Vec<f64> as "WEIGHT,…",
        /// κ of the door channel; the default makes the labels fair if v has variance 1
        pub door_width: f64 as "KAPPA" = 0.67449,
        /// The variance of the noise that is added to a --channel FORMULA
        pub output_noise: Option<f64> as "DELTA",
    }
}

/// A list that has one value for each of `count` layers or factors, or one for all, or none.
pub fn one_each<T: Clone>(flag: &str, values: &[T], default: T, count: usize, what: &str) -> Result<Vec<T>> {
    require!(values.len() <= 1 || values.len() == count, "--{flag} has {} values for {count} {what}", values.len());
    Ok((0..count).map(|index| values.get(index).or(values.first()).unwrap_or(&default).clone()).collect())
}

/// Such as "a, b or c".
fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.collect();
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}

pub fn prior_hints(labels: Option<Labels>) -> Hints {
    Hints { has_weights: true, ..Hints::new("prior", labels) }
}

pub fn table_prior(InputFile(path): &InputFile, labels: Option<Labels>) -> Result<Prior> {
    require!(
        path.contains(":/") || std::path::Path::new(path).exists(),
        "--prior {path} is not {}, nor a file",
        listed(NamedPrior::ALL.iter().filter(|named| !named.is_synonym).map(|named| named.name))
    );
    let (table, _) = read_table(path, prior_hints(labels))?;
    let columns = table.ncols();
    let check = || {
        let fits = (2..=MOST_COMPONENTS + 1).contains(&columns);
        require!(
            fits,
            "a line must hold 1 to {MOST_COMPONENTS} coordinates and a weight; if the row labels are the atoms, give --prior-labels header"
        );
        let most = if columns == 2 { MOST_SCALAR_ATOMS } else { MOST_ATOMS };
        require!(table.nrows() <= most, "such a prior can have at most {most} atoms");
        let values: Vec<f64> = table.slice(ndarray::s![.., ..-1]).iter().copied().collect();
        let is_moderate = values.iter().all(|value| value.abs() <= LARGEST_VALUE);
        require!(is_moderate, "the atoms must lie within ±{LARGEST_VALUE}; use --snr to scale");
        Atoms::new(&values, &table.column(columns - 1).to_vec())
    };
    check().map(Prior::table).map_err(|error: Error| error.at(path))
}

/// Whether the density matters to a prior.
pub fn takes_density(prior: &PriorChoice) -> bool {
    let at = |named: &NamedPrior, density: f64| (named.build)(PriorParameters { components: 1, density, mixture: &[] });
    matches!(prior, NameOrFile::Name(named) if !is_mixture(prior) && at(named, 0.5) != at(named, 0.25))
}

fn is_mixture(prior: &PriorChoice) -> bool {
    matches!(prior, NameOrFile::Name(named) if named.name == GAUSSIAN_MIXTURE.name)
}

impl LawSettings {
    /// Those without weight are left out, and equal ones are joined.
    fn mixture(&self) -> Result<Vec<Component>> {
        let count = self.mixture_variances.len().max(self.mixture_means.len()).max(self.mixture_weights.len());
        require!(count <= MOST_GAUSSIANS, "a mixture can have at most {MOST_GAUSSIANS} components");
        let each = |flag: &str, values: &[f64], default: f64| one_each(flag, values, default, count, "components");
        let variances = each("mixture-variances", &self.mixture_variances, 1.0)?;
        let means = each("mixture-means", &self.mixture_means, 0.0)?;
        let weights = each("mixture-weights", &self.mixture_weights, 1.0)?;
        let most = LARGEST_VALUE.powi(2);
        let is_variance = |variance: &f64| *variance == 0.0 || (LEAST_NOISE..=most).contains(variance);
        require!(
            variances.iter().all(is_variance),
            "--mixture-variances must be 0, or between {LEAST_NOISE:e} and {most:e}"
        );
        require!(
            means.iter().all(|mean| mean.abs() <= LARGEST_VALUE),
            "--mixture-means must lie within ±{LARGEST_VALUE}"
        );
        let pairs: Vec<f64> = means.into_iter().zip(variances).flat_map(<[f64; 2]>::from).collect();
        let joined = Atoms::new(&pairs, &weights).map_err(|error| error.at("--mixture-weights"))?;
        Ok(joined.iter().map(|(pair, weight)| Component { weight, mean: pair[0], variance: pair[1] }).collect())
    }

    pub fn named_prior(&self, named: NamedPrior, components: usize, density: f64) -> Result<Prior> {
        let mixture = if is_mixture(&NameOrFile::Name(named)) { self.mixture()? } else { Vec::new() };
        Ok((named.build)(PriorParameters { components, density, mixture: &mixture }))
    }

    pub fn channel(&self, choice: &ChannelChoice, parameters: ChannelParameters) -> Result<Channel> {
        let width = self.door_width;
        require!(
            (LARGEST.recip()..=LARGEST).contains(&width),
            "--door-width must be between 1e-9 and 1e9, not {width}"
        );
        let text = match choice {
            NameOrFormula::Name(named) => return Ok((named.build)(parameters, width)),
            NameOrFormula::Formula(text) => text,
        };
        let names = listed(NamedChannel::ALL.iter().map(|named| named.name));
        let place = format!("--channel {text} is not {names}, so it is read as a formula in x");
        let formula: Formula = text.parse().map_err(|error: Error| error.at(place))?;
        require!(!formula.depends_on_the_step(), "--channel {text}: a channel's formula has x as its only variable");
        let noise = self.output_noise.unwrap_or(0.0);
        require!(
            (LEAST_NOISE..=LARGEST).contains(&noise),
            "a --channel FORMULA needs an --output-noise between {LEAST_NOISE:e} and {LARGEST:e}"
        );
        Ok(Channel::of_formula(parameters, formula, noise))
    }

    pub fn idle_settings(priors: &[PriorChoice], channels: &[ChannelChoice]) -> Vec<IdleSetting> {
        let mixture = ["mixture-variances", "mixture-means", "mixture-weights"];
        let has_formula = channels.iter().any(|channel| matches!(channel, NameOrFormula::Formula(_)));
        let groups = [
            IdleSetting::unless(priors.iter().any(takes_density), &["density"], "a sparse prior"),
            IdleSetting::unless(priors.iter().any(|prior| prior.file().is_some()), &["prior-labels"], "--prior FILE"),
            IdleSetting::unless(priors.iter().any(is_mixture), &mixture, "--prior gaussian-mixture"),
            IdleSetting::unless(channels.iter().any(|channel| channel.is(DOOR)), &["door-width"], "--channel door"),
            IdleSetting::unless(has_formula, &["output-noise"], "--channel FORMULA"),
        ];
        groups.into_iter().flatten().collect()
    }
}
