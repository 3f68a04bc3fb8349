//! `show --csv` of a job: a row for each sample.

use super::job::JobAccount;
use crate::cli::output::print_csv;
use crate::error::{Result, require};
use crate::quantity::Array;
use crate::runner::sweep::table::{LARGEST_IN_CSV, entry_names, exact};
use crate::store::quantities::{FAILED_SAMPLES, FAILURE, TIMINGS};
use crate::store::{RESERVED, ResultFile, RowReader};
use std::iter::once;

/// The columns that one dataset gives.
struct Columns {
    headings: Vec<String>,
    rows: RowReader,
    /// If so, it gives the value at the last t that the sample reached.
    is_along_t: bool,
}

impl Columns {
    /// `None` for a large array. One over the sites counts as large even if N is small.
    fn of(file: &ResultFile, path: &str) -> Result<Option<Self>> {
        let Array { axes, .. } = file.form(path, 1)?;
        let is_along_t = matches!(&axes[..], [axis] if axis.name == "t");
        let is_small = axes.iter().map(|axis| axis.len as f64).product::<f64>() <= LARGEST_IN_CSV as f64;
        let headings = match is_along_t {
            true => vec![format!("{path}_last")],
            false if is_small && axes.iter().all(|axis| !["site", "t"].contains(&&*axis.name)) => {
                entry_names(path, &axes).collect()
            }
            false => return Ok(None),
        };
        Ok(Some(Self { headings, rows: file.rows(path)?, is_along_t }))
    }

    fn cells(&mut self, row: usize) -> Result<Vec<f64>> {
        let values = self.rows.row(row)?;
        let last = values.iter().copied().rfind(|value| !value.is_nan());
        Ok(if self.is_along_t { vec![last.unwrap_or(f64::NAN)] } else { values })
    }
}

pub fn csv(file: &ResultFile) -> Result<()> {
    let JobAccount { numbers, causes, unfinished, .. } = JobAccount::of(file)?;
    let samples = file.shape(&FAILED_SAMPLES.path).ok().and_then(|shape| shape.first().copied()).unwrap_or(0);
    require!(samples > 0, "it has no samples to make rows of; --json has its prediction");
    unfinished.inspect(|warning| log::warn!("{warning}"));
    let mut datasets = Vec::new();
    let mut paths = Vec::from_iter(file.per_sample()?.into_iter().filter(|path| !path.starts_with(RESERVED)));
    // What a sample cost comes after what it found.
    paths.sort_by_key(|path| TIMINGS.iter().any(|group| path.starts_with(&*group.path)));
    for path in paths {
        datasets.extend(Columns::of(file, &path)?);
    }
    let of_numbers = datasets.iter().flat_map(|columns| columns.headings.clone());
    let headings = ["sample".into(), FAILURE.path.to_string()].into_iter().chain(of_numbers).collect();
    let rows = (0..samples).map(|row| {
        let cause = causes.get(row).map(|(_, cause)| cause.clone()).unwrap_or_default();
        let mut cells = vec![numbers.in_row(row).to_string(), cause];
        for columns in &mut datasets {
            cells.extend(columns.cells(row)?.into_iter().map(exact));
        }
        Ok(cells)
    });
    print_csv(once(Ok(headings)).chain(rows))
}
