//! What figures call settings and quantities, and the order in which legends list their values.

use crate::bayes::replica::branches::{STARTS, SYMMETRIC};
use crate::job::overlap::quantities::{
    ALGORITHMIC, DETECTION, INFORMATION, MMSE, MUTUAL_INFORMATION, RECOVERY, SPECIALISATION, SPINODAL, THERMAL,
    THERMAL_ABOUT_REPLICAS, TOTAL,
};
use crate::job::semirandom::quantities::{
    CONVERGED, LAMBDA, RATE, RESOLVENT_DEVIATION, SIGMA2, SQUARE_DEVIATION, STEP,
};
use crate::quantity::Quantity;
use crate::runner::JobKind;
use crate::runner::report::in_full;
use toml::Value;

struct SettingName {
    key: &'static str,
    /// Without a symbol, a value stands alone.
    symbol: &'static str,
    words: &'static str,
}

const fn name(key: &'static str, symbol: &'static str, words: &'static str) -> SettingName {
    SettingName { key, symbol, words }
}

/// The settings that a title names, in its order.
const HEADLINE: &[SettingName] = &[
    name("ensemble", "", "ensemble"),
    name("matrix", "", "matrix"),
    name("model", "", "model"),
    name("prior", "", "prior"),
    name("method", "", "method"),
    name("solver", "", "solver"),
    name("onsager", "Onsager term", ""),
    name("nonlinearity", "f", "non-linearity"),
    name("n", "N", "size"),
    name("beta", "β", "inverse temperature"),
    name("theta", "θ", "field strength"),
    name("lambda", "λ", "spectral parameter"),
    name("energy", "E", "energy"),
    name("eta", "η", "imaginary part"),
    name("eta-exponent", "γ", "exponent"),
    name("phi", "φ", "patterns per site"),
    name("band", "W", "band width"),
    name("degree", "d", "degree"),
    name("nu", "ν", "degrees of freedom"),
    name("spike", "spike", ""),
    name("profile", "profile", ""),
    name("population", "population", ""),
    name("alpha", "α", "sampling ratio"),
    name("rank", "K", "columns of the signal"),
    name("snr", "snr", "signal-to-noise ratio,"),
    name("side", "sₙ", "side channel"),
    name("samples", "samples", ""),
];
const OTHERS: &[SettingName] = &[
    name("density", "ρ", "share of non-zero entries"),
    name("noise", "Δ", "noise variance"),
    name("condition", "κ", "condition number"),
    name("order", "p", "order of the tensor"),
    name("side-exponent", "γ", "exponent of the side channel"),
    name("iterations", "T", "iterations"),
    name("sigma0", "σ₀", "size of the start"),
];

/// What an axis says of the quantities whose label is too short without a report around it.
static AXIS_LABELS: &[(&Quantity, &str)] = &[
    (&STEP, "step ‖zᵗ − zᵗ⁻¹‖²/N"),
    (&RATE, "rate of convergence"),
    (&CONVERGED, "share of samples that converged"),
    (&LAMBDA, "spectral parameter λ"),
    (&SIGMA2, "variance of the iterates σ*²"),
    (&RESOLVENT_DEVIATION, "largest entry of X − G(λ) I"),
    (&SQUARE_DEVIATION, "largest entry of X² + G′(λ) I"),
    (&MMSE, "mean squared error, MMSE"),
    (&MUTUAL_INFORMATION, "mutual information I/n"),
    (&THERMAL, "thermal fluctuation E⟨‖Q − ⟨Q⟩‖²⟩"),
    (&THERMAL_ABOUT_REPLICAS, "fluctuation about replicas E⟨‖Q − ⟨Q₁₂⟩‖²⟩"),
    (&TOTAL, "total fluctuation E⟨‖Q − E⟨Q⟩‖²⟩"),
    (&SPINODAL, "spinodal threshold"),
    (&INFORMATION, "information threshold"),
    (&ALGORITHMIC, "algorithmic threshold"),
    (&SPECIALISATION, "specialisation threshold"),
    (&DETECTION, "detection threshold"),
    (&RECOVERY, "recovery threshold"),
];

pub fn headline_keys() -> impl Iterator<Item = &'static str> {
    HEADLINE.iter().map(|name| name.key)
}

fn find(key: &str) -> Option<&'static SettingName> {
    HEADLINE.iter().chain(OTHERS).find(|name| name.key == key)
}

/// Such as "inverse temperature β".
pub fn setting_on_axis(key: &str) -> String {
    find(key).map_or(key.replace('-', " "), |name| format!("{} {}", name.words, name.symbol).trim().into())
}

pub fn value_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Float(number) => in_full(*number),
        Value::Array(values) => values.iter().map(value_text).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// Such as `sk, β = 2`. A switch that is off is left out.
pub fn describe<'a>(settings: impl IntoIterator<Item = (&'a str, &'a Value)>) -> String {
    let parts =
        settings.into_iter().filter_map(|(key, value)| match (find(key).map_or(key, |name| name.symbol), value) {
            (_, Value::Boolean(set)) => set.then(|| key.to_string()),
            ("", value) => Some(value_text(value)),
            (symbol, value) => Some(format!("{symbol} = {}", value_text(value))),
        });
    parts.collect::<Vec<_>>().join(", ")
}

/// A setting's value, if that is one number.
pub fn as_number(value: &Value) -> Option<f64> {
    value_text(value).parse().ok()
}

/// Where each of a setting's values comes in a legend: numbers rise, and names keep the order in which they were given.
pub fn legend_places(values: &[Option<&Value>]) -> Vec<f64> {
    let first_place = |value| values.iter().take_while(|other| *other != value).count() as f64;
    let numbers = values.iter().map(|value| value.map_or(Some(f64::NEG_INFINITY), as_number));
    numbers.collect::<Option<_>>().unwrap_or_else(|| values.iter().map(first_place).collect())
}

/// What an axis says of the average or the prediction that has this name in the files of a job.
pub fn quantity_on_axis(job: &JobKind, name: &str) -> String {
    let mut declared = job.quantities.iter().flat_map(|lists| lists.iter().copied().flatten().copied());
    let has_name = |quantity: &&Quantity| quantity.average().name() == name;
    if let Some(quantity) = declared.find(has_name) {
        let longer = AXIS_LABELS.iter().find(|(own, _)| own.path == quantity.path);
        return longer.map_or(quantity.label.trim(), |(_, label)| label).into();
    }
    if let Some(whole) = name.strip_suffix("_last") {
        return format!("last {}", quantity_on_axis(job, whole));
    }
    match name.split_once('_').filter(|(start, _)| STARTS.contains(start) || *start == SYMMETRIC) {
        Some((start, rest)) => format!("{}, {start} branch", quantity_on_axis(job, rest)),
        None => name.replace('_', " "),
    }
}

/// A panel's title from its axis's label, without the formula of one of [`AXIS_LABELS`].
pub fn title_from(label: &str) -> String {
    let is_long = AXIS_LABELS.iter().any(|(_, long)| label.ends_with(long));
    let words = label.split(' ').take_while(|word| !(is_long && word.contains('‖'))).collect::<Vec<_>>().join(" ");
    let mut letters = words.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

pub fn joined(first: &str, second: &str) -> String {
    Vec::from_iter([first, second].into_iter().filter(|part| !part.is_empty())).join(", ")
}
