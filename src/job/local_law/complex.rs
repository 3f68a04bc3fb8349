//! `local-law --energy`: the checked job, and its prediction.

use super::grid::Grid;
use super::method::{CostModel, LEAST_SINGLE_ETA, Method};
use super::quantities::*;
use super::sample::ComplexSampler;
use super::spec::LocalLawSpec;
use crate::ensemble::structure::{Band, Profile};
use crate::ensemble::{Demand, Ensemble, Equivalent, Parameter, SpectralLaw};
use crate::error::{Collective, Result, require};
use crate::job::semirandom::matrices::{Loaded, MatrixPlan};
use crate::job::semirandom::matrix_settings::{MatrixSettings, Precision, ResolventName};
use crate::job::semirandom::quantities::{CHECKED_COLUMNS, SIZE};
use crate::local_law::SpectralPoint;
use crate::local_law::prediction::Prediction;
use crate::operator::histogram::BINS;
use crate::parallel::{CheckStop, Comm};
use crate::progress::Progress;
use crate::quantity::Record;
use crate::runner::{Cost, Job, MemorySaving, Prepared};
use crate::store::{Remarks, Streamed};
use ndarray::Array3;
use num_complex::Complex64;
use std::sync::Arc;

/// Of Π's diagonal, over all points and classes.
const MOST_STORED_ENTRIES: usize = 10_000_000;
/// For a cost: the steps that a self-consistent equation usually takes.
const USUAL_STEPS: f64 = 200.0;

/// On every rank.
struct EquivalentsCost {
    bytes: f64,
    flops: f64,
}

pub struct ComplexJob {
    pub spec: LocalLawSpec,
    pub plan: MatrixPlan,
    pub grid: Grid,
    pub method: Method,
}

impl ComplexJob {
    pub fn new(spec: &LocalLawSpec) -> Result<Self> {
        let LocalLawSpec { sampling, matrix, .. } = spec;
        spec.grid.lists()?;
        let mut plan = MatrixPlan::new(matrix, sampling, None, Demand::of_products(0))?;
        require!(plan.is_sized, "give the size with -n, as the predictions at a complex z depend on it");
        require!(
            !(sampling.theory_only && matrix.matrix.is_some()),
            "at a complex z your matrix is its own law, which only its resolvent tells; leave --theory-only out"
        );
        // Only a spike's outlier is worth the search for an own law.
        plan.needs_law = matrix.structure.spike.is_some();
        let grid = spec.grid.grid(plan.n)?;
        require!(
            grid.len() * plan.classes <= MOST_STORED_ENTRIES,
            "the grid is too large for {} classes of sites: it may have {} points",
            plan.classes,
            MOST_STORED_ENTRIES / plan.classes
        );
        let method = Method::choose(spec, &plan, &grid)?;
        plan.demand = CostModel { spec, plan: &plan, grid: &grid }.demand(method);
        Ok(Self { spec: spec.clone(), plan, grid, method })
    }

    pub fn cost_model(&self) -> CostModel<'_> {
        CostModel { spec: &self.spec, plan: &self.plan, grid: &self.grid }
    }

    fn cost_of_equivalents(&self) -> EquivalentsCost {
        let (matrix, points) = (&self.spec.matrix, self.grid.len() as f64);
        let (n, classes) = (self.plan.n as f64, self.plan.classes as f64);
        let has_variances = matrix.uses(Parameter::Variances);
        let (bytes, flops) = if has_variances && matrix.structure.band.is_some() {
            (n * (Band::WORKING_BYTES + points * Band::KEPT_BYTES), 20.0 * n * n.log2())
        } else if has_variances && matrix.structure.profile.is_some() {
            let bytes = Profile::WORKING_BYTES + points * Profile::KEPT_BYTES;
            (bytes * classes * classes, (32.0 * classes + 4.0 * USUAL_STEPS) * classes * classes)
        } else {
            (0.0, 30.0 * USUAL_STEPS * classes)
        };
        // Each class also has its Πᵢᵢ, in the equivalent and in the record.
        EquivalentsCost { bytes: bytes + 64.0 * points * classes, flops: points * flops }
    }

    /// `None` where each sample is its own law. That is so for the fast ensembles, whose eigenvalues are known; only a run
    /// without samples takes their limiting law.
    fn equivalent(&self, ensemble: &dyn Ensemble, z: Complex64, check_stop: CheckStop) -> Result<Option<Equivalent>> {
        check_stop()?;
        if self.spec.matrix.uses(Parameter::ResolventMethod) {
            return ensemble.equivalent(z, self.plan.n, check_stop);
        }
        let limit = ensemble.spectral_law().filter(|_| self.spec.sampling.theory_only);
        Ok(limit.map(|law| Equivalent { trace_deviation: f64::NAN, ..Equivalent::of_law(&law, z, self.plan.n) }))
    }

    fn points(&self, ensemble: &dyn Ensemble, check_stop: CheckStop) -> Result<Vec<SpectralPoint>> {
        let mut progress = Progress::new("prediction", self.grid.len());
        let at = |(index, z)| {
            progress.reach(index);
            Ok(SpectralPoint { z, equivalent: self.equivalent(ensemble, z, check_stop)?.map(Arc::new) })
        };
        self.grid.points().enumerate().map(at).collect()
    }

    fn theory(&self, points: &[SpectralPoint], law: Option<&SpectralLaw>) -> Record {
        let (Grid { energies, etas }, n) = (&self.grid, self.plan.n);
        let (columns, spike) = (self.method.columns(n), self.spec.matrix.structure.spike());
        let mut record = law.map(|law| self.plan.law_theory(law)).unwrap_or_default();
        record.store(&SIZE, &n);
        record.store(&CHECKED_COLUMNS, &columns);
        record.store(&GRID_ENERGY, energies);
        record.store(&GRID_ETA, etas);
        if let Some(law) = law {
            // A negative spike can put an outlier below the spectrum.
            let lowest = spike.is_none_or(|spike| spike.strength >= 0.0).then_some(law.support().lowest);
            record.store(&PREDICTED_LOWEST, &lowest);
            record.store(&PREDICTED_HIGHEST, &spike.map_or(law.edge(), |spike| spike.outlier(law).eigenvalue));
        }
        let equivalents: Option<Vec<&Equivalent>> = points.iter().map(|point| point.equivalent.as_deref()).collect();
        if let Some(equivalents) = equivalents {
            let strength = spike.map_or(0.0, |spike| spike.strength);
            let predict = |(z, equivalent)| Some(Prediction::new(z, equivalent, columns, strength));
            let values = self.grid.points().zip(equivalents.iter().copied()).map(predict).collect();
            record.merge(PREDICTION.record(&OnGrid { grid: self.grid.clone(), values }));
            let diagonal =
                Array3::from_shape_fn((energies.len(), etas.len(), self.plan.classes), |(energy, eta, class)| {
                    equivalents[self.grid.index(energy, eta)].diagonal[class]
                });
            record.store(&DIAGONAL_REAL, &diagonal.mapv(|entry| entry.re));
            record.store(&DIAGONAL_IMAGINARY, &diagonal.mapv(|entry| entry.im));
        }
        self.grid.with_coordinates(&record)
    }

    fn add_remarks(&self, remarks: &mut Remarks) {
        let (matrix, usual) = (&self.spec.matrix, MatrixSettings::default());
        remarks.notes.extend((!self.spec.sampling.theory_only).then(|| self.method.note()));
        let has_passed_over = matrix.resolvent == ResolventName::Auto
            && matrix.uses(Parameter::ResolventMethod)
            && !(self.spec.grid.diagonal_only || matches!(self.method, Method::Solves(_)));
        if has_passed_over && (matrix.probes != usual.probes || matrix.solve_tolerance != usual.solve_tolerance) {
            remarks
                .warnings
                .push("--probes and --solve-tolerance have no effect: they need --resolvent iterative".into());
        }
    }
}

impl Job for ComplexJob {
    fn size(&self) -> usize {
        self.plan.n
    }

    fn cost(&self, ranks: usize) -> Cost {
        let mut cost = self.cost_model().cost(self.method, ranks);
        let serves_single = self.grid.etas.iter().all(|&eta| eta >= LEAST_SINGLE_ETA);
        let others = [
            ("--resolvent dense", Some(Method::Inversion(Precision::Double))),
            ("--resolvent dense --precision single", serves_single.then_some(Method::Inversion(Precision::Single))),
            ("--resolvent iterative", Some(Method::Solves(self.spec.matrix.probes))),
        ];
        for (flags, other) in others.into_iter().filter(|_| self.spec.matrix.uses(Parameter::ResolventMethod)) {
            let smaller =
                other.map(|other| self.cost_model().cost(other, ranks)).filter(|other| other.memory < cost.memory);
            cost.savings.extend(smaller.map(|Cost { memory, shared_memory, .. }| MemorySaving {
                flags,
                memory,
                shared_memory,
            }));
        }
        let step_statistics = 8.0 * (self.grid.len() * (BINS + MEASURED.quantities.len())) as f64;
        // A sample's results are held as they are found, in its record, and in the journal's frame.
        Cost { step_statistics, ..cost }.plus_memory(4.0 * step_statistics + self.cost_of_equivalents().bytes)
    }

    fn theory_flops(&self) -> f64 {
        self.cost_of_equivalents().flops + self.plan.law_cost().flops
    }

    fn theory_memory(&self) -> f64 {
        self.cost_of_equivalents().bytes.max(self.plan.law_cost().memory)
    }

    fn usable_ranks(&self, available: usize) -> usize {
        if self.method == Method::Eigendecomposition { 1 } else { self.plan.usable_ranks(available) }
    }

    fn streamed(&self) -> Vec<Streamed> {
        let of_spectrum = WHOLE_SPECTRUM.iter().filter(|_| self.method == Method::Eigendecomposition);
        of_spectrum.map(|quantity| Streamed::of(quantity, &[self.plan.n])).chain(self.plan.streamed()).collect()
    }

    fn prepare(self: Box<Self>, comm: &Comm) -> Collective<Prepared> {
        let Loaded { ensemble, mut remarks, .. } = self.plan.load(false, comm)?;
        let law = if self.plan.needs_law {
            Some(self.plan.with_law(ensemble.clone(), &|_| Ok(Vec::new()), comm)?.law)
        } else {
            ensemble.spectral_law()
        };
        let points = comm.stoppable(|check_stop| self.points(&*ensemble, check_stop))?;
        self.add_remarks(&mut remarks);
        let theory = self.theory(&points, law.as_ref());
        Ok(Prepared { theory, remarks, sampler: Box::new(ComplexSampler { job: *self, ensemble, points }) })
    }
}
