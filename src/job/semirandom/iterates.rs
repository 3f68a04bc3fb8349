//! What `tap` and `amp` share: the settings for the iterates, their arrays, and their rows in the report.

use super::quantities::*;
use super::sample::Drawn;
use crate::checkpoint::Halt;
use crate::error::{Result, require};
use crate::memory_free::statistics::{Reference, Statistics};
use crate::memory_free::trajectory::{MOST_ITERATIONS, Trajectory};
use crate::operator::{Buffer, Outcome};
use crate::quantity::Record;
use crate::runner::{Comparison, Context, Cost, MemorySaving, Report};
use crate::setting::{choices, settings};
use crate::store::Streamed;
use ndarray::Array2;
use std::sync::Arc;

/// Up to so many values in all, the iterates are held for the full covariance even if they are not saved.
const SMALL_HISTORY: f64 = (1 << 24) as f64;

choices! {
    pub enum SaveIterates {
        All = "all",
        Last = "last",
        None = "none",
    }
}

settings! {
    #[derive(Copy)]
    pub struct IterationSettings under "Iteration" {
        /// The number of steps T
        pub iterations: usize = 10,
        /// Which iterates to store
        pub save_iterates: SaveIterates = SaveIterates::All,
        /// Skip the local-law checks
        pub no_local_law: bool,
    }
}

impl IterationSettings {
    pub fn check(&self) -> Result<()> {
        require!(
            (1..=MOST_ITERATIONS).contains(&self.iterations),
            "--iterations must be between 1 and {MOST_ITERATIONS}"
        );
        Ok(())
    }

    fn holds_all(&self, n: usize) -> bool {
        self.save_iterates == SaveIterates::All || n as f64 * (self.iterations + 1) as f64 <= SMALL_HISTORY
    }

    /// The cost of a job that `cost` gives for so many vectors held, with the way to hold fewer.
    pub fn cost(&self, n: usize, cost: impl Fn(f64) -> Cost) -> Cost {
        let len = (self.iterations + 1) as f64;
        // The covariance exists about seven times over, on its way to the file.
        let (memory, step_statistics) = (56.0 * len * len, Statistics::bytes(len));
        let with_statistics = |cost: Cost| Cost { memory: cost.memory + memory, step_statistics, ..cost };
        let least = with_statistics(cost(2.0));
        if !self.holds_all(n) {
            return least;
        }
        let mut cost = with_statistics(cost(len));
        cost.savings.push(MemorySaving {
            flags: "--save-iterates last",
            memory: least.memory,
            shared_memory: least.shared_memory,
        });
        cost
    }

    pub fn streamed(&self, n: usize) -> Option<Streamed> {
        match self.save_iterates {
            SaveIterates::All => Some(Streamed::of(&ITERATES, &[self.iterations + 1, n])),
            SaveIterates::Last => Some(Streamed::of(&LAST_ITERATE, &[1, n])),
            SaveIterates::None => None,
        }
    }

    /// Runs `solve` from `start`, and stores and measures the iterates. Collective.
    pub fn run(
        &self,
        context: &Context,
        drawn: &Drawn,
        reference: Reference,
        start: Buffer,
        record: &mut Record,
        solve: impl FnOnce(&mut Trajectory) -> Outcome<()>,
    ) -> std::result::Result<IterationResult, Halt> {
        let sites = reference.sites;
        let store = |t: usize, z: Arc<Buffer>| {
            if self.save_iterates == SaveIterates::All {
                context.sink.write_behind(&ITERATES.path, t, sites.own().start, z);
            }
        };
        let (trajectory, outcome) = context.phase("iterate", self.iterations as f64 * drawn.product_flops, || {
            let mut trajectory =
                Trajectory::new(reference, start, self.holds_all(sites.n()), &store, drawn.checkpoint)?;
            let outcome = solve(&mut trajectory);
            drawn.checkpoint.check().map(|()| (trajectory, outcome))
        })?;
        let steps = trajectory.t();
        let (statistics, last) = context.phase("statistics", 0.0, || trajectory.finish());
        if self.save_iterates == SaveIterates::Last {
            context.sink.write(&LAST_ITERATE.path, 0, sites.own().start, &last);
        }
        record.merge(STATISTICS.record(&statistics));
        record.store(&ITERATIONS, &steps);
        record.store(&SOLVER_PRODUCTS, &Some(drawn.resolvent.solver_products()).filter(|&products| products > 0));
        Ok(IterationResult { last, steps, outcome })
    }

    /// The last step that some sample reached; T if there are no samples.
    pub fn last_reached(&self, summary: &Record) -> usize {
        let Some(steps) = summary.find(&STEP.average()) else { return self.iterations };
        steps.values.iter().rposition(|step| !step.is_nan()).unwrap_or(0)
    }

    /// Σₜₜ.
    pub fn variance(&self, summary: &Record, t: usize) -> Result<Comparison> {
        let diagonal = t * (self.iterations + 2);
        Comparison::of(summary, &COVARIANCE, diagonal).against(summary, &PREDICTED_COVARIANCE, diagonal)
    }

    /// Rows for the steps that are shown.
    pub fn add_step_rows(&self, report: &mut Report, summary: &Record) -> Result<()> {
        for t in self.shown(summary) {
            report.push(format!("{}, t = {t}", STEP.label), step(summary, t)?);
        }
        Ok(())
    }

    /// The first steps, the middle one and the last.
    pub fn shown(&self, summary: &Record) -> impl Iterator<Item = usize> + use<> {
        let last = self.last_reached(summary);
        (1..=last).filter(move |&t| t <= 3 || t == last || t == last / 2)
    }
}

/// Δₜ.
pub fn step(summary: &Record, t: usize) -> Result<Comparison> {
    Comparison::of(summary, &STEP, t).against(summary, &PREDICTED_STEP, t)
}

/// `covariance` is Σ, row by row.
pub fn store_state_evolution(record: &mut Record, covariance: Vec<f64>, deltas: Vec<f64>) {
    let covariance = Array2::from_shape_vec([deltas.len(); 2], covariance).expect("(T + 1)² values");
    record.store(&PREDICTED_COVARIANCE, &covariance);
    record.store(&PREDICTED_STEP, &deltas);
}

pub struct IterationResult {
    /// The last good iterate.
    pub last: Buffer,
    pub steps: usize,
    pub outcome: Outcome<()>,
}
