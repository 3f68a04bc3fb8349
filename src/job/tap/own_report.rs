//! The table that ends a run of `--onsager self-consistent` or `adaptive`.

use super::advice::is_beyond_at_line;
use super::observables_report::{add_beside, add_correlations, add_truth};
use super::quantities::{INVERSIONS, MARGINAL, OPPOSITE_STATE, RETRIEVAL_OVERLAP};
use super::search_settings::StartName;
use super::spec::TapSpec;
use crate::job::semirandom::quantities::*;
use crate::quantity::{Quantity, Record};
use crate::runner::Report;
use crate::runner::report::significant;
use crate::setting::NameOrFile;

pub fn fill(report: &mut Report, spec: &TapSpec, summary: &Record) {
    add_beside(report, summary, &Q, &Q_STAR);
    add_beside(report, summary, &MEAN_MAGNETIZATION, &PREDICTED_MAGNETIZATION);
    report.add(summary, &RETRIEVAL_OVERLAP);
    add_beside(report, summary, &FREE_ENERGY, &PREDICTED_FREE_ENERGY);
    add_correlations(report, spec, summary);
    for quantity in [&ITERATIONS, &INVERSIONS, &TAP_RESIDUAL, &CURVATURE] {
        report.add(summary, quantity);
    }
    add_truth(report, spec, summary);
    if let Some(solutions) = solutions_that_have(summary, &MARGINAL) {
        report.warnings.push(format!(
            "{solutions} a curvature below N^(-2/3), so the model is at or past a phase transition, where TAP's values \
             can be far off; a stronger --theta or a --start chooses one ordered state, and --truth checks it"
        ));
    }
    if let Some(solutions) = solutions_that_have(summary, &OPPOSITE_STATE) {
        let remark = format!(
            "{solutions} an opposite state that the field does not outweigh, so m is that of one ordered state, \
             whereas the true ⟨σ⟩ averages over both"
        );
        match spec.search.start {
            NameOrFile::Name(StartName::Field) => report.warnings.push(remark),
            _ => report.notes.push(format!("From this start, {remark}.")),
        }
    }
    let Some(rate) = summary.find_number(&RATE) else { return };
    let beyond = is_beyond_at_line(spec, rate).then(|| significant(rate, 6));
    if spec.matrix.is_signed() {
        report.warnings.extend(beyond.map(|rate| {
            format!(
                "β is beyond the de Almeida-Thouless (AT) line, as the rate is {rate} > 1: the TAP equations have many \
                 solutions there, and neither one of them nor the replica-symmetric values are the true ones"
            )
        }));
    } else {
        let note = "The predicted values are those of a random matrix with the spectrum of J. The measured ones do not rest on them.";
        report.notes.push(note.into());
        report.notes.extend(beyond.map(|_| {
            "That random matrix is a spin glass at this β. If your model is one too, this solution is one of many, and \
             another --start shows that."
                .into()
        }));
    }
}

/// The start of a sentence on the samples whose `flag` is 1, if there are any.
fn solutions_that_have(summary: &Record, flag: &Quantity) -> Option<String> {
    let share = summary.find_mean(flag).filter(|&share| share > 0.0)?;
    Some(if share < 1.0 {
        format!("{}% of the solutions have", (100.0 * share).ceil())
    } else {
        "the solution has".into()
    })
}
