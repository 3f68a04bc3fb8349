//! State evolution of the TAP iterations (Dudeja, Lu and Sen, arXiv:2204.04281, Theorem 2 for the memory-free one).
//!
//! All iterates have the variance σ*², so the steps say everything: Σₛₜ = σ*² − Δₛ₊₁/2 for s < t.

use super::cavity_field::{gaussian_rule, weakest};
use super::theory::TapTheory;
use crate::error::Result;
use crate::parallel::CheckStop;
use crate::progress::Progress;

/// Below this q, tanh(θh + z) − (1 − q)z keeps more digits through the cubic term of tanh than as it stands.
const WEAK_OVERLAP: f64 = 1e-8;

/// The total fields x + v and x − v of a spin at two steps, with the difference of their tanh.
#[derive(Clone, Copy)]
struct FieldPair {
    x: f64,
    v: f64,
    tanh_difference: f64,
}

impl TapTheory {
    /// Δ₀…Δ_T of the memory-free iteration, where Δ₀ is NaN.
    pub fn memory_free_deltas(&self, iterations: usize, check_stop: CheckStop) -> Result<Vec<f64>> {
        let Self { q, one_minus_q, .. } = *self;
        // The differences are those of s·g.
        let (first, gain) = (2.0 * self.sigma2, self.sigma_psi2 / self.s().powi(2));
        if q < WEAK_OVERLAP {
            return self.steps(iterations, first, gain, check_stop, |FieldPair { x, v, .. }| {
                2.0 * v * (q - x * x - v * v / 3.0)
            });
        }
        self.steps(iterations, first, gain, check_stop, |pair| pair.tanh_difference / one_minus_q - 2.0 * pair.v)
    }

    /// The same for Bolthausen's iteration, whose fields have the covariance β²·mˢ·mᵗ/N.
    pub fn bolthausen_deltas(&self, iterations: usize, check_stop: CheckStop) -> Result<Vec<f64>> {
        let first = 2.0 * self.beta.powi(2) * (self.q - self.q.sqrt() * self.magnetization);
        self.steps(iterations, first.max(0.0), self.beta.powi(2), check_stop, |pair| pair.tanh_difference)
    }

    /// Δₜ₊₁ = gain·E difference(θh + Zₜ, θh + Zₜ₋₁)².
    fn steps(
        &self,
        iterations: usize,
        first: f64,
        gain: f64,
        check_stop: CheckStop,
        difference: impl Fn(FieldPair) -> f64,
    ) -> Result<Vec<f64>> {
        let mut progress = Progress::new("state evolution", iterations);
        let mut steps = vec![f64::NAN, first];
        for t in 1..iterations {
            progress.reach(t);
            // Steps that have died out or levelled off stay as they are.
            let has_ended = steps[t] == 0.0 || steps[t] == steps[t - 1];
            steps.push(if has_ended {
                steps[t]
            } else {
                gain * self.mean_square(steps[t], check_stop, &difference)?
            });
        }
        Ok(steps)
    }

    /// E difference², for two iterates that are the `step` Δ apart.
    fn mean_square(&self, step: f64, check_stop: CheckStop, difference: impl Fn(FieldPair) -> f64) -> Result<f64> {
        // The half sum u and the half difference v of two iterates are independent, and
        // tanh(x + v) − tanh(x − v) = 2 sinh 2v/(cosh 2x + cosh 2v) does not cancel.
        let half_sums = gaussian_rule((self.sigma2 - step / 4.0).sqrt(), weakest(&self.field_law));
        let half_differences = gaussian_rule((step / 4.0).sqrt(), weakest(&self.field_law));
        let twice = |x: f64| (2.0 * x).clamp(-700.0, 700.0);
        let sinh_2v: Vec<f64> = half_differences.nodes.iter().map(|&v| twice(v).sinh()).collect();
        let cosh_2v: Vec<f64> = half_differences.nodes.iter().map(|&v| twice(v).cosh()).collect();
        let given = |x: f64| {
            let cosh_2x = twice(x).cosh();
            let mut mean = 0.0;
            for (((v, weight), sinh_2v), cosh_2v) in half_differences.iter().zip(&sinh_2v).zip(&cosh_2v) {
                mean += weight
                    * difference(FieldPair { x, v, tanh_difference: 2.0 * sinh_2v / (cosh_2x + cosh_2v) }).powi(2);
            }
            mean
        };
        let terms = self.field_law.iter();
        terms.map(|(field, weight)| check_stop().map(|()| weight * half_sums.sum(|u| given(field + u)))).sum()
    }

    /// Σ, row by row, from Δ₀…Δ_T.
    pub fn covariance(&self, steps: &[f64]) -> Vec<f64> {
        let entry = |s: usize, t: usize| if s == t { self.sigma2 } else { self.sigma2 - steps[s.min(t) + 1] / 2.0 };
        (0..steps.len()).flat_map(|s| (0..steps.len()).map(move |t| entry(s, t))).collect()
    }
}
