//! What is printed of a sweep: a table of its points, its series in N, and its points' warnings.

use super::failures::{LISTED, warn_of_failures};
use super::points;
use crate::cli::output::print;
use crate::error::Result;
use crate::job::JOBS;
use crate::runner::report::counted;
use crate::runner::sweep::quantities::{POINT_CAUSE, POINT_STATUS, POINT_VERDICT, POINT_WARNINGS, SERIES_REPORT};
use crate::runner::verdict::Finding;
use crate::runner::{Grid, PointState, Shard};
use crate::setting::Choice;
use crate::store::{ResultFile, Status};
use std::collections::BTreeMap;

/// Such as "4 points (3 complete, 1 failed)".
fn count_points(statuses: &[String]) -> String {
    let counts = Status::ALL.iter().map(|status| status.name()).filter_map(|status| {
        let count = statuses.iter().filter(|stored| *stored == status).count();
        (count > 0).then(|| format!("{count} {status}"))
    });
    let counts = counts.collect::<Vec<_>>().join(", ");
    if statuses.is_empty() { "no points".into() } else { format!("{} ({counts})", counted(statuses.len(), "point")) }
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

pub fn report(file: &ResultFile) -> Result<()> {
    let grid = Grid::of(file, JOBS)?;
    let axes = file.attribute("axes").unwrap_or_default().replace(' ', ", ");
    let (statuses, warnings) = (file.texts(&POINT_STATUS.path)?, file.texts_if_any(&POINT_WARNINGS.path)?);
    print(&format!("Sweep over {axes}: {}\n", count_points(&statuses)));
    print(&points::printed(file, &grid)?);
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
