//! The job `local-law`: a resolvent beside its deterministic equivalent.
//!
//! With `--lambda` it is the checks of `tap` and `amp` alone, in [`real`]. With `--energy`, read:
//! 1. [`grid`], which makes the values of z, and [`method`], which chooses how to find G and what that costs;
//! 2. [`complex`], which makes the prediction, and [`sample`], which measures one matrix through `local_law/`;
//! 3. [`quantities`], which declares all that the file stores, and [`report`], [`evidence`] and [`series`], which read it.

mod complex;
mod evidence;
pub mod grid;
mod method;
pub mod quantities;
mod real;
mod report;
mod sample;
mod series;
mod spec;

use super::semirandom::matrix_settings::ResolventName;
use super::semirandom::quantities::{CENTRE, RESOLVENT_DEVIATION, SQUARE_DEVIATION};
use super::semirandom::{self, checks};
use crate::error::{Result, require};
use crate::quantity::{Quantity, Record};
use crate::runner::{Evidence, IdleSetting, Job, JobKind, Report, Sampling, SizedSummary, Spec, SpecType};
use crate::setting::{Choice, Input};
use crate::store::Sample;
use complex::ComplexJob;
use real::RealJob;
use spec::LocalLawSpec;

pub const LOCAL_LAW: JobKind = JobKind {
    name: "local-law",
    about: "Measure a resolvent's local law, at a real λ or at complex z, with the eigenvalues",
    naming_defaults: "entries no-signs normalize phi precision probes random-signs resolvent samples save-matrix seed \
     solve-tolerance spectrum theory-only",
    headlines: &[&RESOLVENT_DEVIATION, &SQUARE_DEVIATION, &CENTRE, &quantities::WORST_RATIO],
    quantities: &[
        semirandom::quantities::SAMPLE_QUANTITIES,
        semirandom::quantities::THEORY_QUANTITIES,
        quantities::SAMPLE_QUANTITIES,
        &[quantities::PREDICTION.quantities],
    ],
    spec_type: SpecType::of::<LocalLawSpec>(),
};

impl Spec for LocalLawSpec {
    fn kind(&self) -> &'static JobKind {
        &LOCAL_LAW
    }

    fn with_implied(mut given: toml::Table) -> toml::Table {
        if given.contains_key("energy") {
            given.entry("resolvent").or_insert(ResolventName::Auto.name().into());
        }
        given
    }

    fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    fn inputs(&self) -> Vec<Input> {
        self.matrix.inputs()
    }

    fn idle_settings(&self) -> Vec<IdleSetting> {
        if self.is_complex() {
            return method::idle_settings(self);
        }
        let mut idle = self.matrix.idle_settings(true, true);
        idle.extend(IdleSetting::unless(false, &["diagonal-only"], "--energy"));
        idle
    }

    fn stand_in(&self) -> Result<toml::Table> {
        let mut config = self.matrix.stand_in(self.config()?);
        if self.is_complex() {
            // A smaller N must not change the method.
            config.insert("resolvent".into(), ComplexJob::new(self)?.method.name().name().into());
        }
        Ok(config)
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        require!(self.lambda.is_none() || !self.is_complex(), "give --lambda, or --energy with its η, but not both");
        Ok(if self.is_complex() { Box::new(ComplexJob::new(self)?) } else { Box::new(RealJob::new(self)?) })
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        if self.is_complex() { series::slopes(&self.matrix, points) } else { Ok(checks::series(points)) }
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        Ok(if self.is_complex() { quantities::averages(samples) } else { semirandom::quantities::averages(samples) })
    }

    fn evidence(&self, summary: &Record) -> Result<Option<Evidence>> {
        Ok(Some(if self.is_complex() {
            evidence::evidence(summary)?
        } else {
            semirandom::evidence::of_local_law(summary)
        }))
    }

    fn power_laws(&self) -> Vec<Quantity> {
        semirandom::evidence::power_laws()
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        if self.is_complex() { report::report(self, summary) } else { real::report(self, summary) }
    }
}
