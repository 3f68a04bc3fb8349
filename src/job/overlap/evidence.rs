//! The averages that test the prediction of `overlap`, and those that should fall with n.

use super::amp_report::damping;
use super::quantities::*;
use super::spec::OverlapSpec;
use crate::error::Result;
use crate::quantity::{Quantity, Record};
use crate::runner::{Allowance, Comparison, Evidence};

/// The averages of a posterior are biased by about 1/n, and AMP's by a few times that, as every step adds its share.
const POSTERIOR_BIAS_FACTOR: f64 = 1.0;
const AMP_BIAS_FACTOR: f64 = 5.0;
/// A side channel tells the symmetric copies of a signal apart once nλₖₖ is this large, which is about sₙn = 5.
const SYMMETRY_BREAKING: f64 = 12.0;

/// The fluctuations that the paper bounds.
pub fn power_laws(spec: &OverlapSpec) -> Vec<Quantity> {
    let of_block = [&THERMAL, &THERMAL_ABOUT_REPLICAS, &THERMAL_REPLICAS, &THERMAL_CONJUGATE, &TOTAL, &TOTAL_CONJUGATE];
    let of_blocks = (0..spec.factors()).flat_map(|factor| of_block.map(|quantity| of_factor(quantity, factor)));
    of_blocks.chain([FREE_ENERGY_VARIANCE.clone()]).collect()
}

fn trace(matrix: &[f64]) -> f64 {
    matrix.iter().step_by(matrix.len().isqrt() + 1).sum()
}

fn square_norm(matrix: &[f64]) -> f64 {
    matrix.iter().map(|entry| entry * entry).sum()
}

/// Whether the MMSE is taken against the signal itself, and not against a mix of its symmetric copies.
fn symmetry_is_broken(spec: &OverlapSpec, results: &Record, factor: usize, n: f64) -> Result<bool> {
    let lambda = results.read(&of_factor(&LAMBDA, factor).average())?;
    let has_side_channel = diagonals(lambda).flatten().all(|strength| n * strength >= SYMMETRY_BREAKING);
    Ok(!spec.model.has_symmetric_copies() || has_side_channel || results.find_mean(&ALIGNED) == Some(1.0))
}

/// Tests the errors of one studied block, which has about so many `sites` that are not zero.
fn test_errors(evidence: &mut Evidence, spec: &OverlapSpec, results: &Record, factor: usize, sites: f64) -> Result<()> {
    let own = |quantity| of_factor(quantity, factor);
    let is_amp = spec.passes_messages();
    // The optimal branch gives Tr Ω and ‖Ω‖². AMP is held to the last step of its own state evolution.
    let optimal = &results.read(&own(&PREDICTED_OVERLAP))?.values;
    let path = results.find(&own(&PREDICTED_OVERLAP_BY_STEP)).filter(|_| is_amp);
    let overlap = path.and_then(|path| path.values.rchunks_exact(optimal.len()).next()).unwrap_or(optimal);
    let moment = results.number(&own(&PREDICTED_MMSE))? + trace(optimal);
    let square_moment = results.number(&own(&PREDICTED_MATRIX_MMSE))? + square_norm(optimal);
    let n = results.find_number(&SIZE).unwrap_or(sites);
    let is_broken = symmetry_is_broken(spec, results, factor, n)?;
    let tests = [
        (is_broken, &MMSE, moment, moment - trace(overlap)),
        (true, &MATRIX_MMSE, square_moment, square_moment - square_norm(overlap)),
        (is_broken || is_amp, &VARIANCE, moment, moment - trace(overlap)),
    ];
    for (_, measured, size, predicted) in tests.into_iter().filter(|(applies, ..)| *applies) {
        let usual = Allowance::of_mean(size, sites, if is_amp { AMP_BIAS_FACTOR } else { POSTERIOR_BIAS_FACTOR });
        // A small error comes from few sites, so its fluctuation goes as its root.
        let allowance = Allowance { fluctuation: usual.fluctuation * (predicted / size).max(0.0).sqrt(), ..usual };
        let comparison = Comparison { predicted, ..Comparison::of(results, &own(measured), 0) };
        evidence.test(format!("{}the {}", spec.factor_prefix(factor), measured.label), comparison, allowance);
    }
    Ok(())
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
    // State evolution is that of undamped steps, so it predicts only where a damped run ends.
    if !(is_moving && damping(results, spec) > 0.0) {
        for factor in 0..spec.factors() {
            test_errors(&mut evidence, spec, results, factor, sites)?;
        }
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
