//! A line as fields, and a field as a number, a name or a missing value.

use crate::error::{Error, Result};
use crate::input::array::complex;

/// What spreadsheets, R and Python write for a missing number. These are neither comments nor headings.
pub const MISSING: [&str; 11] =
    ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "NA", "N/A", "NULL", "None"];

/// In lower case, what heads a column of row numbers,
pub const INDEX_NAMES: [&str; 4] = ["", "index", "id", "unnamed: 0"];
/// and a column of weights.
pub const WEIGHT_NAMES: [&str; 4] = ["weight", "weights", "probability", "prob"];

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: usize,
    /// Without trailing separators.
    pub text: &'a str,
    /// A space stands for any white space.
    pub separator: char,
    pub ends_in_empty_cell: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    /// A finite number.
    Number,
    /// Nothing, `NA`, `nan`, `inf` or the like.
    Missing,
    /// Anything else: a label, or a damaged number.
    Text,
}

impl<'a> Line<'a> {
    /// A label may hold other separators than its line's, so the line's is the one that numbers follow.
    pub fn new(number: usize, whole: &'a str) -> Self {
        let text = whole.trim_end_matches(|c: char| c.is_whitespace() || c == ',' || c == ';');
        let ends_in_empty_cell = whole[text.len()..].contains([',', ';', '\t']);
        let split_at = |separator| Self { number, text, separator, ends_in_empty_cell };
        let mut choices = [';', ',', '\t', ' '].into_iter().filter(|&separator| text.contains(separator)).map(split_at);
        if choices.clone().nth(1).is_none() {
            return choices.next().unwrap_or(split_at(' '));
        }
        let choices = choices.filter(|line| line.fields().nth(1).is_some() && !line.joins_numbers());
        let has_values = |line: &Self| line.fields().skip(1).take(2).all(|field| line.cell(field) != Cell::Text);
        choices.clone().find(has_values).or(choices.clone().next()).unwrap_or(split_at(' '))
    }

    /// Whether splitting at tabs alone leaves two numbers in one field.
    fn joins_numbers(self) -> bool {
        let is_several =
            |field: &str| field.contains(' ') && field.split_whitespace().all(|part| self.parse(part).is_some());
        self.separator == '\t' && self.fields().any(is_several)
    }

    /// The line split at this separator, if it has any.
    pub fn split_at(self, separator: char) -> Self {
        if self.text.contains(separator) { Self { separator, ..self } } else { self }
    }

    /// With their quotes, within which nothing separates. A run of white space is one separator.
    fn quoted_fields(self) -> impl Iterator<Item = &'a str> + Clone {
        let (mut quoted, mut escaped) = (false, false);
        let splits = move |c: char| {
            // R writes a quote within quotes as \", and CSV as "".
            quoted ^= c == '"' && !escaped;
            escaped = c == '\\';
            !quoted && if self.separator == ' ' { c.is_whitespace() } else { c == self.separator }
        };
        self.text.split(splits).map(str::trim).filter(move |field| !self.is_spaced() || !field.is_empty())
    }

    pub fn fields(self) -> impl Iterator<Item = &'a str> + Clone {
        self.quoted_fields().map(|field| field.trim_matches('"').trim())
    }

    /// The fields as a reader would see them, with the quotes within quotes restored.
    pub fn names(self) -> impl Iterator<Item = String> {
        self.quoted_fields().map(|field| match field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) if inner.contains("\"\"") => inner.trim().replace("\"\"", "\""),
            Some(inner) => inner.trim().replace("\\\"", "\""),
            None => field.into(),
        })
    }

    pub fn first_field(self) -> &'a str {
        self.fields().next().unwrap_or_default()
    }

    /// Whether the first field is in quotes and the second is not, as R writes a row with its label.
    pub fn has_quoted_label(self) -> bool {
        self.quoted_fields().take(2).map(|field| field.starts_with('"')).eq([true, false])
    }

    pub fn is_spaced(self) -> bool {
        matches!(self.separator, ' ' | '\t')
    }

    /// Also reads Fortran's exponents, the typographic minus, and decimal commas between semicolons.
    pub fn parse(self, field: &str) -> Option<f64> {
        field.parse().ok().or_else(|| {
            let mut field = field.replace('−', "-").replace(['d', 'D'], "e");
            // Fortran drops the letter before an exponent of three digits: 0.3140-113.
            if let [.., b'0'..=b'9', b'+' | b'-', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] = field.as_bytes()
                && field.contains('.')
            {
                field.insert(field.len() - 4, 'e');
            }
            if self.separator == ';' { field.replace(',', ".") } else { field }.parse().ok()
        })
    }

    pub fn cell(self, field: &str) -> Cell {
        match self.parse(field) {
            Some(value) if value.is_finite() => Cell::Number,
            None if !field.is_empty() && !MISSING.iter().any(|word| word.eq_ignore_ascii_case(field)) => Cell::Text,
            _ => Cell::Missing,
        }
    }

    /// A finite number, or an error that says what the field is instead.
    pub fn value(self, column: usize, field: &str) -> Result<f64> {
        let cause = match self.parse(field) {
            Some(value) if value.is_finite() => return Ok(value),
            Some(_) => "is not finite".into(),
            None if field.is_empty() => "is an empty cell".into(),
            None if field.trim_end_matches(')').strip_suffix(['i', 'j']).is_some_and(ends_in_digit) => {
                format!("is not real: {}", complex())
            }
            None if field.contains([',', ' ', '\t']) && field.split([',', ' ', '\t']).all(ends_in_digit) => {
                "is not a number (write decimals with a point, and use one kind of separator)".into()
            }
            None => "is not a number".into(),
        };
        let shown: String = field.chars().take(40).flat_map(char::escape_debug).collect();
        Err(Error::input(format!("line {}, column {}: `{shown}` {cause}", self.number, column + 1)))
    }

    /// A count or an index, which NumPy may have saved as `3.0e+00`. One too large saturates.
    pub fn whole(self, field: &str) -> Option<usize> {
        let as_float = || self.parse(field).filter(|value| *value >= 0.0 && value.fract() == 0.0);
        field.parse().ok().or_else(|| as_float().map(|value| value as usize))
    }

    /// Whether the field is a name, and not a number or a failed attempt at one.
    pub fn is_word(self, field: &str) -> bool {
        let bare = field.trim_start_matches(['(', '[', '{', '<', '$', '\\', '\'']);
        bare.starts_with(|c: char| c.is_alphabetic() || "_`".contains(c)) && self.cell(field) == Cell::Text
    }

    /// A title, or a row of names, without any number.
    pub fn is_heading(self) -> bool {
        self.fields().find(|field| !field.is_empty()).is_some_and(|field| self.is_word(field))
            && self.fields().all(|field| self.parse(field).is_none())
    }

    /// Whether fields follow the first `skipped`, and run 0, 1, 2, …, as pandas names columns.
    pub fn counts_columns(self, skipped: usize) -> bool {
        let mut names = self.fields().skip(skipped).enumerate().peekable();
        names.peek().is_some() && names.all(|(column, name)| name.parse() == Ok(column))
    }

    pub fn error(self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("line {}: {message}", self.number))
    }
}

fn ends_in_digit(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_digit())
}
