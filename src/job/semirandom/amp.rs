//! The job `amp`: memory-free message passing with any non-linearity, beside state evolution.

use super::flags::MatrixSettings;
use super::iterates::{IterationSettings, Setting, compared};
use super::matrices::{Drawn, Matrices};
use super::{averages, checks, title};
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
use crate::runner::job::{Cost, Job, JobKind, Prepared, Sampler, Sampling, SizedSummary, Spec};
use crate::runner::report::{Report, significant};
use crate::setting::Choice;
use crate::setting::{Input, settings};
use crate::store::sample::{Sample, Streamed};

settings! {
    pub struct AmpSpec {
        #[serde(flatten)]
        sampling: Sampling,
        /// The function f, as a formula in x and the step t, such as "3*tanh(x+0.5)"
        nonlinearity: Option<String> as "FORMULA",
        /// Whether each step projects the linear part out of f
        form: Form = Form::Projected,
        /// Start from Gaussian entries of this standard deviation [default: 1]
        sigma0: Option<f64>,
        /// Start from this constant instead, in the plain form
        start_constant: Option<f64> as "C",
        /// Use the centred resolvent at this λ as M, in place of the centred J
        lambda: Option<f64>,
        #[serde(flatten)]
        matrix: MatrixSettings,
        #[serde(flatten)]
        iteration: IterationSettings,
    }
}

pub const AMP: JobKind = JobKind::new::<AmpSpec>(
    "amp",
    "Run memory-free message passing with any non-linearity",
    "entries no-signs normalize phi precision probes random-signs resolvent samples save-matrix seed \
     solve-tolerance spectrum theory-only iterations no-local-law save-iterates form",
);

impl Spec for AmpSpec {
    fn kind(&self) -> &'static JobKind {
        &AMP
    }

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
        Ok(Box::new(Amp { settings: self.clone(), formula, start, matrices }))
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        Ok(checks::series(points))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        Ok(averages(samples))
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        let matrix = self.lambda.map_or("centred J".into(), |lambda| format!("λ = {lambda}"));
        let parameters = format!("f = {}, {}, {matrix}", self.nonlinearity.as_deref().unwrap_or(""), self.form.name());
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
        Ok(report)
    }
}

struct Amp {
    settings: AmpSpec,
    formula: Formula,
    start: Start,
    matrices: Matrices,
}

struct AmpSampler {
    amp: Amp,
    profile: Profile,
    /// State evolution's σₜ².
    variances: Vec<f64>,
}

impl Amp {
    fn demand(&self) -> Demand {
        let IterationSettings { iterations, no_local_law, .. } = self.settings.iteration;
        Demand {
            resolvent: self.settings.lambda.is_some(),
            products: iterations,
            coupling: Use::Once,
            local_law: !no_local_law,
            rows: false,
        }
    }

    fn predict(self) -> Result<Prepared> {
        let AmpSpec { form, lambda, iteration, .. } = self.settings;
        let profile = Profile::new(self.matrices.law(), lambda)?;
        require!(profile.variance > 0.0, "all eigenvalues of J are equal, so the centred matrix M is zero");
        let evolution = StateEvolution::new(&self.formula, form, self.start, profile.variance, iteration.iterations)?;
        let variances = evolution.variances();
        let mut record = self.matrices.theory(&profile);
        record.merge(iteration.theory(evolution.covariance, evolution.step));
        if !iteration.no_local_law {
            record.merge(checks::theory(&self.matrices, &profile));
        }
        Ok(Prepared { theory: record, sampler: Box::new(AmpSampler { amp: self, profile, variances }) })
    }

    /// Collective.
    fn run(&self, context: &Context, drawn: &mut Drawn, variances: &[f64], record: &mut Record) -> Outcome<()> {
        let AmpSpec { form, iteration, .. } = self.settings;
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

    fn prepare(mut self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        self.matrices.prepare(comm)?;
        comm.agree(self.predict())
    }
}

impl Sampler for AmpSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let Self { amp, profile, variances } = self;
        let (mut drawn, mut record) = (amp.matrices.draw(context, *profile, amp.demand()), Record::default());
        let outcome = amp.run(context, &mut drawn, variances, &mut record);
        amp.matrices.save(context, &mut drawn);
        Ok(Sample { record, failure: outcome.err().map(|failure| failure.0) })
    }
}
