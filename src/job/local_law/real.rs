//! `local-law --lambda`: the checks of `tap` and `amp` alone.

use super::spec::LocalLawSpec;
use crate::ensemble::{Demand, ResolventMoments};
use crate::error::{Collective, Error, Result, require};
use crate::job::semirandom::checks;
use crate::job::semirandom::matrices::{Loaded, Matrices, MatrixPlan};
use crate::job::semirandom::quantities::*;
use crate::parallel::Comm;
use crate::quantity::Record;
use crate::runner::report::significant;
use crate::runner::{Context, Cost, Job, Prepared, Report, Sampler};
use crate::store::{Sample, Streamed};

pub struct RealJob {
    lambda: f64,
    plan: MatrixPlan,
}

struct RealSampler {
    plan: MatrixPlan,
    matrices: Matrices,
}

impl RealJob {
    pub fn new(LocalLawSpec { sampling, lambda, matrix, .. }: &LocalLawSpec) -> Result<Self> {
        let missing = || Error::input("give the point of the resolvent with --lambda, or with --energy and --eta");
        let lambda = lambda.ok_or_else(missing)?;
        require!(lambda.is_finite(), "--lambda must be finite, not {lambda}");
        matrix.check_real_resolvent()?;
        let mut plan = MatrixPlan::new(matrix, sampling, None, Demand::new(matrix.method(), 0))?;
        plan.counts_entries = true;
        Ok(Self { lambda, plan })
    }
}

impl Job for RealJob {
    fn size(&self) -> usize {
        self.plan.n
    }

    fn cost(&self, ranks: usize) -> Cost {
        self.plan.cost(ranks, 2.0)
    }

    fn theory_flops(&self) -> f64 {
        self.plan.law_cost().flops
    }

    fn theory_memory(&self) -> f64 {
        self.plan.law_cost().memory
    }

    fn usable_ranks(&self, available: usize) -> usize {
        self.plan.usable_ranks(available)
    }

    fn streamed(&self) -> Vec<Streamed> {
        self.plan.streamed().into_iter().collect()
    }

    fn prepare(self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let Self { lambda, plan } = *self;
        let Loaded { ensemble, remarks, .. } = plan.load(false, comm)?;
        let ensemble = plan.with_law(ensemble, &|_| Ok(vec![lambda]), comm)?;
        let moments = comm.agree(ResolventMoments::new(&ensemble.law, Some(lambda)))?;
        let matrices = Matrices { ensemble, moments, needs_resolvent: true };
        Ok(Prepared { theory: plan.theory(&matrices), remarks, sampler: Box::new(RealSampler { plan, matrices }) })
    }
}

impl Sampler for RealSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        Ok(self.plan.sample(context, &self.matrices, |_, _| Ok(())))
    }
}

pub fn report(spec: &LocalLawSpec, summary: &Record) -> Result<Report> {
    let parameters = format!("λ = {}", spec.lambda.unwrap_or_default());
    let mut report = Report::new(spec.matrix.title("Local law", &spec.sampling, &parameters));
    checks::add_deviation_rows(&mut report, summary)?;
    for condition in [&MAX_ENTRY, &OPERATOR_NORM, &GRAM_OFF_DIAGONAL, &GRAM_DIAGONAL] {
        report.add(summary, condition);
    }
    let shown = |quantity| summary.number(quantity).map(|value| significant(value, 6));
    let [edge, centre, variance] = [shown(&EDGE)?, shown(&CENTRE)?, shown(&SIGMA_PSI2)?];
    report.notes.push(format!("Theory: edge {edge}, G(λ) = {centre}, σ_ψ² = {variance}."));
    checks::add_verdict(&mut report, summary, &spec.matrix, checks::FieldSigns::Absent)?;
    Ok(report)
}
