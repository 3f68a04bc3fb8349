//! The job `amp`: memory-free message passing with any non-linearity, beside state evolution.

use crate::ensemble::{Demand, EnsembleAndLaw, ResolventMoments};
use crate::error::{Collective, Error, Result, require};
use crate::job::semirandom::iterates::{IterationSettings, store_state_evolution};
use crate::job::semirandom::matrices::{Loaded, Matrices, MatrixPlan};
use crate::job::semirandom::matrix_settings::MatrixSettings;
use crate::job::semirandom::quantities::{self, HERMITE, PREDICTED_FLUCTUATION, SIGMA_PSI2, STEP};
use crate::job::semirandom::{checks, evidence};
use crate::memory_free::iteration::{first_iterate, iterate};
use crate::memory_free::state_evolution::{Form, Start, StateEvolution};
use crate::memory_free::statistics::{DEGREES, Reference};
use crate::memory_free::trajectory::Trajectory;
use crate::numeric::formula::Formula;
use crate::operator::Diagonal;
use crate::parallel::{CheckStop, Comm};
use crate::quantity::{Quantity, Record};
use crate::runner::report::{in_full, significant};
use crate::runner::{
    Comparison, Context, Cost, Evidence, IdleSetting, Job, JobKind, Prepared, Report, Sampler, Sampling, SizedSummary,
    Spec, SpecType,
};
use crate::setting::{Choice, Input, settings};
use crate::store::{Remarks, Sample, Streamed};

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

pub const AMP: JobKind = JobKind {
    name: "amp",
    about: "Run memory-free message passing with any non-linearity",
    naming_defaults: "entries no-signs normalize phi precision probes random-signs resolvent samples save-matrix seed \
     solve-tolerance spectrum theory-only iterations no-local-law save-iterates form",
    headlines: &[&STEP],
    quantities: &[quantities::SAMPLE_QUANTITIES, quantities::THEORY_QUANTITIES],
    spec_type: SpecType::of::<AmpSpec>(),
};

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

    fn idle_settings(&self) -> Vec<IdleSetting> {
        self.matrix.idle_settings(true, !self.iteration.no_local_law)
    }

    fn stand_in(&self) -> Result<toml::Table> {
        // State evolution takes the square of the steps.
        const QUICK_STEPS: usize = 20;
        let iteration = IterationSettings { iterations: self.iteration.iterations.min(QUICK_STEPS), ..self.iteration };
        Ok(self.matrix.stand_in(Self { iteration, ..self.clone() }.config()?))
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        let text = self.nonlinearity.as_ref().ok_or_else(|| Error::input("give the function with --nonlinearity"))?;
        require!(self.sigma0.is_none() || self.start_constant.is_none(), "give --sigma0 or --start-constant, not both");
        require!(self.lambda.is_none_or(f64::is_finite), "--lambda must be finite");
        let start = self.start_constant.map_or(Start::Gaussian(self.sigma0.unwrap_or(1.0)), Start::Constant);
        start.check(self.form)?;
        self.iteration.check()?;
        self.matrix.check_real_resolvent()?;
        let formula = text.parse()?;
        let demand = Demand {
            has_lambda: self.lambda.is_some(),
            local_law: !self.iteration.no_local_law,
            ..Demand::new(self.matrix.method(), self.iteration.iterations)
        };
        let plan = MatrixPlan::new(&self.matrix, &self.sampling, None, demand)?;
        Ok(Box::new(AmpJob { spec: self.clone(), formula, start, plan }))
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        Ok(checks::series(points))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        Ok(quantities::averages(samples))
    }

    fn evidence(&self, summary: &Record) -> Result<Option<Evidence>> {
        let mut evidence = Evidence::new("state evolution");
        match evidence::sites(summary, self.sampling.n) {
            Some(sites) => evidence::test_iterates(&mut evidence, summary, &self.iteration, sites)?,
            None => evidence.doubts.push("the file does not state N".into()),
        }
        Ok(Some(evidence))
    }

    fn power_laws(&self) -> Vec<Quantity> {
        evidence::power_laws()
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        let matrix = self.lambda.map_or("centred J".into(), |lambda| format!("λ = {}", in_full(lambda)));
        let parameters = format!("f = {}, {}, {matrix}", self.nonlinearity.as_deref().unwrap_or(""), self.form.name());
        let mut report = Report::new(self.matrix.title("AMP", &self.sampling, &parameters));
        for t in self.iteration.shown(summary) {
            report.push(format!("variance of z, t = {t}"), self.iteration.variance(summary, t)?);
        }
        self.iteration.add_step_rows(&mut report, summary)?;
        let last = self.iteration.last_reached(summary);
        for degree in [3, 4] {
            let moment = Comparison::of(summary, &HERMITE, last * DEGREES + degree - 1);
            report.push(format!("{} {degree}, t = {last}", HERMITE.label), Comparison { predicted: 0.0, ..moment });
        }
        checks::add_deviation_rows(&mut report, summary)?;
        report.notes.push(format!("Theory: σ_ψ² = {}.", significant(summary.number(&SIGMA_PSI2)?, 6)));
        for t in 1..=self.iteration.iterations {
            if self.iteration.variance(summary, t)?.predicted == 0.0 {
                let cause = format!("from t = {t} on, the predicted variance is lost in rounding");
                report.warnings.push(format!("the iteration dies out: {cause}"));
                break;
            }
        }
        checks::add_verdict(&mut report, summary, &self.matrix, checks::FieldSigns::Absent)?;
        Ok(report)
    }
}

struct AmpJob {
    spec: AmpSpec,
    formula: Formula,
    start: Start,
    plan: MatrixPlan,
}

struct AmpSampler {
    job: AmpJob,
    matrices: Matrices,
    /// State evolution's σₜ².
    variances: Vec<f64>,
}

impl AmpJob {
    fn predict(self, ensemble: EnsembleAndLaw, remarks: Remarks, check_stop: CheckStop) -> Result<Prepared> {
        let AmpSpec { form, lambda, iteration, .. } = self.spec;
        let moments = ResolventMoments::new(&ensemble.law, lambda)?;
        require!(moments.variance > 0.0, "all eigenvalues of J are equal, so the centred matrix M is zero");
        let evolution =
            StateEvolution::new(&self.formula, form, self.start, moments.variance, iteration.iterations, check_stop)?;
        let variances = evolution.variances();
        let matrices = Matrices { ensemble, moments, needs_resolvent: true };
        let mut record = self.plan.theory(&matrices);
        record.store(&PREDICTED_FLUCTUATION, &evolution.fluctuation);
        store_state_evolution(&mut record, evolution.covariance, evolution.step);
        Ok(Prepared { theory: record, remarks, sampler: Box::new(AmpSampler { job: self, matrices, variances }) })
    }
}

impl Job for AmpJob {
    fn size(&self) -> usize {
        self.plan.n
    }

    fn cost(&self, ranks: usize) -> Cost {
        self.spec.iteration.cost(self.plan.n, |held| self.plan.cost(ranks, held))
    }

    fn theory_flops(&self) -> f64 {
        self.plan.law_cost().flops + StateEvolution::flops(self.spec.iteration.iterations)
    }

    fn theory_memory(&self) -> f64 {
        self.plan.law_cost().memory
    }

    fn usable_ranks(&self, available: usize) -> usize {
        self.plan.usable_ranks(available)
    }

    fn streamed(&self) -> Vec<Streamed> {
        self.spec.iteration.streamed(self.plan.n).into_iter().chain(self.plan.streamed()).collect()
    }

    fn prepare(self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let Loaded { ensemble, remarks, .. } = self.plan.load(false, comm)?;
        let ensemble = self.plan.with_law(ensemble, &|_| Ok(Vec::from_iter(self.spec.lambda)), comm)?;
        comm.stoppable(|check_stop| self.predict(ensemble, remarks, check_stop))
    }
}

impl Sampler for AmpSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let Self { job, matrices, variances } = self;
        let AmpSpec { form, iteration, .. } = job.spec;
        Ok(job.plan.sample(context, matrices, |drawn, record| {
            let sites = drawn.resolvent.sites();
            let start = context.phase("generate", 0.0, || first_iterate(sites, context.key.stream("start"), job.start));
            let reference = Reference { sites, field: &Diagonal::Constant(1.0), variances };
            let solve = |trajectory: &mut Trajectory| iterate(drawn.resolvent, trajectory, &job.formula, form);
            iteration.run(context, drawn, reference, start, record, solve)?.outcome
        }))
    }
}
