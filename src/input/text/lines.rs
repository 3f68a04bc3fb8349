//! Text as lines, without their comments.

use super::line::{Line, MISSING};
use crate::error::{Result, require};
use crate::input::limits::longest_line;
use crate::input::source::{Source, unreadable};
use encoding_rs_io::DecodeReaderBytes;
use std::io::{BufRead, BufReader, Read};

pub struct Lines {
    reader: BufReader<DecodeReaderBytes<Box<dyn Read>, Vec<u8>>>,
    longest: usize,
    bytes: Vec<u8>,
    text: String,
    number: usize,
    after_return: bool,
}

impl Lines {
    pub fn open(source: &Source) -> Result<Self> {
        let reader = BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(source.reader(0)?));
        Ok(Self {
            reader,
            longest: longest_line(),
            bytes: Vec::new(),
            text: String::new(),
            number: 0,
            after_return: false,
        })
    }

    /// Opens the file after the line of this number.
    pub fn after(source: &Source, number: usize) -> Result<Self> {
        let mut lines = Self::open(source)?;
        while lines.number < number && lines.next_raw()?.is_some() {}
        Ok(lines)
    }

    /// The number and the text of the first comment above the data that starts so, in lower case.
    pub fn leading_comment(source: &Source, start: &str) -> Result<Option<(usize, String)>> {
        let mut lines = Self::open(source)?;
        while let Some(line) = lines.next_raw()?.map(str::trim) {
            if !line.is_empty() && !line.starts_with(['%', '#']) {
                break;
            }
            let comment = line.trim_start_matches(['%', '#']).trim_start().to_lowercase();
            if comment.starts_with(start) {
                return Ok(Some((lines.number, comment)));
            }
        }
        Ok(None)
    }

    /// The next line as it stands. Lines end in LF, CRLF or CR.
    fn next_raw(&mut self) -> Result<Option<&str>> {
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
            require!(self.bytes.len() <= self.longest, "line {number} is over {} bytes long", self.longest);
            let ending = end.map(|end| buffer[end]);
            require!(
                ending != Some(0),
                "line {number} is not text, and the file is not .npy, .npz, HDF5, or .mat from -v6 on"
            );
            let used = skipped + end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(used);
            self.after_return = ending == Some(b'\r');
            if ending.is_some() || used == 0 {
                self.number = number;
                self.text.clear();
                self.text.push_str(&String::from_utf8_lossy(&self.bytes));
                return Ok(Some(&self.text));
            }
        }
    }

    /// The next line that holds more than a comment or separators.
    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        while let Some(raw) = self.next_raw()? {
            let length = before_comment(raw).len();
            if raw[..length].contains(|c: char| !c.is_whitespace() && c != ',' && c != ';') {
                return Ok(Some(Line::new(self.number, &self.text[..length])));
            }
        }
        Ok(None)
    }
}

fn before_comment(line: &str) -> &str {
    let is_comment = |&at: &usize| {
        let (before, rest) = line.split_at(at);
        if MISSING.iter().any(|word| rest.starts_with(word)) {
            return false;
        }
        // As in `share in % of GDP,0.5`.
        let is_in_label = || {
            let last = before.trim_end().trim_end_matches([',', ';']).rsplit([' ', '\t', ',', ';']).next();
            let follows_number =
                last.is_some_and(|last| last.trim_matches('"').replace(['d', 'D'], "e").parse::<f64>().is_ok());
            !follows_number && rest.contains([',', ';', '\t', '"'])
        };
        let is_percent_sign = || rest.starts_with('%') && rest[1..].trim().len() <= 1;
        before.trim().is_empty() || (before.ends_with(char::is_whitespace) && !is_percent_sign() && !is_in_label())
    };
    &line[..memchr::memchr2_iter(b'#', b'%', line.as_bytes()).find(is_comment).unwrap_or(line.len())]
}
