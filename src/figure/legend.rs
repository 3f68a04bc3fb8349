//! Legends. They stand under the axes, where they can hide no data.

use super::svg::{Anchor, Rectangle, SMALL_FONT_SIZE, Svg, text_width, wrap};
use super::{heat::HeatMap, panel::Panel, series::Series};

const KEY_WIDTH: f64 = 22.0;
const KEY_HEIGHT: f64 = 10.0;
/// From the start of an entry to its text.
const INDENT: f64 = KEY_WIDTH + 6.0;
const GAP: f64 = 14.0;
const LINE_HEIGHT: f64 = 18.0;

#[derive(PartialEq)]
pub struct Legend(Vec<Series>);

impl Legend {
    /// Each labelled series once.
    pub fn of(panel: &Panel) -> Self {
        let (phases, mut entries) = (panel.heat.as_ref().map(HeatMap::keys).unwrap_or_default(), Vec::new());
        for series in phases.iter().chain(&panel.series).filter(|series| !series.label.is_empty()) {
            let entry = series.as_key();
            if !entries.contains(&entry) {
                entries.push(entry);
            }
        }
        Self(entries)
    }

    /// Draws one centred row if that fits, else a table, and returns the height used.
    pub fn draw(&self, svg: &mut Svg, left: f64, top: f64, width: f64) -> f64 {
        let widths: Vec<_> =
            self.0.iter().map(|entry| INDENT + text_width(&entry.label, SMALL_FONT_SIZE) + GAP).collect();
        let column_widths = |count: usize| -> Vec<f64> {
            (0..count).map(|column| widths.iter().skip(column).step_by(count).copied().fold(0.0, f64::max)).collect()
        };
        // Of the tables with the fewest rows, the narrowest has the most even ones.
        let tables = (1..=widths.len()).map(column_widths).filter(|columns| columns.iter().sum::<f64>() <= width + GAP);
        let fitting = tables.min_by_key(|columns| widths.len().div_ceil(columns.len()));
        let columns = fitting.unwrap_or(vec![width + GAP]);
        let (start, mut y) = (left + (width + GAP - columns.iter().sum::<f64>()) / 2.0, top + LINE_HEIGHT / 2.0);
        for row in self.0.chunks(columns.len()) {
            let (mut x, mut line_count) = (start, 1);
            for (entry, column) in row.iter().zip(&columns) {
                let key = Rectangle { left: x, top: y - KEY_HEIGHT / 2.0, width: KEY_WIDTH, height: KEY_HEIGHT };
                entry.draw_key(svg, key);
                for (k, line) in wrap(&entry.label, SMALL_FONT_SIZE, column - INDENT - GAP / 2.0).iter().enumerate() {
                    svg.text((x + INDENT, y + k as f64 * LINE_HEIGHT), Anchor::Start, SMALL_FONT_SIZE, line);
                    line_count = line_count.max(k + 1);
                }
                x += column;
            }
            y += line_count as f64 * LINE_HEIGHT;
        }
        y - top - LINE_HEIGHT / 2.0
    }
}
