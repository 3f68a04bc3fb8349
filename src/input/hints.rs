//! What the user has said about a file, where its content leaves a choice.

use crate::setting::choices;

choices! {
    pub enum Labels {
        /// Every line and every column holds values
        None = "none",
        /// The first line is a header
        Header = "header",
        /// The first column holds labels
        Rows = "rows",
        /// There are a header and row labels
        Both = "both",
    }
}

choices! {
    pub enum MatrixFormat {
        /// One row of the matrix a line
        Dense = "dense",
        /// One edge `i j` or `i j weight` a line
        Edges = "edges",
    }
}

impl Labels {
    pub fn has_header(self) -> bool {
        matches!(self, Self::Header | Self::Both)
    }

    pub fn has_rows(self) -> bool {
        matches!(self, Self::Rows | Self::Both)
    }
}

/// What is not set is told from the content.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    /// The setting that names the file, such as `field`. That of its labels is then `field-labels`.
    pub setting: &'static str,
    pub labels: Option<Labels>,
    /// The length of a vector, or the sites of an edge list that does not state them.
    pub size: Option<usize>,
    pub format: Option<MatrixFormat>,
    /// The number of an edge list's first site.
    pub index_base: Option<usize>,
    /// Whether an entry on one side of the diagonal stands for both.
    pub mirror: bool,
    /// Whether the order of a vector's values matters.
    pub is_ordered: bool,
    /// Whether a table's column of weights goes last, wherever its header has it.
    pub has_weights: bool,
}

impl Hints {
    pub fn new(setting: &'static str, labels: Option<Labels>) -> Self {
        Self { setting, labels, ..Self::default() }
    }

    pub fn labels_flag(&self) -> String {
        format!("--{}-labels", self.setting)
    }
}

/// The kind of array that a setting takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Square,
    Table,
    Vector,
}
