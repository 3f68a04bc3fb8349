//! The iterates of `tap` and `amp` beside state evolution.

use super::runs::{Request, Run, add_keys, agree, histogram_style};
use crate::error::{Result, require};
use crate::figure::{Mark, Panel, Scale, Series, superscript};
use crate::job::semirandom::quantities::{COVARIANCE, HISTOGRAM, PREDICTED_COVARIANCE, PREDICTED_STEP, STEP};
use crate::numeric::normal;
use crate::quantity::Quantity;

const THEORY: &str = "state evolution";
/// Histograms span this many standard deviations on either side, or as far as their density is visible.
const REACH: f64 = 4.0;
const VISIBLE: f64 = 1e-3;
/// Histograms whose widths differ by more than this are each drawn in units of their own σ.
const WIDEST_RATIO: f64 = 6.0;
/// The covariance is drawn for this many iterates, as the number of its entries grows with the square.
const COVARIANCE_ITERATES: usize = 51;

pub fn steps(request: &Request) -> Result<Vec<Panel>> {
    let panel = Panel::new("Step size", Scale::whole("iteration t"), Scale::log("step ‖zᵗ − zᵗ⁻¹‖²/N"));
    Ok(vec![against_t(panel, request, &STEP, &PREDICTED_STEP)])
}

pub fn variance(request: &Request) -> Result<Vec<Panel>> {
    let panel = Panel::new("Variance", Scale::whole("iteration t"), Scale::log("variance ‖zᵗ‖²/N"));
    Ok(vec![against_t(panel, request, &COVARIANCE, &PREDICTED_COVARIANCE)])
}

/// One value for each t: of a matrix over t and s, the diagonal.
fn by_t(run: &Run, quantity: &Quantity) -> Vec<f64> {
    let values = run.values(quantity);
    values.iter().copied().step_by(if quantity.axes.len() == 2 { values.len().isqrt() + 1 } else { 1 }).collect()
}

fn against_t(mut panel: Panel, request: &Request, quantity: &Quantity, theory: &Quantity) -> Panel {
    let mean = quantity.average();
    let curve = |run, mark, quantity| Series::new(mark, (0..).map(f64::from).zip(by_t(run, quantity)));
    let (measured, predicted) = (request.holding(&mean), request.holding(theory));
    for run in &predicted {
        // Files that share their prediction share one black line, unless colour already says so.
        let line = curve(run, Mark::Line, theory).named(run.name_of(THEORY));
        let shared = predicted.iter().all(|other| agree(run.values(theory), other.values(theory)));
        let label = if run.holds(&mean) { "" } else { &run.label };
        panel.add(if shared { line } else { line.colour(run.colour).label(label) });
    }
    for run in &measured {
        let points = curve(run, Mark::Points, &mean).errors(by_t(run, &mean.stderr())).against(by_t(run, theory));
        panel.add(run.styled(points).named(run.name_of("measured")));
    }
    add_keys(&mut panel, &measured);
    if !predicted.is_empty() {
        panel.add(Series::key(Mark::Line, THEORY));
    }
    panel
}

/// The entries s ≤ t of a matrix over t and s.
fn lower_triangle(run: &Run, quantity: &Quantity) -> Vec<f64> {
    let square = run.values(quantity);
    let rows = square.chunks(square.len().isqrt().max(1)).take(COVARIANCE_ITERATES);
    rows.enumerate().flat_map(|(t, row)| row.iter().copied().take(t + 1)).collect()
}

pub fn covariance(request: &Request) -> Result<Vec<Panel>> {
    let (theory, mean) = (&PREDICTED_COVARIANCE, &COVARIANCE.average());
    let mut panel = Panel::new("Covariance", Scale::linear(theory.label), Scale::linear(mean.label));
    let runs = request.holding(mean);
    let predicted = runs.iter().flat_map(|run| lower_triangle(run, theory));
    let ends = predicted.fold([f64::NAN; 2], |[low, high], value| [low.min(value), high.max(value)]);
    panel.add(Series::new(Mark::Line, ends.map(|end| (end, end))).named(THEORY));
    for run in &runs {
        let points = lower_triangle(run, theory).into_iter().zip(lower_triangle(run, mean));
        let points = Series::new(Mark::Points, points).errors(lower_triangle(run, &mean.stderr()));
        panel.add(run.styled(points.against(lower_triangle(run, theory))).named(run.name_of("measured")));
    }
    add_keys(&mut panel, &runs);
    panel.add(Series::key(Mark::Line, THEORY));
    Ok(vec![panel])
}

/// One file's histograms: the density of zᵗ/σₜ.
struct Histograms<'a> {
    run: &'a Run,
    centres: &'a [f64],
    densities: Vec<&'a [f64]>,
    variances: Vec<f64>,
}

impl<'a> Histograms<'a> {
    fn of(run: &'a Run) -> Option<Self> {
        let array = run.summary.find(&HISTOGRAM.average())?;
        let centres = array.axes.last()?.coordinates.as_deref().filter(|centres| !centres.is_empty())?;
        let variances = by_t(run, &PREDICTED_COVARIANCE);
        Some(Self { run, centres, densities: array.values.chunks(centres.len()).collect(), variances })
    }

    fn reaches(&self, t: usize) -> bool {
        self.densities.get(t).is_some_and(|row| row.iter().any(|&density| density > 0.0))
            && self.variances.get(t).is_some_and(|&variance| variance > 0.0)
    }
}

pub fn histogram(request: &Request) -> Result<Vec<Panel>> {
    let all: Vec<_> = request.runs.iter().filter_map(|run| Histograms::of(run)).collect();
    let steps = all.first().map_or(0, |first| first.densities.len());
    let Some(last) = (0..steps).rfind(|&t| all.iter().all(|one| one.reaches(t))) else { return Ok(Vec::new()) };
    let t = request.options.iterate.unwrap_or(last);
    require!(all.iter().all(|one| one.reaches(t)), "--iterate {t}: the last iterate with a histogram is {last}");
    let sigmas: Vec<_> = all.iter().map(|one| one.variances[t].sqrt()).collect();
    let standardised = sigmas.iter().any(|a| sigmas.iter().any(|b| *a > WIDEST_RATIO * b));
    let scales = if standardised { vec![1.0; all.len()] } else { sigmas };
    let iterate = format!("z{}", superscript(t as i64));
    let x = Scale::linear(format!("entry of {iterate}{}", if standardised { "/σ" } else { "" }));
    let mut panel = Panel::new(format!("Entries of {iterate}"), x, Scale::linear(HISTOGRAM.label).from(0.0));
    let mut curves = Vec::new();
    let runs = Vec::from_iter(all.iter().map(|one| one.run));
    for (index, (one, &scale)) in all.iter().zip(&scales).enumerate() {
        let (colour, label) = histogram_style(&runs, index);
        let bars = one.centres.iter().copied().zip(one.densities[t].iter().copied());
        let reach = bars.clone().filter(|bar| bar.1 > VISIBLE).fold(REACH, |reach, bar| bar.0.abs().max(reach));
        let scaled = |(u, density): (f64, f64)| (scale * u, density / scale);
        let shown = bars.filter(|bar| bar.0.abs() <= reach).map(scaled);
        panel.add(Series::new(Mark::Histogram, shown).colour(colour).label(label).named(one.run.name_of("measured")));
        let normal = (-100..=100).map(|k| reach * f64::from(k) / 100.0).map(|u| scaled((u, normal::density(u))));
        let curve = Series::new(Mark::Line, normal).named(one.run.name_of(THEORY));
        let is_shared = scales.iter().all(|&other| agree(&[scale], &[other]));
        curves.push(if is_shared { curve } else { curve.colour(colour) });
    }
    panel.series.extend(curves);
    panel.add(Series::key(Mark::Line, THEORY));
    Ok(vec![panel])
}
