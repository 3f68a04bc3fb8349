//! One step of VAMP. The header of the parent module has its equations.

use super::learning::{LearnedPrior, ScalePrior};
use super::site_data::SiteData;
use crate::bayes::message_passing::Calibration;
use crate::operator::vector::{BLOCK, dot, for_each_block, squared_distance, update, update_all};
use crate::operator::{Buffer, Outcome};

/// The bounds on v, τ and Γ, in units of Ω. Within them 1 − Γv keeps some digits, and no precision turns negative.
const LEAST_VARIANCE: f64 = 1e-12;
const LARGEST_GUESS_ERROR: f64 = 10.0;
const LARGEST_PRECISION: f64 = 1e11;
/// A guess whose error is within this share of Ω holds nothing.
const UNINFORMED: f64 = 1e-6;

/// The prior's message to the matrix.
#[derive(Clone, Copy)]
pub struct Guess<'a> {
    /// r.
    pub mean: &'a [f64],
    /// τ.
    pub variance: f64,
    /// Ω, which learning may change.
    pub moment: f64,
}

/// The two numbers with which the matrix answers.
#[derive(Clone, Copy)]
pub struct Answer {
    pub h: f64,
    pub f: f64,
}

/// Every method that returns an [`Outcome`] is collective.
pub trait MatrixStep {
    /// Whether the data leave the length of the signal open, so that r has to be given the length that it should have.
    fn leaves_the_length_open(&self) -> bool;

    /// Whether its answer rests on the last guess too. Two steps may then be alike far from a fixed point.
    fn has_memory(&self) -> bool {
        false
    }

    /// For a prior of this Ω.
    fn scale_prior(&self, _moment: f64) -> ScalePrior {
        ScalePrior::default()
    }

    /// The variance of its noise, if that is learned.
    fn learned_noise(&self) -> Option<f64> {
        None
    }

    /// Forgets all earlier steps.
    fn begin(&mut self, _: Guess) -> Outcome<()> {
        Ok(())
    }

    /// Writes e. Its own memory keeps the share `damping` of what it held.
    fn answer(&mut self, guess: Guess, damping: f64, e: &mut [f64]) -> Outcome<Answer>;

    /// Whether the data of the last step bore out its variances. `is_transient` says that the run was still on its way.
    fn calibration(&self, _is_transient: bool) -> Option<Calibration> {
        None
    }
}

/// The v that enters r and τ, and τ itself, for a prior of this Ω.
pub fn extrinsic(variance: f64, precision: f64, moment: f64) -> (f64, f64) {
    let largest = (precision + (LARGEST_GUESS_ERROR * moment).recip()).recip();
    let clipped = variance.max(LEAST_VARIANCE * moment).min(largest);
    (clipped, clipped / (1.0 - precision * clipped))
}

/// τ, which is Ω if the guess holds nothing.
pub fn rescaled_error(tau: f64, moment: f64) -> f64 {
    if tau > (1.0 - UNINFORMED) * moment { moment } else { tau }
}

impl Answer {
    /// Γ, for a prior of this Ω.
    pub fn precision(self, moment: f64) -> f64 {
        (self.h / self.f).min(LARGEST_PRECISION / moment)
    }

    /// The factor on h·r + e that gives the B of that Γ.
    pub fn gain(self, moment: f64) -> f64 {
        self.f.max(self.h * moment / LARGEST_PRECISION).recip()
    }
}

/// Means over the sites, of one iterate m and of its step d = m − m⁻.
#[derive(Clone, Copy, Debug, Default)]
pub struct SiteMeans {
    /// v.
    pub variance: f64,
    /// Of m², and of Xm, which is NaN without a signal.
    pub square: f64,
    pub overlap: f64,
    /// Of (X − m)², which keeps its digits when it is small.
    pub error: f64,
    /// Of d², and of d·d⁻.
    pub step_square: f64,
    pub step_product: f64,
}

pub struct VampState<'a> {
    pub data: &'a SiteData<'a>,
    pub prior: LearnedPrior,
    /// Γ and B, without the side channel.
    pub precision: f64,
    pub field: Buffer,
    /// The r and τ of the last step.
    pub guess: Buffer,
    pub guess_error: f64,
    /// m, with its means.
    pub mean: Buffer,
    pub means: SiteMeans,
    earlier_mean: Buffer,
    /// It holds e, and then the new m.
    spare: Buffer,
}

impl<'a> VampState<'a> {
    /// The estimate that these Γ and B allow. Collective.
    pub fn new(data: &'a SiteData<'a>, prior: LearnedPrior, precision: f64, field: Buffer) -> Self {
        let [guess, mean, earlier_mean, spare] = [(); 4].map(|()| data.sites.zeros());
        let (means, guess_error) = (SiteMeans::default(), f64::NAN);
        let mut state = Self { data, prior, precision, field, guess, guess_error, mean, means, earlier_mean, spare };
        let means = state.denoise();
        state.accept(SiteMeans { step_square: 0.0, ..means });
        state
    }

    /// Writes the new m to `spare`. Collective.
    fn denoise(&mut self) -> SiteMeans {
        let Self { data, field, mean, earlier_mean, .. } = self;
        let (tilted, scale) = (self.prior.law.tilt(self.precision + data.lambda), self.prior.scale);
        let (side, signal) = (data.side_field(), data.signal.as_deref());
        let sums = data.sites.write_and_sum(&mut self.spare, 6, |first, new, sums| {
            let (block, mut room) = (first..first + new.len(), [0.0; BLOCK]);
            let (fields, old) = (&mut room[..new.len()], &mean[block.clone()]);
            fields.copy_from_slice(&field[block.clone()]);
            side.add_to(first, fields);
            sums[0] += tilted.denoise(fields, new);
            sums[1] += dot(new, new);
            if let Some(signal) = signal {
                let scaled = &mut *fields;
                update(scaled, &signal[block.clone()], move |_, x| scale * x);
                sums[2] += dot(scaled, new);
                sums[3] += squared_distance(scaled, new);
            }
            let step = fields;
            step.copy_from_slice(new);
            update(step, old, |new, old| new - old);
            sums[4] += dot(step, step);
            sums[5] += dot(step, old) - dot(step, &earlier_mean[block]);
        });
        let [variance, square, overlap, error, step_square, step_product] =
            std::array::from_fn(|k| sums[k] / data.sites.n() as f64);
        let [overlap, error] = [overlap, error].map(|mean| if data.signal.is_some() { mean } else { f64::NAN });
        SiteMeans { variance, square, overlap, error, step_square, step_product }
    }

    /// Makes the m of the last step the estimate.
    pub fn accept(&mut self, means: SiteMeans) {
        std::mem::swap(&mut self.earlier_mean, &mut self.mean);
        std::mem::swap(&mut self.mean, &mut self.spare);
        self.means = means;
    }

    /// Sets r and τ. State evolution has ‖r‖² = n(Ω − τ), which is enforced if `rescales`. Collective.
    pub fn send(&mut self, rescales: bool) -> Guess<'_> {
        let (sites, moment) = (self.data.sites, self.prior.law.mean_square());
        let (variance, tau) = extrinsic(self.means.variance, self.precision, moment);
        let (mean, field, gain) = (&self.mean[..], &self.field[..], tau / variance);
        for_each_block(&mut self.guess, |block, guess| {
            let sites = guess.iter_mut().zip(&mean[block.clone()]).zip(&field[block]);
            sites.for_each(|((r, m), b)| *r = gain * (m - variance * b));
        });
        self.guess_error = tau;
        if rescales {
            let square = sites.dot(&self.guess, &self.guess) / sites.n() as f64;
            self.guess_error = if square > 0.0 { rescaled_error(tau, moment) } else { moment };
            let factor = ((moment - self.guess_error) / square.max(f64::MIN_POSITIVE)).sqrt();
            update_all(&mut self.guess, mean, move |r, _| factor * r);
        }
        Guess { mean: &self.guess, variance: self.guess_error, moment }
    }

    /// Takes a step, whose m is yet to be accepted. Collective.
    pub fn advance(&mut self, matrix: &mut dyn MatrixStep, damping: f64, learns: bool) -> Outcome<SiteMeans> {
        self.send(matrix.leaves_the_length_open());
        let (moment, guess) = (self.prior.law.mean_square(), &self.guess[..]);
        let answer =
            matrix.answer(Guess { mean: guess, variance: self.guess_error, moment }, damping, &mut self.spare)?;
        let e = &self.spare[..];
        let gain = (1.0 - damping) * answer.gain(moment);
        self.precision = damping * self.precision + (1.0 - damping) * answer.precision(moment);
        for_each_block(&mut self.field, |block, field| {
            let (sites, h) = (field.iter_mut().zip(&guess[block.clone()]).zip(&e[block]), answer.h);
            sites.for_each(|((b, r), e)| *b = damping * *b + gain * (h * r + e));
        });
        if learns {
            self.prior.refit(self.data, self.precision, &self.field, matrix.scale_prior(moment));
        }
        Ok(self.denoise())
    }
}
