//! The job `tap`: solve the TAP equations of an Ising model, beside their theory.
//!
//! From the flags to the file, read:
//! 1. [`spec`], the settings, [`setup`], which checks them and makes the prediction, and [`run`], which chooses the sampler;
//! 2. for `--onsager theory`, `MatrixPlan::sample` in `semirandom/sample.rs`, which draws J, forms M and calls
//!    [`predicted_term`], and `IterationSettings::run` in `semirandom/iterates.rs`, which records the iterates that
//!    `ising/solver.rs` makes;
//! 3. for the other two terms, [`own_term`], which measures what `ising/search.rs` finds;
//! 4. [`quantities`] and `semirandom/quantities.rs`, which declare all that the file stores, [`report`], the table that
//!    ends the run, and [`evidence`], on which its verdict rests.

mod advice;
mod correlations;
mod evidence;
mod observables_report;
mod own_report;
mod own_term;
mod predicted_term;
pub mod quantities;
mod report;
mod run;
mod search_settings;
mod setup;
mod spec;
mod summary;
mod truth;

use super::semirandom::evidence::power_laws;
use super::semirandom::quantities::{BETA_AT, DISTANCE_TO_TRUTH, Q, RATE, TAP_RESIDUAL};
use super::semirandom::{self, checks};
use crate::error::Result;
use crate::ising::solver::TapSolver;
use crate::ising::truth::TruthMethod;
use crate::quantity::{Quantity, Record};
use crate::runner::{Evidence, IdleSetting, Job, JobKind, Report, Sampling, SizedSummary, Spec, SpecType};
use crate::setting::Input;
use crate::store::Sample;
use search_settings::{OnsagerName, SearchSettings};
use setup::TapSetup;
use spec::TapSpec;

pub const TAP: JobKind = JobKind {
    name: "tap",
    about: "Solve an Ising model's TAP equations and compare with state evolution",
    naming_defaults: "entries no-signs normalize phi precision probes random-signs resolvent samples save-matrix seed \
     solve-tolerance spectrum theory-only iterations no-local-law save-iterates at-line field solver sweeps",
    headlines: &[&Q, &TAP_RESIDUAL, &RATE, &BETA_AT],
    quantities: &[
        semirandom::quantities::SAMPLE_QUANTITIES,
        semirandom::quantities::THEORY_QUANTITIES,
        quantities::SAMPLE_QUANTITIES,
        quantities::SUMMARY_QUANTITIES,
    ],
    spec_type: SpecType::of::<TapSpec>(),
};

impl Spec for TapSpec {
    fn kind(&self) -> &'static JobKind {
        &TAP
    }

    fn with_implied(given: toml::Table) -> toml::Table {
        SearchSettings::with_implied(given)
    }

    fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    fn inputs(&self) -> Vec<Input> {
        let field = self.field.file().map(|file| Input::new("field", file));
        self.matrix.inputs().into_iter().chain(field).chain(self.search.input()).collect()
    }

    fn idle_settings(&self) -> Vec<IdleSetting> {
        let has_chains = matches!(self.truth.method(), Some(TruthMethod::Mcmc { .. }));
        let has_own_term = self.search.has_own_term();
        let has_resolvent = !has_own_term && self.solver != TapSolver::Bolthausen;
        let mut idle = self.matrix.idle_settings(has_resolvent, has_resolvent && !self.iteration.no_local_law);
        let chooses_covariance = self.correlations && self.search.onsager != OnsagerName::Adaptive;
        idle.retain(|setting| !(setting.key == "resolvent" && chooses_covariance));
        // The search of the other two terms is Anderson mixing, and makes no local-law check.
        idle.extend(IdleSetting::unless(
            has_resolvent || has_own_term,
            &["no-local-law"],
            "a solver other than bolthausen",
        ));
        idle.extend(IdleSetting::unless(
            !has_own_term || self.solver == TapSolver::Anderson,
            &["solver"],
            "--onsager theory",
        ));
        idle.extend(self.search.idle_settings(self.beta));
        idle.extend(IdleSetting::unless(has_chains, &["sweeps", "temperatures"], "--truth mcmc"));
        idle.extend(IdleSetting::unless(self.field.file().is_some(), &["field-labels"], "--field FILE"));
        idle
    }

    fn stand_in(&self) -> Result<toml::Table> {
        let mut config = self.matrix.stand_in(self.config()?);
        config.retain(|key, _| !["field", "start"].contains(&key) && (key != "at-line" || self.beta.is_none()));
        if let (Some(first), Some(beta)) = (self.search.anneal_from, self.beta) {
            let stand_in = config.get("beta").and_then(toml::Value::as_float).unwrap_or(beta);
            config.insert("anneal-from".into(), (first / beta * stand_in).into());
        }
        Ok(config)
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        Ok(Box::new(TapSetup::new(self.clone())?))
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        Ok(checks::series(points))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        Ok(summary::summarise(samples))
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        report::report(self, summary)
    }

    fn evidence(&self, summary: &Record) -> Result<Option<Evidence>> {
        evidence::evidence(self, summary).map(Some)
    }

    fn prediction_for(&self, summary: &Record, average: &str) -> Option<f64> {
        observables_report::prediction_for(summary, average)
    }

    fn power_laws(&self) -> Vec<Quantity> {
        [power_laws(), vec![DISTANCE_TO_TRUTH.clone()]].concat()
    }
}
