//! A user's symmetric matrix, of which each rank keeps its own rows.

use super::array::{Array, Mirror, Storage, side};
use super::file::{self, Account};
use super::hints::{Hints, Wanted};
use super::symmetric::{self, Contents, Findings};
use crate::error::Result;

/// A square matrix in a file, of which only the shape has been read.
pub struct MatrixFile {
    name: String,
    n: usize,
    array: Array,
    hints: Hints,
}

impl MatrixFile {
    /// Opens `FILE` or `FILE:/dataset`.
    pub fn open(name: &str, hints: Hints) -> Result<Self> {
        let array = file::open(name, Wanted::Square, &hints).map_err(|error| error.at(name))?;
        let n = side(array.shape()).map_err(|error| error.at(name))?;
        Ok(Self { name: name.into(), n, array, hints })
    }

    pub fn n(&self) -> usize {
        self.n
    }

    /// For a sparse format, the entries listed: no fewer than the lower triangle has.
    pub fn sparse_entries(&self) -> Option<usize> {
        if let Storage::Sparse(sparse) = &self.array.storage { Some(sparse.entries) } else { None }
    }

    /// Whether the format says that `i i h` is a field, and the file has such a line.
    pub fn diagonal_is_field(&self) -> bool {
        matches!(&self.array.storage, Storage::Sparse(sparse) if sparse.diagonal_is_field)
    }

    fn mirror(&self) -> Mirror {
        match &self.array.storage {
            _ if self.hints.mirror => Mirror::Implied,
            Storage::Dense(_) => Mirror::Stored,
            Storage::Sparse(sparse) => sparse.mirror,
        }
    }

    pub fn read_rows(&self, wanted: &dyn Fn(usize) -> bool) -> Result<Contents> {
        let contents = match &self.array.storage {
            Storage::Dense(dense) => symmetric::rows(dense, self.n, self.mirror(), wanted),
            Storage::Sparse(sparse) => symmetric::entries(sparse, self.mirror(), wanted),
        };
        contents.map_err(|error| error.at(&self.name))
    }

    /// From the findings in all rows.
    pub fn account(&self, findings: &Findings) -> Account {
        let (n, mirror) = (self.n, self.mirror());
        let (mut phrases, mut doubts) = (Vec::new(), Vec::new());
        if self.hints.mirror {
            phrases.push("mirrored".into());
        }
        let place = |(i, j): (usize, usize)| format!("sites {} and {} (counted from 1)", j + 1, i + 1);
        match (findings.both_ways.map(place), mirror) {
            (Some(pair), Mirror::Added) => doubts.push(format!(
                "it lists both `i j` and `j i`, as for {pair}; each stands for both entries, so they were added. \
                 --mirror counts them once"
            )),
            (Some(_), Mirror::Implied) => phrases.push("with `i j` and `j i` as one coupling".into()),
            _ => {}
        }
        if let Some(pair) = findings.repeated.map(place).filter(|_| mirror != Mirror::Stored) {
            doubts.push(format!("it repeats entries, as for {pair}, and they were added"));
        }
        let size_is_inferred = matches!(&self.array.storage, Storage::Sparse(sparse) if sparse.size_is_inferred);
        if size_is_inferred && findings.unlisted_sites > 0 {
            doubts.push(format!(
                "no line names {} of the sites below its largest index, and they were taken as free spins. \
                 -n {n} confirms that; or else number the sites without gaps",
                findings.unlisted_sites
            ));
        }
        let couplings = self.sparse_entries().map(|_| format!(", with {} coupling(s)", findings.couplings));
        let size = format!("N = {n}{}", couplings.unwrap_or_default());
        Account::new(
            &self.name,
            &self.hints,
            &[&self.array.phrases[..], &phrases].concat(),
            &size,
            &[&self.array.doubts[..], &doubts].concat(),
        )
    }
}
