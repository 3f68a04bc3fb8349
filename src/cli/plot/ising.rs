//! The magnetisations of `tap`, and the truth beside them.

use super::runs::{Request, Run, add_keys, histogram_style};
use crate::error::{Result, require};
use crate::figure::{Mark, Panel, Scale, Series};
use crate::job::semirandom::quantities::{MAGNETIZATION, TRUE_MAGNETIZATION};
use crate::job::tap::quantities::{MAGNETIZATION_DENSITY, OVERLAP_DISTRIBUTION};
use crate::quantity::Quantity;

/// Of one file, from its first samples.
const MOST_POINTS: usize = 2000;
/// More markers than this are drawn small, and a curve of more points has none.
const FEW_POINTS: usize = 65;

/// The mean over the samples of a quantity with one axis, by that axis's coordinates.
fn along_axis(run: &Run, quantity: &Quantity) -> Vec<(f64, f64)> {
    let Some(array) = run.summary.find(&quantity.average()) else { return Vec::new() };
    let coordinates = array.axes.iter().flat_map(|axis| axis.coordinates.iter().flatten());
    coordinates.copied().zip(array.values.iter().copied()).collect()
}

pub fn magnetizations(request: &Request) -> Result<Vec<Panel>> {
    let mut panel = Panel::new("Magnetisations", Scale::linear("magnetisation mᵢ"), Scale::linear("density").from(0.0));
    let runs = request.holding(&MAGNETIZATION_DENSITY.average());
    for (index, run) in runs.iter().enumerate() {
        let (colour, label) = histogram_style(&runs, index);
        panel.add(Series::new(Mark::Histogram, along_axis(run, &MAGNETIZATION_DENSITY)).colour(colour).label(label));
    }
    Ok(vec![panel])
}

/// P(q) as a density, so that different N can be compared.
pub fn overlaps(request: &Request) -> Result<Vec<Panel>> {
    let mut panel =
        Panel::new("Overlap of two replicas", Scale::linear("overlap q"), Scale::linear("density P(q)").from(0.0));
    let mean = OVERLAP_DISTRIBUTION.average();
    let runs = request.holding(&mean);
    for run in &runs {
        let probabilities = along_axis(run, &OVERLAP_DISTRIBUTION);
        let per_unit = probabilities.len().saturating_sub(1) as f64 / 2.0;
        let density = probabilities.iter().map(|&(q, probability)| (q, per_unit * probability));
        let errors = run.values(&mean.stderr()).iter().map(|error| per_unit * error);
        let mark = if probabilities.len() > FEW_POINTS { Mark::Line } else { Mark::Joined };
        panel.add(
            run.styled(Series::new(mark, density).errors(errors)).label(&run.label).named(run.name_of("measured")),
        );
    }
    Ok(vec![panel])
}

/// TAP's mᵢ against the true one, site by site.
pub fn sites(request: &Request) -> Result<Vec<Panel>> {
    let mut panel = Panel::new(
        "TAP against the truth",
        Scale::linear("true magnetisation ⟨σᵢ⟩"),
        Scale::linear("TAP's magnetisation mᵢ"),
    );
    let has_both =
        |run: &&Run| [&TRUE_MAGNETIZATION, &MAGNETIZATION].iter().all(|both| run.file.shape(&both.path).is_ok());
    let runs: Vec<&Run> = request.runs.iter().copied().filter(has_both).collect();
    require!(
        !runs.is_empty() || request.options.kind.is_empty(),
        "--kind sites needs a run with --truth, and without --save-iterates none"
    );
    let mut ends = [f64::NAN; 2];
    for run in &runs {
        let pairs = run.file.values(&TRUE_MAGNETIZATION.path)?.into_iter().zip(run.file.values(&MAGNETIZATION.path)?);
        let points: Vec<_> = pairs.filter(|(truth, m)| !(truth + m).is_nan()).take(MOST_POINTS).collect();
        ends = points.iter().fold(ends, |[low, high], &(truth, _)| [low.min(truth), high.max(truth)]);
        let size = if points.len() > FEW_POINTS { 0.5 } else { 1.0 };
        panel.add(run.styled(Series::new(Mark::Points, points)).size(size).named(run.name_of("sites")));
    }
    panel.add(Series::new(Mark::Line, ends.map(|end| (end, end))).named("equality"));
    add_keys(&mut panel, &runs);
    panel.add(Series::key(Mark::Line, "equality"));
    Ok(vec![panel])
}
