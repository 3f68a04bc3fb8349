//! What is printed of a result file, at the end of a run and by `show`.

use super::output::print;
use crate::error::Result;
use crate::job::spec_of;
use crate::runner::assessment::Assessment;
use crate::runner::report::{columns, significant};
use crate::runner::scaling::{EFFICIENCY, GFLOPS, RANKS, SECONDS, SECONDS_IN_MPI, SIZE, SPEEDUP, THREADS, TOTAL};
use crate::runner::sweep::quantities::{POINT_CAUSE, POINT_STATUS, SERIES_REPORT};
use crate::runner::{PointState, Shard};
use crate::setting::Choice;
use crate::store::quantities::FAILURE;
use crate::store::{ResultFile, Status, published};
use std::collections::BTreeMap;
use std::iter::once;
use std::path::Path;

/// Failures and series that are listed before the rest is left to the file.
const LISTED: usize = 6;

pub fn any(path: &Path) -> Result<()> {
    let summary = path.join("summary.h5");
    let file = ResultFile::open(if summary.exists() { &summary } else { path })?;
    let text = |name| file.attribute(name).unwrap_or_default();
    match text("command").as_str() {
        "sweep" => sweep(&file),
        "scaling" => scaling(&file),
        _ => job(&file).map_err(|error| error.at(path.display())),
    }?;
    let [status, version, ranks, threads] = ["status", "version", "ranks", "threads"].map(text);
    print(&format!("Status: {status}. Written by semiamp {version}; ranks: {ranks}, threads per rank: {threads}.\n"));
    Ok(())
}

/// Takes the number and the cause of each sample or point. The cause is empty unless it failed.
fn warn_of_failures<'a>(what: &str, causes: impl ExactSizeIterator<Item = (usize, &'a String)>) {
    let all = causes.len();
    let failed: Vec<_> = causes.filter(|(_, cause)| !cause.is_empty()).collect();
    failed.iter().take(LISTED).for_each(|(index, cause)| log::warn!("{what} {index} failed: {cause}"));
    if failed.len() > LISTED {
        log::warn!("{} of {all} {what}s failed in all", failed.len());
    }
}

/// Such as "4 points (3 complete, 1 failed)".
fn count_points(statuses: &[String]) -> String {
    let counts = Status::ALL.iter().map(|status| status.name()).filter_map(|status| {
        let count = statuses.iter().filter(|stored| *stored == status).count();
        (count > 0).then(|| format!("{count} {status}"))
    });
    let counts = counts.collect::<Vec<_>>().join(", ");
    if statuses.is_empty() { "no points".into() } else { format!("{} points ({counts})", statuses.len()) }
}

pub fn job(file: &ResultFile) -> Result<()> {
    let spec = spec_of(file)?;
    let finished = file.attribute("samples_finished").unwrap_or_default();
    let has_results = finished != "0" || spec.sampling().theory_only;
    let assessment = has_results.then(|| Assessment::of(&*spec, file, &published::summary(file)?)).transpose()?;
    if let Some(Assessment { report, .. }) = &assessment {
        print(&report.to_string());
        report.warnings.iter().for_each(|warning| log::warn!("{warning}"));
    }
    warn_of_failures("sample", file.texts(&FAILURE.path).unwrap_or_default().iter().enumerate());
    if file.status() == Some(Status::Interrupted) {
        log::warn!("only {finished} of {} samples are finished", spec.sampling().samples);
    }
    if let Some(verdict) = assessment.and_then(|assessment| assessment.verdict) {
        print(&format!("{}\n", verdict.sentence));
    }
    Ok(())
}

pub fn sweep(file: &ResultFile) -> Result<()> {
    let axes = file.attribute("axes").unwrap_or_default().replace(' ', ", ");
    print(&format!("Sweep over {axes}: {}\n", count_points(&file.texts(&POINT_STATUS.path)?)));
    let reports = file.texts(&SERIES_REPORT.path).unwrap_or_default();
    reports.iter().take(LISTED).for_each(|report| print(report));
    if reports.len() > LISTED {
        print(&format!("All {} series are in /exponent and /series/report.\n", reports.len()));
    }
    warn_of_failures("point", file.texts(&POINT_CAUSE.path)?.iter().enumerate());
    Ok(())
}

/// For a shard that has not written the summary.
pub fn shard(Shard { index, count }: Shard, states: &BTreeMap<usize, PointState>) {
    let statuses: Vec<_> = states.values().map(|state| state.status.name().to_owned()).collect();
    print(&format!("Shard {index}/{count}: {}\n", count_points(&statuses)));
    print("The shard that finishes last writes the summary; --summary-only writes it at any time.\n");
    warn_of_failures("point", states.iter().map(|(index, state)| (*index, &state.cause)));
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
