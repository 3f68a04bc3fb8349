//! What `tap` and `amp` share: the settings for the iterates, their arrays, and their rows in the report.

use super::matrices::Drawn;
use super::summary::average;
use crate::error::{Result, require};
use crate::memory_free::statistics::{DEGREES, Reference, Statistics, bin_centres};
use crate::memory_free::trajectory::{MOST_ITERATIONS, Trajectory};
use crate::operator::Outcome;
use crate::operator::buffer::Buffer;
use crate::record::{Axis, Record};
use crate::runner::context::Context;
use crate::runner::job::Cost;
use crate::runner::report::Report;
use crate::setting::{choices, settings};
use crate::store::sample::Streamed;
use std::sync::Arc;

/// Up to so many values in all, the iterates are held for the full covariance even if they are not saved.
const SMALL_HISTORY: f64 = (1 << 24) as f64;
const ITERATES: &str = "iterates/z";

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
        // The covariance exists about six times over, on its way to the file.
        let with_statistics = |cost: Cost| Cost { memory: cost.memory + 48.0 * len * len, ..cost };
        let least = with_statistics(cost(2.0));
        if !self.holds_all(n) {
            return least;
        }
        let mut cost = with_statistics(cost(len));
        cost.alternatives.push(("--save-iterates last".into(), least.memory));
        cost
    }

    fn axis(&self, name: &str) -> Axis {
        Axis::counting(name, self.iterations + 1)
    }

    pub fn streamed(&self, n: usize) -> Option<Streamed> {
        let (description, axis) = match self.save_iterates {
            SaveIterates::All => ("the iterates zᵗ", self.axis("t")),
            SaveIterates::Last => ("the last iterate", Axis::counting("last", 1)),
            SaveIterates::None => return None,
        };
        Some(Streamed {
            path: ITERATES.into(),
            description: description.into(),
            axes: vec![axis, Axis::counting("site", n)],
        })
    }

    pub fn theory(&self, covariance: Vec<f64>, steps: Vec<f64>) -> Record {
        let mut record = Record::default();
        record.put("theory/covariance", "state evolution's Σ", &[self.axis("t"), self.axis("s")], covariance);
        record.put("theory/step", "state evolution's Δₜ", &[self.axis("t")], steps);
        record
    }

    /// Runs `solve` from `start`, and stores and measures the iterates. Collective.
    pub fn run(
        &self,
        context: &Context,
        drawn: &Drawn,
        reference: Reference,
        start: Buffer,
        solve: impl FnOnce(&mut Trajectory) -> Outcome<()>,
    ) -> IterationResult {
        let sites = reference.sites;
        let store = |t: usize, z: Arc<Buffer>| {
            if self.save_iterates == SaveIterates::All {
                context.sink.write_behind(ITERATES, t, sites.own().start, z);
            }
        };
        let (trajectory, outcome) = context.phase("iterate", self.iterations as f64 * drawn.product_flops, || {
            let mut trajectory = Trajectory::new(reference, start, self.holds_all(sites.n()), &store);
            let outcome = solve(&mut trajectory);
            (trajectory, outcome)
        });
        let steps = trajectory.t();
        let (statistics, last) = context.phase("statistics", 0.0, || trajectory.finish());
        if self.save_iterates == SaveIterates::Last {
            context.sink.write(ITERATES, 0, sites.own().start, &last);
        }
        let mut record = self.record(statistics, steps);
        if let products @ 1.. = drawn.resolvent.solver_products() {
            let description = "products with J that the iterative resolvent took";
            record.put_scalar("statistics/solver_products", description, products as f64);
        }
        IterationResult { record, last, outcome }
    }

    fn record(&self, statistics: Statistics, steps: usize) -> Record {
        let Statistics { covariance, step, field_overlap, histogram, hermite, .. } = statistics;
        let (mut record, t) = (Record::default(), || self.axis("t"));
        let degrees = Axis::at("degree", (1..=DEGREES).map(|degree| degree as f64).collect());
        record.put("statistics/covariance", "zᵗ·zˢ/N", &[t(), self.axis("s")], covariance);
        record.put("statistics/step", "Δₜ = ‖zᵗ − zᵗ⁻¹‖²/N", &[t()], step);
        record.put("statistics/field_overlap", "h·zᵗ/N", &[t()], field_overlap);
        record.put("statistics/histogram", "density of zᵗ/σₜ", &[t(), Axis::at("bin", bin_centres())], histogram);
        record.put(
            "statistics/hermite",
            "means of the normalised Hermite polynomials of zᵗ/σₜ",
            &[t(), degrees],
            hermite,
        );
        record.put_scalar("statistics/iterations", "the steps taken", steps as f64);
        record
    }

    /// The last step that some sample reached; T if there are no samples.
    pub fn last_reached(&self, summary: &Record) -> usize {
        let steps = summary.values("average/step");
        if steps.is_empty() { self.iterations } else { steps.iter().rposition(|step| !step.is_nan()).unwrap_or(0) }
    }

    /// Σₜₜ, measured with its error and predicted.
    pub fn variance(&self, summary: &Record, t: usize) -> (f64, f64, f64) {
        compared(summary, "covariance", t * (self.iterations + 2))
    }

    /// Rows for the first steps and the last.
    pub fn add_step_rows(&self, report: &mut Report, summary: &Record) {
        for t in self.shown(summary) {
            let (measured, stderr, predicted) = compared(summary, "step", t);
            report.row(format!("step Δ, t = {t}"), measured, stderr, predicted);
        }
    }

    pub fn shown(&self, summary: &Record) -> impl Iterator<Item = usize> + use<> {
        let last = self.last_reached(summary);
        (1..=last).filter(move |&t| t <= 3 || t == last || t == last / 2)
    }
}

/// `average/NAME` with its error, and `theory/NAME`, at a flat index.
pub fn compared(summary: &Record, name: &str, index: usize) -> (f64, f64, f64) {
    let (measured, stderr) = average(summary, name, index);
    (measured, stderr, summary.values(&format!("theory/{name}")).get(index).copied().unwrap_or(f64::NAN))
}

pub struct IterationResult {
    pub record: Record,
    /// The last good iterate.
    pub last: Buffer,
    pub outcome: Outcome<()>,
}
