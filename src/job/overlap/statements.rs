//! The paper's bounds on the fluctuations, beside the slopes that a sweep over n measures.

use super::OverlapSpec;
use super::observables::suffix;
use super::report::{block_prefix, blocks};
use crate::numeric::fit::{NORMAL_95, power_law};
use crate::record::Record;
use crate::runner::job::SizedSummary;
use crate::runner::report::Report;

/// `average/NAME` ≤ C·(sₙ^`power`·n)^(−`rate`), given that sₙ → 0 and sₙ^`power`·n → ∞.
/// With `power` 0 it asks nothing of sₙ, and concerns the whole model.
struct Statement {
    name: &'static str,
    label: &'static str,
    power: f64,
    rate: f64,
}

const STATEMENTS: [Statement; 6] = [
    Statement { name: "free_energy_variance", label: "Hypothesis 2, Var F", power: 0.0, rate: 1.0 },
    Statement { name: "thermal", label: "Theorem 4, Q about ⟨Q⟩", power: 1.0, rate: 0.5 },
    Statement { name: "thermal_about_replicas", label: "Theorem 4, Q about ⟨Q12⟩", power: 1.0, rate: 0.5 },
    Statement { name: "thermal_conjugate", label: "Proposition 6, L about ⟨L⟩", power: 1.0, rate: 1.0 },
    Statement { name: "total", label: "Theorem 5, Q about E⟨Q⟩", power: 4.0, rate: 1.0 / 6.0 },
    Statement { name: "total_conjugate", label: "Proposition 6, L about E⟨L⟩", power: 4.0, rate: 1.0 / 3.0 },
];

/// Why a statement with this power of sₙ does not cover the sweep; `None` if it does.
fn objection(settings: &OverlapSpec, bounded: bool, power: f64) -> Option<&'static str> {
    let flags = &settings.model;
    let objections = [
        (!settings.is_matched(), "the posterior has the wrong snr"),
        (flags.side == 0.0, "there is no side channel"),
        (!bounded, "the signal is unbounded"),
        (!flags.side_shape.is_empty(), "λ is fixed, and the bounds average over it"),
        (flags.side_exponent == 0.0, "sₙ is constant, and they need sₙ → 0 (--side-exponent)"),
        (power * flags.side_exponent >= 1.0, "sₙ falls too fast"),
    ];
    objections.into_iter().find(|(raised, _)| *raised && power > 0.0).map(|(_, objection)| objection)
}

fn add_conditions(report: &mut Report, settings: &OverlapSpec, bounded: bool) {
    for (power, statements, conditions) in [
        (1.0, "Theorem 4 and Proposition 6 (thermal)", "0 < γ < 1"),
        (4.0, "Theorem 5 and Proposition 6 (total)", "0 < γ < 1/4 and Hypothesis 2"),
    ] {
        report.notes.push(match objection(settings, bounded, power) {
            None => format!("{statements}: the schedule meets their conditions, {conditions}."),
            Some(objection) => format!("{statements}: their conditions are not met; {objection}."),
        });
    }
}

/// The report, and the arrays `NAME_slope`, `NAME_slope_stderr`, `NAME_bound` and `NAME_applies`.
pub fn against_n(settings: &OverlapSpec, points: &[SizedSummary]) -> (Report, Record) {
    let (strength, gamma) = (settings.model.side, settings.model.side_exponent);
    let schedule = if gamma == 0.0 { format!("{strength}") } else { format!("{strength}·n^(−{gamma})") };
    let title =
        format!("Slopes of the fluctuations against n at sₙ = {schedule}; `predicted` is the slope of the upper bound");
    let (mut report, mut record) = (Report { title, ..Report::default() }, Record::default());
    let bounded = points.iter().all(|point| point.summary.scalar("checks/prior_bound").is_finite());
    for &Statement { name, label, power, rate } in &STATEMENTS {
        for block in 0..if power > 0.0 { blocks(settings) } else { 1 } {
            let name = format!("{name}{}", suffix(block));
            let average = |summary: &Record, ending| summary.scalar(&format!("average/{name}{ending}"));
            let line = power_law(
                points
                    .iter()
                    .map(|SizedSummary { n, summary: all }| (*n as f64, average(all, ""), average(all, "_stderr"))),
            );
            let (slope, error) = line.map_or((f64::NAN, f64::NAN), |line| (line.slope, line.half_width / NORMAL_95));
            let bound = if strength > 0.0 || power == 0.0 { -rate * (1.0 - power * gamma) } else { f64::NAN };
            let applies = objection(settings, bounded, power).is_none();
            record.put_scalar(&format!("{name}_slope"), &format!("slope of ln /average/{name} against ln n"), slope);
            record.put_scalar(&format!("{name}_slope_stderr"), "standard error of the slope", error);
            record.put_scalar(&format!("{name}_bound"), &format!("slope of the bound of {label}"), bound);
            record.put_scalar(
                &format!("{name}_applies"),
                "1 if the sweep meets the bound's conditions",
                f64::from(applies),
            );
            let label = if power > 0.0 { block_prefix(settings, block) + label } else { label.into() };
            if applies && slope > bound + 4.0 * error {
                report.warnings.push(format!("{label}: at these sizes it falls more slowly than its bound"));
            }
            if !slope.is_nan() {
                report.row(label, slope, error, bound);
            }
        }
    }
    if record.scalar("free_energy_variance_slope").is_nan() {
        report.notes.push(
            "Hypothesis 2 is not measured: it takes two sizes, pairs of samples, and under mcmc --free-energy.".into(),
        );
    }
    add_conditions(&mut report, settings, bounded);
    (report, record)
}
