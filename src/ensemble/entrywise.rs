//! Matrices that are given entry by entry, whose resolvent is a dense inverse or an iterative solve.

use super::coupling::RowVisitor;
use super::resolvents::{RESOLVENT, SolvedResolvent, StoredResolvent};
use super::{CentredResolvent, Coupling, Demand, Products, ResolventMethod, ResolventMoments};
use crate::checkpoint::{Checkpoint, Halt};
use crate::operator::dense::{Blocks, INVERSION, Inversion};
use crate::operator::vector::update_all;
use crate::operator::{Failure, LinearOperator, Outcome, Real, Rough, Sites, SymmetricMatrix, SymmetricOperator};
use crate::random::{Key, Stream};
use std::cell::Cell;

/// The error of a product with a single-precision M, as a share of its size, beyond which M is refused.
const LARGEST_ROUNDING: f64 = 1e-3;

/// An ensemble that can make the sample of a stream as often as wanted, in two forms. Methods are collective.
pub trait Entrywise: Sized {
    fn dense<T: Real>(&self, sites: Sites, stream: Stream) -> SymmetricMatrix<T>;

    /// The same, for an ensemble that takes long enough to need checkpoints.
    fn dense_in_steps<T: Real>(&self, sites: Sites, stream: Stream, _: Checkpoint) -> Result<SymmetricMatrix<T>, Halt> {
        Ok(self.dense(sites, stream))
    }

    /// The best form for so many products.
    fn operator<'a>(&'a self, sites: Sites<'a>, stream: Stream, products: Products) -> Box<dyn SymmetricOperator + 'a>;

    fn coupling<'a>(&'a self, sites: Sites<'a>, stream: Stream, demand: Demand) -> Box<dyn Coupling + 'a> {
        let operator = self.operator(sites, stream, demand.products_with_j());
        with_method(OfStream { ensemble: self, stream, operator }, demand.method)
    }
}

/// One sample, which can be formed as a stored matrix as often as wanted.
pub trait Formable: SymmetricOperator {
    /// Collective.
    fn formed<T: Real>(&self, checkpoint: Checkpoint) -> Outcome<SymmetricMatrix<T>>;
}

/// The `sample` as a coupling matrix, whose resolvent this `method` applies.
pub fn with_method<'a>(sample: impl Formable + 'a, method: ResolventMethod) -> Box<dyn Coupling + 'a> {
    Box::new(Sampled { sample, method, double: Cell::new(None), single: Cell::new(None) })
}

struct OfStream<'a, E> {
    ensemble: &'a E,
    stream: Stream,
    operator: Box<dyn SymmetricOperator + 'a>,
}

impl<E> SymmetricOperator for OfStream<'_, E> {
    fn sites(&self) -> Sites<'_> {
        self.operator.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        self.operator.apply_in_place(x)
    }

    fn rough(&self) -> Option<Rough<'_>> {
        self.operator.rough()
    }
}

impl<E: Entrywise> Formable for OfStream<'_, E> {
    fn formed<T: Real>(&self, checkpoint: Checkpoint) -> Outcome<SymmetricMatrix<T>> {
        Ok(self.ensemble.dense_in_steps(self.sites(), self.stream, checkpoint)?)
    }
}

struct Sampled<F> {
    sample: F,
    method: ResolventMethod,
    /// J in the method's precision, once it is formed. The first resolvent is made in its place, and any other forms it again.
    double: Cell<Option<SymmetricMatrix<f64>>>,
    single: Cell<Option<SymmetricMatrix<f32>>>,
}

impl<F: Formable> SymmetricOperator for Sampled<F> {
    fn sites(&self) -> Sites<'_> {
        self.sample.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        self.sample.apply_in_place(x)
    }

    fn rough(&self) -> Option<Rough<'_>> {
        self.sample.rough()
    }
}

impl<F: Formable> Coupling for Sampled<F> {
    fn form(&self, checkpoint: Checkpoint) -> Outcome<()> {
        match self.method {
            _ if checkpoint.holds(INVERSION) || checkpoint.holds(RESOLVENT) => {}
            ResolventMethod::Dense => self.double.set(Some(self.sample.formed(checkpoint)?)),
            ResolventMethod::DenseSingle => self.single.set(Some(self.sample.formed(checkpoint)?)),
            ResolventMethod::Iterative { .. } | ResolventMethod::Unused => {}
        }
        Ok(())
    }

    fn resolvent(&self, moments: ResolventMoments, checkpoint: Checkpoint) -> Outcome<Box<dyn CentredResolvent + '_>> {
        match self.method {
            ResolventMethod::Dense => Ok(Box::new(self.stored(self.double.take(), moments, checkpoint)?)),
            ResolventMethod::DenseSingle => {
                let resolvent = self.stored(self.single.take(), moments, checkpoint)?;
                self.check_rounding(&resolvent, moments)?;
                Ok(Box::new(resolvent))
            }
            ResolventMethod::Iterative { tolerance } => {
                Ok(Box::new(SolvedResolvent::new(self, moments, tolerance, checkpoint)?))
            }
            ResolventMethod::Unused => unreachable!("a job that has no use for M does not ask for it"),
        }
    }

    fn visit_rows(&self, visit: RowVisitor) -> Outcome<()> {
        let sites = self.sites();
        self.dense(Checkpoint::NONE)?.for_each_whole_row(sites.comm, |i, row| visit(i, &row[sites.own()]));
        Ok(())
    }

    fn dense(&self, checkpoint: Checkpoint) -> Outcome<SymmetricMatrix<f64>> {
        self.sample.formed(checkpoint)
    }
}

impl<F: Formable> Sampled<F> {
    /// M from a checkpoint, or else from J, which is drawn unless it is `formed`. Collective.
    fn stored<T: Real>(
        &self,
        formed: Option<SymmetricMatrix<T>>,
        moments: ResolventMoments,
        checkpoint: Checkpoint,
    ) -> Outcome<StoredResolvent<'_, T>> {
        let (sites, variance) = (self.sites(), moments.variance);
        let blocks = Blocks::on(sites.n(), sites.comm);
        let restored = checkpoint.restore(RESOLVENT, |state| SymmetricMatrix::restore(state, RESOLVENT, blocks))?;
        if let Some((matrix, centring_error)) = restored {
            return Ok(StoredResolvent { sites, matrix, variance, centring_error });
        }
        let mut matrix = self.excess(formed, moments, checkpoint)?;
        let mean_excess = matrix.mean_diagonal(sites.comm);
        matrix.add_to_diagonal(-mean_excess);
        Ok(StoredResolvent { sites, matrix, variance, centring_error: mean_excess - moments.mean_excess })
    }

    /// X less its value at the law's mean eigenvalue. Collective.
    fn excess<T: Real>(
        &self,
        formed: Option<SymmetricMatrix<T>>,
        ResolventMoments { lambda, origin, .. }: ResolventMoments,
        checkpoint: Checkpoint,
    ) -> Outcome<SymmetricMatrix<T>> {
        let sites = self.sites();
        let centred_coupling = || -> Outcome<SymmetricMatrix<T>> {
            let mut matrix = formed.map_or_else(|| self.sample.formed(Checkpoint::NONE), Ok)?;
            matrix.add_to_diagonal(-origin);
            Ok(matrix)
        };
        let Some(lambda) = lambda else { return centred_coupling() };
        let blocks = Blocks::on(sites.n(), sites.comm);
        let begun = checkpoint.restore(INVERSION, |state| Inversion::restore(state, blocks, lambda - origin))?;
        let inversion = match begun {
            Some(begun) => begun,
            None => Inversion::new(centred_coupling()?, lambda - origin),
        };
        Ok(inversion.finish(sites.comm, checkpoint)?.ok_or_else(|| Failure::inside_spectrum(lambda))?.excess)
    }

    /// Tests a stored M against J itself, on one random vector x. Collective.
    fn check_rounding(&self, resolvent: &dyn CentredResolvent, moments: ResolventMoments) -> Outcome<()> {
        let ResolventMoments { lambda: Some(lambda), origin, variance, .. } = moments else { return Ok(()) };
        let sites = self.sites();
        // With J and λ counted from the origin, the excess E = X − 1/λ meets J·Xx − λ·Ex = 0.
        let (lambda, mean_excess) = (lambda - origin, moments.mean_excess + resolvent.centring_error());
        let excess_of = |x: &[f64]| -> Outcome<_> {
            let mut excess = sites.zeros();
            resolvent.apply(x, &mut excess)?;
            update_all(&mut excess, x, move |centred, x| centred + mean_excess * x);
            Ok(excess)
        };
        let mut solution = sites.normals(Key { seed: 0, sample: 0 }.stream("rounding"));
        let (size, excess) = (variance * sites.dot(&solution, &solution), excess_of(&solution)?);
        update_all(&mut solution, &excess, move |x, excess| x / lambda + excess);
        let mut residual = sites.zeros();
        self.apply(&solution, &mut residual)?;
        update_all(&mut residual, &solution, move |product, solution| product - origin * solution);
        update_all(&mut residual, &excess, move |product, excess| product - lambda * excess);
        // X turns the residual into the error of Mx.
        let mut error = excess_of(&residual)?;
        update_all(&mut error, &residual, move |excess, residual| excess + residual / lambda);
        let share = (sites.dot(&error, &error) / size).sqrt();
        if share <= LARGEST_ROUNDING || variance == 0.0 {
            return Ok(());
        }
        Err(Failure(format!("single precision leaves a relative error of {share:.1e} in M; use --precision double")))
    }
}
