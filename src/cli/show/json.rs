//! `show --json`. JSON has neither NaN nor infinity, so both become `null`.

use super::job::JobAccount;
use crate::cli::output::print_data;
use crate::error::Result;
use crate::job::JOBS;
use crate::quantity::{Axis, Record};
use crate::runner::Grid;
use crate::runner::assessment::Assessment;
use crate::runner::report::{Comparison, Report};
use crate::runner::sweep::quantities::{POINT_CAUSE, POINT_FILE, POINT_STATUS, POINT_VERDICT, POINT_WARNINGS};
use crate::runner::sweep::table::LARGEST_ARRAY;
use crate::setting::Choice;
use crate::store::ResultFile;
use serde_json::{Map, Value, json};

fn nested(values: &[f64], axes: &[Axis]) -> Value {
    let Some((first, inner)) = axes.split_first() else { return json!(values.first()) };
    values.chunks((values.len() / first.len.max(1)).max(1)).map(|row| nested(row, inner)).collect()
}

/// Prints what every kind of file has, together with the members of the object `own`. A large array of several axes
/// stays in the file.
fn print_with(file: &ResultFile, summary: &Record, mut own: Value) -> Result<()> {
    let shown = summary.iter().filter(|(_, array)| array.axes.len() < 2 || array.values.len() <= LARGEST_ARRAY);
    own["numbers"] =
        Map::from_iter(shown.map(|(path, array)| (path.into(), nested(&array.values, &array.axes)))).into();
    own["settings"] = json!(file.config()?);
    for name in ["command", "status", "version"] {
        own[name] = json!(file.attribute(name));
    }
    print_data(format!("{own:#}\n"))
}

fn of_row((label, Comparison { measured, stderr, count, predicted }): &(String, Comparison)) -> Value {
    let samples = count.is_finite().then_some(*count as u64);
    json!({ "label": label.trim(), "measured": measured, "stderr": stderr, "samples": samples, "predicted": predicted })
}

pub fn of_job(file: &ResultFile) -> Result<()> {
    let JobAccount { summary, assessment, causes, unfinished, .. } = JobAccount::of(file)?;
    let (report, verdict) = assessment.map(|Assessment { report, verdict }| (report, verdict)).unwrap_or_default();
    let Report { title, samples, rows, notes, warnings } = report;
    let failed = causes.into_iter().filter(|(_, cause)| !cause.is_empty());
    let own = json!({
        "title": title,
        "samples": samples,
        "rows": Vec::from_iter(rows.iter().map(of_row)),
        "notes": notes,
        "warnings": Vec::from_iter(warnings.into_iter().chain(unfinished)),
        "failures": Vec::from_iter(failed.map(|(sample, cause)| json!({ "sample": sample, "cause": cause }))),
        "verdict": verdict.map(|own| json!({ "finding": own.finding.name(), "score": own.score, "sentence": own.sentence })),
    });
    print_with(file, &summary, own)
}

pub fn of_sweep(file: &ResultFile) -> Result<()> {
    let grid = Grid::of(file, JOBS)?;
    let place = |point: usize| Map::from_iter(grid.coordinates(point).map(|(key, value)| (key.clone(), json!(value))));
    let mut points = Vec::from_iter((0..grid.points()).map(|point| json!({ "settings": place(point) })));
    for column in [&POINT_STATUS, &POINT_CAUSE, &POINT_VERDICT, &POINT_WARNINGS, &POINT_FILE] {
        for (point, text) in points.iter_mut().zip(file.texts_if_any(&column.path)?) {
            point[column.name()] =
                if column.path == POINT_WARNINGS.path { text.lines().collect() } else { text.into() };
        }
    }
    print_with(file, &file.summary()?, json!({ "points": points }))
}

pub fn of_scaling(file: &ResultFile) -> Result<()> {
    print_with(file, &file.summary()?, json!({ "scaling": file.attribute("scaling") }))
}
