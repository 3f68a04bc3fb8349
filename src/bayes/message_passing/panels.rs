//! A matrix Y in panels of four rows, dealt to the ranks in turn. A tensor is the matrix of its
//! fibres along the last index.
//!
//! Message passing needs both Y·m and Yᵀ·w in every step. Each pass here gives the two products
//! while reading Y from memory once.

use crate::operator::buffer::Buffer;
use crate::operator::vector::{add_scaled, map_on_threads};
use crate::parallel::Comm;
use crate::simd::{prefetch, vectorised};
use ndarray::{Array2, ArrayViewMut1};

pub const HEIGHT: usize = 4;
pub const LANES: usize = 4;
/// With two columns the processor's own prefetcher falls behind, so the kernel asks this many tiles ahead.
const AHEAD: usize = 64;
type Lane = [f64; LANES];
/// The same few columns of each row. A panel is a run of these, so it is one stream in memory.
type Tile = [Lane; HEIGHT];

/// Up to `HEIGHT` consecutive rows.
#[derive(Clone, Debug)]
pub struct RowPanel {
    /// The indices of a tensor before the one that counts the rows.
    pub prefix: Vec<usize>,
    pub rows: std::ops::Range<usize>,
    /// The panel holds nothing to the left of this.
    pub first_column: usize,
}

impl RowPanel {
    /// `rows` in panels. In a `triangle`, each row starts to the right of its own index.
    pub fn over(prefix: &[usize], rows: std::ops::Range<usize>, triangle: bool) -> impl Iterator<Item = Self> {
        crate::operator::vector::pieces(rows, HEIGHT).map(move |rows| Self {
            prefix: prefix.to_vec(),
            first_column: if triangle { rows.start + 1 } else { 0 },
            rows,
        })
    }

    fn first_tile(&self) -> usize {
        self.first_column / LANES
    }
}

/// An n×K matrix laid out for the kernel: in groups of two columns, lane by lane.
struct Packed {
    /// Columns in a group: 1 if K = 1, else 2.
    width: usize,
    groups: Vec<Vec<Lane>>,
}

impl Packed {
    fn zeros(rows: usize, rank: usize) -> Self {
        let width = rank.min(2);
        Self { width, groups: vec![vec![Lane::default(); rows.div_ceil(LANES) * width]; rank.div_ceil(width)] }
    }

    fn entry(&mut self, (row, k): (usize, usize)) -> &mut f64 {
        &mut self.groups[k / self.width][row / LANES * self.width + k % self.width][row % LANES]
    }

    fn of(matrix: &Array2<f64>) -> Self {
        let mut packed = Self::zeros(matrix.nrows(), matrix.ncols());
        matrix.indexed_iter().for_each(|(index, value)| *packed.entry(index) = *value);
        packed
    }
}

/// Returns `read`·input, and adds `spread`ᵀ·weights to `sums`. The two panels go through one loop,
/// so that arithmetic on the one that is in the cache hides the wait for the other.
#[inline(always)]
fn kernel<const WIDTH: usize>(
    (read, input): (&[Tile], &[Lane]),
    (spread, sums): (&[Tile], &mut [Lane]),
    weights: [[f64; 2]; HEIGHT],
) -> [[f64; 2]; HEIGHT] {
    let mut products = [[Lane::default(); WIDTH]; HEIGHT];
    let vectors = input.as_chunks::<WIDTH>().0.iter().zip(sums.as_chunks_mut::<WIDTH>().0);
    for ((read, spread), (input, sums)) in read.iter().zip(spread).zip(vectors) {
        prefetch(read, AHEAD);
        let (read, spread, input, mut totals) = (*read, *spread, *input, *sums);
        for row in 0..HEIGHT {
            for k in 0..WIDTH {
                for lane in 0..LANES {
                    products[row][k][lane] += read[row][lane] * input[k][lane];
                    totals[k][lane] += spread[row][lane] * weights[row][k];
                }
            }
        }
        *sums = totals;
    }
    // Without the barrier the compiler shapes the loop's lanes after these last sums.
    std::hint::black_box(products).map(|row| std::array::from_fn(|k| row.get(k).map_or(0.0, |lane| lane.iter().sum())))
}

/// What one thread accumulates.
struct Worker<'a> {
    input: &'a Packed,
    transposed: Packed,
    /// For each row of the current panel, its row of Y·m and of w.
    products: Array2<f64>,
    weights: Array2<f64>,
    extra: Vec<f64>,
}

impl Worker<'_> {
    fn multiply(&mut self, first_tile: usize, read: &[Tile], spread: &[Tile]) {
        let (width, rank) = (self.input.width, self.weights.ncols());
        for (group, (input, sums)) in self.input.groups.iter().zip(&mut self.transposed.groups).enumerate() {
            let weight = |row: usize, k: usize| self.weights.get((row, width * group + k)).copied().unwrap_or(0.0);
            let weights = std::array::from_fn(|row| [weight(row, 0), weight(row, 1)]);
            let (read, spread) = ((read, &input[first_tile * width..]), (spread, &mut sums[first_tile * width..]));
            let products = vectorised(
                #[inline(always)]
                || if width == 1 { kernel::<1>(read, spread, weights) } else { kernel::<2>(read, spread, weights) },
            );
            for (row, products) in products.iter().enumerate() {
                (width * group..rank).zip(products).for_each(|(k, product)| self.products[[row, k]] = *product);
            }
        }
    }
}

/// What a pass gives, summed over all ranks.
pub struct Pass {
    /// Yᵀ·w.
    pub transposed: Array2<f64>,
    /// Whatever the rows added.
    pub extra: Vec<f64>,
}

/// This rank's panels.
pub struct RowPanels {
    columns: usize,
    /// Each with the range of its tiles.
    panels: Vec<(RowPanel, std::ops::Range<usize>)>,
    tiles: Buffer<Tile>,
}

impl RowPanels {
    /// Keeps this rank's share of `all`. `fill` writes one row of a panel into a whole row of zeros.
    /// Not collective.
    pub fn new(
        all: impl Iterator<Item = RowPanel>,
        columns: usize,
        comm: &Comm,
        fill: impl Fn(&RowPanel, usize, &mut [f64]) + Sync,
    ) -> Self {
        let (row_tiles, mut total) = (columns.div_ceil(LANES), 0);
        let place = |panel: RowPanel| {
            let start = total;
            total += row_tiles - panel.first_tile();
            (panel, start..total)
        };
        let panels: Vec<_> = all.skip(comm.rank()).step_by(comm.size()).map(place).collect();
        let mut tiles = Buffer::<Tile>::zeros(total.max(1));
        let mut rest = &mut tiles[..];
        let pieces =
            panels.iter().map(|(panel, range)| (panel, rest.split_off_mut(..range.len()).expect("counted above")));
        map_on_threads(pieces, |(panel, tiles)| {
            let mut values = vec![0.0; row_tiles * LANES];
            for (place, row) in panel.rows.clone().enumerate() {
                values.fill(0.0);
                fill(panel, row, &mut values[..columns]);
                let lanes = &values.as_chunks::<LANES>().0[panel.first_tile()..];
                tiles.iter_mut().zip(lanes).for_each(|(tile, lane)| tile[place] = *lane);
            }
        });
        Self { columns, panels, tiles }
    }

    /// Gives each thread a run of panels with about as many tiles, and sums what they find. Collective.
    fn pass(
        &self,
        (input, extra): (&Array2<f64>, usize),
        comm: &Comm,
        run: impl Fn(&mut Worker, &[(RowPanel, std::ops::Range<usize>)]) + Sync,
    ) -> Pass {
        let (rank, packed) = (input.ncols(), Packed::of(input));
        let share = self.tiles.len().div_ceil(rayon::current_num_threads());
        let runs = self.panels.chunk_by(|a, b| a.1.start / share == b.1.start / share);
        let parts = map_on_threads(runs, |panels| {
            let [products, weights] = [(); 2].map(|()| Array2::zeros((HEIGHT, rank)));
            let transposed = Packed::zeros(self.columns, rank);
            let mut worker = Worker { input: &packed, transposed, products, weights, extra: vec![0.0; extra] };
            run(&mut worker, panels);
            let unpacked = ndarray::indices(input.dim()).into_iter().map(|index| *worker.transposed.entry(index));
            worker.extra.extend(unpacked);
            worker.extra
        });
        let mut sums = vec![0.0; extra + input.len()];
        parts.iter().for_each(|part| add_scaled(&mut sums, 1.0, part));
        comm.sum_each(&mut sums);
        let transposed = Array2::from_shape_vec(input.dim(), sums.split_off(extra)).expect("the shape of the input");
        Pass { transposed, extra: sums }
    }

    /// For a w whose row follows from that of Y·`input`. Each thread makes a rule, which gets a row's
    /// number and product, writes its weights, and may add to `extra` sums. Not for triangles. Collective.
    pub fn pass_in_turn<Rule: FnMut(usize, &[f64], ArrayViewMut1<f64>, &mut [f64])>(
        &self,
        input: &Array2<f64>,
        extra: usize,
        comm: &Comm,
        make_rule: impl Fn() -> Rule + Sync,
    ) -> Pass {
        self.pass((input, extra), comm, |worker, panels| {
            // Each panel is spread while the next is read; the first round spreads zero weights.
            let (mut rule, mut previous) = (make_rule(), &self.tiles[panels[0].1.clone()]);
            for (panel, range) in panels {
                worker.multiply(0, &self.tiles[range.clone()], previous);
                previous = &self.tiles[range.clone()];
                let slots = worker.products.rows().into_iter().zip(worker.weights.rows_mut());
                for (row, (product, weights)) in panel.rows.clone().zip(slots) {
                    rule(row, product.as_slice().expect("rows are contiguous"), weights, &mut worker.extra);
                }
            }
            worker.multiply(0, previous, previous);
        })
    }

    /// For a w that is known beforehand: `weight` gives its entry k for a row of a panel. `collect`
    /// gets entry k of that row's product, and adds to `extra` sums. Collective.
    pub fn pass_at_once(
        &self,
        input: &Array2<f64>,
        extra: usize,
        comm: &Comm,
        weight: impl Fn(&RowPanel, usize, usize) -> f64 + Sync,
        collect: impl Fn(&RowPanel, usize, usize, f64, &mut [f64]) + Sync,
    ) -> Pass {
        self.pass((input, extra), comm, |worker, panels| {
            for (panel, range) in panels {
                let entries = || ndarray::indices((panel.rows.len(), input.ncols())).into_iter();
                entries().for_each(|(row, k)| worker.weights[[row, k]] = weight(panel, panel.rows.start + row, k));
                worker.multiply(panel.first_tile(), &self.tiles[range.clone()], &self.tiles[range.clone()]);
                for (row, k) in entries() {
                    collect(panel, panel.rows.start + row, k, worker.products[[row, k]], &mut worker.extra);
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::{assert_near, test_vector};

    #[test]
    fn both_passes_match_dense_products_at_ragged_sizes() {
        let random =
            |shape: (usize, usize), seed| Array2::from_shape_vec(shape, test_vector(shape.0 * shape.1, seed)).unwrap();
        let flat = |matrix: Array2<f64>| matrix.into_iter().collect::<Vec<_>>();
        for (rows, columns, rank, triangle) in
            [(1, 1, 1, false), (7, 13, 2, false), (10, 6, 5, false), (11, 11, 3, true), (4, 4, 1, true)]
        {
            let mut dense = random((rows, columns), 1);
            dense.indexed_iter_mut().filter(|((i, j), _)| triangle && j <= i).for_each(|(_, entry)| *entry = 0.0);
            let (input, weights, comm) = (random((columns, rank), 2), random((rows, rank), 3), Comm::solo());
            let fill =
                |_: &RowPanel, row: usize, out: &mut [f64]| out.copy_from_slice(dense.row(row).as_slice().unwrap());
            let panels = RowPanels::new(RowPanel::over(&[], 0..rows, triangle), columns, &comm, fill);

            let collect =
                |_: &RowPanel, row: usize, k: usize, product: f64, sums: &mut [f64]| sums[row * rank + k] += product;
            let pass = panels.pass_at_once(&input, rows * rank, &comm, |_, row, k| weights[[row, k]], collect);
            assert_near(&pass.extra, &flat(dense.dot(&input)), 1e-13);
            assert_near(&flat(pass.transposed), &flat(dense.t().dot(&weights)), 1e-13);

            if !triangle {
                let rule = |_: usize, product: &[f64], mut weights: ArrayViewMut1<f64>, _: &mut [f64]| {
                    weights.iter_mut().zip(product).for_each(|(weight, product)| *weight = product.tanh());
                };
                let pass = panels.pass_in_turn(&input, 0, &comm, || rule);
                assert_near(&flat(pass.transposed), &flat(dense.t().dot(&dense.dot(&input).tanh())), 1e-13);
            }
        }
    }
}
