//! Result files side by side: what they share goes in the title, and what differs in the legend.

use super::names::{self, headline_keys, joined, legend_places, value_text};
use crate::error::Result;
use crate::figure::{Mark, Panel, Series};
use crate::quantity::{Quantity, Record};
use crate::runner::Comparison;
use crate::setting::NumberList;
use crate::store::{FIRST_SAMPLE, ResultFile, SAMPLES, SKIP_SAMPLES, published};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use toml::Table;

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
const UNREMARKABLE: [(&str, &str); 5] =
    [("solver", "memory-free"), ("onsager", "theory"), ("phi", "1"), ("samples", "1"), ("side", "0")];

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
    /// The setting along the horizontal axis, for a sweep; it may be one of names, such as the ensemble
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
    /// Follow each panel by one of (measured − theory)/σ, where σ is the standard error
    #[arg(long)]
    pub residuals: bool,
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
    /// In the order of a legend.
    pub fn open_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let runs = paths.iter().map(|path| Self::open(path)).collect::<Result<Vec<_>>>()?;
        let all = Vec::from_iter(&runs);
        let differing = differing_keys(&all);
        let (telling, incidental): (Vec<&str>, Vec<&str>) = differing.iter().partition(|key| !INCIDENTAL.contains(key));
        let (by_marker, by_colour): (Vec<&str>, Vec<&str>) = telling.iter().partition(|key| INSTANCE.contains(key));
        let order = legend_order(&all, &[&by_colour[..], &by_marker, &incidental].concat());
        let [colour_names, marker_names] = [&by_colour, &by_marker].map(|keys| legend_labels(&all, keys));
        let [colours, markers, short, long] = [by_colour, by_marker, telling, differing]
            .map(|keys| Vec::from_iter(order.iter().map(|&index| runs[index].describe(&keys))));
        let mut unsorted = Vec::from_iter(runs.into_iter().map(Some));
        let mut runs = Vec::from_iter(order.iter().filter_map(|&index| unsorted[index].take()));
        let are_unique = |labels: &Vec<String>| distinct(labels).len() == paths.len();
        // Colours and markers are explained apart where that makes the legend no longer.
        let counts = [colour_names.len(), marker_names.len()];
        let is_grid = are_unique(&short) && counts[0].min(counts[1]) > 1 && counts[0] + counts[1] <= paths.len();
        let file_names = || order.iter().map(|&index| paths[index].display().to_string()).collect();
        let labels = [short, long].into_iter().find(are_unique).unwrap_or_else(file_names);
        for (index, (run, label)) in runs.iter_mut().zip(labels).enumerate() {
            run.label = if label.is_empty() && paths.len() > 1 { "default".into() } else { label };
            (run.colour, run.marker) = (index, index);
            if is_grid {
                run.colour = colour_names.iter().take_while(|name| **name != colours[index]).count();
                run.marker = marker_names.iter().take_while(|name| **name != markers[index]).count();
                run.marker_size = if marker_names.len() <= NESTED.len() { NESTED[run.marker] } else { 1.0 };
                run.meanings = Some((colours[index].clone(), markers[index].clone()));
            }
        }
        Ok(runs)
    }

    fn open(path: &Path) -> Result<Self> {
        let file = ResultFile::open_with_folders(path)?;
        Ok(Self {
            command: file.attribute("command").unwrap_or_default(),
            summary: published::summary(&file)?,
            settings: file.config().map_err(|error| error.at(path.display()))?,
            file,
            label: String::new(),
            colour: 0,
            marker: 0,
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
        wanted.parse() == Ok(self.number(key))
            || self.settings.get(key).is_some_and(|value| value_text(value) == wanted)
    }

    /// Those of these settings that are set, as in `sk, β = 2`.
    pub fn describe(&self, keys: &[&str]) -> String {
        names::describe(keys.iter().filter_map(|&key| Some((key, self.settings.get(key)?))))
    }

    fn legend_label(&self) -> &str {
        if self.label.is_empty() { "measured" } else { &self.label }
    }

    /// What the table of a figure's data calls a series of this file.
    pub fn name_of(&self, what: &str) -> String {
        joined(&self.label, what)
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

/// In the order of their first appearance.
fn distinct<T: PartialEq>(items: &[T]) -> Vec<&T> {
    items.iter().enumerate().filter(|(index, item)| !items[..*index].contains(item)).map(|(_, item)| item).collect()
}

/// The settings in which the runs differ, those of the headline first.
pub fn differing_keys<'a>(runs: &[&'a Run]) -> Vec<&'a str> {
    let keys: BTreeSet<_> = runs.iter().flat_map(|run| run.settings.keys()).map(String::as_str).collect();
    let differs = |key: &&str| runs.iter().any(|run| run.settings.get(*key) != runs[0].settings.get(*key));
    let mut keys: Vec<_> = keys.into_iter().filter(differs).collect();
    keys.sort_by_key(|key| headline_keys().take_while(|known| known != key).count());
    keys
}

/// The indices of the runs, sorted by these settings as a legend lists them.
fn legend_order(runs: &[&Run], keys: &[&str]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..runs.len());
    for &key in keys.iter().rev() {
        let places = legend_places(&Vec::from_iter(runs.iter().map(|run| run.settings.get(key))));
        order.sort_by(|&a, &b| places[a].total_cmp(&places[b]));
    }
    order
}

/// The values that the runs have of these settings, each once.
fn legend_labels(runs: &[&Run], keys: &[&str]) -> Vec<String> {
    let labels = Vec::from_iter(legend_order(runs, keys).into_iter().map(|index| runs[index].describe(keys)));
    distinct(&labels).into_iter().cloned().collect()
}

/// The runs in groups that agree in `keys`, each with its label and sorted by `x`.
pub fn grouped<'a>(runs: &[&'a Run], keys: &[&str], x: impl Fn(&Run) -> f64) -> Vec<(String, Vec<&'a Run>)> {
    let labels: Vec<_> = runs.iter().map(|run| run.describe(keys)).collect();
    let mut sorted: Vec<_> = runs.iter().copied().zip(&labels).collect();
    sorted.sort_by(|a, b| x(a.0).total_cmp(&x(b.0)));
    let members = |label: &String| sorted.iter().filter(|(_, own)| *own == label).map(|(run, _)| *run).collect();
    legend_labels(runs, keys).iter().map(|label| (label.clone(), members(label))).collect()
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
    // That of `overlap` is a polynomial's, and not a graph's.
    left_out.extend((runs[0].command == "overlap").then_some("degree"));
    // A grid's lists are on its axes.
    left_out.extend(["energy", "eta", "eta-exponent"].into_iter().filter(|key| runs[0].number(key).is_nan()));
    let keys: Vec<_> = headline_keys().filter(|key| !left_out.contains(key)).collect();
    runs[0].describe(&keys)
}

/// Explains the colours and markers of runs that are drawn as points.
pub fn add_keys(panel: &mut Panel, runs: &[&Run]) {
    for run in runs {
        panel.add(match &run.meanings {
            Some((colour, _)) => Series::key(Mark::Histogram, colour).colour(run.colour),
            None => run.styled(Series::key(Mark::Points, run.legend_label())),
        });
    }
    let mut by_marker = runs.to_vec();
    by_marker.sort_by_key(|run| run.marker);
    for run in by_marker {
        let Some((_, marker)) = &run.meanings else { continue };
        let key = Series::key(Mark::Points, if marker.is_empty() { "default" } else { marker });
        panel.add(key.marker(run.marker).size(run.marker_size));
    }
}

/// The colour and the label of one run's histogram. Histograms have no markers, so runs that share a colour in
/// other panels get one each here.
pub fn histogram_style<'a>(runs: &[&'a Run], index: usize) -> (usize, &'a str) {
    let (run, colours) = (runs[index], Vec::from_iter(runs.iter().map(|run| run.colour)));
    match &run.meanings {
        _ if distinct(&colours).len() < runs.len() => (index, run.legend_label()),
        Some((colour, _)) => (run.colour, colour),
        None => (run.colour, run.legend_label()),
    }
}

/// Each run's mean of a scalar, with its standard error, against `x`.
pub fn means(mark: Mark, runs: &[&Run], x: impl IntoIterator<Item = f64>, quantity: &Quantity) -> Series {
    let means = runs.iter().map(|run| Comparison::of(&run.summary, quantity, 0));
    Series::new(mark, x.into_iter().zip(means.clone().map(|mean| mean.measured))).errors(means.map(|mean| mean.stderr))
}

/// Too close to tell apart in a figure, wherever both have a value.
pub fn agree(a: &[f64], b: &[f64]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.is_nan() || b.is_nan() || a == b || (a - b).abs() <= 1e-3 * a.abs())
}
