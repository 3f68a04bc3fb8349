//! Dense text and CSV, with the headings and row labels that spreadsheets, pandas and R add.

use super::array::{Dense, Order, Receiver};
use super::lines::{Digits, Line, Lines};
use crate::error::{Error, Result};
use std::path::{Path, PathBuf};

pub struct TextTable {
    path: PathBuf,
    /// The number of the last line before the values.
    preamble: usize,
    /// 1 if each row starts with a label.
    labels: usize,
    rows: usize,
    columns: usize,
}

impl TextTable {
    /// Counts the rows without reading their numbers.
    pub fn open(path: &Path, must_be_square: bool) -> Result<Dense> {
        let mut lines = Lines::open(path)?;
        let (mut preamble, mut blank_corner) = (0, false);
        let first = loop {
            let line = lines.next()?.ok_or_else(|| Error::input("the file is empty, or holds no numbers"))?;
            let corner = first_field(line);
            let has_corner = (corner.is_empty() && !blank_corner) || (must_be_square && line.is_word(corner));
            if !(line.is_heading() || (has_corner && counts_columns(line, 1))) {
                break line;
            }
            (preamble, blank_corner) = (line.number, corner.is_empty());
        };
        let fields = first.fields().count();
        let labels = usize::from(fields > 1 && (blank_corner || (preamble > 0 && first.is_word(first_field(first)))));
        let first_number = first.number;
        let may_be_heading = fields > 1 && labels == 0 && counts_columns(first, 0);
        let mut table = Self { path: path.into(), preamble, labels, rows: 1, columns: fields - labels };
        let (mut row_number, mut second_is_longer) = (first_field(first).parse::<u32>().ok(), false);
        while let Some(line) = lines.next()? {
            second_is_longer |= table.rows == 1 && line.fields().count() > fields;
            let next = first_field(line).parse::<u32>().ok();
            row_number = next.filter(|next| row_number.is_some() && next.checked_sub(1) == row_number);
            table.rows += 1;
        }
        // Numbers that label columns or rows look like values, until the shape gives them away.
        if must_be_square && may_be_heading && table.rows == table.columns + 1 {
            (table.preamble, table.rows, table.labels) = (first_number, table.columns, second_is_longer.into());
        } else if must_be_square && preamble > 0 && row_number.is_some() && table.rows > 1 && fields == table.rows + 1 {
            (table.labels, table.columns) = (1, table.rows);
        }
        if must_be_square && table.rows != table.columns {
            return Err(table.why_not_square());
        }
        let shape = vec![table.rows, table.columns];
        Ok(Dense { shape, order: Order::Rows, scan: Box::new(move |receive| table.scan(receive)) })
    }

    fn scan(&self, receive: Receiver) -> Result<f64> {
        let mut lines = Lines::after(&self.path, self.preamble)?;
        let mut digits = Digits::default();
        let mut row = Vec::new();
        while let Some(line) = lines.next()? {
            row.clear();
            for (column, field) in line.fields().enumerate().skip(self.labels) {
                row.push(line.value(column, field)?);
                digits.count(field);
            }
            if row.len() != self.columns {
                return Err(line.error(format!("{} numbers, but the first row has {}", row.len(), self.columns)));
            }
            receive(&row)?;
        }
        Ok(digits.rounding())
    }

    /// A damaged line is the likelier cause, and the more useful one to name.
    fn why_not_square(&self) -> Error {
        self.scan(&mut |_| Ok(())).err().unwrap_or_else(|| {
            let Self { rows, columns, .. } = *self;
            let labels = if self.labels == 1 { " without its first column, which reads as labels" } else { "" };
            let hint = match columns {
                2 | 3 if rows > columns && self.labels == 0 => {
                    "; an edge list needs a first line `n m`, then lines `i j weight`"
                }
                _ if rows < columns => "; is the file truncated?",
                _ => "",
            };
            Error::input(format!("the matrix is {rows} x {columns}{labels}, which is not square{hint}"))
        })
    }
}

fn first_field(line: Line<'_>) -> &str {
    line.fields().next().unwrap_or_default()
}

/// Whether fields follow the first `skipped`, and run 0, 1, 2, … or 1, 2, 3, …
fn counts_columns(line: Line, skipped: usize) -> bool {
    let numbers = line.fields().skip(skipped).map(|field| field.parse::<usize>().ok());
    match numbers.clone().next() {
        Some(Some(first @ (0 | 1))) => numbers.zip(first..).all(|(number, k)| number == Some(k)),
        _ => false,
    }
}
