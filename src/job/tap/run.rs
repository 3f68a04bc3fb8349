//! From the settings of `tap` to its prediction and its samples.

use super::advice::{self, FailedSearch};
use super::spec::TapSpec;
use crate::ensemble::{Ensemble, ResolventMoments, SpectralLaw};
use crate::error::{Collective, Error, Result, require};
use crate::ising::anderson::AndersonSearch;
use crate::ising::at_line::AtLine;
use crate::ising::equations::TapEquations;
use crate::ising::field::Field;
use crate::ising::overlap_equation::OverlapEquation;
use crate::ising::solver::TapSolver;
use crate::ising::theory::TapTheory;
use crate::job::semirandom::iterates::{IterationResult, SaveIterates, store_state_evolution};
use crate::job::semirandom::matrices::{Loaded, Matrices, MatrixPlan};
use crate::job::semirandom::quantities::*;
use crate::job::semirandom::sample::Drawn;
use crate::memory_free::statistics::Reference;
use crate::operator::vector::{TASK, pieces};
use crate::operator::{Failure, Outcome};
use crate::parallel::{CheckStop, Comm};
use crate::quantity::Record;
use crate::runner::report::significant;
use crate::runner::{Context, Cost, Job, Phase, Prepared, Sampler};
use crate::store::{Remarks, Sample, Streamed};
use std::rc::Rc;

pub struct TapJob {
    spec: TapSpec,
    theta: f64,
    plan: MatrixPlan,
    field: Field,
    /// On the file of the field.
    remarks: Remarks,
}

struct TapSampler {
    job: TapJob,
    matrices: Matrices,
    theory: TapTheory,
}

impl TapJob {
    pub fn new(spec: TapSpec) -> Result<Self> {
        let theta = spec.theta.ok_or_else(|| Error::input("give the strength of the field with --theta"))?;
        require!(theta.is_finite(), "--theta must be finite, not {theta}");
        require!(spec.beta.is_some() || spec.at_line, "give the inverse temperature with --beta");
        for (flag, value) in [("--beta", spec.beta), ("--tolerance", spec.tolerance)] {
            let value = value.unwrap_or(1.0);
            require!(value > 0.0 && value.is_finite(), "{flag} must be positive and finite, not {value}");
        }
        spec.iteration.check()?;
        let (field, remarks) = spec.read_field(spec.sampling.n)?;
        let given = field.given().map(<[f64]>::len);
        let mut demand = spec.solver.demand(spec.iteration.iterations, spec.tolerance, spec.matrix.method());
        demand.local_law &= !spec.iteration.no_local_law;
        demand.visits_rows = spec.truth.method().is_some();
        let plan = MatrixPlan::new(&spec.matrix, &spec.sampling, given, demand)?;
        let n = plan.n;
        // The size of the user's matrix can tell whether the field's first line is a header.
        let is_in_doubt = spec.matrix.matrix.is_some() && !remarks.warnings.is_empty();
        let (field, remarks) = if is_in_doubt { spec.read_field(Some(n))? } else { (field, remarks) };
        spec.check_field(&field, n, plan.has_field())?;
        spec.truth.method().filter(|_| !spec.sampling.theory_only).map_or(Ok(()), |method| method.check(n))?;
        require!(
            spec.solver != TapSolver::Bolthausen || spec.matrix.ensemble.is_some_and(|family| family.is_wigner),
            "--solver bolthausen is for a Wigner matrix, such as --ensemble sk; --solver anderson takes any matrix"
        );
        Ok(Self { spec, theta, plan, field, remarks })
    }

    /// The theory at the run's β, and the AT line if it is asked for.
    fn fixed_point(&self, law: &SpectralLaw, check_stop: CheckStop) -> Result<(TapTheory, Option<AtLine>)> {
        let field_law = &self.field.magnitude_law(self.theta);
        let at_line = self.spec.at_line.then(|| AtLine::find(law, field_law, check_stop)).transpose()?;
        let beta = match (self.spec.beta, at_line) {
            (Some(beta), _) | (None, Some(AtLine::Beta(beta))) => beta,
            (None, _) => {
                return Err(Error::input(format!("found no AT line at this θ{}; give --beta", extent(at_line))));
            }
        };
        Ok((TapTheory::new(OverlapEquation { law, beta, field_law }, check_stop)?, at_line))
    }

    /// λ* at the run's β, and on the AT line.
    fn lambdas(&self, law: &SpectralLaw, check_stop: CheckStop) -> Result<Vec<f64>> {
        let (theory, at_line) = self.fixed_point(law, check_stop)?;
        let mut lambdas = vec![theory.lambda];
        if let Some(AtLine::Beta(beta)) = at_line {
            lambdas
                .push(TapTheory::new(OverlapEquation { law, beta, field_law: &theory.field_law }, check_stop)?.lambda);
        }
        Ok(lambdas)
    }

    fn predict(self, ensemble: Rc<dyn Ensemble>, mut remarks: Remarks, check_stop: CheckStop) -> Result<Prepared> {
        let TapSpec { solver, iteration, .. } = self.spec;
        let law = &ensemble.spectral_law();
        let (theory, at_line) = self.fixed_point(law, check_stop)?;
        let moments = ResolventMoments::at(law, theory.resolvent_point())?;
        let matrices = Matrices { ensemble, moments, needs_resolvent: solver.needs_resolvent(&theory) };
        let deltas = solver.predicted_deltas(&theory, iteration.iterations, check_stop)?;
        let mut record = self.plan.theory(&matrices);
        record.merge(TAP_THEORY.record(&theory));
        store_state_evolution(&mut record, theory.covariance(&deltas), deltas);
        record.store(&BETA_AT, &at_line.map(|found| found.beta().unwrap_or(f64::NAN)));
        if let Some(AtLine::NoneUpTo(_)) = at_line {
            remarks.notes.push(format!("The search for the AT line has ended{}.", extent(at_line)));
        }
        Ok(Prepared { theory: record, remarks, sampler: Box::new(TapSampler { job: self, matrices, theory }) })
    }
}

/// How far a vain search for the AT line went, as the end of a sentence.
fn extent(at_line: Option<AtLine>) -> String {
    let Some(AtLine::NoneUpTo(beta)) = at_line else { return String::new() };
    format!(": the rate stays below 1 as far as it can be followed, up to β = {}", significant(beta, 3))
}

impl TapSampler {
    /// Solves one sample's equations, and measures the solution. Collective.
    fn solve(&self, context: &Context, drawn: &Drawn, record: &mut Record) -> Outcome<()> {
        let Self { job, theory, .. } = self;
        let TapSpec { solver, tolerance, iteration, truth, .. } = job.spec;
        let sites = drawn.coupling.sites();
        let field = &job.field.draw(context.key, sites.own());
        let equations = TapEquations { sites, coupling: drawn.coupling, theory, theta: job.theta, field };
        let start = context.phase("generate", 0.0, || solver.start(&equations, context.key))?;
        let reference = Reference { sites, field, variances: &vec![theory.sigma2; iteration.iterations + 1] };
        let (mut convergence, mut search) = (solver.convergence(tolerance), AndersonSearch::default());
        let IterationResult { last: z, steps, outcome } =
            iteration.run(context, drawn, reference, start, record, |trajectory| {
                solver.iterate(&equations, drawn.resolvent, trajectory, &mut convergence, context.key, &mut search)
            })?;
        // A solver that fails at once has only its random start, which is no estimate of m.
        let m = (outcome.is_ok() || steps > 0).then(|| {
            // m = tanh(θh + z) overwrites z, since the largest runs have no room for both.
            let mut m = z;
            context.phase("solution", 0.0, || equations.magnetize(&mut m));
            m
        });
        let assessed = m.as_ref().map_or(Ok(Record::default()), |m| {
            context.phase("solution", 0.0, || self.assess(context, &equations, m, &search))
        });
        self.store_field(context, &equations);
        let compared = truth.compare(context, drawn.coupling, &equations, m.as_deref());
        let failed = FailedSearch { convergence: &convergence, steps, restarts: search.restarts, rate: theory.rate };
        outcome
            .map_err(|Failure(cause)| Failure(format!("{cause}; {}", advice::for_failed_sample(&job.spec, failed))))
            .and(assessed.map(|assessed| record.merge(assessed)))
            .and(compared.map(|compared| record.merge(compared)))
    }

    /// Measures and stores the magnetisation m. Collective.
    fn assess(
        &self,
        context: &Context,
        equations: &TapEquations,
        m: &[f64],
        search: &AndersonSearch,
    ) -> Outcome<Record> {
        let mut record = SOLUTION.record(&equations.assess(&self.matrices.ensemble.spectral_law(), m)?);
        if self.job.spec.solver == TapSolver::Anderson {
            let curvature = search.curvature.unwrap_or_else(|| equations.curvature(m, context.key));
            record.store(&CURVATURE, &curvature);
            record.store(&MINIMUM, &(!curvature.is_nan()).then_some(curvature > 0.0));
            record.store(&RESTARTS, &search.restarts);
        }
        if self.job.spec.iteration.save_iterates != SaveIterates::None {
            context.sink.write(&MAGNETIZATION.path, 0, equations.sites.own().start, m);
        }
        Ok(record)
    }

    fn store_field(&self, context: &Context, TapEquations { sites, field, .. }: &TapEquations) {
        if self.job.spec.iteration.save_iterates != SaveIterates::None {
            let mut h = vec![0.0; sites.own().len().min(TASK)];
            for piece in pieces(0..sites.own().len(), TASK) {
                field.fill(piece.start, &mut h[..piece.len()]);
                context.sink.write(&FIELD.path, 0, sites.own().start + piece.start, &h[..piece.len()]);
            }
        }
    }
}

impl Job for TapJob {
    fn size(&self) -> usize {
        self.plan.n
    }

    fn cost(&self, ranks: usize) -> Cost {
        let working = self.spec.solver.working_vectors();
        let field = if self.field.given().is_some() || self.plan.has_field() { 1.0 + 2.0 * ranks as f64 } else { 0.0 };
        let truth = self.spec.truth.method().map(|method| method.cost(self.plan.n)).unwrap_or_default();
        let cost = |held: f64| self.plan.cost(ranks, held + working + field);
        let mut cost = self.spec.iteration.cost(self.plan.n, cost);
        let most_cores = self.spec.truth.method().map_or(1, |method| method.most_cores());
        cost.phases.push(Phase { most_cores, ..Phase::new("truth", truth.flops) });
        Cost { flops: cost.flops + truth.flops, ..cost }.plus_memory(8.0 * truth.memory)
    }

    fn theory_flops(&self) -> f64 {
        let TapSpec { solver, iteration, at_line, .. } = self.spec;
        let fields = self.field.magnitude_law(self.theta).nodes.len();
        self.plan.law_flops() + solver.theory_flops(iteration.iterations, fields as f64, at_line)
    }

    fn theory_memory(&self) -> f64 {
        self.plan.law_memory()
    }

    fn usable_ranks(&self, available: usize) -> usize {
        self.plan.usable_ranks(available)
    }

    fn streamed(&self) -> Vec<Streamed> {
        let n = self.plan.n;
        let iterates = self.spec.iteration.streamed(n).into_iter();
        let with_solution = |z: Streamed| [z, Streamed::of(&MAGNETIZATION, &[n]), Streamed::of(&FIELD, &[n])];
        iterates.flat_map(with_solution).chain(self.plan.streamed()).collect()
    }

    fn prepare(mut self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let Loaded { matrix, field, mut remarks } = self.plan.load(true, comm)?;
        remarks.extend(self.remarks.clone());
        if let Some(diagonal) = field {
            self.field = comm.agree(self.spec.field_from_diagonal(diagonal))?;
        }
        let ensemble = matrix.ensemble(&|law| comm.stoppable(|check_stop| self.lambdas(law, check_stop)), comm)?;
        comm.stoppable(|check_stop| self.predict(ensemble, remarks, check_stop))
    }
}

impl Sampler for TapSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let mut sample =
            self.job.plan.sample(context, &self.matrices, |drawn, record| self.solve(context, drawn, record));
        sample.record.store(&CONVERGED, &self.job.spec.tolerance.map(|_| sample.failure.is_none()));
        Ok(sample)
    }
}
