//! Sets the panels on the page, with their axes and titles.

use super::covering::layers_above;
use super::heat::{HeatMap, draw_bar};
use super::legend::Legend;
use super::panel::Panel;
use super::scale::{Ruler, Tick};
use super::series::Viewport;
use super::svg::{Anchor, FONT_SIZE, INK, Rectangle, SMALL_FONT_SIZE, Svg, stroke, text_width, wrap};

const PADDING: f64 = 12.0;
const LINE_HEIGHT: f64 = 19.0;
/// Between an axis and its tick labels.
const LABEL_GAP: f64 = 7.0;
const BAR_WIDTH: f64 = 12.0;
const GRID: &str = "#e8e8e8";

/// Of the area within a panel's axes, in pixels.
#[derive(Clone, Copy)]
pub struct PanelSize {
    pub width: f64,
    pub height: f64,
}

impl Default for PanelSize {
    fn default() -> Self {
        Self { width: 360.0, height: 270.0 }
    }
}

/// The figure with these panels, in so many `columns`, or else in up to three.
pub fn to_svg(title: &str, panels: &[Panel], size: PanelSize, columns: Option<usize>) -> String {
    let columns = columns.unwrap_or(if panels.len() == 4 { 2 } else { 3 }).min(panels.len()).max(1);
    let panels = Vec::from_iter(panels.iter().map(Panel::with_histograms_apart));
    let views: Vec<_> = panels.iter().map(|panel| panel.viewport(size)).collect();
    let left = views.iter().map(|view| room_for(&view.y)).fold(0.0, f64::max) + PADDING;
    let bars = panels.iter().filter_map(|panel| panel.heat.as_ref()?.bar());
    let right = bars.map(|bar| PADDING + BAR_WIDTH + room_for(&bar)).fold(PADDING, f64::max) + PADDING;
    let pitch = left + size.width + right;
    let mut svg = Svg::default();
    let width = pitch * columns as f64;
    let mut top = PADDING + draw_title(&mut svg, title, FONT_SIZE + 1.0, (width / 2.0, PADDING), width - 2.0 * PADDING);
    let legends: Vec<_> = panels.iter().map(Legend::of).collect();
    let shared = legends.first().filter(|first| legends.len() > 1 && legends.iter().all(|legend| legend == *first));
    for row in (0..views.len()).collect::<Vec<_>>().chunks(columns) {
        let start = |index: usize| (index % columns) as f64 * pitch + left;
        let titles = row.iter().map(|&index| {
            draw_title(&mut svg, &panels[index].title, FONT_SIZE, (start(index) + size.width / 2.0, top), size.width)
        });
        top += titles.fold(0.0, f64::max);
        let (below, mut legend_height) = (top + size.height + 2.7 * LINE_HEIGHT, 0f64);
        for &index in row {
            let area = Rectangle { left: start(index), top, ..views[index].area };
            panels[index].draw(&mut svg, &Viewport { area, ..views[index] });
            if shared.is_none() {
                let height =
                    legends[index].draw(&mut svg, area.left - 2.0 * PADDING, below, area.width + 3.0 * PADDING);
                legend_height = legend_height.max(height);
            }
        }
        top = below + legend_height + if legend_height > 0.0 { PADDING } else { 0.0 };
    }
    top += shared.map_or(0.0, |legend| legend.draw(&mut svg, PADDING, top, width - 2.0 * PADDING));
    svg.finish(width, top + PADDING / 2.0)
}

/// Returns the height used.
fn draw_title(svg: &mut Svg, title: &str, size: f64, (x, top): (f64, f64), width: f64) -> f64 {
    let lines = wrap(title, size, width);
    for (k, line) in lines.iter().enumerate() {
        svg.text((x, top + (k as f64 + 0.5) * LINE_HEIGHT), Anchor::Middle, size, line);
    }
    lines.len() as f64 * LINE_HEIGHT + PADDING / 2.0
}

/// The width of an upright axis's tick labels and name.
fn room_for(ruler: &Ruler) -> f64 {
    let labels = ruler.ticks().iter().map(|tick| text_width(&tick.label, SMALL_FONT_SIZE)).fold(0.0, f64::max);
    LABEL_GAP + labels + LABEL_GAP + LINE_HEIGHT
}

impl Panel {
    /// With axes that span the data, and not yet a place on the page.
    fn viewport(&self, size: PanelSize) -> Viewport<'_> {
        let points = self.series.iter().flat_map(|series| &series.points).filter(|point| self.shows(point));
        // On a log axis, a bar that reaches almost down to zero must not stretch the range.
        let heights = points.clone().filter(|point| self.x.admits(point.x)).flat_map(|point| {
            let low = point.y - point.error;
            [point.y, point.y + point.error, if self.y.shows(0.0) || low > point.y / 10.0 { low } else { point.y }]
        });
        let (x_edges, y_edges) = match &self.heat {
            Some(heat) => (self.x.cell_edges(&heat.x), self.y.cell_edges(&heat.y)),
            None => Default::default(),
        };
        // A heat map sets the range alone, so that lines over it leave no white border.
        let follows_series = |_: &f64| self.heat.is_none();
        Viewport {
            area: Rectangle::between((0.0, 0.0), (size.width, size.height)),
            x: self.x.fit(points.map(|point| point.x).filter(follows_series), &x_edges),
            y: self.y.fit(heights.filter(follows_series), &y_edges),
        }
    }

    fn draw(&self, svg: &mut Svg, view: &Viewport) {
        let area = view.area;
        svg.clipped(area, |svg| {
            match &self.heat {
                Some(heat) => heat.draw(svg, view),
                None => draw_grid(svg, view),
            }
            let layers = layers_above(&self.series, view);
            self.series.iter().zip(layers).for_each(|(series, layers)| series.draw(svg, view, layers));
        });
        let ticks = view.x.ticks();
        let label_size = fitting_size(&ticks, area.width);
        for tick in ticks {
            let (x, y) = view.at_fractions(tick.fraction, 0.0);
            svg.line(&[(x, y), (x, y + tick_length(&tick.label))], &stroke(INK, 0.8));
            if !tick.label.is_empty() {
                let below = y + LABEL_GAP + SMALL_FONT_SIZE / 2.0 + 1.0;
                svg.text((x, below), Anchor::Middle, label_size, &tick.label);
            }
        }
        draw_name(svg, (area.centre().0, area.bottom() + 1.8 * LINE_HEIGHT), Anchor::Middle, area.width, &self.x.label);
        draw_upright_axis(svg, &view.y, area, -1.0);
        if let Some(ruler) = self.heat.as_ref().and_then(HeatMap::bar) {
            let bar = Rectangle { left: area.right() + PADDING, width: BAR_WIDTH, ..area };
            draw_bar(svg, bar);
            draw_upright_axis(svg, &ruler, bar, 1.0);
        }
    }
}

/// The size of type at which neighbouring labels of a level axis of this length do not touch.
fn fitting_size(ticks: &[Tick], length: f64) -> f64 {
    let labelled = Vec::from_iter(ticks.iter().filter(|tick| !tick.label.is_empty()));
    let fitting = labelled.windows(2).map(|pair| {
        let width = text_width(&pair[0].label, 1.0).midpoint(text_width(&pair[1].label, 1.0));
        (pair[1].fraction - pair[0].fraction) * length / width
    });
    (10.0 * fitting.fold(SMALL_FONT_SIZE, f64::min)).floor() / 10.0
}

fn tick_length(label: &str) -> f64 {
    if label.is_empty() { 2.5 } else { 4.5 }
}

fn draw_grid(svg: &mut Svg, view: &Viewport) {
    let labelled = |ruler: &Ruler| ruler.ticks().into_iter().filter(|tick| !tick.label.is_empty());
    for tick in labelled(&view.x) {
        svg.line(&[0.0, 1.0].map(|y| view.at_fractions(tick.fraction, y)), &stroke(GRID, 0.7));
    }
    for tick in labelled(&view.y) {
        svg.line(&[0.0, 1.0].map(|x| view.at_fractions(x, tick.fraction)), &stroke(GRID, 0.7));
    }
}

/// Outlines `area`, and marks its left side (`side` −1) or its right (+1).
fn draw_upright_axis(svg: &mut Svg, ruler: &Ruler, area: Rectangle, side: f64) {
    let (x, anchor) = if side < 0.0 { (area.left, Anchor::End) } else { (area.right(), Anchor::Start) };
    svg.rectangle(area, &stroke(INK, 0.8));
    for tick in ruler.ticks() {
        let y = area.bottom() - tick.fraction * area.height;
        svg.line(&[(x, y), (x + side * tick_length(&tick.label), y)], &stroke(INK, 0.8));
        if !tick.label.is_empty() {
            svg.text((x + side * LABEL_GAP, y), anchor, SMALL_FONT_SIZE, &tick.label);
        }
    }
    let place = (x + side * (room_for(ruler) - LINE_HEIGHT / 2.0), area.centre().1);
    draw_name(svg, place, Anchor::Upright, area.height, &ruler.scale.label);
}

/// An axis's name, in smaller type if it is much longer than the axis.
fn draw_name(svg: &mut Svg, place: (f64, f64), anchor: Anchor, length: f64, name: &str) {
    let size = FONT_SIZE * (1.15 * length / text_width(name, FONT_SIZE).max(1.0)).min(1.0);
    svg.text(place, anchor, (10.0 * size).floor() / 10.0, name);
}
