//! How far the variance of zᵗ strays from its limit in one sample.
//!
//! Let aₜ²/N be the variance of ln(‖zᵗ‖²/N), and g the function f̌ₜ₊₁ scaled to E g(U)² = 1 for a standard normal U.
//! To first order in 1/√N,
//!
//! ```text
//! aₜ₊₁² = γ² aₜ² + (E g⁴ − 1 − 2γ²) + 2,    γ = d ln σₜ₊₁²/d ln σₜ² = ½ E[g²(U² − 1)]
//! ```
//!
//! The first term carries the earlier error along. The second is the variance of g² at a fixed ‖zᵗ‖, and the
//! third is that of the quadratic form of M² for the semicircle law.

use super::Start;
use super::piecewise::{NormalisedFunction, normal_rule};

/// The variance of U², and twice that of x² under the semicircle law.
const VARIANCE_OF_SQUARE: f64 = 2.0;

/// a₀ … a_T, given f̌₁ … f̌_T. It is NaN where the iterates have vanished.
pub fn relative_fluctuations(start: Start, functions: &[NormalisedFunction]) -> Vec<f64> {
    let mut square = if matches!(start, Start::Gaussian(_)) { VARIANCE_OF_SQUARE } else { 0.0 };
    let mut fluctuations = vec![square.sqrt()];
    for function in functions {
        square = if function.norm > 0.0 { after(function, square) } else { f64::NAN };
        fluctuations.push(square.sqrt());
    }
    fluctuations
}

/// aₜ₊₁² from aₜ².
fn after(function: &NormalisedFunction, square: f64) -> f64 {
    let rule = normal_rule(&function.cuts);
    let (mut scratch, mut g) = (vec![0.0; rule.nodes.len()], vec![0.0; rule.nodes.len()]);
    function.evaluate(&rule.nodes, &mut scratch, &mut g);
    let mean = |f: fn(f64, f64) -> f64| rule.iter().zip(&g).map(|((u, weight), &g)| weight * f(u, g)).sum::<f64>();
    let gain = mean(|u, g| g * g * (u * u - 1.0) / 2.0);
    let kurtosis = mean(|_, g| g.powi(4));
    gain * gain * square + (kurtosis - 1.0 - 2.0 * gain * gain) + VARIANCE_OF_SQUARE
}
