//! The table that ends a run, and its notes on the checks. Those on the prediction, on AMP and on the chains have
//! their own files.

use super::amp_report::add_amp;
use super::expected::{Expected, is_damped_and_moving};
use super::mixing_report::add_mixing;
use super::model_settings::ModelName;
use super::quantities::*;
use super::spec::OverlapSpec;
use super::theory_report::add_prediction;
use super::vamp_report::add_vamp;
use crate::error::Result;
use crate::quantity::{Quantity, Record};
use crate::runner::report::{in_full, significant};
use crate::runner::{Comparison, Report};
use crate::setting::Choice;

/// Of a larger overlap matrix only the diagonal is printed.
const LARGEST_PRINTED: usize = 3;

/// A scalar's mean beside its prediction, if the run has one.
fn compare(results: &Record, measured: &Quantity, predicted: &Quantity) -> Result<Comparison> {
    let comparison = Comparison::of(results, measured, 0);
    let has_prediction = results.find_number(&AVAILABLE) == Some(1.0);
    if has_prediction { comparison.against(results, predicted, 0) } else { Ok(comparison) }
}

fn add_block(report: &mut Report, results: &Record, spec: &OverlapSpec, factor: usize) {
    // Where a symmetry keeps a mean from its prediction, both are printed, and a note says why.
    let expected = Expected::of(spec, results, factor).filter(|_| !is_damped_and_moving(spec, results));
    let prefix = spec.factor_prefix(factor);
    let mut add = |measured: &Quantity, subscript: &str, entry: usize| {
        // The variance has the MMSE's prediction, which need not be printed twice.
        let expected = expected.as_ref().filter(|_| measured.path != VARIANCE.path);
        let predicted = expected.and_then(|own| own.entry(results, measured, factor, entry)).unwrap_or(f64::NAN);
        let comparison = Comparison { predicted, ..Comparison::of(results, &of_factor(measured, factor), entry) };
        report.compare(format!("{prefix}{}{subscript}", measured.label), comparison);
    };
    let overlap = results.find(&OVERLAP.average()).or(results.find(&PREDICTED_OVERLAP));
    let components = overlap.map_or(0, |overlap| overlap.values.len().isqrt());
    let mut add_matrix = |measured: &Quantity| {
        let entries = ndarray::indices((components, components)).into_iter();
        for (k, l) in entries.filter(|(k, l)| components <= LARGEST_PRINTED || k == l) {
            add(measured, &format!("[{k},{l}]"), k * components + l);
        }
    };
    add_matrix(&OVERLAP);
    // Without a signal, only the replicas have an overlap.
    if results.find_mean(&of_factor(&OVERLAP, factor)).is_none() {
        add_matrix(&REPLICA_OVERLAP);
    }
    let fluctuations =
        [&THERMAL, &THERMAL_ABOUT_REPLICAS, &TOTAL, &THERMAL_REPLICAS, &THERMAL_CONJUGATE, &TOTAL_CONJUGATE];
    let of_subset = (!spec.subset.is_empty()).then_some(&SUBSET_MMSE);
    for row in fluctuations.into_iter().chain([&MMSE, &VARIANCE]).chain(of_subset).chain([&MATRIX_MMSE]) {
        add(row, "", 0);
    }
}

/// Nothing for a check that could not be made.
fn add_check(report: &mut Report, statement: &str, score: f64, passed: f64) {
    let suspects = "the posterior is not the one that made the data, or was not sampled in equilibrium";
    if passed == 1.0 {
        report.notes.push(format!("{statement}: holds (off by {score:.1}σ)."));
    } else if passed == 0.0 {
        report.warnings.push(format!("{statement}: fails (off by {score:.1}σ); {suspects}"));
    }
}

fn add_checks(report: &mut Report, results: &Record) -> Result<()> {
    let Some(nishimori_score) = results.find_number(&NISHIMORI_SCORE) else { return Ok(()) };
    let number = |quantity| results.number(quantity);
    let average = |quantity| results.find_mean(quantity).unwrap_or(f64::NAN);
    let nishimori = "Nishimori, E⟨Q⟩ = E⟨Q12⟩ and E⟨‖Q‖²⟩ = E⟨‖Q12‖²⟩";
    add_check(report, nishimori, nishimori_score, number(&NISHIMORI_PASSED)?);
    let conjugate = "Mean of L, E⟨L⟩ = −E⟨Q⟩ with the diagonal halved";
    add_check(report, conjugate, number(&CONJUGATE_SCORE)?, number(&CONJUGATE_PASSED)?);
    let side_energy = average(&SIDE_ENERGY);
    if side_energy != 0.0 {
        let shift = significant(average(&FREE_ENERGY_SHIFT), 3);
        let mut lemma = format!("Lemma 3, 0 ≤ f(0) − f(λ) = {shift} ≤ ½Tr λΩ = {}", significant(side_energy, 3));
        let bound = number(&LEMMA_3_BOUND)?;
        if !bound.is_nan() {
            lemma += &format!(" ≤ {}", significant(bound, 3));
        }
        add_check(report, &lemma, number(&LEMMA_3_SCORE)?, number(&LEMMA_3_PASSED)?);
    }
    if nishimori_score.is_nan() && !average(&NISHIMORI_SQUARE_GAP).is_nan() {
        report.notes.push("The identities hold on average only; checking them takes --samples 8 or more.".into());
    }
    Ok(())
}

/// `results` holds the arrays without a sample axis.
pub fn report(spec: &OverlapSpec, results: &Record) -> Result<Report> {
    let model = &spec.model;
    let priors: Vec<_> = model.prior.iter().map(ToString::to_string).collect();
    let channel =
        model.channel.first().filter(|_| model.model == ModelName::Glm).map(|channel| format!("channel {channel}"));
    let design = spec.design.describe().filter(|_| spec.chooses_design());
    let noise = spec.chooses_noise().then(|| format!("noise {}", spec.noise.matrix_settings().describe()));
    let details: String = [channel, design, noise].into_iter().flatten().map(|detail| format!(", {detail}")).collect();
    let (name, priors) = (model.model.name(), priors.join(" and "));
    let mut title = format!("overlap: {name}{details}, prior {priors}");
    if !spec.reads_own_spike() {
        title += &format!(", snr = {}", in_full(model.snr));
    }
    if let Some(n) = spec.sampling.n {
        title += &format!(", n = {}", significant(n as f64, 3));
    }
    let side_scale = results.number(&SIDE_SCALE)?;
    if !side_scale.is_nan() {
        title += &format!(", sₙ = {}", significant(side_scale, 3));
    }
    let mut report = Report::new(title);
    for factor in 0..spec.factors() {
        add_block(&mut report, results, spec, factor);
    }
    report.compare(FREE_ENERGY.label, compare(results, &FREE_ENERGY, &PREDICTED_FREE_ENERGY)?);
    report.add(results, &FREE_ENERGY_VARIANCE);
    report.compare(MUTUAL_INFORMATION.label, compare(results, &MUTUAL_INFORMATION, &PREDICTED_INFORMATION)?);
    report.add(results, &NISHIMORI_SQUARE_GAP);
    add_prediction(&mut report, results, spec)?;
    add_vamp(&mut report, results, spec);
    add_amp(&mut report, results, spec)?;
    add_checks(&mut report, results)?;
    add_mixing(&mut report, results)?;
    Ok(report)
}
