//! Dense text and CSV, with the headings and row labels that spreadsheets, pandas and R add.

use super::lines::{Digits, Line, Lines};
use super::{Dense, Take};
use crate::error::{Error, Result};
use std::path::{Path, PathBuf};

pub struct Table {
    path: PathBuf,
    /// The number of the last line before the values.
    preamble: usize,
    /// 1 if each row starts with a label.
    labels: usize,
    rows: usize,
    columns: usize,
}

impl Table {
    /// Counts the rows without reading their numbers.
    pub fn open(path: &Path, must_be_square: bool) -> Result<Self> {
        let mut lines = Lines::open(path)?;
        let (mut preamble, mut blank_corner) = (0, false);
        let first = loop {
            let line = lines.next()?.ok_or_else(|| Error::input("the file is empty, or holds no numbers"))?;
            let starts_blank = line.fields().next() == Some("");
            if !(line.is_heading() || (starts_blank && !blank_corner && counts_columns(line, 1))) {
                break line;
            }
            (preamble, blank_corner) = (line.number, starts_blank);
        };
        let named_row = preamble > 0 && first.fields().next().is_some_and(|field| first.is_word(field));
        let fields = first.fields().count();
        let labels = usize::from((blank_corner || named_row) && fields > 1);
        let (first_number, may_be_heading) = (first.number, counts_columns(first, labels));
        let mut table = Self { path: path.into(), preamble, labels, rows: 1, columns: fields - labels };
        while lines.next()?.is_some() {
            table.rows += 1;
        }
        if must_be_square && may_be_heading && table.columns > 1 && table.rows == table.columns + 1 {
            (table.preamble, table.rows) = (first_number, table.columns);
        }
        if must_be_square && table.rows != table.columns {
            return Err(table.why_not_square());
        }
        Ok(table)
    }

    /// A damaged line is the likelier cause, and the more useful one to name.
    fn why_not_square(&self) -> Error {
        self.scan(&mut |_| Ok(())).err().unwrap_or_else(|| {
            let Self { rows, columns, .. } = *self;
            let labels = if self.labels == 1 { " after the row labels" } else { "" };
            let hint = match columns {
                2 | 3 if rows > columns => "; an edge list needs a first line `n m`, then lines `i j weight`",
                _ if rows < columns => "; is the file truncated?",
                _ => "",
            };
            Error::input(format!("the matrix is {rows} x {columns}{labels}, which is not square{hint}"))
        })
    }
}

/// Whether the fields after the first `skipped` run 0, 1, 2, … or 1, 2, 3, …
fn counts_columns(line: Line, skipped: usize) -> bool {
    (0..=1).any(|first| line.fields().skip(skipped).zip(first..).all(|(field, k)| field.parse::<usize>() == Ok(k)))
}

impl Dense for Table {
    fn shape(&self) -> Vec<usize> {
        vec![self.rows, self.columns]
    }

    fn scan(&self, take: Take) -> Result<f64> {
        let (mut lines, mut digits, mut row) =
            (Lines::after(&self.path, self.preamble)?, Digits::default(), Vec::new());
        while let Some(line) = lines.next()? {
            row.clear();
            for (column, field) in line.fields().enumerate().skip(self.labels) {
                row.push(line.value(column, field)?);
                digits.count(field);
            }
            if row.len() != self.columns {
                return Err(line.error(format!("{} numbers, but the first row has {}", row.len(), self.columns)));
            }
            take(&row)?;
        }
        Ok(digits.rounding())
    }
}
