//! Column strips of a distributed vector that is read as a row-major matrix.
//!
//! A fast transform of a long vector is a transform of that matrix's rows and one of its columns.
//! For the columns, each rank in each round takes one strip, small enough for a core's cache. The
//! rounds go in batches, with one for each thread.

use crate::buffer::Buffer;
use crate::operator::vector::pieces;
use crate::parallel::tasks::map_on_threads;
use crate::parallel::{Comm, end_to_end};
use crate::simd::prefetch;
use bytemuck::Pod;
use std::ops::Range;
use std::slice::ChunksMut;

/// Each run of a strip lies on another page, so it is asked for this many rows ahead.
const ROWS_AHEAD: usize = 4;

/// Which entries go where.
struct StripLayout {
    rank: usize,
    /// Rank r holds the entries `bounds[r]..bounds[r + 1]`. The last row may be incomplete.
    bounds: Vec<usize>,
    columns: usize,
    width: usize,
}

/// Where this rank's entries of one round lie.
struct Routes {
    /// Each rank's columns; none if the strips have run out.
    columns: Vec<Range<usize>>,
    /// For each other rank, the place of this one's entries of its strip, in this one's parcel.
    in_parcel: Vec<Range<usize>>,
    /// For each other rank, the place of its entries in this one's strip.
    in_strip: Vec<Range<usize>>,
    /// That of this rank's own.
    own_start: usize,
}

impl StripLayout {
    fn ranks(&self) -> usize {
        self.bounds.len() - 1
    }

    fn share(&self) -> Range<usize> {
        self.bounds[self.rank]..self.bounds[self.rank + 1]
    }

    /// Those in which this rank has entries.
    fn own_rows(&self) -> Range<usize> {
        self.share().start / self.columns..self.share().end.div_ceil(self.columns)
    }

    fn columns_of(&self, round: usize, rank: usize) -> Range<usize> {
        let start = self.columns.min((round * self.ranks() + rank) * self.width);
        start..self.columns.min(start + self.width)
    }

    /// The entries of these columns that come before an `entry` of the vector.
    fn place(&self, columns: &Range<usize>, entry: usize) -> usize {
        entry / self.columns * columns.len() + (entry % self.columns).clamp(columns.start, columns.end) - columns.start
    }

    /// Where the entries of `rank` lie in the strip of these columns. They are consecutive there.
    fn span(&self, columns: &Range<usize>, rank: usize) -> Range<usize> {
        self.place(columns, self.bounds[rank])..self.place(columns, self.bounds[rank + 1])
    }

    /// The run of this rank's share that lies in a row and these columns.
    fn run(&self, row: usize, columns: &Range<usize>) -> Range<usize> {
        let Range { start, end } = self.share();
        let local = |column: usize| (row * self.columns + column).clamp(start, end) - start;
        local(columns.start)..local(columns.end)
    }

    fn routes(&self, round: usize) -> Routes {
        let columns: Vec<_> = (0..self.ranks()).map(|rank| self.columns_of(round, rank)).collect();
        let foreign = |rank: usize, span: Range<usize>| if rank == self.rank { 0..0 } else { span };
        let sent = (0..self.ranks()).map(|rank| foreign(rank, self.span(&columns[rank], self.rank)).len());
        Routes {
            in_parcel: end_to_end(0, sent),
            in_strip: (0..self.ranks()).map(|rank| foreign(rank, self.span(&columns[self.rank], rank))).collect(),
            own_start: self.span(&columns[self.rank], self.rank).start,
            columns,
        }
    }

    /// Calls `copy` for each run of this rank's entries in these rows and a round's columns. It gets the run's
    /// place in the share, whether it belongs to this rank's strip or else to its parcel, and its start there.
    #[inline(always)]
    fn for_each_run(&self, routes: &Routes, rows: Range<usize>, mut copy: impl FnMut(Range<usize>, bool, usize)) {
        let first_entry = (rows.start * self.columns).max(self.share().start);
        for (rank, columns) in routes.columns.iter().enumerate() {
            let is_own = rank == self.rank;
            let passed = self.place(columns, first_entry) - self.place(columns, self.share().start);
            let mut start = passed + if is_own { routes.own_start } else { routes.in_parcel[rank].start };
            for run in rows.clone().map(|row| self.run(row, columns)).filter(|run| !run.is_empty()) {
                copy(run.clone(), is_own, start);
                start += run.len();
            }
        }
    }
}

pub struct Strips<'a, T> {
    comm: &'a Comm,
    layout: StripLayout,
    batch: usize,
    /// For each round of a batch, this rank's strip,
    strips: Buffer<T>,
    /// and its entries of the other ranks' strips.
    parcels: Buffer<T>,
}

impl<'a, T: Pod + Send + Sync> Strips<'a, T> {
    /// `start(r)` is the first entry of rank r, and `start(P)` the length. `width` divides `columns`. Collective.
    pub fn new(comm: &'a Comm, start: impl Fn(usize) -> usize, columns: usize, width: usize) -> Self {
        let layout = StripLayout { rank: comm.rank(), bounds: (0..=comm.size()).map(start).collect(), columns, width };
        let rounds = (columns / width).div_ceil(comm.size());
        let batch = rounds.min(comm.max(rayon::current_num_threads() as f64) as usize);
        let strip_len = layout.bounds[comm.size()].div_ceil(columns) * width;
        let parcel_len = (layout.own_rows().len() * width * (comm.size() - 1)).max(1);
        Self {
            comm,
            layout,
            batch,
            strips: Buffer::zeros(batch * strip_len),
            parcels: Buffer::zeros(batch * parcel_len),
        }
    }

    pub fn rounds(&self) -> usize {
        (self.layout.columns / self.layout.width).div_ceil(self.comm.size())
    }

    /// The rounds of each.
    pub fn batches(&self) -> impl Iterator<Item = Range<usize>> + use<T> {
        pieces(0..self.rounds(), self.batch)
    }

    /// Empty if the strips have run out.
    pub fn own_columns(&self, round: usize) -> Range<usize> {
        self.layout.columns_of(round, self.comm.rank())
    }

    /// Those of a batch's rounds, in order.
    pub fn strips_mut(&mut self) -> ChunksMut<'_, T> {
        let strip_len = self.strips.len() / self.batch;
        self.strips.chunks_mut(strip_len)
    }

    /// Copies a batch's strips out of the vector. Entries past the vector's end are left alone. Collective.
    pub fn gather(&mut self, rounds: Range<usize>, share: &[T]) {
        let Self { comm, layout, batch, strips, parcels } = self;
        let (strip_len, parcel_len) = (strips.len() / *batch, parcels.len() / *batch);
        let tasks = rounds.zip(strips.chunks_mut(strip_len).zip(parcels.chunks_mut(parcel_len)));
        let packed = map_on_threads(tasks, |(round, (strip, parcel))| {
            let routes = layout.routes(round);
            layout.for_each_run(&routes, layout.own_rows(), |run, is_own, start| {
                let (target, source) = (if is_own { &mut *strip } else { &mut *parcel }, &share[run]);
                prefetch(source, ROWS_AHEAD * layout.columns);
                target[start..][..source.len()].copy_from_slice(source);
            });
            (routes, strip, parcel)
        });
        for (routes, strip, parcel) in packed {
            comm.all_to_all(parcel, &routes.in_parcel, strip, &routes.in_strip);
        }
    }

    /// Copies a batch's strips back into the vector. Collective.
    pub fn scatter(&mut self, rounds: Range<usize>, mut share: &mut [T]) {
        let Self { comm, layout, batch, strips, parcels } = self;
        let (strip_len, parcel_len) = (strips.len() / *batch, parcels.len() / *batch);
        let mut arrived = Vec::new();
        for (round, (strip, parcel)) in rounds.zip(strips.chunks(strip_len).zip(parcels.chunks_mut(parcel_len))) {
            let routes = layout.routes(round);
            comm.all_to_all(strip, &routes.in_strip, parcel, &routes.in_parcel);
            arrived.push((routes, strip, &*parcel));
        }
        let tasks = pieces(layout.own_rows(), layout.own_rows().len().div_ceil(*batch).max(1)).map(|rows| {
            let entries = layout.run(rows.start, &(0..rows.len() * layout.columns));
            (rows, entries.start, share.split_off_mut(..entries.len()).expect("the rows make up the share"))
        });
        map_on_threads(tasks, |(rows, first, entries)| {
            for (routes, strip, parcel) in &arrived {
                layout.for_each_run(routes, rows.clone(), |run, is_own, start| {
                    let target = &mut entries[run.start - first..run.end - first];
                    prefetch(target, ROWS_AHEAD * layout.columns);
                    target.copy_from_slice(&(if is_own { strip } else { parcel })[start..][..run.len()]);
                });
            }
        });
    }
}
