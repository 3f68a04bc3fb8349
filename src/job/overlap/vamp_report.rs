//! The report's rows and notes on PCA, on the degree of OAMP, and on what VAMP has learned.

use super::quantities::*;
use super::spec::OverlapSpec;
use crate::bayes::vamp::learning::Learned;
use crate::quantity::{Quantity, Record};
use crate::runner::report::significant;
use crate::runner::{Comparison, Report};

/// A higher degree is worth a warning if it would lower the MMSE by this share.
const NOTABLE_GAIN: f64 = 0.02;

fn add_spike(report: &mut Report, results: &Record, spec: &OverlapSpec) {
    let predicted = |quantity: &Quantity| results.find_number(quantity).unwrap_or(f64::NAN);
    for (measured, theory) in [(&PCA_OUTLIER, &PREDICTED_OUTLIER), (&PCA_OVERLAP, &PREDICTED_PCA_OVERLAP)] {
        report.compare(
            measured.label,
            Comparison { predicted: predicted(theory), ..Comparison::of(results, measured, 0) },
        );
    }
    for quantity in [&PCA_THRESHOLD, &MMSE_DOUBLE_DEGREE] {
        report.compare(quantity.label, Comparison::unmeasured(predicted(quantity)));
    }
    if results.find_mean(&PCA_OUTLIER).is_some() && results.find(&LAMBDA.average()).is_none() {
        report.warnings.push(format!(
            "OAMP did not run, so there is only PCA: the noise has too few distinct eigenvalues for a polynomial of --degree {}",
            spec.noise.degree
        ));
    }
    if results.find_mean(&OUTLIER_STANDS_OUT).is_some_and(|share| share < 1.0) {
        report.warnings.push(
            "the top eigenvalue hardly stands out from the others, so there may be no spike, and the estimate may be noise".into(),
        );
    }
    if predicted(&EXACT_DENOISER) == 0.0 && predicted(&AVAILABLE) == 1.0 {
        report.notes.push(format!(
            "The best function of Y is not known for this noise, so the branches and Φ are those of the best polynomial of degree {}.",
            spec.noise.degree
        ));
    }
    let (path, doubled) = (results.find(&PREDICTED_MMSE_BY_STEP), predicted(&MMSE_DOUBLE_DEGREE));
    if let Some(&[.., before, last]) = path.map(|path| &path.values[..])
        && before == last
        && last - doubled > NOTABLE_GAIN * last + 1e-9
    {
        let [last, doubled] = [last, doubled].map(|error| significant(error, 3));
        report.warnings.push(format!("twice the --degree would lower OAMP's MMSE from {last} to {doubled}"));
    }
}

pub fn add_vamp(report: &mut Report, results: &Record, spec: &OverlapSpec) {
    add_spike(report, results, spec);
    let parameters =
        [(Learned::Noise, &LEARNED_NOISE), (Learned::Snr, &LEARNED_SNR), (Learned::Prior, &LEARNED_DENSITY)];
    for (parameter, quantity) in parameters {
        if spec.amp.learn.contains(&parameter) || spec.reads_own_spike() {
            report.add(results, quantity);
        }
    }
    report.add(results, &LOG_EVIDENCE);
}
