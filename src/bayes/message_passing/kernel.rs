//! The inner loop of the dense products: a few rows of Y times m, and Yᵀ times w, in one sweep.

use crate::simd::{prefetch, vectorise};
use ndarray::Array2;

pub const HEIGHT: usize = 4;
pub const LANES: usize = 4;
/// With two columns the processor's own prefetcher falls behind, so the kernel asks this many tiles ahead.
const AHEAD: usize = 64;
type Lane = [f64; LANES];
/// The same few columns of `HEIGHT` rows. Those rows are a run of tiles, and so one stream in memory.
pub type Tile = [Lane; HEIGHT];

/// An n×K matrix laid out for the kernel: in groups of two columns, lane by lane.
pub struct Interleaved {
    /// Columns in a group: 1 if K = 1, else 2.
    width: usize,
    groups: Vec<Vec<Lane>>,
}

impl Interleaved {
    pub fn zeros((rows, components): (usize, usize)) -> Self {
        let width = components.min(2);
        Self { width, groups: vec![vec![Lane::default(); rows.div_ceil(LANES) * width]; components.div_ceil(width)] }
    }

    pub fn entry(&mut self, (row, k): (usize, usize)) -> &mut f64 {
        &mut self.groups[k / self.width][row / LANES * self.width + k % self.width][row % LANES]
    }
}

/// Returns `forward`·input, and adds `backward`ᵀ·weights to `sums`. The two runs of tiles go through one
/// loop, so that arithmetic on the one that is in the cache hides the wait for the other.
#[inline(always)]
fn multiply_tiles<const WIDTH: usize>(
    (forward, input): (&[Tile], &[Lane]),
    (backward, sums): (&[Tile], &mut [Lane]),
    weights: [[f64; 2]; HEIGHT],
) -> [[f64; 2]; HEIGHT] {
    let mut products = [[Lane::default(); WIDTH]; HEIGHT];
    let vectors = input.as_chunks::<WIDTH>().0.iter().zip(sums.as_chunks_mut::<WIDTH>().0);
    for ((forward, backward), (input, sums)) in forward.iter().zip(backward).zip(vectors) {
        prefetch(std::slice::from_ref(forward), AHEAD);
        let (forward, backward, input, mut totals) = (*forward, *backward, *input, *sums);
        for row in 0..HEIGHT {
            for k in 0..WIDTH {
                for lane in 0..LANES {
                    products[row][k][lane] += forward[row][lane] * input[k][lane];
                    totals[k][lane] += backward[row][lane] * weights[row][k];
                }
            }
        }
        *sums = totals;
    }
    // Without the barrier the compiler shapes the loop's lanes after these last sums.
    std::hint::black_box(products).map(|row| std::array::from_fn(|k| row.get(k).map_or(0.0, |lane| lane.iter().sum())))
}

/// One thread's share of Y·m and Yᵀ·w.
pub struct ThreadProducts<'a> {
    /// m.
    pub input: &'a Interleaved,
    /// Yᵀ·w over the rows so far.
    pub transposed: Interleaved,
    /// `HEIGHT` rows of w before [`Self::multiply`], and as many of Y·m after it.
    pub rows: Array2<f64>,
}

impl ThreadProducts<'_> {
    /// Adds `backward`ᵀ·`rows` to `transposed`, and then sets `rows` to `forward`·m. Both start at `first_tile`.
    pub fn multiply(&mut self, first_tile: usize, forward: &[Tile], backward: &[Tile]) {
        let (width, components) = (self.input.width, self.rows.ncols());
        for (group, (input, sums)) in self.input.groups.iter().zip(&mut self.transposed.groups).enumerate() {
            let weight = |row: usize, k: usize| self.rows.get((row, width * group + k)).copied().unwrap_or(0.0);
            let weights = std::array::from_fn(|row| [weight(row, 0), weight(row, 1)]);
            let (input, sums) = (&input[first_tile * width..], &mut sums[first_tile * width..]);
            let products = vectorise!(match width {
                1 => multiply_tiles::<1>((forward, input), (backward, sums), weights),
                _ => multiply_tiles::<2>((forward, input), (backward, sums), weights),
            });
            for (row, products) in products.iter().enumerate() {
                (width * group..components).zip(products).for_each(|(k, product)| self.rows[[row, k]] = *product);
            }
        }
    }
}
