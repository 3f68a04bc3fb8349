//! The table that ends a run, and its notes on the checks and the chains.

use super::quantities::axes::of_factor;
use super::quantities::{sample, summary, theory};
use super::spec::OverlapSpec;
use super::summary::read_scalar_average;
use super::theory_report;
use crate::error::Result;
use crate::gibbs::mcmc::mixing::{FEWEST_DRAWS, R_HAT_LIMIT};
use crate::quantity::{Quantity, Record};
use crate::runner::report::{Comparison, Report, significant};

/// Of a larger overlap matrix only the diagonal is printed.
const LARGEST_PRINTED: usize = 3;

/// The rows of each studied block: what is measured, and what predicts it.
static BLOCK_ROWS: [(&Quantity, Option<&Quantity>); 10] = [
    (&sample::THERMAL, None),
    (&sample::THERMAL_ABOUT_REPLICAS, None),
    (&summary::TOTAL, None),
    (&sample::THERMAL_REPLICAS, None),
    (&sample::THERMAL_CONJUGATE, None),
    (&summary::TOTAL_CONJUGATE, None),
    (&sample::MMSE, Some(&theory::MMSE)),
    (&sample::VARIANCE, None),
    (&sample::SUBSET_MMSE, Some(&theory::SUBSET_MMSE)),
    (&sample::MATRIX_MMSE, Some(&theory::MATRIX_MMSE)),
];
/// The same for the whole model.
static MODEL_ROWS: [(&Quantity, Option<&Quantity>); 4] = [
    (&sample::FREE_ENERGY, Some(&theory::FREE_ENERGY)),
    (&summary::FREE_ENERGY_VARIANCE, None),
    (&sample::MUTUAL_INFORMATION, Some(&theory::MUTUAL_INFORMATION)),
    (&summary::NISHIMORI_SQUARE_GAP, None),
];

/// What starts the labels of a studied block's rows.
pub fn factor_prefix(spec: &OverlapSpec, factor: usize) -> String {
    if spec.factors() > 1 { format!("factor {}: ", factor + 1) } else { String::new() }
}

fn add_block(report: &mut Report, results: &Record, spec: &OverlapSpec, factor: usize) {
    let prefix = factor_prefix(spec, factor);
    let compare = |measured: &Quantity, predicted: Option<&Quantity>, entry: usize| {
        let predicted = predicted.map(|quantity| of_factor(quantity, factor));
        Comparison::of(results, Some(&of_factor(measured, factor)), predicted.as_ref(), entry)
    };
    let overlap = results.find(&sample::OVERLAP.average()).or(results.find(&theory::OVERLAP));
    let components = overlap.map_or(0, |overlap| overlap.values.len().isqrt());
    let mut add_matrix = |measured: &Quantity, predicted: Option<&Quantity>| {
        for (k, l) in ndarray::indices((components, components)) {
            if components <= LARGEST_PRINTED || k == l {
                let label = format!("{prefix}{}[{k},{l}]", measured.label);
                report.compare(label, compare(measured, predicted, k * components + l));
            }
        }
    };
    add_matrix(&sample::OVERLAP, Some(&theory::OVERLAP));
    // Without a signal, only the replicas have an overlap.
    if compare(&sample::OVERLAP, None, 0).measured.is_nan() {
        add_matrix(&sample::REPLICA_OVERLAP, None);
    }
    for (measured, predicted) in BLOCK_ROWS {
        if measured.path != sample::SUBSET_MMSE.path || !spec.subset.is_empty() {
            report.compare(format!("{prefix}{}", measured.label), compare(measured, predicted, 0));
        }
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
    let Some(nishimori_score) = results.find_number(&summary::NISHIMORI_SCORE) else { return Ok(()) };
    let number = |quantity| results.number(quantity);
    let average = |quantity| read_scalar_average(results, quantity).map(|average| average.value);
    let nishimori = "Nishimori, E⟨Q⟩ = E⟨Q12⟩ and E⟨‖Q‖²⟩ = E⟨‖Q12‖²⟩";
    add_check(report, nishimori, nishimori_score, number(&summary::NISHIMORI_PASSED)?);
    let conjugate = "Mean of L, E⟨L⟩ = −E⟨Q⟩ with the diagonal halved";
    add_check(report, conjugate, number(&summary::CONJUGATE_SCORE)?, number(&summary::CONJUGATE_PASSED)?);
    let side_energy = average(&sample::SIDE_ENERGY)?;
    if side_energy != 0.0 {
        let shift = significant(average(&sample::FREE_ENERGY_SHIFT)?, 3);
        let mut lemma = format!("Lemma 3, 0 ≤ f(0) − f(λ) = {shift} ≤ ½Tr λΩ = {}", significant(side_energy, 3));
        let bound = number(&summary::LEMMA_3_BOUND)?;
        if !bound.is_nan() {
            lemma += &format!(" ≤ {}", significant(bound, 3));
        }
        add_check(report, &lemma, number(&summary::LEMMA_3_SCORE)?, number(&summary::LEMMA_3_PASSED)?);
    }
    if nishimori_score.is_nan() && !average(&summary::NISHIMORI_SQUARE_GAP)?.is_nan() {
        report.notes.push("The identities hold on average only; checking them takes --samples 8 or more.".into());
    }
    Ok(())
}

fn add_mixing(report: &mut Report, results: &Record) -> Result<()> {
    let Some(unmixed) = results.find_number(&summary::UNMIXED) else { return Ok(()) };
    let r_hat = significant(results.number(&summary::WORST_R_HAT)?, 4);
    let time = significant(results.number(&summary::WORST_TIME)?, 3);
    let mut worst = format!("at worst R-hat {r_hat}, autocorrelation time {time} sweeps");
    let swap_rate = results.number(&summary::WORST_SWAP_RATE)?;
    if !swap_rate.is_nan() {
        worst += &format!(", swap rate {}", significant(swap_rate, 3));
    }
    if unmixed == 0.0 {
        report.notes.push(format!("The chains have mixed: {worst}."));
    } else {
        report.warnings.push(format!(
            "the chains of {unmixed} of {} instances have not mixed ({worst}; they need R-hat below {R_HAT_LIMIT}, \
             {FEWEST_DRAWS} autocorrelation times and every constraint met): raise --sweeps or --temperatures",
            significant(results.number(&summary::INSTANCES)?, 3)
        ));
    }
    Ok(())
}

/// `results` holds the arrays without a sample axis.
pub fn report(spec: &OverlapSpec, results: &Record) -> Result<Report> {
    let model = &spec.model;
    let priors: Vec<_> = model.prior.iter().map(ToString::to_string).collect();
    let mut title = format!("overlap: {}, prior {}, snr = {}", model.name(), priors.join(" and "), model.snr);
    if let Some(n) = spec.sampling.n {
        title += &format!(", n = {}", significant(n as f64, 3));
    }
    let side_scale = results.number(&summary::SIDE_SCALE)?;
    if !side_scale.is_nan() {
        title += &format!(", sₙ = {}", significant(side_scale, 3));
    }
    let mut report = Report { title, ..Report::default() };
    for factor in 0..spec.factors() {
        add_block(&mut report, results, spec, factor);
    }
    for (measured, predicted) in MODEL_ROWS {
        report.compare(measured.label, Comparison::of(results, Some(measured), predicted, 0));
    }
    theory_report::add_prediction(&mut report, results, spec)?;
    theory_report::add_amp(&mut report, results, spec)?;
    add_checks(&mut report, results)?;
    add_mixing(&mut report, results)?;
    Ok(report)
}
