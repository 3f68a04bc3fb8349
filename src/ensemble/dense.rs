//! M as a stored matrix.

use super::explicit::{Explicit, Use};
use super::instance::{Instance, RowVisitor, SquareVisitor};
use super::profile::Profile;
use crate::operator::dense::{Real, SymmetricMatrix};
use crate::operator::lanczos::extreme_eigenvalues;
use crate::operator::summand::Summand;
use crate::operator::vector::Space;
use crate::operator::{Failure, Outcome};

pub struct DenseInstance<'a, E, T> {
    source: E,
    space: Space<'a>,
    profile: Profile,
    /// J at first, and M in its place after `centre`.
    matrix: SymmetricMatrix<T>,
    coupling: Box<dyn Summand + 'a>,
    centring_error: f64,
}

impl<'a, E: Explicit + 'a, T: Real> DenseInstance<'a, E, T> {
    /// Collective.
    pub fn new(source: E, space: Space<'a>, profile: Profile, usage: Use) -> Self {
        let (matrix, coupling) = (source.dense(space.comm), source.summand(space.comm, usage));
        Self { source, space, profile, matrix, coupling, centring_error: f64::NAN }
    }
}

impl<E: Explicit, T: Real> Instance for DenseInstance<'_, E, T> {
    fn couple(&mut self, x: &mut [f64]) {
        self.coupling.multiply(self.space, x);
    }

    fn centre(&mut self) -> Outcome<()> {
        let (comm, origin) = (self.space.comm, self.profile.origin);
        self.matrix.add_to_diagonal(-origin);
        if let Some(lambda) = self.profile.lambda
            && !self.matrix.make_resolvent_excess(comm, lambda - origin)
        {
            return Err(Failure::inside_spectrum(lambda));
        }
        let mean_excess = self.matrix.mean_diagonal(comm);
        self.matrix.add_to_diagonal(-mean_excess);
        self.centring_error = mean_excess - self.profile.mean_excess;
        Ok(())
    }

    fn apply(&mut self, x: &mut [f64]) -> Outcome<()> {
        self.matrix.multiply(self.space, x);
        Ok(())
    }

    fn centring_error(&self) -> f64 {
        self.centring_error
    }

    fn operator_norm(&mut self) -> f64 {
        let (lowest, highest) = extreme_eigenvalues(self.space, &self.matrix);
        highest.max(-lowest)
    }

    fn visit_rough_square(&mut self, visit: SquareVisitor) -> bool {
        let unit = if self.profile.variance > 0.0 { self.profile.variance } else { 1.0 };
        let square = self.matrix.scaled_square(self.space.comm, unit.sqrt().recip());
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

    fn visit_rows(&mut self, space: Space, visit: RowVisitor) {
        self.source.visit_rows(space, visit);
    }
}
