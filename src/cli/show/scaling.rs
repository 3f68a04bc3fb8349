//! The table of a scaling study.

use crate::cli::output::{print, print_csv};
use crate::error::Result;
use crate::runner::report::{columns, significant};
use crate::runner::scaling::{EFFICIENCY, GFLOPS, RANKS, SECONDS, SECONDS_IN_MPI, SIZE, SPEEDUP, THREADS, TOTAL};
use crate::runner::sweep::table::exact;
use crate::store::ResultFile;
use std::iter::once;

/// The headings, and then a line for each phase of each run.
fn lines(file: &ResultFile, cell: fn(f64) -> String) -> Result<Vec<Vec<String>>> {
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
            let cells = arrays.iter().map(|array| array.values.get(run).copied().map(cell));
            lines.push(once(phase.to_owned()).chain(cells.map(Option::unwrap_or_default)).collect());
        }
    }
    Ok(lines)
}

pub fn report(file: &ResultFile) -> Result<()> {
    let table = columns(&lines(file, |value| significant(value, 3))?);
    print(&format!("Scaling study, {}\n{table}", file.attribute("scaling").unwrap_or_default()));
    Ok(())
}

pub fn csv(file: &ResultFile) -> Result<()> {
    print_csv(lines(file, exact)?.into_iter().map(Ok))
}
