//! The job `tap`: solve the TAP equations of an Ising model, beside their theory.

use super::field::{Field, FieldName};
use super::flags::{EnsembleName, MatrixSettings};
use super::iterates::{Followed, IterationSettings, SaveIterates, Setting};
use super::matrices::{Drawn, Matrices};
use super::truth::TruthSettings;
use super::{averages, checks, tap_report};
use crate::ensemble::{Demand, Method, Profile, Use};
use crate::error::{Collective, Error, Result, require};
use crate::ising::anderson::{self, Search};
use crate::ising::bolthausen;
use crate::ising::equations::{CURVATURE_STEPS, Equations};
use crate::ising::theory::{TapTheory, instability};
use crate::memory_free::iteration::gaussian_start;
use crate::operator::vector::{TASK, pieces};
use crate::operator::{Failure, Outcome};
use crate::parallel::Comm;
use crate::record::{Axis, Record};
use crate::runner::context::Context;
use crate::runner::job::{Cost, Job, JobKind, Prepared, Sampler, Sampling, SizedSummary, Spec};
use crate::runner::report::Report;
use crate::setting::{Input, NameOrFile, choices, settings};
use crate::store::sample::{Sample, Streamed};

const MAGNETIZATION: &str = "iterates/magnetization";
const FIELD: &str = "iterates/field";

choices! {
    pub enum Solver {
        /// The iteration that state evolution describes; it need not converge at finite N
        MemoryFree = "memory-free",
        /// Anderson mixing, which converges to an exact solution
        Anderson = "anderson",
        /// Bolthausen's iteration, for sk; it needs no resolvent
        Bolthausen = "bolthausen",
    }
}

settings! {
    pub struct TapSpec {
        #[serde(flatten)]
        pub sampling: Sampling,
        /// The inverse temperature β
        pub beta: Option<f64>,
        /// The strength θ of the field
        pub theta: Option<f64>,
        /// The field h, by name or as a file of N numbers
        pub field: NameOrFile<FieldName> = NameOrFile::Name(FieldName::Uniform),
        /// How to solve the equations
        pub solver: Solver = Solver::MemoryFree,
        /// Stop once the TAP residual (for memory-free, the step √Δ) is below this, within --iterations
        pub tolerance: Option<f64>,
        /// Also find the β of the de Almeida-Thouless line at this θ; it stands in for a missing --beta
        pub at_line: bool,
        #[serde(flatten)]
        pub matrix: MatrixSettings,
        #[serde(flatten)]
        pub iteration: IterationSettings,
        #[serde(flatten)]
        pub truth: TruthSettings,
    }
}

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
        let field = Field::new(&self.field)?;
        let given = field.given().map(<[f64]>::len);
        let mut matrices = Matrices::new(&self.matrix, &self.sampling, given)?;
        let n = matrices.n();
        require!(given.is_none_or(|len| len == n), "{} has {} numbers, but N is {n}", self.field, given.unwrap_or(n));
        require!(
            field.given().unwrap_or(&[1.0]).iter().all(|h| (theta * h).abs() < 1e6),
            "the field θh must be below 1e6"
        );
        self.truth.check(n)?;
        match (self.solver, &mut matrices.ensemble.method, self.tolerance) {
            (Solver::Bolthausen, method, _) => {
                let is_sk = self.matrix.ensemble == Some(EnsembleName::Sk);
                require!(is_sk, "--solver bolthausen is for --ensemble sk alone; --solver anderson takes any matrix");
                *method = Method::Iterative { tolerance: self.matrix.solve_tolerance };
            }
            (_, Method::Iterative { tolerance }, Some(goal)) => *tolerance = tolerance.min(goal / 100.0),
            _ => {}
        }
        Ok(Box::new(Tap { settings: self.clone(), theta, matrices, field }))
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
    settings: TapSpec,
    theta: f64,
    matrices: Matrices,
    field: Field,
}

struct TapSampler {
    tap: Tap,
    theory: TapTheory,
    profile: Profile,
}

impl Tap {
    fn demand(&self) -> Demand {
        let (solver, steps) = (self.settings.solver, self.settings.iteration.iterations);
        let resolvent = solver != Solver::Bolthausen;
        Demand {
            resolvent,
            products: if solver == Solver::Anderson { 2 * steps + CURVATURE_STEPS + 2 } else { steps + 1 },
            coupling: if solver == Solver::MemoryFree { Use::Once } else { Use::Often },
            local_law: resolvent && !self.settings.iteration.no_local_law,
            rows: self.settings.truth.is_wanted(),
        }
    }

    fn predict(self) -> Result<Prepared> {
        let (settings, law, fields) = (&self.settings, self.matrices.law(), self.field.sizes(self.theta));
        let at_line = settings.at_line.then(|| instability(law, &fields));
        let beta = settings
            .beta
            .or(at_line.flatten())
            .ok_or_else(|| Error::input("found no AT line at this θ; give --beta"))?;
        let theory = TapTheory::new(law, beta, fields)?;
        let profile = Profile::new(law, Some(theory.lambda))?;
        let iterations = settings.iteration.iterations;
        let steps = match settings.solver {
            Solver::MemoryFree => theory.memory_free_steps(iterations),
            Solver::Bolthausen => theory.bolthausen_steps(iterations),
            Solver::Anderson => vec![f64::NAN; iterations + 1],
        };
        let mut record = self.matrices.theory(&profile);
        record.merge(settings.iteration.theory(theory.covariance(&steps), steps));
        if self.demand().local_law {
            record.merge(checks::theory(&self.matrices, &profile));
        }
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
        Ok(Prepared { theory: record, sampler: Box::new(TapSampler { tap: self, theory, profile }) })
    }

    /// Runs the solver, and returns what Anderson's found out. Collective.
    fn solve(&self, context: &Context, drawn: &mut Drawn, equations: &Equations) -> (Followed, Search) {
        let TapSpec { solver, tolerance, iteration, .. } = self.settings;
        let Equations { space, field, theory, .. } = *equations;
        let (instance, mut search) = (&mut *drawn.instance, Search::default());
        let start = context.phase("generate", 0.0, || match solver {
            Solver::Bolthausen => bolthausen::start(equations, instance),
            _ => gaussian_start(space, context.key.stream("start"), theory.sigma2.sqrt(), field),
        });
        let variances = &vec![theory.sigma2; iteration.iterations + 1];
        let setting = Setting { space, field, variances, step_flops: drawn.work.product_flops };
        let followed = iteration.follow(context, setting, start, |trajectory| match solver {
            Solver::MemoryFree => equations
                .iterate_memory_free(instance, trajectory, tolerance)
                .map_err(|Failure(cause)| Failure(format!("{cause}; {}", tap_report::USE_ANDERSON))),
            Solver::Bolthausen => bolthausen::iterate(equations, instance, trajectory, tolerance),
            Solver::Anderson => anderson::iterate(equations, instance, trajectory, tolerance, context.key, &mut search),
        });
        (followed, search)
    }

    /// Measures and stores the magnetisation m. Collective.
    fn assess(&self, context: &Context, drawn: &mut Drawn, equations: &Equations, m: &[f64], search: Search) -> Record {
        let (mut record, first) = (Record::default(), drawn.space.sites().start);
        let solution = equations.assess(&mut *drawn.instance, self.matrices.law(), m);
        record.put_scalar(
            "statistics/tap_residual",
            "root mean square error of the last iterate in the TAP equations",
            solution.residual,
        );
        record.put_scalar("statistics/q", "‖m‖²/N", solution.overlap);
        record.put_scalar("statistics/mean_magnetization", "sign(θh)·m/N", solution.magnetization);
        record.put_scalar("statistics/free_energy", "TAP's −ln Z/N at the last iterate", -solution.pressure);
        if self.settings.solver == Solver::Anderson {
            let curvature =
                search.curvature.unwrap_or_else(|| equations.curvature(&mut *drawn.instance, m, context.key));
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
        if self.settings.iteration.save_iterates != SaveIterates::None {
            context.sink.write(MAGNETIZATION, 0, first, m);
            let mut h = vec![0.0; m.len().min(TASK)];
            for piece in pieces(0..m.len(), TASK) {
                equations.field.fill(piece.start, &mut h[..piece.len()]);
                context.sink.write(FIELD, 0, first + piece.start, &h[..piece.len()]);
            }
        }
        record
    }

    /// Collective.
    fn run(&self, context: &Context, drawn: &mut Drawn, theory: &TapTheory, record: &mut Record) -> Outcome<()> {
        drawn.centre(context)?;
        let field = &self.field.draw(context.key, drawn.space.sites());
        let equations = Equations { space: drawn.space, theory, theta: self.theta, field };
        let (Followed { record: statistics, last: mut m, outcome }, search) = self.solve(context, drawn, &equations);
        record.merge(statistics);
        drawn.count_products(record);
        context.phase("solution", 0.0, || {
            equations.magnetize(&mut m);
            record.merge(self.assess(context, drawn, &equations, &m, search));
        });
        record.merge(self.settings.truth.compare(context, drawn, &equations, &m));
        drop(m);
        let checked =
            if self.demand().local_law { checks::measure(context, &self.matrices, drawn, record) } else { Ok(()) };
        outcome.and(checked)
    }
}

impl Job for Tap {
    fn cost(&self, ranks: usize) -> Cost {
        let working = match self.settings.solver {
            Solver::MemoryFree => 0.0,
            Solver::Bolthausen => 3.0,
            Solver::Anderson => 2.0 * anderson::MEMORY as f64 + 8.0,
        };
        let field = if self.field.given().is_some() { 1.0 + 2.0 * ranks as f64 } else { 0.0 };
        let (truth_memory, truth_flops) = self.settings.truth.cost(self.matrices.n());
        let cost = |held: f64| self.matrices.cost(ranks, self.demand(), held + working + field);
        let cost = self.settings.iteration.cost(self.matrices.n(), cost);
        Cost { memory: cost.memory + truth_memory, flops: cost.flops + truth_flops, ..cost }
    }

    fn usable_ranks(&self, available: usize) -> usize {
        self.matrices.usable_ranks(available)
    }

    fn streamed(&self) -> Vec<Streamed> {
        let n = self.matrices.n();
        let per_site = |path: &str, description: &str| Streamed {
            path: path.into(),
            description: description.into(),
            axes: vec![Axis::counting("site", n)],
        };
        let iterates = self.settings.iteration.streamed(n).into_iter();
        let with_solution = |z: Streamed| {
            [z, per_site(MAGNETIZATION, "m = tanh(θh + z) of the last iterate"), per_site(FIELD, "the field h")]
        };
        iterates.flat_map(with_solution).chain(self.matrices.streamed()).collect()
    }

    fn prepare(mut self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        self.matrices.prepare(comm)?;
        comm.agree(self.predict())
    }
}

impl Sampler for TapSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let Self { tap, theory, profile } = self;
        let (mut drawn, mut record) = (tap.matrices.draw(context, *profile, tap.demand()), Record::default());
        let outcome = tap.run(context, &mut drawn, theory, &mut record);
        if tap.settings.tolerance.is_some() {
            record.put_scalar(
                "statistics/converged",
                "1 if the tolerance was reached, else 0",
                f64::from(outcome.is_ok()),
            );
        }
        tap.matrices.save(context, &mut drawn);
        Ok(Sample { record, failure: outcome.err().map(|failure| failure.0) })
    }
}
