//! A regression on a user's tables, in the user's units: VAMP with an intercept, on standardised columns, which learns its
//! parameters.
//!
//! The columns are centred and scaled to the variance 1/n, so that z = θX has about the variance Ω. The intercept has a flat
//! prior. For a linear channel that is exact: a reflection takes the constant vector to the last row, which is dropped.

use super::message_passing::{AmpPlan, AmpRun};
use super::vamp::estimate::{SiteEstimates, ln_evidence};
use super::vamp::learning::{Learned, LearnedParameters, LearnedPrior};
use super::vamp::regression::{ChannelLearning, Regression};
use super::vamp::{SiteData, VampRun};
use crate::error::{Collective, Error, Result};
use crate::model::channel::Moments;
use crate::model::design::{Block, Design, GramSolver, StoredDesign};
use crate::model::prior::ScalarPrior;
use crate::model::{Channel, ChannelParameters};
use crate::numeric::roots::root_between;
use crate::operator::{Buffer, Failure, Shape};
use crate::parallel::Comm;
use crate::random::Key;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use std::sync::Arc;

/// The variance of the signal's part of v that is first assumed, and that of the noise if there is any.
const FIRST_VARIANCE: f64 = 0.5;
/// A column whose standard deviation is below this share of its mean differs from a constant by rounding.
const CONSTANT: f64 = 1e-13;

/// The map from a user's columns to those of θ.
pub struct Standardisation {
    /// Those that are not constant.
    pub varying: Vec<usize>,
    means: Array1<f64>,
    /// √n times their standard deviations.
    units: Array1<f64>,
}

/// The mean and the standard deviation, whose squares do not overflow. The second is 0 for a constant.
fn mean_and_deviation(values: ArrayView1<f64>) -> (f64, f64) {
    let size = values.fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    let scaled = (&values - values[0]) / size;
    let deviation = scaled.std(0.0);
    (values[0] + size * scaled.mean().unwrap_or(0.0), if deviation > CONSTANT { size * deviation } else { 0.0 })
}

impl Standardisation {
    pub fn of(table: ArrayView2<f64>) -> Self {
        let moments: Vec<_> = table.columns().into_iter().map(mean_and_deviation).collect();
        let varying: Vec<usize> = (0..moments.len()).filter(|&column| moments[column].1 > 0.0).collect();
        let means = varying.iter().map(|&column| moments[column].0).collect();
        let units = varying.iter().map(|&column| moments[column].1 * (varying.len() as f64).sqrt()).collect();
        Self { varying, means, units }
    }

    fn apply(&self, table: ArrayView2<f64>) -> Array2<f64> {
        let entry =
            |(row, site): (usize, usize)| (table[[row, self.varying[site]]] - self.means[site]) / self.units[site];
        Array2::from_shape_fn((table.nrows(), self.varying.len()), entry)
    }

    /// A value for each of the user's `columns`, which is 0 for a constant one.
    fn spread_out(&self, values: impl IntoIterator<Item = f64>, columns: usize) -> Vec<f64> {
        let mut all = vec![0.0; columns];
        self.varying.iter().zip(values).for_each(|(&column, value)| all[column] = value);
        all
    }
}

/// The m − 1 contrasts of m centred rows.
fn contrasts(mut centred: Array2<f64>) -> Array2<f64> {
    let rows = centred.nrows();
    let last = &centred.row(rows - 1) / ((rows as f64).sqrt() + 1.0);
    centred.remove_index(Axis(0), rows - 1);
    centred - last
}

pub struct FitProblem<'a> {
    pub design: ArrayView2<'a, f64>,
    pub columns: &'a Standardisation,
    /// As the channel gives them, but in any unit if they are proportional to v.
    pub observations: ArrayView1<'a, f64>,
    /// Its snr and its noise do not matter.
    pub channel: &'a Channel,
    pub prior: Arc<dyn ScalarPrior>,
    /// To be predicted.
    pub new_rows: Option<ArrayView2<'a, f64>>,
}

/// All is in the user's units, for v = intercept + Σ coefficientᵢ·xᵢ + noise.
pub struct Fit {
    pub course: AmpRun,
    pub damping: f64,
    pub coefficients: Vec<f64>,
    pub variances: Vec<f64>,
    pub inclusions: Vec<f64>,
    pub intercept: f64,
    pub intercept_variance: f64,
    pub ln_evidence: f64,
    /// With the standardised θ, and the X of the prior as it was given.
    pub learned: LearnedParameters,
    /// Whether the fitted plane separates the two labels.
    pub is_separable: bool,
    /// Of y, in each new row.
    pub predictions: Vec<Moments>,
}

/// How a channel's observations and noise are treated.
struct Treatment {
    /// y is taken as origin + unit·(the channel's output).
    origin: f64,
    unit: f64,
    learns_noise: bool,
    /// Whether only the ratio of the signal to the noise can be known.
    is_scale_free: bool,
}

impl Treatment {
    fn of(channel: &Channel, observations: ArrayView1<f64>) -> Self {
        let (properties, (mean, deviation)) = (channel.properties(), mean_and_deviation(observations));
        let (origin, unit) = match properties {
            _ if properties.linear => (mean, deviation),
            _ if !properties.discrete && !properties.random => (0.0, mean.hypot(deviation)),
            _ => (0.0, 1.0),
        };
        Self { origin, unit, learns_noise: !properties.random, is_scale_free: channel.is_scale_free() }
    }
}

/// The b at which the channel's outputs have this mean, or 0.
fn first_intercept(channel: &Channel, mean: f64) -> f64 {
    let excess =
        |intercept: f64| channel.output_moments(Moments { mean: intercept, variance: FIRST_VARIANCE }).mean - mean;
    [1.0, 4.0, 50.0].into_iter().find_map(|reach| root_between(excess, -reach, reach)).unwrap_or(0.0)
}

impl FitProblem<'_> {
    /// The standardised θ, factored, with the labels that go with its rows.
    fn standardised(&self, treatment: &Treatment, comm: &Comm) -> Collective<(StoredDesign, Vec<f64>)> {
        let labels = ((&self.observations - treatment.origin) / treatment.unit).insert_axis(Axis(1));
        let [design, labels] = [self.columns.apply(self.design), labels]
            .map(|rows| if self.channel.properties().linear { contrasts(rows) } else { rows });
        let shape = Shape { rows: design.nrows(), columns: design.ncols() };
        let mut block = Block::zeros(shape, comm);
        block.entries.iter_mut().zip(design).for_each(|(entry, value)| *entry = value);
        let design = StoredDesign::new(block, GramSolver::Factored { wants_eigenvectors: true }, comm)?;
        Ok((design, labels.into_iter().collect()))
    }

    /// It runs on this rank alone.
    pub fn solve(&self, plan: AmpPlan) -> Result<Fit> {
        let (alone, treatment) = (Comm::solo(), Treatment::of(self.channel, self.observations));
        let (stored, labels) = self.standardised(&treatment, &alone).map_err(|error| error.into_inner())?;
        let design = stored.on(&alone);
        let noise = if treatment.learns_noise { FIRST_VARIANCE } else { 0.0 };
        let channel = self.channel.with_parameters(ChannelParameters { snr: 1.0, noise });
        let first_scale = (FIRST_VARIANCE / self.prior.mean_square()).sqrt();
        let learned = if treatment.is_scale_free { &[Learned::Prior][..] } else { &[Learned::Prior, Learned::Snr] };
        let prior = LearnedPrior::new(self.prior.scaled(first_scale), learned);
        let mean_label = labels.iter().sum::<f64>() / labels.len() as f64;
        let intercept = (!channel.properties().linear).then(|| first_intercept(&channel, mean_label));
        let learning = ChannelLearning { learns_noise: treatment.learns_noise, is_learning: true, intercept };
        let mut step = Regression::new(&design, &channel, Buffer::copy_of(&labels), FIRST_VARIANCE, learning)
            .map_err(Error::input)?;
        let data = SiteData::unknown(design.sites());
        let run = VampRun::new(&data, prior, &mut step, plan, false, Key { seed: 0, sample: 0 });
        run.failure.map_or(Ok(()), |Failure(cause)| Err(Error::input(cause)))?;

        let (state, at, noise) = (&run.state, step.variances, step.effective_noise());
        let sites = SiteEstimates::new(state, Some(&step)).map_err(|Failure(cause)| Error::input(cause))?;
        // The law of v at some standardised rows, without its noise. The mean of p tells the intercept to within σ/rows.
        let predictor = |rows: Array2<f64>| -> Vec<Moments> {
            let information = stored.information_along(rows.view(), at).expect("the eigenvectors were wanted");
            let (means, lengths) = (rows.dot(&ArrayView1::from(&*state.mean)), rows.pow2().sum_axis(Axis(1)));
            let variances = (lengths - at.guess * information).mapv(|left| at.guess * left.max(0.0));
            let of_intercept = at.observation / self.design.nrows() as f64;
            let law = |(mean, variance)| Moments { mean: mean + step.intercept, variance: variance + of_intercept };
            means.into_iter().zip(variances).map(law).collect()
        };
        let fitted = channel.with_parameters(ChannelParameters { snr: 1.0, noise });
        let predict = |v: Moments| {
            let Moments { mean, variance } = fitted.output_moments(v);
            if fitted.properties().signs {
                // A sign is reported as the label 0 or 1. A small probability keeps its digits in the variance.
                let probability = if mean < 0.0 { 0.5 * variance / (1.0 - mean) } else { 0.5 * (1.0 + mean) };
                return Moments { mean: probability, variance: 0.25 * variance };
            }
            Moments { mean: treatment.origin + treatment.unit * mean, variance: treatment.unit.powi(2) * variance }
        };
        let predictions = self.new_rows.map_or(Vec::new(), |rows| predictor(self.columns.apply(rows)));
        let at_origin = predictor(self.columns.apply(Array2::zeros((1, self.design.ncols())).view()))[0];

        // A probit's coefficients are given for a noise of variance 1.
        let unit = if treatment.is_scale_free { noise.sqrt().recip() } else { treatment.unit };
        let (factors, columns) = (unit * state.prior.scale / &self.columns.units, self.design.ncols());
        let densities = labels.iter().filter(|&&y| channel.properties().linear || y > 0.0).count() as f64;
        let prior = state.prior.in_units_of(first_scale);
        let fitted_z = design.apply(&state.mean).map_err(|Failure(cause)| Error::input(cause))?;
        let is_on_its_side = |(y, z): (&f64, &f64)| y * (z + step.intercept) > 0.0;
        Ok(Fit {
            coefficients: self.columns.spread_out(&factors * &ArrayView1::from(&*sites.mean), columns),
            variances: self.columns.spread_out(factors.pow2() * ArrayView1::from(&*sites.variance), columns),
            inclusions: self.columns.spread_out(sites.inclusion.iter().copied(), columns),
            intercept: treatment.origin + unit * at_origin.mean,
            intercept_variance: unit * unit * at_origin.variance,
            ln_evidence: ln_evidence(state, &step) - densities * treatment.unit.ln(),
            learned: LearnedParameters { noise: unit * unit * noise, snr: (unit * prior.scale).powi(2), prior },
            is_separable: channel.properties().signs && labels.iter().zip(&*fitted_z).all(is_on_its_side),
            predictions: predictions.into_iter().map(predict).collect(),
            damping: run.damping,
            course: run.course,
        })
    }
}
