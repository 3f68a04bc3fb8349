//! Dense text and CSV.

use super::MOST_FIELDS;
use super::digits::Digits;
use super::labels::Layout;
use super::lines::Lines;
use super::outline::Outline;
use crate::error::{Error, Result, require};
use crate::input::array::{Array, Dense, Order, Receiver, Storage};
use crate::input::hints::{Hints, Wanted};
use crate::input::source::Source;

struct TextTable {
    source: Source,
    layout: Layout,
    hints: Hints,
}

/// Counts the rows without reading their numbers.
pub fn open(source: &Source, wanted: Wanted, hints: &Hints) -> Result<Array> {
    let layout = Layout::of(&Outline::read(source, wanted)?, wanted, hints);
    let table = TextTable { source: source.clone(), layout, hints: *hints };
    table.check_shape(wanted)?;
    let Layout { header, has_row_labels, rows, columns, .. } = table.layout;
    let labels = match (header, has_row_labels) {
        (Some(line), true) => format!("with a header on line {line} and row labels"),
        (Some(line), false) => format!("with a header on line {line}"),
        (None, true) => "with row labels".into(),
        (None, false) => "without labels".into(),
    };
    let weights = table.layout.early_weight.map(|_| "with the weights in the column of that name".into());
    let phrases = ["dense text".into(), labels].into_iter().chain(weights).collect();
    let doubts = table.layout.doubts.clone();
    let column_names = if wanted == Wanted::Table { table.column_names()? } else { Vec::new() };
    let dense =
        Dense { shape: vec![rows, columns], order: Order::Rows, scan: Box::new(move |receive| table.scan(receive)) };
    Ok(Array { storage: Storage::Dense(dense), phrases, doubts, column_names })
}

impl TextTable {
    /// The last fields of the header, which may lack one for the row labels.
    fn column_names(&self) -> Result<Vec<String>> {
        let Some(header) = self.layout.header else { return Ok(Vec::new()) };
        let mut lines = Lines::after(&self.source, header - 1)?;
        let mut names: Vec<String> = lines.next()?.map_or(Vec::new(), |line| line.names().collect());
        Ok(names.len().checked_sub(self.layout.columns).map_or(Vec::new(), |labels| names.split_off(labels)))
    }

    fn scan(&self, receive: Receiver) -> Result<f64> {
        let Layout { preamble, has_row_labels, columns, .. } = self.layout;
        let (mut lines, mut digits, mut row) = (Lines::after(&self.source, preamble)?, Digits::default(), Vec::new());
        let mut is_first_row = true;
        while let Some(line) = lines.next()? {
            row.clear();
            for (column, field) in line.fields().enumerate().skip(has_row_labels.into()) {
                let value = line.value(column, field).map_err(|error| self.advise(error, is_first_row, column))?;
                row.push(digits.count(field, value));
            }
            if row.len() != columns {
                let error = line.error(format!("{} numbers, but other rows have {columns}", row.len()));
                return Err(self.advise(error, is_first_row, 1));
            }
            if let Some(weight) = self.layout.early_weight {
                row[weight..].rotate_left(1);
            }
            receive(&row)?;
            is_first_row = false;
        }
        Ok(digits.rounding())
    }

    /// What is no number may be a label, if it stands where labels do.
    fn advise(&self, error: Error, is_first_row: bool, column: usize) -> Error {
        let Layout { header, has_row_labels, columns, .. } = self.layout;
        let flag = self.hints.labels_flag();
        let (may_be_header, may_be_label) = (is_first_row && header.is_none(), column == 0 && columns > 1);
        let advice = match (may_be_header, may_be_label) {
            (true, true) => format!("if it is a label and no value, give {flag} header, rows or both"),
            (true, false) if has_row_labels => format!("if this line is a header and no row, give {flag} both"),
            (true, false) => format!("if this line is a header and no row, give {flag} header"),
            (false, true) if header.is_some() => format!("if this column holds labels and no values, give {flag} both"),
            (false, true) => format!("if this column holds labels and no values, give {flag} rows"),
            (false, false) => return error,
        };
        error.with_advice(&advice)
    }

    fn check_shape(&self, wanted: Wanted) -> Result<()> {
        let Layout { rows, columns, has_row_labels, .. } = self.layout;
        if wanted == Wanted::Table
            || (wanted == Wanted::Square && rows == columns)
            || (wanted == Wanted::Vector && rows.min(columns) <= 1)
        {
            return Ok(());
        }
        // A damaged line is the likelier cause, and the more useful one to name.
        self.scan(&mut |_| Ok(()))?;
        let flag = self.hints.labels_flag();
        let labels = format!("if its first line or column holds labels, give {flag} header, rows or both");
        require!(
            wanted == Wanted::Square,
            "one row or one column of numbers is needed, but the shape is {rows} x {columns} (a comma separates columns); {labels}"
        );
        let without = if has_row_labels { " without its first column, which reads as labels" } else { "" };
        let truncated = if rows < columns { "; is the file truncated?" } else { "" };
        let advice = match (rows.abs_diff(columns), truncated) {
            (1, "") => format!("; {labels}"),
            (1, _) => format!("; it is truncated, or else, {labels}"),
            (_, "") if columns == MOST_FIELDS => format!("; if it lists edges and numbers its lines, give {flag} rows"),
            _ => truncated.into(),
        };
        Err(Error::input(format!("the matrix is {rows} x {columns}{without}, which is not square{advice}")))
    }
}
