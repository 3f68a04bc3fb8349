//! One rank's part of a stored θ: its share of the longer side, and all of the shorter.

use crate::checkpoint::Halt;
use crate::operator::dense::{Factor, Panel, add_gram};
use crate::operator::vector::{add_on_threads, add_scaled, dot};
use crate::operator::{Blocks, Buffer, Shape, Sites, SymmetricMatrix};
use crate::parallel::tasks::{map_on_threads, run_tasks};
use crate::parallel::{Comm, Layout, Sharing};
use ndarray::ArrayView2;
use std::ops::Range;

/// The rows in a thread's task.
const ROWS: usize = 32;

pub struct Block {
    /// That of all θ.
    pub shape: Shape,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// Row by row.
    pub entries: Buffer,
}

impl Block {
    pub fn zeros(shape: Shape, comm: &Comm) -> Self {
        let (mut rows, mut columns) = (0..shape.rows, 0..shape.columns);
        let long = if shape.rows > shape.columns { &mut rows } else { &mut columns };
        *long = Layout::new(long.end, comm).local();
        Self { shape, entries: Buffer::zeros(rows.len() * columns.len()), rows, columns }
    }

    /// `fill` writes entries of θ from a given one on, counted row by row.
    pub fn from_entries(shape: Shape, comm: &Comm, fill: impl Fn(usize, &mut [f64]) + Sync) -> Self {
        let mut block = Self::zeros(shape, comm);
        let (first, lines) = (block.columns.start, block.entries.chunks_mut(block.columns.len().max(1)));
        map_on_threads(block.rows.clone().zip(lines), |(row, line)| fill(row * shape.columns + first, line));
        block
    }

    /// Whether the rows are shared out, so that the smaller Gram matrix is θᵀθ.
    pub fn is_tall(&self) -> bool {
        self.shape.rows > self.shape.columns
    }

    pub fn short_side(&self) -> usize {
        self.shape.rows.min(self.shape.columns)
    }

    pub fn view(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.rows.len(), self.columns.len()), &self.entries).expect("whole rows")
    }

    /// Counted from this rank's first.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.entries[row * self.columns.len()..][..self.columns.len()]
    }

    fn times(&self, x: &[f64], y: &mut [f64]) {
        let tasks = y.chunks_mut(ROWS).enumerate().collect();
        run_tasks(tasks, 8.0 * self.entries.len() as f64, &mut || (), |(task, y): (usize, &mut [f64])| {
            y.iter_mut().enumerate().for_each(|(row, y)| *y = dot(self.row(task * ROWS + row), x));
        });
    }

    fn add_transpose_times(&self, y: &[f64], x: &mut [f64]) {
        add_on_threads(y.len().div_ceil(ROWS), 2.0 * self.entries.len() as f64, x, |task, x| {
            (task * ROWS..y.len()).take(ROWS).for_each(|row| add_scaled(x, y[row], self.row(row)));
        });
    }

    /// θx, on shares. Collective.
    pub fn apply(&self, x: &[f64], comm: &Comm) -> Buffer {
        let (rows, mut product) = (Sites::new(self.shape.rows, comm), Buffer::zeros(self.rows.len()));
        if self.is_tall() {
            self.times(&Sites::new(self.shape.columns, comm).gather(x), &mut product);
            return product;
        }
        let mut share = rows.zeros();
        self.times(x, &mut product);
        comm.sum_into_shares(rows.layout, &product, &mut share);
        share
    }

    /// θᵀy, on shares. Collective.
    pub fn apply_transpose(&self, y: &[f64], comm: &Comm) -> Buffer {
        let (sites, mut product) = (Sites::new(self.shape.columns, comm), Buffer::zeros(self.columns.len()));
        if !self.is_tall() {
            self.add_transpose_times(&Sites::new(self.shape.rows, comm).gather(y), &mut product);
            return product;
        }
        let mut share = sites.zeros();
        self.add_transpose_times(y, &mut product);
        comm.sum_into_shares(sites.layout, &product, &mut share);
        share
    }

    /// The smaller of θᵀθ and θθᵀ, whole on every rank (one flop for each of its entries and each place on the longer
    /// side). Collective.
    pub fn gram(&self, comm: &Comm) -> SymmetricMatrix<f64> {
        let alone = Comm::solo();
        let mut gram = SymmetricMatrix::zeros(Blocks::on(self.short_side(), &alone));
        let lines = if self.is_tall() { self.rows.len() } else { self.columns.len() };
        add_gram::<f64>(&mut gram, &alone, 1.0, &mut &*self, 0..lines).expect("only a checkpoint halts");
        gram.rows_mut().for_each(|row| comm.sum_each(row));
        gram
    }
}

/// The columns of this factor are the rows of a tall θ, or the columns of a wide one.
impl Factor<f64> for &Block {
    fn load(&mut self, panel: &mut Panel<f64>, sharing: &Sharing, lines: Range<usize>) {
        let (entries, width, is_tall) = (&self.entries[..], self.columns.len(), self.is_tall());
        panel.generate(sharing, lines, |line, first, out| {
            let (start, stride) = if is_tall { (line * width + first, 1) } else { (first * width + line, width) };
            out.iter_mut().zip(entries[start..].iter().step_by(stride)).for_each(|(out, entry)| *out = *entry);
        });
    }

    fn has_reached(&mut self, _: usize, _: &SymmetricMatrix<f64>) -> Result<(), Halt> {
        Ok(())
    }
}
