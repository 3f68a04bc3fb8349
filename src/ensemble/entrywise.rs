//! Matrices that are given entry by entry, whose resolvent is a dense inverse or an iterative solve.

use super::coupling::{RowVisitor, SquareVisitor};
use super::{CentredResolvent, Coupling, Demand, Products, ResolventMethod, ResolventMoments};
use crate::operator::conjugate_gradient::IterativeResolvent;
use crate::operator::dense::{Real, SymmetricMatrix};
use crate::operator::lanczos::largest_at_extremes;
use crate::operator::vector::update_all;
use crate::operator::{Failure, LinearOperator, Outcome, Sites, SumOverRanks, SymmetricOperator};
use crate::parallel::{Comm, Layout};
use std::cell::Cell;
use std::ops::Range;

/// One sample J, which can be made as often as wanted, in two forms. Methods are collective.
pub trait Entrywise<'a>: Sized + 'a {
    fn dense<T: Real>(&self, comm: &Comm) -> SymmetricMatrix<T>;

    /// The best form for so many products.
    fn operator(&self, sites: Sites<'a>, products: Products) -> SumOverRanks<'a>;

    fn into_coupling(self, sites: Sites<'a>, demand: Demand) -> Box<dyn Coupling + 'a> {
        let (mut double, mut single) = (None, None);
        let mut products = demand.coupling_products;
        match demand.method {
            ResolventMethod::Dense => double = Some(self.dense(sites.comm)),
            ResolventMethod::DenseSingle => single = Some(self.dense(sites.comm)),
            ResolventMethod::Iterative { .. } => products = Products::Many,
        }
        let operator = self.operator(sites, products);
        Box::new(Sampled {
            entries: self,
            operator,
            method: demand.method,
            double: double.into(),
            single: single.into(),
        })
    }
}

struct Sampled<'a, E> {
    entries: E,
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

impl<'a, E: Entrywise<'a>> Coupling for Sampled<'a, E> {
    fn resolvent(&self, moments: ResolventMoments) -> Outcome<Box<dyn CentredResolvent + '_>> {
        let sites = self.sites();
        Ok(match self.method {
            ResolventMethod::Dense => {
                let coupling = self.double.take().unwrap_or_else(|| self.entries.dense(sites.comm));
                Box::new(StoredResolvent::new(coupling, sites, moments)?)
            }
            ResolventMethod::DenseSingle => {
                let coupling = self.single.take().unwrap_or_else(|| self.entries.dense(sites.comm));
                Box::new(StoredResolvent::new(coupling, sites, moments)?)
            }
            ResolventMethod::Iterative { tolerance } => Box::new(SolvedResolvent::new(self, moments, tolerance)),
        })
    }

    fn visit_rows(&self, visit: RowVisitor) -> Outcome<()> {
        let sites = self.sites();
        self.entries.dense::<f64>(sites.comm).for_each_whole_row(sites.comm, |i, row| visit(i, &row[sites.own()]));
        Ok(())
    }
}

/// M as a stored matrix.
struct StoredResolvent<'a, T> {
    sites: Sites<'a>,
    matrix: SymmetricMatrix<T>,
    variance: f64,
    centring_error: f64,
}

impl<'a, T: Real> StoredResolvent<'a, T> {
    /// Turns J into M. Collective.
    fn new(mut matrix: SymmetricMatrix<T>, sites: Sites<'a>, moments: ResolventMoments) -> Outcome<Self> {
        matrix.add_to_diagonal(-moments.origin);
        if let Some(lambda) = moments.lambda
            && !matrix.make_resolvent_excess(sites.comm, lambda - moments.origin)
        {
            return Err(Failure::inside_spectrum(lambda));
        }
        let mean_excess = matrix.mean_diagonal(sites.comm);
        matrix.add_to_diagonal(-mean_excess);
        Ok(Self { sites, matrix, variance: moments.variance, centring_error: mean_excess - moments.mean_excess })
    }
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

    fn operator_norm(&self) -> f64 {
        largest_at_extremes(self, |x| x)
    }

    fn visit_rough_square(&self, visit: SquareVisitor) -> bool {
        let unit = if self.variance > 0.0 { self.variance } else { 1.0 };
        let square = self.matrix.scaled_square(self.sites.comm, unit.sqrt().recip());
        let (mut row, mut square_row) = (Vec::new(), Vec::new());
        for (entries, square_entries) in self.matrix.rows().zip(square.rows()) {
            row.clear();
            row.extend(entries.iter().map(|&entry| entry.into()));
            square_row.clear();
            square_row.extend(square_entries.iter().map(|&entry| unit * f64::from(entry)));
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
}

impl<'a> SolvedResolvent<'a> {
    fn new(coupling: &'a dyn SymmetricOperator, moments: ResolventMoments, tolerance: f64) -> Self {
        // A residual r leaves an error of about G‖r‖, and ‖Mx‖ is about σ_ψ‖x‖.
        let tolerance = (tolerance * moments.variance.sqrt() / moments.mean).max(f64::EPSILON);
        let resolvent = moments.lambda.map(|lambda| IterativeResolvent::new(coupling, lambda, tolerance));
        Self { coupling, moments, resolvent }
    }
}

impl SymmetricOperator for SolvedResolvent<'_> {
    fn sites(&self) -> Sites<'_> {
        self.coupling.sites()
    }

    fn apply_in_place(&self, x: &mut [f64]) -> Outcome<()> {
        let mut image = self.sites().zeros();
        match &self.resolvent {
            Some(resolvent) => resolvent.apply(x, &mut image)?,
            None => self.coupling.apply(x, &mut image)?,
        }
        let mean = self.moments.mean;
        update_all(x, &image, move |x, image| image - mean * x);
        Ok(())
    }
}

impl CentredResolvent for SolvedResolvent<'_> {
    fn centring_error(&self) -> f64 {
        0.0
    }

    fn operator_norm(&self) -> f64 {
        largest_at_extremes(self.coupling, |x| self.moments.centred(x))
    }

    fn solver_products(&self) -> usize {
        self.resolvent.as_ref().map_or(0, IterativeResolvent::products)
    }
}

/// This rank's share of `0..len` rows of bits, starting at a multiple of 64 unless it is empty.
pub fn whole_words(len: usize, comm: &Comm) -> Range<usize> {
    let words = Layout::new(len.div_ceil(64), comm).local();
    if words.is_empty() { 0..0 } else { 64 * words.start..len.min(64 * words.end) }
}
