//! Heat maps and phase diagrams.

use super::scale::{Ruler, Scale};
use super::series::{Mark, Series, Viewport, colour};
use super::svg::{Rectangle, Svg};

/// Viridis at even steps: its lightness rises steadily, also in grey and for the colour-blind.
const RAMP: [u32; 9] = [0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725];
const BAR_STRIPES: u8 = 64;

/// Cells centred on a grid. A cell whose value cannot be shown stays white.
#[derive(Clone, Debug)]
pub struct HeatMap {
    /// Ascending.
    pub x: Vec<f64>,
    /// Ascending.
    pub y: Vec<f64>,
    /// One run along x for each y.
    pub values: Vec<f64>,
    pub shading: Shading,
}

#[derive(Clone, Debug)]
pub enum Shading {
    /// A colour bar with this scale.
    Bar(Scale),
    /// The values count these names, which enter the legend. The colours are pale, for series on top.
    Phases(Vec<String>),
}

impl HeatMap {
    pub(super) fn bar(&self) -> Option<Ruler<'_>> {
        let Shading::Bar(scale) = &self.shading else { return None };
        let shown = self.values.iter().filter(|&&value| scale.shows(value));
        Some(scale.fit([].into_iter(), &shown.map(|&value| scale.flatten(value)).collect::<Vec<_>>()))
    }

    pub(super) fn keys(&self) -> Vec<Series> {
        let Shading::Phases(names) = &self.shading else { return Vec::new() };
        let occurring = names.iter().enumerate().filter(|(index, _)| self.values.contains(&(*index as f64)));
        occurring.map(|(index, name)| Series::key(Mark::Histogram, name).colour(index)).collect()
    }

    pub(super) fn draw(&self, svg: &mut Svg, view: &Viewport) {
        let (x_edges, y_edges) = (view.x.scale.cell_edges(&self.x), view.y.scale.cell_edges(&self.y));
        let corner = |x, y| view.at_fractions(view.x.fraction_of_flat(x), view.y.fraction_of_flat(y));
        let bar = self.bar();
        let shade = |&value: &f64| match bar {
            Some(bar) => bar.scale.shows(value).then(|| ramp(bar.fraction(value))),
            None => (value >= 0.0).then(|| colour(value as usize).into()),
        };
        let opacity = if bar.is_some() { 1.0 } else { 0.25 };
        svg.element(format!(r#"<g shape-rendering="crispEdges" opacity="{opacity}">"#));
        let cells = y_edges.windows(2).flat_map(|y| x_edges.windows(2).map(move |x| (x, y)));
        for ((x, y), shade) in cells.zip(self.values.iter().map(shade)) {
            if let Some(shade) = shade {
                let cell = Rectangle::between(corner(x[0], y[0]), corner(x[1], y[1]));
                svg.rectangle(without_seam(cell), &format!(r#"fill="{shade}""#));
            }
        }
        svg.element("</g>");
    }
}

/// Viewers that smooth edges show a hairline between rectangles that only touch.
fn without_seam(cell: Rectangle) -> Rectangle {
    Rectangle { top: cell.top - 0.4, width: cell.width + 0.4, height: cell.height + 0.4, ..cell }
}

pub fn draw_bar(svg: &mut Svg, area: Rectangle) {
    let (count, height) = (f64::from(BAR_STRIPES), area.height / f64::from(BAR_STRIPES));
    for k in (0..BAR_STRIPES).map(f64::from) {
        let stripe = Rectangle { top: area.bottom() - (k + 1.0) * height, height, ..area };
        let attributes = format!(r#"fill="{}" shape-rendering="crispEdges""#, ramp((k + 0.5) / count));
        svg.rectangle(without_seam(stripe), &attributes);
    }
}

fn ramp(fraction: f64) -> String {
    let place = fraction.clamp(0.0, 1.0) * (RAMP.len() - 1) as f64;
    let below = (place as usize).min(RAMP.len() - 2);
    let [low, high] = [RAMP[below], RAMP[below + 1]].map(|colour| colour.to_be_bytes().map(f64::from));
    let [red, green, blue] = [1, 2, 3].map(|k| (low[k] + (place - below as f64) * (high[k] - low[k])).round() as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
