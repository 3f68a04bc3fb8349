//! A regression on a user's tables, in the user's units: VAMP with an intercept, on standardised columns, which learns its
//! parameters.
//!
//! The columns are centred and scaled to the variance 1/n, so that z = θX has about the variance Ω. The intercept has a flat
//! prior. For a linear channel that is exact: a reflection takes the constant vector to the last row, which is dropped. Any
//! other channel takes the matrix step that has a precision for each row.

use super::message_passing::{AmpPlan, AmpRun};
use super::vamp::estimate::{RegressionStep, SiteEstimates, ln_evidence};
use super::vamp::learning::{Learned, LearnedParameters, LearnedPrior};
use super::vamp::regression::{ChannelLearning, Regression};
use super::vamp::rowwise::RowwiseRegression;
use super::vamp::spread::Spread;
use super::vamp::{SiteData, VampRun};
use crate::error::{Error, Result, require};
use crate::model::channel::Moments;
use crate::model::design::{Block, GramSolver, StoredDesign};
use crate::model::prior::ScalarPrior;
use crate::model::{Channel, ChannelParameters};
use crate::numeric::roots::root_between;
use crate::operator::{Buffer, Failure, Shape, Sites};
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

/// The b at which the channel's outputs have this mean, or 0.
fn first_intercept(channel: &Channel, mean: f64) -> f64 {
    let excess =
        |intercept: f64| channel.output_moments(Moments { mean: intercept, variance: FIRST_VARIANCE }).mean - mean;
    [1.0, 4.0, 50.0].into_iter().find_map(|reach| root_between(excess, -reach, reach)).unwrap_or(0.0)
}

fn refused(Failure(cause): Failure) -> Error {
    Error::input(cause)
}

/// y is origin + unit·(the channel's output).
#[derive(Clone, Copy)]
struct Units {
    origin: f64,
    unit: f64,
}

/// What a run has left, for the standardised θ and in the channel's units.
struct Solved<'a> {
    run: VampRun<'a>,
    step: &'a dyn RegressionStep,
    noise: f64,
    intercept: f64,
    /// Each row stands in as an observation of its v with this precision.
    precisions: Array1<f64>,
}

impl FitProblem<'_> {
    fn units(&self) -> Units {
        let (mean, deviation) = mean_and_deviation(self.observations);
        match self.channel.properties() {
            properties if properties.linear => Units { origin: mean, unit: deviation },
            properties if !properties.discrete && !properties.random => {
                Units { origin: 0.0, unit: mean.hypot(deviation) }
            }
            _ => Units { origin: 0.0, unit: 1.0 },
        }
    }

    /// The factor on the prior that was given, with which the run starts.
    fn first_scale(&self) -> f64 {
        (FIRST_VARIANCE / self.prior.mean_square()).sqrt()
    }

    /// It runs on this rank alone.
    pub fn solve(&self, plan: AmpPlan) -> Result<Fit> {
        let (alone, properties, Units { origin, unit }) = (Comm::solo(), self.channel.properties(), self.units());
        let (design, labels) = (self.columns.apply(self.design), (&self.observations - origin) / unit);
        // Signs show only the ratio of the signal to the noise, so a probit's noise stays 1.
        let learns_noise = !properties.random && !properties.signs;
        let noise = if learns_noise { FIRST_VARIANCE } else { f64::from(!properties.random) };
        let channel = self.channel.with_parameters(ChannelParameters { snr: 1.0, noise });
        let prior = LearnedPrior::new(self.prior.scaled(self.first_scale()), &[Learned::Prior, Learned::Snr]);
        let (data, key) = (SiteData::unknown(Sites::new(design.ncols(), &alone)), Key { seed: 0, sample: 0 });

        if !properties.linear {
            let mean = first_intercept(&channel, labels.sum() / labels.len() as f64);
            let first = Moments { mean, variance: FIRST_VARIANCE };
            let mut step =
                RowwiseRegression::new(design, labels.to_vec(), &channel, first, learns_noise).map_err(refused)?;
            let mut run = VampRun::new(&data, prior, &mut step, plan, false, key);
            run.failure.take().map_or(Ok(()), |failure| Err(refused(failure)))?;
            let (precisions, intercept) = (step.precisions.clone(), step.intercept());
            return self.in_users_units(Solved { run, step: &step, noise: step.noise, intercept, precisions });
        }
        let (design, labels) = (contrasts(design), contrasts(labels.insert_axis(Axis(1))).column(0).to_vec());
        let mut block = Block::zeros(Shape { rows: design.nrows(), columns: design.ncols() }, &alone);
        block.entries.iter_mut().zip(design).for_each(|(entry, value)| *entry = value);
        let stored = StoredDesign::new(block, GramSolver::Factored { wants_eigenvectors: true }, &alone);
        let stored = stored.map_err(|error| error.into_inner())?;
        let (design, learning) = (stored.on(&alone), ChannelLearning { learns_noise, is_learning: true });
        let mut step = Regression::new(&design, &channel, Buffer::copy_of(&labels), FIRST_VARIANCE, learning)
            .map_err(Error::input)?;
        let run = VampRun::new(&data, prior, &mut step, plan, false, key);
        let precisions = Array1::from_elem(self.design.nrows(), step.variances.observation.recip());
        self.in_users_units(Solved { run, step: &step, noise: step.noise, intercept: 0.0, precisions })
    }

    /// The law of y at a row with this law of v, under this noise.
    fn prediction(&self, v: Moments, noise: f64, Units { origin, unit }: Units) -> Moments {
        let Moments { mean, variance } =
            self.channel.with_parameters(ChannelParameters { snr: 1.0, noise }).output_moments(v);
        if self.channel.properties().signs {
            // A sign is reported as the label 0 or 1. A small probability keeps its digits in the variance.
            let probability = if mean < 0.0 { 0.5 * variance / (1.0 - mean) } else { 0.5 * (1.0 + mean) };
            return Moments { mean: probability, variance: 0.25 * variance };
        }
        Moments { mean: origin + unit * mean, variance: unit * unit * variance }
    }

    fn in_users_units(&self, Solved { run, step, noise, intercept, precisions }: Solved) -> Result<Fit> {
        let (state, columns, properties) = (&run.state, self.design.ncols(), self.channel.properties());
        let (sites, units) = (SiteEstimates::new(state, Some(step)).map_err(refused)?, self.units());
        let means_at = |rows: &Array2<f64>| rows.dot(&ArrayView1::from(&*state.mean)) + intercept;
        let spread = Spread::new(self.columns.apply(self.design), precisions.view(), &sites.stand_in_variance)
            .map_err(refused)?;
        let laws_at = |rows: ArrayView2<f64>| -> Result<Vec<Moments>> {
            let rows = self.columns.apply(rows);
            let pairs = means_at(&rows).into_iter().zip(spread.variances_at(rows).map_err(refused)?);
            Ok(pairs.map(|(mean, variance)| Moments { mean, variance }).collect())
        };
        let (at_origin, unit) = (laws_at(Array2::zeros((1, columns)).view())?[0], units.unit);
        let at_new_rows = self.new_rows.map(laws_at).transpose()?.unwrap_or_default();
        let (factors, prior) =
            (unit * state.prior.scale / &self.columns.units, state.prior.in_units_of(self.first_scale()));
        let variances = factors.pow2() * ArrayView1::from(&*sites.variance);
        require!(
            !variances.iter().any(|variance| variance.is_infinite()),
            "a coefficient overflows; scale the columns"
        );
        // The unit enters the density of each observation that has one, and that of the intercept's flat prior.
        let densities = self.observations.iter().filter(|&&y| properties.linear || y > 0.0).count() as f64;
        let margins = || means_at(&self.columns.apply(self.design)) * self.observations;
        Ok(Fit {
            coefficients: self.columns.spread_out(&factors * &ArrayView1::from(&*sites.mean), columns),
            variances: self.columns.spread_out(variances, columns),
            inclusions: self.columns.spread_out(sites.inclusion.iter().copied(), columns),
            intercept: units.origin + unit * at_origin.mean,
            intercept_variance: unit * unit * at_origin.variance,
            ln_evidence: ln_evidence(state, step) - (densities - 1.0) * unit.ln(),
            learned: LearnedParameters { noise: unit * unit * noise, snr: (unit * prior.scale).powi(2), prior },
            is_separable: properties.signs && margins().iter().all(|&margin| margin > 0.0),
            predictions: at_new_rows.into_iter().map(|v| self.prediction(v, noise, units)).collect(),
            damping: run.damping,
            course: run.course,
        })
    }
}
