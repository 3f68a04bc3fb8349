//! Student's t distribution: from a probability to t, and from t to the equally rare normal deviate.

use super::roots::root_between;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

/// P(|T| < √ν tan θ) for ν degrees of freedom. The angle θ has a density proportional to cos^(ν−1) θ.
fn central_probability(angle: f64, degrees_of_freedom: usize) -> f64 {
    let (sin, cos) = angle.sin_cos();
    let odd = degrees_of_freedom % 2 == 1;
    let mut sum = if odd { FRAC_2_PI * angle } else { 0.0 };
    let mut term = if odd { FRAC_2_PI * sin * cos } else { sin };
    for power in (degrees_of_freedom % 2..degrees_of_freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    sum
}

/// The t with P(|T| < t) = `probability`, to rounding error. It takes time proportional to the degrees of freedom.
pub fn two_sided_quantile(probability: f64, degrees_of_freedom: usize) -> f64 {
    let excess = |angle| central_probability(angle, degrees_of_freedom) - probability;
    let angle = root_between(excess, 0.0, FRAC_PI_2).expect("the probability lies between 0 and 1");
    (degrees_of_freedom as f64).sqrt() * angle.tan()
}

/// The normal deviate that is as rare as |t|, by Bailey's approximation, which keeps its digits far out in the tail.
pub fn normal_score(t: f64, degrees_of_freedom: f64) -> f64 {
    let logarithm = (t * t / (degrees_of_freedom + 1.0 / 12.0)).ln_1p();
    let factor = (8.0 * degrees_of_freedom + 1.0) / (8.0 * degrees_of_freedom + 9.0);
    factor * ((degrees_of_freedom + 19.0 / 12.0) * logarithm).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::normal;

    #[test]
    fn quantiles_and_scores_match_the_tables() {
        for (degrees, t) in [(1, 12.706), (2, 4.303), (5, 2.571), (30, 2.042)] {
            assert!((two_sided_quantile(0.95, degrees) - t).abs() < 1e-3, "{degrees}");
        }
        // The two-sided 99.9% points. That of the normal law is 3.2905.
        for (degrees, t) in [(3, 12.924), (10, 4.587), (100, 3.390)] {
            assert!((two_sided_quantile(0.999, degrees) - t).abs() < 1e-3, "{degrees}");
            assert!((normal_score(t, degrees as f64) - 3.2905).abs() < 0.05, "{degrees}");
        }
    }

    #[test]
    fn the_approximate_score_undoes_the_exact_quantile() {
        for degrees in [7, 8, 30, 1000] {
            for deviate in [0.5, 2.0, 4.0] {
                let t = two_sided_quantile(1.0 - 2.0 * normal::cdf(-deviate), degrees);
                assert!((normal_score(t, degrees as f64) / deviate - 1.0).abs() < 0.004, "{deviate} with {degrees}");
            }
        }
    }
}
