//! Column strips of a distributed vector that is read as a row-major matrix.
//!
//! A fast transform of a long vector is a transform of that matrix's rows and one of its columns.
//! For the columns, each rank in each round takes one strip, small enough for its cache.

use crate::parallel::Comm;
use bytemuck::Pod;
use std::ops::Range;

pub struct Strips<'a, T> {
    comm: &'a Comm,
    /// Rank r holds the entries `bounds[r]..bounds[r + 1]`. The last row may be incomplete.
    bounds: Vec<usize>,
    columns: usize,
    width: usize,
    /// This rank's entries of the other ranks' strips.
    parcels: Vec<Vec<T>>,
}

impl<'a, T: Pod> Strips<'a, T> {
    /// `start(r)` is the first entry of rank r, and `start(P)` the length. `width` divides `columns`.
    pub fn new(comm: &'a Comm, start: impl Fn(usize) -> usize, columns: usize, width: usize) -> Self {
        Self {
            comm,
            bounds: (0..=comm.size()).map(start).collect(),
            columns,
            width,
            parcels: vec![Vec::new(); comm.size()],
        }
    }

    pub fn rounds(&self) -> usize {
        (self.columns / self.width).div_ceil(self.comm.size())
    }

    /// The columns that `rank` takes in a round; none if the strips have run out.
    fn columns_of(&self, round: usize, rank: usize) -> Range<usize> {
        let start = self.columns.min((round * self.comm.size() + rank) * self.width);
        start..self.columns.min(start + self.width)
    }

    pub fn own_columns(&self, round: usize) -> Range<usize> {
        self.columns_of(round, self.comm.rank())
    }

    /// Where the entries of `rank` lie in the strip of these columns. They are consecutive there.
    fn span(&self, columns: &Range<usize>, rank: usize) -> Range<usize> {
        let place = |entry: usize| {
            entry / self.columns * columns.len() + (entry % self.columns).clamp(columns.start, columns.end)
                - columns.start
        };
        place(self.bounds[rank])..place(self.bounds[rank + 1])
    }

    /// The runs of this rank's share that lie in these columns.
    fn runs(&self, columns: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<T> {
        let (start, end, row_len) = (self.bounds[self.comm.rank()], self.bounds[self.comm.rank() + 1], self.columns);
        let local = move |row: usize, column: usize| (row * row_len + column).clamp(start, end) - start;
        (start / row_len..end.div_ceil(row_len)).map(move |row| local(row, columns.start)..local(row, columns.end))
    }

    /// Cuts a strip into each rank's entries.
    fn cut<'s>(&self, round: usize, mut strip: &'s mut [T]) -> Vec<(usize, &'s mut [T])> {
        let columns = self.own_columns(round);
        let mut take = |len: usize| strip.split_off_mut(..len).expect("the strip has room for all rows");
        (0..self.comm.size()).map(|rank| (rank, take(self.span(&columns, rank).len()))).collect()
    }

    /// Copies this rank's strip out of the vector. Entries past the vector's end are left alone. Collective.
    pub fn gather(&mut self, round: usize, share: &[T], strip: &mut [T]) {
        let mut parts = self.cut(round, strip);
        let (own_rank, own_part) = parts.remove(self.comm.rank());
        for rank in 0..self.comm.size() {
            let runs = self.runs(self.columns_of(round, rank));
            let mut target = if rank == own_rank { &mut *own_part } else { self.parcel(round, rank) };
            for run in runs {
                target.split_off_mut(..run.len()).expect("runs fill the span").copy_from_slice(&share[run]);
            }
        }
        let sends = parts.iter().map(|&(rank, _)| (rank, &self.parcels[rank][..])).collect();
        self.comm.exchange(sends, parts);
    }

    /// Copies this rank's strip back into the vector. Collective.
    pub fn scatter(&mut self, round: usize, strip: &mut [T], share: &mut [T]) {
        let mut parts = self.cut(round, strip);
        let (own_rank, own_part) = parts.remove(self.comm.rank());
        for &(rank, _) in &parts {
            self.parcel(round, rank);
        }
        let receives = self.parcels.iter_mut().map(Vec::as_mut_slice).enumerate().filter(|&(rank, _)| rank != own_rank);
        self.comm.exchange(parts.iter().map(|(rank, part)| (*rank, &**part)).collect(), receives.collect());
        for rank in 0..self.comm.size() {
            let mut source = if rank == own_rank { &*own_part } else { &self.parcels[rank][..] };
            for run in self.runs(self.columns_of(round, rank)) {
                share[run.clone()].copy_from_slice(source.split_off(..run.len()).expect("runs fill the span"));
            }
        }
    }

    /// The parcel for `rank`, sized for this round.
    fn parcel(&mut self, round: usize, rank: usize) -> &mut [T] {
        let len = self.span(&self.columns_of(round, rank), self.comm.rank()).len();
        self.parcels[rank].resize(len, T::zeroed());
        &mut self.parcels[rank]
    }
}
