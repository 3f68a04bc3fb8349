//! The job `fit`: regression or classification on a user's tables. The algorithm is in `bayes/fitting.rs`.
//!
//! [`spec`] has the settings, [`tables`] reads and checks the files, this file runs the one sample, and [`quantities`] and
//! [`report`] store and print it.

pub mod quantities;
mod report;
mod spec;
mod tables;

use super::overlap::amp_report::for_an_oscillation;
use super::overlap::passing::{self, LEARNING_DAMPING};
use super::overlap::quantities::{AMP_RUN, DAMPING, LEARNED, LOG_EVIDENCE};
use super::overlap::spec::AmpSettings;
use crate::bayes::fitting::{FitProblem, Standardisation};
use crate::bayes::message_passing::{AmpPlan, Trend};
use crate::error::{Collective, Error, Result, require};
use crate::model::prior::ScalarPrior;
use crate::operator::eigen::Eigendecomposition;
use crate::parallel::Comm;
use crate::quantity::{Averages, Quantity, Record};
use crate::runner::{
    Context, Cost, Evidence, IdleSetting, Job, JobKind, Prepared, Report, Sampler, Sampling, SizedSummary, Spec,
    SpecType,
};
use crate::setting::Input;
use crate::store::{Sample, Streamed};
use quantities::{FITTED, SAMPLE_QUANTITIES};
use spec::FitSpec;
use std::sync::Arc;
use tables::{TableFiles, Tables};

const MOST_STEPS: usize = 1 << 20;

pub const FIT: JobKind = JobKind {
    name: "fit",
    about: "Fit a regression or a classifier to your own tables, with uncertainties",
    naming_defaults: "",
    headlines: &[&LOG_EVIDENCE],
    quantities: &[quantities::SAMPLE_QUANTITIES],
    spec_type: SpecType::of::<FitSpec>(),
};

/// The data are one sample, and nothing is drawn.
static ONE_SAMPLE: Sampling =
    Sampling { n: None, seed: 0, samples: 1, first_sample: 0, skip_samples: None, theory_only: false };

impl Spec for FitSpec {
    fn kind(&self) -> &'static JobKind {
        &FIT
    }

    fn sampling(&self) -> &Sampling {
        &ONE_SAMPLE
    }

    fn inputs(&self) -> Vec<Input> {
        self.files()
    }

    fn idle_settings(&self) -> Vec<IdleSetting> {
        self.idle()
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        let settings = AmpSettings {
            iterations: Some(self.iterations),
            tolerance: self.tolerance,
            damping: self.damping,
            ..AmpSettings::default()
        };
        require!(self.iterations >= 1, "--iterations must be at least 1");
        let plan = passing::checked_plan(&settings, true, LEARNING_DAMPING, MOST_STEPS)?;
        let files = TableFiles::open(self)?;
        let (rows, columns, most) = (files.design.rows, files.design.columns, Eigendecomposition::LARGEST_N);
        require!(
            rows.min(columns) <= most,
            "fit takes up to {most} rows or columns; beyond, use overlap --method vamp"
        );
        let is_linear = files.is_linear(self)?;
        // A sparse prior starts with half as many coefficients as the rows could determine.
        let prior = self.prior((rows as f64 / columns as f64).min(1.0) / 2.0)?;
        Ok(Box::new(FitJob { spec: self.clone(), plan, files, is_linear, prior }))
    }

    fn stand_in(&self) -> Result<toml::Table> {
        Err(Error::input("fit runs on one rank and has no smaller size to time; --dry-run alone gives its memory"))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        let mut averages = Averages::of(SAMPLE_QUANTITIES.concat().into_iter().cloned());
        samples.for_each(|sample| averages.add(&sample.record));
        Ok(averages.into_record())
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        report::report(self, summary)
    }

    fn evidence(&self, _: &Record) -> Result<Option<Evidence>> {
        Ok(None)
    }

    fn power_laws(&self) -> Vec<Quantity> {
        Vec::new()
    }

    fn series(&self, _: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        Ok(None)
    }
}

struct FitJob {
    spec: FitSpec,
    plan: AmpPlan,
    files: TableFiles,
    is_linear: bool,
    prior: Arc<dyn ScalarPrior>,
}

struct FitSampler {
    job: FitJob,
    tables: Tables,
    columns: Standardisation,
}

impl Job for FitJob {
    fn size(&self) -> usize {
        self.files.design.columns
    }

    /// Each table is held as it was read, standardised, and up to three times more within a step.
    fn cost(&self, _: usize) -> Cost {
        let (rows, columns) = (self.files.design.rows as f64, self.files.design.columns as f64);
        let (new_rows, short) = (self.files.new_rows.as_ref().map_or(0.0, |file| file.rows as f64), rows.min(columns));
        let memory = 40.0 * (rows + new_rows) * columns + (4.0 + Eigendecomposition::BYTES) * short * short;
        let factoring =
            short * (5.0 * rows * columns + 2.0 * new_rows * columns + Eigendecomposition::FLOPS * short * short);
        // Any other channel forms its matrix at each step, inverts it, and takes the variance of each row from it.
        let refactoring = if self.is_linear { 0.0 } else { short * short * (4.0 * rows + short) };
        let step = 8.0 * rows * columns + refactoring;
        Cost { memory, flops: factoring + self.plan.steps as f64 * step, ..Cost::default() }
    }

    fn theory_flops(&self) -> f64 {
        0.0
    }

    fn usable_ranks(&self, _: usize) -> usize {
        1
    }

    fn streamed(&self) -> Vec<Streamed> {
        Vec::new()
    }

    fn prepare(self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let (tables, mut remarks) = comm.agree(self.files.read(&self.spec))?;
        let columns = Standardisation::of(tables.design.view());
        let theory = comm.agree(tables.describe(&self.files, &columns, &mut remarks))?;
        Ok(Prepared { theory, remarks, sampler: Box::new(FitSampler { job: *self, tables, columns }) })
    }
}

impl Sampler for FitSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let Self { job: FitJob { spec, plan, prior, .. }, tables, columns } = self;
        let problem = FitProblem {
            design: tables.design.view(),
            columns,
            observations: tables.observations.view(),
            channel: &tables.channel,
            prior: Arc::clone(prior),
            new_rows: tables.new_rows.as_ref().map(|rows| rows.view()),
        };
        let fit = context.comm.agree(context.phase("fit", 0.0, || problem.solve(*plan)))?;
        let mut record = FITTED.record(&fit);
        record.merge(LEARNED.record(&fit.learned));
        record.merge(AMP_RUN.record(&fit.course));
        record.store(&DAMPING, &fit.damping);
        let is_lost = fit.course.trend == Some(Trend::Oscillating);
        let failure =
            passing::ending(&fit.course, *plan, spec.tolerance, is_lost).map(|event| match fit.course.trend {
                Some(Trend::Approaching | Trend::Rounding) => format!("{event}; raise --iterations or --tolerance"),
                _ => format!("{event}; {}, or --prior gaussian", for_an_oscillation(fit.damping)),
            });
        Ok(Sample { record, failure })
    }
}
