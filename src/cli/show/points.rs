//! The short table of a sweep: each point's place on the axes, its job's headline numbers, and its verdict.

use crate::cli::output::print_csv;
use crate::error::Result;
use crate::job::JOBS;
use crate::quantity::{AVERAGES, Quantity, Record};
use crate::runner::report::{columns, significant};
use crate::runner::sweep::quantities::{POINT_STATUS, POINT_VERDICT, POINT_WARNINGS};
use crate::runner::sweep::table::{exact, in_summary};
use crate::runner::{Grid, JobKind};
use crate::setting::Choice;
use crate::setting::table::plain;
use crate::store::{ResultFile, Status};
use std::iter::once;

/// The printed table has no more points than this.
const MOST_ROWS: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// With short headings and rounded numbers, and without what goes without saying.
    Printed,
    Csv,
}

/// A heading, and then a cell for each point.
type Column = Vec<String>;

fn column(heading: &str, cells: impl IntoIterator<Item = String>) -> Column {
    once(heading.into()).chain(cells).collect()
}

/// The mean, its standard error and the prediction at the first `points`, as far as the sweep has them.
fn headline_columns(
    grid: &Grid,
    numbers: &Record,
    headline: &Quantity,
    points: usize,
    form: Form,
) -> Result<Vec<Column>> {
    let scalar = in_summary(headline);
    let (name, mean) = (scalar.name(), AVERAGES.with_suffix(scalar.name()));
    let values = |quantity: &Quantity| numbers.find(quantity).map_or(Vec::new(), |array| array.values.clone());
    let predicted = if numbers.find(&mean).is_some() { "predicted" } else { name };
    let part = |values: Vec<f64>, printed_heading: &str, digits: usize, csv_ending: &str| match form {
        Form::Printed => column(printed_heading, values.into_iter().map(|value| significant(value, digits))),
        Form::Csv => column(&format!("{name}{csv_ending}"), values.into_iter().map(exact)),
    };
    let parts = [
        part(values(&mean), name, 4, ""),
        part(values(&mean.stderr()), "±", 1, "_stderr"),
        part(grid.predictions(numbers, name, points)?, predicted, 4, "_predicted"),
    ];
    Ok(parts.into_iter().filter(|column| column.len() > 1).collect())
}

/// The headings, and then a line for each point.
fn lines(file: &ResultFile, grid: &Grid, form: Form) -> Result<impl Iterator<Item = Vec<String>> + use<>> {
    let points = if form == Form::Printed { grid.points().min(MOST_ROWS) } else { grid.points() };
    let coordinate = |point: usize, axis: usize| grid.coordinates(point).nth(axis).map(|(_, value)| plain(value));
    let mut table = vec![column("point", (0..points).map(|point| point.to_string()))];
    for (index, axis) in grid.axes.iter().enumerate() {
        table.push(column(&axis.key, (0..points).filter_map(|point| coordinate(point, index))));
    }
    let numbers = file.summary()?;
    for headline in JobKind::of(&grid.fixed, JOBS)?.headlines {
        table.extend(headline_columns(grid, &numbers, headline, points, form)?);
    }
    let unless = |text: String, usual: &str| if text == usual && form == Form::Printed { String::new() } else { text };
    let (statuses, warnings) = (file.texts(&POINT_STATUS.path)?, file.texts_if_any(&POINT_WARNINGS.path)?);
    table.push(column("status", statuses.into_iter().map(|status| unless(status, Status::Complete.name()))));
    table.push(column("verdict", file.texts_if_any(&POINT_VERDICT.path)?));
    table.push(column("warnings", warnings.iter().map(|own| unless(own.lines().count().to_string(), "0"))));
    Ok((0..=points).map(move |row| table.iter().map(|column| column.get(row).cloned().unwrap_or_default()).collect()))
}

/// The first points, in aligned columns.
pub fn printed(file: &ResultFile, grid: &Grid) -> Result<String> {
    let rest = grid.points().saturating_sub(MOST_ROWS);
    let rest = if rest > 0 { format!("  and {rest} more, which `show --csv` lists\n") } else { String::new() };
    Ok(columns(&Vec::from_iter(lines(file, grid, Form::Printed)?)) + &rest)
}

pub fn csv(file: &ResultFile) -> Result<()> {
    print_csv(lines(file, &Grid::of(file, JOBS)?, Form::Csv)?.map(Ok))
}
