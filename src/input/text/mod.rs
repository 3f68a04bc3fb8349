//! The text formats: Matrix Market, edge lists and dense tables.

mod coordinate;
mod dialect;
mod digits;
mod edges;
mod labels;
mod line;
mod lines;
mod market;
mod outline;
mod table;

use super::array::{Array, Mirror, Storage};
use super::hints::{Hints, MatrixFormat, Wanted};
use super::source::Source;
use super::symmetric;
use crate::error::{Error, Result};
use coordinate::{Columns, Entry};
use dialect::{Dialect, Head};
use edges::{EdgeList, FEW_LINES};
use lines::Lines;

/// A label, two sites and a weight.
const MOST_FIELDS: usize = 4;
const CHOICE: &str = "--matrix-format dense or edges decides";

pub fn open(source: &Source, wanted: Wanted, hints: &Hints) -> Result<Array> {
    if let Some(array) = market::open(source)? {
        return Ok(array);
    }
    if wanted != Wanted::Square || hints.format == Some(MatrixFormat::Dense) {
        return table::open(source, wanted, hints);
    }
    match (Head::read(source, hints)?, hints.format) {
        (Some(head), None) if head.dialect == Dialect::Bare => table_or_edges(source, head, hints),
        (Some(head), _) => Ok(EdgeList::open(source, head, hints)?.array),
        (None, None) => table::open(source, wanted, hints),
        (None, Some(_)) => {
            Err(Error::input("an edge list has lines `i j` or `i j weight`, and this file starts with neither"))
        }
    }
}

/// For lines of two or three numbers.
fn table_or_edges(source: &Source, head: Head, hints: &Hints) -> Result<Array> {
    // A title or a header can be that short too.
    if outline::usual_row(source)?.0 > MOST_FIELDS {
        return table::open(source, Wanted::Square, hints);
    }
    let (mut lines, mut count) = (Lines::after(source, head.preamble)?, 0);
    while count <= FEW_LINES && lines.next()?.is_some() {
        count += 1;
    }
    let width = if let Columns::Plain { value: None, .. } = head.columns { 2 } else { 3 };
    let has_header = head.header.is_some();
    let edges = EdgeList::open(source, head, hints);
    let dense = || table::open(source, Wanted::Square, hints).and_then(|table| require_symmetry(table, hints));
    if count > FEW_LINES {
        return edges.map(|edges| edges.array).or_else(|error| dense().map_err(|_| not_an_edge_list(error)));
    }
    match (dense(), edges) {
        (Ok(mut table), Ok(edges)) if is_simple_graph(&edges.first_edges) => {
            table
                .doubts
                .push(format!("it could be a dense matrix or an edge list, and was taken as the first; {CHOICE}"));
            Ok(table)
        }
        (Ok(table), _) => Ok(table),
        (Err(_), edges) if count > width && (has_header || table::open(source, Wanted::Square, hints).is_err()) => {
            edges.map(|edges| edges.array).map_err(not_an_edge_list)
        }
        (Err(error), Err(_)) => Err(error),
        (Err(error), Ok(EdgeList { mut array, first_edges })) => {
            if !(first_edges.iter().any(Entry::has_clear_weight) && is_simple_graph(&first_edges)) {
                return Err(Error::input(format!(
                    "{error}. The file could be a dense matrix or an edge list; {CHOICE}"
                )));
            }
            array
                .doubts
                .push(format!("it was taken as an edge list, since as a dense matrix it is not symmetric; {CHOICE}"));
            Ok(array)
        }
    }
}

fn not_an_edge_list(error: Error) -> Error {
    error.at("the lines are too short for a square matrix, so they were read as an edge list")
}

fn require_symmetry(table: Array, hints: &Hints) -> Result<Array> {
    if let Storage::Dense(dense) = &table.storage {
        let mirror = if hints.mirror { Mirror::Implied } else { Mirror::Stored };
        symmetric::rows(dense, dense.shape[0], mirror, &|_| true)?;
    }
    Ok(table)
}

/// Whether no edge is a loop, has the weight 0, or is listed twice.
fn is_simple_graph(edges: &[Entry]) -> bool {
    edges.iter().enumerate().all(|(at, &Entry { sites: [i, j], value })| {
        i != j && value != 0.0 && edges[..at].iter().all(|earlier| ![[i, j], [j, i]].contains(&earlier.sites))
    })
}
