//! What one pass shows of a dense table's edges: the lines above it, its first line and its first column.

use super::line::{Cell, INDEX_NAMES, Line, WEIGHT_NAMES};
use super::lines::Lines;
use crate::error::{Error, Result};
use crate::input::hints::Wanted;
use crate::input::source::Source;

/// The lines with numbers that vote on the width of the table.
const SAMPLED_LINES: usize = 16;

pub struct Outline {
    /// The fields of a row, with its label.
    pub width: usize,
    pub separator: char,
    /// The last line of names above the first line, if it has the table's width.
    pub header: Option<Header>,
    pub first: FirstLine,
    /// From the first line on.
    pub all: Rows,
    /// Below the first line.
    pub later: Rows,
}

#[derive(Clone, Copy)]
pub struct Header {
    pub line: usize,
    pub corner: Corner,
    /// How many columns follow the one that it names `weight` or the like.
    pub after_weight: Option<usize>,
    /// Whether its words are those of columns, and not of a title: `0 1`, single letters, or `weight`.
    pub names_columns: bool,
}

/// What a header has above the first column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Corner {
    /// An empty cell, as from pandas and spreadsheets, or the name of an index.
    Index,
    /// No cell, as from R's `write.table`.
    Absent,
    Named,
}

/// The first line that is not plainly a title or a header.
pub struct FirstLine {
    number: usize,
    text: String,
    separator: char,
    ends_in_empty_cell: bool,
}

impl FirstLine {
    pub fn line(&self) -> Line<'_> {
        Line {
            number: self.number,
            text: &self.text,
            separator: self.separator,
            ends_in_empty_cell: self.ends_in_empty_cell,
        }
    }
}

/// What some rows show.
#[derive(Clone, Copy, Default)]
pub struct Rows {
    pub count: usize,
    /// How many start with text, with a missing value, with a whole number, and with the row's only quotes.
    pub texts: usize,
    pub missing: usize,
    pub wholes: usize,
    pub quoted: usize,
    /// The whole number with which the first row starts.
    pub first_number: Option<i64>,
    /// How many start with that number plus their distance from the first row.
    in_sequence: usize,
    /// The whole number with which the last row starts, and whether one is not above the one before it.
    last_number: Option<i64>,
    pub is_unsorted: bool,
    /// Whether a number is written without a point or an exponent, as `2`.
    pub has_integer: bool,
    /// Whether a whole number is written with a point, as `2.0`.
    pub has_padded_integer: bool,
    /// Whether a row ends in more than digits, so that no comma before them is a decimal one.
    pub has_signs_or_points: bool,
}

impl Rows {
    /// A matrix is told by its shape, so only its first column is looked at.
    fn add(&mut self, line: Line, wanted: Wanted) {
        let label = line.first_field();
        let (cell, number) = (line.cell(label), label.parse::<i64>().ok());
        if self.count == 0 {
            self.first_number = number;
        }
        self.texts += usize::from(cell == Cell::Text);
        self.missing += usize::from(cell == Cell::Missing);
        self.wholes += usize::from(number.is_some());
        self.quoted += usize::from(line.has_quoted_label());
        let expected = self.first_number.and_then(|first| first.checked_add(self.count as i64));
        self.in_sequence += usize::from(number.is_some() && number == expected);
        self.is_unsorted |= number.is_some() && number <= self.last_number;
        self.last_number = number;
        self.count += 1;
        if wanted != Wanted::Square {
            self.has_integer |= line.fields().any(|field| field.parse::<i64>().is_ok());
            self.has_padded_integer |= line.fields().any(|field| field.ends_with(".0"));
            self.has_signs_or_points |=
                line.fields().last().is_some_and(|last| !last.bytes().all(|byte| byte.is_ascii_digit()));
        }
    }

    /// Whether the first column runs 0, 1, 2, … or 1, 2, 3, …
    pub fn are_numbered(&self) -> bool {
        self.count > 1 && self.in_sequence == self.count && matches!(self.first_number, Some(0 | 1))
    }

    /// Whether the first column is written as labels are: mostly as text, or alone in quotes.
    pub fn have_names(&self) -> bool {
        (self.texts > 0 && 2 * (self.texts + self.missing) > self.count)
            || (self.count > 0 && self.quoted == self.count)
    }
}

impl Outline {
    pub fn read(source: &Source, wanted: Wanted) -> Result<Self> {
        let (width, separator) = usual_row(source)?;
        let (mut lines, mut header, mut emptied_row) = (Lines::open(source)?, None, None);
        let first = loop {
            let line = lines.next()?.ok_or_else(no_numbers)?;
            let line = if separator == ' ' && !line.is_spaced() { line } else { line.split_at(separator) };
            let count = line.fields().count();
            let fits = width == 1 || count == width || (count + 1 == width && !line.ends_in_empty_cell);
            let lacks_values =
                count == width && count > 1 && line.fields().skip(1).all(|field| line.cell(field) == Cell::Missing);
            if line.is_heading() && !lacks_values {
                let is_emptied =
                    header.is_some() && count < width && line.ends_in_empty_cell && wanted != Wanted::Square;
                emptied_row = is_emptied.then(|| line.error("the row has a label, and its cells are empty"));
                header = if fits { Some(Header::of(line, width, wanted)) } else { header };
            } else if is_title(line, width, separator, wanted) {
                // Above a single column, a name of several words looks like a title.
                header = if width == 1 { Some(Header::of(line, width, wanted)) } else { header };
            } else {
                let Line { number, text, separator, ends_in_empty_cell } = line;
                break FirstLine { number, text: text.into(), separator, ends_in_empty_cell };
            }
        };
        emptied_row.map_or(Ok(()), Err)?;
        let (mut all, mut later) = (Rows::default(), Rows::default());
        all.add(Line::new(first.number, &first.text), wanted);
        while let Some(line) = lines.next()? {
            all.add(line, wanted);
            later.add(line, wanted);
        }
        Ok(Self { width, separator, header, first, all, later })
    }
}

impl Header {
    pub fn of(line: Line, width: usize, wanted: Wanted) -> Self {
        let count = line.fields().count();
        let is_index = INDEX_NAMES.contains(&&*line.first_field().to_lowercase());
        let corner = match count < width {
            // A single word after a tab may be an indented title.
            true if line.text.starts_with('\t') && (count > 1 || wanted == Wanted::Vector) => Corner::Index,
            true => Corner::Absent,
            false if is_index => Corner::Index,
            false => Corner::Named,
        };
        let weight = line.fields().position(|name| WEIGHT_NAMES.contains(&&*name.to_lowercase()));
        let names_columns = weight.is_some() || line.fields().all(|name| name.chars().count() <= 2);
        Self { line: line.number, corner, after_weight: weight.map(|weight| count - 1 - weight), names_columns }
    }
}

/// The commonest number of fields and separator among the first lines that hold a number.
pub fn usual_row(source: &Source) -> Result<(usize, char)> {
    let (mut lines, mut rows, mut wordless) = (Lines::open(source)?, Vec::new(), None);
    while rows.len() < SAMPLED_LINES
        && let Some(line) = lines.next()?
    {
        let row = || (line.fields().count(), line.separator);
        if line.fields().any(|field| line.cell(field) == Cell::Number) {
            rows.push(row());
        } else if !line.is_heading() {
            wordless = Some(row());
        }
    }
    let votes = |width: usize| rows.iter().filter(|row| row.0 == width).count();
    rows.iter().copied().max_by_key(|row| votes(row.0)).or(wordless).ok_or_else(no_numbers)
}

/// Whether a line with numbers in it, such as `Run 3 of 2024`, cannot be a row or a header of this table.
fn is_title(line: Line, width: usize, separator: char, wanted: Wanted) -> bool {
    let count = line.fields().count();
    let is_split_otherwise = count > 1 && line.is_spaced() && !matches!(separator, ' ' | '\t');
    let words = line.fields().filter(|field| line.is_word(field)).count();
    let is_misshapen = count != width && count + 1 != width && (wanted == Wanted::Square || width == 1 || words > 1);
    line.is_word(line.first_field()) && (is_split_otherwise || is_misshapen)
}

fn no_numbers() -> Error {
    Error::input("the file is empty, or holds no numbers")
}
