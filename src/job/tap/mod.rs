//! The job `tap`: solve the TAP equations of an Ising model, beside their theory.
//!
//! `spec` has its settings, `run` checks them and solves each sample, and `report` reads the averages.

mod report;
mod run;
mod spec;
mod truth;

use super::semirandom::{checks, quantities};
use crate::error::Result;
use crate::quantity::Record;
use crate::runner::{Job, JobKind, Report, Sampling, SizedSummary, Spec};
use crate::setting::Input;
use crate::store::Sample;
use run::TapJob;
use spec::TapSpec;

pub const TAP: JobKind = JobKind::new::<TapSpec>(
    "tap",
    "Solve an Ising model's TAP equations and compare with state evolution",
    "entries no-signs normalize phi precision probes random-signs resolvent samples save-matrix seed \
     solve-tolerance spectrum theory-only iterations no-local-law save-iterates at-line field solver sweeps",
);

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
