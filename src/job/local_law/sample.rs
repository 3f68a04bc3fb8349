//! One sample of `local-law --energy`, by each method.

use super::complex::ComplexJob;
use super::method::{EIGEN_PHASE, EXTREMES_PHASE, Method, steps_for_extremes};
use super::quantities::*;
use crate::checkpoint::Checkpoint;
use crate::ensemble::{Coupling, Ensemble};
use crate::error::Collective;
use crate::job::semirandom::matrix_settings::Precision;
use crate::local_law::probed::Probes;
use crate::local_law::spectrum::{self, SpectrumStatistics};
use crate::local_law::{ComplexLaw, Observer, SpectralPoint, stored};
use crate::numeric::statistics::Mean;
use crate::operator::dense::{COMPLEX_INVERSION, ComplexInversion};
use crate::operator::eigen::{self, Eigendecomposition};
use crate::operator::lanczos::{Extremes, SpectrumEnds, spectrum_ends};
use crate::operator::{Blocks, Failure, Outcome, Real, SumOverRanks, SymmetricMatrix};
use crate::progress::Progress;
use crate::quantity::Record;
use crate::runner::{Context, Sampler};
use crate::store::Sample;
use std::rc::Rc;

/// Its parts of a checkpoint.
const ENDS: &str = "ends of the spectrum";
const POINTS: &str = "measured points";

pub struct ComplexSampler {
    pub job: ComplexJob,
    pub ensemble: Rc<dyn Ensemble>,
    pub points: Vec<SpectralPoint>,
}

/// One for each point. A point that fails leaves the others as they are.
type Laws = Vec<Outcome<ComplexLaw>>;

impl Sampler for ComplexSampler {
    fn sample(&self, context: &Context) -> Collective<Sample> {
        Ok(self.job.plan.sample_without_resolvent(context, &*self.ensemble, |coupling, record| {
            let measurement = Measurement { job: &self.job, points: &self.points, context, coupling };
            let laws = match self.job.method {
                Method::Inversion(Precision::Double) => measurement.by_inversions::<f64>(record),
                Method::Inversion(Precision::Single) => measurement.by_inversions::<f32>(record),
                Method::Eigendecomposition => measurement.by_eigendecomposition(record),
                Method::Solves(columns) => measurement.by_solves(columns, record),
                Method::Transforms(columns) => measurement.by_transforms(columns, record),
            }?;
            // The phase is entered once for each point, but states its work once.
            context.phase("resolvent", self.job.cost_model().resolvent_flops(self.job.method), || ());
            self.store(laws, record)
        }))
    }
}

impl ComplexSampler {
    /// It fails with the first point that has failed.
    fn store(&self, laws: Laws, record: &mut Record) -> Outcome<()> {
        let (grid, failure) = (&self.job.grid, laws.iter().find_map(|law| law.clone().err()));
        let laws = OnGrid { grid: grid.clone(), values: laws.into_iter().map(Result::ok).collect() };
        let mut found = MEASURED.record(&laws);
        if self.points[0].equivalent.is_none() {
            let values = laws.values.iter().map(|law| Some(law.as_ref()?.prediction)).collect();
            found.merge(PREDICTION.record_as(&OnGrid { grid: grid.clone(), values }, of_own_law));
        }
        record.merge(grid.with_coordinates(&found));
        let advice = match self.job.method {
            Method::Inversion(Precision::Single) => "use --precision double, or raise η",
            Method::Solves(_) => "lower --solve-tolerance, or use --resolvent dense",
            _ => "raise η",
        };
        failure.map_or(Ok(()), |Failure(cause)| Err(Failure(format!("{cause}; {advice}"))))
    }
}

/// Its methods are collective.
struct Measurement<'a> {
    job: &'a ComplexJob,
    points: &'a [SpectralPoint],
    context: &'a Context<'a>,
    coupling: &'a dyn Coupling,
}

impl Measurement<'_> {
    fn observer(&self, extremes: Extremes) -> Observer<'_> {
        let spike = self.job.spec.matrix.structure.spike();
        Observer { sites: self.coupling.sites(), key: self.context.key, spike, extremes }
    }

    fn most_steps(&self) -> usize {
        steps_for_extremes(self.job.plan.n, self.job.method)
    }

    fn form(&self, checkpoint: Checkpoint) -> Outcome<SymmetricMatrix<f64>> {
        self.context.phase("generate", self.job.cost_model().forming_flops(), || self.coupling.dense(checkpoint))
    }

    /// Goes through the points that an earlier launch has not measured.
    fn each_point(
        &self,
        checkpoint: Checkpoint,
        mut measure: impl FnMut(&SpectralPoint, Checkpoint) -> Outcome<Outcome<ComplexLaw>>,
    ) -> Outcome<Laws> {
        let mut progress = Progress::new("points", self.points.len());
        let step = |index: usize, checkpoint: Checkpoint| {
            progress.reach(index);
            measure(&self.points[index], checkpoint)
        };
        Ok(checkpoint.steps(POINTS, self.points.len(), step)?.0)
    }

    /// G takes the place of J, which is formed again for each further point.
    fn by_inversions<T: Real>(&self, record: &mut Record) -> Outcome<Laws> {
        let (context, sites, mut formed) = (self.context, self.coupling.sites(), None);
        let (ends, checkpoint) = context.checkpoint.steps(ENDS, 1, |_, checkpoint| {
            let matrix = &*formed.insert(self.form(checkpoint)?);
            let operator = SumOverRanks::new(sites, |x, y| matrix.add_product(x, y));
            context.phase(EXTREMES_PHASE, 0.0, || spectrum_ends(&operator, self.most_steps(), Checkpoint::NONE))
        })?;
        record.merge(EXTREMES.record(&ends[0]));
        let (observer, blocks) = (self.observer(ends[0].extremes), Blocks::on(sites.n(), sites.comm));
        let measure = |point: &SpectralPoint, checkpoint: Checkpoint| {
            let inverse = context.phase("resolvent", 0.0, || -> Outcome<_> {
                let begun =
                    checkpoint.restore(COMPLEX_INVERSION, |state| ComplexInversion::<T>::restore(state, blocks))?;
                let inversion = match begun {
                    Some(begun) => begun,
                    None => ComplexInversion::new(
                        formed.take().map_or_else(|| self.form(checkpoint), Ok)?.rounded(),
                        point.z,
                    ),
                };
                Ok(inversion.finish(sites.comm, checkpoint)?)
            })?;
            let ruined =
                || Failure(format!("rounding has ruined the inversion at E = {}, η = {:e}", point.z.re, point.z.im));
            let measured = |inverse| context.phase("local_law", 0.0, || stored::measure(&observer, point, &inverse));
            Ok(inverse.ok_or_else(ruined).and_then(measured))
        };
        checkpoint.holding(&|state| state.value(ENDS, &ends), |checkpoint| self.each_point(checkpoint, measure))
    }

    fn by_eigendecomposition(&self, record: &mut Record) -> Outcome<Laws> {
        let (context, n) = (self.context, self.job.plan.n);
        let restored = context.checkpoint.restore(eigen::EIGENVALUES, Eigendecomposition::restore)?;
        let decomposition = &context.phase(EIGEN_PHASE, Eigendecomposition::FLOPS * (n as f64).powi(3), || {
            restored.map_or_else(|| Eigendecomposition::of(self.form(context.checkpoint)?), Ok)
        })?;
        let eigenvalues = &decomposition.eigenvalues;
        let extremes = Extremes { lowest: eigenvalues[0], highest: eigenvalues[n - 1] };
        record.merge(EXTREMES.record(&SpectrumEnds { extremes, error: spectrum::eigenvalue_error(eigenvalues) }));
        let observer = self.observer(extremes);
        let overlaps = decomposition.squared_overlaps(&observer.direction().whole(context.key, n));
        let measure = |point: &SpectralPoint| {
            spectrum::check_resolves(decomposition, point.z)?;
            if self.job.spec.grid.diagonal_only {
                return context.phase("resolvent", 0.0, || {
                    spectrum::measure_diagonal(&observer, point, decomposition, &overlaps)
                });
            }
            let resolvent = context.phase("resolvent", 0.0, || decomposition.resolvent(point.z, context.comm));
            context.phase("local_law", 0.0, || stored::measure(&observer, point, &resolvent))
        };
        let laws = context.checkpoint.holding(&|state| decomposition.save(state), |checkpoint| {
            self.each_point(checkpoint, |point, _| Ok(measure(point)))
        })?;
        record.store(&TOP_OVERLAP, &observer.spike.map(|_| overlaps[n - 1]));
        let SpectrumStatistics { participation_ratios, gap_ratios } = &SpectrumStatistics::of(decomposition);
        for (mean, values) in [(&MEAN_PARTICIPATION_RATIO, participation_ratios), (&MEAN_GAP_RATIO, gap_ratios)] {
            record.store(mean, &Mean::from_iter(values.iter().copied()).value());
        }
        let repeated = participation_ratios.iter().filter(|ratio| ratio.is_nan()).count();
        record.store(&REPEATED_SHARE, &(repeated as f64 / n as f64));
        for (quantity, values) in
            [(&EIGENVALUES, eigenvalues), (&PARTICIPATION_RATIOS, participation_ratios), (&GAP_RATIOS, gap_ratios)]
        {
            context.sink.write(&quantity.path, 0, 0, values);
        }
        Ok(laws)
    }

    fn probe(&self, columns: usize, extremes: Extremes, checkpoint: Checkpoint) -> Outcome<Laws> {
        let (observer, tolerance) = (self.observer(extremes), self.job.spec.matrix.solve_tolerance);
        let probes = Probes { observer, coupling: self.coupling, columns, tolerance };
        self.context.phase("resolvent", 0.0, || probes.measure(self.points, checkpoint))
    }

    fn search_ends(&self, checkpoint: Checkpoint) -> Outcome<SpectrumEnds> {
        self.context.phase(EXTREMES_PHASE, 0.0, || spectrum_ends(self.coupling, self.most_steps(), checkpoint))
    }

    fn by_solves(&self, columns: usize, record: &mut Record) -> Outcome<Laws> {
        let (ends, checkpoint) =
            self.context.checkpoint.steps(ENDS, 1, |_, checkpoint| self.search_ends(checkpoint))?;
        record.merge(EXTREMES.record(&ends[0]));
        checkpoint
            .holding(&|state| state.value(ENDS, &ends), |checkpoint| self.probe(columns, ends[0].extremes, checkpoint))
    }

    fn by_transforms(&self, columns: usize, record: &mut Record) -> Outcome<Laws> {
        let unspiked = self.coupling.fast_resolvent().expect("J is a fast transform").spectrum.extremes();
        let laws = self.probe(columns, unspiked, self.context.checkpoint)?;
        // The search comes last. It turns rounding errors into new vectors, on which a Haar matrix would then depend.
        let ends = match self.job.spec.matrix.structure.spike {
            Some(_) => self.search_ends(Checkpoint::NONE)?,
            None => SpectrumEnds { extremes: unspiked, error: 0.0 },
        };
        record.merge(EXTREMES.record(&ends));
        Ok(laws)
    }
}
