//! The standard normal density φ and distribution function Φ, with full relative accuracy in the far tails.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

/// ln √(2π).
pub const LN_SQRT_TAU: f64 = 0.918_938_533_204_672_8;
/// Below this, Laplace's continued fraction converges to rounding error in `DEPTH` terms.
const FAR_TAIL: f64 = -8.0;
const DEPTH: u32 = 20;

/// φ(x).
pub fn density(x: f64) -> f64 {
    (-x * x / 2.0).exp() / TAU.sqrt()
}

/// Φ(x).
pub fn cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

/// ln Φ(x).
pub fn ln_cdf(x: f64) -> f64 {
    if x < FAR_TAIL {
        -0.5 * x * x - LN_SQRT_TAU - (tail_excess(-x) - x).ln()
    } else if x > 0.0 {
        (-cdf(-x)).ln_1p()
    } else {
        cdf(x).ln()
    }
}

/// The slope of ln Φ, h = φ(x)/Φ(x), and its curvature with the sign turned, h(h + x) ∈ (0, 1).
pub fn ln_cdf_derivatives(x: f64) -> (f64, f64) {
    if x < FAR_TAIL {
        let excess = tail_excess(-x);
        return (excess - x, (excess - x) * excess);
    }
    let slope = density(x) / cdf(x);
    (slope, slope * (slope + x))
}

/// N(x, 1), given that it is positive.
pub struct PositivePart {
    /// ln Φ(x) + x²/2.
    pub ln_scaled_mass: f64,
    pub mean: f64,
    pub variance: f64,
}

impl PositivePart {
    pub fn of(x: f64) -> Self {
        if x >= FAR_TAIL {
            let (slope, curvature) = ln_cdf_derivatives(x);
            return Self { ln_scaled_mass: ln_cdf(x) + 0.5 * x * x, mean: x + slope, variance: 1.0 - curvature };
        }
        let (mean, rest) = (tail_excess(-x), continued_fraction(-x, 2));
        Self { ln_scaled_mass: -LN_SQRT_TAU - (mean - x).ln(), mean, variance: mean * (rest - mean) }
    }
}

/// The x with ln Φ(x) = `ln_probability` < 0. Newton's method cannot fail, since ln Φ is concave.
pub fn quantile_of_ln(ln_probability: f64) -> f64 {
    let mut x = -(-2.0 * ln_probability).sqrt();
    loop {
        let step = (ln_probability - ln_cdf(x)) / ln_cdf_derivatives(x).0;
        x += step;
        if step.abs() < 1e-8 || step.is_nan() {
            return x;
        }
    }
}

/// φ(t)/Φ(−t) − t = 1/(t + 2/(t + 3/(t + …))), which a subtraction would lose for a large t.
fn tail_excess(t: f64) -> f64 {
    continued_fraction(t, 1)
}

/// That fraction from its term `first` on.
fn continued_fraction(t: f64, first: u32) -> f64 {
    (first..=DEPTH).rev().fold(0.0, |rest, k| f64::from(k) / (t + rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_continued_fraction_meets_the_error_function() {
        for x in [-8.001, -12.0, -30.0] {
            assert!((ln_cdf(x) / cdf(x).ln() - 1.0).abs() < 1e-15);
            assert!((ln_cdf_derivatives(x).0 * cdf(x) / density(x) - 1.0).abs() < 4.0 * x * x * f64::EPSILON);
        }
    }

    #[test]
    fn derivatives_hold_where_the_density_underflows() {
        for x in [-1e6, -50.0, -8.0, -1.0, 0.0, 3.0, 20.0] {
            let step = 1e-6 * f64::max(1.0, -x);
            let (slope, curvature) = ln_cdf_derivatives(x);
            let difference = |f: fn(f64) -> f64| (f(x + step) - f(x - step)) / (2.0 * step);
            assert!((difference(ln_cdf) / slope - 1.0).abs() < 1e-8, "slope at {x}");
            assert!((difference(|x| -ln_cdf_derivatives(x).0) / curvature - 1.0).abs() < 1e-8, "curvature at {x}");
        }
    }
}
