//! What is printed of a result file, at the end of a run and by `show`.

use super::print;
use crate::error::Result;
use crate::runner::report::{columns, significant};
use crate::runner::scaling::TOTAL;
use crate::runner::sweep::share::Shard;
use crate::runner::sweep::state::{PENDING, State};
use crate::store::published;
use crate::store::result_file::ResultFile;
use crate::store::result_file::{COMPLETE, FAILED, INTERRUPTED};
use std::collections::BTreeMap;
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
    let counts = [COMPLETE, FAILED, INTERRUPTED, PENDING].into_iter().filter_map(|status| {
        let count = statuses.iter().filter(|stored| *stored == status).count();
        (count > 0).then(|| format!("{count} {status}"))
    });
    let counts = counts.collect::<Vec<_>>().join(", ");
    if statuses.is_empty() { "no points".into() } else { format!("{} points ({counts})", statuses.len()) }
}

pub fn job(file: &ResultFile) -> Result<()> {
    let text = |name| file.attribute(name).unwrap_or_default();
    let spec = crate::job::spec_of(file)?;
    let finished = text("samples_finished");
    if finished != "0" || spec.sampling().theory_only {
        let report = spec.report(&published::summary(file)?)?;
        print(&report.to_string());
        report.warnings.iter().for_each(|warning| log::warn!("{warning}"));
    }
    warn_of_failures("sample", file.texts("samples/failure").unwrap_or_default().iter().enumerate());
    if text("status") == INTERRUPTED {
        log::warn!("only {finished} of {} samples are finished", spec.sampling().samples);
    }
    Ok(())
}

pub fn sweep(file: &ResultFile) -> Result<()> {
    let axes = file.attribute("axes").unwrap_or_default().replace(' ', ", ");
    print(&format!("Sweep over {axes}: {}\n", count_points(&file.texts("points/status")?)));
    let reports = file.texts("series/report").unwrap_or_default();
    reports.iter().take(LISTED).for_each(|report| print(report));
    if reports.len() > LISTED {
        print(&format!("All {} series are in /exponent and /series/report.\n", reports.len()));
    }
    warn_of_failures("point", file.texts("points/cause")?.iter().enumerate());
    Ok(())
}

/// For a shard that has not written the summary.
pub fn shard(Shard { index, count }: Shard, states: &BTreeMap<usize, State>) {
    let statuses: Vec<_> = states.values().map(|state| state.status.clone()).collect();
    print(&format!("Shard {index}/{count}: {}\n", count_points(&statuses)));
    print("The shard that finishes last writes the summary; --summary-only writes it at any time.\n");
    warn_of_failures("point", states.iter().map(|(index, state)| (*index, &state.cause)));
}

pub fn scaling(file: &ResultFile) -> Result<()> {
    let record = file.summary()?;
    let headings = ["phase", "ranks", "threads", "N", "seconds", "in MPI", "GFLOP/s", "speed-up", "efficiency"];
    let mut lines = vec![headings.map(String::from).to_vec()];
    let phases = record.iter().filter_map(|(path, _)| path.strip_prefix("timing/"));
    for phase in phases.filter(|&phase| phase != TOTAL).chain([TOTAL]) {
        let measured =
            ["timing", "communication", "gflops", "speedup", "efficiency"].map(|group| format!("{group}/{phase}"));
        let paths = || ["runs/ranks", "runs/threads", "runs/n"].into_iter().chain(measured.iter().map(String::as_str));
        for run in 0..record.values("runs/ranks").len() {
            let cells =
                paths().map(|path| record.values(path).get(run).map_or(String::new(), |value| significant(*value, 3)));
            lines.push(std::iter::once(phase.to_owned()).chain(cells).collect());
        }
    }
    print(&format!("Scaling study, {}\n{}", file.attribute("scaling").unwrap_or_default(), columns(&lines)));
    Ok(())
}
