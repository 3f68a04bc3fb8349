//! The averages that test the prediction of `overlap`, and those that should fall with n.

use super::expected::{Expected, applies};
use super::quantities::*;
use super::spec::OverlapSpec;
use crate::error::Result;
use crate::quantity::{Quantity, Record};
use crate::runner::{Allowance, Comparison, Evidence};

/// The averages of a posterior are biased by about 1/n, and AMP's by a few times that, as every step adds its share.
const POSTERIOR_BIAS_FACTOR: f64 = 1.0;
const AMP_BIAS_FACTOR: f64 = 5.0;

/// The fluctuations that the paper bounds.
pub fn power_laws(spec: &OverlapSpec) -> Vec<Quantity> {
    let of_block = [&THERMAL, &THERMAL_ABOUT_REPLICAS, &THERMAL_REPLICAS, &THERMAL_CONJUGATE, &TOTAL, &TOTAL_CONJUGATE];
    let of_blocks = (0..spec.factors()).flat_map(|factor| of_block.map(|quantity| of_factor(quantity, factor)));
    of_blocks.chain([FREE_ENERGY_VARIANCE.clone()]).collect()
}

/// Tests the errors of one studied block, which has about so many `sites` that are not zero.
fn test_errors(evidence: &mut Evidence, spec: &OverlapSpec, results: &Record, factor: usize, sites: f64) {
    let Some(expected) = Expected::of(spec, results, factor) else { return };
    let bias_factor = if spec.passes_messages() { AMP_BIAS_FACTOR } else { POSTERIOR_BIAS_FACTOR };
    let tests = [
        (&MMSE, expected.moment, expected.mmse),
        (&MATRIX_MMSE, expected.square_moment, expected.matrix_mmse),
        (&VARIANCE, expected.moment, expected.mmse),
    ];
    for (measured, size, predicted) in tests.into_iter().filter(|(own, ..)| applies(spec, results, own, factor)) {
        let usual = Allowance::of_mean(size, sites, bias_factor);
        // A small error comes from few sites, so its fluctuation goes as its root.
        let allowance = Allowance { fluctuation: usual.fluctuation * (predicted / size).sqrt(), ..usual };
        let comparison = Comparison { predicted, ..Comparison::of(results, &of_factor(measured, factor), 0) };
        evidence.test(format!("{}the {}", spec.factor_prefix(factor), measured.label), comparison, allowance);
    }
}

/// `results` holds the arrays without a sample axis.
pub fn evidence(spec: &OverlapSpec, results: &Record) -> Result<Evidence> {
    let is_amp = spec.passes_messages();
    let mut evidence = Evidence::new(if is_amp { "state evolution" } else { "the replica prediction" });
    let n = results.find_number(&SIZE).or(spec.sampling.n.map(|n| n as f64));
    if let Some((n, predicted)) = n.zip(results.find_number(&PREDICTED_PCA_OVERLAP))
        && results.find(&LAMBDA.average()).is_none()
    {
        let comparison = Comparison { predicted, ..Comparison::of(results, &PCA_OVERLAP, 0) };
        let sites = n * spec.model.used_density().unwrap_or(1.0);
        evidence.theory = "the theory of PCA";
        evidence.test(PCA_OVERLAP.label, comparison, Allowance::of_mean(1.0, sites, AMP_BIAS_FACTOR));
        return Ok(evidence);
    }
    let Some(n) = n.filter(|_| results.find_number(&AVAILABLE) == Some(1.0)) else {
        evidence.doubts.push(if n.is_some() { "there is no prediction" } else { "the file does not state n" }.into());
        return Ok(evidence);
    };
    let model = &spec.model;
    // The smallest block sets the fluctuations of all, and only its rows that are not zero carry a signal.
    let sites =
        n * model.alpha.iter().fold(1.0, |least, &alpha| alpha.min(least)) * model.used_density().unwrap_or(1.0);
    let in_some = |quantity| results.find_mean(quantity).is_some_and(|share| share > 0.0);
    let is_moving = results.find_mean(&CONVERGED).is_some_and(|share| share < 1.0);
    for factor in 0..spec.factors() {
        test_errors(&mut evidence, spec, results, factor, sites);
    }
    let information = Comparison::of(results, &MUTUAL_INFORMATION, 0).against(results, &PREDICTED_INFORMATION, 0)?;
    let allowance = Allowance::of_mean(information.predicted.max(1.0), sites, POSTERIOR_BIAS_FACTOR);
    evidence.test("the mutual information", information, allowance);
    let doubts = [
        (results.find_number(&UNMIXED).is_some_and(|unmixed| unmixed > 0.0), "the chains have not mixed"),
        (is_moving, &format!("{} has not come to rest in every instance", spec.algorithm())),
        (
            spec.has_own_matrix() && (spec.is_vamp() || spec.instance.is_none()),
            "the matrix need not be like a random one",
        ),
        (in_some(&FLAWED_DESIGN), "the design is unlike a random one"),
        (results.find_number(&DATA_MISFIT) == Some(1.0), "the data are unlike those of the model"),
        (
            in_some(&OVERCONFIDENT) || in_some(&UNDERCONFIDENT),
            &format!("{}'s residuals belie its variances", spec.algorithm()),
        ),
        (results.find_number(&SETTLED) == Some(0.0), "the prediction is rough"),
    ];
    evidence.doubts.extend(doubts.into_iter().filter(|(holds, _)| *holds).map(|(_, doubt)| doubt.into()));
    Ok(evidence)
}
