//! Bayes-optimal approximate message passing (AMP) for the planted models of Barbier (arXiv:1904.02808).
//!
//! Each step sends a block the fields (A, B) of a Gaussian channel that stands in for the data. Its estimate
//! m is the mean of the prior tilted by them and by the side channel: mᵢ ← η(A + λ, Bᵢ + hᵢ). [`iteration`]
//! gives the equations for A and B. This module starts and measures a run, [`stopping`] ends it, and [`calibration`]
//! checks where it ended.

mod calibration;
pub mod data;
mod iteration;
mod kernel;
mod residuals;
mod stopping;
mod symmetry;
mod take_off;
mod tiled;

use crate::bayes::replica::branches::{AmpStart, oracle_precision};
use crate::model::Denoisers;
use crate::numeric::small::{Matrix, trace};
use crate::random::Key;
use data::{DistributedInstance, GaussianFields};
use iteration::{AmpState, AmpStep, BlockEstimate, cross_product, times};
use ndarray::Array2;
use stopping::iterate;

pub use calibration::{Calibration, SIGN_SLACK};
pub use iteration::added_noise;
pub use residuals::Residuals;
pub use stopping::{BLOW_UP, Movement, StopReason, Trend};
pub use take_off::TakeOff;

/// The spectral start stops at this change per step, or after so many steps.
const SPECTRAL_TOLERANCE: f64 = 1e-4;
pub const SPECTRAL_STEPS: usize = 300;

#[derive(Clone, Copy, Debug)]
pub struct AmpPlan {
    /// Whether it is for VAMP, which follows another state evolution.
    pub is_vamp: bool,
    pub start: AmpStart,
    pub steps: usize,
    pub damping: f64,
    /// Whether VAMP raises the damping where it has to.
    pub adapts: bool,
    /// The root mean square change of the estimate in an undamped step, relative to the signal, that ends the run.
    pub tolerance: f64,
}

/// One block of one iterate, per row.
pub struct IterateMoments {
    /// Xᵀm, NaN without a signal.
    pub overlap: Matrix,
    /// mᵀm.
    pub square: Matrix,
    pub variance: Matrix,
}

pub struct AmpRun {
    pub status: StopReason,
    /// Only if the steps ran out.
    pub trend: Option<Trend>,
    pub calibration: Calibration,
    /// The largest variance that was added to a linear layer's Δ, to keep a nearly exact estimate.
    pub added_noise: f64,
    /// Each block at t = 0, 1, … up to the last good iterate.
    pub history: Vec<Vec<IterateMoments>>,
    /// The change in each step, from t = 1.
    pub changes: Vec<f64>,
    /// Each block's last good iterate, as it came.
    pub means: Vec<Array2<f64>>,
    /// Each block's XᵀX per row, NaN without a signal.
    pub signal_squares: Vec<Matrix>,
    /// Whether a symmetry hides the signal, so that `history` holds the iterates mO for the O that
    /// fits the last one best.
    pub aligned: bool,
}

/// AMP on one instance. Every rank ends with the same state.
pub struct BayesAmp<'a> {
    pub denoisers: &'a Denoisers,
    pub data: &'a DistributedInstance<'a>,
    pub key: Key,
}

impl BayesAmp<'_> {
    /// Standard normal entries, in the shape of a block.
    fn start_noise(&self, block: usize) -> Array2<f64> {
        let mut noise = Array2::zeros(self.data.sides[block].field.dim());
        self.key.stream("amp start").lane(block).normals(0, noise.as_slice_mut().expect("a new array is contiguous"));
        noise
    }

    /// Adds noise of `size`, relative to the signal, to every estimate.
    fn perturb(&self, state: &mut AmpState, size: f64) {
        for (index, (block, moment)) in state.blocks.iter_mut().zip(&self.denoisers.second_moments).enumerate() {
            block.mean.scaled_add(size * (trace(moment) / moment.nrows() as f64).sqrt(), &self.start_noise(index));
        }
    }

    /// The informed start needs the signal, and the spectral one an observed matrix or an even channel. Collective.
    pub fn begin(&self, start: AmpStart) -> AmpState {
        let Self { denoisers, data, .. } = *self;
        let mut channels = data.sides.clone();
        if let (AmpStart::Informed, Some(signal)) = (start, &data.signal) {
            for (index, GaussianFields { precision, field }) in channels.iter_mut().enumerate() {
                let oracle = oracle_precision(&denoisers.second_moments[index]);
                *field += &(times(&signal[index], &oracle) + times(&self.start_noise(index), &oracle.sqrt()));
                *precision += &oracle;
            }
        }
        if start != AmpStart::Spectral {
            let mut state = AmpState::new(denoisers, data, &channels);
            state.is_ahead_of_its_fields = start == AmpStart::Informed;
            if start == AmpStart::Prior && self.columns_are_alike() {
                // Alike columns would stay so for ever. This moves Q by less than its sampling error.
                self.perturb(&mut state, 0.5 * (data.n as f64).powf(-0.25));
            }
            return state;
        }
        if denoisers.model.output().is_some() {
            return self.take_off(AmpState::new(denoisers, data, &channels));
        }
        // The Gaussian model's message passing is linear. It settles on the leading eigenvectors with
        // their best scale, and leaves the Onsager memory that the true one needs to carry on.
        let linear = denoisers.linearised();
        let mut state = AmpState::new(&linear, data, &channels);
        self.perturb(&mut state, 0.1);
        let step = AmpStep { denoisers: &linear, data, damping: 0.0, alternating: true };
        iterate(step, SPECTRAL_STEPS, SPECTRAL_TOLERANCE, &mut state, |_, _| ());
        if data.has_no_side_channel() {
            symmetry::fit_to_laws(denoisers, &mut state, data.comm);
        }
        state
    }

    /// The spectral start of an even channel. Collective.
    fn take_off(&self, mut state: AmpState) -> AmpState {
        let (denoisers, data, take_off) = (self.denoisers, self.data, TakeOff::new(self.data.n));
        self.perturb(&mut state, take_off.seed);
        let step = AmpStep { denoisers, data, damping: 0.0, alternating: false };
        let size = |state: &AmpState| state.blocks[0].mean.pow2().sum() / (data.n as f64 * denoisers.mean_square(0));
        while step.advance(&mut state).is_ok() && state.steps < SPECTRAL_STEPS {
            if data.comm.any(take_off.is_over(size(&state))) {
                break;
            }
        }
        symmetry::fit_to_laws(denoisers, &mut state, data.comm);
        state
    }

    fn columns_are_alike(&self) -> bool {
        self.denoisers.model.is_committee() && self.data.has_no_side_channel()
    }

    /// Xᵀ`rows` per row of a block.
    fn against_signal(&self, block: usize, rows: &Array2<f64>) -> Matrix {
        match &self.data.signal {
            Some(signal) => cross_product(&signal[block], rows) / rows.nrows() as f64,
            None => Matrix::from_elem((rows.ncols(), rows.ncols()), f64::NAN),
        }
    }

    fn measure(&self, state: &AmpState) -> Vec<IterateMoments> {
        let of = |(index, block): (usize, &BlockEstimate)| IterateMoments {
            overlap: self.against_signal(index, &block.mean),
            square: cross_product(&block.mean, &block.mean) / block.mean.nrows() as f64,
            variance: block.variance.clone(),
        };
        state.blocks.iter().enumerate().map(of).collect()
    }

    /// Iterates from the state that [`Self::begin`] gave. Collective.
    pub fn run(&self, plan: AmpPlan, mut state: AmpState) -> AmpRun {
        let (mut history, mut changes) = (vec![self.measure(&state)], Vec::new());
        let step = AmpStep { denoisers: self.denoisers, data: self.data, damping: plan.damping, alternating: false };
        let status = iterate(step, plan.steps, plan.tolerance, &mut state, |state, change| {
            history.push(self.measure(state));
            changes.push(change);
        });
        let total_variance = |blocks: &Vec<IterateMoments>| blocks.iter().map(|block| trace(&block.variance)).sum();
        let variances: Vec<f64> = history[1..].iter().map(total_variance).collect();
        let trend = (status == StopReason::OutOfSteps).then(|| Trend::of(&changes, &variances, plan.damping));
        let calibration =
            Calibration::of(self.denoisers, self.data, &state, plan.tolerance, trend == Some(Trend::Approaching));
        let layers = self.denoisers.model.layers().zip(&state.layers);
        let added = layers.map(|(layer, own)| layer.channel.properties().parameters.snr * own.guard.added);
        let added_noise = added.fold(0.0, f64::max);
        let aligned = self.data.signal.is_some()
            && match plan.start {
                AmpStart::Prior => self.columns_are_alike(),
                AmpStart::Spectral => self.data.has_no_side_channel(),
                AmpStart::Informed => false,
            };
        if aligned {
            let map =
                symmetry::alignment(&self.denoisers.model, &history[changes.len()][state.blocks.len() - 1].overlap);
            for IterateMoments { overlap, square, variance } in history.iter_mut().flatten() {
                *overlap = overlap.dot(&map);
                [square, variance].into_iter().for_each(|matrix| *matrix = symmetry::turned(matrix, &map));
            }
        }
        let means: Vec<_> = state.blocks.into_iter().map(|block| block.mean).collect();
        let signal = self.data.signal.as_ref().unwrap_or(&means);
        let signal_squares = signal.iter().enumerate().map(|(block, rows)| self.against_signal(block, rows)).collect();
        AmpRun { status, trend, calibration, added_noise, history, changes, means, signal_squares, aligned }
    }
}
