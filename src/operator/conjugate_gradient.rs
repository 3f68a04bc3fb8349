//! Conjugate gradients for a series of related right-hand sides.

use super::buffer::Buffer;
use super::vector::{Space, add_combination, update_all};
use super::{Failure, Outcome};

/// Earlier solutions kept for the warm start.
pub const REMEMBERED: usize = 16;
const MAX_STEPS: usize = 20_000;

/// Solves (λ − J)y = b. It starts from the best combination of earlier solutions, so a converging
/// iteration pays only for what is new in each b.
pub struct ShiftedSolver<'a> {
    space: Space<'a>,
    lambda: f64,
    tolerance: f64,
    /// Orthonormal vectors (λ − J)·solutionsₖ.
    images: Vec<Buffer>,
    solutions: Vec<Buffer>,
    products: usize,
}

impl<'a> ShiftedSolver<'a> {
    /// A solve brings the residual down to `tolerance`·‖b‖.
    pub fn new(space: Space<'a>, lambda: f64, tolerance: f64) -> Self {
        Self { space, lambda, tolerance, images: Vec::new(), solutions: Vec::new(), products: 0 }
    }

    /// The products with J so far.
    pub fn products(&self) -> usize {
        self.products
    }

    /// `product` applies J. Collective.
    pub fn solve(&mut self, product: impl Fn(&[f64], &mut [f64]), b: &[f64], y: &mut [f64]) -> Outcome<()> {
        let goal = self.tolerance.powi(2) * self.space.dot(b, b);
        let (mut new_part, mut correction) = (self.space.zeros(), self.space.zeros());
        new_part.copy_from_slice(b);
        y.fill(0.0);
        self.remove_known(&mut new_part, y);
        let residual = self.iterate(product, &new_part, &mut correction, goal)?;
        update_all(y, &correction, |minus_known, correction| correction - minus_known);
        if self.images.len() == REMEMBERED {
            self.images.clear();
            self.solutions.clear();
            new_part.copy_from_slice(b);
            correction.copy_from_slice(y);
        }
        update_all(&mut new_part, &residual, |b, residual| b - residual);
        self.remember(new_part, correction);
        Ok(())
    }

    /// Projects the known images out of `image`, and takes their solutions from `solution`.
    fn remove_known(&self, image: &mut [f64], solution: &mut [f64]) {
        let opposite: Vec<f64> = self.space.dots(&self.images, image).iter().map(|c| -c).collect();
        add_combination(image, &opposite, &self.images);
        add_combination(solution, &opposite, &self.solutions);
    }

    fn remember(&mut self, mut image: Buffer, mut solution: Buffer) {
        self.remove_known(&mut image, &mut solution);
        let norm = self.space.dot(&image, &image).sqrt();
        if norm > 0.0 {
            image.iter_mut().chain(solution.iter_mut()).for_each(|x| *x /= norm);
            self.images.push(image);
            self.solutions.push(solution);
        }
    }

    /// Plain conjugate gradients from y = 0, until ‖residual‖² ≤ `goal`. Returns the residual.
    fn iterate(
        &mut self,
        product: impl Fn(&[f64], &mut [f64]),
        b: &[f64],
        y: &mut [f64],
        goal: f64,
    ) -> Outcome<Buffer> {
        let (space, lambda) = (self.space, self.lambda);
        let [mut residual, mut direction, mut image]: [Buffer; 3] = std::array::from_fn(|_| space.zeros());
        residual.copy_from_slice(b);
        direction.copy_from_slice(b);
        let mut size = space.dot(b, b);
        for _ in 0..MAX_STEPS {
            if !size.is_finite() {
                return Err(Failure("the resolvent was applied to a vector that is not finite".into()));
            }
            if size <= goal {
                return Ok(residual);
            }
            product(&direction, &mut image);
            self.products += 1;
            update_all(&mut image, &direction, move |product, x| lambda * x - product);
            let curvature = space.dot(&direction, &image);
            if curvature <= 0.0 {
                return Err(Failure::inside_spectrum(lambda));
            }
            let step = size / curvature;
            update_all(y, &direction, move |y, x| y + step * x);
            update_all(&mut residual, &image, move |residual, x| residual - step * x);
            let before = std::mem::replace(&mut size, space.dot(&residual, &residual));
            update_all(&mut direction, &residual, move |direction, residual| residual + size / before * direction);
        }
        Err(Failure(format!(
            "conjugate gradients took over {MAX_STEPS} steps: λ = {lambda} is too close to the spectrum"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::{assert_near, test_vector};
    use crate::parallel::Comm;

    #[test]
    fn solves_warm_starts_and_detects_an_eigenvalue_above_lambda() {
        let comm = Comm::solo();
        let eigenvalue = |k: usize| k as f64 / 150.0;
        let product = |x: &[f64], y: &mut [f64]| {
            (0..300).for_each(|k| y[k] = eigenvalue(k) * x[k]);
        };
        let (mut solver, mut y) = (ShiftedSolver::new(Space::new(300, &comm), 2.5, 1e-12), [0.0; 300]);
        let mut counts = Vec::new();
        for t in 0..2 * REMEMBERED as i32 {
            let noise = test_vector(300, t as u64);
            let b: Vec<f64> = noise.iter().map(|x| 1.0 + 0.5f64.powi(t) * x).collect();
            solver.solve(product, &b, &mut y).unwrap();
            counts.push(solver.products() - counts.iter().sum::<usize>());
            let exact: Vec<f64> = (0..300).map(|k| b[k] / (2.5 - eigenvalue(k))).collect();
            assert_near(&y, &exact, 1e-12 * 25.0 / 0.5);
        }
        assert!(2 * counts[counts.len() - 1] < counts[0], "{counts:?}");
        let mut inside = ShiftedSolver::new(Space::new(300, &comm), 1.99, 1e-10);
        assert_eq!(inside.solve(product, &[1.0; 300], &mut y), Err(Failure::inside_spectrum(1.99)));
    }
}
