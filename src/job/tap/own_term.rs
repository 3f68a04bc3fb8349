//! The samples of `--onsager self-consistent` and `adaptive`: each model's own solution.

use super::correlations;
use super::quantities::*;
use super::search_settings::{OnsagerName, Start};
use super::setup::TapSetup;
use crate::ensemble::{Coupling, EnsembleAndLaw, SpectralLaw};
use crate::error::{Collective, Result};
use crate::ising::adaptive::cavity_term::CavityCouplings;
use crate::ising::model::IsingModel;
use crate::ising::onsager::{OnsagerTerm, SelfConsistent};
use crate::ising::response::{Response, TERM_TOLERANCE};
use crate::ising::search::{Found, Search};
use crate::ising::start::{cavity_field_of, pattern_overlaps, pattern_signs};
use crate::ising::validity::{has_opposite_state, is_marginal, onsager_spread};
use crate::job::semirandom::quantities::{
    CONVERGED, CURVATURE, FIELD, ITERATIONS, LAST_ITERATE, MAGNETIZATION, MINIMUM, SOLUTION,
};
use crate::operator::{Buffer, Outcome, Sites, SumOverRanks, SymmetricMatrix, SymmetricOperator};
use crate::parallel::CheckStop;
use crate::quantity::Record;
use crate::random::Key;
use crate::runner::report::significant;
use crate::runner::{Context, Prepared, Sampler};
use crate::store::{Remarks, Sample};

/// The name of the timing of an adaptive search.
pub const ADAPTIVE_PHASE: &str = "adapt";
/// An estimated spectral law is tested at λ*, but no nearer to its edge than this share of the edge's distance from the mean.
const NEAREST: f64 = 0.01;

struct OwnTerm {
    setup: TapSetup,
    ensemble: EnsembleAndLaw,
    beta: f64,
}

/// Where an estimated spectral law must hold. Unlike the theory, the search needs no λ*.
pub fn lambdas(setup: &TapSetup, law: &SpectralLaw, check_stop: CheckStop) -> Result<Vec<f64>> {
    let nearest = law.edge() + NEAREST * (law.edge() - law.mean());
    let lambdas = match setup.lambdas(law, check_stop) {
        Err(error) if !error.is_stop() => vec![nearest],
        lambdas => lambdas?,
    };
    Ok(lambdas.into_iter().map(|lambda| lambda.max(nearest)).filter(|&lambda| lambda > law.edge()).collect())
}

pub fn prepare(
    setup: TapSetup,
    ensemble: EnsembleAndLaw,
    mut remarks: Remarks,
    check_stop: CheckStop,
) -> Result<Prepared> {
    let law = &ensemble.law;
    let mut record = setup.plan.law_theory(law);
    let beta = match setup.spec.beta.filter(|_| !setup.spec.sampling.theory_only) {
        // The theory knows no state that retrieves a pattern.
        Some(beta) if setup.spec.search.starts_at_pattern() => beta,
        given => match (setup.predict(law, check_stop), given) {
            (Err(error), Some(beta)) if !error.is_stop() => {
                remarks.notes.push(format!("There are no replica-symmetric values, as {error}."));
                beta
            }
            (prediction, _) => {
                let prediction = prediction?;
                record.merge(setup.record(law, &prediction, &mut remarks));
                prediction.theory.beta
            }
        },
    };
    let rests_on_law = setup.spec.search.onsager == OnsagerName::SelfConsistent;
    if let Some(error) = ensemble.law_error(&|x| x).filter(|error| rests_on_law && error.mean > 0.0) {
        remarks.notes.push(format!(
            "The spectral law is estimated from Lanczos runs, which leaves an error of about {} in the Onsager term. \
             That of --onsager adaptive does not rest on the law.",
            significant(beta * error.mean, 2)
        ));
    }
    Ok(Prepared { theory: record, remarks, sampler: Box::new(OwnTerm { setup, ensemble, beta }) })
}

/// Methods are collective.
impl OwnTerm {
    fn solve(&self, context: &Context, coupling: &dyn Coupling, record: &mut Record) -> Outcome<()> {
        let Self { setup, beta, .. } = self;
        let sites = coupling.sites();
        let dense = setup.dense(context, coupling)?;
        let by_dense = dense.as_ref().map(|matrix| SumOverRanks::new(sites, |x, y| matrix.add_product(x, y)));
        let operator = by_dense.as_ref().map_or(coupling as &dyn SymmetricOperator, |operator| operator);
        let field = &setup.field.draw(context.key, sites.own());
        let model = IsingModel { sites, coupling: operator, beta: *beta, theta: setup.theta, field };
        let mut found = self.search(context, model, dense.as_ref(), record)?;
        context.phase("solution", 0.0, || self.assess(context, model, &found, record))?;
        let outcome = match found.failure.take() {
            Some(failure) => Err(failure),
            None if setup.spec.correlations => self.correlate(context, model, &mut found, dense.as_ref(), record),
            None => Ok(()),
        };
        let compared =
            setup.spec.truth.compare(context, coupling, model, Some(&found.iterate.m), setup.spec.correlations);
        outcome.and(compared.map(|compared| record.merge(compared)))
    }

    fn search(
        &self,
        context: &Context,
        model: IsingModel,
        dense: Option<&SymmetricMatrix<f64>>,
        record: &mut Record,
    ) -> Outcome<Found> {
        let spec = &self.setup.spec;
        let is_adaptive = spec.search.onsager == OnsagerName::Adaptive;
        let search = Search {
            model,
            law: &self.ensemble.law,
            adapts_to: dense.filter(|_| is_adaptive),
            earlier_betas: &spec.search.earlier_betas(model.beta),
            tolerance: spec.tolerance.expect("these terms imply one"),
            most_steps: spec.iteration.iterations,
            needs_covariance: spec.correlations,
            keeps_to_start: spec.search.has_start(),
            key: context.key,
        };
        let phase = if is_adaptive { ADAPTIVE_PHASE } else { "iterate" };
        let (found, position) =
            context.phase(phase, 0.0, || search.run(self.start(model, context.key), context.checkpoint))?;
        // The work is known only now.
        context.phase(phase, position.inversions as f64 * (model.sites.n() as f64).powi(3), || ());
        record.store(&ITERATIONS, &position.steps);
        record.store(&INVERSIONS, &is_adaptive.then_some(position.inversions));
        Ok(found)
    }

    /// z⁰.
    fn start(&self, model: IsingModel, key: Key) -> Buffer {
        match (&self.setup.start, self.ensemble.patterns()) {
            (Start::Given(m), _) => cavity_field_of(model, &m[model.sites.own()]),
            (&Start::Pattern(pattern), Some(patterns)) => {
                cavity_field_of(model, &pattern_signs(patterns, key, pattern, model.sites))
            }
            _ => model.sites.zeros(),
        }
    }

    /// Measures and stores a solution, or the best iterate of a failed search.
    fn assess(&self, context: &Context, model: IsingModel, found: &Found, record: &mut Record) -> Outcome<()> {
        let (Self { setup, .. }, IsingModel { sites, field, .. }) = (self, model);
        let Found { iterate, correction, curvature, is_outweighed, failure, .. } = found;
        let solution = model.assess(&iterate.m, &iterate.onsager, |_| *correction)?;
        record.merge(SOLUTION.record(&solution));
        record.merge(THERMODYNAMICS.record(&solution));
        record.store(&CONVERGED, &failure.is_none());
        record.store(&CURVATURE, curvature);
        record.store(&MINIMUM, &(!curvature.is_nan()).then_some(*curvature > 0.0));
        if failure.is_none() {
            record.store(&MARGINAL, &is_marginal(*curvature, sites.n()));
            record.store(&OPPOSITE_STATE, &(*is_outweighed || has_opposite_state(*curvature, sites.n(), &solution)));
        }
        if setup.spec.search.onsager == OnsagerName::SelfConsistent && setup.spec.matrix.may_have_uneven_rows() {
            record.store(&ONSAGER_SPREAD, &onsager_spread(model, &iterate.variances, context.key.stream("spread"))?);
        }
        record.store(&MAGNETIZATION_DENSITY, &density(sites, &iterate.m));
        if let (Start::Pattern(pattern), Some(patterns)) = (&setup.start, self.ensemble.patterns()) {
            let overlaps = pattern_overlaps(patterns, context.key, sites, &iterate.m);
            record.store(&RETRIEVAL_OVERLAP, &overlaps[*pattern]);
            record.store(&PATTERN_OVERLAPS, &overlaps);
        }
        setup.save(context, sites, &LAST_ITERATE, &iterate.z);
        setup.save(context, sites, &MAGNETIZATION, &iterate.m);
        setup.save_diagonal(context, sites, &ONSAGER, &iterate.onsager);
        setup.save_diagonal(context, sites, &FIELD, field);
        Ok(())
    }

    fn correlate(
        &self,
        context: &Context,
        model: IsingModel,
        Found { iterate, covariance, .. }: &mut Found,
        dense: Option<&SymmetricMatrix<f64>>,
        record: &mut Record,
    ) -> Outcome<()> {
        let response = Response { model, m: &iterate.m, variances: &iterate.variances, onsager: &iterate.onsager };
        let with_term =
            |term: &dyn OnsagerTerm| context.phase(correlations::PHASE, 0.0, || response.susceptibility(Some(term)));
        let full = if let Some(covariance) = covariance.take() {
            record.merge(correlations::store(&self.setup, context, model, &covariance));
            with_term(&CavityCouplings::new(model.sites, covariance).term(TERM_TOLERANCE))
        } else {
            record.merge(correlations::measure(&self.setup, context, response, dense)?);
            with_term(&SelfConsistent { sites: model.sites, law: &self.ensemble.law, beta: model.beta })
        };
        full.map(|full| record.store(&FULL_SUSCEPTIBILITY, &full))
    }
}

/// Of the mᵢ, in equal bins from −1 to 1. Collective.
fn density(sites: Sites, m: &[f64]) -> Vec<f64> {
    let bin = |m: f64| (((m + 1.0) / 2.0 * BINS as f64) as usize).min(BINS - 1);
    let counts = sites.sums(BINS, |block, counts| m[block].iter().for_each(|&m| counts[bin(m)] += 1.0));
    counts.into_iter().map(|count| count / sites.n() as f64 * BINS as f64 / 2.0).collect()
}

impl Sampler for OwnTerm {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        let solve = |coupling: &dyn Coupling, record: &mut Record| self.solve(context, coupling, record);
        Ok(self.setup.plan.sample_without_resolvent(context, &*self.ensemble, solve))
    }
}
