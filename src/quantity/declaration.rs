//! A stored quantity's name and meaning, and those of the quantities that derive from it.

use std::borrow::Cow;

/// What ends the name of a standard error.
pub(super) const STDERR: &str = "_stderr";
/// What ends the name of the number of samples in an average.
pub(super) const COUNT: &str = "_count";

/// An axis of a quantity. Its length comes with the values.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub name: &'static str,
    /// `None` counts from 0.
    pub coordinates: Option<fn() -> Vec<f64>>,
}

impl Dimension {
    pub const fn counting(name: &'static str) -> Self {
        Self { name, coordinates: None }
    }
}

/// What the values of a run's samples become in its summary. A sample counts wherever it has a
/// value, even if it failed; a NaN is no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Averaging {
    NotAveraged,
    /// `GROUP/NAME` gives `average/NAME`, `average/NAME_stderr` and `average/NAME_count`.
    Mean,
    /// The same under another name, where another group has this one's.
    MeanAs(&'static str),
    /// As `Mean`, for a magnitude whose square is what the theory predicts.
    RootMeanSquare,
}

#[derive(Clone, Debug)]
pub struct Quantity {
    /// In the file, without the leading slash: `GROUP/NAME`.
    pub path: Cow<'static, str>,
    /// Without the leading `sample`, `point` or `curve` that the file may add.
    pub axes: &'static [Dimension],
    pub description: Cow<'static, str>,
    /// What reports and figures call it.
    pub label: &'static str,
    pub averaging: Averaging,
}

impl Quantity {
    /// The path without its group.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    fn derived(&self, path: String, description: String) -> Self {
        Self { path: path.into(), description: description.into(), averaging: Averaging::NotAveraged, ..*self }
    }

    /// Its mean over the samples.
    pub fn average(&self) -> Self {
        let name = if let Averaging::MeanAs(name) = self.averaging { name } else { self.name() };
        let kind = if self.averaging == Averaging::RootMeanSquare { "root mean square" } else { "mean" };
        self.derived(format!("average/{name}"), format!("{kind} over samples: {}", self.description))
    }

    /// Its standard error.
    pub fn stderr(&self) -> Self {
        self.derived(format!("{}{STDERR}", self.path), format!("standard error of /{}", self.path))
    }

    /// For an average, the number of samples that it rests on.
    pub fn count(&self) -> Self {
        self.derived(format!("{}{COUNT}", self.path), format!("number of samples in /{}", self.path))
    }

    /// One of several alike quantities, such as those of each factor or phase, whose names end differently.
    pub fn with_suffix(&self, suffix: &str) -> Self {
        Self { path: format!("{}{suffix}", self.path).into(), ..self.clone() }
    }

    /// One of several alike quantities, such as those of each branch, whose names begin differently.
    pub fn with_prefix(&self, prefix: &str) -> Self {
        let (group, name) = self.path.split_at(self.path.len() - self.name().len());
        Self { path: format!("{group}{prefix}{name}").into(), ..self.clone() }
    }

    /// With a description that says more about this run.
    pub fn described(&self, description: String) -> Self {
        Self { description: description.into(), ..self.clone() }
    }
}
