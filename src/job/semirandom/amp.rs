//! The job `amp`: memory-free message passing with any non-linearity, beside state evolution.

use super::flags::MatrixFlags;
use super::iterates::{IterationFlags, Setting, compared};
use super::matrices::{Drawn, Matrices};
use super::{averages, checks, flag_value, title};
use crate::ensemble::{Demand, Profile, Use};
use crate::error::{Collective, Error, Result, require};
use crate::memory_free::iteration::{first_iterate, iterate};
use crate::memory_free::state_evolution::{Form, Start, StateEvolution};
use crate::memory_free::statistics::DEGREES;
use crate::numeric::formula::Formula;
use crate::operator::Outcome;
use crate::operator::diagonal::Diagonal;
use crate::parallel::Comm;
use crate::record::Record;
use crate::runner::context::Context;
use crate::runner::job::{Cost, Input, Job, Sample, Sampling, Settings, Streamed};
use crate::runner::report::{Report, significant};
use serde::Serialize;

#[derive(Clone, Debug, clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct AmpSettings {
    #[command(flatten)]
    #[serde(flatten)]
    sampling: Sampling,
    /// The function f, as a formula in x and the step t, such as "3*tanh(x+0.5)"
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    nonlinearity: Option<String>,
    /// Whether each step projects the linear part out of f
    #[arg(long, value_enum, default_value_t)]
    form: Form,
    /// Start from Gaussian entries of this standard deviation [default: 1]
    #[arg(long)]
    sigma0: Option<f64>,
    /// Start from this constant instead, in the plain form
    #[arg(long, value_name = "C")]
    start_constant: Option<f64>,
    /// Use the centred resolvent at this λ as M, in place of the centred J
    #[arg(long)]
    lambda: Option<f64>,
    #[command(flatten)]
    #[serde(flatten)]
    matrix: MatrixFlags,
    #[command(flatten)]
    #[serde(flatten)]
    iteration: IterationFlags,
}

impl Settings for AmpSettings {
    const COMMAND: &'static str = "amp";

    fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    fn inputs(&self) -> Vec<Input> {
        self.matrix.inputs()
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        let text = self.nonlinearity.as_ref().ok_or_else(|| Error::input("give the function with --nonlinearity"))?;
        require!(self.sigma0.is_none() || self.start_constant.is_none(), "give --sigma0 or --start-constant, not both");
        require!(self.lambda.is_none_or(f64::is_finite), "--lambda must be finite");
        let start = self.start_constant.map_or(Start::Gaussian(self.sigma0.unwrap_or(1.0)), Start::Constant);
        start.check(self.form)?;
        self.iteration.check()?;
        let (formula, matrices) = (text.parse()?, Matrices::new(&self.matrix, &self.sampling, None)?);
        Ok(Box::new(Amp { settings: self.clone(), formula, start, matrices, prepared: None }))
    }

    fn series(&self, points: &[(usize, Record)]) -> Option<(Report, Record)> {
        checks::series(points)
    }

    fn report(&self, summary: &Record) -> Report {
        let matrix = self.lambda.map_or("centred J".into(), |lambda| format!("λ = {lambda}"));
        let parameters =
            format!("f = {}, {}, {matrix}", self.nonlinearity.as_deref().unwrap_or(""), flag_value(self.form));
        let mut report = Report { title: title("AMP", &self.matrix, &self.sampling, &parameters), ..Report::default() };
        for t in self.iteration.shown(summary) {
            let (measured, stderr, predicted) = self.iteration.variance(summary, t);
            report.row(format!("variance of z, t = {t}"), measured, stderr, predicted);
        }
        self.iteration.add_step_rows(&mut report, summary);
        let last = self.iteration.last_reached(summary);
        for degree in [3, 4] {
            let (measured, stderr, _) = compared(summary, "hermite", last * DEGREES + degree - 1);
            report.row(format!("Hermite moment {degree}, t = {last}"), measured, stderr, 0.0);
        }
        checks::add_deviation_rows(&mut report, summary);
        report.notes.push(format!("Theory: σ_ψ² = {}.", significant(summary.scalar("theory/sigma_psi2"), 6)));
        if let Some(t) = (1..=self.iteration.iterations).find(|&t| self.iteration.variance(summary, t).2 == 0.0) {
            report
                .warnings
                .push(format!("the iteration dies out: from t = {t} on, the predicted variance is lost in rounding"));
        }
        checks::add_verdict(&mut report, summary, &self.matrix, false);
        report
    }
}

struct Amp {
    settings: AmpSettings,
    formula: Formula,
    start: Start,
    matrices: Matrices,
    /// With the predicted variances.
    prepared: Option<(Profile, Vec<f64>)>,
}

impl Amp {
    fn demand(&self) -> Demand {
        let IterationFlags { iterations, no_local_law, .. } = self.settings.iteration;
        Demand {
            resolvent: self.settings.lambda.is_some(),
            products: iterations,
            coupling: Use::Once,
            local_law: !no_local_law,
            rows: false,
        }
    }

    fn predict(&mut self) -> Result<Record> {
        let AmpSettings { form, lambda, iteration, .. } = self.settings;
        let profile = Profile::new(self.matrices.law(), lambda)?;
        require!(profile.variance > 0.0, "all eigenvalues of J are equal, so the centred matrix M is zero");
        let evolution = StateEvolution::new(&self.formula, form, self.start, profile.variance, iteration.iterations)?;
        self.prepared = Some((profile, evolution.variances()));
        let mut record = self.matrices.theory(&profile);
        record.merge(iteration.theory(evolution.covariance, evolution.step));
        if !iteration.no_local_law {
            record.merge(checks::theory(&self.matrices, &profile));
        }
        Ok(record)
    }

    /// Collective.
    fn run(&self, context: &Context, drawn: &mut Drawn, variances: &[f64], record: &mut Record) -> Outcome<()> {
        let AmpSettings { form, iteration, .. } = self.settings;
        drawn.centre(context)?;
        let start =
            context.phase("generate", 0.0, || first_iterate(drawn.space, context.key.stream("start"), self.start));
        let field = &Diagonal::Constant(1.0);
        let setting = Setting { space: drawn.space, field, variances, step_flops: drawn.work.product_flops };
        let apply = |x: &mut [f64]| drawn.instance.apply(x);
        let followed =
            iteration.follow(context, setting, start, |trajectory| iterate(trajectory, &self.formula, form, apply));
        record.merge(followed.record);
        drawn.count_products(record);
        drop(followed.last);
        let checked =
            if iteration.no_local_law { Ok(()) } else { checks::measure(context, &self.matrices, drawn, record) };
        followed.outcome.and(checked)
    }
}

impl Job for Amp {
    fn cost(&self, ranks: usize) -> Cost {
        self.settings.iteration.cost(self.matrices.n(), |held| self.matrices.cost(ranks, self.demand(), held))
    }

    fn usable_ranks(&self, available: usize) -> usize {
        self.matrices.usable_ranks(available)
    }

    fn streamed(&self) -> Vec<Streamed> {
        self.settings.iteration.streamed(self.matrices.n()).into_iter().chain(self.matrices.streamed()).collect()
    }

    fn prepare(&mut self, comm: &Comm) -> Collective<Record> {
        self.matrices.prepare(comm)?;
        comm.agree(self.predict())
    }

    fn sample(&mut self, context: &Context) -> Collective<Sample> {
        let (profile, variances) = self.prepared.as_ref().expect("`prepare` comes first");
        let (mut drawn, mut record) = (self.matrices.draw(context, *profile, self.demand()), Record::default());
        let outcome = self.run(context, &mut drawn, variances, &mut record);
        self.matrices.save(context, &mut drawn);
        Ok(Sample { record, failure: outcome.err().map(|failure| failure.0) })
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Record {
        averages(samples)
    }
}
