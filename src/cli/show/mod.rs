//! What is printed of a result file, at the end of a run and by `show`.

mod failures;
pub mod sweep;

use super::output::print;
use crate::error::Result;
use crate::job::spec_of;
use crate::runner::assessment::Assessment;
use crate::runner::report::{columns, significant};
use crate::runner::scaling::{EFFICIENCY, GFLOPS, RANKS, SECONDS, SECONDS_IN_MPI, SIZE, SPEEDUP, THREADS, TOTAL};
use crate::store::quantities::FAILURE;
use crate::store::{ResultFile, Status, published};
use failures::warn_of_failures;
use std::iter::once;
use std::path::Path;

pub fn any(path: &Path) -> Result<()> {
    let summary = path.join("summary.h5");
    let file = ResultFile::open(if summary.exists() { &summary } else { path })?;
    let text = |name| file.attribute(name).unwrap_or_default();
    match text("command").as_str() {
        "sweep" => sweep::summary(&file),
        "scaling" => scaling(&file),
        _ => job(&file).map_err(|error| error.at(path.display())),
    }?;
    let [status, version, ranks, threads] = ["status", "version", "ranks", "threads"].map(text);
    print(&format!("Status: {status}. Written by semiamp {version}; ranks: {ranks}, threads per rank: {threads}.\n"));
    Ok(())
}

pub fn job(file: &ResultFile) -> Result<()> {
    let spec = spec_of(file)?;
    let finished = file.attribute("samples_finished").unwrap_or_default();
    let assessment = Assessment::of(&*spec, file, &published::summary(file)?)?;
    if let Some(Assessment { report, .. }) = &assessment {
        print(&report.to_string());
        report.warnings.iter().for_each(|warning| log::warn!("{warning}"));
    }
    let numbers = spec.sampling().numbers()?;
    let causes = file.texts_if_any(&FAILURE.path)?;
    warn_of_failures("sample", causes.iter().enumerate().map(|(row, cause)| (numbers.in_row(row), cause)));
    if file.status() == Some(Status::Interrupted) {
        log::warn!("only {finished} of {} samples are finished", spec.sampling().samples);
    }
    if let Some(verdict) = assessment.and_then(|assessment| assessment.verdict) {
        print(&format!("{}\n", verdict.sentence));
    }
    Ok(())
}

pub fn scaling(file: &ResultFile) -> Result<()> {
    let study = file.summary()?;
    let of_run = [&RANKS, &THREADS, &SIZE];
    let of_phase = [&SECONDS, &SECONDS_IN_MPI, &GFLOPS, &SPEEDUP, &EFFICIENCY];
    let headings = of_run.iter().chain(&of_phase).map(|quantity| quantity.label);
    let mut lines = vec![once("phase").chain(headings).map(String::from).collect()];
    let phases = study.members(&SECONDS).map(|(phase, _)| phase);
    for phase in phases.filter(|&phase| phase != TOTAL).chain([TOTAL]) {
        let shown = of_run.into_iter().cloned().chain(of_phase.map(|quantity| quantity.with_suffix(phase)));
        let arrays = shown.map(|quantity| study.read(&quantity)).collect::<Result<Vec<_>>>()?;
        for run in 0..arrays[0].values.len() {
            let cells = arrays.iter().map(|array| array.values.get(run).map(|value| significant(*value, 3)));
            lines.push(once(phase.to_owned()).chain(cells.map(Option::unwrap_or_default)).collect());
        }
    }
    print(&format!("Scaling study, {}\n{}", file.attribute("scaling").unwrap_or_default(), columns(&lines)));
    Ok(())
}
