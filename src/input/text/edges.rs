//! An edge list, whose lines tell what its header does not: the number of sites, and whether they count from 0 or 1.

use super::coordinate::{Columns, Coordinates, Entry, require_room};
use super::dialect::{Dialect, Head, Sizes};
use super::digits::Digits;
use super::lines::Lines;
use crate::error::{Error, Result, require};
use crate::input::array::{Array, Mirror, Sparse, Storage};
use crate::input::hints::{Hints, Labels};
use crate::input::limits::require_size;
use crate::input::source::Source;

/// No more lines than these can also be a dense matrix under a header.
pub const FEW_LINES: usize = 4;

pub struct EdgeList {
    pub array: Array,
    /// The first [`FEW_LINES`] of them.
    pub first_edges: Vec<Entry>,
}

/// The first line after the head, which may yet be a header.
#[derive(Clone, Copy)]
struct FirstLine {
    number: usize,
    entry: Entry,
    /// Whether it reads `0,1` or `0,1,2`, as pandas heads columns without names.
    counts_columns: bool,
    separator: char,
}

/// What a set of edges shows.
#[derive(Clone, Default)]
struct Tally {
    count: usize,
    has_site_zero: bool,
    largest_site: usize,
    has_loop: bool,
    /// Whether some line does not start with the first one's number plus its distance from it.
    breaks_sequence: bool,
    /// Whether some weight could not be a site, and whether some differs from the first.
    has_clear_weight: bool,
    has_unequal_weights: bool,
    first_edges: Vec<Entry>,
}

impl Tally {
    fn add(&mut self, entry: Entry) {
        let [i, j] = entry.sites;
        let first = self.first_edges.first().unwrap_or(&entry);
        self.breaks_sequence |= first.sites[0].checked_add(self.count) != Some(i);
        self.has_clear_weight |= entry.has_clear_weight();
        self.has_unequal_weights |= entry.value != first.value;
        self.count += 1;
        self.has_site_zero |= i.min(j) == 0;
        self.largest_site = self.largest_site.max(i.max(j));
        self.has_loop |= i == j;
        if self.first_edges.len() < FEW_LINES {
            self.first_edges.push(entry);
        }
    }

    /// Whether lines `i j weight` could as well be `row i j`.
    fn could_have_row_numbers(&self) -> bool {
        self.count > 2 && !self.breaks_sequence && !self.has_clear_weight && self.has_unequal_weights
    }
}

/// One pass over the lines.
struct Survey {
    first: FirstLine,
    all: Tally,
    /// Without the first line.
    later: Tally,
    /// Whether a later line joins the first line's two sites.
    repeats_first: bool,
    /// Whether every later line ends in a number with a decimal point.
    has_decimal_weights: bool,
}

impl Survey {
    fn new(source: &Source, head: &Head) -> Result<Self> {
        let (mut lines, mut survey) = (Lines::after(source, head.preamble)?, None::<Self>);
        while let Some(line) = lines.next()? {
            let Some(entry) = head.columns.entry(line, &mut Digits::default())? else { continue };
            let survey = survey.get_or_insert_with(|| Self {
                first: FirstLine {
                    number: line.number,
                    entry,
                    counts_columns: line.counts_columns(0),
                    separator: line.separator,
                },
                all: Tally::default(),
                later: Tally::default(),
                repeats_first: false,
                has_decimal_weights: head.columns == Columns::WEIGHTED,
            });
            if survey.all.count > 0 {
                let [i, j] = entry.sites;
                survey.later.add(entry);
                survey.repeats_first |= [[i, j], [j, i]].contains(&survey.first.entry.sites);
                survey.has_decimal_weights =
                    survey.has_decimal_weights && line.fields().last().is_some_and(|last| last.contains('.'));
            }
            survey.all.add(entry);
        }
        survey.ok_or_else(|| Error::input("the file is truncated: it lists no edge"))
    }

    /// The first line as `n m` above lines `i j`, or as Matrix Market's `n n m`, if the later lines allow that.
    fn possible_sizes(&self, columns: Columns) -> Option<Sizes> {
        let FirstLine { number: line, entry: Entry { sites: [sites, second], value }, .. } = self.first;
        let edges = match columns {
            Columns::UNWEIGHTED => second,
            Columns::WEIGHTED if sites == second && value == self.later.count as f64 => self.later.count,
            _ => return None,
        };
        let fits = self.later.largest_site + usize::from(self.later.has_site_zero) <= sites;
        (fits && self.later.count > 0 && edges > 0).then_some(Sizes { line, sites, edges })
    }

    /// A plain `0 1` starts most lists that count from 0, so it is doubted only if no other line has a site 0.
    fn could_start_with_header(&self, columns: Columns) -> bool {
        let is_usual_edge = self.first.separator == ' ' && columns == Columns::UNWEIGHTED && self.later.has_site_zero;
        self.first.counts_columns && self.later.count > 0 && !is_usual_edge
    }

    /// Moves the first line into the head, if it is a header. Returns the doubt that remains.
    fn settle_first_line(&self, head: &mut Head, hints: &Hints) -> Result<Option<String>> {
        let (number, flag) = (self.first.number, hints.labels_flag());
        let sizes = self.possible_sizes(head.columns);
        let choice = format!("{flag} header reads it as a header, and {flag} none as an edge");
        let mut doubt = None;
        let is_header = match (hints.labels.map(Labels::has_header), sizes) {
            (Some(has_header), _) => has_header && head.header.is_none(),
            _ if head.header.is_some() && sizes.is_none_or(|sizes| sizes.edges != self.later.count) => false,
            (None, Some(Sizes { sites, edges, .. })) => {
                let is_no_edge = head.columns == Columns::UNWEIGHTED && (edges >= sites || self.repeats_first);
                require!(
                    is_no_edge && edges == self.later.count,
                    "line {number} could be an edge, or announce {sites} sites and {edges} edges, of which {} follow: {choice}",
                    self.later.count
                );
                true
            }
            (None, None) if self.could_start_with_header(head.columns) => {
                let is_header = self.has_decimal_weights || self.repeats_first;
                let taken = if is_header { "the header" } else { "an edge" };
                doubt = Some(format!(
                    "line {number} could be an edge or pandas' header, and was taken as {taken}; {choice}"
                ));
                is_header
            }
            (None, None) => false,
        };
        if is_header {
            (head.preamble, head.sizes, head.header) = (number, sizes, Some(number));
        }
        Ok(doubt)
    }
}

impl EdgeList {
    pub fn open(source: &Source, mut head: Head, hints: &Hints) -> Result<Self> {
        if let Some(Sizes { line, sites, edges }) = head.sizes {
            require_size(sites)?;
            require_room(source, line, edges as f64)?;
        }
        if head.assumes_index {
            check_index(source, &head, hints)?;
        }
        let survey = Survey::new(source, &head)?;
        let doubt = if head.dialect == Dialect::Bare { survey.settle_first_line(&mut head, hints)? } else { None };
        let tally = if head.preamble == survey.first.number { survey.later } else { survey.all };
        let doubts = doubt.into_iter().chain(doubt_of_columns(&head, &tally, hints)).collect();

        let from_zero = tally.has_site_zero || head.dialect == Dialect::Dimod;
        let index_base = hints.index_base.unwrap_or(usize::from(!from_zero));
        let named_sites = tally.largest_site.saturating_add(1).saturating_sub(index_base);
        let n = head.sizes.map_or(hints.size.unwrap_or(0).max(named_sites), |sizes| sizes.sites);
        // Some DIMACS files list each edge in both directions, and announce it once.
        let sizes = head
            .sizes
            .filter(|sizes| head.dialect != Dialect::Dimacs || tally.count / 2 != sizes.edges || tally.count % 2 == 1);
        let listed = Coordinates {
            source: source.clone(),
            preamble: head.preamble,
            columns: head.columns,
            announced_on: sizes.map(|sizes| sizes.line),
            entries: sizes.map_or(tally.count, |sizes| sizes.edges),
            shape: [n, n],
            index_base,
        };
        let mirror =
            if matches!(head.dialect, Dialect::Gset | Dialect::Dimod) { Mirror::Added } else { Mirror::Implied };
        let sparse = Sparse {
            diagonal_is_field: head.dialect == Dialect::Dimod && tally.has_loop,
            size_is_inferred: head.sizes.is_none() && hints.size.is_none(),
            ..listed.into_sparse(mirror)?
        };
        let could_be_from_zero =
            index_base == 1 && hints.index_base.is_none() && (head.sizes.is_none() || named_sites < n);
        let phrases = describe(&head, index_base, could_be_from_zero);
        let array = Array { storage: Storage::Sparse(sparse), phrases, doubts, column_names: Vec::new() };
        Ok(Self { array, first_edges: tally.first_edges })
    }
}

/// Refuses a first column that is named as an index, but holds whole numbers that do not rise, as sites would.
fn check_index(source: &Source, head: &Head, hints: &Hints) -> Result<()> {
    let (mut lines, mut previous, mut rises) = (Lines::after(source, head.preamble)?, None, true);
    while let Some(line) = lines.next()? {
        let Some(number) = line.whole(line.first_field()) else { return Ok(()) };
        rises &= previous.replace(number) < Some(number);
    }
    let flag = hints.labels_flag();
    require!(
        rises,
        "the first column could hold sites or label the rows: {flag} header reads `i j weight`, and {flag} both reads \
         `label i j`"
    );
    Ok(())
}

fn doubt_of_columns(head: &Head, tally: &Tally, hints: &Hints) -> Option<String> {
    if let Some(name) =
        head.assumed_weight.as_ref().filter(|name| !["j", "w", "value", "coupling"].contains(&name.as_str()))
    {
        let name = name.escape_debug();
        return Some(format!(
            "the column `{name}` was taken for the weights; name it `weight` if it is, and else remove it"
        ));
    }
    let is_open = head.dialect == Dialect::Bare && head.columns == Columns::WEIGHTED && hints.labels.is_none();
    let (flag, [with, without]) =
        (hints.labels_flag(), if head.header.is_some() { ["both", "header"] } else { ["rows", "none"] });
    (is_open && tally.could_have_row_numbers()).then(|| {
        format!(
            "the first column could hold sites or number the rows, and was taken as sites; {flag} {with} reads it as \
             labels, and {flag} {without} as sites"
        )
    })
}

fn describe(head: &Head, index_base: usize, could_be_from_zero: bool) -> Vec<String> {
    let kind = match (head.dialect, head.columns) {
        (Dialect::Dimacs, _) => "a DIMACS graph",
        (Dialect::Dimod, _) => "dimod's edge list (the signs are kept, though dimod's energy has the opposite one)",
        (Dialect::Networkx, _) => "networkx's edge list",
        (_, Columns::Plain { value: None, .. }) => "an edge list with all weights 1",
        _ => "a weighted edge list",
    };
    let header = match (head.sizes, head.header) {
        (Some(sizes), _) => format!("with its sizes on line {}", sizes.line),
        (None, Some(line)) => format!("with a header on line {line}"),
        (None, None) => "without a header".into(),
    };
    let otherwise = if could_be_from_zero { " (if there is a site 0 without edges, give --index-base 0)" } else { "" };
    let has_labels =
        matches!(head.columns, Columns::Plain { sites, value, .. } if !sites.contains(&0) && value != Some(0));
    let labels = if has_labels { ", passing over its first column" } else { "" };
    vec![kind.into(), header + labels, format!("counted from {index_base}{otherwise}")]
}
