//! Heat maps and phase diagrams.

use super::scale::{Ruler, Scale, cell_edges};
use super::series::{Frame, Mark, Series, colour};
use super::svg::{Rectangle, Svg};

/// Viridis at even steps: its lightness rises steadily, also in grey and for the colour-blind.
const RAMP: [[f64; 3]; 9] = [
    [68., 1., 84.],
    [71., 45., 123.],
    [59., 82., 139.],
    [44., 114., 142.],
    [33., 145., 140.],
    [40., 174., 128.],
    [94., 201., 98.],
    [173., 220., 48.],
    [253., 231., 37.],
];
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
    /// The flattened bounds of the cells along one axis.
    pub(super) fn edges(centres: &[f64], scale: &Scale) -> Vec<f64> {
        cell_edges(&centres.iter().map(|&centre| scale.flatten(centre)).collect::<Vec<_>>())
    }

    pub(super) fn bar(&self) -> Option<Ruler<'_>> {
        let Shading::Bar(scale) = &self.shading else { return None };
        let shown = self.values.iter().filter(|&&value| scale.shows(value));
        Some(scale.fit([].into_iter(), &shown.map(|&value| scale.flatten(value)).collect::<Vec<_>>()))
    }

    pub(super) fn keys(&self) -> Vec<Series> {
        let Shading::Phases(names) = &self.shading else { return Vec::new() };
        names.iter().enumerate().map(|(index, name)| Series::key(Mark::Histogram, name).colour(index)).collect()
    }

    pub(super) fn draw(&self, svg: &mut Svg, frame: &Frame) {
        let (x_edges, y_edges) = (Self::edges(&self.x, frame.x.scale), Self::edges(&self.y, frame.y.scale));
        let corner = |x, y| frame.at_fractions(frame.x.fraction_of_flat(x), frame.y.fraction_of_flat(y));
        let bar = self.bar();
        let shade = |&value: &f64| match bar {
            Some(bar) => bar.scale.shows(value).then(|| ramp(bar.fraction(value))),
            None => (value >= 0.0).then(|| colour(value as usize).into()),
        };
        let opacity = if bar.is_some() { 1.0 } else { 0.25 };
        svg.element(format_args!(r#"<g shape-rendering="crispEdges" opacity="{opacity}">"#));
        let cells = y_edges.windows(2).flat_map(|y| x_edges.windows(2).map(move |x| (x, y)));
        for ((x, y), shade) in cells.zip(self.values.iter().map(shade)) {
            if let Some(shade) = shade {
                let cell = Rectangle::between(corner(x[0], y[0]), corner(x[1], y[1]));
                svg.rectangle(without_seam(cell), &format!(r#"fill="{shade}""#));
            }
        }
        svg.element(format_args!("</g>"));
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
    let mix = |channel: usize| {
        RAMP[below][channel] + (place - below as f64) * (RAMP[below + 1][channel] - RAMP[below][channel])
    };
    let [red, green, blue] = [0, 1, 2].map(|channel| mix(channel).round() as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
