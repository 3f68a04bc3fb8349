//! Matrices that are given entry by entry, whose resolvent is a dense inverse or an iterative solve.

use super::coupling::{RowVisitor, SquareVisitor};
use super::{CentredResolvent, Coupling, Demand, Products, ResolventMethod, ResolventMoments};
use crate::operator::lanczos::{Extremes, SETTLED, extremes};
use crate::operator::vector::update_all;
use crate::operator::{
    Failure, IterativeResolvent, LinearOperator, Outcome, Real, Sites, SumOverRanks, SymmetricMatrix, SymmetricOperator,
};
use crate::random::{Key, Stream};
use std::cell::Cell;

/// The error of a product with a single-precision M, as a share of its size, beyond which M is refused.
const LARGEST_ROUNDING: f64 = 1e-3;

/// An ensemble that can make the sample of a stream as often as wanted, in two forms. Methods are collective.
pub trait Entrywise: Sized {
    fn dense<T: Real>(&self, sites: Sites, stream: Stream) -> SymmetricMatrix<T>;

    /// The best form for so many products.
    fn operator<'a>(&'a self, sites: Sites<'a>, stream: Stream, products: Products) -> SumOverRanks<'a>;

    fn coupling<'a>(&'a self, sites: Sites<'a>, stream: Stream, demand: Demand) -> Box<dyn Coupling + 'a> {
        let method = demand.method;
        let double = Cell::new((method == ResolventMethod::Dense).then(|| self.dense(sites, stream)));
        let single = Cell::new((method == ResolventMethod::DenseSingle).then(|| self.dense(sites, stream)));
        let is_iterative = matches!(method, ResolventMethod::Iterative { .. });
        let products = if is_iterative { Products::Many } else { demand.coupling_products };
        let operator = self.operator(sites, stream, products);
        Box::new(Sampled { ensemble: self, stream, operator, method, double, single })
    }
}

struct Sampled<'a, E> {
    ensemble: &'a E,
    stream: Stream,
    operator: SumOverRanks<'a>,
    method: ResolventMethod,
    /// J in the method's precision. The first resolvent is made in its place, and any other draws it again.
    double: Cell<Option<SymmetricMatrix<f64>>>,
    single: Cell<Option<SymmetricMatrix<f32>>>,
}

impl<E> SymmetricOperator for Sampled<'_, E> {
    fn sites(&self) -> Sites<'_> {
        self.operator.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        self.operator.apply_in_place(x)
    }
}

impl<E: Entrywise> Coupling for Sampled<'_, E> {
    fn resolvent(&self, moments: ResolventMoments) -> Outcome<Box<dyn CentredResolvent + '_>> {
        match self.method {
            ResolventMethod::Dense => self.invert(self.double.take(), moments),
            ResolventMethod::DenseSingle => {
                let resolvent = self.invert(self.single.take(), moments)?;
                self.check_rounding(&*resolvent, moments).map(|()| resolvent)
            }
            ResolventMethod::Iterative { tolerance } => Ok(Box::new(SolvedResolvent::new(self, moments, tolerance))),
        }
    }

    fn visit_rows(&self, visit: RowVisitor) -> Outcome<()> {
        let sites = self.sites();
        let matrix = self.ensemble.dense::<f64>(sites, self.stream);
        matrix.for_each_whole_row(sites.comm, |i, row| visit(i, &row[sites.own()]));
        Ok(())
    }
}

impl<E: Entrywise> Sampled<'_, E> {
    /// Turns J, which is drawn unless it is given, into M. Collective.
    fn invert<T: Real>(
        &self,
        drawn: Option<SymmetricMatrix<T>>,
        moments: ResolventMoments,
    ) -> Outcome<Box<dyn CentredResolvent + '_>> {
        let sites = self.sites();
        let mut matrix = drawn.unwrap_or_else(|| self.ensemble.dense(sites, self.stream));
        matrix.add_to_diagonal(-moments.origin);
        if let Some(lambda) = moments.lambda
            && !matrix.make_resolvent_excess(sites.comm, lambda - moments.origin)
        {
            return Err(Failure::inside_spectrum(lambda));
        }
        let mean_excess = matrix.mean_diagonal(sites.comm);
        matrix.add_to_diagonal(-mean_excess);
        let centring_error = mean_excess - moments.mean_excess;
        Ok(Box::new(StoredResolvent { sites, matrix, variance: moments.variance, centring_error }))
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

/// M as a stored matrix.
struct StoredResolvent<'a, T> {
    sites: Sites<'a>,
    matrix: SymmetricMatrix<T>,
    variance: f64,
    centring_error: f64,
}

impl<T: Real> SymmetricOperator for StoredResolvent<'_, T> {
    fn sites(&self) -> Sites<'_> {
        self.sites
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        SumOverRanks::new(self.sites, |x, y| self.matrix.add_product(x, y)).apply_in_place(x)
    }
}

impl<T: Real> CentredResolvent for StoredResolvent<'_, T> {
    fn centring_error(&self) -> f64 {
        self.centring_error
    }

    fn operator_norm(&self) -> Outcome<f64> {
        let found = extremes(self, |earlier, latest| latest.norm_has_settled(earlier, |x| x));
        Ok(found.map_or(f64::NAN, |extremes| extremes.norm(|x| x)))
    }

    fn visit_rough_square(&self, visit: SquareVisitor) -> bool {
        let unit = if self.variance > 0.0 { self.variance } else { 1.0 };
        let square = self.matrix.scaled_square(self.sites.comm, unit.sqrt().recip());
        for (row, square_row) in self.matrix.rows().zip(square.rows()) {
            let row: Vec<f64> = row.iter().map(|&entry| entry.into()).collect();
            let square_row: Vec<f64> = square_row.iter().map(|&entry| unit * f64::from(entry)).collect();
            visit(&row, &square_row);
        }
        true
    }
}

/// M applied by solving with J, which is never factored. It is centred by the law, not by its trace.
struct SolvedResolvent<'a> {
    coupling: &'a dyn SymmetricOperator,
    moments: ResolventMoments,
    /// None without a λ.
    resolvent: Option<IterativeResolvent<'a>>,
    /// Whether λ is so large that Xx − Gx would round M away.
    cancels: bool,
}

impl<'a> SolvedResolvent<'a> {
    /// The `tolerance` is relative to Mx.
    fn new(coupling: &'a dyn SymmetricOperator, moments: ResolventMoments, tolerance: f64) -> Self {
        // A residual r leaves an error of about ‖r‖ times the larger of G and σ_ψ, and ‖Mx‖ is about σ_ψ‖x‖.
        let of_x = tolerance * (moments.variance.sqrt() / moments.mean).min(1.0);
        let cancels = moments.lambda.is_some() && of_x < f64::EPSILON;
        let tolerance = if cancels { tolerance.max(f64::EPSILON) } else { of_x };
        let resolvent = moments.lambda.map(|lambda| IterativeResolvent::new(coupling, lambda, tolerance));
        Self { coupling, moments, resolvent, cancels }
    }
}

impl SymmetricOperator for SolvedResolvent<'_> {
    fn sites(&self) -> Sites<'_> {
        self.coupling.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let mut image = self.sites().zeros();
        let ResolventMoments { lambda, origin, mean, mean_excess, .. } = self.moments;
        match self.resolvent.as_ref().zip(lambda) {
            Some((resolvent, lambda)) if self.cancels => {
                // X − G = X·G(J − R), at the price of one more product, where R = λ − 1/G.
                let r = origin + mean_excess * (lambda - origin) / mean;
                self.coupling.apply(x, &mut image)?;
                update_all(&mut image, x, move |product, x| mean * (product - r * x));
                return resolvent.solve(&image, x);
            }
            Some((resolvent, _)) => resolvent.solve(x, &mut image)?,
            None => self.coupling.apply(x, &mut image)?,
        }
        update_all(x, &image, move |x, image| image - mean * x);
        Ok(())
    }
}

impl CentredResolvent for SolvedResolvent<'_> {
    fn centring_error(&self) -> f64 {
        0.0
    }

    fn operator_norm(&self) -> Outcome<f64> {
        let (lambda, centred) = (self.moments.lambda.unwrap_or(f64::INFINITY), |x| self.moments.centred(x));
        let has_settled = |earlier: Extremes, latest: Extremes| {
            let gap = lambda - latest.highest;
            let knows_gap = latest.highest - earlier.highest <= SETTLED * gap;
            gap <= 0.0 || (knows_gap && latest.norm_has_settled(earlier, centred))
        };
        match extremes(self.coupling, has_settled) {
            Some(found) if found.highest >= lambda => Err(Failure::inside_spectrum(lambda)),
            found => Ok(found.map_or(f64::NAN, |extremes| extremes.norm(centred))),
        }
    }

    fn solver_products(&self) -> usize {
        self.resolvent.as_ref().map_or(0, |resolvent| resolvent.products.get())
    }
}
