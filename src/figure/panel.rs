//! One pair of axes, with what is drawn in them.

use super::heat::HeatMap;
use super::scale::Scale;
use super::series::{DataPoint, Series};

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
        self.heat.is_none() && self.series.iter().all(|series| !series.points.iter().any(|point| self.shows(point)))
    }

    pub(super) fn shows(&self, point: &DataPoint) -> bool {
        self.x.shows(point.x) && self.y.shows(point.y)
    }
}
