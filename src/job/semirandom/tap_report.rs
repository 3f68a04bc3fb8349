//! The table that ends a `tap` run.

use super::checks;
use super::iterates::compared;
use super::summary::{add_row, average};
use super::tap_spec::{FieldName, TapSpec};
use crate::ising::solver::TapSolver;
use crate::record::Record;
use crate::runner::report::{Report, significant};
use crate::setting::{Choice, NameOrFile};

pub const USE_ANDERSON: &str = "the memory-free iteration need not converge at finite N, so for a solution use --solver anderson --tolerance 1e-10 --iterations 500";

pub fn report(settings: &TapSpec, summary: &Record) -> Report {
    let theory = |name: &str| summary.scalar(&format!("theory/{name}"));
    let beta = settings.beta.unwrap_or(theory("beta_at"));
    let parameters = format!("β = {beta}, θ = {}, {}", settings.theta.unwrap_or_default(), settings.solver.name());
    let mut report =
        Report { title: settings.matrix.title("TAP", &settings.sampling, &parameters), ..Report::default() };
    add_row(&mut report, summary, "overlap q", "q");
    add_row(&mut report, summary, "magnetisation", "mean_magnetization");
    add_row(&mut report, summary, "free energy -ln Z/N", "free_energy");
    let last = settings.iteration.last_reached(summary);
    let (measured, stderr, predicted) = settings.iteration.variance(summary, last);
    if settings.solver != TapSolver::Anderson {
        report.row(format!("variance of z, t = {last}"), measured, stderr, predicted);
        settings.iteration.add_step_rows(&mut report, summary);
    }
    if settings.tolerance.is_some() {
        add_row(&mut report, summary, "iterations", "iterations");
    }
    add_row(&mut report, summary, "TAP residual", "tap_residual");
    add_row(&mut report, summary, "lowest curvature", "curvature");
    checks::add_deviation_rows(&mut report, summary);
    settings.truth.add_to(&mut report, summary);

    let [sigma2, lambda, edge, sigma_psi2, rate] =
        ["sigma2", "lambda", "edge", "sigma_psi2", "rate"].map(|name| significant(theory(name), 6));
    report
        .notes
        .insert(0, format!("Theory: σ*² = {sigma2}, λ* = {lambda} (edge {edge}), σ_ψ² = {sigma_psi2}, rate = {rate}."));
    if settings.at_line {
        let place = if theory("beta_at").is_nan() {
            "was not found".into()
        } else {
            format!("is at β = {}", significant(theory("beta_at"), 8))
        };
        report.notes.push(format!("The de Almeida-Thouless line {place} for this θ."));
    }
    if theory("rate") > 1.0 + 1e-9 {
        report.warnings.push(format!(
            "β is beyond the de Almeida-Thouless (AT) line, as the rate is {rate} > 1: the steps level off, \
             and the replica-symmetric values are not the true ones"
        ));
    }
    if !theory("other_q").is_nan() {
        report
            .warnings
            .push(format!("q* is not unique: {} solves its equation too, and the largest is used", theory("other_q")));
    }
    add_solver_verdict(&mut report, settings, summary, last);
    checks::add_verdict(&mut report, summary, &settings.matrix, settings.field == NameOrFile::Name(FieldName::Random));
    report
}

fn add_solver_verdict(report: &mut Report, settings: &TapSpec, summary: &Record, last: usize) {
    let mean = |name: &str| average(summary, name, 0).0;
    match settings.solver {
        TapSolver::MemoryFree => {
            if let Some(t) = (1..=last).find(|&t| has_left_prediction(settings, summary, t)) {
                report.warnings.push(format!("the iteration leaves its prediction at t = {t}; {USE_ANDERSON}"));
            }
        }
        TapSolver::Anderson if mean("converged") < 1.0 || mean("tap_residual") > settings.tolerance.unwrap_or(1e-6) => {
            report.warnings.push("not every sample has converged; give a --tolerance and more --iterations".into());
        }
        TapSolver::Anderson if mean("minimum") == 1.0 => report.notes.push("Every solution is a minimum of the TAP free energy.".into()),
        TapSolver::Anderson if mean("minimum") < 1.0 => report.warnings.push(format!(
            "{:.0}% of the solutions are saddles of the TAP free energy; with a --tolerance, more --iterations allow more restarts",
            100.0 * (1.0 - mean("minimum"))
        )),
        _ => {}
    }
}

/// Whether the variance is off by half, or the step is ten times too large and no longer shrinks.
/// A step that merely shrinks more slowly than predicted is the rule at finite N.
fn has_left_prediction(settings: &TapSpec, summary: &Record, t: usize) -> bool {
    let (variance, _, sigma2) = settings.iteration.variance(summary, t);
    let ((step, _, predicted), (earlier, _)) =
        (compared(summary, "step", t), average(summary, "step", t.saturating_sub(2)));
    let stalls = step > 10.0 * predicted && step > 0.8 * earlier && step > 1e-12 * sigma2;
    sigma2 > 0.0 && (stalls || !(variance.is_nan() || (0.5..1.5).contains(&(variance / sigma2))))
}
