//! Lines `i j value`, counted from 1: edge lists, and Matrix Market's coordinate format.

use super::array::{Dense, unreadable};
use super::lines::{Digits, Line, Lines};
use crate::error::{Result, require};
use std::path::{Path, PathBuf};

/// A file stores every entry, or lists some by their coordinates.
pub enum Storage {
    Dense(Dense),
    Sparse(Coordinates),
}

pub struct Coordinates {
    pub path: PathBuf,
    /// The number of the line that gives the sizes.
    pub header: usize,
    pub n: usize,
    pub entries: usize,
    /// Whether a line stands for its mirror entry too.
    pub mirrored: bool,
    /// Whether lines have no value, which is then 1.
    pub pattern: bool,
}

impl Coordinates {
    /// Weighted and mirrored, as an edge list is.
    pub fn new(path: &Path, header: usize, n: usize, entries: usize) -> Result<Self> {
        require_room(path, header, entries as f64)?;
        Ok(Self { path: path.into(), header, n, entries, mirrored: true, pattern: false })
    }

    /// Gset and Biq Mac: `n m` and perhaps a label, then `i j weight`. No table has rows of these lengths.
    pub fn edge_list(path: &Path) -> Result<Option<Self>> {
        let (mut lines, mut header) = (Lines::open(path)?, None);
        while let Some(line) = lines.next()? {
            if line.is_heading() {
                continue;
            }
            if let Some((number, n, entries)) = header {
                return (line.fields().count() == 3).then(|| Self::new(path, number, n, entries)).transpose();
            }
            let mut fields = line.fields();
            let sizes = [(); 2].map(|()| fields.next().and_then(|field| line.whole(field)));
            let labelled = line.is_spaced() && fields.clone().next().is_some_and(|field| line.is_word(field));
            match sizes {
                // `0 1` is no size, but how pandas heads two columns.
                [Some(n @ 1..), Some(entries)] if labelled || fields.next().is_none() => {
                    header = Some((line.number, n, entries))
                }
                _ => break,
            }
        }
        Ok(None)
    }

    /// Streams the entries, counted from 0, and returns the asymmetry that their rounding explains.
    pub fn scan(&self, mut take: impl FnMut(usize, usize, f64)) -> Result<f64> {
        let Self { header, entries, .. } = *self;
        let (mut lines, mut digits, mut count) = (Lines::after(&self.path, header)?, Digits::default(), 0);
        while let Some(line) = lines.next()? {
            let mut fields = line.fields();
            let (i, j, value) = match ([(); 4].map(|()| fields.next()), self.pattern) {
                _ if count == 0 && line.is_heading() => continue,
                ([Some(i), Some(j), None, _], true) => (i, j, "1"),
                ([Some(i), Some(j), Some(value), None], false) => (i, j, value),
                (_, true) => return Err(line.error("expected the two fields `i j`")),
                (_, false) => return Err(line.error("expected the three fields `i j value`")),
            };
            if count == entries {
                return Err(line.error(format!("one entry more than the {entries} that line {header} announces")));
            }
            take(self.index(line, 0, i)?, self.index(line, 1, j)?, line.value(2, value)?);
            digits.count(value);
            count += 1;
        }
        require!(
            count == entries,
            "the file is truncated: line {header} announces {entries} entries, and {count} follow"
        );
        Ok(digits.rounding())
    }

    fn index(&self, line: Line, column: usize, field: &str) -> Result<usize> {
        match line.whole(field) {
            Some(index) if (1..=self.n).contains(&index) => Ok(index - 1),
            _ => Err(line.error(format!("the index {} is not one of 1 to {}", line.value(column, field)?, self.n))),
        }
    }
}

/// Refuses a header that announces more entries than the file has bytes for, before memory is set aside for them.
pub fn require_room(path: &Path, header: usize, entries: f64) -> Result<()> {
    let bytes = path.metadata().map_err(unreadable)?.len();
    require!(
        entries <= bytes as f64,
        "the file is truncated, or its size is wrong: line {header} announces {entries} entries, too many for {bytes} bytes"
    );
    Ok(())
}
