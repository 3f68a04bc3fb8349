//! The library's way to run the iteration on a caller's own operator.

use super::iteration::{first_iterate, iterate};
use super::nonlinearity::Nonlinearity;
use super::state_evolution::{Form, Start, StateEvolution};
use super::statistics::Reference;
use super::trajectory::{MOST_ITERATIONS, Trajectory};
use crate::checkpoint::Checkpoint;
use crate::error::{Error, require};
use crate::operator::{Buffer, Diagonal, Sites, SumOverRanks};
use crate::parallel::Comm;
use crate::progress::check_stop;
use crate::random::Key;
use std::cell::RefCell;
use std::sync::Arc;

/// Memory-free message passing with your own matrix M and non-linearity, in this process.
///
/// ```
/// // M swaps neighbours. It has Tr M²/N = 1, but is far from semi-random.
/// let swap = |x: &[f64], y: &mut [f64]| (0..x.len()).for_each(|i| y[i] = x[i ^ 1]);
/// let run = semiamp::MessagePassing::new(4096, 1.0).iterations(3).run(swap, &|x: f64, _t: usize| x.abs())?;
/// assert_eq!(run.iterates().len(), 4);
/// assert!((run.covariance(1, 1) - run.predicted_covariance(1, 1)).abs() < 0.1);
/// # Ok::<(), semiamp::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct MessagePassing {
    n: usize,
    sigma_psi2: f64,
    iterations: usize,
    form: Form,
    start: Start,
    seed: u64,
}

impl MessagePassing {
    /// For a symmetric, traceless `n`×`n` matrix M with Tr M²/N = `sigma_psi2`. The defaults are
    /// 10 steps of the projected form from N(0, 1) entries, with seed 0.
    pub fn new(n: usize, sigma_psi2: f64) -> Self {
        Self { n, sigma_psi2, iterations: 10, form: Form::Projected, start: Start::Gaussian(1.0), seed: 0 }
    }

    /// Sets the number of steps T.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// Sets the form of the iteration.
    pub fn form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// Sets z⁰.
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// Sets the seed of a Gaussian start.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Iterates with `operator(x, y)`, which sets y to Mx.
    ///
    /// # Errors
    /// If a setting is out of range, or state evolution does not exist for `f` in this form.
    /// Divergence is no error: see [`Iterates::failure`].
    pub fn run(&self, operator: impl FnMut(&[f64], &mut [f64]), f: &dyn Nonlinearity) -> Result<Iterates, Error> {
        require!((1..=1 << 40).contains(&self.n), "N must be between 1 and 2^40");
        require!(
            (1..=MOST_ITERATIONS).contains(&self.iterations),
            "the iterations must be between 1 and {MOST_ITERATIONS}"
        );
        let evolution = StateEvolution::new(f, self.form, self.start, self.sigma_psi2, self.iterations, &check_stop)?;
        let comm = Comm::solo();
        let iterates = RefCell::new(Vec::new());
        let sites = Sites::new(self.n, &comm);
        let store = &|_: usize, z: Arc<Buffer>| iterates.borrow_mut().push(z.to_vec());
        let reference = Reference { sites, field: &Diagonal::Constant(1.0), variances: &evolution.variances() };
        let start = first_iterate(sites, Key { seed: self.seed, sample: 0 }.stream("start"), self.start);
        let operator = RefCell::new(operator);
        let matrix = SumOverRanks::new(sites, |x, y| operator.borrow_mut()(x, y));
        let trajectory = Trajectory::new(reference, start, false, store, Checkpoint::NONE);
        let outcome = iterate(&matrix, &mut trajectory.expect("only a checkpoint halts"), f, self.form);
        let predicted = evolution.covariance.chunks(self.iterations + 1).map(Vec::from).collect();
        Ok(Iterates { iterates: iterates.take(), predicted, failure: outcome.err().map(|failure| failure.0) })
    }
}

/// The result of [`MessagePassing::run`].
#[derive(Clone, Debug)]
pub struct Iterates {
    iterates: Vec<Vec<f64>>,
    predicted: Vec<Vec<f64>>,
    failure: Option<String>,
}

impl Iterates {
    /// z⁰ … zᵀ, or those before the failure.
    pub fn iterates(&self) -> &[Vec<f64>] {
        &self.iterates
    }

    /// zˢ·zᵗ/N; NaN for a step that was not reached.
    pub fn covariance(&self, s: usize, t: usize) -> f64 {
        let pair = self.iterates.get(s).zip(self.iterates.get(t));
        pair.map_or(f64::NAN, |(a, b)| crate::operator::vector::dot(a, b) / a.len() as f64)
    }

    /// State evolution's Σₛₜ; NaN beyond T.
    pub fn predicted_covariance(&self, s: usize, t: usize) -> f64 {
        self.predicted.get(s).and_then(|row| row.get(t)).copied().unwrap_or(f64::NAN)
    }

    /// Why the iteration stopped early, if it did.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }
}
