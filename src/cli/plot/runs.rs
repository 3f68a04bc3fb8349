//! Result files side by side: what they share goes in the title, and what differs in the legend.

use crate::error::Result;
use crate::figure::{HeatMap, Mark, Panel, Scale, Series, Shading};
use crate::quantity::{Quantity, Record};
use crate::runner::Comparison;
use crate::setting::NumberList;
use crate::store::{FIRST_SAMPLE, ResultFile, SAMPLES, SKIP_SAMPLES, published};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// The settings that a title names, in its order, with their symbols. Without a symbol, the value stands alone.
const HEADLINE: &[(&str, &str)] = &[
    ("ensemble", ""),
    ("matrix", ""),
    ("model", ""),
    ("prior", ""),
    ("method", ""),
    ("solver", ""),
    ("onsager", "Onsager term"),
    ("nonlinearity", "f"),
    ("n", "N"),
    ("beta", "β"),
    ("theta", "θ"),
    ("lambda", "λ"),
    ("energy", "E"),
    ("eta", "η"),
    ("eta-exponent", "γ"),
    ("phi", "φ"),
    ("band", "W"),
    ("degree", "d"),
    ("nu", "ν"),
    ("spike", "spike"),
    ("profile", "profile"),
    ("population", "population"),
    ("alpha", "α"),
    ("rank", "K"),
    ("snr", "snr"),
    ("side", "sₙ"),
    ("samples", "samples"),
];
/// Settings that choose the instance more than the theory. They get markers, and the others colours.
const INSTANCE: &[&str] =
    &["ensemble", "entries", "matrix", "n", "field", "no-signs", "random-signs", "resolvent", "precision"];
/// Settings that a legend names only if nothing else tells two files apart.
const INCIDENTAL: &[&str] = &[
    "seed",
    SAMPLES,
    FIRST_SAMPLE,
    SKIP_SAMPLES,
    "iterations",
    "save-iterates",
    "save-matrix",
    "save-instance",
    "no-local-law",
];

/// Sizes at which a circle, a square and a triangle fit inside each other, for runs that agree.
const NESTED: [f64; 3] = [1.8, 1.15, 0.65];
/// A title leaves these out, since they go without saying.
const UNREMARKABLE: [(&str, &str); 4] =
    [("solver", "memory-free"), ("onsager", "theory"), ("phi", "1"), ("samples", "1")];

/// Positive values that span more than this ratio get a logarithmic scale.
const WIDE: f64 = 100.0;

/// What one figure is to show.
pub struct Request<'a> {
    /// At least one, and all of the figure's commands.
    pub runs: Vec<&'a Run>,
    pub options: &'a Selection,
}

impl<'a> Request<'a> {
    pub fn holding(&self, quantity: &Quantity) -> Vec<&'a Run> {
        self.runs.iter().copied().filter(|run| run.holds(quantity)).collect()
    }
}

/// The flags of `plot` that choose what is drawn.
#[derive(clap::Args, Default)]
pub struct Selection {
    #[arg(long, value_name = "KIND[:SETTING=VALUE]", value_delimiter = ',')]
    pub kind: Vec<String>,
    /// The iterate whose histogram is drawn [default: the last]
    #[arg(long, value_name = "T")]
    pub iterate: Option<usize>,
    /// The setting along the horizontal axis, for a sweep
    #[arg(long, value_name = "NAME")]
    pub x: Option<String>,
    /// The quantities to draw, for a sweep
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub y: Vec<String>,
    /// The energies to draw, or the nearest ones of the grid, for the local law [default: up to three]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub energy: Option<NumberList>,
    /// Likewise, the values of η
    #[arg(long, value_name = "LIST")]
    pub eta: Option<NumberList>,
}

/// One result file, as a figure shows it.
pub struct Run {
    pub file: ResultFile,
    pub command: String,
    /// The arrays without a sample axis.
    pub summary: Record,
    pub settings: Table,
    /// What tells it from the other files; empty if it is alone.
    pub label: String,
    pub colour: usize,
    pub marker: usize,
    marker_size: f64,
    /// What its colour and its marker stand for, if the legend explains them apart.
    meanings: Option<(String, String)>,
}

impl Run {
    pub fn open_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut runs =
            paths.iter().zip(0..).map(|(path, index)| Self::open(path, index)).collect::<Result<Vec<_>>>()?;
        let differing = differing_keys(&Vec::from_iter(&runs));
        let telling: Vec<_> = differing.iter().copied().filter(|key| !INCIDENTAL.contains(key)).collect();
        let (by_marker, by_colour): (Vec<_>, Vec<_>) = telling.iter().partition(|key| INSTANCE.contains(key));
        let [colours, markers, short, long] = [by_colour, by_marker, telling, differing]
            .map(|keys| Vec::from_iter(runs.iter().map(|run| run.describe(&keys))));
        let are_unique = |labels: &Vec<String>| distinct(labels).len() == paths.len();
        let (colour_names, marker_names) = (distinct(&colours), distinct(&markers));
        // Colours and markers are explained apart where that makes the legend no longer.
        let counts = [colour_names.len(), marker_names.len()];
        let is_grid = are_unique(&short) && counts[0].min(counts[1]) > 1 && counts[0] + counts[1] <= paths.len();
        let file_names = || paths.iter().map(|path| path.display().to_string()).collect();
        let labels = [short, long].into_iter().find(are_unique).unwrap_or_else(file_names);
        for (index, (run, label)) in runs.iter_mut().zip(labels).enumerate() {
            run.label = if label.is_empty() && paths.len() > 1 { "default".into() } else { label };
            if is_grid {
                run.colour = colour_names.iter().take_while(|name| ***name != colours[index]).count();
                run.marker = marker_names.iter().take_while(|name| ***name != markers[index]).count();
                run.marker_size = if marker_names.len() <= NESTED.len() { NESTED[run.marker] } else { 1.0 };
                run.meanings = Some((colours[index].clone(), markers[index].clone()));
            }
        }
        Ok(runs)
    }

    fn open(path: &Path, index: usize) -> Result<Self> {
        let file = ResultFile::open(path)?;
        Ok(Self {
            command: file.attribute("command").unwrap_or_default(),
            summary: published::summary(&file)?,
            settings: file.config().map_err(|error| error.at(path.display()))?,
            file,
            label: String::new(),
            colour: index,
            marker: index,
            marker_size: 1.0,
            meanings: None,
        })
    }

    /// NaN if the setting is absent or no number.
    pub fn number(&self, key: &str) -> f64 {
        let value = self.settings.get(key);
        value.and_then(|value| value.as_float().or(value.as_integer().map(|whole| whole as f64))).unwrap_or(f64::NAN)
    }

    /// Whether a setting has this value.
    pub fn has(&self, key: &str, wanted: &str) -> bool {
        wanted.parse() == Ok(self.number(key)) || self.settings.get(key).is_some_and(|value| text(value) == wanted)
    }

    /// Those of these settings that are set, as in `sk, β = 2`.
    pub fn describe(&self, keys: &[&str]) -> String {
        let parts = keys.iter().filter_map(|&key| match (symbol(key), self.settings.get(key)?) {
            (_, Value::Boolean(set)) => set.then(|| key.to_string()),
            ("", value) => Some(text(value)),
            (symbol, value) => Some(format!("{symbol} = {}", text(value))),
        });
        parts.collect::<Vec<_>>().join(", ")
    }

    /// Gives a series this file's colour and marker.
    pub fn styled(&self, series: Series) -> Series {
        series.colour(self.colour).marker(self.marker).size(self.marker_size)
    }

    /// Empty if the file lacks the quantity, which leaves its marks out of the figure.
    pub fn values(&self, quantity: &Quantity) -> &[f64] {
        self.summary.find(quantity).map_or(&[], |array| &array.values)
    }

    /// Whether the file has anything but NaN of this quantity.
    pub fn holds(&self, quantity: &Quantity) -> bool {
        self.values(quantity).iter().any(|value| !value.is_nan())
    }
}

/// How a setting is written on an axis or in a legend.
pub fn symbol(key: &str) -> &str {
    HEADLINE.iter().find(|(known, _)| *known == key).map_or(key, |(_, symbol)| symbol)
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Float(number) => format!("{number:?}").trim_end_matches(".0").into(),
        Value::Array(values) => values.iter().map(text).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// In the order of their first appearance.
fn distinct<T: PartialEq>(items: &[T]) -> Vec<&T> {
    items.iter().enumerate().filter(|(index, item)| !items[..*index].contains(item)).map(|(_, item)| item).collect()
}

/// The settings in which the runs differ, those of the headline first.
pub fn differing_keys<'a>(runs: &[&'a Run]) -> Vec<&'a str> {
    let keys: BTreeSet<_> = runs.iter().flat_map(|run| run.settings.keys()).map(String::as_str).collect();
    let differs = |key: &&str| runs.iter().any(|run| run.settings.get(*key) != runs[0].settings.get(*key));
    let mut keys: Vec<_> = keys.into_iter().filter(differs).collect();
    keys.sort_by_key(|key| HEADLINE.iter().take_while(|(known, _)| known != key).count());
    keys
}

/// The runs in groups that agree in `keys`, each with its label and sorted by `x`.
pub fn grouped<'a>(runs: &[&'a Run], keys: &[&str], x: impl Fn(&Run) -> f64) -> Vec<(String, Vec<&'a Run>)> {
    let labels: Vec<_> = runs.iter().map(|run| run.describe(keys)).collect();
    let mut sorted: Vec<_> = runs.iter().copied().zip(&labels).collect();
    sorted.sort_by(|a, b| x(a.0).total_cmp(&x(b.0)));
    let members = |label| sorted.iter().filter(|(_, own)| *own == label).map(|(run, _)| *run).collect();
    distinct(&labels).into_iter().map(|label| (label.clone(), members(label))).collect()
}

/// The groups of runs that differ by N alone.
pub fn series_in_n<'a>(runs: &[&'a Run]) -> Vec<(String, Vec<&'a Run>)> {
    let mut keys = differing_keys(runs);
    keys.retain(|key| *key != "n" && !INCIDENTAL.contains(key));
    grouped(runs, &keys, |run| run.number("n"))
}

pub fn shared_title(runs: &[Run]) -> String {
    let mut left_out = differing_keys(&Vec::from_iter(runs));
    left_out.extend(UNREMARKABLE.into_iter().filter(|(key, usual)| runs[0].has(key, usual)).map(|(key, _)| key));
    // A grid's lists are on its axes.
    left_out.extend(["energy", "eta", "eta-exponent"].into_iter().filter(|key| runs[0].number(key).is_nan()));
    let keys: Vec<_> = HEADLINE.iter().map(|(key, _)| *key).filter(|key| !left_out.contains(key)).collect();
    runs[0].describe(&keys)
}

/// Explains the colours and markers of runs that are drawn with `mark`.
pub fn add_keys(panel: &mut Panel, runs: &[&Run], mark: Mark) {
    for run in runs {
        panel.add(match &run.meanings {
            Some((colour, _)) => Series::key(Mark::Histogram, colour).colour(run.colour),
            None => run.styled(Series::key(mark, if run.label.is_empty() { "measured" } else { &run.label })),
        });
    }
    for run in runs.iter().filter(|_| mark == Mark::Points) {
        let Some((_, marker)) = &run.meanings else { continue };
        let key = Series::key(mark, if marker.is_empty() { "default" } else { marker });
        panel.add(key.marker(run.marker).size(run.marker_size));
    }
}

/// Each run's mean of a scalar, with its standard error, against `x`.
pub fn means(mark: Mark, runs: &[&Run], x: impl IntoIterator<Item = f64>, quantity: &Quantity) -> Series {
    let means = runs.iter().map(|run| Comparison::of(&run.summary, quantity, 0));
    Series::new(mark, x.into_iter().zip(means.clone().map(|mean| mean.measured))).errors(means.map(|mean| mean.stderr))
}

pub fn scale_for<'a>(label: &str, values: impl IntoIterator<Item = &'a f64>) -> Scale {
    let (low, high) = values.into_iter().fold((f64::INFINITY, 0.0f64), |(low, high), &x| (low.min(x), high.max(x)));
    if low > 0.0 && high > WIDE * low { Scale::log(label) } else { Scale::linear(label) }
}

/// The different values, in rising order and without NaN.
pub fn levels(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut levels: Vec<_> = values.into_iter().filter(|value| !value.is_nan()).collect();
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    levels
}

/// From each cell's place (x, y) and value. Of several in one place, the first counts.
pub fn heat_map(cells: &[((f64, f64), f64)], shading: Shading) -> HeatMap {
    let (x, y) = (levels(cells.iter().map(|((x, _), _)| *x)), levels(cells.iter().map(|((_, y), _)| *y)));
    let mut values = vec![f64::NAN; x.len() * y.len()];
    for &((across, up), value) in cells.iter().rev().filter(|((x, y), _)| !x.is_nan() && !y.is_nan()) {
        values[y.partition_point(|&level| level < up) * x.len() + x.partition_point(|&level| level < across)] = value;
    }
    HeatMap { x, y, values, shading }
}
