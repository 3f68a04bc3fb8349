//! A job's short account of its results.

/// One quantity, measured beside predicted. NaN leaves a cell empty.
#[derive(Clone, Debug)]
pub struct Row {
    pub label: String,
    pub measured: f64,
    pub stderr: f64,
    pub predicted: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub title: String,
    pub rows: Vec<Row>,
    /// Sentences under the table.
    pub notes: Vec<String>,
    /// What the user must not miss, such as a check that did not pass.
    pub warnings: Vec<String>,
}

impl Report {
    pub fn row(&mut self, label: impl Into<String>, measured: f64, stderr: f64, predicted: f64) {
        self.rows.push(Row { label: label.into(), measured, stderr, predicted });
    }
}
