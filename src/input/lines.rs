//! Text as lines of fields, and fields as numbers: what all text formats share.

use super::array::{DOUBLE_ROUNDING, complex, unreadable};
use crate::error::{Error, Result, require};
use encoding_rs_io::DecodeReaderBytes;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

const MAX_LINE_BYTES: usize = 1 << 28;
/// What spreadsheets and R write for a missing number. These are neither comments nor headings.
const MISSING: [&str; 10] = ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "NA", "N/A", "NULL"];

pub struct Lines {
    reader: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    bytes: Vec<u8>,
    text: String,
    number: usize,
    after_return: bool,
}

/// A line that holds more than a comment or separators.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: usize,
    text: &'a str,
    separator: Option<char>,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        let reader = BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(File::open(path).map_err(unreadable)?));
        Ok(Self { reader, bytes: Vec::new(), text: String::new(), number: 0, after_return: false })
    }

    /// Opens the file after the line of this number.
    pub fn after(path: &Path, number: usize) -> Result<Self> {
        let mut lines = Self::open(path)?;
        while lines.number < number && lines.next_raw()?.is_some() {}
        Ok(lines)
    }

    /// The next line as it stands. Lines end in LF, CRLF or CR.
    pub fn next_raw(&mut self) -> Result<Option<&str>> {
        self.bytes.clear();
        let number = self.number + 1;
        loop {
            let buffer = self.reader.fill_buf().map_err(unreadable)?;
            if buffer.is_empty() && self.bytes.is_empty() {
                return Ok(None);
            }
            let skipped = usize::from(std::mem::take(&mut self.after_return) && buffer.starts_with(b"\n"));
            let buffer = &buffer[skipped..];
            let end = memchr::memchr3(b'\n', b'\r', 0, buffer);
            self.bytes.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            require!(self.bytes.len() <= MAX_LINE_BYTES, "line {number} is over {MAX_LINE_BYTES} bytes long");
            let ending = end.map(|end| buffer[end]);
            require!(ending != Some(0), "line {number} is not text, and the file is neither .npy nor HDF5");
            let used = skipped + end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(used);
            self.after_return = ending == Some(b'\r');
            if ending.is_some() || used == 0 {
                self.number = number;
                self.text = String::from_utf8_lossy(&self.bytes).into_owned();
                return Ok(Some(&self.text));
            }
        }
    }

    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        while let Some(raw) = self.next_raw()? {
            let length = content(raw).len();
            if length > 0 {
                let text = &self.text[..length];
                let separator = [';', ','].into_iter().find(|&separator| text.contains(separator));
                return Ok(Some(Line { number: self.number, text, separator }));
            }
        }
        Ok(None)
    }
}

/// The line up to its comment, without trailing separators.
fn content(line: &str) -> &str {
    let is_comment = |&at: &usize| {
        let (before, rest) = line.split_at(at);
        match rest.as_bytes()[0] {
            b'#' if MISSING.iter().any(|word| rest.starts_with(word)) => false,
            b'#' => before.is_empty() || before.ends_with(char::is_whitespace),
            _ => before.trim().is_empty() || (before.ends_with(char::is_whitespace) && rest[1..].trim().len() > 1),
        }
    };
    let end = memchr::memchr2_iter(b'#', b'%', line.as_bytes()).find(is_comment).unwrap_or(line.len());
    line[..end].trim_end_matches(|c: char| c.is_whitespace() || c == ',' || c == ';')
}

impl<'a> Line<'a> {
    /// Split at semicolons if there are any, else at commas, else at white space; never within quotes.
    pub fn fields(self) -> impl Iterator<Item = &'a str> + Clone {
        let mut quoted = false;
        let splits = move |c: char| {
            quoted ^= c == '"';
            !quoted && self.separator.map_or_else(|| c.is_whitespace(), |separator| c == separator)
        };
        let fields = self.text.split(splits).filter(move |field| self.separator.is_some() || !field.is_empty());
        fields.map(|field| field.trim().trim_matches('"').trim())
    }

    pub fn is_spaced(self) -> bool {
        self.separator.is_none()
    }

    /// Also reads Fortran's exponents, the typographic minus, and decimal commas between semicolons.
    pub fn parse(self, field: &str) -> Option<f64> {
        field.parse().ok().or_else(|| {
            let field = field.replace('−', "-").replace(['d', 'D'], "e");
            if self.separator == Some(';') { field.replace(',', ".") } else { field }.parse().ok()
        })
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
        field.starts_with(|c: char| c.is_alphabetic() || "_`".contains(c))
            && self.parse(field).is_none()
            && !MISSING.iter().any(|word| word.eq_ignore_ascii_case(field))
    }

    /// A title, or a row of names.
    pub fn is_heading(self) -> bool {
        self.fields().find(|field| !field.is_empty()).is_some_and(|field| self.is_word(field))
            && self.fields().all(|field| self.parse(field).is_none())
    }

    pub fn error(self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("line {}: {message}", self.number))
    }
}

fn ends_in_digit(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_digit())
}

/// The most significant digits of any decimal fraction so far: the precision of a text file.
#[derive(Default)]
pub struct Digits(usize);

impl Digits {
    /// Shorter numbers are taken as exact.
    const FEWEST: usize = 5;
    /// From here on the printing adds nothing to the rounding of arithmetic.
    const MOST: usize = 12;

    pub fn count(&mut self, field: &str) {
        if self.0 < Self::MOST && field.len() > self.0 && field.contains(['.', ',']) {
            let mantissa = field.bytes().take_while(|byte| !byte.is_ascii_alphabetic()).filter(u8::is_ascii_digit);
            self.0 = self.0.max(mantissa.skip_while(|&digit| digit == b'0').count());
        }
    }

    /// A unit in the last place of the largest entry, at most.
    pub fn rounding(&self) -> f64 {
        let printing = if self.0 < Self::FEWEST { 0.0 } else { 10f64.powi(1 - self.0.min(Self::MOST) as i32) };
        DOUBLE_ROUNDING + printing
    }
}
