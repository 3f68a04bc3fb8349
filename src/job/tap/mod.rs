//! The job `tap`: solve the TAP equations of an Ising model, beside their theory.
//!
//! From the flags to the file, read:
//! 1. [`spec`], the settings, and [`run`], which checks them and makes the prediction;
//! 2. `MatrixPlan::sample` in `semirandom/matrices.rs`, which draws J, forms M and calls `TapSampler::solve` in [`run`];
//! 3. `IterationSettings::run` in `semirandom/iterates.rs`, which records the iterates that `ising/solver.rs` makes;
//! 4. [`quantities`], which declares all that the file stores, and [`report`], the table that ends the run.

mod report;
mod run;
mod spec;
mod truth;

use super::semirandom::{checks, quantities};
use crate::error::Result;
use crate::quantity::Record;
use crate::runner::{Job, JobKind, Report, Sampling, SizedSummary, Spec, SpecType};
use crate::setting::Input;
use crate::store::Sample;
use run::TapJob;
use spec::TapSpec;

pub const TAP: JobKind = JobKind {
    name: "tap",
    about: "Solve an Ising model's TAP equations and compare with state evolution",
    naming_defaults: "entries no-signs normalize phi precision probes random-signs resolvent samples save-matrix seed \
     solve-tolerance spectrum theory-only iterations no-local-law save-iterates at-line field solver sweeps",
    spec_type: SpecType::of::<TapSpec>(),
};

impl Spec for TapSpec {
    fn kind(&self) -> &'static JobKind {
        &TAP
    }

    fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    fn inputs(&self) -> Vec<Input> {
        let field = self.field.file().map(|file| Input::new("field", file));
        self.matrix.inputs().into_iter().chain(field).collect()
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        Ok(Box::new(TapJob::new(self.clone())?))
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        Ok(checks::series(points))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        Ok(quantities::averages(samples))
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        report::report(self, summary)
    }
}
