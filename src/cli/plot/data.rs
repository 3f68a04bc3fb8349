//! `plot --data`: the numbers of a figure as CSV, with a row for each point or cell.

use crate::error::{Error, Result};
use crate::figure::{DataPoint, HeatMap, Panel, Scale, Shading};
use crate::runner::sweep::table::{exact, inert};
use std::path::Path;

const HEADINGS: [&str; 9] = ["panel", "series", "x", "y", "stderr", "predicted", "value", "x_label", "y_label"];

/// Whether a file that starts so was written here.
pub fn is_table(start: &str) -> bool {
    start.lines().next() == Some(&HEADINGS.join(","))
}

fn coordinate(scale: &Scale, value: f64) -> String {
    scale.name_at(value).map_or(exact(value), String::from)
}

/// `value` is what the colour of a cell stands for.
fn row(panel: &Panel, series: &str, DataPoint { x, y, error, predicted }: DataPoint, value: String) -> [String; 9] {
    let [title, x_label, y_label] = [&panel.title, &panel.x.label, &panel.y.label].map(String::clone);
    let (x, y) = (coordinate(&panel.x, x), coordinate(&panel.y, y));
    [title, series.into(), x, y, exact(error), exact(predicted), value, x_label, y_label].map(inert)
}

fn cells(panel: &Panel, HeatMap { x, y, values, shading }: &HeatMap) -> Vec<[String; 9]> {
    let places =
        y.iter().flat_map(|&y| x.iter().map(move |&x| DataPoint { x, y, error: f64::NAN, predicted: f64::NAN }));
    let cell = |(place, &value): (DataPoint, &f64)| match shading {
        Shading::Bar(scale) => row(panel, &scale.label, place, exact(value)),
        Shading::Phases(names) => row(panel, "phase", place, names.get(value as usize).cloned().unwrap_or_default()),
    };
    places.zip(values).filter(|(_, value)| !value.is_nan()).map(cell).collect()
}

pub fn write(panels: &[Panel], path: &Path) -> Result<()> {
    let write_rows = || {
        let mut csv = csv::Writer::from_path(path)?;
        csv.write_record(HEADINGS)?;
        for panel in panels {
            panel.heat.iter().flat_map(|heat| cells(panel, heat)).try_for_each(|cell| csv.write_record(cell))?;
            for series in &panel.series {
                let mut points = series.points.iter().filter(|point| !point.x.is_nan() && !point.y.is_nan());
                points.try_for_each(|&point| csv.write_record(row(panel, series.name(), point, String::new())))?;
            }
        }
        csv::Result::Ok(csv.flush()?)
    };
    write_rows().map_err(|error| Error::system(format!("cannot write {}: {error}", path.display())))
}
