//! The job `local-law`: the checks alone, at a given λ.

use super::flags::MatrixSettings;
use super::matrices::Matrices;
use super::{add_row, averages, checks, title};
use crate::ensemble::{Demand, Profile, Use};
use crate::error::{Collective, Error, Result, require};
use crate::parallel::Comm;
use crate::record::Record;
use crate::runner::context::Context;
use crate::runner::job::{Cost, Job, JobKind, Prepared, Sampler, Sampling, SizedSummary, Spec};
use crate::runner::report::{Report, significant};
use crate::setting::{Input, settings};
use crate::store::sample::{Sample, Streamed};

const DEMAND: Demand = Demand { resolvent: true, products: 0, coupling: Use::Once, local_law: true, rows: false };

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

pub const LOCAL_LAW: JobKind = JobKind::new::<LocalLawSpec>(
    "local-law",
    "Check a resolvent's local law, and whether it is semi-random",
    "entries no-signs normalize phi precision probes random-signs resolvent samples save-matrix seed \
     solve-tolerance spectrum theory-only",
);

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

    fn job(&self) -> Result<Box<dyn Job>> {
        let lambda = self.lambda.ok_or_else(|| Error::input("give the point of the resolvent with --lambda"))?;
        require!(lambda.is_finite(), "--lambda must be finite, not {lambda}");
        Ok(Box::new(Checks { lambda, matrices: Matrices::new(&self.matrix, &self.sampling, None)? }))
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        Ok(checks::series(points))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        Ok(averages(samples))
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        let parameters = format!("λ = {}", self.lambda.unwrap_or_default());
        let mut report =
            Report { title: title("Local law", &self.matrix, &self.sampling, &parameters), ..Report::default() };
        checks::add_deviation_rows(&mut report, summary);
        add_row(&mut report, summary, "(a) largest entry of M", "max_entry");
        add_row(&mut report, summary, "(b) operator norm of M", "operator_norm");
        add_row(&mut report, summary, "(c) M² off the diagonal", "gram_off_diagonal");
        add_row(&mut report, summary, "(d) M² − σ_ψ² on the diagonal", "gram_diagonal");
        let [edge, centre, variance] =
            ["edge", "centre", "sigma_psi2"].map(|name| significant(summary.scalar(&format!("theory/{name}")), 6));
        report.notes.push(format!("Theory: edge {edge}, G(λ) = {centre}, σ_ψ² = {variance}."));
        checks::add_verdict(&mut report, summary, &self.matrix, false);
        Ok(report)
    }
}

struct Checks {
    lambda: f64,
    matrices: Matrices,
}

struct LocalLawSampler {
    matrices: Matrices,
    profile: Profile,
}

impl Job for Checks {
    fn cost(&self, ranks: usize) -> Cost {
        self.matrices.cost(ranks, DEMAND, 2.0)
    }

    fn usable_ranks(&self, available: usize) -> usize {
        self.matrices.usable_ranks(available)
    }

    fn streamed(&self) -> Vec<Streamed> {
        self.matrices.streamed().into_iter().collect()
    }

    fn prepare(mut self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        self.matrices.prepare(comm)?;
        let profile = comm.agree(Profile::new(self.matrices.law(), Some(self.lambda)))?;
        let mut record = self.matrices.theory(&profile);
        record.merge(checks::theory(&self.matrices, &profile));
        Ok(Prepared { theory: record, sampler: Box::new(LocalLawSampler { matrices: self.matrices, profile }) })
    }
}

impl Sampler for LocalLawSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let mut drawn = self.matrices.draw(context, self.profile, DEMAND);
        let mut record = Record::default();
        let outcome =
            drawn.centre(context).and_then(|()| checks::measure(context, &self.matrices, &mut drawn, &mut record));
        self.matrices.save(context, &mut drawn);
        Ok(Sample { record, failure: outcome.err().map(|failure| failure.0) })
    }
}
