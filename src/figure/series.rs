//! Series of points, and how they are drawn: lines, markers, error bars and histograms.

use super::scale::Ruler;
use super::svg::{INK, Rectangle, Svg, stroke};

/// Okabe and Ito's colours, which the colour-blind can tell apart, with a purple for their pale yellow.
const PALETTE: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#4b2e83"];
/// Outlines around the origin. Five shapes and seven colours give 35 different series.
const MARKERS: [&str; 5] = [
    "m-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0z",
    "m-3.3-3.3h6.6v6.6h-6.6z",
    "m0-4.6 4.2 7.2h-8.4z",
    "m0-4.6 4.2 4.6-4.2 4.6-4.2-4.6z",
    "m0 4.6 4.2-7.2h-8.4z",
];
/// Half the width of an error bar's cap.
const CAP: f64 = 2.5;
/// A line gets so much wider for each that lies on top of it.
const WIDENING: f64 = 3.0;
/// The share of white in such a line.
const PALENESS: f64 = 0.45;
/// Outlines of histograms with the same bins stand so far apart, lest their upright edges hide each other.
const OUTLINE_SHIFT: f64 = 1.6;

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
    /// A short level line at each point, for theory along an axis of names.
    Levels,
    /// Strikes out the cells of a heat map.
    Crosses,
    DashDotted,
    /// Bars centred on the points.
    Histogram,
    /// Their outline alone, for one of `count` histograms.
    Steps {
        index: usize,
        count: usize,
    },
}

impl Mark {
    /// Whether it is a line and nothing else.
    pub(super) fn is_line(self) -> bool {
        matches!(self, Self::Line | Self::Dashed | Self::Dotted | Self::DashDotted)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DataPoint {
    pub x: f64,
    pub y: f64,
    /// Half the length of the error bar; NaN for none.
    pub error: f64,
    /// What theory says of a measured y; NaN for nothing.
    pub predicted: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// In the legend.
    pub(super) label: String,
    /// In a table of the data, where no colour tells the series apart. The label stands in for an empty one.
    name: String,
    pub points: Vec<DataPoint>,
    pub(super) mark: Mark,
    colour: Option<usize>,
    marker: Option<usize>,
    size: f64,
}

/// Where a panel's data go on the page.
#[derive(Clone, Copy)]
pub struct Viewport<'a> {
    pub area: Rectangle,
    pub x: Ruler<'a>,
    pub y: Ruler<'a>,
}

impl Viewport<'_> {
    pub fn at_fractions(&self, x: f64, y: f64) -> (f64, f64) {
        (self.area.left + x * self.area.width, self.area.bottom() - y * self.area.height)
    }

    fn at(&self, x: f64, y: f64) -> (f64, f64) {
        self.at_fractions(self.x.fraction(x), self.y.fraction(y))
    }

    fn shows(&self, point: &DataPoint) -> bool {
        self.x.scale.shows(point.x) && self.y.scale.shows(point.y)
    }
}

pub fn colour(index: usize) -> &'static str {
    PALETTE[index % PALETTE.len()]
}

/// It stays opaque, so that the colours of stacked lines do not mix.
fn paler(ink: &str) -> String {
    let channels = u32::from_str_radix(&ink[1..], 16).expect("an ink is #rrggbb").to_be_bytes();
    let [_, red, green, blue] = channels.map(|channel| channel + (PALENESS * f64::from(255 - channel)) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

impl Series {
    /// Black, and without a label.
    pub fn new(mark: Mark, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points =
            points.into_iter().map(|(x, y)| DataPoint { x, y, error: f64::NAN, predicted: f64::NAN }).collect();
        Self { label: String::new(), name: String::new(), mark, colour: None, marker: None, size: 1.0, points }
    }

    /// An entry of the legend alone.
    pub fn key(mark: Mark, label: impl Into<String>) -> Self {
        Self::new(mark, []).label(label)
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn name(&self) -> &str {
        if self.name.is_empty() { &self.label } else { &self.name }
    }

    /// What a legend shows of it.
    pub fn as_key(&self) -> Self {
        Self { label: self.label.clone(), name: String::new(), points: Vec::new(), ..*self }
    }

    pub(super) fn looks_like(&self, other: &Self) -> bool {
        (self.mark, self.colour) == (other.mark, other.colour)
    }

    /// Takes this colour of a colour-blind-safe cycle, and the marker that goes with it.
    pub fn colour(self, index: usize) -> Self {
        Self { colour: Some(index), ..self }
    }

    /// Chooses the marker's shape apart from the colour.
    pub fn marker(self, index: usize) -> Self {
        Self { marker: Some(index), ..self }
    }

    /// Scales the marker.
    pub fn size(self, size: f64) -> Self {
        Self { size, ..self }
    }

    /// One standard error for each point.
    pub fn errors(mut self, errors: impl IntoIterator<Item = f64>) -> Self {
        self.points.iter_mut().zip(errors).for_each(|(point, error)| point.error = error);
        self
    }

    /// One prediction for each point.
    pub fn against(mut self, predictions: impl IntoIterator<Item = f64>) -> Self {
        self.points.iter_mut().zip(predictions).for_each(|(point, predicted)| point.predicted = predicted);
        self
    }

    /// (y − predicted)/error, at the points that have all three and differ from their prediction by more than rounding.
    pub(super) fn residuals(&self) -> Self {
        // A step that has come to rest is the square of a rounding error.
        let rounding = |predicted: f64| (1e-13 * predicted.abs()).max(1e-26);
        let resolved = self.points.iter().filter(|point| (point.y - point.predicted).abs() > rounding(point.predicted));
        let residuals = resolved.map(|point| (point.x, (point.y - point.predicted) / point.error));
        let points = Self::new(self.mark, residuals.filter(|(_, residual)| residual.is_finite())).points;
        Self { points, name: self.name.clone(), ..self.as_key() }
    }

    fn ink(&self) -> &'static str {
        self.colour.map_or(INK, colour)
    }

    fn pen(&self) -> String {
        self.pen_under(0)
    }

    /// The attributes of its line or outline, which gets wider and paler under so many `layers` of other lines.
    fn pen_under(&self, layers: usize) -> String {
        let (width, more) = match self.mark {
            // The colours have run out.
            Mark::Line if self.colour >= Some(PALETTE.len()) => (1.6, r#"stroke-dasharray="14 3""#.into()),
            Mark::Steps { .. } => (1.2, String::new()),
            Mark::Line | Mark::Levels | Mark::Crosses => (1.6, String::new()),
            Mark::Points | Mark::Joined => (1.0, String::new()),
            Mark::Dashed => (1.5, r#"stroke-dasharray="6 4""#.into()),
            Mark::DashDotted => (1.0, r#"stroke-dasharray="9 3 1.5 3""#.into()),
            Mark::Dotted => (1.3, r#"stroke-dasharray="1.5 3""#.into()),
            Mark::Histogram => (0.8, format!(r#"fill="{}" fill-opacity="0.25""#, self.ink())),
        };
        let ink = if layers > 0 { paler(self.ink()) } else { self.ink().into() };
        format!("{} {more}", stroke(&ink, width + WIDENING * layers as f64))
    }

    /// Translucent, so that markers on top of each other, and the line under them, stay visible.
    fn draw_marker(&self, svg: &mut Svg, (x, y): (f64, f64)) {
        let (ink, shape) = (self.ink(), MARKERS[self.marker.or(self.colour).unwrap_or(0) % MARKERS.len()]);
        let (size, outline) = (self.size, stroke(ink, (110.0 / self.size).round() / 100.0));
        let place = format!("translate({x:.2} {y:.2}) scale({size})");
        svg.element(format!(r#"<path d="{shape}" transform="{place}" fill="{ink}" fill-opacity="0.15" {outline}/>"#));
    }

    /// On a white ground, so that it shows on every colour.
    fn draw_cross(&self, svg: &mut Svg, (x, y): (f64, f64)) {
        for pen in [stroke("white", 3.4), self.pen()] {
            svg.element(format!(r#"<path d="M{x:.2} {y:.2}m-3-3 6 6m0-6-6 6" {pen}/>"#));
        }
    }

    /// The legend's sample, within `area`.
    pub(super) fn draw_key(&self, svg: &mut Svg, area: Rectangle) {
        let (x, y) = area.centre();
        match self.mark {
            Mark::Points => {}
            Mark::Crosses => self.draw_cross(svg, (x, y)),
            Mark::Histogram | Mark::Steps { .. } => svg.rectangle(area, &self.pen()),
            _ => svg.line(&[(area.left, y), (area.right(), y)], &self.pen()),
        }
        if matches!(self.mark, Mark::Points | Mark::Joined) {
            self.draw_marker(svg, (x, y));
        }
    }

    /// `layers` counts the lines that will lie on top of it.
    pub(super) fn draw(&self, svg: &mut Svg, view: &Viewport, layers: usize) {
        if self.mark == Mark::Crosses {
            let shown = self.points.iter().filter(|point| view.shows(point));
            shown.for_each(|point| self.draw_cross(svg, view.at(point.x, point.y)));
        }
        self.stretches(view).iter().for_each(|stretch| svg.line(stretch, &self.pen_under(layers)));
        if matches!(self.mark, Mark::Points | Mark::Joined) {
            self.draw_points(svg, view);
        }
    }

    /// The unbroken parts of its line or outline, on the page. A lone point gets a short level one.
    pub(super) fn stretches(&self, view: &Viewport) -> Vec<Vec<(f64, f64)>> {
        let on_page = |run: &[DataPoint]| match Vec::from_iter(run.iter().map(|point| view.at(point.x, point.y)))[..] {
            [] => None,
            [(x, y)] => Some(vec![(x - 3.0 * CAP, y), (x + 3.0 * CAP, y)]),
            ref places => Some(places.to_vec()),
        };
        match self.mark {
            Mark::Points | Mark::Crosses => Vec::new(),
            Mark::Histogram | Mark::Steps { .. } => Vec::from_iter(self.outline(view)),
            Mark::Levels => self.points.chunks(1).filter(|one| view.shows(&one[0])).filter_map(on_page).collect(),
            _ => self.points.split(|point| !view.shows(point)).filter_map(on_page).collect(),
        }
    }

    fn draw_points(&self, svg: &mut Svg, view: &Viewport) {
        for point in self.points.iter().filter(|point| view.shows(point)) {
            if point.error > 0.0 {
                let [(x, low), (_, high)] = [-1.0, 1.0].map(|side| view.at(point.x, point.y + side * point.error));
                let (left, right, pen) = (x - CAP, x + CAP, self.pen());
                svg.element(format!(
                    r#"<path d="M{left:.2} {low:.2}H{right:.2}M{x:.2} {low:.2}V{high:.2}M{left:.2} {high:.2}H{right:.2}" {pen}/>"#
                ));
            }
            self.draw_marker(svg, view.at(point.x, point.y));
        }
    }

    fn outline(&self, view: &Viewport) -> Option<Vec<(f64, f64)>> {
        let bars: Vec<_> = self.points.iter().filter(|point| view.x.scale.shows(point.x)).collect();
        let edges = view.x.scale.cell_edges(&bars.iter().map(|bar| bar.x).collect::<Vec<_>>());
        let (first, last) = (*edges.first()?, *edges.last()?);
        let shift = match self.mark {
            Mark::Steps { index, count } => (index as f64 - (count - 1) as f64 / 2.0) * OUTLINE_SHIFT / view.area.width,
            _ => 0.0,
        };
        let corner = |edge, height| view.at_fractions(view.x.fraction_of_flat(edge) + shift, view.y.fraction(height));
        let heights = bars.iter().map(|bar| if view.shows(bar) { bar.y } else { 0.0 });
        let tops = heights.zip(edges.windows(2)).flat_map(|(y, ends)| [corner(ends[0], y), corner(ends[1], y)]);
        Some([corner(first, 0.0)].into_iter().chain(tops).chain([corner(last, 0.0)]).collect())
    }
}
