//! The table that ends a run.

use super::OverlapSpec;
use super::flags::ModelName;
use super::observables::suffix;
use crate::gibbs::mcmc::mixing::{FEWEST_DRAWS, R_HAT_LIMIT};
use crate::record::Record;
use crate::runner::report::{Report, significant};

/// Of a larger overlap matrix only the diagonal is printed.
const LARGEST_PRINTED: usize = 3;

const BLOCK_ROWS: [(&str, &str); 10] = [
    ("thermal", "thermal fluctuation of Q"),
    ("thermal_about_replicas", "  about the mean of Q12"),
    ("total", "total fluctuation of Q"),
    ("thermal_replicas", "thermal fluctuation of Q12"),
    ("thermal_conjugate", "thermal fluctuation of L"),
    ("total_conjugate", "total fluctuation of L"),
    ("mmse", "MMSE"),
    ("variance", "posterior variance"),
    ("subset_mmse", "subset MMSE"),
    ("matrix_mmse", "matrix-MMSE"),
];

/// A row for an entry of `average/NAME` beside that of `theory/NAME`, if either is known.
pub fn add_row(report: &mut Report, summary: &Record, label: &str, name: &str, entry: usize) {
    let at = |path: String| summary.values(&path).get(entry).copied().unwrap_or(f64::NAN);
    let (measured, predicted) = (at(format!("average/{name}")), at(format!("theory/{name}")));
    if !(measured.is_nan() && predicted.is_nan()) {
        report.row(label, measured, at(format!("average/{name}_stderr")), predicted);
    }
}

/// The number of studied blocks.
pub fn blocks(settings: &OverlapSpec) -> usize {
    if settings.model.model == ModelName::Asymmetric { settings.model.order } else { 1 }
}

/// What starts the labels of a studied block's rows.
pub fn block_prefix(settings: &OverlapSpec, index: usize) -> String {
    if blocks(settings) > 1 { format!("factor {}: ", index + 1) } else { String::new() }
}

fn add_block(report: &mut Report, summary: &Record, settings: &OverlapSpec, index: usize) {
    let suffix = suffix(index);
    let prefix = block_prefix(settings, index);
    let entries = |group: &str| summary.values(&format!("{group}/overlap{suffix}")).len();
    let rank = entries("average").max(entries("theory")).isqrt();
    let known = !summary.scalar(&format!("average/overlap{suffix}")).is_nan();
    for (symbol, name) in [("Q", "overlap"), ("Q12", "replica_overlap")].into_iter().take(if known { 1 } else { 2 }) {
        for entry in (0..rank * rank).filter(|entry| rank <= LARGEST_PRINTED || entry % (rank + 1) == 0) {
            let label = format!("{prefix}overlap {symbol}[{},{}]", entry / rank, entry % rank);
            add_row(report, summary, &label, &format!("{name}{suffix}"), entry);
        }
    }
    for (name, label) in BLOCK_ROWS.iter().filter(|(name, _)| *name != "subset_mmse" || !settings.subset.is_empty()) {
        add_row(report, summary, &format!("{prefix}{label}"), &format!("{name}{suffix}"), 0);
    }
}

fn add_checks(report: &mut Report, summary: &Record) {
    let brief = |path: &str| significant(summary.scalar(path), 3);
    let lemma = format!(
        "Lemma 3, 0 ≤ f(0) − f(λ) = {} ≤ ½Tr λΩ = {}{}",
        brief("average/free_energy_shift"),
        brief("average/side_energy"),
        Some(brief("checks/lemma_3_bound"))
            .filter(|bound| !bound.is_empty())
            .map_or(String::new(), |bound| format!(" ≤ {bound}"))
    );
    let suspects = "the posterior is not the one that made the data, or was not sampled in equilibrium";
    for (name, statement) in [
        ("nishimori", "Nishimori, E⟨Q⟩ = E⟨Q12⟩ and E⟨‖Q‖²⟩ = E⟨‖Q12‖²⟩"),
        ("conjugate", "Mean of L, E⟨L⟩ = −E⟨Q⟩ with the diagonal halved"),
        ("lemma_3", &lemma),
    ] {
        let [score, passed] = ["score", "passed"].map(|part| summary.scalar(&format!("checks/{name}_{part}")));
        if name == "lemma_3" && summary.scalar("average/side_energy") == 0.0 {
            continue;
        } else if passed == 1.0 {
            report.notes.push(format!("{statement}: holds (off by {score:.1}σ)."));
        } else if passed == 0.0 {
            report.warnings.push(format!("{statement}: fails (off by {score:.1}σ); {suspects}"));
        }
    }
    if !summary.scalar("average/nishimori_square_gap").is_nan() && summary.scalar("checks/nishimori_score").is_nan() {
        report.notes.push("The identities hold on average only; checking them takes --samples 8 or more.".into());
    }
}

fn add_mixing(report: &mut Report, summary: &Record) {
    let brief = |name: &str| significant(summary.scalar(&format!("checks/{name}")), 3);
    let swaps =
        if brief("swap_rate").is_empty() { String::new() } else { format!(", swap rate {}", brief("swap_rate")) };
    let (r_hat, time) = (significant(summary.scalar("checks/r_hat"), 4), brief("autocorrelation_time"));
    let worst = format!("at worst R-hat {r_hat}, autocorrelation time {time} sweeps{swaps}");
    let unmixed = summary.scalar("checks/unmixed");
    if unmixed == 0.0 {
        report.notes.push(format!("The chains have mixed: {worst}."));
    } else if unmixed > 0.0 {
        report.warnings.push(format!(
            "the chains of {unmixed} of {} instances have not mixed ({worst}; they need R-hat below {R_HAT_LIMIT}, \
             {FEWEST_DRAWS} autocorrelation times and every constraint met): raise --sweeps or --temperatures",
            brief("instances")
        ));
    }
}

pub fn report(settings: &OverlapSpec, summary: &Record) -> Report {
    let flags = &settings.model;
    let priors: Vec<_> = flags.prior.iter().map(ToString::to_string).collect();
    let mut title = format!("overlap: {}, prior {}, snr = {}", flags.name(), priors.join(" and "), flags.snr);
    for (name, value) in
        [("n", settings.sampling.n.map_or(f64::NAN, |n| n as f64)), ("sₙ", summary.scalar("checks/side_scale"))]
    {
        if !value.is_nan() {
            title += &format!(", {name} = {}", significant(value, 3));
        }
    }
    let mut report = Report { title, ..Report::default() };
    (0..blocks(settings)).for_each(|index| add_block(&mut report, summary, settings, index));
    for (name, label) in [
        ("free_energy", "free energy"),
        ("free_energy_variance", "variance of the free energy"),
        ("mutual_information", "mutual information / n"),
        ("nishimori_square_gap", "Nishimori gap of ‖Q‖²"),
    ] {
        add_row(&mut report, summary, label, name, 0);
    }
    super::theory_report::add(&mut report, summary, settings);
    add_checks(&mut report, summary);
    add_mixing(&mut report, summary);
    report
}
