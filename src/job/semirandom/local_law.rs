//! The job `local-law`: the checks alone, at a given λ.

use super::flags::MatrixFlags;
use super::matrices::Matrices;
use super::{add_row, averages, checks, title};
use crate::ensemble::{Demand, Profile, Use};
use crate::error::{Collective, Error, Result, require};
use crate::parallel::Comm;
use crate::record::Record;
use crate::runner::context::Context;
use crate::runner::job::{Cost, Input, Job, Sample, Sampling, Settings, Streamed};
use crate::runner::report::{Report, significant};
use serde::Serialize;

const DEMAND: Demand = Demand { resolvent: true, products: 0, coupling: Use::Once, local_law: true, rows: false };

#[derive(Clone, Debug, clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct LocalLawSettings {
    #[command(flatten)]
    #[serde(flatten)]
    sampling: Sampling,
    /// The point λ of the resolvent, above the spectrum
    #[arg(long)]
    lambda: Option<f64>,
    #[command(flatten)]
    #[serde(flatten)]
    matrix: MatrixFlags,
}

impl Settings for LocalLawSettings {
    const COMMAND: &'static str = "local-law";

    fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    fn inputs(&self) -> Vec<Input> {
        self.matrix.inputs()
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        let lambda = self.lambda.ok_or_else(|| Error::input("give the point of the resolvent with --lambda"))?;
        require!(lambda.is_finite(), "--lambda must be finite, not {lambda}");
        Ok(Box::new(Checks { lambda, matrices: Matrices::new(&self.matrix, &self.sampling, None)?, profile: None }))
    }

    fn series(&self, points: &[(usize, Record)]) -> Option<(Report, Record)> {
        checks::series(points)
    }

    fn report(&self, summary: &Record) -> Report {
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
        report
    }
}

struct Checks {
    lambda: f64,
    matrices: Matrices,
    profile: Option<Profile>,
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

    fn prepare(&mut self, comm: &Comm) -> Collective<Record> {
        self.matrices.prepare(comm)?;
        let profile = self.profile.insert(comm.agree(Profile::new(self.matrices.law(), Some(self.lambda)))?);
        let mut record = self.matrices.theory(profile);
        record.merge(checks::theory(&self.matrices, profile));
        Ok(record)
    }

    fn sample(&mut self, context: &Context) -> Collective<Sample> {
        let mut drawn = self.matrices.draw(context, self.profile.expect("`prepare` comes first"), DEMAND);
        let mut record = Record::default();
        let outcome =
            drawn.centre(context).and_then(|()| checks::measure(context, &self.matrices, &mut drawn, &mut record));
        self.matrices.save(context, &mut drawn);
        Ok(Sample { record, failure: outcome.err().map(|failure| failure.0) })
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Record {
        averages(samples)
    }
}
