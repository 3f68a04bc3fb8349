//! The averages that test the predictions of `tap`, `amp` and `local-law`.

use super::iterates::{IterationSettings, step};
use super::quantities::*;
use crate::error::Result;
use crate::local_law::LARGEST_RATIO;
use crate::memory_free::statistics::DEGREES;
use crate::numeric::statistics::SCORE_LIMIT;
use crate::quantity::{Quantity, Record};
use crate::runner::verdict::ZTest;
use crate::runner::{Allowance, Comparison, Evidence};

/// The statistics of the iterates are biased by a few times 1/N, as every step adds its share.
const BIAS_FACTOR: f64 = 5.0;
/// The Hermite means that test the Gaussian law. That of degree 2 is the variance.
const TESTED_DEGREES: [usize; 3] = [1, 3, 4];
/// Beyond this share of the variance, fluctuations are no longer Gaussian, and one sample says little of the limit.
const LARGEST_FLUCTUATION: f64 = 0.1;

/// The deviations of the local law fall as powers of N.
pub fn power_laws() -> Vec<Quantity> {
    let falling = [&RESOLVENT_DEVIATION, &SQUARE_DEVIATION, &MAX_ENTRY, &GRAM_OFF_DIAGONAL, &GRAM_DIAGONAL, &TOP_SHARE];
    falling.map(Quantity::clone).into()
}

/// The first release stored N only with the local-law checks, and otherwise `given` must tell it.
pub fn sites(summary: &Record, given: Option<usize>) -> Option<f64> {
    summary.find_number(&SIZE).or(given.map(|n| n as f64))
}

/// For an iterate's mean over the sites of terms of about this size, if its variance fluctuates by this `share`.
fn allowance(size: f64, sites: f64, share: f64) -> Allowance {
    let usual = Allowance::of_mean(size, sites, BIAS_FACTOR);
    Allowance { size, fluctuation: usual.fluctuation.max(share * size), bias: usual.bias.max(share * share * size) }
}

/// State evolution says that each zᵗ is Gaussian, with its variance and its distance from zᵗ⁻¹.
pub fn test_iterates(
    evidence: &mut Evidence,
    summary: &Record,
    iteration: &IterationSettings,
    sites: f64,
) -> Result<()> {
    let fluctuations = summary.find(&PREDICTED_FLUCTUATION).map_or(&[][..], |array| &array.values);
    for t in 1..=iteration.last_reached(summary) {
        let share = fluctuations.get(t).map_or(0.0, |fluctuation| fluctuation / sites.sqrt());
        if share > LARGEST_FLUCTUATION {
            evidence.doubts.push(format!("from t = {t} on, the fluctuations at this N are too large for a test"));
            break;
        }
        let allowance = |size| allowance(size, sites, share);
        let (variance, earlier) = (iteration.variance(summary, t)?, iteration.variance(summary, t - 1)?);
        evidence.test(format!("the variance of z at t = {t}"), variance, allowance(variance.predicted));
        if variance.predicted > 0.0 {
            let size = variance.predicted + earlier.predicted;
            evidence.test(format!("the step Δ at t = {t}"), step(summary, t)?, allowance(size));
        }
        for degree in TESTED_DEGREES {
            let moment = Comparison { predicted: 0.0, ..Comparison::of(summary, &HERMITE, t * DEGREES + degree - 1) };
            evidence.test(format!("Hermite moment {degree} of z at t = {t}"), moment, allowance(1.0));
        }
    }
    Ok(())
}

/// A local law bounds a deviation only up to a constant. So its ratio to the prediction is allowed what the check allows:
/// the largest ratio that passes is at the limit of a single test. One sample's ratio may also have a `fluctuation`.
pub fn ratio_test(label: String, ratio: Comparison, fluctuation: f64) -> ZTest {
    // What matters is an excess that grows with N, beside which a factor of a few is small.
    let allowance = Allowance { size: 2.0 * LARGEST_RATIO, fluctuation, bias: (LARGEST_RATIO - 1.0) / SCORE_LIMIT };
    ZTest { label, comparison: Comparison { predicted: 1.0, ..ratio }, allowance, is_upper_bound: true }
}

pub fn of_local_law(summary: &Record) -> Evidence {
    let mut evidence = Evidence::new("the local law");
    for ratio in [&RESOLVENT_RATIO, &SQUARE_RATIO] {
        evidence.add(ratio_test(format!("the {}", ratio.label), Comparison::of(summary, ratio, 0), 0.0));
    }
    if summary.find_mean(&PASSED).is_some_and(|passed| passed < 1.0) {
        evidence.doubts.push("not every sample passes the local-law check".into());
    }
    evidence
}
