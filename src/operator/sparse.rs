//! Sparse symmetric matrices. A product fetches only those entries of a vector that its rows need.

use super::vector::pieces;
use super::{Blocks, Sites};
use crate::parallel::end_to_end;
use crate::parallel::tasks::run_tasks;
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// Rows in one thread's task.
const TASK_ROWS: usize = 1024;
/// Roughly what an entry of a product is worth in flops, since it reads from anywhere in the vector.
const FLOPS_PER_ENTRY: f64 = 50.0;

/// Entries (row, column ≤ row, value) of the lower triangle, sorted by row.
pub struct SparseEntries(pub Vec<(usize, usize, f64)>);

impl SparseEntries {
    /// Writes row i up to its diagonal.
    pub fn fill_row(&self, i: usize, row: &mut [f64]) {
        row.fill(0.0);
        let from_row = &self.0[self.0.partition_point(|entry| entry.0 < i)..];
        from_row.iter().take_while(|entry| entry.0 == i).for_each(|&(_, j, value)| row[j] = value);
    }
}

/// An entry on its way to another rank.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    row: usize,
    column: usize,
    value: f64,
}

/// Brings each entry to the `owner` of its row, and sorts them there. Collective.
fn deal(entries: impl Iterator<Item = Entry>, owner: impl Fn(usize) -> usize, sites: Sites) -> Vec<Entry> {
    let mut lists = vec![Vec::new(); sites.comm.size()];
    entries.for_each(|entry| lists[owner(entry.row)].push(entry));
    let mut own: Vec<Entry> = sites.comm.deliver(lists).into_iter().flatten().collect();
    own.sort_unstable_by_key(|entry| (entry.row, entry.column));
    own
}

/// The whole rows of this rank's sites.
pub struct SparseRows {
    /// Where each row's entries begin, and then their number.
    starts: Vec<usize>,
    /// Each has its value, and the place of its column in this rank's share followed by the halo.
    entries: Vec<(usize, f64)>,
    /// The other ranks' sites that these rows need, rising.
    halo: Vec<usize>,
    /// The ranks that have some of them, each with its part of the halo.
    suppliers: Vec<(usize, Range<usize>)>,
    /// The ranks that need some of this rank's sites, each with their places in its share.
    customers: Vec<(usize, Vec<usize>)>,
}

impl SparseRows {
    /// Between them, the ranks give each entry of the lower triangle once. Collective.
    pub fn new(lower: SparseEntries, sites: Sites) -> Self {
        let (own, layout) = (sites.own(), sites.layout);
        let with_mirror_image = |(row, column, value): (usize, usize, f64)| {
            let image = (row != column).then_some(Entry { row: column, column: row, value });
            std::iter::once(Entry { row, column, value }).chain(image)
        };
        let entries = deal(lower.0.into_iter().flat_map(with_mirror_image), |row| layout.owner(row), sites);
        let mut halo: Vec<usize> =
            entries.iter().map(|entry| entry.column).filter(|site| !own.contains(site)).collect();
        halo.sort_unstable();
        halo.dedup();
        halo.shrink_to_fit();
        let mut wanted = vec![Vec::new(); sites.comm.size()];
        for &site in &halo {
            wanted[layout.owner(site)].push(site - layout.share(layout.owner(site)).start);
        }
        let suppliers = end_to_end(0, wanted.iter().map(Vec::len)).into_iter().enumerate();
        let customers = sites.comm.deliver(wanted).into_iter().enumerate();
        let place = |site: usize| match own.contains(&site) {
            true => site - own.start,
            false => own.len() + halo.partition_point(|&other| other < site),
        };
        Self {
            starts: (own.start..=own.end).map(|row| entries.partition_point(|entry| entry.row < row)).collect(),
            entries: entries.iter().map(|entry| (place(entry.column), entry.value)).collect(),
            suppliers: suppliers.filter(|(_, part)| !part.is_empty()).collect(),
            customers: customers.filter(|(_, places)| !places.is_empty()).collect(),
            halo,
        }
    }

    fn row(&self, place: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[place]..self.starts[place + 1]]
    }

    /// x ← Ax, on this rank's share. Collective.
    pub fn apply_in_place(&self, sites: Sites, x: &mut [f64]) {
        let mut known = x.to_vec();
        known.resize(x.len() + self.halo.len(), 0.0);
        let parcels: Vec<Vec<f64>> =
            self.customers.iter().map(|(_, places)| places.iter().map(|&place| x[place]).collect()).collect();
        let sends = self.customers.iter().zip(&parcels).map(|((rank, _), parcel)| (*rank, &parcel[..])).collect();
        let mut halo = &mut known[x.len()..];
        let mut take = |len: usize| halo.split_off_mut(..len).expect("the parts make up the halo");
        sites.comm.exchange(sends, self.suppliers.iter().map(|(rank, part)| (*rank, take(part.len()))).collect());
        let tasks = pieces(0..x.len(), TASK_ROWS).zip(x.chunks_mut(TASK_ROWS)).collect();
        run_tasks(tasks, FLOPS_PER_ENTRY * self.entries.len() as f64, &mut || (), |(rows, products)| {
            for (row, product) in rows.zip(products) {
                *product = self.row(row).iter().fold(0.0, |sum, &(place, value)| sum + value * known[place]);
            }
        });
    }

    /// The lower triangle of the rows that `blocks` gives this rank. Collective.
    pub fn in_blocks(&self, sites: Sites, blocks: Blocks) -> SparseEntries {
        let own = sites.own();
        let site = |place: usize| if place < own.len() { own.start + place } else { self.halo[place - own.len()] };
        let entries = own.clone().flat_map(|row| {
            self.row(row - own.start).iter().map(move |&(place, value)| Entry { row, column: site(place), value })
        });
        let dealt =
            deal(entries.filter(|entry| entry.column <= entry.row), |row| blocks.owner(row / blocks.height), sites);
        SparseEntries(dealt.into_iter().map(|Entry { row, column, value }| (row, column, value)).collect())
    }
}
