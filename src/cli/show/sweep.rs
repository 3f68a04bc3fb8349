//! What is printed of a sweep: a table of its points, its series in N, and its points' warnings.

use super::failures::{LISTED, warn_of_failures};
use crate::cli::output::print;
use crate::error::Result;
use crate::job::JOBS;
use crate::quantity::{AVERAGES, PREDICTIONS, Quantity, Record};
use crate::runner::report::{columns, significant};
use crate::runner::sweep::quantities::{POINT_CAUSE, POINT_STATUS, POINT_VERDICT, POINT_WARNINGS, SERIES_REPORT};
use crate::runner::verdict::Finding;
use crate::runner::{Grid, JobKind, PointState, Shard};
use crate::setting::Choice;
use crate::setting::table::plain;
use crate::store::{ResultFile, Status};
use std::collections::BTreeMap;

/// The table has no more points than this.
const MOST_ROWS: usize = 24;

/// Such as "4 points (3 complete, 1 failed)".
fn count_points(statuses: &[String]) -> String {
    let counts = Status::ALL.iter().map(|status| status.name()).filter_map(|status| {
        let count = statuses.iter().filter(|stored| *stored == status).count();
        (count > 0).then(|| format!("{count} {status}"))
    });
    let counts = counts.collect::<Vec<_>>().join(", ");
    if statuses.is_empty() { "no points".into() } else { format!("{} points ({counts})", statuses.len()) }
}

/// A heading, and then a cell for each point of the table.
type Column = Vec<String>;

fn column(heading: &str, cells: impl IntoIterator<Item = String>) -> Column {
    std::iter::once(heading.into()).chain(cells.into_iter().take(MOST_ROWS)).collect()
}

/// The mean, its standard error and the prediction. Those that the sweep lacks have no cells.
fn headline_columns(numbers: &Record, headline: &Quantity) -> [Column; 3] {
    // The column of a quantity along t is its last value.
    let scalar = headline.with_suffix(if headline.axes.is_empty() { "" } else { "_last" });
    let (name, mean) = (scalar.name(), AVERAGES.with_suffix(scalar.name()));
    let cells = |quantity: &Quantity, digits: usize| {
        let values = numbers.find(quantity).map_or(&[][..], |array| &array.values);
        values.iter().map(move |&value| significant(value, digits))
    };
    let predicted = if numbers.find(&mean).is_some() { "predicted" } else { name };
    [
        column(name, cells(&mean, 4)),
        column("±", cells(&mean.stderr(), 1)),
        column(predicted, cells(&PREDICTIONS.with_suffix(name), 4)),
    ]
}

/// `statuses` and `warnings` have an entry for each point.
fn table(file: &ResultFile, grid: &Grid, statuses: &[String], warnings: &[String]) -> Result<String> {
    let rows = grid.points().min(MOST_ROWS);
    let coordinate = |point: usize, axis: usize| grid.coordinates(point).nth(axis).map(|(_, value)| plain(value));
    let mut table = vec![column("point", (0..rows).map(|point| point.to_string()))];
    for (index, axis) in grid.axes.iter().enumerate() {
        table.push(column(&axis.key, (0..rows).filter_map(|point| coordinate(point, index))));
    }
    let numbers = file.summary()?;
    for headline in JobKind::of(&grid.fixed, JOBS)?.headlines {
        table.extend(headline_columns(&numbers, headline));
    }
    let unless = |text: String, usual: &str| if text == usual { String::new() } else { text };
    table.push(column("status", statuses.iter().map(|status| unless(status.clone(), Status::Complete.name()))));
    table.push(column("verdict", file.texts_if_any(&POINT_VERDICT.path)?));
    table.push(column("warnings", warnings.iter().map(|own| unless(own.lines().count().to_string(), "0"))));
    let line = |row: usize| table.iter().map(|column| column.get(row).cloned().unwrap_or_default()).collect();
    let rest = grid.points() - rows;
    let rest = if rest > 0 { format!("  and {rest} more, in summary.csv\n") } else { String::new() };
    Ok(columns(&(0..=rows).map(line).collect::<Vec<_>>()) + &rest)
}

/// Warnings that differ only in their numbers are given once, for the first point that has one.
fn pass_on_warnings(grid: &Grid, warnings: &[String]) {
    struct Alike<'a> {
        first_point: usize,
        first_text: &'a str,
        points: usize,
    }
    let mut by_words: BTreeMap<String, Alike> = BTreeMap::new();
    for (first_point, own) in warnings.iter().enumerate().take(grid.points()) {
        for first_text in own.lines() {
            let words = first_text.split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect();
            by_words.entry(words).or_insert(Alike { first_point, first_text, points: 0 }).points += 1;
        }
    }
    let mut kinds = Vec::from_iter(by_words.into_values());
    kinds.sort_by_key(|kind| (std::cmp::Reverse(kind.points), kind.first_point));
    for Alike { first_point, first_text, points } in kinds.iter().take(2 * LISTED) {
        let others = if *points > 1 { format!(" and {} more", points - 1) } else { String::new() };
        log::warn!("point {first_point} ({}){others}: {first_text}", grid.label(*first_point, usize::MAX));
    }
    if kinds.len() > 2 * LISTED {
        log::warn!("the summary has further warnings, in its column `{}`", POINT_WARNINGS.name());
    }
}

pub fn summary(file: &ResultFile) -> Result<()> {
    let grid = Grid::parse(&file.attribute("config").unwrap_or_default(), JOBS)?;
    let axes = file.attribute("axes").unwrap_or_default().replace(' ', ", ");
    let (statuses, warnings) = (file.texts(&POINT_STATUS.path)?, file.texts_if_any(&POINT_WARNINGS.path)?);
    print(&format!("Sweep over {axes}: {}\n", count_points(&statuses)));
    print(&table(file, &grid, &statuses, &warnings)?);
    let reports = file.texts_if_any(&SERIES_REPORT.path)?;
    reports.iter().take(LISTED).for_each(|report| print(report));
    if reports.len() > LISTED {
        print(&format!("All {} series are in /exponent and /series/report.\n", reports.len()));
    }
    pass_on_warnings(&grid, &warnings);
    warn_of_failures("point", file.texts(&POINT_CAUSE.path)?.iter().enumerate());
    let verdicts = file.texts_if_any(&POINT_VERDICT.path)?;
    let count = |finding: Finding| verdicts.iter().filter(|verdict| *verdict == finding.name()).count();
    let [holds, fails, open] = [Finding::Holds, Finding::Fails, Finding::Open].map(count);
    if holds + fails + open > 0 {
        print(&format!(
            "Verdict: the prediction holds at {holds} of the points, fails at {fails}, and is open at {open}.\n"
        ));
    }
    Ok(())
}

/// For a shard that has not written the summary.
pub fn shard(Shard { index, count }: Shard, states: &BTreeMap<usize, PointState>) {
    let statuses: Vec<_> = states.values().map(|state| state.status.name().to_owned()).collect();
    print(&format!("Shard {index}/{count}: {}\n", count_points(&statuses)));
    print("The shard that finishes last writes the summary; --summary-only writes it at any time.\n");
    warn_of_failures("point", states.iter().map(|(index, state)| (*index, &state.cause)));
}
