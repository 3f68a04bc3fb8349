//! The checked settings of `tap`, with its inputs and its prediction, whichever Onsager term it has.

use super::quantities::PREDICTED_OBSERVABLES;
use super::search_settings::{MOST_STEPS, OnsagerName, Start};
use super::spec::TapSpec;
use crate::checkpoint::Checkpoint;
use crate::ensemble::{Coupling, Demand, Parameter, Products, SpectralLaw};
use crate::error::{Error, Result, require};
use crate::ising::at_line::AtLine;
use crate::ising::field::Field;
use crate::ising::observables::PredictedObservables;
use crate::ising::overlap_equation::OverlapEquation;
use crate::ising::response::PROBES;
use crate::ising::solver::TapSolver;
use crate::ising::theory::TapTheory;
use crate::job::semirandom::iterates::SaveIterates;
use crate::job::semirandom::matrices::MatrixPlan;
use crate::job::semirandom::matrix_settings::ResolventName;
use crate::job::semirandom::quantities::{BETA_AT, TAP_THEORY};
use crate::operator::vector::{TASK, pieces};
use crate::operator::{Diagonal, Outcome, Sites, SymmetricMatrix};
use crate::parallel::CheckStop;
use crate::quantity::{Quantity, Record};
use crate::runner::Context;
use crate::runner::report::significant;
use crate::store::Remarks;

/// Up to this N, the covariance of a matrix that is not stored is stored all the same.
const LARGEST_FAST_COVARIANCE: usize = 1024;
/// For a cost: the products with J of a usual search at one β, with its curvature, and those of a solve.
const USUAL_STEPS: usize = 150;
const PRODUCTS_PER_SOLVE: usize = 40;

pub struct TapSetup {
    pub spec: TapSpec,
    pub theta: f64,
    pub plan: MatrixPlan,
    pub field: Field,
    pub start: Start,
    /// On the files of the field and the start.
    pub remarks: Remarks,
}

/// The theory at the run's β, and the AT line if it is asked for.
pub struct Prediction {
    pub theory: TapTheory,
    pub at_line: Option<AtLine>,
}

impl TapSetup {
    pub fn new(spec: TapSpec) -> Result<Self> {
        let theta = spec.theta.ok_or_else(|| Error::input("give the strength of the field with --theta"))?;
        require!(theta.is_finite(), "--theta must be finite, not {theta}");
        require!(spec.beta.is_some() || spec.at_line, "give the inverse temperature with --beta");
        for (flag, value) in [("--beta", spec.beta), ("--tolerance", spec.tolerance)] {
            let value = value.unwrap_or(1.0);
            require!(value > 0.0 && value.is_finite(), "{flag} must be positive and finite, not {value}");
        }
        spec.matrix.check_real_resolvent()?;
        let has_own_term = spec.search.has_own_term();
        if has_own_term {
            require!(
                (1..=MOST_STEPS).contains(&spec.iteration.iterations),
                "--iterations must be between 1 and {MOST_STEPS}"
            );
            spec.search.check()?;
        } else {
            spec.iteration.check()?;
        }
        let (field, remarks) = spec.read_field(spec.sampling.n)?;
        let plan = MatrixPlan::new(&spec.matrix, &spec.sampling, field.given().map(<[f64]>::len), demand(&spec))?;
        let n = plan.n;
        // The size of the user's matrix can tell whether the field's first line is a header.
        let is_in_doubt = spec.matrix.matrix.is_some() && !remarks.warnings.is_empty();
        let (field, mut remarks) = if is_in_doubt { spec.read_field(Some(n))? } else { (field, remarks) };
        spec.check_field(&field, n, plan.has_field())?;
        let draws_samples = !spec.sampling.theory_only;
        spec.truth.method().filter(|_| draws_samples).map_or(Ok(()), |method| method.check(n))?;
        require!(
            has_own_term
                || spec.solver != TapSolver::Bolthausen
                || (spec.matrix.ensemble.is_some_and(|family| family.is_wigner) && plan.limiting_law().is_some()),
            "--solver bolthausen is for a Wigner matrix with the semicircle law, such as --ensemble sk; --solver anderson takes any matrix"
        );
        let (start, on_start) = if draws_samples {
            spec.search.read_start(n, plan.patterns())?
        } else {
            (Start::Field, Remarks::default())
        };
        remarks.extend(on_start);
        Ok(Self { spec, theta, plan, field, start, remarks })
    }

    /// Whether a sample holds J as a dense matrix, to invert a copy of it.
    pub fn inverts(&self) -> bool {
        let is_feasible = self.spec.matrix.uses(Parameter::ResolventMethod) || self.plan.n <= LARGEST_FAST_COVARIANCE;
        self.spec.search.onsager == OnsagerName::Adaptive || (asks_to_invert(&self.spec) && is_feasible)
    }

    /// J as a stored matrix, if the sample inverts. Collective.
    pub fn dense(&self, context: &Context, coupling: &dyn Coupling) -> Outcome<Option<SymmetricMatrix<f64>>> {
        context.phase("generate", 0.0, || self.inverts().then(|| coupling.dense(Checkpoint::NONE)).transpose())
    }

    /// Whether the file gets vectors and matrices.
    pub fn saves_arrays(&self) -> bool {
        self.spec.iteration.save_iterates != SaveIterates::None
    }

    pub fn predict(&self, law: &SpectralLaw, check_stop: CheckStop) -> Result<Prediction> {
        let field_law = &self.field.magnitude_law(self.theta);
        let at_line = self.spec.at_line.then(|| AtLine::find(law, field_law, check_stop)).transpose()?;
        let beta = match (self.spec.beta, at_line) {
            (Some(beta), _) | (None, Some(AtLine::Beta(beta))) => beta,
            (None, _) => {
                return Err(Error::input(format!("found no AT line at this θ{}; give --beta", extent(at_line))));
            }
        };
        Ok(Prediction { theory: TapTheory::new(OverlapEquation { law, beta, field_law }, check_stop)?, at_line })
    }

    /// λ* at the run's β, and on the AT line.
    pub fn lambdas(&self, law: &SpectralLaw, check_stop: CheckStop) -> Result<Vec<f64>> {
        let Prediction { theory, at_line } = self.predict(law, check_stop)?;
        let mut lambdas = vec![theory.lambda];
        if let Some(AtLine::Beta(beta)) = at_line {
            lambdas
                .push(TapTheory::new(OverlapEquation { law, beta, field_law: &theory.field_law }, check_stop)?.lambda);
        }
        Ok(lambdas)
    }

    /// The replica-symmetric values, as the file has them.
    pub fn record(
        &self,
        law: &SpectralLaw,
        Prediction { theory, at_line }: &Prediction,
        remarks: &mut Remarks,
    ) -> Record {
        let mut record = TAP_THEORY.record(theory);
        if self.spec.correlations {
            record.merge(PREDICTED_OBSERVABLES.record(&PredictedObservables::new(
                theory,
                law,
                &self.field,
                self.theta,
            )));
        }
        record.store(&BETA_AT, &at_line.map(|found| found.beta().unwrap_or(f64::NAN)));
        if let Some(AtLine::NoneUpTo(_)) = at_line {
            remarks.notes.push(format!("The search for the AT line has ended{}.", extent(*at_line)));
        }
        record
    }

    /// Stores this rank's share of one value a site.
    pub fn save(&self, context: &Context, sites: Sites, quantity: &Quantity, values: &[f64]) {
        if self.saves_arrays() {
            context.sink.write(&quantity.path, 0, sites.own().start, values);
        }
    }

    /// The same for a diagonal, which may take far less room than its values.
    pub fn save_diagonal(&self, context: &Context, sites: Sites, quantity: &Quantity, diagonal: &Diagonal) {
        if self.saves_arrays() {
            let mut values = vec![0.0; sites.own().len().min(TASK)];
            for piece in pieces(0..sites.own().len(), TASK) {
                diagonal.fill(piece.start, &mut values[..piece.len()]);
                context.sink.write(&quantity.path, 0, sites.own().start + piece.start, &values[..piece.len()]);
            }
        }
    }
}

fn asks_to_invert(spec: &TapSpec) -> bool {
    spec.search.onsager == OnsagerName::Adaptive || (spec.correlations && spec.matrix.resolvent == ResolventName::Dense)
}

fn demand(spec: &TapSpec) -> Demand {
    let mut demand = if spec.search.has_own_term() {
        let stages = spec.search.stages(spec.beta);
        // A run that inverts multiplies by its own dense copy of J.
        let coupling_products = if asks_to_invert(spec) { Products::Few } else { Products::Many };
        Demand { coupling_products, ..Demand::of_products(stages * USUAL_STEPS) }
    } else {
        spec.solver.demand(spec.iteration.iterations, spec.tolerance, spec.matrix.method())
    };
    if spec.correlations && spec.search.onsager != OnsagerName::Adaptive {
        // An iterative M has its solves counted already.
        let is_solved =
            demand.has_lambda && demand.method.entry_bytes().is_none() && spec.matrix.uses(Parameter::ResolventMethod);
        demand.products += (PROBES + 2) * if is_solved { 1 } else { PRODUCTS_PER_SOLVE };
    }
    demand.local_law &= !spec.iteration.no_local_law;
    demand.visits_rows = spec.truth.method().is_some();
    demand
}

/// How far a vain search for the AT line went, as the end of a sentence.
fn extent(at_line: Option<AtLine>) -> String {
    let Some(AtLine::NoneUpTo(beta)) = at_line else { return String::new() };
    format!(": the rate stays below 1 as far as it can be followed, up to β = {}", significant(beta, 3))
}
