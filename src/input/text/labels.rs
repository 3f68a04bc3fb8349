//! Tells a table's header and row labels from its values.
//!
//! A label can be any text, even `NA` or a number, so it is known by its position. Where the position allows two
//! readings, the line or the column stays among the values: it is then refused if it holds no numbers, and else doubted.

use super::line::{Cell, Line};
use super::outline::{Corner, Header, Outline, Rows};
use crate::input::hints::{Hints, Wanted};
use std::collections::HashSet;

pub struct Layout {
    /// The number of the last line before the values.
    pub preamble: usize,
    /// The number of the header's line.
    pub header: Option<usize>,
    pub has_row_labels: bool,
    pub rows: usize,
    pub columns: usize,
    /// The column of a table's values that the header names as the weights, if that is not the last.
    pub early_weight: Option<usize>,
    pub doubts: Vec<String>,
}

#[derive(Clone, Copy)]
enum Verdict {
    Sure(bool),
    Likely(bool),
}

impl Verdict {
    fn holds(self) -> bool {
        matches!(self, Self::Sure(true) | Self::Likely(true))
    }
}

impl Layout {
    pub fn of(outline: &Outline, wanted: Wanted, hints: &Hints) -> Self {
        let first = outline.first.line();
        let is_header = match hints.labels {
            Some(labels) => Verdict::Sure(labels.has_header() && outline.header.is_none()),
            None if outline.later.count == 0 || outline.header.is_some_and(|header| header.corner == Corner::Index) => {
                Verdict::Sure(false)
            }
            None if wanted == Wanted::Square => Verdict::Sure(heads_matrix(outline)),
            None => heads_list(outline, wanted, hints.size),
        };
        let (header, rows, preamble) = if is_header.holds() {
            (Some(Header::of(first, outline.width, wanted)), outline.later, first.number)
        } else {
            (outline.header, outline.all, first.number - 1)
        };
        let has_labels = match hints.labels {
            Some(labels) => Verdict::Sure(labels.has_rows()),
            None => has_row_labels(outline, header, &rows, wanted, preamble > 0),
        };

        let (flag, mut doubts) = (hints.labels_flag(), Vec::new());
        if let Verdict::Likely(is_header) = is_header {
            let [with, without] = if has_labels.holds() { ["both", "rows"] } else { ["header", "none"] };
            doubts.push(format!(
                "line {} could hold values or be pandas' header, and was taken as {}; {flag} {with} reads it as a header, \
                 and {flag} {without} as values",
                first.number,
                if is_header { "the header" } else { "values" }
            ));
        }
        if let Verdict::Likely(has_labels) = has_labels {
            let [with, without] = if header.is_some() { ["both", "header"] } else { ["rows", "none"] };
            doubts.push(format!(
                "the first column could hold values or number the rows, and was taken as {}; {flag} {with} reads it as \
                 labels, and {flag} {without} as values",
                if has_labels { "labels" } else { "values" }
            ));
        }
        let has_row_labels = has_labels.holds();
        if hints.is_ordered && has_row_labels && rows.wholes == rows.count && rows.is_unsorted {
            doubts.push("its row labels do not rise, and the values were taken in the order of the lines".into());
        }
        let columns = outline.width - usize::from(has_row_labels);
        let after_weight = header.and_then(|header| header.after_weight).filter(|&after| after > 0);
        let early_weight = after_weight.and_then(|after| columns.checked_sub(after + 1)).filter(|_| hints.has_weights);
        let header = header.map(|header| header.line);
        Self { preamble, header, has_row_labels, rows: rows.count, columns, early_weight, doubts }
    }
}

/// Whether the fields after the first `skipped` could name columns: any numbers among them are whole and differ.
fn could_be_names(line: Line, skipped: usize) -> bool {
    let mut seen = HashSet::new();
    let mut numbers = line.fields().skip(skipped).filter(|field| line.cell(field) == Cell::Number);
    numbers.all(|field| field.parse::<i64>().is_ok_and(|number| seen.insert(number)))
}

fn count(line: Line, cell: Cell) -> usize {
    line.fields().filter(|field| line.cell(field) == cell).count()
}

/// The first line heads a matrix if the rest is square without it.
fn heads_matrix(outline: &Outline) -> bool {
    let Outline { width, later, .. } = *outline;
    let first = outline.first.line();
    let (fields, corner) = (first.fields().count(), first.first_field());
    let has_named_rows = later.texts > 0 || later.have_names();
    if later.count == width {
        let states_size = fields == 1 && corner.parse() == Ok(width);
        width > 1 && (states_size || (fields == width && could_be_names(first, 0)))
    } else if later.count + 1 != width {
        false
    } else if fields == width {
        // The whole is square too, so the corner must be no value.
        let has_corner = corner.is_empty() || first.is_word(corner);
        (has_named_rows && first.cell(corner) != Cell::Number) || (has_corner && could_be_names(first, 1))
    } else {
        let names_rows =
            later.are_numbered() || corner.parse().ok() == later.first_number || count(first, Cell::Number) < fields;
        fields + 1 == width && (has_named_rows || (names_rows && could_be_names(first, 0)))
    }
}

/// Whether the first line heads a table or a vector, which may have any length unless its `size` is known.
fn heads_list(outline: &Outline, wanted: Wanted, size: Option<usize>) -> Verdict {
    let Outline { width, later, .. } = *outline;
    let first = outline.first.line();
    let (fields, corner) = (first.fields().count(), first.first_field());
    let is_numberless = count(first, Cell::Number) == 0;
    if fields == width && width > 1 && Header::of(first, width, wanted).corner == Corner::Index {
        return Verdict::Sure(could_be_names(first, 1));
    }
    if outline.header.is_some_and(|header| header.corner == Corner::Named) {
        return Verdict::Sure(false);
    }
    // R leaves the corner out.
    if fields + 1 == width {
        let is_marked = first.text.starts_with(['\t', '"']) || is_numberless || first.counts_columns(0);
        return Verdict::Sure(is_marked && could_be_names(first, 0) && !first.ends_in_empty_cell);
    }
    if fields != width {
        return Verdict::Sure(false);
    }
    // Words above numbers.
    let is_text_alone =
        first.is_word(corner) && later.texts == 0 && (width > 2 || is_numberless || later.are_numbered());
    if (is_numberless && count(first, Cell::Text) > 1) || (is_text_alone && could_be_names(first, 1)) {
        return Verdict::Sure(true);
    }
    if is_numberless && later.texts == 0 && first.fields().any(|field| first.is_word(field)) {
        return Verdict::Sure(true);
    }
    // What is left are numbers, which head only a vector that is one row, or count the columns as pandas does.
    let is_one_row = wanted == Wanted::Vector && later.count == 1 && width > 1;
    if is_one_row && width > 2 {
        return Verdict::Sure(could_be_names(first, 0));
    }
    if !first.counts_columns(usize::from(first.is_word(corner))) {
        return Verdict::Sure(false);
    }
    // pandas writes every float with a point, so its first row of values would not have read `0,1`.
    let is_written_otherwise =
        !later.has_integer && (later.has_padded_integer || (width > 1 && first.separator != ' '));
    match wanted {
        Wanted::Vector if is_one_row && !first.is_word(corner) => Verdict::Sure(!later.has_integer),
        Wanted::Vector if width > 1 && !first.is_word(corner) => Verdict::Sure(false),
        Wanted::Vector if size == Some(later.count) => Verdict::Sure(true),
        Wanted::Vector if size == Some(later.count + 1) && !is_written_otherwise => Verdict::Sure(false),
        Wanted::Vector if size == Some(later.count + 1) => Verdict::Likely(false),
        _ => Verdict::Likely(is_written_otherwise),
    }
}

fn has_row_labels(
    outline: &Outline,
    header: Option<Header>,
    rows: &Rows,
    wanted: Wanted,
    has_preamble: bool,
) -> Verdict {
    let (width, corner) = (outline.width, header.map(|header| header.corner));
    let first = outline.first.line();
    Verdict::Sure(match wanted {
        _ if width == 1 => false,
        // A matrix may have a column that is called `id`.
        Wanted::Square if width == rows.count => rows.have_names(),
        _ if corner == Some(Corner::Index) => true,
        Wanted::Square if width == rows.count + 1 => {
            let are_whole = has_preamble && rows.wholes + rows.missing == rows.count;
            rows.texts > 0 || rows.have_names() || rows.are_numbered() || are_whole || corner == Some(Corner::Absent)
        }
        Wanted::Square => rows.have_names(),
        _ if rows.count == 1 && header.is_none() => first.is_word(first.first_field()),
        Wanted::Vector => {
            // `1,5` above `2,5` may be two numbers with decimal commas.
            let is_numbered = rows.are_numbered() && (outline.separator != ',' || rows.has_signs_or_points);
            rows.have_names() || (width == 2 && (rows.texts > 0 || is_numbered))
        }
        Wanted::Table if rows.have_names() => true,
        Wanted::Table => return has_row_numbers(outline, header, rows),
    })
}

/// Whether the first column of a table numbers its rows, when no corner cell says so.
fn has_row_numbers(outline: &Outline, header: Option<Header>, rows: &Rows) -> Verdict {
    if outline.width == 2 || rows.wholes < rows.count {
        return Verdict::Sure(false);
    }
    match header {
        // A title can be one cell short too.
        Some(Header { corner: Corner::Absent, names_columns, .. }) if names_columns || rows.are_numbered() => {
            Verdict::Likely(names_columns || rows.first_number == Some(1))
        }
        // Two rows that start with 0 and 1 are usual in a table that is typed by hand.
        _ if rows.are_numbered() && (rows.count > 2 || outline.separator != ' ') => Verdict::Likely(false),
        _ => Verdict::Sure(false),
    }
}
