//! State evolution of the TAP iterations (Dudeja, Lu and Sen, arXiv:2204.04281, Theorem 2 for the memory-free one).
//!
//! All iterates have the variance σ*², so the steps say everything: Σₛₜ = σ*² − Δₛ₊₁/2 for s < t.

use super::theory::{TapTheory, gaussian_rule};

impl TapTheory {
    /// Δ₀…Δ_T of the memory-free iteration, where Δ₀ is NaN.
    pub fn memory_free_deltas(&self, iterations: usize) -> Vec<f64> {
        let g_difference =
            |tanh_difference: f64, z_difference: f64| (tanh_difference / self.one_minus_q - z_difference) / self.s();
        self.steps(iterations, 2.0 * self.sigma2, self.sigma_psi2, g_difference)
    }

    /// The same for Bolthausen's iteration, whose fields have the covariance β²·mˢ·mᵗ/N.
    pub fn bolthausen_deltas(&self, iterations: usize) -> Vec<f64> {
        let first = 2.0 * self.beta.powi(2) * (self.q - self.q.sqrt() * self.magnetization);
        self.steps(iterations, first.max(0.0), self.beta.powi(2), |tanh_difference, _| tanh_difference)
    }

    /// Δₜ₊₁ = gain·E difference(tanh(θh + Zₜ) − tanh(θh + Zₜ₋₁), Zₜ − Zₜ₋₁)².
    fn steps(&self, iterations: usize, first: f64, gain: f64, difference: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        // The half sum u and the half difference v of two iterates are independent, and
        // tanh(x + v) − tanh(x − v) = 2 sinh 2v/(cosh 2x + cosh 2v) does not cancel.
        let next = |step: f64| {
            let half_sums = gaussian_rule((self.sigma2 - step / 4.0).sqrt());
            let half_differences = gaussian_rule((step / 4.0).sqrt());
            let twice = |x: f64| (2.0 * x).clamp(-700.0, 700.0);
            let sinh_2v: Vec<f64> = half_differences.nodes.iter().map(|&v| twice(v).sinh()).collect();
            let cosh_2v: Vec<f64> = half_differences.nodes.iter().map(|&v| twice(v).cosh()).collect();
            let given = |x: f64| {
                let cosh_2x = twice(x).cosh();
                let mut mean = 0.0;
                for (((v, weight), sinh_2v), cosh_2v) in half_differences.iter().zip(&sinh_2v).zip(&cosh_2v) {
                    mean += weight * difference(2.0 * sinh_2v / (cosh_2x + cosh_2v), 2.0 * v).powi(2);
                }
                mean
            };
            gain * self.field_law.sum(|field| half_sums.sum(|u| given(field + u)))
        };
        let steps = std::iter::successors(Some(first), |&step| Some(next(step)));
        std::iter::once(f64::NAN).chain(steps).take(iterations + 1).collect()
    }

    /// Σ, row by row, from Δ₀…Δ_T.
    pub fn covariance(&self, steps: &[f64]) -> Vec<f64> {
        let entry = |s: usize, t: usize| if s == t { self.sigma2 } else { self.sigma2 - steps[s.min(t) + 1] / 2.0 };
        (0..steps.len()).flat_map(|s| (0..steps.len()).map(move |t| entry(s, t))).collect()
    }
}
