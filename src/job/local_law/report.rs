//! The table that ends a run of `local-law --energy`.

use super::evidence::resolved_points;
use super::grid::{Grid, evenly_spread};
use super::quantities::*;
use super::spec::LocalLawSpec;
use crate::error::Result;
use crate::job::semirandom::quantities::OUTLIER_OVERLAP;
use crate::local_law::LARGEST_RATIO;
use crate::local_law::spectrum::{GOE_GAP_RATIO, POISSON_GAP_RATIO};
use crate::quantity::{Quantity, Record};
use crate::runner::report::{columns, significant};
use crate::runner::{Comparison, Report};

/// A larger grid is shown in part.
const MOST_ROWS: usize = 40;
/// The user is told of extreme eigenvalues that are known less well than to this share of their distance.
const NOTICEABLE_ERROR: f64 = 1e-4;

/// An average at one point of the grid, beside its prediction if there is one.
pub fn compared(summary: &Record, measured: &Quantity, predicted: &Quantity, index: usize) -> Comparison {
    Comparison {
        predicted: summary.entry(predicted, index).unwrap_or(f64::NAN),
        ..Comparison::of(summary, measured, index)
    }
}

/// At most `most` of the points, evenly spread, and a line that says so if they are not all.
pub fn shown_points(grid: &Grid, most: usize) -> (Vec<usize>, String) {
    let (all, shown) = (grid.len(), grid.len().min(most));
    let rest = if shown < all {
        format!("  These are {shown} of the {all} points; the file has them all.\n")
    } else {
        String::new()
    };
    (evenly_spread(all, most), rest)
}

pub fn report(spec: &LocalLawSpec, summary: &Record) -> Result<Report> {
    let grid = &grid_of(summary)?;
    let parameters = if grid.len() == 1 { grid.label(0) } else { format!("{} values of z", grid.len()) };
    let mut report = Report::new(spec.matrix.title("Local law", &spec.sampling, &parameters));
    if grid.len() == 1 {
        add_single_point(&mut report, summary);
    } else {
        report.notes.push(grid_table(summary, grid, spec.sampling.theory_only));
    }
    add_spectrum(&mut report, summary);
    if spec.matrix.matrix.is_some() {
        report
            .notes
            .push("Your matrix is its own law: m is its Tr G/N, so only the other deviations test anything.".into());
    }
    add_check(&mut report, summary, grid, spec.grid.diagonal_only)?;
    Ok(report)
}

fn add_single_point(report: &mut Report, summary: &Record) {
    let deviations = DEVIATIONS.iter().map(|kind| (kind.deviation, kind.prediction));
    let means = [
        (&STIELTJES_REAL, &PREDICTED_REAL),
        (&STIELTJES_IMAGINARY, &PREDICTED_IMAGINARY),
        (&DENSITY, &PREDICTED_DENSITY),
    ];
    for (measured, predicted) in deviations.chain(means) {
        report.compare(measured.label, compared(summary, measured, predicted, 0));
    }
    report.add(summary, &DELOCALIZATION);
    report.add(summary, &WARD_RESIDUAL);
    if let Some((re, im)) = summary.find_number(&DILUTED_REAL).zip(summary.find_number(&DILUTED_IMAGINARY)) {
        let [re, im] = [re, im].map(|part| significant(part, 6));
        report.notes.push(format!("To first order in 1/d, Tr G/N has the real part {re} and the imaginary part {im}."));
    }
}

/// A row for each point, with the ratios, or with the predicted deviations if nothing is measured.
fn grid_table(summary: &Record, grid: &Grid, theory_only: bool) -> String {
    let mut numbers = vec![("density", DENSITY.average(), 4), ("predicted", PREDICTED_DENSITY.clone(), 4)];
    for kind in &DEVIATIONS {
        numbers.push((kind.name, if theory_only { kind.prediction.clone() } else { kind.ratio.average() }, 3));
    }
    numbers.push(("Ward", WARD_RESIDUAL.average(), 1));
    let headings =
        ["E", "η"].into_iter().chain(numbers.iter().map(|(heading, ..)| *heading)).map(String::from).collect();
    let row = |index: usize| {
        let cell = |(_, quantity, digits): &(_, Quantity, usize)| {
            significant(summary.entry(quantity, index).unwrap_or(f64::NAN), *digits)
        };
        grid.cells(index).into_iter().chain(numbers.iter().map(cell)).collect()
    };
    let (shown, rest) = shown_points(grid, MOST_ROWS);
    let lines: Vec<Vec<String>> = std::iter::once(headings).chain(shown.into_iter().map(row)).collect();
    let caption = if theory_only {
        "The predicted density and deviations:"
    } else {
        "The density, and each deviation over its prediction:"
    };
    format!("{caption}\n{}{rest}", columns(&lines)).trim_end().into()
}

fn add_spectrum(report: &mut Report, summary: &Record) {
    for (measured, predicted) in
        [(&LOWEST, &PREDICTED_LOWEST), (&HIGHEST, &PREDICTED_HIGHEST), (&TOP_OVERLAP, &OUTLIER_OVERLAP)]
    {
        report.compare(measured.label, compared(summary, measured, predicted, 0));
    }
    report.add(summary, &MEAN_PARTICIPATION_RATIO);
    report.add(summary, &MEAN_GAP_RATIO);
    if summary.find_mean(&MEAN_GAP_RATIO).is_some() {
        report.notes.push(format!(
            "A Gaussian matrix has the participation ratio 1/3 and the gap ratio {GOE_GAP_RATIO}; localised states have 0 and \
             {POISSON_GAP_RATIO:.4}."
        ));
    }
    let width = summary
        .find_mean(&HIGHEST)
        .zip(summary.find_mean(&LOWEST))
        .map_or(f64::NAN, |(highest, lowest)| highest - lowest);
    if let Some(error) =
        summary.find_mean(&EXTREME_ERROR).filter(|&error| width > 0.0 && error > NOTICEABLE_ERROR * width)
    {
        let error = significant(error, 2);
        report.notes.push(format!(
            "The search for the extreme eigenvalues was cut short: they may lie about {error} further out."
        ));
    }
}

/// Whether the entrywise law holds where it is predicted.
fn add_check(report: &mut Report, summary: &Record, grid: &Grid, diagonal_only: bool) -> Result<()> {
    let (ratio, resolved) =
        (if diagonal_only { &DIAGONAL_RATIO } else { &ENTRYWISE_RATIO }, resolved_points(summary, grid)?);
    if let Some(first) = (0..grid.len()).find(|index| resolved.binary_search(index).is_err()) {
        let others = grid.len() - resolved.len() - 1;
        let others = if others > 0 { format!(" and {others} more point(s)") } else { String::new() };
        report.notes.push(format!(
            "At {}{others}, z is near enough to feel single eigenvalues. The predictions do not apply there, and are not tested.",
            grid.label(first)
        ));
    }
    let mean = |quantity: &Quantity, index: usize| Comparison::of(summary, quantity, index).measured;
    let measured = resolved.iter().copied().filter(|&index| !mean(ratio, index).is_nan());
    let Some(worst) = measured.max_by(|&a, &b| mean(ratio, a).total_cmp(&mean(ratio, b))) else { return Ok(()) };
    let place = if grid.len() > 1 { format!(" at its largest, at {}", grid.label(worst)) } else { String::new() };
    let figure = format!("the {} is {}{place}", ratio.label, significant(mean(ratio, worst), 3));
    let shares: Vec<f64> =
        resolved.iter().map(|&index| mean(&POINT_PASSED, index)).filter(|&share| share < 1.0).collect();
    if shares.is_empty() {
        report.notes.push(format!("The local-law check passes: {figure}."));
    } else {
        let points =
            if grid.len() > 1 { format!(" at {} of {} points", shares.len(), resolved.len()) } else { String::new() };
        let samples = if shares.iter().all(|&share| share > 0.0) { " in some samples" } else { "" };
        report
            .warnings
            .push(format!("the local-law check fails{points}{samples}: {figure}; the limit is {LARGEST_RATIO}"));
    }
    Ok(())
}
