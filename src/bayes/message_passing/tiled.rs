//! Dense matrices and tensors, whose rows are dealt to the ranks in small groups. The rows of a tensor
//! are its fibres along the last index.
//!
//! Message passing needs both Y·m and Yᵀ·w in every step, and gets the two from one pass through memory.

use super::kernel::{HEIGHT, Interleaved, LANES, ThreadProducts, Tile};
use crate::model::TensorShape;
use crate::model::tensor::sorted_tuples;
use crate::model::tilted::from_rows;
use crate::operator::vector::{add_scaled, pieces};
use crate::operator::{Buffer, LinearOperator, NewRowMap, Outcome, Shape};
use crate::parallel::Comm;
use crate::parallel::tasks::map_on_threads;
use ndarray::{Array2, indices};
use std::ops::Range;

/// Up to `HEIGHT` consecutive rows.
struct RowGroup {
    /// The indices of a tensor before the one that counts the rows.
    prefix: Vec<usize>,
    rows: Range<usize>,
    /// The group holds nothing to the left of this tile.
    first_tile: usize,
    /// Its place among this rank's tiles.
    tiles: Range<usize>,
}

/// This rank's rows of a tensor. A symmetric one is kept at i₁ < … < iₚ only, and is zero elsewhere.
pub struct TiledTensor<'a> {
    shape: TensorShape,
    groups: Vec<RowGroup>,
    tiles: Buffer<Tile>,
    comm: &'a Comm,
}

/// An upper bound on the rows that all ranks hold of a tensor.
pub fn stored_rows(TensorShape { lengths, symmetric }: &TensorShape) -> f64 {
    let axis = lengths.len() - 2;
    if *symmetric {
        return sorted_tuples(lengths[0] + HEIGHT, axis + 1);
    }
    lengths[..axis].iter().map(|&length| length as f64).product::<f64>() * (lengths[axis] + HEIGHT - 1) as f64
}

/// An upper bound on the values in those rows.
pub fn stored_values(shape: &TensorShape) -> f64 {
    if shape.symmetric {
        return sorted_tuples(shape.columns() + HEIGHT + LANES, shape.lengths.len());
    }
    stored_rows(shape) * (shape.columns() + LANES - 1) as f64
}

impl<'a> TiledTensor<'a> {
    /// `fill` writes the entries of a fibre from a given index on. Not collective.
    pub fn new(shape: TensorShape, comm: &'a Comm, fill: impl Fn(&[usize], usize, &mut [f64]) + Sync) -> Self {
        let (columns, row_axis) = (shape.columns(), shape.lengths.len() - 2);
        let all = shape.prefixes(row_axis, 1).flat_map(|prefix| {
            let rows = shape.first_after(&prefix, 1)..shape.lengths[row_axis];
            pieces(rows, HEIGHT).map(move |rows| (prefix.clone(), rows))
        });
        let (mut groups, mut total) = (Vec::new(), 0);
        for (prefix, rows) in all.skip(comm.rank()).step_by(comm.size()) {
            let (first_tile, start) = (shape.first_after(&[rows.start], 1) / LANES, total);
            total += columns.div_ceil(LANES) - first_tile;
            groups.push(RowGroup { prefix, rows, first_tile, tiles: start..total });
        }
        let mut tiles = Buffer::<Tile>::zeros(total.max(1));
        let mut rest = &mut tiles[..];
        let parts = groups.iter().map(|group| (group, rest.split_off_mut(..group.tiles.len()).expect("counted above")));
        map_on_threads(parts, |(group, tiles)| {
            let mut values = vec![0.0; columns.next_multiple_of(LANES)];
            for (place, row) in group.rows.clone().enumerate() {
                let fibre = [&group.prefix[..], &[row]].concat();
                let first = shape.first_after(&fibre, 1);
                values.fill(0.0);
                fill(&fibre, first, &mut values[first..columns]);
                let lanes = &values.as_chunks::<LANES>().0[group.first_tile..];
                tiles.iter_mut().zip(lanes).for_each(|(tile, lane)| tile[place] = *lane);
            }
        });
        Self { shape, groups, tiles, comm }
    }

    /// Gives each thread a run of groups with about as many tiles. Returns Yᵀ·w, and sets `sums` to what
    /// the threads of all ranks added to theirs. Collective.
    fn pass(
        &self,
        input: &Array2<f64>,
        sums: &mut [f64],
        run: impl Fn(&[RowGroup], &mut ThreadProducts, &mut [f64]) + Sync,
    ) -> Array2<f64> {
        let mut interleaved = Interleaved::zeros(input.dim());
        input.indexed_iter().for_each(|(index, value)| *interleaved.entry(index) = *value);
        let share = self.tiles.len().div_ceil(rayon::current_num_threads());
        let runs = self.groups.chunk_by(|a, b| a.tiles.start / share == b.tiles.start / share);
        let parts = map_on_threads(runs, |groups| {
            let (transposed, rows) = (Interleaved::zeros(input.dim()), Array2::zeros((HEIGHT, input.ncols())));
            let (mut thread, mut part) =
                (ThreadProducts { input: &interleaved, transposed, rows }, vec![0.0; sums.len()]);
            run(groups, &mut thread, &mut part);
            // Yᵀ·w travels behind the sums, in one message.
            part.extend(indices(input.dim()).into_iter().map(|index| *thread.transposed.entry(index)));
            part
        });
        let mut totals = vec![0.0; sums.len() + input.len()];
        parts.iter().for_each(|part| add_scaled(&mut totals, 1.0, part));
        self.comm.sum_each(&mut totals);
        sums.copy_from_slice(&totals[..sums.len()]);
        from_rows(&totals[sums.len()..], input.ncols())
    }

    /// For each axis, the tensor contracted with the `factors` of all other axes, column by column. Collective.
    pub fn contract(&self, factors: &[&Array2<f64>]) -> Vec<Array2<f64>> {
        let (last, components, tiles) = (factors.len() - 1, factors[0].ncols(), &self.tiles[..]);
        // The results for all axes but the last lie end to end.
        let starts: Vec<usize> = (0..=last).map(|axis| factors[..axis].iter().map(|m| m.len()).sum()).collect();
        let mut sums = vec![0.0; starts[last]];
        let on_last_axis = self.pass(factors[last], &mut sums, |groups, thread, sums| {
            for group in groups {
                let index = |row: usize, axis: usize| group.prefix.get(axis).copied().unwrap_or(group.rows.start + row);
                let weight_without = |skipped: usize, row: usize, k: usize| -> f64 {
                    (0..last).filter(|&axis| axis != skipped).map(|axis| factors[axis][[index(row, axis), k]]).product()
                };
                let entries = || indices((group.rows.len(), components)).into_iter();
                entries().for_each(|(row, k)| thread.rows[[row, k]] = weight_without(last, row, k));
                thread.multiply(group.first_tile, &tiles[group.tiles.clone()], &tiles[group.tiles.clone()]);
                for (row, k) in entries() {
                    for axis in 0..last {
                        sums[starts[axis] + index(row, axis) * components + k] +=
                            thread.rows[[row, k]] * weight_without(axis, row, k);
                    }
                }
            }
        });
        starts.windows(2).map(|ends| from_rows(&sums[ends[0]..ends[1]], components)).chain([on_last_axis]).collect()
    }
}

/// A tensor of order 2. Its vectors are whole on each rank, and its products are collective.
pub struct TiledMatrix<'a>(pub TiledTensor<'a>);

impl LinearOperator for TiledMatrix<'_> {
    fn shape(&self) -> Shape {
        Shape { rows: self.0.shape.lengths[0], columns: self.0.shape.columns() }
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Outcome<()> {
        let x = from_rows(x, self.shape().columns).reversed_axes();
        let (product, _) = self.apply_both(&x, &Array2::zeros((self.shape().rows, x.ncols())))?;
        y.iter_mut().zip(product.t()).for_each(|(y, product)| *y = *product);
        Ok(())
    }

    fn apply_transpose(&self, y: &[f64], x: &mut [f64]) -> Outcome<()> {
        let y = from_rows(y, self.shape().rows).reversed_axes();
        let (_, product) = self.apply_both(&Array2::zeros((self.shape().columns, y.ncols())), &y)?;
        x.iter_mut().zip(product.t()).for_each(|(x, product)| *x = *product);
        Ok(())
    }

    fn apply_both(&self, x: &Array2<f64>, w: &Array2<f64>) -> Outcome<(Array2<f64>, Array2<f64>)> {
        let [product, transposed] = self.0.contract(&[w, x]).try_into().expect("one for each axis");
        Ok((product, transposed))
    }

    fn apply_map_transpose(&self, x: &Array2<f64>, sums: &mut [f64], new_map: NewRowMap) -> Outcome<Array2<f64>> {
        assert!(!self.0.shape.symmetric, "the rows must all start at the first column");
        let tiles = &self.0.tiles[..];
        Ok(self.0.pass(x, sums, |groups, thread, sums| {
            // Each group goes into Yᵀ·w while the next is read. The first round has w = 0.
            let (mut map, mut previous) = (new_map(), &tiles[groups[0].tiles.clone()]);
            for group in groups {
                thread.multiply(0, &tiles[group.tiles.clone()], previous);
                previous = &tiles[group.tiles.clone()];
                for (row, values) in group.rows.clone().zip(thread.rows.rows_mut()) {
                    map(row, values.into_slice().expect("rows are contiguous"), sums);
                }
            }
            thread.multiply(0, previous, previous);
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::vector::{assert_near, test_vector};

    /// Has only the products that every operator must have, and so the default way to the others.
    struct Plain<'a>(&'a TiledMatrix<'a>);

    impl LinearOperator for Plain<'_> {
        fn shape(&self) -> Shape {
            self.0.shape()
        }

        fn apply(&self, x: &[f64], y: &mut [f64]) -> Outcome<()> {
            self.0.apply(x, y)
        }

        fn apply_transpose(&self, y: &[f64], x: &mut [f64]) -> Outcome<()> {
            self.0.apply_transpose(y, x)
        }
    }

    #[test]
    fn all_products_match_dense_ones_at_ragged_sizes() {
        let random = |rows: usize, columns: usize, seed| from_rows(&test_vector(rows * columns, seed), columns);
        let check =
            |got: Array2<f64>, want: Array2<f64>| assert_near(&Vec::from_iter(got), &Vec::from_iter(want), 1e-13);
        for (rows, columns, components, symmetric) in
            [(1, 1, 1, false), (7, 13, 2, false), (10, 6, 5, false), (11, 11, 3, true), (4, 4, 1, true)]
        {
            let mut dense = random(rows, columns, 1);
            dense.indexed_iter_mut().filter(|((i, j), _)| symmetric && j <= i).for_each(|(_, entry)| *entry = 0.0);
            let (x, w, comm) = (random(columns, components, 2), random(rows, components, 3), Comm::solo());
            let shape = TensorShape { lengths: vec![rows, columns], symmetric };
            let tiled = TiledMatrix(TiledTensor::new(shape, &comm, |row, first, out| {
                out.copy_from_slice(&dense.row(row[0]).to_vec()[first..])
            }));
            for matrix in [&tiled as &dyn LinearOperator, &Plain(&tiled)] {
                let (product, transposed) = matrix.apply_both(&x, &w).unwrap();
                check(product, dense.dot(&x));
                check(transposed, dense.t().dot(&w));
                if !symmetric {
                    let tanh = |row: usize, values: &mut [f64], visits: &mut [f64]| {
                        values.iter_mut().for_each(|value| *value = value.tanh());
                        visits[row] += 1.0;
                    };
                    let mut visits = vec![0.0; rows];
                    let transposed = matrix.apply_map_transpose(&x, &mut visits, &|| Box::new(tanh)).unwrap();
                    check(transposed, dense.t().dot(&dense.dot(&x).tanh()));
                    assert_eq!(visits, vec![1.0; rows]);
                }
            }
        }
    }
}
