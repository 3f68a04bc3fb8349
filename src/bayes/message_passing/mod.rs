//! Bayes-optimal approximate message passing for the planted models, with the data over the ranks.

pub mod data;
mod iteration;
mod panels;
mod symmetry;

use crate::bayes::replica::branches::{Start, oracle_precision};
use crate::model::denoisers::Denoisers;
use crate::numeric::small::{Matrix, inner, trace};
use crate::parallel::Comm;
use crate::progress::Progress;
use crate::random::{Key, Stream};
use data::Data;
use iteration::{Iteration, State, cross_product, times};
use ndarray::Array2;

/// An estimate whose mean square is this many times the signal's has diverged.
const BLOW_UP: f64 = 1e6;
/// The spectral start stops at this change per step, or after so many steps.
const SPECTRAL_TOLERANCE: f64 = 1e-4;
const SPECTRAL_STEPS: usize = 300;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub start: Start,
    pub steps: usize,
    pub damping: f64,
    /// The root mean square change of the estimate in a step, relative to the signal, that ends the run.
    pub tolerance: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Converged,
    OutOfSteps,
    /// The last step was not finite or blew up, and was dropped.
    Diverged,
}

/// One block of one iterate, per row.
pub struct Measured {
    /// Xᵀm, NaN without a signal.
    pub overlap: Matrix,
    /// mᵀm.
    pub square: Matrix,
    pub variance: Matrix,
}

pub struct Run {
    pub status: Status,
    /// Each block at t = 0, 1, … up to the last good iterate.
    pub history: Vec<Vec<Measured>>,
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

fn normals(stream: Stream, shape: (usize, usize)) -> Array2<f64> {
    let mut values = Array2::zeros(shape);
    stream.normals(0, values.as_slice_mut().expect("a new array is contiguous"));
    values
}

/// Message passing on one instance. Every rank ends with the same state, and all methods are collective.
pub struct Solver<'a> {
    pub network: &'a Denoisers,
    pub data: &'a Data,
    pub comm: &'a Comm,
    pub key: Key,
}

/// Where a run begins.
pub struct Beginning {
    state: State,
    /// The passes over the data that it took.
    pub steps: usize,
}

impl Solver<'_> {
    /// Adds noise of `size`, relative to the signal, to every estimate.
    fn shake(&self, state: &mut State, size: f64) {
        for (index, (block, moment)) in state.blocks.iter_mut().zip(&self.network.moments).enumerate() {
            let noise = normals(self.key.stream("amp start").lane(index), block.mean.dim());
            block.mean.scaled_add(size * (trace(moment) / moment.nrows() as f64).sqrt(), &noise);
        }
    }

    /// Iterates, showing every good iterate and its change to `observe`. Ends with the last good one.
    ///
    /// Two factors that update together form two separate chains, which would settle on different
    /// symmetric copies. With `in_turn` they form one.
    fn iterate(
        &self,
        (denoisers, in_turn): (&Denoisers, bool),
        plan: Plan,
        state: &mut State,
        mut observe: impl FnMut(&State, f64),
    ) -> Status {
        let mut progress = Progress::new("message passing", plan.steps);
        for step in 1..=plan.steps {
            let before = state.clone();
            let only = in_turn.then_some(step % 2);
            Iteration { denoisers, data: self.data, comm: self.comm, damping: plan.damping, only }.step(state);
            let (mut change, mut sound) = (0.0f64, true);
            for ((block, old), moment) in state.blocks.iter().zip(&before.blocks).zip(&denoisers.moments) {
                let (scale, difference) = (block.mean.nrows() as f64 * trace(moment), &block.mean - &old.mean);
                change = change.max((inner(&difference, &difference) / scale).sqrt());
                sound &= inner(&block.mean, &block.mean) < BLOW_UP * scale && block.variance.sum().is_finite();
            }
            if self.comm.any(!sound) {
                *state = before;
                return Status::Diverged;
            }
            observe(state, change);
            progress.reach(step);
            if self.comm.any(change < plan.tolerance) {
                return Status::Converged;
            }
        }
        Status::OutOfSteps
    }

    /// The informed start needs the signal, and the spectral one an observed matrix.
    pub fn begin(&self, start: Start) -> Beginning {
        let Self { network: denoisers, data, .. } = *self;
        let mut channels: Vec<_> = data.side_precisions.iter().cloned().zip(data.side_fields.iter().cloned()).collect();
        if let (Start::Informed, Some(signal)) = (start, &data.signal) {
            for (index, (precision, field)) in channels.iter_mut().enumerate() {
                let oracle = oracle_precision(&denoisers.moments[index]);
                let noise = normals(self.key.stream("amp start").lane(index), field.dim());
                *field += &(times(&signal[index], &oracle) + times(&noise, &oracle.sqrt()));
                *precision += &oracle;
            }
        }
        if start != Start::Spectral {
            let mut state = State::seeing(denoisers, &channels);
            if start == Start::Prior && self.columns_are_alike() {
                // Alike columns would stay so for ever. This moves Q by less than its sampling error.
                self.shake(&mut state, 0.5 * (data.n as f64).powf(-0.25));
            }
            return Beginning { state, steps: 0 };
        }
        // The Gaussian model's message passing is linear. It settles on the leading eigenvectors with
        // their best scale, and leaves the Onsager memory that the true one needs to carry on.
        let (linear, mut steps) = (denoisers.linearised(), 0);
        let mut state = State::seeing(&linear, &channels);
        self.shake(&mut state, 0.1);
        let plan = Plan { start, steps: SPECTRAL_STEPS, damping: 0.0, tolerance: SPECTRAL_TOLERANCE };
        self.iterate((&linear, true), plan, &mut state, |_, _| steps += 1);
        if data.has_no_side_channel() {
            symmetry::fit_to_laws(denoisers, &mut state, self.comm);
        }
        Beginning { state, steps }
    }

    fn columns_are_alike(&self) -> bool {
        self.network.model.is_committee() && self.data.has_no_side_channel()
    }

    /// Xᵀ`rows` per row of a block.
    fn against_signal(&self, block: usize, rows: &Array2<f64>) -> Matrix {
        match &self.data.signal {
            Some(signal) => cross_product(&signal[block], rows) / rows.nrows() as f64,
            None => Matrix::from_elem((rows.ncols(), rows.ncols()), f64::NAN),
        }
    }

    fn measure(&self, state: &State) -> Vec<Measured> {
        let of = |(index, block): (usize, &iteration::Block)| Measured {
            overlap: self.against_signal(index, &block.mean),
            square: cross_product(&block.mean, &block.mean) / block.mean.nrows() as f64,
            variance: block.variance.clone(),
        };
        state.blocks.iter().enumerate().map(of).collect()
    }

    pub fn run(&self, plan: Plan, Beginning { mut state, .. }: Beginning) -> Run {
        let (mut history, mut changes) = (vec![self.measure(&state)], Vec::new());
        let status = self.iterate((self.network, false), plan, &mut state, |state, change| {
            history.push(self.measure(state));
            changes.push(change);
        });
        let aligned = self.data.signal.is_some()
            && match plan.start {
                Start::Prior => self.columns_are_alike(),
                Start::Spectral => self.data.has_no_side_channel(),
                Start::Informed => false,
            };
        if aligned {
            let map = symmetry::alignment(&self.network.model, &history[changes.len()][state.blocks.len() - 1].overlap);
            for Measured { overlap, square, variance } in history.iter_mut().flatten() {
                *overlap = overlap.dot(&map);
                [square, variance].into_iter().for_each(|matrix| *matrix = symmetry::turned(matrix, &map));
            }
        }
        let means: Vec<_> = state.blocks.into_iter().map(|block| block.mean).collect();
        let signal = self.data.signal.as_ref().unwrap_or(&means);
        let signal_squares = signal.iter().enumerate().map(|(block, rows)| self.against_signal(block, rows)).collect();
        Run { status, history, changes, means, signal_squares, aligned }
    }
}
