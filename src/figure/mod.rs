//! Charts as SVG: a [`Figure`] is a grid of [`Panel`]s, each with [`Series`] and perhaps a [`HeatMap`].
//!
//! Values that an axis cannot show (NaN, infinities, and what is not positive on a log axis) are
//! left out. Text is never markup; Unicode sub- and superscripts, as in `Δₜ`, are typeset as such.

mod heat;
mod layout;
mod legend;
mod marks;
mod scale;
mod svg;
#[cfg(test)]
mod tests;

pub use heat::{HeatMap, Shading};
pub use scale::Scale;
pub use svg::{is_figure, superscript};

#[derive(Clone, Debug, Default)]
pub struct Figure {
    pub title: String,
    pub panels: Vec<Panel>,
}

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

    fn shows(&self, point: &Point) -> bool {
        self.x.shows(point.x) && self.y.shows(point.y)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Markers with error bars, for measurements.
    Points,
    /// The same, joined by a thin line.
    Joined,
    /// For theory. A point that is left out breaks the line.
    Line,
    Dashed,
    Dotted,
    /// Bars centred on the points.
    Histogram,
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// Half the length of the error bar; NaN for none.
    pub error: f64,
}

#[derive(Clone, Debug)]
pub struct Series {
    label: String,
    style: Style,
    points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Style {
    mark: Mark,
    colour: Option<usize>,
    marker: Option<usize>,
    size: f64,
}

impl Series {
    /// Black, and without a label.
    pub fn new(mark: Mark, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().map(|(x, y)| Point { x, y, error: f64::NAN }).collect();
        Self { label: String::new(), style: Style { mark, colour: None, marker: None, size: 1.0 }, points }
    }

    /// An entry of the legend alone.
    pub fn key(mark: Mark, label: impl Into<String>) -> Self {
        Self::new(mark, []).label(label)
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Takes this colour of a colour-blind-safe cycle, and the marker that goes with it.
    pub fn colour(self, index: usize) -> Self {
        Self { style: Style { colour: Some(index), ..self.style }, ..self }
    }

    /// Chooses the marker's shape apart from the colour.
    pub fn marker(self, index: usize) -> Self {
        Self { style: Style { marker: Some(index), ..self.style }, ..self }
    }

    /// Scales the marker.
    pub fn size(self, size: f64) -> Self {
        Self { style: Style { size, ..self.style }, ..self }
    }

    /// One standard error for each point.
    pub fn errors(mut self, errors: impl IntoIterator<Item = f64>) -> Self {
        self.points.iter_mut().zip(errors).for_each(|(point, error)| point.error = error);
        self
    }
}
