//! The local law of a G that is never formed, from a few of its columns and from xᵀGx.

use super::complex::{Coverage, Means};
use super::entries::{Expected, Seen, Site, Stretch, probed_site};
use super::{ComplexLaw, Observer, SpectralPoint};
use crate::checkpoint::Checkpoint;
use crate::ensemble::{Coupling, EntryMoments, FastResolvent, OwnMoments};
use crate::operator::shifted::{ComplexVector, QuadraticForms, ShiftedSystems};
use crate::operator::vector::{TASK, pieces};
use crate::operator::{Failure, Outcome};
use crate::parallel::tasks::map_on_threads;
use crate::progress::Progress;
use num_complex::Complex64;

/// The points whose columns one Lanczos run finds. Each takes four vectors.
pub const POINTS_PER_RUN: usize = 8;
/// The vectors of random signs from which a matrix that is its own law gets it.
const PROBES_OF_OWN_LAW: usize = 16;

/// The v of such a law must exceed its error by this factor.
const LEAST_VARIANCE_OVER_ERROR: f64 = 30.0;

/// Its parts of a checkpoint.
const FORMS: &str = "quadratic forms of the resolvent";
const BATCHES: &str = "probed points";
const COLUMNS: &str = "probed columns of the resolvent";

/// The vectors of random signs that estimate Tr G/N.
pub fn trace_probes(columns: usize, is_own_law: bool) -> usize {
    if is_own_law { PROBES_OF_OWN_LAW } else { columns.min(PROBES_OF_OWN_LAW) }
}

/// Every method is collective.
pub struct Probes<'a> {
    pub observer: Observer<'a>,
    pub coupling: &'a dyn Coupling,
    /// They are evenly spaced.
    pub columns: usize,
    /// Of the solves, unless J is a fast transform.
    pub tolerance: f64,
}

/// What is known of G at one point before its columns are.
#[derive(Clone, Copy)]
struct Overview {
    moments: OwnMoments,
    means: Means,
}

impl Probes<'_> {
    /// The outer failure is that of a solve.
    pub fn measure(&self, points: &[SpectralPoint], checkpoint: Checkpoint) -> Outcome<Vec<Outcome<ComplexLaw>>> {
        let Observer { sites, key, .. } = self.observer;
        let x = &self.observer.direction().share(key, sites);
        if let Some(fast) = self.coupling.fast_resolvent() {
            return self.in_batches(points, 1, checkpoint, |point, checkpoint| {
                let overview = self.exact_overview(&fast, points[point].z, x)?;
                let columns = |unit: &[f64], _: Checkpoint| Ok(vec![fast.apply(points[point].z, unit)?]);
                self.see_columns(&points[point..=point], &[overview], x, columns, checkpoint)
            });
        }
        let values: Vec<Complex64> = points.iter().map(|point| point.z).collect();
        let systems = ShiftedSystems { matrix: self.coupling, points: &values, tolerance: self.tolerance };
        let probes = trace_probes(self.columns, points[0].equivalent.is_none());
        let mut progress = Progress::new("probes of the trace", 1 + probes);
        let (forms, checkpoint) = checkpoint.steps(FORMS, 1 + probes, |probe, checkpoint| {
            progress.reach(probe);
            let signs = (probe > 0).then(|| sites.signs(key.stream("trace").lane(probe)));
            systems.quadratic_forms(signs.as_ref().unwrap_or(x), checkpoint)
        })?;
        checkpoint.holding(&|state| state.value(FORMS, &forms), |checkpoint| {
            self.in_batches(points, POINTS_PER_RUN, checkpoint, |first, checkpoint| {
                let batch = first..points.len().min(first + POINTS_PER_RUN);
                let overviews: Vec<_> =
                    batch.clone().map(|point| estimated_overview(&forms, point, values[point])).collect();
                let systems = ShiftedSystems { points: &values[batch.clone()], ..systems };
                self.see_columns(
                    &points[batch],
                    &overviews,
                    x,
                    |unit, checkpoint| systems.columns(unit, checkpoint),
                    checkpoint,
                )
            })
        })
    }

    /// `measure` gets the first point of each batch of this `size`.
    fn in_batches(
        &self,
        points: &[SpectralPoint],
        size: usize,
        checkpoint: Checkpoint,
        measure: impl Fn(usize, Checkpoint) -> Outcome<Vec<Outcome<ComplexLaw>>>,
    ) -> Outcome<Vec<Outcome<ComplexLaw>>> {
        let mut progress = Progress::new("points", points.len());
        let (batches, _) = checkpoint.steps(BATCHES, points.len().div_ceil(size), |batch, checkpoint| {
            progress.reach(batch * size);
            measure(batch * size, checkpoint)
        })?;
        Ok(batches.concat())
    }

    fn exact_overview(&self, fast: &FastResolvent, z: Complex64, x: &[f64]) -> Outcome<Overview> {
        let along_direction = fast.apply(z, x)?.dot(self.observer.sites, x);
        let moments = fast.moments(z);
        Ok(Overview { moments, means: Means { stieltjes: fast.stieltjes(z, moments.stieltjes)?, along_direction } })
    }

    /// `columns_at` gives G·unit at each of the `points`.
    fn see_columns(
        &self,
        points: &[SpectralPoint],
        overviews: &[Overview],
        x: &[f64],
        columns_at: impl Fn(&[f64], Checkpoint) -> Outcome<Vec<ComplexVector>>,
        checkpoint: Checkpoint,
    ) -> Outcome<Vec<Outcome<ComplexLaw>>> {
        let Self { observer, columns, tolerance, .. } = *self;
        let expected: Vec<Expected> = points
            .iter()
            .zip(overviews)
            .map(|(point, overview)| observer.expected(point, || overview.moments))
            .collect();
        let mut progress = Progress::new("columns", columns);
        let (by_column, _) = checkpoint.steps(COLUMNS, columns, |k, checkpoint| -> Outcome<Vec<Seen>> {
            progress.reach(k);
            let index = probed_site(k, columns, observer.sites.n());
            let found = columns_at(&observer.sites.unit(index), checkpoint)?;
            Ok(found
                .iter()
                .zip(&expected)
                .map(|(column, expected)| self.see_column(expected, index, column, x))
                .collect())
        })?;
        let is_exact = self.coupling.fast_resolvent().is_some();
        let roundoff = if is_exact { 0.0 } else { tolerance }.max((observer.sites.n() as f64).sqrt() * f64::EPSILON);
        let coverage = Coverage { columns, has_off_diagonal: true, has_exact_trace: false, roundoff };
        let conclude = |point: usize| {
            if !is_exact && points[point].equivalent.is_none() {
                check_own_law(overviews[point].moments, points[point].z, roundoff)?;
            }
            let seen = by_column.iter().map(|column| column[point].clone()).fold(Seen::default(), Seen::join);
            observer.conclude(&points[point], &expected[point], seen, overviews[point].means, coverage)
        };
        Ok((0..points.len()).map(conclude).collect())
    }

    /// Takes this rank's share of the `column` of one site, and of x.
    fn see_column(&self, expected: &Expected, index: usize, column: &ComplexVector, x: &[f64]) -> Seen {
        let (Observer { sites, key, .. }, ComplexVector { real, imaginary }) = (self.observer, column);
        let (first, mut direction) = (sites.own().start, [0.0]);
        self.observer.direction().fill(key, sites.n(), index, &mut direction);
        let site = Site { index, direction: direction[0] };
        let tasks = sites.apart_from(index).into_iter().flat_map(|places| pieces(places, TASK));
        let by_task = map_on_threads(tasks, |places| {
            let (mut seen, columns) = (Seen::default(), first + places.start..first + places.end);
            let [real, imaginary, direction] = [real, imaginary, x].map(|vector| &vector[places.clone()]);
            expected.see_off_diagonal(&mut seen, site, Stretch { columns, real, imaginary, direction });
            seen
        });
        let mut seen = by_task.into_iter().fold(Seen::default(), Seen::join);
        let squared_norm = sites.dot(real, real) + sites.dot(imaginary, imaginary);
        if sites.own().contains(&index) {
            let entry = Complex64::new(real[index - first], imaginary[index - first]);
            expected.see_diagonal(&mut seen, site, entry, Some(squared_norm));
        }
        seen.by_all_ranks(sites.comm)
    }
}

/// From the `forms` of x, and then those of each vector of random signs, at all points.
fn estimated_overview(forms: &[Vec<QuadraticForms>], point: usize, z: Complex64) -> Overview {
    let mean = |of: fn(QuadraticForms) -> Complex64| {
        forms[1..].iter().map(|probe| of(probe[point])).sum::<Complex64>() / (forms.len() - 1) as f64
    };
    let stieltjes = mean(|forms| forms.resolvent);
    let entries = EntryMoments {
        // By Ward's identity.
        variance: (-stieltjes.im / z.im - stieltjes.norm_sqr()).max(0.0),
        square: mean(|forms| forms.square) - stieltjes * stieltjes,
    };
    Overview {
        moments: OwnMoments { stieltjes, entries },
        means: Means { stieltjes, along_direction: forms[0][point].resolvent },
    }
}

/// An estimated v is the difference of −Im m/η and |m|², each of which has a relative error of `roundoff`.
fn check_own_law(OwnMoments { stieltjes, entries }: OwnMoments, z: Complex64, roundoff: f64) -> Outcome<()> {
    if entries.variance >= LEAST_VARIANCE_OVER_ERROR * roundoff * stieltjes.norm_sqr() {
        return Ok(());
    }
    Err(Failure(format!(
        "at E = {}, η = {:e}, G is too near to a multiple of I for solves to find its law, as z is far from a narrow spectrum",
        z.re, z.im
    )))
}
