//! What the first lines of a file say of it as an edge list: Gset's, DIMACS's, dimod's, networkx's, or CSV.

use super::coordinate::{Columns, is_dimacs_comment};
use super::line::{INDEX_NAMES, Line, WEIGHT_NAMES};
use super::lines::Lines;
use crate::error::{Result, require};
use crate::input::hints::{Hints, Labels};
use crate::input::source::Source;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// `n m` and perhaps a label, then `i j weight`. No table has rows of these lengths.
    Gset,
    /// `p edge n m`, then `e i j`.
    Dimacs,
    /// `# vartype=SPIN`, then `i j J` and `i i h`, counted from 0.
    Dimod,
    Networkx,
    /// A header that names the columns `source` and `target`.
    Named,
    /// Two or three numbers a line, which a small dense matrix has too.
    Bare,
}

/// What a line says of the edges that follow it.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub line: usize,
    pub sites: usize,
    pub edges: usize,
}

pub struct Head {
    pub dialect: Dialect,
    pub columns: Columns,
    /// The number of the last line before the edges.
    pub preamble: usize,
    pub sizes: Option<Sizes>,
    /// The number of the line that names the columns.
    pub header: Option<usize>,
    /// The name of the column that gives the weights only because there is no other.
    pub assumed_weight: Option<String>,
    /// Whether the first of three columns is passed over only because of its name.
    pub assumes_index: bool,
}

impl Head {
    /// `None` if the file does not start as an edge list does.
    pub fn read(source: &Source, hints: &Hints) -> Result<Option<Self>> {
        let vartype = Lines::leading_comment(source, "vartype")?.map(|(_, comment)| comment);
        require!(
            vartype.as_ref().is_none_or(|comment| comment.contains("spin")),
            "dimod's model is not of spins: save bqm.change_vartype('SPIN', inplace=False)"
        );
        let mut head = Self {
            dialect: Dialect::Bare,
            columns: Columns::WEIGHTED,
            preamble: 0,
            sizes: None,
            header: None,
            assumed_weight: None,
            assumes_index: false,
        };
        let (mut lines, mut names) = (Lines::open(source)?, Vec::new());
        while let Some(line) = lines.next()? {
            if let Some(sizes) = dimacs_sizes(line)? {
                let (dialect, columns) = (Dialect::Dimacs, Columns::Dimacs);
                return Ok(Some(Self {
                    dialect,
                    columns,
                    preamble: line.number,
                    sizes: Some(sizes),
                    header: None,
                    ..head
                }));
            }
            let is_no_edge = line.parse(line.first_field()).is_none() || line.fields().nth(1).is_none();
            let is_declared = hints.labels.is_some_and(Labels::has_header) && head.header.is_none() && is_no_edge;
            if is_header(line) || is_declared || is_dimacs_comment(line) {
                names = line.fields().take(64).map(str::to_lowercase).collect();
                (head.header, head.preamble) = (Some(line.number), line.number);
            } else if head.sizes.is_some() {
                let is_weighted = line.fields().count() == 3;
                return if is_weighted {
                    Ok(Some(Self { dialect: Dialect::Gset, ..head }))
                } else {
                    head.without_sizes(source, &names, hints)
                };
            } else if let Some(sizes) =
                gset_sizes(line).filter(|_| hints.labels != Some(Labels::None) && vartype.is_none())
            {
                (head.sizes, head.preamble) = (Some(sizes), line.number);
            } else {
                let head = head.with_first_edge(line, &names, hints);
                return Ok(
                    head.map(|head| if vartype.is_some() { Self { dialect: Dialect::Dimod, ..head } } else { head })
                );
            }
        }
        head.without_sizes(source, &names, hints)
    }

    /// Takes the line that looked like `n m` as an edge, until all lines have been seen.
    fn without_sizes(self, source: &Source, names: &[String], hints: &Hints) -> Result<Option<Self>> {
        let Some(sizes) = self.sizes else { return Ok(None) };
        let head = Self { sizes: None, preamble: sizes.line - 1, ..self };
        Ok(Lines::after(source, head.preamble)?.next()?.and_then(|line| head.with_first_edge(line, names, hints)))
    }

    fn with_first_edge(self, line: Line, names: &[String], hints: &Hints) -> Option<Self> {
        if line.text.ends_with('}') {
            return Some(Self { dialect: Dialect::Networkx, columns: Columns::Networkx, ..self });
        }
        let place = |choices: &[&str]| names.iter().position(|name| choices.contains(&&**name));
        // A weight that the header promises must be there, also if its cell is empty.
        let count = line.fields().count().max(place(&["weight"]).map_or(0, |weight| weight + 1));
        // R leaves out the name of its row numbers, which it alone puts in quotes.
        let unnamed = usize::from(names.len() + 1 == count && (line.has_quoted_label() || count == 4));
        let column =
            |choices: &[&str]| place(choices).filter(|_| names.len() + unnamed == count).map(|at| unnamed + at);
        let weight = column(&WEIGHT_NAMES);
        // The first column holds sites in `id,neighbour,weight`, and in pandas' `,,J`, `index,j,0` and `index,j,value`.
        let ends_in_values = matches!(names, [_, _, last] if last == "0" || last == "value");
        let could_be_edge = count == 3 && (weight.is_some() || ends_in_values || hints.labels.is_some());
        let has_two_levels = names.get(1).is_some_and(String::is_empty);
        let has_index = column(&INDEX_NAMES) == Some(0) && count > 2 && !could_be_edge && !has_two_levels;
        let labels = usize::from(unnamed == 1 || has_index || hints.labels.is_some_and(Labels::has_rows));
        if let (Some(i), Some(j)) = (column(&["source", "from"]), column(&["target", "to"])) {
            let index = column(&INDEX_NAMES);
            let others: Vec<_> =
                (labels..count).filter(|&other| ![Some(i), Some(j), index].contains(&Some(other))).collect();
            let (value, assumed_weight) = match (weight, &others[..]) {
                (Some(_), _) | (None, []) => (weight, None),
                (None, &[value]) => (Some(value), Some(names[value - unnamed].clone())),
                (None, _) => return None,
            };
            let columns = Columns::Plain { count, sites: [i, j], value };
            return Some(Self { dialect: Dialect::Named, columns, assumed_weight, ..self });
        }
        let (sites, value) = match count - labels.min(count) {
            2 => ([labels, labels + 1], None),
            3 if weight == Some(labels) => ([labels + 1, labels + 2], weight),
            3 => ([labels, labels + 1], Some(labels + 2)),
            _ => return None,
        };
        let assumes_index = has_index && count == 3 && names != ["", "0", "1"];
        Some(Self { columns: Columns::Plain { count, sites, value }, assumes_index, ..self })
    }
}

/// pandas counts unnamed columns from 0, also the one column of a stacked matrix, as in `level_0,level_1,0`.
fn is_header(line: Line) -> bool {
    let names = line.fields().take_while(|field| line.parse(field).is_none()).count();
    let is_stacked = names >= 2 && line.fields().skip(names).eq(["0"]);
    line.is_heading() || is_stacked || (line.first_field().is_empty() && line.counts_columns(1))
}

/// `n m`, perhaps with a label. `0 1` and `1 2` are no sizes, but how pandas and R head two columns.
fn gset_sizes(line: Line) -> Option<Sizes> {
    let line = if line.is_spaced() { line.split_at(' ') } else { line };
    let mut fields = line.fields();
    let (sites, edges) = (line.whole(fields.next()?)?, line.whole(fields.next()?)?);
    let ends_well = fields.next().is_none_or(|label| line.is_spaced() && line.is_word(label));
    (ends_well && sites > 0 && (sites, edges) != (1, 2)).then_some(Sizes { line: line.number, sites, edges })
}

fn dimacs_sizes(line: Line) -> Result<Option<Sizes>> {
    let words: Vec<_> = line.text.split_whitespace().take(5).collect();
    let ["p", problem, sites, edges, ..] = words[..] else { return Ok(None) };
    let (Ok(sites), Ok(edges), true) = (sites.parse(), edges.parse(), line.is_word(problem)) else { return Ok(None) };
    require!(
        !matches!(problem, "cnf" | "wcnf" | "qubo"),
        "line {}: a `{problem}` problem is no graph of spins",
        line.number
    );
    Ok(Some(Sizes { line: line.number, sites, edges }))
}
