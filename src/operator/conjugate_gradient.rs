//! The resolvent by conjugate gradients, for a series of related right-hand sides.
//!
//! Products are bound by memory. So where J has a [`Rough`] form, that solves for the corrections, and J itself gives
//! only their residuals: iterative refinement (Higham, Accuracy and Stability of Numerical Algorithms, chapter 12).

use super::vector::{add_combination, update_all};
use super::{Failure, LinearOperator, Outcome, Rough, Sites, SymmetricOperator};
use crate::buffer::Buffer;
use crate::checkpoint::{Checkpoint, Halt, StateReader, StateWriter};
use std::cell::{Cell, RefCell};

/// Earlier solutions kept for the warm start.
pub const REMEMBERED: usize = 16;
const MAX_STEPS: usize = 20_000;
/// Over so many steps, the residual that the recursion updates can drift from the true one.
const DRIFT_STEPS: usize = 100;
/// A true residual up to this share of ‖b‖ is put down to rounding, whatever the tolerance.
const ROUNDING: f64 = 1e-8;
/// A rough solve aims at a residual of so many times the error of its products.
const ROUGH_GOAL: f64 = 3.0;
/// Refinement is given up when a correction leaves more than this share of the residual.
const LEAST_GAIN: f64 = 0.02;

/// Its part of a checkpoint, and the lists in that.
const SOLVER: &str = "solver's products";
const WITHOUT_ROUGH: &str = "solver's refusal of rough products";
const IMAGES: &str = "solver's images";
const SOLUTIONS: &str = "solver's solutions";

/// (λ − J)⁻¹, on the shares of J's sites. Solves are collective. Each starts from the best
/// combination of earlier ones, so a converging iteration pays only for what is new in its vector.
pub struct IterativeResolvent<'a> {
    matrix: &'a dyn SymmetricOperator,
    lambda: f64,
    tolerance: f64,
    warm_start: RefCell<WarmStart>,
    /// Whether refinement has failed, as it does if λ is close to the spectrum or a row has outliers.
    is_rough_useless: Cell<bool>,
    /// The products with J so far, rough ones included.
    pub products: Cell<usize>,
}

impl<'a> IterativeResolvent<'a> {
    /// A solve brings the residual down to `tolerance`·‖b‖.
    pub fn new(matrix: &'a dyn SymmetricOperator, lambda: f64, tolerance: f64) -> Self {
        Self {
            matrix,
            lambda,
            tolerance,
            warm_start: RefCell::default(),
            is_rough_useless: Cell::new(false),
            products: Cell::new(0),
        }
    }

    /// Puts what it has learnt into a checkpoint.
    pub fn save(&self, state: &mut StateWriter) {
        let (sites, warm_start) = (self.matrix.sites(), self.warm_start.borrow());
        state.value(SOLVER, &self.products.get());
        state.value(WITHOUT_ROUGH, &self.is_rough_useless.get());
        sites.save(state, IMAGES, &warm_start.images);
        sites.save(state, SOLUTIONS, &warm_start.solutions);
    }

    /// Takes up what it had learnt in an earlier launch. Collective.
    pub fn restore(&self, checkpoint: Checkpoint) -> Result<(), Halt> {
        let sites = self.matrix.sites();
        let read = |state: &StateReader| {
            self.products.set(state.value(SOLVER)?);
            // A checkpoint need not say.
            self.is_rough_useless.set(state.value(WITHOUT_ROUGH).unwrap_or(false));
            let (images, solutions) = (sites.restore(state, IMAGES)?, sites.restore(state, SOLUTIONS)?);
            self.warm_start.replace(WarmStart { images, solutions });
            Ok(())
        };
        checkpoint.restore(SOLVER, read).map(drop)
    }

    /// Becomes as new, for right-hand sides that have nothing to do with the earlier ones.
    pub fn forget(&self) {
        self.warm_start.take();
        self.products.take();
        self.is_rough_useless.take();
    }

    /// y ← (λ − J)⁻¹b.
    pub fn solve(&self, b: &[f64], y: &mut [f64]) -> Outcome<()> {
        let sites = self.matrix.sites();
        let mut warm_start = self.warm_start.borrow_mut();
        let (mut new_part, mut correction) = (Buffer::copy_of(b), sites.zeros());
        y.fill(0.0);
        warm_start.remove_known(sites, &mut new_part, y);
        let goal = self.tolerance.powi(2) * sites.dot(b, b);
        let refined = self.refine(&new_part, &mut correction, goal)?;
        let residual = refined.map_or_else(|| self.solve_exactly(&new_part, &mut correction, goal), Ok)?;
        update_all(y, &correction, |minus_known, correction| correction - minus_known);
        if warm_start.images.len() == REMEMBERED {
            *warm_start = WarmStart::default();
            new_part.copy_from_slice(b);
            correction.copy_from_slice(y);
        }
        update_all(&mut new_part, &residual, |b, residual| b - residual);
        warm_start.remember(sites, new_part, correction);
        Ok(())
    }

    /// Adds rough corrections to y = 0, until ‖residual‖² ≤ `goal`. Returns the true residual, or `None` if J has
    /// no rough form that gets there.
    fn refine(&self, b: &[f64], y: &mut [f64], goal: f64) -> Outcome<Option<Buffer>> {
        let Some(Rough { matrix, error }) = self.matrix.rough().filter(|_| !self.is_rough_useless.get()) else {
            return Ok(None);
        };
        let sites = self.matrix.sites();
        let (mut residual, mut size, mut correction) = (Buffer::copy_of(b), sites.dot(b, b), sites.zeros());
        loop {
            if size <= goal {
                return Ok(Some(residual));
            }
            // Somewhat below the goal, since the true residual will be a little larger.
            let rough_goal = (goal / 2.0).max((ROUGH_GOAL * error).powi(2) * size);
            if self.iterate(matrix, &residual, &mut correction, rough_goal).is_err() {
                break;
            }
            update_all(y, &correction, |y, correction| y + correction);
            residual = self.residual(b, y)?;
            let before = std::mem::replace(&mut size, sites.dot(&residual, &residual));
            let has_gained = size <= goal.max(LEAST_GAIN.powi(2) * before);
            if !has_gained {
                break;
            }
        }
        self.is_rough_useless.set(true);
        Ok(None)
    }

    /// Conjugate gradients with J itself. Returns the residual. After many steps that is the true one, which must be
    /// within a factor of ten of the goal.
    fn solve_exactly(&self, b: &[f64], y: &mut [f64], goal: f64) -> Outcome<Buffer> {
        let (sites, before) = (self.matrix.sites(), self.products.get());
        let residual = self.iterate(self.matrix, b, y, goal)?;
        if self.products.get() - before <= DRIFT_STEPS {
            return Ok(residual);
        }
        let residual = self.residual(b, y)?;
        if sites.dot(&residual, &residual) <= (100.0 * goal).max(ROUNDING.powi(2) * sites.dot(b, b)) {
            return Ok(residual);
        }
        Err(self.ill_conditioned("lost their accuracy to rounding"))
    }

    /// Sets y by plain conjugate gradients with this form of J, until ‖residual‖² ≤ `goal`. Returns the residual.
    fn iterate(&self, matrix: &dyn SymmetricOperator, b: &[f64], y: &mut [f64], goal: f64) -> Outcome<Buffer> {
        let (sites, lambda) = (matrix.sites(), self.lambda);
        y.fill(0.0);
        let (mut residual, mut direction, mut image) = (Buffer::copy_of(b), Buffer::copy_of(b), sites.zeros());
        let mut size = sites.dot(b, b);
        for _ in 0..MAX_STEPS {
            if !size.is_finite() {
                return Err(Failure("the resolvent was applied to a vector that is not finite".into()));
            }
            if size <= goal {
                return Ok(residual);
            }
            matrix.apply(&direction, &mut image)?;
            self.products.update(|products| products + 1);
            update_all(&mut image, &direction, move |product, x| lambda * x - product);
            let curvature = sites.dot(&direction, &image);
            if curvature <= 0.0 {
                return Err(Failure::inside_spectrum(lambda));
            }
            let step = size / curvature;
            update_all(y, &direction, move |y, x| y + step * x);
            update_all(&mut residual, &image, move |residual, x| residual - step * x);
            let before = std::mem::replace(&mut size, sites.dot(&residual, &residual));
            update_all(&mut direction, &residual, move |direction, residual| residual + size / before * direction);
        }
        Err(self.ill_conditioned(&format!("took over {MAX_STEPS} steps")))
    }

    /// b − (λ − J)y.
    fn residual(&self, b: &[f64], y: &[f64]) -> Outcome<Buffer> {
        let (sites, lambda) = (self.matrix.sites(), self.lambda);
        let mut residual = sites.zeros();
        self.matrix.apply(y, &mut residual)?;
        self.products.update(|products| products + 1);
        update_all(&mut residual, y, move |product, y| product - lambda * y);
        update_all(&mut residual, b, |minus_image, b| b + minus_image);
        Ok(residual)
    }

    fn ill_conditioned(&self, symptom: &str) -> Failure {
        Failure(format!(
            "conjugate gradients {symptom}: λ = {} is too close to the spectrum for its width; try --resolvent dense",
            self.lambda
        ))
    }
}

/// Earlier solutions, combined so that their images under λ − J are orthonormal.
#[derive(Default)]
struct WarmStart {
    images: Vec<Buffer>,
    solutions: Vec<Buffer>,
}

impl WarmStart {
    /// Projects the known images out of `image`, and takes their solutions from `solution`.
    fn remove_known(&self, sites: Sites, image: &mut [f64], solution: &mut [f64]) {
        let opposite: Vec<f64> = sites.dots(&self.images, image).iter().map(|c| -c).collect();
        add_combination(image, &opposite, &self.images);
        add_combination(solution, &opposite, &self.solutions);
    }

    fn remember(&mut self, sites: Sites, mut image: Buffer, mut solution: Buffer) {
        self.remove_known(sites, &mut image, &mut solution);
        let norm = sites.dot(&image, &image).sqrt();
        if norm > 0.0 {
            image.iter_mut().chain(solution.iter_mut()).for_each(|x| *x /= norm);
            self.images.push(image);
            self.solutions.push(solution);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::{assert_near, test_vector};
    use crate::operator::{Accuracy, SumOverRanks};
    use crate::parallel::Comm;

    #[test]
    fn solves_warm_starts_and_detects_an_eigenvalue_above_lambda() {
        let comm = Comm::solo();
        let eigenvalue = |k: usize| k as f64 / 150.0;
        let product = |x: &[f64], y: &mut [f64]| (0..300).for_each(|k| y[k] = eigenvalue(k) * x[k]);
        let matrix = SumOverRanks::new(Sites::new(300, &comm), product);
        let (solver, mut y) = (IterativeResolvent::new(&matrix, 2.5, 1e-12), [0.0; 300]);
        let mut counts = Vec::new();
        for t in 0..2 * REMEMBERED as i32 {
            let noise = test_vector(300, t as u64);
            let b: Vec<f64> = noise.iter().map(|x| 1.0 + 0.5f64.powi(t) * x).collect();
            solver.solve(&b, &mut y).unwrap();
            counts.push(solver.products.get() - counts.iter().sum::<usize>());
            let exact: Vec<f64> = (0..300).map(|k| b[k] / (2.5 - eigenvalue(k))).collect();
            assert_near(&y, &exact, 1e-12 * 25.0 / 0.5);
        }
        assert!(2 * counts[counts.len() - 1] < counts[0], "{counts:?}");
        let inside = IterativeResolvent::new(&matrix, 1.99, 1e-10);
        assert_eq!(inside.solve(&[1.0; 300], &mut y), Err(Failure::inside_spectrum(1.99)));
    }

    #[test]
    fn a_rough_form_saves_exact_products_and_a_bad_one_changes_nothing() {
        let (comm, exact_products, b) = (Comm::solo(), Cell::new(0), test_vector(1200, 1));
        let eigenvalue = |k: usize| k as f64 / 600.0;
        let solve = |fault: f64| {
            let product = |accuracy: Accuracy, x: &[f64], y: &mut [f64]| {
                exact_products.update(|count| count + usize::from(accuracy == Accuracy::Exact));
                let shift = if accuracy == Accuracy::Exact { 0.0 } else { fault };
                (0..1200).for_each(|k| y[k] = (eigenvalue(k) + shift) * x[k]);
            };
            let (matrix, mut y) = (SumOverRanks::with_rough_form(Sites::new(1200, &comm), 4e-5, product), [0.0; 1200]);
            IterativeResolvent::new(&matrix, 2.5, 1e-12).solve(&b, &mut y).unwrap();
            assert_near(&y, &(0..1200).map(|k| b[k] / (2.5 - eigenvalue(k))).collect::<Vec<_>>(), 1e-12 * 40.0 / 0.5);
            exact_products.take()
        };
        assert!(solve(4e-5) <= 4);
        // The last two make it indefinite, and NaN.
        assert!([0.1, 1.0, f64::NAN].into_iter().all(|fault| solve(fault) > 20));
    }

    #[test]
    fn a_long_solve_is_checked_against_its_true_residual() {
        // The eigenvectors are not the axes, so rounding in a product reaches the top one.
        let comm = Comm::solo();
        let ring = |x: &[f64], y: &mut [f64]| (0..400).for_each(|k| y[k] = x[(k + 1) % 400] + x[(k + 399) % 400]);
        let matrix = SumOverRanks::new(Sites::new(400, &comm), ring);
        let solve =
            |gap: f64| IterativeResolvent::new(&matrix, 2.0 + gap, 1e-10).solve(&test_vector(400, 1), &mut [0.0; 400]);
        assert_eq!(solve(1e-4), Ok(()));
        assert!(solve(1e-13).unwrap_err().0.contains("lost their accuracy"));
    }
}
