//! Matrices that are given entry by entry, and the ways to apply their resolvent.

use super::dense::DenseInstance;
use super::instance::{Instance, RowVisitor};
use super::iterative::IterativeInstance;
use super::profile::Profile;
use crate::operator::dense::{Real, SymmetricMatrix};
use crate::operator::summand::Summand;
use crate::operator::vector::Space;
use crate::parallel::{Comm, Layout};
use std::ops::Range;

/// How often J itself will be applied, which decides whether to store it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    Once,
    Often,
}

/// How M is applied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Dense,
    DenseSingle,
    /// Conjugate gradients, to this error relative to Mx.
    Iterative {
        tolerance: f64,
    },
}

/// A matrix J that can be made in several forms, all with the same entries. Methods are collective.
pub trait Explicit {
    fn dense<T: Real>(&self, comm: &Comm) -> SymmetricMatrix<T>;

    /// The best form for products with vectors.
    fn summand<'s>(&self, comm: &Comm, usage: Use) -> Box<dyn Summand + 's>
    where
        Self: 's;

    fn visit_rows(&self, space: Space, visit: RowVisitor) {
        let sites = space.sites();
        self.dense::<f64>(space.comm)
            .for_each_whole_row(space.comm, |i, row| visit(i, sites.start, &row[sites.clone()]));
    }

    fn into_instance<'a>(self, space: Space<'a>, profile: Profile, method: Method, usage: Use) -> Box<dyn Instance + 'a>
    where
        Self: Sized + 'a,
    {
        match method {
            Method::Dense => Box::new(DenseInstance::<_, f64>::new(self, space, profile, usage)),
            Method::DenseSingle => Box::new(DenseInstance::<_, f32>::new(self, space, profile, usage)),
            Method::Iterative { tolerance } => Box::new(IterativeInstance::new(self, space, profile, tolerance)),
        }
    }
}

/// This rank's share of `0..len`, starting at a multiple of 64 unless it is empty.
pub fn whole_words(len: usize, comm: &Comm) -> Range<usize> {
    let words = Layout::new(len.div_ceil(64), comm).local();
    if words.is_empty() { 0..0 } else { 64 * words.start..len.min(64 * words.end) }
}
