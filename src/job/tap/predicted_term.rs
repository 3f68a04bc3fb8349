//! The samples of `--onsager theory`: the paper's equations, beside state evolution.

use super::advice::{self, FailedSearch};
use super::correlations;
use super::quantities::THERMODYNAMICS;
use super::setup::TapSetup;
use super::spec::TapSpec;
use crate::ensemble::{Coupling, EnsembleAndLaw, ResolventMoments};
use crate::error::{Collective, Result};
use crate::ising::anderson::AndersonSearch;
use crate::ising::equations::TapEquations;
use crate::ising::model::IsingModel;
use crate::ising::response::Response;
use crate::ising::solver::TapSolver;
use crate::ising::theory::TapTheory;
use crate::job::semirandom::iterates::{IterationResult, store_state_evolution};
use crate::job::semirandom::matrices::Matrices;
use crate::job::semirandom::quantities::*;
use crate::job::semirandom::sample::Drawn;
use crate::memory_free::statistics::Reference;
use crate::operator::{Failure, Outcome};
use crate::parallel::CheckStop;
use crate::quantity::Record;
use crate::runner::{Context, Prepared, Sampler};
use crate::store::{Remarks, Sample};

struct PredictedTerm {
    setup: TapSetup,
    matrices: Matrices,
    theory: TapTheory,
}

pub fn prepare(
    setup: TapSetup,
    ensemble: EnsembleAndLaw,
    mut remarks: Remarks,
    check_stop: CheckStop,
) -> Result<Prepared> {
    let TapSpec { solver, iteration, .. } = setup.spec;
    let law = &ensemble.law;
    let prediction = setup.predict(law, check_stop)?;
    let mut record = setup.record(law, &prediction, &mut remarks);
    let theory = prediction.theory;
    let moments = ResolventMoments::at(law, theory.resolvent_point())?;
    let matrices = Matrices { ensemble, moments, needs_resolvent: solver.needs_resolvent(&theory) };
    let deltas = solver.predicted_deltas(&theory, iteration.iterations, check_stop)?;
    record.merge(setup.plan.theory(&matrices));
    store_state_evolution(&mut record, theory.covariance(&deltas), deltas);
    Ok(Prepared { theory: record, remarks, sampler: Box::new(PredictedTerm { setup, matrices, theory }) })
}

impl PredictedTerm {
    /// Solves one sample's equations, and measures the solution. Collective.
    fn solve(&self, context: &Context, drawn: &Drawn, record: &mut Record) -> Outcome<()> {
        let Self { setup, theory, .. } = self;
        let TapSpec { solver, tolerance, iteration, truth, .. } = setup.spec;
        let sites = drawn.coupling.sites();
        let field = &setup.field.draw(context.key, sites.own());
        let model = IsingModel { sites, coupling: drawn.coupling, beta: theory.beta, theta: setup.theta, field };
        let equations = TapEquations { model, theory };
        let start = context.phase("generate", 0.0, || solver.start(&equations, context.key))?;
        let reference = Reference { sites, field, variances: &vec![theory.sigma2; iteration.iterations + 1] };
        let (mut convergence, mut search) = (solver.convergence(tolerance), AndersonSearch::default());
        let IterationResult { last: z, steps, outcome } =
            iteration.run(context, drawn, reference, start, record, |trajectory| {
                solver.iterate(&equations, drawn.resolvent, trajectory, &mut convergence, context.key, &mut search)
            })?;
        let variances = (setup.spec.correlations && outcome.is_ok()).then(|| model.variances(&z));
        // A solver that fails at once has only its random start, which is no estimate of m.
        let m = (outcome.is_ok() || steps > 0).then(|| {
            // m = tanh(θh + z) overwrites z, since the largest runs have no room for both.
            let mut m = z;
            context.phase("solution", 0.0, || model.magnetize(&mut m));
            m
        });
        let assessed = m.as_ref().map_or(Ok(Record::default()), |m| {
            context.phase("solution", 0.0, || self.assess(context, &equations, m, &search))
        });
        setup.save_diagonal(context, sites, &FIELD, field);
        let correlated = m.as_ref().zip(variances).map_or(Ok(Record::default()), |(m, variances)| {
            let response = Response { model, m, variances: &variances, onsager: &equations.onsager() };
            self.correlate(context, drawn.coupling, response)
        });
        let compared = truth.compare(context, drawn.coupling, model, m.as_deref(), setup.spec.correlations);
        let failed = FailedSearch { convergence: &convergence, steps, restarts: search.restarts, rate: theory.rate };
        outcome
            .map_err(|Failure(cause)| Failure(format!("{cause}; {}", advice::for_failed_sample(&setup.spec, failed))))
            .and(assessed.map(|assessed| record.merge(assessed)))
            .and(correlated.map(|correlated| record.merge(correlated)))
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
        let solution = equations.assess(&self.matrices.ensemble.law, m)?;
        let mut record = SOLUTION.record(&solution);
        if self.setup.spec.correlations {
            record.merge(THERMODYNAMICS.record(&solution));
        }
        if self.setup.spec.solver == TapSolver::Anderson {
            let curvature = search.curvature.unwrap_or_else(|| equations.curvature(m, context.key));
            record.store(&CURVATURE, &curvature);
            record.store(&MINIMUM, &(!curvature.is_nan()).then_some(curvature > 0.0));
            record.store(&RESTARTS, &search.restarts);
        }
        self.setup.save(context, equations.model.sites, &MAGNETIZATION, m);
        Ok(record)
    }

    /// Collective.
    fn correlate(&self, context: &Context, coupling: &dyn Coupling, response: Response) -> Outcome<Record> {
        let dense = self.setup.dense(context, coupling)?;
        correlations::measure(&self.setup, context, response, dense.as_ref())
            .map_err(|Failure(cause)| Failure(format!("{cause}; --onsager adaptive looks for one")))
    }
}

impl Sampler for PredictedTerm {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let mut sample =
            self.setup.plan.sample(context, &self.matrices, |drawn, record| self.solve(context, drawn, record));
        sample.record.store(&CONVERGED, &self.setup.spec.tolerance.map(|_| sample.failure.is_none()));
        Ok(sample)
    }
}
