//! M applied by solving with J, which is never factored. It is centred by the law, not by its trace.

use super::explicit::{Explicit, Use};
use super::instance::{Instance, RowVisitor};
use super::profile::Profile;
use crate::operator::Outcome;
use crate::operator::conjugate_gradient::ShiftedSolver;
use crate::operator::lanczos::extreme_eigenvalues;
use crate::operator::summand::Summand;
use crate::operator::vector::{Space, update_all};

pub struct IterativeInstance<'a, E> {
    source: E,
    space: Space<'a>,
    profile: Profile,
    coupling: Box<dyn Summand + 'a>,
    solver: Option<ShiftedSolver<'a>>,
}

impl<'a, E: Explicit + 'a> IterativeInstance<'a, E> {
    /// Collective.
    pub fn new(source: E, space: Space<'a>, profile: Profile, tolerance: f64) -> Self {
        // A residual r leaves an error of about G‖r‖, and ‖Mx‖ is about σ_ψ‖x‖.
        let tolerance = (tolerance * profile.variance.sqrt() / profile.mean).max(f64::EPSILON);
        let solver = profile.lambda.map(|lambda| ShiftedSolver::new(space, lambda, tolerance));
        Self { coupling: source.summand(space.comm, Use::Often), source, space, profile, solver }
    }
}

impl<E: Explicit> Instance for IterativeInstance<'_, E> {
    fn couple(&mut self, x: &mut [f64]) {
        self.coupling.multiply(self.space, x);
    }

    fn apply(&mut self, x: &mut [f64]) -> Outcome<()> {
        let (mut image, mean) = (self.space.zeros(), self.profile.mean);
        match &mut self.solver {
            Some(solver) => solver.solve(|x, y| self.coupling.product(self.space, x, y), x, &mut image)?,
            None => self.coupling.product(self.space, x, &mut image),
        }
        update_all(x, &image, move |x, image| image - mean * x);
        Ok(())
    }

    fn centring_error(&self) -> f64 {
        0.0
    }

    fn solver_products(&self) -> Option<usize> {
        self.solver.as_ref().map(ShiftedSolver::products)
    }

    fn operator_norm(&mut self) -> f64 {
        let (lowest, highest) = extreme_eigenvalues(self.space, &*self.coupling);
        let centred = |x: f64| (self.profile.excess(x) - self.profile.mean_excess).abs();
        centred(lowest).max(centred(highest))
    }

    fn visit_rows(&mut self, space: Space, visit: RowVisitor) {
        self.source.visit_rows(space, visit);
    }
}
