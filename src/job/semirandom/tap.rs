//! The job `tap`: solve the TAP equations of an Ising model, beside their theory.

use super::iterates::{IterationResult, SaveIterates};
use super::matrices::{Drawn, Matrices, MatrixPlan};
use super::summary::averages;
use super::tap_spec::TapSpec;
use super::{checks, tap_report};
use crate::ensemble::{Ensemble, ResolventMoments};
use crate::error::{Collective, Error, Result, require};
use crate::ising::anderson::AndersonSearch;
use crate::ising::equations::TapEquations;
use crate::ising::field::Field;
use crate::ising::solver::TapSolver;
use crate::ising::theory::{TapTheory, at_line_beta};
use crate::memory_free::statistics::Reference;
use crate::operator::vector::{TASK, pieces};
use crate::operator::{Failure, Outcome};
use crate::parallel::Comm;
use crate::record::{Axis, Record};
use crate::runner::context::Context;
use crate::runner::job::{Cost, Job, JobKind, Prepared, Sampler, Sampling, SizedSummary, Spec};
use crate::runner::report::Report;
use crate::setting::Input;
use crate::store::sample::{Sample, Streamed};
use std::rc::Rc;

const MAGNETIZATION: &str = "iterates/magnetization";
const FIELD: &str = "iterates/field";

pub const TAP: JobKind = JobKind::new::<TapSpec>(
    "tap",
    "Solve an Ising model's TAP equations and compare with state evolution",
    "entries no-signs normalize phi precision probes random-signs resolvent samples save-matrix seed \
     solve-tolerance spectrum theory-only iterations no-local-law save-iterates at-line field solver sweeps",
);

impl Spec for TapSpec {
    fn kind(&self) -> &'static JobKind {
        &TAP
    }

    fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    fn inputs(&self) -> Vec<Input> {
        let field = self.field.file().map(|file| Input::new("field", file));
        self.matrix.inputs().into_iter().chain(field).collect()
    }

    fn job(&self) -> Result<Box<dyn Job>> {
        let theta = self.theta.ok_or_else(|| Error::input("give the strength of the field with --theta"))?;
        require!(theta.is_finite(), "--theta must be finite, not {theta}");
        require!(self.beta.is_some() || self.at_line, "give the inverse temperature with --beta");
        for (flag, value) in [("--beta", self.beta), ("--tolerance", self.tolerance)] {
            let value = value.unwrap_or(1.0);
            require!(value > 0.0 && value.is_finite(), "{flag} must be positive and finite, not {value}");
        }
        self.iteration.check()?;
        let field = self.read_field()?;
        let given = field.given().map(<[f64]>::len);
        let mut demand = self.solver.demand(self.iteration.iterations, self.tolerance, self.matrix.method());
        demand.local_law &= !self.iteration.no_local_law;
        demand.rows = self.truth.is_wanted();
        let plan = MatrixPlan::new(&self.matrix, &self.sampling, given, demand)?;
        let n = plan.n;
        require!(given.is_none_or(|len| len == n), "{} has {} numbers, but N is {n}", self.field, given.unwrap_or(n));
        require!(
            field.given().unwrap_or(&[1.0]).iter().all(|h| (theta * h).abs() < 1e6),
            "the field θh must be below 1e6"
        );
        self.truth.check(n)?;
        require!(
            self.solver != TapSolver::Bolthausen || self.matrix.ensemble.is_some_and(|family| family.is_wigner),
            "--solver bolthausen is for --ensemble sk alone; --solver anderson takes any matrix"
        );
        Ok(Box::new(Tap { spec: self.clone(), theta, plan, field }))
    }

    fn series(&self, points: &[SizedSummary]) -> Result<Option<(Report, Record)>> {
        Ok(checks::series(points))
    }

    fn summarise(&self, samples: &mut dyn Iterator<Item = Sample>) -> Result<Record> {
        Ok(averages(samples))
    }

    fn report(&self, summary: &Record) -> Result<Report> {
        Ok(tap_report::report(self, summary))
    }
}

struct Tap {
    spec: TapSpec,
    theta: f64,
    plan: MatrixPlan,
    field: Field,
}

struct TapSampler {
    tap: Tap,
    matrices: Matrices,
    theory: TapTheory,
}

impl Tap {
    fn predict(self, ensemble: Rc<dyn Ensemble>) -> Result<Prepared> {
        let TapSpec { beta, at_line, solver, iteration, .. } = self.spec;
        let law = &ensemble.spectral_law();
        let fields = self.field.sizes(self.theta);
        let at_line = at_line.then(|| at_line_beta(law, &fields));
        let beta = beta.or(at_line.flatten()).ok_or_else(|| Error::input("found no AT line at this θ; give --beta"))?;
        let theory = TapTheory::new(law, beta, fields)?;
        let matrices = Matrices { ensemble, moments: ResolventMoments::new(law, Some(theory.lambda))? };
        let steps = solver.predicted_steps(&theory, iteration.iterations);
        let mut record = self.plan.theory(&matrices);
        record.merge(iteration.theory(theory.covariance(&steps), steps));
        let scalars = [
            ("q", "the overlap q*; the largest, if there are several", theory.q),
            (
                "other_q",
                "the next smaller solution for q*, if there is one",
                theory.other_roots.first().copied().unwrap_or(f64::NAN),
            ),
            ("sigma2", "σ*², the variance of the cavity field", theory.sigma2),
            ("rate", "the factor by which Δₜ shrinks; 1 on the de Almeida-Thouless line", theory.rate),
            ("mean_magnetization", "the mean of sign(θh)·m", theory.magnetization),
            ("free_energy", "the replica-symmetric −ln Z/N", -theory.pressure),
        ];
        scalars
            .into_iter()
            .for_each(|(name, description, value)| record.put_scalar(&format!("theory/{name}"), description, value));
        if let Some(found) = at_line {
            record.put_scalar(
                "theory/beta_at",
                "β on the de Almeida-Thouless line at this θ",
                found.unwrap_or(f64::NAN),
            );
        }
        Ok(Prepared { theory: record, sampler: Box::new(TapSampler { tap: self, matrices, theory }) })
    }
}

impl TapSampler {
    /// Solves one sample's equations, and measures the solution. Collective.
    fn solve(&self, context: &Context, drawn: &Drawn, record: &mut Record) -> Outcome<()> {
        let Self { tap, theory, .. } = self;
        let TapSpec { solver, tolerance, iteration, truth, .. } = tap.spec;
        let sites = drawn.coupling.sites();
        let field = &tap.field.draw(context.key, sites.own());
        let equations = TapEquations { sites, coupling: drawn.coupling, theory, theta: tap.theta, field };
        let start = context.phase("generate", 0.0, || solver.start(&equations, context.key))?;
        let reference = Reference { sites, field, variances: &vec![theory.sigma2; iteration.iterations + 1] };
        let mut search = AndersonSearch::default();
        let IterationResult { record: statistics, last: mut m, outcome } =
            iteration.run(context, drawn, reference, start, |trajectory| {
                solver.iterate(&equations, drawn.resolvent, trajectory, tolerance, context.key, &mut search)
            });
        record.merge(statistics);
        record.merge(context.phase("solution", 0.0, || {
            equations.magnetize(&mut m);
            self.assess(context, &equations, &m, search)
        })?);
        record.merge(truth.compare(context, drawn.coupling, &equations, &m)?);
        match outcome {
            Err(Failure(cause)) if solver == TapSolver::MemoryFree => {
                Err(Failure(format!("{cause}; {}", tap_report::USE_ANDERSON)))
            }
            outcome => outcome,
        }
    }

    /// Measures and stores the magnetisation m. Collective.
    fn assess(
        &self,
        context: &Context,
        equations: &TapEquations,
        m: &[f64],
        search: AndersonSearch,
    ) -> Outcome<Record> {
        let solution = equations.assess(&self.matrices.ensemble.spectral_law(), m)?;
        let mut record = Record::default();
        record.put_scalar(
            "statistics/tap_residual",
            "root mean square error of the last iterate in the TAP equations",
            solution.residual,
        );
        record.put_scalar("statistics/q", "‖m‖²/N", solution.overlap);
        record.put_scalar("statistics/mean_magnetization", "sign(θh)·m/N", solution.magnetization);
        record.put_scalar("statistics/free_energy", "TAP's −ln Z/N at the last iterate", -solution.pressure);
        if self.tap.spec.solver == TapSolver::Anderson {
            let curvature = search.curvature.unwrap_or_else(|| equations.curvature(m, context.key));
            record.put_scalar(
                "statistics/curvature",
                "lowest eigenvalue of the scaled Hessian at the last iterate",
                curvature,
            );
            record.put_scalar(
                "statistics/minimum",
                "1 where that is positive (a minimum), 0 at a saddle",
                f64::from(curvature > 0.0),
            );
            record.put_scalar("statistics/restarts", "fresh starts after a stall or a saddle", search.restarts as f64);
        }
        if self.tap.spec.iteration.save_iterates != SaveIterates::None {
            let first = equations.sites.own().start;
            context.sink.write(MAGNETIZATION, 0, first, m);
            let mut h = vec![0.0; m.len().min(TASK)];
            for piece in pieces(0..m.len(), TASK) {
                equations.field.fill(piece.start, &mut h[..piece.len()]);
                context.sink.write(FIELD, 0, first + piece.start, &h[..piece.len()]);
            }
        }
        Ok(record)
    }
}

impl Job for Tap {
    fn cost(&self, ranks: usize) -> Cost {
        let working = self.spec.solver.working_vectors();
        let field = if self.field.given().is_some() { 1.0 + 2.0 * ranks as f64 } else { 0.0 };
        let (truth_memory, truth_flops) = self.spec.truth.cost(self.plan.n);
        let cost = |held: f64| self.plan.cost(ranks, held + working + field);
        let cost = self.spec.iteration.cost(self.plan.n, cost);
        Cost { memory: cost.memory + truth_memory, flops: cost.flops + truth_flops, ..cost }
    }

    fn usable_ranks(&self, available: usize) -> usize {
        self.plan.usable_ranks(available)
    }

    fn streamed(&self) -> Vec<Streamed> {
        let n = self.plan.n;
        let per_site = |path: &str, description: &str| Streamed {
            path: path.into(),
            description: description.into(),
            axes: vec![Axis::counting("site", n)],
        };
        let iterates = self.spec.iteration.streamed(n).into_iter();
        let with_solution = |z: Streamed| {
            [z, per_site(MAGNETIZATION, "m = tanh(θh + z) of the last iterate"), per_site(FIELD, "the field h")]
        };
        iterates.flat_map(with_solution).chain(self.plan.streamed()).collect()
    }

    fn prepare(self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let ensemble = self.plan.ensemble(comm)?;
        comm.agree(self.predict(ensemble))
    }
}

impl Sampler for TapSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let mut sample =
            self.tap.plan.sample(context, &self.matrices, |drawn, record| self.solve(context, drawn, record));
        if self.tap.spec.tolerance.is_some() {
            let converged = f64::from(sample.failure.is_none());
            sample.record.put_scalar("statistics/converged", "1 if the tolerance was reached, else 0", converged);
        }
        Ok(sample)
    }
}
