//! The table that ends a `tap` run.

use super::advice::{is_beyond_at_line, use_anderson};
use super::observables_report::{add_correlations, add_truth, is_fieldless};
use super::own_report;
use super::spec::{FieldName, TapSpec};
use crate::error::Result;
use crate::ising::solver::TapSolver;
use crate::job::semirandom::checks::{self, FieldSigns};
use crate::job::semirandom::evidence::sites;
use crate::job::semirandom::iterates::step;
use crate::job::semirandom::quantities::*;
use crate::memory_free::trajectory::MOST_ITERATIONS;
use crate::numeric::statistics::SCORE_LIMIT;
use crate::quantity::Record;
use crate::runner::report::{in_full, significant};
use crate::runner::{Allowance, Comparison, Report};
use crate::setting::{Choice, NameOrFile};

/// A mean TAP residual above this is no solution, if the run has no tolerance of its own.
const SOLVED: f64 = 1e-6;
/// q is far from q* only if it is off by this share of it, by the square of this, and by more than a sample fluctuates.
const DISCREPANCY: f64 = 0.1;

pub fn report(spec: &TapSpec, summary: &Record) -> Result<Report> {
    let beta = spec.beta.map_or_else(|| summary.number(&BETA_AT), Ok)?;
    let method = if spec.search.has_own_term() { spec.search.onsager.name() } else { spec.solver.name() };
    let parameters = format!("β = {}, θ = {}, {method}", in_full(beta), in_full(spec.theta.unwrap_or_default()));
    let mut report = Report::new(spec.matrix.title("TAP", &spec.sampling, &parameters));
    if spec.search.has_own_term() {
        own_report::fill(&mut report, spec, summary);
        add_at_line(&mut report, summary);
    } else {
        fill_for_predicted_term(&mut report, spec, summary)?;
    }
    if spec.matrix.matrix.is_some() && spec.matrix.random_signs {
        let note = "--random-signs changes the physical model: each sample is SJS for new signs S, which is J in the field Sh.";
        report.notes.push(note.into());
    }
    Ok(report)
}

fn fill_for_predicted_term(report: &mut Report, spec: &TapSpec, summary: &Record) -> Result<()> {
    report.add_against(summary, &Q, &Q_STAR)?;
    report.add_against(summary, &MEAN_MAGNETIZATION, &PREDICTED_MAGNETIZATION)?;
    report.add_against(summary, &FREE_ENERGY, &PREDICTED_FREE_ENERGY)?;
    add_correlations(report, spec, summary);
    let last = spec.iteration.last_reached(summary);
    if spec.solver != TapSolver::Anderson {
        report.push(format!("variance of z, t = {last}"), spec.iteration.variance(summary, last)?);
        spec.iteration.add_step_rows(report, summary)?;
    }
    if spec.tolerance.is_some() {
        report.add(summary, &ITERATIONS);
    }
    report.add(summary, &TAP_RESIDUAL);
    report.add(summary, &CURVATURE);
    checks::add_deviation_rows(report, summary)?;
    add_theory(report, spec, summary)?;
    add_truth(report, spec, summary);
    if spec.solver == TapSolver::Anderson {
        add_anderson_verdict(report, spec, summary)?;
    } else if spec.solver == TapSolver::MemoryFree
        && !has_come_to_rest(summary, last)?
        && let Some(t) = first_departure(spec, summary, last)?
    {
        let is_curable = !is_beyond_at_line(spec, summary.number(&RATE)?);
        let cure = is_curable.then(|| format!("; it need not converge at finite N, so {}", use_anderson(spec)));
        report.warnings.push(format!("the iteration leaves its prediction at t = {t}{}", cure.unwrap_or_default()));
    }
    add_unchecked_samples(report, summary);
    let is_symmetric = spec.field == NameOrFile::Name(FieldName::Random) || is_fieldless(summary);
    let field = if is_symmetric { FieldSigns::Symmetric } else { FieldSigns::Fixed };
    checks::add_verdict(report, summary, &spec.matrix, field)?;
    add_doubts_of_model(report, spec, summary)
}

fn has_come_to_rest(summary: &Record, last: usize) -> Result<bool> {
    Ok(step(summary, last)?.measured < SOLVED.powi(2) * summary.number(&SIGMA2)?)
}

/// The equations at q* have a solution for many a J that they do not describe.
fn add_doubts_of_model(report: &mut Report, spec: &TapSpec, summary: &Record) -> Result<()> {
    let (q_star, sites) = (summary.number(&Q_STAR)?, sites(summary, spec.sampling.n).unwrap_or(1.0));
    let allowed = (SCORE_LIMIT * Allowance::of_mean(q_star, sites, 0.0).fluctuation)
        .max(DISCREPANCY * q_star)
        .max(DISCREPANCY * DISCREPANCY);
    let may_fail_check = !spec.matrix.is_known_to_be_semirandom();
    let cause = match summary.find_mean(&Q).filter(|q| (q - q_star).abs() > allowed) {
        Some(q) => format!("q = {} is far from q* = {}", significant(q, 3), significant(q_star, 3)),
        None if may_fail_check && summary.find_mean(&PASSED).is_some_and(|passed| passed < 1.0) => {
            "J does not pass as semi-random".into()
        }
        None => return Ok(()),
    };
    report.warnings.push(format!(
        "these are not the model's magnetisations, as {cause}; for those use --onsager adaptive, or for a large J \
         with even rows --onsager self-consistent"
    ));
    Ok(())
}

/// A sample can have a solution although it has no resolvent at λ*.
fn add_unchecked_samples(report: &mut Report, summary: &Record) {
    let [solved, checked] = [&Q, &PASSED].map(|quantity| Comparison::of(summary, quantity, 0));
    let unchecked = solved.count - if checked.measured.is_nan() { 0.0 } else { checked.count };
    if summary.find(&CHECKED_COLUMNS).is_some() && unchecked > 0.0 {
        report.notes.push(format!(
            "The resolvent at λ* could not be formed for {unchecked} of these samples. The solver did without it, but the local-law check cannot."
        ));
    }
}

fn add_at_line(report: &mut Report, summary: &Record) {
    if let Some(beta) = summary.find_number(&BETA_AT) {
        let place = if beta.is_nan() { "was not found".into() } else { format!("is at β = {}", significant(beta, 8)) };
        report.notes.push(format!("The de Almeida-Thouless line {place} for this θ."));
    }
}

fn add_theory(report: &mut Report, spec: &TapSpec, summary: &Record) -> Result<()> {
    let shown = |quantity| summary.number(quantity).map(|value| significant(value, 6));
    let [sigma2, lambda, edge] = [shown(&SIGMA2)?, shown(&LAMBDA)?, shown(&EDGE)?];
    let [sigma_psi2, rate] = [shown(&SIGMA_PSI2)?, shown(&RATE)?];
    let note = format!("Theory: σ*² = {sigma2}, λ* = {lambda} (edge {edge}), σ_ψ² = {sigma_psi2}, rate = {rate}.");
    report.notes.push(note);
    if summary.number(&SIGMA_PSI2)?.is_infinite() {
        report.notes.push("This is the critical point: λ* is on the edge of the spectrum, and M has no limit.".into());
    }
    add_at_line(report, summary);
    if spec.beta.is_none() && (summary.number(&RATE)? - 1.0).abs() > 1e-3 {
        report.notes.push("The rate passes 1 there in a jump.".into());
    }
    if is_beyond_at_line(spec, summary.number(&RATE)?) {
        let steps = if spec.solver == TapSolver::Anderson { "" } else { "the steps level off, and " };
        report.warnings.push(format!(
            "β is beyond the de Almeida-Thouless (AT) line, as the rate is {rate} > 1: \
             {steps}the replica-symmetric values are not the true ones"
        ));
    }
    let other = summary.number(&OTHER_Q)?;
    if !other.is_nan() {
        report.warnings.push(format!("q* is not unique: {other} solves its equation too, and the largest is used"));
    }
    Ok(())
}

fn add_anderson_verdict(report: &mut Report, spec: &TapSpec, summary: &Record) -> Result<()> {
    let has_steps_to_spare = spec.iteration.iterations < MOST_ITERATIONS;
    // Each of these samples has failed, with advice of its own.
    if let Some(converged) = summary.find_mean(&CONVERGED).filter(|&converged| converged < 1.0) {
        report
            .warnings
            .push(format!("{:.0}% of the samples have not reached the tolerance", 100.0 * (1.0 - converged)));
        return Ok(());
    }
    if spec.tolerance.is_none() && summary.find_mean(&TAP_RESIDUAL) > Some(SOLVED) {
        let cure = if is_beyond_at_line(spec, summary.number(&RATE)?) {
            "a --tolerance marks those that have not"
        } else if has_steps_to_spare {
            "give a --tolerance and more --iterations"
        } else {
            "a --tolerance ends each sample as soon as it has"
        };
        report.warnings.push(format!("not every sample has converged; {cure}"));
        return Ok(());
    }
    match summary.find_mean(&MINIMUM) {
        Some(1.0) => report.notes.push("Every solution is a minimum of the TAP free energy.".into()),
        Some(minima) => {
            let cure = match spec.tolerance {
                _ if summary.number(&SIGMA2)? == 0.0 => ": m = 0 is unstable where a top eigenvalue passes λ*",
                None => "; with a --tolerance, the solver starts afresh from a saddle",
                Some(_) if has_steps_to_spare => "; more --iterations allow more fresh starts",
                Some(_) => "",
            };
            let share = 100.0 * (1.0 - minima);
            report.warnings.push(format!("{share:.0}% of the solutions are saddles of the TAP free energy{cure}"));
        }
        None => {}
    }
    Ok(())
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
