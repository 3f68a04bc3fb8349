//! One pair of axes, with what is drawn in them.

use super::heat::HeatMap;
use super::scale::Scale;
use super::series::{DataPoint, Mark, Series};

/// 95% of Gaussian residuals lie within so many standard errors.
const USUAL_RESIDUAL: f64 = 2.0;

#[derive(Clone, Debug)]
pub struct Panel {
    pub title: String,
    pub x: Scale,
    pub y: Scale,
    /// Drawn in order. Those with a label enter the legend, even without points.
    pub series: Vec<Series>,
    /// Drawn under the series.
    pub heat: Option<HeatMap>,
}

impl Panel {
    pub fn new(title: impl Into<String>, x: Scale, y: Scale) -> Self {
        Self { title: title.into(), x, y, series: Vec::new(), heat: None }
    }

    pub fn add(&mut self, series: Series) {
        self.series.push(series);
    }

    /// Whether there is no point or cell to draw.
    pub fn is_empty(&self) -> bool {
        self.heat.is_none() && self.shown_points() == 0
    }

    /// The number of points for which the axes have a place, within their limits or not.
    pub fn shown_points(&self) -> usize {
        self.series.iter().flat_map(|series| &series.points).filter(|point| self.shows(point)).count()
    }

    /// Whether the axes have a place for every cell.
    pub fn fits_its_heat_map(&self) -> bool {
        let fits = |scale: &Scale, centres: &[f64]| centres.iter().all(|&centre| scale.shows(centre));
        self.heat.as_ref().is_none_or(|heat| fits(&self.x, &heat.x) && fits(&self.y, &heat.y))
    }

    /// Each measurement's distance from its prediction, in standard errors. `None` if no point has both.
    pub fn residuals(&self) -> Option<Self> {
        let residuals = Vec::from_iter(self.series.iter().map(Series::residuals).filter(|own| !own.points.is_empty()));
        let places = residuals.iter().flat_map(|own| &own.points).map(|point| point.x);
        let ends = [places.clone().reduce(f64::min)?, places.reduce(f64::max)?];
        let level = |mark: Mark, y: f64| Series::new(mark, ends.map(|x| (x, y)));
        let mut series = vec![level(Mark::Line, 0.0).named("0σ")];
        series.extend([-USUAL_RESIDUAL, USUAL_RESIDUAL].map(|y| level(Mark::Dotted, y).named(format!("{y}σ"))));
        series.extend(residuals);
        series.extend(self.series.iter().filter(|own| own.points.is_empty() && !own.mark.is_line()).cloned());
        series.push(Series::key(Mark::Dotted, format!("±{USUAL_RESIDUAL} standard errors")));
        let y = Scale::linear("(measured − theory)/σ");
        Some(Self { series, ..Self::new(format!("{}: residuals", self.title), self.x.clone(), y) })
    }

    /// Filled histograms would blend into each other, so several are drawn as outlines.
    pub(super) fn with_histograms_apart(&self) -> Self {
        let mut panel = self.clone();
        let is_histogram = |series: &&mut Series| series.mark == Mark::Histogram && !series.points.is_empty();
        let histograms = Vec::from_iter(panel.series.iter_mut().filter(is_histogram));
        let count = histograms.len();
        for (index, histogram) in histograms.into_iter().enumerate().filter(|_| count > 1) {
            histogram.mark = Mark::Steps { index, count };
        }
        panel
    }

    pub(super) fn shows(&self, point: &DataPoint) -> bool {
        self.x.shows(point.x) && self.y.shows(point.y)
    }
}
