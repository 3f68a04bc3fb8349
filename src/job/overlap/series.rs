//! The paper's bounds on the fluctuations, beside the slopes that a sweep over n measures.

use super::quantities::*;
use super::spec::OverlapSpec;
use super::summary::read_scalar;
use crate::bayes::bounds::{Bound, SizeSeries};
use crate::error::Result;
use crate::numeric::fit::{PowerLaw, power_law};
use crate::quantity::{Quantity, Record};
use crate::runner::{Report, SizedSummary};

/// Each bounded quantity, with its bound and the label of its row.
static STATEMENTS: [(&Quantity, Bound, &str); 6] = [
    (&FREE_ENERGY_VARIANCE, Bound::HYPOTHESIS_2, "Hypothesis 2, Var F"),
    (&THERMAL, Bound::THEOREM_4, "Theorem 4, Q about ⟨Q⟩"),
    (&THERMAL_ABOUT_REPLICAS, Bound::THEOREM_4, "Theorem 4, Q about ⟨Q12⟩"),
    (&THERMAL_CONJUGATE, Bound::PROPOSITION_6_THERMAL, "Proposition 6, L about ⟨L⟩"),
    (&TOTAL, Bound::THEOREM_5, "Theorem 5, Q about E⟨Q⟩"),
    (&TOTAL_CONJUGATE, Bound::PROPOSITION_6_TOTAL, "Proposition 6, L about E⟨L⟩"),
];

/// The paper's bound on a fluctuation, if it has one.
pub fn bound_on(fluctuation: &Quantity) -> Option<Bound> {
    STATEMENTS.iter().find(|(bounded, ..)| bounded.path == fluctuation.path).map(|(_, bound, _)| *bound)
}

fn fit(points: &[SizedSummary], quantity: &Quantity) -> Result<Option<PowerLaw>> {
    let measured = points.iter().map(|point| Ok((point.n as f64, read_scalar(&point.summary, quantity)?)));
    Ok(power_law(measured.collect::<Result<Vec<_>>>()?))
}

/// The report, and the `series/` arrays.
pub fn against_n(spec: &OverlapSpec, points: &[SizedSummary]) -> Result<(Report, Record)> {
    let prior_bounds = points.iter().map(|point| point.summary.number(&PRIOR_BOUND)).collect::<Result<Vec<_>>>()?;
    let series = SizeSeries {
        side_strength: spec.model.side,
        side_exponent: spec.model.side_exponent,
        lambda_is_random: spec.model.side_shape.is_empty(),
        matched: spec.is_matched(),
        signal_is_bounded: prior_bounds.iter().all(|bound| bound.is_finite()),
    };
    let decay = if series.side_exponent == 0.0 { String::new() } else { format!("·n^(−{})", series.side_exponent) };
    let schedule = format!("sₙ = {}{decay}", series.side_strength);
    let title =
        format!("Slopes of the fluctuations against n at {schedule}; `predicted` is the slope of the upper bound");
    let mut report = Report::new(title);
    let mut record = Record::default();
    for (quantity, bound, label) in STATEMENTS {
        for factor in 0..if bound.needs_side_channel() { spec.factors() } else { 1 } {
            let bounded = of_factor(quantity, factor);
            let slope = bound.compare(&series, fit(points, &bounded)?);
            record.merge(SLOPES.record_as(&slope, |quantity| quantity.with_prefix(&format!("{}_", bounded.name()))));
            let label = if bound.needs_side_channel() { spec.factor_prefix(factor) + label } else { label.into() };
            if slope.exceeds_its_bound() {
                report.warnings.push(format!("{label}: at these sizes it falls more slowly than its bound"));
            }
            if !slope.measured.is_nan() {
                report.row(label, slope.measured, slope.stderr, slope.bound);
            }
        }
    }
    if fit(points, &FREE_ENERGY_VARIANCE)?.is_none() {
        report.notes.push(
            "Hypothesis 2 is not measured: it takes two sizes, pairs of samples, and under mcmc --free-energy.".into(),
        );
    }
    for (bound, statements, conditions) in [
        (Bound::THEOREM_4, "Theorem 4 and Proposition 6 (thermal)", "0 < γ < 1"),
        (Bound::THEOREM_5, "Theorem 5 and Proposition 6 (total)", "0 < γ < 1/4 and Hypothesis 2"),
    ] {
        report.notes.push(match bound.objection(&series) {
            None => format!("{statements}: the schedule meets their conditions, {conditions}."),
            Some(objection) => format!("{statements}: their conditions are not met; {objection}."),
        });
    }
    Ok((report, record))
}
