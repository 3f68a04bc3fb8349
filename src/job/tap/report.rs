//! The table that ends a `tap` run.

use super::spec::{FieldName, TapSpec};
use crate::error::Result;
use crate::ising::solver::TapSolver;
use crate::job::semirandom::checks;
use crate::job::semirandom::iterates::step;
use crate::job::semirandom::quantities::*;
use crate::quantity::Record;
use crate::runner::report::significant;
use crate::runner::{Comparison, Report};
use crate::setting::{Choice, NameOrFile};

pub const USE_ANDERSON: &str = "the memory-free iteration need not converge at finite N, so for a solution use --solver anderson --tolerance 1e-10 --iterations 500";

pub fn report(spec: &TapSpec, summary: &Record) -> Result<Report> {
    let beta = spec.beta.map_or_else(|| summary.number(&BETA_AT), Ok)?;
    let parameters = format!("β = {beta}, θ = {}, {}", spec.theta.unwrap_or_default(), spec.solver.name());
    let mut report = Report::new(spec.matrix.title("TAP", &spec.sampling, &parameters));
    report.add_against(summary, &Q, &Q_STAR)?;
    report.add_against(summary, &MEAN_MAGNETIZATION, &PREDICTED_MAGNETIZATION)?;
    report.add_against(summary, &FREE_ENERGY, &PREDICTED_FREE_ENERGY)?;
    let last = spec.iteration.last_reached(summary);
    if spec.solver != TapSolver::Anderson {
        report.push(format!("variance of z, t = {last}"), spec.iteration.variance(summary, last)?);
        spec.iteration.add_step_rows(&mut report, summary)?;
    }
    if spec.tolerance.is_some() {
        report.add(summary, &ITERATIONS);
    }
    report.add(summary, &TAP_RESIDUAL);
    report.add(summary, &CURVATURE);
    checks::add_deviation_rows(&mut report, summary)?;
    if spec.truth.method().is_some() {
        report.add_against(summary, &TRUE_Q, &Q_STAR)?;
        report.add_against(summary, &TRUE_FREE_ENERGY, &PREDICTED_FREE_ENERGY)?;
        report.add(summary, &DISTANCE_TO_TRUTH);
        report.add(summary, &R_HAT);
    }
    report.warnings.extend(spec.truth.mixing_warning(summary));
    add_theory(&mut report, spec, summary)?;
    if spec.solver == TapSolver::Anderson {
        add_anderson_verdict(&mut report, spec, summary);
    } else if spec.solver == TapSolver::MemoryFree
        && let Some(t) = first_departure(spec, summary, last)?
    {
        report.warnings.push(format!("the iteration leaves its prediction at t = {t}; {USE_ANDERSON}"));
    }
    checks::add_verdict(&mut report, summary, &spec.matrix, spec.field == NameOrFile::Name(FieldName::Random))?;
    Ok(report)
}

fn add_theory(report: &mut Report, spec: &TapSpec, summary: &Record) -> Result<()> {
    let shown = |quantity| summary.number(quantity).map(|value| significant(value, 6));
    let [sigma2, lambda, edge] = [shown(&SIGMA2)?, shown(&LAMBDA)?, shown(&EDGE)?];
    let [sigma_psi2, rate] = [shown(&SIGMA_PSI2)?, shown(&RATE)?];
    let note = format!("Theory: σ*² = {sigma2}, λ* = {lambda} (edge {edge}), σ_ψ² = {sigma_psi2}, rate = {rate}.");
    report.notes.push(note);
    if spec.at_line {
        let beta = summary.number(&BETA_AT)?;
        let place = if beta.is_nan() { "was not found".into() } else { format!("is at β = {}", significant(beta, 8)) };
        report.notes.push(format!("The de Almeida-Thouless line {place} for this θ."));
    }
    if summary.number(&RATE)? > 1.0 + 1e-9 {
        report.warnings.push(format!(
            "β is beyond the de Almeida-Thouless (AT) line, as the rate is {rate} > 1: the steps level off, \
             and the replica-symmetric values are not the true ones"
        ));
    }
    let other = summary.number(&OTHER_Q)?;
    if !other.is_nan() {
        report.warnings.push(format!("q* is not unique: {other} solves its equation too, and the largest is used"));
    }
    Ok(())
}

fn add_anderson_verdict(report: &mut Report, spec: &TapSpec, summary: &Record) {
    let some_missed = summary.find_mean(&CONVERGED).is_some_and(|converged| converged < 1.0);
    if some_missed || summary.find_mean(&TAP_RESIDUAL) > spec.tolerance.or(Some(1e-6)) {
        return report.warnings.push("not every sample has converged; give a --tolerance and more --iterations".into());
    }
    match summary.find_mean(&MINIMUM) {
        Some(1.0) => report.notes.push("Every solution is a minimum of the TAP free energy.".into()),
        Some(minima) => report.warnings.push(format!(
            "{:.0}% of the solutions are saddles of the TAP free energy; with a --tolerance, more --iterations allow more restarts",
            100.0 * (1.0 - minima)
        )),
        None => {}
    }
}

/// The first t at which the variance is off by half, or the step is ten times too large and no longer shrinks.
/// A step that merely shrinks more slowly than predicted is the rule at finite N.
fn first_departure(spec: &TapSpec, summary: &Record, last: usize) -> Result<Option<usize>> {
    for t in 1..=last {
        let Comparison { measured: variance, predicted: sigma2, .. } = spec.iteration.variance(summary, t)?;
        let Comparison { measured, predicted, .. } = step(summary, t)?;
        let earlier = step(summary, t.saturating_sub(2))?.measured;
        let stalls = measured > 10.0 * predicted && measured > 0.8 * earlier && measured > 1e-12 * sigma2;
        if sigma2 > 0.0 && (stalls || !(variance.is_nan() || (0.5..1.5).contains(&(variance / sigma2)))) {
            return Ok(Some(t));
        }
    }
    Ok(None)
}
