//! The table that ends a run of `local-law --energy`.

use super::evidence::{fails_check, tested_points};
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

/// At most `most` of the points, which form a coarser grid, and a line that says so if they are not all. That grid keeps
/// `least_etas` values of η if there are so many.
pub fn shown_points(grid: &Grid, most: usize, least_etas: usize) -> (Vec<usize>, String) {
    let etas = evenly_spread(&grid.etas, (most / grid.energies.len()).max(least_etas));
    let shown = grid.indices(&evenly_spread(&grid.energies, most / etas.len()), &etas);
    let rest = format!("  These are {} of the {} points; the file has them all.\n", shown.len(), grid.len());
    let is_whole = shown.len() == grid.len();
    (shown, if is_whole { String::new() } else { rest })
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
    add_spectrum(&mut report, summary, spec.matrix.structure.spike.is_some_and(|strength| strength > 0.0));
    if spec.matrix.matrix.is_some() {
        report
            .notes
            .push("Your matrix is its own law: m is its Tr G/N, so only the other deviations test anything.".into());
    }
    add_check(&mut report, summary, grid, spec.grid.diagonal_only);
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
    let mut numbers = vec![("density", DENSITY.average(), 4), ("−Im m/π", PREDICTED_DENSITY.clone(), 4)];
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
    let (shown, rest) = shown_points(grid, MOST_ROWS, 3);
    let lines: Vec<Vec<String>> = std::iter::once(headings).chain(shown.into_iter().map(row)).collect();
    let caption = if theory_only {
        "The predicted density and deviations:"
    } else {
        "The density, and each deviation over its prediction:"
    };
    format!("{caption}\n{}{rest}", columns(&lines)).trim_end().into()
}

fn add_spectrum(report: &mut Report, summary: &Record, has_raising_spike: bool) {
    let overlap = has_raising_spike.then_some((&TOP_OVERLAP, &OUTLIER_OVERLAP));
    for (measured, predicted) in
        [(&LOWEST, &PREDICTED_LOWEST), (&HIGHEST, &PREDICTED_HIGHEST)].into_iter().chain(overlap)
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
    if let Some(share) = summary.find_mean(&REPEATED_SHARE).filter(|&share| share > 0.0) {
        let percent = significant(100.0 * share, 3);
        report
            .notes
            .push(format!("{percent}% of the eigenvalues are repeated, and the participation ratio leaves them out."));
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
fn add_check(report: &mut Report, summary: &Record, grid: &Grid, diagonal_only: bool) {
    let (ratio, tested) =
        (if diagonal_only { &DIAGONAL_RATIO } else { &ENTRYWISE_RATIO }, tested_points(summary, grid));
    if let Some(first) = (0..grid.len()).find(|index| tested.binary_search(index).is_err()) {
        let others = grid.len() - tested.len() - 1;
        let others = if others > 0 { format!(" and {others} more point(s)") } else { String::new() };
        report.notes.push(format!(
            "At {}{others}, z is near enough to feel single eigenvalues. The predictions do not apply there, and are not tested.",
            grid.label(first)
        ));
    }
    let mean = |quantity: &Quantity, index: usize| Comparison::of(summary, quantity, index).measured;
    let failing = Vec::from_iter(tested.iter().copied().filter(|&index| fails_check(summary, index)));
    let measured =
        if failing.is_empty() { &tested } else { &failing }.iter().filter(|&&index| !mean(ratio, index).is_nan());
    let Some(&worst) = measured.max_by(|&&a, &&b| mean(ratio, a).total_cmp(&mean(ratio, b))) else { return };
    let (label, value) = (ratio.label, significant(mean(ratio, worst), 3));
    let place = if grid.len() > 1 { format!(" at its largest, at {}", grid.label(worst)) } else { String::new() };
    if failing.is_empty() {
        return report.notes.push(format!("The local-law check passes: the {label} is {value}{place}."));
    }
    let points =
        if grid.len() > 1 { format!(" at {} of {} points", failing.len(), tested.len()) } else { String::new() };
    let Comparison { measured: share, count, .. } = Comparison::of(summary, &POINT_PASSED, worst);
    report.warnings.push(format!(
        "the local-law check fails{points}: the mean {label} is {value}{place}, with {:.0} of {count} sample(s) above {LARGEST_RATIO}",
        (1.0 - share) * count
    ));
}
