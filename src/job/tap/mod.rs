//! The job `tap`: solve the TAP equations of an Ising model, beside their theory.
//!
//! From the flags to the file, read:
//! 1. [`spec`], the settings, and [`run`], which checks them and makes the prediction;
//! 2. `MatrixPlan::sample` in `semirandom/sample.rs`, which draws J, forms M and calls `TapSampler::solve` in [`run`];
//! 3. `IterationSettings::run` in `semirandom/iterates.rs`, which records the iterates that `ising/solver.rs` makes;
//! 4. [`quantities`], which declares all that the file stores, [`report`], the table that ends the run, and
//!    [`evidence`], on which its verdict rests.

mod advice;
mod evidence;
mod report;
mod run;
mod spec;
mod truth;

use super::semirandom::evidence::power_laws;
use super::semirandom::quantities::{BETA_AT, DISTANCE_TO_TRUTH, Q, RATE, TAP_RESIDUAL};
use super::semirandom::{checks, quantities};
use crate::error::Result;
use crate::ising::solver::TapSolver;
use crate::ising::truth::TruthMethod;
use crate::quantity::{Quantity, Record};
use crate::runner::{Evidence, IdleSetting, Job, JobKind, Report, Sampling, SizedSummary, Spec, SpecType};
use crate::setting::Input;
use crate::store::Sample;
use run::TapJob;
use spec::TapSpec;

pub const TAP: JobKind = JobKind {
    name: "tap",
    about: "Solve an Ising model's TAP equations and compare with state evolution",
    naming_defaults: "entries no-signs normalize phi precision probes random-signs resolvent samples save-matrix seed \
     solve-tolerance spectrum theory-only iterations no-local-law save-iterates at-line field solver sweeps",
    headlines: &[&Q, &TAP_RESIDUAL, &RATE, &BETA_AT],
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

    fn idle_settings(&self) -> Vec<IdleSetting> {
        let has_chains = matches!(self.truth.method(), Some(TruthMethod::Mcmc { .. }));
        let has_resolvent = self.solver != TapSolver::Bolthausen;
        let mut idle = self.matrix.idle_settings(has_resolvent, has_resolvent && !self.iteration.no_local_law);
        idle.extend(IdleSetting::unless(has_resolvent, &["no-local-law"], "a solver other than bolthausen"));
        idle.extend(IdleSetting::unless(has_chains, &["sweeps", "temperatures"], "--truth mcmc"));
        idle.extend(IdleSetting::unless(self.field.file().is_some(), &["field-labels"], "--field FILE"));
        idle
    }

    fn stand_in(&self) -> Result<toml::Table> {
        let mut config = self.matrix.stand_in(self.config()?);
        config.retain(|key, _| key != "field" && (key != "at-line" || self.beta.is_none()));
        Ok(config)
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

    fn evidence(&self, summary: &Record) -> Result<Evidence> {
        evidence::evidence(self, summary)
    }

    fn power_laws(&self) -> Vec<Quantity> {
        [power_laws(), vec![DISTANCE_TO_TRUTH.clone()]].concat()
    }
}
