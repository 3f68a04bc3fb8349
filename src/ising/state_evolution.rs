//! State evolution of the TAP iterations.
//!
//! All iterates have the variance σ*², so the steps say everything: Σₛₜ = σ*² − Δₛ₊₁/2 for s < t.

use super::theory::{TapTheory, gaussian_rule};

impl TapTheory {
    /// Δ₀…Δ_T of the memory-free iteration, where Δ₀ is NaN.
    pub fn memory_free_steps(&self, iterations: usize) -> Vec<f64> {
        let g_difference =
            |tanh_difference: f64, z_difference: f64| (tanh_difference / self.complement - z_difference) / self.s();
        self.steps(iterations, 2.0 * self.sigma2, self.sigma_psi2, g_difference)
    }

    /// The same for Bolthausen's iteration, whose fields have the covariance β²·mˢ·mᵗ/N.
    pub fn bolthausen_steps(&self, iterations: usize) -> Vec<f64> {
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
            let hyperbolic = |x: f64| (2.0 * x).clamp(-700.0, 700.0);
            let along: Vec<_> = half_differences
                .iter()
                .map(|(v, weight)| (v, hyperbolic(v).sinh(), hyperbolic(v).cosh(), weight))
                .collect();
            let given = |x: f64| {
                let cosh_x = hyperbolic(x).cosh();
                along
                    .iter()
                    .map(|&(v, sinh, cosh, weight)| weight * difference(2.0 * sinh / (cosh_x + cosh), 2.0 * v).powi(2))
                    .sum::<f64>()
            };
            gain * self.fields.sum(|field| half_sums.sum(|u| given(field + u)))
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
