//! Checks the tables of `docs/datasets.md` against the declarations.

use super::{fit, local_law, overlap, semirandom, tap};
use crate::quantity::{Averaging, Quantity};
use crate::runner::{scaling, sweep, verdict};
use crate::store;

const UNDER_HEADINGS: &str = "|---|---|---|---|\n";

fn row(quantity: &Quantity) -> String {
    let name = if quantity.path.ends_with('/') { "NAME" } else { "" };
    let axes: Vec<&str> = quantity.axes.iter().map(|axis| axis.name).collect();
    let average = match quantity.averaging {
        Averaging::NotAveraged => String::new(),
        Averaging::Mean | Averaging::MeanAs(_) => format!("`{}`", quantity.average().name()),
        Averaging::RootMeanSquare => format!("`{}`, as a root mean square", quantity.average().name()),
    };
    let description = quantity.description.replace('|', "\\|");
    format!("| `/{}{name}` | {} | {description} | {average} |\n", quantity.path, axes.join(", "))
}

#[test]
fn the_manual_lists_the_declared_quantities() {
    let tables: [&[&[&Quantity]]; 14] = [
        &[store::quantities::SAMPLE_STATE, store::quantities::TIMINGS, verdict::VERDICT],
        semirandom::quantities::SAMPLE_QUANTITIES,
        semirandom::quantities::THEORY_QUANTITIES,
        local_law::quantities::SAMPLE_QUANTITIES,
        &[local_law::quantities::PREDICTION.quantities, local_law::quantities::OTHER_THEORY],
        tap::quantities::SAMPLE_QUANTITIES,
        tap::quantities::SUMMARY_QUANTITIES,
        overlap::quantities::SAMPLE_QUANTITIES,
        overlap::quantities::SUMMARY_QUANTITIES,
        &[fit::quantities::FITTED.quantities, fit::quantities::DATA],
        &[sweep::quantities::POINTS],
        &[sweep::quantities::SERIES, semirandom::quantities::SLOPES, local_law::quantities::SLOPES],
        overlap::quantities::SERIES_QUANTITIES,
        &[scaling::LAUNCHES, scaling::PHASES],
    ];
    let manual = include_str!("../../docs/datasets.md");
    let mut sections = manual.split(UNDER_HEADINGS);
    assert_eq!(sections.clone().count(), tables.len() + 1, "the number of tables");
    let mut expected = sections.next().unwrap().to_owned();
    for (lists, section) in tables.iter().zip(sections) {
        expected += UNDER_HEADINGS;
        expected.extend(lists.concat().into_iter().map(row));
        expected.extend(section.split_inclusive('\n').skip_while(|line| line.starts_with('|')));
    }
    let corrected = concat!(env!("OUT_DIR"), "/datasets.md");
    std::fs::write(corrected, &expected).unwrap();
    assert!(manual == expected, "the tables are out of date; to mend them: cp {corrected} docs/datasets.md");
}
