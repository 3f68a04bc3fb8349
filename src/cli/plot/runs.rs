//! Result files side by side: what they share goes in the title, and what differs in the legend.

use crate::error::Result;
use crate::figure::{Mark, Panel, Series};
use crate::quantity::{Quantity, Record};
use crate::store::published;
use crate::store::result_file::ResultFile;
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
    ("nonlinearity", "f"),
    ("n", "N"),
    ("beta", "β"),
    ("theta", "θ"),
    ("lambda", "λ"),
    ("phi", "φ"),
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
const INCIDENTAL: &[&str] =
    &["seed", "samples", "iterations", "save-iterates", "save-matrix", "save-instance", "no-local-law"];

/// Sizes at which a circle, a square and a triangle fit inside each other, for runs that agree.
const NESTED: [f64; 3] = [1.8, 1.15, 0.65];
/// A title leaves these out, since they go without saying.
const UNREMARKABLE: [&str; 3] = ["solver=memory-free", "phi=1", "samples=1"];

/// What one figure is to show.
pub struct Request<'a> {
    /// At least one, and all of the figure's commands.
    pub runs: Vec<&'a Run>,
    pub options: &'a Selection,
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
            paths.iter().enumerate().map(|(index, path)| Self::open(path, index)).collect::<Result<Vec<_>>>()?;
        let all: Vec<_> = runs.iter().collect();
        let keys = differing_keys(&all);
        let telling: Vec<_> = keys.iter().map(String::as_str).filter(|key| !INCIDENTAL.contains(key)).collect();
        let describe = |keys: &[&str]| all.iter().map(|run| run.describe(keys)).collect::<Vec<_>>();
        let (by_marker, by_colour): (Vec<_>, Vec<_>) = telling.iter().partition(|key| INSTANCE.contains(key));
        let (colours, markers) = (describe(&by_colour), describe(&by_marker));
        let labels = [describe(&telling), describe(&keys.iter().map(String::as_str).collect::<Vec<_>>())]
            .into_iter()
            .find(|labels| distinct(labels).len() == paths.len())
            .unwrap_or_else(|| paths.iter().map(|path| path.display().to_string()).collect());
        let (colour_names, marker_names) = (distinct(&colours), distinct(&markers));
        let is_grid =
            colour_names.len().min(marker_names.len()) > 1 && distinct(&describe(&telling)).len() == paths.len();
        for (index, (run, label)) in runs.iter_mut().zip(labels).enumerate() {
            run.label = if label.is_empty() && paths.len() > 1 { "default".into() } else { label };
            if is_grid && colour_names.len() + marker_names.len() <= paths.len() {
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

    /// Whether `SETTING=VALUE` holds.
    pub fn has(&self, condition: &str) -> bool {
        condition.split_once('=').is_some_and(|(key, wanted)| {
            wanted.parse() == Ok(self.number(key)) || self.settings.get(key).is_some_and(|value| text(value) == wanted)
        })
    }

    /// Those of these settings that are set, as in `sk, β = 2`.
    pub fn describe(&self, keys: &[impl AsRef<str>]) -> String {
        let parts = keys.iter().map(AsRef::as_ref).filter_map(|key| match (symbol(key), self.settings.get(key)?) {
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
pub fn distinct<T: PartialEq>(items: &[T]) -> Vec<&T> {
    items.iter().enumerate().filter(|(index, item)| !items[..*index].contains(item)).map(|(_, item)| item).collect()
}

/// The settings in which the runs differ, those of the headline first.
fn differing_keys(runs: &[&Run]) -> Vec<String> {
    let keys: BTreeSet<_> = runs.iter().flat_map(|run| run.settings.keys()).collect();
    let differs = |key: &&String| runs.iter().any(|run| run.settings.get(*key) != runs[0].settings.get(*key));
    let mut keys: Vec<_> = keys.into_iter().filter(differs).cloned().collect();
    keys.sort_by_key(|key| HEADLINE.iter().take_while(|(known, _)| known != key).count());
    keys
}

/// The runs in groups that differ by N alone, each sorted by N, with what tells the group from the others.
pub fn series_in_n<'a>(runs: &[&'a Run]) -> Vec<(String, Vec<&'a Run>)> {
    let mut keys = differing_keys(runs);
    keys.retain(|key| key != "n" && !INCIDENTAL.contains(&key.as_str()));
    let labels: Vec<_> = runs.iter().map(|run| run.describe(&keys)).collect();
    let groups = distinct(&labels).into_iter().map(|label| {
        let mut group: Vec<_> =
            runs.iter().zip(&labels).filter(|(_, own)| *own == label).map(|(run, _)| *run).collect();
        group.sort_by(|a, b| a.number("n").total_cmp(&b.number("n")));
        (label.clone(), group)
    });
    groups.collect()
}

pub fn shared_title(runs: &[Run]) -> String {
    let differing = differing_keys(&runs.iter().collect::<Vec<_>>());
    let mut keys: Vec<_> = HEADLINE.iter().map(|(key, _)| *key).collect();
    let is_unremarkable =
        |key: &str| UNREMARKABLE.iter().any(|usual| usual.starts_with(&format!("{key}=")) && runs[0].has(usual));
    keys.retain(|key| !differing.iter().any(|other| other == key) && !is_unremarkable(key));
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
    for run in runs.iter().filter(|_| matches!(mark, Mark::Points | Mark::Joined)) {
        if let Some((_, marker)) = &run.meanings {
            panel.add(
                Series::key(mark, if marker.is_empty() { "default" } else { marker })
                    .marker(run.marker)
                    .size(run.marker_size),
            );
        }
    }
}
