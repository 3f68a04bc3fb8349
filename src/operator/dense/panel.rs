//! Some consecutive columns of a symmetric matrix (a panel, in LAPACK's word), whole and packed, once on every node.

use super::blocks::Blocks;
use super::format::{Format, Real};
use super::matrix::{RowBlock, SymmetricMatrix};
use super::sliver::{Line, SLIVER, as_rows};
use super::tile::Tile;
use crate::operator::vector::pieces;
use crate::parallel::tasks::run_tasks;
use crate::parallel::{Comm, NodeArray, Origins, Sharing, end_to_end};
use ndarray::{ArrayView2, s};
use std::ops::Range;
use std::sync::Mutex;

/// Roughly what reading, transposing and rounding an entry is worth in flops.
const FLOPS_TO_PACK: f64 = 60.0;
/// The rows of a panel that one task packs.
const TASK_ROWS: usize = 4 * SLIVER;

/// The columns of a panel that lie in one block. Above the diagonal they are rows of that block, so its owner has them.
/// Below, each rank has its own rows. A slab is stored with those above first, and then node by node.
struct Slab {
    /// 0, or 1 for the imaginary part of a complex matrix.
    part: usize,
    columns: Range<usize>,
    /// Of each sliver.
    lines: usize,
    /// The first line of each block of rows.
    starts: Vec<usize>,
}

pub struct Panel<F: Format> {
    blocks: Blocks,
    lines: NodeArray<Line<F::Word>>,
    slabs: Vec<Slab>,
    origins: Vec<Origins>,
    /// The bytes that come from the rows of other ranks.
    foreign: usize,
}

/// A sliver before it is rounded.
pub struct ExactSliver<'a> {
    pub first_row: usize,
    pub first_column: usize,
    pub lines: &'a mut [Line<f64>],
}

impl<F: Format> Panel<F> {
    /// Two panels, which take turns, of up to `width` columns of a matrix with so many real `parts`. Collective.
    pub fn on_nodes(comm: &Comm, blocks: Blocks, width: usize, parts: usize) -> (Sharing<'_>, [Self; 2]) {
        // Each further slab has its own trailing lines, and may leave a word partly empty.
        let per_slab = F::TRAILING_LINES + usize::from(F::COLUMNS_PER_LINE > 1);
        let len = blocks.n.div_ceil(SLIVER) * (F::lines(width) + width.div_ceil(blocks.height) * per_slab);
        let (sharing, arrays) = Sharing::with_arrays(comm, parts * len);
        (sharing, arrays.map(|lines| Self { blocks, lines, slabs: Vec::new(), origins: Vec::new(), foreign: 0 }))
    }

    fn slivers_of(&self, block: usize) -> usize {
        self.blocks.rows(block).len().div_ceil(SLIVER)
    }

    /// Places the slabs of these columns.
    fn lay_out(&mut self, sharing: &Sharing, parts: usize, columns: Range<usize>) {
        let (blocks, nodes) = (self.blocks, sharing.nodes());
        let in_bytes =
            |lines: &Range<usize>| lines.start * size_of::<Line<F::Word>>()..lines.end * size_of::<Line<F::Word>>();
        (self.slabs, self.origins) = (Vec::new(), Vec::new());
        let mut end = 0;
        let diagonals = columns.start / blocks.height..columns.end.div_ceil(blocks.height);
        for (diagonal, part) in diagonals.flat_map(|diagonal| (0..parts).map(move |part| (diagonal, part))) {
            let of_block = blocks.rows(diagonal);
            let columns = columns.start.max(of_block.start)..columns.end.min(of_block.end);
            let lines = F::lines(columns.len());
            // Stretch 0 is the one above the diagonal, and stretch k + 1 is node k's.
            let stretch_of = |block: usize| if block <= diagonal { 0 } else { 1 + nodes.node_of(blocks.owner(block)) };
            let mut lengths = vec![0; 1 + nodes.count()];
            let mut starts = Vec::with_capacity(blocks.count());
            for block in 0..blocks.count() {
                starts.push(lengths[stretch_of(block)]);
                lengths[stretch_of(block)] += self.slivers_of(block) * lines;
            }
            let stretches = end_to_end(end, lengths);
            starts.iter_mut().enumerate().for_each(|(block, start)| *start += stretches[stretch_of(block)].start);
            end = stretches[nodes.count()].end;
            let (source, gathered) =
                (nodes.node_of(blocks.owner(diagonal)), stretches[1..].iter().map(in_bytes).collect());
            self.origins.push(Origins { broadcast: in_bytes(&stretches[0]), source, gathered });
            self.slabs.push(Slab { part, columns, lines, starts });
        }
        self.foreign = in_bytes(&(0..end)).len();
    }

    /// Packs what this rank stores of these columns of a matrix, given by its `parts`. No rank of its node may be reading this panel.
    pub fn load<S: Real>(&mut self, sharing: &Sharing, parts: &[SymmetricMatrix<S>], columns: Range<usize>) {
        self.load_with(sharing, parts, columns, |_| (), |_, (), _| ());
    }

    /// The same, but `prepare` may change each sliver before it is rounded. `note` then gets its first row, what
    /// `prepare` has returned, and each row's sum of squared rounding errors.
    pub fn load_with<S: Real, P>(
        &mut self,
        sharing: &Sharing,
        parts: &[SymmetricMatrix<S>],
        columns: Range<usize>,
        prepare: impl Fn(ExactSliver) -> P + Sync,
        note: impl FnMut(usize, P, Line<f64>) + Send,
    ) {
        self.lay_out(sharing, parts.len(), columns);
        let (blocks, note) = (self.blocks, Mutex::new(note));
        let mut sources = Vec::new();
        for slab in &self.slabs {
            let (matrix, diagonal) = (&parts[slab.part], slab.columns.start / blocks.height);
            let held = (0..blocks.count()).filter_map(|block| Some((block, matrix.block(block.max(diagonal))?)));
            sources.extend(held.map(|(block, source)| (slab, block, source)));
        }
        sources.sort_unstable_by_key(|(slab, block, _)| slab.starts[*block]);
        let (mut tasks, mut entries) = (Vec::new(), 0);
        let (mut rest, mut passed) = (self.lines.for_writing(), 0);
        for (slab, block, source) in sources {
            rest = &mut rest[slab.starts[block] - passed..];
            passed = slab.starts[block];
            for rows in pieces(blocks.rows(block), TASK_ROWS) {
                let lines = rest.split_off_mut(..rows.len().div_ceil(SLIVER) * slab.lines).expect("the panel has room");
                (passed, entries) = (passed + lines.len(), entries + rows.len() * slab.columns.len());
                self.foreign -= size_of_val(lines);
                tasks.push((slab, source, rows, lines));
            }
        }
        run_tasks(tasks, FLOPS_TO_PACK * entries as f64, &mut || (), |(slab, source, rows, lines)| {
            let mut exact = vec![[0.0; SLIVER]; slab.columns.len()];
            let pack = |(rows, sliver): (Range<usize>, _)| {
                read_sliver(source, rows.clone(), slab.columns.clone(), &mut exact);
                let (first_row, first_column) = (rows.start, slab.columns.start);
                let prepared = prepare(ExactSliver { first_row, first_column, lines: &mut exact });
                (first_row, prepared, F::pack(&exact, sliver))
            };
            let packed: Vec<_> = pieces(rows, SLIVER).zip(lines.chunks_mut(slab.lines)).map(pack).collect();
            let mut note = note.lock().expect("noting does not panic");
            packed.into_iter().for_each(|(first_row, prepared, errors)| note(first_row, prepared, errors));
        });
    }

    /// Fetches the rest of a loaded panel during `work`, as [`Sharing::spread_during`] says. Collective.
    pub fn complete_during(&mut self, sharing: &Sharing, work: impl FnOnce(&mut dyn FnMut())) {
        sharing.spread_during(&mut self.lines, &self.origins, self.foreign, work);
    }

    pub fn columns(&self) -> Range<usize> {
        self.slabs[0].columns.start..self.slabs[self.slabs.len() - 1].columns.end
    }

    pub fn slabs(&self, part: usize) -> impl Iterator<Item = SlabView<'_, F::Word>> {
        let slabs = self.slabs.iter().filter(move |slab| slab.part == part);
        slabs.map(|slab| SlabView { slab, height: self.blocks.height, lines: self.lines.complete() })
    }

    /// Adds the tile's part of weight·C·Cᵀ, for this panel C.
    pub fn add_gram(&self, weight: f64, tile: &mut Tile<F::Sum>) {
        for slab in self.slabs(0) {
            tile.add_product::<F>(weight, |rows| slab.rows(rows), |row| slab.sliver(row));
        }
    }
}

impl<T: Real> Panel<T> {
    /// Makes it so many `columns` of any matrix of N rows, where `fill(column, first_row, entries)` writes a stretch of
    /// one. The ranks of each node share the work, and nothing crosses the network. It is still to be completed.
    pub fn generate(
        &mut self,
        sharing: &Sharing,
        columns: Range<usize>,
        fill: impl Fn(usize, usize, &mut [f64]) + Sync,
    ) {
        /// Enough to repay the start of a random stream.
        const STRETCH: usize = 32 * SLIVER;
        let (blocks, node, lines) = (self.blocks, &sharing.nodes().within, columns.len());
        let starts = (0..blocks.count()).map(|block| blocks.rows(block).start / SLIVER * lines).collect();
        (self.slabs, self.origins) = (vec![Slab { part: 0, columns: columns.clone(), lines, starts }], Vec::new());
        let stretches = pieces(0..blocks.n, STRETCH).zip(self.lines.for_writing().chunks_mut(STRETCH / SLIVER * lines));
        let tasks: Vec<_> = stretches.skip(node.rank()).step_by(node.size()).collect();
        let own_entries = tasks.iter().map(|(rows, _)| rows.len() * lines).sum::<usize>();
        self.foreign = 0;
        run_tasks(tasks, 2.0 * FLOPS_TO_PACK * own_entries as f64, &mut || (), |(rows, slivers)| {
            let mut exact = [0.0; STRETCH];
            for (line, column) in columns.clone().enumerate() {
                fill(column, rows.start, &mut exact[..rows.len()]);
                let parts = exact[..rows.len().next_multiple_of(SLIVER)].as_chunks::<SLIVER>().0;
                slivers.chunks_mut(lines).zip(parts).for_each(|(sliver, part)| sliver[line] = part.map(T::round_from));
            }
        });
    }

    /// The entries of one row.
    pub fn row(&self, part: usize, row: usize) -> impl Iterator<Item = T> {
        self.slabs(part).flat_map(move |slab| slab.sliver(row).iter().map(move |line| line[row % SLIVER]))
    }
}

/// One slab of a complete panel.
#[derive(Clone, Copy)]
pub struct SlabView<'a, Word> {
    slab: &'a Slab,
    height: usize,
    lines: &'a [Line<Word>],
}

impl<'a, Word> SlabView<'a, Word> {
    pub fn columns(&self) -> Range<usize> {
        self.slab.columns.clone()
    }

    /// The one that has this row.
    pub fn sliver(&self, row: usize) -> &'a [Line<Word>] {
        let Slab { lines, starts, .. } = self.slab;
        &self.lines[starts[row / self.height] + row % self.height / SLIVER * lines..][..*lines]
    }

    /// The words of some rows of one sliver.
    pub fn rows(&self, rows: Range<usize>) -> ArrayView2<'a, Word> {
        let first = rows.start % SLIVER;
        as_rows(self.sliver(rows.start)).slice_move(s![first..first + rows.len(), ..])
    }
}

/// Reads some `rows` and `columns` of the matrix from the block that holds them or their mirror images.
fn read_sliver<S: Real>(source: &RowBlock<S>, rows: Range<usize>, columns: Range<usize>, lines: &mut [Line<f64>]) {
    if rows.len() < SLIVER {
        lines.fill([0.0; SLIVER]);
    }
    // Up to this column the entries lie on or below the diagonal, and from the next on above it.
    let below = rows.start.clamp(columns.start, columns.end);
    let above = rows.end.clamp(columns.start, columns.end);
    if below > columns.start {
        let stored: Line<&[S]> =
            std::array::from_fn(|lane| &source.row(rows.start + lane.min(rows.len() - 1))[columns.start..below]);
        for (column, line) in lines[..below - columns.start].iter_mut().enumerate() {
            *line = std::array::from_fn(|lane| stored[lane][column].into());
            line[rows.len()..].fill(0.0);
        }
    }
    for j in below..above {
        for (i, entry) in rows.clone().zip(&mut lines[j - columns.start]) {
            *entry = source.row(i.max(j))[i.min(j)].into();
        }
    }
    for (j, line) in (above..columns.end).zip(&mut lines[above - columns.start..]) {
        let stored: &Line<S> = source.row(j)[rows.start..].first_chunk().expect("only the last sliver is short");
        *line = stored.map(Into::into);
    }
}

impl SymmetricMatrix<f64> {
    /// Calls `visit(i, row)` for every whole row, on every rank, one panel at a time. Collective.
    pub fn for_each_whole_row(&self, comm: &Comm, mut visit: impl FnMut(usize, &[f64])) {
        let (n, width) = (self.blocks.n, self.blocks.panel_width());
        // A rank may load the next panel while another still visits this one.
        let (sharing, mut panels) = Panel::<f64>::on_nodes(comm, self.blocks, width, 1);
        let mut row = Vec::new();
        for (step, columns) in pieces(0..n, width).enumerate() {
            let panel = &mut panels[step % 2];
            panel.load(&sharing, std::slice::from_ref(self), columns);
            panel.complete_during(&sharing, |_| ());
            for slab in panel.slabs(0) {
                for (line, i) in slab.columns().enumerate() {
                    row.clear();
                    (0..n).step_by(SLIVER).for_each(|first| row.extend(slab.sliver(first)[line]));
                    visit(i, &row[..n]);
                }
            }
        }
    }
}
