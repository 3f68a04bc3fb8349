//! Lines that give an entry by its row and column: edge lists, and Matrix Market's coordinate format.

use super::digits::Digits;
use super::line::Line;
use super::lines::Lines;
use crate::error::{Result, require};
use crate::input::array::{EntryReceiver, Mirror, Sparse};
use crate::input::source::Source;

/// Which field of a line holds what.
#[derive(Clone, Copy, PartialEq)]
pub enum Columns {
    /// `count` fields, of which these hold the two indices and the value. Without a value, it is 1.
    Plain { count: usize, sites: [usize; 2], value: Option<usize> },
    /// `i j {'weight': 0.5}`, or `i j {}`.
    Networkx,
    /// `e i j`, `a i j weight` or the like, among comments that start with `c`.
    Dimacs,
}

/// The entry on one line, with its indices as they are written.
#[derive(Clone, Copy)]
pub struct Entry {
    pub sites: [usize; 2],
    pub value: f64,
}

impl Entry {
    /// Whether its value could not be a site.
    pub fn has_clear_weight(&self) -> bool {
        self.value < 0.0 || self.value.fract() != 0.0
    }
}

impl Columns {
    pub const WEIGHTED: Self = Self::Plain { count: 3, sites: [0, 1], value: Some(2) };
    pub const UNWEIGHTED: Self = Self::Plain { count: 2, sites: [0, 1], value: None };

    /// `None` for a comment.
    pub fn entry(self, line: Line, digits: &mut Digits) -> Result<Option<Entry>> {
        let (line, fields) = match self {
            Self::Plain { count, sites, value } => (line, plain_fields(line, count, sites, value)?),
            Self::Networkx => networkx_fields(line)?,
            Self::Dimacs if is_dimacs_comment(line) => return Ok(None),
            Self::Dimacs if line.first_field() == "n" => {
                return Err(
                    line.error("the weights of DIMACS's nodes are not read; remove the `n` lines, and use --field")
                );
            }
            Self::Dimacs => {
                let first = usize::from(matches!(line.first_field(), "e" | "a"));
                let is_weighted = line.fields().count() > first + 2;
                let value = is_weighted.then_some(first + 2);
                (line, plain_fields(line, first + 2 + usize::from(is_weighted), [first, first + 1], value)?)
            }
        };
        let index = |(column, field): (usize, &str)| match line.whole(field) {
            Some(index) => Ok(index),
            None if line.is_word(field) => {
                Err(line.error("the sites have names, and they need numbers from 0 or from 1"))
            }
            None => Err(line.error(format!("the index {} is no whole number from 0 on", line.value(column, field)?))),
        };
        let [i, j, (column, value)] = fields;
        Ok(Some(Entry { sites: [index(i)?, index(j)?], value: digits.count(value, line.value(column, value)?) }))
    }
}

/// The two indices and the value, each with its column.
type Fields<'a> = [(usize, &'a str); 3];

fn plain_fields<'a>(line: Line<'a>, count: usize, sites: [usize; 2], value: Option<usize>) -> Result<Fields<'a>> {
    let (mut fields, mut found) = ([(0, "1"); 3], 0);
    for (column, field) in line.fields().enumerate() {
        if let Some(place) = [Some(sites[0]), Some(sites[1]), value].iter().position(|&wanted| wanted == Some(column)) {
            fields[place] = (column, field);
        }
        found += 1;
    }
    match (count, value) {
        _ if found == count => Ok(fields),
        (2, None) => Err(line.error("expected the two fields `i j`")),
        (3, Some(_)) => Err(line.error("expected the three fields `i j value`")),
        _ => Err(line.error(format!("expected {count} fields, and found {found}"))),
    }
}

/// The part of the line before its dictionary, and its fields.
fn networkx_fields(line: Line<'_>) -> Result<(Line<'_>, Fields<'_>)> {
    let expected = || line.error("expected `i j {'weight': value}` or `i j {}`");
    let (sites, attributes) = line.text.strip_suffix('}').and_then(|text| text.split_once('{')).ok_or_else(expected)?;
    let sites = Line::new(line.number, sites);
    let mut fields = plain_fields(sites, 2, [0, 1], None)?;
    if !attributes.is_empty() {
        let (_, rest) = attributes.split_once("'weight':").ok_or_else(expected)?;
        let weight = rest.split(',').next().unwrap_or_default().trim();
        // NumPy 2 prints its numbers as np.float64(0.5).
        let bare = weight.strip_prefix("np.").and_then(|call| call.strip_suffix(')')?.split_once('('));
        fields[2] = (2, bare.map_or(weight, |(_, number)| number));
    }
    Ok((sites, fields))
}

pub fn is_dimacs_comment(line: Line) -> bool {
    line.text.split_whitespace().next() == Some("c")
}

pub struct Coordinates {
    pub source: Source,
    /// The number of the last line before the entries.
    pub preamble: usize,
    pub columns: Columns,
    /// The number of the line that says how many entries there are.
    pub announced_on: Option<usize>,
    pub entries: usize,
    pub shape: [usize; 2],
    /// The index of the first row.
    pub index_base: usize,
}

impl Coordinates {
    pub fn into_sparse(self, mirror: Mirror) -> Result<Sparse> {
        Sparse::new(self.shape, self.entries, mirror, Box::new(move |receive| self.scan(receive)))
    }

    fn scan(&self, receive: EntryReceiver) -> Result<f64> {
        let Self { entries, index_base, .. } = *self;
        let (mut lines, mut digits, mut count) = (Lines::after(&self.source, self.preamble)?, Digits::default(), 0);
        while let Some(line) = lines.next()? {
            if count == 0 && line.is_heading() {
                continue;
            }
            let Some(Entry { sites, value }) = self.columns.entry(line, &mut digits)? else { continue };
            if let Some(header) = self.announced_on.filter(|_| count == entries) {
                return Err(line.error(format!("one entry more than the {entries} that line {header} announces")));
            }
            for (index, length) in sites.into_iter().zip(self.shape) {
                if !(index_base..index_base + length).contains(&index) {
                    let last = (index_base + length).saturating_sub(1);
                    return Err(line.error(format!("the index {index} is not one of {index_base} to {last}")));
                }
            }
            receive(sites[0] - index_base, sites[1] - index_base, value);
            count += 1;
        }
        if let Some(header) = self.announced_on {
            require!(
                count == entries,
                "the file is truncated: line {header} announces {entries} entries, and {count} follow"
            );
        }
        require!(count == entries, "the file changed while it was read");
        Ok(digits.rounding())
    }
}

/// Refuses a header that announces more entries than the file has bytes for, before memory is set aside for them.
pub fn require_room(source: &Source, header: usize, entries: f64) -> Result<()> {
    let bytes = source.length;
    require!(
        entries <= bytes as f64,
        "the file is truncated, or its size is wrong: line {header} announces {entries} entries, too many for {bytes} bytes"
    );
    Ok(())
}
