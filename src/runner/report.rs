//! A job's short account of its results.

use crate::error::Result;
use crate::quantity::{Quantity, Record};
use std::fmt;

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub title: String,
    /// The number that have finished. A row whose mean rests on fewer says so.
    pub samples: usize,
    /// Each with its label.
    pub rows: Vec<(String, Comparison)>,
    /// Sentences under the table.
    pub notes: Vec<String>,
    /// What the user must not miss, such as a check that did not pass.
    pub warnings: Vec<String>,
}

/// A quantity's mean over the samples, beside its prediction.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub measured: f64,
    pub stderr: f64,
    /// The samples in the mean. NaN in a file of the first release.
    pub count: f64,
    pub predicted: f64,
}

impl Comparison {
    /// The mean of the entry with this flat index, without a prediction. It is NaN, and its cell stays
    /// empty, if no sample has measured the quantity, as under `--theory-only`.
    pub fn of(summary: &Record, measured: &Quantity, index: usize) -> Self {
        let entry = |quantity: &Quantity| summary.find(quantity).and_then(|array| array.values.get(index).copied());
        let mean = measured.average();
        let [stderr, count, measured] = [mean.stderr(), mean.count(), mean].map(|own| entry(&own).unwrap_or(f64::NAN));
        Self { measured, stderr, count, predicted: f64::NAN }
    }

    pub fn unmeasured(predicted: f64) -> Self {
        Self { measured: f64::NAN, stderr: f64::NAN, count: f64::NAN, predicted }
    }

    /// With an entry of a prediction, which must be there.
    pub fn against(self, summary: &Record, predicted: &Quantity, index: usize) -> Result<Self> {
        Ok(Self { predicted: summary.entry(predicted, index)?, ..self })
    }
}

impl Report {
    pub fn new(title: String) -> Self {
        Self { title, ..Self::default() }
    }

    /// Adds a row, unless there is neither a measurement nor a prediction.
    pub fn compare(&mut self, label: impl Into<String>, comparison: Comparison) {
        if !(comparison.measured.is_nan() && comparison.predicted.is_nan()) {
            self.push(label, comparison);
        }
    }

    /// Adds a row for a scalar's mean under its own label, if any sample has measured it.
    pub fn add(&mut self, summary: &Record, measured: &Quantity) {
        self.compare(measured.label, Comparison::of(summary, measured, 0));
    }

    /// The same, beside a prediction that must be there.
    pub fn add_against(&mut self, summary: &Record, measured: &Quantity, predicted: &Quantity) -> Result<()> {
        self.compare(measured.label, Comparison::of(summary, measured, 0).against(summary, predicted, 0)?);
        Ok(())
    }

    pub fn row(&mut self, label: impl Into<String>, measured: f64, stderr: f64, predicted: f64) {
        self.push(label, Comparison { measured, stderr, ..Comparison::unmeasured(predicted) });
    }

    pub fn push(&mut self, label: impl Into<String>, comparison: Comparison) {
        self.rows.push((label.into(), comparison));
    }
}

/// `value` to so many significant digits, with an exponent only where it is far from 1.
pub fn significant(value: f64, digits: usize) -> String {
    match value.abs() {
        size if size.is_nan() => String::new(),
        size if size < 1e9 && size.fract() == 0.0 => format!("{}", value as i64),
        size if (1e-3..1e6).contains(&size) => {
            format!("{value:.*}", (digits as f64 - 1.0 - size.log10().floor()).max(0.0) as usize)
        }
        _ => format!("{value:.*e}", digits - 1),
    }
}

/// `value` with all its digits, as a user gave it.
pub fn in_full(value: f64) -> String {
    format!("{value:?}").trim_end_matches(".0").into()
}

/// Such as "1 rank" or "4 ranks".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Aligns cells under the headings of the first line, and leaves out columns with nothing in them.
pub fn columns(lines: &[Vec<String>]) -> String {
    let width = |column: usize, from: usize| lines[from..].iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> =
        (0..lines[0].len()).map(|column| width(column, 1).filter(|&w| w > 0).and(width(column, 0))).collect();
    let aligned = |line: &Vec<String>| {
        let cells = line.iter().zip(&widths).enumerate().filter_map(|(column, (cell, &width))| {
            width.map(|width| if column == 0 { format!("  {cell:<width$}") } else { format!("  {cell:>width$}") })
        });
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    lines.iter().map(aligned).collect()
}

/// The title, the table and the notes. The warnings go to the log.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.title)?;
        if !self.rows.is_empty() {
            let mut lines = vec![["", "measured", "std. error", "predicted", "samples"].map(String::from).to_vec()];
            for (label, Comparison { measured, stderr, count, predicted }) in &self.rows {
                let is_partial = *count > 0.0 && *count < self.samples as f64;
                let count = if is_partial { format!("{count} of {}", self.samples) } else { String::new() };
                let [measured, predicted] = [measured, predicted].map(|value| significant(*value, 6));
                lines.push(vec![label.clone(), measured, significant(*stderr, 2), predicted, count]);
            }
            f.write_str(&columns(&lines))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}
