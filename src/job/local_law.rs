//! The job `local-law`: the checks alone, at a given λ.

use crate::ensemble::{Demand, ResolventMoments};
use crate::error::{Collective, Error, Result, require};
use crate::job::semirandom::matrices::{Loaded, Matrices, MatrixPlan};
use crate::job::semirandom::matrix_settings::MatrixSettings;
use crate::job::semirandom::quantities::{self, *};
use crate::job::semirandom::{checks, evidence};
use crate::parallel::Comm;
use crate::quantity::{Quantity, Record};
use crate::runner::report::significant;
use crate::runner::{
    Context, Cost, Evidence, IdleSetting, Job, JobKind, Prepared, Report, Sampler, Sampling, SizedSummary, Spec,
    SpecType,
};
use crate::setting::{Input, settings};
use crate::store::{Sample, Streamed};

settings! {
    pub struct LocalLawSpec {
        #[serde(flatten)]
        sampling: Sampling,
        /// The point λ of the resolvent, above the spectrum
        lambda: Option<f64>,
        #[serde(flatten)]
        matrix: MatrixSettings,
    }
}

pub const LOCAL_LAW: JobKind = JobKind {
    name: "local-law",
    about: "Check a resolvent's local law, and whether it is semi-random",
    naming_defaults: "entries no-signs normalize phi precision probes random-signs resolvent samples save-matrix seed \
     solve-tolerance spectrum theory-only",
    headlines: &[&RESOLVENT_DEVIATION, &SQUARE_DEVIATION, &CENTRE],
    spec_type: SpecType::of::<LocalLawSpec>(),
};

impl Spec for LocalLawSpec {
    fn kind(&self) -> &'static JobKind {
        &LOCAL_LAW
    }

    fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    fn inputs(&self) -> Vec<Input> {
        self.matrix.inputs()
    }

    fn idle_settings(&self) -> Vec<IdleSetting> {
        self.matrix.idle_settings(true, true)
    }

    fn stand_in(&self) -> Result<toml::Table> {
        Ok(self.matrix.stand_in(self.config()?))
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        let lambda = self.lambda.ok_or_else(|| Error::input("give the point of the resolvent with --lambda"))?;
        require!(lambda.is_finite(), "--lambda must be finite, not {lambda}");
        let plan = MatrixPlan::new(&self.matrix, &self.sampling, None, Demand::new(self.matrix.method(), 0))?;
        Ok(Box::new(LocalLawJob { lambda, plan }))
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        Ok(checks::series(points))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        Ok(quantities::averages(samples))
    }

    fn evidence(&self, summary: &Record) -> Result<Evidence> {
        Ok(evidence::of_local_law(summary))
    }

    fn power_laws(&self) -> Vec<Quantity> {
        evidence::power_laws()
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        let parameters = format!("λ = {}", self.lambda.unwrap_or_default());
        let mut report = Report::new(self.matrix.title("Local law", &self.sampling, &parameters));
        checks::add_deviation_rows(&mut report, summary)?;
        for condition in [&MAX_ENTRY, &OPERATOR_NORM, &GRAM_OFF_DIAGONAL, &GRAM_DIAGONAL] {
            report.add(summary, condition);
        }
        let shown = |quantity| summary.number(quantity).map(|value| significant(value, 6));
        let [edge, centre, variance] = [shown(&EDGE)?, shown(&CENTRE)?, shown(&SIGMA_PSI2)?];
        report.notes.push(format!("Theory: edge {edge}, G(λ) = {centre}, σ_ψ² = {variance}."));
        checks::add_verdict(&mut report, summary, &self.matrix, checks::FieldSigns::Absent)?;
        Ok(report)
    }
}

struct LocalLawJob {
    lambda: f64,
    plan: MatrixPlan,
}

struct LocalLawSampler {
    plan: MatrixPlan,
    matrices: Matrices,
}

impl Job for LocalLawJob {
    fn size(&self) -> usize {
        self.plan.n
    }

    fn cost(&self, ranks: usize) -> Cost {
        self.plan.cost(ranks, 2.0)
    }

    fn theory_flops(&self) -> f64 {
        self.plan.law_flops()
    }

    fn theory_memory(&self) -> f64 {
        self.plan.law_memory()
    }

    fn usable_ranks(&self, available: usize) -> usize {
        self.plan.usable_ranks(available)
    }

    fn streamed(&self) -> Vec<Streamed> {
        self.plan.streamed().into_iter().collect()
    }

    fn prepare(self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let Self { lambda, plan } = *self;
        let Loaded { matrix, remarks, .. } = plan.load(false, comm)?;
        let ensemble = matrix.ensemble(&|_| Ok(vec![lambda]), comm)?;
        let moments = comm.agree(ResolventMoments::new(&ensemble.spectral_law(), Some(lambda)))?;
        let matrices = Matrices { ensemble, moments, needs_resolvent: true };
        Ok(Prepared { theory: plan.theory(&matrices), remarks, sampler: Box::new(LocalLawSampler { plan, matrices }) })
    }
}

impl Sampler for LocalLawSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        Ok(self.plan.sample(context, &self.matrices, |_, _| Ok(())))
    }
}
